"""Texture measures on a grid of cells, each pooled over four neighbourhoods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.inputs import Window
from .._core.progress import Progress, silent
from .._core.threads import cached_property, spans, thread_map
from .grids import Floats, Mask, blur, blur_within_edges, join, middles, sample, shrink
from .measures import Measures
from .patch import Patch

NARROW, MEDIUM, BOUNDED, WIDE = range(4)
"""The poolings of each measure, in their order. `BOUNDED` is wide but stops at edges."""

_WIDTHS = {NARROW: 0.7, MEDIUM: 2.0, BOUNDED: 8.0, WIDE: 5.0}  # in cells
_EDGE_RESISTANCE = 10.0
_SAMPLE_SIZE = 1024
_RUN = 1000  # cells whose measures are gathered at once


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
    measured: list[Measures],
    patch: Patch,
    edges: tuple[Floats, Floats],
    spacing: NDArray[np.float64],
    progress: Progress,
) -> Cells:
    """Pool the measures' means in cells. `measured` is emptied, to free its memory early."""
    parts = [(part, each.emphasis) for each in measured for part in each.invariant]
    invariant = sum(len(part) for part, _ in parts)
    parts += [(part, each.emphasis) for each in measured for part in each.oriented]
    emphasis = np.concatenate([np.full(len(part), by, np.float32) for part, by in parts])
    values = np.empty((len(_WIDTHS), *patch.grid, len(emphasis)), np.float32)
    _interleave([part for part, _ in parts], values[BOUNDED])
    parts.clear()
    measured.clear()
    resistance, barrier = edges
    _spread(values, barrier, spacing, progress)
    valid = np.ones(patch.grid, bool)
    if patch.valid is not None:
        cover = np.empty((len(_WIDTHS), *patch.grid, 1), np.float32)
        cover[BOUNDED, ..., 0] = shrink(patch.valid, patch.pooling)
        valid = cover[BOUNDED, ..., 0] > 1e-4
        _spread(cover, barrier, spacing, silent)
        pairs = zip(values, np.maximum(cover, 1e-9), strict=True)
        thread_map(lambda pair: np.divide(*pair, out=pair[0]), pairs)
    return Cells(values, emphasis, valid, resistance, spacing, invariant)


def _spread(
    values: Floats, barrier: Floats, spacing: NDArray[np.float64], progress: Progress
) -> None:
    """Fill each pooling from the cells' means, which lie in the place of the `BOUNDED` one."""
    means = values[BOUNDED]

    def fill(pooling: int) -> None:
        blur(means, (*_WIDTHS[pooling] / spacing, 0), values[pooling])

    thread_map(fill, (WIDE, MEDIUM, NARROW), progress)
    blur_within_edges(means, barrier, (_WIDTHS[BOUNDED] / spacing).tolist())


def _interleave(parts: list[Floats], out: Floats) -> None:
    """Copy planes of measures into an array that has the measures along its last axis."""
    planes = [part.reshape(len(part), out[..., 0].size) for part in parts]
    rows = out.reshape(-1, out.shape[-1])

    def copy(span: slice) -> None:
        for start in range(span.start, span.stop, _RUN):
            run = slice(start, min(start + _RUN, span.stop))
            _transpose(np.concatenate([each[:, run] for each in planes]), rows[run])

    thread_map(copy, spans(len(rows), cost=16))


@kernel
def _transpose(matrix: Floats, out: Floats) -> None:
    """Fill `out` with ``matrix.T``."""
    for row in range(len(out)):
        for column in range(len(matrix)):
            out[row, column] = matrix[column, row]


def resistance_of(slope: Floats, surroundings: Floats) -> Floats:
    """Return the relative cost of a boundary: about 1, and less where the slope stands out.

    An edge is judged against its surroundings, so that a tile finds what the whole image would.
    """
    salience = surroundings + np.float32(0.002)
    np.square(np.divide(slope, salience, out=salience), out=salience)
    salience *= np.float32(1.2)
    salience += 1
    return np.divide(np.float32(1.7), salience, out=salience)


def cell_edges(patch: Patch, spacing: NDArray[np.float64]) -> tuple[Floats, Floats]:
    """Return the cost of a boundary in each cell, and the length of the step to the next cell."""
    # The solver and the filter both look from a cell to the next: half a cell further on.
    slope = np.pad(patch.slope, [(0, step // 2) for step in patch.pooling], "edge")
    slope = slope[tuple(slice(step // 2, None) for step in patch.pooling)]
    slope, energy = shrink(slope, patch.pooling), shrink(np.square(slope), patch.pooling)
    barrier = 1 + _EDGE_RESISTANCE * energy / (blur(energy, 16 / spacing) + 1e-6)
    return resistance_of(slope, blur(slope, 2 / spacing)), barrier
