"""A library's examples as samples of pixel features, at the scale of the image to segment."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from math import ceil, prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Image, whole
from ..intensity import IntensityRange
from ..library.examples import Example
from ..progress import Progress
from ..threads import thread_map
from .calibration import Calibration
from .classifier import FEW_STROKES, Samples
from .features import pixel_features
from .grids import Floats, grid_shape, sample, shrink, spread
from .strokes import WELL_COVERED
from .views import View, ranges_of

if TYPE_CHECKING:
    from ..library.collection import Library

KnownSpacing = tuple[float, ...] | None  # None if it is not known

_PIECES_PER_CLASS = 12  # more add little to its mean and spread
_ENOUGH_CELLS = 2500  # of a class, in all views together
_ROWS_PER_CLASS = 1500
_ROWS_PER_VIEW = 400
_PIECE = {2: (64, 24), 3: (16, 8)}  # its side and its margin in cells, by the number of axes
_WHOLE = 3  # a crop of up to this many pieces is not cut, since its classes then share the work
_SAME_SIZE, _LARGEST_RATIO = 0.02, 32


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
    library: "Library",
    target: Calibration,
    size: KnownSpacing,
    views: tuple[View, ...],
    progress: Progress,
) -> Samples:
    """Return samples of each class, comparable with the features of an image of pixel `size`."""
    # The image's own intensity ranges play no part, so a folder of images shares the samples.
    blank = IntensityRange(0, 0)
    target = replace(target, grey=blank, channels=(blank,) * len(target.channels))
    kept = _memo(library.digest, target, size, views)
    if not kept:
        kept.append(_sample(library, target, size, views, progress))
    return kept[0]


@lru_cache(maxsize=8)
def _memo(*key: object) -> list[Samples]:
    return []


class _Piece(NamedTuple):
    """A window of an example's crop, and the pixels in it that show the class."""

    example: Example
    image: Image
    mask: NDArray[np.bool_]
    pixels_key: str


def _sample(
    library: "Library",
    target: Calibration,
    size: KnownSpacing,
    views: tuple[View, ...],
    progress: Progress,
) -> Samples:
    usual = library_spacing(library)

    def steps_of(example: Example, view: View) -> NDArray[np.float64]:
        zoom = np.divide(size or usual, view.per_axis(example.spacing or usual)) if usual else 1
        return np.multiply(target.steps, zoom)

    classes = [
        _pieces(library.examples_of(name), lambda example: steps_of(example, views[0]))
        for name in library.classes
    ]
    peers = list(dict.fromkeys(piece.example for pieces in classes for piece in pieces))
    ranges = {example: ranges_of(example, peers, bool(target.channels)) for example in peers}

    # The more a class shows, the fewer views each piece needs. Strokes of several classes often
    # share their pixels, and then their views and features.
    turns: dict[str, int] = {}
    jobs = defaultdict(list)
    for k, pieces in enumerate(classes):
        cells = sum(p.mask.sum() / steps_of(p.example, views[0]).prod() for p in pieces)
        count = min(len(views), max(_PIECES_PER_CLASS // len(pieces), ceil(_ENOUGH_CELLS / cells)))
        for piece in pieces:
            first = count * turns.setdefault(piece.pixels_key, len(turns))
            for turn in range(first, first + count):
                view = views[turn % len(views)]
                steps = steps_of(piece.example, view)
                seen = view.calibration(target, steps, *ranges[piece.example])
                # The calibration has the range, so views that differ in nothing else can be one.
                jobs[piece.pixels_key, view._replace(is_alone=True), seen].append((k, piece))

    rows: list[list[Floats]] = [[] for _ in classes]
    for k, part in chain(*thread_map(_measure, jobs.items(), progress)):
        rows[k].append(part)
    return Samples.joined([_of_class(k, np.concatenate(parts)) for k, parts in enumerate(rows)])


def _pieces(examples: list[Example], steps_of: Callable[[Example], NDArray[Any]]) -> list[_Piece]:
    """Return a few pieces from all over a class's examples."""
    crops = [(example, crop) for example in examples for crop in example.crops]
    windows = []
    for example, crop in _some(crops):
        shape, steps, region = crop.image.shape, steps_of(example), crop.region
        side, margin = _PIECE[2 if len(shape) <= 2 else 3]
        if prod(grid_shape(shape, steps)) <= _WHOLE * (side + 2 * margin) ** max(2, len(shape)):
            windows.append((example, crop, region, whole(shape)))
        else:
            margins = np.ceil(margin * steps).astype(int).tolist()
            parts = region.pieces(np.ceil(side * steps))
            windows += [(example, crop, part, part.with_margins(margins, shape)) for part in parts]
    return [
        _Piece(example, crop.image.crop(window), part.within(window), f"{crop.pixels_key}{window}")
        for example, crop, part, window in _some(windows)
    ]


def _some(items: list[Any]) -> list[Any]:
    return [items[i] for i in spread(len(items), _PIECES_PER_CLASS).tolist()]


def _measure(job: tuple[tuple[str, View, Calibration], list[tuple[int, _Piece]]]) -> list[Any]:
    """Return the class and some rows of features of each of the pieces that share their pixels."""
    (_, view, calibration), pieces = job
    first = pieces[0][1]
    cells = pixel_features(view.of(first.image, first.example), calibration=calibration).cells
    rows = []
    for k, piece in pieces:
        cover = shrink(view.posed(piece.mask, piece.mask.ndim), calibration.steps) * cells.valid
        rows.append((k, cells.rows(sample(cover >= WELL_COVERED * cover.max(), _ROWS_PER_VIEW))))
    return rows


def _of_class(k: int, rows: Floats) -> Samples:
    rows = rows[spread(len(rows), _ROWS_PER_CLASS)]
    count = len(rows)
    return Samples(rows, np.full(count, k), np.full(count, FEW_STROKES / count, np.float32))
