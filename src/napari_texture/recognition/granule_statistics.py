"""The features of Southam and Harvey, "Compact rotation-invariant texture classification"."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..compiling import kernel
from ..inputs import Image
from ..morphology.sieve import SCALES, sieve
from ..progress import Progress, in_turn, silent

Floats = NDArray[np.float64]

DIRECTIONS = (0.0, 45.0, 90.0, 135.0)
LENGTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45)
ZOOM_SCALES = (*SCALES, 437, 760, 1321)
_AMPLITUDES = np.arange(-255.0, 256.0)


def granule_statistics(
    grey: Image, scales: Sequence[int] = SCALES, progress: Progress = silent
) -> Floats:
    """Return three rows, with a column for each granule image between the `scales`.

    They are the mean and the deviation of the granules' magnitude, in units of the image's
    deviation, and the skewness of their signed values.
    """
    shares = _amplitude_shares(grey, scales, progress)
    unit = (grey.grey if grey.valid is None else grey.grey[grey.valid]).std() or 1.0
    mean = shares @ np.abs(_AMPLITUDES)
    deviation = np.sqrt(np.maximum(shares @ _AMPLITUDES**2 - mean**2, 0))
    centred = _AMPLITUDES - (shares @ _AMPLITUDES)[:, np.newaxis]
    second, third = ((shares * centred**power).sum(axis=1) for power in (2, 3))
    skewness = np.divide(third, second**1.5, out=np.zeros_like(third), where=second > 0)
    return np.stack([mean / unit, deviation / unit, skewness])


def directional_statistics(
    grey: Image, directions: Sequence[float], progress: Progress = silent
) -> Floats:
    """Return `granule_statistics` of the one-dimensional sieve along each direction."""
    turns = in_turn(directions, progress)
    return np.stack([granule_statistics(_scan_lines(grey, a), LENGTHS, p) for a, p in turns])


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
    for band in range(len(counts)):
        finer, coarser = filtered[band], filtered[band + 1]
        for pixel in range(len(finer)):
            if finer[pixel] != coarser[pixel]:
                counts[band, 255 + np.int64(finer[pixel]) - np.int64(coarser[pixel])] += 1
