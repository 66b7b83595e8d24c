"""The sieve: a scale space that removes an image's extrema in order of their area.

It is the alternating sequential filter of area openings and closings [1]_. It moves no edge and
makes no new extremum. What each scale removes, its *granules*, adds up to the image again, so the
sieve separates noise, texture and objects by size, and describes a texture by its scales [2]_.

References
----------
.. [1] Bangham, Harvey, Ling and Aldridge (1996), Morphological scale-space preserving transforms in
   many dimensions. Journal of Electronic Imaging 5, 283-299.
.. [2] Southam and Harvey, Compact rotation-invariant texture classification.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, difference, prepare
from .._core.memory import require_memory
from .._core.progress import Progress, silent
from .._core.threads import cached_property
from .framing import encode_levels, framed_grid
from .sieve_zones import Zones

SCALES = (1, 2, 3, 5, 9, 16, 28, 48, 83, 144, 251)
"""The areas of Southam and Harvey, evenly spaced in their logarithm."""

_BYTES_PER_PIXEL_AND_AXIS = 32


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
        These are Southam and Harvey's granule images ``G_n``, signed so that they add up.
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
    rgb: bool | None = None,
    channel: int | str | None = None,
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
    channel_axis, rgb, channel : optional
        As for `prepare`. Of several channels, the brightness is used.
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
    checked = prepare(image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask)
    grid, valid = framed_grid(checked.shape), checked.valid
    output_bytes = (len(scales) + 1) * checked.channels.itemsize
    require_memory(
        (_BYTES_PER_PIXEL_AND_AXIS * len(grid.shape) + output_bytes) * grid.size, "The sieve"
    )
    grey = checked.grey
    values, codes = encode_levels(grey)
    if kind == "N":  # the M-sieve of the negative
        values, codes = values[::-1], np.subtract(len(values) - 1, codes, dtype=np.int64)
    areas = [min(scale, grey.size) for scale in scales]
    zones = Zones(grid, values, codes, valid, areas[-1])
    filtered = np.empty((len(scales), *grid.shape), grey.dtype)
    for done, (area, output) in enumerate(zip(areas, filtered, strict=True), 1):
        zones.sieve_to(area)
        zones.paint(output)
        progress(done / len(scales))
    if valid is not None:
        np.copyto(filtered, grey, where=~valid)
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
