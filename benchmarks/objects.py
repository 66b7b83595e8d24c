"""Score the objects on real particles and on generated scenes, and time them.

python -m benchmarks.objects [DATA] [--part real --part disc_sizes ...]

DATA holds particles/SET/CASE/ with image.png, instances.png and the strokes many.png.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import imageio.v3 as iio
import numpy as np
import pandas as pd
import typer
from scipy import ndimage
from skimage import feature, measure, segmentation

import napari_texture as nt
from benchmarks import object_scenes as scenes
from benchmarks.discs import discs
from benchmarks.timing import best_times, show


def score(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return F1 at an IoU above 0.5, and the errors of count and D50, all in percent.

    Objects that touch the border or have fewer than 9 pixels count on neither side.
    """
    overlap = np.zeros((found.max() + 1, int(truth.max()) + 1))
    np.add.at(overlap, (found, truth), 1)
    areas = overlap.sum(axis=1), overlap.sum(axis=0)
    is_match = 3 * overlap > np.add.outer(*areas)
    is_match[0] = is_match[:, 0] = False
    ours, theirs = (
        (area >= 9) & np.isin(np.arange(len(area)), labels[segmentation.clear_border(labels) > 0])
        for area, labels in zip(areas, (found, truth), strict=True)
    )
    hits, extra = is_match[:, theirs].sum(), (ours & ~is_match.any(axis=1)).sum()
    size = np.sqrt(np.median(areas[0][ours]) / np.median(areas[1][theirs])) if ours.any() else 0
    return {
        "F1": 200 * hits / (hits + extra + theirs.sum()),
        "count error": 100 * abs(ours.sum() / theirs.sum() - 1),
        "D50 error": 100 * abs(size - 1),
    }


def distance_watershed(mask: np.ndarray) -> np.ndarray:
    """Split a mask as scikit-image's gallery does."""
    depth = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(depth, min_distance=5, exclude_border=False)
    markers = np.zeros(mask.shape, int)
    markers[*peaks.T] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=mask)


