"""Plots that follow napari's theme and can be saved."""

from html import escape
from pathlib import Path

import qtpy  # noqa: F401  pyqtgraph uses the Qt binding that is already imported

# isort: split
import pyqtgraph as pg
from napari import Viewer
from napari.utils.theme import get_theme
from qtpy.QtCore import QBuffer, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QFont, QImage, QPaintDevice, QPainter, QWheelEvent
from qtpy.QtSvg import QSvgGenerator
from qtpy.QtWidgets import QWidget

from .._core.atomic import atomic_path
from .dialogs import ask_where_to_save

# Told apart on both themes, by colour-blind eyes, and from the tints of the first classes.
BRIGHT, DARK = "#ff2d2d", "#2962ff"
_PNG_ZOOM = 2  # lines keep their width in pixels, so more would make them faint
_FONT_SIZE = 11  # pixels


class Plots(pg.GraphicsLayoutWidget):
    """A grid of plots. `themed` is emitted when `foreground` has changed."""

    themed = Signal()

    def __init__(self, viewer: Viewer, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.small_font = QFont(self.font())
        self.small_font.setPixelSize(_FONT_SIZE)
        self.ci.setContentsMargins(2, 0, 8, 2)
        self._follow_theme()
        viewer.events.theme.connect(self._follow_theme)
        follower = self._follow_theme
        self.destroyed.connect(lambda: viewer.events.theme.disconnect(follower))

    def add(
        self, row: int, col: int, *, x: str = "", y: str = "", title: str = "", log_x: bool = False
    ) -> pg.PlotItem:
        """Add a plot with labelled axes, which the mouse does not move."""
        item = self.addPlot(row, col, enableMenu=False)
        item.setMouseEnabled(False, False)
        item.hideButtons()
        item.setLogMode(x=log_x)
        for side in ("left", "bottom"):
            axis = item.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.label.setFont(self.small_font)
            axis.setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=3, tickFont=self.small_font)
        item.getAxis("bottom").setHeight(3 * _FONT_SIZE)
        self.set_labels(item, x=x, y=y, title=title)
        return item

    def set_labels(
        self,
        item: pg.PlotItem,
        *,
        x: str | None = None,
        y: str | None = None,
        title: str | None = None,
    ) -> None:
        """Change the given labels of a plot. They are plain text."""
        for side, text in (("bottom", x), ("left", y)):
            if text is not None:
                item.setLabel(side, escape(text))
        if title is not None:
            item.setTitle(escape(title) or None, size=f"{_FONT_SIZE}px", bold=True)
            item.layout.setRowFixedHeight(0, 1.6 * _FONT_SIZE if title else 0)
            self._colour(item)

    def save(self, path: str | Path) -> None:
        """Write the plots as they look: as SVG if the name ends in .svg, else as PNG."""
        # Qt paints both, as pyqtgraph's SVGExporter 0.14 fails on the paths of Qt 6.12.
        buffer = QBuffer()
        if Path(path).suffix.lower() == ".svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setSize(self.viewport().size())
            drawing.setViewBox(self.viewport().rect())
            self._draw(drawing)
        else:
            picture = QImage(self.viewport().size() * _PNG_ZOOM, QImage.Format.Format_RGB32)
            picture.setDevicePixelRatio(_PNG_ZOOM)
            self._draw(picture)
            picture.save(buffer, "PNG")
        with atomic_path(path) as temporary:
            temporary.write_bytes(buffer.data().data())

    def ask_save(self) -> Path | None:
        """Ask for a file and save the plots there. Return it, or None if the user cancels."""
        path = ask_where_to_save(self, "Save the plots", "plots", png="Picture", svg="Drawing")
        if path is not None:
            self.save(path)
        return path

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Leave the wheel to the panel that the plots scroll in."""
        event.ignore()

    def _draw(self, device: QPaintDevice) -> None:
        area = self.viewport().rect()
        painter = QPainter(device)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(area, QColor(self._background_colour))
        for item in self._plot_items():  # plots that were never on the screen are not laid out
            item.layout.activate()
        self.scene().prepareForPaint()
        shown = self.mapToScene(area).boundingRect()
        self.scene().render(painter, QRectF(area), shown, Qt.AspectRatioMode.KeepAspectRatio)
        painter.end()

    def _follow_theme(self) -> None:
        theme = get_theme(self._viewer.theme)
        self.foreground = QColor(*theme.text.as_rgb_tuple()).name()
        self._background_colour = QColor(*theme.background.as_rgb_tuple()).name()
        self.setBackground(self._background_colour)
        for item in self._plot_items():
            self._colour(item)
        self.themed.emit()

    def _plot_items(self) -> list[pg.PlotItem]:
        return [item for item in self.ci.items if isinstance(item, pg.PlotItem)]

    def _colour(self, item: pg.PlotItem) -> None:
        for side in ("left", "bottom"):
            item.getAxis(side).setPen(self.foreground)
            item.getAxis(side).setTextPen(self.foreground)
        item.titleLabel.setText(item.titleLabel.text, color=self.foreground)
        item.titleLabel.setMinimumSize(1, 1)  # or a long title would push the plot out of sight
