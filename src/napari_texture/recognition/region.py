"""Cutting out what is to be described, and bringing it to a fixed number of grey levels."""

import numpy as np

from ..inputs import Image
from ..intensity import IntensityRange

# About as many as an 8-bit photograph uses, so that a deeper image has no more shapes than that.
_LEVELS = 192


def crop_to_valid(image: Image) -> Image:
    """Return the bounding box of the valid pixels."""
    if image.valid is None:
        return image
    if not image.valid.any():
        raise ValueError("There is nothing to describe: every pixel is masked out or NaN.")
    axes = set(range(image.valid.ndim))
    occupied = [np.flatnonzero(image.valid.any(axis=tuple(axes - {axis}))) for axis in sorted(axes)]
    box = tuple(slice(places[0], places[-1] + 1) for places in occupied)
    valid = image.valid[box]
    return Image(image.channels[:, *box], None if valid.all() else valid, image.spacing)


def quantised(image: Image) -> Image:
    """Return the luminance, with its robust range spread over a fixed number of levels."""
    grey = IntensityRange.of(image.grey, image.valid).quantise(image.grey, _LEVELS)
    return Image(grey[np.newaxis], image.valid, image.spacing)
