"""Drawing the points of a point check: a stratified random sample of a segmentation's pixels.

A stratum is a class of the segmentation and a band of its confidence. Unsure strata get more points
for their area (Neyman's allocation). Within a stratum the points are spread evenly over the images
and their rows, as the grid of a plain point count is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from .._core.progress import Progress, in_turn, portion, silent

PERCENT = 100
# The confidence, in percent, from which each band but the first starts, and the standard deviation
# of an answer that is expected in each. Chosen on micrographs of steel, nuclei, glands and cracks.
_BANDS = (70, 90, 97)
_DEVIATIONS = (0.5, 0.4, 0.25, 0.15)


class Rated(NamedTuple):
    """Labels, and the probability of each in percent: at least 1, or 0 if it does not count."""

    labels: NDArray[Any]
    confidence: NDArray[np.uint8]

    @classmethod
    def of(cls, result: Any) -> "Rated":
        """Read a `Segmentation`. What has a confidence already is taken as it is."""
        if hasattr(result, "confidence"):
            return cls(result.labels, result.confidence)
        if not hasattr(result, "probabilities"):
            raise TypeError(
                "A point check needs results of Segmenter.segment, which have probabilities, "
                f"not {type(result).__name__}."
            )
        labels, given = result.labels, np.zeros(result.labels.shape, np.float32)
        for label, chances in zip(result.classes, result.probabilities, strict=True):
            np.copyto(given, chances, where=labels == label)
        counts = (labels > 0) | (given > 0)
        return cls(labels, np.rint(PERCENT * given).clip(counts, PERCENT).astype(np.uint8))

    def strata(self) -> NDArray[np.signedinteger]:
        """Return the stratum of each pixel in turn; -1 for one that does not count."""
        count = len(_DEVIATIONS)
        small = np.min_scalar_type(-count * (int(self.labels.max(initial=0)) + 1))
        strata = self.labels.astype(np.promote_types(small, np.int16)) * count
        for start in _BANDS:
            strata += self.confidence >= start
        strata[self.confidence == 0] = -1
        return strata.ravel()


@dataclass(frozen=True, eq=False)
class PointSample:
    """Points in the order in which they are asked. However many are, they form a sample.

    Attributes
    ----------
    labels, areas : ndarray of int
        The class that the segmentation gave to each stratum, and the number of its pixels.
    strata, images : ndarray of int
        The stratum and the image of each point.
    positions : ndarray of int, shape (n_points, ndim)
    """

    labels: NDArray[np.int64]
    areas: NDArray[np.int64]
    strata: NDArray[np.int64]
    images: NDArray[np.int64]
    positions: NDArray[np.int64]

    @classmethod
    def draw(
        cls, results: Sequence[Any], count: int, seed: int | None, progress: Progress = silent
    ) -> Self:
        """Draw `count` points. Each result is read twice, and only one is held at a time."""
        codes, table, ndim = _count_strata(results, portion(progress, 0, 0.5))
        labels, bands = np.divmod(codes.astype(np.int64), len(_DEVIATIONS))
        areas = table.sum(axis=0)
        strata = _allocate(areas * np.take(_DEVIATIONS, bands), count)

        random, ends = np.random.default_rng(seed), table.cumsum(axis=0)
        images, ranks = np.empty((2, count), np.int64)
        for stratum in np.unique(strata):
            own = strata == stratum
            # Each number is uniform, and any first few of them are spread evenly.
            spread = qmc.Halton(1, seed=random).random(np.count_nonzero(own))[:, 0]
            pooled = (spread * areas[stratum]).astype(np.int64)
            images[own] = found = np.searchsorted(ends[:, stratum], pooled, side="right")
            ranks[own] = pooled - ends[found, stratum] + table[found, stratum]

        positions = np.empty((count, ndim), np.int64)
        for image, _ in in_turn(np.unique(images).tolist(), portion(progress, 0.5, 1)):
            rated, own = Rated.of(results[image]), images == image
            found = rated.strata()
            for stratum in np.unique(strata[own]):
                chosen = own & (strata == stratum)
                pixels = np.flatnonzero(found == codes[stratum])[ranks[chosen]]
                positions[chosen] = np.transpose(np.unravel_index(pixels, rated.labels.shape))
        return cls(labels, areas, strata, images, positions)


def _count_strata(results: Sequence[Any], progress: Progress) -> tuple[Any, Any, int]:
    """Return the strata that occur, each one's pixels in each image, and the number of axes."""
    found, ndims = [], set()
    for number, _ in in_turn(range(len(results)), progress):
        rated = Rated.of(results[number])
        strata = rated.strata()
        found.append(np.unique(strata[strata >= 0], return_counts=True))
        ndims.add(rated.labels.ndim)
    if len(ndims) > 1:
        raise ValueError("Planes and volumes cannot be counted together. Check each by themselves.")
    if not any(len(own) for own, _ in found):
        raise ValueError("There is nothing to check. Give results that have valid pixels.")
    codes = np.unique(np.concatenate([own for own, _ in found]))
    table = np.zeros((len(found), len(codes)), np.int64)
    for row, (own, counts) in zip(table, found, strict=True):
        row[np.searchsorted(codes, own)] = counts
    return codes, table, ndims.pop()


def _allocate(shares: NDArray[Any], count: int) -> NDArray[np.int64]:
    """Return the stratum of each point: one of each, then the one whose variance falls the most."""
    had = np.arange(count)[:, np.newaxis]
    waits = np.sqrt(had * (had + 1.0) + 1e-30) / shares
    return np.argsort(waits, axis=None, kind="stable")[:count] % len(shares)
