"""PNG, JPEG, BMP and the other formats that are decoded whole."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageSequence

from .._core.memory import require_memory
from .colours import drop_alpha, look_up
from .image_file import ImageFile, UnreadableError

_FORMATS = ("PNG", "JPEG", "BMP", "SUN", "PPM", "WEBP", "GIF")
_BYTES_PER_SAMPLE = 6  # at most: two for the value, in the decoder's copy, a buffer and the array


def open_picture(path: Path) -> ImageFile:
    """Decode a file that Pillow knows."""
    with _open(path) as picture:
        # The further frames of a camera's JPEG are previews.
        frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        samples = frames * math.prod(picture.size) * len(picture.getbands())
        require_memory(samples * _BYTES_PER_SAMPLE, "Decoding this image")
        colours: Any = None
        if frames > 1:
            in_colour = (frame.convert("RGB") for frame in ImageSequence.Iterator(picture))
            stored = np.stack([np.asarray(frame) for frame in in_colour])
        elif picture.format == "PNG" and picture.mode in ("LA", "RGB", "RGBA"):
            stored = imagecodecs.png_decode(path.read_bytes())  # Pillow would cut 16 bits to 8
        elif picture.mode in ("CMYK", "YCbCr", "PA"):
            stored = np.asarray(picture.convert("RGB"))
        else:
            stored = np.asarray(picture)
            stored = stored != 0 if stored.dtype == bool else stored  # Pillow's True is 255
            if picture.mode == "P":
                colours = partial(
                    look_up, np.array(picture.getpalette(), np.uint8).reshape(-1, 3).T
                )
        axes = "TYXS" if frames > 1 else "YXS"[: stored.ndim]
        if "S" in axes and stored.shape[-1] in (2, 4):
            colours = drop_alpha
        exif = picture.getexif() if picture.format != "PNG" or "exif" in picture.info else {}
        orientation = exif.get(ExifTags.Base.Orientation, 1)
    file = ImageFile(path, stored, axes, convert=colours, orientation=orientation)
    return replace(file, rgb=file.n_channels == 3)


def _open(path: Path) -> PIL.Image.Image:
    # `PIL.Image.open` refuses the size of a stitched micrograph. Here the free memory decides.
    PIL.Image.init()
    with path.open("rb") as stream:
        start = stream.read(16)
    for name in _FORMATS:
        decoder, accepts = PIL.Image.OPEN[name]
        if accepts and accepts(start):
            return decoder(str(path), str(path))  # type: ignore[arg-type]
    raise UnreadableError("It is not a PNG, JPEG, BMP, TIFF or OME-Zarr image.")
