"""The sieve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, difference, prepare
from ..memory import require_memory
from ..progress import Progress, silent
from . import sieve_kernels as kernels
from .grid import Grid, encode_levels

SCALES = (1, 2, 3, 5, 9, 16, 28, 48, 83, 144, 251)
"""The areas of Southam and Harvey, evenly spaced in their logarithm."""

_BYTES_PER_PIXEL = 48


@dataclass(frozen=True, eq=False)
class SieveResult:
    """An image sieved to increasing scales.

    Attributes
    ----------
    scales : tuple of int
        The largest area, in pixels, that each output has lost.
    filtered : ndarray, shape (n_scales, ...)
        The sieved images, in the image's dtype. NaN and masked pixels keep their value.
    image : ndarray
        A copy of the grey image that was sieved.
    valid : ndarray of bool or None
        False for NaN and masked pixels. None if there are none.
    """

    scales: tuple[int, ...]
    filtered: NDArray[Any]
    image: NDArray[Any] = field(repr=False)
    valid: NDArray[np.bool_] | None = field(default=None, repr=False)

    @cached_property
    def granules(self) -> NDArray[Any]:
        """What each scale removed: positive if bright, negative if dark, 0 at missing pixels.

        ``granules[0] = image - filtered[0]`` and ``granules[i] = filtered[i - 1] - filtered[i]``.
        Integers of up to 32 bits give the signed type of twice their width, all else float64.
        """
        narrow = self.image.dtype.kind in "biu" and self.image.itemsize <= 4
        dtype = np.dtype(f"i{2 * self.image.itemsize}" if narrow else np.float64)
        require_memory(self.filtered.size * dtype.itemsize, "The stack of granule images")
        granules = np.empty(self.filtered.shape, dtype)
        for finer, coarser, out in zip(
            [self.image, *self.filtered[:-1]], self.filtered, granules, strict=True
        ):
            if narrow:
                np.subtract(finer, coarser, out=out, dtype=dtype)
            elif finer.dtype.kind == "f":
                out[...] = difference(finer, coarser, np.promote_types(finer.dtype, dtype))
            else:  # subtract before rounding, or small steps between large values are lost
                out[...] = (np.maximum(finer, coarser) - np.minimum(finer, coarser)).view(np.uint64)
                np.negative(out, out=out, where=finer < coarser)
        if self.valid is not None:
            granules[:, ~self.valid] = 0
        return granules


def sieve(
    image: ArrayLike | Image,
    scales: Sequence[int] = SCALES,
    *,
    kind: Literal["M", "N"] = "M",
    channel_axis: ChannelAxis = UNSTATED,
    channel: int | None = None,
    mask: ArrayLike | None = None,
    progress: Progress = silent,
) -> SieveResult:
    """Remove an image's bright and dark extrema in order of area, without moving an edge.

    For every area ``s = 1, 2, 3, ...`` in turn, the face-connected maxima of at most `s` pixels
    are levelled with their nearest neighbour (an area opening), then the minima (a closing).

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, in any number of dimensions.
    scales : sequence of int, optional
        The increasing areas at which to keep the result. Past the image's area it is flat.
    kind : {"M", "N"}, optional
        The M-sieve removes the maxima first at each area, the N-sieve the minima.
    channel_axis : int or None, optional
        The axis of the colours, whose luminance is used; None if there is none.
    channel : int, optional
        Use this channel instead of the luminance.
    mask : array_like, optional
        Pixels where it is 0 are, like NaN pixels, outside the image.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    SieveResult

    Examples
    --------
    >>> result = sieve([0, 0, 0, 9, 0, 0, 0, 4, 4, 0, 0, 0], scales=[1, 2])
    >>> result.granules
    array([[0., 0., 0., 9., 0., 0., 0., 0., 0., 0., 0., 0.],
           [0., 0., 0., 0., 0., 0., 0., 4., 4., 0., 0., 0.]])
    """
    if kind not in ("M", "N"):
        raise ValueError(f'kind must be "M" or "N", not {kind!r}.')
    scales = check_scales(scales)
    checked = prepare(image, channel_axis=channel_axis, channel=channel, mask=mask)
    grid, valid = Grid(checked.shape), checked.valid
    output_bytes = (len(scales) + 1) * checked.channels.itemsize
    require_memory((_BYTES_PER_PIXEL + output_bytes) * grid.size, "The sieve")
    grey = checked.grey
    values, codes = encode_levels(grey)
    filtered = np.empty((len(scales), *grid.shape), grey.dtype)

    level = np.zeros(grid.size, np.int32)
    grid.inside(level)[...] = codes
    zone = np.arange(grid.size, dtype=np.uint32)
    grid.set_frame(zone, 0)
    if valid is not None:
        grid.inside(zone)[~valid] = 0
    offsets = np.concatenate([-grid.strides, grid.strides])
    seeds = np.empty(grid.size, np.uint32)
    seeds = seeds[: kernels.find_seeds(level, zone, offsets, seeds)]
    area = np.ones(grid.size, np.uint32)
    limit = min(scales[-1], grey.size)
    bucket = np.zeros(limit + 1, np.uint32)
    arena = np.zeros(grid.size * 40 + 1000, np.uint32)
    state = np.array([64, 0, 0, 0])
    rim, stack = np.empty((2, len(offsets) * (3 * limit + 20)), np.uint32)
    done = 0
    for i, scale in enumerate(scales):
        scale = min(scale, limit)
        sign = 1 if kind == "M" else -1
        kernels.advance(
            level,
            zone,
            area,
            offsets,
            seeds,
            done + 1,
            scale,
            limit,
            sign,
            bucket,
            arena,
            state,
            rim,
            stack,
        )
        done = scale
        grid.look_up(values.take(level, mode="clip"), zone, filtered[i])
        progress((i + 1) / len(scales))
    globals()["STATE"] = state, len(seeds)
    if valid is not None:
        filtered[:, ~valid] = grey[~valid]
    return SieveResult(scales, filtered, grey.copy(), valid)


def check_scales(scales: Sequence[int]) -> tuple[int, ...]:
    """Return `scales` as increasing whole areas, or say what is wrong with them."""
    try:
        areas = tuple(int(scale) for scale in scales)
    except (TypeError, ValueError, OverflowError):
        areas = ()
    if not areas or areas[0] < 1 or list(scales) != sorted(set(areas)):
        raise ValueError(
            f"The scales must be increasing whole areas of at least 1, such as (1, 4, 16), "
            f"not {scales!r}."
        )
    return areas
