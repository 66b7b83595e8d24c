"""The spacing of lamellae or fibres, and the local thickness of a class.

The spacing is read at right angles to the lamellae, from a point on one's outline to the same side
of the next. Only parallel neighbours count, so the ends of colonies do not shorten it.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import Spacing
from .._core.memory import require_memory
from . import thickness
from .components import read_labels
from .smoothing import Known
from .statistics import PERCENTILES, Estimate, estimates, mean_estimate

_BYTES_PER_PIXEL_AND_AXIS = 50
_RAYS, _STEPS = 4000, 400  # the most of them, and of samples along one
_REACH = 4  # the length of a ray, in spacings as estimated from the outline's length
_PARALLEL = np.cos(np.radians(20))
_OUTLYING = 1.75  # times the median, or as much below it: a lamella was missed, or a speck was hit
_BLOCKS = 4  # along each axis; the interval is that between the image's blocks


def local_thickness(
    region: ArrayLike, *, mask: ArrayLike | None = None, spacing: Spacing = None
) -> NDArray[np.float32]:
    """Return the diameter of the largest disc, or ball, in `region` that covers each pixel.

    It is 0 outside the region, and NaN if that has no boundary. `mask` and `spacing` are as in
    `measure_classes`.

    Examples
    --------
    >>> local_thickness([0, 1, 1, 1, 0, 1, 1, 0]).round().tolist()
    [0.0, 3.0, 3.0, 3.0, 0.0, 2.0, 2.0, 0.0]
    """
    inside, valid, sizes = _read(region, mask, spacing)
    labels = inside.view(np.uint8)
    offsets = thickness.boundary_offsets(labels, valid, sizes)
    widths = thickness.local_thickness(labels, valid, sizes, offsets)
    return np.where(inside, np.where(np.isinf(widths), np.nan, widths), 0).astype(np.float32)


def measure_lamellae(
    region: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    thickness: NDArray[Any] | None = None,
) -> pd.DataFrame:
    """Measure how far apart the lamellae or fibres of a class lie, and how thick they are.

    Parameters
    ----------
    region : array_like
        Not 0 on the lamellae.
    mask, spacing : optional
        As in `measure_classes`.
    thickness : ndarray, optional
        The region's `local_thickness`, if it is at hand.

    Returns
    -------
    DataFrame
        ``value``, ``low`` and ``high`` (95%) of ``mean_spacing`` (centre to centre) and
        ``mean_thickness``, and percentiles of both. The spacing is NaN without parallel neighbours.

    Examples
    --------
    >>> stripes = np.indices((90, 90))[1] % 10 < 3
    >>> measure_lamellae(stripes).loc[["mean_spacing", "thickness_p50"], "value"].round().tolist()
    [10.0, 3.0]
    """
    inside, valid, sizes = _read(region, mask, spacing)
    if thickness is None:
        thickness = local_thickness(inside, mask=valid, spacing=sizes)
    at = np.nonzero(thickness > 0)
    samples = {"spacing": _periods(inside, valid, sizes), "thickness": (at, thickness[at])}
    rows: dict[str, Estimate] = {}
    for name, (places, values) in samples.items():
        blocks = [at * _BLOCKS // length for at, length in zip(places, inside.shape, strict=True)]
        block = np.ravel_multi_index(blocks, (_BLOCKS,) * inside.ndim)
        rows[f"mean_{name}"] = mean_estimate(values.astype(float), np.ones(len(values)), block)
        for percent in PERCENTILES:
            value: Any = np.percentile(values, percent) if len(values) else np.nan
            rows[f"{name}_p{percent}"] = (float(value), np.nan, np.nan)
    return estimates(rows)


def _read(
    region: ArrayLike, mask: ArrayLike | None, spacing: Spacing
) -> tuple[NDArray[np.bool_], Known, tuple[float, ...]]:
    values, checked = read_labels(region, None, mask, spacing, {}, "region")
    require_memory(_BYTES_PER_PIXEL_AND_AXIS * values.ndim * values.size, "The local thickness")
    inside = values > 0 if checked.valid is None else (values > 0) & checked.valid
    return inside, checked.valid, checked.spacing


def _periods(
    inside: NDArray[np.bool_], valid: Known, spacing: tuple[float, ...]
) -> tuple[Any, NDArray[np.float64]]:
    """Return points on the outline, and the distance from each to its like on the next lamella."""
    ndim, sizes = inside.ndim, np.array(spacing)
    outline = np.argwhere(inside & ~ndimage.binary_erosion(inside, border_value=1))
    if not len(outline):
        return tuple(outline.T), np.empty(0)
    rough = 2 * inside.size / len(outline)  # in pixels
    start = outline[:: len(outline) // _RAYS + 1]
    soft = ndimage.gaussian_filter(inside.astype(np.float32), 0.6)
    slopes = [ndimage.gaussian_filter(soft, 0.8, order) for order in np.eye(ndim, dtype=int)]
    tensor = np.empty((ndim, ndim, *inside.shape), np.float32)
    for i, j in product(range(ndim), repeat=2):
        pooled = slopes[i] * slopes[j] / (sizes[i] * sizes[j])
        tensor[i, j] = tensor[j, i] if j < i else ndimage.gaussian_filter(pooled, 2.5)

    def normal(pixels: NDArray[Any]) -> NDArray[Any]:
        return np.linalg.eigh(tensor[:, :, *pixels.T].T)[1][..., -1]

    way = normal(start)
    distances = np.arange(-_STEPS, _STEPS + 1) * max(_REACH * rough / _STEPS, 0.25) * sizes.min()
    distances = distances[np.abs(distances) <= _REACH * rough * sizes.max()]
    rays = start.T[..., np.newaxis] + (way / sizes).T[..., np.newaxis] * distances
    if valid is not None:
        soft[~valid] = np.nan
    level = ndimage.map_coordinates(soft, rays, order=1, cval=np.nan) - 0.4

    # Of the crossings into a lamella, take the one nearest to the start, and the next.
    enters = (level[:, :-1] < 0) & (level[:, 1:] >= 0)
    first = np.where(enters, np.abs(distances[:-1]), np.inf).argmin(axis=1)
    later = enters & (np.arange(enters.shape[1]) > first[:, np.newaxis])
    ray = np.flatnonzero(later.any(axis=1))
    steps = np.array([first[ray], later.argmax(axis=1)[ray]])
    before, after = level[ray, steps], level[ray, steps + 1]
    near, far = (steps + before / (before - after)) * (distances[1] - distances[0])
    gaps = np.cumsum(np.isnan(level), axis=1)[ray, steps]
    is_kept = gaps[0] == gaps[1]
    for step in steps:
        there = normal(np.rint(rays[:, ray, step]).astype(np.intp).T)
        is_kept &= np.abs(np.sum(there * way[ray], axis=1)) > _PARALLEL
    if is_kept.any():
        is_kept &= np.abs(np.log((far - near) / np.median((far - near)[is_kept]))) < np.log(
            _OUTLYING
        )
    return tuple(start[ray[is_kept]].T), (far - near)[is_kept]
