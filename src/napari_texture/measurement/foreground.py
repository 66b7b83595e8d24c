"""Which pixels stand out from the ground, outlined at half their height.

Heights are grey levels less the ground's. Lengths are in the shortest side of a pixel.
"""

import numpy as np

from .._core.convolution import box_extreme, box_mean
from .._core.inputs import prepare
from .._core.threads import together
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries
from ..morphology.selection import best_of_nested, shape_labels
from ..morphology.table import equivalent_diameter
from ..morphology.tree import framed_tree
from .fragments import Floats, Mask
from .placement import margin_width
from .smoothing import Known, quantiles, sigma_per_axis, smooth

_SHARP = 0.8  # the blur that central differences read from a perfect step
_WIDEST_EDGE = 8  # to either side
_NEIGHBOURHOOD, _LEVELLINGS = 15, 4  # how far, and how often, the ground's mean is taken
_REACH = 2.5  # blurs, from an edge to its top
_OVERSHOOT = 1.14  # of a sharpened edge; chosen on generated discs
_PLATEAU = 0.8  # of the highest pixel nearby
_LEVELS_AN_EDGE = 3  # grey levels are rounded so that the faintest edge is a step of this many
_ROUND, _COMPACT = 0.55, 0.75  # the least of a closed outline, where a disc has 1
_STEEP = 0.6  # and its least step, in faintest edges
_LARGER = 0.3  # the power of its area with which an outline wins over a steeper one inside it


def edge_blur(height: Floats, known: Known, spacing: tuple[float, ...]) -> float:
    """Return the deviation of the Gaussian that would blur a step like the strong edges."""
    axis = -1 - int(np.argmin(spacing[::-1]))
    lines = np.moveaxis(height if known is None else np.where(known, height, np.nan), axis, -1)
    if lines.shape[-1] <= 2 * _WIDEST_EDGE + 2:
        return 0.0
    slope = np.fmax(np.abs(lines[..., 2:] - lines[..., :-2]) / 2, 0)
    along = [1] * (slope.ndim - 1) + [2 * _WIDEST_EDGE + 1]
    is_peak = (slope == box_extreme(np.maximum, slope, along)) & (slope > 0)
    is_peak[..., :_WIDEST_EDGE] = is_peak[..., -_WIDEST_EDGE:] = False
    if not is_peak.any():
        return 0.0
    *rows, at = np.nonzero(is_peak & (slope >= 0.6 * quantiles(slope[is_peak], [0.999])[0]))
    around = at[:, np.newaxis] + 1 + np.arange(-_WIDEST_EDGE, _WIDEST_EDGE + 1)
    profiles = lines[*(row[:, np.newaxis] for row in rows), around]
    rise = np.nanmax(profiles, axis=1) - np.nanmin(profiles, axis=1)
    width = np.quantile(rise / slope[*rows, at], 0.2) / np.sqrt(2 * np.pi)  # others cross aslant
    return float(np.sqrt(max(width**2 - _SHARP**2, 0)))


def levelled(height: Floats, known: Known, spacing: tuple[float, ...], within: float) -> Floats:
    """Take out the lighting that a polynomial missed, by the mean of the heights `within` of 0."""
    size = _box(_NEIGHBOURHOOD, spacing)
    for _ in range(_LEVELLINGS):
        is_ground = box_extreme(np.minimum, np.abs(height) < within, 3)
        weight = (is_ground if known is None else is_ground & known).astype(np.float32)
        total, weight = (box_mean(v, size) for v in (height * weight, weight))
        height = height - box_mean(total / (weight + 0.02), size)
    return height if known is None else height * known


class Foreground:
    """The bright and the dark pixels of an image of heights, whose edges have this `blur`.

    An outline counts from a step of `edge` between neighbours.
    """

    def __init__(
        self, height: Floats, known: Known, spacing: tuple[float, ...], blur: float, edge: float
    ) -> None:
        self.height, self.known = height, known
        self._reach = 1 + _REACH * blur
        together(
            lambda: self._find_outlines(spacing, edge), lambda: self._find_slopes(spacing, blur)
        )

    def _find_slopes(self, spacing: tuple[float, ...], blur: float) -> None:
        height, known = self.height, self.known
        size, magnitude = _box(self._reach, spacing), np.abs(height)
        highest = box_extreme(np.maximum, magnitude, size)
        plateau = (magnitude >= _PLATEAU * highest).astype(np.float32)
        # Blur draws a curved outline inwards and dims a small particle. Sharpening undoes both.
        self._sharp = 2 * height - smooth(height, known, sigma_per_axis(blur, spacing))
        tops = np.maximum(magnitude, np.abs(self._sharp) / _OVERSHOOT) * plateau
        total, weight = (box_mean(v, size) for v in (tops, plateau))
        self._half = np.divide(total, weight, out=highest, where=weight > 1e-4) / 2

    def _find_outlines(self, spacing: tuple[float, ...], edge: float) -> None:
        height, known, step = self.height, self.known, edge / _LEVELS_AN_EDGE
        levels = np.rint(height / step).clip(-(2**29), 2**29).astype(np.int32)
        self._tree = tree = framed_tree(prepare(levels, channel_axis=None, mask=known), 0)
        shapes, boundaries = ShapeAttributes(tree, spacing), Boundaries(tree, spacing)
        perimeter, strength, compactness = together(
            lambda: boundaries.perimeter,
            lambda: boundaries.edge_strength / _LEVELS_AN_EDGE,
            lambda: shapes.compactness,
        )
        diameter = equivalent_diameter(shapes.area, height.ndim)
        with np.errstate(invalid="ignore", divide="ignore"):  # the root may have no pixel
            roundness = 2 * height.ndim * shapes.area / diameter / perimeter
        self._is_closed = (roundness > _ROUND) & (compactness > _COMPACT) & (strength > _STEEP)
        self._is_closed &= diameter < margin_width(spacing)
        self._merit = strength * roundness * shapes.pixel_count**_LARGER
        self._mean = shapes.mean * step

    def mask(self, sign: int, floor: float) -> Mask:
        """Return the pixels beyond `floor`, less the lower half of each slope that leads to them.

        All that a steep, round level line encloses is added: a bright rim may hold a dim inside.
        """
        is_ground = sign * self.height <= floor
        skirt = is_ground | (sign * self._sharp < self._half)
        mask = ~is_ground
        for _ in range(int(np.ceil(self._reach))):
            mask = eroded(mask, border=True) | ~skirt
        tree = self._tree
        chosen = self._is_closed & (tree.bright == (sign > 0)) & (sign * self._mean > floor / 2)
        enclosed = shape_labels(tree, best_of_nested(tree.parent, chosen, self._merit)) > 0
        mask |= eroded(enclosed)
        return mask if self.known is None else mask & self.known


def eroded(mask: Mask, border: bool = False) -> Mask:
    """Return what `scipy.ndimage.binary_erosion` does, at a tenth of its cost."""
    result = mask.copy()
    for axis in range(mask.ndim):
        line, inner = mask.swapaxes(0, axis), result.swapaxes(0, axis)
        inner[1:] &= line[:-1]
        inner[:-1] &= line[1:]
        inner[[0, -1]] &= border
    return result


def _box(reach: float, spacing: tuple[float, ...]) -> list[int]:
    return [2 * round(pixels) + 1 for pixels in sigma_per_axis(reach, spacing).tolist()]
