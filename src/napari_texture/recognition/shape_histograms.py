"""The histograms of Xia, Delon and Gousseau, "Shape-based invariant texture indexing" (2010)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image
from ..morphology.attributes import ShapeAttributes
from ..morphology.tree import tree_of_shapes
from .methods import HISTOGRAM_LENGTH

Floats = NDArray[np.float64]

BINS = HISTOGRAM_LENGTH // 2
SMALLEST_SHAPE = 12  # in pixels; the moments of smaller ones tell more of the grid than the texture
SMALLEST_NEIGHBOURHOOD = 3
RANGES = {
    "elongation": (0.0, 1.0),
    "compactness": (0.0, 1.0),
    "scale_ratio": (0.0, 1.0),
    "contrast": (-10.0, 10.0),
    "area": (np.log10(SMALLEST_SHAPE), 4.0),  # of the decimal logarithm of the pixel count
    "orientation": (0.0, np.pi),
}


def shape_histograms(
    grey: Image, names: Iterable[str], area_power: float = 0.0
) -> dict[str, Floats]:
    """Return the named histograms, each a row for bright shapes and a row for dark ones.

    The contrast histogram counts pixels, in 50 bins. The others count shapes, in 25 bins and with
    the weight ``area ** area_power``. The two rows sum to 1 together, unless there is no shape.
    """
    shapes = ShapeAttributes(tree_of_shapes(grey), grey.spacing)
    dark = ~shapes.tree.bright
    counted = np.flatnonzero(shapes.pixel_count >= SMALLEST_SHAPE)[1:]
    histograms = {}
    for name in names:
        if name == "contrast":
            bins, weights = HISTOGRAM_LENGTH, shapes.own_pixel_count.astype(float)
            row = dark[shapes.smallest_of_at_least(SMALLEST_NEIGHBOURHOOD)]
            values = shapes.feature("contrast", SMALLEST_NEIGHBOURHOOD)
        else:
            bins, row = BINS, dark[counted]
            weights = (shapes.pixel_count[counted] / shapes.pixel_count[0]) ** area_power
            values = _attribute(shapes, name)[counted]
        counts = np.bincount(row * bins + _bins(name, values, bins), weights, 2 * bins)
        histograms[name] = counts.reshape(2, bins) / (counts.sum() or 1.0)
    return histograms


def _attribute(shapes: ShapeAttributes, name: str) -> Floats:
    if name == "area":
        return np.log10(shapes.pixel_count)
    if name == "orientation":  # the first bin is centred on the axis, where many shapes lie
        return (shapes.orientation + np.pi / BINS / 2) % np.pi
    return getattr(shapes, name)


def _bins(name: str, values: Floats, count: int) -> NDArray[np.intp]:
    low, high = RANGES[name]
    # Small shapes fall exactly on the edges of bins, where rounding must not decide.
    position = (values - low) * (count / (high - low)) + 1e-9
    return np.clip(position, 0, count - 1).astype(np.intp)
