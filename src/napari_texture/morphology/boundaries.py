"""Measurements along the boundaries of all shapes at once, without tracing any.

The line between two neighbouring pixels crosses the boundary of every shape that holds one and
not the other: the shapes on the paths from their smallest shapes up to, but without, the smallest
common one. So adding a weight at both ends and taking it twice off the common shape, then summing
upwards, gives each shape the total over its own boundary.
"""

from functools import lru_cache
from itertools import product
from math import gamma, pi, prod, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, kernel
from .._core.inputs import Spacing, check_spacing
from .._core.threads import cached_property, spans, thread_map
from .accumulate import sum_upwards
from .tree import ShapeTree

_OUTSIDE = -1
_INNER, _BORDER, _STEP = range(3)


class Boundaries:
    """The boundaries of a tree's shapes. Each measurement is computed on first use."""

    def __init__(self, tree: ShapeTree, spacing: Spacing = None) -> None:
        self.tree = tree
        self.spacing = np.array(check_spacing(spacing, tree.smallest_shape.ndim))

    @property
    def perimeter(self) -> NDArray[np.float64]:
        """The Crofton estimate of each boundary's length, or of its area in 3D."""
        return self._crofton_totals[_INNER] + self._crofton_totals[_BORDER]

    @cached_property
    def edge_strength(self) -> NDArray[np.float64]:
        """The mean grey step between the pixels that face each other across each boundary."""
        face_areas = prod(self.spacing) / self.spacing
        length, _, step = self._totals(np.eye(len(self.spacing), dtype=int), face_areas)
        return np.divide(np.maximum(step, 0), length, out=np.zeros_like(step), where=length > 0)

    @cached_property
    def surrounding_shape(self) -> NDArray[np.int32]:
        """For each pixel, the smallest shape that also holds all pixels facing it.

        A pixel lies on the inner boundary of exactly those of its shapes that come after this one.
        """
        owner = self._framed.ravel()
        surrounding = np.empty_like(owner)
        offsets = self._offsets(np.eye(len(self.spacing), dtype=int))
        parent, top = self.tree.parent, self._path_top
        thread_map(
            lambda s: _fill_surrounding(owner, offsets, parent, top, s.start, s.stop, surrounding),
            spans(owner.size),
        )
        return surrounding.reshape(self._framed.shape)[(slice(1, -1),) * len(self.spacing)].copy()

    @cached_property
    def _crofton_totals(self) -> NDArray[np.float64]:
        return self._totals(*crofton_lines(tuple(self.spacing)))

    @cached_property
    def _framed(self) -> NDArray[np.int32]:
        owner = self.tree.smallest_shape
        if self.tree.valid is not None:
            owner = np.where(self.tree.valid, owner, _OUTSIDE)
        return np.ascontiguousarray(np.pad(owner, 1, constant_values=_OUTSIDE))

    @cached_property
    def _path_top(self) -> NDArray[np.int32]:
        top = np.empty_like(self.tree.parent)
        _fill_path_tops(self.tree.parent, np.ones_like(top), top)
        return top

    def _offsets(self, directions: NDArray[Any]) -> NDArray[np.int64]:
        return directions @ np.array(self._framed.strides, np.int64) // self._framed.itemsize

    def _totals(self, directions: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
        parent, level = self.tree.parent, self.tree.level.astype(np.float64)
        totals = np.zeros((len(parent), 3))
        offsets = self._offsets(directions)
        _add_crossings(
            self._framed.ravel(), offsets, weights, parent, self._path_top, level, totals
        )
        totals = sum_upwards(parent, totals).T
        totals[_INNER, totals[_INNER] < weights.min() / 2] = 0  # less than a crossing is rounding
        return totals


def touches_border(tree: ShapeTree) -> NDArray[np.bool_]:
    """Say of each shape whether it has a pixel on the image's border or facing a missing one."""
    owner, valid = tree.smallest_shape, tree.valid
    touching = np.zeros(len(tree))
    for axis in range(owner.ndim):
        along = np.moveaxis(owner, axis, 0)
        touching[along[[0, -1]]] = 1
        if valid is not None:
            present = np.moveaxis(valid, axis, 0)
            touching[along[1:][present[1:] > present[:-1]]] = 1
            touching[along[:-1][present[:-1] > present[1:]]] = 1
    return sum_upwards(tree.parent, touching) > 0


@lru_cache
def crofton_lines(spacing: tuple[float, ...]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Return the directions to a pixel's neighbours, and the boundary that a crossing stands for.

    Each direction represents the share of all directions that are nearest to it in physical
    space, which keeps the estimate right for pixels that are not square.
    """
    from scipy.spatial import SphericalVoronoi  # slow to import, and only needed here

    ndim = len(spacing)
    directions = np.array([step for step in product((-1, 0, 1), repeat=ndim) if step > (0,) * ndim])
    lengths = np.linalg.norm(directions * spacing, axis=1)
    shares = np.ones(len(directions))
    if ndim in (2, 3):
        units = directions * spacing / lengths[:, np.newaxis]
        cells = SphericalVoronoi(np.concatenate([units, -units]), threshold=1e-12)
        shares = cells.calculate_areas()[: len(units)]
    mean_cosine = gamma(ndim / 2) / (sqrt(pi) * gamma((ndim + 1) / 2))
    return directions, shares / shares.sum() * prod(spacing) / lengths / mean_cosine


@kernel
def _fill_path_tops(parent: NDArray[Any], size: NDArray[Any], top: NDArray[Any]) -> None:
    """Cut the tree into paths, so that the way to the root changes path at most log2(n) times.

    A shape continues its parent's path if it has more than half of the parent's subtree.
    """
    for shape in range(len(parent) - 1, 0, -1):
        size[parent[shape]] += size[shape]
    top[0] = 0
    for shape in range(1, len(parent)):
        above = parent[shape]
        top[shape] = top[above] if size[shape] > size[above] // 2 else shape


@inline
def _common_shape(first: int, second: int, parent: NDArray[Any], top: NDArray[Any]) -> int:
    """Return the smallest shape around both. The path with the later top cannot hold it."""
    while top[first] != top[second]:
        if top[first] > top[second]:
            first = parent[top[first]]
        else:
            second = parent[top[second]]
    return min(first, second)


@kernel
def _add_crossings(
    owner: NDArray[Any],
    offsets: NDArray[Any],
    weights: NDArray[Any],
    parent: NDArray[Any],
    top: NDArray[Any],
    level: NDArray[Any],
    totals: NDArray[Any],
) -> None:
    """Add each pair of neighbours to `totals`, which are right once summed upwards."""
    for pixel in range(len(owner)):
        here = owner[pixel]
        for k in range(len(offsets)):
            there = owner[min(pixel + offsets[k], len(owner) - 1)]
            if here == there:
                continue
            if here == _OUTSIDE or there == _OUTSIDE:
                totals[max(here, there), _BORDER] += weights[k]
                continue
            common = _common_shape(here, there, parent, top)
            step = weights[k] * abs(level[here] - level[there])
            if not step < np.inf:  # it could never be taken off again
                step = 0.0
            totals[here, _INNER] += weights[k]
            totals[here, _STEP] += step
            totals[there, _INNER] += weights[k]
            totals[there, _STEP] += step
            totals[common, _INNER] -= 2 * weights[k]
            totals[common, _STEP] -= 2 * step


@kernel
def _fill_surrounding(
    owner: NDArray[Any],
    offsets: NDArray[Any],
    parent: NDArray[Any],
    top: NDArray[Any],
    start: int,
    stop: int,
    surrounding: NDArray[Any],
) -> None:
    """Fill a span of `Boundaries.surrounding_shape`. The frame keeps every neighbour in bounds."""
    for pixel in range(start, stop):
        common = max(owner[pixel], 0)
        if common > 0:
            for k in range(2 * len(offsets)):
                there = owner[pixel + offsets[k // 2] * (1 - 2 * (k % 2))]
                common = _common_shape(common, max(there, 0), parent, top)
        surrounding[pixel] = common
