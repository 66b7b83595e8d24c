"""Resampling and smoothing, between pixels and the coarser cells on which classes are learned.

Every function works on the last axes of its array, so that classes may come first.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, inline, kernel, uint64
from .._core.inputs import Window

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Steps = Sequence[float] | NDArray[Any]  # a number for each axis
Mask = NDArray[np.bool_]
Taps = tuple[NDArray[np.uint32], Floats]  # for each output, the inputs and their weights

_SLAB = 4
_GROUP = 4  # taps come in groups of this many
_STRIP = 2048  # entries across the axis, whose sources stay in the cache
_GAP = 8  # cells between joined grids


def grid_shape(shape: Sequence[int], steps: Steps) -> tuple[int, ...]:
    """Return the number of cells along each axis; the last ones may be cut short."""
    return tuple(ceil(size / step - 1e-6) for size, step in zip(shape, steps, strict=True))


def cells_of(window: Window, steps: Steps) -> Window:
    """Return the cells that cover a window, which starts at a corner of one."""
    pairs = zip(window, steps, strict=True)
    return tuple(slice(round(part.start / step), ceil(part.stop / step)) for part, step in pairs)


def relative_to(outer: Window, window: Window) -> Window:
    """Return a window as seen from a larger one."""
    pairs = zip(window, outer, strict=True)
    return tuple(slice(part.start - by.start, part.stop - by.start) for part, by in pairs)


def shrink(values: NDArray[Any], steps: Steps) -> Floats:
    """Return the mean of each cell of `steps` entries; a step below 1 interpolates.

    >>> shrink(np.array([1, 3, 5, 7, 9]), (2,))
    array([2., 6., 9.], dtype=float32)
    """
    shape = grid_shape(values.shape[-len(steps) :], steps)
    for axis in range(-len(steps), 0):
        if steps[axis] != 1:
            values = _combine(values, axis, _box(values.shape[axis], steps[axis], shape[axis]))
    return values.astype(np.float32, copy=False)


def enlarge(values: NDArray[Any], steps: Steps, shape: Sequence[int]) -> Floats:
    """Undo `shrink`: interpolate between the centres of cells, at the entries of `shape`.

    >>> enlarge(np.array([0, 4]), (2,), (4,))
    array([0., 1., 3., 4.], dtype=float32)
    """
    for axis in range(-1, -len(steps) - 1, -1):  # the last axis is the slowest, so it goes first
        if steps[axis] != 1:
            values = _combine(values, axis, _box(values.shape[axis], 1 / steps[axis], shape[axis]))
    return values.astype(np.float32, copy=False)


def repeat(values: NDArray[Any], steps: Steps, shape: Sequence[int]) -> NDArray[Any]:
    """Give each entry of `shape` the value of the cell that holds its centre."""
    for axis in range(-1, -len(steps) - 1, -1):
        if steps[axis] != 1:
            cells = ((np.arange(shape[axis]) + 0.5) / steps[axis]).astype(np.intp)
            values = values.take(cells, axis, mode="clip")
    return values


def blur(values: NDArray[Any], sigmas: Steps) -> Floats:
    """Return the Gaussian mean around each entry, over the entries that exist."""
    for axis, sigma in enumerate(sigmas, -len(sigmas)):
        if sigma > 0.25 and values.shape[axis] > 1:
            values = _combine(values, axis, _bell(values.shape[axis], float(sigma)))
    return values.astype(np.float32, copy=False)


def blur_along(values: Floats, axis: int, sigma: float, out: Floats) -> None:
    """Blur along one axis into `out`, which after the first axis may be `values`; copy little."""
    taps = _bell(values.shape[axis], float(sigma))
    if axis == 0:
        out.fill(0)
        _weighted_sums(values.reshape(1, len(values), -1), *taps, out.reshape(1, len(out), -1))
        return
    for start in range(0, len(values), _SLAB):
        out[start : start + _SLAB] = _combine(values[start : start + _SLAB], axis, taps)


def blur_within_edges(values: Floats, resistance: Floats, sigmas: Steps) -> None:
    """Smooth `values`, whose last axis is not spatial, in place without crossing edges.

    This is the domain transform of Gastal and Oliveira (2011): a recursive filter for which the
    step from a cell to the next is `resistance` times as long.
    """
    for narrowing in (1, 2):  # the second pass hides the stripes of the first
        for axis, sigma in enumerate(sigmas):
            lines = (prod(resistance.shape[:axis]), resistance.shape[axis], -1)
            carried = np.exp(resistance * np.float32(-np.sqrt(2) * narrowing / sigma))
            _carry(values.reshape(*lines, values.shape[-1]), carried.reshape(lines))


def spread(total: int, count: int) -> NDArray[np.intp]:
    """Return at most `count` of the numbers below `total`, evenly spread.

    Multiples of the golden ratio fall in step with no row length.
    """
    if total <= count:
        return np.arange(total)
    offsets = np.arange(count) * 0.6180339887 % 1
    ends = np.arange(count + 1) * total // count
    return ends[:-1] + (offsets * np.diff(ends)).astype(np.intp)


def sample(where: Mask, count: int) -> NDArray[np.intp]:
    """Return the flat indices of at most `count` of the true cells, evenly spread."""
    cells = np.flatnonzero(where)
    return cells[spread(len(cells), count)]


def thinning(shape: Sequence[int], spacing: NDArray[np.float64], most: float) -> tuple[int, ...]:
    """Return the steps at which at most `most` cells are left, as near to cubes as can be."""
    steps, side = np.ones(len(shape), int), spacing.min()
    while prod(grid_shape(shape, steps)) > most:
        side += spacing.min()
        steps = np.maximum(1, np.rint(side / spacing)).astype(int)
    return tuple(steps.tolist())


def middles(shape: Sequence[int], steps: Sequence[int]) -> list[NDArray[np.intp]]:
    """Return the middle of each block of `steps` entries, along each axis."""
    pairs = zip(shape, steps, strict=True)
    return [np.minimum(np.arange(0, size, step) + step // 2, size - 1) for size, step in pairs]


def join(arrays: Sequence[NDArray[Any]], ndim: int, fill: float) -> NDArray[Any]:
    """Put arrays one after the other along the first of their last `ndim` axes, with gaps."""
    largest = np.max([array.shape for array in arrays], axis=0)
    padded: list[NDArray[Any]] = []
    for array in arrays:
        after = largest - array.shape
        after[-ndim] = _GAP * (len(padded) < len(arrays) - 1)
        padded.append(np.pad(array, [(0, n) for n in after], constant_values=fill))
    return np.concatenate(padded, axis=-ndim)


def softmax(scores: Floats) -> Floats:
    """Turn log probabilities, known but for a constant, into probabilities; in place."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def winners(members: Floats) -> Bytes:
    """Return ``members.argmax(axis=0)``, several times as fast and in a byte a cell."""
    best, winner = members[0].copy(), np.zeros(members.shape[1:], np.uint8)
    for k in range(1, len(members)):
        np.maximum(winner, (members[k] > best) * np.uint8(k), out=winner)
        np.maximum(best, members[k], out=best)
    return winner


