"""Texture measures: statistics of shapes, granules and differences, averaged over cells.

Each function returns arrays with a plane of cells for each measure. Those that turn with the image
come separately, so that a classifier can do without them.
"""

from collections.abc import Iterator
from itertools import chain, combinations_with_replacement
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, uint32
from .._core.threads import thread_map
from ..morphology.attributes import PixelFeature, ShapeAttributes
from .grids import Bytes, Floats, blur
from .patch import SMALLEST_SHAPE, Patch, store_means

_SHAPE_AREAS = (SMALLEST_SHAPE, 16, 100)
# Larger shapes fade out between these areas: their outline and even their polarity depend on what
# lies far away, so they would differ between an example, a tile and the whole image.
_FADING_AREAS = (500, 2000)
_UNTURNED = 7  # of a shape's measures, those that a turn leaves as they are
_DISTANCES = (1, 2, 4, 8)
_COLOUR_DISTANCES = (1, 4)
_COLOUR_EMPHASIS = 3.0  # the few measures of colour must be heard among a hundred of texture
_RANKS = 4  # bins for the share of the neighbours that are brighter
_GREY_BINS = 9
_ROUNDING = 1e-5  # a smaller difference has no sign
_PAPER_BINS = 8
_PAPER_RANGES: dict[PixelFeature, tuple[float, float]] = {
    "contrast": (-2, 2),
    "scale_ratio": (0, 1),
    "orientation": (-np.pi / 2, np.pi / 2),
    "elongation": (0, 1),
    "compactness": (0, 1),
}

Lines = NDArray[np.intp]


class Measures(NamedTuple):
    """The measures that a turn of the image leaves as they are, and those that it changes."""

    invariant: list[Floats]
    oriented: list[Floats]
    emphasis: float = 1.0


def shape_measures(patch: Patch, shapes: ShapeAttributes) -> Measures:
    """Describe the smallest shapes of a few least areas around each pixel."""
    tree = shapes.tree
    # The normalised moments give the orientation without an angle, in any number of dimensions.
    pairs = list(combinations_with_replacement(range(len(patch.shape)), 2))[:-1]
    presence = np.interp(shapes.pixel_count, _FADING_AREAS, (1, 0)).astype(np.float32)
    table = np.empty((len(tree), len(pairs) + _UNTURNED), np.float32)
    for column, values in zip(table.T, _shape_columns(shapes, pairs), strict=True):
        np.multiply(values, presence, out=column, dtype=np.float32)
    smallest = tree.smallest_shape.reshape(patch.weights.shape)
    # A pixel's contrast is that of its own level within the shape, so it is not the shape's alone.
    contrasts = np.empty((len(tree), len(_SHAPE_AREAS)), np.float32)
    jobs = [(contrasts, np.arange(len(tree), dtype=np.int32))]
    for area, column in zip(_SHAPE_AREAS, contrasts.T, strict=True):
        around = shapes.smallest_of_at_least(area)
        column[:] = shapes.feature("contrast", area).clip(-4, 4)
        column *= presence.take(around) / 4
        jobs.append((table, around))
    contrast, *means = thread_map(
        lambda job: patch.cell_means(_sum_rows, job[0].shape[1], *job, smallest), jobs
    )
    blocks = ((each[len(pairs) :], contrast[[number]]) for number, each in enumerate(means))
    return Measures([*chain(*blocks)], [each[: len(pairs)] for each in means])


def _shape_columns(shapes: ShapeAttributes, pairs: list[Any]) -> Iterator[NDArray[Any]]:
    """Yield each shape's measures one at a time, as all would fill much memory."""
    inertia = sum(shapes.covariance[:, i, i] for i in range(shapes.ndim))
    yield from (shapes.covariance[:, i, j] / inertia for i, j in pairs)
    yield shapes.elongation
    yield shapes.compactness
    yield np.fmin(shapes.scale_ratio, 1)  # NaN where all is masked
    yield np.log(_FADING_AREAS[1] / np.maximum(shapes.pixel_count, 1), dtype=np.float32) / 8
    yield shapes.tree.bright - np.float32(0.5)
    yield np.sqrt(np.abs(shapes.contrast, dtype=np.float32) / 255)
    yield np.sqrt(shapes.deviation.astype(np.float32) / 255)


