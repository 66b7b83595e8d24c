"""Finding an image's bright and dark particles without any strokes.

The image is smoothed and its ground is taken off. What then stands out, on either side, is split
into objects as any mask is. Those are particles that are not faint beside the ground's roughness,
nor beside the other particles.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from .._core.convolution import box_extreme
from .._core.inputs import Image, Window
from .._core.progress import Progress, silent
from .._core.threads import thread_map, together
from ..morphology.table import equivalent_diameter, polarity_column
from .components import Labelled
from .denoising import Edges, without_hot_pixels
from .foreground import Foreground, edge_blur, eroded, levelled
from .fragments import Contrast, Floats, Mask, Relief
from .ground import Ground
from .montage import Montage
from .object_table import Field, object_rows, renumbered
from .placement import Placement, margin_width
from .smoothing import GreyScale, Known, quantiles, sigma_per_axis, smooth
from .splitting import split, without_holes

SIGNS = (1, -1)  # bright and dark

# Chosen on generated discs and agglomerates, and on the three sets of particles of the figures.
MIN_PIXELS = 9
_SMOOTHEST = 1 / 8  # of the faintest edge's step; no ground is taken to be less rough
_FLOOR, _PEAK = 1.2, 4.0  # in the ground's roughness: any pixel of a particle, and its highest
_FLOOR_OF_EDGE, _PEAK_OF_EDGE = 0.3, 0.7  # the same in heights of the faintest edge
_SHARPER, _LEAST_OF_PEAK = (
    2.8,
    0.85,
)  # the ground's gradients at which that peak does; its least share
_RAGGED = 0.75  # the compactness below which nothing more is asked
_PEAK_OF_TOP = 0.67  # of the highest particles: enough on any ground, however rough
_OF_TYPICAL = 0.3  # the least mean height, beside that of the particles of its polarity
_OF_STRONG = 0.13  # the least gradient along the outline, beside their strong ones
_EVEN = 0.15  # of its height; a vast object that is rougher is no ground
_STEEP, _STEEP_SHARE = 0.8, 0.6  # of the faintest edge, along so much of an outline
_COMPACT, _PLAIN_PIXELS = 0.94, 50  # from which an object is no dirt, though it fails those two


class Surface(NamedTuple):
    """An image, or a tile's window, as heights above its ground."""

    height: Floats
    known: Known
    relief: Relief
    spacing: tuple[float, ...]


class Population(NamedTuple):
    """The usual and the greatest heights of the particles of one polarity, and their contrast."""

    typical: float
    top: float
    contrast: Contrast
    ground_gradient: float

    @classmethod
    def of(cls, surface: Surface, sign: int, floor: float) -> Self:
        """Take them from the pixels that are beyond `floor` on the side of `sign`."""
        mask = sign * surface.height > floor
        heights = sign * surface.height[mask]
        typical, top = quantiles(heights, [0.5, 0.98]) if heights.size else (0, 0)
        is_ground = (np.abs(surface.height) <= floor) & (surface.known is None or surface.known)
        slope = quantiles(surface.relief.gradient[is_ground], [0.5])[0] if is_ground.any() else 0.0
        # Between crowded particles the ground is all slopes, which are no roughness of its own.
        slope = min(slope, floor / 4)
        return cls(typical, top, Contrast.of(surface.relief, mask, surface.known), slope)


