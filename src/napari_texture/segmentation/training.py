"""From what the user gives (strokes, a library or a number of regions) to a model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from ..memory import require_memory
from ..progress import Progress, portion, silent
from .calibration import check_factor
from .classifier import Samples, check_classes
from .clustering import cluster
from .examples import PixelSizeWarning, calibrate, check_library, library_samples
from .features import Cells, PixelFeatures, memory_needed, pixel_features
from .grids import join
from .learning import ROUNDS, learn
from .model import Model
from .strangers import Familiarity
from .strokes import MOST_CLASSES, Strokes

if TYPE_CHECKING:
    from ..recognition.library import Library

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
            if not (self.leave_unknown and len(self.labels()) == 1):
                check_classes(self.labels())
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
    # Joining the images' features copies them.
    needed = sum(memory_needed(image.shape, len(image.channels)) for image in checked)
    require_memory(needed * min(len(images), 1.6), "Learning from these images")
    sized = is_sized(checked[0], spacing)
    calibration, notes = calibrate(checked, library, texture_size, sized)
    warn(notes)
    ends = np.linspace(0, 0.5, len(images) + 1)
    features = [
        pixel_features(image, calibration=calibration, progress=portion(progress, *ends[i : i + 2]))
        for i, image in enumerate(checked)
    ]
    return fit_model(features, task, sized, progress=portion(progress, 0.5, 1))


def fit_model(
    features: Sequence[PixelFeatures],
    task: Task,
    sized: bool,
    *,
    thinning: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Model:
    """Carry out a checked task. With `thinning`, do it hastily and on fewer cells."""
    calibration = features[0].calibration
    whole = Cells.joined([each.cells for each in features])
    cells = whole if thinning is None else whole.thinned(thinning)
    if not cells.valid.any():  # nothing will be labelled, but the model must have its usual form
        cells = replace(cells, valid=~cells.valid)
    if task.n_regions is not None:
        rule = cluster(cells, None if task.n_regions == "auto" else int(task.n_regions), progress)
        labels = np.arange(1, len(rule.voices[0][1].offsets) + 1)
    else:
        labels = task.labels()
        painted = join([each.on_cells(labels, calibration.steps) for each in task.strokes], -1)
        examples = Samples.of(whole, painted)
        if thinning is not None:
            painted = task.strokes[0].on_cells(labels, np.multiply(calibration.steps, thinning))
        if task.library is not None:
            known = library_samples(task.library, features[0], sized, portion(progress, 0, 0.5))
            examples, progress = Samples.joined([known, examples]), portion(progress, 0.5, 1)
        familiarity = Familiarity.of(examples, cells) if task.leave_unknown else None
        rule = learn(
            cells if familiarity is None else familiarity.known_part(cells),
            painted,
            examples,
            len(labels),
            anywhere=task.library is not None,
            rounds=ROUNDS if thinning is None else 1,
            progress=progress,
        )
        rule = replace(rule, familiarity=familiarity)
    rule = replace(rule, boundary=rule.boundary * task.smoothness)
    return Model(tuple(labels.tolist()), calibration, rule)


def is_sized(image: Image, spacing: Spacing) -> bool:
    """Tell whether an image's spacing is a true pixel size, and not the default or a ratio."""
    return spacing is not None or min(image.spacing) != 1


def warn(notes: Sequence[str]) -> None:
    """Pass notes on to the caller of a public function."""
    for note in notes:
        warnings.warn(note, PixelSizeWarning, stacklevel=3)
