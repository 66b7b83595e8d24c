"""The histograms and the pattern spectrum of shapes, on which the user drags a selection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtWidgets import QGraphicsRectItem

from ...measurement.headers import header
from ..plots import BRIGHT, DARK, Plots
from ..range_edit import UNLIMITED, Range
from .criteria import Criteria, Explored

# isort: split
import pyqtgraph as pg

LOGARITHMIC = ("area", "equivalent_diameter", "aspect_ratio")
_BINS = 45
_HEIGHT = 190


@dataclass(frozen=True)
class Counts:
    """The numbers of dark and of bright shapes in bins of one or two columns.

    The `edges` are where the plot draws them: for some columns, at the logarithm.
    """

    names: tuple[str, ...]
    edges: list[NDArray[np.float64]]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, images: Sequence[Explored], names: tuple[str, ...], among: Criteria) -> "Counts":
        """Count the shapes, but for the roots, that meet the criteria `among`."""
        counted = np.concatenate([among.select(image)[1:] for image in images])
        cell = np.concatenate([image.tree.bright[1:] for image in images])[counted].astype(np.intp)
        edges = []
        for name in names:
            values = _plotted(name, np.concatenate([image.column(name)[1:] for image in images]))
            low = 0 if name not in LOGARITHMIC or not values.size else values.min()
            high = max(values.max(initial=low), low + 1e-9) if values.size else 1
            edges.append(np.linspace(low, high, _BINS + 1))
            bins = ((values[counted] - low) * (_BINS / (high - low))).astype(np.intp)
            cell = cell * _BINS + np.minimum(bins, _BINS - 1)
        shape = (2, *[_BINS] * len(names))
        return cls(names, edges, np.bincount(cell, minlength=math.prod(shape)).reshape(shape))


class Spectrum(Plots):
    """Plots `Counts`. A drag emits `dragged` with a range a column; a click, with no limits."""

    dragged = Signal(dict)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.setFixedHeight(_HEIGHT)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setToolTip("Drag to select shapes. Click to take the limits off again.")
        self.plot = self.add(0, 0)
        self.plot.vb.mouseDragEvent = self._on_drag
        self.plot.vb.mouseClickEvent = self._on_click
        self._counts: Counts | None = None
        self._boxes = [QGraphicsRectItem(), QGraphicsRectItem()]  # a range of angles may need two

    def show_counts(self, counts: Counts, unit: str, ndim: int) -> None:
        """Draw a histogram of bright and dark shapes, or for two columns a map of their density."""
        self._counts = counts
        self.plot.clear()
        across = counts.edges[0]
        if len(counts.names) == 1:
            heights = np.log10(np.maximum(counts.counts, 0.5))
            upwards = np.array([math.log10(0.5), max(heights.max(), 1) * 1.05])
            for height, colour in zip(heights, (DARK, BRIGHT), strict=True):
                fill = {"fillLevel": upwards[0], "brush": f"{colour}40", "pen": colour}
                self.plot.addItem(pg.PlotCurveItem(across, height, stepMode="center", **fill))
        else:
            upwards = counts.edges[1]
            density = np.log1p(counts.counts.sum(axis=0))
            colours = pg.colormap.get("viridis").map(0.15 + 0.85 * density / (density.max() or 1))
            colours[density == 0] = 0
            box = QRectF(QPointF(across[0], upwards[0]), QPointF(across[-1], upwards[-1]))
            self.plot.addItem(pg.ImageItem(colours, axisOrder="col-major", rect=box))
        titles = [header(name, unit, ndim).replace("_", " ") for name in counts.names]
        self.set_labels(self.plot, x=titles[0], y=titles[1] if len(titles) > 1 else "shapes")
        self.plot.getAxis("bottom").setLogMode(counts.names[0] in LOGARITHMIC)
        self.plot.getAxis("left").setLogMode(len(counts.names) == 1)
        self.plot.setRange(xRange=across[[0, -1]], yRange=upwards[[0, -1]], padding=0.03)
        for outline in self._boxes:
            self.plot.addItem(outline, ignoreBounds=True)

    def show_ranges(self, criteria: Criteria) -> None:
        """Frame the part of the plot that is selected."""
        names = self._counts.names if self._counts else ()
        for outline in self._boxes:
            outline.hide()
        if not criteria.ranges.keys() & names:
            return
        view = np.array(self.plot.viewRange())
        box = view.copy()
        for axis, name in enumerate(names):
            box[axis] = _plotted(name, np.array(criteria.ranges.get(name, UNLIMITED))).clip(
                *view[axis]
            )
        (left, right), (bottom, top) = box
        wraps = left > right and names == ("orientation",)
        parts = [(left, view[0, 1]), (view[0, 0], right)] if wraps else [(left, right)]
        for outline, (start, stop) in zip(self._boxes, parts, strict=False):
            outline.setRect(QRectF(QPointF(start, bottom), QPointF(stop, top)))
            outline.setPen(pg.mkPen(self.foreground, width=2))
            outline.setBrush(pg.mkBrush(f"{self.foreground}30"))
            outline.show()

    def _on_drag(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if self._counts is None:
            return
        corners = [
            self.plot.vb.mapSceneToView(p) for p in (event.buttonDownScenePos(), event.scenePos())
        ]
        ends = np.sort([[corner.x(), corner.y()] for corner in corners], axis=0).T
        ranges: dict[str, Range] = {}
        for name, edges, (low, high) in zip(
            self._counts.names, self._counts.edges, ends, strict=False
        ):
            ranges[name] = (
                _typed(name, low) if low > edges[0] else -math.inf,
                _typed(name, high) if high < edges[-1] else math.inf,
            )
        self.dragged.emit(ranges)

    def _on_click(self, event: Any) -> None:
        event.accept()
        if self._counts is not None:
            self.dragged.emit(dict.fromkeys(self._counts.names, UNLIMITED))


def _plotted(name: str, values: NDArray[Any]) -> NDArray[Any]:
    return np.log10(np.maximum(values, 1e-300)) if name in LOGARITHMIC else values


def _typed(name: str, position: float) -> float:
    """Return the value at a place on an axis, as short as a user would type it."""
    return float(f"{10**position if name in LOGARITHMIC else position:.3g}")
