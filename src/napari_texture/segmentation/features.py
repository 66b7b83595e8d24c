"""Pixel features: measures of shapes, granules and differences, pooled at several widths."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from ..memory import require_memory
from ..progress import Progress, portion, silent
from ..threads import cached_property, thread_map
from .calibration import CELL, Calibration
from .grids import (
    Floats,
    Mask,
    blur,
    blur_along,
    blur_within_edges,
    grid_shape,
    lay_out,
    sample,
    shrink,
)
from .measures import KINDS, MEASURES, Patch

NARROW, MEDIUM, BOUNDED, WIDE = range(4)
"""The poolings of each measure, in their order. `BOUNDED` is wide but stops at edges."""

_WIDTHS = {NARROW: 0.7, MEDIUM: 2.0, BOUNDED: 8.0, WIDE: 5.0}  # in cells
_EDGE_RESISTANCE = 10.0
_COLOUR_EMPHASIS = 3.0  # the few measures of colour must be heard among a hundred of texture
_BYTES_PER_PIXEL = 190
_BYTES_PER_CHANNEL = 12
_LARGE = 2**19  # pixels
_SAMPLE_SIZE = 4096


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
    """

    values: Floats
    emphasis: Floats
    valid: Mask
    resistance: Floats
    spacing: NDArray[np.float64]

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

    def thinning(self, most: int) -> tuple[int, ...]:
        """Return the steps at which about `most` cells are left, as near to cubes as can be."""
        steps = np.ones(self.valid.ndim, int)
        side = self.spacing.min()
        while prod(grid_shape(self.valid.shape, steps)) > most:
            side += self.spacing.min()
            steps = np.maximum(1, np.rint(side / self.spacing)).astype(int)
        return tuple(steps.tolist())

    def thinned(self, steps: Sequence[int]) -> "Cells":
        """Return the middle cell of each block of `steps` cells."""
        if max(steps) == 1:
            return self
        middles = np.ix_(
            *(
                np.minimum(np.arange(0, size, step) + step // 2, size - 1)
                for size, step in zip(self.valid.shape, steps, strict=True)
            )
        )
        values = np.stack([pooled[middles] for pooled in self.values])
        resistance = shrink(self.resistance, steps)
        return Cells(values, self.emphasis, self.valid[middles], resistance, self.spacing * steps)

    @staticmethod
    def joined(grids: Iterable["Cells"], shapes: Sequence[tuple[int, ...]]) -> "Cells":
        """Copy grids of the given `shapes` into one, laid out by `lay_out`, one at a time."""
        shape, places = lay_out(shapes)
        whole = None
        for place, grid in zip(places, grids, strict=True):
            if len(places) == 1:
                return grid
            whole = whole or Cells(
                np.zeros((len(grid.values), *shape, len(grid.emphasis)), np.float32),
                grid.emphasis,
                np.zeros(shape, bool),
                np.ones(shape, np.float32),
                grid.spacing,
            )
            whole.values[:, *place] = grid.values
            whole.valid[place], whole.resistance[place] = grid.valid, grid.resistance
        assert whole is not None
        return whole


@dataclass(frozen=True, eq=False)
class PixelFeatures:
    """The features of an image, from `pixel_features`.

    Attributes
    ----------
    image : Image
    calibration : Calibration
    cells : Cells
        The features, on cells of ``calibration.steps`` pixels.
    grey : ndarray
        The working image, from 0 to 1, to whose edges the contours snap.
    kinds : tuple of str
    """

    image: Image
    calibration: Calibration
    cells: Cells
    grey: Floats
    kinds: tuple[str, ...]


def pixel_features(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    calibration: Calibration | None = None,
    kinds: Collection[str] = KINDS,
    progress: Progress = silent,
) -> PixelFeatures:
    """Describe the texture around every pixel.

    Parameters
    ----------
    image, channel_axis, mask, spacing, texture_size, progress
        As for `segment`.
    calibration : Calibration, optional
        That of another image, to make the features comparable with its. It replaces `spacing`
        and `texture_size`.
    kinds : collection of str, optional
        Which of "shapes", "granules", "differences", "intensity" and "colour" to measure.

    Returns
    -------
    PixelFeatures

    Examples
    --------
    >>> from skimage import data
    >>> pixel_features(data.brick()).cells.valid.shape
    (128, 128)
    """
    checked = prepare(image, channel_axis=channel_axis, mask=mask, spacing=spacing)
    if not set(kinds) <= set(MEASURES) or not set(kinds) - {"colour"}:
        raise ValueError(f"kinds must be among {KINDS}, with one for grey: {kinds}.")
    require_memory(checked.channels.size * _BYTES_PER_CHANNEL, "Segmenting this image")
    calibration = calibration or Calibration.of([checked], texture_size)
    calibration.check(checked)
    working_shape = grid_shape(checked.shape, calibration.zoom)
    # A line, or very unequal spacing, has fewer than the usual 16 pixels in a cell.
    pixels = max(prod(working_shape), CELL**2 * prod(grid_shape(checked.shape, calibration.steps)))
    require_memory(memory_needed([pixels], len(checked.channels)), "Segmenting this image")
    progress(0.0)
    patch = Patch(
        *calibration.working_image(checked), calibration.pixel_spacing, calibration.pooling
    )
    names = [
        name for name in MEASURES if name in kinds and (name != "colour" or calibration.channels)
    ]

    def measure(name: str) -> Floats:
        return MEASURES[name](patch)

    # On a large image, the shapes beside the others would need more memory than the features do.
    alone = int(prod(working_shape) > _LARGE)
    parts = thread_map(measure, names[:alone], portion(progress, 0, 0.2))
    parts += thread_map(measure, names[alone:], portion(progress, 0.2, 0.7))
    emphasis = np.repeat(
        np.array([_COLOUR_EMPHASIS if name == "colour" else 1 for name in names], np.float32),
        [part.shape[-1] for part in parts],
    )
    cells = _pool(parts, emphasis, patch, np.array(calibration.spacing), portion(progress, 0.7, 1))
    progress(1.0)
    return PixelFeatures(checked, calibration, cells, patch.planes[0].copy(), tuple(kinds))


def memory_needed(shape: Sequence[int], n_channels: int = 1) -> int:
    """Return about how many bytes it takes to segment an image whole, at its own resolution."""
    return prod(shape) * (_BYTES_PER_PIXEL + _BYTES_PER_CHANNEL * (n_channels - 1))


def _pool(
    parts: list[Floats],
    emphasis: Floats,
    patch: Patch,
    spacing: NDArray[np.float64],
    progress: Progress,
) -> Cells:
    """Pool the measures' means in cells. `parts` is emptied, to free its memory early."""
    resistance, barrier = _edges(patch, spacing)
    values = np.empty((len(_WIDTHS), *resistance.shape, len(emphasis)), np.float32)
    means = np.concatenate(parts, axis=-1, out=values[BOUNDED])
    parts.clear()
    cover = None if patch.valid is None else shrink(patch.valid, patch.pooling)[..., np.newaxis]
    valid = np.ones(resistance.shape, bool) if cover is None else cover[..., 0] > 1e-4

    def smooth(source: Floats, pooling: int, out: Floats) -> Floats:
        sigmas = _WIDTHS[pooling] / spacing
        if pooling == BOUNDED:
            blur_within_edges(source, barrier, sigmas.tolist())
            return source
        for axis, sigma in enumerate(sigmas):  # the first pass writes to `out`, the others stay
            blur_along(out if axis else source, axis, sigma, out)
        return out

    def pool(pooling: int) -> None:
        progress(float(pooling == BOUNDED) / 2)
        smooth(means, pooling, values[pooling])
        if cover is not None:
            values[pooling] /= np.maximum(smooth(cover.copy(), pooling, np.empty_like(cover)), 1e-9)

    thread_map(pool, (WIDE, MEDIUM, NARROW))
    pool(BOUNDED)  # in place, and therefore last
    return Cells(values, emphasis, valid, resistance, spacing)


def _edges(patch: Patch, spacing: NDArray[np.float64]) -> tuple[Floats, Floats]:
    """Return the cost of a boundary in each cell, and the length of the step to the next cell.

    Both judge an edge against its surroundings, so that a tile finds what the whole image would.
    """
    smooth = blur(patch.planes[0], 1.5 / patch.spacing)
    squares = np.zeros_like(smooth)
    for axis, side in enumerate(patch.spacing.tolist()):
        if smooth.shape[axis] > 1:
            squares += np.gradient(smooth, side, axis=axis) ** 2
    # The solver and the filter both look from a cell to the next: half a cell further on.
    squares = np.pad(squares, [(0, step // 2) for step in patch.pooling], "edge")
    squares = squares[tuple(slice(step // 2, None) for step in patch.pooling)]
    slope, energy = shrink(np.sqrt(squares), patch.pooling), shrink(squares, patch.pooling)
    salience = slope / (blur(slope, 2 / spacing) + 0.002)
    barrier = 1 + _EDGE_RESISTANCE * energy / (blur(energy, 16 / spacing) + 1e-6)
    return 1.7 / (1 + 1.2 * salience**2), barrier
