"""What to do with a file's extra axes: one plane, every plane, or true 3D."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image, Window, check_labels, prepare
from ..io.image_file import ImageFile
from ..io.reading import open_image, open_labels
from ..memory import require_memory
from ..progress import Progress, in_turn
from ..units import PixelSize


@dataclass(frozen=True)
class Reading:
    """How to read each file. By default every plane is analysed, with all its channels.

    Attributes
    ----------
    plane : int, optional
        Use only this plane of a stack (or this volume of a series), counted from 0.
    volume : bool, optional
        Analyse a stack in true 3D.
    channel : int, optional
        Use only this channel, counted from 0.
    pixel_size : PixelSize, optional
        Use this in place of the file's.
    """

    plane: int | None = None
    volume: bool = False
    channel: int | None = None
    pixel_size: PixelSize | None = None

    def open(self, path: Path, unit: str | None = None) -> "Stack":
        """Open a file. Its images are read with their spacing in `unit`, if that is given."""
        return self.arrange(open_image(path), unit)

    def arrange(self, file: ImageFile, unit: str | None = None) -> "Stack":
        """Find the images in an opened file."""
        if self.pixel_size:
            file = file.with_pixel_size(self.pixel_size)
        if self.volume:
            _check_volume(file)
        outer = file.shape[: -3 if self.volume else -2]
        positions = list(np.ndindex(outer))
        if self.plane is not None:
            if not 0 <= self.plane < len(positions):
                raise ValueError(
                    f"It has no plane {self.plane}: they are numbered 0 to {len(positions) - 1}."
                )
            positions = [positions[self.plane]]
        return Stack(file, positions, self.channel, unit or file.unit)


EVERY_PLANE = Reading()


@dataclass(frozen=True)
class Stack:
    """The planes, or volumes, of one file that are to be analysed.

    Attributes
    ----------
    file : ImageFile
    positions : list of tuple of int
        Where each image lies along the file's leading axes. A plain image lies at ``()``.
    channel : int or None
    unit : str or None
        The unit of the images' spacing, if the file has a pixel size.
    """

    file: ImageFile
    positions: list[tuple[int, ...]]
    channel: int | None
    unit: str | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one image."""
        return self.file.shape[len(self.positions[0]) :]

    @property
    def result_shape(self) -> tuple[int, ...]:
        """The shape of a result that has a value for each analysed pixel."""
        return self.shape if len(self.positions) == 1 else self.file.shape

    @property
    def pixel_size(self) -> PixelSize | None:
        """The file's pixel size, in `unit`."""
        size = self.file.pixel_size
        return size.to(self.unit) if size and self.unit else None

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each axis of one image; 1 if it is not known."""
        sizes = self.pixel_size.sizes if self.pixel_size else {}
        return tuple(sizes.get(axis, 1.0) for axis in "ZYX"[-len(self.shape) :])

    @property
    def calibration(self) -> dict[str, str]:
        """The columns that give a table's reader the pixel size."""
        sizes = self.spacing[:1] if len(set(self.spacing)) == 1 else self.spacing
        text = " x ".join(f"{size:.9g}" for size in sizes)
        return {"pixel_size": text, "unit": self.unit if self.pixel_size and self.unit else "px"}

    def read(self, number: int = 0, window: Window = ()) -> Image:
        """Read one image, or a window of it."""
        if not window:
            bytes_per_pixel = self.file.n_samples * self.file.stored.dtype.itemsize
            require_memory(2 * math.prod(self.shape) * bytes_per_pixel, "Reading this image")
        image = self.file.read((*self.positions[number], *window))
        return prepare(
            image, channel=self.channel, spacing=self.spacing if self.pixel_size else None
        )

    def map(self, work: Callable[[Image], Any], progress: Progress) -> list[Any]:
        """Return ``work(image)`` for each image."""
        return [work(self.read(n)) for n, _ in in_turn(range(len(self.positions)), progress)]

    def with_labels(self, path: Path) -> "Stack":
        """Open the strokes or the segmentation that belong to these images."""
        try:
            file = open_labels(path)
        except ValueError as error:
            raise ValueError(f"Its labels, {path}: {error}") from error
        if file.shape not in (self.file.shape, self.result_shape):
            raise ValueError(f"Its shape is {self.file.shape}, but that of {path} is {file.shape}.")
        return self.alongside(file)

    def alongside(self, labels: ImageFile) -> "Stack":
        """Return the images of `labels` that lie on these, with the same pixel size."""
        positions: Any = self.positions if labels.shape == self.file.shape else [()]
        return Stack(replace(labels, pixel_size=self.pixel_size), positions, None, self.unit)

    def labels(self, number: int = 0, window: Window = ()) -> NDArray[Any]:
        """Read one image, or a window of it, as labels."""
        channels = self.read(number, window).channels
        if not (channels == channels[0]).all():
            raise ValueError(f"{self.file.path} has colours or channels, so it is no label image.")
        return check_labels(channels[0], channels.shape[1:])

    def lazy_labels(self) -> list[Any]:
        """Return each image's `labels` as an array that is read only where it is sliced."""
        return [_Unread(self, number) for number in range(len(self.positions))]

    def place(self, number: int) -> dict[str, Any]:
        """Return the columns that tell a table's reader which image this is."""
        return dict(zip(self.file.axes.lower(), self.positions[number], strict=False))


@dataclass(frozen=True)
class _Unread:
    stack: Stack
    number: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stack.shape

    def __getitem__(self, window: Window) -> NDArray[Any]:
        return self.stack.labels(self.number, window)


def _check_volume(file: ImageFile) -> None:
    if not file.axes.endswith("ZYX"):
        raise ValueError(f"It is no volume: its axes are {file.axes}. Analyse it plane by plane.")
    if file.pixel_size and "Z" not in file.pixel_size.sizes:
        raise ValueError(
            "The distance between its planes is not known. "
            "Give the pixel size along Z, Y and X, such as 2x0.5x0.5um."
        )