class ParticleFinder(NamedTuple):
    """All that the search for particles takes from an image as a whole, and its tiles share.

    Attributes
    ----------
    scale : GreyScale
        The unit of the levels below.
    sigma, threshold : float
        As in `Edges`.
    ground : Ground
    blur : float
        The width of the smoothed image's edges, in pixels.
    populations : dict of int to Population
        By their sign.
    """

    scale: GreyScale
    sigma: float
    threshold: float
    ground: Ground
    blur: float
    populations: dict[int, Population]

    @classmethod
    def fit(
        cls, read: Callable[[Window], Image], shape: tuple[int, ...], edges: Edges | None = None
    ) -> tuple[Self, Surface | None]:
        """Learn it from a sample of the image of which `read` returns a window.

        If the sample was the whole image, its `surface` is returned too.
        """
        montage, positions = Montage.of(read, shape)
        own_edges, is_clear, sample = Edges.of_sample(montage)
        edges, scale = edges or own_edges, GreyScale.of(sample)
        grey, smoothed, known = _denoised(sample, scale, edges.sigma)
        threshold = edges.threshold / scale.range
        ground = Ground.fit(smoothed, known, _SMOOTHEST * threshold, positions, shape, is_clear)
        finder = cls(scale, edges.sigma, threshold, ground, 0.0, {})
        surface = finder._surface(grey, smoothed, known, positions, sample.spacing)
        blur = max(edge_blur(surface.height, known, sample.spacing), edges.sigma)
        is_whole = sample is montage and sample.shape == shape
        return finder._replace(blur=blur)._with_populations(surface), surface if is_whole else None

    def surface(self, image: Image, placement: Placement) -> Surface:
        """Return the heights in the window of a tile."""
        positions = [np.r_[axis] for axis in placement.window]
        return self._surface(*_denoised(image, self.scale, self.sigma), positions, image.spacing)

    def find(
        self,
        surface: Surface,
        field: Field,
        min_diameter: float | None = None,
        max_diameter: float = np.inf,
        sensitivity: float = 1.0,
        splitting: float = 0.0,
        progress: Progress = silent,
    ) -> tuple[pd.DataFrame, NDArray[np.int32]]:
        """Return the table and the labels of a window's particles, the cut ones included."""
        labels, height = self._labels(surface, sensitivity, splitting), surface.height
        progress(0.8)
        # What is too large for a particle is a ground of its own, on which others may lie.
        diameter = _diameters(labels, surface.spacing)
        is_vast = (diameter > margin_width(surface.spacing)) & _is_cut(labels, surface.known)
        is_vast[1:] |= diameter[1:] > max_diameter
        if is_vast[1:].any():
            finder, upper = self._upon(surface, labels * is_vast[labels])
            found = np.zeros_like(labels)
            if finder.ground.roughness < _EVEN * np.abs(height[is_vast[labels]]).mean():
                found = finder._labels(upper, sensitivity, splitting)
            found[_is_cut(found, upper.known)[found]] = 0
            labels = np.where(found > 0, found + labels.max(), labels * ~is_vast[labels])
            height = np.where(found > 0, upper.height, height)
            diameter = _diameters(labels, surface.spacing)
        is_kept = diameter <= max_diameter
        if min_diameter is None:
            is_kept &= np.bincount(labels.ravel()) >= MIN_PIXELS
        else:
            is_kept &= diameter >= min_diameter
        labels = renumbered(labels * is_kept.take(labels))

        table = object_rows(labels, surface.known, field, contrast=height)
        table["contrast"] *= self.scale.range
        table["edge_strength"] = (
            _on_outline(labels, surface.relief.gradient)[0][1:] * self.scale.range
        )
        table["polarity"] = polarity_column(table["contrast"].to_numpy() > 0)
        return table.rename_axis("particle"), labels

    def _floor(self, sensitivity: float = 1.0) -> float:
        """Return the height from which a pixel may be part of a particle."""
        return max(_FLOOR * self.ground.roughness, _FLOOR_OF_EDGE * self._edge_height / sensitivity)

    def foreground(self, surface: Surface, sensitivity: float = 1.0) -> Foreground:
        """Return what stands out of the ground, however faintly."""
        edge = self.threshold / sensitivity
        return Foreground(surface.height, surface.known, surface.spacing, self.blur, edge)

    def of_sign(
        self,
        surface: Surface,
        foreground: Foreground,
        sign: int,
        sensitivity: float = 1.0,
        splitting: float = 0.0,
    ) -> NDArray[np.int32]:
        """Label the bright particles, or the dark ones. Some labels do not occur."""
        mask = foreground.mask(sign, self._floor(sensitivity))
        pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
        has_peak = np.zeros(count + 1, bool)
        has_peak[pieces[sign * sensitivity * surface.height > self._least_peak]] = True
        mask &= has_peak.take(pieces)
        contrast = self.populations[sign].contrast
        labels = split(surface.relief, mask, surface.known, surface.spacing, contrast, splitting)
        return labels * self._is_clear(surface, labels, sign, sensitivity).take(labels)

    def _is_clear(
        self, surface: Surface, labels: NDArray[Any], sign: int, sensitivity: float = 1.0
    ) -> Mask:
        """Tell for each label whether its object stands out enough to be a particle."""
        own, inside = self.populations[sign], labels > 0
        which, heights = labels[inside], sign * surface.height[inside]
        peak = np.zeros(labels.max() + 1, heights.dtype)
        np.maximum.at(peak, which, heights)
        mean = np.bincount(which, heights, 1) / np.maximum(np.bincount(which, minlength=1), 1)
        highest, lowest = (box_extreme(end, surface.height, 3) for end in (np.maximum, np.minimum))
        steep = (highest - lowest) * sensitivity > _STEEP * self.threshold
        gradient, steep_share = _on_outline(labels, surface.relief.gradient, steep)
        is_strong = mean * sensitivity > _OF_TYPICAL * own.typical
        is_strong &= gradient * sensitivity > _OF_STRONG * own.contrast.strong
        shapes = Labelled(labels, np.arange(len(peak)), surface.known, surface.spacing).attributes
        with np.errstate(invalid="ignore"):  # a label may have no pixel
            compactness = np.fmax(shapes.compactness, _RAGGED)
        is_plain = (compactness > _COMPACT) & (shapes.pixel_count > _PLAIN_PIXELS)
        # The highest parts of a rough ground are ragged and soft. What is so must stand out more.
        softness = _SHARPER * own.ground_gradient / np.maximum(gradient, 1e-9)
        least = self._above_ground * (_COMPACT / compactness) ** 3 * softness**1.4
        least = np.maximum(least, self._least_peak)
        return (peak * sensitivity > least) & (steep_share > _STEEP_SHARE) & (is_strong | is_plain)

    @property
    def _edge_height(self) -> float:
        return self.threshold * max(1, np.sqrt(2 * np.pi) * self.blur)

    @property
    def _above_ground(self) -> float:
        top = max(population.top for population in self.populations.values())
        return min(_PEAK * self.ground.roughness, _PEAK_OF_TOP * top)

    @property
    def _least_peak(self) -> float:
        return max(_LEAST_OF_PEAK * self._above_ground, _PEAK_OF_EDGE * self._edge_height)

    def _with_populations(self, surface: Surface) -> Self:
        floor = max(self._floor(), 2 * self.ground.roughness)
        populations = thread_map(lambda sign: Population.of(surface, sign, floor), SIGNS)
        return self._replace(populations=dict(zip(SIGNS, populations, strict=True)))

    def _surface(
        self, grey: Floats, smoothed: Floats, known: Known, at: Any, spacing: tuple[float, ...]
    ) -> Surface:
        lighting, within = self.ground.at(at), min(3 * self.ground.roughness, self.threshold)
        height, relief = together(
            lambda: levelled(smoothed - lighting, known, spacing, within),
            lambda: Relief.of(
                (grey - lighting) * (True if known is None else known), known, spacing
            ),
        )
        return Surface(height, known, relief, spacing)

    def _labels(self, surface: Surface, sensitivity: float, splitting: float) -> NDArray[np.int32]:
        """Label the particles of both polarities. Where they overlap, the larger one wins."""
        least = self._least_peak / sensitivity
        signs = [sign for sign in SIGNS if (sign * surface.height).max() > least]
        if not signs:
            return np.zeros(surface.height.shape, np.int32)
        foreground = self.foreground(surface, sensitivity)

        first, *others = thread_map(
            lambda sign: self.of_sign(surface, foreground, sign, sensitivity, splitting), signs
        )
        for second in others:
            both = (first > 0) & (second > 0)
            pair = first[both], second[both]
            wins = np.bincount(first.ravel())[pair[0]] >= np.bincount(second.ravel())[pair[1]]
            first[np.isin(first, pair[0][~wins])] = 0
            is_left = (second > 0) & ~np.isin(second, pair[1][wins])
            first = np.where(is_left, second + first.max(), first)
        return without_holes(first, surface.known)

    def _upon(self, surface: Surface, grounds: NDArray[Any]) -> tuple[Self, Surface]:
        """Return a finder and a surface for which the labelled objects are the ground."""
        known = box_extreme(np.minimum, grounds > 0, 2 * int(1 + 3 * self.blur) + 1)
        height, heights = np.zeros_like(surface.height), pd.Series(surface.height[known])
        height[known] = heights - heights.groupby(grounds[known]).transform("median")
        roughness = 1.48 * float(np.median(np.abs(height[known]))) if known.any() else 0
        ground = self.ground._replace(roughness=max(roughness, self.ground.roughness))
        upper = surface._replace(height=height, known=known)
        return self._replace(ground=ground)._with_populations(upper), upper


