"""Grouped cross-validation, and what it calibrates: the confidence and the chance of novelty.

Parts of one image are too alike to test each other, so examples are held out by source image.
The confidence is a softmax of the class scores, whose temperature minimises the held-out log loss
(temperature scaling). The chance that a texture is one of the classes is a logistic function of its
distance from the best (Platt scaling). Each held-out example is a known texture for that fit, and
also a novel one: its distance from the nearest other class is what it would have if its own were
missing. Few examples settle neither fit, so both are shrunk towards a scorer's prior values.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax

from .metrics import Indices
from .scoring import Comparison, NearestNeighbourScorer, NoveltyCurve

_NOVEL_SHARE = 1 / 3  # of the textures that a library will be shown, as far as one can know
_TEMPERATURE_SPREAD, _STEEPNESS_SPREAD = 0.6, 0.4  # deviations of their logarithms, under the prior


class HeldOut(NamedTuple):
    """How a fold's examples compare with the rest, and their true classes."""

    comparison: Comparison
    truth: Indices


def source_folds(
    classes: Indices, sources: NDArray[Any], n_folds: int
) -> Iterator[tuple[Indices, Indices]]:
    """Yield examples to learn from and examples to test, which share classes but no source.

    The sources are dealt to the folds in turn, class by class from the rarest. scikit-learn's
    ``StratifiedGroupKFold`` refuses more folds than the largest class has examples, so it can
    serve neither a small library nor leaving out one source at a time.
    """
    by_rarity = np.lexsort((classes, np.bincount(classes)[classes]))
    source = np.unique(sources, return_inverse=True)[1]
    first = np.unique(source[by_rarity], return_index=True)[1]
    fold = np.argsort(np.argsort(first))[source] % n_folds
    for turn in range(n_folds):
        kept = np.flatnonzero(fold != turn)
        tested = np.flatnonzero((fold == turn) & np.isin(classes, classes[kept]))
        if len(tested):
            yield kept, tested


def fit_inverse_temperature(prior: float, folds: Sequence[HeldOut]) -> float:
    """Return the factor on the scores with the least log loss, under a log-normal prior."""
    factors = prior * 2 ** np.linspace(-4, 4, 65)
    loss = (np.log(factors / prior) / _TEMPERATURE_SPREAD) ** 2 / 2
    for comparison, truth in folds:
        for i, factor in enumerate(factors):
            logarithms = log_softmax(factor * comparison.scores, axis=1)
            loss[i] -= logarithms[np.arange(len(truth)), truth].sum()
    return float(factors[loss.argmin()])


def fit_novelty_curve(scorer: NearestNeighbourScorer, folds: Sequence[HeldOut]) -> NoveltyCurve:
    """Return the curve with the least log loss, under log-normal priors on its parameters."""
    prior = scorer.prior_novelty_curve()
    known: list[float] = []
    novel: list[float] = []
    for comparison, truth in folds:
        own = truth[:, np.newaxis] == np.arange(comparison.gaps.shape[1])
        # A copy of an example is at no distance, and says nothing about other images.
        known.extend(comparison.gaps.min(axis=1)[comparison.distances.all(axis=1)])
        if own.shape[1] > 1:
            novel.extend(comparison.gaps.min(axis=1, where=~own, initial=np.inf))
    if not known:
        return prior
    if not np.isfinite(prior.midpoint):
        prior = prior._replace(midpoint=2 * float(np.median(known)))
    shifts, stretches = np.meshgrid(np.linspace(-1.5, 1.5, 151), np.linspace(-1.5, 1.5, 25))
    loss = ((shifts / scorer.midpoint_spread) ** 2 + (stretches / _STEEPNESS_SPREAD) ** 2) / 2
    midpoints, steepnesses = prior.midpoint * np.exp(shifts), prior.steepness * np.exp(stretches)
    for gaps, sign, share in (known, 1, 1 - _NOVEL_SHARE), (novel, -1, _NOVEL_SHARE):
        for gap in gaps:
            loss -= 2 * share * log_expit(sign * NoveltyCurve(midpoints, steepnesses).logits(gap))
    best = loss.argmin()
    return NoveltyCurve(float(midpoints.flat[best]), float(steepnesses.flat[best]))
