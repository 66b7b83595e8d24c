"""The exact Euclidean distance transform, one axis after another.

SciPy's finds the nearest pixel too, and takes five times as long.

References
----------
Felzenszwalb and Huttenlocher (2012), Distance transforms of sampled functions. Theory of
Computing 8, 415-428.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel

Floats = NDArray[np.float32]


def distance_transform(mask: NDArray[np.bool_], sides: NDArray[Any]) -> Floats:
    """Return the distance from the nearest pixel outside `mask`; infinite if there is none.

    >>> distance_transform(np.array([[False, True], [True, True]]), np.array([3, 4]))
    array([[0., 4.],
           [3., 5.]], dtype=float32)
    """
    result = np.empty(mask.shape, np.float32)
    rows = len(mask), prod(mask.shape[1:])
    _scan(
        np.require(mask, bool, ["C", "W"]).reshape(rows), np.float32(sides[0]), result.reshape(rows)
    )
    np.square(result, out=result)
    for axis in range(1, mask.ndim):
        lines = result.reshape(prod(mask.shape[:axis]), mask.shape[axis], -1)
        _lower_envelope(lines, float(sides[axis]), *np.empty((3, mask.shape[axis] + 1)))
    return np.sqrt(result, out=result)


@kernel
def _scan(mask: NDArray[np.bool_], side: np.float32, out: Floats) -> None:
    """Fill in the distances along the first axis alone, going down and then up."""
    zero, one, endless = np.float32(0), np.float32(1), np.float32(np.inf)
    for x in range(out.shape[1]):
        out[0, x] = endless if mask[0, x] else zero
    for y in range(1, len(out)):
        before, own, inside = out[y - 1], out[y], mask[y]
        for x in range(len(own)):
            own[x] = before[x] + one if inside[x] else zero
    for y in range(len(out) - 2, -1, -1):
        after, own = out[y + 1], out[y]
        for x in range(len(own)):
            own[x] = min(own[x], after[x] + one)
    for y in range(len(out)):
        for x in range(out.shape[1]):
            out[y, x] *= side


@kernel
def _lower_envelope(
    squares: Floats,
    side: float,
    apex: NDArray[np.float64],
    height: NDArray[np.float64],
    begins: NDArray[np.float64],
) -> None:
    """Give each entry along axis 1 the least of the parabolas that stand on all entries.

    Those that are lowest somewhere are kept in order: where each has its `apex`, its `height` at
    the line's start, and where it `begins` to be the lowest. A 0 between two others is of no use.
    """
    blocks, size, depth = squares.shape
    for block in range(blocks):
        for column in range(depth):
            line, top = squares[block, :, column], -1
            for x in range(size):
                if (
                    line[x] == np.inf
                    or line[max(x - 1, 0)] + line[x] + line[min(x + 1, size - 1)] == 0
                ):
                    continue
                at = x * side
                own, meeting = line[x] + at * at, -np.inf
                while top >= 0:
                    meeting = (own - height[top]) / (2 * (at - apex[top]))
                    if meeting > begins[top]:
                        break
                    top -= 1
                top += 1
                apex[top], height[top], begins[top] = at, own, meeting
            begins[top + 1], lowest = np.inf, 0
            for x in range(size if top >= 0 else 0):
                if line[x] > 0:
                    at = x * side
                    while begins[lowest + 1] < at:
                        lowest += 1
                    line[x] = height[lowest] + at * (at - 2 * apex[lowest])
