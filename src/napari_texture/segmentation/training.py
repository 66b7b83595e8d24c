"""From what the user gives (strokes, a library or a number of regions) to a model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skimage.measure import block_reduce

from ..blas import serial_blas
from ..inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from ..memory import require_memory
from ..progress import Progress, in_turn, portion, silent
from .calibration import Calibration, check_factor
from .classifier import Samples, check_classes
from .clustering import cluster
from .contours import regions_of
from .examples import KnownSpacing, PixelSizeWarning, calibrate, check_library, library_samples
from .features import Cells, memory_needed, pixel_features
from .grids import grid_shape, lay_out
from .learning import ROUNDS, Rule, learn
from .looks import split_looks, with_corrections, without_small_strokes
from .model import Model
from .strangers import Familiarity
from .strokes import MOST_CLASSES, NONE, Classes, Strokes
from .views import PLAIN_VIEWS, VIEWS

if TYPE_CHECKING:
    from ..library.collection import Library

RegionCount = int | Literal["auto"] | None


@dataclass(frozen=True)
class Task:
    """What is asked for; see `segment`. `strokes` has an entry for each image."""

    strokes: Sequence[Strokes]
    n_regions: RegionCount
    library: "Library | None"
    smoothness: float
    leave_unknown: bool = False

    def check(self, image: Image) -> None:
        """Say what is wrong with the task, before any long work."""
        check_factor(self.smoothness, "smoothness")
        painted = any(len(strokes.pixels) for strokes in self.strokes)
        if self.leave_unknown and self.library is None:
            raise ValueError("leave_unknown needs a library, which says what is known.")
        if self.n_regions is None:
            if self.library is not None:
                check_library(self.library, image)
            elif not painted:
                raise ValueError(
                    "There are no strokes on the valid part of the image. Paint a stroke on each "
                    "texture, each with its own label; or give n_regions or a library."
                )
            if self.library is None or len(self.labels()) > 1:
                check_classes(self.labels())
            elif not self.leave_unknown:
                raise ValueError(
                    "The library has only one class. Add an example of another texture, or set "
                    "leave_unknown to find where this one is."
                )
        elif painted or self.library is not None:
            raise ValueError(
                "n_regions is for segmenting without strokes or a library, which already say "
                "how many classes there are. Leave it out."
            )
        elif self.n_regions != "auto" and not (
            isinstance(self.n_regions, Integral) and 1 <= self.n_regions <= MOST_CLASSES
        ):
            raise ValueError(
                f'n_regions must be "auto" or a whole number from 1 to {MOST_CLASSES}, '
                f"not {self.n_regions!r}."
            )

    def labels(self) -> NDArray[Any]:
        """Return the labels of the library's classes and of the strokes, in order."""
        known = range(1, 1 + (0 if self.library is None else len(self.library.classes)))
        painted = (np.unique(strokes.labels).tolist() for strokes in self.strokes)
        return np.array(sorted(set(known).union(*painted)))


