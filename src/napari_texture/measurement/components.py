"""The objects or the connected components of a label image, measured by the same code as shapes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from skimage.measure import label as label_components

from .._core.inputs import Image, Spacing, check_labels, prepare
from .._core.specimen import prepare_specimen
from .._core.threads import cached_property
from ..morphology.attributes import ShapeAttributes
from ..morphology.boundaries import Boundaries, crofton_lines, touches_border
from ..morphology.table import geometry_columns
from ..morphology.tree import ShapeTree
from .thickness import Vectors, boundary_offsets


def read_labels(
    labels: ArrayLike,
    image: ArrayLike | Image | None,
    mask: ArrayLike | None,
    spacing: Spacing,
    reading: dict[str, Any],
    name: str = "labels",
) -> tuple[NDArray[Any], Image]:
    """Check labels and their image. Without one, the labels stand in for it."""
    if image is None:
        checked = prepare(labels, channel_axis=None, mask=mask, spacing=spacing)
    else:
        checked = prepare_specimen(image, mask=mask, spacing=spacing, **reading)
    numbers = check_labels(labels, checked.shape, name)
    if numbers.ndim > 3:
        raise ValueError(f"Labels have at most 3 axes, not {numbers.ndim}. Pass one volume.")
    return numbers, checked


class Labelled:
    """Numbered sets of pixels. Arrays have an entry each, after 0's.

    Attributes
    ----------
    numbers : ndarray of int32
        Each pixel's set, from 1; 0 for the value 0 and for missing pixels.
    value : ndarray
        The value that each set has in the label image.
    """

    def __init__(
        self,
        numbers: NDArray[Any],
        value: NDArray[Any],
        valid: NDArray[np.bool_] | None,
        spacing: tuple[float, ...],
    ) -> None:
        self.numbers, self.value = np.ascontiguousarray(numbers, np.int32), value
        self.valid, self.spacing = valid, spacing
        # The sets are the shapes of a tree in which nothing nests.
        root = np.zeros(len(value), np.int32)
        self._tree = ShapeTree(root, value, value > 0, self.numbers, valid)
        self.attributes = ShapeAttributes(self._tree, spacing)
        self.boundaries = Boundaries(self._tree, spacing)

    @staticmethod
    def of(
        labels: NDArray[Any], valid: NDArray[np.bool_] | None, spacing: tuple[float, ...]
    ) -> "Labelled":
        """Return a set for each label that occurs, connected or not."""
        value = np.unique(np.append(pd.unique(labels.ravel()), labels.dtype.type(0)))
        is_sequential = value[-1] == len(value) - 1
        numbers = labels if is_sequential else np.searchsorted(value, labels)
        return Labelled(numbers, value, valid, spacing)

    def __len__(self) -> int:
        return len(self.value)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum per-pixel values over each set."""
        return np.bincount(self.numbers.ravel(), values.ravel(), len(self))

    def table(self, **columns: Any) -> pd.DataFrame:
        """Return the sets' geometry and further `columns`, indexed by their numbers."""
        border = {"touches_border": touches_border(self._tree)}
        return pd.DataFrame(geometry_columns(self.attributes) | columns | border).iloc[1:]


class Components(Labelled):
    """The connected components of equal, non-zero value."""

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
        value = np.zeros(count + 1, values.dtype)
        value[numbers] = present
        super().__init__(numbers, value, valid, spacing)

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
            count = np.zeros(density.shape, np.uint8)
            for end in (here, there):
                count[end] += crossed
            pixels = np.flatnonzero(count > 0)
            density.ravel()[pixels] += weight * count.take(pixels)
        return density
