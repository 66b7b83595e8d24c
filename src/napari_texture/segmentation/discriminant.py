"""Linear discriminant analysis of the cells' texture measures, with a shrunk covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.threads import thread_map
from .cells import Cells
from .grids import Floats, softmax
from .training_set import Samples

_ODDS_AT_MEAN = 3.0  # the log odds against another class that a class's own mean has at least
_FEW_SAMPLES = 15  # of a class; with as few, the covariance is half measured and half assumed
_LEAST_SHRINKAGE = 0.05
_RUN = 8192  # cells that are scored at once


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
        rows = (samples.rows - centre.reshape(poolings, width)).reshape(size, -1)
        rows /= scale
        shares = (samples.classes == np.arange(count)[:, np.newaxis]) * samples.weights
        sizes = shares.sum(axis=1)
        shares /= np.maximum(sizes, 1e-9)[:, np.newaxis]
        means = shares @ rows
        rows -= means[samples.classes]
        influence = np.sqrt(sizes) @ shares  # between a vote a class and a vote a cell
        rows *= np.sqrt(influence / influence.sum())[:, np.newaxis]
        within = rows.T @ rows
        within[np.diag_indices_from(within)] += shrinkage * (np.trace(within) / len(within) + 1e-3)
        weights = np.linalg.solve(within, means.T)  # SciPy's Cholesky would hold the GIL
        products = means @ weights
        lengths = np.diag(products)
        weights /= scale[:, np.newaxis]
        offsets = np.where(sizes > 0, -lengths / 2 - centre @ weights, np.float32(-1e9))
        separation = np.maximum(lengths[:, np.newaxis] + lengths - 2 * products, 1e-3)
        return cls(weights.reshape(poolings, width, count), offsets, separation, temperature)

    def predict(self, cells: Cells) -> Floats:
        """Return the probability of each class in each cell."""
        return predict_together([self], cells)[0]

    def _probabilities(self, products: Floats) -> Floats:
        """Return them from the `products` of the weights with some cells' features."""
        scores = products + self.offsets[:, np.newaxis]
        units = np.minimum(self.separation / (2 * _ODDS_AT_MEAN), self.temperature)
        # A class's log odds are its largest shortfall from another, in that pair's unit.
        odds = np.zeros_like(scores)
        for rival, unit in zip(scores, units[..., np.newaxis], strict=True):
            np.minimum(odds, (scores - rival) / unit, out=odds)
        return softmax(np.maximum(odds, -30, out=odds))


def predict_together(members: Sequence[Discriminant], cells: Cells) -> Floats:
    """Return each member's `predict` for the same classes. Reading the cells takes most time."""
    poolings, _, count = np.max([member.weights.shape for member in members], axis=0)
    features = cells.values[:poolings].reshape(poolings, cells.valid.size, -1)
    weights = np.zeros((poolings, len(members), count, features.shape[-1]), np.float32)
    for number, own in enumerate(member.weights for member in members):
        weights[: len(own), number, :, : own.shape[1]] = own.swapaxes(1, 2)
    weights = weights.reshape(poolings, -1, features.shape[-1])
    result = np.empty((len(members), count, cells.valid.size), np.float32)

    def score(start: int) -> None:
        run = slice(start, start + _RUN)
        products = (weights @ features[:, run].swapaxes(1, 2)).sum(axis=0)
        for member, own, out in zip(members, np.split(products, len(members)), result, strict=True):
            out[:, run] = member._probabilities(own)

    thread_map(score, range(0, cells.valid.size, _RUN))
    return result.reshape(len(members), count, *cells.valid.shape)
