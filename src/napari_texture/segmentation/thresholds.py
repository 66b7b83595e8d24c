"""Thresholds between the classes that grey level or colour alone tells apart.

The ensemble's other members judge a pixel by its surroundings too, so they widen a clear line, or
miss it where it crosses another ground. Where a threshold is plainly right, it outvotes them, and
puts the boundary halfway between the two levels.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .grids import Bytes, Floats
from .training_set import Samples

# Deviations between two classes' means, from which a threshold counts and at which it counts fully.
# Strokes show too little of a class's spread for a lower one: 3.5 costs real images a point of IoU.
_SEPARATIONS = (5, 7)
_ODDS_AT_MEAN = 10.0  # log odds; more than the other members can have together
_SHRINKAGE = 0.1
_LEAST_NOISE = 4  # levels of 255


@dataclass(frozen=True, eq=False)
class Thresholds:
    """Fisher's linear discriminant for each pair of classes that lie far apart.

    Attributes
    ----------
    features : ndarray of int
        The features of a pixel's profile that are used.
    pairs : ndarray of int, shape (n_pairs, 2)
    weights : ndarray, shape (n_pairs, n_features)
    offsets : ndarray, shape (n_pairs,)
        With `weights`, they give the log odds of a pair's first class against its second.
    count : int
        The number of classes.
    """

    features: NDArray[np.intp]
    pairs: NDArray[np.intp]
    weights: Floats
    offsets: Floats
    count: int

    @classmethod
    def fit(cls, samples: Samples, count: int, features: NDArray[np.intp]) -> Self:
        """Find the pairs among `count` classes that these `features` separate clearly."""
        rows = samples.rows[:, features].astype(float)
        groups = {k: rows[samples.classes == k] for k in np.unique(samples.classes)}
        means = {k: own.mean(axis=0) for k, own in groups.items()}
        spreads = {k: (own - means[k]).T @ (own - means[k]) / len(own) for k, own in groups.items()}
        pairs, weights, offsets = [], [], []
        for a, b in combinations(groups, 2):
            within, gap = (spreads[a] + spreads[b]) / 2, means[a] - means[b]
            within += np.diag(_SHRINKAGE * np.diag(within) + _LEAST_NOISE**2)
            normal = np.linalg.solve(within, gap)
            if odds := np.interp(np.sqrt(normal @ gap), _SEPARATIONS, (0, _ODDS_AT_MEAN)):
                pairs.append((a, b))
                weights.append(normal * 2 * odds / (normal @ gap))
                offsets.append(-weights[-1] @ (means[a] + means[b]) / 2)
        arrays = (
            np.array(weights, np.float32).reshape(len(pairs), len(features)),
            np.array(offsets, np.float32),
        )
        return cls(features, np.array(pairs, np.intp), *arrays, count)

    def scores(self, columns: Bytes, span: slice) -> Floats | float:
        """Return each class's worst log odds against another, up to 0, in a `span` of pixels."""
        if not len(self.pairs):
            return 0.0
        values = columns[self.features, span].astype(np.float32)
        scores = np.zeros((self.count, values.shape[1]), np.float32)
        for (a, b), weights, offset in zip(self.pairs, self.weights, self.offsets, strict=True):
            odds = weights @ values + offset
            np.minimum(scores[a], odds, out=scores[a])
            np.minimum(scores[b], -odds, out=scores[b])
        return scores
