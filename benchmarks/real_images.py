"""Segmentation of real micrographs: four protocols, and what each part of the method adds.

Run as ``python -m benchmarks.real_images DATA``; ``--part`` picks some of the tables.
"""

import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import imageio.v3 as iio
import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.graph import route_through_array

import napari_texture as nt
from benchmarks.segmentation_cases import public_cases
from benchmarks.timing import run_parts, show
from napari_texture.segmentation import (
    Segmenter,
    contours,
    find_contours,
    fit_classifier,
    learning,
    pixel_features,
    regions,
    thresholds,
)

Case = dict[str, np.ndarray]  # image, truth, and the strokes few and many

KINDS = {
    "all": ["shapes", "granules", "differences", "intensity", "colour"],
    "without shapes": ["granules", "differences", "intensity", "colour"],
    "without granules": ["shapes", "differences", "intensity", "colour"],
    "without either": ["differences", "intensity", "colour"],
    "shapes and granules alone": ["shapes", "granules"],
}
WITHOUT = {
    "the student": (learning, "self_train", lambda teacher, *_: teacher),
    "the prior": (learning, "_PRIOR", 0),
    "the fine forest": (learning, "_FINE", 0),
    "the oriented discriminant": (learning, "_ORIENTED", 0),
    "the invariant discriminant": (learning, "_INVARIANT", 0),
    "thresholds": (thresholds, "_ODDS_AT_MEAN", 0),
    "bulky regions": (regions, "_KAPPAS", (8, 9)),
    "the pull of strokes": (regions, "_FAR", 0),
    "the contour on pixels": (contours, "_PIXEL_BOUNDARY", 1e-3),
}


def real_sets(data: Path) -> Iterator[tuple[str, list[Case]]]:
    for folder in sorted((data / "real").iterdir()):
        cases = sorted(folder.iterdir())
        yield folder.name, [{file.stem: iio.imread(file) for file in c.iterdir()} for c in cases]


def image_of(case: Case) -> Any:
    return nt.prepare(case["image"], channel_axis=-1 if case["image"].ndim == 3 else None)


