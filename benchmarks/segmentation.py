"""Segmentation: accuracy on public and generated cases, what each feature adds, and speed.

Run as ``python -m benchmarks.segmentation DATA``; ``--part`` picks some of the tables.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from typing import Annotated

import imageio.v3 as iio
import numpy as np
import pandas as pd
import typer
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
from benchmarks.timing import best_times, show
from napari_texture.segmentation import Segmenter, pixel_features
from napari_texture.segmentation.strokes import Strokes
from napari_texture.segmentation.training import Task, fit_model

SETS = ("prague", "outex", "steel")
FEATURE_SETS = {
    "shapes": ["shapes"],
    "granules": ["granules"],
    "shapes, granules": ["shapes", "granules"],
    "+ intensity": ["shapes", "granules", "intensity"],
    "+ differences (all)": ["shapes", "granules", "intensity", "differences"],
    "intensity, differences": ["intensity", "differences"],
}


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
    results = {
        "strokes": live.segment(case.scribbles).labels,
        "number of regions": renamed(live.segment(n_regions=count).labels, case.truth),
        "automatic number": renamed(live.segment(n_regions="auto").labels, case.truth),
    }
    return {
        (way, name): value
        for way, labels in results.items()
        for name, value in scores(labels, case.truth).items()
    }


def public(data: Path) -> None:
    means = {name: mean(map(ways_in, public_cases(data, name))) for name in SETS}
    table = pd.concat({name: pd.Series(row.to_dict()).unstack() for name, row in means.items()})
    show("Public cases", table)


def libraries(data: Path) -> None:
    def from_examples(case: Case) -> dict[str, float]:
        library = nt.Library()
        for k in np.unique(case.truth):
            library.add(iio.imread(case.folder / "examples" / f"{k}.png"), str(k))
        return scores(nt.segment(case.image, library=library), case.truth)

    steel = public_cases(data, "steel")
    names = {k: str(k) for k in range(1, 5)}
    strokes = [nt.Library().add_labels(case.image, case.scribbles, names) for case in steel]

    def from_strokes_on(painted: Iterable[int]) -> list[dict[str, float]]:
        library, painted = nt.Library(), list(painted)
        for number in painted:
            library.extend(strokes[number])
        labels = np.array([0, *map(int, library.classes)])
        others = (case for number, case in enumerate(steel) if number not in painted)
        return [scores(labels[nt.segment(c.image, library=library)], c.truth) for c in others]

    def from_strokes_on_any(count: int) -> pd.Series:
        return mean(chain(*map(from_strokes_on, combinations(range(len(steel)), count))))

    def from_other_photographs(seed: int) -> dict[str, float]:
        case, views = other_photographs(data, seed)
        library = nt.Library()
        for k, own in enumerate(views):
            for view in own:
                library.add(view, str(k))
        return scores(nt.segment(case.image, library=library), case.truth)

    rows = {
        "prague, its examples": mean(map(from_examples, public_cases(data, "prague"))),
        "steel, the other images' strokes": from_strokes_on_any(len(steel) - 1),
        "steel, strokes on any two": from_strokes_on_any(2),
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


def kinds_of_feature(data: Path) -> None:
    def accuracy(case: Case, kinds: list[str]) -> float:
        features = pixel_features(case.image, kinds=kinds)
        strokes = Strokes.of(case.scribbles, case.image.shape, None)
        task = Task([strokes], n_regions=None, library=None, smoothness=1)
        model = fit_model(features.cells, features.calibration, None, task)
        return scores(model.apply(features, strokes).labels, case.truth)["accuracy"]

    table = {
        name: {
            title: np.mean([accuracy(case, kinds) for case in public_cases(data, name)])
            for title, kinds in FEATURE_SETS.items()
        }
        for name in SETS
    }
    show("Accuracy from strokes, by kind of feature", pd.DataFrame(table))


def recipe(case: Case, features: np.ndarray | None = None) -> np.ndarray:
    """Segment by scikit-image's recipe, on all cores."""
    if features is None:
        features = feature.multiscale_basic_features(case.image, sigma_min=1, sigma_max=16)
    forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
    return future.predict_segmenter(
        features, future.fit_segmenter(case.scribbles, features, forest)
    )


def speed(data: Path) -> None:
    cases = public_cases(data, "prague")[::3] + public_cases(data, "outex")[:2]
    rows = []
    for case in cases:
        live = Segmenter(case.image)
        live.segment(case.scribbles)
        ready = feature.multiscale_basic_features(case.image, sigma_min=1, sigma_max=16)
        jobs = {
            "recipe, whole": partial(recipe, case),
            "segment": partial(nt.segment, case.image, case.scribbles),
            "T: recipe, refit": partial(recipe, case, ready),
            "preview": partial(live.preview, case.scribbles),
            "finished": partial(live.segment, case.scribbles),
        }
        rows.append(best_times(jobs, runs=3))
    times = pd.DataFrame(rows)

    case, padding = cases[-1], (0, 4096 - 512)
    image, scribbles = np.pad(case.image, padding, "symmetric"), np.pad(case.scribbles, padding)
    live = Segmenter(image)
    tracemalloc.start()
    start = time.perf_counter()
    live.segment(scribbles)
    whole, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times["preview, 4096"] = best_times({"": partial(live.preview, scribbles)}, runs=3)[""]

    peers = dict.fromkeys(("preview", "finished", "preview, 4096"), "T: recipe, refit")
    peers["segment"] = "recipe, whole"
    ratios = {ours: (times[peer] / times[ours]).median() for ours, peer in peers.items()}
    show("Speed at 512 x 512", pd.DataFrame({"ms": times.median(), "times as fast": ratios}))
    print(f"4096 x 4096: {whole:.1f} s, {peak / image.size:.0f} bytes a pixel at the peak")


PARTS: dict[str, Callable[[Path], None]] = {
    "public": public,
    "library": libraries,
    "generated": generated,
    "features": kinds_of_feature,
    "speed": speed,
}
Part = StrEnum("Part", list(PARTS))


def main(
    data: Annotated[Path, typer.Argument(help="The folder of public images.")],
    part: Annotated[list[Part] | None, typer.Option(help="Run only these parts.")] = None,
) -> None:
    for name in part or PARTS:
        PARTS[name](data)


if __name__ == "__main__":
    typer.run(main)
