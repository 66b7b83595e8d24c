"""Reading plain, ImageJ and OME TIFF files, and writing results as OME-TIFF."""

import json
import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .._core.units import convert
from . import colours, tiff_metadata
from .image_file import ImageFile, Index, UnreadableError, check_alike, choose_series
from .pixel_size import tiff_pixel_size

_PREVIEWS = ("thumbnail", "label", "macro", "overview", "map", "label image", "macro image")
_PREVIEW_SIDE = 256  # a further image this small, beside a larger one, is its thumbnail
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_OTHER_COLOURS = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.CFA)
_COLOURED = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)
_TILE_SIDE = 512
_LARGEST_UNTILED = 4096**2  # ImageJ reads tiles only through Bio-Formats


def open_tiff(path: Path, series: int | None = None) -> ImageFile:
    """Open a TIFF file, or one of its series, without reading its pixels."""
    with tifffile.TiffFile(path) as tiff:
        numbers = _main_series(tiff)
        if series is not None:
            numbers = [numbers[choose_series(series, len(numbers))]]
        check_alike(_about(tiff, number) for number in numbers)
        _check_whole(tiff, numbers)
        first = tiff.series[numbers[0]]
        n_levels = min(len(tiff.series[number].levels) for number in numbers)
        stored, *coarser = (
            _Series(path, numbers, number, level.shape, level.dtype)
            for number, level in enumerate(first.levels[:n_levels])
        )
        axes = ("R" if tiff.is_ome or tiff.is_scn else "Q") + first.axes.upper().replace("I", "Q")
        unnamed = [p for p, axis in enumerate(axes) if axis == "Q" and stored.shape[p] > 1]
        if unnamed and "Z" not in axes:
            axes = f"{axes[: unnamed[-1]]}Z{axes[unnamed[-1] + 1 :]}"
        file = ImageFile(
            path,
            stored,
            axes,
            tiff_pixel_size(tiff, numbers[0]),
            _conversion(tiff, first),
            tiff_metadata.tiff_record(tiff),
            orientation=int(first.keyframe.tags.valueof("Orientation", 1)),
            time_step=tiff_metadata.time_step(tiff, numbers[0]),
            data_bar=tiff_metadata.data_bar(tiff),
            coarser=tuple(level for level in coarser if len(level.shape) == len(stored.shape)),
        )
        is_colour = first.keyframe.photometric in _COLOURED and "C" not in first.axes
        if is_colour and file.n_channels == 3:
            return replace(file, rgb=True)
        names = tiff_metadata.channel_names(tiff, numbers[0])
        return replace(file, channel_names=names if file.n_channels == file.n_samples else None)


def write_tiff(
    path: Path,
    values: Any,
    axes: str,
    like: ImageFile,
    record: dict[str, Any],
    channel_names: Sequence[str],
) -> None:
    """Write `values`, which may be beyond memory, with the pixel size of `like`."""
    metadata: dict[str, Any] = {
        "axes": _ome_axes(axes),
        "Description": json.dumps(record),
    }
    if channel_names:
        metadata["Channel"] = {"Name": list(channel_names)}
    if like.time_step and "T" in metadata["axes"]:
        metadata |= {"TimeIncrement": like.time_step, "TimeIncrementUnit": "s"}
    options: dict[str, Any] = {}
    if size := like.pixel_size:
        for axis, length in size.sizes.items():
            unit = size.unit.replace("inch", "in")
            metadata |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": unit}
        per_cm = [1 / convert(size.sizes[axis], size.unit, "cm") for axis in "XY"]
        options |= {"resolution": per_cm, "resolutionunit": "CENTIMETER"}
    tiled = math.prod(values.shape[-2:]) > _LARGEST_UNTILED or not isinstance(values, np.ndarray)
    tifffile.imwrite(
        path,
        _tiles(values) if tiled else values,
        shape=values.shape,
        dtype=values.dtype,
        tile=(_TILE_SIDE, _TILE_SIDE) if tiled else None,
        bigtiff=math.prod(values.shape) * values.dtype.itemsize > 2**32 - 2**25,
        ome=True,
        photometric="minisblack",
        compression="zlib",
        metadata=metadata,
        extratags=[("Orientation", "H", 1, like.orientation, False)],
        **options,
    )


