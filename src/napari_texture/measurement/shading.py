"""Estimating uneven lighting."""

from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

_DEGREE = 4
_SAMPLES = 20_000
_ROUNDS = 3
_SPREAD = 3  # times the median misfit is never taken for an edge


def shading(grey: NDArray[Any], known: NDArray[np.bool_] | None, edge: float) -> NDArray[Any]:
    """Return the polynomial whose slopes best fit the image's, where those are no edges.

    A fit to the grey levels would sag towards large particles. Their slopes, though, are those
    of the ground, but for the steps above `edge`, which are left out.
    """
    degrees = [min(_DEGREE, length // 16) for length in grey.shape]
    bases = [legvander(np.linspace(-1, 1, n), d) for n, d in zip(grey.shape, degrees, strict=True)]
    terms = np.array([t for t in product(*(range(d + 1) for d in degrees)) if sum(t) <= _DEGREE])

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

    surface = np.zeros([degree + 1 for degree in degrees], np.float32)
    surface[tuple(terms.T)] = fitted
    for basis in bases:
        surface = np.tensordot(surface, basis.astype(np.float32), (0, 1))
    return surface
