"""Reading plain, ImageJ and OME TIFF files, and writing labels as OME-TIFF."""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..units import convert
from . import colours
from .image_file import ImageFile, Index, UnreadableError
from .pixel_size import tiff_pixel_size

_PREVIEWS = ("thumbnail", "label", "macro", "overview", "label image", "macro image")
_PREVIEW_SIDE = 256  # a further image this small, beside a larger one, is its thumbnail
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_OTHER_COLOURS = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.CFA)
_TILE_SIDE = 512
_LARGEST_UNTILED = 4096**2  # ImageJ reads tiles only through Bio-Formats


def open_tiff(path: Path) -> ImageFile:
    """Open a TIFF file without reading its pixels."""
    with tifffile.TiffFile(path) as tiff:
        numbers = _main_series(tiff)
        _check_whole(tiff, numbers)
        first = tiff.series[numbers[0]]
        pixel_size = tiff_pixel_size(tiff, numbers[0])
        if tiff.is_ome and any(tiff_pixel_size(tiff, n) != pixel_size for n in numbers[1:]):
            raise UnreadableError("Its images differ in pixel size. Save each as its own file.")
        axes = ("R" if tiff.is_ome else "Q") + first.axes.upper().replace("I", "Q")
        stored = _Series(path, numbers, first.shape, first.dtype)
        unnamed = [p for p, axis in enumerate(axes) if axis == "Q" and stored.shape[p] > 1]
        if unnamed and "Z" not in axes:
            axes = f"{axes[: unnamed[-1]]}Z{axes[unnamed[-1] + 1 :]}"
        orientation = int(first.keyframe.tags.valueof("Orientation", 1))
        return ImageFile(
            path, stored, axes, pixel_size, _colours(tiff, first), tiff_record(tiff), orientation
        )


def write_tiff(path: Path, labels: Any, like: ImageFile, record: dict[str, Any]) -> None:
    """Write `labels`, which may be beyond memory, with the axes and pixel size of `like`."""
    metadata: dict[str, Any] = {
        "axes": _ome_axes(like.axes[-labels.ndim :]),
        "Description": json.dumps(record),
    }
    options: dict[str, Any] = {}
    if size := like.pixel_size:
        for axis, length in size.sizes.items():
            unit = size.unit.replace("inch", "in")
            metadata |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": unit}
        per_cm = [1 / convert(size.sizes[axis], size.unit, "cm") for axis in "XY"]
        options |= {"resolution": per_cm, "resolutionunit": "CENTIMETER"}
    tiled = math.prod(labels.shape[-2:]) > _LARGEST_UNTILED or not isinstance(labels, np.ndarray)
    tifffile.imwrite(
        path,
        _tiles(labels) if tiled else labels,
        shape=labels.shape,
        dtype=labels.dtype,
        tile=(_TILE_SIDE, _TILE_SIDE) if tiled else None,
        bigtiff=math.prod(labels.shape) * labels.dtype.itemsize > 2**32 - 2**25,
        ome=True,
        photometric="minisblack",
        compression="zlib",
        metadata=metadata,
        extratags=[("Orientation", "H", 1, like.orientation, False)],
        **options,
    )


class _Series:
    """Series of one shape as an array that is read on slicing. Its first axis picks a series."""

    def __init__(self, path: Path, numbers: list[int], shape: tuple[int, ...], dtype: Any):
        self.path, self.numbers = path.resolve(), numbers
        self.shape, self.dtype = (len(numbers), *shape), dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return _Series, (self.path, self.numbers, self.shape[1:], self.dtype)

    def __getitem__(self, key: Index) -> NDArray[Any]:
        if all(part == slice(None) for part in key):
            with tifffile.TiffFile(self.path) as tiff:
                return _stack([tiff.series[number].asarray() for number in self.numbers])
        if isinstance(key[0], slice):
            return _stack([read(key[1:]) for read in self._readers[key[0]]])
        return self._readers[key[0]](key[1:])

    @cached_property
    def _readers(self) -> list[Any]:
        with tifffile.TiffFile(self.path) as tiff:
            return [self._reader(tiff, tiff.series[number]) for number in self.numbers]

    def _reader(self, tiff: Any, series: Any) -> Any:
        if series.dataoffset is not None and series.keyframe.parent is tiff:
            # Uncompressed pixels are often one strip, which Zarr would read whole for each tile.
            layout: Any = (tiff.byteorder + self.dtype.char, "r", series.dataoffset, self.shape[1:])
            return lambda key: np.array(np.memmap(self.path, *layout)[key])
        from .tiff_chunks import as_zarr  # Zarr is slow to import, and only parts of files need it

        return as_zarr(series).__getitem__


