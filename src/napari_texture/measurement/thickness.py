"""Local thickness: the diameter of the largest ball that fits in a region and covers a pixel.

It is the width of a strip however that bends or forks, and the diameter of a disc. The largest
balls are centred on the medial axis, which is found between pixels, so that even and odd widths are
both exact. A boundary runs between two pixels of different labels.

The image's border is no boundary: a ball may reach past it, and past missing pixels. Its diameter
then counts as far as it shows, going on from the point where it touches the boundary. So the border
does not narrow a strip that it cuts across, and is the far side of one that lies along it.

References
----------
Hildebrand and Rüegsegger (1997), A new method for the model-independent assessment of thickness in
three-dimensional images. Journal of Microscopy 185, 67-75.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.compiling import inline, kernel

Floats = NDArray[np.float64]
Vectors = NDArray[np.float32]  # a component an axis, first

_COVER = 0.49  # pixels beyond a ball that it covers, since a digital outline is ragged


class _Balls(NamedTuple):
    """A row a ball. Lengths are physical, and the image's first pixel is centred on 0."""

    centre: Floats
    radius: Floats
    diameter: Floats  # as far as it shows
    label: NDArray[np.int64]


def boundary_offsets(
    labels: NDArray[Any], valid: NDArray[np.bool_] | None, spacing: tuple[float, ...]
) -> Vectors:
    """Return the vector to each pixel from the nearest boundary; infinite if there is none."""
    offsets = np.full((labels.ndim, *labels.shape), np.inf, np.float32)
    # Only among faces of one size does the nearest pixel have the nearest face.
    for size in set(spacing):
        faces = np.zeros(labels.shape, np.uint8)
        for axis in np.flatnonzero(np.equal(spacing, size)).tolist():
            before, after = _neighbours(axis)
            crossed = labels[before] != labels[after]
            if valid is not None:
                crossed &= valid[before] & valid[after]
            faces[after] |= crossed * np.uint8(1 << 2 * axis)
            faces[before] |= crossed * np.uint8(2 << 2 * axis)
        if faces.any():
            nearest = ndimage.distance_transform_edt(faces == 0, spacing, False, True)
            flat = (labels.ndim, -1)
            geometry = np.array(labels.shape), np.array(spacing, float), np.zeros(labels.ndim, int)
            _keep_nearer(faces.ravel(), nearest.reshape(flat), *geometry, offsets.reshape(flat))
    return offsets


def length(vectors: NDArray[Any]) -> NDArray[Any]:
    """Return the lengths of vectors whose components lie along the first axis."""
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))


def local_thickness(
    labels: NDArray[Any],
    valid: NDArray[np.bool_] | None,
    spacing: tuple[float, ...],
    offsets: Vectors,
) -> NDArray[np.float32]:
    """Return the local thickness where `labels` is not 0; infinite without any boundary.

    Examples
    --------
    >>> labels = np.array([1, 1, 2, 2, 2, 1, 2, 2])
    >>> local_thickness(labels, None, (1,), boundary_offsets(labels, None, (1,))).round().tolist()
    [2.0, 2.0, 3.0, 3.0, 3.0, 1.0, 2.0, 2.0]
    """
    depth = length(offsets)
    thickness = 2 * depth  # of a line too thin to have two sides
    if np.isinf(depth).all() or not labels.any():
        return thickness
    valid = np.ones(labels.shape, bool) if valid is None else valid
    labels, sizes = np.ascontiguousarray(labels, np.int64), np.array(spacing, float)
    slope = np.divide(
        offsets, depth, out=np.zeros_like(offsets), where=(depth > 0) & (depth < np.inf)
    )
    parts = _medial_balls(labels, valid, sizes, depth, slope)
    balls = _Balls(*map(np.concatenate, zip(*parts, strict=True)))
    order = _largest_first(balls, sizes.min())

    missing = 3 - labels.ndim
    volume = (1,) * missing + labels.shape
    skip = np.empty((*volume[:2], volume[2] + 1), np.int32)
    skip[:] = np.arange(volume[2] + 1)
    centre = np.zeros((len(order), 3))
    centre[:, missing:] = balls.centre[order] / sizes
    semiaxes = np.ones((len(order), 3))
    semiaxes[:, missing:] = balls.radius[order, np.newaxis] / sizes + _COVER
    values = balls.diameter[order], balls.label[order]
    _paint(centre, semiaxes, *values, labels.reshape(volume), skip, thickness.reshape(volume))
    return thickness


