"""Finding an image's particles among its shapes.

A blurred particle is a stack of nested level lines. The image is smoothed, freed of its shading
and rounded, and `edges.py` picks from its tree of shapes one line for each closed edge. No grey
threshold is involved, so bright and dark particles of any level are found together.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..inputs import Image, Window, prepare
from ..morphology.accumulate import nearest_kept
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, touches_border
from ..morphology.selection import shape_labels
from ..morphology.table import equivalent_diameter, geometry_columns, polarity_column
from ..morphology.tree import border_median, framed_tree
from ..progress import Progress, silent
from ..threads import together
from .denoising import Edges, face_steps, sigma_per_axis, without_hot_pixels
from .edges import HYSTERESIS, Flags, edge_lines
from .montage import Montage
from .placement import Placement, margin_width
from .shading import Shading, fit_shading
from .smoothing import GreyScale, Known, smooth

MIN_PIXELS = 9
_THRESHOLD = 8  # grey levels are rounded so that the faintest edge is a step of this many
_OPEN_SHARE = 0.2  # of an outline, that may be faint


class ParticleFinder(NamedTuple):
    """All that the search for particles takes from an image as a whole, and its tiles share.

    Attributes
    ----------
    scale : GreyScale
        The unit of the levels below.
    sigma, threshold : float
        As in `Edges`.
    shading : Shading
    frame : float
        The level around the image, on which the shapes at its border depend.
    """

    scale: GreyScale
    sigma: float
    threshold: float
    shading: Shading
    frame: np.float32

    @classmethod
    def fit(
        cls, read: Callable[[Window], Image], shape: tuple[int, ...], edges: Edges | None = None
    ) -> Self:
        """Learn it from a sample of the image of which `read` returns a window."""
        sample, positions = Montage.of(read, shape)
        edges, scale = edges or Edges.of_sample(sample), GreyScale.of(sample)
        grey, known = _denoised(sample, scale, edges.sigma)
        threshold = edges.threshold / scale.range
        shading = fit_shading(grey, known, HYSTERESIS * threshold, positions, shape)
        # What the polynomial misses of the lighting is less steep than what it caught.
        lighting = shading.at(positions)
        threshold = max(threshold, float(face_steps(lighting, known).max(initial=0)))
        frame = border_median(
            np.atleast_2d(grey - lighting), None if known is None else np.atleast_2d(known)
        )
        return cls(scale, edges.sigma, threshold, shading, frame)

    def find(
        self,
        image: Image,
        placement: Placement,
        min_diameter: float | None = None,
        max_diameter: float = np.inf,
        sensitivity: float = 1.0,
        progress: Progress = silent,
    ) -> tuple[pd.DataFrame, NDArray[np.int32]]:
        """Return the table and the label image of `granulometry` for the window of a tile."""
        grey, known = _denoised(image, self.scale, self.sigma)
        grey = grey - self.shading.at([np.r_[axis] for axis in placement.window])
        level_step = self.threshold / sensitivity / _THRESHOLD
        levels = np.rint(grey / level_step).clip(-(2**29), 2**29).astype(np.int32)
        tree = framed_tree(
            prepare(levels, channel_axis=None, mask=known), np.rint(self.frame / level_step)
        )
        progress(0.6)
        attributes, boundaries = (
            ShapeAttributes(tree, image.spacing),
            Boundaries(tree, image.spacing),
        )
        diameter, _, strength = together(
            lambda: equivalent_diameter(attributes.area, attributes.ndim),
            lambda: boundaries.perimeter,
            lambda: boundaries.edge_strength,
        )
        # A cut particle hides its own highlights. But a vast cut shape is ground, which would hide
        # all particles on it, and whose outline depends on where the image or the tile ends.
        is_cut = touches_border(tree)
        is_ground = is_cut & (diameter > margin_width(image.spacing))
        chosen = edge_lines(
            attributes, boundaries, _THRESHOLD, ~is_ground & (diameter <= max_diameter)
        )
        progress(0.8)

        chosen &= ~is_cut & (diameter <= max_diameter)
        if min_diameter is None:
            chosen &= attributes.pixel_count >= MIN_PIXELS
        else:
            chosen &= diameter >= min_diameter
        chosen &= _steep_all_round(levels, boundaries, chosen)
        # What is faint beside the edge of the particle around it is that particle's texture.
        chosen &= 2 * strength >= strength[nearest_kept(tree.parent, chosen)[tree.parent]]

        columns: dict[str, Any] = geometry_columns(attributes) | {
            "perimeter": boundaries.perimeter,
            "contrast": attributes.contrast * (level_step * self.scale.range),
            "edge_strength": strength * (level_step * self.scale.range),
        }
        columns["polarity"] = polarity_column(tree.bright)
        index = pd.RangeIndex(1, np.count_nonzero(chosen) + 1, name="particle")
        table = pd.DataFrame(
            {name: values[chosen] for name, values in columns.items()}, index=index
        )
        return table, shape_labels(tree, chosen)


def _denoised(image: Image, scale: GreyScale, sigma: float) -> tuple[NDArray[Any], Known]:
    grey, known = scale.apply(image)
    sigmas = sigma_per_axis(sigma, image.spacing)
    return smooth(without_hot_pixels(grey, known), known, sigmas), known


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
