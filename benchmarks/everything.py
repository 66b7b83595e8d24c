"""Time each function, widget and command on real images, with a peer where there is one.

xvfb-run -a python -m benchmarks.everything DATA [--part functions --part start]
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imageio.v3 as iio
import napari
import numpy as np
import pandas as pd
import typer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_texture as nt
from benchmarks.kernels import mmcfilters_sieve, mosaic, pylene_tree
from benchmarks.live import finish
from benchmarks.segmentation import recipe
from benchmarks.segmentation_cases import Case, public_cases
from benchmarks.timing import best_times, show
from napari_texture.plugin.measure.reports import MEASURES
from napari_texture.plugin.open_library import open_library
from napari_texture.plugin.segment.widget import Way
from napari_texture.plugin.shapes.criteria import Criteria
from napari_texture.plugin.source import Extent

Scene = tuple[np.ndarray, np.ndarray, np.ndarray]  # an image, its regions and its strokes
Jobs = dict[str, Callable[[], object]]
WIDGETS = ("Shapes", "Sieve", "Segment", "Measure", "Histograms", "Library")


def steel(folder: Path, side: int) -> Scene:
    cases = public_cases(folder, "steel")
    image, truth, strokes = (
        mosaic([getattr(case, name) for case in cases], side)
        for name in ("image", "truth", "scribbles")
    )
    return image, truth, strokes


def scenes(folder: Path) -> dict[str, Scene]:
    image, *labels = small = steel(folder, 484)
    deep = image + np.random.default_rng(0).random(image.shape, np.float32)
    volume = iio.imread(folder / "microscopy/em-volume.tif")[:, :256, :256]
    halves = np.broadcast_to(1 + np.arange(256) // 128, volume.shape).astype(np.uint8)
    strokes = np.zeros_like(halves)
    strokes[10, 126:131] = halves[10, 126:131]
    return {
        "484²": small,
        "16-bit": ((deep * 255).astype(np.uint16), *labels),
        "float": (deep, *labels),
        "2048²": steel(folder, 2048),
        "20 x 256²": (volume, halves, strokes),
    }


def library_of(scene: Scene) -> nt.Library:
    image, _, strokes = scene
    library = nt.Library()
    for label in np.unique(strokes)[1:]:
        library.add(image, f"phase {label}", mask=strokes == label)
    return library


def calls(scene: Scene, scratch: Path) -> Jobs:
    image, truth, strokes = scene
    tree, sieved, library = nt.tree_of_shapes(image), nt.sieve(image), library_of(scene)
    area = nt.ShapeAttributes(tree).pixel_count
    keep, apart = area > 100, nt.select_shapes(tree, (area > 100) & (area < 1000))
    table, numbers = nt.shape_table(tree)[apart], count()
    library.save(scratch / "saved.texlib")

    def with_new_library() -> None:
        renamed = library.copy()
        renamed.rename(library.classes[0], f"phase 1.{next(numbers)}")
        nt.segment(image, library=renamed)

    jobs = {
        "tree_of_shapes": partial(nt.tree_of_shapes, image),
        "shape_table": partial(nt.shape_table, tree),
        "filter_shapes": partial(nt.filter_shapes, tree, keep),
        "select_shapes": partial(nt.select_shapes, tree, keep),
        "enclosing_shapes": partial(nt.enclosing_shapes, tree, np.floor_divide(image.shape, 2)),
        "shape_labels": partial(nt.shape_labels, tree, keep),
        "shape_outlines": partial(nt.shape_outlines, tree, keep),
        "shape_polygons": partial(nt.shape_polygons, tree, apart),
        "band_outlines": partial(nt.band_outlines, tree),
        "sieve": partial(nt.sieve, image),
        "rebuild_from_granules": partial(nt.rebuild_from_granules, sieved, [3, 4]),
        "granule_table": partial(nt.granule_table, sieved),
        "granulometry": partial(nt.granulometry, image),
        "measure_classes": partial(nt.measure_classes, truth, image),
        "measure_pieces": partial(nt.measure_pieces, truth, image),
        "orientation_rose": partial(nt.orientation_rose, image, truth),
        "write_csv": lambda: nt.write_csv(nt.with_units(table, "µm"), scratch / "a.csv"),
        "describe": partial(nt.describe, image),
        "describe, si+cth": partial(nt.describe, image, method="si+cth"),
        "describe, sieve": partial(nt.describe, image, method="sieve"),
        "Library.add": lambda: nt.Library().add(image, "whole"),
        "Library.save": partial(library.save, scratch / "again.texlib"),
        "Library.load": partial(nt.Library.load, scratch / "saved.texlib"),
        "Library.classify": partial(library.classify, image),
        "segment, strokes": partial(nt.segment, image, strokes),
        "segment, n_regions": partial(nt.segment, image, n_regions=3),
        "segment, library": partial(nt.segment, image, library=library),
        "segment, a new library": with_new_library,
        "segment, paper": partial(nt.segment, image, n_regions=2, method="paper"),
    }
    if image.ndim > 2:
        del jobs["shape_polygons"]
    return jobs


def functions(folder: Path) -> None:
    small = steel(folder, 484)
    peers = {
        "tree_of_shapes": partial(pylene_tree, small[0]),
        "sieve": partial(mmcfilters_sieve, small[0]),
        "describe": partial(pylene_tree, small[0]),
        "segment, strokes": partial(recipe, Case(*small)),
    }
    with TemporaryDirectory() as scratch:
        columns = {"peer, 484²": best_times(peers, 3)}
        for name, scene in scenes(folder).items():
            columns[name] = best_times(calls(scene, Path(scratch)), 3)
    show("Functions, ms", pd.DataFrame(columns).loc[list(columns["484²"])])


def actions(name: str, widget: Any) -> Jobs:
    """Return what a user can do with a widget, in an order in which each step makes sense.

    Segment has already read the textures, as it does while the user paints. Validating needs
    several source images, and is timed in `library.py`.
    """

    def choosing(choice: Any, value: object, then: Callable[[], object] = lambda: None) -> Any:
        return lambda: (setattr(choice, "value", value), then())

    if name == "Shapes":
        middle = np.floor_divide(widget.layer.data.shape, 2)
        some = Criteria({"area": (1000, 2000)})
        return {
            "Show shapes": widget.outlines.show_button.click,
            "Show map": widget.outlines.map_button.click,
            "first click": lambda: (widget.tabs.setCurrentIndex(1), widget.clicking.click(middle)),
            "select": lambda: (
                widget.tabs.setCurrentIndex(2),
                widget.ranges.set_criteria(some),
            ),
            "Make labels": widget.selecting.labels_button.click,
            "filter": lambda: widget.tabs.setCurrentIndex(3),
        }
    if name == "Sieve":
        return {
            "Sieve": widget.sieve_button.click,
            "untick a band": lambda: widget.bands.item(3).setCheckState(Qt.CheckState.Unchecked),
        }
    if name == "Segment":
        return {
            "Segment": widget.segment_button.click,
            "Add to library": widget.to_library_button.click,
            "find regions": choosing(widget.way, Way.REGIONS),
            "Result to strokes": widget.to_strokes_button.click,
        }
    if name == "Measure":
        return {
            title: choosing(widget.kind, kind, widget.measure_button.click)
            for kind, (title, _) in MEASURES.items()
        }
    if name == "Histograms":
        return {"Plot": widget.plot_button.click}
    return {
        "Classify": widget.classifying.classify_button.click,
        "Add image": widget.examples.add_button.click,
    }


def widget_times(scene: Scene) -> dict[str, float]:
    times = {}
    viewer = napari.Viewer(show=False)
    for name in WIDGETS:
        open_library(viewer).replace(library_of(scene).fit(), None)
        viewer.layers.clear()
        viewer.add_image(scene[0], name="image")
        viewer.add_labels(scene[2], name="image strokes")
        dock, widget = viewer.window.add_plugin_dock_widget("napari-texture", name)
        if scene[0].ndim == 3:
            widget.picker.extent.value = Extent.VOLUME
        finish(widget)
        for title, action in actions(name, widget).items():
            start = time.perf_counter()
            action()
            finish(widget)
            times[f"{name}: {title}"] = 1000 * (time.perf_counter() - start)
        viewer.window.remove_dock_widget(dock)
        QApplication.processEvents()
    viewer.close()
    return times


def widgets(folder: Path) -> None:
    all_scenes = scenes(folder)
    for name in ("484²", "20 x 256²"):  # loads the kernels
        widget_times(all_scenes[name])
    show("Widgets, ms", pd.DataFrame({name: widget_times(s) for name, s in all_scenes.items()}))


def python(code: str, *arguments: object, **options: object) -> Callable[[], object]:
    line = [sys.executable, "-c", code, *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True, **options)


command = partial(python, "from napari_texture.cli import app; app()")


def commands(folder: Path) -> None:
    columns = {}
    for side in (484, 2048):
        with TemporaryDirectory() as scratch:
            image, _, strokes = steel(folder, side)
            iio.imwrite(Path(scratch, "image.png"), image)
            iio.imwrite(Path(scratch, "strokes.png"), strokes)
            Path(scratch, "tests", "a").mkdir(parents=True)
            iio.imwrite(Path(scratch, "tests", "a", "image.png"), image)
            lines = {
                "--help": "",
                "library add": "a.texlib image.png --strokes strokes.png "
                + "--name a --name b --name c --name d",
                "describe": "image.png --out vectors.csv",
                "classify": "a.texlib image.png --out names.csv",
                "segment": "image.png --library a.texlib --out labels",
                "measure": "image.png --labels labels --out table.csv",
                "evaluate": "a.texlib tests",
                "library show": "a.texlib",
            }
            jobs = {
                name: command(*f"{name} {rest}".split(), cwd=scratch)
                for name, rest in lines.items()
            }
            columns[f"{side}²"] = best_times(jobs, 1)
    show("Commands, each in a new process, s", pd.DataFrame(columns) / 1000)


def start(folder: Path) -> None:
    """Compare a first segmentation with napari's first start, both with no compiled kernels."""
    codes = {
        "napari opens": "import napari; napari.Viewer().close()",
        "segment": "import napari_texture as nt; s = nt.samples.mosaic(); "
        "nt.segment(s.image, s.strokes)",
    }
    rows = {}
    for name, code in codes.items():
        with TemporaryDirectory() as cache:
            run = python(code, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            rows[name] = best_times({"first run": run, "second run": run}, 1)
    show("Starting, s", pd.DataFrame(rows).T / 1000)


def main(folder: Path, part: list[str] | None = None) -> None:
    for run in (functions, widgets, commands, start):
        if not part or run.__name__ in part:
            run(folder)


if __name__ == "__main__":
    typer.run(main)
