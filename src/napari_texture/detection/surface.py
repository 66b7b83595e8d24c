"""An image made ready for the search for defects, with the part of it that is known to be good.

Good samples from other images are laid beside the image, so that every test sees one array.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._core.inputs import Image
from .._core.intensity import IntensityRange
from .._core.memory import require_memory
from .._core.threads import cached_property
from ..library import Library
from ..segmentation.calibration import Calibration
from ..segmentation.features import memory_needed
from ..segmentation.grids import Floats, Mask, blur, grid_shape, join, sample, shrink
from ..segmentation.library_samples import calibrate
from .arguments import crops_of

_HEADROOM = 0.5  # of the range, kept on each side: a small defect may lie far outside it
_FADING = 5.0  # pixels; the width of the Gaussian over which evidence fades at an edge
_LONG_AXIS = 4  # Gaussian widths; along a shorter one, all entries are near an edge and so alike
_ENOUGH_GOOD = 160**2  # pixels, to tell how strong a good sample's rarest details are
_MOST_CROPS, _MOST_GOOD = 12, 2**20  # of a library; pixels
_DRIFT, _GAIN = 0.15, 1.2  # the most that exposure drifts: as a share of the range, and a factor
_TASK = "Looking for defects in this image"


@dataclass(frozen=True, eq=False)
class Surface:
    """The working image.

    Attributes
    ----------
    planes : ndarray
        The grey image, mostly from 0 to 1, and then each channel's departure from it.
    valid : ndarray of bool
    good : ndarray of bool or None
        The valid pixels that are known to be good, if any are.
    spacing : ndarray
        The sides of a pixel, relative to the shortest.
    zoom : tuple of float
        The image's pixels along each side of a working pixel.
    """

    planes: Floats
    valid: Mask
    good: Mask | None
    spacing: NDArray[np.float64]
    zoom: tuple[float, ...]

    @classmethod
    def of(cls, image: Image, good: Mask | None, texture_size: float) -> Self:
        """Return an image on its own."""
        return cls._of(image, good, Calibration.of([image], texture_size, zoom=1))

    @classmethod
    def beside(cls, image: Image, library: Library, texture_size: float) -> Self:
        """Return an image followed by a library's examples, at one exposure and pixel size."""
        if all(each.grey_range.low == each.grey_range.high for each in library.examples):
            raise ValueError("The good sample is blank, so it shows no texture to compare with.")
        size, usual = image.pixel_size, library.spacing
        matched = calibrate([image], library, texture_size)[0]
        # Enlarging one side would blur it, so the finer of the two is reduced.
        zoom = max(1, min(usual) / min(size)) if size and usual else 1
        scale = Calibration.of([image], texture_size, zoom)
        own = replace(scale, grey=matched.grey, channels=matched.channels)
        parts = [cls._of(image, None, own)]
        for crop in crops_of(library, library.classes, own, size, _MOST_CROPS):
            parts.append(cls._of(*crop))
            if sum(part.valid.size for part in parts[1:]) >= _MOST_GOOD:
                break
        _even_out(parts[0], parts[1:])
        return cls._joined(parts)

    @classmethod
    def _of(cls, image: Image, good: Mask | None, calibration: Calibration) -> Self:
        def widened(limits: IntensityRange) -> IntensityRange:
            more = _HEADROOM * (limits.high - limits.low)
            return IntensityRange(limits.low - more, limits.high + more)

        zoom = calibration.zoom
        shape = grid_shape(image.shape, zoom)
        require_memory(
            max(12 * image.channels.size, memory_needed(shape, len(image.channels))), _TASK
        )
        wide = replace(
            calibration,
            grey=widened(calibration.grey),
            channels=tuple(map(widened, calibration.channels)),
        )
        planes = shrink(wide.planes(image), zoom)
        planes *= 1 + 2 * _HEADROOM
        planes[0] -= _HEADROOM
        valid = np.ones(shape, bool) if image.valid is None else shrink(image.valid, zoom) > 0.5
        good = None if good is None else (shrink(good, zoom) > 1e-3) & valid
        return cls(planes, valid, good, calibration.pixel_spacing, zoom)

    @classmethod
    def _joined(cls, parts: list[Self]) -> Self:
        ndim, shapes = len(parts[0].zoom), np.array([part.valid.shape for part in parts])
        shape = shapes[:, 0].sum(), *shapes.max(axis=0)[1:]
        require_memory(memory_needed(shape, len(parts[0].planes)), _TASK)
        goods = [np.zeros_like(p.valid) if p.good is None else p.good for p in parts]
        return replace(
            parts[0],
            planes=join([part.planes for part in parts], ndim, 0),
            valid=join([part.valid for part in parts], ndim, False),
            good=join(goods, ndim, False),
        )

    @cached_property
    def is_whole(self) -> bool:
        """Whether every pixel is valid."""
        return bool(self.valid.all())

    @cached_property
    def weights(self) -> Floats:
        """How much each pixel's evidence counts: 0 at the border and at a mask's edge, 1 inside."""
        depth = depth_inside(self.valid, _FADING / self.spacing)
        return np.square((2 * depth - 1).clip(0)) * self.valid

    @cached_property
    def usual(self) -> Mask:
        """The pixels from which the strength of ordinary details is measured."""
        inner = self.valid & (self.weights >= 0.8 * self.weights.max())
        if self.good is not None and np.count_nonzero(inner & self.good) >= _ENOUGH_GOOD:
            return inner & self.good
        return inner

    def mean(self, values: NDArray[Any], width: float) -> Floats:
        """Return the Gaussian mean of the valid `values` around each pixel."""
        sigmas = width / self.spacing
        if self.is_whole:
            return blur(values, sigmas)
        means = blur(values * self.valid, sigmas)
        means /= np.maximum(blur(self.valid, sigmas), 1e-6)
        return means


def _even_out(image: Surface, samples: Sequence[Surface]) -> None:
    """Take a slight drift of exposure out of the image, which a whole frame would show as odd."""
    good = np.concatenate([each.planes[0][each.good] for each in samples])
    own = image.planes[0].ravel()[sample(image.valid, _ENOUGH_GOOD)]
    if len(good) < _ENOUGH_GOOD or not len(own):
        return
    wanted, found = (np.percentile(levels, (10, 90)) for levels in (good, own))
    width, own_width = np.ptp(wanted), np.ptp(found)
    if np.abs(wanted - found).max() < _DRIFT and own_width / _GAIN < width < own_width * _GAIN:
        image.planes[...] *= width / own_width
        image.planes[0] += wanted[0] - found[0] * width / own_width
        image.planes[0].clip(-_HEADROOM, 1 + _HEADROOM, out=image.planes[0])


def depth_inside(inside: Mask, sigmas: NDArray[np.float64]) -> Floats:
    """Return the Gaussian share of each entry's surroundings that is `inside` the mask and array.

    >>> depth_inside(np.ones(7, bool), np.array([1.0])).round(1)
    array([0.7, 0.9, 1. , 1. , 1. , 0.9, 0.7], dtype=float32)
    """
    depth = np.ones(inside.shape, np.float32) if inside.all() else blur(inside, sigmas)
    for axis, (size, sigma) in enumerate(zip(inside.shape, sigmas, strict=True)):
        if size >= _LONG_AXIS * sigma:
            ends = np.arange(size) + 0.5
            share = special.ndtr(ends / sigma) - special.ndtr((ends - size) / sigma)
            np.moveaxis(depth, axis, -1)[...] *= share.astype(np.float32)
    return depth
