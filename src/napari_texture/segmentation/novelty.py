"""Novelty detection: telling areas that are unlike every class."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special

from .cells import NARROW, WIDE, Cells
from .grids import Floats, sample, spread
from .strokes import Classes
from .training_set import Samples

_PROTOTYPES = 150  # of a class
_SHRINKAGE = 1.0
# How far a known texture may lie from its nearest example, as a share of how much that class
# varies from cell to cell: for few and for many samples, which show more of its variety.
_SAMPLE_COUNTS, _TOLERANCES = (150, 1000), (0.5, 0.3)
_BEYOND_USUAL, _STRICTEST = 1.8, 0.4
_SMOOTHING, _MIXING = 2.0, 4.0  # cells
_STEEPNESS = 4.0  # the log odds of being unknown at e times the limit
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """Prototypes of the classes, in coordinates in which textures vary alike in all directions.

    Attributes
    ----------
    centre, whitening : ndarray
        They turn widely pooled features into these coordinates.
    prototypes : ndarray
    limits : ndarray
        The squared distance up to which each prototype vouches for a cell.
    """

    centre: Floats
    whitening: Floats
    prototypes: Floats
    limits: Floats

    @classmethod
    def of(cls, examples: Samples, cells: Cells) -> "NoveltyDetector":
        """Measure the examples of each class."""
        wide, scale = examples.rows[:, WIDE], cells.scale[NARROW]
        changes = (examples.rows[:, NARROW] - wide) / scale
        within = changes.T @ changes / len(changes)
        within[np.diag_indices_from(within)] += _SHRINKAGE * (np.trace(within) / len(within) + 1e-3)
        whitening = np.linalg.inv(np.linalg.cholesky(within)).T
        squares = np.square(changes @ whitening).sum(axis=1) + 1
        chosen, limits = [], []
        for k in np.unique(examples.classes):
            own = np.flatnonzero(examples.classes == k)
            chosen.append(own[spread(len(own), _PROTOTYPES)])
            limit = np.interp(len(own), _SAMPLE_COUNTS, _TOLERANCES) * squares[own].mean()
            limits.append(np.full(len(chosen[-1]), limit, np.float32))
        centre, whitening = wide.mean(axis=0), whitening / scale[:, np.newaxis]
        prototypes = (wide[np.concatenate(chosen)] - centre) @ whitening
        lenient = cls(centre, whitening, prototypes, np.concatenate(limits))
        return lenient._tightened(examples.classes[np.concatenate(chosen)], cells)

    def _tightened(self, classes: Classes, cells: Cells) -> "NoveltyDetector":
        """Expect more of a class that matches much of this image closely."""
        ratios = self._ratios(cells.rows(sample(cells.valid, _BATCH))[:, WIDE])
        nearest, least = classes[ratios.argmin(axis=1)], ratios.min(axis=1)
        limits = self.limits.copy()
        for k in np.unique(nearest):
            usual = np.percentile(least[nearest == k], 30)
            limits[classes == k] *= np.clip(_BEYOND_USUAL * usual, _STRICTEST, 1)
        return replace(self, limits=limits)

    def _ratios(self, rows: Floats) -> Floats:
        points = (rows - self.centre) @ self.whitening
        squares = np.square(points).sum(axis=1, keepdims=True) - 2 * points @ self.prototypes.T
        return (squares + np.square(self.prototypes).sum(axis=1)) / self.limits

    def novelty(self, cells: Cells) -> Floats:
        """Return the log of each cell's least squared distance from a prototype, over its limit."""
        rows = cells.values[WIDE].reshape(-1, len(self.centre))
        batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
        least = np.concatenate([self._ratios(batch).min(axis=1) for batch in batches])
        logs = cells.blur(np.log(least.clip(1e-6)).reshape(cells.valid.shape), _SMOOTHING)
        # Near a boundary the features mix two known textures, and look like neither.
        return ndimage.minimum_filter(logs, cells.window(_MIXING))

    def known_part(self, cells: Cells) -> Cells:
        """Return the cells with the novel ones made invalid, so that none is learned from."""
        known = cells.valid & (self.novelty(cells) < 0)
        return replace(cells, valid=known) if known.any() else cells

    def predict(self, cells: Cells) -> Floats:
        """Return the probability that each cell is of none of the classes."""
        return special.expit(_STEEPNESS * self.novelty(cells).clip(-1, 1))
