"""Smoothing an image no more than its noise needs, and telling its edges from that noise."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.convolution import IDENTITY, box_extreme, correlate
from .._core.inputs import Image, prepare
from .._core.specimen import prepare_specimen
from .._core.threads import thread_map, together
from .montage import Montage
from .smoothing import GreyScale, Known, quantiles, sigma_per_axis, smooth

_SIGMAS = (0.0, 0.6, 0.8, 1.0, 1.4, 2.0, 2.8)  # in pixels
_CLEAR = 15  # the strong edges' step over the noise's, at which smoothing is enough
_SIGNIFICANT = 5  # standard deviations
_FAINTEST, _SUREST = 0.05, 0.25  # the threshold's usual range, in steps of the strong edges
_MEDIAN_MAGNITUDE, _QUARTILE_MAGNITUDE = 0.6745, 1.1503  # of a standard normal variable
_NORMAL, _AS_CLEAR = 1.15, 0.95  # ratios that would be 1 but for chance and a few particles
_OUTSTANDING = 7  # standard deviations
_COARSE_SHARE = 0.7  # of the ground's steps, which also hold shading and the skirts of particles
_FEW, _FEWEST = 0.01, 0.001  # shares of the pixels
_SECOND_DIFFERENCE = tuple(weight / 6**0.5 for weight in (1, -2, 1))  # keeps white noise's variance
_GAP = 0.1  # of the range of all other values


class Edges(NamedTuple):
    """How to tell an image's edges from its noise.

    Attributes
    ----------
    sigma : float
        The width of the smoothing Gaussian, in the shortest side of a pixel.
    threshold : float
        The grey step between neighbours, after smoothing, from which an edge counts.
    """

    sigma: float
    threshold: float

    @classmethod
    def of(cls, image: Image) -> Self:
        """Choose the least smoothing that makes the strong edges clear, and a threshold.

        The threshold is always above the noise. It is also above all else that most of the image
        shows, such as shading, grain or rounding; unless that is as strong as the edges themselves,
        as in an image that is full of particles.
        """
        image = prepare_specimen(image)
        return cls.of_sample(Montage.of(image.crop, image.shape).image)[0]

    @classmethod
    def of_sample(cls, image: Image) -> tuple[Self, bool, Image]:
        """Choose by all of `image`, less what was drawn on it, unless the rest is only noise.

        Also return whether any edge stands out of the noise, and the image that was chosen by.
        """
        drawn = _drawn(image)
        if drawn.any():
            rest = prepare(image, mask=~drawn)
            edges, is_clear = cls._choose(rest)
            if is_clear:
                return edges, True, rest
        return *cls._choose(image), image

    @classmethod
    def _choose(cls, image: Image) -> tuple[Self, bool]:
        """Return the choice, and whether any edge stands out of the noise."""
        scale = GreyScale.of(image)
        grey, known = scale.apply(image)
        tasks = (_white_noise, _grey_level, without_hot_pixels)
        noise, rounding, grey = together(*(partial(task, grey, known) for task in tasks))

        @cache
        def steps_at(sigma: float) -> _Steps:
            sigmas = sigma_per_axis(sigma, image.spacing)
            return _Steps.of(face_steps(smooth(grey, known, sigmas), known), noise * _gain(sigmas))

        thread_map(steps_at, (1.0, _SIGMAS[0]))  # every image needs these two
        is_coarse = _is_coarse_noise(steps_at)
        for sigma in _SIGMAS:
            steps = steps_at(sigma)
            if not steps.strong:
                return cls(sigma, scale.range), False
            noise_step = _COARSE_SHARE * steps.ground if is_coarse else steps.white
            if steps.strong >= _CLEAR * noise_step:
                break
        ground = max(_SIGNIFICANT * steps.typical, 2 * rounding)
        ground = np.clip(ground, _FAINTEST * steps.strong, _SUREST * steps.strong)
        threshold = float(max(_SIGNIFICANT * noise_step, ground))
        return cls(sigma, threshold * scale.range), steps.strong > _OUTSTANDING * noise_step


def _drawn(image: Image) -> NDArray[np.bool_]:
    """Return the pixels of a black or white that is apart from all other values, if they are few.

    Such are lettering, a scale bar or a blank margin. Their edges are few, but by far the
    strongest, and would set the smoothing and the threshold.
    """
    grey, known = GreyScale.of(image).apply(image)
    values = grey.ravel() if known is None else grey[known]
    drawn = np.zeros(grey.shape, bool)
    extremes = values.min(initial=np.inf), values.max(initial=-np.inf)
    others = values[(values != extremes[0]) & (values != extremes[1])]
    if others.size:
        low, high = _usual_range(others)
        gap = _GAP * (high - low)
        for extreme, beyond in zip(extremes, (grey < low - gap, grey > high + gap), strict=True):
            plateau = np.count_nonzero(beyond & (grey == extreme))
            if plateau > max(3**grey.ndim, np.count_nonzero(beyond) / 3):  # not a mere tail
                outline = np.count_nonzero(face_steps(beyond.view(np.int8), known))
                drawn |= beyond & (outline < _FEW * values.size)
    return drawn


class _Steps(NamedTuple):
    """The grey steps of a smoothed image. The first three are standard deviations."""

    typical: float  # from the median
    ground: float  # from the upper quartile, which JPEG's flat blocks do not pull down
    white: float  # what white noise adds
    strong: float
    peak: float

    @classmethod
    def of(cls, steps: NDArray[Any], white: float) -> Self:
        if not steps.any():
            return cls(0, 0, white, 0, 0)
        median, quartile, strong, peak = quantiles(steps, [0.5, 0.75, 0.999, 1])
        deviations = median / _MEDIAN_MAGNITUDE, quartile / _QUARTILE_MAGNITUDE
        return cls(*deviations, white, strong or peak, peak)

    @property
    def clarity(self) -> float:
        return self.strong / self.ground if self.ground else np.inf


def _is_coarse_noise(steps_at: Callable[[float], _Steps]) -> bool:
    """Tell noise that compression or filtering has made coarse from a ground full of particles.

    Its steps exceed white noise but are normally distributed, and smoothing takes them away no
    slower than the strong edges. If nothing then stands out, they are the image's own texture.
    """
    fine = steps_at(1.0)
    if not 2 * fine.white < fine.ground < _NORMAL * fine.typical:
        return False
    wide = steps_at(_SIGMAS[-1])
    return wide.clarity >= _AS_CLEAR * fine.clarity and wide.peak > _OUTSTANDING * wide.ground


def _grey_level(grey: NDArray[Any], known: Known) -> float:
    """Return the step to which the image was rounded; 0 for a drawing in a few greys."""
    steps = face_steps(grey, known)
    finest = float((steps + (steps == 0)).min(initial=1))
    return finest if finest < 1 / 32 else 0.0


def _white_noise(grey: NDArray[Any], known: Known) -> float:
    """Estimate the noise's deviation from what second differences along all axes leave.

    Photon noise grows with the brightness, so the bright areas count on their own too.
    """
    rest = correlate(
        grey, [_SECOND_DIFFERENCE if length > 2 else IDENTITY for length in grey.shape]
    )
    whole = ... if known is None else box_extreme(np.minimum, known, 3)
    rest, floor = np.abs(rest[whole]), box_extreme(np.minimum, grey, 3)[whole]
    if rest.size == 0:
        return 0.0
    bright = rest[floor >= np.mean(_usual_range(floor))]
    return max(quantiles(each, [0.5])[0] for each in (rest, bright)) / _MEDIAN_MAGNITUDE


def _usual_range(values: NDArray[Any]) -> list[float]:
    """Return the range of all but the very few most extreme values."""
    return quantiles(values.ravel()[:: values.size // 10**5 | 1], [_FEWEST, 1 - _FEWEST])


def without_hot_pixels(grey: NDArray[Any], known: Known) -> NDArray[Any]:
    """Clip each pixel to the range of its neighbours."""
    framed = np.pad(grey, 1, "reflect")
    shifts = [shift for shift in np.ndindex((3,) * grey.ndim) if set(shift) != {1}]
    around = [framed[tuple(map(slice, shift, np.add(shift, grey.shape)))] for shift in shifts]
    low, high = around[0].copy(), around[0].copy()
    for neighbour in around[1:]:
        np.minimum(low, neighbour, out=low)
        np.maximum(high, neighbour, out=high)
    clipped = np.minimum(np.maximum(grey, low, out=low), high, out=low)
    return clipped if known is None else clipped * known


def _gain(sigmas: NDArray[Any]) -> float:
    """Return the deviation of the step between neighbours in smoothed white noise of 1."""
    impulse = np.pad([1.0], 12)
    profiles = [ndimage.gaussian_filter(impulse, sigma) for sigma in np.sort(sigmas)]
    profiles[0] = np.diff(profiles[0])
    return float(np.prod([np.linalg.norm(profile) for profile in profiles]))


def face_steps(grey: NDArray[Any], known: Known) -> NDArray[Any]:
    """Return the sizes of the grey steps between known pixels that face each other."""
    values = grey if known is None else np.where(known, grey, np.nan)
    steps = np.concatenate([np.diff(values, axis=axis).ravel() for axis in range(grey.ndim)])
    np.abs(steps, out=steps)
    return steps if known is None else steps[~np.isnan(steps)]
