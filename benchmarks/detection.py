"""Finding similar textures and defects in public images.

Run as ``python -m benchmarks.detection DATA``; ``--part`` picks some of the tables.
"""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import imageio.v3 as iio
import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import napari_texture as nt
from benchmarks.real_images import Case, image_of, real_sets
from benchmarks.segmentation_cases import public_cases
from benchmarks.timing import show
from napari_texture.detection import SIMILARITY_THRESHOLD
from napari_texture.segmentation import pixel_features

CHOSEN_ON = ("aerial", "em", "nuclei", "superalloy")
SIDE, LENGTH, WIDTH = 32, 60, 2  # of a patch and of a scratch
PLANTINGS = 3  # of each kind of defect, on each page


def area_under_curve(values: np.ndarray, truth: np.ndarray, label: int) -> float:
    scored = (truth > 0) & (np.indices(truth.shape).sum(axis=0) % 5 == 0)
    return 100 * roc_auc_score(truth[scored] == label, values[scored])


def found_scores(values: np.ndarray, truth: np.ndarray, label: int) -> dict[str, float]:
    found, wanted = (values >= SIMILARITY_THRESHOLD)[truth > 0], truth[truth > 0] == label
    return {
        "AUC": area_under_curve(values, truth, label),
        "IoU": 100 * (found & wanted).sum() / (found | wanted).sum(),
    }


def stroke_sets(data: Path) -> Iterator[tuple[str, list[Case]]]:
    yield from real_sets(data)
    mosaics = public_cases(data, "prague")
    yield "prague", [{"image": c.image, "truth": c.truth, "few": c.scribbles} for c in mosaics]


def similar(data: Path) -> None:
    """Score the map from each class's strokes alone, on the image that they were painted on."""

    def scores(case: Case) -> pd.Series:
        features, truth = pixel_features(image_of(case)), case["truth"]
        return pd.DataFrame(
            found_scores(nt.similarity_map(features, case["few"] == k), truth, k)
            for k in np.unique(truth[truth > 0])
        ).mean()

    table = pd.DataFrame(
        {name: pd.DataFrame(map(scores, cases)).mean() for name, cases in stroke_sets(data)}
    ).T
    real = table.drop("prague")
    table.loc["real, chosen on"] = real.loc[list(CHOSEN_ON)].mean()
    table.loc["real, held out"] = real.drop(list(CHOSEN_ON)).mean()
    table.loc["real, all"] = real.mean()
    show("Similar texture from one class's strokes, %", table)


def elsewhere(data: Path) -> None:
    """Learn each class on a first image; map three more of its set, and one of each other set."""
    sets, rows = dict(real_sets(data)), {}
    for name, (first, *others) in sets.items():
        foreign = [cases[0] for other, cases in sets.items() if other != name]
        scores = []
        for k in np.unique(first["few"])[1:]:
            model = nt.fit_similarity(image_of(first), first["few"] == k)
            for case in (case for case in others[:3] if k in case["truth"]):
                values = nt.similarity_map(image_of(case), model)
                scores.append(found_scores(values, case["truth"], k))
            for case in (case for case in foreign if case["image"].ndim == first["image"].ndim):
                found = nt.similarity_map(image_of(case), model) >= SIMILARITY_THRESHOLD
                scores.append({"area found in other kinds": 100 * found.mean()})
        rows[name] = pd.DataFrame(scores).mean()
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show("Similar texture in other images, %", table)


def is_homogeneous(page: np.ndarray) -> bool:
    """Tell whether the blocks of a patch's size have much the same mean and deviation."""
    rows, columns = np.array(page.shape) // SIDE
    blocks = page[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE)
    means, deviations = blocks.mean(axis=(1, 3)), blocks.std(axis=(1, 3))
    return means.std() < 0.25 * page.std() and deviations.std() < 0.15 * deviations.mean()


