"""Pixel profiles: what lies at and around each pixel, scale by scale, whatever its orientation.

The shape and granule profiles are attribute profiles [1]_ on the tree of shapes and the sieve.
Unlike a blurred image, they change exactly on the image's own edges. The others are Gaussian
derivatives. Every feature is a byte, and 0 to 255 means the same in every image.

References
----------
.. [1] Dalla Mura, Benediktsson, Waske and Bruzzone (2010). Morphological attribute profiles for
   the analysis of very high resolution images. IEEE Transactions on Geoscience and Remote
   Sensing 48.
"""

from enum import IntEnum
from itertools import combinations, product
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, inline, int32, kernel, uint32, uint64
from .._core.convolution import as_floats
from .._core.threads import thread_map, together
from ..morphology.attributes import ShapeAttributes
from .calibration import Calibration
from .grids import Bytes, Floats, blur, enlarge, repeat
from .measures import Lines, padded_rows

_SIGMAS = (0.7, 1.4, 2.8)  # pixels
_SURROUND = 4  # a pixel is compared with a Gaussian this many times as wide
_GRANULE_BANDS = (4, 6, 10)  # of the sieve's scales: 9, 28 and 251 pixels
_DENSITY_BANDS = 4
_DENSITY_WIDTHS = (0.5, 1.5, 4)  # cells
_SHAPE_AREAS = (12, 50, 200, 800, 3200)  # pixels
_LARGEST_AREA = 2**15
_OF_A_SHAPE = 5  # features, besides the pixel's difference from its level
_RUN = 1024  # pixels that are looked up at once


class Role(IntEnum):
    """What a feature tells of, by which classifiers choose among them."""

    LEVEL = 0  # the pixel's own grey level or colour
    DETAIL = 1  # what lies within a pixel or two
    CONTEXT = 2
    TONE = 3  # the smoothed grey level or colour
    ROUGHNESS = 4  # how much there is of granules, far around


def _finest_first(each: int, scales: int) -> list[Role]:
    """Return the roles of so many features at several `scales`, of which the first is detail."""
    return [Role.DETAIL] * each + [Role.CONTEXT] * (each * (scales - 1))


def roles_of(kind: str, tints: int) -> list[Role]:
    """Return the role of each plane that the functions below fill for one kind of features."""
    levels, sides = [Role.LEVEL, Role.LEVEL, Role.TONE, Role.TONE], 2 * _DENSITY_BANDS
    density = [Role.CONTEXT] * (sides * (len(_DENSITY_WIDTHS) - 1)) + [Role.ROUGHNESS] * sides
    return {
        "shapes": _finest_first(_OF_A_SHAPE + 1, len(_SHAPE_AREAS)),
        "granules": _finest_first(1, len(_GRANULE_BANDS)) + density,
        "differences": _finest_first(4, len(_SIGMAS)),
        "intensity": levels,
        "colour": [role for role in levels for _ in range(tints)],
    }.get(kind, [])


def shape_profile(shapes: ShapeAttributes, smallest: NDArray[np.int32], out: Bytes) -> None:
    """Describe the smallest shapes of several least areas around each pixel's `smallest`."""
    counts = np.maximum(shapes.pixel_count, 1)
    form, tone = together(
        lambda: [_bytes(shapes.elongation), _bytes(shapes.compactness)],
        lambda: _signed_roots(shapes.contrast / 255),
    )
    size = _bytes(np.log(counts, dtype=np.float32) / log(_LARGEST_AREA))
    table = np.zeros((len(counts), 8), np.uint8)
    for column, feature in zip(table.T, (shapes.tree.level, size, *form, tone), strict=False):
        column[:] = feature
    packed = table.view("<u8").ravel().astype(np.uint64, copy=False)
    planes = out.reshape(len(_SHAPE_AREAS), _OF_A_SHAPE + 1, -1)
    index, levels = smallest.ravel(), shapes.tree.level.take(smallest).ravel()

    def fill(number: int) -> None:
        around = packed.take(shapes.smallest_of_at_least(_SHAPE_AREAS[number]))
        _unpack(around, index, planes[number], np.empty(_RUN, np.uint64))
        _fill_differences(levels, planes[number, 0], planes[number, -1])

    thread_map(fill, range(len(planes)))


