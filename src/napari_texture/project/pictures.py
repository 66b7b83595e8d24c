"""Images as people look at them: stretched, outlined, with a scale bar of a round length."""

import io
import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageColor
from scipy import ndimage

from .._core.inputs import Image, Window
from .._core.intensity import IntensityRange
from .._core.units import PixelSize, convert
from .manifest import MOST_LABEL, Entry, Manifest
from .results import write_cache
from .sources import read_image

Picture = NDArray[np.uint8]
"""Rows, columns, and red, green and blue."""

UNKNOWN_COLOUR = "#808080"
_TINT = 0.18  # how much of its class's colour a region has
_SIDE_PER_OUTLINE = 700  # pixels of a picture for each of an outline
_THUMBNAIL = 128  # pixels along the longer side
_BAR_UNITS = ("km", "m", "mm", "µm", "nm", "pm")


class ScaleBar(NamedTuple):
    """Its length, as a share of the image's width and in words."""

    share: float
    text: str

    @classmethod
    def of(cls, columns: int, size: PixelSize | None) -> "ScaleBar":
        """Return the longest bar of 1, 2 or 5 times a power of ten within a quarter of the width.

        Examples
        --------
        >>> ScaleBar.of(1000, PixelSize.parse("4 nm"))
        ScaleBar(share=0.25, text='1 µm')
        """
        width, unit = float(columns), "px"
        if size is not None:
            widths = {to: convert(columns * size.sizes["X"], size.unit, to) for to in _BAR_UNITS}
            unit = next((to for to, width in widths.items() if width >= 4), _BAR_UNITS[-1])
            width = widths[unit]
        power = 10.0 ** math.floor(math.log10(width / 4))
        length = max((n * power for n in (2, 5) if n * power <= width / 4), default=power)
        return cls(length / width, f"{length:g} {unit}")


def shown_range(channels: NDArray[Any], valid: NDArray[np.bool_] | None) -> IntensityRange:
    """Return one range for all the channels, which keeps their colours."""
    return IntensityRange.of(channels if valid is None else channels[:, valid])


def picture_of(image: Image, window: Window = ()) -> Picture:
    """Return an image, or a window of it, with the range of the whole from black to white."""
    channels = image.channels if image.rgb else image.grey[np.newaxis]
    shown = np.moveaxis(shown_range(channels, image.valid).quantise(channels[:, *window]), 0, -1)
    return np.ascontiguousarray(np.broadcast_to(shown, (*shown.shape[:2], 3)))


def outlined(image: Image, labels: Any, colours: Mapping[int, str], side: int) -> Picture:
    """Return an image of `side` pixels along its longer side, with its classes' outlines if any."""
    extent = np.multiply(image.shape, image.spacing)
    rows, columns = np.maximum(1, np.rint(side * extent / extent.max())).astype(int).tolist()
    plain = np.array(Pillow.fromarray(picture_of(image)).resize((columns, rows)))
    if labels is None:
        return plain
    labels = np.array(Pillow.fromarray(labels).resize((columns, rows), Pillow.Resampling.NEAREST))
    table = np.zeros((MOST_LABEL + 1, 3), np.float32)
    for label, colour in colours.items():
        table[label] = ImageColor.getrgb(colour)
    width = 1 + 2 * math.ceil(side / _SIDE_PER_OUTLINE)
    is_outline = ndimage.morphological_gradient(labels, width) > 0
    cover = np.where(is_outline, 1, np.float32(_TINT)) * (labels > 0)
    return np.rint(plain + cover[..., np.newaxis] * (table[labels] - plain)).astype(np.uint8)


def jpeg(picture: Picture) -> bytes:
    """Compress a picture without blurring the colours of thin outlines."""
    stream = io.BytesIO()
    Pillow.fromarray(picture).save(stream, "JPEG", quality=85, subsampling=0)
    return stream.getvalue()


def thumbnail(folder: Path, manifest: Manifest, entry: Entry) -> bytes:
    """Return a small JPEG of an image, which is made once."""
    name = f"{entry.id}.thumbnail"  # under a picture's suffix it could be added as an image
    with suppress(OSError):
        return (folder / "cache" / name).read_bytes()
    small = jpeg(outlined(read_image(folder, manifest, entry, None), None, {}, _THUMBNAIL))
    write_cache(folder, name, small)
    return small