def without_strokes(image: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Score the particles of the better polarity, which a user knows."""
    found = nt.granulometry(image)
    sides = (np.append(False, found.particles["polarity"] == p) for p in ("bright", "dark"))
    scores = (score(found.labels * side[found.labels], truth) for side in sides)
    return max(scores, key=lambda own: own["F1"])


def real(folder: Path) -> None:
    rows = {}
    for case in sorted(folder.glob("particles/*/*")):
        image, truth, strokes = (
            iio.imread(case / f"{n}.png") for n in ("image", "instances", "many")
        )
        objects = nt.label_objects(image, nt.segment(image, strokes) == 2, scribbles=strokes == 2)
        rows["no strokes", case.parent.name, case.name] = without_strokes(image, truth)
        rows["many strokes", case.parent.name, case.name] = score(objects, truth)
    show("Real particles, %", pd.DataFrame(rows).T.groupby(level=[0, 1]).mean())


def agglomerates() -> None:
    rows = {}
    for seed in range(5000, 5012):  # the network has seen none of these
        look, forms = scenes.LOOKS[1 + seed % 4], scenes.FORMS[seed % 3 : seed % 3 + 2]
        dense = {"cover": 0.7, "overlap": 0.45, "sticky": 1, "rough": 0.04}
        image, truth = scenes.particles(
            (384, 384), radius=15, forms=forms, look=look, seed=seed, **dense
        )
        rows["distance watershed", look, seed] = score(distance_watershed(truth > 0), truth)
        rows["label_objects", look, seed] = score(nt.label_objects(image, truth > 0), truth)
        rows["granulometry", look, seed] = without_strokes(image, truth)
    show("Generated agglomerates, %", pd.DataFrame(rows).T.groupby(level=[0, 1]).mean())


def disc_sizes() -> None:
    middling, wide = (5, 16, 90), (4, 60, 40)  # the smallest and largest radius, and the number
    cases: dict[str, tuple[tuple[float, float, int], dict[str, Any]]] = {
        "sharp and clean": (middling, {"blur": 0, "noise": 0, "shading": 0}),
        "blur 1, noise 0.1": (middling, {}),
        "blur 2, noise 0.1": (middling, {"blur": 2, "gap": 10}),
        "blur 3, noise 0.02": (middling, {"blur": 3, "noise": 0.02, "gap": 12}),
        "blur 1, noise 0.33": (middling, {"noise": 0.33}),
        "shading 4": (middling, {"shading": 4}),
        "radii 4 to 60": (wide, {}),
        "bright, dark and cut": (wide, {"dark_share": 0.5, "cut": True}),
        "radii 3 to 6, noise 0.05": ((3, 6, 200), {"noise": 0.05}),
        "pixels 2 x 1": (middling, {"shape": (256, 512), "spacing": (2, 1)}),
        "balls, voxels 3 x 1 x 1": ((6, 12, 30), {"shape": (32, 128, 128), "spacing": (3, 1, 1)}),
        "radii 3 to 6, blur 2": ((3, 6, 200), {"blur": 2, "gap": 10}),
        "blur 3, noise 0.33": (middling, {"blur": 3, "noise": 0.33, "gap": 12}),
    }
    rows = {}
    for name, ((smallest, largest, number), faults) in cases.items():
        found, truth = [], []
        for seed in range(100, 105):
            radii = smallest * (largest / smallest) ** np.random.default_rng(seed).random(number)
            image, diameters = discs(radii, seed=seed, **{"noise": 0.1, "shading": 1} | faults)
            particles = nt.granulometry(image, spacing=faults.get("spacing")).particles
            found += list(particles["equivalent_diameter"])
            truth += list(np.abs(diameters))
        error = 100 * (_percentiles(found, image.ndim) / _percentiles(truth, image.ndim) - 1)
        names = [f"D{p}{weight}" for weight in ("", " by area") for p in (10, 50, 90)]
        rows[name] = {"discs": len(truth), "found": len(found)} | dict(
            zip(names, error, strict=True)
        )
    title = "Error of the diameters, %; by default blur 1, noise 0.1, shading 1, radii 5 to 16"
    show(title, pd.DataFrame.from_dict(rows, orient="index"))


def _percentiles(diameters: list[float], ndim: int) -> np.ndarray:
    quantiles = partial(np.quantile, diameters, [0.1, 0.5, 0.9], method="inverted_cdf")
    return np.concatenate([quantiles(), quantiles(weights=np.power(diameters, ndim))])


def grains() -> None:
    rows = {}
    for count in (60, 200, 600):
        for seed in range(3):
            truth = scenes.grains(count=count, seed=seed)[0]
            tones = ndimage.gaussian_filter(np.random.default_rng(seed).random(count + 1)[truth], 1)
            tones += 0.01 * scenes.texture(truth.shape, 0, np.random.default_rng(seed))
            found = {"tones": nt.label_grains(tones)}
            for gaps in (0, 0.15, 0.3):
                boundaries = scenes.grains(count=count, gaps=gaps, seed=seed)[1]
                found[f"{gaps:.0%} gaps"] = nt.label_grains(boundaries=boundaries)
            for name, labels in found.items():
                ours, true = (
                    nt.grain_size(g, spacing=1, unit="µm").statistics for g in (labels, truth)
                )
                rows[name, count, seed] = (ours - true)["value"].filter(like="g_").abs()
    show(
        "Largest error in G",
        100 * pd.DataFrame(rows).T.groupby(level=[0, 1]).max().rename(columns="100 x {}".format),
    )


def spacings() -> None:
    errors = {
        period: [
            nt.measure_lamellae(scenes.lamellae(period=period, share=share, seed=1)).iloc[0, 0]
            / period
            for share in (0.15, 0.3, 0.5)
        ]
        for period in (6, 9.5, 14, 25, 40)
    }
    table = pd.DataFrame(errors, ["share 0.15", "share 0.3", "share 0.5"]).T
    show("Error of the lamellar spacing, %, by spacing", 100 * (table - 1))


def speed() -> None:
    radii = np.random.default_rng(0).uniform(6, 13, 1000)
    image = discs(radii, (1024, 1024), gap=-1)[0]
    mask = image > 0.5
    columns = ("centroid", "area", "axis_major_length", "perimeter", "intensity_mean")
    jobs = {
        "label_objects, measure_objects": lambda: nt.measure_objects(
            nt.label_objects(image, mask), image
        ),
        "watershed, regionprops_table": lambda: measure.regionprops_table(
            distance_watershed(mask), image, columns
        ),
        "granulometry": lambda: nt.granulometry(image),
    }
    show("A megapixel with 1,000 objects, ms", pd.DataFrame({"time": best_times(jobs, 4)}))


def main(
    folder: Annotated[Path | None, typer.Argument()] = None,
    part: Annotated[
        list[str] | None,
        typer.Option(help="Of real, agglomerates, disc_sizes, grains, spacings, speed."),
    ] = None,
) -> None:
    if folder and (not part or "real" in part):
        real(folder)
    for run in (agglomerates, disc_sizes, grains, spacings, speed):
        if not part or run.__name__ in part:
            run()


if __name__ == "__main__":
    typer.run(main)
