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
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, inline, int32, kernel, uint32
from ..morphology.attributes import ShapeAttributes
from .calibration import Calibration
from .grids import Bytes, Floats, blur, enlarge
from .measures import Lines, padded_rows

_SIGMAS = (0.7, 1.4, 2.8)  # pixels
_SURROUND = 4  # a pixel is compared with a Gaussian this many times as wide
_GRANULE_BANDS = (4, 6, 10)  # of the sieve's scales: 9, 28 and 251 pixels
_DENSITY_BANDS = 4
_DENSITY_WIDTHS = (0.5, 1.5, 4)  # cells
_SHAPE_AREAS = (12, 50, 200, 800, 3200)  # pixels
_LARGEST_AREA = 2**15


class Role(IntEnum):
    """What a feature tells of, by which classifiers choose among them."""

    LEVEL = 0  # the pixel's own grey level or colour
    DETAIL = 1  # what lies within a pixel or two
    CONTEXT = 2
    TONE = 3  # the smoothed grey level or colour
    ROUGHNESS = 4  # how much there is of granules, far around


class Profile(NamedTuple):
    """Planes of features, and the role of each."""

    planes: Bytes
    roles: list[Role]


_OF_LEVELS = [Role.LEVEL, Role.LEVEL, Role.TONE, Role.TONE]


def _finest_first(planes: Bytes, scales: int) -> Profile:
    """Return the profile of features at several `scales`, of which the first is detail."""
    each = len(planes) // scales
    return Profile(planes, [Role.DETAIL] * each + [Role.CONTEXT] * (len(planes) - each))


def shape_profile(shapes: ShapeAttributes, smallest: NDArray[np.int32]) -> Profile:
    """Describe the smallest shapes of several least areas around each pixel's `smallest`."""
    level = shapes.tree.level
    own = np.stack(
        [
            level,
            _bytes(np.log(shapes.pixel_count.clip(1)) / np.log(_LARGEST_AREA)),
            _bytes(shapes.elongation),
            _bytes(shapes.compactness),
            _signed_roots(shapes.contrast / 255),
        ]
    )
    tables = []
    for area in _SHAPE_AREAS:
        around = own.take(shapes.smallest_of_at_least(area), axis=1)
        tables += [*around, _difference_table().take(level + (255 - around[0].astype(np.int16)))]
    planes = np.empty((len(tables), *smallest.shape), np.uint8)
    _look_up(np.stack(tables), smallest.ravel(), planes.reshape(len(tables), -1))
    return _finest_first(planes, len(_SHAPE_AREAS))


def granule_profile(levels: Bytes, sieved: Bytes) -> Profile:
    """Give what the sieve takes from each pixel up to several areas."""
    raised = levels.astype(np.int16) + 255
    planes = np.stack([_difference_table().take(raised - sieved[band]) for band in _GRANULE_BANDS])
    return _finest_first(planes, len(planes))


def granule_density(
    magnitudes: Floats, calibration: Calibration, shape: tuple[int, ...]
) -> Profile:
    """Pool the cells' `magnitudes` of bright and dark granules, in a few bands of areas."""
    sides = np.moveaxis(magnitudes.reshape(*magnitudes.shape[:-1], -1, 2), (-2, -1), (0, 1))
    bands = np.concatenate([band.mean(axis=0) for band in np.array_split(sides, _DENSITY_BANDS)])
    spacing = np.array(calibration.spacing)
    pooled = (
        np.sqrt(np.concatenate([blur(bands, width / spacing) for width in _DENSITY_WIDTHS])) * 255
    )
    planes = np.empty((len(pooled), *shape), np.uint8)
    for values, plane in zip(pooled, planes, strict=True):
        plane[...] = enlarge(values, calibration.steps, shape)
    return Profile(
        planes, [Role.CONTEXT] * (len(planes) - len(bands)) + [Role.ROUGHNESS] * len(bands)
    )


def intensity_profile(grey: Floats, scales: NDArray[np.float64]) -> Profile:
    """Give the grey level, plain and smoothed. `scales` are the pixels in a unit of length."""
    planes = [_bytes(blur(grey, sigma * scales)) for sigma in (0, *_SIGMAS)]
    return Profile(np.stack(planes), _OF_LEVELS)


def colour_profile(tints: Floats, scales: NDArray[np.float64]) -> Profile:
    """Give each channel's departure from grey, plain and smoothed."""
    planes = [_signed_roots(blur(tints, sigma * scales)) for sigma in (0, *_SIGMAS)]
    return Profile(np.concatenate(planes), [role for role in _OF_LEVELS for _ in tints])


def difference_profile(grey: Floats, scales: NDArray[np.float64]) -> Profile:
    """Give the slope, the extreme curvatures and the contrast with the surroundings."""
    planes = np.empty((len(_SIGMAS), 4, *grey.shape), np.uint8)
    pairs = np.array([*combinations(range(grey.ndim), 2)], np.intp).reshape(-1, 2)
    for sigma, out in zip(_SIGMAS, planes, strict=True):
        smooth = blur(grey, sigma * scales)
        reach = np.maximum(1, np.rint(sigma * scales / 1.4)).astype(np.intp)
        padded, starts, offsets = padded_rows(smooth, reach)
        units = (sigma * scales / reach).astype(np.float32)
        sums = np.empty((3, grey.shape[-1]), np.float32)
        rows = out.reshape(4, len(starts), -1)
        _derivatives(padded, starts, offsets, units, pairs, sums, rows)
        out[3] = _signed_roots(smooth - blur(grey, _SURROUND * sigma * scales))
    return _finest_first(planes.reshape(-1, *grey.shape), len(_SIGMAS))


def _bytes(values: NDArray[Any]) -> Bytes:
    """Return values from 0 to 1 as bytes."""
    return np.fmin(values * 255 + 0.5, 255).astype(np.uint8)


def _signed_roots(values: NDArray[Any]) -> Bytes:
    result = np.empty(values.shape, np.uint8)
    _fill_signed_roots(np.ravel(values).astype(np.float32, copy=False), result.ravel())
    return result


def _difference_table() -> Bytes:
    """Return the feature for each difference of two bytes, from -255 on."""
    return _signed_roots(np.arange(-255, 256) / 255)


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


@kernel
def _look_up(tables: Bytes, index: NDArray[np.int32], planes: Bytes) -> None:
    """Fill `planes` with ``tables[:, index]``."""
    for feature in range(len(tables)):
        table, out = tables[feature], planes[feature]
        for i in range(len(index)):
            out[i] = table[uint32(index[i])]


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
