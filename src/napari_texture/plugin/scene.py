"""The one listener to napari: which image is active, and what happens to the layers."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, QTimer, Signal

from ..io import read_record
from . import reader
from .layers import channel_layers, facts, is_attached, is_rearranging, is_users_image, uncover
from .values import Selection

_LISTING = ("inserted", "removed", "reordered", "name")


class Scene(QObject):
    """A viewer's layers. `image` is the one selected last that no widget made.

    Of a file's channels that are a layer each, the first stands for all.
    """

    listed = Signal()
    """Layers came, went, or changed their names or order."""
    happened = Signal(object, str)
    """A layer, and the type of napari's event; or "attached", if it was laid on its image."""
    edited = Signal(object)
    """What a layer holds may have changed."""
    selected = Signal(object)
    """The layer that the user has selected, or None."""
    settled = Signal()
    """New layers are read as their files state, and others may be added."""
    moved = Signal()
    rolled = Signal()
    themed = Signal()

    def __init__(self, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.image = Selection()
        self._selected: list[Image] = []
        self._points: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()
        self._new: WeakSet[Layer] = WeakSet(viewer.layers)
        self._soon = QTimer(self)  # napari must not get layers while it is adding one
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.settle)
        self.image.changed.connect(self._soon.start)
        self._soon.start()
        self._list_images()
        self._on_active()
        viewer.layers.events.connect(self._on_layer_event, position="last")
        viewer.layers.selection.events.active.connect(self._on_active, position="last")
        for emitter in (viewer.dims.events.point, viewer.dims.events.order, viewer.events.theme):
            emitter.connect(self._on_viewer_event, position="last")

    def names(self, *kinds: type[Layer]) -> dict[Any, str]:
        """Return the layers of these kinds with their names, the topmost first."""
        return {each: each.name for each in reversed(self.viewer.layers) if isinstance(each, kinds)}

    def select_image(self) -> None:
        """Bring the active image into sight, and select it."""
        uncover(self.viewer, self.image.value)
        self.viewer.layers.selection.active = self.image.value

    def settle(self) -> None:
        """Do now what new layers call for, which otherwise waits until napari is idle."""
        new, self._new = self._new, WeakSet()
        for layer in list(self.viewer.layers):
            if layer in new and layer.source.path and read_record(Path(layer.source.path)):
                reader.adopt(self.viewer, layer)
        if self.image.value is not None:
            reader.adopt(self.viewer, self.image.value)
        for layer in self.names(Labels):
            if facts(layer).get("source") and not is_attached(layer):
                reader.lay_on_its_image(self.viewer, layer)
                if is_attached(layer):
                    self.happened.emit(layer, "attached")
        self.settled.emit()

    def _first_channel(self, layer: Image) -> Image:
        return channel_layers(self.viewer, layer)[0]

    def _list_images(self) -> None:
        layers = self.viewer.layers
        self._selected = [layer for layer in self._selected if layer in layers]
        candidates = [*filter(is_users_image, layers), *self._selected]
        images = {k: name for k, name in self.names(Image).items() if self._first_channel(k) is k}
        self.image.offer(images, self._first_channel(candidates[-1]) if candidates else None)

    def _on_active(self) -> None:
        active = self.viewer.layers.selection.active
        if is_rearranging.get():
            return
        if is_users_image(active) and active in self.viewer.layers:
            self._selected = [layer for layer in self._selected if layer is not active] + [active]
            self._list_images()
            self.image.value = self._first_channel(active)
        self.selected.emit(active)

    def _on_viewer_event(self, event: Event) -> None:
        {"point": self.moved, "order": self.rolled, "theme": self.themed}[event.type].emit()

    def _on_layer_event(self, event: Event) -> None:
        """Receive the events of the layer list, and those of every layer in it."""
        kind = event.type
        layer = event.value if kind in ("inserted", "removed") else event.sources[0]
        if kind == "inserted":
            self._new.add(layer)
        if kind == "inserted" or (kind == "data" and layer is self.image.value):
            self._soon.start()
        if kind in _LISTING:
            self._list_images()
            self.listed.emit()
        if not isinstance(layer, Layer):
            return
        self.happened.emit(layer, kind)
        if kind == "set_data":  # all that undo and redo emit; but so does moving a slider
            point = self.viewer.dims.point
            is_edit = self._points.get(layer, point) == point
            self._points[layer] = point
        else:  # polygons also report each step of a drag, as "adding" or "changing"
            is_done = not str(getattr(event, "action", "")).endswith("ing")
            is_edit = kind in ("data", "paint", "features") and is_done
        if is_edit:
            self.edited.emit(layer)
