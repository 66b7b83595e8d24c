"""Opening image files."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import tifffile

from .._core.units import PixelSize
from . import colours
from .image_file import ImageFile, UnreadableError, choose_series, decoding
from .instruments import READERS, open_instrument_file
from .ome_zarr import open_zarr
from .pictures import open_picture
from .tiff import open_tiff
from .tiff_metadata import other_parts, tiff_record

PathLike = str | os.PathLike[str]
Holding = Literal["classes", "probabilities"]  # the key by which a record tells what its file is

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_image(path: PathLike, series: int | None = None) -> ImageFile:
    """Open a PNG, JPEG, BMP, TIFF or OME-Zarr image or, through bioio, a CZI, ND2 or LIF one.

    Palettes, CMYK and min-is-white become the grey or colour that they stand for, and an alpha
    channel is dropped. But for bioio's formats, the content decides how a file is read.

    Parameters
    ----------
    path : path-like
    series : int, optional
        Open only this one of the file's images, counted from 0. By default they are one stack.

    Raises
    ------
    ValueError
        If the file is missing, damaged or no image. The message gives the cause.
    """
    path = Path(path)
    with decoding():
        if is_zarr(path):
            return open_zarr(path, series)
        if not (signature := _signature(path)):
            raise UnreadableError("The file is empty.")
        if signature in _TIFF_SIGNATURES:
            return open_tiff(path, series)
        if path.suffix.lower() in READERS:
            return open_instrument_file(path, series)
        choose_series(series or 0, 1)
        return open_picture(path)


def open_labels(path: PathLike) -> ImageFile:
    """Open strokes or a segmentation, whose stored numbers count and not a palette's colours."""
    file = open_image(path)
    if "probabilities" in file.record:
        raise ValueError("It holds class probabilities. Give the labels that lie beside it.")
    return _as_stored(file)


def open_mask(path: PathLike) -> ImageFile:
    """Open a mask as 1 where it is not 0, in any channel.

    Programs store black and white either way round, so a bilevel image or a grey palette counts
    as it looks. Otherwise the stored numbers do, as in ImageJ's masks, which may show 255 black.
    """
    file = open_image(path)
    has_palette = getattr(file.convert, "func", None) is colours.look_up
    if not (file.dtype == bool or (has_palette and file.n_channels == 1)):
        file = _as_stored(file)
    return replace(
        file, convert=partial(colours.any_set, file.convert), rgb=False, channel_names=None
    )


def _as_stored(file: ImageFile) -> ImageFile:
    return file if file.n_samples > 1 else replace(file, convert=None, rgb=False)


def read_pixel_size(path: PathLike, series: int | None = None) -> PixelSize | None:
    """Return the pixel size that an image file states; None if it has none or cannot be read.

    No pixels are read.
    """
    path = Path(path)
    with suppress(UnreadableError), decoding():
        if is_zarr(path) or path.suffix.lower() in READERS or _signature(path) in _TIFF_SIGNATURES:
            return open_image(path, series).pixel_size
    return None


def read_record(path: Path, holding: Holding = "classes") -> dict[str, Any]:
    """Return the source, classes and settings of a segmentation that this package wrote.

    With ``holding="probabilities"``, return those of its class probabilities instead. The result
    is empty for any other file. No pixels are read.
    """
    record: dict[str, Any] = {}
    with suppress(UnreadableError), decoding():
        if is_zarr(path):
            record = open_zarr(path).record
        else:
            with tifffile.TiffFile(path) as tiff:
                record = tiff_record(tiff)
    return record if {"source", holding} <= record.keys() else {}


def companion_files(path: Path) -> list[Path]:
    """Return the other files that an image is stored in, as an OME-TIFF may be."""
    with suppress(UnreadableError), decoding(), tifffile.TiffFile(path) as tiff:
        return other_parts(tiff, path)
    return []


def is_zarr(path: Path) -> bool:
    """Tell whether `path` is a folder that holds one image as Zarr."""
    return path.is_dir() and (
        path.suffix.lower() == ".zarr"
        or any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))
    )


def _signature(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4)
