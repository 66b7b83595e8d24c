"""An image on disk, whatever its format, and how a part of it becomes a checked image."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image, channel_key, prepare
from .._core.units import PixelSize

Index = tuple[int | slice, ...]
Conversion = Callable[[NDArray[Any]], NDArray[Any]]
CHANNEL_AXES = "CS"  # tifffile's letters for channels and for the samples of a colour

_AXIS_RANKS = {"T": -1, "Z": 1, "Y": 2, "X": 3}  # OME-Zarr's order; other axes rank 0
_PLACEHOLDER = re.compile(r"(c|ch|channel)[ :_-]*[\d:]+", re.IGNORECASE)
_CHUNK_SIDE = 2048


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An opened image, of which any part can be read.

    Attributes
    ----------
    path : Path
    stored : array_like
        The values as the file has them. Most formats are read only when this is sliced.
    stored_axes : str
        A letter for each axis of `stored`, as in tifffile.
    pixel_size : PixelSize or None
    convert : callable or None
        Turns stored values, channels first, into grey or colour: it applies a palette, say.
    record : dict
        Of a label image, its "classes" and "colours"; if this package wrote it, also how.
    orientation : int
        The EXIF orientation. It is not applied, so that pixels lie where napari shows them.
    rgb : bool
        Whether the channels, once converted, are red, green and blue.
    channel_names : tuple of str or None
    time_step : float or None
        The seconds between time points.
    origin : dict
        Where the first pixel lies along some of the axes: in `unit`, and along "T" in seconds.
        Where the size of a step is not known, it is in steps.
    data_bar : int
        The number of rows at the bottom that the file states to be a data bar.
    coarser : tuple of array_like
        The further levels of a pyramid, each arranged as `stored` is.
    """

    path: Path
    stored: Any
    stored_axes: str
    pixel_size: PixelSize | None = None
    convert: Conversion | None = None
    record: dict[str, Any] = field(default_factory=dict)
    orientation: int = 1
    rgb: bool = False
    channel_names: tuple[str, ...] | None = None
    time_step: float | None = None
    origin: dict[str, float] = field(default_factory=dict)
    data_bar: int = 0
    coarser: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        if not set("YX") <= set(self.stored_axes):
            raise UnreadableError(f"It is no image: its axes are {self.stored_axes}, not Y and X.")

    @property
    def _kept(self) -> list[int]:
        """The stored axes that hold no channels, with time first and space last."""
        kept = [
            position
            for position, axis in enumerate(self.stored_axes)
            if axis in "YX" or (axis not in CHANNEL_AXES and self.stored.shape[position] > 1)
        ]
        return sorted(kept, key=lambda position: _AXIS_RANKS.get(self.stored_axes[position], 0))

    @property
    def axes(self) -> str:
        """The letters of the axes, such as "YX" or "TZYX". Channels are not among them."""
        return "".join(self.stored_axes[position] for position in self._kept)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each of `axes`."""
        return tuple(self.stored.shape[position] for position in self._kept)

    @property
    def n_samples(self) -> int:
        """The number of stored values a pixel."""
        lengths = zip(self.stored_axes, self.stored.shape, strict=True)
        return math.prod(length for axis, length in lengths if axis in CHANNEL_AXES)

    @property
    def n_channels(self) -> int:
        """The number of channels that `read` gives."""
        return len(self._pixel)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values that `read` gives."""
        return self._pixel.dtype

    @property
    def _pixel(self) -> NDArray[Any]:
        return self._converted(np.zeros((self.n_samples, 1), self.stored.dtype))

    @property
    def is_labels(self) -> bool:
        """Whether the file says that it is a label image."""
        return "classes" in self.record

    @property
    def classes(self) -> dict[int, str]:
        """The name of each label, if the file has them."""
        return {int(label): str(name) for label, name in self.record.get("classes", {}).items()}

    @property
    def class_colours(self) -> dict[int, str]:
        """The colour of each label, as "#rrggbb", if the file has them."""
        return {int(label): colour for label, colour in self.record.get("colours", {}).items()}

    @property
    def unit(self) -> str | None:
        """The unit of `spacing`; None if the file states no pixel size."""
        return self.pixel_size.unit if self.pixel_size else None

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each of `axes`; 1 where it is not known."""
        sizes = self.pixel_size.sizes if self.pixel_size else {}
        return tuple(sizes.get(axis, 1.0) for axis in self.axes)

    @property
    def levels(self) -> tuple["ImageFile", ...]:
        """The levels of its pyramid, from the image itself to the coarsest."""
        return (self, *map(self._level, self.coarser))

    def _level(self, stored: Any) -> "ImageFile":
        size = self.pixel_size
        if size:
            ratios = np.divide(self.stored.shape, stored.shape).tolist()
            factors = dict(zip(self.stored_axes, ratios, strict=True))
            size = replace(size, sizes={a: s * factors.get(a, 1) for a, s in size.sizes.items()})
        return replace(self, stored=stored, pixel_size=size, data_bar=0, coarser=())

    def with_pixel_size(self, size: PixelSize) -> "ImageFile":
        """Return the image with `size` in place of its own, along the axes that `size` has."""
        own = self.pixel_size.sizes if self.pixel_size else {}
        sizes = (self.pixel_size.to(size.unit).sizes if self.pixel_size else {}) | size.sizes
        origin = {a: at * sizes.get(a, 1) / own.get(a, 1) for a, at in self.origin.items()}
        return replace(self, pixel_size=replace(size, sizes=sizes), origin=origin)

    def read(self, region: Index = ()) -> Image:
        """Read the image, or the part that indices and slices along `axes` select."""
        region = (*region, *[slice(None)] * (len(self.shape) - len(region)))
        spacing = [
            s for s, part in zip(self.spacing, region, strict=True) if isinstance(part, slice)
        ]
        return prepare(
            self._channels(region),
            channel_axis=0,
            rgb=self.rgb,
            channel_names=self.channel_names,
            spacing=spacing if self.pixel_size else None,
        )

    def to_dask(self) -> Any:
        """Return what `read` gives as a Dask array of shape ``(n_channels, *shape)``."""
        import dask.array  # slow to import

        chunks = (-1, *[1] * (len(self.shape) - 2), _CHUNK_SIDE, _CHUNK_SIDE)
        meta = np.empty((0,) * len(chunks), self.dtype)
        return dask.array.from_array(_Channels(self), chunks, name=False, fancy=False, meta=meta)

    def _channels(self, region: Index) -> NDArray[Any]:
        chosen = dict(zip(self._kept, region, strict=True))
        order = [p for p in range(len(self.stored_axes)) if p not in chosen]
        n_others = len(order)
        order += [p for p, part in chosen.items() if isinstance(part, slice)]
        with decoding():
            key = tuple(chosen.get(p, slice(None)) for p in range(len(self.stored_axes)))
            values = np.asarray(self.stored[key]).transpose(np.argsort(np.argsort(order)))
        return self._converted(values.reshape(self.n_samples, *values.shape[n_others:]))

    def _converted(self, values: NDArray[Any]) -> NDArray[Any]:
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        return self.convert(values) if self.convert else values


class _Channels:
    """A file's converted channels as an array that is read on slicing."""

    def __init__(self, file: ImageFile) -> None:
        self._file, self.dtype = file, file.dtype
        self.shape = (file.n_channels, *file.shape)
        self.ndim = len(self.shape)

    def __getitem__(self, key: Index) -> NDArray[Any]:
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        return self._file._channels(key[1:])[key[0]]


