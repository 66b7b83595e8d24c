"""Estimating uneven lighting."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from .smoothing import Known

_DEGREE = 4
_SAMPLES = 20_000
_ROUNDS = 3
_SPREAD = 3  # times the median misfit is never taken for an edge


class Shading(NamedTuple):
    """A polynomial over a whole image of `shape`, as `coefficients` of Legendre's on each axis."""

    coefficients: NDArray[np.float32]
    shape: tuple[int, ...]

    def at(self, positions: Sequence[NDArray[np.intp]]) -> NDArray[np.float32]:
        """Return its values on the grid of these positions along each axis."""
        surface = self.coefficients
        for basis in _bases(self.shape, positions):
            surface = np.tensordot(surface, basis.astype(np.float32), (0, 1))
        return surface


def fit_shading(
    grey: NDArray[Any],
    known: Known,
    edge: float,
    positions: Sequence[NDArray[np.intp]],
    shape: tuple[int, ...],
) -> Shading:
    """Return the polynomial whose slopes best fit the image's, where those are no edges.

    A fit to the grey levels would sag towards large particles. Their slopes, though, are those
    of the ground, but for the steps above `edge`, which are left out. `grey` holds the pixels at
    `positions` of an image of `shape`.
    """
    bases = _bases(shape, positions)
    counts = [basis.shape[1] for basis in bases]
    terms = np.array([term for term in np.ndindex(*counts) if sum(term) <= _DEGREE])

    def design(pixels: NDArray[Any]) -> NDArray[Any]:
        factors = zip(bases, pixels, terms.T, strict=True)
        return np.prod([basis[:, term][position] for basis, position, term in factors], axis=0)

    rng = np.random.default_rng(0)
    last = np.array(grey.shape)[:, np.newaxis] - 1
    start = rng.integers(last + 1, size=(grey.ndim, _SAMPLES))
    stop = np.minimum(
        start + np.eye(grey.ndim, dtype=int)[:, np.arange(_SAMPLES) % grey.ndim], last
    )
    slopes, steps = design(stop) - design(start), grey[tuple(stop)] - grey[tuple(start)]
    usable = True if known is None else known[tuple(start)] & known[tuple(stop)]
    fitted = np.zeros(len(terms))
    for _ in range(_ROUNDS):
        misfit = np.abs(steps - slopes @ fitted)
        gentle = usable & (misfit < max(edge, _SPREAD * float(np.median(misfit))))
        fitted = np.linalg.lstsq(
            slopes[gentle].T @ slopes[gentle], slopes[gentle].T @ steps[gentle]
        )[0]

    coefficients = np.zeros(counts, np.float32)
    coefficients[tuple(terms.T)] = fitted
    return Shading(coefficients, shape)


def _bases(shape: tuple[int, ...], positions: Sequence[NDArray[np.intp]]) -> list[NDArray[Any]]:
    return [
        legvander(np.linspace(-1, 1, length)[at], min(_DEGREE, length // 16))
        for length, at in zip(shape, positions, strict=True)
    ]
