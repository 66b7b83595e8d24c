"""From scores to confidence and novelty, fitted on held-out examples."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from .examples import Comparison, Indices, NearestExamples
from .metrics import Floats

_FOLDS = 5
_ENOUGH_TRIALS = 200
_MOST_TRIALS = 600
_KEPT = 0.95
_SURELY_KEPT = 0.8  # of the held-out examples, however varied they are


class Trial(NamedTuple):
    """How held-out examples compare, their classes, and how much stranger holding out made them."""

    comparison: Comparison
    truth: Indices
    excess: Floats


@dataclass(frozen=True)
class Calibration:
    """How to read a `Comparison`.

    Attributes
    ----------
    sharpness : float
        The factor on the scores, whose softmax is then the probability.
    reach : float
        The strangeness above which a texture is a stranger.
    """

    sharpness: float
    reach: float

    def probabilities(self, comparison: Comparison) -> Floats:
        """Return the probability of each class."""
        return softmax(self.sharpness * comparison.scores, axis=1)

    def novelty(self, comparison: Comparison) -> Floats:
        """Return the strangeness in units of the reach."""
        return comparison.strangeness / self.reach

    @classmethod
    def of(cls, examples: NearestExamples, trials: Iterable[Trial], sources: float) -> Self:
        """Start from the usual values, and follow the trials the further the more there are.

        `sources` is the number of source images of a usual class.
        """
        sharpness = examples.usual_sharpness * 2 ** np.linspace(-4, 4, 65)
        loss = 4 * np.log(sharpness / examples.usual_sharpness) ** 2
        right: list[float] = []
        for comparison, truth, excess in trials:
            for i, factor in enumerate(sharpness):
                logarithms = log_softmax(factor * comparison.scores, axis=1)
                loss[i] -= logarithms[np.arange(len(truth)), truth].sum()
            # A copy of an example is at no distance, and says nothing about other images.
            telling = (comparison.scores.argmax(axis=1) == truth) & comparison.distances.all(axis=1)
            right.extend((comparison.strangeness / excess)[telling])
        reach = max(examples.usual_reach(sources), examples.least_reach)
        if right:
            least, seen = np.quantile(right, [_SURELY_KEPT, _KEPT], method="weibull").tolist()
            doubt = examples.prior_trials / (len(right) + examples.prior_trials)
            reach = max(seen * (reach / seen) ** doubt, least) if np.isfinite(reach) else seen
        return cls(float(sharpness[loss.argmin()]), max(reach, examples.least_reach))


def usual_source_count(classes: Indices, sources: NDArray[Any]) -> float:
    """Return the geometric mean over the classes of their number of sources."""
    pairs = np.unique([classes, np.unique(sources, return_inverse=True)[1]], axis=1)
    return float(np.exp(np.log(np.bincount(pairs[0])).mean()))


def held_out_folds(classes: Indices, sources: NDArray[Any]) -> Iterator[tuple[Indices, Indices]]:
    """Yield examples to keep and examples to test, whose classes are kept but not their sources."""
    _, first, source = np.unique(sources, return_index=True, return_inverse=True)
    # Dealing the sources out class by class gives every fold its share of each.
    fold = np.argsort(np.argsort(classes[first], kind="stable"))[source] % _FOLDS
    trials = 0
    for turn in range(_FOLDS):
        kept = np.flatnonzero(fold != turn)
        tested = np.flatnonzero((fold == turn) & np.isin(classes, classes[kept]))
        if len(tested) and trials < _ENOUGH_TRIALS:
            yield kept, tested[:: -(-len(tested) // _MOST_TRIALS)]
            trials += len(tested)
