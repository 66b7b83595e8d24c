"""Finding the ground on which particles lie: its level under uneven lighting, and its roughness.

The ground need not be most of an image, nor its darkest or brightest part. What tells it is that
outlines bend around particles: above its level, level lines are convex towards the bright side,
and below it towards the dark side. Several robust polynomial fits compete on that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy import ndimage

from .._core.blas import serial_blas
from .smoothing import Known, smooth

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
            return np.prod([basis[:, term][at] for basis, at, term in factors], axis=0)

        pixels = np.random.default_rng(0).choice(usable, _SAMPLES)
        matrix, values = design(pixels, terms[:first]), grey.ravel()[pixels].astype(float)
        on_edges, levels, bends = _bends(grey, known)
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
            flat = [np.eye(first)[0] * level for level in np.quantile(values, _QUANTILES)]
            bent = [_quantile_fit(matrix, values, q, smoothest) for q in _QUANTILES]
            fits = [_mode_fit(matrix, values, start, smoothest) for start in flat + bent]
            # Between particles that fill the image, the ground is no mode.
            fits += [(start, smoothest) for start in flat[::2]]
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


def _is_all_texture(heights: Floats, on_edges: Floats) -> bool:
    """Tell from heights, in deviations, whether nothing stands out of a supposed ground."""
    outlying = [np.mean(np.abs(own) > 2.5) for own in (heights, on_edges)]
    return bool(outlying[0] < 0.03 and outlying[1] < 0.1 and np.abs(heights).max() < 4.5)


def _bends(grey: NDArray[Any], known: Known) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Draw pixels by their squared gradient. Return them, their levels and their votes.

    A vote is positive where the level line bends around the bright side.
    """
    smoothed = smooth(grey, known, _SMOOTHING)
    slopes = [ndimage.correlate1d(smoothed, [-1, 0, 1], axis) for axis in range(grey.ndim)]
    weight = sum(slope**2 for slope in slopes)
    length = np.sqrt(weight) + 1e-12
    bend = -sum(ndimage.correlate1d(s / length, [-1, 0, 1], axis) for axis, s in enumerate(slopes))
    if known is not None:
        weight *= ndimage.minimum_filter(known, 5)
    running = np.cumsum(weight, dtype=float)
    count = 4 * _SAMPLES
    pixels = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    levels, votes = smoothed.ravel()[pixels], np.sign(np.ravel(bend)[pixels])
    side = max(_WIDEST_EDGE, max(grey.shape) // 8)
    wide = sum(ndimage.uniform_filter(slope, side).ravel()[pixels] ** 2 for slope in slopes)
    votes *= np.ravel(weight)[pixels] > 2 * wide  # lighting is as steep from afar, and has no vote
    by_level = np.histogram(levels.astype(float), 16, weights=votes)[0]
    return pixels, levels, votes / max(np.abs(by_level).sum(), 0.05 * count)


def _quantile_fit(matrix: Floats, values: Floats, quantile: float, tolerance: float) -> Floats:
    """Return the quantile regression, by iteratively reweighted least squares."""
    fitted, weights = np.zeros(matrix.shape[1]), np.ones(len(values))
    for _ in range(_ROUNDS):
        fitted += _step(matrix, values - matrix @ fitted, weights / weights.mean())
        misfit = values - matrix @ fitted
        weights = np.where(misfit > 0, quantile, 1 - quantile) / (np.abs(misfit) + tolerance)
    return fitted


def _mode_fit(
    matrix: Floats, values: Floats, start: Floats, smoothest: float, deviation: float = 0.0
) -> tuple[Floats, float]:
    """Fit the values near `start`, and widen "near" for as long as they do not thin out."""
    fitted = start.copy()
    deviation = max(float(np.quantile(np.abs(values - matrix @ start), 0.05)), smoothest, deviation)
    for _ in range(_ROUNDS):
        misfit = values - matrix @ fitted
        near = np.abs(misfit) < _INLYING * deviation
        fitted += _step(matrix[near], misfit[near], np.ones(near.sum()))
        spread = np.sqrt(np.sum(misfit[near] ** 2) / max(near.sum(), 1))
        deviation = max(float(spread) / _INLYING_RMS, smoothest)
    return fitted, deviation


def _step(matrix: Floats, misfit: Floats, weights: Floats) -> NDArray[Any]:
    weighted = matrix.T * weights
    damping = _STIFFNESS * _SAMPLES * np.eye(len(weighted))
    return np.linalg.solve(weighted @ matrix + damping, weighted @ misfit)


def _bases(shape: tuple[int, ...], positions: Sequence[NDArray[np.intp]]) -> list[NDArray[Any]]:
    return [
        legvander(np.linspace(-1, 1, length)[at], min(_DEGREE, length // 16))
        for length, at in zip(shape, positions, strict=True)
    ]
