"""From a map to objects: the connected components of the pixels that reach a threshold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import prepare

SIMILARITY_THRESHOLD = 0.5
"""The value of `similarity_map` from which a pixel is of the example's texture."""

DEFECT_THRESHOLD = 1.0
"""The value of `anomaly_map` from which a pixel is part of a defect."""


def label_similar(
    similarity: ArrayLike, threshold: float = SIMILARITY_THRESHOLD, *, min_pixels: int = 1
) -> NDArray[np.int32]:
    """Label the connected areas that are like the example.

    Parameters
    ----------
    similarity : array_like
        From `similarity_map`.
    threshold : float, optional
        The least value of an object's pixels, above 0 and at most 1. Pixels that touch at a corner
        are joined.
    min_pixels : int, optional
        Smaller objects are dropped.

    Returns
    -------
    ndarray of int32
        The objects, numbered from 1, as `measure_objects` takes them.

    Examples
    --------
    >>> label_similar([0.9, 0.8, 0.1, 0.6])
    array([1, 1, 0, 2], dtype=int32)
    """
    if threshold > 1:
        raise ValueError(f"A similarity is at most 1, so the threshold cannot be {threshold:g}.")
    return _components(similarity, threshold, min_pixels)


def label_defects(
    anomaly: ArrayLike, threshold: float = DEFECT_THRESHOLD, *, min_pixels: int = 1
) -> NDArray[np.int32]:
    """Label the defects.

    Parameters
    ----------
    anomaly : array_like
        From `anomaly_map`.
    threshold, min_pixels
        As for `label_similar`, but the threshold may be above 1.

    Returns
    -------
    ndarray of int32
        The defects, numbered from 1, as `measure_objects` takes them.

    Examples
    --------
    >>> label_defects([0.3, 1.5, 2.0, 0.6, 1.1], min_pixels=2)
    array([0, 1, 1, 0, 0], dtype=int32)
    """
    return _components(anomaly, threshold, min_pixels)


def _components(values: ArrayLike, threshold: float, min_pixels: int) -> NDArray[Any]:
    if not threshold > 0:  # pixels that are left out have 0
        raise ValueError(f"The threshold must be above 0, not {threshold}.")
    above = prepare(values, channel_axis=None, mask=True).channels[0] >= threshold
    labels: NDArray[np.int32] = ndimage.label(above, np.ones((3,) * above.ndim), np.int32)[0]
    if min_pixels <= 1:
        return labels
    kept = np.bincount(labels.ravel()) >= min_pixels
    kept[0] = False
    return (np.cumsum(kept, dtype=np.int32) * kept)[labels]
