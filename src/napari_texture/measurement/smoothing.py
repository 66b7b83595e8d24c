"""Gaussian smoothing that reads no missing pixel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..inputs import Image

_SAMPLE_SIZE = 1000


def finite_grey(image: Image) -> tuple[NDArray[np.float32], NDArray[np.bool_] | None, float]:
    """Return the grey image over its range, where it is valid and finite, and that range.

    A typical value is taken off first, so that float32 keeps the detail of large numbers.
    """
    grey = image.grey
    known = np.isfinite(grey) if image.valid is None else np.isfinite(grey) & image.valid
    values = grey[known]
    scaled, scale = np.zeros(grey.shape, np.float32), 1.0
    if values.size:
        scale = float(values.max()) - float(values.min()) or 1.0
        typical = np.median(values[:: values.size // _SAMPLE_SIZE + 1].astype(np.float64))
        scaled[known] = np.subtract(values, typical, dtype=np.float64) / scale
    return scaled, None if known.all() else known, scale


def smooth(values: NDArray[Any], known: NDArray[np.bool_] | None, sigma: ArrayLike) -> NDArray[Any]:
    """Return the Gaussian mean of the known pixels; the others must be 0, and stay so."""
    smoothed = ndimage.gaussian_filter(values, sigma)
    if known is None:
        return smoothed
    weight = ndimage.gaussian_filter(known.astype(values.dtype), sigma)
    return np.divide(smoothed, weight, out=np.zeros_like(smoothed), where=known)
