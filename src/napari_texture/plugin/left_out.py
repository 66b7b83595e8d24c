"""Showing what is not specimen, such as a data bar, in a layer that the user can change."""

from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.layers import Image, Labels
from napari.utils import DirectLabelColormap
from qtpy.QtCore import QObject, Signal

from .._core.inputs import Window, prepare
from .._core.specimen import Specimen, scan_specimen
from . import layers
from .grid import Grid
from .scene import Scene

_ROLE = "left out"
_TINT = DirectLabelColormap(color_dict={0: "transparent", None: "#ff1744"})
_LONGEST_SIDE = 8192  # pixels of the layer; on a larger image it is coarser


class LeftOut(QObject):
    """For each image in which anything was found, a layer of the pixels that do not count."""

    changed = Signal()

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._scene = scene
        self._found: WeakKeyDictionary[Image, Specimen] = WeakKeyDictionary()
        self._kept: WeakSet[Image] = WeakSet()
        self._taken: WeakSet[Image] = WeakSet()
        scene.happened.connect(self._on_layer_event)

    @property
    def found(self) -> tuple[str, ...]:
        """What was found on the active image, such as "data bar"."""
        image = self._scene.image.value
        return self._found[image].left_out if image is not None and image in self._found else ()

    def layer(self, image: Image | None) -> Labels | None:
        """Return the layer of what is left out of an image; None if all of it counts."""
        return None if image in self._kept else layers.find(self._scene.viewer, image, _ROLE)

    def take_over(self, image: Image) -> None:
        """Never search this image: the caller will `show` what is left out of it."""
        self._taken.add(image)

    def show(self, image: Image, grid: Grid, data: Any) -> Labels:
        """Tint the pixels of an image that do not count, and return the layer."""
        looks = {"colormap": _TINT, "opacity": 0.4}
        return layers.show(self._scene.viewer, image, grid, _ROLE, Labels, data, **looks)

    def search(self) -> None:
        """Search the active image, unless that has been done."""
        image = self._scene.image.value
        if image is None or image in self._taken:
            return
        if image not in self._found and image.ndim >= 2:
            self._found[image] = _find_specimen(layers.channel_layers(self._scene.viewer, image))
            if self.found:
                self.leave_out(image not in self._kept)
            else:
                self.changed.emit()

    def leave_out(self, is_left_out: bool) -> None:
        """Leave out what was found on the active image, or let it count."""
        viewer, image = self._scene.viewer, self._scene.image.value
        (self._kept.discard if is_left_out else self._kept.add)(image)
        if (layer := layers.find(viewer, image, _ROLE)) is None:
            shape = layers.level_shape(image, 0)
            every = slice(None, None, -(-max(shape[-2:]) // _LONGEST_SIDE))
            others = [slice(0, 1)] * (len(shape) - 2)  # one plane stands for all
            data = ~self._found[image].mask((*others, every, every))
            layer = self.show(image, Grid.over(shape, data.shape), data.astype(np.uint8))
        layer.visible = is_left_out
        self.changed.emit()

    def _on_layer_event(self, layer: Any, event: str) -> None:
        if event == "data" and layer in self._found:  # other pixels: what was found is void
            del self._found[layer]
            if (old := layers.find(self._scene.viewer, layer, _ROLE)) is not None:
                self._scene.viewer.layers.remove(old)


def _find_specimen(channels: list[Image]) -> Specimen:
    image, facts = channels[0], layers.facts(channels[0])
    shape, axis = layers.level_shape(image, 0), layers.axis_named(image, "C")

    def read(window: Window) -> Any:
        if axis is not None:
            window = (*window[:axis], slice(None), *window[axis + 1 :])
        cuts = [np.asarray(layers.level_data(layer, 0)[window]) for layer in channels]
        if image.rgb:
            return prepare(cuts[0], rgb=True)
        return prepare(cuts if axis is None else cuts[0], channel_axis=axis or 0, rgb=False)

    is_as_in_file = tuple(facts.get("plane", ())) == shape[-2:]
    return scan_specimen(read, shape, facts["data bar"] if is_as_in_file else 0)
