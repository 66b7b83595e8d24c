"""Which way a texture runs, from the structure tensor of its grey image.

The tensor is the sum of the gradient's outer products over a region. The texture runs along the
eigenvector of its least eigenvalue, and the spread of the eigenvalues tells how clearly.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.convolution import box_extreme, correlate
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels
from .._core.memory import require_memory
from .._core.specimen import prepare_specimen
from .._core.threads import cached_property
from ..morphology.table import per_axis
from .components import Components
from .smoothing import GreyScale, smooth
from .thickness import length

_SIGMA = 1.0  # of the Gaussian, in the longest side of a pixel
_MARGIN = 3 * _SIGMA
# Scharr's weights across a central difference make its direction all but independent of the grid.
_ALONG, _ACROSS = (-1 / 2, 0, 1 / 2), (3 / 16, 10 / 16, 3 / 16)
_BYTES_PER_PIXEL_AND_AXIS = 50


class Gradients:
    """An image's gradient at the pixels that speak for the regions they lie in.

    A region's own outline would add its direction to the texture's, so pixels near it are left
    out. Not so in a region that is mostly outline, such as a fibre, whose direction is the point.
    """

    def __init__(self, image: Image, regions: Components) -> None:
        self._image = image
        self.ndim = len(image.shape)
        inner = length(regions.offsets) > _MARGIN * max(image.spacing)
        thin = 2 * regions.total(inner) < regions.attributes.pixel_count
        self._counted = inner | thin[regions.numbers]

    @cached_property
    def components(self) -> list[NDArray[np.float64]]:
        """The gradient along each axis; 0 where a pixel does not count."""
        scale = GreyScale.of(self._image)
        grey, known = scale.apply(self._image)
        sides = np.array(self._image.spacing) / max(self._image.spacing)
        # The differences smooth too, by a third of a squared pixel along each axis.
        smoothed = smooth(grey, known, np.sqrt((_SIGMA / sides) ** 2 - 1 / 3))
        counted = self._counted
        if known is not None:
            counted = counted & box_extreme(np.minimum, known, 3)
        components = []
        for axis, side in enumerate(sides):
            slope = correlate(
                smoothed, [_ALONG if n == axis else _ACROSS for n in range(self.ndim)]
            )
            components.append(np.multiply(slope * counted, scale.range / side, dtype=np.float64))
        return components


def orientation_columns(tensors: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
    """Return the direction in which the grey level changes least, and how clear it is."""
    ndim = tensors.shape[-1]
    values, vectors = np.linalg.eigh(tensors)
    least, most = np.maximum(values[:, 0], 0), values[:, -1]
    strength = np.divide(most - least, most + least, out=np.zeros_like(most), where=most > 0)
    direction = np.where(vectors[:, :1, 0] < 0, -vectors[..., 0], vectors[..., 0])
    direction[strength == 0] = np.nan
    sideways = direction[:, 1] if ndim == 2 else np.linalg.norm(direction[:, 1:], axis=1)
    return {
        "dominant_orientation": np.arctan2(sideways, direction[:, 0]),
        **(per_axis("dominant_direction", direction) if ndim > 2 else {}),
        "orientation_strength": strength,
    }


def orientation_rose(
    image: ArrayLike | Image,
    labels: ArrayLike | None = None,
    *,
    bins: int = 36,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> pd.DataFrame:
    """Return the share of each class's edges that runs in each direction.

    A pixel counts by its squared gradient. In a volume, directions are those within its planes,
    the last two axes.

    Parameters
    ----------
    image : array_like
    labels : array_like of int, optional
        The classes. By default the whole image is class 1.
    bins : int, optional
        The number of directions in half a turn. The first is centred on the horizontal.
    channel_axis, rgb, channel, mask, spacing : optional
        As in `measure_classes`.

    Returns
    -------
    DataFrame
        ``label``, ``orientation`` (radians, as in ``regionprops``) and ``share``, which adds up to
        1 in each class that is not flat.

    Examples
    --------
    >>> horizontal_stripes = np.indices((32, 32))[0] // 4 % 2
    >>> orientation_rose(horizontal_stripes, bins=4)["share"].tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask, spacing=spacing
    )
    if len(checked.shape) < 2 or bins < 1:
        raise ValueError("A rose needs an image with at least two axes, and at least one bin.")
    n_bytes = _BYTES_PER_PIXEL_AND_AXIS * len(checked.shape) * checked.grey.size
    require_memory(n_bytes, "The rose of directions")
    labels = np.ones(checked.shape, np.uint8) if labels is None else labels
    regions = Components(check_labels(labels, checked.shape), checked.valid, checked.spacing)
    classes, class_of_region = np.unique(regions.value, return_inverse=True)
    down, right = Gradients(checked, regions).components[-2:]
    sector = np.rint(np.arctan2(right, down) * (bins / np.pi)).astype(np.intp) % bins
    cells = class_of_region[regions.numbers] * bins + sector
    energy = down**2 + right**2
    sums = np.bincount(cells.ravel(), energy.ravel(), len(classes) * bins).reshape(-1, bins)[1:]
    totals = sums.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            "label": np.repeat(classes[1:], bins),
            "orientation": np.tile((np.arange(bins) / bins - 0.5) * np.pi, len(sums)),
            "share": np.divide(sums, totals, out=np.zeros_like(sums), where=totals > 0).ravel(),
        }
    )
