"""Drawing the curves of several textures over each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from ...recognition.curves import Curves
from ..plots import BRIGHT, DARK, Plots, pg

SHAPES = ("elongation", "compactness", "scale_ratio", "contrast")
GRANULES = ("granule_mean", "granule_deviation", "granule_skewness")

_DOCK_HEIGHT = 400
_FIGURE_SIZE, _FIGURE_COLUMNS = (1280, 560), 4
_LONGEST_NAME = 40  # characters


@dataclass(frozen=True)
class Trace:
    """The curves of one texture. With no colour of its own, it is coloured by polarity."""

    name: str
    curves: Curves
    colour: str | None = None
    is_reference: bool = False
    is_drawn: bool = True


class CurvePlots(Plots):
    """Plots under a legend. Bright shapes go upwards and dark ones downwards."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.drawn: dict[str, pg.PlotItem] = {}
        self._arguments: tuple[Any, ...] = ([], ())
        self.setFixedHeight(_DOCK_HEIGHT)
        self.themed.connect(self._redraw)

    def draw(self, traces: Sequence[Trace], keys: Sequence[str], columns: int = 1) -> None:
        """Replace the plots by those named by `keys`."""
        self._arguments = traces, keys, columns
        traces = [trace for trace in traces if trace.is_drawn]
        self.clear()
        self.drawn = {}
        if not traces:
            return
        self._add_legend(traces, columns)
        for place, key in enumerate(keys):
            curve = traces[0].curves[key]
            is_mirrored = "dark" in curve.series
            self.drawn[key] = item = self.add(
                1 + place // columns,
                place % columns,
                title=curve.title,
                x=curve.x_label,
                log_x=curve.log_x,
            )
            # Short plots have room for two short lines, not for one long one.
            lines = [curve.y_label, "dark | bright"] if is_mirrored else wrap(curve.y_label, 18)
            item.setLabel("left", "<br>".join(lines))
            item.getAxis("left").setWidth(64)
            item.addLine(y=0, pen=pg.mkPen(self._faint(self.foreground)))
            if is_mirrored:
                item.getAxis("left").tickStrings = lambda at, *_: [f"{abs(y):.3g}" for y in at]
            if curve.log_x:
                ticks = [(np.log10(edge), f"{edge:.0f}") for edge in curve.edges[1::2]]
                item.getAxis("bottom").setTicks([ticks])
            for trace in traces:
                self._add_trace(item, trace, key)
        self.ci.setGeometry(self.range)  # the layout grows with its content but never shrinks

    def resizeEvent(self, event: Any) -> None:
        """Wrap the legend anew."""
        super().resizeEvent(event)
        if event is not None and event.size().width() != event.oldSize().width():
            self._redraw()

    def _add_trace(self, item: pg.PlotItem, trace: Trace, key: str) -> None:
        curve = trace.curves[key]
        for kind, values in curve.series.items():
            colour = self._colour_of(trace, kind)
            line = {"style": Qt.PenStyle.DashLine} if trace.is_reference else {"width": 2}
            looks = {"pen": pg.mkPen(colour, **line), "antialias": True}
            if kind != "all" and trace.colour is None and not trace.is_reference:
                looks |= {"fillLevel": 0, "brush": self._faint(colour)}
            item.plot(curve.centres, -values if kind == "dark" else values, **looks)

    def _add_legend(self, traces: Sequence[Trace], columns: int) -> None:
        entries = []
        for trace in traces:
            line, name = "╍" if trace.is_reference else "━", escape(trace.name[:_LONGEST_NAME])
            colours = [self._colour_of(trace, kind) for kind in ("bright", "dark")]
            swatch = "".join(f'<span style="color: {colour}">{line}</span>' for colour in colours)
            entries.append(f"<nobr>{swatch} {name}</nobr>")
        legend = self.addLabel(" &nbsp; ".join(entries), 0, 0, colspan=columns, justify="left")
        legend.item.setTextWidth(self.width() - 24)
        legend.setText(legend.text, color=self.foreground, size=f"{self.small_font.pixelSize()}px")
        legend.setMinimumWidth(1)

    def _colour_of(self, trace: Trace, kind: str) -> str:
        if trace.is_reference:
            return self.foreground
        return trace.colour or (DARK if kind == "dark" else BRIGHT)

    def _redraw(self) -> None:
        self.draw(*self._arguments)

    @staticmethod
    def _faint(colour: str) -> QColor:
        faint = QColor(colour)
        faint.setAlphaF(0.3)
        return faint


def save_curves(viewer: Viewer, traces: Sequence[Trace], path: Path) -> None:
    """Save all the plots side by side, at a size that does not depend on the dock's."""
    figure = CurvePlots(viewer)
    figure.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    figure.setFixedSize(*_FIGURE_SIZE)
    figure.show()  # only then is it laid out
    try:
        figure.draw(traces, SHAPES + GRANULES, _FIGURE_COLUMNS)
        figure.save(path)
    finally:
        figure.hide()
        figure.deleteLater()
