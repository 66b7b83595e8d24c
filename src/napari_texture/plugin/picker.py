"""Which pixels of the active image a widget works on, and how they are read."""

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QObject, Signal

from ..units import PixelSize
from .grid import PLACEMENT
from .layers import counterpart, is_users_image, level_data, level_shape
from .pixel_size import LayerSpacing, calibration, set_pixel_size
from .scene import Scene
from .source import ALL_EXTENTS, Extent, Source
from .values import Selection

_COMFORTABLE_PLANE = 4096**2  # pixels; a multiscale layer starts at the finest level within it
_MOST_CHANNELS = 64
_revisions = count()


class ImagePicker(QObject):
    """Turns the viewer's state and the user's selections into a `Source`."""

    changed = Signal()

    def __init__(self, scene: Scene, extents: Sequence[Extent] = ALL_EXTENTS) -> None:
        super().__init__(scene)
        self.scene, self._viewer, self._extents = scene, scene.viewer, extents
        self.extent, self.level, self.channels = Selection(), Selection(), Selection()
        self.mask, self.regions = Selection(), Selection()
        self.is_limited_to_screen = False
        self._layer: Image | None = None
        self._view: Any = None  # the corners of the visible part, in the finest level's pixels
        self._revision = next(_revisions)
        self._is_refreshing = False
        self._refresh()

        for selection in (scene.image, self.extent, self.level, self.channels, self.mask):
            selection.changed.connect(self._refresh)
        scene.listed.connect(self._refresh)
        scene.rolled.connect(self._leave_screen)
        scene.happened.connect(self._on_layer_event)

    @property
    def pixel_size(self) -> LayerSpacing | None:
        """The size of the image's finest pixels; None without an image."""
        return None if self._layer is None else self._calibration(self._layer)

    def type_pixel_size(self, text: str) -> None:
        """Give the image the size that was typed, for all widgets; an empty text forgets it."""
        if self._layer is not None:
            set_pixel_size(self._layer, PixelSize.parse(text) if text.strip() else None)

    def limit_to_screen(self, is_limited: bool) -> None:
        """Work only on the part of the image that is visible at the next run, or on all."""
        self.is_limited_to_screen, self._view = is_limited, None
        self._refresh()

    def peek(self) -> Source | None:
        """Return `unmasked_source` for the same part, or None if there is none."""
        with suppress(ValueError):
            if self._layer in self._viewer.layers:
                return self.unmasked_source(same_part=True)
        return None

    def source(self, *, same_part: bool = False) -> Source:
        """Return the present choices. `same_part` keeps the part that was visible last time."""
        source = self.unmasked_source(same_part=same_part)
        if (layer := self.mask.value) is None:
            return source
        mask = source.labels(layer) != 0
        if not mask.any():
            raise ValueError(f"The mask “{layer.name}” is empty here. Paint it, or choose no mask.")
        checksum = zlib.crc32(np.packbits(mask).tobytes())
        return replace(source, mask=mask, mask_checksum=checksum)

    def unmasked_source(self, *, same_part: bool = False) -> Source:
        """Return the present choices but for the mask, without reading any pixel."""
        layer = self._layer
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
        if self.is_limited_to_screen and is_drawn and self._viewer.dims.ndisplay == 2:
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

    def _on_layer_event(self, layer: Layer, event: str) -> None:
        if self._layer is None:
            return
        if event == "data" and (layer is self._layer or layer in self._siblings(self._layer)):
            self._revision = next(_revisions)
            self._leave_screen()
        elif event == "visible" or (event in (*PLACEMENT, "metadata") and layer is self._layer):
            self._refresh()

    def _leave_screen(self) -> None:
        self.limit_to_screen(False)

    def _refresh(self) -> None:
        """Bring the selections up to date with the image."""
        layer = self.scene.image.value
        if self._is_refreshing or (layer is not None and layer not in self._viewer.layers):
            return  # an image that has just gone is replaced next
        self._is_refreshing = True
        try:
            drawn, regions = self.scene.names(Labels, Shapes), self.regions.value
            self.mask.offer({None: "None"} | drawn)
            if layer is not self._layer:
                # Folded away, these would limit the new image unnoticed.
                self._layer, self.mask.value, self.is_limited_to_screen = layer, None, False
                self.channels.offer({})
                regions = counterpart(self._viewer, regions, layer)
            self.channels.offer(self._channel_choices(layer) if layer else {})
            extents = self._extent_choices(layer) if layer else {}
            if len(self.extent.entries) < 2 <= len(extents):  # the one before was no choice
                self.extent.offer({})
            self.extent.offer(extents)
            self._offer_levels(layer)
            self.regions.offer({None: "Whole image"} | drawn)
            self.regions.value = regions if regions in drawn else None
        finally:
            self._is_refreshing = False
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
            if is_users_image(other) and other is not layer and other.visible and not other.rgb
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
        if names != self.level.entries:
            too_large = sum(math.prod(shape[-2:]) > _COMFORTABLE_PLANE for shape in shapes[:-1])
            self.level.offer({})  # another pyramid: its levels mean something else
            self.level.offer(names, too_large)
