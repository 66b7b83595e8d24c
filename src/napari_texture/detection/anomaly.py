"""Where a texture departs from itself, or from a good sample."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.blas import serial_blas
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from .._core.progress import Progress, silent
from .._core.specimen import prepare_specimen
from ..segmentation.cells import MEDIUM
from ..segmentation.features import pixel_features
from ..segmentation.grids import Floats, enlarge, sample, shrink

if TYPE_CHECKING:
    from ..library import Library


@serial_blas()
def anomaly_map(
    image: ArrayLike | Image,
    good: ArrayLike | None = None,
    *,
    reference: ArrayLike | Image | None = None,
    library: "Library | None" = None,
    name: str | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    progress: Progress = silent,
) -> Floats:
    """Return how unusual the texture is at each pixel; from 1 on it is a defect."""
    if sum(each is not None for each in (good, reference, library)) > 1:
        raise ValueError("Give only one of good, reference and library.")
    reading: dict[str, Any] = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    checked = prepare_specimen(image, mask=mask, **reading)
    features = known = pixel_features(checked, texture_size=texture_size, progress=progress)
    if library is not None:
        reference = library.images_of(name or library.classes[0])[0]
    if reference is not None:
        known = pixel_features(reference, calibration=features.calibration, **reading)
    steps, where = features.calibration.steps, known.cells.valid
    if good is not None and (inside := prepare(checked, mask=good).valid) is not None:
        if not inside.any():
            raise ValueError("The good sample has no pixel on the valid part of the image.")
        where = shrink(inside, steps) > 0
    rows = known.cells.rows(sample(where, 4000))[:, MEDIUM]
    centre, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    rows = (rows - centre) / scale
    covariance = rows.T @ rows / len(rows) + 0.05 * np.eye(len(scale))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    usual = np.median(np.square(rows @ whitening).sum(axis=-1)) + 1e-6
    squares = np.square((features.cells.values[MEDIUM] - centre) / scale @ whitening).sum(axis=-1)
    result = enlarge(squares / (4 * usual), steps, checked.shape)
    return result if checked.valid is None else result * checked.valid
