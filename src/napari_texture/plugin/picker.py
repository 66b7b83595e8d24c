"""The controls that choose the image and say how to read it."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QObject, QSignalBlocker, Signal
from qtpy.QtWidgets import QCheckBox, QLineEdit

from ..units import PixelSize
from .controls import Choice, LayerChoice, plain
from .layers import is_rearranging, level_data, level_shape, made_here, uncover
from .pixel_size import LayerSpacing, calibration, set_pixel_size
from .source import Extent, Source

_COMFORTABLE_PLANE = 4096**2  # pixels; a multiscale layer starts at the finest level within it
_MOST_CHANNELS = 64
_revisions = count()


class ImagePicker(QObject):
    """Turns the viewer's state and the user's choices into a `Source`.

    A control that offers no choice for the present image is hidden.
    """

    changed = Signal()

    def __init__(self, viewer: ViewerModel, extents: Sequence[Extent], parent: QObject) -> None:
        super().__init__(parent)
        self._viewer, self._extents = viewer, extents
        self._selected: list[Image] = []
        self._layer: Image | None = None
        self._view: Any = None  # the corners of the visible part, in the finest level's pixels
        self._revision = next(_revisions)

        self.image = LayerChoice("Image", (Image,), None, "Follows the image that you select")
        self.image.setPlaceholderText("Open an image")
        self.extent = Choice("Work on", "What to do with the axes that have sliders")
        self.level = Choice("Level", "The resolution of this multiscale image to work at")
        self.channels = Choice("Channels", "Shapes and granules use the channels' brightness")
        self.mask = LayerChoice(
            "Mask", (Labels, Shapes), "None", "Work only where this layer is painted"
        )
        self.pixel_size = QLineEdit()
        self.visible_part = QCheckBox("Only the part on the screen")
        self.visible_part.setToolTip("Quicker on a large image: zoom in, then run")

        for choice in (self.image, self.extent, self.level, self.channels, self.mask):
            choice.changed.connect(self.refresh)
        self.visible_part.toggled.connect(self._look_again)
        self.image.activated.connect(self._on_picked)

    def list_layers(self) -> None:
        """Offer the viewer's layers, falling back on the image that was selected last."""
        layers = self._viewer.layers
        self._selected = [layer for layer in self._selected if layer in layers]
        candidates = [layer for layer in layers if _is_users_image(layer)] + self._selected
        with QSignalBlocker(self.mask), QSignalBlocker(self.image):
            self.mask.list_layers(self._viewer)
            self.image.list_layers(self._viewer, candidates[-1] if candidates else None)
        self.refresh()

    def follow_selection(self) -> None:
        """Choose the selected layer, if it is an image that no widget made."""
        active = self._viewer.layers.selection.active
        if _is_users_image(active) and active in self._viewer.layers and not is_rearranging.get():
            self._selected = [layer for layer in self._selected if layer is not active] + [active]
            self.list_layers()
            self.image.value = active

    def data_changed(self, layer: Layer) -> None:
        """Note that a layer has new data."""
        if layer is self._layer or (self._layer and layer in self._siblings(self._layer)):
            self._revision = next(_revisions)
            self.rearrange()

    def rearrange(self) -> None:
        """Note that the image has other axes on the screen, or other pixels."""
        with QSignalBlocker(self.visible_part):
            self.visible_part.setChecked(False)
        self.refresh()

    def refresh(self) -> None:
        """Bring the choices up to date with the image."""
        layer = self.image.value
        if layer is not None and layer not in self._viewer.layers:
            return  # it has just gone, and `list_layers` comes next
        if layer is not self._layer:
            self._layer = layer
            # Folded away, these would limit the new image unnoticed.
            with QSignalBlocker(self.mask), QSignalBlocker(self.visible_part):
                self.mask.value = None
                self.visible_part.setChecked(False)
        with QSignalBlocker(self.channels), QSignalBlocker(self.extent), QSignalBlocker(self.level):
            self.channels.offer(self._channel_choices(layer) if layer else {})
            if self.extent.count() < 2:  # that was no choice, so start from the widget's first
                self.extent.offer({})
            self.extent.offer(self._extent_choices(layer) if layer else {})
            self._offer_levels(layer)
        for choice in (self.extent, self.level, self.channels):
            choice.setHidden(choice.count() < 2)
        self.pixel_size.setEnabled(layer is not None)
        size = self._calibration(layer) if layer else None
        self.pixel_size.setText(str(size) if size and size.unit != "px" else "")
        self.pixel_size.setPlaceholderText("not known; type as 0.5 um")
        origin = f"The size of a pixel: {size.origin}. " if size else ""
        self.pixel_size.setToolTip(plain(origin + "Type another, such as 0.5 um or 50 x 5 x 5 nm."))
        self.changed.emit()

    def accept_pixel_size(self) -> None:
        """Give the image the size that was typed."""
        if self.pixel_size.isModified() and (layer := self.image.value):
            try:
                text = self.pixel_size.text().strip()
                set_pixel_size(layer, PixelSize.parse(text) if text else None)
            finally:
                self.refresh()

    def source(self, *, same_part: bool = False) -> Source:
        """Return the present choices. `same_part` keeps the part that was visible last time."""
        source = self.unmasked_source(same_part=same_part)
        if (layer := self.mask.value) is None:
            return source
        mask = source.labels(layer) != 0
        if not mask.any():
            raise ValueError(f"The mask “{layer.name}” is empty here. Paint it, or choose no mask.")
        revision = source.revision, zlib.crc32(np.packbits(mask).tobytes())
        return replace(source, mask_layer=layer, mask=mask, revision=revision)

    def unmasked_source(self, *, same_part: bool = False) -> Source:
        """Return the present choices but for the mask, without reading any pixel."""
        layer = self.image.value
        if layer is None:
            raise ValueError("Open an image first, or try File > Open Sample > Texture.")
        level = self.level.value
        shape = level_shape(layer, level)
        if 0 in shape:
            raise ValueError(f"“{layer.name}” is empty. Open an image that has pixels.")
        kind, channel = self.channels.value
        layers = (layer, *self._siblings(layer)) if kind == "layers" else (layer,)
        axes = self._axes(layer)
        steps = np.divide(level_shape(layer, 0), shape)

        region = [slice(0, length) for length in shape]
        if not self.extent.value.is_series:
            here = np.floor((self._slider_position(layer) + 0.5) / steps)
            for axis in set(self._ordered_axes(layer)) - set(axes):
                place = int(np.clip(here[axis], 0, shape[axis] - 1))
                region[axis] = slice(place, place + 1)
        is_drawn = layer.corner_pixels.shape[1] == layer.ndim
        if self.visible_part.isChecked() and is_drawn and self._viewer.dims.ndisplay == 2:
            if self._view is None or not same_part:
                corners = layer.corner_pixels + np.array([[0], [1]])
                self._view = corners * layer.downsample_factors[layer.data_level]
            for axis in self._ordered_axes(layer)[-2:]:
                first, stop = (self._view[:, axis] / steps[axis]).tolist()
                region[axis] = slice(int(first), min(math.ceil(stop), shape[axis]))

        size = self._calibration(layer)
        # Sizes in pixels are those of the level that is analysed.
        spacing = size.sizes if size.unit == "px" else np.multiply(size.sizes, steps[list(axes)])
        return Source(
            layers=layers,
            arrays=tuple(level_data(each, level) for each in layers),
            level=level,
            region=tuple(region),
            axes=axes,
            channel_axis=channel if kind == "axis" else None,
            colour=(slice(0, 3) if channel is None else channel) if layer.rgb else None,
            spacing=tuple(map(float, spacing)),
            unit=size.unit,
            mask_layer=self.mask.value,
            revision=self._revision,
        )

    def _on_picked(self) -> None:
        """Bring the image into sight, and select it so that the other widgets follow."""
        uncover(self._viewer, self.image.value)
        self._viewer.layers.selection.active = self.image.value

    def _look_again(self) -> None:
        self._view = None
        self.changed.emit()

    def _ordered_axes(self, layer: Image, *, with_channels: bool = False) -> list[int]:
        """Return the layer's axes in the viewer's order: those on the screen come last."""
        offset = self._viewer.dims.ndim - layer.ndim
        order = [axis - offset for axis in self._viewer.dims.order if axis >= offset]
        if offset < 0:  # the viewer has yet to make room for a new layer
            order = list(range(layer.ndim))
        kind, channel = self.channels.value or (None, None)
        return [axis for axis in order if with_channels or (kind, channel) != ("axis", axis)]

    def _slider_axes(self, layer: Image, *, with_channels: bool = False) -> list[int]:
        axes = self._ordered_axes(layer, with_channels=with_channels)[:-2]
        return [axis for axis in axes if level_shape(layer, 0)[axis] > 1]

    def _axes(self, layer: Image) -> tuple[int, ...]:
        depth = self._slider_axes(layer)[-1:] if self.extent.value.ndim == 3 else []
        return tuple(sorted(depth + self._ordered_axes(layer)[-2:]))

    def _calibration(self, layer: Image) -> LayerSpacing:
        names = dict(zip(sorted(self._ordered_axes(layer))[::-1], "XY", strict=False))
        return calibration(layer, {axis: names.get(axis, "Z") for axis in self._axes(layer)})

    def _slider_position(self, layer: Image) -> Any:
        dims = self._viewer.dims
        point = list(dims.point)
        for axis in range(-min(layer.ndim, len(dims.units or ())), 0):
            world, own = dims.units[axis], layer.units[axis]
            if world != own and world.is_compatible_with(own):
                point[axis] = (point[axis] * world).m_as(own)
        return layer.world_to_data(point)

    def _siblings(self, layer: Image) -> list[Image]:
        """Return the other layers that may be channels of the same picture."""
        return [
            other
            for other in self._viewer.layers
            if _is_users_image(other) and other is not layer and other.visible and not other.rgb
            if np.array_equal(other.level_shapes, layer.level_shapes)
        ]

    def _channel_choices(self, layer: Image) -> dict[Any, str]:
        if layer.rgb:
            names = {None: "Colour", 0: "Red", 1: "Green", 2: "Blue"}
            return {("colour", channel): name for channel, name in names.items()}
        choices: dict[Any, str] = {("one", None): "This one alone"}
        if siblings := self._siblings(layer):
            choices["layers", None] = f"All {len(siblings) + 1} visible layers of this size"
        for axis in self._slider_axes(layer, with_channels=True):
            if (length := level_shape(layer, 0)[axis]) <= _MOST_CHANNELS:
                choices["axis", axis] = f"All {length} along axis {layer.axis_labels[axis]}"
        return choices

    def _extent_choices(self, layer: Image) -> dict[Any, str]:
        n_sliders = len(self._slider_axes(layer))
        possible = [e for e in self._extents if e.ndim - 2 + e.is_series <= n_sliders]
        return {extent: extent.value for extent in possible or [Extent.PLANE]}

    def _offer_levels(self, layer: Image | None) -> None:
        shapes = [level_shape(layer, k) for k in range(len(layer.level_shapes))] if layer else []
        names = {level: " x ".join(map(str, shape)) for level, shape in enumerate(shapes)}
        if list(names.values()) != [self.level.itemText(k) for k in range(self.level.count())]:
            too_large = sum(math.prod(shape[-2:]) > _COMFORTABLE_PLANE for shape in shapes[:-1])
            self.level.offer({})  # another pyramid: its levels mean something else
            self.level.offer(names, too_large)


def _is_users_image(layer: Layer | None) -> bool:
    return isinstance(layer, Image) and not made_here(layer)