def train(
    images: Sequence[ArrayLike | Image],
    scribbles: Sequence[ArrayLike | None] | None = None,
    *,
    n_regions: RegionCount = None,
    library: "Library | None" = None,
    channel_axis: ChannelAxis = UNSTATED,
    spacing: Spacing = None,
    smoothness: float = 1.0,
    texture_size: float = 1.0,
    leave_unknown: bool = False,
    progress: Progress = silent,
) -> Model:
    """Learn one model from several planes of a stack, or several windows of a huge image.

    Parameters
    ----------
    images : sequence of array_like
        They share one intensity mapping. For a mask, pass an image through `prepare`.
    scribbles : sequence of array_like or None, optional
        The strokes on each image. An image need not have strokes of every class, or any.
    n_regions, library, channel_axis, spacing, smoothness, texture_size, leave_unknown, progress
        As for `segment`.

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
    checked = [prepare(image, channel_axis=channel_axis, spacing=spacing) for image in images]
    pairs = zip([None] * len(images) if scribbles is None else scribbles, checked, strict=True)
    strokes = [Strokes.of(painted, image.shape, image.valid) for painted, image in pairs]
    task = Task(strokes, n_regions, library, smoothness, leave_unknown)
    task.check(checked[0])
    size = pixel_size(checked[0], spacing)
    calibration, notes = calibrate(checked, library, texture_size, size)
    warn(notes)
    shapes = [grid_shape(image.shape, calibration.steps) for image in checked]
    require_memory(
        memory_needed(np.multiply(lay_out(shapes)[0], calibration.pooling).tolist()),
        "Learning from these images",
    )
    grids = (
        pixel_features(image, calibration=calibration, progress=share).cells
        for image, share in in_turn(checked, portion(progress, 0, 0.5))
    )
    cells = Cells.joined(grids, shapes)
    return fit_model(cells, calibration, size, task, progress=portion(progress, 0.5, 1))


@serial_blas()
def fit_model(
    whole: Cells,
    calibration: Calibration,
    size: KnownSpacing,
    task: Task,
    *,
    thinning: tuple[int, ...] | None = None,
    progress: Progress = silent,
) -> Model:
    """Carry out a checked task. With `thinning`, do it hastily and on fewer cells."""
    cells = whole if thinning is None else whole.thinned(thinning)
    if not cells.valid.any():  # nothing will be labelled, but the model must have its usual form
        cells = replace(cells, valid=~cells.valid)
    if task.n_regions is not None:
        rule = cluster(cells, None if task.n_regions == "auto" else int(task.n_regions), progress)
        labels = np.arange(1, len(rule.voices[0][1].offsets) + 1)
    else:
        labels, known, plain = task.labels(), [], []
        if task.library is not None:
            seen_in = partial(library_samples, task.library, calibration, size)
            known = [seen_in(VIEWS, portion(progress, 0, 0.4))]
            plain = (
                [seen_in(PLAIN_VIEWS, portion(progress, 0.4, 0.5))] if task.leave_unknown else []
            )
            progress = portion(progress, 0.5, 1)

        def rule_from(strokes: Classes, progress: Progress) -> Rule:
            looks, owners = split_looks(whole, strokes, len(labels))
            own = Samples.of(whole, looks)
            familiarity = Familiarity.of(Samples.joined([*plain, own]), cells) if plain else None
            rule = learn(
                cells if familiarity is None else familiarity.known_part(cells),
                looks if thinning is None else block_reduce(looks, thinning, np.max, cval=NONE),
                Samples.joined([*known, own]),
                len(owners),
                anywhere=bool(known),
                rounds=ROUNDS if thinning is None else 1,
                progress=progress,
            )
            return replace(rule, owners=owners, familiarity=familiarity)

        painted = _painted(task.strokes, labels, calibration)
        main = without_small_strokes(painted) if thinning is None else painted
        rule = rule_from(main, portion(progress, 0, 0.7))
        if not np.array_equal(main, painted):
            found = regions_of(rule.costs(cells), cells, main, rule.boundary)
            if not np.array_equal(lessons := with_corrections(main, painted, found, cells), main):
                rule = rule_from(lessons, portion(progress, 0.7, 1))
    rule = replace(rule, boundary=rule.boundary * task.smoothness)
    return Model(tuple(labels.tolist()), calibration, rule)


def _painted(strokes: Sequence[Strokes], labels: NDArray[Any], calibration: Calibration) -> Classes:
    """Return the painted class of each cell of the joined grid."""
    shape, places = lay_out([grid_shape(each.shape, calibration.steps) for each in strokes])
    painted = np.full(shape, NONE)
    for place, each in zip(places, strokes, strict=True):
        painted[place] = each.on_cells(labels, calibration.steps)
    return painted


def pixel_size(image: Image, spacing: Spacing) -> KnownSpacing:
    """Return an image's spacing if it is a true size, and not the default or a mere ratio."""
    return image.spacing if spacing is not None or min(image.spacing) != 1 else None


def warn(notes: Sequence[str]) -> None:
    """Pass notes on to the caller of a public function."""
    for note in notes:
        warnings.warn(note, PixelSizeWarning, stacklevel=3)
