"""Resampling and smoothing, between pixels and the coarser cells on which classes are learned.

Every function works on the last axes of its array, so that classes may come first.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, kernel, uint64
from .._core.convolution import GROUP, IDENTITY, as_floats, correlate, gaussian, weighted_sum
from .._core.inputs import Window
from .._core.threads import spans, thread_map

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Steps = Sequence[float] | NDArray[Any]  # a number for each axis
Mask = NDArray[np.bool_]

_TRUNCATE = 2.5  # deviations of a Gaussian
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
            values = _resample(values, axis, steps[axis], shape[axis])
    return values.astype(np.float32, copy=False)


def enlarge(
    values: NDArray[Any], steps: Steps, shape: Sequence[int], out: NDArray[Any] | None = None
) -> Floats:
    """Undo `shrink`: interpolate between the centres of cells, at the entries of `shape`.

    `out` must be contiguous. If it holds bytes, the values are rounded down.

    >>> enlarge(np.array([0, 4]), (2,), (4,))
    array([0., 1., 3., 4.], dtype=float32)
    """
    axes = [axis for axis in range(-len(steps), 0) if steps[axis] != 1]
    for axis in axes[::-1]:  # the last axis is the slowest, so it goes first
        target = out if axis == axes[0] else None
        values = _resample(values, axis, 1 / steps[axis], shape[axis], target)
    if out is not None and not axes:
        out[...] = values
    return values.astype(np.float32, copy=False) if out is None else out


def repeat(values: NDArray[Any], steps: Steps, shape: Sequence[int]) -> NDArray[Any]:
    """Give each entry of `shape` the value of the cell that holds its centre."""
    for axis in range(-1, -len(steps) - 1, -1):
        if steps[axis] != 1:
            cells = ((np.arange(shape[axis]) + 0.5) / steps[axis]).astype(np.intp)
            values = values.take(cells, axis, mode="clip")
    return values


def blur(values: NDArray[Any], sigmas: Steps, out: Floats | None = None) -> Floats:
    """Return the Gaussian mean around each entry, over the entries that exist."""
    weights = [
        gaussian(float(sigma), min(_TRUNCATE, (size - 1) / sigma)) if sigma > 0.25 else IDENTITY
        for size, sigma in zip(values.shape[-len(sigmas) :], sigmas, strict=True)
    ]
    return correlate(values, weights, reflect=False, out=out)


def blur_within_edges(values: Floats, resistance: Floats, sigmas: Steps) -> None:
    """Smooth `values`, whose last axis is not spatial, in place without crossing edges.

    This is the domain transform of Gastal and Oliveira (2011): a recursive filter for which the
    step from a cell to the next is `resistance` times as long.
    """
    for narrowing in (1, 2):  # the second pass hides the stripes of the first
        for axis, sigma in enumerate(sigmas):
            lines = (prod(resistance.shape[:axis]), resistance.shape[axis], -1)
            carried = np.exp(resistance * np.float32(-np.sqrt(2) * narrowing / sigma))
            arrays = values.reshape(*lines, values.shape[-1]), carried.reshape(lines)
            count = resistance.size // lines[1]
            thread_map(partial(_carry_lines, *arrays), spans(count, values.size // count // 8))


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


def _resample(
    values: NDArray[Any], axis: int, step: float, count: int, out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Return `count` means along an axis, each over `step` entries or, at least, one."""
    before, after = values.shape[:axis], values.shape[axis:][1:]
    out = np.empty((*before, count, *after), np.float32) if out is None else out
    lines, row = as_floats(values).reshape(prod(before), -1), np.empty(prod(after), np.float32)
    _box_means(
        lines, *_box(values.shape[axis], step, count), row, out.reshape(len(lines), count, -1)
    )
    return out


@lru_cache(256)
def _box(size: int, step: float, count: int) -> tuple[NDArray[np.intp], Floats, int]:
    """Return each mean's entries and their weights, in whole groups, and how many of them count."""
    width = max(step, 1)
    starts = ((np.arange(count) + 0.5) * step - width / 2)[:, np.newaxis]
    used = ceil(width) + bool((starts % 1).any())
    taps = np.arange(used + -used % GROUP)
    sources = np.floor(starts) + np.minimum(taps, used - 1)
    overlaps = np.maximum(np.minimum(sources + 1, starts + width) - np.maximum(sources, starts), 0)
    weights = (overlaps * ((sources >= 0) & (sources < size)) + 1e-12) * (taps < used)
    weights /= weights.sum(axis=1, keepdims=True)
    return sources.clip(0, size - 1).astype(np.intp), weights.astype(np.float32), used


@kernel
def _box_means(
    lines: Floats,
    sources: NDArray[np.intp],
    weights: Floats,
    used: int,
    row: Floats,
    out: NDArray[Any],
) -> None:
    """Fill ``out[block, i]`` with ``weights[i]`` times the rows ``sources[i]`` of each block."""
    blocks, count, depth = out.shape
    for block in range(blocks):
        line, means = lines[block], out[block]
        if depth > 1:
            for i in range(count):
                weighted_sum(line, 0, sources[i], depth, weights[i], row)
                for j in range(depth):
                    means[i, j] = row[j]
        elif used == 2:  # setting up a loop would cost more than an interpolation
            for i in range(count):
                first, second = line[uint64(sources[i, 0])], line[uint64(sources[i, 1])]
                means[i, 0] = weights[i, 0] * first + weights[i, 1] * second
        else:
            for i in range(count):
                total = np.float32(0)
                for tap in range(used):
                    total += weights[i, tap] * line[uint64(sources[i, tap])]
                means[i, 0] = total


def _carry_lines(values: Floats, carried: Floats, span: slice) -> None:
    _carry(values, carried, span.start, span.stop)


@float_kernel
def _carry(values: Floats, carried: Floats, start: int, stop: int) -> None:
    """Move each entry towards the one before it on axis 1, then towards the one after it.

    Only the lines from `start` to `stop` are done, which are counted over axes 0 and 2.
    """
    _, size, width, depth = values.shape
    for block in range(start // width, (stop + width - 1) // width):
        for turn in range(2 * size - 2):
            link = turn if turn < size - 1 else 2 * size - 3 - turn
            source, target = (link, link + 1) if turn < size - 1 else (link + 1, link)
            for j in range(max(start - block * width, 0), min(stop - block * width, width)):
                share = carried[block, link, j]
                known, new = values[block, source, j], values[block, target, j]
                for f in range(depth):
                    new[f] += share * (known[f] - new[f])
