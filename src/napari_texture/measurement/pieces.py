"""The connected pieces of a label image, measured by the same code as shapes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label as label_pieces

from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, touches_border
from ..morphology.table import geometry_columns
from ..morphology.tree import ShapeTree


class Pieces:
    """The connected pieces of equal, non-zero value. Arrays have an entry a piece, after one for 0.

    Attributes
    ----------
    numbers : ndarray of int32
        Each pixel's piece, from 1; 0 for the value 0 and for missing pixels.
    value : ndarray
        The value that each piece has.
    """

    def __init__(
        self,
        values: NDArray[Any],
        valid: NDArray[np.bool_] | None,
        spacing: tuple[float, ...],
        connectivity: int | None = None,
    ) -> None:
        present = values if valid is None else values * valid
        numbers, count = label_pieces(present, connectivity=connectivity, return_num=True)
        self.numbers = np.ascontiguousarray(numbers, np.int32)
        self.value = np.zeros(count + 1, values.dtype)
        self.value[self.numbers] = present
        self.valid, self.spacing = valid, spacing
        # Pieces are the shapes of a tree in which nothing nests.
        root = np.zeros(count + 1, np.int32)
        self._tree = ShapeTree(root, self.value, self.value > 0, self.numbers, valid)
        self.attributes = ShapeAttributes(self._tree, spacing)
        self.boundaries = Boundaries(self._tree, spacing)

    def __len__(self) -> int:
        return len(self.value)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum per-pixel values over each piece."""
        return np.bincount(self.numbers.ravel(), values.ravel(), len(self))

    def table(self, **columns: Any) -> pd.DataFrame:
        """Return the pieces' geometry and further `columns`, indexed by piece."""
        border = {"touches_border": touches_border(self._tree)}
        return pd.DataFrame(geometry_columns(self.attributes) | columns | border).iloc[1:]

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """Each pixel's distance to the nearest boundary between pieces; infinite if there is none.

        The image's border is no boundary, nor is that of missing pixels.
        """
        exposure = self._exposure()
        if not exposure.any():
            return np.full(exposure.shape, np.inf, np.float32)
        distance, nearest = ndimage.distance_transform_edt(
            exposure == 0, sampling=self.spacing, return_indices=True
        )
        return (distance + 0.5 / exposure[tuple(nearest)]).astype(np.float32)

    def _exposure(self) -> NDArray[np.float32]:
        """Return the boundary at each pixel, per unit of area: 1 over its layer's thickness."""
        squares = np.zeros(self.numbers.shape, np.float32)
        for axis, size in enumerate(self.spacing):
            numbers = np.moveaxis(self.numbers, axis, 0)
            crossed = numbers[1:] != numbers[:-1]
            if self.valid is not None:
                valid = np.moveaxis(self.valid, axis, 0)
                crossed &= valid[1:] & valid[:-1]
            faces = np.zeros_like(numbers, np.float32)
            faces[1:] += crossed
            faces[:-1] += crossed
            squares += np.moveaxis(faces / size, 0, axis) ** 2
        return np.sqrt(squares)