@lru_cache(64)
def _box(size: int, step: float, count: int) -> Taps:
    width = max(step, 1)
    starts = ((np.arange(count) + 0.5) * step - width / 2)[:, np.newaxis]
    taps = ceil(width) + bool((starts % 1).any())
    sources = np.floor(starts) + np.arange(taps)
    overlaps = np.minimum(sources + 1, starts + width) - np.maximum(sources, starts)
    return _taps(sources, overlaps.clip(0), size)


@lru_cache(64)
def _bell(size: int, sigma: float) -> Taps:
    radius = min(int(2.5 * sigma + 0.5), size - 1)
    offsets = np.arange(-radius, radius + 1)
    sources = np.arange(size)[:, np.newaxis] + offsets
    return _taps(sources, np.exp(-0.5 * (offsets / sigma) ** 2), size)


def _taps(sources: NDArray[Any], weights: NDArray[Any], size: int) -> Taps:
    weights = weights * ((sources >= 0) & (sources < size)) + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    spare = [(0, 0), (0, -sources.shape[1] % _GROUP)]
    sources = np.pad(sources.clip(0, size - 1), spare, "edge")
    return sources.astype(np.uint32), np.pad(weights, spare).astype(np.float32)


def _combine(values: NDArray[Any], axis: int, taps: Taps) -> Floats:
    before, after = values.shape[:axis], values.shape[axis:][1:]
    lines = np.require(values, np.float32, ["C", "W"]).reshape(prod(before), -1, prod(after))
    # Along the last axis no sum can use vector instructions, so long ones are done transposed.
    is_transposed = prod(after) == 1 and taps[0].shape[1] > _GROUP
    if is_transposed:
        lines = _transposed(lines[..., 0])[np.newaxis]
    result = np.zeros((len(lines), len(taps[0]), lines.shape[2]), np.float32)
    _weighted_sums(lines, *taps, result)
    return (_transposed(result[0]) if is_transposed else result).reshape(*before, -1, *after)


