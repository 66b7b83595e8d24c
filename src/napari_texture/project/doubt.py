"""How much a result is to be doubted, so that the user looks at the worst first."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..library import Match
from ..segmentation import Segmentation

_UNSURE = 0.5


class Doubt(NamedTuple):
    """From 0 to 1, and the reasons in a user's words."""

    amount: float
    reasons: tuple[str, ...] = ()


def of_segmentation(result: Segmentation, valid: NDArray[Any]) -> Doubt:
    """Return one less the mean overlap with the truth that the probabilities lead one to expect."""
    overlaps = []
    for label, chances in zip(result.classes, result.probabilities, strict=True):
        given = (result.labels == label) & valid
        both = chances.sum(where=given, dtype=float)
        overlaps.append(both / max(given.sum() + chances.sum(dtype=float) - both, 1))
    amount = float(np.clip(1 - np.mean(overlaps), 0, 1))
    return Doubt(amount, ("unsure",) * (amount > _UNSURE))


def of_match(match: Match) -> Doubt:
    """Return the probability that an image's class is wrong."""
    if match.label is None:
        return Doubt(1.0, ("unlike the examples",))
    amount = float(np.clip(1 - match.confidence, 0, 1))
    return Doubt(amount, ("unsure",) * (amount > _UNSURE))
