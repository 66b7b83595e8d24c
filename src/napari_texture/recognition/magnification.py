"""Describing an image at another pixel size, so that textures are compared at their true size."""

from collections.abc import Sequence
from dataclasses import replace
from math import log2

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image
from .._core.progress import Progress, in_turn, silent
from .descriptors import describe
from .region import Region, crop_to_valid

_STEPS = 4  # of magnification in an octave; finer ones would make no difference
_LARGEST_RATIO = 8  # of pixel sizes; beyond it two images share no detail
_FEWEST_PIXELS = 48**2  # that shrinking leaves
_PART_PIXELS, _MOST_PARTS = 2**20, 4  # an enlarged image is described from some parts of it


def magnification(size: Sequence[float] | None, target: Sequence[float] | None) -> float:
    """Return the factor that gives pixels of `size` about the size `target` on their finest axis.

    It is 1 if either is unknown, or if they are too far apart to be matched.

    >>> magnification([0.5], [1.02]), magnification(None, [1]), magnification([1000], [1])
    (0.5, 1.0, 1.0)
    """
    if size is None or target is None:
        return 1.0
    factor = 2 ** (round(_STEPS * (log2(min(size)) - log2(min(target)))) / _STEPS)
    return factor if 1 / _LARGEST_RATIO <= factor <= _LARGEST_RATIO else 1.0


def describe_magnified(
    image: Image, factor: float, progress: Progress = silent
) -> NDArray[np.float32]:
    """Return the default descriptor of a masked image that is magnified by `factor`."""
    image = crop_to_valid(image)
    region = Region.marked(image.valid, image.shape)
    axes = sum(side > 1 for side in image.shape) or 1
    factor = max(factor, min(1, (_FEWEST_PIXELS / np.count_nonzero(region.mask)) ** (1 / axes)))
    if factor == 1:
        return describe(image, mask=True, progress=progress)
    parts = [region]
    if factor > 1:
        parts = region.split(_PART_PIXELS ** (1 / axes) / factor)
        fullest = max(np.count_nonzero(part.mask) for part in parts)
        parts = [part for part in parts if 2 * np.count_nonzero(part.mask) > fullest]
        parts = [run[len(run) // 2] for run in _runs(parts, _MOST_PARTS)]
    vectors = [
        describe(_resampled(part.of(image), factor), mask=True, progress=share)
        for part, share in in_turn(parts, progress)
    ]
    return np.mean(vectors, axis=0)


def _runs(parts: list[Region], most: int) -> list[list[Region]]:
    length = -(-len(parts) // most)
    return [parts[start : start + length] for start in range(0, len(parts), length)]


def _resampled(image: Image, factor: float) -> Image:
    """Resample by cubic splines. Pixels that are not valid count for nothing."""
    from skimage.transform import resize

    shape = [max(1, round(side * factor)) if side > 1 else 1 for side in image.shape]
    valid = np.isfinite(image.channels).all(axis=0) & (image.valid is None or image.valid)

    def resized(values: NDArray[np.generic]) -> NDArray[np.floating]:
        weighted = np.where(valid, values, 0).astype(float)
        return resize(weighted, shape, order=3, mode="edge", anti_aliasing=factor < 1, clip=False)

    cover = np.ones(shape) if valid.all() else resized(valid)
    inside = cover > cover.max() / 2
    channels = np.stack([resized(channel) for channel in image.channels])
    channels /= np.where(inside, cover, 1)
    return replace(image, channels=channels, valid=None if inside.all() else inside)
