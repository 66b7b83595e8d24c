"""A library's examples as samples of pixel features, at the scale of the image to segment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image
from ..intensity import IntensityRange
from ..progress import Progress, silent
from .calibration import Calibration
from .classifier import FEW_STROKES, Samples
from .features import PixelFeatures, pixel_features
from .grids import Floats, sample, shrink, spread
from .strokes import WELL_COVERED

if TYPE_CHECKING:
    from ..recognition.library.collection import Library
    from ..recognition.library.examples import Crop, Example

KnownSpacing = tuple[float, ...] | None  # None if it is not known

_MOST_CROPS = 32  # of a class; more add little to its mean and spread
_ROWS_PER_CLASS = 1500
_ROWS_PER_VIEW = 400
_ENLARGEMENT = 1.4
_OTHER_DEPTH = 0.08  # an example with less of the common range has another bit depth
_SAME_SIZE, _LARGEST_RATIO = 0.02, 32

_kept: "WeakKeyDictionary[Crop, tuple[tuple[Calibration, ...], Floats]]" = WeakKeyDictionary()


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


def library_spacing(library: "Library") -> KnownSpacing:
    """Return the middle one of the examples' pixel sizes, if any is known."""
    known = sorted((e.spacing for e in library.examples if e.spacing is not None), key=min)
    return known[len(known) // 2] if known else None


def calibrate(
    images: Sequence[Image], library: "Library | None", texture_size: float, size: KnownSpacing
) -> tuple[Calibration, tuple[str, ...]]:
    """Return the calibration at which images match `library`, and what to tell the user of it."""
    if library is None:
        return Calibration.of(images, texture_size), ()
    notes, zoom = [], None
    theirs = library_spacing(library)
    if size and theirs and abs(min(theirs) / min(size) - 1) > _SAME_SIZE:
        zoom = min(theirs) / min(size)
        if not 1 / _LARGEST_RATIO <= zoom <= _LARGEST_RATIO:
            raise ValueError(
                f"The image's pixel size, {min(size):g}, is too far from the library's, "
                f"{min(theirs):g}, for their textures to be compared. Check that both are in one "
                "unit, or add examples at this magnification to a new library."
            )
        notes.append(
            f"The image's pixel size, {min(size):g}, is not the library's, {min(theirs):g}, "
            "so it was analysed at the library's."
        )
    calibration = Calibration.of(images, texture_size, zoom)
    if {example.n_channels for example in library.examples} != {len(images[0].channels)}:
        calibration = replace(calibration, channels=())
    return calibration, tuple(notes)


def library_samples(
    library: "Library", target: Calibration, size: KnownSpacing, progress: Progress = silent
) -> Samples:
    """Return samples of each class, comparable with the features of an image of pixel `size`."""
    crops: dict[str, list[tuple[Example, Crop]]] = {name: [] for name in library.classes}
    for example in library.examples:
        crops[example.name] += [(example, crop) for crop in example.crops]
    chosen = [
        (k, *pairs[int(i)])
        for k, pairs in enumerate(crops.values())
        for i in spread(len(pairs), _MOST_CROPS)
    ]
    # Strokes of several classes often share their pixels, and then their features.
    chosen.sort(key=lambda item: item[2].pixels_key)
    latest: dict[Calibration, PixelFeatures] = {}
    usual, examples = library_spacing(library), [example for _, example, _ in chosen]
    rows: list[list[Floats]] = [[] for _ in crops]
    for done, (k, example, crop) in enumerate(chosen):
        progress(done / len(chosen))
        if crop.pixels_key != chosen[done - 1][2].pixels_key:
            latest = {}
        steps = np.array(target.steps)
        if usual:
            steps *= np.divide(size or usual, example.spacing or usual)
        views = _views(example, examples, target, steps)
        kept = _kept.get(crop)
        if kept is None or kept[0] != views:
            for view in set(views) - set(latest):
                latest[view] = pixel_features(crop.image, calibration=view)
            _kept[crop] = kept = views, np.concatenate([_rows(crop, latest[v]) for v in views])
        rows[k].append(kept[1])
    return Samples.joined([_of_class(k, np.concatenate(parts)) for k, parts in enumerate(rows)])


def _views(
    example: "Example", peers: Sequence["Example"], target: Calibration, steps: NDArray[Any]
) -> tuple[Calibration, ...]:
    """Return the ways in which an example may appear in an image that is scaled to its own range.

    It fills the image, or lies among the other textures; it is as sharp as it was, or a little
    larger and softer. A classifier that has seen these is not put off by what lies between.
    """

    def ranges(of: "Example") -> tuple[IntensityRange, ...]:
        return of.grey_range, *(of.channel_ranges if target.channels else ())

    def view(ranges: Sequence[IntensityRange], zoom: float) -> Calibration:
        sides = tuple((steps / zoom).tolist())
        return replace(target, grey=ranges[0], channels=tuple(ranges[1:]), steps=sides)

    dtype = example.crops[0].image.channels.dtype
    alike = [ranges(peer) for peer in peers if peer.crops[0].image.channels.dtype == dtype]
    own = ranges(example)
    common = tuple(
        IntensityRange(min(r.low for r in each), max(r.high for r in each))
        for each in zip(*alike, strict=True)
    )
    if 0 < own[0].high - own[0].low < _OTHER_DEPTH * (common[0].high - common[0].low):
        common = own
    return view(own, 1), view(common, 1), view(common, _ENLARGEMENT)


def _rows(crop: "Crop", features: PixelFeatures) -> Floats:
    inside = features.cells.valid
    if crop.mask is not None:
        cover = shrink(crop.mask, features.calibration.steps) * inside
        inside = cover >= WELL_COVERED * cover.max()
    return features.cells.rows(sample(inside, _ROWS_PER_VIEW))


def _of_class(k: int, rows: Floats) -> Samples:
    rows = rows[spread(len(rows), _ROWS_PER_CLASS)]
    count = len(rows)
    return Samples(rows, np.full(count, k), np.full(count, FEW_STROKES / count, np.float32))
