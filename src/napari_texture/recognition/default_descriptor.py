"""The default descriptor: shapes, granules, local patterns and colour.

It extends the shape histograms of Xia, Delon and Gousseau and the granule statistics of Southam
and Harvey. Features are kept apart by octave of size and pooled by their second moments, so that
the vector also tells what a zoom would do to it.

A gamma curve first moves the mean grey level towards the middle. Each half of the image is then
measured in four octaves:

- Shapes, weighted by grey step times width: their elongation, compactness and contrast, those of
  their first ancestor of twice the width, and the pair's offset, relative direction and size.
- Granules: a pixel's bright and dark amplitudes in three successive granule images.
- Patterns: the circular harmonics of a ring around a pixel and of one twice as large, as magnitudes
  and as products that ignore rotation; their energy; and how ordered their directions are.

At most 16,384 pixels are sampled, evenly. Six numbers for colour end the vector: the mean and
deviation of two opponent colours against the brightness, and their link with it. In a volume,
patterns are read in the planes of the last two axes.
"""

from dataclasses import replace

import numpy as np

from .._core.blas import serial_blas
from .._core.inputs import Image
from .._core.intensity import IntensityRange
from .._core.memory import require_memory
from .._core.progress import Progress, portion
from .._core.threads import together
from .colour_features import colour_features
from .granule_features import granule_tables
from .layout import Singles, pack
from .pattern_features import pattern_tables
from .pooling import PixelSample
from .shape_features import shape_tables

_LEVELS = 64
_CENTRING = 0.6  # how far the mean is drawn to the middle: 1 is all the way
BYTES_PER_PIXEL = 160


@serial_blas()
def default_descriptor(image: Image, progress: Progress) -> Singles:
    """Return the vector that `layout` describes."""
    require_memory(BYTES_PER_PIXEL * image.channels[0].size, "Describing the image")
    image = _without_single_axes(image)
    tones = _tones(image)
    smooth = Image(tones[np.newaxis], image.valid, image.spacing)
    stepped = Image(np.rint(smooth.channels).astype(np.uint8), image.valid, image.spacing)
    deviation = float(_valid(tones, image).std()) or 1.0
    sample = PixelSample.of(image)
    # The first task stays on the caller's thread, so that one reports the progress.
    granules, shapes, patterns = together(
        lambda: granule_tables(stepped, deviation, sample, portion(progress, 0, 0.7)),
        lambda: shape_tables(stepped, deviation, sample),
        lambda: pattern_tables(smooth, deviation, sample),
    )
    tables = {"shapes": shapes, "granules": granules, "patterns": patterns}
    return pack(tables, colour_features(image, sample))


def _tones(image: Image) -> Singles:
    """Spread the grey values over the levels, along a curve that draws their mean to the middle.

    That undoes most of a gamma curve. Going all the way would hide too much of the texture's skew.
    """
    tones = IntensityRange.of(image.grey, image.valid).normalise(image.grey)
    mean = min(max(float(_valid(tones, image).mean(dtype=float)), 0.03), 0.97)
    slope = ((1 - mean) / mean) ** _CENTRING
    return (_LEVELS - 1) * slope * tones / (1 + (slope - 1) * tones)


def _valid(values: Singles, image: Image) -> Singles:
    return values if image.valid is None else values[image.valid]


def _without_single_axes(image: Image) -> Image:
    """Make a volume of one plane an image, and a signal a row, with pixels of unit width."""
    axes = [(size, step) for size, step in zip(image.shape, image.spacing, strict=True) if size > 1]
    shape, spacing = zip(*[(1, min(image.spacing))] * (2 - len(axes)), *axes, strict=True)
    valid = None if image.valid is None else image.valid.reshape(shape)
    proportions = tuple(step / min(spacing) for step in spacing)
    return replace(
        image, channels=image.channels.reshape(-1, *shape), valid=valid, pixel_size=proportions
    )