def _neighbours(axis: int) -> tuple[Any, Any]:
    """Return the indices of the first and the second pixel of each pair along an axis."""
    return (*[slice(None)] * axis, slice(-1)), (*[slice(None)] * axis, slice(1, None))


def _medial_balls(
    labels: NDArray[np.int64],
    valid: NDArray[np.bool_],
    spacing: Floats,
    depth: NDArray[np.float32],
    slope: Vectors,
) -> Iterator[_Balls]:
    """Yield the balls on the ridges of `depth`, and where its `slope` leads out of the image."""
    inside = valid & (labels != 0)

    def balls(pixels: Any, centre: Floats, radius: Floats, *slopes: Vectors) -> _Balls:
        beyond = [_visible(centre, own.T, radius, valid, spacing) for own in slopes]
        return _Balls(centre, radius, radius + np.mean(beyond, axis=0), labels[pixels])

    for axis, size in enumerate(spacing):
        before, after = _neighbours(axis)
        # A ball whose contacts are closer than this lies within a larger one, to part of a pixel.
        turn = length(slope[:, *before] - slope[:, *after])
        is_ridge = turn > np.sqrt(spacing.min() / depth[before])
        is_ridge &= slope[axis][before] > slope[axis][after]
        first: Any = np.nonzero(is_ridge & inside[before] & (labels[before] == labels[after]))
        second: Any = tuple(at + (n == axis) for n, at in enumerate(first))
        # The ridge is where the tangents to the depth at the two pixels meet.
        rise, fall = slope[axis][first].astype(float), slope[axis][second].astype(float)
        start, end = depth[first], depth[second] - fall * size
        step = np.clip((end - start) / (rise - fall), 0, size)
        centre = np.transpose(first) * spacing
        centre[:, axis] += step
        radius = np.minimum(start + rise * step, end + fall * step)
        yield balls(first, centre, radius, slope[:, *first], slope[:, *second])

        leaves = np.where(slope[axis] > 0, *(_shifted(valid, axis, by) for by in (1, -1)))
        last: Any = np.nonzero(inside & ~leaves & (slope[axis] != 0))
        yield balls(last, np.transpose(last) * spacing, depth[last].astype(float), slope[:, *last])


def _shifted(valid: NDArray[np.bool_], axis: int, by: int) -> NDArray[np.bool_]:
    """Tell whether the next, or the previous, pixel along an axis is there."""
    target, source = _neighbours(axis)[::by]
    shifted = np.zeros_like(valid)
    shifted[target] = valid[source]
    return shifted


def _visible(
    centre: Floats, direction: Vectors, radius: Floats, valid: NDArray[np.bool_], spacing: Floats
) -> Floats:
    """Return how much of each radius, in its `direction`, leads to a valid pixel."""
    reach = radius.copy()
    rays = np.ascontiguousarray(centre / spacing), np.ascontiguousarray(direction / spacing)
    _shorten(*rays, valid.ravel(), np.array(valid.shape), spacing.min() / 8, reach)
    return reach


def _largest_first(balls: _Balls, pixel: float) -> NDArray[np.intp]:
    """Order the balls, and keep one for each cell of about half the root of their radius.

    That one covers the others but for an eighth of a pixel.
    """
    order = np.argsort(-balls.diameter, kind="stable")
    level = np.log2(np.maximum(balls.radius[order] / pixel, 1)).astype(int) // 2 - 1
    large = np.flatnonzero(level > 0)
    cells = balls.centre[order[large]] // (pixel * 2.0 ** level[large, np.newaxis])
    keys = (level[large], *cells.astype(int).T)
    cell = np.ravel_multi_index(keys, [key.max(initial=0) + 1 for key in keys])
    kept = level <= 0
    kept[large[np.unique(cell, return_index=True)[1]]] = True
    return order[kept]


