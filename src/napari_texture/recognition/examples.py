"""Scoring descriptors against named examples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from .learned_metric import LearnedMetric, class_means
from .metrics import Floats, Metric

_KERNEL_STEEPNESS = 1.5
_RIDGE = 0.01
_USUAL_REACH = 3.85


@dataclass(frozen=True, eq=False)
class Comparison:
    """How descriptors compare with examples, a row for each descriptor.

    Attributes
    ----------
    distances : ndarray, shape (n, n_examples)
    scores : ndarray, shape (n, n_classes)
        The higher, the likelier the class.
    strangeness : ndarray, shape (n,)
        The higher, the less like any class.
    """

    distances: Floats
    scores: Floats
    strangeness: Floats


class Examples:
    """Examples as points of a metric. Their classes are numbered from 0 without a gap.

    A class is as near as its nearest example. Under the learned metric its mean counts as much,
    and if `regress` is true, the scores come from a kernel ridge regression instead.
    """

    def __init__(
        self, metric: Metric, vectors: Floats, classes: NDArray[np.intp], regress: bool
    ) -> None:
        self.classes = classes
        self._metric = metric
        self._points = metric.embed(vectors)
        self._by_class = np.argsort(classes, kind="stable")
        self._starts = np.flatnonzero(np.diff(classes[self._by_class], prepend=-1))
        self._means = self._regression = None
        if isinstance(metric, LearnedMetric):
            self._means = class_means(self._points, classes)
            if regress:
                self._regression = _KernelRidge([self._points, *metric.variants(vectors)], classes)

    def compare(self, vectors: Floats) -> Comparison:
        """Compare descriptors with the examples and their classes."""
        points = self._metric.embed(vectors)
        distances = self._metric.between(points, self._points)
        to_classes = np.minimum.reduceat(distances[:, self._by_class], self._starts, axis=1)
        if self._means is not None:
            to_classes = np.hypot(to_classes, self._metric.between(points, self._means))
        if self._regression is None:
            scores = -np.log(to_classes + 1e-9)
        else:
            scores = self._regression.predict(points)
        # A stranger is far from the best class, and hardly nearer to it than to the next.
        best = scores.argmax(axis=1, keepdims=True)
        top = np.sort(scores, axis=1)[:, -2:]
        lead = (top[:, -1] - top[:, 0]) * (1 if self._regression is None else 2)
        strangeness = np.take_along_axis(to_classes, best, axis=1)[:, 0] * np.exp(-lead)
        return Comparison(distances, scores, strangeness)

    def usual_reach(self) -> float:
        """Return the strangeness at which strangers begin, for want of held-out examples."""
        if self._means is not None:  # the learned metric has a unit: the variation of a texture
            return _USUAL_REACH / len(self._means) ** 0.16
        some = slice(None, None, -(-len(self._points) // 100))
        distances = self._metric.between(self._points[some], self._points)
        distances[self.classes[some, np.newaxis] == self.classes] = np.inf
        return float(np.median(distances.min(axis=1))) or np.inf


class _KernelRidge:
    """Regression of the classes' indicators on a Gaussian kernel.

    `views` are the examples' points and those of their variants.
    """

    def __init__(self, views: list[Floats], classes: NDArray[np.intp]) -> None:
        self._centres = np.concatenate(views)
        self._norms = np.vecdot(self._centres, self._centres)
        self._steepness = _KERNEL_STEEPNESS / (self._norms.mean() + 1e-6)
        kernel = self._kernel(self._centres)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        indicators = np.tile(classes, len(views))[:, np.newaxis] == np.arange(classes.max() + 1)
        factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        self._coefficients = cho_solve(factor, indicators.astype(kernel.dtype), check_finite=False)

    def predict(self, points: Floats) -> Floats:
        return (self._kernel(points) @ self._coefficients).astype(float)

    def _kernel(self, points: Floats) -> Floats:
        exponents = points @ self._centres.T
        exponents *= 2
        exponents -= self._norms
        exponents -= np.vecdot(points, points)[:, np.newaxis]
        exponents *= self._steepness
        return np.exp(exponents, out=exponents)
