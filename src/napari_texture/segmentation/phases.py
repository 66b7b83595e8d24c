"""Finding interleaved phases without examples, by their tone or by their roughness.

A phase has no compact region by which to know it. But if an image is made of phases, one of these
two features falls into groups more clearly than a normal distribution would.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq

from .profiles import Role
from .strokes import NONE, Classes
from .training_set import Samples, TrainingSet, stratified

CLEAR = 0.7
"""The separability from which there are two phases. A normal distribution has 2 / pi, or 0.64."""

_MOST_PHASES = 5  # that are found unasked
_BETTER = 1.5  # a further phase must be by this much tighter than an even spread would make it


class Phases(NamedTuple):
    """A feature of the valid cells, and the share of its variance between its two best groups."""

    values: NDArray[np.float64]
    separability: float

    @classmethod
    def of(cls, data: TrainingSet) -> "Phases":
        """Return the tone, unless the roughness shows two phases clearly, and more clearly."""
        tones, roughness = (
            data.profiles[data.roles == role][:, data.cells.valid].astype(float)
            for role in (Role.TONE, Role.ROUGHNESS)
        )
        tone, texture = (
            cls(values, 1 - _unexplained(values, 2))
            for values in (_first_component(tones), roughness.sum(axis=0))
        )
        return texture if texture.separability > max(CLEAR, tone.separability) else tone

    def number(self) -> int:
        """Return how many phases the feature shows."""
        if self.separability < CLEAR:
            return 1
        # An even spread in k groups leaves 1 / k**2 of its variance.
        return min(
            range(2, _MOST_PHASES + 1),
            key=lambda k: (_unexplained(self.values, k) + 1e-3) * k**2 * _BETTER**k,
        )

    def classes(self, count: int, data: TrainingSet) -> Classes:
        """Return the group of each cell, of which there are `count` at most."""
        found = np.full(data.cells.valid.shape, NONE)
        found[data.cells.valid] = _groups(self.values, count)[0] if count > 1 else 0
        return found


def as_strokes(found: Classes, data: TrainingSet) -> TrainingSet:
    """Return the training set with samples of the classes `found`, as if they had been painted."""
    chosen, weights = stratified(found.ravel())
    cells = Samples.of(data.cells, found, most=500)
    pixels = Samples(data.columns[:, chosen].T, found.ravel()[chosen], weights)
    return replace(data, cell_samples=cells, pixel_samples=pixels, strokes=0 * cells.classes + NONE)


def _first_component(features: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = features - features.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred @ centred.T)[1][:, -1:].sum(axis=1) @ centred


def _groups(values: NDArray[np.float64], count: int) -> tuple[Classes, NDArray[np.float64]]:
    """Return the group of each value by k-means, and its distance from the group's centre."""
    starts = np.linspace(np.quantile(values, 0.02), np.quantile(values, 0.98), count)
    centres, _ = kmeans(values[:, np.newaxis], starts[:, np.newaxis], thresh=1e-4 * values.std())
    groups, distances = vq(values[:, np.newaxis], centres)
    return groups, distances


def _unexplained(values: NDArray[np.float64], count: int) -> float:
    """Return the share of the variance that lies within `count` groups."""
    variance = values.var()
    return float(np.square(_groups(values, count)[1]).mean() / variance) if variance > 1e-9 else 1.0