def overlap(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the mean IoU, and half the summed errors of the fractions, in percent."""
    table = pd.crosstab(labels[truth > 0], truth[truth > 0])
    found, true = table.sum(axis=1), table.sum(axis=0)
    hits = pd.Series({k: table[k].get(k, 0) for k in table.columns})
    union = found.reindex(true.index, fill_value=0) + true - hits
    return 100 * np.array(
        [(hits / union).mean(), found.sub(true, fill_value=0).abs().sum() / 2 / true.sum()]
    )


def stroke_on(mistake: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a stroke of up to 80 pixels along the middle of a mistake, more often a thick one."""
    depth = ndimage.distance_transform_edt(np.pad(mistake, 1))[1:-1, 1:-1]
    odds = np.minimum(depth, 6).ravel() ** 2
    start = np.unravel_index(rng.choice(depth.size, p=odds / odds.sum()), depth.shape)
    near = np.hypot(*(np.indices(depth.shape).T - start).T) <= 80
    pieces = ndimage.label(near & (depth >= min(3, depth[start])), np.ones((3, 3)))[0]
    inside = np.argwhere(pieces == pieces[start])
    end = inside[np.linalg.norm(inside - start, axis=1).argmax()]
    costs = np.where(pieces == pieces[start], 1 + 4 / np.maximum(depth, 1), -1)
    line = np.zeros_like(mistake)
    line[tuple(np.transpose(route_through_array(costs, start, tuple(end))[0]))] = True
    return line | ndimage.binary_dilation(line) & (depth > 1)


def corrected(live: Segmenter, case: Case) -> np.ndarray:
    """Start from the few strokes, and add five on mistakes, four times."""
    rng, painted, truth = (
        np.random.default_rng(zlib.crc32(case["few"])),
        case["few"].copy(),
        case["truth"],
    )
    for _ in range(4):
        wrong = truth * (live.segment(painted).labels != truth)
        labels, areas = np.unique(wrong[wrong > 0], return_counts=True)
        for label in rng.choice(labels, 5, p=areas / areas.sum()):
            painted[stroke_on(wrong == label, rng)] = label
    return live.segment(painted).labels


def transfer(cases: list[Case]) -> Iterator[np.ndarray]:
    """Make a library of the many strokes on every third case, and score it on the others."""
    library = nt.Library()
    for case in cases[::3]:
        names = {int(k): str(k) for k in np.unique(case["many"])[1:]}
        library.add_labels(image_of(case), case["many"], names)
    labels = np.array([0, *map(int, library.classes)])
    for case in (case for number, case in enumerate(cases) if number % 3):
        yield overlap(labels[nt.segment(image_of(case), library=library)], case["truth"])


def protocols(data: Path) -> None:
    table = {}
    for name, cases in real_sets(data):
        rows: dict[str, Any] = {
            "few": [],
            "many": [],
            "corrected": [],
            "transfer": [*transfer(cases)],
        }
        for case in cases:
            live = Segmenter(image_of(case))
            for strokes in ("few", "many"):
                rows[strokes].append(overlap(live.segment(case[strokes]).labels, case["truth"]))
            rows["corrected"].append(overlap(corrected(live, case), case["truth"]))
        table[name] = {protocol: np.mean(scores, axis=0) for protocol, scores in rows.items()}
    scores = pd.DataFrame(table)
    scores["mean"] = [np.mean(list(row), axis=0) for row in scores.to_numpy()]
    show("Mean IoU / fraction error", scores.map(lambda pair: "{:.1f} / {:.1f}".format(*pair)))


def calibration(data: Path) -> None:
    """Compare the probability of the given label with how often it is right, in ten bands."""
    table: dict[str, dict[str, float]] = {"few": {}, "many": {}}
    for name, cases in real_sets(data):
        for strokes, column in table.items():
            gaps, count = np.zeros(11), 0
            for case in cases:
                result = Segmenter(image_of(case)).segment(case[strokes])
                scored = (case["truth"] > 0) & (case[strokes] == 0)
                sure, right = (
                    result.probabilities.max(axis=0)[scored],
                    result.labels == case["truth"],
                )
                gaps += np.bincount((10 * sure).astype(int), sure - right[scored], 11)
                count += len(sure)
            column[name] = 100 * np.abs(gaps).sum() / count
    show("Expected calibration error, points", pd.DataFrame(table).T)


def phases(data: Path) -> None:
    """Score two regions, found unaided, on the pixels of the two largest classes."""

    def accuracy(case: Case) -> float:
        first, second = 1 + np.argsort(-np.bincount(case["truth"].ravel())[1:])[:2]
        agree = (nt.segment(image_of(case), n_regions=2) == 1) == (case["truth"] == first)
        share = agree[np.isin(case["truth"], (first, second))].mean()
        return 100 * max(share, 1 - share)

    wanted = (pair for pair in real_sets(data) if pair[0] in ("superalloy", "metaldam"))
    show("Two phases", pd.DataFrame({name: [np.mean([*map(accuracy, c)])] for name, c in wanted}))


def ablation(data: Path) -> None:
    """Score the many strokes on every other case, and Prague, without each part in turn."""
    sets = {name: cases[::2] for name, cases in real_sets(data)}
    sets["prague"] = [
        vars(case) | {"many": case.scribbles} for case in public_cases(data, "prague")[::2]
    ]

    def scores(case: Case) -> dict[str, float]:
        def score(features: Any, change: Any = None) -> float:
            with patch.object(*change) if change else nullcontext():
                fitted = fit_classifier(features, case["many"])
                chances = fitted.predict(features)
                labels = find_contours(chances, features, case["many"], bulkiness=fitted.bulkiness)
            return overlap(labels, case["truth"])[0]

        row = {title: score(pixel_features(image_of(case), kinds=k)) for title, k in KINDS.items()}
        features = pixel_features(image_of(case))
        return row | {
            f"without {part}": score(features, change) for part, change in WITHOUT.items()
        }

    table = pd.DataFrame(
        {name: pd.DataFrame(map(scores, each)).mean() for name, each in sets.items()}
    )
    table.insert(len(sets) - 1, "real", table.drop(columns="prague").mean(axis=1))
    show("Mean IoU", table)


if __name__ == "__main__":
    run_parts(protocols, calibration, phases, ablation)
