"""The region model: shrunk linear discriminant analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..threads import thread_map
from .features import WIDE, Cells, PixelFeatures
from .grids import Floats, sample
from .strokes import MOST_CLASSES, Classes, Strokes

FEW_STROKES = 200.0
"""The weight, in cells, of about four strokes."""

_ODDS_AT_MEAN = 3.0  # the log odds against another class that a class's own mean has at least
_MOST_EVIDENCE = 3.0  # log odds; no single cell can speak more strongly against a class
_SAMPLES_PER_CLASS = 1000
_FEW_SAMPLES = 15  # of a class; with as few, the covariance is half measured and half assumed
_LEAST_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Samples:
    """Features, by sample, pooling and measure, with each sample's class and weight in cells."""

    rows: Floats
    classes: Classes
    weights: Floats

    @classmethod
    def of(cls, cells: Cells, classes: Classes, widest: int = WIDE) -> "Samples":
        """Sample each class evenly over its cells, up to the `widest` pooling."""
        counts = np.bincount(classes[classes >= 0], minlength=1)
        chosen = [sample(classes == k, _SAMPLES_PER_CLASS) for k in range(len(counts))]
        taken = np.array([len(part) for part in chosen])
        weights = np.repeat(counts / np.maximum(taken, 1), taken).astype(np.float32)
        indices = np.concatenate(chosen)
        return cls(cells.rows(indices, widest), classes.ravel()[indices], weights)

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        """Return all the samples, with the features that all of them have."""
        width = min(part.rows.shape[1] for part in parts)
        return cls(
            np.concatenate([part.rows[:, :width] for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def weighing_at_most(self, most: float) -> "Samples":
        """Return the samples with no class heavier than `most` cells."""
        totals = np.bincount(self.classes, self.weights)[self.classes].astype(np.float32)
        return Samples(self.rows, self.classes, self.weights * np.minimum(1, most / totals))

    def up_to(self, widest: int) -> "Samples":
        """Return the samples without the poolings beyond the `widest`."""
        return Samples(self.rows[:, : widest + 1], self.classes, self.weights)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A linear score for each class, from `fit_classifier`.

    Attributes
    ----------
    weights : ndarray, shape (n_features, n_classes)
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
        shrinkage: float,
        temperature: float = np.inf,
    ) -> "Classifier":
        """Fit `count` classes, adding `shrinkage` times the mean variance to every variance.

        Variances are in units of `scale`. A class without samples never wins.
        """
        rows = samples.rows.reshape(len(samples.rows), -1)
        centre, scale = rows.mean(axis=0), scale.ravel()[: rows.shape[1]]
        rows = (rows - centre) / scale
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
        return cls(weights, offsets, separation, temperature)

    def scores(self, cells: Cells) -> Floats:
        """Return each class's log likelihood in each cell, but for a constant."""
        width = cells.values.shape[-1]
        blocks = self.weights.reshape(-1, width, len(self.offsets))
        pairs = zip(cells.values, blocks, strict=False)
        parts = thread_map(lambda pair: pair[1].T @ pair[0].reshape(-1, width).T, pairs)
        return sum(parts, self.offsets[:, np.newaxis]).reshape(-1, *cells.valid.shape)

    def margins(self, scores: Floats) -> Floats:
        """Return by how much each class loses: 0 if it wins, and 1 at a rival's mean or beyond."""
        return np.minimum(_deficits(scores, self.separation / np.float32(2)), 1)

    def probabilities(self, scores: Floats) -> Floats:
        """Turn `scores` into probabilities."""
        units = np.minimum(self.separation / (2 * _ODDS_AT_MEAN), self.temperature)
        odds = np.exp(-np.minimum(_deficits(scores, units), 30))
        return odds / odds.sum(axis=0)

    def costs(self, cells: Cells) -> Floats:
        """Return what the active contour pays for each class in each cell."""
        return costs_of(self.probabilities(self.scores(cells)))

    def predict(self, features: PixelFeatures) -> Floats:
        """Return the probability of each class, in order of label, in each cell of `features`."""
        return self.probabilities(self.scores(features.cells))


def fit_classifier(features: PixelFeatures, scribbles: ArrayLike) -> Classifier:
    """Learn the classes from the painted pixels.

    Parameters
    ----------
    features : PixelFeatures
    scribbles : array_like of int
        Strokes of at least two labels; 0 is not painted.

    Examples
    --------
    >>> from napari_texture import samples
    >>> from napari_texture.segmentation import pixel_features
    >>> sample = samples.equal_statistics()
    >>> features = pixel_features(sample.image)
    >>> len(fit_classifier(features, sample.strokes).predict(features))
    2
    """
    strokes = Strokes.of(scribbles, features.image.shape, features.image.valid)
    labels = check_classes(np.unique(strokes.labels))
    painted = strokes.on_cells(labels, features.calibration.steps)
    return from_examples(Samples.of(features.cells, painted), len(labels), features.cells)


def from_examples(examples: Samples, count: int, cells: Cells, caution: float = 1) -> Classifier:
    """Fit a cautious classifier to strokes or other examples, which show little of a class."""
    shrinkage = max(_LEAST_SHRINKAGE, caution * _FEW_SAMPLES * count / len(examples.rows))
    return Classifier.fit(examples, count, cells.scale, shrinkage)


def costs_of(probabilities: Floats) -> Floats:
    """Return the bounded negative logarithm, from about 0 to 1."""
    return np.log(probabilities + np.float32(np.exp(-_MOST_EVIDENCE))) / -_MOST_EVIDENCE


def check_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """Return the labels that were painted, if they are enough and not too many."""
    if len(labels) < 2:
        found = f"only label {labels[0]}" if len(labels) else "no painted pixel"
        raise ValueError(
            f"The strokes have {found} on the valid part of the image. Paint at least two "
            "classes: a stroke on each texture, each with its own label."
        )
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"There are {len(labels)} classes, and at most {MOST_CLASSES} can be segmented. "
            "Use one label for each texture, not one for each object."
        )
    return labels


def _deficits(scores: Floats, units: Floats) -> Floats:
    """Return each class's largest shortfall from another, in that pair's unit."""
    deficits = np.zeros_like(scores)
    for rival, unit in zip(
        scores, units.reshape(*units.shape, *[1] * (scores.ndim - 1)), strict=True
    ):
        np.maximum(deficits, (rival - scores) / unit, out=deficits)
    return deficits
