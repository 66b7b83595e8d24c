"""Bringing any bit depth, gain and offset to a fixed number of grey levels.

More grey levels mean more shapes, so descriptors and pixel features start here.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_TAIL = 0.001  # the share of pixels at each end, hot or dead, that may be clipped
_BURNT_IN = 0.05  # the most pixels that the two extreme values may have, to be left out
_APART = 0.25  # of the range, in which all other values must then lie
_SAMPLE_SIZE = 2**20


@dataclass(frozen=True)
class IntensityRange:
    """The values that become the darkest and the brightest level."""

    low: float
    high: float

    @classmethod
    def of(cls, values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> Self:
        """Return the range of the valid, finite values, less the extreme 0.1% at each end."""
        sample = values.ravel() if valid is None else values[valid]
        if sample.size > _SAMPLE_SIZE:
            sample = sample[np.random.default_rng(0).integers(sample.size, size=_SAMPLE_SIZE)]
        if sample.dtype.kind == "f":
            sample = sample[np.isfinite(sample)]
        if sample.size == 0:
            return cls(0.0, 0.0)
        # NumPy's stable sort is a radix sort for small integers, and its default is SIMD.
        ordered = np.sort(sample, kind="stable" if sample.itemsize == 1 else None)
        low, high = _without_tails(ordered)
        # A burnt-in scale bar or text has one value, which may lie far from all the rest.
        first, last = (
            np.searchsorted(ordered, ordered[0], "right"),
            np.searchsorted(ordered, ordered[-1]),
        )
        if last - first > (1 - _BURNT_IN) * ordered.size:
            inner_low, inner_high = _without_tails(ordered[first:last])
            if 0 < inner_high / 2 - inner_low / 2 < _APART * (high / 2 - low / 2):
                return cls(inner_low, inner_high)
        return cls(low, high)

    def normalise(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Map the range linearly onto 0 to 1, clipping the rest. NaN becomes 0."""
        if self.high == self.low:
            return np.zeros(values.shape, np.float32)
        scaled = np.subtract(values, self.low, dtype=np.promote_types(values.dtype, np.float32))
        scaled /= self.high - self.low
        return np.fmin(np.fmax(scaled, 0, out=scaled), 1, out=scaled).astype(np.float32, copy=False)

    def quantise(self, values: NDArray[Any], levels: int = 256) -> NDArray[np.uint8]:
        """Map the range linearly onto the integers below `levels`, at most 256."""
        return np.rint(self.normalise(values) * (levels - 1)).astype(np.uint8)


def _without_tails(ordered: NDArray[Any]) -> tuple[float, float]:
    tail = int(np.ceil(_TAIL * (ordered.size - 1)))
    if ordered[tail] >= ordered[-1 - tail]:  # a few specks on a flat ground are the texture
        tail = 0
    return float(ordered[tail]), float(ordered[-1 - tail])
