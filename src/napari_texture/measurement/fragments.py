"""Cutting a mask into fragments, none of which lies in two objects, and their adjacency graph.

The fragments are the basins of a distance watershed in which the image's edges count as outline.
So the mask is cut at every neck and along every edge, also a broken one. The graph holds only sums
and maxima, so that what is known of two merged fragments follows from what is known of each.
"""

from functools import reduce
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.compiling import kernel, uint64
from .._core.convolution import correlate, gaussian
from .._core.threads import together
from ..morphology.boundaries import crofton_lines
from .distance import distance_transform
from .smoothing import Known, quantiles, sigma_per_axis, smooth

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_FINE, _COARSE = 1.0, 2.5  # widths of Gaussians, in pixels
_OVER_TYPICAL, _OF_STRONG = 1.6, 0.08  # an edge exceeds these multiples of the two gradients
_RIM = 2.0  # pixels within the mask, where an edge is the outline itself
_SAMPLE_SIZE = 50_000


class Relief(NamedTuple):
    """An image's grey level and derivatives. Lengths are in the shortest side of a pixel."""

    grey: Floats
    gradient: Floats
    coarse_gradient: Floats
    ridge: Floats  # a difference of Gaussians: positive on bright lines, negative in valleys
    is_edge: Mask  # where the gradient peaks

    @classmethod
    def of(cls, grey: Floats, known: Known, spacing: tuple[float, ...]) -> Self:
        """Differentiate a scaled grey image, which is 0 where it is not `known`."""
        if known is not None:  # or the outline of the missing pixels would be an edge
            grey = np.where(known, grey, smooth(grey, known, _COARSE, extend=True))
        sides = np.divide(spacing, min(spacing)).tolist()

        def at(sigma: float) -> tuple[Floats, list[Floats], Floats]:
            widths = sigma_per_axis(sigma, spacing).tolist()
            smoothed = correlate(grey, [gaussian(width, truncate=3) for width in widths])
            squares = [_squared_slope(smoothed, axis, side) for axis, side in enumerate(sides)]
            return smoothed, squares, np.sqrt(reduce(np.add, squares))

        (fine, squares, gradient), coarse = together(lambda: at(_FINE), lambda: at(_COARSE))
        steepest, is_edge = reduce(np.maximum, squares), np.zeros(grey.shape, bool)
        for axis, square in enumerate(squares):
            line, peaks = np.moveaxis(gradient, axis, 0), np.moveaxis(is_edge, axis, 0)
            across = np.moveaxis(square == steepest, axis, 0)[1:-1]
            peaks[1:-1] |= across & (line[1:-1] > line[:-2]) & (line[1:-1] >= line[2:])
        return cls(fine, gradient, coarse[2], fine - coarse[0], is_edge)


def _squared_slope(values: Floats, axis: int, side: float) -> Floats:
    """Return the square of `numpy.gradient` along an axis, without its copies."""
    result = np.zeros_like(values)
    line, slope = values.swapaxes(0, axis), result.swapaxes(0, axis)
    if len(line) > 1:
        np.subtract(line[2:], line[:-2], out=slope[1:-1])
        slope[0], slope[-1] = 2 * (line[1] - line[0]), 2 * (line[-1] - line[-2])
    result /= 2 * side
    return np.square(result, out=result)


class Contrast(NamedTuple):
    """What an image's tiles share: its gradients in the mask, and the level of its ground."""

    typical: float
    strong: float
    ground: float
    sign: float  # -1 if the objects are darker than the ground

    @classmethod
    def of(cls, relief: Relief, mask: Mask, known: Known = None) -> Self:
        """Take them from an image, or a sample of it."""
        if known is not None:
            relief, mask = Relief._make(values[known] for values in relief), mask[known]
        step = mask.size // _SAMPLE_SIZE | 1
        step = step if mask.ravel()[::step].any() else 1
        inside = mask.ravel()[::step]
        gradient, grey = relief.gradient.ravel()[::step], relief.grey.ravel()[::step]
        if not inside.any():
            return cls(0.0, 1.0, 0.0, 1.0)
        ground = grey.min() if inside.all() else quantiles(grey[~inside], [0.5])[0]
        typical, strong = quantiles(gradient[inside], [0.5, 0.98])
        sign = 1.0 if grey[inside].mean() >= ground else -1.0
        return cls(typical, float(strong or gradient.max() or 1), float(ground), sign)


