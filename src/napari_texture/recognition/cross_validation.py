"""Grouped cross-validation, and what it calibrates: the confidence and the novelty threshold.

Parts of one image are too alike to test each other, so examples are held out by source image.
The confidence is a softmax of the class scores, whose temperature minimises the held-out log loss
(temperature scaling). The novelty threshold is a quantile of the held-out novelty scores. Few
examples settle neither, so both are shrunk towards a scorer's prior values.

The quantile is the 95th percentile among the examples that were named rightly, corrected for those
that holding out took away. Shrinking never takes it below the 80th.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from .metrics import Floats, Indices
from .scoring import Comparison, NearestNeighbourScorer

# Shares of the held-out examples that lie below the novelty threshold: as a rule, and at least.
_RECALL, _LEAST_RECALL = 0.95, 0.8


class HeldOut(NamedTuple):
    """How a fold's examples compare with the rest, and their true classes.

    `inflation` is the factor by which the absence of the fold raised their novelty scores.
    """

    comparison: Comparison
    truth: Indices
    inflation: Floats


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


def typical_source_count(classes: Indices, sources: NDArray[Any]) -> float:
    """Return the geometric mean over the classes of their number of sources."""
    pairs = np.unique([classes, np.unique(sources, return_inverse=True)[1]], axis=1)
    return float(np.exp(np.log(np.bincount(pairs[0])).mean()))


def fit_inverse_temperature(prior: float, folds: Sequence[HeldOut]) -> float:
    """Return the factor on the scores with the least log loss, under a log-normal prior."""
    factors = prior * 2 ** np.linspace(-4, 4, 65)
    loss = 4 * np.log(factors / prior) ** 2
    for comparison, truth, _ in folds:
        for i, factor in enumerate(factors):
            logarithms = log_softmax(factor * comparison.scores, axis=1)
            loss[i] -= logarithms[np.arange(len(truth)), truth].sum()
    return float(factors[loss.argmin()])


def fit_novelty_threshold(
    scorer: NearestNeighbourScorer, folds: Sequence[HeldOut], n_sources: float
) -> float:
    """Return the novelty score above which a sample is novel. A class has about `n_sources`."""
    scores: list[float] = []
    for comparison, truth, inflation in folds:
        # A copy of an example is at no distance, and says nothing about other images.
        counts = (comparison.scores.argmax(axis=1) == truth) & comparison.distances.all(axis=1)
        scores.extend((comparison.novelty_scores / inflation)[counts])
    prior = max(scorer.prior_threshold(n_sources), scorer.least_threshold)
    if not scores:
        return prior
    least, seen = np.quantile(scores, [_LEAST_RECALL, _RECALL], method="weibull").tolist()
    shrinkage = scorer.prior_weight / (len(scores) + scorer.prior_weight)
    threshold = max(seen * (prior / seen) ** shrinkage, least) if np.isfinite(prior) else seen
    return max(threshold, scorer.least_threshold)
