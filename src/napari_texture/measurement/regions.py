"""The tables of a segmentation: a row a class, or a row a connected piece."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels, prepare
from ..memory import require_memory
from ..progress import Progress, portion, silent
from ..threads import together
from .orientation import Gradients, orientation_columns
from .pieces import Pieces
from .sizes import Granulometry, granulometry, size_columns

_BYTES_PER_PIXEL_AND_AXIS = 70


def measure_classes(
    labels: ArrayLike,
    image: ArrayLike | Image | None = None,
    *,
    names: Mapping[int, str] | None = None,
    particles: Granulometry | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    channel: int | None = None,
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
    channel : int, optional
        Use this channel instead of the luminance.
    mask : array_like, optional
        Pixels where it is 0 count in no measurement, like NaN pixels.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis, which sets the unit of lengths and areas.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    DataFrame
        ``label``, ``class``, ``area``, ``area_fraction`` (of all pixels that count, labelled or
        not), ``count`` (of fully connected pieces), ``mean_width`` (area over length for a band
        across the image, else four times the mean distance to the boundary) and
        ``boundary_length`` (Crofton's estimate). The image's border adds no length.
        With an image also ``dominant_orientation``, ``orientation_strength`` (0 to 1),
        and the number and sizes of the particles that lie mostly in the class, from
        ``bright_count`` to ``dark_d90_by_area``.

    Examples
    --------
    >>> labels = np.ones((20, 50), int)
    >>> labels[6:12] = 2
    >>> table = measure_classes(labels, names={1: "cells", 2: "gap"}, spacing=0.5)
    >>> table[["class", "area", "area_fraction", "count"]]
       class   area  area_fraction  count
    0  cells  175.0            0.7      2
    1    gap   75.0            0.3      1
    >>> float(table["mean_width"][1])
    3.0
    """
    pieces, checked = _read(labels, image, channel_axis, channel, mask, spacing)
    named = [label for label in names or {} if label > 0]
    classes = np.union1d(pieces.value.astype(np.int64), np.array(named, np.int64))
    row_of_piece = np.searchsorted(classes, pieces.value)
    columns = _measure(pieces, row_of_piece, len(classes), checked, particles, progress)
    return pd.DataFrame(_naming(classes, names) | columns).iloc[1:].reset_index(drop=True)


def measure_pieces(
    labels: ArrayLike,
    image: ArrayLike | Image | None = None,
    *,
    names: Mapping[int, str] | None = None,
    particles: Granulometry | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    channel: int | None = None,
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
    pieces, checked = _read(labels, image, channel_axis, channel, mask, spacing)
    columns = _measure(pieces, np.arange(len(pieces)), len(pieces), checked, particles, progress)
    del columns["count"]
    naming = pd.DataFrame(_naming(pieces.value.astype(np.int64), names)).iloc[1:]
    table = naming.join(pieces.table(**columns)).rename_axis("piece")
    table.insert(3, "mean_width", table.pop("mean_width"))
    return table


def _read(
    labels: ArrayLike,
    image: ArrayLike | Image | None,
    channel_axis: ChannelAxis,
    channel: int | None,
    mask: ArrayLike | None,
    spacing: Spacing,
) -> tuple[Pieces, Image | None]:
    if image is None:
        checked = prepare(labels, channel_axis=None, mask=mask, spacing=spacing)
    else:
        checked = prepare(
            image, channel_axis=channel_axis, channel=channel, mask=mask, spacing=spacing
        )
    classes = check_labels(labels, checked.shape)
    require_memory(_BYTES_PER_PIXEL_AND_AXIS * classes.ndim * classes.size, "Measuring regions")
    return Pieces(classes, checked.valid, checked.spacing), None if image is None else checked


def _naming(labels: NDArray[Any], names: Mapping[int, str] | None) -> dict[str, Any]:
    names = names or {}
    return {"label": labels, "class": [names.get(label, str(label)) for label in labels.tolist()]}


def _measure(
    pieces: Pieces,
    row_of_piece: NDArray[Any],
    n_rows: int,
    image: Image | None,
    particles: Granulometry | None,
    progress: Progress,
) -> dict[str, Any]:
    """Measure groups of pieces. Row 0 is that of the unlabelled pixels."""

    def total(values: NDArray[Any]) -> NDArray[np.float64]:
        totals = np.zeros((n_rows, *values.shape[1:]))
        np.add.at(totals, row_of_piece, values)
        return totals

    def geometry() -> dict[str, Any]:
        pixels = total(pieces.attributes.pixel_count)
        widths = total(pieces.mean_width() * pieces.attributes.pixel_count.clip(1))
        measurable = (pixels > 0) & np.isfinite(widths)
        return {
            "area": pixels * np.prod(pieces.spacing),
            "area_fraction": pixels / max(pieces.attributes.pixel_count[0], 1),
            "count": np.bincount(row_of_piece, minlength=n_rows),
            "mean_width": np.divide(widths, pixels, out=np.full(n_rows, np.nan), where=measurable),
            "boundary_length": total(pieces.boundaries.inner_perimeter),
        }

    if image is None:
        columns = geometry()
        progress(1.0)
        return columns
    found, columns = together(
        lambda: particles or granulometry(image, progress=portion(progress, 0, 0.9)),
        lambda: geometry() | orientation_columns(total(Gradients(image, pieces).tensors)),
    )
    rows = found.region_of_particles(row_of_piece[pieces.numbers])
    progress(1.0)
    return columns | size_columns(found.particles, rows, n_rows)
