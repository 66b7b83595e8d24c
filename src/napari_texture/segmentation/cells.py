"""Texture measures on a grid of cells, each pooled over four neighbourhoods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Window
from .._core.progress import Progress
from .._core.threads import cached_property, thread_map
from .grids import Floats, Mask, blur, blur_along, blur_within_edges, join, middles, sample, shrink
from .measures import Measures
from .patch import Patch

NARROW, MEDIUM, BOUNDED, WIDE = range(4)
"""The poolings of each measure, in their order. `BOUNDED` is wide but stops at edges."""

_WIDTHS = {NARROW: 0.7, MEDIUM: 2.0, BOUNDED: 8.0, WIDE: 5.0}  # in cells
_EDGE_RESISTANCE = 10.0
_SAMPLE_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Cells:
    """Features on a grid of cells.

    Attributes
    ----------
    values : ndarray, shape (n_poolings, ..., n_measures)
    emphasis : ndarray, shape (n_measures,)
        How much each measure counts, once all have the same deviation.
    valid : ndarray of bool
        Whether a cell has any valid pixel.
    resistance : ndarray
        The relative cost of a boundary in each cell: about 1, and less on an edge.
    spacing : ndarray
        The sides of a cell, in the unit of all widths and distances: a cell of the full grid.
    invariant : int
        The number of leading measures that a turn of the image leaves as they are.
    """

    values: Floats
    emphasis: Floats
    valid: Mask
    resistance: Floats
    spacing: NDArray[np.float64]
    invariant: int

    def rows(self, cells: NDArray[np.intp], widest: int = WIDE) -> Floats:
        """Return the features up to the `widest` pooling at flat indices, by cell and pooling."""
        flat = self.values.reshape(len(self.values), -1, self.values.shape[-1])
        return np.stack([pooled.take(cells, axis=0) for pooled in flat[: widest + 1]], axis=1)

    @cached_property
    def scale(self) -> Floats:
        """The unit of each feature: its deviation, or less if it is emphasised."""
        rows = self.rows(sample(self.valid, _SAMPLE_SIZE))
        return (rows.std(axis=0) + 1e-3) / self.emphasis

    def blur(self, values: NDArray[Any], width: float) -> Floats:
        """Smooth arrays on this grid with a Gaussian."""
        return blur(values, width / self.spacing)

    def window(self, radius: float) -> NDArray[np.intp]:
        """Return the size of a box filter that reaches `radius` each way."""
        return 2 * np.rint(radius / self.spacing).astype(np.intp) + 1

    def crop(self, window: Window) -> Self:
        """Return a view of some of the cells."""
        valid, resistance = self.valid[window], self.resistance[window]
        return replace(self, values=self.values[:, *window], valid=valid, resistance=resistance)

    def thinned(self, steps: Sequence[int]) -> Self:
        """Return the middle cell of each block of `steps` cells."""
        if max(steps) == 1:
            return self
        kept = np.ix_(*middles(self.valid.shape, steps))
        flat = self.values.reshape(len(self.values), self.valid.size, -1)
        return replace(
            self,
            values=flat.take(np.ravel_multi_index(kept, self.valid.shape), axis=1),
            valid=self.valid[kept],
            resistance=shrink(self.resistance, steps),
            spacing=self.spacing * steps,
        )

    @classmethod
    def joined(cls, grids: Sequence[Self]) -> Self:
        """Return the grids in one, with missing cells between them."""
        values = join([np.moveaxis(grid.values, -1, 1) for grid in grids], grids[0].valid.ndim, 0)
        return replace(
            grids[0],
            values=np.ascontiguousarray(np.moveaxis(values, 1, -1)),
            valid=join([grid.valid for grid in grids], grids[0].valid.ndim, False),
            resistance=join([grid.resistance for grid in grids], grids[0].valid.ndim, 1),
        )


def pool(
    measured: list[Measures], patch: Patch, spacing: NDArray[np.float64], progress: Progress
) -> Cells:
    """Pool the measures' means in cells. `measured` is emptied, to free its memory early."""
    parts = [(part, each.emphasis) for each in measured for part in each.invariant]
    invariant = sum(part.shape[-1] for part, _ in parts)
    parts += [(part, each.emphasis) for each in measured for part in each.oriented]
    emphasis = np.concatenate([np.full(part.shape[-1], by, np.float32) for part, by in parts])
    means = np.concatenate([part for part, _ in parts], axis=-1)
    parts.clear()
    measured.clear()
    resistance, barrier = _edges(patch, spacing)
    values = np.empty((len(_WIDTHS), *means.shape), np.float32)
    cover = None if patch.valid is None else shrink(patch.valid, patch.pooling)[..., np.newaxis]
    valid = np.ones(patch.grid, bool) if cover is None else cover[..., 0] > 1e-4

    def smooth(source: Floats, pooling: int, out: Floats) -> Floats:
        sigmas = _WIDTHS[pooling] / spacing
        if pooling == BOUNDED:
            out[...] = source
            blur_within_edges(out, barrier, sigmas.tolist())
        else:
            for axis, sigma in enumerate(sigmas):  # the first pass writes to `out`, the rest stay
                blur_along(out if axis else source, axis, sigma, out)
        return out

    def fill(pooling: int) -> None:
        smooth(means, pooling, values[pooling])
        if cover is not None:
            values[pooling] /= np.maximum(smooth(cover, pooling, np.empty_like(cover)), 1e-9)

    thread_map(fill, (WIDE, BOUNDED, MEDIUM, NARROW), progress)
    return Cells(values, emphasis, valid, resistance, spacing, invariant)


def resistance_of(slope: Floats, surroundings: Floats) -> Floats:
    """Return the relative cost of a boundary: about 1, and less where the slope stands out.

    An edge is judged against its surroundings, so that a tile finds what the whole image would.
    """
    salience = slope / (surroundings + np.float32(0.002))
    return np.float32(1.7) / (1 + np.float32(1.2) * np.square(salience))


def _edges(patch: Patch, spacing: NDArray[np.float64]) -> tuple[Floats, Floats]:
    """Return the cost of a boundary in each cell, and the length of the step to the next cell."""
    # The solver and the filter both look from a cell to the next: half a cell further on.
    slope = np.pad(patch.slope, [(0, step // 2) for step in patch.pooling], "edge")
    slope = slope[tuple(slice(step // 2, None) for step in patch.pooling)]
    slope, energy = shrink(slope, patch.pooling), shrink(np.square(slope), patch.pooling)
    barrier = 1 + _EDGE_RESISTANCE * energy / (blur(energy, 16 / spacing) + 1e-6)
    return resistance_of(slope, blur(slope, 2 / spacing)), barrier
