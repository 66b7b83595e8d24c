"""How well a library recognises images that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..progress import Progress, portion
from .examples import Example
from .matching import Matcher, describe_examples, source_groups

# A fit costs about the square of the number of crops. This pays for one fit a source up to some
# 400 sources; larger libraries leave out several sources a round.
_WORK, _FEWEST_ROUNDS = 400**3, 5


@dataclass(frozen=True, eq=False)
class Validation:
    """The result of classifying each example by a library without its source image.

    Attributes
    ----------
    table : DataFrame
        A row for each tested example, indexed by its place in ``Library.examples``: ``source``,
        ``class``, the likeliest class as ``predicted``, ``confidence``, and ``known``, which is
        False where the example was called unknown.
    classes : list of str
        The library's classes.
    sources : int
        The number of source images.
    rounds : int
        The number of fits. If it is below `sources`, each left out several sources.
    """

    table: pd.DataFrame
    classes: list[str]
    sources: int
    rounds: int

    @property
    def accuracy(self) -> float:
        """The share of the tested examples whose likeliest class is their own."""
        return float((self.table["class"] == self.table["predicted"]).mean())

    @property
    def confusion(self) -> pd.DataFrame:
        """The number of examples of each class (rows) taken for each class (columns)."""
        counts = pd.crosstab(self.table["class"], self.table["predicted"])
        return counts.reindex(index=self.classes, columns=self.classes, fill_value=0)

    @property
    def untested(self) -> list[str]:
        """The classes that cannot be tested, because all their examples have one source."""
        tested = set(self.table["class"])
        return [name for name in self.classes if name not in tested]

    def __str__(self) -> str:
        right = round(self.accuracy * len(self.table))
        how = "one at a time" if self.rounds == self.sources else f"in {self.rounds} rounds"
        text = (
            f"{right:,} of {len(self.table):,} examples ({self.accuracy:.1%}) are recognised, "
            f"leaving out {self.sources:,} source images {how}."
        )
        if unknown := int((~self.table["known"]).sum()):
            text += f" That goes by the likeliest class; {unknown:,} would be called unknown."
        if self.untested:
            text += f" Not tested, for want of a second source image: {', '.join(self.untested)}."
        return text


def validate(classes: list[str], examples: Sequence[Example], progress: Progress) -> Validation:
    """Classify each example, by its fullest crop, with a classifier that never saw its source."""
    groups = source_groups(examples)
    names = pd.factorize(np.array([example.name for example in examples], object))[0]
    if not (pd.Series(groups).groupby(names).nunique() > 1).any():
        raise ValueError(
            "Validation leaves out one source image at a time, so it needs a class with examples "
            "from two images or more. Add examples from another image."
        )
    describe_examples(examples, portion(progress, 0, 0.3))
    sources = int(groups.max()) + 1
    crops = sum(len(example.crops) for example in examples)
    rounds = min(sources, max(_FEWEST_ROUNDS, _WORK // crops**2))
    round_of = _deal(groups, names, rounds)
    rows = {}
    for turn in range(rounds):
        progress(0.3 + 0.7 * turn / rounds)
        kept = np.flatnonzero(round_of != turn).tolist()
        tested = np.flatnonzero((round_of == turn) & np.isin(names, names[kept])).tolist()
        if tested:
            matcher = Matcher([examples[index] for index in kept], groups[kept])
            matches = matcher.match([examples[index].crops[0].describe() for index in tested])
            for index, match in zip(tested, matches, strict=True):
                truth = examples[index].source, examples[index].name
                rows[index] = *truth, match.best, match.confidence, match.label is not None
    columns = ["source", "class", "predicted", "confidence", "known"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).sort_index()
    return Validation(table, classes, sources, rounds)


def _deal(
    groups: NDArray[np.integer], names: NDArray[np.integer], rounds: int
) -> NDArray[np.integer]:
    """Return each example's round. Sources are dealt out class by class, the rarest first."""
    order = np.lexsort((names, np.bincount(names)[names]))
    return np.argsort(pd.unique(groups[order]))[groups] % rounds
