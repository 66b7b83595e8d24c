"""Turning a mask into separate objects."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels
from .._core.memory import require_memory
from .._core.progress import Progress, silent
from .components import read_labels
from .fragments import Contrast, Relief
from .redrawing import redrawn
from .smoothing import GreyScale
from .splitting import split, without_splinters

BYTES_PER_PIXEL = 150


def label_objects(
    image: ArrayLike | Image | None,
    region: ArrayLike,
    *,
    scribbles: ArrayLike | None = None,
    splitting: float = 0.0,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> NDArray[np.int32]:
    """Split one class of a segmentation, or any mask, into its objects.

    Objects that touch are parted at necks and along the image's edges. Long and ragged ones stay
    whole. No size need be given.

    Parameters
    ----------
    image : array_like or None
        With two or three axes, and perhaps channels. Without it, only the outline counts.
    region : array_like
        Not 0 where the objects are.
    scribbles : array_like, optional
        Not 0 on strokes that were painted on some objects. They show what one object looks like.
        The region's edge is then redrawn where the image has a better one, and pieces far smaller
        than the objects that lie free join their neighbours.
    splitting : float, optional
        Above 0 splits more readily, below 0 less; 1 is a moderate step.
    channel_axis, rgb, channel, mask, spacing, progress : optional
        As in `measure_classes`.

    Returns
    -------
    ndarray of int32
        Each pixel's object, from 1; 0 is none.

    Examples
    --------
    >>> rows, columns = np.indices((50, 80))
    >>> pair = (np.hypot(rows - 25, columns - 25) < 16) | (np.hypot(rows - 25, columns - 53) < 16)
    >>> np.unique(label_objects(None, pair)).tolist()
    [0, 1, 2]
    """
    if not np.isfinite(splitting):
        raise ValueError(f"splitting must be a number such as -1, 0 or 1, not {splitting}.")
    reading = {"channel_axis": channel_axis, "rgb": rgb, "channel": channel}
    values, checked = read_labels(region, image, mask, spacing, reading, "region")
    strokes = None if scribbles is None else check_labels(scribbles, checked.shape, "scribbles") > 0
    require_memory(BYTES_PER_PIXEL * values.size, "Labelling objects")
    grey, known = GreyScale.of(checked).apply(checked)
    inside = values > 0 if known is None else (values > 0) & known
    if strokes is not None and image is not None:
        inside = redrawn(checked, inside, strokes if known is None else strokes & known)
    relief = Relief.of(grey, known, checked.spacing)
    progress(0.3)
    contrast = Contrast.of(relief, inside, known)
    labels = split(relief, inside, known, checked.spacing, contrast, splitting)
    return labels if strokes is None else without_splinters(labels, splitting)
