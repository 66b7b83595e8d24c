"""The controls that correct and filter objects."""

import math
from functools import partial
from typing import Any

import numpy as np

from ...measurement.headers import header
from ..base import View
from ..controls import row
from ..plots import Plots
from ..range_edit import RangeEdit
from ..values import Value
from .tool import MeasureTool

# isort: split
import pyqtgraph as pg

_EDITS = {
    "reject": "Click an object, or drag over several, to leave them out.",
    "split": "Draw a line right across an object to cut it in two.",
    "merge": "Drag from one object to another to make them one.",
}
_LIMITED = {"equivalent_diameter": "Diameter", "circularity": "Circularity"}
_HEIGHT, _BINS, _BARS = 105, 28, "#ff00ff"


class ObjectsPage(View):
    """Buttons that turn the mouse into an editing tool, and histograms with limits to drag."""

    tool: MeasureTool

    def __init__(self, tool: MeasureTool) -> None:
        super().__init__(tool)
        self.edits = {
            name: self.button(name.capitalize(), partial(self._toggle, name), tooltip=how)
            for name, how in _EDITS.items()
        }
        for button in self.edits.values():
            button.setCheckable(True)
        self.undo = self.button("Undo", tool.undo, tooltip="Take back the last edit")
        self.add(row(*self.edits.values(), self.undo))
        self.plots = self.add(Plots(self.viewer))
        self.plots.setFixedHeight(_HEIGHT)
        self.plots.setToolTip("Drag the edges of the band. Objects outside it do not count.")
        self.ranges, self.bands, self._axes, self._bars = {}, {}, {}, {}
        for place, (name, title) in enumerate(_LIMITED.items()):
            self.ranges[name] = RangeEdit(
                title, f"{title}: only objects in this range count", Value()
            )
            self.ranges[name].unit.hide()
            self.ranges[name].edited.connect(partial(self._type, name))
            self._axes[name] = plot = self.plots.add(0, place)
            plot.hideAxis("left")
            self._bars[name] = plot.plot(
                stepMode="center", fillLevel=0, brush=_BARS + "90", pen=None
            )
            edges = {"pen": pg.mkPen("#ffb000", width=3), "hoverPen": pg.mkPen("#ffe080", width=5)}
            self.bands[name] = pg.LinearRegionItem(brush="#ffb00018", swapMode="block", **edges)
            self.bands[name].sigRegionChanged.connect(partial(self._drag, name))
            plot.addItem(self.bands[name], ignoreBounds=True)
        self._typed = self.add(row(*self.ranges.values()))
        self._spans: dict[str, Any] = {}
        self._is_showing = False
        self.watch(tool.pen.changed, self._show_pen)
        self.watch(tool.found.changed, self._show)

    def hideEvent(self, event: Any) -> None:
        """Leave no tool in the user's hand that nothing on the screen explains."""
        if self.tool.pen.value in _EDITS and not event.spontaneous():
            self.tool.pen.put_down()
        super().hideEvent(event)

    def _toggle(self, name: str) -> None:
        try:
            if self.tool.pen.value == name:
                self.tool.pen.put_down()
                self.tool.say(self.tool.found.value.summary)
            else:
                self.tool.pen.take(name)
                self.tool.say(f"{_EDITS[name]} Press {name.capitalize()} again to stop.")
        finally:
            self._show_pen()

    def _show_pen(self) -> None:
        for name, button in self.edits.items():
            button.setChecked(self.tool.pen.value == name)

    def _show(self) -> None:
        found, options = self.tool.found.value, self.tool.options
        kind = found.kind if found and options else None
        self.setVisible(kind in ("objects", "grains"))
        self.undo.setEnabled(bool(options and options.edits))
        for control in (self.plots, self._typed):
            control.setVisible(kind == "objects")
        if kind != "objects":
            return
        self._is_showing = True
        for name, band in self.bands.items():
            values = found.plotted[name].to_numpy(float)
            self._spans[name] = span = 0, 1.04 * values.max(initial=0) or 1
            counts, edges = np.histogram(values, _BINS, span)
            self._bars[name].setData(edges, counts)
            self._axes[name].setRange(xRange=span, yRange=(0, counts.max() or 1), padding=0.04)
            label = header(name, found.source.unit, len(found.source.axes))
            self.plots.set_labels(self._axes[name], x=label.removeprefix("equivalent_"))
            low, high = options.limits.get(name, (None, None))
            limits = -math.inf if low is None else low, math.inf if high is None else high
            self.ranges[name].value = limits
            if not (band.moving or any(line.moving for line in band.lines)):
                band.setBounds(span)
                band.setRegion(span)  # or one edge could block the other
                band.setRegion(np.clip(limits, *span))
        self._is_showing = False

    def _drag(self, name: str, band: pg.LinearRegionItem) -> None:
        if not self._is_showing:
            ends = zip(band.getRegion(), self._spans[name], strict=True)
            self._limit(name, [None if end == last else float(f"{end:.3g}") for end, last in ends])

    def _type(self, name: str) -> None:
        with self.tool.explaining():
            self._limit(
                name, [end if math.isfinite(end) else None for end in self.ranges[name].value]
            )

    def _limit(self, name: str, ends: list[float | None]) -> None:
        if self.tool.found.value is None or self.tool.options is None:
            return  # a field that loses the focus as it is hidden reports its text once more
        limits = {**self.tool.options.limits, name: ends}
        self.tool.change(limits={key: own for key, own in limits.items() if set(own) != {None}})
