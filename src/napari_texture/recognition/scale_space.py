"""An image blurred more and more, by the undecimated B3-spline transform ("à trous").

Pixels that are NaN stay so and count for nothing. A volume is blurred within the planes of its
last two axes.
"""

import numpy as np

from .._core.compiling import float_kernel
from .layout import Singles

_TAPS = np.array([1, 4, 6, 4, 1], np.float32)


def scale_space(values: Singles, count: int) -> list[Singles]:
    """Return `values` as planes, and `count` blurred copies, each blurred about twice as far."""
    levels = [np.ascontiguousarray(values, np.float32).reshape(-1, *values.shape[-2:])]
    for step in (2**octave for octave in range(count)):
        total, weight = np.zeros((2, values.shape[-1] + 4 * step), np.float32)
        levels.append(np.empty_like(levels[0]))
        _blur(levels[-2], step, total, weight, levels[-1])
    return levels


@float_kernel
def _blur(planes: Singles, step: int, total: Singles, weight: Singles, out: Singles) -> None:
    """Smooth each plane with binomial taps `step` apart, over the pixels that are not NaN.

    `total` and `weight` hold a row's sums down the columns, between margins of ``2 * step`` zeros.
    """
    _, height, width = planes.shape
    zero = np.float32(0)
    for plane in range(len(planes)):
        for y in range(height):
            sums, shares = total[2 * step :], weight[2 * step :]
            for x in range(width):
                sums[x] = shares[x] = zero
            for k in range(5):
                if 0 <= y + (k - 2) * step < height:
                    row, tap = planes[plane, y + (k - 2) * step], _TAPS[k]
                    for x in range(width):
                        sums[x] += tap * row[x] if row[x] == row[x] else zero
                        shares[x] += tap if row[x] == row[x] else zero
            row, result = planes[plane, y], out[plane, y]
            for x in range(width):
                value = share = zero
                for k in range(5):
                    value += _TAPS[k] * total[np.uint64(x + k * step)]
                    share += _TAPS[k] * weight[np.uint64(x + k * step)]
                result[x] = value / share if row[x] == row[x] else row[x]
