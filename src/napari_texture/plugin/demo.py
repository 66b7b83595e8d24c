"""The window of ``napari-texture demo``."""

from typing import Any

import napari
from qtpy.QtWidgets import QApplication


def run_demo() -> None:
    """Open napari on the demo, and return when it is closed."""
    open_demo(napari.Viewer())
    napari.run()


def open_demo(viewer: napari.Viewer) -> Any:
    """Open the mosaic with its strokes, and return the Segment widget, which segments it."""
    _, widget = viewer.window.add_plugin_dock_widget("napari-texture", "Segment")
    QApplication.processEvents()  # the sample is fitted to what the dock leaves of the canvas
    viewer.open_sample("napari-texture", "mosaic")
    return widget
