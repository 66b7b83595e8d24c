"""Plots that follow napari's theme and can be saved."""

from html import escape
from pathlib import Path

import qtpy  # noqa: F401  pyqtgraph uses the Qt binding that is already imported

# isort: split
import pyqtgraph as pg
from napari import Viewer
from napari.utils.theme import get_theme
from qtpy.QtCore import QBuffer, QRect, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPaintDevice, QPainter, QWheelEvent
from qtpy.QtSvg import QSvgGenerator
from qtpy.QtWidgets import QWidget

from ..atomic import atomic_path
from .dialogs import ask_where_to_save

BRIGHT, DARK = "#e69f00", "#3d9be0"  # told apart on both themes and by colour-blind eyes
_PNG_ZOOM = 4  # enough for print at the size on screen


class Plots(pg.GraphicsLayoutWidget):
    """A grid of plots. `themed` is emitted when `foreground` has changed."""

    themed = Signal()

    def __init__(self, viewer: Viewer, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.ci.setContentsMargins(0, 0, 4, 0)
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
            item.getAxis(side).enableAutoSIPrefix(False)
            item.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=3)
        self.label(item, x=x, y=y, title=title)
        self._colour(item)
        return item

    def label(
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
            item.setTitle(escape(title) or None, color=self.foreground)

    def save(self, path: str | Path) -> None:
        """Write the plots as they look: as SVG if the name ends in .svg, else as PNG."""
        buffer = QBuffer()
        if Path(path).suffix.lower() == ".svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setSize(self.viewport().size())
            drawing.setViewBox(self.viewport().rect())
            self._draw(drawing, self.viewport().rect())
        else:
            picture = QImage(self.viewport().size() * _PNG_ZOOM, QImage.Format.Format_RGB32)
            self._draw(picture, picture.rect())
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

    def _draw(self, device: QPaintDevice, area: QRect) -> None:
        painter = QPainter(device)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(area, QColor(self._background_colour))
        self.scene().prepareForPaint()
        shown = self.mapToScene(self.viewport().rect()).boundingRect()
        self.scene().render(painter, QRectF(area), shown, Qt.AspectRatioMode.KeepAspectRatio)
        painter.end()

    def _follow_theme(self) -> None:
        theme = get_theme(self._viewer.theme)
        self.foreground = QColor(*theme.text.as_rgb_tuple()).name()
        self._background_colour = QColor(*theme.background.as_rgb_tuple()).name()
        self.setBackground(self._background_colour)
        for item in self.ci.items:
            if isinstance(item, pg.PlotItem):
                self._colour(item)
        self.themed.emit()

    def _colour(self, item: pg.PlotItem) -> None:
        for side in ("left", "bottom"):
            item.getAxis(side).setPen(self.foreground)
            item.getAxis(side).setTextPen(self.foreground)
        item.titleLabel.setText(item.titleLabel.text, color=self.foreground)
