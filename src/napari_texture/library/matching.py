"""Comparing an image with a library's examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.blas import serial_blas
from .._core.inputs import Image
from .._core.progress import Progress, in_turn
from .._core.threads import thread_map
from .._core.units import canonical_unit, convert
from ..recognition.region import Region
from .examples import Crop, Example, first_unit, middle_spacing

Descriptor = NDArray[np.float32]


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
    probability : float
        The same, given that the texture may be none of the classes. Go by this one.
    neighbours : sequence of Neighbour
        All the library's examples, the most alike first.
    """

    label: str | None
    best: str
    confidence: float
    neighbours: Sequence[Neighbour] = field(repr=False)
    probability: float


class Matcher:
    """A classifier fitted to examples. Each crop is a sample of its example's class.

    `descriptors` has those of each example's crops, from `describe_examples`.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        descriptors: Sequence[list[Descriptor]],
        groups: NDArray[np.integer],
    ) -> None:
        from ..recognition.classifier import TextureClassifier

        counts = [len(example.crops) for example in examples]
        self._spacing, self._unit = middle_spacing(examples), first_unit(examples)
        self._examples = examples
        self._first_crops = np.cumsum([0, *counts[:-1]])
        # Numbers stand in for the names, which NumPy's strings would not all keep.
        self._names = list(dict.fromkeys(example.name for example in examples))
        numbers = {name: number for number, name in enumerate(self._names)}
        self._classifier = TextureClassifier().fit(
            np.stack([vector for vectors in descriptors for vector in vectors]),
            np.repeat([numbers[example.name] for example in examples], counts),
            groups=np.repeat(groups, counts),
        )

    def match_regions(
        self, image: Image, regions: list[Region], unit: str | None, progress: Progress
    ) -> list[Match]:
        """Return the match of each region of an image whose pixel size is in `unit`."""
        from ..recognition.magnification import magnification
        from ..recognition.widening import describe_region

        size = image.pixel_size
        if size and unit and self._unit:
            is_length = canonical_unit(unit) is not None
            size = tuple(convert(side, unit, self._unit) for side in size) if is_length else None
        factor = magnification(size, self._spacing)
        turns = in_turn(regions, progress)
        return self.match([describe_region(image, each, factor, share) for each, share in turns])

    def match(self, descriptors: Sequence[Descriptor]) -> list[Match]:
        """Return the match of each descriptor. An example is as near as its nearest crop."""
        found = self._classifier.assess(np.stack(descriptors))
        distances = np.minimum.reduceat(found.distances, self._first_crops, axis=1)
        names = [self._names[number] for number in found.label]
        return [
            Match(
                name if known else None,
                name,
                float(confidence),
                _Ranking(self._examples, row),
                float(probability),
            )
            for name, known, confidence, probability, row in zip(
                names, found.known, found.confidence, found.probability, distances, strict=True
            )
        ]


def describe_examples(examples: Sequence[Example], progress: Progress) -> list[list[Descriptor]]:
    """Return the descriptors of each example's crops, at the examples' middle pixel size."""
    from ..recognition.magnification import magnification

    target = middle_spacing(examples)
    factors = [magnification(example.spacing, target) for example in examples]
    jobs = [(crop, f) for e, f in zip(examples, factors, strict=True) for crop in e.crops]
    missing = [(crop, f) for crop, f in jobs if not crop.described or crop.described[0] != f]
    with serial_blas():  # one limit that outlasts all the threads
        thread_map(lambda job: Crop.describe(*job), missing, progress)
    return [[crop.describe(f) for crop in e.crops] for e, f in zip(examples, factors, strict=True)]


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
