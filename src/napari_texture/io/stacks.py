"""What to do with a file's extra axes: one plane, every plane, or true 3D; and with its bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image, Window, check_labels, prepare, whole
from .._core.memory import require_memory
from .._core.planes import Planes
from .._core.specimen import Specimen, scan_specimen
from .._core.units import PixelSize
from . import left_out
from .image_file import ImageFile
from .reading import PathLike, open_image, open_labels, open_mask

_READ_AT_ONCE = 2048**2  # pixels; up to here that is quicker than reading a strip at each side


@dataclass(frozen=True)
class Reading:
    """How to read each file. By default every plane is analysed, with all its channels.

    Attributes
    ----------
    plane : int, optional
        Use only this plane of a stack (or this volume of a series), counted from 0.
    volume : bool, optional
        Analyse a stack in true 3D.
    channel : int or str, optional
        Use only the channel of this number, counted from 0, or of this name.
    pixel_size : PixelSize, optional
        Use this in place of the file's.
    channel_names : sequence of str, optional
        Use these in place of the file's.
    series : int, optional
        Use only this one of a file's images, counted from 0.
    crop : tuple of slice, optional
        Use only these rows and columns, such as ``np.s_[:-60, :]``. Labels still have the image's
        shape, and are 0 elsewhere.
    mask : path-like, optional
        An image with the shape of a plane or of the stack. The pixels where it is not 0 count,
        and no data bar is looked for.
    keep_all : bool, optional
        Keep a data bar, a frame and a scale bar.
    """

    plane: int | None = None
    volume: bool = False
    channel: int | str | None = None
    pixel_size: PixelSize | None = None
    channel_names: Sequence[str] | None = None
    series: int | None = None
    crop: Window | None = None
    mask: PathLike | None = None
    keep_all: bool = False

    def __post_init__(self) -> None:
        if self.mask is not None:  # a cluster's workers have other current folders
            object.__setattr__(self, "mask", Path(self.mask).absolute())
        match self.crop:
            case None | (slice(step=None | 1), slice(step=None | 1)):
                pass
            case _:
                raise ValueError(f"crop must be a slice of rows and one of columns: {self.crop}.")

    def open(self, path: Path, unit: str | None = None) -> "Stack":
        """Open a file. Its images are read with their spacing in `unit`, if that is given."""
        return self.arrange(open_image(path, self.series), unit)

    def as_segmented(self, file: ImageFile, record: dict[str, Any], unit: str | None) -> "Stack":
        """Arrange a file so that what its segmentation's `record` left out is left out again."""
        if "left_out" not in record or self.mask is not None or self.keep_all:
            return self.arrange(file, unit)
        crop = record["settings"].get("crop")
        again = replace(self, crop=self.crop or (left_out.parse_crop(str(crop)) if crop else None))
        return replace(again.arrange(file, unit), recorded=record["left_out"])

    def arrange(self, file: ImageFile, unit: str | None = None) -> "Stack":
        """Find the images in an opened file."""
        if self.pixel_size:
            file = file.with_pixel_size(self.pixel_size)
        if self.channel_names and not file.is_labels:
            file = replace(file, rgb=False, channel_names=tuple(self.channel_names))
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
        box = left_out.crop_box(self.crop, file.shape)
        stack = Stack(file, positions, self.channel, unit or file.unit, box)
        if self.mask is not None:
            mask = stack.with_labels(Path(self.mask), "mask")
            _check_mask(mask)
            return replace(stack, mask=mask)
        return replace(stack, is_searched=not (self.keep_all or file.is_labels))


EVERY_PLANE = Reading()


