"""The size of a pixel, from the metadata that editors and instruments put in TIFF files.

The resolution tags of a plain TIFF, PNG or JPEG say how large to print it, so they are ignored.
"""

import math
import re
from contextlib import suppress
from typing import Any

import tifffile
from tifffile import RESUNIT

from .._core.units import Lengths, PixelSize, canonical_unit, from_metres
from .tiff_metadata import MALFORMED, ome_pixels, tiff_record

_DOTS_PER_INCH = (1, 72, 75, 96, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 1200)
_ZEISS_WIDTH = 1024  # AP_PIXEL_SIZE is stated for an image this wide, whatever was stored
_GATAN_TAGS = {"X": (65009, 65003), "Y": (65010, 65004), "Z": (65011, 65005)}  # size, unit


def tiff_pixel_size(tiff: tifffile.TiffFile, series: int = 0) -> PixelSize | None:
    """Return the pixel size of one image in a TIFF file."""
    # A calibration made later, in an editor, overrides the instrument's.
    for lengths_in in (
        *(_ome, _imagej, _fei, _fei_navigation, _zeiss_sem, _zeiss_lsm),
        *(_gatan, _tvips, _olympus_sis, _aperio, _slide_scanner),
    ):
        with suppress(*MALFORMED):
            if size := PixelSize.of(lengths_in(tiff, series)):
                return size
    return None


def _is_for_printing(lengths: Lengths) -> bool:
    """Tell a printing resolution that ImageJ or Bio-Formats adopted from a size that was typed.

    The first is a usual number of dots an inch. In a metric unit that seldom gives a short number,
    and where it does, as 200 dpi gives 127 µm, the number is believed.
    """
    if (size := PixelSize.of(lengths)) is None:
        return False
    dots, width = 1 / size.to("inch").sizes["X"], size.sizes["X"]
    usual = next((n for n in _DOTS_PER_INCH if math.isclose(dots, n, rel_tol=2e-4)), None)
    is_short = math.isclose(width, float(f"{width:.4g}"), rel_tol=1e-6)
    return usual is not None and (usual == 1 or size.unit == "inch" or not is_short)


def _ome(tiff: Any, series: int) -> Lengths:
    pixels = ome_pixels(tiff, series)
    lengths = {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    }
    return {} if _is_for_printing(lengths) and not tiff_record(tiff) else lengths


def _imagej(tiff: Any, series: int) -> Lengths:
    metadata, page = tiff.imagej_metadata or {}, tiff.pages.first

    def unit_of(axis: str) -> str:
        name = str(metadata.get(f"{axis}unit", metadata["unit"]))
        return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), name)

    # ImageJ reads the tags in the description's unit, but for this one pair (FileOpener.java).
    per_cm = page.resolutionunit == RESUNIT.CENTIMETER and metadata["unit"] == "um"
    width, height = _steps(page, 10_000 if per_cm else 1)
    lengths = {
        "X": (width, unit_of("x")),
        "Y": (height, unit_of("y")),
        # ImageJ leaves out a spacing of 1.
        "Z": (abs(metadata.get("spacing", 1 if "slices" in metadata else 0)), unit_of("z")),
    }
    may_be_adopted = canonical_unit(unit_of("x")) in ("inch", "cm")
    return {} if may_be_adopted and _is_for_printing(lengths) else lengths


def _steps(page: Any, factor: int) -> list[float]:
    """Return `factor` over the page's resolution along X and Y."""
    resolutions = (page.tags[name].value for name in ("XResolution", "YResolution"))
    return [factor * length / dots if dots else 0.0 for dots, length in resolutions]


def _fei(tiff: Any, series: int) -> Lengths:
    scan = tiff.fei_metadata["Scan"]
    return from_metres(X=scan["PixelWidth"], Y=scan.get("PixelHeight", 0))


def _fei_navigation(tiff: Any, series: int) -> Lengths:
    view, image = tiff.fei_metadata["IRBeam"], tiff.fei_metadata["Image"]
    # The camera's pixels are square; the height of its view is stated with fewer digits.
    return from_metres(X=view["HFW"] / image["ResolutionX"])


def _zeiss_sem(tiff: Any, series: int) -> Lengths:
    metadata = tiff.sem_metadata
    if "ap_image_pixel_size" in metadata:
        return {"X": metadata["ap_image_pixel_size"][1:]}
    _, size, unit = metadata["ap_pixel_size"]
    return {"X": (size * _ZEISS_WIDTH / tiff.pages.first.imagewidth, unit)}


def _zeiss_lsm(tiff: Any, series: int) -> Lengths:
    return from_metres(**{axis: tiff.lsm_metadata[f"VoxelSize{axis}"] for axis in "ZYX"})


def _gatan(tiff: Any, series: int) -> Lengths:
    value = tiff.pages.first.tags.valueof
    return {axis: (value(size), value(unit)) for axis, (size, unit) in _GATAN_TAGS.items()}


def _tvips(tiff: Any, series: int) -> Lengths:
    # PhysicalPixelSize is that of the camera's chip.
    return {axis: (tiff.tvips_metadata[f"PixelSize{axis}"], "nm") for axis in "YX"}


def _olympus_sis(tiff: Any, series: int) -> Lengths:
    metadata = tiff.series[series].keyframe.tags["OlympusSIS"].value
    # Without a calibration, the size is 1 times 10 to the power of 0.
    sizes = {axis: metadata[f"pixelsize{axis.lower()}"] for axis in "YX"}
    return {} if sizes["X"] == 1 else from_metres(**sizes)


def _aperio(tiff: Any, series: int) -> Lengths:
    if not tiff.is_svs:
        return {}
    return {"X": (re.findall(r"\|\s*MPP\s*=([^|;]+)", tiff.pages.first.description)[0], "µm")}


def _slide_scanner(tiff: Any, series: int) -> Lengths:
    """Hamamatsu, Leica and Akoya scanners put the true resolution in the resolution tags."""
    if not (tiff.is_ndpi or tiff.is_scn or tiff.is_qpi):
        return {}
    page = tiff.series[series].keyframe
    width, height = _steps(page, 10_000 if page.resolutionunit == RESUNIT.CENTIMETER else 0)
    return {"X": (width, "µm"), "Y": (height, "µm")}
