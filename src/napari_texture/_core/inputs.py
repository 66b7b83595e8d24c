"""Any array in, one checked form out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .threads import cached_property


class Unstated(Enum):
    """The default of ``channel_axis``, for which ``None`` already means "no channels"."""

    UNSTATED = "unstated"

    def __repr__(self) -> str:
        return "<unstated>"


UNSTATED = Unstated.UNSTATED
ChannelAxis = int | None | Unstated
Spacing = float | Sequence[float] | None
Window = tuple[slice, ...]

_RED, _BLUE = 0.2125, 0.0721  # Rec. 709 luminance, as in scikit-image; green has the rest


@dataclass(frozen=True, eq=False)
class Image:
    """A checked image. Its arrays may be the caller's own, so never write to them.

    Attributes
    ----------
    channels : ndarray, shape (n_channels, ...)
        The pixels in their own type and the machine's byte order. A grey image has one channel.
    valid : ndarray of bool or None
        False where a pixel is NaN or masked out. None if there is no such pixel.
    pixel_size : tuple of float or None
        The size of a pixel along each axis. None if it is not known.
    rgb : bool
        Whether the channels are red, green and blue. An alpha channel is never among them.
    channel_names : tuple of str or None
        A different name for each channel, such as its dye. None if they have none, as in RGB.
    masked : bool
        Whether a mask has said which pixels count, so that no data bar is looked for.
    """

    channels: NDArray[Any]
    valid: NDArray[np.bool_] | None
    pixel_size: tuple[float, ...] | None = None
    rgb: bool = False
    channel_names: tuple[str, ...] | None = None
    masked: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one channel."""
        return self.channels.shape[1:]

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each axis, to compute with: 1 if it is not known."""
        return self.pixel_size or (1.0,) * len(self.shape)

    def crop(self, window: Window) -> "Image":
        """Return a view of a part of the image."""
        valid = None if self.valid is None or self.valid[window].all() else self.valid[window]
        return replace(self, channels=self.channels[:, *window], valid=valid)

    @cached_property
    def grey(self) -> NDArray[Any]:
        """The luminance of an RGB image, else the channels' mean; in the image's own type."""
        if len(self.channels) == 1:
            return np.ascontiguousarray(self.channels[0])
        if self.rgb:
            red, base, blue = self.channels
            weighted = [(_RED, red), (_BLUE, blue)]
        else:
            base, *others = self.channels
            weighted = [(1 / len(self.channels), channel) for channel in others]
        # Adding differences to one channel keeps grey pixels exact, whatever their type.
        real = np.promote_types(base.dtype, np.float32)
        shift = np.zeros(base.shape, real)
        with np.errstate(invalid="ignore"):  # opposite infinities leave the base as it is
            for weight, channel in weighted:
                shift += weight * difference(channel, base, real)
            if base.dtype.kind == "f":
                return np.where(np.isfinite(base) & ~np.isnan(shift), base + shift, base).astype(
                    base.dtype, order="C"
                )
        steps = np.rint(shift).astype(f"i{real.itemsize}")
        return np.add(base, steps, dtype=steps.dtype, casting="unsafe").astype(base.dtype, "C")


def prepare(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel_names: Sequence[str] | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> Image:
    """Check an image and the arguments that say how to read it.

    Parameters
    ----------
    image : array_like or Image
        Booleans, integers or floats, with any number of axes. An `Image` keeps its own mask,
        narrowed by `mask`, and whatever else it knows of itself unless that is given.
    channel_axis : int or None, optional
        The axis of the colours or channels; None if there is none. Required for three axes of
        which the last has 3 or 4 entries.
    rgb : bool, optional
        Whether the channels are red, green, blue and perhaps alpha, which is dropped. By default
        three unnamed channels are, and so are four of which the last is constant.
    channel_names : sequence of str, optional
        A name for each channel, by which a library finds it in whatever order they come.
    channel : int or str, optional
        Use the channel of this number or name alone.
    mask : array_like, optional
        Only the pixels where it is not 0 count. True keeps them all.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis.

    Examples
    --------
    >>> prepare(np.zeros((4, 5, 3)), channel_axis=-1, spacing=0.5).spacing
    (0.5, 0.5)
    """
    masks: list[Any] = []
    if isinstance(image, Image):
        channels = image.channels
        spacing = image.pixel_size if spacing is None else spacing
        if rgb is None and channel_names is None:
            rgb = image.rgb
        channel_names = image.channel_names if channel_names is None else channel_names
        masks += [] if image.valid is None else [image.valid]
    else:
        channel_axis = -1 if rgb and channel_axis is UNSTATED else channel_axis
        channels = _channels_first(_numbers(image, "image"), channel_axis)
        if np.ma.isMaskedArray(image):
            masks.append(~_channels_first(np.ma.getmaskarray(image), channel_axis).any(axis=0))
    names = _check_names(channel_names, len(channels))
    if channel is not None:
        number = channel_number(channel, len(channels), names)
        channels, rgb, names = channels[number][np.newaxis], False, names and (names[number],)
    elif rgb := _is_rgb(channels, rgb, names):
        channels, names = channels[:3], None
    shape = channels.shape[1:]
    if channels.dtype.kind == "f":
        masks.append(~np.isnan(channels).any(axis=0))
    if mask is not None and mask is not True:
        masks.append(np.nan_to_num(_matching(mask, shape, "mask")) != 0)
    valid = None if all(m.all() for m in masks) else np.logical_and.reduce(masks)
    pixel_size = None if spacing is None else check_spacing(spacing, len(shape))
    masked = mask is not None or (isinstance(image, Image) and image.masked)
    return Image(channels, valid, pixel_size, bool(rgb), names, masked)


def channel_number(channel: int | str, count: int, names: Sequence[str] | None) -> int:
    """Return the place, among `count` channels, of the one with this number or name."""
    if not isinstance(channel, str):
        if not -count <= index(channel) < count:
            raise ValueError(f"There is no channel {channel}: the image has {count}.")
        return index(channel) % count
    keys = [channel_key(name) for name in names or ()]
    if channel_key(channel) not in keys:
        others = f"are {', '.join(names)}" if names else "have no names"
        raise ValueError(f"There is no channel {channel!r}: the image's channels {others}.")
    return keys.index(channel_key(channel))


def channel_key(name: str) -> str:
    """Return the form in which channels' names are compared: case and outer spaces aside."""
    return name.strip().casefold()


