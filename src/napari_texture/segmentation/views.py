"""The ways in which an example may appear in another image.

A few strokes show little of how a texture varies. A classifier that has also seen them larger and
smaller, darker and lighter, mirrored and turned is not put off by what lies between.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image
from ..intensity import IntensityRange
from ..library.examples import Example
from .calibration import Calibration

Ranges = tuple[IntensityRange, ...]  # of the grey image, and then of each channel

_OTHER_DEPTH = 0.08  # an example with less of the common range has another bit depth


class View(NamedTuple):
    """One way to look at an example.

    Attributes
    ----------
    is_alone : bool
        An image is scaled to its own range. That is the example's if it fills the image, and the
        library's if it lies among the other textures.
    zoom, gamma : float
    pose : {"upright", "mirrored", "transposed"}
    """

    is_alone: bool
    zoom: float = 1.0
    gamma: float = 1.0
    pose: Literal["upright", "mirrored", "transposed"] = "upright"

    def of(self, image: Image, example: Example) -> Image:
        """Return some of an example's pixels, posed and with their grey curve bent."""
        channels = self.posed(image.channels, len(image.shape))
        if self.gamma != 1:
            pairs = zip(example.channel_ranges, channels, strict=True)
            channels = np.stack([_bent(channel, limits, self.gamma) for limits, channel in pairs])
        valid = None if image.valid is None else self.posed(image.valid, len(image.shape))
        return replace(
            image, channels=channels, valid=valid, pixel_size=self.per_axis(image.spacing)
        )

    def posed(self, values: NDArray[Any], ndim: int) -> NDArray[Any]:
        """Mirror or transpose the last of an array's `ndim` spatial axes."""
        if self._transposes(ndim):
            return values.swapaxes(-1, -2)
        return values if self.pose == "upright" else values[..., ::-1]

    def per_axis(self, sizes: Sequence[float]) -> tuple[float, ...]:
        """Return a number for each of the example's axes, in the order of the posed ones."""
        return (*sizes[:-2], sizes[-1], sizes[-2]) if self._transposes(len(sizes)) else (*sizes,)

    def calibration(
        self, target: Calibration, steps: NDArray[Any], own: Ranges, common: Ranges
    ) -> Calibration:
        """Return the calibration for the posed example, whose cells are usually `steps` wide."""
        grey, *channels = own if self.is_alone else common
        sides = tuple((steps / self.zoom).tolist())
        return replace(target, grey=grey, channels=tuple(channels), steps=sides)

    def _transposes(self, ndim: int) -> bool:
        return self.pose == "transposed" and ndim > 1


VIEWS = (
    View(True),
    View(False, zoom=0.7, gamma=0.6, pose="transposed"),
    View(False),
    View(True, zoom=0.7, gamma=1.6, pose="mirrored"),
    View(False, zoom=1.4),
    View(True, zoom=0.5),
)
PLAIN_VIEWS = VIEWS[::2]
"""Those that say what is known. The bolder ones would let strangers pass."""


def ranges_of(example: Example, peers: Sequence[Example], in_colour: bool) -> tuple[Ranges, Ranges]:
    """Return an example's own ranges, and those that the `peers` of its type span together."""

    def ranges(of: Example) -> Ranges:
        return of.grey_range, *(of.channel_ranges if in_colour else ())

    own, dtype = ranges(example), example.crops[0].image.channels.dtype
    alike = [ranges(peer) for peer in peers if peer.crops[0].image.channels.dtype == dtype]
    common = tuple(
        IntensityRange(min(r.low for r in each), max(r.high for r in each))
        for each in zip(*alike, strict=True)
    )
    is_shallower = 0 < own[0].high - own[0].low < _OTHER_DEPTH * (common[0].high - common[0].low)
    return own, own if is_shallower else common


def _bent(values: NDArray[Any], limits: IntensityRange, gamma: float) -> NDArray[np.float64]:
    return limits.low + np.float64(limits.high - limits.low) * limits.normalise(values) ** gamma
