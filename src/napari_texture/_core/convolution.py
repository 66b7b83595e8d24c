"""Separable filters on float32 arrays, several times as fast as those of `scipy.ndimage`.

SciPy copies every line to a buffer of doubles and sums one entry at a time. Here a sum runs over
whole rows, in vector instructions, and two axes are filtered in one pass while a row is in the
cache. No sum is reordered, so an entry's value does not depend on where in the array it lies.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import inline, kernel, uint64

Floats = NDArray[np.float32]
Weights = tuple[float, ...]
"""An odd number of weights, of which the middle one is the entry's own."""

IDENTITY: Weights = (1.0,)

GROUP = 4
"""The taps that `weighted_sum` adds in one pass."""

_STRIP = 2048  # entries of a sum, which stay in the cache from pass to pass


@lru_cache(256)
def gaussian(sigma: float, truncate: float = 4.0) -> Weights:
    """Return the weights of a Gaussian, out to `truncate` deviations."""
    radius = int(truncate * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    return tuple((weights / weights.sum()).tolist())


def correlate(
    values: NDArray[Any],
    weights: Sequence[Weights],
    *,
    reflect: bool = True,
    out: Floats | None = None,
) -> Floats:
    """Filter each of the last axes with its `weights`, as `scipy.ndimage.correlate1d` would.

    Unless the array is to `reflect` at its ends, each result is the weighted mean of the entries
    that exist. `out` must be contiguous, and apart from `values`.

    >>> correlate(np.array([0, 0, 4, 8]), [(0.25, 0.5, 0.25)])
    array([0., 1., 4., 7.], dtype=float32)
    """
    source = as_floats(values)
    result = np.empty(source.shape, np.float32) if out is None else out
    # A leading axis of one entry lets the first axis be the second of a pair.
    shape, each = (1, *source.shape), [*[IDENTITY] * (1 + source.ndim - len(weights)), *weights]
    pairs: list[int] = []  # the first axis of each
    for axis in range(source.ndim, 0, -1):
        if each[axis] != IDENTITY and axis not in pairs and source.size:
            pairs.append(axis - 1)
    if not pairs:
        result[...] = source
    for axis in pairs:
        target = result if axis == pairs[-1] else np.empty_like(result)
        blocks, depth = (prod(shape[:axis]), shape[axis], -1), prod(shape[axis + 2 :])
        down, across = _taps(each[axis]), _taps(each[axis + 1])
        row = np.zeros((shape[axis + 1] + len(each[axis + 1])) * depth, np.float32)
        scratch: Any = row, *map(np.empty_like, down)
        lines, filtered = source.reshape(blocks), target.reshape(blocks)
        _filter(lines, filtered, *down, *across, depth, reflect, *scratch)
        source = target
    return result


def box_mean(values: NDArray[Any], size: Sequence[int] | int) -> Floats:
    """Return what `scipy.ndimage.uniform_filter` does for a box of odd `size`."""
    return correlate(values, [(1 / n,) * n for n in np.broadcast_to(size, values.ndim).tolist()])


def box_extreme(choose: np.ufunc, values: NDArray[Any], size: Sequence[int] | int) -> NDArray[Any]:
    """Return the `numpy.minimum` or `numpy.maximum` of a box of odd `size` around each entry.

    >>> box_extreme(np.maximum, np.array([0, 0, 0, 5, 0, 0, 1]), 3)
    array([0, 0, 5, 5, 5, 1, 1])
    """
    result, spare = values.copy(), np.empty(values.shape, values.dtype)
    for axis, side in enumerate(np.broadcast_to(size, values.ndim).tolist()):
        reach = 0
        while reach < side // 2:  # each round doubles it
            step = min(reach + 1, side // 2 - reach)
            known, wider = result.swapaxes(0, axis), spare.swapaxes(0, axis)
            wider[:step] = known[:step]
            choose(known[step:], known[:-step], out=wider[step:])
            choose(wider[:-step], known[step:], out=wider[:-step])
            result, spare, reach = spare, result, reach + step
    return result


def as_floats(values: NDArray[Any]) -> Floats:
    """Return the values as the one type of array for which kernels are compiled."""
    floats = np.ascontiguousarray(values, np.float32)
    return floats if floats.flags.writeable else floats.copy()


@lru_cache(256)
def _taps(weights: Weights) -> tuple[NDArray[np.intp], Floats]:
    """Return offsets and their weights in whole groups, with opposite offsets side by side.

    So a mirrored array has exactly the mirrored result.
    """
    radius = len(weights) // 2
    offsets = [side * away for away in range(radius, 0, -1) for side in (-1, 1)] + [0]
    spare = [0] * (-len(offsets) % GROUP)
    factors = [weights[radius + offset] for offset in offsets]
    return np.array(offsets + spare), np.array(factors + spare, np.float32)


@kernel
def _filter(
    source: Floats,
    out: Floats,
    down: NDArray[np.intp],
    down_weights: Floats,
    across: NDArray[np.intp],
    across_weights: Floats,
    depth: int,
    reflect: bool,
    row: Floats,
    rows: NDArray[np.intp],
    weights: Floats,
) -> None:
    """Filter each block down its rows and then across them, where `depth` entries are one step.

    `row` holds a row that was filtered downwards, between margins that are reflected or stay 0.
    """
    blocks, height, length = source.shape
    width, radius = length // depth, -across[0]
    for block in range(blocks):
        flat = source[block].reshape(-1)
        for y in range(height):
            gain = np.float32(1) if reflect else _gain(y, height, down, down_weights)
            for tap in range(len(down)):
                rows[tap] = _reflected(y + down[tap], height)
                weights[tap] = gain * down_weights[tap] * (reflect or rows[tap] == y + down[tap])
            weighted_sum(flat, 0, rows, length, weights, row[radius * depth :][:length])
            for place in range(2 * radius if reflect else 0):
                x = place - radius + (width if place >= radius else 0)
                copy, own = (radius + x) * depth, (radius + _reflected(x, width)) * depth
                for i in range(depth):
                    row[uint64(copy + i)] = row[uint64(own + i)]
            weighted_sum(row, radius * depth, across, depth, across_weights, out[block, y])
        for x in range(0 if reflect else width):
            if not radius <= x < width - radius:
                gain = _gain(x, width, across, across_weights)
                for y in range(height):
                    entries = out[block, y, x * depth :]
                    for i in range(depth):
                        entries[i] *= gain


@inline
def _reflected(at: int, size: int) -> int:
    if not 0 <= at < size:
        at %= 2 * size
    return min(at, 2 * size - 1 - at)


@inline
def _gain(at: int, size: int, offsets: NDArray[np.intp], weights: Floats) -> np.float32:
    """Return the factor that makes up for the taps beyond the ends."""
    missing = 0.0
    for tap in range(len(offsets)):
        missing += weights[tap] * (not 0 <= at + offsets[tap] < size)
    return np.float32(1 / (1 - missing))


@kernel
def weighted_sum(
    flat: Floats, origin: int, taps: NDArray[np.intp], step: int, weights: Floats, out: Floats
) -> None:
    """Fill `out` with the weighted sum of the runs of `flat` from ``origin + taps * step`` on.

    The taps must come in whole groups.
    """
    for done in range(0, len(out), _STRIP):
        sums, first = out[done : done + _STRIP], origin + done
        for i in range(len(sums)):
            sums[i] = 0
        for tap in range(0, len(taps), GROUP):
            a, b = uint64(first + step * taps[tap]), uint64(first + step * taps[tap + 1])
            c, d = uint64(first + step * taps[tap + 2]), uint64(first + step * taps[tap + 3])
            p, q, r, s = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
            for i in range(len(sums)):
                j = uint64(i)
                sums[j] += (p * flat[a + j] + q * flat[b + j]) + (r * flat[c + j] + s * flat[d + j])
