"""Choosing, of the many level lines in an edge, the one that outlines a particle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import kernel
from ..morphology.accumulate import Parents, nearest_kept
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries
from ..morphology.selection import best_of_nested
from ..morphology.table import equivalent_diameter

Flags = NDArray[np.bool_]

HYSTERESIS = 0.6
"""An edge goes on, inwards and outwards, down to this share of the threshold."""

_PLATEAU = 1.5  # pixels between two level lines
_ALONE = 0.75  # a shape's share of all that lies in its parent
_ALIKE = 0.8  # of the steepest line's roundness; a more ragged line has strayed into the texture
_STEEPNESS_POWER = 4  # a line half as steep must hold 16 times the area to win
_HALF_HEIGHT_VARIANCE = 0.383  # of a standard normal density, cut off at half its height
_WIDEST_BLUR = 0.43  # in radii; more blur dims a disc, and shrinks it no further


def edge_lines(
    attributes: ShapeAttributes, boundaries: Boundaries, threshold: float, eligible: Flags
) -> Flags:
    """Select one shape for each closed edge whose strength reaches `threshold`.

    A *slope* is a run of steep, nested shapes of one polarity with no plateau between them. It
    forks where neighbours meet, and a stretch without a fork is a *ladder*. Each ladder's steepest
    line is a candidate. A candidate then competes with those further up its slope, by area,
    roundness and steepness: a coin beats its highlights, while neighbours beat the halo around
    them and the ragged network that joins them.
    """
    tree, strength = attributes.tree, boundaries.edge_strength
    parent, pixels, own_pixels = tree.parent, attributes.pixel_count, attributes.own_pixel_count
    steep = strength >= HYSTERESIS * threshold
    outline_pixels = boundaries.perimeter * max(attributes.spacing) / np.prod(attributes.spacing)
    plateau = own_pixels > _PLATEAU * outline_pixels
    same_slope = steep & (steep & ~plateau)[parent] & (tree.bright == tree.bright[parent])
    same_ladder = same_slope & (pixels > _ALONE * (pixels - own_pixels)[parent])

    # Each forest is the tree with the other links cut, and the loose ends hung from the root.
    slopes, ladders = parent * same_slope, parent * same_ladder
    candidates = best_of_nested(ladders, strength >= threshold, strength) & eligible
    merit = (
        candidates * pixels * _roundness(attributes, boundaries) ** 2 * strength**_STEEPNESS_POWER
    )
    inside = np.zeros_like(merit)
    _best_inside(slopes, merit, inside)
    candidates &= merit >= inside
    winners = best_of_nested(slopes, candidates, np.zeros_like(merit))
    return best_of_nested(ladders, *_likeness_in_size(attributes, boundaries, winners, same_ladder))


def _likeness_in_size(
    attributes: ShapeAttributes, boundaries: Boundaries, steepest: Flags, same_ladder: Flags
) -> tuple[Flags, NDArray[np.float64]]:
    """Return the lines near each steepest one, and how well they match the unblurred particle.

    Noise moves the steepest line, so the radius is the mean over the lines at least half as steep,
    weighted by their grey steps. A Gaussian blur of width ``s`` shrinks that radius from ``r`` to
    about ``sqrt(r**2 - (ndim - 1) s**2)``, and the spread of the same lines tells ``s``.
    """
    parent, ndim, strength = attributes.tree.parent, attributes.ndim, boundaries.edge_strength
    ladder = nearest_kept(parent, ~same_ladder)
    peak = np.full(len(parent), -1)
    peak[ladder[steepest]] = np.flatnonzero(steepest)
    peak = peak[ladder]
    roundness = _roundness(attributes, boundaries)
    near = (peak >= 0) & (2 * strength >= strength[peak]) & (roundness >= _ALIKE * roundness[peak])
    peaks, particle = np.unique(peak[near], return_inverse=True)

    radius = equivalent_diameter(attributes.area, ndim) / 2
    step = np.abs(attributes.level[near] - attributes.level[parent[near]])
    weight = step / np.bincount(particle, step)[particle]
    mean = np.bincount(particle, weight * radius[near])
    spread = np.bincount(particle, weight * (radius[near] - mean[particle]) ** 2)
    # The radius of a long shape grows faster than its edge moves.
    blur = np.minimum(
        np.sqrt(spread / _HALF_HEIGHT_VARIANCE) * roundness[peaks], _WIDEST_BLUR * mean
    )
    true_radius = np.sqrt(mean**2 + (ndim - 1) * blur**2)

    likeness = np.zeros(len(parent))
    likeness[near] = -np.abs(radius[near] - true_radius[particle])
    return near, likeness


def _roundness(attributes: ShapeAttributes, boundaries: Boundaries) -> NDArray[np.float64]:
    """Return the perimeter of the disc, or ball, of each shape's area over the shape's own."""
    diameter = equivalent_diameter(attributes.area, attributes.ndim)
    with np.errstate(invalid="ignore"):  # the root of an image with no pixel left
        return np.fmin(2 * attributes.ndim * attributes.area / diameter / boundaries.perimeter, 1)


@kernel
def _best_inside(parent: Parents, merit: NDArray[Any], inside: NDArray[Any]) -> None:
    """Find for each shape the greatest total merit of shapes within it that do not nest."""
    for shape in range(len(parent) - 1, 0, -1):
        inside[parent[shape]] += max(merit[shape], inside[shape])