@dataclass(frozen=True)
class Stack(Planes):
    """The planes, or volumes, of one file that are to be analysed.

    Attributes
    ----------
    file : ImageFile
    positions : list of tuple of int
        Where each image lies along the file's leading axes. A plain image lies at ``()``.
    channel : int, str or None
    unit : str or None
        The unit of the images' spacing, if the file has a pixel size.
    box : tuple of slice
        The rows and columns that are read. Shapes and windows refer to this crop.
    mask : Stack or None
        The pixels that count.
    is_searched : bool
        Whether each image is searched for a data bar, a frame and a scale bar.
    recorded : list or None
        What a segmentation left out, which then stands in for that search.
    """

    file: ImageFile
    positions: list[tuple[int, ...]]
    channel: int | str | None
    unit: str | None
    box: Window
    mask: "Stack | None" = None
    is_searched: bool = False
    recorded: Any = None
    _specimens: dict[int, Specimen] = field(default_factory=dict, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one image."""
        return (*self._uncropped[:-2], *(span.stop - span.start for span in self.box))

    @property
    def _uncropped(self) -> tuple[int, ...]:
        return self.file.shape[len(self.positions[0]) :]

    @property
    def result_shape(self) -> tuple[int, ...]:
        """The shape of a result that has a value for each analysed pixel."""
        return self.shape if len(self) == 1 else (*self.file.shape[:-2], *self.shape[-2:])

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
        """Read one image, or a window of it. What is left out of the whole image is masked."""
        mask: Any = True
        if (specimen := self.specimen(number)).left_out:
            mask = specimen.mask(self._in_file(window))
        if self.mask is not None:
            mask = mask & self.mask._pixels(number, window).channels.any(axis=0)
        return prepare(self._pixels(number, window), mask=mask)

    def specimen(self, number: int = 0) -> Specimen:
        """Return the part of one image that is analysed, in the file's own rows and columns."""
        if number not in self._specimens:
            shape = self._uncropped
            found = Specimen(shape, whole(shape[-2:]))
            if self.recorded is not None:
                found = left_out.from_record(self.recorded, self.positions[number], shape)
            elif self.is_searched:
                read = partial(self._of_file, number)
                if math.prod(shape) <= _READ_AT_ONCE:
                    read = partial(Image.crop, read(whole(shape)))
                found = scan_specimen(read, shape, self.file.data_bar)
            if self.mask is not None and self.recorded is None:
                found = replace(found, left_out=("mask",))
            self._specimens[number] = found.narrowed(self.box, "crop")
        return self._specimens[number]

    @property
    def specimens(self) -> dict[tuple[int, ...], Specimen]:
        """The `specimen` of each image, by its position."""
        return {position: self.specimen(n) for n, position in enumerate(self.positions)}

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each kind of thing that was left out unasked."""
        return left_out.notes_on(self.specimens.values())

    def about(self, number: int) -> dict[str, str]:
        """Return the columns that give a table's reader the pixel size and what was left out."""
        specimen = self.specimen(number)
        left = {
            "left_out": ", ".join(specimen.left_out),
            "region": left_out.crop_text(specimen.box),
        }
        return self.calibration | left

    def _pixels(self, number: int, window: Window) -> Image:
        if not window:
            bytes_per_pixel = self.file.n_samples * self.file.stored.dtype.itemsize
            require_memory(2 * math.prod(self.shape) * bytes_per_pixel, "Reading this image")
        return self._of_file(number, self._in_file(window))

    def _of_file(self, number: int, window: Window) -> Image:
        part = () if window == whole(self._uncropped) else window
        image = self.file.read((*self.positions[number], *part))
        spacing = self.spacing if self.pixel_size else None
        return prepare(image, channel=self.channel, spacing=spacing)

    def _in_file(self, window: Window) -> Window:
        """Return where a window of the crop lies in the file's image."""
        starts = (*[0] * (len(self.shape) - 2), *(span.start for span in self.box))
        spans = zip_longest(window, self.shape, starts, fillvalue=slice(None))
        return tuple(_shifted(*span) for span in spans)

    def uncrop(self, labels: Any) -> Any:
        """Return a result with 0 around it, as far as the file's images go."""
        spans = zip(self.box, self.file.shape[-2:], strict=True)
        widths = [(0, 0)] * (labels.ndim - 2) + [(s.start, n - s.stop) for s, n in spans]
        if not np.any(widths):
            return labels
        if not isinstance(labels, np.ndarray):
            import dask.array  # slow to import

            labels = dask.array.from_array(labels, labels.chunks, name=False)
        return np.pad(labels, widths)

    def with_labels(self, path: Path, role: str = "labels") -> "Stack":
        """Open the strokes, the segmentation or the mask that belongs to these images."""
        try:
            file = open_mask(path) if role == "mask" else open_labels(path)
        except ValueError as error:
            raise ValueError(f"Its {role}, {path}: {error}") from error
        is_one_image = len(self) == 1 or role == "mask"
        if file.shape == self.file.shape[-2:] != self._uncropped and role == "mask":
            file = _repeated(file, self._uncropped[0])
        if file.shape != self.file.shape and not (is_one_image and file.shape == self._uncropped):
            raise ValueError(f"Its shape is {self.file.shape}, but that of {path} is {file.shape}.")
        return self.alongside(file)

    def alongside(self, labels: ImageFile) -> "Stack":
        """Return the images of `labels` that lie on these, with the same pixel size and crop."""
        is_stack = len(labels.shape) == len(self.file.shape)
        positions: Any = self.positions if is_stack else [()] * len(self)
        is_cropped = labels.shape[-2:] != self.file.shape[-2:]
        box = whole(labels.shape[-2:]) if is_cropped else self.box
        return Stack(replace(labels, pixel_size=self.pixel_size), positions, None, self.unit, box)

    def labels(self, number: int = 0, window: Window = ()) -> NDArray[Any]:
        """Read one image, or a window of it, as labels."""
        channels = self._pixels(number, window).channels
        if not (channels == channels[0]).all():
            raise ValueError(f"{self.file.path} has colours or channels, so it is no label image.")
        return check_labels(channels[0], channels.shape[1:])

    def lazy_labels(self) -> list[Any]:
        """Return each image's `labels` as an array that is read only where it is sliced."""
        return [_Unread(self, number) for number in range(len(self))]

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


def _shifted(span: Any, length: Any, offset: Any) -> slice:
    start, stop, _ = span.indices(length)
    return slice(start + offset, stop + offset)


def _repeated(plane: ImageFile, depth: int) -> ImageFile:
    volume = np.broadcast_to(plane.read().grey, (depth, *plane.shape))
    return ImageFile(plane.path, volume, "ZYX")


def _check_mask(mask: Stack) -> None:
    rows = max(1, _READ_AT_ONCE // math.prod(mask.shape[1:]))
    bands = [(slice(top, top + rows),) for top in range(0, mask.shape[0], rows)]
    if not any(mask.labels(number, band).any() for number in range(len(mask)) for band in bands):
        raise ValueError(
            f"Its mask, {mask.file.path}, is 0 wherever the image is read, so no pixel is left. "
            "Only the pixels where a mask is not 0 count."
        )


def _check_volume(file: ImageFile) -> None:
    if not file.axes.endswith("ZYX"):
        raise ValueError(f"It is no volume: its axes are {file.axes}. Analyse it plane by plane.")
    if file.pixel_size and "Z" not in file.pixel_size.sizes:
        raise ValueError(
            "The distance between its planes is not known. "
            "Give the pixel size along Z, Y and X, such as 2x0.5x0.5um."
        )