def granule_profile(levels: Bytes, sieved: Bytes, calibration: Calibration, out: Bytes) -> None:
    """Give what the sieve takes from each pixel up to several areas, in the first planes."""
    taken = np.empty(levels.shape, np.uint8)
    for band, plane in zip(_GRANULE_BANDS, out, strict=False):
        _fill_differences(levels.ravel(), sieved[band].ravel(), taken.ravel())
        plane[...] = repeat(taken, calibration.zoom, plane.shape)


def granule_density(magnitudes: Floats, calibration: Calibration, out: Bytes) -> None:
    """Pool the cells' `magnitudes` of bright and dark granules by bands, in the other planes."""
    sides = magnitudes.reshape(-1, 2, *magnitudes.shape[1:])
    bands = np.concatenate([band.mean(axis=0) for band in np.array_split(sides, _DENSITY_BANDS)])
    planes = out[len(_GRANULE_BANDS) :].reshape(-1, len(bands), *out.shape[1:])

    def fill(number: int) -> None:
        pooled = np.sqrt(blur(bands, _DENSITY_WIDTHS[number] / np.array(calibration.spacing))) * 255
        for pair in range(0, len(bands), 2):  # all at once would take much memory
            enlarge(pooled[pair:][:2], calibration.steps, out.shape[1:], planes[number, pair:][:2])

    thread_map(fill, range(len(planes)))


def intensity_profile(grey: Floats, scales: NDArray[np.float64], out: Bytes) -> None:
    """Give the grey level, plain and smoothed. `scales` are the pixels in a unit of length."""
    smooth = np.empty_like(grey)
    for sigma, plane in zip((0, *_SIGMAS), out, strict=True):
        _fill_bytes(blur(grey, sigma * scales, smooth).ravel(), plane.ravel())


def colour_profile(tints: Floats, scales: NDArray[np.float64], out: Bytes) -> None:
    """Give each channel's departure from grey, plain and smoothed."""
    smooth = np.empty(tints.shape[1:], np.float32)
    for (sigma, tint), plane in zip(product((0, *_SIGMAS), tints), out, strict=True):
        _fill_signed_roots(blur(tint, sigma * scales, smooth).ravel(), plane.ravel())


def difference_profile(grey: Floats, scales: NDArray[np.float64], out: Bytes) -> None:
    """Give the slope, the extreme curvatures and the contrast with the surroundings."""
    pairs = np.array([*combinations(range(grey.ndim), 2)], np.intp).reshape(-1, 2)
    smooth, around = np.empty((2, *grey.shape), np.float32)
    for sigma, planes in zip(_SIGMAS, out.reshape(len(_SIGMAS), 4, -1), strict=True):
        blur(grey, sigma * scales, smooth)
        reach = np.maximum(1, np.rint(sigma * scales / 1.4)).astype(np.intp)
        padded, starts, offsets = padded_rows(smooth, reach)
        units = (sigma * scales / reach).astype(np.float32)
        sums = np.empty((3, grey.shape[-1]), np.float32)
        _derivatives(
            padded, starts, offsets, units, pairs, sums, planes.reshape(4, len(starts), -1)
        )
        smooth -= blur(grey, _SURROUND * sigma * scales, around)
        _fill_signed_roots(smooth.ravel(), planes[3])


def _bytes(values: NDArray[Any]) -> Bytes:
    result = np.empty(len(values), np.uint8)
    _fill_bytes(as_floats(values), result)
    return result


def _signed_roots(values: NDArray[Any]) -> Bytes:
    result = np.empty(len(values), np.uint8)
    _fill_signed_roots(as_floats(values), result)
    return result


