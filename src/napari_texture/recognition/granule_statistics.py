"""Granule statistics: a texture as the amount of contrast at each scale of the sieve.

A granule image is the difference between the image sieved to two successive areas. Turning an image
changes no area, so moments of the granule images are invariant to rotation (section 2; the paper
does not number its formulas). The variants that ignore a zoom, and that heed direction, work out
the two suggestions of its section 4.

- `sieve`: the M-sieve at the areas 1, 2, 3, 5, ..., 251 gives ten granule images. Each gives the
  mean and deviation of its magnitude, in units of the image's deviation, and its skewness.
- `sieve-zoom` goes on to 1321. A zoom shifts the statistics along the areas, so the distance is the
  least, over shifts of up to five bands, between the bands that overlap.
- `sieve-1d` sieves the digital lines of each direction, at the lengths 1, 2, 3, 4, 6, ..., 45.

References
----------
Southam and Harvey, Compact rotation-invariant texture classification.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.inputs import Image
from .._core.progress import Progress, in_turn, silent
from ..morphology.sieve import SCALES, sieve
from .metrics import Floats, euclidean
from .region import quantised

DIRECTIONS = (0.0, 45.0, 90.0, 135.0)
LENGTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45)
ZOOM_SCALES = (*SCALES, 437, 760, 1321)
_AMPLITUDES = np.arange(-255.0, 256.0)


def sieve_descriptor(scales: Sequence[int], image: Image, progress: Progress) -> Floats:
    """Return the `granule_statistics` of an image's quantised luminance."""
    return granule_statistics(quantised(image), scales, progress)


def granule_statistics(
    grey: Image, scales: Sequence[int] = SCALES, progress: Progress = silent
) -> Floats:
    """Return three rows, with a column for each granule image between the `scales`.

    They are the mean and the deviation of the granules' magnitude, in units of the image's
    deviation, and the skewness of their signed values (section 2).
    """
    shares = _amplitude_shares(grey, scales, progress)
    unit = (grey.grey if grey.valid is None else grey.grey[grey.valid]).std() or 1.0
    mean = shares @ np.abs(_AMPLITUDES)
    deviation = np.sqrt(np.maximum(shares @ _AMPLITUDES**2 - mean**2, 0))
    centred = _AMPLITUDES - (shares @ _AMPLITUDES)[:, np.newaxis]
    second, third = ((shares * centred**power).sum(axis=1) for power in (2, 3))
    skewness = np.divide(third, second**1.5, out=np.zeros_like(third), where=second > 0)
    return np.stack([mean / unit, deviation / unit, skewness])


def directional_descriptor(
    image: Image, progress: Progress, directions: Sequence[float] = DIRECTIONS
) -> Floats:
    """Return `granule_statistics` of the one-dimensional sieve along each direction."""
    if np.ndim(directions) != 1 or len(directions) == 0 or not np.isfinite(directions).all():
        raise ValueError(f"directions must list one or more angles in degrees, not {directions!r}.")
    grey, turns = quantised(image), in_turn(directions, progress)
    return np.stack([granule_statistics(_scan_lines(grey, a), LENGTHS, p) for a, p in turns])


class ZoomMetric:
    """The distance between granule statistics at the zoom that makes them most alike.

    The scales are even in their logarithm, so a zoom shifts the statistics along them. This is the
    least root mean square difference, over the shifts, of the bands that then overlap.
    """

    _WIDEST_SHIFT = 5  # bands: a zoom of 4

    def __init__(self, reference: Floats) -> None:
        self._scale = np.ones(3)
        deviation = self.embed(reference).reshape(-1, 3).std(axis=0)
        self._scale = np.where(deviation > 0, deviation, 1.0)

    def embed(self, vectors: Floats) -> Floats:
        """Compress and scale each statistic alike in all bands, and order them band by band."""
        mean, deviation, skewness = np.split(vectors, 3, axis=1)
        bands = np.stack([np.abs(mean) ** 0.5, np.abs(deviation) ** 0.5, np.arcsinh(skewness)], 2)
        return (bands / self._scale).reshape(len(vectors), -1)

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the distances."""
        least = np.full((len(points), len(others)), np.inf)
        for shift in range(-self._WIDEST_SHIFT, self._WIDEST_SHIFT + 1):
            start, other_start = 3 * max(shift, 0), 3 * max(-shift, 0)
            overlap = points.shape[1] - start - other_start
            apart = euclidean(points[:, start:][:, :overlap], others[:, other_start:][:, :overlap])
            np.minimum(least, apart / overlap**0.5, out=least)
        return least


def _amplitude_shares(grey: Image, scales: Sequence[int], progress: Progress) -> Floats:
    """Return the share of the 8-bit pixels at each amplitude, a row a granule image."""
    filtered = sieve(grey, scales, progress=progress).filtered.reshape(len(scales), -1)
    counts = np.zeros((len(scales) - 1, len(_AMPLITUDES)))
    _count_differences(filtered, counts)
    # Missing pixels never change, and unchanged ones were not counted.
    pixels = filtered.shape[1] if grey.valid is None else np.count_nonzero(grey.valid)
    counts[:, 255] = pixels - counts.sum(axis=1)
    return counts / pixels


def _scan_lines(grey: Image, degrees: float) -> Image:
    """Lay the digital lines at an angle end to end, with missing pixels between them.

    The angle is anticlockwise from the last axis, in the plane of the last two.
    """
    pixels = np.atleast_2d(grey.grey)
    valid = np.broadcast_to(True if grey.valid is None else grey.valid, pixels.shape)
    height, width = (1.0, *grey.spacing)[-2:]
    down, across = -np.sin(np.radians(degrees)) / height, np.cos(np.radians(degrees)) / width
    if abs(down) > abs(across) * (1 + 1e-9):
        pixels, valid, down, across = pixels.swapaxes(-1, -2), valid.swapaxes(-1, -2), across, down
    rows, columns = np.ogrid[: pixels.shape[-2], : pixels.shape[-1]]
    # Each column is rolled, so that the lines become rows. A line that leaves at the top or the
    # bottom comes back as another, and a gap is put there as well as at the end of the row.
    laps, source = np.divmod(rows + np.rint(columns * down / across).astype(int), rows.size)
    starts = np.broadcast_to(np.diff(laps, prepend=-1) != 0, pixels.shape)
    gaps = np.flatnonzero(starts)
    signal, present = (np.insert(a[..., source, columns].ravel(), gaps, 0) for a in (pixels, valid))
    return Image(signal[np.newaxis], present, (1.0,))


@kernel
def _count_differences(filtered: NDArray[np.uint8], counts: Floats) -> None:
    """Count each difference d other than 0 between successive rows in ``counts[:, 255 + d]``."""
    for band in range(len(counts)):
        finer, coarser = filtered[band], filtered[band + 1]
        for pixel in range(len(finer)):
            if finer[pixel] != coarser[pixel]:
                counts[band, 255 + np.int64(finer[pixel]) - np.int64(coarser[pixel])] += 1
