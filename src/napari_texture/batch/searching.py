"""What files are compared with, to find a texture or defects: strokes, an image or a library."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import prepare
from .._core.memory import TooLargeError, available_memory
from .._core.progress import Progress
from ..detection import anomaly_map, fit_similarity, map_series, similarity_map
from ..io.folders import PathLike
from ..io.stacks import Reading, Stack
from ..library import Library
from ..segmentation import SegmentOptions, memory_needed
from .records import content_digest

Kind = Literal["similar", "defects"]

_FUNCTIONS: dict[Kind, Any] = {"similar": similarity_map, "defects": anomaly_map}
_BYTES_KEPT = 12  # for each pixel of a stack: its map, its objects, and a copy to write


@dataclass(frozen=True)
class Search:
    """A call that maps a stack, and the unit in which that must be read. It can go to a cluster."""

    call: Callable[..., NDArray[np.float32]]
    unit: str | None

    def maps(self, stack: Stack, progress: Progress) -> NDArray[np.float32]:
        """Return the map of each image."""
        return self.call(stack, progress=progress)


@dataclass(frozen=True)
class Sample:
    """The example of a texture, or the sample that is good. `name` chooses one of its classes."""

    kind: Kind
    image: Path | None
    strokes: Path | None
    library: Library | None
    name: str | None
    texture_size: float

    @classmethod
    def of(
        cls,
        kind: Kind,
        image: PathLike | None,
        strokes: PathLike | None,
        library: Library | None,
        name: str | int | None,
        texture_size: float,
    ) -> Self:
        """Check that the arguments go together."""
        if library is not None and (image or strokes):
            raise ValueError("Give either a library, or an image and its strokes; not both.")
        if library is None and strokes is None:
            if kind == "similar":
                raise ValueError("Say what to look for: strokes on an image, or a library.")
            if name is not None:
                raise ValueError("A class is one of the strokes or of a library. Give these too.")
        if library is not None and (name is not None or kind == "similar" or not len(library)):
            classes = dict(enumerate(library.classes, 1))
            name = classes[_chosen(name, classes, "The library")]
        image, strokes = (Path(path).absolute() if path else None for path in (image, strokes))
        size = SegmentOptions(texture_size=texture_size).texture_size
        return cls(kind, image, strokes, library, None if name is None else str(name), size)

    @property
    def settings(self) -> dict[str, Any]:
        """What a map depends on, beside its image and the library."""
        files = {"sample": self.image, "strokes": self.strokes}
        digests = {role: path and content_digest(path) for role, path in files.items()}
        return {"find": self.kind, "class": self.name, "texture_size": self.texture_size} | digests

    def search(self, inputs: list[Path], reading: Reading, progress: Progress) -> Search:
        """Read the sample, and learn from it what all inputs share."""
        call = partial(map_series, _FUNCTIONS[self.kind], texture_size=self.texture_size)
        if self.library is not None:
            return Search(partial(call, library=self.library, name=self.name), self.library.unit)
        if self.image is None and self.strokes is None:
            return Search(call, None)
        if self.image is None and len(inputs) > 1:
            option = "--example" if self.kind == "similar" else "--good"
            raise ValueError(f"Strokes belong to one image. Say which, with {option}.")
        if self.image is not None:  # it need not have the planes and the shape of the inputs
            reading = replace(reading, plane=None, series=None, crop=None, mask=None)
        path = self.image or inputs[0]
        try:
            stack = reading.open(path)
            memory_for(stack)
            masks = self._masks(stack)
            if self.image is None:
                return Search(partial(call, painted=masks), stack.unit)
            return Search(partial(call, **self._lesson(stack, masks, progress)), stack.unit)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    def _masks(self, stack: Stack) -> NDArray[np.bool_] | None:
        """Return the chosen class's strokes on each image."""
        if self.strokes is None:
            return None
        strokes = stack.with_labels(self.strokes, "strokes")
        labels = np.array([strokes.labels(number) for number in range(len(stack))])
        painted = np.unique(labels[labels > 0]).tolist()
        classes = {label: strokes.file.classes.get(label, str(label)) for label in painted}
        return labels == _chosen(self.name, classes, f"{self.strokes}")

    def _lesson(self, stack: Stack, masks: Any, progress: Progress) -> dict[str, Any]:
        """Return the keyword by which other files go by the one image that is the sample."""
        first, *others = [n for n in range(len(stack)) if masks is None or masks[n].any()]
        if others:
            raise ValueError(
                f"A sample is one image, and this is {1 + len(others)} planes. "
                "Paint on one of them, or add them to a library and give that."
            )
        image = stack.read(first)
        if self.kind == "defects":
            return {"reference": image if masks is None else prepare(image, mask=masks[first])}
        how: Any = {"texture_size": self.texture_size, "progress": progress}
        return {"example": fit_similarity(image, masks[first], **how)}


def memory_for(stack: Stack) -> int:
    """Return the bytes that it takes to search a stack. Refuse it, unread, if they are not free."""
    pixels = math.prod(stack.shape)
    n_bytes = memory_needed(stack.shape, stack.file.n_channels) + _BYTES_KEPT * len(stack) * pixels
    if n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"It is searched whole, which needs about {n_bytes / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB are free. Choose a part with --crop or --plane."
        )
    return n_bytes


def _chosen(name: str | int | None, classes: dict[int, str], holder: str) -> int:
    """Return the label of a class that is given by name or label, or of the only one."""
    if not classes:
        raise ValueError(f"{holder} has no class: it is empty.")
    if name is None and len(classes) == 1:
        return next(iter(classes))
    labels = {str(label): label for label in classes} | {own: k for k, own in classes.items()}
    if name is None or str(name) not in labels:
        lack = "several classes" if name is None else f"no class {name!r}"
        raise ValueError(
            f"{holder} has {lack}. Give --class one of: {', '.join(classes.values())}."
        )
    return labels[str(name)]
