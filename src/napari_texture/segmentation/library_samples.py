"""A library's examples as training samples, at the scale and exposure of the image to segment."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import chain
from math import ceil, prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image, whole
from .._core.intensity import IntensityRange
from .._core.progress import Progress
from .._core.threads import thread_map
from ..library import Example
from ..recognition.region import Region
from .augmentation import Augmentation
from .calibration import Calibration
from .exposure import Exposure, Piece
from .features import pixel_features
from .grids import grid_shape, sample, shrink, spread
from .strokes import WELL_COVERED
from .training_set import Samples

if TYPE_CHECKING:
    from ..library import Library

PixelSize = tuple[float, ...] | None  # None if it is not known

_PIECES_PER_CLASS = 12  # more add little to its mean and spread
_ENOUGH_CELLS = 2500  # of a class, in all augmentations together
_ROWS_PER_CLASS = 1000
_ROWS_PER_PIECE = 400
_CLASS_WEIGHT = 200.0  # in cells: about four strokes
_PIECE = {2: (64, 24), 3: (16, 8)}  # its side and its margin in cells, by the number of axes
_CONTEXT = {2: 16, 3: 8}  # cells around a sample on which its features noticeably depend
_WHOLE = 3  # a crop of up to this many pieces is not cut, since its classes then share the work
_SAME_SIZE, _LARGEST_RATIO = 0.02, 32


class PixelSizeWarning(UserWarning):
    """The image was analysed at the library's pixel size, which is not its own."""


def calibrate(
    images: Sequence[Image], library: "Library | None", texture_size: float
) -> tuple[Calibration, tuple[str, ...]]:
    """Return the calibration at which images match `library`, and what to tell the user of it."""
    if library is None:
        return Calibration.of(images, texture_size), ()
    notes, zoom = [], None
    size, theirs = images[0].pixel_size, library.spacing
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
    return LibrarySampler.of(library, calibration, size).exposure.match(images, calibration), tuple(
        notes
    )


