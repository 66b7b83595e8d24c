"""Grey values: their scale, their quantiles, and smoothing that reads no missing pixel."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.convolution import correlate, gaussian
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
        known = _known(image)
        values = image.grey.ravel() if known is None else image.grey[known]
        if not values.size:
            return cls(0.0, 1.0)
        typical = np.median(values[:: values.size // _SAMPLE_SIZE + 1].astype(np.float64))
        low, high = float(values.min()) - float(typical), float(values.max()) - float(typical)
        span = high - low or 1.0
        return cls(float(typical), span, (low / span, high / span))

    def apply(self, image: Image) -> tuple[NDArray[np.float32], Known]:
        """Return the scaled grey image, which is 0 where it is not known, and where it is."""
        known, scaled = _known(image), np.empty(image.shape, np.float32)
        offsets = np.subtract(image.grey, self.typical, dtype=np.float64)
        if known is not None:  # what is masked may be too large for float32
            offsets[~known] = 0
        return np.divide(offsets, self.range, out=scaled), known


def _known(image: Image) -> Known:
    known = np.isfinite(image.grey)
    known = known if image.valid is None else known & image.valid
    return None if known.all() else known


def sigma_per_axis(sigma: float, spacing: tuple[float, ...]) -> NDArray[np.float64]:
    """Return the widths in pixels of a Gaussian that is round in physical space."""
    return sigma * min(spacing) / np.array(spacing)


def smooth(
    values: NDArray[Any], known: Known, sigma: ArrayLike, extend: bool = False
) -> NDArray[Any]:
    """Return the Gaussian mean of the known pixels.

    The others must be 0. They stay so, unless `extend` gives them the mean of known ones nearby.
    """
    weights = [gaussian(width) for width in np.broadcast_to(sigma, values.ndim).tolist()]
    smoothed = correlate(values, weights)
    if known is None:
        return smoothed
    weight = correlate(known, weights)
    where = weight > 0 if extend else known
    return np.divide(smoothed, weight, out=np.zeros_like(smoothed), where=where)


def quantiles(values: NDArray[Any], shares: Sequence[float]) -> list[float]:
    """Return NumPy's quantiles of finite values. Its vectorised sort beats its selection."""
    ordered = np.sort(values, axis=None)
    places = np.multiply(shares, len(ordered) - 1)
    below, above = ordered[places.astype(int)], ordered[np.ceil(places).astype(int)]
    return (below + (above - below) * (places % 1)).tolist()
