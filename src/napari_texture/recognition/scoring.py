"""Scoring descriptors against named examples: for each class, and for novelty.

Both papers classify by the nearest neighbour. The default regresses the classes on the examples by
kernel ridge regression. Each example enters five times, at no cost in describing: as it is, as each
half, an octave finer and an octave coarser.

Discounting zoom and light loses what tells textures apart when neither changes. So there are
regressions of both kinds, and they are mixed for each image anew. If it is nearly as close to an
example as the halves of each are to one another, the conditions are the same, and the specific
embedding and the `learned_metric` decide. Otherwise the invariant embedding does. Above 400
examples, one regression in both embeddings takes their place.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from .default_metric import DefaultMetric, Embedded
from .embedding import project, specific_points
from .kernel_ridge import KernelRidge
from .layout import Singles, octave_steps, unpack
from .learned_metric import LearnedMetric
from .metrics import Floats, Indices, Metric, class_means, euclidean

# Chosen on the KTH-TIPS, NEU, UIUC, Outex and Prague textures; the priors also on UHCS.
_SAME_CONDITIONS = 3.6  # they are as likely as not at this squared distance, in sampling variances
_GATE_STEEPNESS = 3.3  # the power of the distance with which those odds fall
_SAME_GAIN = 1.7  # on the scores under the same conditions, where a lead means more
_SPECIFIC_SHARE = 0.4  # of a squared distance, in a large library's regression
_USUAL_VARIANCE = 0.25  # of the points of a class, of which
_BETWEEN_IMAGES = 0.15  # is not seen within one image
_PRIOR_EXAMPLES = 1.0  # what that expectation is worth
_LEAST_KNOWN = 0.45  # the chance of being one of the classes, below which a texture is novel
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """How descriptors compare with examples, a row for each descriptor.

    Attributes
    ----------
    distances : ndarray, shape (n, n_examples)
    gaps : ndarray, shape (n, n_classes)
        The distance to each class.
    scores : ndarray, shape (n, n_classes)
        The higher, the likelier the class.
    """

    distances: Floats
    gaps: Floats
    scores: Floats


class NoveltyCurve(NamedTuple):
    """The chance that a texture is one of the classes, by its distance from the best.

    The odds are even at the distance `midpoint`, and fall as its power `steepness`.
    """

    midpoint: Any
    steepness: Any

    @property
    def threshold(self) -> float:
        """The distance beyond which a texture is novel."""
        return float(self.midpoint * (1 / _LEAST_KNOWN - 1) ** (1 / self.steepness))

    def logits(self, gaps: Floats | float) -> Floats:
        """Return the logarithms of the odds."""
        return self.steepness * (np.log(self.midpoint) - np.log(gaps + _TINY**2))

    def chance_known(self, gaps: Floats) -> Floats:
        """Return the chances."""
        return expit(self.logits(gaps))


class NearestNeighbourScorer:
    """The papers' rule: a class is as near as its nearest example.

    The classes are numbered from 0 without a gap.
    """

    prior_inverse_temperature = 9.0
    """The factor on the scores whose softmax is the probability, for want of held-out examples."""
    midpoint_spread = 0.3
    """How far the logarithm of the novelty curve's midpoint is likely to lie from the prior's."""

    def __init__(self, metric: Metric, vectors: Floats, classes: Indices) -> None:
        self.classes = classes
        self._metric = metric
        self._points = metric.embed(vectors)
        self._by_class = np.argsort(classes, kind="stable")
        self._starts = np.flatnonzero(np.diff(classes[self._by_class], prepend=-1))

    def compare(self, vectors: Floats) -> Comparison:
        """Compare descriptors with the examples and their classes."""
        distances = self._metric.between(self._metric.embed(vectors), self._points)
        nearest = self._nearest(distances)
        return Comparison(distances, nearest, -np.log(nearest + _TINY**2))

    def prior_novelty_curve(self) -> NoveltyCurve:
        """Return the curve for want of held-out examples, from how far apart the classes lie."""
        some = slice(None, None, -(-len(self._points) // 100))
        distances = self._metric.between(self._points[some], self._points)
        distances[self.classes[some, np.newaxis] == self.classes] = np.inf
        return NoveltyCurve(0.8 * float(np.median(distances.min(axis=1))) or np.inf, 5.0)

    def _nearest(self, distances: Floats) -> Floats:
        return np.minimum.reduceat(distances[:, self._by_class], self._starts, axis=1)


class RegressionScorer(NearestNeighbourScorer):
    """The default's rule for a large library: one regression, in both embeddings.

    The distance to a class weighs its nearest example and all its examples alike. It counts for
    more where the class's examples are close together.
    """

    prior_inverse_temperature, midpoint_spread = 13.0, 0.045
    _metric: DefaultMetric

    def __init__(self, metric: DefaultMetric, vectors: Floats, classes: Indices) -> None:
        super().__init__(metric, vectors, classes)
        tables, errors, colours = unpack(vectors)
        halves = metric.embed_tables(tables + errors, colours).on_sphere() - self._points
        self._gap_units = _gap_units(self._points, np.vecdot(halves, halves), classes)
        self._fit(tables, errors, colours)

    def compare(self, vectors: Floats) -> Comparison:
        """Compare descriptors with the examples and their classes."""
        tables, errors, colours = unpack(vectors)
        embedded = self._metric.embed_tables(tables, colours)
        distances = euclidean(embedded.on_sphere(), self._points)
        squares = (self._nearest(distances) ** 2 + class_means(distances.T**2, self.classes).T) / 2
        gaps = np.sqrt(squares) / self._gap_units
        return Comparison(distances, gaps, self._score(embedded, tables, errors))

    def prior_novelty_curve(self) -> NoveltyCurve:
        """Return the curve for want of held-out examples. These distances have one scale."""
        return NoveltyCurve(0.85, 12.0)

    def _fit(self, tables: Singles, errors: Singles, colours: Singles) -> None:
        points = self._metric.embed_tables(tables, colours).on_sphere(_SPECIFIC_SHARE)
        self._regression = KernelRidge(points, self.classes, steepness=1)

    def _score(self, embedded: Embedded, tables: Singles, errors: Singles) -> Floats:
        return self._regression.predict(embedded.on_sphere(_SPECIFIC_SHARE))


class EnsembleScorer(RegressionScorer):
    """The default's rule for a small library: three regressions on augmented examples, mixed."""

    def _fit(self, tables: Singles, errors: Singles, colours: Singles) -> None:
        self._learned = LearnedMetric(tables, errors, self.classes)
        changes = [np.zeros_like(errors), errors, -errors, *octave_steps(tables)]
        augmented, classes = np.concatenate(tables + np.array(changes)), np.tile(self.classes, 5)
        embedded = self._metric.embed_tables(augmented, np.tile(colours, (5, 1)))
        invariant, specific, learned = self._spaces(embedded, augmented)
        unzoomed = slice(3 * len(tables))
        self._regressions = (
            KernelRidge(invariant, classes, steepness=1),
            KernelRidge(specific[unzoomed], classes[unzoomed], steepness=1),
            KernelRidge(learned, classes, steepness=1.5),
        )
        self._specific = embedded.specific[: len(tables)]
        self._variances = _sampling_variances(tables, errors, self._specific)

    def _score(self, embedded: Embedded, tables: Singles, errors: Singles) -> Floats:
        pairs = zip(self._regressions, self._spaces(embedded, tables), strict=True)
        invariant, specific, learned = (regression.predict(points) for regression, points in pairs)
        variances = _sampling_variances(tables, errors, embedded.specific)
        ratios = euclidean(embedded.specific, self._specific) ** 2
        ratios /= np.add.outer(variances, self._variances) + _TINY
        same = 1 / (1 + (ratios.min(axis=1, keepdims=True) / _SAME_CONDITIONS) ** _GATE_STEEPNESS)
        return _SAME_GAIN * same * (specific + learned) / 2 + (1 - same) * invariant

    def _spaces(self, embedded: Embedded, tables: Singles) -> tuple[Singles, Singles, Singles]:
        learned = np.hstack([self._learned.whiten(tables), embedded.colours])
        # Far points are drawn in, because an unusual texture also varies more than a usual one.
        learned /= (np.vecdot(learned, learned)[:, np.newaxis] + 0.1) ** 0.25
        return embedded.on_sphere(0), embedded.on_sphere(1), learned


def _gap_units(points: Singles, variances: Singles, classes: Indices) -> Floats:
    """Return a unit of distance for each class, halfway between its deviation and the usual one.

    Where examples are few, the sampling `variances` that their halves show stand in for more.
    """
    offsets = points - class_means(points, classes)[classes]
    scatter = np.bincount(classes, np.vecdot(offsets, offsets))
    sampling = class_means(variances, classes)
    expected = _BETWEEN_IMAGES + sampling
    variance = (scatter + _PRIOR_EXAMPLES * expected) / (np.bincount(classes) - 1 + _PRIOR_EXAMPLES)
    return (np.maximum(variance, sampling) / _USUAL_VARIANCE) ** 0.25  # copies would shrink it


def _sampling_variances(tables: Singles, errors: Singles, specific: Singles) -> Singles:
    """Return how far chance alone puts specific points off, squared, as their halves show it."""
    offsets = specific_points(project(tables + errors)) - specific
    return np.vecdot(offsets, offsets)