class LibrarySampler:
    """Measures a library's examples for images of one scale, and keeps what it measured."""

    def __init__(self, library: "Library", target: Calibration, size: PixelSize) -> None:
        self._target, self._size, self._usual = target, size, library.spacing
        self._classes = [self._pieces(library.examples_of(name)) for name in library.classes]
        self.exposure = Exposure(self._classes, bool(target.channels))
        self._kept: dict[object, tuple[Samples, Samples]] = {}

    @classmethod
    def of(cls, library: "Library", target: Calibration, size: PixelSize) -> "LibrarySampler":
        """Return the sampler that all the images of a folder share, whatever their exposure."""
        blank = IntensityRange(0, 0)
        target = replace(target, grey=blank, channels=(blank,) * len(target.channels))
        kept = _memo(library.digest, target, size)
        if not kept:
            kept.append(cls(library, target, size))
        return kept[0]

    def samples(
        self, augmentations: tuple[Augmentation, ...], progress: Progress
    ) -> tuple[Samples, Samples]:
        """Return samples of cells and of pixels, seen in these `augmentations`."""
        if augmentations not in self._kept:
            jobs = self._jobs(augmentations)
            measured = sorted(
                chain(*thread_map(_measure, jobs.items(), progress)), key=lambda m: m[0]
            )
            classes, cells, pixels = zip(*measured, strict=True)
            self._kept[augmentations] = _pooled(classes, cells), _pooled(classes, pixels)
        return self._kept[augmentations]

    def _jobs(self, augmentations: tuple[Augmentation, ...]) -> dict[Any, Any]:
        """Return the classes and pieces to measure, by their pixels, augmentation and calibration.

        The more a class shows, the fewer augmentations each piece needs. Strokes of several
        classes often share their pixels, and then their features.
        """
        ranges = self.exposure.ranges
        turns: dict[str, int] = {}
        jobs = defaultdict(list)
        for k, pieces in enumerate(self._classes):
            cells = sum(piece.mask.sum() / piece.steps.prod() for piece in pieces)
            wanted = max(_PIECES_PER_CLASS // len(pieces), ceil(_ENOUGH_CELLS / cells))
            count = min(len(augmentations), wanted)
            for piece in pieces:
                first = count * turns.setdefault(piece.pixels_key, len(turns))
                for turn in range(first, first + count):
                    change = augmentations[turn % len(augmentations)]
                    ratios = self.ratios(piece.example)
                    seen = change.calibration(self._target, ratios, ranges[piece.example])
                    jobs[piece.pixels_key, change, seen].append((k, piece))
        return jobs

    def ratios(self, example: Example) -> NDArray[np.float64]:
        """Return the example's pixels along each side of one of the image's."""
        if self._usual is None:
            return np.ones(example.ndim)
        return np.divide(self._size or self._usual, example.spacing or self._usual)

    def _steps(self, example: Example) -> NDArray[np.float64]:
        return self._target.steps * self.ratios(example)

    def _pieces(self, examples: list[Example]) -> list[Piece]:
        """Return a few pieces from all over a class's examples."""
        windows = []
        for example, crop in _some([(each, crop) for each in examples for crop in each.crops]):
            shape, steps, region = crop.image.shape, self._steps(example), crop.region
            side, margin = _PIECE[2 if len(shape) <= 2 else 3]
            if prod(grid_shape(shape, steps)) <= _WHOLE * (side + 2 * margin) ** max(2, len(shape)):
                windows.append((example, crop, region, whole(shape)))
            else:
                margins = np.ceil(margin * steps).astype(int).tolist()
                parts = region.split(np.ceil(side * steps))
                windows += [(example, crop, p, p.with_margins(margins, shape)) for p in parts]
        return [
            Piece(
                example,
                crop.image.crop(at),
                part.within(at),
                self._steps(example),
                f"{crop.pixels_key}{at}",
            )
            for example, crop, part, at in _some(windows)
        ]


@lru_cache(maxsize=4)
def _memo(*key: object) -> list[LibrarySampler]:
    return []


def _some(items: list[Any]) -> list[Any]:
    return [items[i] for i in spread(len(items), _PIECES_PER_CLASS).tolist()]


def _measure(job: tuple[tuple[str, Augmentation, Calibration], list[tuple[int, Piece]]]) -> Any:
    """Return the class, and rows of cells and of pixels, of pieces that share their pixels."""
    (_, change, calibration), pieces = job
    image, painted = pieces[0][1].image, reduce(np.logical_or, (piece.mask for _, piece in pieces))
    margins = _CONTEXT[2 if painted.ndim <= 2 else 3] * np.divide(
        calibration.steps, calibration.spacing
    )
    region = Region(whole(painted.shape), painted).tight()
    window = region.with_margins(np.ceil(margins).astype(int).tolist(), painted.shape)
    image = change.of(image.crop(window), calibration)
    features = pixel_features(image, calibration=calibration, mask=True)
    cells, valid, rows = features.cells, features.image.valid, []
    for k, piece in pieces:
        mask = piece.mask[window] if valid is None else piece.mask[window] & valid
        cover = shrink(mask, calibration.steps)
        covered = sample(cover >= WELL_COVERED * cover.max(), _ROWS_PER_PIECE)
        rows.append((k, cells.rows(covered), features.at(sample(mask, _ROWS_PER_PIECE)).T))
    return rows


def _pooled(classes: Sequence[int], parts: Sequence[NDArray[Any]]) -> Samples:
    """Return some of each class's rows, with the same weight for every class."""
    found = np.repeat(classes, [len(part) for part in parts])
    kept = np.concatenate([sample(found == k, _ROWS_PER_CLASS) for k in np.unique(found)])
    weights = _CLASS_WEIGHT / np.bincount(found[kept])[found[kept]]
    return Samples(np.concatenate(parts)[kept], found[kept], weights.astype(np.float32))
