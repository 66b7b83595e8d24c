"""`describe`: from an image to a vector."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing
from ..progress import Progress, silent
from ..specimen import prepare_specimen
from .default_descriptor import default_descriptor
from .granule_statistics import (
    DIRECTIONS,
    ZOOM_SCALES,
    directional_statistics,
    granule_statistics,
)
from .methods import HISTOGRAMS_OF, Method, check_method
from .region import crop_to_valid, quantised
from .shape_histograms import shape_histograms

DESCRIPTOR_VERSION = "default-5"
"""Changes whenever the default descriptor does, so that stored vectors can be told to be stale."""


def describe(
    image: ArrayLike | Image,
    method: Method = "default",
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    extra_histograms: Sequence[Literal["area", "orientation"]] = (),
    area_power: float = 0.0,
    directions: Sequence[float] | None = None,
    progress: Progress = silent,
) -> NDArray[np.float32]:
    """Describe the texture of an image or a region as a vector.

    Its length depends on the method and its options alone. Bit depth, gain and offset are
    normalised away first.

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, in any number of dimensions.
    method : str, optional
        - ``"default"``: shapes, granules, local patterns and colour. The most accurate.
        - ``"ai"``: the compactness and scale-ratio histograms, which are affine invariant.
        - ``"si"``: the elongation histogram as well; invariant to similarities.
        - ``"ai+cth"``, ``"si+cth"``: the contrast histogram as well.
        - ``"sieve"``: the mean, deviation and skewness of ten granule images.
        - ``"sieve-zoom"``: the same for thirteen, which are compared at the zoom that fits best.
        - ``"sieve-1d"``: the same for the one-dimensional sieve along each of `directions`.
    channel_axis : int or None, optional
        The axis of the colours or channels; None if there is none.
    rgb : bool, optional
        Whether the channels are red, green and blue. By default three are, and four if the last
        is constant.
    channel : int or str, optional
        Use the channel of this number or name alone.
    mask : array_like, optional
        Describe only the pixels where it is not 0. The others, and NaN pixels, have no effect.
        By default a data bar, a frame and a scale bar are left out; True keeps every pixel.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis. Only the proportions matter.
    extra_histograms : sequence of {"area", "orientation"}, optional
        Histograms to append to those of ``si`` or ``ai``, at the cost of an invariance each.
    area_power : float, optional
        For ``si`` and ``ai``: weigh each shape by this power of its area.
    directions : sequence of float, optional
        For ``sieve-1d``: degrees anticlockwise from the horizontal. By default 0, 45, 90 and 135.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    ndarray of float32
        For `distances` and `TextureClassifier`, with the same `method`.

    Examples
    --------
    >>> from skimage.data import brick
    >>> describe(brick(), "si+cth").shape
    (200,)
    """
    _check_options(method, extra_histograms, area_power, directions)
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask, spacing=spacing
    )
    region = crop_to_valid(checked)
    values: NDArray[np.floating]
    if method == "default":
        values = default_descriptor(region, progress)
    elif method in HISTOGRAMS_OF:
        names = (*HISTOGRAMS_OF[method], *extra_histograms)
        values = np.concatenate(
            [
                rows.sum(axis=0) if name == "contrast" else rows.ravel()
                for name, rows in shape_histograms(quantised(region), names, area_power).items()
            ]
        )
    elif method == "sieve":
        values = granule_statistics(quantised(region), progress=progress)
    elif method == "sieve-zoom":
        values = granule_statistics(quantised(region), ZOOM_SCALES, progress)
    else:
        angles = DIRECTIONS if directions is None else directions
        values = directional_statistics(quantised(region), angles, progress)
    progress(1.0)
    return values.astype(np.float32).ravel()


def _check_options(
    method: str, extras: Sequence[str], area_power: float, directions: Sequence[float] | None
) -> None:
    check_method(method)
    if not set(extras) <= {"area", "orientation"}:
        raise ValueError(f'extra_histograms must list "area" or "orientation", not {extras!r}.')
    if not -8 <= area_power <= 8:
        raise ValueError(f"area_power must be between -8 and 8, not {area_power}.")
    if (len(extras) or area_power) and method not in HISTOGRAMS_OF:
        raise ValueError(
            f"extra_histograms and area_power are for {', '.join(HISTOGRAMS_OF)}; not {method!r}."
        )
    if directions is None:
        return
    if method != "sieve-1d":
        raise ValueError(f'directions are for method="sieve-1d", not {method!r}.')
    if np.ndim(directions) != 1 or len(directions) == 0 or not np.isfinite(directions).all():
        raise ValueError(f"directions must list one or more angles in degrees, not {directions!r}.")