def granule_measures(patch: Patch, sieved: Bytes) -> Measures:
    """Measure the contrast of the bright and of the dark granules of each band of areas."""
    rows = patch.weights.shape
    images = patch.levels.reshape(rows), sieved.reshape(-1, *rows)
    return Measures([patch.cell_means(_sum_granules, 2 * len(sieved), *images)], [])


def difference_measures(patch: Patch) -> Measures:
    """Compare each pixel with the two opposite neighbours of several distances and directions."""
    invariant, oriented = [], []
    for distance in _DISTANCES:
        directed, ranks = _differences(patch, patch.planes[0], distance)
        if distance < _DISTANCES[-1]:
            invariant.append(ranks)
        else:
            directed = directed[:, :2]
        invariant += [directed.mean(axis=0), directed.std(axis=0)]
        # Each axis against the next, and one diagonal against the other.
        steps = np.diff(directed, axis=0)
        oriented += [*steps[:-2], *steps[-1:]]
    return Measures(invariant, oriented)


def intensity_measures(patch: Patch) -> Measures:
    """Give the grey level and its histogram."""
    grey = patch.planes[0].reshape(patch.weights.shape)
    return Measures([patch.cell_means(_sum_levels, 1 + _GREY_BINS, grey)], [])


def colour_measures(patch: Patch) -> Measures:
    """Give each channel's departure from the grey image, and how busy that is."""
    invariant = []
    for tint in patch.planes[1:]:
        invariant.append(patch.cell_means(_sum_levels, 1, tint.reshape(patch.weights.shape)))
        for distance in _COLOUR_DISTANCES:
            invariant.append(_differences(patch, tint, distance)[0][:, :1].mean(axis=0))
    return Measures(invariant, [], _COLOUR_EMPHASIS)


def shape_histograms(patch: Patch) -> Measures:
    """Give the histograms of the five features of each pixel's smallest shape, as in the paper."""
    shapes, parts = patch.shapes(), []
    smallest = shapes.tree.smallest_shape.reshape(patch.weights.shape)
    for name, (low, high) in _PAPER_RANGES.items():
        position = (shapes.feature(name) - low) * (_PAPER_BINS / (high - low))
        if name == "orientation":  # the axes lie in the middle of a bin, and the ends meet
            position = (position + 0.5) % _PAPER_BINS
        bins = np.nan_to_num(position).clip(0, _PAPER_BINS - 1).astype(np.int32)
        table = np.eye(_PAPER_BINS, dtype=np.float32)
        parts.append(patch.cell_means(_sum_rows, _PAPER_BINS, table, bins, smallest))
    return Measures([], parts)


def _differences(patch: Patch, plane: Floats, distance: int) -> tuple[Floats, Floats]:
    """Return the slope, curvature and sign pattern in each direction, and the ranks' histogram.

    The directions are the axes, and the diagonals between the two finest of them.
    """
    if distance > 1:
        plane = blur(plane, 0.4 * distance / patch.spacing)
    reach = np.maximum(1, np.rint(distance / patch.spacing)).astype(int)
    padded, starts, steps = padded_rows(plane, reach)
    if plane.ndim > 1:
        first, second = steps[np.sort(np.argsort(-patch.spacing, kind="stable")[-2:])]
        steps = np.append(steps, [first + second, first - second])
    brighter = np.empty(patch.shape[-1], np.float32)
    arguments = padded, starts, steps, brighter
    means = patch.cell_means(_sum_differences, 3 * len(steps) + _RANKS, *arguments)
    return means[:-_RANKS].reshape(3, -1, *patch.grid).swapaxes(0, 1), means[-_RANKS:].copy()


def padded_rows(plane: Floats, reach: NDArray[np.intp]) -> tuple[Floats, Lines, Lines]:
    """Mirror a plane outwards by `reach`, and flatten it.

    Also returns where each of its own rows starts, and the offset of `reach` along each axis.
    """
    padded = np.pad(plane, reach[:, np.newaxis], "reflect")
    strides = np.array([prod(padded.shape[axis + 1 :]) for axis in range(plane.ndim)])
    starts = np.array([reach @ strides])
    for size, stride in zip(plane.shape[:-1], strides, strict=False):
        starts = np.add.outer(starts, stride * np.arange(size)).ravel()
    return padded.ravel(), starts, reach * strides


# Each kernel below fills `means` as `Patch.cell_means` describes, and leaves `sums` at 0.