class Graph(NamedTuple):
    """Regions and their contacts, in arrays whose last axis has an entry for each.

    Attributes
    ----------
    moments : ndarray
        Of each region's position, in homogeneous coordinates: area, first and second moments.
    inside : ndarray
        Sums over each region: grey, its square, and gradient.
    outline : ndarray
        Sums along each region's outline against the ground: length, gradient; and then the length
        against the border.
    depth : ndarray
        Each region's greatest distance from the ground.
    ends : ndarray
        The two regions of each contact, the lower first.
    along : ndarray
        Sums along each contact: length, gradient, its square, coarse gradient, ridge, grey, edge,
        distance from the ground, and the position's square and components.
    neck : ndarray
        Each contact's greatest distance from the ground.
    """

    moments: NDArray[np.float64]
    inside: NDArray[np.float64]
    outline: NDArray[np.float64]
    depth: NDArray[np.float64]
    ends: NDArray[np.intp]
    along: NDArray[np.float64]
    neck: NDArray[np.float64]

    def merged(self, group: NDArray[np.intp]) -> "Graph":
        """Return the graph in which region ``i`` has become part of region ``group[i]``."""
        count = int(group.max(initial=-1)) + 1
        low, high = np.sort(group[self.ends], axis=0)
        apart = np.flatnonzero(low != high)
        keys, contact = np.unique(low[apart] * count + high[apart], return_inverse=True)
        return Graph(
            _totals(self.moments, group, count),
            _totals(self.inside, group, count),
            _totals(self.outline, group, count),
            _maxima(self.depth, group, count),
            np.array(np.divmod(keys, max(count, 1))),
            _totals(self.along[:, apart], contact, len(keys)),
            _maxima(self.neck[apart], contact, len(keys)),
        )


def _totals(sums: NDArray[Any], group: NDArray[Any], count: int) -> NDArray[np.float64]:
    rows = np.ascontiguousarray(sums, float).reshape(prod(sums.shape[:-1]), len(group))
    totals = np.zeros((len(rows), count))
    _add_by_group(rows, np.ascontiguousarray(group, np.intp), totals)
    return totals.reshape(*sums.shape[:-1], count)


@kernel
def _add_by_group(rows: NDArray[Any], group: NDArray[np.intp], totals: NDArray[Any]) -> None:
    """Add each column of `rows` to the column of `totals` that is its `group`."""
    for column in range(len(group)):
        for row in range(len(rows)):
            totals[row, uint64(group[column])] += rows[row, column]


def _maxima(values: NDArray[Any], group: NDArray[Any], count: int) -> NDArray[np.float64]:
    highest = np.zeros(count)
    np.maximum.at(highest, group, values.astype(float, copy=False))
    return highest


def fragment(
    relief: Relief,
    mask: Mask,
    known: Known,
    spacing: tuple[float, ...],
    contrast: Contrast,
) -> tuple[NDArray[np.intp], Graph]:
    """Return the fragment, from 0, of each pixel of `mask` in turn, and the fragments' graph.

    Grey levels in the graph are measured from the ground towards the objects, in strong gradients.
    """
    sides = np.divide(spacing, min(spacing))
    faintest = max(_OVER_TYPICAL * contrast.typical, _OF_STRONG * contrast.strong)
    is_edge = relief.is_edge & (relief.gradient > faintest)
    open_ground = mask if known is None else mask | ~known
    depth = _distance(open_ground, sides)
    room = _distance(open_ground & ~(is_edge & (depth > _RIM)), sides)
    # SciPy's sums are doubles. In single precision, rounding would put false summits on plateaus.
    numbers = _basins(ndimage.uniform_filter(room, 3), mask)

    pixels = np.flatnonzero(mask)
    own = numbers.ravel()[pixels].astype(np.intp)
    count, volume = int(own.max(initial=-1)) + 1, float(sides.prod())
    gain = np.float32(1 / contrast.strong)
    grey = ((relief.grey - np.float32(contrast.ground)) * (contrast.sign * gain)).ravel()
    gradient, depth = relief.gradient.ravel() * gain, depth.ravel()

    def total(values: NDArray[Any] | None) -> NDArray[Any]:
        return volume * np.bincount(own, values, count)

    position = [
        np.ones(len(own)),
        *(at * s for at, s in zip(np.unravel_index(pixels, mask.shape), sides, strict=True)),
    ]
    moments = np.empty((len(position), len(position), count))
    for i, j in zip(*np.triu_indices(len(position)), strict=True):
        moments[i, j] = moments[j, i] = total(position[i] * position[j])
    moments[1:, 1:] += np.diag(sides**2 / 12)[..., np.newaxis] * moments[0, 0]
    level = grey[pixels]
    inside = np.array([total(v) for v in (level, level**2, gradient[pixels])])

    here, there, length = _crossings(numbers, sides)
    first, second = numbers.ravel()[here], numbers.ravel()[there]
    step = np.maximum(gradient[here], gradient[there])
    outer = np.minimum(first, second) < 0
    is_cut = outer & open_ground.ravel()[here] & open_ground.ravel()[there]
    owner, free = np.maximum(first, second)[outer], (length * ~is_cut)[outer]
    outline = _totals(np.array([free, free * step[outer], length[outer] - free]), owner, count)
    for axis, side in enumerate(sides):
        faces = numbers.take([0, -1], axis).ravel()
        outline[2] += np.bincount(faces[faces >= 0], minlength=count) * volume / side

    here, there, length, step = (values[~outer] for values in (here, there, length, step))

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return np.add(values.ravel()[here], values.ravel()[there], dtype=np.float32) / 2

    place = np.unravel_index(here, mask.shape) * sides[:, np.newaxis]
    along = [
        np.ones(len(here)),
        step,
        step**2,
        mean(relief.coarse_gradient) * gain,
        mean(relief.ridge) * (contrast.sign * gain),
        mean(grey),
        is_edge.ravel()[here] | is_edge.ravel()[there],
        mean(depth),
        sum(at**2 for at in place),
        *place,
    ]
    ends, deepest = (
        np.array([first[~outer], second[~outer]], np.intp),
        _maxima(depth[pixels], own, count),
    )
    graph = Graph(moments, inside, outline, deepest, ends, length * np.array(along), mean(depth))
    return own, graph.merged(np.arange(count))


