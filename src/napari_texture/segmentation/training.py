"""From what the user gives (strokes, a library or a number of regions) to a classifier or model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.blas import serial_blas
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing
from .._core.progress import Progress, in_turn, portion, silent
from .._core.specimen import prepare_specimen
from .augmentation import AUGMENTATIONS, MILD_AUGMENTATIONS
from .calibration import Calibration
from .classifier import Classifier
from .clustering import cluster
from .features import PixelFeatures, pixel_features
from .grids import grid_shape, thinning
from .learning import learn
from .library_samples import LibrarySampler, PixelSizeWarning, calibrate
from .model import Model
from .novelty import NoveltyDetector
from .options import RegionCount, SegmentOptions
from .strokes import Strokes
from .training_set import Samples, TrainingSet, overview_size

if TYPE_CHECKING:
    from ..library.collection import Library


def fit_classifier(
    features: PixelFeatures,
    scribbles: ArrayLike | Strokes | None = None,
    *,
    n_regions: RegionCount = None,
    library: "Library | None" = None,
    leave_unknown: bool = False,
    progress: Progress = silent,
) -> Classifier:
    """Learn the classes from the painted pixels, from a library, or from the image alone.

    Parameters
    ----------
    features : PixelFeatures
    scribbles, n_regions, library, leave_unknown, progress
        As for `segment`.

    Examples
    --------
    >>> from napari_texture import samples
    >>> from napari_texture.segmentation import pixel_features
    >>> sample = samples.equal_statistics()
    >>> features = pixel_features(sample.image)
    >>> fit_classifier(features, sample.strokes).predict(features).shape
    (2, 512, 512)
    """
    options = SegmentOptions(n_regions, library, leave_unknown=leave_unknown)
    return fit_image(
        features, options.checked_strokes(scribbles, features.image), options, progress
    )


def fit_image(
    features: PixelFeatures,
    strokes: Strokes,
    options: SegmentOptions,
    progress: Progress,
) -> Classifier:
    """Return the classifier of one image, for options and strokes that are already checked."""
    image, calibration = features.image, features.calibration
    steps = overview_steps([image], calibration)
    data = TrainingSet.of(features, strokes, options.labels([strokes]), steps)
    return fit(data, options, [strokes], calibration, image.pixel_size, progress=progress)


def train(
    images: Sequence[ArrayLike | Image],
    scribbles: Sequence[ArrayLike | None] | None = None,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Learn one model from several planes of a stack, or several windows of a huge image.

    Parameters
    ----------
    images : sequence of array_like
        They share one intensity mapping. For a mask, pass an image through `prepare`.
    scribbles : sequence of array_like or None, optional
        The strokes on each image. An image need not have strokes of every class, or any.
    channel_axis, rgb, spacing, progress
        As for `segment`.
    **options
        ``library``, ``n_regions`` and the other options of `segment`, but for ``method``.

    Returns
    -------
    Model
        For one image, its ``segment(image, scribbles)`` equals `segment`.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.equal_statistics()
    >>> model = train([sample.image], [sample.strokes])
    >>> bool((model.segment(sample.image[::-1, ::-1]) == sample.truth[::-1, ::-1]).mean() > 0.95)
    True
    """
    if len(images) == 0 or (scribbles is not None and len(scribbles) != len(images)):
        raise ValueError("Give a list of images and, if there are strokes, an entry for each.")
    how = SegmentOptions(**options)
    if how.method == "paper":
        raise ValueError("The paper's method learns nothing, so it has no model to train.")
    reading: dict[str, Any] = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    checked = [prepare_specimen(image, **reading) for image in images]
    pairs = zip([None] * len(images) if scribbles is None else scribbles, checked, strict=True)
    strokes = [Strokes.of(painted, image.shape, image.valid) for painted, image in pairs]
    how.check(checked[0], strokes)
    if how.library is not None:
        checked = [how.library.match_channels(image) for image in checked]
    calibration, notes = calibrate(checked, how.library, how.texture_size)
    warn(notes)
    labels, steps, parts = how.labels(strokes), overview_steps(checked, calibration), []
    for (image, painted), share in in_turn(
        [*zip(checked, strokes, strict=True)], portion(progress, 0, 0.5)
    ):
        features = pixel_features(image, calibration=calibration, progress=share)
        parts.append(TrainingSet.of(features, painted, labels, steps))
        del features  # never hold two images' at once
    data, size = TrainingSet.joined(parts), checked[0].pixel_size
    classifier = fit(data, how, strokes, calibration, size, progress=portion(progress, 0.5, 1))
    channels = () if how.library is None else how.library.channels
    return Model(calibration, classifier, how.smoothness, channels)


def overview_steps(
    images: Sequence[Image], calibration: Calibration, most: float | None = None
) -> tuple[int, ...]:
    """Return the steps between the cells that are learned from: at `most` so many, or enough."""
    grids = [grid_shape(image.shape, calibration.steps) for image in images]
    total, largest = sum(map(prod, grids)), max(grids, key=prod)
    most = (most or overview_size(total)) * prod(largest) / total
    return thinning(largest, np.array(calibration.spacing), max(1, most))


@serial_blas()
def fit(
    data: TrainingSet,
    options: SegmentOptions,
    strokes: Sequence[Strokes],
    calibration: Calibration,
    size: tuple[float, ...] | None,
    *,
    hasty: bool = False,
    progress: Progress = silent,
) -> Classifier:
    """Return the classifier that checked options ask for."""
    if not data.cells.valid.any():  # nothing will be labelled, but it must have its usual form
        data = replace(data, cells=replace(data.cells, valid=~data.cells.valid))
    if options.n_regions is not None:
        count = None if options.n_regions == "auto" else int(options.n_regions)
        return cluster(data, count, hasty=hasty, progress=progress)
    novelty = None
    if options.library is not None:
        sampler = LibrarySampler.of(options.library, calibration, size)
        if options.leave_unknown:
            mild, _ = sampler.samples(MILD_AUGMENTATIONS, portion(progress, 0, 0.2))
            novelty = NoveltyDetector.of(Samples.joined([mild, data.cell_samples]), data.cells)
            data = replace(data, cells=novelty.known_part(data.cells))
        data = data.with_samples(*sampler.samples(AUGMENTATIONS, portion(progress, 0.2, 0.5)))
        progress = portion(progress, 0.5, 1)
    classifier = learn(
        data, tuple(options.labels(strokes).tolist()), hasty=hasty, progress=progress
    )
    return classifier if novelty is None else classifier.with_unknown(novelty)


def warn(notes: Sequence[str]) -> None:
    """Pass notes on to the caller of a public function."""
    for note in notes:
        warnings.warn(note, PixelSizeWarning, stacklevel=3)