@float_kernel
def _sum_rows(
    table: Floats,
    entries: NDArray[np.int32],
    smallest: NDArray[np.int32],
    lines: Lines,
    weights: Bytes,
    step: int,
    sums: Floats,
    means: Floats,
) -> None:
    """Average ``table[entries[smallest]]``."""
    for row in range(len(lines)):
        for line in lines[row]:
            for x in range(smallest.shape[1]):
                entry, weight = (
                    uint32(entries[uint32(smallest[line, x])]),
                    np.float32(weights[line, x]),
                )
                for measure in range(len(sums)):
                    sums[measure, x] += weight * table[entry, measure]
        store_means(sums, lines.shape[1], weights.shape[1], step, means, row)


@float_kernel
def _sum_granules(
    levels: Bytes,
    sieved: Bytes,
    lines: Lines,
    weights: Bytes,
    step: int,
    sums: Floats,
    means: Floats,
) -> None:
    """Average the roots of what each scale takes from the bright and from the dark side."""
    zero = np.float32(0)
    for row in range(len(lines)):
        for line in lines[row]:
            for scale in range(len(sieved)):
                finer = sieved[scale - 1, line] if scale else levels[line]
                coarser, bright, dark = sieved[scale, line], sums[2 * scale], sums[2 * scale + 1]
                for x in range(len(finer)):  # the sieve leaves a missing pixel as it is
                    granule = np.float32(finer[x]) - np.float32(coarser[x])
                    root = np.sqrt(abs(granule) * np.float32(1 / 256))
                    bright[x] += root if granule > zero else zero
                    dark[x] += root if granule < zero else zero
        store_means(sums, lines.shape[1], weights.shape[1], step, means, row)


@float_kernel
def _sum_differences(
    padded: Floats,
    starts: Lines,
    offsets: Lines,
    brighter: Floats,
    lines: Lines,
    weights: Bytes,
    step: int,
    sums: Floats,
    means: Floats,
) -> None:
    """Average what `_differences` returns."""
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(_ROUNDING)
    ways = len(offsets)
    share = np.float32(1 / ways)
    for row in range(len(lines)):
        for line in lines[row]:
            here, weight = padded[starts[line] :], weights[line]
            for x in range(len(weight)):
                brighter[x] = 0
            for way in range(ways):
                ahead = padded[starts[line] + offsets[way] :]
                behind = padded[starts[line] - offsets[way] :]
                # Were the three interleaved, the compiler would fear an overlap, and not vectorise.
                slope, curvature, pattern = sums[way], sums[ways + way], sums[2 * ways + way]
                for x in range(len(weight)):
                    rise, fall = ahead[x] - here[x], behind[x] - here[x]
                    slope[x] += np.float32(weight[x]) * np.sqrt(abs(rise - fall))
                    curvature[x] += np.float32(weight[x]) * np.sqrt(abs(rise + fall))
                for x in range(len(weight)):
                    rise, fall = ahead[x] - here[x], behind[x] - here[x]
                    first = np.copysign(one, rise) if abs(rise) > tiny else zero
                    second = np.copysign(one, fall) if abs(fall) > tiny else zero
                    pattern[x] += np.float32(weight[x]) * first * second
                    brighter[x] += share * (first + second)
            for rank in range(_RANKS):
                peak, out = np.float32(rank - 2 + (rank > 1)), sums[3 * ways + rank]
                for x in range(len(weight)):
                    out[x] += np.float32(weight[x]) * max(zero, one - abs(brighter[x] - peak))
        store_means(sums, lines.shape[1], weights.shape[1], step, means, row)


@float_kernel
def _sum_levels(
    plane: Floats, lines: Lines, weights: Bytes, step: int, sums: Floats, means: Floats
) -> None:
    """Average the level and then, for each further measure, a triangular bin of its histogram."""
    zero, one, last = np.float32(0), np.float32(1), np.float32(len(sums) - 2)
    for row in range(len(lines)):
        for line in lines[row]:
            values, weight, out = plane[line], weights[line], sums[0]
            for x in range(len(values)):
                out[x] += np.float32(weight[x]) * values[x]
            for measure in range(1, len(sums)):
                peak, out = np.float32(measure - 1), sums[measure]
                for x in range(len(values)):
                    out[x] += np.float32(weight[x]) * max(zero, one - abs(values[x] * last - peak))
        store_means(sums, lines.shape[1], weights.shape[1], step, means, row)
