"""Rerun the experiments of the two papers, and print their figures beside ours.

python -m benchmarks.recognition_papers DATA [--part sieve] [--outex Outex_TC_00010]

`--outex` takes a suite in its own layout, with train.txt, test.txt and .ras or .bmp images.
Only the Brodatz experiments use the same data as their paper. The others differ so:

- UIUC, geodesic distance: 12 photographs a class, not 40.
- UMD is not run, and Outex takes its place in the combined database.
- Resolution series: 20 Brodatz pages of 640 x 640 at the same zooms, not 3072 x 2040 photographs.
- Sieve, k and components: 17 of the 24 classes of Outex_TC_00000, taken from Outex_TC_00024.
- Sieve, rotated tests: those tiles turned by interpolation and cut to 90 x 90, where
  Outex_TC_00010 was turned before the camera.
"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy import ndimage
from skimage.transform import rescale

import napari_texture as nt
from benchmarks.recognition_data import (
    Collection,
    accuracies,
    brodatz_pages,
    collections,
    read,
    splits,
)
from benchmarks.timing import show
from napari_texture.recognition import recall_curve, retrieve

Part = StrEnum("Part", "shapes combined resolution sieve")

VARIANTS = {
    "si+cth": ("si+cth", {}),
    "ai+cth": ("ai+cth", {}),
    "si": ("si", {}),
    "ai": ("ai", {}),
    "si+cth, area and orientation": ("si+cth", {"extra_histograms": ("area", "orientation")}),
    "si+cth, weighted by area^0.5": ("si+cth", {"area_power": 0.5}),
}
PUBLISHED = {
    "UIUC": {"si+cth": {"1 example": 70.69}, "ai+cth": {"1 example": 66.56}},
    "Brodatz": {
        "si+cth": {"3 examples": 90.66, "recall at 8": 80.44},
        "ai+cth": {"3 examples": 88.31, "recall at 8": 77.33},
    },
}
PUBLISHED_BY_K = {1: 96.2, 3: 96.0, 5: 95.9, 7: 95.7, 10: 95.3, 15: 94.4, 23: 92.0, 40: 91.0}
PUBLISHED_BY_COMPONENTS = {3: 92.0, 12: 96.2, 30: 96.2}
ZOOMS = (0.125, 0.15, 0.175, 0.2, 0.225, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
ANGLES = (5, 10, 15, 30, 45, 60, 75, 90)


def nearest_neighbour_rate(
    matrix: np.ndarray, classes: np.ndarray, examples: int, counted: np.ndarray | bool = True
) -> float:
    rates = []
    for train, test in splits(classes, examples):
        right = classes[train][matrix[np.ix_(test, train)].argmin(axis=1)] == classes[test]
        rates.append(right[np.broadcast_to(counted, len(classes))[test]].mean())
    return 100 * np.mean(rates)


def rates_and_recalls(matrix: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    mates = np.count_nonzero(classes == 0) - 1
    recall = 100 * recall_curve(matrix, classes)
    return {
        f"{n} example{'s' * (n > 1)}": nearest_neighbour_rate(matrix, classes, n)
        for n in (1, 2, 3, 5, 8)
    } | {f"recall at {n}": recall[n - 1] for n in (mates, 20, 30, 50)}


def shapes(sets: dict[str, Collection]) -> None:
    for name, published in PUBLISHED.items():
        collection, rows = sets[name], {}
        for variant, (method, options) in VARIANTS.items():
            matrix = nt.distances(collection.vectors(method, **options), method=method)
            rows[variant] = rates_and_recalls(matrix, collection.classes)
            if variant in published:
                rows[f"{variant}, paper"] = published[variant]
        matrix = nt.distances(collection.vectors("si+cth"), method="si+cth", geodesic=True)
        rows["si+cth, geodesic"] = rates_and_recalls(matrix, collection.classes)
        show(f"{name}: nearest neighbour and retrieval (%)", pd.DataFrame(rows).T.loc[list(rows)])


def combined(sets: dict[str, Collection]) -> None:
    names = ["UIUC", "Brodatz", "Outex"]
    origin = np.repeat(names, [len(sets[name].classes) for name in names])
    classes = np.concatenate([1000 * i + sets[name].classes for i, name in enumerate(names)])
    matrix = nt.distances(np.vstack([sets[n].vectors("si+cth") for n in names]), method="si+cth")
    rows = {}
    for name in names:
        own = origin == name
        alone = matrix[np.ix_(own, own)]
        # Giving the other samples a class each leaves only this set's as queries.
        queries = np.where(own, classes, -1 - np.arange(len(classes)))
        mates = np.count_nonzero(sets[name].classes == 0) - 1
        rows[name] = {
            "3 examples, alone": nearest_neighbour_rate(alone, classes[own], 3),
            "3 examples, combined": nearest_neighbour_rate(matrix, classes, 3, own),
            "recall, alone": 100 * recall_curve(alone, classes[own])[mates - 1],
            "recall, combined": 100 * recall_curve(matrix, queries)[mates - 1],
        }
    show("si+cth in the combined database (%; the paper has only curves)", pd.DataFrame(rows).T)


def resolution(data: Path) -> None:
    """For each zoom t, retrieve a texture's other samples among all those of zoom t or more."""
    pages = brodatz_pages(data)[:100:5]
    images = [rescale(page, zoom, order=1) for page in pages for zoom in ZOOMS]
    series = Collection(images, np.arange(len(pages)).repeat(len(ZOOMS)))
    zooms, rows = np.tile(ZOOMS, len(pages)), {}
    for method in ("si+cth", "ai+cth", "sieve", "sieve-zoom", "default"):
        matrix, rates = nt.distances(series.vectors(method), method=method), {}
        for zoom in ZOOMS[:-1]:
            queries, finer = zooms == zoom, zooms > zoom
            found = retrieve(matrix[np.ix_(queries, finer)], finer.sum() // len(pages))
            rates[zoom] = 100 * np.mean(series.classes[queries] == series.classes[finer][found].T)
        rows[method] = rates | {"mean": np.mean(list(rates.values()))}
    show(
        "Resolution series: retrieval (%) by zoom (paper, si+cth: 100 from 0.25)",
        pd.DataFrame(rows).T,
    )


def turned(tile: np.ndarray, degrees: float) -> np.ndarray:
    """Return the middle of a turned tile, which has no empty corner at any angle."""
    margin = int(np.ceil(min(tile.shape) * (1 - 0.5**0.5) / 2))
    whole = ndimage.rotate(tile.astype(float), degrees, reshape=False, mode="reflect")
    return whole[margin:-margin, margin:-margin]


def sieve(outex: Collection) -> None:
    rate = partial(accuracies, outex.vectors("sieve"), outex.classes, 10, method="sieve")
    ours = {k: rate(n_neighbors=k)[0] for k in PUBLISHED_BY_K}
    show(
        "sieve on Outex, 10 examples (%), by k",
        pd.DataFrame({"ours": ours, "paper": PUBLISHED_BY_K}).T,
    )
    ours = {n: rate(n_components=n)[0] for n in (1, 2, 3, 5, 8, 12, 20, 30)}
    table = pd.DataFrame({"ours": ours, "paper": PUBLISHED_BY_COMPONENTS})
    show("The same, by the number of principal components", table.T)

    views = {angle: outex.changed(partial(turned, degrees=angle)) for angle in (0, *ANGLES)}
    rows = {}
    for method in ("sieve", "sieve-1d"):
        tests = [view.vectors(method) for view in views.values()]
        rates = accuracies(tests[0], outex.classes, 10, tests, method=method)
        rows[method] = dict(zip(views, rates, strict=True)) | {"all turned": rates[1:].mean()}
    rows["sieve, paper"] = {"all turned": 94.8}
    show("Upright examples, tests turned by degrees (%)", pd.DataFrame(rows).T)

    both = Collection(
        outex.images + [np.rot90(image) for image in outex.images],
        np.concatenate([2 * outex.classes, 2 * outex.classes + 1]),
    )
    rates = {
        m: accuracies(both.vectors(m), both.classes, 10, method=m) for m in ("sieve", "sieve-1d")
    }
    show("A texture and its quarter turn as two classes (%)", pd.DataFrame(rates, index=["Outex"]))


def listed(path: Path) -> tuple[list[str], list[str]]:
    """Read an Outex list: a count, then a file and a class on each line."""
    words = path.read_text().split()[1:]
    return [Path(name).stem for name in words[::2]], words[1::2]


def outex_suite(folder: Path) -> pd.DataFrame:
    """Return the accuracy of some methods over the problems of an Outex suite."""
    problems = [
        (listed(path), listed(path.with_name("test.txt")))
        for path in sorted(folder.rglob("train.txt"))
    ]
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in (".ras", ".bmp")]
    if not problems or not paths:
        raise typer.BadParameter(f"{folder} holds no train.txt, or no .ras or .bmp image.")
    suite = Collection([read(path) for path in paths], np.zeros(len(paths)))
    row, table = {path.stem: i for i, path in enumerate(paths)}, {}
    for method in ("sieve", "si+cth", "default"):
        vectors, rates = suite.vectors(method), []
        for (train, names), (test, truth) in problems:
            classifier = nt.TextureClassifier(method).fit(vectors[[row[s] for s in train]], names)
            rates.append(100 * classifier.score(vectors[[row[s] for s in test]], truth))
        table[method] = {"mean": np.mean(rates), "min": min(rates), "max": max(rates)}
    return pd.DataFrame(table).T


def main(
    data: Annotated[Path | None, typer.Argument(exists=True, help="The public images.")] = None,
    part: Annotated[list[Part] | None, typer.Option(help="By default all.")] = None,
    outex: Annotated[Path | None, typer.Option(exists=True, help="An Outex suite.")] = None,
) -> None:
    if outex is not None:
        title = "(paper, sieve: TC_00000 96.2, TC_00003 96.5, TC_00010 94.8)"
        show(f"{outex.name} {title}", outex_suite(outex))
    elif data is None:
        raise typer.BadParameter("Give the folder of the public images, or --outex.")
    if data is not None:
        sets = collections(data)
        parts = {
            Part.shapes: lambda: shapes(sets),
            Part.combined: lambda: combined(sets),
            Part.resolution: lambda: resolution(data),
            Part.sieve: lambda: sieve(sets["Outex"]),
        }
        for name in part or parts:
            parts[name]()


if __name__ == "__main__":
    typer.run(main)
