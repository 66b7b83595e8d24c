"""Which objects are measured in each image, with their limits and the user's edits."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

if TYPE_CHECKING:
    from ..measurement import ObjectOptions


class Objects(QObject):
    """The `ObjectOptions` of each image, or layer of objects. The points of edits are in pixels."""

    changed = Signal(object)
    """The options of this layer have been set."""

    def __init__(self) -> None:
        super().__init__()
        self._options: WeakKeyDictionary[Layer, dict[Any, ObjectOptions]] = WeakKeyDictionary()

    def get(self, layer: Layer | None) -> "ObjectOptions | None":
        """Return the options that were last set for an image."""
        return next(reversed(self._options.get(layer, {}).values()), None) if layer else None

    def earlier(self, layer: Layer, kind: str, source: int | str) -> "ObjectOptions | None":
        """Return the last options of this kind and source, so that a look at others loses none."""
        return self._options.get(layer, {}).get((kind, source))

    def set(self, layer: Layer, options: "ObjectOptions | None") -> None:
        """Make these an image's options. None forgets all that it had."""
        if options == self.get(layer):
            return
        known = self._options.setdefault(layer, {})
        if options is None:
            known.clear()
        else:
            known.pop((options.kind, options.source), None)
            known[options.kind, options.source] = options
        self.changed.emit(layer)
