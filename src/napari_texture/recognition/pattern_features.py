"""The default descriptor's local patterns: rotation invariants of a pixel's neighbourhood.

The grey levels on a ring around a pixel are expanded in circular harmonics. Turning the image by
an angle turns the phase of harmonic ``k`` by ``k`` times that angle, so magnitudes, and products
whose orders cancel, do not depend on it. Volumes are read in the planes of their last two axes.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .layout import OCTAVES, Singles
from .pooling import PixelSample, matrix_root, moments

Complex = NDArray[np.complex64]

_RINGS = ((1.2, 0.5), (1.75, 0.62))  # radius and thickness of the two rings of the first octave
_OFFSETS = np.array([(y, x) for y in range(-3, 4) for x in range(-3, 4) if 0 < y * y + x * x <= 10])
_ORDERS = 5
_TINY = 1e-7


def pattern_tables(
    levels: list[Singles], aspect: float, deviation: float, sample: PixelSample
) -> Singles:
    """Summarise the local patterns of each octave of a `scale_space`, in each half.

    They are pooled by area, and again by contrast, which brings out sparse marks on a plain ground.
    """
    harmonics, coverage = _harmonics(levels, aspect, sample.pixels)
    harmonics /= deviation
    rings = _Rings(harmonics)
    weights = coverage[1:].repeat(len(_RINGS), axis=0) ** 4 + _TINY
    weights /= weights.sum(axis=-1, keepdims=True)
    split = len(sample.pixels) // 2
    rows = []
    for row in range(OCTAVES):
        inner = slice(2 * row, 2 * row + 2)
        outer = slice(2 * row + 2, 2 * row + 4)
        features = _features(rings, inner, outer, weights[inner])
        energy = rings.energy[inner] + rings.energy[outer]
        by_contrast = weights[inner] * (energy / energy.mean(axis=-1, keepdims=True))
        pooled = [moments(features, w, split).sum(axis=1) for w in (weights[inner], by_contrast)]
        order = _directional_order(rings, inner, outer, weights[inner], split)
        rows.append(np.hstack([*map(matrix_root, pooled), order]))
    return np.stack(rows, axis=1)


class _Rings:
    """The harmonics of the rings around pixels, as arrays of shape (order, ring, pixel)."""

    def __init__(self, harmonics: Complex) -> None:
        self.laplacian = harmonics[0].real
        self.magnitude = np.abs(harmonics) + _TINY
        self.phase = harmonics * (1 / self.magnitude)
        self.energy = self.laplacian**2 + 2 * (self.magnitude[1:] ** 2).sum(axis=0)
        self.axis = self.phase[1] ** 2  # of the gradient, whatever its sign


def _features(rings: _Rings, inner: slice, outer: slice, weights: Singles) -> Singles:
    """Measure rings, those twice as large, and how they lie to each other, in local contrast.

    The constants bring every feature to about -1..1.
    """
    energy = rings.energy[inner] + rings.energy[outer]
    energy_mean = (energy * weights).sum(axis=-1, keepdims=True)
    gain = 1 / np.sqrt(energy + 0.05 * energy_mean)
    features = [0.4 * np.log(energy / energy_mean + 0.05)]
    p, q = rings.phase[:, inner], rings.phase[:, outer]
    m, n = rings.magnitude[:, inner] * gain, rings.magnitude[:, outer] * gain
    for ring, phase, size in ((inner, p, m), (outer, q, n)):
        features += [rings.laplacian[ring] * gain, 2 * size[1], 3 * size[2], 4 * size[3]]
        features += [
            3 * size[2] * _agreement(phase[2], rings.axis[ring]),
            4 * size[3] * _agreement(phase[3], phase[1] * phase[2]),
            5 * size[4] * _agreement(phase[4], phase[2] ** 2),
        ]
    axis, outer_axis = rings.axis[inner], rings.axis[outer]
    edges = np.sqrt(m[1] * n[1])
    grain = (axis * m[1]).sum(axis=-1, keepdims=True) / m[1].sum(axis=-1, keepdims=True)
    features += [
        2 * edges * _agreement(p[1], q[1]),
        2 * edges * _agreement(axis, outer_axis),
        3 * np.sqrt(m[2] * n[2]) * _agreement(p[2], q[2]),
        2.5 * np.sqrt(m[1] * n[2]) * _agreement(axis, q[2]),
        2.5 * np.sqrt(m[2] * n[1]) * _agreement(p[2], outer_axis),
        2 * m[1] * _agreement(axis, grain / np.sqrt(np.abs(grain) + 0.05)),
    ]
    return np.stack(features, axis=1)


def _directional_order(
    rings: _Rings, inner: slice, outer: slice, weights: Singles, split: int
) -> Singles:
    """Return the energy of the rings, and how strongly their directions have 2- to 8-fold order."""

    def total(values: NDArray[np.inexact]) -> NDArray[np.inexact]:
        return np.stack([values[..., :split].sum(axis=-1), values[..., split:].sum(axis=-1)])

    fine, coarse = (total(rings.energy[ring] * weights) + _TINY**2 for ring in (inner, outer))
    columns = [
        0.075 * np.log(fine / coarse),
        0.075 * np.log(fine / (total(weights) + _TINY) + 1e-4),
    ]
    axes = np.stack([rings.axis[inner], rings.axis[outer], rings.phase[2, inner]])
    votes = np.stack(
        [rings.magnitude[1, inner], rings.magnitude[1, outer], rings.magnitude[2, inner]]
    )
    votes = votes * weights
    all_votes = total(votes) + _TINY**2
    for _ in range(4):
        votes = votes * axes
        edge, outer_edge, line = (total(votes) / all_votes).swapaxes(0, 1)
        shared = _agreement(edge, outer_edge) / np.sqrt(np.abs(edge * outer_edge) + _TINY)
        columns += [0.3 * np.abs(edge), 0.3 * shared, 0.3 * np.abs(line)]
    return np.stack(columns, axis=1).mean(axis=-1)


def _agreement(first: Complex, second: Complex) -> Singles:
    return (first * second.conj()).real


def _harmonics(
    levels: list[Singles], aspect: float, pixels: NDArray[np.intp]
) -> tuple[Complex, Singles]:
    """Return the harmonics at `pixels`, and for each octave the share of valid neighbours."""
    places = np.stack(np.unravel_index(pixels, levels[0].shape), axis=1)
    filters = _filters(aspect)
    patches = np.empty((len(pixels), len(_OFFSETS)), np.float32)
    harmonics = np.empty((_ORDERS, OCTAVES + 1, len(_RINGS), len(pixels)), np.complex64)
    coverage = np.empty((OCTAVES + 1, len(pixels)), np.float32)
    for octave in range(OCTAVES + 1):
        _gather(levels[octave], places, _OFFSETS * 2**octave, patches, coverage[octave])
        responses = (patches @ filters).view(np.complex64)
        harmonics[:, octave] = responses.T.reshape(_ORDERS, len(_RINGS), -1)
    return harmonics.reshape(_ORDERS, -1, len(pixels)), coverage


@lru_cache(maxsize=8)
def _filters(aspect: float) -> Singles:
    """Return a real and an imaginary column for each order and ring, and a row for each offset.

    A ring is round in space, on pixels `aspect` times as high as they are wide.
    """
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    circle = np.stack([np.sin(angles) / aspect**0.5, np.cos(angles) * aspect**0.5], axis=1)
    filters = np.empty((len(_OFFSETS), _ORDERS, len(_RINGS)), np.complex64)
    for ring, (radius, thickness) in enumerate(_RINGS):
        squares = ((_OFFSETS[:, np.newaxis] - radius * circle) ** 2).sum(axis=-1)
        taps = np.exp(-squares / (2 * thickness**2)) / (2 * np.pi * thickness**2 * len(angles))
        filters[..., ring] = taps @ np.exp(1j * np.outer(angles, range(_ORDERS)))
    # The larger ring is compared with a centre as blurred as itself.
    centre = np.exp(-(_OFFSETS**2).sum(axis=1) / (2 * _RINGS[1][1] ** 2))
    filters[:, 0, 1] -= centre / (centre.sum() + 1)
    return filters.reshape(len(_OFFSETS), -1).view(np.float32)


@kernel
def _gather(
    planes: Singles,
    places: NDArray[np.intp],
    offsets: NDArray[np.intp],
    patches: Singles,
    coverage: Singles,
) -> None:
    """Fill in the differences from each place to its neighbours; 0 for a missing neighbour."""
    _, height, width = planes.shape
    for i in range(len(places)):
        plane, y, x = planes[places[i, 0]], places[i, 1], places[i, 2]
        centre, found = plane[y, x], 0
        for k in range(len(offsets)):
            row, column = np.uint64(y + offsets[k, 0]), np.uint64(x + offsets[k, 1])
            patches[i, k] = 0
            if row < np.uint64(height) and column < np.uint64(width):
                step = plane[row, column] - centre
                if step == step:
                    patches[i, k] = step
                    found += 1
        coverage[i] = found / len(offsets)
