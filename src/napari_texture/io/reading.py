"""Opening image files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import tifffile

from ..units import PixelSize
from .folders import PathLike, is_zarr
from .image_file import ImageFile, UnreadableError, reading
from .ome_zarr import open_zarr
from .pictures import open_picture
from .pixel_size import tiff_pixel_size
from .tiff import open_tiff, tiff_record

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_image(path: PathLike) -> ImageFile:
    """Open a PNG, JPEG, BMP, TIFF, ImageJ, OME-TIFF or OME-Zarr image.

    The content decides how a file is read, not its name. Palettes, CMYK and min-is-white become
    the grey or colour that they stand for, and an alpha channel is dropped.

    Raises
    ------
    ValueError
        If the file is missing, damaged or no image. The message gives the cause.
    """
    path = Path(path)
    with reading():
        if is_zarr(path):
            return open_zarr(path)
        with path.open("rb") as stream:
            signature = stream.read(4)
        if not signature:
            raise UnreadableError("The file is empty.")
        return open_tiff(path) if signature in _TIFF_SIGNATURES else open_picture(path)


def open_labels(path: PathLike) -> ImageFile:
    """Open strokes or a segmentation, whose stored numbers count and not a palette's colours."""
    file = open_image(path)
    return file if file.n_channels > 1 else replace(file, colours=None)


def read_pixel_size(path: PathLike) -> PixelSize | None:
    """Return the pixel size that an image file states; None if it has none or cannot be read.

    No pixels are read.
    """
    return _metadata(Path(path))[0]


def read_record(path: Path) -> dict[str, Any]:
    """Return the source, classes and settings of a segmentation that this package wrote.

    The result is empty for any other file. No pixels are read.
    """
    return _metadata(path)[1]


def _metadata(path: Path) -> tuple[PixelSize | None, dict[str, Any]]:
    with suppress(UnreadableError), reading():
        if is_zarr(path):
            file = open_zarr(path)
            return file.pixel_size, file.record
        with tifffile.TiffFile(path) as tiff:
            return tiff_pixel_size(tiff), tiff_record(tiff)
    return None, {}
