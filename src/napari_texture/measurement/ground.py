"""Finding the ground on which particles lie: its level under uneven lighting, and its roughness.

The ground need not be most of an image, nor its darkest or brightest part. What tells it is that
outlines bend around particles: above its level, level lines are convex towards the bright side,
and below it towards the dark side. Several robust polynomial fits compete on that.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from .._core.blas import serial_blas
from .._core.convolution import IDENTITY, box_extreme, box_mean, correlate
from .._core.threads import together
from .smoothing import Known, quantiles, smooth

Floats = NDArray[np.float64]

_DEGREE, _FIRST_DEGREE = 8, 4  # of the last fit, and of those that compete
_SAMPLES = 6000
_QUANTILES = (0.04, 0.5, 0.96)  # from which fits start
_ROUNDS = 16
_UNEVEN = 2  # lighting that varies by this many times the roughness gets the last fit
_INLYING, _INLYING_RMS = 2.2, 0.918  # deviations, and the root mean square of a normal within them
_STIFFNESS = 0.002  # of the samples; holds the polynomial where no ground shows
_SMOOTHING = 1.5  # pixels, before curvature is taken
_WIDEST_EDGE = 21  # pixels, in a small image
_LEAST_SHARE, _LEVEL, _FOR_LEVEL = 0.03, 0.25, 0.35  # a mode so large and narrow agrees more
_SURROUNDING, _CONTRARY = 1.3, -0.7  # so much more of it at the border, it is ground all the same
_MODE, _FLATNESS = 0.05, 0.1  # their weights in a fit's merit, beside an agreement of -1 to 1


class Ground(NamedTuple):
    """A polynomial over a whole image of `shape`, as `coefficients` of Legendre's on each axis.

    Its `roughness` is the standard deviation of the ground's pixels about it.
    """

    coefficients: NDArray[np.float32]
    shape: tuple[int, ...]
    roughness: float

    def at(self, positions: Sequence[NDArray[np.intp]]) -> NDArray[np.float32]:
        """Return its values on the grid of these positions along each axis."""
        surface = self.coefficients
        for basis in _bases(self.shape, positions):
            surface = np.tensordot(surface, basis.astype(np.float32), (0, 1))
        return surface

    @classmethod
    def fit(
        cls,
        grey: NDArray[Any],
        known: Known,
        smoothest: float,
        positions: Sequence[NDArray[np.intp]],
        shape: tuple[int, ...],
        is_clear: bool,
    ) -> Self:
        """Fit it to `grey`, which holds the pixels at `positions` of an image of `shape`.

        No ground is taken to be less rough than `smoothest`. If the image's edges stand out of its
        noise, as `is_clear` says, the ground may be just the gaps between particles that fill it.
        """
        bases = _bases(shape, positions)
        counts = [basis.shape[1] for basis in bases]
        terms = np.array(sorted((t for t in np.ndindex(*counts) if sum(t) <= _DEGREE), key=sum))
        first = sum(sum(term) <= _FIRST_DEGREE for term in terms.tolist())
        coefficients = np.zeros(counts, np.float32)
        usable = np.arange(grey.size) if known is None else np.flatnonzero(known)
        if not usable.size:
            return cls(coefficients, shape, smoothest)

        def design(pixels: NDArray[Any], terms: NDArray[Any]) -> Floats:
            factors = zip(bases, np.unravel_index(pixels, grey.shape), terms.T, strict=True)
            return reduce(np.multiply, (basis.T[term].take(at, 1) for basis, at, term in factors)).T

        pixels = np.random.default_rng(0).choice(usable, _SAMPLES)
        matrix, values = design(pixels, terms[:first]), grey.ravel()[pixels].astype(float)
        with serial_blas():
            (on_edges, levels, bends), fits = together(
                lambda: _bends(grey, known), lambda: _candidates(matrix, values, smoothest)
            )
        edge_matrix, spread = design(on_edges, terms[:first]), max(levels.std(), smoothest)
        is_unclipped = (values > values.min() + smoothest) & (values < values.max() - smoothest)

        is_unclipped |= is_unclipped.mean() < 0.5  # a drawing's ground is its darkest value

        place = np.transpose(np.unravel_index(pixels, grey.shape)) / grey.shape
        is_outer = 1.0 * (np.abs(place[:, -2:] - 0.5).max(axis=1) > 0.45)

        def merit(fit: tuple[Floats, float]) -> float:
            heights = (levels - edge_matrix @ fit[0]) / fit[1]
            surface = matrix @ fit[0]
            is_near = is_unclipped & (np.abs(values - surface) < fit[1])
            share = is_near.mean()
            mode = (share + 0.01) * max(share / fit[1] * spread, 1)  # large and sharp
            agreement = float(bends @ np.clip(heights / 2, -1, 1))
            # Pockets in a dense agglomerate look like dark particles, but all have one level.
            is_level = share > _LEAST_SHARE and fit[1] < _LEVEL * spread and fit[0][1:].any()
            surrounds = is_near @ is_outer > _SURROUNDING * share * is_outer.sum()
            if is_level and surrounds and agreement > _CONTRARY:
                agreement = 1
            agreement = min(agreement + _FOR_LEVEL * bool(is_level and agreement > 0), 1)
            return agreement + _MODE * np.log(mode) - _FLATNESS * surface.std() / spread

        with serial_blas():
            best, roughness = max(fits, key=merit)
            misfit = (values - matrix @ best) / roughness
            if is_clear and _is_all_texture(misfit, (levels - edge_matrix @ best) / roughness):
                best, roughness = fits[
                    -1 if np.mean(misfit**3) > 0 else -2
                ]  # the gaps are the tail
            fitted = np.pad(best, (0, len(terms) - first))
            if (matrix @ best).std() > _UNEVEN * roughness:
                finer = _mode_fit(design(pixels, terms), values, fitted, smoothest, 3 * roughness)
                fitted, roughness = finer if finer[1] <= roughness else (fitted, roughness)
        coefficients[tuple(terms.T)] = fitted
        return cls(coefficients, shape, roughness)


def _candidates(matrix: Floats, values: Floats, smoothest: float) -> list[tuple[Floats, float]]:
    """Return the fits that compete, with their roughness. The last two are the extreme levels."""
    flat = [np.eye(matrix.shape[1])[0] * level for level in quantiles(values, _QUANTILES)]
    bent = [_quantile_fit(matrix, values, q, smoothest) for q in _QUANTILES]
    fits = [_mode_fit(matrix, values, start, smoothest) for start in flat + bent]
    # Between particles that fill the image, the ground is no mode.
    return fits + [(start, smoothest) for start in flat[::2]]


def _is_all_texture(heights: Floats, on_edges: Floats) -> bool:
    """Tell from heights, in deviations, whether nothing stands out of a supposed ground."""
    outlying = [np.mean(np.abs(own) > 2.5) for own in (heights, on_edges)]
    return bool(outlying[0] < 0.03 and outlying[1] < 0.1 and np.abs(heights).max() < 4.5)


def _bends(grey: NDArray[Any], known: Known) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Draw pixels by their squared gradient. Return them, their levels and their votes.

    A vote is positive where the level line bends around the bright side.
    """
    smoothed = smooth(grey, known, _SMOOTHING)
    slopes = [_difference(smoothed, axis) for axis in range(grey.ndim)]
    weight = reduce(np.add, map(np.square, slopes))
    length = np.sqrt(weight) + 1e-12
    bend = reduce(np.add, (_difference(s / length, axis) for axis, s in enumerate(slopes)))
    if known is not None:
        weight *= box_extreme(np.minimum, known, 5)
    running = np.cumsum(weight, dtype=float)
    count = 4 * _SAMPLES
    pixels = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    levels, votes = smoothed.ravel()[pixels], -np.sign(bend.ravel()[pixels])
    side = max(_WIDEST_EDGE, max(grey.shape) // 8)
    step = side // _WIDEST_EDGE | 1  # so wide a mean is taken in two stages, on a coarser grid
    coarse = (box_mean(slope, step)[(slice(None, None, step),) * grey.ndim] for slope in slopes)
    cells = tuple(at // step for at in np.unravel_index(pixels, grey.shape))
    wide = sum(box_mean(slope, side // step | 1)[cells] ** 2 for slope in coarse)
    votes *= np.ravel(weight)[pixels] > 2 * wide  # lighting is as steep from afar, and has no vote
    by_level = np.histogram(levels.astype(float), 16, weights=votes)[0]
    return pixels, levels, votes / max(np.abs(by_level).sum(), 0.05 * count)


def _difference(values: NDArray[Any], axis: int) -> NDArray[np.float32]:
    return correlate(values, [(-1, 0, 1) if n == axis else IDENTITY for n in range(values.ndim)])


def _quantile_fit(matrix: Floats, values: Floats, quantile: float, tolerance: float) -> Floats:
    """Return the quantile regression, by iteratively reweighted least squares."""
    fitted, weights, misfit = np.zeros(matrix.shape[1]), np.ones(len(values)), values
    single = matrix.astype(np.float32)  # precise enough for the length of a step
    for _ in range(_ROUNDS):
        weights /= weights.mean()
        # For so small a result, `@` would hold the GIL.
        normal = np.dot(single.T * weights.astype(np.float32), single)
        fitted += _step(normal, (weights * misfit) @ matrix)
        misfit = values - matrix @ fitted
        weights = np.abs(quantile - (misfit <= 0)) / (np.abs(misfit) + tolerance)
    return fitted


def _mode_fit(
    matrix: Floats, values: Floats, start: Floats, smoothest: float, deviation: float = 0.0
) -> tuple[Floats, float]:
    """Fit the values near `start`, and widen "near" for as long as they do not thin out."""
    fitted, near = start.copy(), np.zeros(len(values), bool)
    deviation = max(*quantiles(np.abs(values - matrix @ start), [0.05]), smoothest, deviation)
    normal = np.zeros((len(start), len(start)))
    for _ in range(_ROUNDS):
        misfit = values - matrix @ fitted
        near, before = np.abs(misfit) < _INLYING * deviation, near
        changed = np.flatnonzero(near != before)  # soon there are few
        rows = matrix.T.take(changed, axis=1)
        normal += (rows * (2.0 * near[changed] - 1)) @ rows.T
        misfit *= near
        fitted += _step(normal, misfit @ matrix)
        spread = np.sqrt(misfit @ misfit / (np.count_nonzero(near) or 1))
        deviation = max(float(spread) / _INLYING_RMS, smoothest)
    return fitted, deviation


def _step(normal: NDArray[Any], moments: Floats) -> NDArray[Any]:
    """Solve the damped normal equations of a weighted least squares."""
    return np.linalg.solve(normal + _STIFFNESS * _SAMPLES * np.eye(len(normal)), moments)


def _bases(shape: tuple[int, ...], positions: Sequence[NDArray[np.intp]]) -> list[NDArray[Any]]:
    return [
        legvander(np.linspace(-1, 1, length)[at], min(_DEGREE, length // 16))
        for length, at in zip(shape, positions, strict=True)
    ]
