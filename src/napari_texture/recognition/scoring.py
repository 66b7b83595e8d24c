"""Scoring descriptors against named examples: for each class, and for novelty.

Both papers classify by the nearest neighbour. The default augments each example, at no cost in
describing, and regresses the classes on the result by kernel ridge regression.

Each example enters five times: as it is, an octave finer, an octave coarser, and as each half.
Above 600 examples, a class is scored instead by the distances to its nearest example and its mean.
Novelty is the distance to the best class, in units of that class's spread, and lowered by the
class's lead over the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .learned_metric import LearnedMetric, class_means
from .metrics import Floats, Indices, Metric

# Chosen on the UIUC, Brodatz, Outex and Prague textures, as are the priors below.
_KERNEL_STEEPNESS = 1.5  # over the mean squared length of the points
_RIDGE = 0.01
_MOST_AUGMENTED = 1000  # examples, where only a class's spread needs them
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """How descriptors compare with examples, a row for each descriptor.

    Attributes
    ----------
    distances : ndarray, shape (n, n_examples)
    scores : ndarray, shape (n, n_classes)
        The higher, the likelier the class.
    novelty_scores : ndarray, shape (n,)
        High for a texture that is far from the best class, and hardly nearer to it than the next.
    """

    distances: Floats
    scores: Floats
    novelty_scores: Floats


class NearestNeighbourScorer:
    """The papers' rule: a class is as near as its nearest example.

    The classes are numbered from 0 without a gap.
    """

    prior_inverse_temperature = 9.0
    """The factor on the scores whose softmax is the probability, for want of held-out examples."""
    least_threshold = 0.0
    """The novelty score below which no texture is novel."""
    prior_weight = 1
    """The number of held-out examples that `prior_threshold` is worth."""

    def __init__(self, metric: Metric, vectors: Floats, classes: Indices) -> None:
        self.classes = classes
        self._metric = metric
        self._points = metric.embed(vectors)
        self._by_class = np.argsort(classes, kind="stable")
        self._starts = np.flatnonzero(np.diff(classes[self._by_class], prepend=-1))

    def compare(self, vectors: Floats) -> Comparison:
        """Compare descriptors with the examples and their classes."""
        points = self._metric.embed(vectors)
        distances = self._metric.between(points, self._points)
        nearest = np.minimum.reduceat(distances[:, self._by_class], self._starts, axis=1)
        scores, gaps = self._score(points, nearest)
        top = np.sort(scores, axis=1)[:, -2:]
        gap = np.take_along_axis(gaps, scores.argmax(axis=1, keepdims=True), axis=1)[:, 0]
        return Comparison(distances, scores, gap * np.exp((top[:, 0] - top[:, -1]) / 2))

    def prior_threshold(self, sources: float) -> float:
        """Return the novelty threshold to expect, given the `sources` of a typical class."""
        some = slice(None, None, -(-len(self._points) // 100))
        distances = self._metric.between(self._points[some], self._points)
        distances[self.classes[some, np.newaxis] == self.classes] = np.inf
        return float(np.median(distances.min(axis=1))) or np.inf

    def _score(self, points: Floats, nearest: Floats) -> tuple[Floats, Floats]:
        """Return the score of each class and the distance to it."""
        return -np.log(nearest + _TINY**2), nearest


class AugmentedScorer(NearestNeighbourScorer):
    """The default's rule, which also knows each example zoomed and halved.

    The distance to a class weighs its nearest example and its mean alike. If `regress` is true,
    the scores come from a kernel ridge regression on the examples and their augmentations.
    """

    def __init__(
        self, metric: LearnedMetric, vectors: Floats, classes: Indices, regress: bool
    ) -> None:
        super().__init__(metric, vectors, classes)
        rank = np.arange(len(classes)) - self._starts[classes[self._by_class]]
        some = self._by_class[regress | (rank < _MOST_AUGMENTED / len(self._starts))]
        augmented = np.concatenate([self._points[some], *metric.augmentations(vectors[some])])
        their_classes = np.resize(classes[some], len(augmented))
        self._means = class_means(self._points, classes)
        offsets = augmented - self._means[their_classes]
        self._spreads = np.sqrt(class_means(np.vecdot(offsets, offsets), their_classes))
        self._regression = _KernelRidge(augmented, their_classes) if regress else None
        self.prior_inverse_temperature, self.least_threshold = (
            (9.0, 1.3) if regress else (40.0, 1.8)
        )
        self.prior_weight = 15 if len(self._means) > 1 else 1

    def prior_threshold(self, sources: float) -> float:
        """Return the threshold in units of a class's spread, which few sources understate."""
        classes, count = len(self._means), len(self._points)
        if (
            classes == 1
        ):  # it lies at the centre, where the metric does not draw augmentations together
            return (1.6 + 19 / count ** (1 / 3)) / 2
        return (1.6 + 19 / (classes * count / sources) ** (1 / 3)) / sources**0.8

    def _score(self, points: Floats, nearest: Floats) -> tuple[Floats, Floats]:
        gaps = np.hypot(nearest, self._metric.between(points, self._means))
        if self._regression is None:
            scores = -np.log(gaps + _TINY)
        else:
            scores = 4 * self._regression.predict(points)  # a lead then means about as much
        return scores, gaps / (self._spreads + _TINY)


class _KernelRidge:
    """Regression of the classes' indicators on a Gaussian kernel.

    scikit-learn's ``KernelRidge`` takes over twice as long to fit, and far longer for one query.
    """

    def __init__(self, points: Floats, classes: Indices) -> None:
        self._centres = points
        self._norms = np.vecdot(points, points)
        self._steepness = _KERNEL_STEEPNESS / (self._norms.mean() + _TINY)
        kernel = self._kernel(points)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        indicators = classes[:, np.newaxis] == np.arange(classes.max() + 1)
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
