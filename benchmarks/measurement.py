"""Time the tables and the Shapes widget beside the tree.

xvfb-run -a python -m benchmarks.measurement DATA [--part table --part redraw --part regions]
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy import ndimage
from skimage.measure import label, regionprops_table

import napari_texture as nt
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


def _show_beside_tree(title: str, rows: dict[str, dict[str, float]], columns: list[str]) -> None:
    times = pd.DataFrame(rows).T
    for column in columns:
        times[f"{column}, % of tree"] = 100 * times[column] / times["tree"]
    times.loc["median"] = times.median()
    show(title, times)


def main(
    folder: Path,
    side: int = 2048,
    part: Annotated[list[str] | None, typer.Option(help="Of table, redraw, regions.")] = None,
) -> None:
    images = real_images(folder, side)
    for run in (table, redraw, regions):
        if not part or run.__name__ in part:
            run(images)


if __name__ == "__main__":
    typer.run(main)
