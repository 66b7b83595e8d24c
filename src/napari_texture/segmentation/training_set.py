"""What a classifier learns from: labelled samples, and an overview of the unlabelled image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.threads import together
from .cells import WIDE, Cells
from .features import PixelFeatures
from .grids import Bytes, Floats, grid_shape, join, middles, sample
from .strokes import NONE, Classes, Strokes

DAB = 0
"""The number of the strokes too small to show a texture, such as one that nudges a boundary."""

_SMALLEST_STROKE = 14  # cells
_SAMPLES_PER_CLASS = 1000
_CELLS_PER_CLASS = 500  # of the painted ones
_OVERVIEW = 26_000  # cells; a larger image is thinned, and a huge one keeps a few more


@dataclass(frozen=True, eq=False)
class Samples:
    """Features with a row for each sample, its class, and the cells or pixels it stands for.

    A cell's row has an axis of poolings and one of measures; a pixel's is its profile.
    """

    rows: NDArray[Any]
    classes: Classes
    weights: Floats

    @classmethod
    def of(
        cls,
        cells: Cells,
        classes: Classes,
        widest: int = WIDE,
        most: ArrayLike = _SAMPLES_PER_CLASS,
    ) -> Self:
        """Sample each class evenly over its cells, up to the `widest` pooling."""
        chosen, weights = stratified(classes.ravel(), most)
        return cls(cells.rows(chosen, widest), classes.ravel()[chosen], weights)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return all the samples, with the poolings that all of them have."""
        width = min(part.rows.shape[1] for part in parts)
        return cls(
            np.concatenate([part.rows[:, :width] for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __getitem__(self, kept: NDArray[Any]) -> Self:
        return type(self)(self.rows[kept], self.classes[kept], self.weights[kept])

    def first_measures(self, count: int) -> Self:
        """Return the cells' samples with their first `count` measures alone."""
        return replace(self, rows=self.rows[..., :count])


def stratified(
    classes: Classes, most: ArrayLike = _SAMPLES_PER_CLASS
) -> tuple[NDArray[np.intp], Floats]:
    """Return the indices of at `most` so many of each class, and for how many each stands."""
    counts = np.bincount(classes[classes != NONE], minlength=1)
    quotas = np.resize(most, len(counts)).astype(int)
    chosen = [sample(classes == k, quota) for k, quota in enumerate(quotas)]
    taken = np.array([len(part) for part in chosen])
    weights = np.repeat(counts / np.maximum(taken, 1), taken)
    return np.concatenate(chosen), weights.astype(np.float32)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled samples, and the images in which their classes are to be found.

    Attributes
    ----------
    cell_samples, pixel_samples : Samples
    strokes : ndarray of int
        A number for the connected stroke of each cell sample, `DAB`, or `NONE` for a library.
    cells : Cells
        The overview: some or all of the images' cells.
    profiles : ndarray, shape (n_features, *cells.valid.shape)
        The profile of one pixel in each of these cells.
    roles : ndarray of int
        As in `PixelFeatures`.
    painted : ndarray of int
        The painted class of each of these cells, or `NONE`. Dabs are left out.
    """

    cell_samples: Samples
    pixel_samples: Samples
    strokes: Classes
    cells: Cells
    profiles: Bytes
    roles: NDArray[np.intp]
    painted: Classes

    @classmethod
    def of(
        cls, features: PixelFeatures, strokes: Strokes, labels: NDArray[Any], steps: Sequence[int]
    ) -> Self:
        """Sample the strokes, whose classes are `labels`, and keep a cell in every `steps`."""

        def of_strokes() -> tuple[Samples, Classes, Classes]:
            painted = strokes.on_cells(labels, features.calibration.steps)
            at = np.flatnonzero(painted != NONE)
            chosen, weights = stratified(painted.ravel()[at], _CELLS_PER_CLASS)
            at, numbers = at[chosen], _number_strokes(painted)
            samples = Samples(features.cells.rows(at), painted.ravel()[at], weights)
            without_dabs = np.where(numbers == DAB, NONE, painted)
            return samples, numbers.ravel()[at], _any_painted(without_dabs, steps)

        def of_pixels() -> Samples:
            classes = np.searchsorted(labels, strokes.labels)
            chosen, weights = stratified(classes)
            return Samples(features.at(strokes.pixels[chosen]).T, classes[chosen], weights)

        (of_cells, numbers, painted), profiles, pixels, cells = together(
            of_strokes,
            lambda: features.at(_one_pixel_each(features, steps)),
            of_pixels,
            lambda: features.cells.thinned(steps),
        )
        return cls(of_cells, pixels, numbers, cells, profiles, features.roles, painted)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the training sets of several images as one."""
        ndim = parts[0].painted.ndim
        firsts = np.cumsum([0, *(part.strokes.max(initial=0) for part in parts)])
        return cls(
            Samples.joined([part.cell_samples for part in parts]),
            Samples.joined([part.pixel_samples for part in parts]),
            np.concatenate(
                [
                    part.strokes + (part.strokes != DAB) * first
                    for part, first in zip(parts, firsts, strict=False)
                ]
            ),
            Cells.joined([part.cells for part in parts]),
            join([part.profiles for part in parts], ndim, 0),
            parts[0].roles,
            join([part.painted for part in parts], ndim, NONE),
        )

    def with_samples(self, cells: Samples, pixels: Samples) -> Self:
        """Return the set with samples from other images added."""
        return replace(
            self,
            cell_samples=Samples.joined([self.cell_samples, cells]),
            pixel_samples=Samples.joined([self.pixel_samples, pixels]),
            strokes=np.append(self.strokes, np.full(len(cells.rows), NONE)),
        )

    def without_dabs(self) -> Self:
        """Return the set without the cell samples of dabs."""
        kept = self.strokes != DAB
        return replace(self, cell_samples=self.cell_samples[kept], strokes=self.strokes[kept])

    def thinned(self, steps: Sequence[int]) -> Self:
        """Return the set with one cell of the overview in each block of `steps`."""
        kept = np.ravel_multi_index(np.ix_(*middles(self.painted.shape, steps)), self.painted.shape)
        return replace(
            self,
            cells=self.cells.thinned(steps),
            profiles=self.columns.take(kept, axis=1),
            painted=_any_painted(self.painted, steps),
        )

    @property
    def columns(self) -> Bytes:
        """The `profiles` with a column for each cell."""
        return np.ascontiguousarray(self.profiles).reshape(len(self.roles), self.painted.size)


def overview_size(cells: int) -> float:
    """Return how many of an image's cells are enough to learn from."""
    return max(_OVERVIEW, 40 * sqrt(cells))


def _number_strokes(painted: Classes) -> Classes:
    """Return a number for each connected stroke; `DAB` for a small one beside larger ones."""
    at = painted != NONE
    numbers = ndimage.label(at, np.ones((3,) * painted.ndim), np.intp)[0]
    sizes = np.bincount(numbers[at])[numbers[at]]
    is_dab = (sizes < _SMALLEST_STROKE) & np.isin(
        painted[at], painted[at][sizes >= _SMALLEST_STROKE]
    )
    numbers[at] = np.where(is_dab, DAB, numbers[at])
    return numbers


def _one_pixel_each(features: PixelFeatures, steps: Sequence[int]) -> NDArray[np.intp]:
    """Return a random pixel in each kept cell; a regular grid could miss every straight line."""
    cells = np.stack(np.meshgrid(*middles(features.cells.valid.shape, steps), indexing="ij"), -1)
    places = (cells + np.random.default_rng(0).random(cells.shape)) * features.calibration.steps
    along = tuple(np.moveaxis(places.astype(np.intp), -1, 0))
    return np.ravel_multi_index(along, features.image.shape, "clip")


def _any_painted(painted: Classes, steps: Sequence[int]) -> Classes:
    """Return a painted class of each block of `steps` cells, or `NONE`."""
    blocks = np.full(grid_shape(painted.shape, steps), NONE)
    at = np.nonzero(painted != NONE)
    blocks[tuple(along // step for along, step in zip(at, steps, strict=True))] = painted[at]
    return blocks