def stated_names(names: Iterable[object], count: int) -> tuple[str, ...] | None:
    """Return what a file calls its `count` channels, unless that does not tell them apart.

    Examples
    --------
    >>> stated_names(["DAPI", "488"], 2), stated_names(["Channel:0:0", "Channel:0:1"], 2)
    (('DAPI', '488'), None)
    """
    texts = tuple("" if name is None else str(name).strip() for name in names)
    are_distinct = len(texts) == len({channel_key(text) for text in texts} - {""}) == count
    return texts if are_distinct and not all(map(_PLACEHOLDER.fullmatch, texts)) else None


def choose_series(series: int, count: int) -> int:
    """Check the number of one of the `count` images in a file."""
    if not 0 <= series < count:
        raise UnreadableError(f"It has no series {series}: they are numbered 0 to {count - 1}.")
    return series


def check_alike(series: Iterable[dict[str, Any]]) -> None:
    """Refuse a file's images as one stack if they differ in any of these named properties."""
    for one, other in pairwise(series):
        for name in one:
            if one[name] != other[name]:
                raise UnreadableError(
                    f"It holds different images, of {name} {one[name]} and {other[name]}. "
                    "Save each as its own file (--series N chooses one, from 0)."
                )


@contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into a ValueError."""
    try:
        yield
    except (MemoryError, UnreadableError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableError(f"It cannot be read as an image ({cause}).") from error


class UnreadableError(ValueError):
    """A file is damaged, or is no image."""
