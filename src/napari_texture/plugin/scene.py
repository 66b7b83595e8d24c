"""The one listener to napari: which image is active, and what happens to the layers."""

from typing import Any
from weakref import WeakKeyDictionary

from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari.utils.events import Event
from qtpy.QtCore import QObject, Signal

from .layers import is_rearranging, is_users_image, uncover
from .values import Selection

_LISTING = ("inserted", "removed", "reordered", "name")


class Scene(QObject):
    """A viewer's layers. `image` is the one selected last that no widget made."""

    listed = Signal()
    """Layers came, went, or changed their names or order."""
    happened = Signal(object, str)
    """A layer, and the type of napari's event."""
    edited = Signal(object)
    """What a layer holds may have changed."""
    selected = Signal(object)
    """The layer that the user has selected, or None."""
    moved = Signal()
    rolled = Signal()
    themed = Signal()

    def __init__(self, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.image = Selection()
        self._selected: list[Image] = []
        self._points: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()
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

    def _list_images(self) -> None:
        layers = self.viewer.layers
        self._selected = [layer for layer in self._selected if layer in layers]
        candidates = [*filter(is_users_image, layers), *self._selected]
        self.image.offer(self.names(Image), candidates[-1] if candidates else None)

    def _on_active(self) -> None:
        active = self.viewer.layers.selection.active
        if is_rearranging.get():
            return
        if is_users_image(active) and active in self.viewer.layers:
            self._selected = [layer for layer in self._selected if layer is not active] + [active]
            self._list_images()
            self.image.value = active
        self.selected.emit(active)

    def _on_viewer_event(self, event: Event) -> None:
        {"point": self.moved, "order": self.rolled, "theme": self.themed}[event.type].emit()

    def _on_layer_event(self, event: Event) -> None:
        """Receive the events of the layer list, and those of every layer in it."""
        kind = event.type
        layer = event.value if kind in ("inserted", "removed") else event.sources[0]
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
