"""The table of an image's objects: size, form, neighbours, and a weight for the border.

A large object is more likely than a small one to be cut by the border, and so to be left out. Its
weight undoes that: the field's area over the area in which it could have lain whole. This is the
correction of Miles and Lantuéjoul.
"""

import math
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, spatial

from .._core.compiling import kernel
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, Window, bounding_box
from .._core.memory import require_memory
from .._core.threads import together
from ..morphology.table import equivalent_diameter
from .components import Labelled, read_labels

_BYTES_PER_PIXEL = 60
_DIRECTIONS = {1: 1, 2: 60, 3: 240}  # of the calliper, by the number of axes
_CORNER = 0.2  # of its sides, that is cut from each corner of a box, as objects are rounder
_PLACES = 2048  # at which a box is tried in a field of irregular outline


class Field(NamedTuple):
    """The pixels that count: their bounding `box`, and which of its pixels, if not all."""

    box: Window
    valid: NDArray[np.bool_] | None
    spacing: tuple[float, ...]

    @classmethod
    def of(
        cls, shape: tuple[int, ...], valid: NDArray[np.bool_] | None, spacing: tuple[float, ...]
    ) -> Self:
        """Return the field of an image."""
        if valid is None or not valid.any():
            return cls(tuple(slice(0, length) for length in shape), valid, spacing)
        box = bounding_box(valid)
        return cls(box, None if valid[box].all() else valid[box], spacing)

    @property
    def shape(self) -> NDArray[np.intp]:
        """The sides of the box, in pixels."""
        return np.array([axis.stop - axis.start for axis in self.box])

    @property
    def area(self) -> float:
        """The area, or volume, of the pixels that count."""
        pixels = self.shape.prod() if self.valid is None else np.count_nonzero(self.valid)
        return float(pixels * math.prod(self.spacing))

    def weights(self, sides: NDArray[Any]) -> NDArray[np.float64]:
        """Return 1 over the chance that a box of each row's `sides`, in pixels, is not cut."""
        places = np.maximum(self.shape - sides - 1, 1)
        weights = np.prod(self.shape / places, axis=1)
        if self.valid is None or not len(sides):
            return weights
        missing = np.pad(~self.valid, (1, 0)).astype(np.int32)
        for axis in range(missing.ndim):  # a summed-area table
            np.cumsum(missing, axis, out=missing)
        spread = np.random.default_rng(0).random((_PLACES, missing.ndim))
        kinds, kind = np.unique(sides, axis=0, return_inverse=True)
        clear = np.empty(len(kinds))
        for row, side in enumerate(kinds):
            start = (spread * np.maximum(self.shape - side - 1, 1)).astype(int)
            is_clear = np.ones(_PLACES, bool)
            for inset in np.rint((1 - np.eye(len(side))) * side * _CORNER).astype(int):
                ends = start + inset, np.minimum(start + side + 2 - inset, self.shape)
                total = sum(
                    (-1) ** sum(far) * missing[*np.choose(far, ends).T]
                    for far in product((0, 1), repeat=len(side))
                )
                is_clear &= total == 0
            clear[row] = max(is_clear.mean(), 1 / _PLACES)
        return weights * np.maximum(self.valid.mean() / clear[kind.ravel()], 1)


