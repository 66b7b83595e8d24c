"""Measure the default descriptor and its classifier.

python -m benchmarks.recognition DATA [--part accuracy --part speed] [--splits 10]
"""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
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

Part = StrEnum("Part", "accuracy speed unknown kinds robustness")
Sets = dict[str, Collection]

TASKS = [("UIUC", 1), ("UIUC", 5), ("Brodatz", 3), ("Outex", 1), ("Prague", 1)]
DINOV2 = {"UIUC 1": 85.1, "UIUC 5": 97.3, "Brodatz 3": 97.9, "Outex 1": 99.6}


def table_row(sets: Sets, count: int, keep: np.ndarray | float = 1.0) -> dict[str, float]:
    return {
        f"{name} {n}": accuracies(sets[name].vectors() * keep, sets[name].classes, n, count=count)[
            0
        ]
        for name, n in TASKS
    }


def accuracy(sets: Sets, count: int) -> None:
    table = pd.DataFrame({"default": table_row(sets, count), "DINOv2-small": DINOV2})
    show("Accuracy (%) by set and examples a class", table.T.map("{:.2f}".format, "ignore"))


def kinds(sets: Sets, count: int) -> None:
    """Classify with the columns of some kinds of feature set to 0."""
    choices = {f"{kind} alone": [kind] for kind in COLUMNS}
    choices |= {f"without {kind}": [k for k in COLUMNS if k != kind] for kind in COLUMNS}
    rows = {}
    for name, chosen in (choices | {"all": list(COLUMNS)}).items():
        keep = np.zeros(WIDTH, np.float32)
        for kind in chosen:
            keep[COLUMNS[kind]] = 1
        length = sets["UIUC"].vectors().shape[1]
        rows[name] = table_row(
            sets, count, np.pad(np.resize(keep, length - COLOUR_LENGTH), (0, COLOUR_LENGTH))
        )
    show("What each kind of feature adds (%)", pd.DataFrame(rows).T)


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
    """Learn some of the classes, and take the images of the others as novel."""
    rows = {}
    for name, collection in sets.items():
        vectors, classes = collection.vectors(), collection.classes
        most = 2 * (classes.max() + 1) // 3
        for known, n in [(1, 5), (5, 1), (5, 5), (most, 1), (most, 3), (most, 5), (most, 8)]:
            runs = []
            for seed, (train, test) in enumerate(splits(classes, n, count)):
                taught = np.random.default_rng(seed).permutation(classes.max() + 1)[classes] < known
                train, test = train[taught[train]], test[taught[test]]
                classifier = nt.TextureClassifier().fit(vectors[train], classes[train])
                found = classifier.assess(vectors[test])
                right = found.label == classes[test]
                novel = ~classifier.assess(vectors[~taught]).known
                runs.append((right, found.confidence, right & found.known, novel))
            right, confidence, kept, rejected = map(np.concatenate, zip(*runs, strict=True))
            bins = np.minimum(10 * confidence, 9).astype(int)
            rows[name, known, n] = {
                "accuracy": right.mean(),
                "mean confidence": confidence.mean(),
                "calibration error": np.abs(np.bincount(bins, right - confidence)).sum()
                / len(bins),
                "known keep their name": kept.mean(),
                "novel samples unknown": rejected.mean(),
            }
    table = 100 * pd.DataFrame(rows).T.rename_axis(["set", "classes", "examples"])
    show("Confidence and novelty (%)", table)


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
    for size in (20, 200, 600, 10_000):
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
    parts = dict(zip(Part, (accuracy, speed, unknown, kinds, robustness), strict=True))
    for name in part or (Part.accuracy, Part.speed):
        parts[name](sets, count)


if __name__ == "__main__":
    typer.run(main)
