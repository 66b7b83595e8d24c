"""A sequence of images that are read one at a time, from a file or from a layer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from .inputs import Image
from .progress import Progress, in_turn, silent

Result = TypeVar("Result")


class Planes(ABC):
    """The planes, or volumes, of a stack. They have one shape, and each is read when asked for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, number: int = 0) -> Image:
        """Read one image."""

    def __getitem__(self, number: int) -> Image:
        return self.read(range(len(self))[number])

    def map(
        self, function: Callable[[Image, Progress], Result], progress: Progress = silent
    ) -> list[Result]:
        """Return ``function(image, progress)`` for each image."""
        return [function(self.read(n), share) for n, share in in_turn(range(len(self)), progress)]