@kernel
def _keep_nearer(
    faces: NDArray[np.uint8],
    nearest: NDArray[np.int32],
    shape: NDArray[Any],
    spacing: Floats,
    position: NDArray[Any],
    offsets: Vectors,
) -> None:
    """Keep for each pixel the shorter of its offset and those from its `nearest` pixel's faces.

    Bits ``2 * axis`` and ``2 * axis + 1`` of `faces` mark a boundary before and after a pixel.
    """
    ndim = len(shape)
    for pixel in range(len(faces)):
        source, best, squared = 0, 0.0, 0.0
        for axis in range(ndim):
            source = source * shape[axis] + nearest[axis, pixel]
            best += offsets[axis, pixel] ** 2
            squared += ((position[axis] - nearest[axis, pixel]) * spacing[axis]) ** 2
        for face in range(2 * ndim):
            if faces[source] >> face & 1:
                across, side = face // 2, face % 2 - 0.5
                step = position[across] - nearest[across, pixel]
                own = squared + (0.25 - 2 * side * step) * spacing[across] ** 2
                if own < best:
                    best = own
                    for axis in range(ndim):
                        away = position[axis] - nearest[axis, pixel] - side * (axis == across)
                        offsets[axis, pixel] = away * spacing[axis]
        for axis in range(ndim - 1, -1, -1):
            position[axis] += 1
            if position[axis] < shape[axis]:
                break
            position[axis] = 0


@kernel
def _shorten(
    start: Floats,
    direction: Floats,
    valid: NDArray[np.bool_],
    shape: NDArray[Any],
    step: float,
    reach: Floats,
) -> None:
    """Take steps off the `reach` of each ray, until half a step before its end is a valid pixel."""
    for ray in range(len(reach)):
        while reach[ray] > step:
            pixel, is_inside = 0, True
            for axis in range(len(shape)):
                at = start[ray, axis] + (reach[ray] - step / 2) * direction[ray, axis] + 0.5
                is_inside &= 0 <= at < shape[axis]
                pixel = pixel * shape[axis] + int(at)
            if is_inside and valid[pixel]:
                break
            reach[ray] -= step


@inline
def _covered(centre: float, reach: float, length: int) -> tuple[int, int]:
    """Return the range of the pixels within `reach` of `centre`, cut to the axis."""
    return max(int(centre - reach + 1), 0), min(int(centre + reach) + 1, length)


@kernel
def _paint(
    centre: Floats,
    semiaxes: Floats,
    diameter: Floats,
    label: NDArray[np.int64],
    labels: NDArray[np.int64],
    skip: NDArray[np.int32],
    thickness: NDArray[np.float32],
) -> None:
    """Give each pixel the diameter of the first ball of its label that covers it.

    Following `skip` along a row leads to the next pixel that has none yet, so each is painted once.
    """
    for ball in range(len(label)):
        z0, z1 = _covered(centre[ball, 0], semiaxes[ball, 0], labels.shape[0])
        for z in range(z0, z1):
            slab = max(1 - ((z - centre[ball, 0]) / semiaxes[ball, 0]) ** 2, 0.0)
            y0, y1 = _covered(centre[ball, 1], semiaxes[ball, 1] * slab**0.5, labels.shape[1])
            for y in range(y0, y1):
                row = max(slab - ((y - centre[ball, 1]) / semiaxes[ball, 1]) ** 2, 0.0)
                x, stop = _covered(centre[ball, 2], semiaxes[ball, 2] * row**0.5, labels.shape[2])
                while x < stop:
                    if skip[z, y, x] != x:
                        skip[z, y, x] = skip[z, y, skip[z, y, x]]
                        x = skip[z, y, x]
                        continue
                    if labels[z, y, x] == label[ball]:
                        thickness[z, y, x] = diameter[ball]
                        skip[z, y, x] = x + 1
                    x += 1
