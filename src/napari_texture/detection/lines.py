"""Scratches: thin straight lines, which may be too faint to see in any one pixel.

The best test for a known signal in Gaussian noise is the matched filter: divide the image's
spectrum by the noise's, and sum along the signal. Here the noise is the texture, whose spectrum is
measured by Welch's method. Each direction's sums are compared with those of the same direction,
nearby and everywhere, so that threads and lamellae are no scratches. A volume is searched in its
planes along each pair of axes.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, special

from .._core.compiling import float_kernel, kernel
from ..segmentation.grids import Floats, Mask, blur, enlarge, sample, shrink
from .surface import Surface

# Lengths are in pixels. All were chosen on scratches planted in homogeneous Brodatz pages.
_LENGTH, _WIDTH = 60, 0.75  # the width is a Gaussian's
_SLOPES = np.tan(np.linspace(-np.pi / 4, np.pi / 4, 36, endpoint=False))  # also for the transpose
_STRIDE = 8  # rows between the middles of the lines that are tried
_WINDOW, _WINDOWS = 32, 1000  # in which the spectrum is measured, and their number
_NOISE = 0.2  # of the variance; added to the spectrum, so that no empty band is amplified
_NEARBY, _BLOCK = 48.0, 16
_EVERYWHERE = 0.1  # the weight of the whole image in the local variance of the sums
_TAIL = 0.005  # the share of ordinary sums that lie beyond the unit of the scores
_LIMIT = 2.7  # in that unit
_FAINTEST = 0.7  # of the limit; fainter lines are not drawn
_APART = 5  # a line this near to a stronger one is its side lobe
_SAMPLE_SIZE = 2**13
_LEVELS = 512


def line_scores(surface: Surface) -> Floats:
    """Return for each pixel a score that reaches 1 on a scratch, and is 0 off any line."""
    scores = np.zeros(surface.valid.shape, np.float32)
    long_axes = [axis for axis, size in enumerate(surface.valid.shape) if size >= _LENGTH]
    if len(long_axes) < 2:
        return scores
    levels = _levels(surface)
    for axes in combinations(long_axes, 2):
        usual = _planes(surface.usual, axes)
        residual = _whitened(_planes(levels, axes), usual) * _planes(surface.weights, axes)
        target = np.moveaxis(scores, axes, (-2, -1))
        steep = _steep_lines(residual, usual, _SLOPES)
        flat = _steep_lines(_planes(residual, (2, 1)), _planes(usual, (2, 1)), -_SLOPES)
        np.maximum(steep, flat.swapaxes(1, 2), out=steep)
        np.maximum(target, steep.reshape(target.shape), out=target)
    return scores


def _planes(values: NDArray[Any], axes: tuple[int, int]) -> NDArray[Any]:
    moved = np.moveaxis(values, axes, (-2, -1))
    return np.ascontiguousarray(moved).reshape(-1, *moved.shape[-2:])


def _levels(surface: Surface) -> Floats:
    """Return the mean of the standardised grey levels and their normal scores; 0 where missing.

    The scores make a rare level stand out even where it is close to a common one, as white is
    on a bright texture.
    """
    bins = ((surface.planes[0] + 0.5) * ((_LEVELS - 1) / 2)).astype(np.int16)
    counts = np.bincount(bins[surface.usual], minlength=_LEVELS)
    shares, levels = counts / counts.sum(), np.arange(_LEVELS)

    def standardised(values: NDArray[Any]) -> NDArray[Any]:
        values = values - shares @ values
        return values / np.sqrt(shares @ np.square(values) + 1e-3)

    normal = special.ndtri((shares.cumsum() - shares / 2).clip(1e-4, 1 - 1e-4))
    table = standardised(standardised(levels) + normal).astype(np.float32)
    return table[bins] * surface.valid


def _whitened(planes: Floats, usual: Mask) -> Floats:
    """Filter the planes with a line's profile over the spectrum of their `usual` part."""
    half, taper = _WINDOW // 2, np.hanning(_WINDOW + 2)[1:-1].astype(np.float32)
    taper = np.outer(taper, taper)
    windows = sliding_window_view(planes, taper.shape, (1, 2))[:, ::half, ::half]
    middles = usual[:, half::half, half::half][:, : windows.shape[1], : windows.shape[2]]
    chosen = sample(middles if middles.any() else ~middles, _WINDOWS)
    spectra = fft.rfft2(windows[np.unravel_index(chosen, middles.shape)] * taper)
    power = np.square(np.abs(spectra)).mean(axis=0) / np.square(taper).sum()
    taps = blur(fft.fftshift(fft.irfft2(1 / (power + _NOISE))), (_WIDTH, _WIDTH))
    height, width = planes.shape[1:]
    padded = [fft.next_fast_len(size + half, real=True) for size in (height, width)]
    spectrum = fft.rfft2(planes, padded)
    spectrum *= fft.rfft2(taps, padded)
    filtered: Floats = fft.irfft2(spectrum, padded, overwrite_x=True)
    return filtered[:, half : half + height, half : half + width]


