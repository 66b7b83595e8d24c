"""Samples of an image's features, with a row for each."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..segmentation.features import PixelFeatures
from ..segmentation.grids import Bytes, Floats, Mask, sample, spread


class Rows(NamedTuple):
    """Samples of the features that a turn of the image leaves as they are.

    Attributes
    ----------
    cells : ndarray, shape (n_cells, n_poolings, n_measures)
    pixels : ndarray, shape (n_pixels, n_features)
    """

    cells: Floats
    pixels: Bytes

    @classmethod
    def of(cls, features: PixelFeatures, where: Mask | None, count: int) -> Self:
        """Return the rows of at most `count` pixels, from anywhere if None, and of their cells."""
        cells, shape = features.cells, features.image.shape
        pixels = spread(features.resistance.size, count) if where is None else sample(where, count)
        pairs = zip(np.unravel_index(pixels, shape), features.calibration.steps, strict=True)
        within = [((along + 0.5) / step).astype(np.intp) for along, step in pairs]
        rows = cells.rows(np.ravel_multi_index(within, cells.valid.shape, "clip"))
        return cls(rows[..., : cells.invariant], features.at(pixels).T)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts."""
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def moments(rows: Floats) -> Floats:
    """Return the mean product of each two columns."""
    return rows.T @ rows / len(rows)


def standardised(examples: NDArray[Any], others: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """Return both in deviations of the `others` from their mean, and that deviation."""
    least = np.float32(0.5 if others.dtype == np.uint8 else 1e-3)  # about a rounding error
    others = others.astype(np.float32)
    centre, scale = others.mean(axis=0), others.std(axis=0) + least
    return (examples - centre) / scale, (others - centre) / scale, scale
