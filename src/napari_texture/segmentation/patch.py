"""An image made ready for measuring, and the layout in which kernels walk over its cells."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.threads import cached_property
from ..morphology.accumulate import prune, sum_upwards
from ..morphology.attributes import ShapeAttributes
from ..morphology.sieve import sieve
from ..morphology.tree import ShapeTree, tree_of_shapes
from .grids import Bytes, Floats, Mask, blur, grid_shape

SMALLEST_SHAPE = 3
"""Shapes of fewer pixels have no form, and in a noisy image they are most of them."""

CELL = 4
"""The working pixels along the side of a cell."""

_EDGE_BLUR = 1.4  # pixels
_PADDING = 16  # entries; rows a power of two apart would compete for one place in the cache


@dataclass(frozen=True, eq=False)
class Patch:
    """A working image.

    Attributes
    ----------
    planes : ndarray
        The grey image and then each channel's departure from it; black is 0 and white 1.
    valid : ndarray of bool or None
    spacing : ndarray
        The sides of a pixel, relative to the shortest.
    pooling : tuple of int
        The pixels along each side of a cell.
    """

    planes: Floats
    valid: Mask | None
    spacing: NDArray[np.float64]
    pooling: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a plane."""
        return self.planes.shape[1:]

    @cached_property
    def grid(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return grid_shape(self.shape, self.pooling)

    @cached_property
    def levels(self) -> Bytes:
        """The grey image in 256 levels, whatever its bit depth was."""
        return np.rint(self.planes[0] * 255).astype(np.uint8)

    @cached_property
    def slope(self) -> Floats:
        """The length of the smoothed grey image's gradient, from each pixel to the next."""
        smooth = blur(self.planes[0], _EDGE_BLUR / self.spacing)
        squares, steps = np.zeros_like(smooth), np.empty_like(smooth)
        for axis, side in enumerate(self.spacing.tolist()):
            before, after = ((*[slice(None)] * axis, part) for part in (slice(-1), slice(1, None)))
            step = np.subtract(smooth[after], smooth[before], out=steps[before])
            step /= side
            squares[before] += np.square(step, out=step)
        return np.sqrt(squares, out=squares)

    def shapes(self) -> ShapeAttributes:
        """Return the attributes of the shapes of at least `SMALLEST_SHAPE` pixels."""
        tree = tree_of_shapes(self.levels, channel_axis=None, mask=self.valid)
        own = np.bincount(tree.smallest_shape.ravel(), minlength=len(tree))
        keep = sum_upwards(tree.parent, own) >= SMALLEST_SHAPE
        keep[0] = True
        parent, number = prune(tree.parent, keep)
        smallest = number.take(tree.smallest_shape)
        pruned = ShapeTree(parent, tree.level[keep], tree.bright[keep], smallest, tree.valid)
        return ShapeAttributes(pruned, self.spacing.tolist())

    def sieved(self) -> Bytes:
        """Return the grey levels sieved to each of the usual scales."""
        return sieve(self.levels, channel_axis=None, mask=self.valid).filtered

    @cached_property
    def lines(self) -> NDArray[np.intp]:
        """For each row of cells, the rows of pixels in it; a short one repeats its last.

        A row runs along the last axis, and rows are numbered in memory order.
        """
        numbers = np.zeros((1, 1), np.intp)
        for size, step, count in zip(self.shape[:-1], self.pooling, self.grid, strict=False):
            along = np.minimum(np.arange(count * step), size - 1).reshape(1, count, 1, step)
            numbers = numbers[:, np.newaxis, :, np.newaxis] * size + along
            numbers = numbers.reshape(prod(numbers.shape[:2]), -1)
        return numbers

    @cached_property
    def weights(self) -> Bytes:
        """1 for a valid pixel and 0 for a missing one, by row."""
        valid = np.ones(self.shape, bool) if self.valid is None else self.valid
        return np.ascontiguousarray(valid).view(np.uint8).reshape(-1, self.shape[-1])

    def cell_means(self, summing: Any, count: int, *arguments: Any) -> Floats:
        """Return a plane of cell means for each of `count` measures, with missing pixels as 0.

        For each row of cells, a kernel sums rows of pixels and passes them to `store_means`.
        """
        means = np.empty((count, len(self.lines), self.grid[-1]), np.float32)
        sums = np.zeros((count, self.shape[-1] + _PADDING), np.float32)
        summing(*arguments, self.lines, self.weights, self.pooling[-1], sums, means)
        return means.reshape(count, *self.grid)


@kernel
def store_means(sums: Floats, rows: int, width: int, step: int, means: Floats, row: int) -> None:
    """Turn each measure's `sums` over some `rows` into a `row` of its `means`, and clear them."""
    usual = width // CELL if step == CELL else 0  # a fixed step gets vector instructions
    for measure in range(len(sums)):
        values, out = sums[measure], means[measure, row]
        for cell in range(usual):
            total = np.float32(0)
            for x in range(CELL):
                total += values[CELL * cell + x]
            out[cell] = total * np.float32(1 / (rows * CELL))
        total, start = np.float32(0), CELL * usual
        for x in range(start, width):
            total += values[x]
            if x + 1 == start + step or x + 1 == width:
                out[start // step] = total / np.float32(rows * (x + 1 - start))
                total, start = np.float32(0), x + 1
        for x in range(width):
            values[x] = 0
