"""An image's features: a profile for each pixel, and texture measures for each cell.

Both come from one tree of shapes and one sieve. The profiles tell thin and small things, and where
exactly they end; the measures tell textures.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from operator import call
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.compiling import kernel, uint64
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, Window
from .._core.memory import require_memory
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from .._core.threads import thread_map
from . import measures, profiles
from .calibration import Calibration
from .cells import Cells, cell_edges, pool, resistance_of
from .grids import Bytes, Floats, blur, cells_of, enlarge, grid_shape, repeat, shrink
from .measures import Measures
from .patch import CELL, Patch

KINDS = ("shapes", "differences", "granules", "intensity", "colour")
PAPER_KINDS = ("shape_histograms",)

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

    def at(self, pixels: NDArray[np.intp]) -> Bytes:
        """Return the `columns` of some pixels, given by their flat indices."""
        result = np.empty((len(self.profile), pixels.size), np.uint8)
        inside = np.ravel_multi_index((pixels.ravel(),), (self.resistance.size,))  # or it raises
        _gather(self.columns, inside, result)
        return result.reshape(len(result), *pixels.shape)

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
    # These need most memory, so they come before anything else is kept.
    analyses: dict[str, Callable[[], Any]] = {"granules": patch.sieved, "shapes": patch.shapes}
    analyses = {name: analyse for name, analyse in analyses.items() if name in names}
    analyses["edges"] = partial(_edges, patch, calibration, checked.shape)
    found = dict(
        zip(analyses, thread_map(call, analyses.values(), portion(progress, 0, 0.45)), strict=True)
    )
    resistance, edges = found.pop("edges")

    roles = [profiles.roles_of(name, len(planes) - 1) for name in names]
    profile = np.empty((sum(map(len, roles)), *checked.shape), np.uint8)
    parts = dict(zip(names, np.split(profile, np.cumsum([*map(len, roles)])), strict=False))

    def describe(name: str) -> Measures:
        return _describe(name, found.pop(name, None), planes, patch, calibration, parts[name])

    measured = thread_map(describe, names, portion(progress, 0.45, 0.8))
    cells = pool(measured, patch, edges, np.array(calibration.spacing), portion(progress, 0.8, 1))
    progress(1.0)
    every_role = np.array([role for each in roles for role in each], np.intp)
    return PixelFeatures(checked, calibration, profile, every_role, cells, resistance, tuple(kinds))


def memory_needed(shape: Sequence[int], n_channels: int = 1) -> int:
    """Return about how many bytes it takes to segment an image whole, at its own resolution."""
    return prod(shape) * (_BYTES_PER_PIXEL + _BYTES_PER_CHANNEL * (n_channels - 1)) + _FIXED_BYTES


def _edges(
    patch: Patch, calibration: Calibration, shape: tuple[int, ...]
) -> tuple[Floats, tuple[Floats, Floats]]:
    """Return the relative cost of a boundary at each full-size pixel, and the `cell_edges`."""
    spacing = np.array(calibration.spacing)
    around = blur(shrink(patch.slope, patch.pooling), 2 / spacing)
    resistance = resistance_of(patch.slope, enlarge(around, patch.pooling, patch.shape))
    return enlarge(resistance, calibration.zoom, shape), cell_edges(patch, spacing)


def _describe(
    kind: str, analysis: Any, planes: Floats, patch: Patch, calibration: Calibration, out: Bytes
) -> Measures:
    """Return one kind of measures of the `patch`, and fill in the profile of the full `planes`.

    The `analysis` is the patch's shapes or its sieved levels, if the kind needs either.
    """
    scales = np.array(calibration.scales)
    match kind:
        case "shapes":
            smallest = repeat(analysis.tree.smallest_shape, calibration.zoom, planes.shape[1:])
            profiles.shape_profile(analysis, smallest, out)
            return measures.shape_measures(patch, analysis)
        case "granules":
            measured = measures.granule_measures(patch, analysis)
            profiles.granule_profile(patch.levels, analysis, calibration, out)
            profiles.granule_density(measured.invariant[0], calibration, out)
            return measured
        case "differences":
            profiles.difference_profile(planes[0], scales, out)
            return measures.difference_measures(patch)
        case "intensity":
            profiles.intensity_profile(planes[0], scales, out)
            return measures.intensity_measures(patch)
        case "colour":
            profiles.colour_profile(planes[1:], scales, out)
            return measures.colour_measures(patch)
    return measures.shape_histograms(patch)


@kernel
def _gather(columns: Bytes, pixels: NDArray[np.intp], out: Bytes) -> None:
    """Fill `out` with ``columns[:, pixels]``, several times as fast as NumPy does for bytes."""
    for feature in range(len(columns)):
        for i in range(len(pixels)):
            out[feature, i] = columns[feature, uint64(pixels[i])]
