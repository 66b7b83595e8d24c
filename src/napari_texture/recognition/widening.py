"""Describing a region of an image, together with its surroundings if it is only a stroke."""

import numpy as np
from numpy.typing import NDArray

from .._core.convolution import box_extreme
from .._core.inputs import Image
from .._core.progress import Progress, silent
from .colour_features import colour_features
from .layout import COLOUR_LENGTH
from .magnification import describe_magnified
from .pooling import PixelSample
from .region import Region, crop_to_valid

_HALF_WIDTH = 16  # pixels: a narrower band shows its own outline more than any texture


def describe_region(
    image: Image, region: Region, magnification: float, progress: Progress = silent
) -> NDArray[np.float32]:
    """Return a region's default descriptor. The colour is its own, even if it is widened."""
    own = crop_to_valid(region.of(image))
    wide = widened(region, image, _HALF_WIDTH / magnification)
    if wide is region:
        return describe_magnified(own, magnification, progress)
    vector = describe_magnified(wide.of(image), magnification, progress)
    vector[-COLOUR_LENGTH:] = colour_features(own, PixelSample.of(own))
    return vector


def widened(region: Region, image: Image, half_width: float) -> Region:
    """Dilate a region until a ball of this radius fits in it; return a wide one as it is.

    The radius is in the image's shortest side of a pixel.
    """
    from scipy.ndimage import distance_transform_edt

    sides = np.divide(image.spacing, min(image.spacing))
    reach = np.ceil(half_width / sides).astype(int).tolist()
    window = region.with_margins(reach, image.shape)
    mask = region.within(window)
    # The box is a quick test that spares most regions the distance transform.
    if box_extreme(np.minimum, mask, [2 * pixels + 1 for pixels in reach]).any():
        return region
    lacking = half_width - distance_transform_edt(mask, sides).max()
    if lacking < 1:
        return region
    return Region(window, distance_transform_edt(~mask, sides) <= lacking)
