"""Measure the default descriptor and its classifier.

python -m benchmarks.recognition DATA [--part accuracy --part speed] [--splits 10]
"""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pylena
import typer
from scipy import ndimage
from skimage.transform import rescale

import napari_texture as nt
from benchmarks.recognition_data import SPLITS, Collection, accuracies, collections, splits
from benchmarks.timing import best_times, show
from napari_texture._core.inputs import Image
from napari_texture.recognition import METHODS
from napari_texture.recognition.layout import COLOUR_LENGTH, COLUMNS, WIDTH

Part = StrEnum("Part", "accuracy speed unknown kinds robustness sizes")
Sets = dict[str, Collection]

DINOV2 = {
    ("KTH", 1): 82.9,
    ("KTH", 5): 96.9,
    ("NEU", 1): 83.2,
    ("UHCS", 1): 58.6,
    ("UHCS", 5): 81.5,
    ("UIUC", 1): 85.1,
    ("UIUC", 5): 97.3,
    ("Brodatz", 3): 97.9,
    ("Outex", 1): 99.6,
}
TASKS = [*DINOV2, ("Prague", 1)]


def accuracy(sets: Sets, count: int) -> None:
    ours = {
        (name, n): accuracies(sets[name].vectors(), sets[name].classes, n, count=count)[0]
        for name, n in TASKS
    }
    table = pd.DataFrame({"default": ours, "DINOv2-small": DINOV2})
    show("Accuracy (%) by set and examples a class", table.T.map("{:.2f}".format, "ignore"))


def kinds(sets: Sets, count: int) -> None:
    """Classify with one kind of feature set to its mean. The embeddings are not fitted again."""
    rows: dict[str, dict] = {f"without {kind}": {} for kind in (*COLUMNS, "nothing")}
    for name in ("KTH", "NEU", "UHCS", "UIUC", "Outex"):
        for row, columns in zip(rows.values(), [*COLUMNS.values(), slice(0)], strict=True):
            vectors = sets[name].vectors().copy()
            tables = vectors[:, :-COLOUR_LENGTH].reshape(len(vectors), -1, WIDTH)
            tables[..., columns] = tables[..., columns].mean(axis=0)
            row[name] = accuracies(vectors, sets[name].classes, 1, count=count)[0]
    show("Accuracy (%) from one example a class", pd.DataFrame(rows).T)


def sizes(sets: Sets, count: int) -> None:
    """Classify KTH-TIPS through a library, with and without the pixel sizes that its names give."""
    kth, rows = sets["KTH"], {}
    steps = [int(name.split("scale_")[1][0]) for name in kth.names]
    for row, spacings in {
        "unknown": [None] * len(steps),
        "known": 2 ** (np.array(steps) / 4),
    }.items():
        rates = []
        for train, test in splits(kth.classes, 1, count):
            library = nt.Library()
            for i in train:
                library.add(kth.images[i], str(kth.classes[i]), spacing=spacings[i])
            names = [library.classify(kth.images[i], spacing=spacings[i]).best for i in test]
            rates.append(np.mean(np.array(names, int) == kth.classes[test]))
        rows[row] = {"KTH 1": 100 * np.mean(rates)}
    show("Accuracy (%) by whether the pixel size is known", pd.DataFrame(rows).T)


def changes() -> dict[str, Callable[[np.ndarray], np.ndarray | Image]]:
    rng = np.random.default_rng(0)

    def to_bytes(values: np.ndarray) -> np.ndarray:
        return np.rint(values).astype(np.uint8)

    def noisy(image: np.ndarray) -> np.ndarray:
        return rng.normal(16.0 * image, 16).clip(0, 4095).astype(np.uint16)

    def hot(image: np.ndarray) -> np.ndarray:
        spoiled = image.astype(np.uint16)
        spoiled.flat[rng.integers(image.size)] = 65535
        return spoiled

    def blob(image: np.ndarray) -> Image:
        hills = ndimage.zoom(rng.normal(size=(5, 5)), np.divide(image.shape, 5))
        return nt.prepare(image, mask=hills > np.median(hills))

    return {
        "12 bits, noise of 16": noisy,
        "floats": lambda image: image / 255,
        "dimmed to half": lambda image: to_bytes(image / 2),
        "hot pixel": hot,
        **{f"gamma {g}": lambda image, g=g: 255 * (image / 255) ** g for g in (0.5, 1.5, 2.2)},
        "lit from one side": lambda image: image * np.linspace(0.6, 1, image.shape[1]),
        "quarter turn": np.rot90,
        "zoom 0.7": lambda image: rescale(image, 0.7, order=3),
        "zoom 1.4": lambda image: rescale(image, 1.4, order=3),
        "half masked out": blob,
    }


