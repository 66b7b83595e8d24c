"""The local thickness of regions that are wider than a tile can see.

Each tile reports on its part of a coarse grid over the whole image. There the same method runs
again, with distances to the boundaries that the tiles saw at full resolution.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import spatial

from .components import Components
from .placement import Placement
from .thickness import length, local_thickness

_MOST_CELLS = 2**21


class WideRegions(NamedTuple):
    """A tile's cells of the coarse grid.

    Attributes
    ----------
    cells : tuple of ndarray
        Their indices along each axis.
    valid, labels : ndarray
        Whether each is there, and its label if it lies in a wide region, else 0.
    boundary : ndarray, shape (n_wide_cells, ndim)
        The nearest point of a boundary; NaN if that is out of sight.
    """

    cells: tuple[NDArray[np.intp], ...]
    valid: NDArray[np.bool_]
    labels: NDArray[Any]
    boundary: NDArray[np.float64]

    @classmethod
    def of(cls, components: Components, is_wide: NDArray[np.bool_], placement: Placement) -> Self:
        """Sample the tile's core, given which pixels of its window lie in wide regions."""
        cells, pixels = [], []
        for count, size, core, start in zip(
            _grid_shape(placement.shape, components.spacing),
            placement.shape,
            placement.core,
            placement.corner,
            strict=True,
        ):
            middles = ((np.arange(count) + 0.5) * size / count).astype(np.intp)
            cells.append(np.flatnonzero((core.start <= middles) & (middles < core.stop)))
            pixels.append(middles[cells[-1]] - start)
        sample = np.ix_(*pixels)
        labels = components.value[components.numbers[sample]] * is_wide[sample]
        wide = tuple(at[index] for at, index in zip(pixels, np.nonzero(labels), strict=True))
        offsets = components.offsets[:, *wide]
        boundary = (np.transpose(wide) + placement.corner) * components.spacing - offsets.T
        boundary[length(offsets) > placement.sight(components.spacing)] = np.nan
        return cls(tuple(cells), components.present[sample], labels, boundary)


def mean_thickness(
    tiles: Sequence[WideRegions], shape: tuple[int, ...], spacing: tuple[float, ...]
) -> pd.Series:
    """Return for each label the mean local thickness of its wide regions."""
    grid = _grid_shape(shape, spacing)
    sizes = np.multiply(shape, spacing) / grid
    valid, labels = np.zeros(grid, bool), np.zeros(grid, np.int64)
    nearest = np.zeros((*grid, len(grid)))
    for tile in tiles:
        cells = np.ix_(*tile.cells)
        valid[cells], labels[cells] = tile.valid, tile.labels
        indices = zip(tile.cells, np.nonzero(tile.labels), strict=True)
        nearest[tuple(at[index] for at, index in indices)] = tile.boundary
    wide = labels != 0
    centres, nearest = (np.argwhere(wide) + 0.5) * sizes - np.divide(spacing, 2), nearest[wide]
    unseen = np.isnan(nearest[:, 0])
    if unseen.all():
        return pd.Series(math.inf, np.unique(labels[wide]))
    seen = np.unique(nearest[~unseen], axis=0)
    nearest[unseen] = seen[spatial.KDTree(seen).query(centres[unseen])[1]]
    offsets = np.full((len(grid), *grid), np.inf, np.float32)
    offsets[:, wide] = (centres - nearest).T
    thickness = local_thickness(labels, valid, tuple(sizes), offsets)
    return pd.Series(thickness[wide], dtype=float).groupby(labels[wide]).mean()


def _grid_shape(shape: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[int, ...]:
    extent = np.multiply(shape, spacing)
    cell = (extent.prod() / _MOST_CELLS) ** (1 / len(shape))
    return tuple(np.minimum(np.ceil(extent / cell), shape).astype(int).tolist())
