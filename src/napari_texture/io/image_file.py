"""An image on disk, whatever its format, and how a part of it becomes a checked image."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image, prepare
from ..units import PixelSize

Index = tuple[int | slice, ...]
CHANNEL_AXES = "CS"  # tifffile's letters for channels and for the samples of a colour


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An opened image, of which any part can be read.

    Attributes
    ----------
    path : Path
    stored : array_like
        The values as the file has them. TIFF and Zarr files are read only when this is sliced.
    stored_axes : str
        A letter for each axis of `stored`, as in tifffile.
    pixel_size : PixelSize or None
    colours : callable or None
        Turns stored values, channels first, into grey or colour: it applies a palette, say.
    record : dict
        The class names and settings, if the file is a segmentation that this package wrote.
    orientation : int
        The EXIF orientation. It is not applied, so that pixels lie where napari shows them.
    """

    path: Path
    stored: Any
    stored_axes: str
    pixel_size: PixelSize | None = None
    colours: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    record: dict[str, Any] = field(default_factory=dict)
    orientation: int = 1
    rgb: bool | None = None
    channel_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not set("YX") <= set(self.stored_axes):
            raise UnreadableError(f"It is no image: its axes are {self.stored_axes}, not Y and X.")

    @property
    def _kept(self) -> list[int]:
        """The stored axes that hold no channels, with the spatial ones last."""
        kept = [
            position
            for position, axis in enumerate(self.stored_axes)
            if axis in "YX" or (axis not in CHANNEL_AXES and self.stored.shape[position] > 1)
        ]
        return sorted(kept, key=lambda position: "ZYX".find(self.stored_axes[position]))

    @property
    def axes(self) -> str:
        """The letters of the axes, such as "YX" or "TZYX". Channels are not among them."""
        return "".join(self.stored_axes[position] for position in self._kept)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each of `axes`."""
        return tuple(self.stored.shape[position] for position in self._kept)

    @property
    def n_channels(self) -> int:
        """The number of stored values a pixel."""
        return math.prod(self.stored.shape) // math.prod(self.shape)

    @property
    def classes(self) -> dict[int, str]:
        """The name of each label, if the file has them."""
        return {int(label): str(name) for label, name in self.record.get("classes", {}).items()}

    @property
    def unit(self) -> str | None:
        """The unit of `spacing`; None if the file states no pixel size."""
        return self.pixel_size.unit if self.pixel_size else None

    @property
    def spacing(self) -> tuple[float, ...]:
        """The size of a pixel along each of `axes`; 1 where it is not known."""
        sizes = self.pixel_size.sizes if self.pixel_size else {}
        return tuple(sizes.get(axis, 1.0) for axis in self.axes)

    def read(self, region: Index = ()) -> Image:
        """Read the image, or the part that indices and slices along `axes` select."""
        region = (*region, *[slice(None)] * (len(self.shape) - len(region)))
        chosen = dict(zip(self._kept, region, strict=True))
        order = [p for p in range(len(self.stored_axes)) if p not in chosen]
        order += [p for p, part in chosen.items() if isinstance(part, slice)]
        with reading():
            key = tuple(chosen.get(p, slice(None)) for p in range(len(self.stored_axes)))
            values = np.asarray(self.stored[key]).transpose(np.argsort(np.argsort(order)))
        spacing = [
            s for s, part in zip(self.spacing, region, strict=True) if isinstance(part, slice)
        ]
        values = values.reshape(self.n_channels, *values.shape[values.ndim - len(spacing) :])
        channels = self.colours(values) if self.colours else values
        return prepare(
            channels,
            channel_axis=0,
            rgb=self.rgb,
            channel_names=self.channel_names,
            spacing=spacing if self.pixel_size else None,
        )


@contextmanager
def reading() -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into a ValueError."""
    try:
        yield
    except (MemoryError, UnreadableError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableError(f"It cannot be read as an image ({cause}).") from error


class UnreadableError(ValueError):
    """A file is damaged, or is no image."""
