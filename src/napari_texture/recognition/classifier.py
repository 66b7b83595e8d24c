"""Naming a texture from examples, with a confidence, or calling it unknown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..blas import serial_blas
from .calibration import Calibration, Trial, held_out_folds, usual_source_count
from .comparison import fit_metric
from .examples import Comparison, NearestExamples, VariedExamples
from .learned_metric import LearnedMetric
from .methods import HISTOGRAMS_OF, Method
from .metrics import Floats
from .retrieval import retrieve

_FLOATS = [np.float64, np.float32]
_MOST_FOR_REGRESSION = 600  # its cost is cubic, and with more examples it adds little


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that a classifier can say of some descriptors, with an entry for each.

    Attributes
    ----------
    label : ndarray
        The likeliest class, even for a stranger.
    confidence : ndarray
        The probability that `label` is right, given that one of the classes is.
    novelty : ndarray
        How far the texture is from that class. Above 1 it is a stranger.
    distances : ndarray, shape (n, n_examples)
        To the examples, in the order in which they were given to ``fit``.
    """

    label: NDArray[Any]
    confidence: Floats
    novelty: Floats
    distances: Floats

    @property
    def known(self) -> NDArray[np.bool_]:
        """Whether each texture is like one of the classes."""
        return self.novelty <= 1


class TextureClassifier(ClassifierMixin, BaseEstimator):
    """Name textures from the descriptors of examples. One example a class is enough.

    The papers' methods take the nearest example. The default first learns from the examples which
    differences matter, and then fits a kernel ridge regression to them and to variants of them.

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
        method: Method = "default",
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
        together when confidence and novelty are calibrated, as they are too alike to test each
        other.
        """
        vectors, names = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(names.repeat(2))  # or it warns of one example a class
        if not isinstance(self.n_neighbors, int | np.integer) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be a whole number from 1, not {self.n_neighbors}.")
        sources = np.arange(len(names)) if groups is None else np.asarray(groups)
        if sources.shape != names.shape:
            raise ValueError(f"groups must name the source of each of the {len(names)} examples.")
        self.classes_, classes = np.unique(names, return_inverse=True)
        self.examples_ = self._examples(vectors, classes, len(vectors))
        trials, count = (
            self._trials(vectors, classes, sources),
            usual_source_count(classes, sources),
        )
        self.calibration_ = Calibration.of(self.examples_, trials, count)
        return self

    def assess(self, X: ArrayLike) -> Assessment:
        """Return the name, confidence, novelty and distances to the examples of each descriptor."""
        probabilities, comparison = self._compare(X)
        return Assessment(
            self.classes_[probabilities.argmax(axis=1)],
            probabilities.max(axis=1),
            self.calibration_.novelty(comparison),
            comparison.distances,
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

    def _examples(self, vectors: Floats, classes: NDArray[np.intp], count: int) -> NearestExamples:
        metric = fit_metric(self.method, vectors, classes, self.weights, self.n_components)
        if isinstance(metric, LearnedMetric):
            return VariedExamples(metric, vectors, classes, count <= _MOST_FOR_REGRESSION)
        return NearestExamples(metric, vectors, classes)

    def _trials(
        self, vectors: Floats, classes: NDArray[np.intp], sources: NDArray[Any]
    ) -> Iterator[Trial]:
        """Yield how held-out examples compare with the rest."""
        for kept, tested in held_out_folds(classes, sources):
            present, renumbered = np.unique(classes[kept], return_inverse=True)
            rest = self._examples(vectors[kept], renumbered, len(vectors))
            truth = np.searchsorted(present, classes[tested])
            # A class's reach shrinks with about the root of its number of examples.
            few, all_ = np.bincount(renumbered)[truth], np.bincount(classes)[classes[tested]]
            yield Trial(rest.compare(vectors[tested]), truth, np.exp(few**-0.5 - all_**-0.5))

    def _compare(self, X: ArrayLike) -> tuple[Floats, Comparison]:
        check_is_fitted(self)
        comparison = self.examples_.compare(validate_data(self, X, dtype=_FLOATS, reset=False))
        probabilities = self.calibration_.probabilities(comparison)
        if self.n_neighbors > 1:
            nearest = retrieve(comparison.distances, self.n_neighbors)
            # The probabilities count as less than one vote, so they only break ties.
            votes = probabilities / 2
            np.add.at(votes, (np.indices(nearest.shape)[0], self.examples_.classes[nearest]), 1)
            probabilities = votes / votes.sum(axis=1, keepdims=True)
        return probabilities, comparison
