"""Finding particles: one shape for each closed edge that stands out."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..inputs import Image
from ..intensity import IntensityRange
from ..memory import require_memory
from ..morphology.accumulate import nearest_kept
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, touches_border
from ..morphology.selection import best_of_nested, shape_labels
from ..morphology.table import equivalent_diameter, geometry_columns, polarity_column
from ..morphology.tree import tree_of_shapes
from ..progress import Progress
from .smoothing import finite_grey, smooth

_MIN_PIXELS = 9
_MEDIAN_OF_MAGNITUDE = 0.6745  # of a normal variable, in standard deviations
_SIGMA_PER_NOISE, _MAX_SIGMA = 25, 2.0
_NOISE_STEPS = 5
_LEVELS_PER_THRESHOLD = 8
_BYTES_PER_PIXEL = 120


def find_particles(
    image: Image,
    min_diameter: float | None,
    max_diameter: float,
    sensitivity: float,
    progress: Progress,
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    """Return the table and the label image of `granulometry`."""
    require_memory(_BYTES_PER_PIXEL * image.grey.size, "The granulometry")
    grey, known, scale = finite_grey(image)
    smoothed, threshold = _denoise(grey, known, image.spacing)
    progress(0.2)
    level_step = threshold / sensitivity / _LEVELS_PER_THRESHOLD
    levels = np.rint(smoothed / level_step).astype(np.int32)
    tree = tree_of_shapes(levels, channel_axis=None, mask=known)
    progress(0.5)
    attributes, boundaries = ShapeAttributes(tree, image.spacing), Boundaries(tree, image.spacing)
    chosen = _steepest_lines(attributes, boundaries)
    progress(0.8)

    diameter = equivalent_diameter(attributes.area, attributes.ndim)
    chosen &= ~touches_border(tree) & (diameter <= max_diameter)
    chosen &= (
        attributes.pixel_count >= _MIN_PIXELS if min_diameter is None else diameter >= min_diameter
    )
    # What is faint beside the edge of the particle around it is that particle's texture.
    strength = boundaries.edge_strength
    chosen &= 2 * strength >= strength[nearest_kept(tree.parent, chosen)[tree.parent]]

    columns = geometry_columns(attributes) | {
        "perimeter": boundaries.perimeter,
        "contrast": attributes.contrast * (level_step * scale),
        "edge_strength": strength * (level_step * scale),
        "polarity": polarity_column(tree.bright),
    }
    index = pd.RangeIndex(1, np.count_nonzero(chosen) + 1, name="particle")
    table = pd.DataFrame({name: values[chosen] for name, values in columns.items()}, index=index)
    return table, shape_labels(tree, chosen)


def _denoise(grey, known, spacing):
    noise = _noise(grey, known)
    span = IntensityRange.of(grey, known)
    sigma = min(_SIGMA_PER_NOISE * noise / (span.high - span.low or 1), _MAX_SIGMA)
    sigmas = sigma * min(spacing) / np.array(spacing)
    smoothed = smooth(grey, known, sigmas)
    impulse = np.zeros((25,) * grey.ndim)
    impulse[(12,) * grey.ndim] = 1
    white = noise * np.linalg.norm(np.diff(smooth(impulse, None, sigmas)))
    steps = np.abs(
        np.concatenate([_known(np.diff(smoothed, axis=a), known, a) for a in range(grey.ndim)])
    )
    if not steps.any():
        return smoothed, 1.0
    ground = np.median(steps) / _MEDIAN_OF_MAGNITUDE
    strong = np.quantile(steps, 0.999) or steps.max()
    t = max(_NOISE_STEPS * white, 0.05 * strong, min(_NOISE_STEPS * ground, 0.25 * strong))
    globals()["DBG"] = dict(
        sigma=sigma, white=white * 5 / t, ground=ground * 5 / t, strong=strong / t
    )
    return smoothed, t


def _known(d, known, a):
    if known is None:
        return d.ravel()
    return d[np.delete(known, 0, a) & np.delete(known, -1, a)]


def _noise(grey, known):
    r = grey
    for a in range(grey.ndim):
        r = ndimage.correlate1d(r, np.array([1, -2, 1]) / 6**0.5, a)
    if known is not None:
        r = r[ndimage.minimum_filter(known, 3)]
    return float(np.median(np.abs(r)) / _MEDIAN_OF_MAGNITUDE) if r.size else 0.0


def _steepest_lines(attributes, boundaries):
    tree, strength = attributes.tree, boundaries.edge_strength
    steep = strength >= _LEVELS_PER_THRESHOLD
    own_area = attributes.own_pixel_count * np.prod(attributes.spacing)
    plateau = own_area > 1.5 * min(attributes.spacing) * boundaries.perimeter
    linked = steep & (steep & ~plateau)[tree.parent] & (tree.bright == tree.bright[tree.parent])
    return best_of_nested(np.where(linked, tree.parent, np.int32(0)), steep, strength)
