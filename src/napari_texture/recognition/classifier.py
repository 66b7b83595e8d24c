"""Naming a texture from examples, with a probability, or calling it novel.

A descriptor's metric places the examples, a scorer of `scoring` turns distances into a score for
each class, and `cross_validation` calibrates the scores on the examples themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.blas import serial_blas
from .cross_validation import HeldOut, fit_inverse_temperature, fit_novelty_curve, source_folds
from .default_metric import DefaultMetric
from .descriptors import find_descriptor
from .methods import DescriptorName
from .metrics import Floats, Indices, StandardisedMetric
from .retrieval import retrieve
from .scoring import Comparison, EnsembleScorer, NearestNeighbourScorer, RegressionScorer
from .shape_histograms import HISTOGRAMS_OF

_FLOATS = [np.float64, np.float32]
_MOST_FOR_ENSEMBLE = 400  # examples: its cost is cubic, and with more it adds little
_FOLDS = 5
_ENOUGH_TESTED, _MOST_TESTED = 200, 600  # examples: in all folds, and in one


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that a classifier can say of some descriptors, with an entry for each.

    Attributes
    ----------
    label : ndarray
        The likeliest class, even for a novel sample.
    confidence : ndarray
        The probability that `label` is right, given that one of the classes is.
    probability : ndarray
        The probability that `label` is right, given that the texture may be none of the classes.
    novelty : ndarray
        How far the texture is from that class. Above 1 it is novel.
    distances : ndarray, shape (n, n_examples)
        To the examples, in the order in which they were given to ``fit``.
    """

    label: NDArray[Any]
    confidence: Floats
    novelty: Floats
    distances: Floats
    probability: Floats

    @property
    def known(self) -> NDArray[np.bool_]:
        """Whether each texture is like one of the classes."""
        return self.novelty <= 1


class TextureClassifier(ClassifierMixin, BaseEstimator):
    """Name textures from the descriptors of examples. One example a class is enough.

    The papers' methods take the nearest example. The default discounts zoom, pose and light, and
    fits kernel ridge regressions to the examples and to augmented copies.

    Parameters
    ----------
    method : str, optional
        The method that made the descriptors. Under the default, vectors of another length than
        `describe` gives count as plain features, and are compared by their z-scores.
    n_neighbors : int, optional
        Let this many nearest examples vote. A tie goes to the nearer class.
    weights, n_components : optional
        As for `distances`. Only methods that use z-scores heed `n_components`.

    Attributes
    ----------
    classes_ : ndarray
        The names, sorted.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from napari_texture import describe
    >>> examples = [describe(brick()[:256]), describe(grass()[:256])]
    >>> classifier = TextureClassifier().fit(examples, ["brick", "grass"])
    >>> classifier.predict([describe(grass()[256:])]).tolist()
    ['grass']
    """

    def __init__(
        self,
        method: DescriptorName = "default",
        *,
        n_neighbors: int = 1,
        weights: ArrayLike | None = None,
        n_components: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.n_components = n_components

    @serial_blas()
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from descriptors `X` and their names `y`.

        `groups` names the source image of each example. Examples of one source are held out
        together when the probabilities are calibrated, as they are too alike to test each other.
        """
        vectors, names = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(names.repeat(2))  # or it warns of one example a class
        if not isinstance(self.n_neighbors, int | np.integer) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be a whole number from 1, not {self.n_neighbors}.")
        sources = np.arange(len(names)) if groups is None else np.asarray(groups)
        if sources.shape != names.shape:
            raise ValueError(f"groups must name the source of each of the {len(names)} examples.")
        self.classes_, classes = np.unique(names, return_inverse=True)
        self.scorer_ = scorer = self._scorer(vectors, classes, len(vectors))
        folds = list(self._held_out(vectors, classes, sources))
        self.inverse_temperature_ = fit_inverse_temperature(scorer.prior_inverse_temperature, folds)
        self.novelty_curve_ = fit_novelty_curve(scorer, folds)
        return self

    def assess(self, X: ArrayLike) -> Assessment:
        """Return the name of each descriptor, how sure that is, and the examples' distances."""
        probabilities, comparison = self._compare(X)
        best = probabilities.argmax(axis=1)
        confidence, gaps = (v[np.arange(len(best)), best] for v in (probabilities, comparison.gaps))
        return Assessment(
            self.classes_[best],
            confidence,
            gaps / self.novelty_curve_.threshold,
            comparison.distances,
            confidence * self.novelty_curve_.chance_known(gaps),
        )

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each class: calibrated, or its share of a vote."""
        return self._compare(X)[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest class of each descriptor."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.method in HISTOGRAMS_OF
        return tags

    def _scorer(self, vectors: Floats, classes: Indices, count: int) -> NearestNeighbourScorer:
        """Return the scorer of some of `count` examples."""
        descriptor = find_descriptor(self.method, weights=self.weights)
        if vectors.shape[1] in descriptor.lengths or self.method in HISTOGRAMS_OF:
            metric = descriptor.fit_metric(
                vectors, classes=classes, weights=self.weights, n_components=self.n_components
            )
        else:  # a scikit-learn estimator takes any features
            metric = StandardisedMetric(vectors, self.n_components)
        if isinstance(metric, DefaultMetric):
            scorer = EnsembleScorer if count <= _MOST_FOR_ENSEMBLE else RegressionScorer
            return scorer(metric, vectors, classes)
        return NearestNeighbourScorer(metric, vectors, classes)

    def _held_out(
        self, vectors: Floats, classes: Indices, sources: NDArray[Any]
    ) -> Iterator[HeldOut]:
        """Yield how each fold compares with the rest, until enough examples are tested."""
        total = 0
        for kept, fold in source_folds(classes, sources, _FOLDS):
            tested = fold[:: -(-len(fold) // _MOST_TESTED)]
            present, renumbered = np.unique(classes[kept], return_inverse=True)
            rest = self._scorer(vectors[kept], renumbered, len(vectors))
            yield HeldOut(rest.compare(vectors[tested]), np.searchsorted(present, classes[tested]))
            if (total := total + len(fold)) >= _ENOUGH_TESTED:
                return

    def _compare(self, X: ArrayLike) -> tuple[Floats, Comparison]:
        check_is_fitted(self)
        comparison = self.scorer_.compare(validate_data(self, X, dtype=_FLOATS, reset=False))
        probabilities = softmax(self.inverse_temperature_ * comparison.scores, axis=1)
        if self.n_neighbors > 1:
            nearest = retrieve(comparison.distances, self.n_neighbors)
            # The probabilities count as less than one vote, so they only break ties.
            votes = probabilities / 2
            np.add.at(votes, (np.indices(nearest.shape)[0], self.scorer_.classes[nearest]), 1)
            probabilities = votes / votes.sum(axis=1, keepdims=True)
        return probabilities, comparison
