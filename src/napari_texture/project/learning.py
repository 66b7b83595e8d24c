"""How a project's strokes, on whichever images, become the result of each.

An image is segmented from its own strokes and from a library of all the other images' strokes. So
painting on it leaves that library as it is, and the result follows the brush quickly.
"""

from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Image
from .._core.progress import Progress, in_turn, portion, silent
from ..batch.records import digest
from ..batch.running import reserve_memory
from ..library import Library
from ..library.examples import Example, cut_example, cut_labels
from ..measurement.point_sampling import Rated
from ..segmentation import Segmenter, memory_needed
from ..segmentation.quality import assess
from . import doubt
from .manifest import MOST_LABEL, Entry, Manifest, Summary
from .results import Result
from .sources import read_image, read_strokes
from .store import data_path

VERSION = version("napari-texture")
_UNIT = "µm"  # in which images and examples are compared


class NothingToLearnError(ValueError):
    """There is more to paint, or to name, before there can be a result."""


class Learner:
    """Makes results from one state of a project. It can be sent to a cluster's workers.

    It takes over from the `last` learner the examples that still hold.
    """

    def __init__(self, folder: Path, manifest: Manifest, last: "Learner | None" = None) -> None:
        self.folder, self.manifest = folder, manifest
        self._teachers = {self._lesson(e): e for e in manifest.included if e.painted}
        self._library = manifest.library and digest(manifest.library.model_dump())
        lessons = [self._library, *self._teachers]
        self._key: str = digest([VERSION, manifest.task, manifest.options.model_dump(), lessons])
        # The library's and each teacher's, by a digest of what they were cut from.
        self._examples: dict[str, list[Example]] = {}
        self._classifier: Library | None = None
        if last is not None:
            self._examples = {k: last._examples[k] for k in lessons if k and k in last._examples}
            self._classifier = last._classifier if last._key == self._key else None

    def key(self, entry: Entry) -> str:
        """Return a digest of all that an image's result depends on."""
        return digest([self._key, self._lesson(entry)])

    @property
    def teachers(self) -> list[Entry]:
        """The images that are learned from."""
        return list(self._teachers.values())

    @property
    def labels(self) -> set[int]:
        """The classes that are learned."""
        kept = self.manifest.library
        return set(kept.labels.values() if kept else ()).union(*(e.painted for e in self.teachers))

    def check(self) -> None:
        """Say what the user has to do before there can be results."""
        manifest, labels = self.manifest, self.labels
        if len(labels) >= 2 or (labels and manifest.library and manifest.options.leave_unknown):
            return
        if manifest.task == "classify":
            raise NothingToLearnError("Give an image of each class its class, or use a library.")
        raise NothingToLearnError(
            "Now paint a stroke of another class, on any image."
            if labels
            else "Paint a stroke of each class, on any image."
        )

    def prepare(self, progress: Progress = silent) -> None:
        """Do now what all results share, so that no worker does it again."""
        self.check()
        if self.manifest.task == "classify":
            self._fitted(progress)
        else:
            self.library(progress=progress)

    def library(self, *, without: Entry | None = None, progress: Progress = silent) -> Library:
        """Return all the examples but one image's, with their labels as the names of classes."""
        library, kept = Library(), self.manifest.library
        if kept and self._library:
            if self._library not in self._examples:
                examples = Library.load(data_path(self.folder, kept.file, ".texlib")).examples
                self._examples[self._library] = [
                    replace(example, name=str(kept.labels[example.name])).in_unit(_UNIT)
                    for example in examples
                ]
            library.extend(self._examples[self._library])
        for (lesson, entry), _ in in_turn(self._teachers.items(), progress):
            if without is None or entry.id != without.id:
                if lesson not in self._examples:
                    self._examples[lesson] = self._cut(entry)
                library.extend(self._examples[lesson])
        return library

    def image(self, entry: Entry) -> Image:
        """Read an image as it is analysed."""
        return read_image(self.folder, self.manifest, entry, _UNIT)

    def result(
        self, entry: Entry, progress: Progress = silent, segmenter: Segmenter | None = None
    ) -> Result:
        """Segment or classify an image. Its `segmenter`, if one is kept, saves time."""
        self.check()
        if self.manifest.task == "classify":
            return self._classify(entry, progress)
        segmenter = segmenter or Segmenter(self.image(entry))
        image, options = segmenter.image, self.manifest.options
        library = self.library(without=entry, progress=portion(progress, 0, 0.05))
        # A library's class k has the label k, so the project's labels are numbered anew.
        numbers = np.array([0, *dict.fromkeys([*map(int, library.classes), *entry.painted])])
        places = np.zeros(MOST_LABEL + 1, np.uint8)
        places[numbers] = range(len(numbers))
        smoothness: Any = options.smoothness
        if isinstance(smoothness, dict):
            smoothness = {int(places[k]): factor for k, factor in smoothness.items() if places[k]}
        how: dict[str, Any] = {
            "library": library if len(library) else None,
            "smoothness": smoothness,
            "texture_size": options.texture_size,
            "leave_unknown": options.leave_unknown and len(library) > 0,
        }
        strokes = places[read_strokes(self.folder, entry)]
        with reserve_memory(memory_needed(image.shape, len(image.channels))):
            found = segmenter.segment(strokes, progress=portion(progress, 0.05, 1), **how)
            confidence, quality = Rated.of(found).confidence, assess(segmenter, found, **how)
        doubts = doubt.of_segmentation(found, quality, library, places[list(entry.painted)])
        labels = numbers.astype(np.uint8)[found.labels]
        present, counts = np.unique(labels[confidence > 0], return_counts=True)
        by_label = dict(zip(present.tolist(), counts.tolist(), strict=True))
        return Result(self.summary(entry, by_label, doubts), labels, confidence)

    def summary(self, entry: Entry, counts: dict[int, int], doubts: doubt.Doubt) -> Summary:
        """Return the summary of a result of this state of the project."""
        return Summary(
            key=self.key(entry),
            counts=counts,
            doubt=doubts.amount,
            reasons=doubts.reasons,
            version=VERSION,
            options=self.manifest.options,
        )

    def _classify(self, entry: Entry, progress: Progress) -> Result:
        library = self._fitted(portion(progress, 0, 0.5))
        match = library.classify(self.image(entry), progress=portion(progress, 0.5, 1))
        return Result(self.summary(entry, {int(match.label or 0): 1}, doubt.of_match(match)))

    def _fitted(self, progress: Progress) -> Library:
        if self._classifier is None:
            library = self.library(progress=portion(progress, 0, 0.3))
            self._classifier = library.fit(portion(progress, 0.3, 1))
        return self._classifier

    def _lesson(self, entry: Entry) -> str:
        size = entry.pixel_size or self.manifest.pixel_size
        seen = entry.id, entry.content, entry.plane, size, entry.left_out
        return digest([*seen, entry.strokes, entry.painted])

    def _cut(self, entry: Entry) -> list[Example]:
        image = self.image(entry)
        about: dict[str, Any] = {"unit": image.pixel_size and _UNIT, "source": entry.name}
        if self.manifest.task == "classify":
            return [cut_example(image, str(entry.painted[0]), **about)]
        strokes = read_strokes(self.folder, entry) * (True if image.valid is None else image.valid)
        names = {label: str(label) for label in entry.painted}
        return cut_labels(image, strokes, names, **about) if strokes.any() else []


def named(examples: Iterable[Example], names: dict[int, str]) -> Library:
    """Return a learner's examples under the names of their classes, in the order of the labels."""
    library = Library()
    ordered = sorted(examples, key=lambda example: int(example.name))
    library.extend(replace(example, name=names[int(example.name)]) for example in ordered)
    return library
