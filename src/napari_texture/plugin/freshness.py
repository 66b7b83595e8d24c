"""Noticing that a result on show no longer describes the layers that it was made from."""

import zlib
from collections.abc import Callable
from contextlib import suppress

from napari.layers import Labels, Shapes
from napari.utils.events import Event

from .base import TextureWidget
from .layers import class_names
from .source import Source


class Snapshot:
    """What a source's mask and `regions` hold now."""

    def __init__(self, source: Source, regions: Labels | Shapes | None) -> None:
        self.source = source
        drawn = (layer for layer in (source.mask_layer, regions) if layer is not None)
        self.states = {layer: self._state(layer) for layer in drawn}

    def is_outdated_by(self, layer: Labels | Shapes, event_type: str) -> bool:
        """Say whether an event of a layer has changed what was read."""
        if layer in self.source.layers:
            return event_type == "data"
        return layer in self.states and self._state(layer) != self.states[layer]

    def _state(self, layer: Labels | Shapes) -> object:
        with suppress(ValueError):  # it no longer lies on the image
            return zlib.crc32(self.source.labels(layer).tobytes()), class_names(layer)
        return None


class Freshness:
    """Takes back a widget's result, through `forget`, when its image or regions change."""

    def __init__(self, widget: TextureWidget, button: str, forget: Callable[[], None]) -> None:
        self._widget, self._button, self._forget = widget, button, forget
        self._snapshot: Snapshot | None = None
        self._point = widget.viewer.dims.point
        widget.listen(widget.viewer.layers.events, self._on_layer_event)
        widget.picker.changed.connect(self._on_picked)

    def watch(self, snapshot: Snapshot | None) -> None:
        """Follow the inputs of the result just shown, as they were when its work began."""
        self._snapshot = snapshot
        for layer in snapshot.states if snapshot else ():
            self._check(layer, "paint")

    def _on_picked(self) -> None:
        if self._snapshot and self._snapshot.source.layer is not self._widget.layer:
            self._take_back()

    def _take_back(self) -> None:
        self._snapshot = None
        self._forget()
        self._widget.copy_button.setEnabled(False)

    def _on_layer_event(self, event: Event) -> None:
        if event.type == "set_data":  # all that undo and redo emit; but so does moving a slider
            before, self._point = self._point, self._widget.viewer.dims.point
            if before != self._point:
                return
        if event.type in ("data", "paint", "set_data", "features"):
            self._check(event.sources[0], event.type)

    def _check(self, layer: Labels | Shapes, event_type: str) -> None:
        if self._snapshot and self._snapshot.is_outdated_by(layer, event_type):
            self._take_back()
            self._widget.say(f"“{layer.name}” has changed. Press {self._button} again.")
