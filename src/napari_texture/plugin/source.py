"""The pixels that a widget works on: chosen on the GUI thread, read on any."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image, prepare
from .._core.memory import require_memory
from .._core.planes import Planes
from .grid import Grid
from .layers import level_shape, read_labels, read_regions


class Extent(Enum):
    """What to do with the axes that are not on the screen."""

    PLANE = "This plane"
    PLANES = "Every plane"
    VOLUME = "True 3D"
    VOLUMES = "Every volume, in 3D"

    @property
    def ndim(self) -> int:
        """The number of axes that are analysed together."""
        return 2 if self in (Extent.PLANE, Extent.PLANES) else 3

    @property
    def is_series(self) -> bool:
        """Whether the other axes are gone through, rather than left where their sliders are."""
        return self in (Extent.PLANES, Extent.VOLUMES)


@dataclass(frozen=True)
class Source(Planes):
    """One or more images, cut from a layer. Equal sources give equal images.

    Attributes
    ----------
    layer : napari.layers.Image
        The layer that results lie on.
    layers : tuple of napari.layers.Image
        The layers that are read: that one, or one for each channel.
    arrays : tuple of array_like
        Their data at `level`, unread.
    region : tuple of slice
        The part of each of the layer's axes that is used.
    axes : tuple of int
        The layer's axes that one image spans. There is an image for each place along the rest.
    channel_axis : int or None
        The layer's axis that holds channels.
    colour : int, slice or None
        The index into the last axis of an RGB layer.
    channel_names : tuple of str or None
    mask_layer, left_out : Layer or None
        Only what is painted in the first and not in the second counts.
    mask : ndarray, True or None
        What counts, shaped as `labels` returns it. True says that no data bar is to be looked for.
    revision, mask_checksum : int
        Differ between sources whose pixels, or whose masks, do.
    """

    layer: Any
    layers: tuple[ImageLayer, ...]
    arrays: tuple[Any, ...] = field(compare=False, repr=False)
    level: int
    region: tuple[slice, ...] = field(hash=False)
    axes: tuple[int, ...]
    channel_axis: int | None
    colour: int | slice | None = field(hash=False)
    spacing: tuple[float, ...]
    unit: str
    channel_names: tuple[str, ...] | None = None
    mask_layer: Any = None
    left_out: Any = None
    mask: Any = field(default=None, compare=False, repr=False)
    revision: int = 0
    mask_checksum: int = 0

    @property
    def masks(self) -> list[Any]:
        """The layers that say which pixels count."""
        return [layer for layer in (self.mask_layer, self.left_out) if layer is not None]

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `prepare` that say what the channels are, where it cannot tell."""
        axis = self.cut_channel_axis
        keywords = {} if axis is None and len(self.axes) == 2 else {"channel_axis": axis}
        if self.channel_names is not None:
            return keywords | {"channel_names": self.channel_names}
        return keywords if axis is None else keywords | {"rgb": isinstance(self.colour, slice)}

    @cached_property
    def grid(self) -> Grid:
        """Where results lie. Along an axis of channels they have one pixel, as wide as all."""
        shape, region = list(level_shape(self.layer, self.level)), list(self.region)
        if self.channel_axis is not None:
            shape[self.channel_axis], region[self.channel_axis] = 1, slice(0, 1)
        return Grid.over(level_shape(self.layer, 0), tuple(shape)).crop(tuple(region))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one image."""
        return tuple(self.grid.shape[axis] for axis in self.axes)

    @property
    def other_axes(self) -> tuple[int, ...]:
        """The layer's axes that the images do not span."""
        return tuple(axis for axis in range(len(self.region)) if axis not in self.axes)

    @property
    def other_shape(self) -> tuple[int, ...]:
        """The number of images along each of `other_axes`."""
        return tuple(self.grid.shape[axis] for axis in self.other_axes)

    def __len__(self) -> int:
        return math.prod(self.other_shape)

    @cached_property
    def positions(self) -> list[tuple[int, ...]]:
        """Each image's index along the layer's `other_axes`."""
        starts = [self.region[axis].start for axis in self.other_axes]
        return [tuple(map(int.__add__, starts, step)) for step in np.ndindex(self.other_shape)]

    @property
    def plane_text(self) -> str:
        """Such as " on plane 14" for one image of several; else empty."""
        lengths = level_shape(self.layer, self.level)
        places = zip(self.other_axes, self.positions[0], strict=True)
        chosen = [str(at) for axis, at in places if lengths[axis] > 1 and axis != self.channel_axis]
        noun = "plane" if len(self.axes) == 2 else "volume"
        return f" on {noun} {', '.join(chosen)}" if chosen and len(self) == 1 else ""

    def index(self, position: Sequence[Any]) -> tuple[Any, ...]:
        """Return the index that cuts the image at `position` from each of `arrays`."""
        index: list[Any] = list(self.region)
        for axis, place in zip(self.other_axes, position, strict=True):
            if axis != self.channel_axis:
                index[axis] = place
        return (*index, self.colour) if self.colour is not None else tuple(index)

    @property
    def cut_channel_axis(self) -> int | None:
        """The axis of the channels in what `index` cuts, with several layers stacked last."""
        if self.channel_axis is not None:
            return sum(axis < self.channel_axis for axis in self.axes)
        return -1 if len(self.arrays) > 1 or isinstance(self.colour, slice) else None

    def read(self, number: int = 0) -> Image:
        """Read one image."""
        if not isinstance(self.arrays[0], np.ndarray):
            itemsize = np.dtype(self.layer.dtype).itemsize
            require_memory(math.prod(self.shape) * itemsize, "Reading this image")
        cuts = [np.asanyarray(array[self.index(self.positions[number])]) for array in self.arrays]
        return prepare(
            np.stack(cuts, axis=-1) if len(cuts) > 1 else cuts[0],
            mask=self.mask[number] if self.masks else self.mask,
            spacing=None if self.unit == "px" else self.spacing,
            **self.reading,
        )

    def stack(self, arrays: Sequence[NDArray[Any]] | NDArray[Any]) -> NDArray[Any]:
        """Arrange one array for each image as the layer is arranged. Leading axes stay in front."""
        stacked = arrays[0][np.newaxis] if len(arrays) == 1 else np.asarray(arrays)
        ndim = len(self.region)
        stacked = stacked.reshape(self.other_shape + stacked.shape[1:])
        places = [axis - ndim for axis in self.other_axes]
        return np.moveaxis(stacked, range(len(places)), places)

    def labels(self, layer: Labels | Shapes) -> NDArray[Any]:
        """Copy what a layer holds on each image, as an array of shape ``(count, *shape)``."""
        labels = read_labels(layer, self.layer, self.grid)
        return labels.transpose(self.other_axes + self.axes).reshape(len(self), *self.shape)

    def regions(self, layer: Labels | Shapes) -> NDArray[Any]:
        """Like `labels`, with a stack of `read_regions` an image: ``(count, n, *shape)``."""
        stack = np.moveaxis(read_regions(layer, self.layer, self.grid), 0, -1)
        stack = stack.transpose(*self.other_axes, -1, *self.axes)
        return stack.reshape(len(self), -1, *self.shape)

    def locate(self, world_position: ArrayLike) -> tuple[int, tuple[int, ...]] | None:
        """Return the number of the image at a place in the viewer and the pixel in it, or None."""
        pixel = np.rint(self.grid.pixels(self.layer.world_to_data(world_position))).astype(int)
        if np.any(pixel < 0) or np.any(pixel >= self.grid.shape):
            return None
        return self.nearest_image(world_position), tuple(pixel[list(self.axes)].tolist())

    def nearest_image(self, world_position: ArrayLike) -> int:
        """Return the number of the image that is nearest to a place in the viewer."""
        pixel = np.rint(self.grid.pixels(self.layer.world_to_data(world_position))).astype(int)
        place = (0, *pixel[list(self.other_axes)])
        return int(np.ravel_multi_index(place, (1, *self.other_shape), mode="clip"))

    def points(self, coordinates: ArrayLike, number: int = 0) -> NDArray[np.float64]:
        """Convert coordinates in one image to those of a result layer of points or polygons."""
        coordinates = np.asarray(coordinates)
        points = np.empty((*coordinates.shape[:-1], len(self.region)))
        points[..., list(self.axes)] = coordinates
        points[..., list(self.other_axes)] = np.unravel_index(number, (1, *self.other_shape))[1:]
        return points
