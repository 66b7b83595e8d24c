"""A library's examples as samples of pixel features, at the scale of the image to segment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ..inputs import Image
from ..progress import Progress, silent
from .calibration import Calibration
from .classifier import Samples
from .features import PixelFeatures, pixel_features, sample
from .grids import Floats, shrink

if TYPE_CHECKING:
    from ..recognition.library import Library
    from ..recognition.library_examples import Crop, Example

_MOST_CROPS = 32  # of a class; more add little to its mean and spread
_ROWS_PER_CLASS = 1500
_ROWS_PER_CROP = 600
_CLASS_WEIGHT = 200.0  # cells; a class's examples count for about four strokes on the image
_SAME_SIZE = 0.02

_kept: "WeakKeyDictionary[Crop, tuple[Calibration, Floats]]" = WeakKeyDictionary()
SHARED = 0


class PixelSizeWarning(UserWarning):
    """The image was analysed at the library's pixel size, which is not its own."""


def check_library(library: "Library", image: Image) -> None:
    """Refuse a library that cannot segment `image`."""
    if not hasattr(library, "examples"):
        raise TypeError(
            f"library must be a Library, not {type(library).__name__}. Open a file with "
            "Library.load(path)."
        )
    if not library.examples:
        raise ValueError("The library is empty. Add an example of each texture first.")
    if (ndim := library.examples[0].ndim) != len(image.shape):
        raise ValueError(
            f"The library's examples have {ndim} axes and the image has {len(image.shape)}. "
            "Segment a stack plane by plane, and pass channel_axis for a colour image."
        )


def library_spacing(library: "Library") -> tuple[float, ...] | None:
    """Return the middle one of the examples' pixel sizes, if any is known."""
    known = sorted((e.spacing for e in library.examples if e.spacing is not None), key=min)
    return known[len(known) // 2] if known else None


def calibrate(
    images: Sequence[Image], library: "Library | None", texture_size: float, sized: bool
) -> tuple[Calibration, tuple[str, ...]]:
    """Return the calibration at which images match `library`, and what to tell the user of it.

    `sized` says whether the images' spacing is a true pixel size.
    """
    if library is None:
        return Calibration.of(images, texture_size), ()
    notes, zoom = [], None
    own, theirs = min(images[0].spacing), library_spacing(library)
    if sized and theirs and abs(min(theirs) / own - 1) > _SAME_SIZE:
        zoom = min(theirs) / own
        notes.append(
            f"The image's pixel size, {own:g}, is not the library's, {min(theirs):g}, "
            "so it was analysed at the library's."
        )
    calibration = Calibration.of(images, texture_size, zoom)
    if {example.n_channels for example in library.examples} != {len(images[0].channels)}:
        calibration = replace(calibration, channels=())
    return calibration, tuple(notes)


def library_samples(
    library: "Library", target: PixelFeatures, sized: bool, progress: Progress = silent
) -> Samples:
    """Return samples of each class, with features comparable to those of `target`."""
    usual = library_spacing(library)
    target_spacing = target.image.spacing if sized and usual else usual
    chosen = {name: [] for name in library.classes}  # type: dict[str, list[tuple[Example, Crop]]]
    for example in library.examples:
        chosen[example.name] += [(example, crop) for crop in example.crops]
    work = [
        (k, *pairs[i])
        for k, pairs in enumerate(chosen.values())
        for i in sample(np.ones(len(pairs), bool), _MOST_CROPS)
    ]
    rows: list[list[Floats]] = [[] for _ in chosen]
    latest: dict[Any, PixelFeatures] = {}
    # Strokes of several classes often share their pixels.
    for done, (k, example, crop) in enumerate(sorted(work, key=lambda item: item[2].pixels_key)):
        progress(done / len(work))
        ratio = np.divide(target_spacing, example.spacing or usual) if usual else 1
        calibration = replace(
            target.calibration,
            grey=target.calibration.grey if SHARED else example.grey_range,
            channels=example.channel_ranges if target.calibration.channels else (),
            steps=tuple((np.array(target.calibration.steps) * ratio).tolist()),
        )
        kept = _kept.get(crop)
        if kept is None or kept[0] != calibration:
            key = crop.pixels_key, calibration
            latest = {key: latest.get(key) or pixel_features(crop.image, calibration=calibration)}
            _kept[crop] = kept = calibration, _rows(crop, latest[key])
        rows[k].append(kept[1])
    return Samples.joined([_of_class(k, np.concatenate(parts)) for k, parts in enumerate(rows)])


def _rows(crop: "Crop", features: PixelFeatures) -> Floats:
    inside = features.cells.valid
    if crop.mask is not None:
        cover = shrink(crop.mask, features.calibration.steps) * inside
        inside = cover >= 0.35 * cover.max()
    return features.cells.rows(sample(inside, _ROWS_PER_CROP))


def _of_class(k: int, rows: Floats) -> Samples:
    rows = rows[sample(np.ones(len(rows), bool), _ROWS_PER_CLASS)]
    count = len(rows)
    return Samples(rows, np.full(count, k), np.full(count, _CLASS_WEIGHT / count, np.float32))
