"""The grey levels and the scale at which an image is analysed.

Planes and tiles that share a `Calibration` have comparable features.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.inputs import Image
from .._core.intensity import IntensityRange
from .grids import Floats, Mask, blur, enlarge, shrink
from .options import check_factor
from .patch import CELL, Patch

_FEWEST_CELLS = 6000  # an image with fewer is enlarged
_FINE_DETAIL = 0.65  # an octave holds texture if its contrast is this share of the strongest's
_STEEP = 0.72
_SAMPLE_SIZE = 2**22  # pixels enough to judge the scale by


@dataclass(frozen=True)
class Calibration:
    """How pixels become the working image on which features are measured.

    Attributes
    ----------
    grey : IntensityRange
    channels : tuple of IntensityRange
        One for each channel; none if only the grey image counts.
    steps : tuple of float
        The image's pixels along each side of a cell.
    pooling : tuple of int
        The working pixels along each side of a cell: `CELL`, or fewer along a coarse axis.
    spacing : tuple of float
        The sides of a cell, relative to the shortest.
    scales : tuple of float
        The image's pixels along each axis in a unit of the pixel profiles' widths.
    """

    grey: IntensityRange
    channels: tuple[IntensityRange, ...]
    steps: tuple[float, ...]
    pooling: tuple[int, ...]
    spacing: tuple[float, ...]
    scales: tuple[float, ...]

    @classmethod
    def of(
        cls, images: Sequence[Image], texture_size: float = 1.0, zoom: float | None = None
    ) -> Self:
        """Measure the calibration that suits all of `images`; `zoom` replaces the automatic one."""
        check_factor(texture_size, "texture_size")
        first = images[0]
        if len({(len(image.shape), len(image.channels)) for image in images}) > 1:
            raise ValueError("The images must have the same number of axes and of channels.")

        def range_of(arrays: list[NDArray[Any]]) -> IntensityRange:
            pairs = zip(arrays, (image.valid for image in images), strict=True)
            values = [array.ravel() if valid is None else array[valid] for array, valid in pairs]
            return IntensityRange.of(np.concatenate(values))

        grey = range_of([image.grey for image in images])
        colours = range(len(first.channels) if len(first.channels) > 1 else 0)
        channels = tuple(range_of([image.channels[i] for image in images]) for i in colours)
        fineness = min(first.spacing) / np.array(first.spacing)
        scales = texture_size * (zoom or 1) * fineness
        zoom = texture_size * (zoom or _natural_zoom(images, grey, fineness))
        steps = np.maximum(1, np.rint(CELL * zoom * fineness))
        pooling = np.maximum(1, np.rint(CELL * fineness)).astype(int)
        sides = steps / fineness
        spacing = sides / sides.min()
        per_axis = (tuple(array.tolist()) for array in (steps, pooling, spacing, scales))
        return cls(grey, channels, *per_axis)

    @property
    def zoom(self) -> tuple[float, ...]:
        """The image's pixels along each side of a working pixel."""
        return tuple(step / count for step, count in zip(self.steps, self.pooling, strict=True))

    @property
    def pixel_spacing(self) -> NDArray[np.float64]:
        """The sides of a working pixel, relative to the shortest."""
        sides = np.divide(self.spacing, self.pooling)
        return sides / sides.min()

    def check(self, image: Image) -> None:
        """Refuse an image of another kind than those that were measured."""
        has_the_channels = len(self.channels) in (0, len(image.channels))
        if len(image.shape) != len(self.steps) or not has_the_channels:
            raise ValueError(
                f"The image has {len(image.shape)} axes and {len(image.channels)} channels, but "
                f"the model was made for {len(self.steps)} and {len(self.channels) or 1}."
            )

    def planes(self, image: Image) -> Floats:
        """Return the grey image from 0 to 1, and then each channel's departure from it.

        Missing pixels take the mean of the nearest valid cell, so that a mask's edge is no edge.
        """
        ranges = zip((self.grey, *self.channels), (image.grey, *image.channels), strict=False)
        planes = np.stack([limits.normalise(plane) for limits, plane in ranges])
        planes[1:] -= planes[0]
        if image.valid is not None:
            planes *= image.valid
            cover = shrink(image.valid, self.steps)
            means = shrink(planes, self.steps) / np.maximum(cover, 1e-6)
            nearest = ndimage.distance_transform_edt(
                cover < 1e-4, self.spacing, return_distances=False, return_indices=True
            )
            fill = enlarge(means[:, *nearest], self.steps, image.shape).clip(-1, 1)
            np.copyto(planes, fill, where=~image.valid)
        return planes

    def patch(self, planes: Floats, valid: Mask | None) -> Patch:
        """Return the `planes` at the working size."""
        if valid is not None:
            valid = shrink(valid, self.zoom) > 1e-3
        return Patch(shrink(planes, self.zoom), valid, self.pixel_spacing, self.pooling)


def _natural_zoom(
    images: Sequence[Image], grey: IntensityRange, fineness: NDArray[np.float64]
) -> float:
    """Return the power of two, from 1/4 to 4, by which the images are best reduced."""
    largest = max((image.shape for image in images), key=prod)

    def cells(zoom: float) -> float:
        return prod(np.maximum(1, largest / np.maximum(1, CELL * zoom * fineness)))

    if cells(2) < 2 * _FEWEST_CELLS:
        return next((zoom for zoom in (1, 0.5) if cells(zoom) >= _FEWEST_CELLS), 0.25)
    contrast = np.sum([_octave_contrast(im, grey, fineness, len(images)) for im in images], axis=0)
    # Where pixels are finer than the texture, contrast is low and doubles from octave to octave.
    fine, next_up = contrast[:2], contrast[1:3]
    empty = (fine < _FINE_DETAIL * contrast.max()) & (fine < _STEEP * next_up)
    return 4 if empty[1] and cells(4) >= _FEWEST_CELLS else 2 if empty.any() else 1


def _octave_contrast(
    image: Image, grey: IntensityRange, fineness: NDArray[np.float64], count: int
) -> NDArray[np.float64]:
    """Return the mean contrast of the details of 1, 2, 4, 8 and 16 pixels."""
    share = min(1, _SAMPLE_SIZE / count / prod(image.shape)) ** (1 / len(image.shape))
    middle = tuple(
        slice(int(n * (1 - share) / 2), int(n * (1 + share) / 2) + 1) for n in image.shape
    )
    plane = grey.normalise(image.grey[middle])
    if image.valid is not None:
        plane[~image.valid[middle]] = np.nan
    contrast = np.zeros(5)
    for octave in range(len(contrast)):
        smooth = blur(plane, fineness)
        detail = np.abs(plane - smooth)
        detail = detail if image.valid is None else detail[np.isfinite(detail)]
        contrast[octave] = detail.sum() / max(1, detail.size)
        halved = fineness > 0.6
        plane = smooth[tuple(slice(None, None, 1 + int(half)) for half in halved)]
        fineness = np.minimum(1, fineness * (2 - halved))
    return contrast
