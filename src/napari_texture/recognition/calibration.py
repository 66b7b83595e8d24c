"""From distances to confidence and novelty, fitted on held-out examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from .metrics import Floats

Indices = NDArray[np.intp]

_FOLDS = 3
_ENOUGH_TRIALS = 400
_USUAL_SHARPNESS = 20.0
_USUAL_REACH = 1.3


def held_out_folds(classes: Indices, sources: NDArray[Any]) -> Iterator[tuple[Indices, Indices]]:
    """Yield examples to keep and examples to test, whose classes are kept but not their sources."""
    _, first, source = np.unique(sources, return_index=True, return_inverse=True)
    # Dealing the sources out class by class gives every fold its share of each.
    fold = np.argsort(np.argsort(classes[first], kind="stable"))[source] % _FOLDS
    wanted = _ENOUGH_TRIALS
    for turn in range(_FOLDS):
        kept = np.flatnonzero(fold != turn)
        tested = np.flatnonzero((fold == turn) & np.isin(classes, classes[kept]))
        if len(tested) and wanted > 0:
            yield kept, tested[:: -(-len(tested) // _ENOUGH_TRIALS)]
            wanted -= len(tested)


@dataclass(frozen=True)
class Calibration:
    """How to read the distances to the classes."""

    sharpness: float
    reach: float

    @classmethod
    def of(cls, trials: Sequence[tuple[Floats, Indices]]) -> Self:
        """Fit to the distances of held-out examples to the classes, and their true classes."""
        if not trials:
            return cls(_USUAL_SHARPNESS, _USUAL_REACH)
        candidates = _USUAL_SHARPNESS * 2 ** np.linspace(-5, 3, 33)
        loss = np.log(candidates / _USUAL_SHARPNESS) ** 2 * 2
        for to_classes, truth in trials:
            logits = -candidates[:, np.newaxis, np.newaxis] * np.log(to_classes + 1e-9)
            loss -= log_softmax(logits, axis=-1)[:, np.arange(len(truth)), truth].sum(axis=1)
        nearest = np.concatenate([to_classes.min(axis=1) for to_classes, _ in trials])
        return cls(float(candidates[loss.argmin()]), float(np.quantile(nearest, 0.97)) + 1e-9)

    def probabilities(self, to_classes: Floats) -> Floats:
        """Return probabilities that fall as a power of the distance."""
        return softmax(-self.sharpness * np.log(to_classes + 1e-9), axis=1)

    def novelty(self, to_classes: Floats) -> Floats:
        """Return the distance to the nearest class, over the largest that is usual."""
        return to_classes.min(axis=1) / self.reach
