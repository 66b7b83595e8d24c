"""The registry of descriptors, and `describe`: from an image to a vector.

More grey levels mean more shapes. So every descriptor first cuts off the extreme 0.1% at each end
of the image's range, and fixes the number of levels: 192 in that range for the papers' methods, and
12 in a standard deviation for the default. That makes a noisy 12-bit image comparable with an 8-bit
one. It also means that `si` and `ai` ignore changes of contrast other than gain and offset only
approximately.
"""

import sys
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing
from .._core.progress import Progress, silent
from .._core.specimen import prepare_specimen
from ..morphology.sieve import SCALES
from .default_descriptor import default_descriptor
from .default_metric import DefaultMetric
from .granule_statistics import ZOOM_SCALES, ZoomMetric, directional_descriptor, sieve_descriptor
from .layout import LENGTH
from .methods import METHODS, DescriptorName
from .metrics import Floats, Metric, StandardisedMetric
from .region import crop_to_valid
from .shape_histograms import HISTOGRAM_LENGTH, HISTOGRAMS_OF, JeffreyMetric, histogram_descriptor

DESCRIPTOR_VERSION = "default-6"
"""Changes whenever the default descriptor does, so that stored vectors can be told to be stale."""


@dataclass(frozen=True)
class Descriptor:
    """A way to describe textures, and to compare the results.

    Attributes
    ----------
    compute : callable
        From an image, a progress reporter and options to the values.
    metric : callable
        From reference vectors and options to a `Metric`.
    lengths : container of int
        The lengths that a vector can have.
    options : tuple of str
        The keywords that `compute` or `metric` takes.
    """

    compute: Callable[..., Floats]
    metric: Callable[..., Metric]
    lengths: Container[int]
    options: tuple[str, ...] = ()

    def fit_metric(self, reference: Floats, **options: Any) -> Metric:
        """Return the metric for these vectors, with those of the options that it heeds."""
        return self.metric(reference, **{k: v for k, v in options.items() if k in self.options})


DESCRIPTORS = {
    "default": Descriptor(default_descriptor, DefaultMetric, [LENGTH], ("classes",)),
    **{
        method: Descriptor(
            partial(histogram_descriptor, names),
            JeffreyMetric,
            [HISTOGRAM_LENGTH * (len(names) + extra) for extra in range(3)],
            ("extra_histograms", "area_power", "weights"),
        )
        for method, names in HISTOGRAMS_OF.items()
    },
    # These have three statistics for each granule image.
    "sieve": Descriptor(
        partial(sieve_descriptor, SCALES), StandardisedMetric, [30], ("n_components",)
    ),
    "sieve-zoom": Descriptor(partial(sieve_descriptor, ZOOM_SCALES), ZoomMetric, [39]),
    "sieve-1d": Descriptor(
        directional_descriptor,
        StandardisedMetric,
        range(30, sys.maxsize, 30),
        ("directions", "n_components"),
    ),
}


def find_descriptor(method: str, **options: Any) -> Descriptor:
    """Return the descriptor of a name. Refuse the options, unless None, that it does not have."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; not {method!r}.")
    for name, value in options.items():
        if value is not None and name not in DESCRIPTORS[method].options:
            users = ", ".join(other for other in METHODS if name in DESCRIPTORS[other].options)
            raise ValueError(f"The option {name} is for {users}; not {method!r}.")
    return DESCRIPTORS[method]


def describe(
    image: ArrayLike | Image,
    method: DescriptorName = "default",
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
        - ``"default"``: shapes, granules, local patterns, spectrum and colour. The most accurate.
        - ``"ai"``: the compactness and scale-ratio histograms, which are affine invariant.
        - ``"si"``: the elongation histogram as well; invariant to similarities.
        - ``"ai+cth"``, ``"si+cth"``: the contrast histogram as well.
        - ``"sieve"``: the mean, deviation and skewness of ten granule images.
        - ``"sieve-zoom"``: the same for thirteen, which are compared at the zoom that fits best.
        - ``"sieve-1d"``: the same for the one-dimensional sieve along each of `directions`.
    channel_axis, rgb, channel : optional
        As for `prepare`.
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
    options = {
        "extra_histograms": extra_histograms if len(extra_histograms) else None,
        "area_power": area_power or None,
        "directions": directions,
    }
    descriptor = find_descriptor(method, **options)
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask, spacing=spacing
    )
    given = {name: value for name, value in options.items() if value is not None}
    values = descriptor.compute(crop_to_valid(checked), progress, **given)
    progress(1.0)
    return values.astype(np.float32).ravel()
