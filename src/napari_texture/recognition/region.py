"""Regions of an image: finding and cutting them, and fixing their number of grey levels."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image, Window, bounding_box, prepare, whole
from .._core.intensity import IntensityRange

# About as many as an 8-bit photograph uses, so that a deeper image has no more shapes than that.
_LEVELS = 192
_LARGEST_PLAIN_LABEL = 2**16


class Region(NamedTuple):
    """Some pixels of an image: those that `mask` marks inside `box`."""

    box: Window
    mask: NDArray[np.bool_]

    @classmethod
    def marked(cls, mask: NDArray[np.bool_] | None, shape: tuple[int, ...]) -> "Region":
        """Return the pixels of a mask in the box of its whole image; all of them if it is None."""
        return cls(whole(shape), np.ones(shape, bool) if mask is None else mask)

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

    def split(self, sides: ArrayLike) -> list["Region"]:
        """Cut the region along a grid of equal cells, with at most these `sides` in pixels."""
        lengths = zip(self.mask.shape, np.broadcast_to(sides, self.mask.ndim), strict=True)
        cuts = [np.linspace(0, n, ceil(n / side) + 1, dtype=int).tolist() for n, side in lengths]
        cells = product(*([slice(*ends) for ends in pairwise(axis)] for axis in cuts))
        return [part.tight() for part in map(self.part, cells) if part.mask.any()]

    def with_margins(self, margins: Sequence[int], shape: tuple[int, ...]) -> Window:
        """Return the box widened by `margins`, as far as an image of `shape` goes."""
        axes = zip(self.box, margins, shape, strict=True)
        return tuple(slice(max(b.start - m, 0), min(b.stop + m, n)) for b, m, n in axes)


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


def crop_to_valid(image: Image) -> Image:
    """Return the bounding box of the valid pixels."""
    if image.valid is None:
        return image
    if not image.valid.any():
        raise ValueError("There is nothing to describe: every pixel is masked out or NaN.")
    return image.crop(bounding_box(image.valid))


def quantised(image: Image) -> Image:
    """Return the luminance, with its robust range spread over a fixed number of levels."""
    grey = IntensityRange.of(image.grey, image.valid).quantise(image.grey, _LEVELS)
    return Image(grey[np.newaxis], image.valid, image.spacing)
