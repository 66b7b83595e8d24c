"""The default descriptor: shapes, granules, local patterns, the spectrum and colour.

It extends the shape histograms of Xia, Delon and Gousseau and the granule statistics of Southam
and Harvey. Features are kept apart by octave of size and pooled by their second moments, so that
the vector also tells what a zoom would do to it.

A gamma curve first moves the mean grey level towards the middle, and most shading is taken away.
Each half of the image is then measured in four octaves:

- Shapes, weighted by grey step times width: their elongation, compactness and contrast, those of
  their first ancestor of twice the width, and the pair's offset, relative direction and size.
- Granules: a pixel's bright and dark amplitudes in three successive granule images.
- Patterns: the circular harmonics of a ring around a pixel and of one twice as large, as magnitudes
  and as products that ignore rotation; their energy; and how ordered their directions are.
- The spectrum: its power, and how far that gathers in peaks and directions, as a weave's does.

At most 16,384 pixels are sampled, evenly. Six numbers for colour end the vector: the mean and
deviation of two opponent colours against the brightness, and their link with it. In a volume,
patterns and the spectrum are read in the planes of the last two axes.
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
from .layout import OCTAVES, Singles, pack
from .pattern_features import pattern_tables
from .pooling import PixelSample
from .scale_space import scale_space
from .shape_features import shape_tables
from .spectrum_features import spectrum_tables

_STEPS = 12  # grey levels in a deviation
_SMOOTHING, _FLATTENING = 0.4, 0.85  # shares of the finest blur added, and of the widest taken away
_LEAST_DEVIATION = 1e-4  # of the tones: less is rounding error
_CENTRING = 0.6  # how far the mean is drawn to the middle: 1 is all the way
BYTES_PER_PIXEL = 180


@serial_blas()
def default_descriptor(image: Image, progress: Progress) -> Singles:
    """Return the vector that `layout` describes."""
    require_memory(BYTES_PER_PIXEL * image.channels[0].size, "Describing the image")
    image = _without_single_axes(image)
    levels = scale_space(_tones(image), OCTAVES + 1)
    stepped, deviation = _flattened(levels, image)
    sample, aspect = PixelSample.of(image), image.spacing[-2] / image.spacing[-1]
    # The first task stays on the caller's thread, so that one reports the progress.
    granules, shapes, patterns, spectrum = together(
        lambda: granule_tables(stepped, _STEPS, sample, portion(progress, 0, 0.7)),
        lambda: shape_tables(stepped, _STEPS, sample),
        lambda: pattern_tables(levels, aspect, deviation, sample),
        lambda: spectrum_tables(levels[0], aspect, deviation, sample),
    )
    tables = {"shapes": shapes, "granules": granules, "patterns": patterns, "spectrum": spectrum}
    return pack(tables, colour_features(image, sample))


def _tones(image: Image) -> Singles:
    """Spread the grey values over 0..1, along a curve that draws their mean to the middle.

    That undoes most of a gamma curve. Going all the way would hide too much of the texture's skew.
    Pixels that are not valid become NaN.
    """
    tones = IntensityRange.of(image.grey, image.valid).normalise(image.grey)
    mean = min(max(float(_valid(tones, image).mean(dtype=float)), 0.03), 0.97)
    slope = ((1 - mean) / mean) ** _CENTRING
    tones = slope * tones / (1 + (slope - 1) * tones)
    return tones if image.valid is None else np.where(image.valid, tones, np.nan)


def _flattened(levels: list[Singles], image: Image) -> tuple[Image, float]:
    """Return the tones without most noise and shading, in steps, and their deviation before that.

    Both would fray the level lines, and so hide the shapes and granules of a faint texture.
    """
    flat = (1 - _SMOOTHING) * levels[0] + _SMOOTHING * levels[1] - _FLATTENING * levels[-1]
    flat = flat.reshape(image.shape)
    values = _valid(flat, image)
    deviation = max(float(values.std()), _LEAST_DEVIATION)
    steps = np.nan_to_num((flat - values.mean()) * (_STEPS / deviation) + 128.5, copy=False)
    stepped = steps.clip(0, 255).astype(np.uint8)
    return Image(stepped[np.newaxis], image.valid, image.spacing), deviation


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