def _distance(mask: Mask, sides: NDArray[Any]) -> Floats:
    """Return the distance from the nearest pixel outside `mask`, which the border is not."""
    if mask.all():
        return np.full(mask.shape, max(mask.shape), np.float32)
    return distance_transform(mask, sides)


def _basins(height: Floats, mask: Mask) -> NDArray[Any]:
    """Return the number of the summit that steepest ascent leads to; -1 outside `mask`."""
    framed = np.pad(np.where(mask, height, -np.inf), 1, constant_values=-np.inf)
    steps = np.argwhere(np.ones((3,) * mask.ndim)) - 1
    steps = steps[steps.any(axis=1)]
    offsets = steps @ np.cumprod([1, *framed.shape[:0:-1]])[::-1]
    uphill, numbers = np.full((2, framed.size), -1, np.int32 if framed.size < 2**31 else np.int64)
    _ascend(framed.ravel(), offsets, 1 / np.linalg.norm(steps, axis=1), uphill, numbers)
    return np.ascontiguousarray(numbers.reshape(framed.shape)[(slice(1, -1),) * mask.ndim])


@kernel
def _ascend(
    height: Floats,
    offsets: NDArray[Any],
    nearness: NDArray[Any],
    uphill: NDArray[Any],
    numbers: NDArray[Any],
) -> None:
    """Link each pixel to its steepest neighbour. On a plateau links lead back, so none loops."""
    count = 0
    for pixel in range(len(height)):
        if height[pixel] > -np.inf:
            steepest = -1.0
            for n in range(len(offsets)):
                slope = (height[pixel + offsets[n]] - height[pixel]) * nearness[n]
                if slope > steepest and (slope > 0 or (slope == 0 and offsets[n] < 0)):
                    steepest, uphill[pixel] = slope, pixel + offsets[n]
            if uphill[pixel] < 0:
                numbers[pixel] = count
                count += 1
    for pixel in range(len(height)):
        top = pixel
        while numbers[top] < 0 and uphill[top] >= 0:
            top = uphill[top]
        below = pixel
        while below != top:
            numbers[below] = numbers[top]
            below = uphill[below]


def _crossings(numbers: NDArray[Any], sides: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Return the neighbours of different numbers, and the length of boundary between them."""
    ends = {-1: slice(-1), 0: slice(None), 1: slice(1, None)}
    strides = np.cumprod([1, *numbers.shape[:0:-1]])[::-1]
    parts = []
    for direction, weight in zip(*crofton_lines(tuple(sides)), strict=True):
        here, there = (tuple(ends[step] for step in sign * direction) for sign in (-1, 1))
        crossed = np.zeros(numbers.shape, bool)
        np.not_equal(numbers[here], numbers[there], out=crossed[here])
        first = np.flatnonzero(crossed)
        parts.append((first, first + direction @ strides, np.full(len(first), weight)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
