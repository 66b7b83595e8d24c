"""The default descriptor's colour: moments of two opponent colours, relative to brightness."""

import numpy as np

from .._core.inputs import Image
from .layout import COLOUR_LENGTH, Singles
from .pooling import PixelSample

_OPPONENTS = np.array([[1, 0, -1], [-1, 2, -1]]) / np.sqrt([[2], [6]])


def colour_features(image: Image, sample: PixelSample) -> Singles:
    """Return the mean, the deviation and the link with brightness of two opponent colours.

    They are measured against the brightness, so a gain changes nothing, and are 0 for grey pixels.
    """
    places = np.unravel_index(sample.pixels, image.shape)
    values = np.array([channel[places] for channel in image.channels], np.float64)
    values = values[:, np.isfinite(values).all(axis=0)]
    if np.all(values == values[0]):
        return np.zeros(COLOUR_LENGTH, np.float32)
    # Any number of channels becomes three bands.
    edges = np.linspace(0, len(values), 4)[:, np.newaxis] - np.arange(len(values))
    bands = np.diff(edges.clip(0, 1), axis=0) @ (values / np.abs(values).max())
    brightness = np.abs(bands).mean(axis=0)
    # Dark pixels, whose hue is mostly noise, count for less; a hot pixel counts for no more.
    typical = np.minimum(brightness, np.quantile(brightness[brightness > 0], 0.99)).mean()
    chroma = _OPPONENTS @ bands / (brightness + typical)
    mean = chroma.mean(axis=1)
    lighter = np.sign(brightness - np.median(brightness))
    link = (chroma - mean[:, np.newaxis]) @ lighter / len(lighter)
    return np.concatenate([mean, chroma.std(axis=1), link], dtype=np.float32)
