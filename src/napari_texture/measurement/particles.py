"""Finding an image's particles among its shapes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..inputs import Image
from ..memory import require_memory
from ..morphology.accumulate import nearest_kept
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, touches_border
from ..morphology.selection import shape_labels
from ..morphology.table import equivalent_diameter, geometry_columns, polarity_column
from ..morphology.tree import tree_of_shapes
from ..progress import Progress
from ..threads import together
from .denoising import Edges, face_steps, sigma_per_axis, without_hot_pixels
from .edges import HYSTERESIS, Flags, edge_lines
from .shading import shading
from .smoothing import finite_grey, smooth

_MIN_PIXELS = 9
_THRESHOLD = 8  # grey levels are rounded so that the faintest edge is a step of this many
_OPEN_SHARE = 0.2  # of an outline, that may be faint
_BYTES_PER_PIXEL = 120


def find_particles(
    image: Image,
    edges: Edges | None,
    min_diameter: float | None,
    max_diameter: float,
    sensitivity: float,
    progress: Progress,
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    """Return the table and the label image of `granulometry`."""
    require_memory(_BYTES_PER_PIXEL * image.grey.size, "The granulometry")
    edges = Edges.of(image) if edges is None else edges
    progress(0.3)
    grey, known, scale = finite_grey(image)
    grey = smooth(
        without_hot_pixels(grey, known), known, sigma_per_axis(edges.sigma, image.spacing)
    )
    threshold = edges.threshold / scale
    lighting = shading(grey, known, HYSTERESIS * threshold)
    grey = grey - lighting
    # What the polynomial misses of the lighting is less steep than what it caught.
    threshold = max(threshold, float(face_steps(lighting, known).max(initial=0)))
    progress(0.4)
    level_step = threshold / sensitivity / _THRESHOLD
    levels = np.rint(grey / level_step).clip(-(2**29), 2**29).astype(np.int32)
    tree = tree_of_shapes(levels, channel_axis=None, mask=known)
    progress(0.6)
    attributes, boundaries = ShapeAttributes(tree, image.spacing), Boundaries(tree, image.spacing)
    diameter, _, strength = together(
        lambda: equivalent_diameter(attributes.area, attributes.ndim),
        lambda: boundaries.perimeter,
        lambda: boundaries.edge_strength,
    )
    chosen = edge_lines(attributes, boundaries, _THRESHOLD, diameter <= max_diameter)
    progress(0.8)

    chosen &= ~touches_border(tree) & (diameter <= max_diameter)
    if min_diameter is None:
        chosen &= attributes.pixel_count >= _MIN_PIXELS
    else:
        chosen &= diameter >= min_diameter
    chosen &= _steep_all_round(levels, boundaries, chosen)
    # What is faint beside the edge of the particle around it is that particle's texture.
    chosen &= 2 * strength >= strength[nearest_kept(tree.parent, chosen)[tree.parent]]

    columns: dict[str, Any] = geometry_columns(attributes) | {
        "perimeter": boundaries.perimeter,
        "contrast": attributes.contrast * (level_step * scale),
        "edge_strength": strength * (level_step * scale),
    }
    columns["polarity"] = polarity_column(tree.bright)
    index = pd.RangeIndex(1, np.count_nonzero(chosen) + 1, name="particle")
    table = pd.DataFrame({name: values[chosen] for name, values in columns.items()}, index=index)
    return table, shape_labels(tree, chosen)


def _steep_all_round(levels: NDArray[Any], boundaries: Boundaries, chosen: Flags) -> Flags:
    """Tell particles from stretches of ground, which borrow the edges of particles beside them."""
    tree = boundaries.tree
    owner = nearest_kept(tree.parent, chosen)[tree.smallest_shape]
    faces = ndimage.generate_binary_structure(levels.ndim, 1)
    rise, outline = together(
        lambda: ndimage.morphological_gradient(levels, footprint=faces),
        lambda: owner > boundaries.surrounding_shape,
    )
    owner, rise = owner[outline], rise[outline]
    faint = 2 * rise < boundaries.edge_strength[owner]
    length = np.bincount(owner, minlength=len(tree))
    return np.bincount(owner, faint, len(tree)) <= _OPEN_SHARE * length
