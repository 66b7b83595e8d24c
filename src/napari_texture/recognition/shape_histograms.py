"""Shape histograms: a texture as the distribution of the attributes of its shapes.

Each shape of the tree is measured alone, in ways that a similarity or an affine map leaves as they
are, so the histograms hold where viewpoint or lighting vary across an image. The attributes,
equations 5 to 8, are in `morphology.attributes`. Textures are compared by equations 9 and 10.

Elongation, compactness and scale ratio have 25 bins for bright shapes and 25 for dark ones,
normalised together. Contrast counts pixels in 50 bins from -10 to 10. The paper gives no minimum
area: here shapes of 12 pixels or more count, and a pixel's contrast is taken in its smallest shape
of 3 or more. The optional histograms have 50 bins each, that of area even in the logarithm from 12
to 10,000 pixels.

References
----------
Xia, Delon and Gousseau (2010), Shape-based invariant texture indexing. International Journal of
Computer Vision.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from .._core.inputs import Image
from .._core.progress import Progress
from .._core.threads import spans, thread_map
from ..morphology.attributes import ShapeAttributes
from ..morphology.tree import tree_of_shapes
from .metrics import Floats
from .region import quantised

HISTOGRAMS_OF = {
    "si": ("elongation", "compactness", "scale_ratio"),
    "ai": ("compactness", "scale_ratio"),
    "si+cth": ("elongation", "compactness", "scale_ratio", "contrast"),
    "ai+cth": ("compactness", "scale_ratio", "contrast"),
}
"""The paper's descriptors (sections 3.2 and 3.3), and their histograms in the vector's order."""

HISTOGRAM_LENGTH = 50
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


def histogram_descriptor(
    names: Sequence[str],
    image: Image,
    progress: Progress,
    extra_histograms: Sequence[str] = (),
    area_power: float = 0.0,
) -> Floats:
    """Return the histograms end to end. That of the contrast is not split by polarity."""
    if not set(extra_histograms) <= {"area", "orientation"}:
        raise ValueError(
            f'extra_histograms must list "area" or "orientation", not {extra_histograms!r}.'
        )
    if not -8 <= area_power <= 8:
        raise ValueError(f"area_power must be between -8 and 8, not {area_power}.")
    histograms = shape_histograms(quantised(image), (*names, *extra_histograms), area_power)
    parts = [rows.sum(axis=0) if name == "contrast" else rows for name, rows in histograms.items()]
    return np.concatenate(parts, axis=None)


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
    values: Floats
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


def jeffrey_divergence(points: Floats, others: Floats) -> Floats:
    """Return ``sum(p log(p / m) + q log(q / m))``, ``m = (p + q) / 2``, for all pairs (eq. 9)."""
    result = np.add.outer(*(xlogy(rows, rows).sum(axis=1) for rows in (points, others)))

    def subtract_mixtures(rows: slice) -> None:
        for histogram, row in zip(points[rows], result[rows], strict=True):
            mixtures = (others + histogram) / 2 + np.finfo(float).tiny
            row -= 2 * np.einsum("ij,ij->i", mixtures, np.log(mixtures))

    thread_map(subtract_mixtures, spans(len(points), others.size))
    result[result < 1e-13] = 0  # rounding
    return result


class JeffreyMetric:
    """The weighted mean of the Jeffrey divergences of the histograms in a vector (eq. 10)."""

    def __init__(self, reference: Floats, weights: ArrayLike | None = None) -> None:
        length = reference.shape[1]
        count = -(-length // HISTOGRAM_LENGTH)
        shares = np.ones(count) if weights is None else np.asarray(weights, float)
        if shares.shape != (count,) or shares.min() < 0 or not 0 < shares.sum() < np.inf:
            raise ValueError(
                f"weights must be {count} numbers, one a histogram, none negative and not all 0; "
                f"not {weights!r}."
            )
        self._weights = (shares / shares.sum()).repeat(HISTOGRAM_LENGTH)[:length]

    def embed(self, vectors: Floats) -> Floats:
        """Scale each histogram by its weight, which scales its divergence alike."""
        if vectors.min() < 0:
            raise ValueError(
                "Negative values in data: these are not histograms. Pass the method that made them."
            )
        return vectors * self._weights

    between = staticmethod(jeffrey_divergence)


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
