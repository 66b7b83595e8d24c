"""The segmentation of Xia, Delon and Gousseau (2010), which learns nothing.

The two-region active contour of Houhou, Thiran and Bresson (2008) maximises the Kullback-Leibler
distance between the densities of the five smallest-shape features inside and outside, less a
weight times its length. The densities and the convex contour are updated in turn.
"""

import numpy as np

from ..blas import serial_blas
from ..progress import Progress, silent
from .contours import regions_of
from .features import NARROW, WIDE, Cells
from .grids import Floats, sample
from .strokes import NONE, Classes

BOUNDARY = 3.0
"""The cost of a cell's width of boundary, where the mean cell of a region pulls with 1."""

_ROUNDS = 8
_FLOOR = 1e-3  # no bin of a density is emptier than this


@serial_blas()
def contour_costs(
    cells: Cells, painted: Classes, weight: float, progress: Progress = silent
) -> Floats:
    """Return the costs of the two regions once the contour has settled.

    `cells` holds the features' histograms. The contour starts from the `painted` cells, if any.
    """
    histograms = cells.values[NARROW]
    found = painted if (painted != NONE).any() or not cells.valid.any() else _first_split(cells)
    costs = np.zeros((2, *found.shape), np.float32)
    for done in range(_ROUNDS):
        progress(done / _ROUNDS)
        if not ((found == 0).any() and (found == 1).any()):
            break
        inside, outside = (histograms[found == k].mean(axis=0) + _FLOOR for k in (0, 1))
        # Each bin's pull towards the inside: the derivative of the symmetric distance.
        pull = np.log(inside / outside) + (inside / outside - outside / inside) / 2
        middle, half = (inside + outside) @ pull / 2, (inside - outside) @ pull / 2
        costs[1] = ((histograms @ pull - middle) / max(half, 1e-6)).clip(-2, 2)
        found, previous = regions_of(costs, cells, painted, weight), found
        if np.array_equal(found, previous):
            break
    return costs


def _first_split(cells: Cells) -> Classes:
    """Start from the sign of the local histograms' first principal component."""
    roots = np.sqrt(cells.values[WIDE])
    some = roots.reshape(-1, roots.shape[-1])[sample(cells.valid, 4096)]
    direction = np.linalg.eigh(np.cov(some, rowvar=False, bias=True))[1][:, -1]
    beyond = roots @ direction > some.mean(axis=0) @ direction
    return np.where(cells.valid, beyond ^ (beyond[cells.valid].mean() > 0.5), NONE)
