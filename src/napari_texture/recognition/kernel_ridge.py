"""Kernel ridge regression of the classes' indicators, with a Gaussian kernel.

scikit-learn's ``KernelRidge`` takes over twice as long to fit, and far longer for one query.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .metrics import Floats, Indices

_RIDGE = 0.015
_MOST_CENTRES = 2000


class KernelRidge:
    """Gives each class a score that is about 1 at its own points and 0 at the others'.

    `steepness` multiplies a squared distance over the mean squared length of the points. Of very
    many points only some become centres of the kernel, but all are fitted (a subset of regressors).
    """

    def __init__(self, points: Floats, classes: Indices, steepness: float) -> None:
        order = np.argsort(classes, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
        chosen = order[np.argsort(ranks, kind="stable")[: max(_MOST_CENTRES, classes.max() + 1)]]
        self._centres = points[chosen]
        self._norms = np.vecdot(self._centres, self._centres)
        self._steepness = steepness / (self._norms.mean() + 1e-6)
        matrix = self._kernel(self._centres)
        matrix[np.diag_indices_from(matrix)] += _RIDGE
        indicators = (classes[:, np.newaxis] == np.arange(classes.max() + 1)).astype(matrix.dtype)
        targets = indicators[chosen]
        if len(chosen) < len(points):  # the normal equations, whose condition needs doubles
            kernel = self._kernel(points).astype(float)
            matrix, targets = kernel.T @ kernel + _RIDGE * matrix, kernel.T @ indicators
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        self._coefficients = cho_solve(factor, targets, check_finite=False)

    def predict(self, points: Floats) -> Floats:
        """Return the score of each class, with a row for each point."""
        return (self._kernel(points) @ self._coefficients).astype(float)

    def _kernel(self, points: Floats) -> Floats:
        exponents = points @ self._centres.T
        exponents *= 2
        exponents -= self._norms
        exponents -= np.vecdot(points, points)[:, np.newaxis]
        exponents *= self._steepness
        return np.exp(exponents, out=exponents)