def plant(
    page: np.ndarray, others: list[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the page with three defects, each in a quarter of its own, and their masks."""
    image, mean, deviation = page.astype(float), page.mean(), page.std()
    half, masks = np.array(page.shape) // 2, {}
    for kind, quarter in zip(
        ("patch", "added scratch", "flat scratch"), rng.permutation(4)[:3], strict=True
    ):
        centre = np.array(divmod(quarter, 2)) * half + rng.uniform(LENGTH / 2, half - LENGTH / 2)
        y, x = np.indices(page.shape) - centre[:, np.newaxis, np.newaxis]
        if kind == "patch":
            mask = (abs(y) < SIDE / 2) & (abs(x) < SIDE / 2)
            piece = np.zeros(1)
            while piece.std() < 1:
                top, left = rng.integers(half * 2 - SIDE)
                piece = others[rng.integers(len(others))][top : top + SIDE, left : left + SIDE]
            image[mask] = mean + deviation * (piece.ravel() - piece.mean()) / piece.std()
        else:
            turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
            mask = (abs(turned.real) < LENGTH / 2) & (abs(turned.imag) < WIDTH / 2)
            ground = image[mask] if kind == "added scratch" else mean
            image[mask] = ground + rng.choice([-2, 2]) * deviation
        masks[kind] = mask
    return np.rint(image).clip(0, 255).astype(np.uint8), masks


def defects(data: Path, every_page: bool = False) -> None:
    """Plant defects in the Brodatz pages. Every second homogeneous page is held out."""
    files = sorted((data / "classification/brodatz").iterdir(), key=lambda f: int(f.stem[1:]))
    pages, rows, count = [iio.imread(file) for file in files], [], 0
    for number, page in enumerate(pages):
        if is_homogeneous(page):
            group, count = ("homogeneous, chosen on", "homogeneous, held out")[count % 2], count + 1
        elif every_page:
            group = "other pages"
        else:
            continue
        clean = nt.label_defects(nt.anomaly_map(page))
        at_border = clean.copy()
        at_border[8:-8, 8:-8] = 0
        rows.append({"group": group, "false object": clean.any(), "at border": at_border.any()})
        rng = np.random.default_rng(number)
        for _ in range(PLANTINGS):
            image, masks = plant(page, pages[:number] + pages[number + 1 :], rng)
            labels = nt.label_defects(nt.anomaly_map(image))
            areas = np.append(np.inf, np.bincount(labels.ravel())[1:])
            found = {kind: areas[labels[m]].min() <= 10 * m.sum() for kind, m in masks.items()}
            rows.append({"group": group} | found)
    results = 100 * pd.DataFrame(rows).set_index("group").astype(float)
    table = results.groupby("group").mean()
    table.loc["all"] = results.mean()
    show(f"Planted defects found, and clean pages, % ({count} pages are homogeneous)", table)


def cracks(data: Path) -> None:
    rows = []
    for case in dict(real_sets(data))["cracks"]:
        values, truth = nt.anomaly_map(image_of(case)), case["truth"]
        found = nt.label_defects(values) > 0
        rows.append(
            {
                "AUC": area_under_curve(values, truth, 2),
                "of the cracks found": 100 * found[truth == 2].mean(),
                "of the pavement": 100 * found[truth == 1].mean(),
            }
        )
    show("Cracks with no strokes, %", pd.DataFrame(rows).agg(["mean", "min", "max"]))


PARTS = {
    "similar": similar,
    "elsewhere": elsewhere,
    "defects": defects,
    "every-page": lambda data: defects(data, every_page=True),
    "cracks": cracks,
}
Part = StrEnum("Part", list(PARTS))  # type: ignore[misc]


def main(
    data: Annotated[Path, typer.Argument(help="The folder of public images.")],
    part: Annotated[list[Part] | None, typer.Option(help="Run only these parts.")] = None,
) -> None:
    for name in part or PARTS:
        PARTS[name](data)


if __name__ == "__main__":
    typer.run(main)
