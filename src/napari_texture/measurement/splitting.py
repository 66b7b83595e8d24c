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
# A splinter has under half the area that nine in ten free objects have; chosen on real particles.
_SPLINTER, _SMALL_QUANTILE, _FEWEST_FREE = 0.5, 0.1, 5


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


def without_splinters(labels: NDArray[np.int32], splitting: float = 0.0) -> NDArray[np.int32]:
    """Give each piece far smaller than the objects that lie free to the neighbour it touches most.

    The free objects show how large one is, so a clump of knobbly ones is not cut at every knob.
    """
    touching, at_border = [], [np.zeros(1, np.int32)]
    for axis in range(labels.ndim):
        planes = np.moveaxis(labels, axis, 0)
        faces = (planes[1:] != planes[:-1]) & (planes[1:] > 0) & (planes[:-1] > 0)
        touching.append(np.stack([planes[1:][faces], planes[:-1][faces]]))
        at_border.append(planes[[0, -1]].ravel())
    pairs, areas = np.hstack(touching), np.bincount(labels.ravel())
    free = np.delete(areas, np.concatenate([pairs.ravel(), *at_border]))
    if len(free) < _FEWEST_FREE:
        return labels
    least = _SPLINTER * np.exp(-splitting) * np.quantile(free, _SMALL_QUANTILE)
    pairs, lengths = np.unique(np.hstack([pairs, pairs[::-1]]), axis=1, return_counts=True)
    owner = np.arange(len(areas))
    while True:
        own, other = owner[pairs]
        small = own[(own != other) & (areas[own] < least)]
        if not len(small):
            return np.unique(owner, return_inverse=True)[1].astype(np.int32)[labels]
        piece = small[areas[small].argmin()]
        target = np.bincount(other, lengths * ((own == piece) & (other != piece))).argmax()
        owner[owner == piece] = target
        areas[target] += areas[piece]


def without_holes(labels: NDArray[np.int32], known: Known) -> NDArray[np.int32]:
    """Give each object the unlabelled pixels that it alone encloses."""
    holes, count = ndimage.label(is_empty := labels == 0)
    framed = np.pad(labels if known is None else np.where(known, labels, -1), 1, constant_values=-1)
    low, high = np.full((2, count + 1), [[labels.max() + 1], [-1]], np.int32)
    for axis in range(labels.ndim):
        for step in (slice(None, -2), slice(2, None)):
            beside = framed[tuple(step if n == axis else slice(1, -1) for n in range(labels.ndim))]
            faces = np.nonzero(is_empty & (beside != 0))
            hole, neighbour = holes[faces], beside[faces]
            np.minimum.at(low, hole, neighbour)
            np.maximum.at(high, hole, neighbour)
    return labels + np.where((low == high) & (low > 0), low, 0).take(holes)
