"""Linear discriminant analysis of the cells' texture measures, with a shrunk covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .cells import Cells
from .grids import Floats, softmax
from .training_set import Samples

_ODDS_AT_MEAN = 3.0  # the log odds against another class that a class's own mean has at least
_FEW_SAMPLES = 15  # of a class; with as few, the covariance is half measured and half assumed
_LEAST_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Discriminant:
    """A linear score for each class.

    Attributes
    ----------
    weights : ndarray, shape (n_poolings, n_measures, n_classes)
        For as many of the leading poolings and measures as the samples had.
    offsets : ndarray, shape (n_classes,)
    separation : ndarray, shape (n_classes, n_classes)
        The squared Mahalanobis distances between the classes' means.
    temperature : float
        Log odds are the differences of scores over this, or over less for classes so close that
        even their means would not be told apart.
    """

    weights: Floats
    offsets: Floats
    separation: Floats
    temperature: float

    @classmethod
    def fit(
        cls,
        samples: Samples,
        count: int,
        scale: Floats,
        shrinkage: float | None = None,
        temperature: float = np.inf,
    ) -> Self:
        """Fit `count` classes, adding `shrinkage` times the mean variance to every variance.

        By default, the fewer the samples, the more is added. Variances are in units of `scale`. A
        class without samples never wins.
        """
        size, poolings, width = samples.rows.shape
        if shrinkage is None:
            shrinkage = max(_LEAST_SHRINKAGE, _FEW_SAMPLES * count / size)
        centre, scale = samples.rows.mean(axis=0).ravel(), scale[:poolings, :width].ravel()
        rows = (samples.rows.reshape(size, -1) - centre) / scale
        shares = (samples.classes == np.arange(count)[:, np.newaxis]) * samples.weights
        sizes = shares.sum(axis=1)
        shares /= np.maximum(sizes, 1e-9)[:, np.newaxis]
        means = shares @ rows
        rows -= means[samples.classes]
        influence = np.sqrt(sizes) @ shares  # between a vote a class and a vote a cell
        rows *= np.sqrt(influence / influence.sum())[:, np.newaxis]
        within = rows.T @ rows
        within[np.diag_indices_from(within)] += shrinkage * (np.trace(within) / len(within) + 1e-3)
        weights = np.linalg.solve(within, means.T)
        products = means @ weights
        lengths = np.diag(products)
        weights /= scale[:, np.newaxis]
        offsets = np.where(sizes > 0, -lengths / 2 - centre @ weights, np.float32(-1e9))
        separation = np.maximum(lengths[:, np.newaxis] + lengths - 2 * products, 1e-3)
        return cls(weights.reshape(poolings, width, count), offsets, separation, temperature)

    def predict(self, cells: Cells) -> Floats:
        """Return the probability of each class in each cell."""
        scores = self.offsets[:, np.newaxis]
        for pooled, weights in zip(cells.values, self.weights, strict=False):
            scores = scores + weights.T @ pooled.reshape(cells.valid.size, -1)[:, : len(weights)].T
        units = np.minimum(self.separation / (2 * _ODDS_AT_MEAN), self.temperature)
        # A class's log odds are its largest shortfall from another, in that pair's unit.
        odds = np.zeros_like(scores)
        for rival, unit in zip(scores, units[..., np.newaxis], strict=True):
            np.minimum(odds, (scores - rival) / unit, out=odds)
        return softmax(np.maximum(odds, -30)).reshape(-1, *cells.valid.shape)
