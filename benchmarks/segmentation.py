"""Segmentation: accuracy on mosaics and steel, and speed.

Run as ``python -m benchmarks.segmentation DATA``; ``--part`` picks some of the tables.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from unittest.mock import patch

import imageio.v3 as iio
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from skimage import feature, future
from sklearn.ensemble import RandomForestClassifier

import napari_texture as nt
from benchmarks.segmentation_cases import (
    KINDS,
    Case,
    correction,
    generated_cases,
    other_photographs,
    public_cases,
)
from benchmarks.timing import best_times, run_parts, show
from napari_texture.segmentation import Segmenter, clustering

SETS = ("prague", "outex", "steel", "coarse")
SEEDS = range(5)  # of k-means


def scores(labels: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return the pixel accuracy and the mean intersection over union, in percent."""
    pairs = [(labels == k, truth == k) for k in np.unique(truth)]
    overlap = np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs])
    return {"accuracy": 100 * (labels == truth).mean(), "IoU": 100 * overlap}


def renamed(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Rename the labels by the best one-to-one matching."""
    table = np.zeros((max(labels.max(), truth.max()) + 1,) * 2)
    np.add.at(table, (labels, truth), 1)
    return linear_sum_assignment(-table)[1][labels]


def mean(rows: Iterable[dict]) -> pd.Series:
    return pd.DataFrame(rows).mean()


def ways_in(case: Case) -> dict[tuple[str, str], float]:
    live, count = Segmenter(case.image), len(np.unique(case.truth))
    results = {"strokes": [live.segment(case.scribbles).labels]}
    for way, wanted in (("number of regions", count), ("automatic number", "auto")):
        for seed in SEEDS:
            with patch.object(clustering, "SEED", seed):
                labels = live.segment(n_regions=wanted).labels
            results.setdefault(way, []).append(renamed(labels, case.truth))
    return {
        (way, name): value
        for way, trials in results.items()
        for name, value in mean(scores(labels, case.truth) for labels in trials).items()
    }


def public(data: Path) -> None:
    means = {name: mean(map(ways_in, public_cases(data, name))) for name in SETS}
    table = pd.concat({name: pd.Series(row.to_dict()).unstack() for name, row in means.items()})
    show("Public cases", table)


def library(data: Path) -> None:
    def from_examples(case: Case) -> dict[str, float]:
        examples = nt.Library()
        for k in np.unique(case.truth):
            examples.add(iio.imread(case.folder / "examples" / f"{k}.png"), str(k))
        return scores(nt.segment(case.image, library=examples), case.truth)

    steel = public_cases(data, "steel")
    names = {k: str(k) for k in range(1, 5)}
    strokes = [nt.Library().add_labels(case.image, case.scribbles, names) for case in steel]

    def from_strokes_on(painted: Iterable[int]) -> list[dict[str, float]]:
        examples, painted = nt.Library(), list(painted)
        for number in painted:
            examples.extend(strokes[number])
        labels = np.array([0, *map(int, examples.classes)])
        others = (case for number, case in enumerate(steel) if number not in painted)
        return [scores(labels[nt.segment(c.image, library=examples)], c.truth) for c in others]

    def from_other_photographs(seed: int) -> dict[str, float]:
        case, views = other_photographs(data, seed)
        examples = nt.Library()
        for k, own in enumerate(views):
            for view in own:
                examples.add(view, str(k))
        return scores(nt.segment(case.image, library=examples), case.truth)

    all_but_one = combinations(range(len(steel)), len(steel) - 1)
    rows = {
        "prague, its examples": mean(map(from_examples, public_cases(data, "prague"))),
        "steel, the other images' strokes": mean(chain(*map(from_strokes_on, all_but_one))),
        "uiuc, three other photographs": mean(map(from_other_photographs, range(20))),
    }
    show("From a library", pd.DataFrame(rows).T)


def corrected(case: Case) -> dict[str, float]:
    live = Segmenter(case.image)
    before = live.segment(case.scribbles).labels
    better, mistake = correction(case, before)
    right = live.segment(better.scribbles).labels == case.truth
    return scores(before, case.truth) | {
        "with one correction": 100 * right.mean(),
        "of that mistake mended": 100 * right[mistake].mean(),
        "newly wrong": 100 * (~right & (before == case.truth)).mean(),
    }


def generated(data: Path) -> None:
    # A seed that the defaults were not chosen on.
    rows = {kind: mean(map(corrected, generated_cases(data, kind, seed=100))) for kind in KINDS}
    rows |= {name: mean(map(corrected, public_cases(data, name))) for name in ("prague", "steel")}
    show("Generated cases from strokes, and a correcting stroke", pd.DataFrame(rows).T)


def recipe(case: Case, features: np.ndarray | None = None) -> np.ndarray:
    """Segment by scikit-image's recipe, on all cores."""
    if features is None:
        features = feature.multiscale_basic_features(case.image, sigma_min=1, sigma_max=16)
    forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
    return future.predict_segmenter(
        features, future.fit_segmenter(case.scribbles, features, forest)
    )


def real_case(data: Path, name: str) -> Case:
    folder = min((data / "real" / name).iterdir())
    return Case(*(iio.imread(folder / f"{x}.png") for x in ("image", "truth", "few")))


def speed(data: Path) -> None:
    real = [real_case(data, name) for name in ("em", "metaldam", "superalloy")]
    cases = [*real, public_cases(data, "prague")[3], public_cases(data, "outex")[0]]

    def race(case: Case, runs: int, **others: Callable[[], object]) -> dict[str, float]:
        ours = partial(nt.segment, case.image, case.scribbles)
        return best_times({"recipe": partial(recipe, case), "segment": ours, **others}, runs=runs)

    def small(case: Case) -> dict[str, float]:
        live = Segmenter(case.image)
        live.prepare()
        preview, finished = (partial(step, case.scribbles) for step in (live.preview, live.segment))
        return race(case, 3, preview=preview, finished=finished)

    tables = {
        512: pd.DataFrame(map(small, cases)),
        2048: pd.DataFrame(race(mirrored(c, 2048), 2) for c in cases[::2]),
    }
    rows = {
        side: t.median().to_dict() | {"ratio": (t["recipe"] / t["segment"]).median()}
        for side, t in tables.items()
    }
    show("Median ms, and the recipe's time over that of segment", pd.DataFrame(rows).T)


def huge(data: Path) -> None:
    case = mirrored(real_case(data, "em"), 4096)
    nt.segment(case.image[:512, :512], case.scribbles[:512, :512])  # loads the kernels
    live = Segmenter(case.image)
    tracemalloc.start()
    start = time.perf_counter()
    live.segment(case.scribbles)
    whole, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"4096 x 4096: {whole:.1f} s, {peak / case.image.size:.0f} bytes a pixel at the peak")
    window = partial(live.segment, case.scribbles, window=np.s_[1000:1512, 1000:1512])
    print(
        "Its updates, ms:",
        best_times(
            {"preview": partial(live.preview, case.scribbles), "512 x 512 of it": window}, runs=3
        ),
    )


def mirrored(case: Case, side: int) -> Case:
    """Extend an image by its mirror images, which keeps its thin lines thin."""
    padding = [(0, side - size) for size in case.image.shape]
    image, truth = (np.pad(each, padding, "symmetric") for each in (case.image, case.truth))
    return Case(image, truth, np.pad(case.scribbles, padding))


if __name__ == "__main__":
    run_parts(public, library, generated, speed, huge)