def _steep_lines(residual: Floats, usual: Mask, slopes: NDArray[np.float64]) -> Floats:
    """Return the score of the best line through each pixel, of those with these `slopes`."""
    scores = np.zeros_like(residual)
    height, width = residual.shape[1:]
    sums = np.empty(residual[:, ::_STRIDE].shape, np.float32)
    ordinary = sample(usual[:, ::_STRIDE], _SAMPLE_SIZE)
    if not len(ordinary):
        return scores
    tail = int(_TAIL * len(ordinary))
    running = np.empty(width + height, np.float32)
    blocks = _BLOCK // _STRIDE, _BLOCK
    cover = blur(shrink(residual[:, ::_STRIDE] != 0, blocks), [_NEARBY / _BLOCK] * 2) + 1e-3
    for slope in slopes:
        shifts = np.rint(np.arange(height) * slope).astype(np.intp)
        shifts = shifts.max() - shifts
        reach = int(_LENGTH / np.hypot(1, slope)) // 2
        _sum_lines(residual, shifts, reach, running, sums)
        variance = blur(shrink(np.square(sums), blocks), [_NEARBY / _BLOCK] * 2) / cover
        variance += _EVERYWHERE * np.square(sums.ravel()[ordinary]).mean() + 1e-3
        ratios = sums * enlarge(variance**-0.5, blocks, sums.shape[1:])
        ordered = np.sort(ratios.ravel()[ordinary])
        middle = ordered[len(ordered) // 2]
        dark, bright = _LIMIT * np.maximum(np.abs(ordered[[tail, -1 - tail]] - middle), 1.0)
        ratios -= middle
        _draw_lines(residual, shifts, reach, ratios, dark, bright, scores)
    return scores


@float_kernel
def _sum_lines(
    planes: Floats, shifts: NDArray[np.intp], reach: int, running: Floats, sums: Floats
) -> None:
    """Sum along the line through each pixel of every `_STRIDE`-th row, `reach` rows each way.

    Pixels with the same ``x + shifts[y]`` lie on one line, and `running` holds its sum so far.
    """
    count, height, width = planes.shape
    for plane in range(count):
        for x in range(len(running)):
            running[x] = 0
        for y in range(-reach, height):
            if y + reach < height:
                row, out = planes[plane, y + reach], running[shifts[y + reach] :]
                for x in range(width):
                    out[x] += row[x]
            if y >= 0 and y % _STRIDE == 0:
                row, out = running[shifts[y] :], sums[plane, y // _STRIDE]
                for x in range(width):
                    out[x] = row[x]
            if y >= reach:
                row, out = planes[plane, y - reach], running[shifts[y - reach] :]
                for x in range(width):
                    out[x] -= row[x]


@kernel
def _draw_lines(
    planes: Floats,
    shifts: NDArray[np.intp],
    reach: int,
    ratios: Floats,
    dark: float,
    bright: float,
    scores: Floats,
) -> None:
    """Raise `scores` to that of each strong line, on the stretch of it that holds the evidence.

    That stretch has the largest sum of what exceeds half of the line's mean (Kadane's algorithm).
    """
    count, height, width = planes.shape
    for plane in range(count):
        for middle in range(0, height, _STRIDE):
            row = ratios[plane, middle // _STRIDE]
            for x in range(width):
                if -_FAINTEST * dark < row[x] < _FAINTEST * bright:
                    continue
                is_peak = True
                for other in range(max(0, x - _APART), min(width, x + _APART + 1)):
                    is_peak &= abs(row[other]) <= abs(row[x])
                if not is_peak:
                    continue
                line, sign = x + shifts[middle], 1 if row[x] > 0 else -1
                top, bottom = max(0, middle - reach), min(height, middle + reach + 1)
                total = 0.0
                for y in range(top, bottom):
                    if 0 <= line - shifts[y] < width:
                        total += sign * planes[plane, y, line - shifts[y]]
                start = first = last = top
                best = run = 0.0
                for y in range(top, bottom):
                    if run <= 0:
                        start, run = y, 0.0
                    if 0 <= line - shifts[y] < width:
                        run += sign * planes[plane, y, line - shifts[y]] - total / (4 * reach)
                    if run > best:
                        best, first, last = run, start, y + 1
                score = row[x] / bright if sign > 0 else -row[x] / dark
                for y in range(first, last):
                    at = line - shifts[y]
                    for beside in range(max(0, at - 1), min(width, at + 2)):
                        scores[plane, y, beside] = max(scores[plane, y, beside], score)
