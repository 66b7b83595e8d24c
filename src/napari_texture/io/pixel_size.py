"""The size of a pixel, from the metadata of ImageJ, OME, FEI and Zeiss files.

The resolution tags of a plain TIFF, PNG or JPEG say how large to print it, so they are ignored.
"""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import tifffile

from ..units import Lengths, PixelSize, convert

_DOTS_PER_INCH = (1, 72, 75, 96, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 1200)
_ZEISS_WIDTH = 1024  # AP_PIXEL_SIZE is stated for an image this wide, whatever was stored


def tiff_pixel_size(tiff: tifffile.TiffFile, series: int = 0) -> PixelSize | None:
    """Return the pixel size of one image in a TIFF file."""
    # A calibration made later, in an editor, overrides the microscope's.
    for lengths_in in (_ome, _imagej, _fei, _zeiss_sem, _zeiss_lsm):
        with suppress(LookupError, TypeError, ValueError, ElementTree.ParseError):
            size = PixelSize.of(lengths_in(tiff, series))
            if size and not _is_for_printing(size):
                return size
    return None


def _is_for_printing(size: PixelSize) -> bool:
    # ImageJ and Bio-Formats adopt the resolution of a plain file and save it as a calibration.
    dots_per_inch = 1 / size.to("inch").sizes["X"]
    return any(math.isclose(dots_per_inch, usual, rel_tol=2e-4) for usual in _DOTS_PER_INCH)


def _ome(tiff: Any, series: int) -> Lengths:
    pixels = _ome_images(tiff.ome_metadata)[series]
    return {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    }


@lru_cache(maxsize=1)  # a plate has thousands of series in one text
def _ome_images(text: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(text).findall("{*}Image/{*}Pixels")


def _imagej(tiff: Any, series: int) -> Lengths:
    metadata, page = tiff.imagej_metadata or {}, tiff.pages.first

    def unit_of(axis: str) -> str:
        name = str(metadata.get(f"{axis}unit", metadata["unit"]))
        return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), name)

    across, down = (page.tags[name].value for name in ("XResolution", "YResolution"))
    return {
        "X": (_inverse(*across), unit_of("x")),
        "Y": (_inverse(*down), unit_of("y")),
        # ImageJ leaves out a spacing of 1.
        "Z": (abs(metadata.get("spacing", 1 if "slices" in metadata else 0)), unit_of("z")),
    }


def _inverse(numerator: int, denominator: int) -> float:
    return denominator / numerator if numerator else 0.0


def _fei(tiff: Any, series: int) -> Lengths:
    scan = tiff.fei_metadata["Scan"]
    return _from_metres(X=scan["PixelWidth"], Y=scan.get("PixelHeight", 0))


def _zeiss_sem(tiff: Any, series: int) -> Lengths:
    metadata = tiff.sem_metadata
    if "ap_image_pixel_size" in metadata:
        return {"X": metadata["ap_image_pixel_size"][1:]}
    _, size, unit = metadata["ap_pixel_size"]
    return {"X": (size * _ZEISS_WIDTH / tiff.pages.first.imagewidth, unit)}


def _zeiss_lsm(tiff: Any, series: int) -> Lengths:
    return _from_metres(**{axis: tiff.lsm_metadata[f"VoxelSize{axis}"] for axis in "ZYX"})


def _from_metres(**sizes: float) -> Lengths:
    unit = "nm" if sizes["X"] < 1e-7 else "µm"
    return {axis: (convert(size, "m", unit), unit) for axis, size in sizes.items()}