def check_spacing(spacing: Spacing, ndim: int) -> tuple[float, ...]:
    """Return one positive pixel size for each of `ndim` axes; 1 by default."""
    sizes = np.asarray(1.0 if spacing is None else spacing, dtype=float)
    if sizes.shape not in ((), (ndim,)):
        raise ValueError(f"spacing must be one number or one for each of {ndim} axes: {spacing}.")
    if not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise ValueError(f"spacing must be positive and finite, not {spacing}.")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


def check_labels(labels: ArrayLike, shape: tuple[int, ...], name: str = "labels") -> NDArray[Any]:
    """Return `labels` as non-negative integers with the image's `shape`."""
    array = _matching(labels, shape, name)
    if array.dtype.kind == "f":
        if not np.all((array == np.rint(array)) & (np.abs(array) < 2.0**53)):
            raise ValueError(f"The {name} must be whole numbers, with 0 for no label.")
        array = array.astype(np.int64)
    if array.dtype.kind == "i" and array.min() < 0:
        raise ValueError(f"The {name} must not be negative; use 0 for no label.")
    return array.astype(np.uint8) if array.dtype == bool else array


def whole(shape: tuple[int, ...]) -> Window:
    """Return the box of a whole image."""
    return tuple(slice(0, length) for length in shape)


def bounding_box(mask: NDArray[np.bool_]) -> Window:
    """Return the smallest window that holds the true pixels, of which there must be some."""
    axes = set(range(mask.ndim))
    used = [np.flatnonzero(mask.any(axis=tuple(axes - {axis}))) for axis in sorted(axes)]
    return tuple(slice(int(at[0]), int(at[-1]) + 1) for at in used)


def difference(first: NDArray[Any], second: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Return ``first - second`` as `dtype`; 0 where they are equal, even if infinite."""
    result = np.zeros(np.broadcast_shapes(first.shape, second.shape), dtype)
    return np.subtract(first, second, out=result, where=first != second, dtype=dtype)


def _check_names(names: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"channel_names must be a list of texts, not {names!r}.")
    if len(names) != count or len({channel_key(name) for name in names} - {""}) != count:
        raise ValueError(f"Each of the {count} channels needs a name of its own, not {names!r}.")
    return tuple(map(str, names))


def _is_rgb(channels: NDArray[Any], rgb: bool | None, names: tuple[str, ...] | None) -> bool:
    if rgb and len(channels) not in (3, 4):
        raise ValueError(f"An RGB image has 3 channels, or 4 with alpha, not {len(channels)}.")
    if rgb is not None or names is not None:
        return bool(rgb)
    if len(channels) == 4:  # fmin and fmax pass over NaN
        return bool(np.fmin.reduce(channels[3], None) == np.fmax.reduce(channels[3], None))
    return len(channels) == 3


def _numbers(data: ArrayLike, name: str) -> NDArray[Any]:
    if data is None:
        raise TypeError(f"No {name} was given. Pass an array.")
    array = np.asarray(data)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"The {name} must be an array of booleans, integers or floats, "
            f"not {type(data).__name__} of {array.dtype}."
        )
    if array.ndim == 0:
        raise ValueError(f"The {name} is a single number. Pass an array with at least one axis.")
    if array.size == 0:
        raise ValueError(f"The {name} is empty (shape {array.shape}). Use one that has pixels.")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _matching(data: ArrayLike, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    array = _numbers(data, name)
    if array.shape != shape:
        raise ValueError(
            f"The shape of the {name}, {array.shape}, is not the image's, {shape}. "
            f"Use the {name} made for this image."
        )
    return array


def _channels_first(array: NDArray[Any], channel_axis: ChannelAxis) -> NDArray[Any]:
    if channel_axis is UNSTATED and array.ndim == 3 and array.shape[-1] in (3, 4):
        raise ValueError(
            f"An array of shape {array.shape} may be a colour image or a volume. "
            "Pass channel_axis=-1 for colour, or channel_axis=None for a volume."
        )
    if channel_axis is UNSTATED or channel_axis is None:
        return array[np.newaxis]
    if array.ndim < 2 or not -array.ndim <= index(channel_axis) < array.ndim:
        raise ValueError(f"channel_axis={channel_axis} does not fit the shape {array.shape}.")
    return np.moveaxis(array, channel_axis, 0)
