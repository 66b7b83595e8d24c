"""Redrawing a class's edge where the image has a better one.

Strokes lie in the middle of large objects. So a segmentation from them misses small objects, and
draws the others too thin or too fat. If the strokes are on particles that simply stand out from a
ground, those particles' own outlines are better.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.inputs import Image
from .fragments import Mask
from .particles import ParticleFinder
from .placement import Placement
from .splitting import without_holes

_EXPLAINED = 0.45  # of the strokes and of the region, that must lie on particles
_SENSITIVITY = 1.12  # above the usual, as the strokes vouch for there being particles
_COVERED = 0.8  # of a connected component, for the particles to take its place
_SMALL = 0.5  # the quantile of the region's particles, by area, below which others may be added
_FAINT = 0.2  # of their median height, that those must reach
_PARTLY = 0.2  # of a particle; with so much in the region it belongs to it


def redrawn(image: Image, region: Mask, strokes: Mask) -> Mask:
    """Return the region with the outlines of the particles in it, and small ones like them."""
    if not (strokes & region).any():
        return region
    finder, surface = ParticleFinder.fit(image.crop, image.shape)
    surface = surface or finder.surface(image, Placement.whole(image.shape))
    sign = 1 if surface.height[strokes].mean() > 0 else -1
    foreground = finder.foreground(surface)
    particles = without_holes(
        finder.of_sign(surface, foreground, sign, _SENSITIVITY), surface.known
    )
    found = particles > 0
    if min(found[strokes].mean(), found[region].mean()) < _EXPLAINED:
        return region

    area = np.bincount(particles.ravel())
    inside = _share(particles, region)
    height = np.zeros(len(area))
    np.maximum.at(height, particles[found], sign * surface.height[found].astype(float))
    is_known = (inside > 0.5) & (area > 0)
    is_known[0] = False
    if not is_known.any():
        return region
    small = np.quantile(area[is_known], _SMALL, weights=area[is_known], method="inverted_cdf")
    is_alike = (area < small) & (height >= _FAINT * np.median(height[is_known]))
    kept = (is_known | is_alike | (inside > _PARTLY))[particles] & found

    pieces = ndimage.label(region)[0]
    return kept | (region & (_share(pieces, kept) < _COVERED)[pieces])


def _share(labels: NDArray[Any], mask: Mask) -> NDArray[np.float64]:
    """Return for each label the share of its pixels that lie in `mask`."""
    return np.bincount(labels.ravel(), mask.ravel()) / np.bincount(labels.ravel()).clip(1)
