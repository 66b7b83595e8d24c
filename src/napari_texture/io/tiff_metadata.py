"""What a TIFF file says of its image besides the pixel size."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .._core.units import seconds
from .image_file import stated_names
from .record import checked_record

MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError, ElementTree.ParseError)
"""What looking into absent or malformed metadata raises."""

# ImageJ's labels of planes are often a position, "c:1/3 z:2/9", or the name of a source file.
_NO_CHANNEL_NAME = re.compile(r"\b[czt]:\d|\.[a-z]\w{1,3}\b|\n", re.IGNORECASE)


def ome_pixels(tiff: Any, series: int) -> ElementTree.Element:
    """Return the OME-XML element that describes the pixels of one image."""
    return _ome_images(tiff.ome_metadata)[series]


@lru_cache(maxsize=1)  # a plate has thousands of series in one text
def _ome_images(text: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(text).findall("{*}Image/{*}Pixels")


def channel_names(tiff: Any, series: int) -> tuple[str, ...] | None:
    """Return the names of an OME or ImageJ image's channels."""
    sizes = dict(zip(tiff.series[series].axes, tiff.series[series].shape, strict=True))
    count = sizes.get("C", 1) * sizes.get("S", 1)
    with suppress(*MALFORMED):
        if tiff.is_ome:
            channels = ome_pixels(tiff, series).findall("{*}Channel")
            return stated_names((channel.get("Name") for channel in channels), count)
        labels = tiff.imagej_metadata["Labels"]  # one a plane, and channels vary fastest
        names = labels[:count]
        repeat = labels == names * (len(labels) // count)
        if count > 1 and repeat and not any(map(_NO_CHANNEL_NAME.search, names)):
            return stated_names(names, count)
    return None


def time_step(tiff: Any, series: int) -> float | None:
    """Return the seconds between the time points of an OME or ImageJ image."""
    with suppress(*MALFORMED):
        if tiff.is_ome:
            pixels = ome_pixels(tiff, series)
            return seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
        return seconds(tiff.imagej_metadata["finterval"], tiff.imagej_metadata.get("tunit", "s"))
    return None


def data_bar(tiff: Any) -> int:
    """Return the number of rows that an FEI microscope appended below the scanned ones."""
    with suppress(*MALFORMED):
        scanned, page = tiff.fei_metadata["Image"], tiff.pages.first
        # An editor that crops or resizes the image may leave the metadata as it was.
        if scanned["ResolutionX"] == page.imagewidth and scanned["ResolutionY"] >= 1:
            return max(page.imagelength - int(scanned["ResolutionY"]), 0)
    return 0


def tiff_record(tiff: Any) -> dict[str, Any]:
    """Return the record that `write_tiff` stored; an empty one for any other file."""
    with suppress(*MALFORMED, RecursionError):
        text = ElementTree.fromstring(tiff.ome_metadata).findtext("{*}Image/{*}Description", "")
        return checked_record(json.loads(text))
    return {}


def other_parts(tiff: Any, path: Path) -> list[Path]:
    """Return the further files that hold planes of the OME-TIFF at `path`."""
    with suppress(*MALFORMED):
        root = ElementTree.fromstring(tiff.ome_metadata)
        # A file knows itself by its UUID, since it may have been renamed.
        names = {
            link.attrib["FileName"]
            for link in root.iterfind(".//{*}TiffData/{*}UUID")
            if link.text != root.get("UUID")
        }
        return [path.resolve().parent / name for name in sorted(names - {path.resolve().name})]
    return []


def scn_overviews(tiff: Any) -> set[int]:
    """Return the numbers of the series of a Leica SCN file that show the whole slide."""
    with suppress(*MALFORMED):
        slide = ElementTree.fromstring(tiff.scn_metadata).findall("{*}collection")[0]
        views = enumerate(slide.iterfind("{*}image/{*}view"))
        return {n for n, v in views if all(v.get(k) == slide.get(k) for k in ("sizeX", "sizeY"))}
    return set()
