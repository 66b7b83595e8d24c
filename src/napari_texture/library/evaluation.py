"""How well a library recognises images that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._core.progress import Progress, in_turn, portion
from ..recognition.cross_validation import source_folds
from .examples import Example
from .matching import Matcher, describe_examples, source_groups

# A fit costs about the square of the number of crops. This pays for one fit a source up to some
# 400 sources; larger libraries leave out several sources a round.
_WORK, _FEWEST_ROUNDS = 400**3, 5
COLUMNS = ["source", "class", "predicted", "confidence", "known", "probability"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of classifying samples whose classes are known.

    Attributes
    ----------
    table : DataFrame
        A row for each sample: ``source``, ``class``, the likeliest class as ``predicted``,
        ``confidence``, ``known``, which is False where the sample was called unknown, and
        ``probability``.
        A library's own examples are indexed by their place in ``Library.examples``.
    classes : list of str
        The library's classes.
    sources : int
        The number of source images that were left out in turn; 0 if other images were tested.
    rounds : int
        The number of fits. If it is below `sources`, each left out several sources.
    """

    table: pd.DataFrame
    classes: list[str]
    sources: int = 0
    rounds: int = 0

    @property
    def accuracy(self) -> float:
        """The share of the samples of the library's classes whose likeliest class is their own."""
        return float((self._own["class"] == self._own["predicted"]).mean())

    @property
    def confusion(self) -> pd.DataFrame:
        """The number of samples of each class (rows) taken for each class (columns)."""
        counts = pd.crosstab(self.table["class"], self.table["predicted"])
        return counts.reindex(index=self.classes, columns=self.classes, fill_value=0)

    @property
    def untested(self) -> list[str]:
        """The classes without a sample, such as those whose examples all have one source."""
        tested = set(self.table["class"])
        return [name for name in self.classes if name not in tested]

    @property
    def _own(self) -> pd.DataFrame:
        return self.table[self.table["class"].isin(self.classes)]

    def __str__(self) -> str:
        own, novel, sentences = self._own, self.table.drop(self._own.index), []
        if len(own):
            how = "one at a time" if self.rounds == self.sources else f"in {self.rounds} rounds"
            sentences.append(
                f"{round(self.accuracy * len(own)):,} of {len(own):,} "
                f"{'examples' if self.sources else 'images'} ({self.accuracy:.1%}) are recognised"
                + (f", leaving out {self.sources:,} source images {how}." if self.sources else ".")
            )
        if unknown := (~own["known"]).sum():
            sentences.append(
                f"That goes by the likeliest class; {unknown:,} would be called unknown."
            )
        if len(novel):
            sentences.append(
                f"Of {len(novel):,} images of classes that the library lacks, "
                f"{(~novel['known']).sum():,} are called unknown."
            )
        if self.sources and (names := ", ".join(self.untested)):
            sentences.append(f"Not tested, for want of a second source image: {names}.")
        return " ".join(sentences)


def cross_validate(
    classes: list[str], examples: Sequence[Example], progress: Progress
) -> Evaluation:
    """Classify each example, by its fullest crop, with a classifier that never saw its source."""
    groups = source_groups(examples)
    names = pd.factorize(np.array([example.name for example in examples], object))[0]
    sources = int(groups.max()) + 1
    crops = sum(len(example.crops) for example in examples)
    rounds = min(sources, max(_FEWEST_ROUNDS, _WORK // crops**2))
    if not (folds := list(source_folds(names, groups, rounds))):
        raise ValueError(
            "Validation leaves out one source image at a time, so it needs a class with examples "
            "from two images or more. Add examples from another image."
        )
    descriptors = describe_examples(examples, portion(progress, 0, 0.3))
    rows = {}
    for (kept, tested), _ in in_turn(folds, portion(progress, 0.3, 1)):
        matcher = Matcher([examples[i] for i in kept], [descriptors[i] for i in kept], groups[kept])
        matches = matcher.match([descriptors[index][0] for index in tested])
        for index, match in zip(tested.tolist(), matches, strict=True):
            truth = examples[index].source, examples[index].name
            known = match.label is not None
            rows[index] = *truth, match.best, match.confidence, known, match.probability
    table = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS).sort_index()
    return Evaluation(table, classes, sources, rounds)
