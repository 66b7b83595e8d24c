"""Make the manual's pictures of the widgets from the samples.

Run ``python docs/make_pictures.py [NAME...]``; with no screen, put ``xvfb-run -a`` first.
"""

import sys
import tempfile
import time
from pathlib import Path

import napari
from PIL import Image
from qtpy.QtWidgets import QApplication, QDockWidget, QPushButton

from napari_texture import samples
from napari_texture.project import sample_project

FOLDER = Path(__file__).with_name("pictures")
WINDOW = (1040, 680)
DOCK_WIDTH = 400
SCRATCH = tempfile.TemporaryDirectory()


def settle(widget):
    """Let the widget finish its work and be drawn."""
    drawn = time.monotonic() + 0.5
    while widget.busy or time.monotonic() < drawn:
        QApplication.processEvents()
        time.sleep(0.01)


def press(widget):
    """Press the main button that is in sight."""
    settle(widget)
    buttons = widget.findChildren(QPushButton)
    next(button for button in buttons if button.property("primary") and button.isVisible()).click()
    settle(widget)


def _plain(widget, image, truth, strokes):
    strokes.visible = False
    press(widget)


def _segment(widget, image, truth, strokes):
    press(widget)


def _similar(widget, image, truth, strokes):
    strokes.data, strokes.selected_label = strokes.data * (strokes.data == 2), 2
    widget.tabs.setCurrentIndex(1)
    press(widget)


def _by_region(widget, image, truth, strokes):
    truth.visible, truth.contour, truth.opacity = True, 3, 1
    widget.regions.value = truth
    _plain(widget, image, truth, strokes)


def _library(widget, image, truth, strokes):
    for name in ("brick", "grass", "gravel"):
        photograph = samples.texture(name)
        for corner in (0, 170, 340):
            piece = photograph[340 - corner :, corner:][:170, :170]
            widget.shared.library.add(piece, name, source=f"{name} {corner}")
    widget.shared.changed.emit()
    widget.pages.setCurrentWidget(widget.classifying)
    _by_region(widget, image, truth, strokes)


def _project(widget, *layers):
    widget.viewer.layers.clear()
    widget.tool.take(sample_project(SCRATCH.name))
    press(widget)
    widget.tool.step(-1)
    settle(widget)


SCENES = {
    "Segment": ("micrograph", _segment),
    "Similar": ("micrograph", _similar, "Segment"),
    "Shapes": ("mosaic", _plain),
    "Sieve": ("particles", _plain),
    "Measure": ("particles", _plain),
    "Histograms": ("mosaic", _by_region),
    "Library": ("mosaic", _library),
    "Project": ("mosaic", _project),
}


def make_picture(name, sample, act, title=None):
    """Save the canvas and one widget, without napari's own panels."""
    viewer = napari.Viewer()
    viewer.theme = "dark"
    layers = viewer.open_sample("napari-texture", sample)
    dock, widget = viewer.window.add_plugin_dock_widget("napari-texture", title or name)
    window = dock.window()
    for other in window.findChildren(QDockWidget):
        other.setVisible(other is dock)
    window.menuBar().hide()
    window.statusBar().hide()
    widget.setFixedWidth(DOCK_WIDTH)
    viewer.window.resize(*WINDOW)
    act(widget, *layers)
    viewer.reset_view()
    settle(widget)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(
        FOLDER / f"{name.lower()}.png", optimize=True
    )
    window.hide()  # or it would offer to save the library
    viewer.close()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or SCENES:
        make_picture(name, *SCENES[name])
