"""What a metric between descriptors is, and the Euclidean one between z-scores."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]


class Metric(Protocol):
    """Turns descriptors into points, and measures between points."""

    def embed(self, vectors: Floats) -> Floats:
        """Return a point for each descriptor."""

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the distance from each point to each of the others."""


def euclidean(points: Floats, others: Floats) -> Floats:
    """Return the Euclidean distances by one matrix product; 0 within its rounding error."""
    norms = np.vecdot(points, points)[:, np.newaxis] + np.vecdot(others, others)
    squares = norms - 2 * (points @ others.T)
    squares[squares < 16 * np.finfo(squares.dtype).eps * norms] = 0
    return np.sqrt(squares, dtype=float)


def class_means(values: Floats, classes: Indices) -> Floats:
    """Return the mean of the values of each class from 0 up; 0 for a class without any."""
    from scipy.sparse import csr_array

    shares = (1 / np.bincount(classes)[classes]).astype(values.dtype)
    averaging = csr_array((shares, (classes, np.arange(len(classes)))))
    return (averaging @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def class_residuals(values: Floats, classes: Indices) -> NDArray[np.float32]:
    """Return the differences from their class's mean of the values that are not alone in it."""
    residuals = np.subtract(values, class_means(values, classes)[classes], dtype=np.float32)
    return residuals[np.bincount(classes)[classes] > 1]


class StandardisedMetric:
    """Euclidean distance between z-scores, or between their first principal components.

    This is how Southam and Harvey compare granule statistics (section 2).
    """

    def __init__(self, reference: Floats, n_components: int | None = None) -> None:
        self._mean = reference.mean(axis=0, dtype=float)
        deviation = reference.std(axis=0, dtype=float)
        self._scale = np.where(deviation > 1e-6 * np.abs(self._mean), deviation, 1.0)
        self._axes = None
        if n_components is not None:
            if n_components < 1:
                raise ValueError(f"n_components must be at least 1, not {n_components}.")
            self._axes = np.linalg.svd(self.embed(reference), full_matrices=False)[2][:n_components]

    def embed(self, vectors: Floats) -> Floats:
        """Return the z-scores or their components."""
        scores = (vectors - self._mean) / self._scale
        return scores if self._axes is None else scores @ self._axes.T

    between = staticmethod(euclidean)
