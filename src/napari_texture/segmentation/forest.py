"""A forest of randomised oblivious decision trees on 8-bit features.

As in extremely randomised trees [1]_, each split is the best of a few drawn at random. As in ferns
[2]_, all nodes at one depth of a tree ask the same question, so a pixel's leaf is a binary number
that vector instructions work out for many pixels at once.

References
----------
.. [1] Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning 63.
.. [2] Özuysal, Calonder, Lepetit and Fua (2010). Fast keypoint recognition using random ferns.
   IEEE Transactions on Pattern Analysis and Machine Intelligence 32.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import float_kernel, inline, kernel
from .grids import Bytes, Floats
from .training_set import Samples

_DEPTH = 10  # even
_CANDIDATES = 6  # splits drawn at each depth
_JUDGES = 512  # samples on which a tree compares them
_LANES = 4  # classes whose 16-bit votes share a 64-bit word, and so are added at once
_FULL_VOTE = 2**16 - 1
_GROUP = 4  # trees whose votes are added in one pass
_RUN = 2048  # pixels that go through all the trees while their features are in the cache


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees that vote with the classes' shares of a leaf.

    Attributes
    ----------
    features, thresholds : ndarray, shape (n_trees, depth)
        The questions, each "is this feature above this threshold?".
    votes : ndarray of uint16, shape (n_words, n_trees, n_leaves, 4)
        Class k's vote is in word ``k // 4`` and lane ``k % 4``.
    count : int
        The number of classes.
    """

    features: NDArray[np.intp]
    thresholds: Bytes
    votes: NDArray[np.uint16]
    count: int

    @classmethod
    def fit(cls, samples: Samples, count: int, allowed: NDArray[np.intp], trees: int) -> Self:
        """Grow trees for `count` classes that ask about the `allowed` features of pixels."""
        trees += -trees % _GROUP
        columns, classes, weights = (
            np.ascontiguousarray(samples.rows.T),
            samples.classes,
            samples.weights,
        )
        random = np.random.default_rng(0)
        chances = weights / weights.sum(dtype=np.float64)
        tried = random.choice(allowed, (trees, _DEPTH, _CANDIDATES))
        first, second = random.choice(len(classes), (2, *tried.shape), p=chances / chances.sum())
        low, high = columns[tried, first], columns[tried, second]
        cuts = (low + random.random(tried.shape) * (high - low.astype(int))).astype(np.uint8)
        judges = random.integers(len(classes), size=(trees, _JUDGES))

        words = -(-count // _LANES)
        shares = np.zeros((trees, 2**_DEPTH, words * _LANES), np.float32)
        shares[:, 0, :count] = np.bincount(classes, chances, count)
        _grow(
            columns,
            classes.astype(np.uint32),
            (chances * len(classes)).astype(np.float32),
            tried,
            cuts,
            judges,
            np.zeros(len(classes), np.uint32),
            np.zeros_like(shares[0]),
            shares,
        )
        votes = (shares * (_FULL_VOTE // trees)).astype(np.uint16)
        votes = np.moveaxis(votes.reshape(trees, -1, words, _LANES), 2, 0)
        return cls(tried[..., 0].copy(), cuts[..., 0].copy(), np.ascontiguousarray(votes), count)

    def predict(self, columns: Bytes, span: slice = slice(None)) -> Floats:
        """Return the probability of each class for a `span` of the columns."""
        start, stop, _ = span.indices(columns.shape[1])
        shares = np.empty((self.count, stop - start), np.float32)
        packed = self.votes.view(np.uint64)[..., 0]
        leaves, totals = np.empty((_GROUP, _RUN), np.uint16), np.empty(_RUN, np.uint64)
        lanes = totals.view(np.uint16).reshape(_RUN, _LANES)
        _vote(columns, start, self.features, self.thresholds, packed, leaves, totals, lanes, shares)
        return shares


@float_kernel
def _grow(
    columns: Bytes,
    classes: NDArray[np.uint32],
    weights: Floats,
    tried: NDArray[np.intp],
    cuts: Bytes,
    judges: NDArray[np.intp],
    leaves: NDArray[np.uint32],
    counts: Floats,
    shares: Floats,
) -> None:
    """Move the candidate of least Gini impurity to the front at each depth, and fill the leaves.

    After each depth, ``shares[tree, leaf]`` holds the classes' shares of the leaf, in which its
    parent's shares count as one more sample. So an empty leaf votes as its parent.
    """
    flat = counts.reshape(-1)
    width = counts.shape[1]
    for tree in range(len(tried)):
        for i in range(len(leaves)):
            leaves[i] = 0
        for depth in range(tried.shape[1]):
            size, purest = 2 << depth, np.float32(-1)
            for trial in range(tried.shape[2]):
                feature, cut = tried[tree, depth, trial], cuts[tree, depth, trial]
                for i in range(size * width):
                    flat[i] = 0
                for i in judges[tree]:
                    counts[2 * leaves[i] + (columns[feature, i] > cut), classes[i]] += weights[i]
                purity = np.float32(0)
                for leaf in range(size):
                    total, squares = np.float32(1e-9), np.float32(0)
                    for k in range(width):
                        total += counts[leaf, k]
                        squares += counts[leaf, k] * counts[leaf, k]
                    purity += squares / total
                if purity > purest:
                    purest, tried[tree, depth, 0], cuts[tree, depth, 0] = purity, feature, cut

            values, cut = columns[tried[tree, depth, 0]], cuts[tree, depth, 0]
            for i in range(size * width):
                flat[i] = 0
            for i in range(len(leaves)):
                leaves[i] = 2 * leaves[i] + (values[i] > cut)
                counts[leaves[i], classes[i]] += weights[i]
            for leaf in range(size - 1, -1, -1):  # downwards, so that a parent outlives its need
                total = np.float32(1)
                for k in range(width):
                    total += counts[leaf, k]
                for k in range(width):
                    shares[tree, leaf, k] = (counts[leaf, k] + shares[tree, leaf // 2, k]) / total


@kernel
def _vote(
    columns: Bytes,
    start: int,
    features: NDArray[np.intp],
    thresholds: Bytes,
    votes: NDArray[np.uint64],
    leaves: NDArray[np.uint16],
    totals: NDArray[np.uint64],
    lanes: NDArray[np.uint16],
    shares: Floats,
) -> None:
    """Sum the trees' votes. `lanes` is a view of `totals`, in which no lane can overflow."""
    count, size = shares.shape
    for done in range(0, size, _RUN):
        length = min(_RUN, size - done)
        for word in range(len(votes)):
            for i in range(length):
                totals[i] = 0
            for tree in range(len(features)):
                own = leaves[tree % _GROUP, :length]
                _find_leaves(columns, start + done, features[tree], thresholds[tree], own)
                tables = votes[word, tree - tree % _GROUP :]
                for i in range(length if tree % _GROUP == _GROUP - 1 else 0):
                    total = totals[i]
                    for each in range(_GROUP):
                        total += tables[each, leaves[each, i]]
                    totals[i] = total
            for lane in range(min(_LANES, count - _LANES * word)):
                out = shares[_LANES * word + lane, done:]
                for i in range(length):
                    out[i] = lanes[i, lane] * np.float32(1 / _FULL_VOTE)


@inline
def _find_leaves(
    columns: Bytes, start: int, features: NDArray[np.intp], cuts: Bytes, leaves: NDArray[np.uint16]
) -> None:
    """Answer a tree's questions for the pixels from `start` on, two in each pass."""
    for i in range(len(leaves)):
        leaves[i] = 0
    for depth in range(0, len(features), 2):
        first, second = columns[features[depth], start:], columns[features[depth + 1], start:]
        first_cut, second_cut = cuts[depth], cuts[depth + 1]
        for i in range(len(leaves)):
            leaves[i] = 4 * leaves[i] + 2 * (first[i] > first_cut) + (second[i] > second_cut)
