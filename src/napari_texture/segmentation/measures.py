"""What is measured at each pixel. Every measure is averaged over cells as soon as it is made."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import float_kernel
from ..morphology.accumulate import prune, sum_upwards
from ..morphology.attributes import PixelFeature, ShapeAttributes
from ..morphology.sieve import sieve
from ..morphology.tree import ShapeTree, tree_of_shapes
from ..threads import cached_property
from .grids import Floats, Mask, blur, grid_shape, shrink

_SHAPE_AREAS = (3, 16, 100)
# Larger shapes fade out between these areas: their outline and even their polarity depend on what
# lies far away, so they would differ between an example, a tile and the whole image.
_FADING_AREAS = (500, 2000)
_DISTANCES = (1, 2, 4, 8)
_GREY_BINS = 9
_PAPER_BINS = 8
_PAPER_RANGES: dict[PixelFeature, tuple[float, float]] = {
    "contrast": (-2, 2),
    "scale_ratio": (0, 1),
    "orientation": (-np.pi / 2, np.pi / 2),
    "elongation": (0, 1),
    "compactness": (0, 1),
}


@dataclass(frozen=True)
class Patch:
    """A working image: `planes` are the grey image and then its channels, from 0 to 1."""

    planes: Floats
    valid: Mask | None
    spacing: NDArray[np.float64]
    pooling: tuple[int, ...]

    @cached_property
    def levels(self) -> NDArray[np.uint8]:
        """The grey image in 256 levels, whatever its bit depth was."""
        return np.rint(self.planes[0] * 255).astype(np.uint8)

    def shape_attributes(self) -> ShapeAttributes:
        """Return the attributes of the grey image's shapes, but for the specks."""
        tree = tree_of_shapes(self.levels, channel_axis=None, mask=self.valid)
        return ShapeAttributes(_without_specks(tree), self.spacing.tolist())

    def cell_means(self, maps: Iterable[NDArray[Any]]) -> Floats:
        """Return the mean of each map in each cell, with missing pixels as 0; a map a column."""
        masked = maps if self.valid is None else (values * self.valid for values in maps)
        return np.moveaxis(np.stack([shrink(values, self.pooling) for values in masked]), 0, -1)


