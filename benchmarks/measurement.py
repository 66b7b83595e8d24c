"""Time the tables and the Shapes widget beside the tree, and recover discs of known sizes.

xvfb-run -a python -m benchmarks.measurement DATA [--part table --part redraw --part discs]
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from scipy import ndimage
from skimage.measure import label, regionprops_table

import napari_texture as nt
from benchmarks.discs import discs
from benchmarks.kernels import Images, real_images
from benchmarks.timing import best_times, show


def table(images: Images) -> None:
    rows = {}
    for name, image in images.items():
        tree = nt.tree_of_shapes(image)
        jobs = {
            "tree": partial(nt.tree_of_shapes, image),
            "table": partial(nt.shape_table, tree),
            "with both extras": partial(nt.shape_table, tree, extra=["perimeter", "edge_strength"]),
        }
        rows[name] = {"shapes, 1000s": len(tree) / 1000} | best_times(jobs, 4)
    _show_beside_tree("Table of shapes, ms", rows, ["table"])


def redraw(images: Images) -> None:
    """Time from the mouse's event to the layer's new pixels, without the graphics card's part."""
    import napari
    from qtpy.QtCore import QEventLoop

    from napari_texture.plugin.shapes.widget import ShapesWidget

    viewer = napari.Viewer(show=False)
    widget = ShapesWidget(viewer)
    viewer.window.add_dock_widget(widget)
    loop, moves = QEventLoop(), count(1)
    widget.tool.runner.idle.connect(loop.quit)

    def finished(action: Callable[[], object]) -> None:
        action()
        while widget.busy:
            loop.exec()

    def click() -> None:
        widget.clicking.click(np.full(2, 300 + next(moves)))

    def drag() -> None:
        widget.ranges.spectrum.dragged.emit(
            {"area": (20, 800 + next(moves)), "elongation": (0, 0.4)}
        )

    rows: dict[str, dict[str, float]] = {}
    for name, image in images.items():
        viewer.layers.clear()
        finished(partial(viewer.add_image, image))
        rows[name] = {"tree": np.inf}
        for tab, action in ((1, click), (2, drag)):
            finished(partial(widget.tabs.setCurrentIndex, tab))
            jobs = {"tree": partial(nt.tree_of_shapes, image), "redraw": partial(finished, action)}
            tree, rows[name][action.__name__] = best_times(jobs).values()
            rows[name]["tree"] = min(rows[name]["tree"], tree)
    viewer.close()
    _show_beside_tree("Shapes widget, ms", rows, ["click", "drag"])


def regions(images: Images) -> None:
    image = images["steel"]
    labels = (ndimage.gaussian_filter(image, 3) > np.median(image)).astype(np.uint8)
    properties = ("centroid", "area", "axis_major_length", "orientation", "perimeter_crofton")
    sieved = nt.sieve(image)
    jobs = {
        "measure_pieces, labels alone": lambda: nt.measure_pieces(labels),
        "regionprops_table, 5 of its columns": lambda: regionprops_table(
            label(labels), properties=properties
        ),
        "measure_classes, with the image": lambda: nt.measure_classes(labels, image),
        "granulometry": lambda: nt.granulometry(image),
        "granule_table": lambda: nt.granule_table(sieved),
    }
    show("Steel, ms", pd.DataFrame({"time": best_times(jobs, 2)}))


def recovery() -> None:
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


def _show_beside_tree(title: str, rows: dict[str, dict[str, float]], columns: list[str]) -> None:
    times = pd.DataFrame(rows).T
    for column in columns:
        times[f"{column}, % of tree"] = 100 * times[column] / times["tree"]
    times.loc["median"] = times.median()
    show(title, times)


def main(
    folder: Path,
    side: int = 2048,
    part: Annotated[
        list[str] | None, typer.Option(help="Of table, redraw, regions, discs.")
    ] = None,
) -> None:
    images = real_images(folder, side)
    for run in (table, redraw, regions):
        if not part or run.__name__ in part:
            run(images)
    if not part or "discs" in part:
        recovery()


if __name__ == "__main__":
    typer.run(main)
