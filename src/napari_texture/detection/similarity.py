"""Where else an image shows the texture of one example."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.blas import serial_blas
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from ..segmentation.augmentation import MILD_AUGMENTATIONS
from ..segmentation.calibration import Calibration
from ..segmentation.discriminant import Discriminant
from ..segmentation.features import PixelFeatures, pixel_features
from ..segmentation.forest import Forest
from ..segmentation.grids import Floats, enlarge, sample, shrink
from ..segmentation.library_samples import LibrarySampler, calibrate
from ..segmentation.training_set import Samples

if TYPE_CHECKING:
    from ..library import Library


@dataclass(frozen=True, eq=False)
class SimilarityModel:
    """What `fit_similarity` learned of an example. Pass it to `similarity_map` with any image."""

    calibration: Calibration
    forest: Forest
    discriminant: Discriminant


def fit_similarity(
    image: ArrayLike | Image | PixelFeatures,
    example: ArrayLike,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    progress: Progress = silent,
) -> SimilarityModel:
    """Learn an example on one image, to look for it in others."""
    reading: dict[str, Any] = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    if not isinstance(image, PixelFeatures):
        image = pixel_features(
            image, mask=mask, texture_size=texture_size, progress=progress, **reading
        )
    inside = prepare(image.image, mask=example).valid
    inside = np.ones(image.image.shape, bool) if inside is None else inside
    if not inside.any():
        raise ValueError("The example has no pixel on the valid part of the image. Paint a stroke.")
    cover = shrink(inside, image.calibration.steps)
    cells = image.cells.rows(sample(cover >= 0.35 * cover.max(), 500))
    return _fit(image, cells, image.columns[:, sample(inside, 1000)].T)


def similarity_map(
    image: ArrayLike | Image | PixelFeatures,
    example: ArrayLike | SimilarityModel | None = None,
    *,
    library: "Library | None" = None,
    name: str | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    progress: Progress = silent,
) -> Floats:
    """Return how like an example the texture is at each pixel, from 0 to 1."""
    if (example is None) == (library is None):
        raise ValueError("Give either an example or a library.")
    reading: dict[str, Any] = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    ready = image if isinstance(image, PixelFeatures) else None
    checked = prepare_specimen(ready.image if ready else image, mask=mask, **reading)  # type: ignore[arg-type]
    if library is not None:
        checked = library.match_channels(checked)
        calibration = calibrate([checked], library, texture_size)[0]
    elif isinstance(example, SimilarityModel):
        calibration = example.calibration
    else:
        calibration = ready.calibration if ready else Calibration.of([checked], texture_size)
    if ready is None or ready.calibration != calibration:
        ready = pixel_features(checked, calibration=calibration, progress=portion(progress, 0, 0.8))
    if library is not None:
        sampler = LibrarySampler.of(library, calibration, checked.pixel_size)
        k = library.classes.index(name) if name else 0
        parts = sampler.samples(MILD_AUGMENTATIONS, silent)
        model = _fit(ready, *(part.rows[part.classes == k] for part in parts))
    elif isinstance(example, SimilarityModel):
        model = example
    else:
        assert example is not None
        model = fit_similarity(ready, example)
    with serial_blas():
        cells = enlarge(
            model.discriminant.predict(ready.cells)[1], calibration.steps, checked.shape
        )
    result = np.sqrt(cells * model.forest.predict(ready.columns)[1].reshape(checked.shape))
    progress(1.0)
    return result if checked.valid is None else result * checked.valid


@serial_blas()
def _fit(features: PixelFeatures, cells: Any, pixels: Any) -> SimilarityModel:
    def against(own: Any, others: Any) -> Samples:
        classes = np.repeat([0, 1], [len(others), len(own)])
        weights = (1000 / np.bincount(classes)[classes]).astype(np.float32)
        return Samples(np.concatenate([others, own]), classes, weights)

    grid, valid = features.cells, features.image.valid
    valid = np.ones(features.image.shape, bool) if valid is None else valid
    of_pixels = against(pixels, features.columns[:, sample(valid, 3000)].T)
    of_cells = against(cells, grid.rows(sample(grid.valid, 2000))).first_measures(grid.invariant)
    return SimilarityModel(
        features.calibration,
        Forest.fit(of_pixels, 2, np.arange(len(features.roles)), 24),
        Discriminant.fit(of_cells, 2, grid.scale, 1.0),
    )
