"""Cutting out what is to be described, and bringing it to a fixed number of grey levels."""

import numpy as np

from ..inputs import Image, bounding_box
from ..intensity import IntensityRange

# About as many as an 8-bit photograph uses, so that a deeper image has no more shapes than that.
_LEVELS = 192


def crop_to_valid(image: Image) -> Image:
    """Return the bounding box of the valid pixels."""
    if image.valid is None:
        return image
    if not image.valid.any():
        raise ValueError("There is nothing to describe: every pixel is masked out or NaN.")
    return image.crop(bounding_box(image.valid))


def quantised(image: Image) -> Image:
    """Return the luminance, with its robust range spread over a fixed number of levels."""
    grey = IntensityRange.of(image.grey, image.valid).quantise(image.grey, _LEVELS)
    return Image(grey[np.newaxis], image.valid, image.spacing)