def _stack(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0][np.newaxis] if len(arrays) == 1 else np.stack(arrays)


def _main_series(tiff: Any) -> list[int]:
    """Return the numbers of the series that are not previews. They must have one shape."""
    if not tiff.series:
        raise UnreadableError("The file is cut short: it holds no image.")
    largest = max(tiff.series, key=lambda series: series.size)
    numbers = []
    for number, series in enumerate(tiff.series):
        page = series.keyframe
        if (series.shape, series.dtype) == (largest.shape, largest.dtype):
            numbers.append(number)
        elif not (
            page.is_reduced
            or page.is_mask
            or series.name.lower() in _PREVIEWS
            or 2 * max(page.imagewidth, page.imagelength)
            <= min(2 * _PREVIEW_SIDE, largest.keyframe.imagewidth)
        ):
            raise UnreadableError(
                f"It holds different images, of shapes {largest.shape} and {series.shape}. "
                "Save each as its own file."
            )
    return numbers


def _check_whole(tiff: Any, numbers: list[int]) -> None:
    """Refuse a cut file, for which tifffile would give fewer planes or fill in zeros."""
    stream = tiff.filehandle
    stream.seek(tiff.pages.next_page_offset)
    link = stream.read(tiff.tiff.offsetsize)
    cut = len(link) < tiff.tiff.offsetsize or struct.unpack(tiff.tiff.offsetformat, link)[0] != 0
    for series in (tiff.series[number] for number in numbers):
        if series.dataoffset is not None:
            cut |= series.dataoffset + series.nbytes > series.keyframe.parent.filehandle.size
            continue
        for page in series:
            cut |= page is None or page.parent.filehandle.size < max(
                map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            )
    if tiff.is_imagej:
        planes = sum(series.size // series.keyframe.size for series in tiff.series)
        cut |= planes < tiff.imagej_metadata.get("images", 1) // tiff.pages.first.samplesperpixel
    if cut:
        raise UnreadableError("The file is cut short, or some of its planes are missing.")


def _colours(tiff: Any, series: Any) -> Any:
    page = series.keyframe
    is_jpeg = page.compression in _DECODED_TO_RGB
    if page.photometric in _OTHER_COLOURS and not is_jpeg:
        raise UnreadableError(f"Its colours are {page.photometric.name}. Save it as RGB or grey.")
    # A microscope's or ImageJ's palette only tints the measured values for display.
    if page.photometric == PHOTOMETRIC.PALETTE and not (
        tiff.is_imagej or tiff.is_ome or tiff.is_sem or tiff.is_fei or tiff.is_lsm
    ):
        palette = page.colormap if page.colormap.max() < 256 else page.colormap >> 8
        return partial(colours.look_up, palette.astype(np.uint8))
    is_array_of_bool = tiff.is_shaped and series.dtype == bool  # tifffile calls those min-is-white
    if page.photometric == PHOTOMETRIC.MINISWHITE and not ("C" in series.axes or is_array_of_bool):
        return partial(colours.invert, page.bitspersample)
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        return colours.from_cmyk
    if page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
        return colours.drop_alpha
    return None


def tiff_record(tiff: Any) -> dict[str, Any]:
    """Return the record that `write_tiff` stored; an empty one for any other file."""
    with suppress(TypeError, ValueError, ElementTree.ParseError):
        text = ElementTree.fromstring(tiff.ome_metadata).findtext("{*}Image/{*}Description", "")
        if {"source", "classes", "settings"} <= (record := dict(json.loads(text))).keys():
            return record
    return {}


def _ome_axes(axes: str) -> str:
    """OME has letters for a few kinds of axes only, and each may occur once."""
    spare = (letter for letter in "TQRAPHEL" if letter not in axes)
    return "".join(
        axis if axis in "TZYXRAPHEL" and axes.count(axis) == 1 else next(spare) for axis in axes
    )


def _tiles(labels: Any) -> Iterator[NDArray[Any]]:
    *others, height, width = labels.shape
    for *plane, top in product(*map(range, others), range(0, height, _TILE_SIDE)):
        band = labels[(*plane, slice(top, top + _TILE_SIDE))]
        for left in range(0, width, _TILE_SIDE):
            yield band[:, left : left + _TILE_SIDE]
