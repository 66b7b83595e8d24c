"""The form in which the kernels see an image: flat, framed, and with small integer levels.

A neighbour is then a fixed offset in any number of dimensions, no pixel needs a bounds test, and
one compiled kernel serves every dtype.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.memory import TooLargeError
from .._core.threads import spans, thread_map

MAX_PIXELS = 2**31 - 2  # frame included: positions are 32-bit
MAX_AXES = 8
_COPIES = 16  # pixels that are copied in the time that other kernels take for one
_ONE_ROW = np.zeros(1, np.int64)
_BITS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64, 16: np.complex128}


@dataclass(frozen=True)
class FramedGrid:
    """The flat layout of an image of this `shape` inside a one-pixel frame."""

    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.shape) > MAX_AXES:
            raise ValueError(f"An image may have up to {MAX_AXES} axes, not {len(self.shape)}.")
        if self.size > MAX_PIXELS:
            raise TooLargeError(
                f"An image of shape {self.shape} is past the limit of {MAX_PIXELS:,} pixels. "
                "Use a crop, or work in tiles."
            )

    @cached_property
    def framed_shape(self) -> tuple[int, ...]:
        """The shape with the frame."""
        return tuple(length + 2 for length in self.shape)

    @cached_property
    def size(self) -> int:
        """The number of pixels with the frame."""
        return prod(self.framed_shape)

    @cached_property
    def strides(self) -> NDArray[np.int64]:
        """The offset of the next pixel along each axis."""
        return np.array([prod(self.framed_shape[axis + 1 :]) for axis in range(len(self.shape))])

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """The position of the first pixel of each of the image's rows."""
        starts = np.ones(1, np.int64)
        for length, stride in zip(self.shape[:-1], self.strides, strict=False):
            starts = np.add.outer(starts, stride * np.arange(1, length + 1)).ravel()
        return starts

    def inside(self, flat: NDArray[Any]) -> NDArray[Any]:
        """Return the view of a framed array that is the image."""
        return flat.reshape(self.framed_shape)[(slice(1, -1),) * len(self.shape)]

    def set_frame(self, flat: NDArray[Any], value: int) -> None:
        """Write `value` to the frame of a framed array."""
        framed = flat.reshape(self.framed_shape)
        for axis, length in enumerate(self.framed_shape):
            framed.swapaxes(0, axis)[:: length - 1] = value

    def fill(self, table: NDArray[Any], keys: NDArray[np.uint32], out: NDArray[Any]) -> None:
        """Fill the image `out` with the entries of `table` for a framed array of `keys`."""
        table, lines = _as_bits(table), _as_bits(out).reshape(len(self.rows), -1)
        thread_map(
            lambda part: _look_up(table, keys, self.rows[part], lines[part]),
            spans(len(lines), cost=self.shape[-1] / _COPIES),
        )


framed_grid = lru_cache(maxsize=8)(FramedGrid)  # tiles and thumbnails come many of a shape


def take(table: NDArray[Any], keys: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return ``table[keys]``, on all threads and without NumPy's copy of the keys to 64 bits."""
    out = np.empty(len(keys), table.dtype) if out is None else out
    table, keys, line = _as_bits(table), _as_bits(keys), _as_bits(out)
    thread_map(
        lambda part: _look_up(table, keys[part], _ONE_ROW, line[part][np.newaxis]),
        spans(len(keys), cost=1 / _COPIES),
    )
    return out


def _as_bits(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view for a kernel that only copies: it is compiled once a width, not a dtype."""
    return array.view(_BITS[array.itemsize])


@kernel
def _look_up(
    table: NDArray[Any], keys: NDArray[np.uint32], rows: NDArray[np.int64], lines: NDArray[Any]
) -> None:
    """Fill each line with the table's entries for the keys from its row's start on."""
    for row in range(len(rows)):
        line, line_keys = lines[row], keys[rows[row] :]
        for column in range(len(line)):
            line[column] = table[line_keys[column]]


def encode_levels(grey: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return increasing `values` and small unsigned `codes` with ``values[codes] == grey``."""
    if grey.dtype == bool:
        return np.array([False, True]), grey
    if grey.dtype == np.uint8:
        return np.arange(256, dtype=np.uint8), grey
    if grey.dtype.kind in "iu":
        low, high = int(grey.min()), int(grey.max())
        if high - low < max(256, grey.size):
            # A signed difference may wrap around, but is right when read as unsigned.
            codes = (grey - grey.dtype.type(low)).view(f"u{grey.itemsize}")
            return np.arange(high - low + 1).astype(grey.dtype) + grey.dtype.type(low), codes
    values, codes = np.unique(grey, return_inverse=True)
    return values, codes.astype(np.uint32).reshape(grey.shape)
