"""The ways in which an example, or a good sample, is given."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import ArrayLike

from .._core.inputs import Image, check_labels
from ..library import Library
from ..segmentation.augmentation import Augmentation
from ..segmentation.calibration import Calibration
from ..segmentation.grids import Mask, spread
from ..segmentation.library_samples import LibrarySampler, PixelSize


def painted_pixels(strokes: ArrayLike, image: Image, what: str) -> Mask:
    """Return the valid pixels that are not 0 in `strokes`, of which there must be some."""
    painted = check_labels(strokes, image.shape, what) != 0
    if image.valid is not None:
        painted &= image.valid
    if not np.any(painted):
        raise ValueError(f"The {what} has no pixel on the valid part of the image. Paint a stroke.")
    return painted


def check_library(library: Library | None, name: str | None, image: Image) -> None:
    """Refuse a library that is not for the image, and a `name` that is none of its classes."""
    if library is None:
        if name is not None:
            raise ValueError(f"name={name!r} is a class of a library, so give the library too.")
    elif not isinstance(library, Library):
        raise TypeError(f"library must be a Library, not {type(library).__name__}.")
    elif not library.classes:
        raise ValueError("The library is empty. Add an example first.")
    elif (ndim := library.examples[0].ndim) != len(image.shape):
        raise ValueError(f"The examples have {ndim} axes and the image has {len(image.shape)}.")
    elif name is not None:
        library.examples_of(name)


def library_of(image: Image, mask: Mask | None = None) -> Library:
    """Return a library of one example, to which other images can be matched."""
    library = Library()
    # Without a unit, a library takes a pixel size of 1 to be unknown. Which unit is never asked.
    library.add(image, "example", mask, unit="m" if image.pixel_size else None)
    return library


def crops_of(
    library: Library, names: Collection[str], target: Calibration, size: PixelSize, count: int
) -> Iterator[tuple[Image, Mask, Calibration]]:
    """Yield at most `count` crops of these classes, each with its region.

    Each comes with the calibration that matches it to an image of this `target` and pixel `size`.
    """
    sampler = LibrarySampler.of(library, target, size)
    ranges = sampler.exposure.ranges
    crops = [(each, crop) for each in ranges if each.name in names for crop in each.crops]
    for example, crop in (crops[i] for i in spread(len(crops), count)):
        ratios = sampler.ratios(example)
        region = np.ones(crop.image.shape, bool) if crop.mask is None else crop.mask
        yield crop.image, region, Augmentation().calibration(target, ratios, ranges[example])