def _denoised(image: Image, scale: GreyScale, sigma: float) -> tuple[Floats, Floats, Known]:
    grey, known = scale.apply(image)
    grey = without_hot_pixels(
        grey.clip(*scale.limits), known
    )  # or lettering would outshine its neighbours
    return grey, smooth(grey, known, sigma_per_axis(sigma, image.spacing)), known


def _diameters(labels: NDArray[Any], spacing: tuple[float, ...]) -> NDArray[np.float64]:
    return equivalent_diameter(np.bincount(labels.ravel()) * np.prod(spacing), labels.ndim)


def _is_cut(labels: NDArray[Any], known: Known) -> Mask:
    inner = eroded(np.ones(labels.shape, bool) if known is None else known)
    return np.bincount(labels[~inner], minlength=labels.max() + 1) > 0


def _on_outline(labels: NDArray[Any], *images: NDArray[Any]) -> list[NDArray[np.float64]]:
    """Return for each label the mean of each image along its object's outline."""
    outline = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        line, marks = np.moveaxis(labels, axis, 0), np.moveaxis(outline, axis, 0)
        differs = line[1:] != line[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    pixels, count = np.flatnonzero(outline), labels.max() + 1
    which = labels.take(pixels)
    lengths = np.bincount(which, None, count).clip(1)
    return [np.bincount(which, image.take(pixels), count) / lengths for image in images]
