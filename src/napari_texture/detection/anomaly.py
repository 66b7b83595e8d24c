"""Where a texture departs from itself, or from a good sample.

No one test sees every defect, so there are three: for `patches` of another texture, for thin
`lines`, and for `spots` and cracks. Each measures how far the good texture itself goes, and scales
its scores so that 1 lies well beyond that. The map is the largest of them.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._core.blas import serial_blas
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare, whole
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from .._core.threads import thread_map
from ..library import Library
from ..segmentation.grids import Floats, enlarge, grid_shape
from .arguments import check_library, library_of, painted_pixels
from .lines import line_scores
from .patches import patch_scores
from .spots import spot_scores
from .surface import Surface

# A test's scores to this power have a long tail like the spots', so that only defects show.
_TESTS = ((patch_scores, 3), (line_scores, 3), (spot_scores, 1))
# A larger image has more chances of a rare but ordinary detail, so its limits are higher.
_USUAL_SIZE, _GROWTH = 640**2, 0.12  # pixels; the power of the size


@serial_blas()
def anomaly_map(
    image: ArrayLike | Image,
    good: ArrayLike | None = None,
    *,
    reference: ArrayLike | Image | None = None,
    library: Library | None = None,
    name: str | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    progress: Progress = silent,
) -> Floats:
    """Return how unusual the texture is at each pixel. From 1 on, it is a defect.

    By default the image is compared with itself, so most of it must be good. Otherwise give one
    of `good`, `reference` and `library`.

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, in any number of dimensions.
    good : array_like, optional
        Not 0 on a part of the image that is good. It should show all that is to count as good.
    reference : array_like, optional
        Another image that is good, read like `image`. If it comes from `prepare` with a mask,
        only the pixels in the mask are.
    library : Library, optional
        Examples of what is good.
    name : str, optional
        The library's one class that is good; by default all are.
    channel_axis, rgb, mask, spacing, progress
        As for `segment`.
    texture_size : float, optional
        Multiplies the sizes that are looked for: patches from about 30 pixels across, and
        scratches 2 pixels wide. More suits coarser textures.

    Returns
    -------
    ndarray of float32
        0 or more, and 0 on NaN and masked pixels. `label_defects` numbers the connected areas
        that reach 1.

    Examples
    --------
    >>> from skimage import data
    >>> from napari_texture import label_defects
    >>> gravel = data.gravel().copy()
    >>> gravel[200:202, 100:180] = 255
    >>> defects = label_defects(anomaly_map(gravel))
    >>> int(defects.max()), int(defects[200, 140])
    (1, 1)
    """
    if sum(given is not None for given in (good, reference, library)) > 1:
        raise ValueError("Give only one of good, reference and library.")
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing
    )
    progress(0.0)
    if reference is not None:
        spacing = None if isinstance(reference, Image) else spacing
        library = _good_library(
            prepare(reference, channel_axis=channel_axis, rgb=rgb, spacing=spacing)
        )
    check_library(library, name, checked)
    if library is not None and name is not None:
        examples, library = library.examples_of(name), Library()
        library.extend(examples)
    if library is None:
        painted = None if good is None else painted_pixels(good, checked, "good sample")
        surface = Surface.of(checked, painted, texture_size)
    else:
        surface = Surface.beside(library.match_channels(checked), library, texture_size)
    own = whole(grid_shape(checked.shape, surface.zoom))
    if not (size := np.count_nonzero(surface.valid[own])):
        return np.zeros(checked.shape, np.float32)

    maps = thread_map(lambda t: t[0](surface)[own] ** t[1], _TESTS, portion(progress, 0.1, 1))
    scores = enlarge(np.maximum.reduce(maps), surface.zoom, checked.shape)
    scores /= max(1, size / _USUAL_SIZE) ** _GROWTH
    if checked.valid is not None:
        scores *= checked.valid
    progress(1.0)
    return scores


def _good_library(reference: Image) -> Library:
    """Return a library of one example: the pixels in the image's mask, amid the others."""
    if reference.valid is None:
        return library_of(reference)
    if not reference.valid.any():
        raise ValueError("The reference has no valid pixel.")
    return library_of(replace(reference, valid=None, masked=False), reference.valid)
