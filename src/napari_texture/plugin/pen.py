"""Drawing one line at a time on the image, for an edit, along a scale bar, or as a click."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Shapes
from numpy.typing import NDArray
from qtpy.QtCore import QTimer

from . import layers
from .tool import Tool
from .values import Value

_ROLE, _COLOUR = "pen", "yellow"
_WIDTH = 1 / 300  # of the image's longest side


class Pen(Value):
    """Holds the name of what is being drawn, or None.

    Meanwhile a layer of its own is the active one, so that a drag neither paints nor pans. To
    select another layer is to put the pen down.
    """

    def __init__(self, tool: Tool, drawn: Callable[[str, NDArray[np.float64]], None]) -> None:
        super().__init__()
        self._tool, self._drawn = tool, drawn
        self._layer: Any = None
        self.is_straight = False
        tool.source_changed.connect(self.put_down)
        tool.viewer.layers.selection.events.active.connect(self._on_selection)

    def take(self, name: str, *, is_straight: bool = False) -> None:
        """Hand each line that is drawn from now on, in the image layer's pixels, to `drawn`."""
        viewer = self._tool.viewer
        if viewer.dims.ndisplay == 3:
            raise ValueError("Switch to the 2D view to draw on the image.")
        if self._layer is None:
            source = self._tool.source(same_part=True)
            looks = {"edge_color": _COLOUR, "opacity": 1.0, "name": "pen"}
            self._layer = layer = self._tool.show_layer(source, _ROLE, Shapes, [], **looks)
            self._grid, self._width = source.grid, _WIDTH * max(source.shape)
            layer.mouse_drag_callbacks.append(self._on_drag)
            viewer.layers.selection.active = layer
            layer.mouse_pan, layer.cursor = False, "cross"
        self.is_straight, self.value = is_straight, name

    def put_down(self) -> None:
        """Give the mouse back to napari."""
        layer, self._layer, viewer = self._layer, None, self._tool.viewer
        self.value = None
        if layer is not None and layer in viewer.layers:
            was_active = viewer.layers.selection.active is layer
            with layers.selection_kept(viewer):
                viewer.layers.remove(layer)
                if was_active and self._tool.layer in viewer.layers:
                    viewer.layers.selection.active = self._tool.layer

    def _on_selection(self) -> None:
        if self.value and not layers.is_rearranging.get():
            QTimer.singleShot(0, self._check_selection)  # not while napari is changing the list

    def _check_selection(self) -> None:
        if self._tool.viewer.layers.selection.active is not self._layer:
            self.put_down()

    def _on_drag(self, layer: Shapes, event: Any) -> Iterator[None]:
        if event.button != 1 or layer.mouse_pan:  # the space bar is held, to pan
            return
        image, name = self._tool.layer, self.value
        trail = [image.world_to_data(event.position)]
        yield
        while event.type == "mouse_move":
            trail = [*trail[: 1 if self.is_straight else None], image.world_to_data(event.position)]
            if np.ptp(trail, axis=0).any():
                layer.data = []
                layer.add_paths(self._grid.pixels(np.array(trail)), edge_width=self._width)
            yield
        layer.data = []
        with self._tool.explaining():
            self._drawn(name, np.array(trail))
