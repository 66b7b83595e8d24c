"""The connected components of a label image, measured by the same code as shapes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from skimage.measure import label as label_components

from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, crofton_lines, touches_border
from ..morphology.table import geometry_columns
from ..morphology.tree import ShapeTree
from ..threads import cached_property
from .thickness import Vectors, boundary_offsets


class Components:
    """The connected components of equal, non-zero value. Arrays have an entry each, after 0's.

    Attributes
    ----------
    numbers : ndarray of int32
        Each pixel's component, from 1; 0 for the value 0 and for missing pixels.
    value : ndarray
        The value that each component has.
    """

    def __init__(
        self,
        values: NDArray[Any],
        valid: NDArray[np.bool_] | None,
        spacing: tuple[float, ...],
        connectivity: int | None = None,
    ) -> None:
        if values.ndim > 3:
            raise ValueError(f"Labels have at most 3 axes, not {values.ndim}. Pass one volume.")
        present = values if valid is None else values * valid
        numbers, count = label_components(present, connectivity=connectivity, return_num=True)
        self.numbers = np.ascontiguousarray(numbers, np.int32)
        self.value = np.zeros(count + 1, values.dtype)
        self.value[self.numbers] = present
        self.valid, self.spacing = valid, spacing
        # Components are the shapes of a tree in which nothing nests.
        root = np.zeros(count + 1, np.int32)
        self._tree = ShapeTree(root, self.value, self.value > 0, self.numbers, valid)
        self.attributes = ShapeAttributes(self._tree, spacing)
        self.boundaries = Boundaries(self._tree, spacing)

    def __len__(self) -> int:
        return len(self.value)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum per-pixel values over each component."""
        return np.bincount(self.numbers.ravel(), values.ravel(), len(self))

    def table(self, **columns: Any) -> pd.DataFrame:
        """Return the components' geometry and further `columns`, indexed by their numbers."""
        border = {"touches_border": touches_border(self._tree)}
        return pd.DataFrame(geometry_columns(self.attributes) | columns | border).iloc[1:]

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Whether each pixel is valid."""
        return np.ones(self.numbers.shape, bool) if self.valid is None else self.valid

    @cached_property
    def offsets(self) -> Vectors:
        """The vector to each pixel from the nearest boundary between components."""
        return boundary_offsets(self.numbers, self.valid, self.spacing)

    @cached_property
    def boundary_density(self) -> NDArray[np.float64]:
        """Each pixel's share of the boundary with other valid pixels, by Crofton's formula."""
        density = np.zeros(self.numbers.shape)
        ends = {-1: slice(-1), 0: slice(None), 1: slice(1, None)}
        for direction, weight in zip(*crofton_lines(self.spacing), strict=True):
            here, there = (tuple(ends[step] for step in sign * direction) for sign in (-1, 1))
            crossed = self.numbers[here] != self.numbers[there]
            crossed &= self.present[here] & self.present[there]
            for end in (here, there):
                np.add(density[end], weight, out=density[end], where=crossed)
        return density
