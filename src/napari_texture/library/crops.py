"""Choosing which pixels of an image to keep for a region."""

from math import ceil, prod

import numpy as np

from .._core.inputs import Window, whole
from ..recognition.region import Region

_FLAT = 96, 1024  # the margin, and the side of a crop with its margins, in pixels
_VOLUME = 48, 160
_CROPS = 4  # an example keeps at most as many pixels as this many full crops


def plan_crops(
    region: Region, shape: tuple[int, ...], spacing: tuple[float, ...]
) -> list[tuple[Window, Region]]:
    """Return the windows of the image to keep, each with its part of the region.

    The usual answer is one window: the bounding box and a margin. A very large or widely
    scattered region is cut along a grid instead, and the fullest part comes first.
    """
    margin, side = _FLAT if len(shape) <= 2 else _VOLUME
    budget = _CROPS * side ** (2 if len(shape) <= 2 else 3)
    margins = [ceil(margin * min(spacing) / size) for size in spacing]

    single = region.with_margins(margins, shape)
    # The classes painted on one image then share its pixels, in the file and as features.
    if prod(shape) <= min(budget, 2 * _size(single)):
        single = whole(shape)
    if _size(single) <= budget // _CROPS:
        return [(single, region)]
    parts = [(part.with_margins(margins, shape), part) for part in region.split(side - 2 * margin)]
    if _size(single) <= min(budget, 2 * sum(_size(box) for box, _ in parts)):
        return [(single, region)]
    return _spread(parts, budget)


def _size(box: Window) -> int:
    return prod(axis.stop - axis.start for axis in box)


def _spread(parts: list[tuple[Window, Region]], budget: int) -> list[tuple[Window, Region]]:
    """Pick full parts that lie far apart, until the next would pass the budget."""
    counts = np.array([np.count_nonzero(part.mask) for _, part in parts], float)
    centres = np.array([[(axis.start + axis.stop) / 2 for axis in p.box] for _, p in parts])
    distances = np.full(len(parts), np.inf)
    chosen: list[tuple[Window, Region]] = []
    while len(chosen) < len(parts):
        best = np.argmax(counts * distances if chosen else counts)
        budget -= _size(parts[best][0])
        if chosen and budget < 0:
            break
        chosen.append(parts[best])
        distances = np.minimum(distances, np.linalg.norm(centres - centres[best], axis=1))
    return chosen
