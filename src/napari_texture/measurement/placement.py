"""Where a tile lies in its image. A whole image is one tile, without a margin."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.inputs import Window

_MARGINS = {2: 192, 3: 24}  # by the number of axes, in the shortest side of a pixel
_LEAST_MARGIN = 4  # pixels; a gradient reaches this far


class Placement(NamedTuple):
    """The pixels that a tile answers for, and those that it sees.

    Attributes
    ----------
    shape : tuple of int
        The whole image's.
    core : tuple of slice
        The cores of an image's tiles cover it once.
    window : tuple of slice
        The core and its `tile_margin`, as far as the image goes.
    """

    shape: tuple[int, ...]
    core: Window
    window: Window

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        """Return the one tile that is all of an image."""
        everything = tuple(slice(0, length) for length in shape)
        return cls(shape, everything, everything)

    @property
    def corner(self) -> NDArray[np.intp]:
        """The position of the window's first pixel."""
        return np.array([axis.start for axis in self.window])

    @property
    def inner(self) -> Window:
        """Where the core lies in the window."""
        places = zip(self.core, self.corner.tolist(), strict=True)
        return tuple(slice(axis.start - start, axis.stop - start) for axis, start in places)

    def widened(self, margin: NDArray[np.intp]) -> Self:
        """Return the same core with another margin along each axis."""
        sides = zip(self.core, margin.tolist(), self.shape, strict=True)
        window = (slice(max(at.start - by, 0), min(at.stop + by, n)) for at, by, n in sides)
        return self._replace(window=tuple(window))

    def at_open_sides(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the values on those sides of the window beyond which the image goes on."""
        sides = [
            values.take(end, axis).ravel()
            for axis, (span, length) in enumerate(zip(self.window, self.shape, strict=True))
            for end, is_open in ((0, span.start > 0), (-1, span.stop < length))
            if is_open
        ]
        return np.concatenate([np.empty(0, values.dtype), *sides])

    def holds(self, table: pd.DataFrame, spacing: tuple[float, ...]) -> NDArray[np.bool_]:
        """Tell which rows of a table of the window have their centroid in the core."""
        if self == self.whole(self.shape):
            return np.ones(len(table), bool)
        centres = table.filter(like="centroid").to_numpy() / spacing + 0.4999
        start, stop = np.transpose([(axis.start, axis.stop) for axis in self.inner])
        return ((start <= centres) & (centres < stop)).all(axis=1)

    def sight(self, spacing: tuple[float, ...]) -> float:
        """Return the distance up to which the core's surroundings are known."""
        is_whole = self == self.whole(self.shape)
        return math.inf if is_whole else margin_width(spacing)


def margin_width(spacing: tuple[float, ...]) -> float:
    """Return how far a tile sees beyond its core, as a physical length."""
    return _MARGINS.get(len(spacing), math.inf) * min(spacing)


def tile_margin(spacing: tuple[float, ...]) -> list[int]:
    """Return the pixels that a tile needs around its core, along each axis."""
    return [max(_LEAST_MARGIN, math.ceil(margin_width(spacing) / size)) for size in spacing]
