"""The segmentation of Xia, Delon and Gousseau [1]_, which needs no examples.

A two-region active contour [2]_ maximises the Kullback-Leibler distance between the densities of
the five smallest-shape features inside and outside, less a weight times its length. The densities
and the convex contour are updated in turn.

References
----------
.. [1] Xia, Delon and Gousseau (2010). Shape-based invariant texture indexing. International
   Journal of Computer Vision 88.
.. [2] Houhou, Thiran and Bresson (2008). Fast texture segmentation model based on the shape
   operator and active contour. Computer Vision and Pattern Recognition.
"""

import numpy as np

from .._core.blas import serial_blas
from .._core.progress import Progress, in_turn, silent
from .cells import NARROW, WIDE, Cells
from .classifier import Classifier
from .contours import class_factors
from .discriminant import Discriminant
from .features import PixelFeatures
from .grids import Floats, sample
from .options import SegmentOptions
from .regions import BOUNDARY, RegionModel, costs_of, regions_of
from .strokes import NONE, Classes, Strokes

_ROUNDS = 8
_FLOOR = 1e-3  # no bin of a density is emptier than this
_ODDS_AT_MEAN = 2.0  # the log odds of a region at its own mean cell


def kullback_leibler_gradient(inside: Floats, outside: Floats) -> Floats:
    """Return how much the symmetric distance of two densities gains as a bin's pixel moves in.

    The distance is ``sum((p - q) * log(p / q))``, the data term of the paper's energy.
    """
    return np.log(inside / outside) + (inside / outside - outside / inside) / 2


@serial_blas()
def fit_densities(
    features: PixelFeatures, strokes: Strokes, options: SegmentOptions, progress: Progress = silent
) -> Classifier:
    """Return the two regions' evidence once the contour, which starts from any strokes, settles."""
    labels = (1, 2) if options.n_regions else tuple(options.labels([strokes]).tolist())
    cells = features.cells
    painted = strokes.on_cells(np.array(labels), features.calibration.steps)
    found = painted if (painted != NONE).any() or not cells.valid.any() else _first_split(cells)
    weights = BOUNDARY * class_factors(options.smoothness, labels)
    histograms = cells.values[NARROW]
    evidence = _evidence(*np.ones((2, histograms.shape[-1]), np.float32))
    for _ in in_turn(range(_ROUNDS), progress):
        if not ((found == 0).any() and (found == 1).any()):
            break
        evidence = _evidence(*(histograms[found == k].mean(axis=0) + _FLOOR for k in (0, 1)))
        costs = costs_of(evidence.predict(cells))
        found, previous = regions_of(costs, cells, painted, weights), found
        if np.array_equal(found, previous):
            break
    return Classifier.of_regions(labels, RegionModel(evidence, np.arange(2)))


def _evidence(inside: Floats, outside: Floats) -> Discriminant:
    """Return the gradient as a linear score of a cell's histograms, 0 halfway between regions."""
    gradient = kullback_leibler_gradient(inside, outside)
    middle, half = (inside + outside) @ gradient / 2, (inside - outside) @ gradient / 2
    weights = np.stack([gradient, 0 * gradient], axis=1)[np.newaxis]
    offsets, separation = np.array([-middle, 0], np.float32), np.full((2, 2), np.inf, np.float32)
    return Discriminant(weights, offsets, separation, max(float(half), 1e-6) / _ODDS_AT_MEAN)


def _first_split(cells: Cells) -> Classes:
    """Start from the sign of the local histograms' first principal component."""
    roots = np.sqrt(cells.values[WIDE])
    some = roots.reshape(-1, roots.shape[-1])[sample(cells.valid, 4096)]
    direction = np.linalg.eigh(np.cov(some, rowvar=False, bias=True))[1][:, -1]
    beyond = roots @ direction > some.mean(axis=0) @ direction
    return np.where(cells.valid, beyond ^ (beyond[cells.valid].mean() > 0.5), NONE)
