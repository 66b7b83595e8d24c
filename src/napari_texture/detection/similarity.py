"""Where else an image shows the texture of one example, at any angle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from ..library import Library
from ..segmentation.augmentation import MILD_AUGMENTATIONS, Augmentation
from ..segmentation.calibration import Calibration
from ..segmentation.features import KINDS, PixelFeatures, pixel_features
from ..segmentation.grids import Floats
from ..segmentation.library_samples import LibrarySampler, calibrate
from .arguments import check_library, crops_of, library_of, painted_pixels
from .one_class import OneClass
from .rows import Rows
from .turning import turned_rows

_FEATURES = 0.85  # their share of the time
_TURNED_CROPS = 2  # of a library's class
_EXAMPLES = 500  # of the painted pixels


@dataclass(frozen=True, eq=False)
class SimilarityModel:
    """What `fit_similarity` learned of an example. Pass it to `similarity_map` with any image.

    Attributes
    ----------
    classifier : OneClass
    calibration : Calibration
        That of the image with the example.
    source : Library
        Parts of that image, to which another's channels, exposure and pixel size are matched.
    """

    classifier: OneClass
    calibration: Calibration
    source: Library

    def calibration_of(self, image: Image) -> Calibration:
        """Return the calibration under which an image's features compare with the example's."""
        self.calibration.check(image)
        matched = calibrate([image], self.source, 1.0)[0]
        size, own = image.pixel_size, self.source.spacing
        ratios = np.divide(own, size) if own and size else np.ones(len(image.shape))
        ranges = matched.grey, *matched.channels
        return Augmentation().calibration(self.calibration, ratios, ranges)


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
    """Learn an example on one image, to look for it in others.

    Parameters
    ----------
    image, example, channel_axis, rgb, mask, spacing, texture_size, progress
        As for `similarity_map`.

    Returns
    -------
    SimilarityModel
        It stands for the `example` in `similarity_map`.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.mosaic()
    >>> model = fit_similarity(sample.image, sample.strokes == 1)
    >>> for name in ("brick", "gravel"):
    ...     print(name, round((similarity_map(samples.texture(name), model) >= 0.5).mean()))
    brick 1
    gravel 0
    """
    checked = _checked(image, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing)
    features, classifier = _learn(image, checked, example, texture_size, progress)
    progress(1.0)
    return SimilarityModel(classifier, features.calibration, library_of(checked))


def similarity_map(
    image: ArrayLike | Image | PixelFeatures,
    example: ArrayLike | SimilarityModel | None = None,
    *,
    library: Library | None = None,
    name: str | None = None,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    progress: Progress = silent,
) -> Floats:
    """Return how like an example each pixel is, at any angle. From 0.5 on, it is the same texture.

    Parameters
    ----------
    image : array_like or PixelFeatures
        Booleans, integers or floats, in any number of dimensions; or its features, from
        `segmentation.pixel_features`, which spare most of the time.
    example : array_like or SimilarityModel, optional
        One value on the example, such as a stroke, and 0 elsewhere; or an example on another image,
        from `fit_similarity`.
    library : Library, optional
        Instead of `example`, a library with examples of the texture.
    name : str, optional
        The library's class to look for, if it has several.
    channel_axis, rgb, mask, spacing, texture_size, progress
        As for `segment`. A model, and features with a stroke, keep their own texture size.

    Returns
    -------
    ndarray of float32
        From 0 to 1, and 0 on NaN and masked pixels. `label_similar` numbers the connected areas
        that reach 0.5.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.mosaic()
    >>> found = similarity_map(sample.image, sample.strokes == 1) >= 0.5
    >>> bool((found == (sample.truth == 1)).mean() > 0.9)
    True
    """
    if (example is None) == (library is None):
        raise ValueError("Give either an example, such as a painted stroke, or a library.")
    checked = _checked(image, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing)
    check_library(library, name, checked)
    if library is not None and name is None and len(library.classes) > 1:
        raise ValueError(f"Say which class to look for: name is one of {library.classes}.")
    is_painted = library is None and not isinstance(example, SimilarityModel)
    if not is_painted and checked.valid is not None and not checked.valid.any():
        return np.zeros(checked.shape, np.float32)
    if library is not None:
        checked = library.match_channels(checked)
        calibration = calibrate([checked], library, texture_size)[0]
        features = _features(image, checked, calibration, portion(progress, 0, 0.4))
        examples = _examples(library, name, features, portion(progress, 0.4, _FEATURES))
        classifier = OneClass.fit(examples, features, are_its_own=False)
    elif isinstance(example, SimilarityModel):
        checked, share = example.source.match_channels(checked), portion(progress, 0, _FEATURES)
        features = _features(image, checked, example.calibration_of(checked), share)
        classifier = example.classifier
    else:
        assert example is not None
        features, classifier = _learn(image, checked, example, texture_size, progress)
    result = classifier.predict(features)
    if checked.valid is not None:
        result *= checked.valid
    progress(1.0)
    return result


def _checked(image: ArrayLike | Image | PixelFeatures, **reading: Any) -> Image:
    if not isinstance(image, PixelFeatures):
        return prepare_specimen(image, **reading)
    if reading["mask"] is not None or reading["spacing"] is not None:
        raise ValueError("Features have their own mask and spacing: give them to pixel_features.")
    return image.image


def _features(
    given: object, image: Image, calibration: Calibration, progress: Progress
) -> PixelFeatures:
    """Return the image's features: those `given`, if they are the ones wanted."""
    if (
        isinstance(given, PixelFeatures)
        and given.calibration == calibration
        and given.image.channel_names == image.channel_names
        and given.kinds == KINDS
    ):
        return given
    return pixel_features(image, calibration=calibration, progress=progress)


def _learn(
    given: object, image: Image, example: ArrayLike, texture_size: float, progress: Progress
) -> tuple[PixelFeatures, OneClass]:
    """Return the image's features, and the classifier of an example that is painted on it."""
    painted = painted_pixels(example, image, "example")
    if (values := np.asarray(example)[painted]).min() != values.max():
        raise ValueError("The example has several labels. Give one, such as strokes == 2.")
    calibration = (
        given.calibration
        if isinstance(given, PixelFeatures)
        else Calibration.of([image], texture_size)
    )
    features = _features(given, image, calibration, portion(progress, 0, _FEATURES))
    parts = [Rows.of(features, painted, _EXAMPLES), *turned_rows(image, painted, calibration)]
    return features, OneClass.fit(Rows.joined(parts), features, are_its_own=True)


def _examples(
    library: Library, name: str | None, features: PixelFeatures, progress: Progress
) -> Rows:
    """Return the rows of a library's class, as they would look in the image."""
    calibration, size = features.calibration, features.image.pixel_size
    wanted = 0 if name is None else library.classes.index(name)
    samples = LibrarySampler.of(library, calibration, size).samples(MILD_AUGMENTATIONS, progress)
    cells, pixels = (part.rows[part.classes == wanted] for part in samples)
    parts = [Rows(cells[..., : features.cells.invariant], pixels)]
    for crop in crops_of(library, [library.classes[wanted]], calibration, size, _TURNED_CROPS):
        parts += turned_rows(*crop)
    return Rows.joined(parts)