def measure_objects(
    objects: ArrayLike,
    image: ArrayLike | Image | None = None,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> pd.DataFrame:
    """Measure each object of a label image.

    Parameters
    ----------
    objects : array_like of int
        Each pixel's object, as from `label_objects`; 0 is none. The true pixels of a mask are as
        many objects as they have connected components.
    image : array_like, optional
        The image, for ``intensity_mean``.
    channel_axis, rgb, channel, mask, spacing : optional
        As in `measure_classes`.

    Returns
    -------
    DataFrame
        Indexed by ``object``. It has the geometry of `shape_table`, ``perimeter``, ``circularity``
        (1 for a disc or ball), ``feret_diameter_max`` and ``feret_diameter_min``,
        ``nearest_neighbour`` (between centroids), ``touches_border``, and the ``weight`` and
        ``neighbour_weight`` with which `object_statistics` corrects for the border.

    Examples
    --------
    >>> table = measure_objects(np.pad([[1, 1, 0, 2]], 3), spacing=0.5)
    >>> table[["area", "feret_diameter_max", "nearest_neighbour"]].to_numpy().tolist()
    [[0.5, 1.0, 1.25], [0.25, 0.5, 1.25]]
    """
    reading = {"channel_axis": channel_axis, "rgb": rgb, "channel": channel}
    labels, checked = read_labels(objects, image, mask, spacing, reading, "objects")
    require_memory(_BYTES_PER_PIXEL * labels.size, "Measuring objects")
    if np.asarray(objects).dtype == bool:
        labels = ndimage.label(labels, np.ones((3,) * labels.ndim))[0]
    field = Field.of(checked.shape, checked.valid, checked.spacing)
    grey = {} if image is None else {"intensity_mean": checked.grey}
    return with_neighbours(object_rows(labels, checked.valid, field, **grey), field)


def object_rows(
    labels: NDArray[Any], valid: NDArray[np.bool_] | None, field: Field, **means: NDArray[Any]
) -> pd.DataFrame:
    """Measure the objects of an image or a tile, each by itself, and the mean of some images."""
    objects = Labelled.of(labels if valid is None else labels * valid, valid, field.spacing)
    attributes, ndim = objects.attributes, labels.ndim
    (widths, sides), perimeter = together(
        lambda: _calliper(objects), lambda: objects.boundaries.perimeter
    )
    with np.errstate(invalid="ignore", divide="ignore"):  # label 0 may have no pixel
        roundness = 2 * ndim * attributes.area / equivalent_diameter(attributes.area, ndim)
        columns = {
            "perimeter": perimeter,
            "circularity": np.fmin(roundness / perimeter, 1) ** (2 if ndim == 2 else 1),
            "feret_diameter_max": widths.max(axis=1),
            "feret_diameter_min": widths.min(axis=1),
        } | {name: objects.total(v) / attributes.own_pixel_count for name, v in means.items()}
    table = objects.table(**columns)
    whole = ~table["touches_border"].to_numpy()
    weight = np.zeros(len(table))
    weight[whole] = field.weights(sides[1:][whole])
    return table.assign(weight=weight).set_axis(pd.Index(objects.value[1:], int, name="object"))


def with_neighbours(table: pd.DataFrame, field: Field, kinds: ArrayLike = 0) -> pd.DataFrame:
    """Add the distance from each object's centroid to the nearest of its kind, and its weight.

    The distance is known only where the border is farther off than the neighbour. That is less
    often so for long distances, which therefore weigh more (Hanisch's correction).
    """
    centres = table.filter(like="centroid").to_numpy()
    kinds, distance = np.broadcast_to(kinds, len(table)), np.empty(len(table))
    for own in (kinds == kind for kind in set(kinds)):
        distance[own] = spatial.KDTree(centres[own]).query(centres[own], [2])[0][:, 0]
    extent = field.shape * field.spacing
    inset = centres - (np.array([axis.start for axis in field.box]) - 0.5) * field.spacing
    is_known = distance < np.minimum(inset, extent - inset).min(axis=1)
    weight = np.zeros(len(table))
    weight[is_known] = np.prod(extent / (extent - 2 * distance[is_known, np.newaxis]), axis=1)
    nearest = np.where(np.isinf(distance), np.nan, distance)
    return table.assign(nearest_neighbour=nearest, neighbour_weight=weight)


def renumbered(labels: NDArray[Any]) -> NDArray[np.int32]:
    """Return the labels as 1, 2, ... in their own order."""
    occurs = np.zeros(int(labels.max(initial=0)) + 1, bool)
    occurs[labels], occurs[0] = True, False
    return np.cumsum(occurs, dtype=np.int32).take(labels)


def _calliper(objects: Labelled) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return each object's widths in many directions, and the sides of its bounding box.

    The directions turn with the object's own axes, so that a thin one is measured squarely.
    """
    numbers, ndim = objects.numbers, objects.numbers.ndim
    is_outer = np.ones(numbers.shape, bool)  # only the ends of a row's runs can be on the hull
    is_outer[..., 1:-1] = (numbers[..., 1:-1] != numbers[..., 2:]) | (
        numbers[..., 1:-1] != numbers[..., :-2]
    )
    pixels = np.nonzero(is_outer & (numbers > 0))
    axes = np.linalg.eigh(np.nan_to_num(objects.attributes.covariance))[1]
    own = _half_sphere(ndim) @ np.swapaxes(axes, 1, 2) * objects.spacing
    directions = np.concatenate([np.broadcast_to(np.eye(ndim), axes.shape), own], axis=1)
    low, high = np.full((2, *directions.shape[:2]), [[[np.inf]], [[-np.inf]]])
    _project(np.array(pixels, float).T.copy(), numbers[pixels], directions, low, high)
    widths = np.maximum(high - low, 0) + np.abs(directions).max(axis=2)  # to the pixels' faces
    return widths[:, ndim:], widths[:, :ndim].astype(np.intp)


def _half_sphere(ndim: int) -> NDArray[np.float64]:
    """Return evenly spread unit vectors, among which are the axes."""
    steps = np.arange(_DIRECTIONS[ndim]) / _DIRECTIONS[ndim]
    if ndim < 3:
        return np.c_[np.cos(np.pi * steps), np.sin(np.pi * steps)][:, :ndim]
    turn, ring = np.arange(len(steps)) * np.pi * (3 - 5**0.5), np.sqrt(1 - steps**2)
    return np.r_[np.eye(3), np.c_[steps, ring * np.cos(turn), ring * np.sin(turn)]]


@kernel
def _project(
    points: NDArray[Any],
    owner: NDArray[Any],
    directions: NDArray[Any],
    low: NDArray[Any],
    high: NDArray[Any],
) -> None:
    """Widen the range of each object along each of its directions to hold its points."""
    for point in range(len(owner)):
        own = owner[point]
        for way in range(directions.shape[1]):
            along = 0.0
            for axis in range(points.shape[1]):
                along += points[point, axis] * directions[own, way, axis]
            low[own, way], high[own, way] = min(low[own, way], along), max(high[own, way], along)
