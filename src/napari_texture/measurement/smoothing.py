"""Gaussian smoothing that reads no missing pixel."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import Image

Known = NDArray[np.bool_] | None

_SAMPLE_SIZE = 1000


class GreyScale(NamedTuple):
    """A typical grey value and the range, by which float32 keeps the detail of any numbers."""

    typical: float
    range: float
    limits: tuple[float, float] = (-1.0, 1.0)  # the least and the greatest value, scaled

    @classmethod
    def of(cls, image: Image) -> Self:
        """Take both from the image's valid, finite pixels."""
        values = image.grey[_known(image)]
        if not values.size:
            return cls(0.0, 1.0)
        typical = np.median(values[:: values.size // _SAMPLE_SIZE + 1].astype(np.float64))
        low, high = float(values.min()) - float(typical), float(values.max()) - float(typical)
        span = high - low or 1.0
        return cls(float(typical), span, (low / span, high / span))

    def apply(self, image: Image) -> tuple[NDArray[np.float32], Known]:
        """Return the scaled grey image, which is 0 where it is not known, and where it is."""
        known, scaled = _known(image), np.zeros(image.shape, np.float32)
        scaled[known] = np.subtract(image.grey[known], self.typical, dtype=np.float64) / self.range
        return scaled, None if known.all() else known


def _known(image: Image) -> NDArray[np.bool_]:
    finite = np.isfinite(image.grey)
    return finite if image.valid is None else finite & image.valid


def sigma_per_axis(sigma: float, spacing: tuple[float, ...]) -> NDArray[np.float64]:
    """Return the widths in pixels of a Gaussian that is round in physical space."""
    return sigma * min(spacing) / np.array(spacing)


def smooth(
    values: NDArray[Any], known: Known, sigma: ArrayLike, extend: bool = False
) -> NDArray[Any]:
    """Return the Gaussian mean of the known pixels.

    The others must be 0. They stay so, unless `extend` gives them the mean of known ones nearby.
    """
    smoothed = ndimage.gaussian_filter(values, sigma)
    if known is None:
        return smoothed
    weight = ndimage.gaussian_filter(known.astype(values.dtype), sigma)
    where = weight > 0 if extend else known
    return np.divide(smoothed, weight, out=np.zeros_like(smoothed), where=where)
