"""How much a result is to be doubted, so that the user looks at the worst first.

The doubt of a segmentation is a sum of three signs: it is unsure, its classes look unlike their
examples, or their shares are unlike those of the painted images. It serves to rank images, and
estimates no error.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..library import Library, Match
from ..segmentation import Segmentation
from ..segmentation.quality import Quality

# Chosen by the rank correlation with 1 - IoU on eight sets of real images; see docs/figures.md.
_PER_DISTANCE, _PER_SHIFT = 0.1, 0.2
_ABSENT_DISTANCE = 1.0  # of a class that has no pixel
_RARE = 0.01  # of the area; below it, a class that some examples' images lack counts for less
# Where a reason is given: about one real image in twenty is beyond each of the first two.
_UNSURE, _UNLIKE = 0.43, 0.85
_MISSING = 0.1  # of a class's usual share

UNSURE, UNLIKE = "unsure", "unlike the examples"


class Doubt(NamedTuple):
    """An amount from 0, and the reasons in a user's words."""

    amount: float
    reasons: tuple[str, ...] = ()


def of_segmentation(
    result: Segmentation, quality: Quality, library: Library, painted: Collection[int]
) -> Doubt:
    """Return the doubt that a result gives by itself. `painted` has the labels of its strokes."""
    sources = {example.source_key for example in library.examples}
    everywhere = {
        label
        for label, name in enumerate(library.classes, 1)
        if {example.source_key for example in library.examples_of(name)} == sources
    }
    shares = np.array([result.shares.get(label, 0) for label in result.classes])
    is_painted = np.isin(result.classes, list(painted))
    is_expected = is_painted | np.isin(result.classes, list(everywhere))
    weights = np.maximum(is_expected, (shares / _RARE).clip(1e-6, 1))
    unsure = quality.error + np.average(quality.disagreement, weights=weights)
    distances = np.where(is_painted, 0, np.nan_to_num(quality.distance, nan=_ABSENT_DISTANCE))
    unlike = np.average(distances, weights=weights)
    reasons = (UNLIKE,) * bool(unlike > _UNLIKE) + (UNSURE,) * bool(unsure > _UNSURE)
    return Doubt(max(float(unsure + _PER_DISTANCE * unlike), 0), reasons)


def with_shares(
    doubt: Doubt,
    shares: Mapping[int, float],
    others: Sequence[Mapping[int, float]],
    names: Mapping[int, str],
) -> Doubt:
    """Add how far a result's `shares` are from those of the painted images, if there are `others`.

    `names` are those of the classes that were learned.
    """
    own = np.array([shares.get(label, 0) for label in names])
    is_missing, shift = own == 0, 0.0
    if others:
        theirs = np.array([[other.get(label, 0) for label in names] for other in others])
        is_missing = own < _MISSING * np.median(theirs, axis=0)
        shift = np.linalg.norm(np.sqrt(own) - np.sqrt(theirs.mean(axis=0))) / 2**0.5  # Hellinger's
    missing = [
        f"{name} missing" for name, lacks in zip(names.values(), is_missing, strict=True) if lacks
    ]
    return Doubt(doubt.amount + _PER_SHIFT * float(shift), (*missing, *doubt.reasons))


def of_match(match: Match) -> Doubt:
    """Return the probability that an image's class is wrong."""
    if match.label is None:
        return Doubt(1.0, (UNLIKE,))
    amount = float(np.clip(1 - match.probability, 0, 1))
    return Doubt(amount, (UNSURE,) * (amount > _UNSURE))
