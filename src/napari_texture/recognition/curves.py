"""The papers' histograms and granule statistics, labelled for plotting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing
from ..morphology.sieve import SCALES
from ..progress import Progress, silent
from ..specimen import prepare_specimen
from ..threads import together
from .granule_statistics import granule_statistics
from .region import crop_to_valid, quantised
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


def texture_curves(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> dict[str, Curve]:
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
