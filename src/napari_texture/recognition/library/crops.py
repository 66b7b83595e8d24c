"""Choosing which pixels of an image to keep for a region."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...inputs import Image, Window, bounding_box, prepare

_FLAT = 96, 1024  # the margin, and the side of a crop with its margins, in pixels
_VOLUME = 48, 160
_CROPS = 4  # an example keeps at most as many pixels as this many full crops
_LARGEST_PLAIN_LABEL = 2**16


class Region(NamedTuple):
    """Some pixels of an image: those that `mask` marks inside `box`."""

    box: Window
    mask: NDArray[np.bool_]

    def of(self, image: Image) -> Image:
        """Return the box of an image, with all but these pixels masked out."""
        return prepare(image.crop(self.box), mask=self.mask)

    def within(self, window: Window) -> NDArray[np.bool_]:
        """Return the mask as seen through a window that contains the box."""
        margins = zip(self.box, window, strict=True)
        return np.pad(self.mask, [(b.start - w.start, w.stop - b.stop) for b, w in margins])

    def centre(self) -> tuple[int, ...]:
        """Return one of the pixels, near their middle, even if they form a ring."""
        mask, pixel = self.mask, []
        for axis in self.box:
            counts = np.count_nonzero(mask.reshape(len(mask), -1), axis=1).cumsum()
            median = int(np.searchsorted(counts, counts[-1] / 2))
            mask = mask[median]
            pixel.append(axis.start + median)
        return tuple(pixel)

    def part(self, inner: Window) -> "Region":
        """Return the pixels in a box given relative to this one."""
        pairs = zip(self.box, inner, strict=True)
        box = tuple(slice(b.start + i.start, b.start + i.stop) for b, i in pairs)
        return Region(box, self.mask[inner])

    def tight(self) -> "Region":
        """Return the same pixels, of which there must be some, in their bounding box."""
        return self.part(bounding_box(self.mask))

    def pieces(self, sides: ArrayLike) -> list["Region"]:
        """Cut the region along a grid of equal cells, with at most these `sides` in pixels."""
        lengths = zip(self.mask.shape, np.broadcast_to(sides, self.mask.ndim), strict=True)
        cuts = [np.linspace(0, n, ceil(n / side) + 1, dtype=int).tolist() for n, side in lengths]
        cells = product(*([slice(*ends) for ends in pairwise(axis)] for axis in cuts))
        return [piece.tight() for piece in map(self.part, cells) if piece.mask.any()]

    def with_margins(self, margins: Sequence[int], shape: tuple[int, ...]) -> Window:
        """Return the box widened by `margins`, as far as an image of `shape` goes."""
        axes = zip(self.box, margins, shape, strict=True)
        return tuple(slice(max(b.start - m, 0), min(b.stop + m, n)) for b, m, n in axes)


def whole(shape: tuple[int, ...]) -> Window:
    """Return the box of a whole image."""
    return tuple(slice(0, length) for length in shape)


def labelled_regions(
    labels: NDArray[Any], valid: NDArray[np.bool_] | None = None
) -> Iterator[tuple[int, Region]]:
    """Yield each label above 0 that has valid pixels, with them, in increasing order."""
    from scipy.ndimage import find_objects

    if valid is not None:
        labels = labels * valid
    values: Sequence[int] = range(1, int(labels.max()) + 1)
    numbered = labels
    if labels.max() > _LARGEST_PLAIN_LABEL:  # find_objects makes an entry for every smaller one
        present = np.unique(labels[labels > 0])
        values, numbered = present.tolist(), np.searchsorted(present, labels, side="right")
    for value, box in zip(values, find_objects(numbered), strict=True):
        if box is not None:
            yield value, Region(box, labels[box] == value)


def plan_crops(
    region: Region, shape: tuple[int, ...], spacing: tuple[float, ...]
) -> list[tuple[Window, Region]]:
    """Return the windows of the image to keep, each with its part of the region.

    The usual answer is one window: the bounding box and a margin. A very large or widely
    scattered region is cut along a grid instead, and the fullest piece comes first.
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
    pieces = [
        (piece.with_margins(margins, shape), piece) for piece in region.pieces(side - 2 * margin)
    ]
    if _size(single) <= min(budget, 2 * sum(_size(box) for box, _ in pieces)):
        return [(single, region)]
    return _spread(pieces, budget)


def _size(box: Window) -> int:
    return prod(axis.stop - axis.start for axis in box)


def _spread(pieces: list[tuple[Window, Region]], budget: int) -> list[tuple[Window, Region]]:
    """Pick full pieces that lie far apart, until the next would pass the budget."""
    counts = np.array([np.count_nonzero(piece.mask) for _, piece in pieces], float)
    centres = np.array([[(axis.start + axis.stop) / 2 for axis in p.box] for _, p in pieces])
    distances = np.full(len(pieces), np.inf)
    chosen: list[tuple[Window, Region]] = []
    while len(chosen) < len(pieces):
        best = np.argmax(counts * distances if chosen else counts)
        budget -= _size(pieces[best][0])
        if chosen and budget < 0:
            break
        chosen.append(pieces[best])
        distances = np.minimum(distances, np.linalg.norm(centres - centres[best], axis=1))
    return chosen
