"""Telling areas that are unlike every class."""

from dataclasses import dataclass, replace

import numpy as np

from .classifier import Samples
from .features import WIDE, Cells
from .grids import Floats

_SHRINKAGE = 0.5
_TYPICAL = 90  # the percentile of a class's own distances that is its radius
_TOLERANCE = 6.0  # squared radii; a few examples show less than a class's whole variety


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Where the classes' examples lie, in coordinates in which they vary alike in all directions."""

    centre: Floats
    whitening: Floats
    means: Floats
    limits: Floats

    @classmethod
    def of(cls, examples: Samples, cells: Cells) -> "Familiarity":
        """Measure the examples of each class."""
        width = cells.values.shape[-1]
        centre = examples.rows[:, WIDE].mean(axis=0)
        rows = (examples.rows[:, WIDE] - centre) / cells.scale[WIDE]
        present, classes = np.unique(examples.classes, return_inverse=True)
        means = np.array([rows[classes == k].mean(axis=0) for k in range(len(present))])
        rows -= means[classes]
        within = rows.T @ rows / len(rows)
        within[np.diag_indices(width)] += _SHRINKAGE * (np.trace(within) / width + 1e-3)
        whitening = np.linalg.inv(np.linalg.cholesky(within)).T
        squares = np.square(rows @ whitening).sum(axis=1)
        radii = [np.percentile(squares[classes == k], _TYPICAL) for k in range(len(present))]
        limits = _TOLERANCE * np.maximum(radii, np.median(squares) + 1e-3, dtype=np.float32)
        return cls(centre, whitening / cells.scale[WIDE, :, np.newaxis], means @ whitening, limits)

    def strangeness(self, cells: Cells) -> Floats:
        """Return the log of each cell's squared distance from the nearest class, over its limit."""
        points = cells.values[WIDE] @ self.whitening
        points -= self.centre @ self.whitening
        squares = np.einsum("...i,...i", points, points)[..., np.newaxis]
        squares = squares - 2 * points @ self.means.T + np.square(self.means).sum(axis=1)
        return np.log(np.maximum((squares / self.limits).min(axis=-1), 1e-6))

    def known_part(self, cells: Cells) -> Cells:
        """Return the cells with the strange ones made invalid, so that none is learned from."""
        known = cells.valid & (self.strangeness(cells) < 0)
        return replace(cells, valid=known) if known.any() else cells

    def with_unknown(self, costs: Floats, cells: Cells) -> Floats:
        """Append the cost of the unknown class, which is the least where a cell is strange."""
        unknown = costs.min(axis=0) - self.strangeness(cells).clip(-1, 1)
        return np.concatenate([costs, unknown[np.newaxis]])