def _transposed(matrix: Floats) -> Floats:
    result = np.empty(matrix.shape[::-1], np.float32)
    _transpose(matrix, result)
    return result


@kernel
def _transpose(matrix: Floats, result: Floats) -> None:
    """Copy a few rows at a time, so that both sides stay in the cache."""
    for top in range(0, len(matrix), _GROUP):
        rows, columns = matrix[top : top + _GROUP], result[:, top:]
        for j in range(matrix.shape[1]):
            for i in range(len(rows)):
                columns[j, i] = rows[i, j]


@float_kernel
def _weighted_sums(
    lines: Floats, sources: NDArray[np.uint32], weights: Floats, result: Floats
) -> None:
    """Add ``weights[i] @ lines[block, sources[i]]`` to ``result[block, i]``, four taps a pass."""
    count, taps = sources.shape
    blocks, _, depth = lines.shape
    for block in range(blocks):
        line, out = lines[block], result[block]
        for start in range(0, depth, _STRIP):
            length = _STRIP if start + _STRIP < depth else depth - start
            for i in range(count):
                for tap in range(0, taps, _GROUP):
                    at, by = _group(sources[i], tap), _group(weights[i], tap)
                    if depth == 1:  # setting up a loop would cost more than the sum
                        out[i, 0] += _dot(by, line, at, uint64(0))
                    else:
                        for step in range(length):
                            j = uint64(start + step)
                            out[i, j] += _dot(by, line, at, j)


@inline
def _group(taps: NDArray[Any], first: int) -> tuple[Any, ...]:
    return taps[first], taps[first + 1], taps[first + 2], taps[first + 3]


@inline
def _dot(by: tuple[Any, ...], line: Floats, at: tuple[Any, ...], j: int) -> Any:
    near = by[0] * line[at[0], j] + by[1] * line[at[1], j]
    return near + by[2] * line[at[2], j] + by[3] * line[at[3], j]


@float_kernel
def _carry(lines: Floats, carried: Floats) -> None:
    """Move each entry towards the one before it on axis 1, then towards the one after it."""
    blocks, size, width, depth = lines.shape
    for block in range(blocks):
        for turn in range(2 * size - 2):
            link = turn if turn < size - 1 else 2 * size - 3 - turn
            source, target = (link, link + 1) if turn < size - 1 else (link + 1, link)
            for j in range(width):
                share = carried[block, link, j]
                known, new = lines[block, source, j], lines[block, target, j]
                for f in range(depth):
                    new[f] += share * (known[f] - new[f])
