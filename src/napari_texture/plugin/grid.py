"""Where an array lies on an image layer, and what other layers hold at those places."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from napari.layers import Layer, Shapes
from napari.utils.transforms import CompositeAffine
from numpy.typing import NDArray
from scipy.linalg import block_diag
from skimage import draw

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
"""The properties of a layer that say where it lies."""


@dataclass(frozen=True)
class Grid:
    """An array whose pixel ``i`` is centred on ``start + i * step`` in an image layer's data."""

    start: tuple[float, ...]
    step: tuple[float, ...]
    shape: tuple[int, ...]

    @classmethod
    def over(cls, full_shape: tuple[int, ...], shape: tuple[int, ...]) -> Self:
        """Return the grid that spreads `shape` pixels over the whole of `full_shape`."""
        step = np.divide(full_shape, shape)
        return cls(tuple(((step - 1) / 2).tolist()), tuple(step.tolist()), shape)

    def crop(self, region: tuple[slice, ...]) -> Self:
        """Return the grid of ``array[region]``."""
        start = np.add(self.start, np.multiply(self.step, [part.start for part in region]))
        shape = tuple(part.stop - part.start for part in region)
        return type(self)(tuple(start.tolist()), self.step, shape)

    def placement(self, image: Layer, n_leading: int = 0) -> dict[str, Any]:
        """Return the properties that put a layer here, behind `n_leading` axes of its own."""
        physical = _to_physical(image)
        own = np.eye(n_leading)
        rotate, shear, affine = image.rotate, image.shear, image.affine.affine_matrix
        if n_leading:
            rotate, affine = block_diag(own, rotate), block_diag(own, affine)
            shear = block_diag(own, CompositeAffine(shear=shear, ndim=image.ndim).linear_matrix)
        return {
            "scale": (1.0,) * n_leading + tuple(image.scale * self.step),
            "translate": (0.0,) * n_leading + tuple(np.atleast_1d(physical(self.start))),
            "rotate": rotate,
            "shear": shear,
            "affine": affine,
            "units": ("pixel",) * n_leading + tuple(image.units),
            "axis_labels": ("band",) * n_leading + tuple(image.axis_labels),
        }

    def pixels(self, coordinates: NDArray[Any]) -> NDArray[np.float64]:
        """Convert the image layer's data coordinates to this grid's."""
        return (coordinates - np.array(self.start)) / self.step


def to_world(layer: Layer) -> NDArray[np.float64]:
    """Return the homogeneous matrix that takes a layer's data coordinates to the world."""
    return layer.affine.affine_matrix @ _to_physical(layer).affine_matrix


def resample(labels: Any, own: Grid, grid: Grid) -> NDArray[Any] | None:
    """Return a copy of `labels`, which lie on `own`, as seen from `grid`; None if they miss it.

    Labels with fewer axes than the grid are repeated along its first axes.
    """
    missing = len(grid.shape) - len(own.shape)
    inside, wanted = [], []
    for axis, length in enumerate(own.shape):
        same = missing + axis
        centres = grid.start[same] + grid.step[same] * np.arange(grid.shape[same])
        nearest = np.floor((centres - own.start[axis]) / own.step[axis] + 0.5).astype(np.intp)
        first, stop = np.searchsorted(nearest, [0, length])
        if first == stop:
            return None
        inside.append(slice(first, stop))
        wanted.append(nearest[first:stop])
    part = np.asarray(labels[tuple(slice(index[0], index[-1] + 1) for index in wanted)])
    for axis, index in enumerate(wanted):
        if np.any(np.diff(index) != 1):
            part = part.take(index - index[0], axis)
    result = np.zeros(grid.shape, part.dtype)
    result[(slice(None),) * missing + tuple(inside)] = part
    return result


def rasterise(shapes: Shapes, image: Layer, grid: Grid) -> NDArray[Any]:
    """Draw shape ``k`` as label ``k + 1``, in the first of a stack of images that has room for it.

    Shapes with too few axes lie on every plane.
    """
    ndim = min(shapes.ndim, image.ndim)
    tail = np.s_[-ndim - 1 :, -ndim - 1 :]
    matrix = np.linalg.inv(to_world(image)[tail]) @ to_world(shapes)[tail]
    drawn = Grid(grid.start[-ndim:], grid.step[-ndim:], grid.shape[-ndim:])
    stack = [np.zeros(grid.shape, np.min_scalar_type(shapes.nshapes))]
    for label, (corners, kind) in enumerate(zip(shapes.data, shapes.shape_type, strict=True), 1):
        vertices = drawn.pixels(corners[:, -ndim:] @ matrix[:-1, :-1].T + matrix[:-1, -1])
        pixels = (..., *_covered(vertices, kind, drawn.shape))
        if all(labels[pixels].any() for labels in stack):
            stack.append(np.zeros_like(stack[0]))
        next(labels for labels in stack if not labels[pixels].any())[pixels] = label
    return np.stack(stack)


def _covered(vertices: NDArray[Any], kind: str, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Return the indices of the pixels that one flat shape covers, a row an axis."""
    if kind == "ellipse":  # stored as the corners of its box
        angles = np.linspace(0, 2 * np.pi, 180)
        radii = (vertices[[1, 3]] - vertices[0]) / 2
        vertices = vertices.mean(axis=0) + np.column_stack([np.cos(angles), np.sin(angles)]) @ radii
    if kind in ("line", "path"):
        pixels = np.hstack([draw.line_nd(*ends, endpoint=True) for ends in pairwise(vertices)])
    else:
        plane = np.sort(np.argsort(np.ptp(vertices, axis=0), kind="stable")[-2:])
        rows, columns = vertices[:, plane].T
        filled = draw.polygon(rows, columns, shape=np.take(shape, plane))
        pixels = np.repeat(np.rint(vertices[:1].T).astype(np.intp), len(filled[0]), axis=1)
        pixels[plane] = filled
    return pixels[:, np.all((pixels.T >= 0) & (shape > pixels.T), axis=1)]


def _to_physical(layer: Layer) -> CompositeAffine:
    return CompositeAffine(
        layer.scale, layer.translate, rotate=layer.rotate, shear=layer.shear, ndim=layer.ndim
    )