def shapes(patch: Patch) -> Floats:
    """Describe the smallest shapes of a few least areas around each pixel."""
    attributes = patch.shape_attributes()
    tree = attributes.tree
    axes = range(len(patch.pooling))
    inertia = sum(attributes.covariance[:, i, i] for i in axes)
    # The normalised moments give the orientation without an angle, in any number of dimensions.
    pairs = list(combinations_with_replacement(axes, 2))[:-1]
    columns = [
        attributes.elongation,
        attributes.compactness,
        attributes.scale_ratio,
        *(attributes.covariance[:, i, j] / inertia for i, j in pairs),
        np.log(_FADING_AREAS[1] / attributes.pixel_count.clip(1)) / 8,
        tree.bright - 0.5,
        np.sqrt(np.abs(attributes.contrast) / 255),
        np.sqrt(attributes.deviation / 255),
    ]
    table = np.nan_to_num(np.stack(columns, axis=1, dtype=np.float32), copy=False, posinf=0)
    presence = np.interp(attributes.pixel_count, _FADING_AREAS, (1, 0)).astype(np.float32)
    table *= presence[:, np.newaxis]

    grid = grid_shape(patch.levels.shape, patch.pooling)
    cells = np.arange(prod(grid), dtype=np.int32).reshape(grid)
    for axis, step in enumerate(patch.pooling):
        cells = cells.take(np.arange(patch.levels.shape[axis]) // step, axis)
    sizes = np.bincount(cells.ravel()).astype(np.float32)[:, np.newaxis]
    counted = slice(None) if patch.valid is None else patch.valid
    cells, smallest = cells[counted].ravel(), tree.smallest_shape[counted].ravel()
    sums = np.zeros((len(_SHAPE_AREAS), prod(grid), table.shape[1] + 1), np.float32)
    for area, out in zip(_SHAPE_AREAS, sums, strict=True):
        contrast = (attributes.feature("contrast", area).clip(-4, 4) / 4).astype(np.float32)
        around = attributes.smallest_of_at_least(area)
        _add_rows(table, around, contrast * presence[around], smallest, cells, out)
    return (np.hstack(list(sums)) / sizes).reshape(*grid, -1)


def granules(patch: Patch) -> Floats:
    """Measure the contrast of the bright and of the dark granules of each band of areas."""
    sieved = sieve(patch.levels, channel_axis=None, mask=patch.valid).filtered

    def maps() -> Iterator[Floats]:
        for finer, coarser in pairwise([patch.levels, *sieved]):
            lower = np.minimum(finer, coarser)
            yield np.sqrt(finer - lower, dtype=np.float32)
            yield np.sqrt(coarser - lower, dtype=np.float32)

    return patch.cell_means(maps()) / np.float32(16)


def differences(patch: Patch) -> Floats:
    """Compare each pixel with the two opposite neighbours of several distances and directions."""

    def maps() -> Iterator[NDArray[Any]]:
        for distance in _DISTANCES:
            centre, neighbours = _neighbours(patch.planes[0], patch.spacing, distance)
            brighter = np.zeros(centre.shape, np.int8)
            for ahead, behind in neighbours:
                rise, fall = ahead - centre, behind - centre
                yield _root(rise if distance == 1 else rise - fall)
                yield _root(rise + fall)
                if distance < _DISTANCES[-1]:
                    first, second = _sign(rise), _sign(fall)
                    yield first * second
                    brighter += first + second
            if distance < _DISTANCES[-1]:
                rank = brighter * np.float32(1 / len(neighbours))
                yield from (np.maximum(0, 1 - np.abs(rank - peak)) for peak in (-2, -1, 1, 2))

    return patch.cell_means(maps())


def intensity(patch: Patch) -> Floats:
    """Give the grey level and its histogram."""
    grey = patch.planes[0]
    bins = (np.maximum(0, 1 - np.abs(grey * (_GREY_BINS - 1) - i)) for i in range(_GREY_BINS))
    return np.concatenate([patch.cell_means([grey]), patch.cell_means(bins)], axis=-1)


def colour(patch: Patch) -> Floats:
    """Give each channel's departure from the grey image, and how busy that is."""

    def maps() -> Iterator[Floats]:
        for channel in patch.planes[1:]:
            tint = channel - patch.planes[0]
            yield tint
            for distance in (1, 4):
                centre, neighbours = _neighbours(tint, patch.spacing, distance)
                yield np.mean([_root(ahead - centre) for ahead, _ in neighbours], axis=0)

    return patch.cell_means(maps())


def shape_histograms(patch: Patch) -> Floats:
    """Give the histograms of the five features of each pixel's smallest shape, as in the paper."""
    attributes = patch.shape_attributes()

    def maps() -> Iterator[Floats]:
        for name, (low, high) in _PAPER_RANGES.items():
            position = (attributes.pixel_map(name) - low) * (_PAPER_BINS / (high - low))
            if name == "orientation":  # the axes lie in the middle of a bin, and the ends meet
                position = (position + 0.5) % _PAPER_BINS
            bins = np.floor(position).clip(0, _PAPER_BINS - 1)
            yield from (bins == i for i in range(_PAPER_BINS))

    return patch.cell_means(maps())


MEASURES: dict[str, Callable[[Patch], Floats]] = {
    measure.__name__: measure
    for measure in (shapes, granules, differences, intensity, colour, shape_histograms)
}
*_learned, _paper = MEASURES
KINDS, PAPER_KINDS = tuple(_learned), (_paper,)


def _without_specks(tree: ShapeTree) -> ShapeTree:
    """Drop the shapes too small to have a form, which in a noisy image are most of them."""
    own = np.bincount(tree.smallest_shape.ravel(), minlength=len(tree))
    keep = sum_upwards(tree.parent, own) >= _SHAPE_AREAS[0]
    keep[0] = True
    parent, number = prune(tree.parent, keep)
    smallest = number[tree.smallest_shape]
    return ShapeTree(parent, tree.level[keep], tree.bright[keep], smallest, tree.valid)


def _neighbours(
    plane: Floats, spacing: NDArray[np.float64], distance: int
) -> tuple[Floats, list[tuple[Floats, Floats]]]:
    """Return the plane smoothed to suit `distance`, and shifted both ways in each direction.

    The directions are the axes, and the diagonals between the two finest of them.
    """
    if distance > 1:
        plane = blur(plane, 0.4 * distance / spacing)
    reach = np.maximum(1, np.rint(distance / spacing)).astype(int)
    moves = list(np.diag(reach))
    if plane.ndim > 1:
        first, second = (moves[i] for i in sorted(np.argsort(-spacing, kind="stable")[-2:]))
        moves += [first + second, first - second]
    padded = np.pad(plane, [(r, r) for r in reach], "reflect")

    def shifted(move: NDArray[np.int64]) -> Floats:
        return padded[tuple(map(slice, reach + move, reach + move + plane.shape))]

    return plane, [(shifted(move), shifted(-move)) for move in moves]


def _root(values: Floats) -> Floats:
    magnitude = np.abs(values)
    return np.sqrt(magnitude, out=magnitude)


def _sign(values: Floats) -> NDArray[np.int8]:
    """Return the sign, taking rounding errors for 0."""
    return (values > 1e-5).view(np.int8) - (values < -1e-5).view(np.int8)


@float_kernel
def _add_rows(
    table: Floats,
    around: NDArray[np.int32],
    contrast: Floats,
    smallest: NDArray[np.int32],
    cells: NDArray[np.int32],
    sums: Floats,
) -> None:
    """Add to each pixel's cell the row of the shape `around` its smallest, and its contrast."""
    width = table.shape[1]
    for pixel in range(len(cells)):
        cell, own = np.uint32(cells[pixel]), np.uint32(smallest[pixel])
        shape = np.uint32(around[own])
        for column in range(width):
            sums[cell, column] += table[shape, column]
        sums[cell, width] += contrast[own]
