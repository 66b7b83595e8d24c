"""Comparing an image with a library's examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.blas import serial_blas
from .._core.progress import Progress
from .._core.threads import thread_map
from .examples import Example


class Neighbour(NamedTuple):
    """An example and its distance from the image; 0 is identical."""

    example: Example
    distance: float


class _Ranking(Sequence[Neighbour]):
    """Examples by distance. Making 10,000 neighbours at once would cost more than the query."""

    def __init__(self, examples: Sequence[Example], distances: NDArray[np.floating]) -> None:
        self._examples, self._distances = examples, distances

    def __len__(self) -> int:
        return len(self._examples)

    def __repr__(self) -> str:
        return f"<{len(self)} neighbours, from {self[0]}>"

    def __getitem__(self, rank: Any) -> Any:
        if isinstance(rank, slice):
            return [self[each] for each in range(len(self))[rank]]
        index = int(self._order[rank])
        return Neighbour(self._examples[index], float(self._distances[index]))

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(self._distances, kind="stable")


@dataclass(frozen=True, eq=False)
class Match:
    """What a library says of an image or a region.

    Attributes
    ----------
    label : str or None
        The class; None if the texture is unlike every class.
    best : str
        The likeliest class, even for an unknown texture.
    confidence : float
        The calibrated probability that `best` is right, given that one of the classes is.
    neighbours : sequence of Neighbour
        All the library's examples, the most alike first.
    """

    label: str | None
    best: str
    confidence: float
    neighbours: Sequence[Neighbour] = field(repr=False)


class Matcher:
    """A classifier fitted to examples. Each crop is a sample of its example's class."""

    def __init__(self, examples: Sequence[Example], groups: NDArray[np.integer]) -> None:
        from ..recognition.classifier import TextureClassifier

        counts = [len(example.crops) for example in examples]
        self._examples = examples
        self._first_crops = np.cumsum([0, *counts[:-1]])
        # Numbers stand in for the names, which NumPy's strings would not all keep.
        self._names = list(dict.fromkeys(example.name for example in examples))
        numbers = {name: number for number, name in enumerate(self._names)}
        self._classifier = TextureClassifier().fit(
            np.stack([crop.describe() for example in examples for crop in example.crops]),
            np.repeat([numbers[example.name] for example in examples], counts),
            groups=np.repeat(groups, counts),
        )

    def match(self, descriptors: Sequence[NDArray[np.float32]]) -> list[Match]:
        """Return the match of each descriptor. An example is as near as its nearest crop."""
        found = self._classifier.assess(np.stack(descriptors))
        distances = np.minimum.reduceat(found.distances, self._first_crops, axis=1)
        names = [self._names[number] for number in found.label]
        return [
            Match(name if known else None, name, float(confidence), _Ranking(self._examples, row))
            for name, known, confidence, row in zip(
                names, found.known, found.confidence, distances, strict=True
            )
        ]


def describe_examples(examples: Sequence[Example], progress: Progress) -> None:
    """Compute the descriptors that the examples still lack."""
    crops = [crop for example in examples for crop in example.crops if crop.descriptor is None]
    with serial_blas():  # one limit that outlasts all the threads
        thread_map(lambda crop: crop.describe(), crops, progress)


def source_groups(examples: Sequence[Example]) -> NDArray[np.integer]:
    """Return the number of each example's source image, counting from 0.

    Sources are one if they have the same name, as the planes of a stack do, or the same pixels,
    as the copies of a file do.
    """
    from scipy.cluster.hierarchy import DisjointSet

    sources = DisjointSet(("pixels", example.source_key) for example in examples)
    for example in examples:
        if example.source:
            sources.add(("name", example.source))
            sources.merge(("pixels", example.source_key), ("name", example.source))
    numbers: dict[tuple[str, str], int] = {}
    roots = [sources["pixels", example.source_key] for example in examples]
    return np.array([numbers.setdefault(root, len(numbers)) for root in roots], int)
