"""The papers' histograms and granule statistics, labelled for plotting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels
from .._core.progress import Progress, in_turn, silent
from .._core.specimen import prepare_specimen
from .._core.threads import together
from ..morphology.sieve import SCALES
from .granule_statistics import granule_statistics
from .region import crop_to_valid, labelled_regions, quantised
from .shape_histograms import RANGES, shape_histograms

_HISTOGRAMS = {
    "elongation": ("Elongation", "elongation (0 is a line, 1 is round)"),
    "compactness": ("Compactness", "compactness (1 is an ellipse)"),
    "scale_ratio": ("Scale ratio", "area over that of the enclosing shapes"),
    "contrast": ("Contrast", "deviations from the shape's mean"),
}
_STATISTICS = {
    "granule_mean": ("Granule mean", "magnitude / image deviation"),
    "granule_deviation": ("Granule deviation", "deviation / image deviation"),
    "granule_skewness": ("Granule skewness", "skewness (above 0: bright)"),
}


@dataclass(frozen=True, eq=False)
class Curve:
    """One plot.

    Attributes
    ----------
    title, x_label, y_label : str
    edges : ndarray, shape (n + 1,)
        The edges of the bins, the same for every image.
    series : dict of str to ndarray, shape (n,)
        The values, for ``"bright"`` and ``"dark"`` or for ``"all"``.
    log_x : bool
        Whether the bins are even in the logarithm.
    """

    title: str
    x_label: str
    y_label: str
    edges: NDArray[np.float64]
    series: dict[str, NDArray[np.float64]]
    log_x: bool = False

    @property
    def centres(self) -> NDArray[np.float64]:
        """The middle of each bin."""
        low, high = self.edges[:-1], self.edges[1:]
        return np.sqrt(low * high) if self.log_x else (low + high) / 2


Curves = dict[str, Curve]


class _Examples(Protocol):
    def images_of(self, name: str) -> list[Image]: ...


def texture_curves(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> Curves:
    """Return the numbers of the ``si+cth`` and ``sieve`` descriptors as seven plots.

    The parameters are those of `describe`. The contrast histogram is split by the polarity of the
    shape that a pixel is compared with.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> elongation = texture_curves(gravel())["elongation"]
    >>> list(elongation.series), len(elongation.centres)
    (['bright', 'dark'], 25)
    """
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask, spacing=spacing
    )
    grey = quantised(crop_to_valid(checked))
    statistics, histograms = together(
        lambda: granule_statistics(grey, progress=progress),
        lambda: shape_histograms(grey, _HISTOGRAMS),
    )
    curves = {}
    for name, halves in histograms.items():
        edges = np.linspace(*RANGES[name], halves.shape[1] + 1)
        share = "share of pixels" if name == "contrast" else "share of shapes"
        curves[name] = Curve(
            *_HISTOGRAMS[name], share, edges, {"bright": halves[0], "dark": halves[1]}
        )
    size = "volume (voxels)" if len(grey.shape) > 2 else "area (pixels)"
    for (name, (title, y_label)), values in zip(_STATISTICS.items(), statistics, strict=True):
        curves[name] = Curve(title, size, y_label, np.array(SCALES, float), {"all": values}, True)
    return curves


def region_curves(
    image: ArrayLike | Image,
    labels: ArrayLike,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> dict[int, Curves]:
    """Return the `texture_curves` of each label above 0.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> list(region_curves(gravel(), 1 + np.tri(512)))
    [1, 2]
    """
    prepared = prepare_specimen(image, channel_axis=channel_axis, rgb=rgb, spacing=spacing)
    regions = dict(labelled_regions(check_labels(labels, prepared.shape), prepared.valid))
    images = [region.of(prepared) for region in regions.values()]
    return dict(zip(regions, _curves_of(images, progress), strict=True))


def class_curves(library: _Examples, name: str, progress: Progress = silent) -> Curves:
    """Return the mean `texture_curves` of the examples of a class in a `Library`."""
    return mean_curves(_curves_of(library.images_of(name), progress))


def mean_curves(several: Sequence[Curves]) -> Curves:
    """Return the mean of several images' curves."""

    def mean(key: str, kind: str) -> np.ndarray:
        return np.mean([curves[key].series[kind] for curves in several], axis=0)

    return {
        key: replace(curve, series={kind: mean(key, kind) for kind in curve.series})
        for key, curve in several[0].items()
    }


def curves_table(named: Iterable[tuple[str, Curves]]) -> pd.DataFrame:
    """Return pairs of a name and its curves as one table, with a row for each plotted value."""
    rows = [
        (name, curve.title, kind, curve.x_label, start, stop, curve.y_label, value)
        for name, curves in named
        for curve in curves.values()
        for kind, values in curve.series.items()
        for start, stop, value in zip(curve.edges[:-1], curve.edges[1:], values, strict=True)
    ]
    columns = ["texture", "plot", "polarity", "bins of", "from", "to", "quantity", "value"]
    return pd.DataFrame(rows, columns=columns)


def _curves_of(images: list[Image], progress: Progress) -> list[Curves]:
    return [texture_curves(image, progress=share) for image, share in in_turn(images, progress)]
