"""An image made ready for measuring, and the layout in which kernels walk over its cells."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, uint64
from .._core.threads import cached_property
from ..morphology.accumulate import prune, sum_upwards
from ..morphology.attributes import ShapeAttributes
from ..morphology.sieve import sieve
from ..morphology.tree import ShapeTree, tree_of_shapes
from .grids import Bytes, Floats, Mask, blur, grid_shape

SMALLEST_SHAPE = 3
"""Shapes of fewer pixels have no form, and in a noisy image they are most of them."""

_EDGE_BLUR = 1.4  # pixels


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

    @property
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
        squares = np.zeros_like(smooth)
        for axis, side in enumerate(self.spacing.tolist()):
            before = (*[slice(None)] * axis, slice(-1))
            squares[before] += np.square(np.diff(smooth, axis=axis) / side)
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

    def cell_means(self, kernel: Any, count: int, *arguments: Any) -> Floats:
        """Return the means of `count` measures in each cell, with missing pixels as 0.

        For each row of cells, the kernel sums rows of pixels and passes them to `store_means`.
        """
        means = np.empty((len(self.lines), self.grid[-1], count), np.float32)
        sums = np.zeros((count, self.shape[-1]), np.float32)
        kernel(*arguments, self.lines, self.weights, self.pooling[-1], sums, means)
        return means.reshape(*self.grid, count)


@inline
def store_means(sums: Floats, rows: int, step: int, means: Floats) -> None:
    """Turn each measure's `sums` over some `rows` into `means` of cells, and clear them."""
    count, width = sums.shape
    for cell in range(len(means)):
        start, stop = cell * step, min(cell * step + step, width)
        share, out = np.float32(1 / (rows * (stop - start))), means[cell]
        for measure in range(count):
            out[measure] = 0
        for x in range(start, stop):
            for measure in range(count):
                out[measure] += share * sums[measure, uint64(x)]
    for measure in range(count):
        for x in range(width):
            sums[measure, x] = 0
