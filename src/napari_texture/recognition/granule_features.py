"""The default descriptor's granules: how the sieve's amplitudes at adjacent scales covary."""

import numpy as np

from .._core.inputs import Image
from .._core.progress import Progress
from ..morphology.sieve import sieve
from .layout import OCTAVES, Singles
from .pooling import PixelSample, matrix_root, moments

_SCALES = (1, 3, 6, 13, 27, 55, 110, 220, 440)  # two an octave of width


def granule_tables(
    grey: Image, deviation: float, sample: PixelSample, progress: Progress
) -> Singles:
    """Summarise the granules of each octave, in each half.

    A pixel's features are its bright and dark amplitudes in three successive granule images.
    """
    filtered = sieve(grey, _SCALES, progress=progress).filtered.reshape(len(_SCALES), -1)
    levels = np.vstack([grey.grey.take(sample.pixels), filtered.take(sample.pixels, axis=1)])
    granules = -np.diff(levels.astype(np.float32), axis=0) / deviation
    amplitudes = np.sqrt(np.maximum(np.stack([granules, -granules], axis=1), 0))
    features = np.stack(
        [amplitudes[2 * row : 2 * row + 3].reshape(6, -1) for row in range(OCTAVES)]
    )
    weights = np.ones((OCTAVES, len(sample.pixels)), np.float32)
    return matrix_root(moments(features, weights, len(sample.pixels) // 2))
