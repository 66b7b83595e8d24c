"""The papers' ways of comparing descriptors."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from ..threads import spans, thread_map
from .methods import HISTOGRAM_LENGTH

Floats = NDArray[np.floating[Any]]


class Metric(Protocol):
    """Turns descriptors into points, and measures between points."""

    def embed(self, vectors: Floats) -> Floats:
        """Return a point for each descriptor."""

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the distance from each point to each of the others."""


class JeffreyMetric:
    """The weighted mean of the Jeffrey divergences of the histograms in a vector."""

    def __init__(self, length: int, weights: ArrayLike | None = None) -> None:
        count = -(-length // HISTOGRAM_LENGTH)
        shares = np.ones(count) if weights is None else np.asarray(weights, float)
        if shares.shape != (count,) or shares.min() < 0 or not 0 < shares.sum() < np.inf:
            raise ValueError(
                f"weights must be {count} numbers, one a histogram, none negative and not all 0; "
                f"not {weights!r}."
            )
        self._weights = (shares / shares.sum()).repeat(HISTOGRAM_LENGTH)[:length]

    def embed(self, vectors: Floats) -> Floats:
        """Scale each histogram by its weight, which scales its divergence alike."""
        if vectors.min() < 0:
            raise ValueError(
                "Negative values in data: these are not histograms. Pass the method that made them."
            )
        return vectors * self._weights

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the sums of ``p log(p / m) + q log(q / m)``, where ``m = (p + q) / 2``."""
        result = np.add.outer(*(xlogy(rows, rows).sum(axis=1) for rows in (points, others)))

        def subtract_mixtures(rows: slice) -> None:
            for point, row in zip(points[rows], result[rows], strict=True):
                middle = (others + point) / 2 + np.finfo(float).tiny
                row -= 2 * np.einsum("ij,ij->i", middle, np.log(middle))

        thread_map(subtract_mixtures, spans(len(points), others.size))
        result[result < 1e-13] = 0  # rounding
        return result


class StandardisedMetric:
    """Euclidean distance between z-scores, or between their first principal components."""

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

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the Euclidean distances."""
        return euclidean(points, others)


class ZoomMetric:
    """The distance between granule statistics at the zoom that makes them most alike.

    The scales are even in their logarithm, so a zoom shifts the statistics along them. This is the
    least root mean square difference, over the shifts, of the bands that then overlap.
    """

    _WIDEST_SHIFT = 5  # bands: a zoom of 4

    def __init__(self, reference: Floats) -> None:
        self._scale = np.ones(3)
        deviation = self.embed(reference).reshape(-1, 3).std(axis=0)
        self._scale = np.where(deviation > 0, deviation, 1.0)

    def embed(self, vectors: Floats) -> Floats:
        """Compress and scale each statistic alike in all bands, and order them band by band."""
        mean, deviation, skewness = np.split(vectors, 3, axis=1)
        bands = np.stack([np.abs(mean) ** 0.5, np.abs(deviation) ** 0.5, np.arcsinh(skewness)], 2)
        return (bands / self._scale).reshape(len(vectors), -1)

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the distances."""
        least = np.full((len(points), len(others)), np.inf)
        for shift in range(-self._WIDEST_SHIFT, self._WIDEST_SHIFT + 1):
            start, other_start = 3 * max(shift, 0), 3 * max(-shift, 0)
            overlap = points.shape[1] - start - other_start
            apart = euclidean(points[:, start:][:, :overlap], others[:, other_start:][:, :overlap])
            np.minimum(least, apart / overlap**0.5, out=least)
        return least


def euclidean(points: Floats, others: Floats) -> Floats:
    """Return the Euclidean distances by one matrix product; 0 within its rounding error."""
    norms = np.vecdot(points, points)[:, np.newaxis] + np.vecdot(others, others)
    squares = norms - 2 * (points @ others.T)
    squares[squares < 16 * np.finfo(squares.dtype).eps * norms] = 0
    return np.sqrt(squares, dtype=float)
