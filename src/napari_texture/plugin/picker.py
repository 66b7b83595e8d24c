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

from .._core.inputs import Window
from .._core.units import PixelSize
from .channels import channel_choices
from .grid import PLACEMENT
from .layers import axis_named, counterpart, level_data, level_shape, viewer_order
from .left_out import LeftOut
from .pixel_size import LayerSpacing, calibration, set_pixel_size
from .scene import Scene
from .source import Extent, Source
from .values import Selection

_COMFORTABLE_PLANE = 4096**2  # pixels; a multiscale layer starts at the finest level within it
_revisions = count()


class ImagePicker(QObject):
    """Turns the viewer's state and the user's selections into a `Source`."""

    changed = Signal()

    def __init__(
        self, scene: Scene, left_out: LeftOut | None, extents: Sequence[Extent] = tuple(Extent)
    ) -> None:
        super().__init__(scene)
        self.scene, self._viewer, self._extents = scene, scene.viewer, extents
        self.left_out = left_out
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
        if left_out is not None:
            left_out.changed.connect(self._refresh)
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

    def copy(self, other: "ImagePicker") -> None:
        """Make the choices of another picker, as far as this one offers them."""
        for name in ("channels", "extent", "level", "mask"):
            if (value := getattr(other, name).value) in getattr(self, name).entries:
                getattr(self, name).value = value
        self.is_limited_to_screen, self._view = other.is_limited_to_screen, other._view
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
        if not source.masks:
            return source if self.left_out is None else replace(source, mask=True)
        mask = np.ones((len(source), *source.shape), bool)
        for layer in source.masks:
            mask &= (source.labels(layer) != 0) == (layer is source.mask_layer)
        if not mask.any():
            name = source.masks[0].name
            raise ValueError(f"“{name}” leaves no pixel to work on here. Change it, or remove it.")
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
        channels = self.channels.value
        layers = channels.layers or (layer,)
        axes = self._axes(layer)
        steps = np.divide(level_shape(layer, 0), shape)

        region = [slice(0, length) for length in shape]
        if not self.extent.value.is_series:
            here = np.floor((self._slider_position(layer) + 0.5) / steps)
            for axis in set(self._ordered_axes(layer)) - set(axes):
                place = int(np.clip(here[axis], 0, shape[axis] - 1))
                region[axis] = slice(place, place + 1)
        if channels.axis is not None and channels.pick is not None:
            region[channels.axis] = slice(channels.pick, channels.pick + 1)
        if self.is_limited_to_screen and (corners := self._corners(layer)) is not None:
            if self._view is None or not same_part:
                self._view = corners
            for axis in self._ordered_axes(layer)[-2:]:
                first, stop = (self._view[:, axis] / steps[axis]).tolist()
                region[axis] = slice(int(first), min(math.ceil(stop), shape[axis]))

        size = self._calibration(layer)
        # Sizes in pixels are those of the level that is analysed.
        spacing = size.sizes if size.unit == "px" else np.multiply(size.sizes, steps[list(axes)])
        return Source(
            layer=layer,
            layers=layers,
            arrays=tuple(level_data(each, level) for each in layers),
            level=level,
            region=tuple(region),
            axes=axes,
            channel_axis=channels.axis,
            colour=(slice(0, 3) if channels.pick is None else channels.pick) if layer.rgb else None,
            spacing=tuple(map(float, spacing)),
            unit=size.unit,
            channel_names=channels.names,
            mask_layer=self.mask.value,
            left_out=self.left_out and self.left_out.layer(layer),
            revision=self._revision,
        )

    def on_screen(self, source: Source) -> Window | None:
        """Return the part of one of a source's images that the canvas shows; None if none."""
        if (corners := self._corners(source.layer)) is None:
            return None
        here, shown = self._slider_position(source.layer), self._ordered_axes(source.layer)[-2:]
        ends = source.grid.pixels(np.where(np.isin(range(len(here)), shown), corners - 0.5, here))
        spans = np.floor(ends + 0.5).astype(int)[:, list(source.axes)].T
        window = tuple(
            slice(max(first, 0), min(last + 1, length))
            for (first, last), length in zip(spans.tolist(), source.shape, strict=True)
        )
        return window if all(part.start < part.stop for part in window) else None

    def _corners(self, layer: Image) -> Any:
        """Return where the canvas begins and ends in a layer's finest pixels, if it is flat."""
        if layer.corner_pixels.shape[1] != layer.ndim or self._viewer.dims.ndisplay != 2:
            return None
        corners = layer.corner_pixels + np.array([[0], [1]])
        return corners * layer.downsample_factors[layer.data_level]

    def _on_layer_event(self, layer: Layer, event: str) -> None:
        if self._layer is None:
            return
        if event == "data" and (layer is self._layer or layer in self.channels.value.layers):
            self._revision = next(_revisions)
            self._leave_screen()
        elif event in ("visible", "axis_labels") or (
            event in (*PLACEMENT, "metadata") and layer is self._layer
        ):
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
            if is_other := layer is not self._layer:
                # Folded away, these would limit the new image unnoticed.
                self._layer, self.mask.value, self.is_limited_to_screen = layer, None, False
                regions = counterpart(self._viewer, regions, layer)
            choices = channel_choices(self._viewer, layer) if layer else {}
            if next(iter(choices), None) != next(iter(self.channels.entries), None) or is_other:
                self.channels.offer({})  # so start from the first, the file's own way
            self.channels.offer(choices)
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

    def _ordered_axes(self, layer: Image) -> list[int]:
        """Return the layer's axes but for channels, those on the screen last."""
        return [
            axis for axis in viewer_order(self._viewer, layer) if axis != self.channels.value.axis
        ]

    def _slider_axes(self, layer: Image) -> list[int]:
        return [axis for axis in self._ordered_axes(layer)[:-2] if level_shape(layer, 0)[axis] > 1]

    def _axes(self, layer: Image) -> tuple[int, ...]:
        sliders, z = self._slider_axes(layer), axis_named(layer, "Z")
        depth = [z] if z is not None and z in sliders else sliders[-1:]
        return tuple(sorted(depth * (self.extent.value.ndim == 3) + self._ordered_axes(layer)[-2:]))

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
