"""An image's features: a profile for each pixel, and texture measures for each cell.

Both come from one tree of shapes and one sieve. The profiles tell thin and small things, and where
exactly they end; the measures tell textures.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, Window
from .._core.memory import require_memory
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from .._core.threads import thread_map, together
from . import measures, profiles
from .calibration import CELL, Calibration
from .cells import Cells, pool, resistance_of
from .grids import Bytes, Floats, blur, cells_of, enlarge, grid_shape, repeat, shrink
from .measures import Measures
from .patch import Patch
from .profiles import Profile

KINDS = ("shapes", "differences", "granules", "intensity", "colour")
PAPER_KINDS = ("shape_histograms",)

_LARGE = 2**19  # pixels
_BYTES_PER_PIXEL = 249
_BYTES_PER_CHANNEL = 12
_FIXED_BYTES = 12 * 2**20  # for the samples and the classifier


@dataclass(frozen=True, eq=False)
class PixelFeatures:
    """The features of an image, from `pixel_features`.

    Attributes
    ----------
    image : Image
    calibration : Calibration
    profile : ndarray of uint8, shape (n_features, *image.shape)
        The features of each pixel.
    roles : ndarray of int, shape (n_features,)
        What each feature tells of: a `profiles.Role`.
    cells : Cells
        The texture measures, on cells of ``calibration.steps`` pixels.
    resistance : ndarray
        The relative cost of a boundary at each pixel: about 1, and less on an edge.
    kinds : tuple of str
    """

    image: Image
    calibration: Calibration
    profile: Bytes
    roles: NDArray[np.intp]
    cells: Cells
    resistance: Floats
    kinds: tuple[str, ...]

    @property
    def columns(self) -> Bytes:
        """The `profile` with a column for each pixel."""
        return self.profile.reshape(len(self.profile), self.resistance.size)

    def crop(self, window: Window) -> Self:
        """Return the features in a window that starts at a corner of a cell."""
        return replace(
            self,
            image=self.image.crop(window),
            profile=np.ascontiguousarray(self.profile[:, *window]),
            cells=self.cells.crop(cells_of(window, self.calibration.steps)),
            resistance=self.resistance[window],
        )


def pixel_features(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    calibration: Calibration | None = None,
    kinds: Collection[str] = KINDS,
    progress: Progress = silent,
) -> PixelFeatures:
    """Describe the texture around every pixel.

    Parameters
    ----------
    image, channel_axis, rgb, mask, spacing, texture_size, progress
        As for `segment`.
    calibration : Calibration, optional
        That of another image, to make the features comparable with its. It replaces `spacing`
        and `texture_size`.
    kinds : collection of str, optional
        Which of "shapes", "granules", "differences", "intensity" and "colour" to measure.

    Returns
    -------
    PixelFeatures

    Examples
    --------
    >>> from skimage import data
    >>> features = pixel_features(data.brick())
    >>> features.profile.shape[1:], features.cells.valid.shape
    ((512, 512), (128, 128))
    """
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing
    )
    if not set(kinds) <= {*KINDS, *PAPER_KINDS} or not set(kinds) - {"colour"}:
        raise ValueError(f"kinds must be among {KINDS}, with one for grey: {kinds}.")
    require_memory(checked.channels.size * _BYTES_PER_CHANNEL, "Segmenting this image")
    calibration = calibration or Calibration.of([checked], texture_size)
    calibration.check(checked)
    working_shape = grid_shape(checked.shape, calibration.zoom)
    # A line, or very unequal spacing, has fewer than the usual 16 pixels in a cell.
    pixels = max(prod(working_shape), CELL**2 * prod(grid_shape(checked.shape, calibration.steps)))
    require_memory(memory_needed([pixels], len(checked.channels)), "Segmenting this image")
    progress(0.0)
    planes = calibration.planes(checked)
    patch = calibration.patch(planes, checked.valid)
    names = [name for name in (*KINDS, *PAPER_KINDS) if name in kinds]
    if "colour" in names and not calibration.channels:
        names.remove("colour")
    # On a large image, only the lightest kind fits in memory beside the shapes.
    first = [n for n in names if n in ("shapes", "intensity") or prod(patch.shape) <= _LARGE]
    others = [name for name in names if name not in first]
    describe = partial(_describe, planes=planes, patch=patch, calibration=calibration)
    described = thread_map(describe, first, portion(progress, 0, 0.4))
    described += thread_map(describe, others, portion(progress, 0.4, 0.7))
    described = [described[(first + others).index(name)] for name in names]
    measured = [each for each, _ in described]
    parts = [part for _, each in described for part in each]
    roles = np.array([role for part in parts for role in part.roles], np.intp)
    resistance, profile = together(
        partial(_resistance, patch, calibration, checked.shape),
        partial(
            np.concatenate, [np.empty((0, *checked.shape), np.uint8), *(p.planes for p in parts)]
        ),
    )
    del described, parts  # the pooled measures need their memory
    cells = pool(measured, patch, np.array(calibration.spacing), portion(progress, 0.7, 1))
    progress(1.0)
    return PixelFeatures(checked, calibration, profile, roles, cells, resistance, tuple(kinds))


def memory_needed(shape: Sequence[int], n_channels: int = 1) -> int:
    """Return about how many bytes it takes to segment an image whole, at its own resolution."""
    return prod(shape) * (_BYTES_PER_PIXEL + _BYTES_PER_CHANNEL * (n_channels - 1)) + _FIXED_BYTES


def _resistance(patch: Patch, calibration: Calibration, shape: tuple[int, ...]) -> Floats:
    """Return the relative cost of a boundary at each pixel of the full-size image."""
    around = blur(shrink(patch.slope, patch.pooling), 2 / np.array(calibration.spacing))
    resistance = resistance_of(patch.slope, enlarge(around, patch.pooling, patch.shape))
    return enlarge(resistance, calibration.zoom, shape)


def _describe(
    kind: str, planes: Floats, patch: Patch, calibration: Calibration
) -> tuple[Measures, list[Profile]]:
    """Return one kind of measures of the `patch`, and of profiles of the full-size `planes`."""
    shape, scales = planes.shape[1:], np.array(calibration.scales)

    def full_size(values: NDArray[Any]) -> NDArray[Any]:
        return repeat(values, calibration.zoom, shape)

    match kind:
        case "shapes":
            shapes = patch.shapes()
            profile = profiles.shape_profile(shapes, full_size(shapes.tree.smallest_shape))
            return measures.shape_measures(patch, shapes), [profile]
        case "granules":
            sieved = patch.sieved()
            measured = measures.granule_measures(patch, sieved)
            profile = profiles.granule_profile(patch.levels, sieved)
            return measured, [
                profile._replace(planes=full_size(profile.planes)),
                profiles.granule_density(measured.invariant[0], calibration, shape),
            ]
        case "differences":
            profile = profiles.difference_profile(planes[0], scales)
            return measures.difference_measures(patch), [profile]
        case "intensity":
            profile = profiles.intensity_profile(planes[0], scales)
            return measures.intensity_measures(patch), [profile]
        case "colour":
            return measures.colour_measures(patch), [profiles.colour_profile(planes[1:], scales)]
    return measures.shape_histograms(patch), []
