"""The tables of a segmentation: a row a class, or a row a connected component."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing
from .._core.memory import require_memory
from .._core.progress import Progress, portion, silent
from .._core.threads import together
from .components import Components, read_labels
from .placement import Placement
from .sizes import Granulometry, granulometry, size_columns
from .summary import (
    Summary,
    component_sums,
    measured_columns,
    merge_summaries,
    naming,
    with_crossings,
)

_BYTES_PER_PIXEL_AND_AXIS = 70


def measure_classes(
    labels: ArrayLike,
    image: ArrayLike | Image | None = None,
    *,
    names: Mapping[int, str] | None = None,
    particles: Granulometry | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure each class of a segmentation.

    Parameters
    ----------
    labels : array_like of int
        Each pixel's class; 0 is none.
    image : array_like, optional
        The segmented image, for the columns on texture.
    names : mapping of int to str, optional
        The classes' names. A named class that does not occur has a row too, with no area.
    particles : Granulometry, optional
        The image's particles, if not those that `granulometry` finds by default.
    channel_axis : int or None, optional
        The axis of the image's colours, whose luminance is used; None if there is none.
    rgb : bool, optional
        Whether the channels are red, green and blue. By default three are, and four if the last
        is constant.
    channel : int or str, optional
        Use this channel instead of the luminance.
    mask : array_like, optional
        Pixels where it is 0 count in no measurement, like NaN pixels. Without a mask, the
        image's data bar, frame and scale bar are left out; True keeps every pixel.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis, which sets the unit of lengths and areas.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    DataFrame
        ``label``, ``class``, ``area``, ``area_fraction`` (of all pixels that count, labelled or
        not), ``count`` (of fully connected pieces), ``mean_width`` (the mean local
        thickness), ``area_over_length`` (of the pieces that cross the image, as a scratch does) and
        ``boundary_length`` (Crofton's estimate). The image's border adds no length.
        With an image also ``dominant_orientation``, ``orientation_strength`` (0 to 1),
        and the number and sizes of the particles that lie mostly in the class, from
        ``bright_count`` to ``dark_d90_by_area``.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.ones((20, 50), int)
    >>> labels[6:12] = 2
    >>> table = measure_classes(labels, names={1: "cells", 2: "gap"}, spacing=0.5)
    >>> table[["class", "area", "area_fraction", "count"]]
       class   area  area_fraction  count
    0  cells  175.0            0.7      2
    1    gap   75.0            0.3      1
    >>> table.loc[1, ["mean_width", "area_over_length"]].astype(float).tolist()
    [3.0, 3.0]
    """
    reading = {"channel_axis": channel_axis, "rgb": rgb, "channel": channel}
    components, checked = _read(labels, image, mask, spacing, reading)
    whole = Placement.whole(components.numbers.shape)
    summary = Summary.of(
        components, whole, checked, partial(_particles, particles, checked, progress)
    )
    progress(1.0)
    return merge_summaries([summary], whole.shape, components.spacing, names)


def measure_pieces(
    labels: ArrayLike,
    image: ArrayLike | Image | None = None,
    *,
    names: Mapping[int, str] | None = None,
    particles: Granulometry | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure each fully connected piece of a segmentation's classes.

    The parameters are those of `measure_classes`.

    Returns
    -------
    DataFrame
        Indexed by ``piece``, numbered as by ``skimage.measure.label``. It has the columns of
        `measure_classes` but for ``count``, the geometry of `shape_table`, and ``touches_border``.

    Examples
    --------
    >>> measure_pieces([[1, 1, 0, 1, 2]])[["label", "area"]].to_numpy().tolist()
    [[1.0, 2.0], [1.0, 1.0], [2.0, 1.0]]
    """
    reading = {"channel_axis": channel_axis, "rgb": rgb, "channel": channel}
    components, checked = _read(labels, image, mask, spacing, reading)
    found, (sums, _) = together(
        lambda: _particles(particles, checked, progress),
        lambda: component_sums(components, Placement.whole(components.numbers.shape), checked),
    )
    columns = measured_columns(with_crossings(sums, components.spacing), components.spacing)
    del columns["count"]
    if found:
        rows = found.region_of_particles(components.numbers)
        columns |= size_columns(found.particles, rows, len(components))
    table = pd.DataFrame(naming(sums["label"], names)).iloc[1:].join(components.table(**columns))
    table.insert(3, "mean_width", table.pop("mean_width"))
    progress(1.0)
    return table.rename_axis("piece")


def _read(
    labels: ArrayLike,
    image: ArrayLike | Image | None,
    mask: ArrayLike | None,
    spacing: Spacing,
    reading: dict[str, Any],
) -> tuple[Components, Image | None]:
    classes, checked = read_labels(labels, image, mask, spacing, reading)
    require_memory(_BYTES_PER_PIXEL_AND_AXIS * classes.ndim * classes.size, "Measuring regions")
    return Components(classes, checked.valid, checked.spacing), None if image is None else checked


def _particles(
    given: Granulometry | None, image: Image | None, progress: Progress
) -> Granulometry | None:
    if image is None:
        return None
    return given or granulometry(image, progress=portion(progress, 0, 0.9))
