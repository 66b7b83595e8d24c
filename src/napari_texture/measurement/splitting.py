"""Splitting a mask into objects: fragments are cut, and then merged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .agglomeration import agglomerate, free_share, same_object
from .fragments import Contrast, Graph, Mask, Relief, fragment
from .smoothing import Known

# Log-odds for merging. Real surfaces have more detail than generated ones, so two regions get
# them as far as they lie free on the ground, and not within an agglomerate.
_LENIENCE = 1.8


def split(
    relief: Relief,
    mask: Mask,
    known: Known,
    spacing: tuple[float, ...],
    contrast: Contrast,
    splitting: float = 0.0,
) -> NDArray[np.int32]:
    """Return the objects of a mask as labels 1, 2, ...; more of them for a higher `splitting`."""
    own, graph = fragment(relief, mask, known, spacing, contrast)

    def log_odds(graph: Graph) -> NDArray[Any]:
        return same_object(graph) + _LENIENCE * free_share(graph) - splitting

    labels = np.zeros(mask.shape, np.int32)
    labels[mask] = (agglomerate(graph, log_odds) + 1)[own]
    return labels


def without_holes(labels: NDArray[np.int32], known: Known) -> NDArray[np.int32]:
    """Give each object the unlabelled pixels that it alone encloses."""
    holes, count = ndimage.label(labels == 0)
    framed = np.pad(labels if known is None else np.where(known, labels, -1), 1, constant_values=-1)
    low, high = np.full((2, count + 1), [[labels.max() + 1], [-1]], np.int32)
    for axis in range(labels.ndim):
        for step in (slice(None, -2), slice(2, None)):
            beside = framed[tuple(step if n == axis else slice(1, -1) for n in range(labels.ndim))]
            faces = (holes > 0) & (beside != 0)
            np.minimum.at(low, holes[faces], beside[faces])
            np.maximum.at(high, holes[faces], beside[faces])
    return labels + np.where((low == high) & (low > 0), low, 0)[holes]
