"""The default descriptor's spectrum: how periodic a texture is, which no local pattern shows.

The measures are taken on a few tapered windows and averaged, so they do not change with the size of
the image. They come from the gradient, in which the edge of a mask leaves no step.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .layout import OCTAVES, Singles
from .pooling import PixelSample

_SIDE = 128  # of a window, in pixels
_WINDOWS = 4  # in each half
_SHORTEST_PERIOD = 2.4  # pixels, in the middle of the first band
_PEAKS = [0, 5, 23]  # the ranks up to which the power is summed
_NOISE = 1e-4  # power of the gradient, in squared deviations, below which a band is flat


class _Band(NamedTuple):
    """An octave of frequencies: their flat indices, and even harmonics of their directions."""

    frequencies: NDArray[np.intp]
    harmonics: NDArray[np.complex64]


def spectrum_tables(
    planes: Singles, aspect: float, deviation: float, sample: PixelSample
) -> Singles:
    """Summarise two bands of each octave, in each half. Pixels that are NaN count for nothing."""
    ranks = np.linspace(0, len(sample.pixels), 4 * _WINDOWS + 1)[1::2].astype(int)
    power = np.stack([_periodogram(planes, aspect, pixel) for pixel in sample.pixels[ranks]])
    power = power / deviation**2 + _NOISE
    measures = np.stack([_measures(power, band) for band in _bands(aspect)], axis=1)
    return measures.reshape(2, _WINDOWS, OCTAVES, -1).mean(axis=1)


def _periodogram(planes: Singles, aspect: float, pixel: int) -> Singles:
    """Return the gradient's power at each frequency, in the window nearest to a pixel."""
    plane, *centre = np.unravel_index(pixel, planes.shape)
    top, left = np.clip(np.subtract(centre, _SIDE // 2), 0, np.subtract(planes.shape[1:], _SIDE))
    top, left = max(top, 0), max(left, 0)
    window = planes[plane, top : top + _SIDE, left : left + _SIDE]
    down, across = np.diff(window, axis=0) / aspect**0.5, np.diff(window, axis=1) * aspect**0.5
    # As one complex field, both slopes need one transform.
    gradient = (across[1:] + across[:-1] + 1j * (down[:, 1:] + down[:, :-1])) / 2
    taper = np.sqrt(np.outer(*(np.hanning(n + 2)[1:-1] for n in gradient.shape)), dtype=np.float32)
    taper *= ~np.isnan(gradient)
    spectrum = fft.fft2(np.nan_to_num(gradient) * taper, (_SIDE, _SIDE))
    return np.abs(spectrum).ravel() ** 2 / max(float((taper**2).sum()), 1)


def _measures(power: Singles, band: _Band) -> Singles:
    """Return a band's power, its concentration in peaks, and its 2- to 8-fold directional order."""
    power = power[:, band.frequencies]
    mean = power.mean(axis=1)
    relative = power / mean[:, np.newaxis]
    logarithms, count = np.log(relative), len(band.frequencies)
    peaks = np.sort(relative)[:, : -_PEAKS[-1] - 2 : -1].cumsum(axis=1).take(_PEAKS, 1, mode="clip")
    return np.column_stack(
        [
            0.075 * np.log(mean),
            0.1 * np.log((relative**2).mean(axis=1)),
            0.1 * logarithms.mean(axis=1),  # the spectral flatness
            0.1 * (relative * logarithms).mean(axis=1),  # the entropy's deficit
            0.3 * peaks / count,
            0.3 * np.abs(relative @ band.harmonics) / count,
        ]
    )


@lru_cache(maxsize=8)
def _bands(aspect: float) -> list[_Band]:
    """Return the bands, half an octave apart, for pixels `aspect` times as high as wide."""
    steps = fft.fftfreq(_SIDE)
    frequencies = (steps * aspect**0.5 + 1j * steps[:, np.newaxis] / aspect**0.5).ravel()
    octaves = -np.log2(np.abs(frequencies) * _SHORTEST_PERIOD + 1e-9)
    bands = []
    for middle in np.arange(2 * OCTAVES) / 2:
        offsets = np.abs(octaves - middle)
        # A real image's spectrum is symmetric, so half of it is enough.
        offsets[(frequencies.imag < 0) | (frequencies.imag == 0) & (frequencies.real < 0)] = np.inf
        chosen = np.flatnonzero(offsets <= max(0.5, offsets.min()))
        angles = np.outer(np.angle(frequencies[chosen]), [2, 4, 6, 8])
        bands.append(_Band(chosen, np.exp(1j * angles).astype(np.complex64)))
    return bands