class _Series:
    """Series of one shape as an array that is read on slicing. Its first axis picks a series."""

    def __init__(
        self, path: Path, numbers: list[int], level: int, shape: tuple[int, ...], dtype: Any
    ):
        self.path, self.numbers, self.level = path.resolve(), numbers, level
        self.shape, self.dtype = (len(numbers), *shape), dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return _Series, (self.path, self.numbers, self.level, self.shape[1:], self.dtype)

    def __getitem__(self, key: Index) -> NDArray[Any]:
        if all(part == slice(None) for part in key):
            with tifffile.TiffFile(self.path) as tiff:
                return _stack([series.asarray() for series in self._series(tiff)])
        if isinstance(key[0], slice):
            return _stack([read(key[1:]) for read in self._readers[key[0]]])
        return self._readers[key[0]](key[1:])

    @cached_property
    def _readers(self) -> list[Any]:
        with tifffile.TiffFile(self.path) as tiff:
            return [self._reader(tiff, series) for series in self._series(tiff)]

    def _series(self, tiff: Any) -> list[Any]:
        return [tiff.series[number].levels[self.level] for number in self.numbers]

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
    """Return the numbers of the series that are not previews."""
    if not tiff.series:
        raise UnreadableError("The file is cut short: it holds no image.")
    # Olympus puts an 8-bit copy for display before the measured values, which have its tag.
    if measured := [n for n, series in enumerate(tiff.series) if series.keyframe.is_sis]:
        return measured
    overviews = tiff_metadata.scn_overviews(tiff)
    named = {
        number: series
        for number, series in enumerate(tiff.series)
        if number not in overviews and series.name.lower() not in _PREVIEWS
    } or dict(enumerate(tiff.series))
    largest = max(named.values(), key=lambda series: series.size)

    def is_preview(page: Any) -> bool:
        side = max(page.imagewidth, page.imagelength)
        is_small = 2 * side <= min(2 * _PREVIEW_SIDE, largest.keyframe.imagewidth)
        return page.is_reduced or page.is_mask or is_small

    return [
        number
        for number, series in named.items()
        if (series.shape, series.dtype) == (largest.shape, largest.dtype)
        or not is_preview(series.keyframe)
    ]


def _about(tiff: Any, number: int) -> dict[str, Any]:
    return {
        "shapes": tiff.series[number].shape,
        "types": tiff.series[number].dtype,
        "pixel sizes": tiff_pixel_size(tiff, number),
        "channels": tiff_metadata.channel_names(tiff, number),
    }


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


def _conversion(tiff: Any, series: Any) -> Any:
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
    if "C" in series.axes or "S" not in series.axes:  # channels are channels, whatever the tags say
        return None
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        return colours.from_cmyk
    is_rgba = page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4
    last = page.extrasamples[-1] if page.extrasamples else None
    if last in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) or (is_rgba and last is None):
        return colours.drop_alpha
    return None


def _ome_axes(axes: str) -> str:
    """OME has letters for a few kinds of axes only, and each may occur once."""
    spare = (letter for letter in "TQRAPHEL" if letter not in axes)
    return "".join(
        axis if axis in "TCZYXRAPHEL" and axes.count(axis) == 1 else next(spare) for axis in axes
    )


def _tiles(values: Any) -> Iterator[NDArray[Any]]:
    *others, height, width = values.shape
    for *plane, top in product(*map(range, others), range(0, height, _TILE_SIDE)):
        band = np.asarray(values[(*plane, slice(top, top + _TILE_SIDE))])
        for left in range(0, width, _TILE_SIDE):
            yield band[:, left : left + _TILE_SIDE]
