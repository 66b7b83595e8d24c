"""Spots and cracks: connected areas that are much darker or brighter than their surroundings.

The test is that of cluster mass [1]_. An area of the band-passed image beyond a low level is
weighed, so that a small dense spot and a long faint crack both count, and is compared with the
texture's other such areas.

References
----------
.. [1] Bullmore and others (1999). Global, voxel, and cluster tests, by theory and permutation, for
   a difference between two groups of structural MR images of the brain. IEEE Transactions on
   Medical Imaging 18.
"""

import numpy as np
from scipy import ndimage

from .._core.convolution import box_extreme
from ..segmentation.grids import Floats, sample
from .surface import Surface

# All were chosen on clean Brodatz pages and on photographs of cracks.
_CENTRE, _SURROUND = 2.3, 10.0  # pixels; the widths of the band-pass filter's Gaussians
_LEVEL = 2.0  # deviations
_LEAST_DEVIATION = 1e-3  # of the range of grey levels
_PIXELS_PER_AREA, _FEWEST_AREAS = 3000, 8  # an ordinary mass is reached this often
_LEAST_MASS = 50.0  # in variances times pixels
_COMPACT = 100  # pixels; mass grows more slowly beyond this, or any long thread would be a crack
_LIMIT = 42.0  # in ordinary masses
_FAINT, _HALF_FAINT = 0.5, 50.0  # the most that contrast alone scores; the variances for half
_RING, _RINGING = 3 * _SURROUND, 1.5  # its reach; how many times as strong its cause is at least
_SAMPLE_SIZE = 2**14


def spot_scores(surface: Surface) -> Floats:
    """Return for each pixel a score that reaches 1 on a spot or a crack.

    Outside heavy areas it is the local energy of the contrast, which ranks what is too faint.
    """
    grey, usual = surface.planes[0], surface.usual.ravel()
    contrast = surface.mean(grey, _CENTRE) - surface.mean(grey, _SURROUND)
    ordinary = contrast.ravel()[sample(usual, _SAMPLE_SIZE)]
    low, middle, high = np.percentile(ordinary, (16, 50, 84)).tolist()
    contrast -= middle
    contrast *= surface.valid / np.float32(max((high - low) / 2, _LEAST_DEVIATION))
    squares = np.square(contrast) * surface.weights  # an area may reach an edge, but not lie on it
    energy = surface.mean(squares, _CENTRE)
    scores = _FAINT * energy / (energy + _HALF_FAINT)
    bright, dark = np.zeros((2, *grey.shape), np.float32)
    rank = max(_FEWEST_AREAS, int(usual.sum()) // _PIXELS_PER_AREA)
    for beyond, masses in (contrast > _LEVEL, bright), (contrast < -_LEVEL, dark):
        labels, count = ndimage.label(beyond, np.ones((3,) * beyond.ndim))
        at = np.flatnonzero(beyond)
        areas, excess = labels.ravel()[at], (squares.ravel()[at] - _LEVEL**2).clip(0)
        excess /= np.sqrt(np.maximum(1, np.bincount(areas) / _COMPACT))[areas]
        known = np.bincount(areas, excess * usual[at], count + rank)
        limit = _LIMIT * max(np.partition(known, -rank)[-rank], _LEAST_MASS)
        masses.ravel()[at] = np.sqrt(np.bincount(areas, excess) / limit)[areas]
    # The filter rings a strong spot with a weaker one of the other sign, which is no defect.
    window = (2 * np.ceil(_RING / surface.spacing).astype(int) + 1).tolist()
    for masses, other in (bright, dark), (dark, bright):
        is_ring = other.max() > 1 and box_extreme(np.maximum, other, window) > 1 + _RINGING * masses
        np.maximum(scores, masses, out=scores, where=np.logical_not(is_ring))
    return scores
