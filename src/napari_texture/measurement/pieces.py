"""The connected pieces of a label image, measured by the same code as shapes."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label as label_pieces

from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, touches_border
from ..morphology.table import geometry_columns
from ..morphology.tree import ShapeTree
from ..threads import cached_property

_MOST_SPREAD = 1.25


class Pieces:
    """The connected pieces of equal, non-zero value. Arrays have an entry a piece, after one for 0.

    Attributes
    ----------
    numbers : ndarray of int32
        Each pixel's piece, from 1; 0 for the value 0 and for missing pixels.
    value : ndarray
        The value that each piece has.
    """

    def __init__(
        self,
        values: NDArray[Any],
        valid: NDArray[np.bool_] | None,
        spacing: tuple[float, ...],
        connectivity: int | None = None,
    ) -> None:
        if values.ndim > 3:
            raise ValueError(f"Pieces have at most 3 axes, not {values.ndim}. Pass one volume.")
        present = values if valid is None else values * valid
        numbers, count = label_pieces(present, connectivity=connectivity, return_num=True)
        self.numbers = np.ascontiguousarray(numbers, np.int32)
        self.value = np.zeros(count + 1, values.dtype)
        self.value[self.numbers] = present
        self.valid, self.spacing = valid, spacing
        # Pieces are the shapes of a tree in which nothing nests.
        root = np.zeros(count + 1, np.int32)
        self._tree = ShapeTree(root, self.value, self.value > 0, self.numbers, valid)
        self.attributes = ShapeAttributes(self._tree, spacing)
        self.boundaries = Boundaries(self._tree, spacing)

    def __len__(self) -> int:
        return len(self.value)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum per-pixel values over each piece."""
        return np.bincount(self.numbers.ravel(), values.ravel(), len(self))

    def table(self, **columns: Any) -> pd.DataFrame:
        """Return the pieces' geometry and further `columns`, indexed by piece."""
        border = {"touches_border": touches_border(self._tree)}
        return pd.DataFrame(geometry_columns(self.attributes) | columns | border).iloc[1:]

    def mean_width(self) -> NDArray[np.float64]:
        """Return four times the mean depth; for a band across the image, its area over its length.

        Depth follows a strip through bends and forks, but stops at each tip and island that reaches
        into it. A straight band's length is known, so it needs no depth.
        """
        depth = self.total(self.depth_in(self.numbers.shape))
        width = 4 * depth / np.maximum(self.attributes.pixel_count, 1)
        spans = np.ones((len(self), self.numbers.ndim), bool)
        for axis, end in product(range(self.numbers.ndim), (0, -1)):
            spans[:, axis] &= np.bincount(self.numbers.take(end, axis).ravel(), None, len(self)) > 0
        extent = np.multiply(self.numbers.shape, self.spacing)
        for piece in np.flatnonzero(spans[1:].sum(axis=1) == len(extent) - 1) + 1:
            area, covariance = self.attributes.area[piece], self.attributes.covariance[piece]
            width[piece] = band_width(area, covariance, extent, spans[piece]) or width[piece]
        return width

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """Each pixel's distance to the nearest boundary between pieces; infinite without one.

        The image's border is no boundary, nor is that of missing pixels.
        """
        distance, _, half_layer = self._nearest_boundary
        return distance + half_layer

    def depth_in(self, shape: Sequence[int], corner: Sequence[int] | None = None) -> NDArray[Any]:
        """Return `depth`, but no more than the `room_beyond` each pixel in an image of `shape`.

        The pieces may be those of a window of that image, which starts at `corner`.
        """
        distance, nearest, _ = self._nearest_boundary
        corner = corner or [0] * len(shape)
        grids: Any = np.indices(distance.shape, np.int32, sparse=True)
        positions = [grid + start for grid, start in zip(grids, corner, strict=True)]
        steps = [grid - origin for grid, origin in zip(grids, nearest, strict=True)]
        return np.minimum(self.depth, room_beyond(positions, steps, distance, shape))

    @cached_property
    def _nearest_boundary(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """For each pixel, the way to the nearest at a boundary, that one's index, and its depth."""
        exposure = self._exposure()
        if not exposure.any():
            return exposure, np.indices(exposure.shape, np.int32), exposure + np.inf
        distance, nearest = ndimage.distance_transform_edt(
            exposure == 0, sampling=self.spacing, return_indices=True
        )
        return distance.astype(np.float32), nearest, 0.5 / exposure[tuple(nearest)]

    def _exposure(self) -> NDArray[np.float32]:
        """Return the boundary at each pixel, per unit of area: 1 over its layer's thickness."""
        squares = np.zeros(self.numbers.shape, np.float32)
        for axis, size in enumerate(self.spacing):
            numbers = np.moveaxis(self.numbers, axis, 0)
            crossed = numbers[1:] != numbers[:-1]
            if self.valid is not None:
                valid = np.moveaxis(self.valid, axis, 0)
                crossed &= valid[1:] & valid[:-1]
            faces = np.zeros_like(numbers, np.float32)
            faces[1:] += crossed
            faces[:-1] += crossed
            squares += np.moveaxis(faces / size, 0, axis) ** 2
        return np.sqrt(squares)


def band_width(
    area: float, covariance: NDArray[Any], extent: NDArray[Any], along: NDArray[np.bool_]
) -> float | None:
    """Return area over length for a piece that spans the image's `extent` `along` all axes but one.

    The length is that of the line, or plane, fitted to its pixels. If they spread much further from
    that than a solid band's would, the piece is bent or forked, and the result is None.
    """
    mixed = covariance[along, ~along]
    slope = np.linalg.solve(covariance[np.ix_(along, along)], mixed)
    thickness = area / extent[along].prod()
    variance = covariance[~along, ~along].item() - slope @ mixed
    is_straight = 12 * variance <= (_MOST_SPREAD * thickness) ** 2
    return float(thickness / np.hypot(1, np.linalg.norm(slope))) if is_straight else None


def room_beyond(
    positions: Sequence[NDArray[Any]],
    steps: Sequence[NDArray[Any]],
    distance: NDArray[Any],
    shape: Sequence[int],
) -> NDArray[Any]:
    """Return how far pixels are from the image's border, going on away from their boundary.

    So the border is the far side of a strip that lies along it, but does not narrow a strip that
    it cuts across. The `steps` along each axis, together `distance` long, led to the `positions`.
    """
    room = np.full(distance.shape, np.inf, np.float32)
    for position, step, length in zip(positions, steps, shape, strict=True):
        to_start = position.astype(np.float32) + 0.5
        ahead = np.where(step > 0, length - to_start, to_start) * distance
        np.divide(ahead, np.abs(step), out=ahead, where=step != 0)
        np.minimum(room, ahead, out=room, where=step != 0)
    return room
