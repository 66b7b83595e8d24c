"""The rows of `everything.py` for the widgets: from a click until its result is in the layers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import napari
import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_texture as nt
from benchmarks.everything_functions import Inputs
from benchmarks.everything_scenes import Rows
from benchmarks.live import finish
from napari_texture.plugin.measure.reports import MEASURES, OBJECT_KINDS
from napari_texture.plugin.project.tool import Order
from napari_texture.plugin.segment.finder import PAINTED
from napari_texture.plugin.segment.widget import Way
from napari_texture.plugin.shapes.criteria import Criteria
from napari_texture.plugin.source import Extent


def choosing(choice: Any, value: object, then: Callable[[], object] = lambda: None) -> Any:
    return lambda: (setattr(choice, "value", value), then())


def with_file(action: Callable[[], object], *paths: object) -> Callable[[], object]:
    """Return an action whose dialogs are answered with these files or folders."""

    def act() -> None:
        answers = iter(map(str, paths))
        with patch.multiple(
            QFileDialog,
            getSaveFileName=lambda *_: (next(answers), ""),
            getOpenFileName=lambda *_: (next(answers), ""),
            getExistingDirectory=lambda *_: next(answers),
        ):
            action()

    return act


def stroke(layer: Any, s: Inputs) -> None:
    """Paint a dab of the first class."""
    layer.paint(np.argwhere(s.truth == s.labels[0])[0], s.labels[0])


def shapes(widget: Any, s: Inputs) -> Rows:
    some, turn = Criteria({"area": (1000, 2000)}), widget.tabs.setCurrentIndex
    rows = {
        "Show shapes": widget.outlines.show_button.click,
        "Show map": widget.outlines.map_button.click,
        "first click": lambda: (turn(1), widget.clicking.click(s.middle)),
        "Outwards": widget.clicking.outwards.click,
        "select": lambda: (turn(2), widget.ranges.set_criteria(some)),
        "Make labels": widget.selecting.labels_button.click,
        "Make polygons": widget.selecting.polygons_button.click,
        "filter": lambda: turn(3),
    }
    if s.image.ndim > 2:
        del rows["Make polygons"]
    return rows


def sieve(widget: Any, s: Inputs) -> Rows:
    return {
        "Sieve": widget.sieve_button.click,
        "untick a band": lambda: widget.bands.item(3).setCheckState(Qt.CheckState.Unchecked),
    }


def segment(widget: Any, s: Inputs) -> Rows:
    saved = s.folder / "saved strokes.tif"
    return {
        "a further stroke": lambda: stroke(widget.classes.strokes.value, s),
        "Smoothness": choosing(widget.smoothness, 2.0),
        "Show where to paint next": choosing(widget.uncertainty, True),
        "Show probabilities": choosing(widget.probabilities, True),
        "Save strokes": with_file(widget.save_button.click, saved),
        "Open strokes": with_file(widget.open_button.click, saved),
        "Add to library": widget.to_library_button.click,
        "from the library": choosing(widget.way, Way.LIBRARY),
        "find regions": choosing(widget.way, Way.REGIONS),
        "Result to strokes": widget.to_strokes_button.click,
    }


def segment_finding(widget: Any, s: Inputs) -> Rows:
    similar, defects, turn = widget.similar, widget.defects, widget.tabs.setCurrentIndex
    return {
        "Find similar": lambda: (turn(1), setattr(widget.live, "value", True)),
        "similar, a further stroke": lambda: stroke(widget.classes.strokes.value, s),
        "similar, Threshold": choosing(similar.threshold, 0.3),
        "similar, as objects": choosing(similar.result, False),
        "similar, click a shape": lambda: widget.tool.shapes.click(np.array(s.middle)),
        "Find defects": lambda: turn(2),
        "defects, Threshold": choosing(defects.threshold, 0.8),
        "defects, a good part": choosing(defects.sample, PAINTED),
    }


def measure(widget: Any, s: Inputs) -> Rows:
    regions = widget.viewer.add_labels(s.truth)
    across = np.array([s.middle, np.add(s.middle, np.eye(s.image.ndim)[-1] * 60)])

    def of_regions(kind: str) -> None:
        widget.regions.value, widget.kind.value = regions, kind
        widget.measure_button.click()

    titles = OBJECT_KINDS | {kind: title for kind, (title, _) in MEASURES.items()}
    rows = {title: partial(of_regions, kind) for kind, title in titles.items()}
    return {
        "Objects": rows.pop("Objects"),
        "Split": lambda: widget.tool.change(edits=(nt.Edit("split", across),)),
        "drag a limit": lambda: widget.tool.change(limits={"circularity": (0.5, None)}),
        "Save CSV": with_file(widget.csv_button.click, s.folder / "objects.csv"),
        "Each label is an object": lambda: widget.take_over(
            widget.picker, widget.viewer.add_labels(s.objects), as_objects=True
        ),
        **rows,
    }


def histograms(widget: Any, s: Inputs) -> Rows:
    return {
        "Plot": widget.plot_button.click,
        "Save plots": with_file(widget.plots_button.click, s.folder / "plots.png"),
        "Save numbers": with_file(widget.numbers_button.click, s.folder / "numbers.csv"),
    }


def library(widget: Any, s: Inputs) -> Rows:
    saved = s.folder / "widget.texlib"
    return {
        "Add folder": with_file(widget.examples.folder_button.click, s.files / "classes"),
        "Validate": widget.validating.validate_button.click,
        "Classify": widget.classifying.classify_button.click,
        "Add image": widget.examples.add_button.click,
        "Save as": with_file(widget.save_as_button.click, saved),
        "Open": with_file(widget.open_button.click, saved),
    }


def project(widget: Any, s: Inputs) -> Rows:
    if s.image.ndim > 2:
        return {}
    tool, pages, path = widget.tool, widget.reporting, s.folder / "widget.texproj"
    return {
        "New": with_file(widget.new_button.click, s.files / "images", path),
        "first strokes": lambda: setattr(tool.on_show.layers.strokes, "data", s.strokes.copy()),
        "a further stroke": lambda: stroke(tool.on_show.layers.strokes, s),
        "Most like the strokes": lambda: tool.rank(s.labels[0]),
        "Next, with its likeness": widget.reviewing.next_button.click,
        "As added": choosing(tool.order, Order.ADDED),
        "Accept": tool.accept,
        "Next": widget.reviewing.next_button.click,
        "Check": lambda: (widget.pages.setCurrentIndex(1), widget.checking.start_button.click()),
        "answer a point": lambda: widget.checking.answer(s.labels[0]),
        "Write the report": with_file(pages.report_button.click, s.folder / "widget.html"),
        "Save the chart": with_file(pages.chart_button.click, s.folder / "chart.png"),
        "Save this image": with_file(pages.figure_button.click, s.folder / "figure.png"),
        "Save the labels": with_file(pages.labels_button.click, s.folder / "widget labels"),
        "Save as a library": with_file(pages.library_button.click, s.folder / "project.texlib"),
    }


@contextmanager
def opened(actions: Callable[[Any, Inputs], Rows], s: Inputs) -> Iterator[Rows]:
    """Yield the steps of one widget in a new window: opening it, and then its `actions`."""
    viewer, name = napari.Viewer(), actions.__name__.partition("_")[0].capitalize()
    if actions is not project:
        viewer.add_image(s.image, name="image")
    if name == "Segment":
        viewer.add_labels(s.strokes.copy(), name="image strokes")
    QApplication.processEvents()
    widget = viewer.window.add_plugin_dock_widget("napari-texture", name)[1]
    if s.image.ndim == 3 and actions is not project:
        widget.picker.extent.value = Extent.VOLUME

    if actions is segment_finding:
        widget.live.value = False  # or it would segment first

    def step(action: Callable[[], object]) -> None:
        action()
        finish(widget)
        text, is_problem = widget.tool.hint.value or ("", False)
        if is_problem:
            raise RuntimeError(text)

    steps = {"what it does unasked": lambda: None} if actions is segment else {}
    steps |= actions(widget, s)
    try:
        yield {f"{name}: {title}": partial(step, action) for title, action in steps.items()}
    finally:
        widget.tool.cancel()
        finish(widget)
        viewer.window._qt_window.hide()  # or it would offer to save
        viewer.close()


WIDGETS = (shapes, sieve, segment, segment_finding, measure, histograms, library, project)