def robustness(sets: Sets, count: int) -> None:
    """Learn from the 8-bit images, and test on changed versions of every third."""
    columns = {}
    for name, n in [("UIUC", 5), ("Outex", 3), ("Prague", 3)]:
        vectors, classes = sets[name].vectors(), sets[name].classes
        thirds = Collection(sets[name].images[::3], classes[::3])
        tests = {"unchanged": vectors[::3]}
        tests |= {label: thirds.changed(change).vectors() for label, change in changes().items()}
        rates = []
        for train, test in splits(classes, n, count):
            classifier = nt.TextureClassifier().fit(vectors[train], classes[train])
            own = test[test % 3 == 0] // 3
            rates.append([classifier.score(v[own], thirds.classes[own]) for v in tests.values()])
        columns[f"{name} {n}"] = pd.Series(100 * np.mean(rates, axis=0), list(tests))
    show("Accuracy (%) on changed images", pd.DataFrame(columns))


def unknown(sets: Sets, count: int) -> None:
    """Learn two thirds of the classes. The others' images count as a third of the tests."""
    rows = {}
    for (name, collection), n in product(sets.items(), (1, 3)):
        vectors, classes = collection.vectors(), collection.classes
        runs = []
        for seed, (train, test) in enumerate(splits(classes, n, count)):
            ranks = np.random.default_rng(seed).permutation(classes.max() + 1)
            taught = ranks[classes] < round(2 * len(ranks) / 3)
            train, known = train[taught[train]], taught[test]
            found = nt.TextureClassifier().fit(vectors[train], classes[train]).assess(vectors[test])
            weights = np.where(known, 2 / known.sum(), 1 / (~known).sum())
            right = found.label == classes[test]
            runs.append((known, weights, right, found.known, found.confidence, found.probability))
        known, weights, right, named, confidence, probability = map(
            np.concatenate, zip(*runs, strict=True)
        )
        sure, bins = probability >= 0.9, np.minimum(10 * confidence[known], 9).astype(int)
        rows[name, n] = {
            "right at 0.9 or more": np.average(right[sure], weights=weights[sure]),
            "known at 0.9 or more": sure[known].mean(),
            "known named": named[known].mean(),
            "novel unknown": 1 - named[~known].mean(),
            "confidence's calibration error": (
                np.abs(np.bincount(bins, (right - confidence)[known])).sum() / len(bins)
            ),
        }
    show("Probability and novelty (%)", 100 * pd.DataFrame(rows).T.rename_axis(["set", "examples"]))


def speed(sets: Sets, count: int) -> None:
    def on_one_thread(image: np.ndarray) -> None:
        with nt.limit_threads(1):
            nt.describe(image)

    times = []
    for image in sets["UIUC"].images[::30]:
        jobs = {"Pylene's tree": partial(pylena.morpho.tos, image, root=(0, 0), padding="median")}
        jobs["default, one thread"] = partial(on_one_thread, image)
        times.append(best_times(jobs | {m: partial(nt.describe, image, m) for m in METHODS}))
    table = pd.DataFrame(times)
    percent = 100 * table.div(table["Pylene's tree"], axis=0).median()
    show("Describing 640 x 480", pd.DataFrame({"ms": table.median(), "% of Pylene": percent}))

    tiles = sets["Outex"]
    rng, rows = np.random.default_rng(0), {}
    for size in (20, 200, 400, 10_000):
        chosen = rng.integers(len(tiles.images), size=size)
        vectors = tiles.vectors()[chosen]
        vectors += 0.002 * rng.standard_normal(vectors.shape, np.float32) * (vectors != 0)
        classifier = nt.TextureClassifier()
        jobs = {
            "fit": partial(classifier.fit, vectors, tiles.classes[chosen]),
            "query": partial(classifier.assess, tiles.vectors()[:1]),
            "describe 128 x 128": partial(nt.describe, tiles.images[0]),
        }
        rows[size] = best_times(jobs, runs=2)
    show("Classifier (ms) by the number of examples", pd.DataFrame(rows).T)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder of the public images.")],
    part: Annotated[list[Part] | None, typer.Option(help="By default accuracy and speed.")] = None,
    count: Annotated[int, typer.Option("--splits", help="Random choices of examples.")] = SPLITS,
) -> None:
    sets = collections(data)
    parts = dict(zip(Part, (accuracy, speed, unknown, kinds, robustness, sizes), strict=True))
    for name in part or (Part.accuracy, Part.speed):
        parts[name](sets, count)


if __name__ == "__main__":
    typer.run(main)
