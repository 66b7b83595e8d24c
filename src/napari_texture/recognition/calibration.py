"""From scores to confidence and novelty, fitted on held-out examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from .examples import Comparison
from .metrics import Floats

Indices = NDArray[np.intp]

_FOLDS = 5
_ENOUGH_TRIALS = 200
_MOST_TRIALS = 600
_KEPT = 0.97  # of the rightly named examples, so that with the wrongly named 95% keep their name
_PRIOR_TRIALS = 2  # what the usual reach is worth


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

    def refined(self, trials: Sequence[tuple[Comparison, Indices]]) -> "Calibration":
        """Move from these values to those that suit held-out examples and their true classes.

        The fewer the trials, the less they move.
        """
        factors = 2 ** np.linspace(-5, 3, 65)
        loss = 4 * np.log(factors) ** 2
        right: list[float] = []
        for comparison, truth in trials:
            for i, factor in enumerate(factors):
                logarithms = log_softmax(self.sharpness * factor * comparison.scores, axis=1)
                loss[i] -= logarithms[np.arange(len(truth)), truth].sum()
            right.extend(comparison.strangeness[comparison.scores.argmax(axis=1) == truth])
        # A copy of an example is at no distance, and says nothing about other images.
        right = [strangeness for strangeness in right if strangeness > 0]
        reach = self.reach
        if right:
            seen = float(np.quantile(right, _KEPT, method="weibull"))
            doubt = _PRIOR_TRIALS / (len(right) + _PRIOR_TRIALS)
            reach = seen * (reach / seen) ** doubt if np.isfinite(reach) else seen
        return Calibration(self.sharpness * float(factors[loss.argmin()]), reach)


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