@kernel
def _fill_bytes(values: Floats, out: Bytes) -> None:
    """Fill `out` with values from 0 to 1 as bytes."""
    for i in range(len(values)):
        out[i] = int32(min(np.float32(255), values[i] * np.float32(255) + np.float32(0.5)))


@inline
def _signed_root(value: np.float32) -> int:
    """Return a value from -1 to 1 as a byte, with the finest steps near 0."""
    root = min(np.float32(127), np.float32(127) * np.sqrt(abs(value)))
    return int32(np.float32(128.5) + (root if value > 0 else -root))


@float_kernel
def _fill_signed_roots(values: Floats, out: Bytes) -> None:
    """Fill `out` with the `_signed_root` of each value."""
    for i in range(len(values)):
        out[i] = _signed_root(values[i])


@float_kernel
def _fill_differences(first: Bytes, second: Bytes, out: Bytes) -> None:
    """Fill `out` with the `_signed_root` of each difference of two levels."""
    for i in range(len(out)):
        out[i] = _signed_root((np.float32(first[i]) - np.float32(second[i])) * np.float32(1 / 255))


@kernel
def _unpack(
    packed: NDArray[np.uint64], index: NDArray[np.int32], planes: Bytes, words: NDArray[np.uint64]
) -> None:
    """Fill the first planes with the bytes of ``packed[index]``, at one look-up a pixel."""
    for done in range(0, len(index), len(words)):
        run = index[done : done + len(words)]
        for i in range(len(run)):
            words[i] = packed[uint32(run[i])]
        for place in range(_OF_A_SHAPE):
            out = planes[place, done:]
            for i in range(len(run)):
                out[i] = words[i] >> uint64(8 * place)


@float_kernel
def _derivatives(
    padded: Floats,
    starts: Lines,
    offsets: Lines,
    units: Floats,
    pairs: Lines,
    sums: Floats,
    out: Bytes,
) -> None:
    """Fill `out` with the gradient's length and the Hessian's largest and smallest eigenvalue.

    The eigenvalues follow from the Hessian's trace and norm: exactly in two dimensions, and as
    bounds in more. `units` turn a difference over `offsets` into one over the Gaussian's width.
    """
    slopes, trace, squares = sums[0], sums[1], sums[2]
    width, share = len(slopes), np.float32(1 / len(offsets))
    zero, others = np.float32(0), np.float32(len(offsets) - 1)
    for row in range(len(starts)):
        at = starts[row]
        for x in range(width):
            slopes[x] = trace[x] = squares[x] = 0
        for axis in range(len(offsets)):
            here, unit = padded[at:], units[axis]
            ahead, behind = padded[at + offsets[axis] :], padded[at - offsets[axis] :]
            for x in range(width):
                slope = (ahead[x] - behind[x]) * unit
                curvature = (ahead[x] + behind[x] - here[x] - here[x]) * unit * unit
                slopes[x] += slope * slope
                trace[x] += curvature
                squares[x] += curvature * curvature
        for pair in range(len(pairs)):
            i, j = pairs[pair, 0], pairs[pair, 1]
            along, across = offsets[i] + offsets[j], offsets[i] - offsets[j]
            a, b = padded[at + along :], padded[at - along :]
            c, d = padded[at + across :], padded[at - across :]
            unit = units[i] * units[j] / np.float32(4)
            for x in range(width):
                mixed = (a[x] + b[x] - c[x] - d[x]) * unit
                squares[x] += np.float32(2) * mixed * mixed
        length, largest, smallest = out[0, row], out[1, row], out[2, row]
        for x in range(width):
            length[x] = _signed_root(np.sqrt(slopes[x]))
        for x in range(width):
            mean = trace[x] * share
            spread = np.sqrt(max(zero, squares[x] * share - mean * mean) * others)
            largest[x], smallest[x] = _signed_root(mean + spread), _signed_root(mean - spread)
