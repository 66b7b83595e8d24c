"""Comparing the histograms of images, regions and a library's classes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels, prepare
from ...progress import Progress, in_turn, silent
from ...specimen import prepare_specimen
from ..curves import Curve, texture_curves
from .collection import Library
from .crops import labelled_regions

Curves = dict[str, Curve]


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


def class_curves(library: Library, name: str, progress: Progress = silent) -> Curves:
    """Return the mean `texture_curves` of a class's examples."""
    crops = [crop for example in library.examples_of(name) for crop in example.crops]
    return mean_curves(_curves_of([prepare(c.image, mask=c.mask) for c in crops], progress))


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
