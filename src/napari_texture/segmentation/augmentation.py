"""The ways in which an example may appear in another image.

A few strokes show little of how a texture varies. A classifier that has also seen them larger and
smaller, darker and lighter is not put off by what lies between.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image
from .calibration import Calibration
from .exposure import Ranges


class Augmentation(NamedTuple):
    """A change to an example's magnification, and to its grey curve."""

    zoom: float = 1.0
    gamma: float = 1.0

    def of(self, image: Image, calibration: Calibration) -> Image:
        """Return some of an example's pixels with the gamma applied."""
        if self.gamma == 1:
            return image
        ranges = calibration.channels or (calibration.grey,) * len(image.channels)
        channels = [
            limits.low + np.float64(limits.high - limits.low) * limits.normalise(each) ** self.gamma
            for limits, each in zip(ranges, image.channels, strict=True)
        ]
        return replace(image, channels=np.stack(channels))

    def calibration(self, target: Calibration, ratios: NDArray[Any], ranges: Ranges) -> Calibration:
        """Return the calibration for an example with `ratios` pixels to one of the `target`."""
        steps, scales = (
            tuple((np.multiply(sizes, ratios) / self.zoom).tolist())
            for sizes in (target.steps, target.scales)
        )
        return replace(target, grey=ranges[0], channels=ranges[1:], steps=steps, scales=scales)


MILD_AUGMENTATIONS = (Augmentation(), Augmentation(zoom=1.4))
"""Those that say what is known. Bolder ones would let novel textures pass."""

AUGMENTATIONS = (
    *MILD_AUGMENTATIONS,
    Augmentation(zoom=0.7, gamma=0.7),
    Augmentation(zoom=0.7, gamma=1.4),
    Augmentation(zoom=0.5),
)
