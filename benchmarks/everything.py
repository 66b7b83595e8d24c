"""Time each function, widget and command on real images, with a peer where there is one.

xvfb-run -a python -m benchmarks.everything DATA [--part functions --part start]
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio.v3 as iio
import napari
import numpy as np
import pandas as pd
import typer
from qtpy.QtWidgets import QApplication, QPushButton, QTabWidget

import napari_texture as nt
from benchmarks.kernels import mmcfilters_sieve, mosaic, pylene_tree
from benchmarks.live import finish
from benchmarks.segmentation import recipe
from benchmarks.segmentation_cases import Case, public_cases
from benchmarks.timing import best_times, show
from napari_texture.plugin.open_library import open_library

Scene = tuple[np.ndarray, np.ndarray, np.ndarray]  # an image, its regions and its strokes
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


def calls(scene: Scene) -> dict[str, Callable[[], object]]:
    image, truth, strokes = scene
    tree, sieved, library = nt.tree_of_shapes(image), nt.sieve(image), library_of(scene)
    keep = nt.ShapeAttributes(tree).area > 100
    return {
        "tree_of_shapes": partial(nt.tree_of_shapes, image),
        "shape_table": partial(nt.shape_table, tree),
        "filter_shapes": partial(nt.filter_shapes, tree, keep),
        "select_shapes": partial(nt.select_shapes, tree, keep),
        "shape_labels": partial(nt.shape_labels, tree, keep),
        "band_outlines": partial(nt.band_outlines, tree),
        "sieve": partial(nt.sieve, image),
        "rebuild_from_granules": partial(nt.rebuild_from_granules, sieved, [3, 4]),
        "granule_table": partial(nt.granule_table, sieved),
        "granulometry": partial(nt.granulometry, image),
        "measure_classes": partial(nt.measure_classes, truth, image),
        "measure_pieces": partial(nt.measure_pieces, truth, image),
        "describe": partial(nt.describe, image),
        "describe, si+cth": partial(nt.describe, image, method="si+cth"),
        "Library.classify": partial(library.classify, image),
        "segment, strokes": partial(nt.segment, image, strokes),
        "segment, n_regions": partial(nt.segment, image, n_regions=3),
        "segment, library": partial(nt.segment, image, library=library),
        "segment, paper": partial(nt.segment, image, n_regions=2, method="paper"),
    }


def functions(folder: Path) -> None:
    columns = {
        name: best_times(calls(scene), 1 if name == "2048²" else 2)
        for name, scene in scenes(folder).items()
    }
    case = Case(*steel(folder, 484))
    peers = {
        "tree_of_shapes": partial(pylene_tree, case.image),
        "sieve": partial(mmcfilters_sieve, case.image),
        "segment, strokes": partial(recipe, case),
    }
    show("Functions, ms", pd.DataFrame(columns | {"peer, 484²": best_times(peers, 2)}))


def press(widget: object, button: QPushButton) -> None:
    button.click()
    finish(widget)


def widget_times(scene: Scene) -> dict[str, float]:
    """Press the main button of each tab of each widget, on a new image.

    Segment has already read the textures, as it does while the user paints. Validating needs
    several source images, and is timed in `library.py`.
    """
    times = {}
    viewer = napari.Viewer(show=False)
    open_library(viewer).replace(library_of(scene), None)
    for name in WIDGETS:
        viewer.layers.clear()
        viewer.add_image(scene[0], name="image")
        viewer.add_labels(scene[2], name="image strokes")
        dock, widget = viewer.window.add_plugin_dock_widget("napari-texture", name)
        widget.cancel()
        finish(widget)
        tabs = widget.findChild(QTabWidget)
        for page in [tabs.widget(i) for i in range(tabs.count())] if tabs else [widget]:
            for button in page.findChildren(QPushButton):
                if button.property("primary") and button.text() != "Validate":
                    times |= best_times(
                        {f"{name}: {button.text()}": partial(press, widget, button)}, 1
                    )
        viewer.window.remove_dock_widget(dock)
        QApplication.processEvents()
    viewer.close()
    return times


def widgets(folder: Path) -> None:
    widget_times(steel(folder, 484))  # loads the kernels
    show(
        "Widgets, ms", pd.DataFrame({f"{n}²": widget_times(steel(folder, n)) for n in (484, 2048)})
    )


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
            lines = {
                "--help": "",
                "library add": "a.texlib image.png --strokes strokes.png "
                + "--name a --name b --name c --name d",
                "describe": "image.png --out vectors.csv",
                "classify": "a.texlib image.png --out names.csv",
                "segment": "image.png --library a.texlib --out labels",
                "measure": "image.png --labels labels --out table.csv",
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
