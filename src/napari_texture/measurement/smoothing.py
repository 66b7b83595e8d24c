"""Gaussian smoothing that reads no missing pixel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..inputs import Image


def finite_grey(image: Image) -> tuple[NDArray[np.float32], NDArray[np.bool_] | None, float]:
    """Return the grey image scaled into 0 to 1, where it is valid and finite, and the scale.

    Scaling first keeps the detail of large integers, and squares from overflowing.
    """
    grey = image.grey
    known = np.isfinite(grey) if image.valid is None else np.isfinite(grey) & image.valid
    values = grey[known]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    scale = high - low or 1.0
    scaled = np.zeros(grey.shape, np.float32)
    scaled[known] = np.subtract(values, low, dtype=np.float64) / scale
    return scaled, None if known.all() else known, scale


def smooth(values: NDArray[Any], known: NDArray[np.bool_] | None, sigma: ArrayLike) -> NDArray[Any]:
    """Return the Gaussian mean of the known pixels; the others must be 0, and stay so."""
    smoothed = ndimage.gaussian_filter(values, sigma)
    if known is None:
        return smoothed
    weight = ndimage.gaussian_filter(known.astype(values.dtype), sigma)
    return np.divide(smoothed, weight, out=np.zeros_like(smoothed), where=known)
