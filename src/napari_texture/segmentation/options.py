"""How to segment: one description for Python, the window and the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import isfinite
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image
from .strokes import MOST_CLASSES, Strokes, check_classes

if TYPE_CHECKING:
    from ..library import Library

Method = Literal["learned", "paper"]
RegionCount = int | Literal["auto"] | None
Smoothness = float | Mapping[int, float]


@dataclass(frozen=True)
class SegmentOptions:
    """The options of `segment`, which describes them. Those that cannot work are refused at once.

    Examples
    --------
    >>> SegmentOptions(n_regions=3, smoothness={2: 4.0}).keywords
    {'n_regions': 3, 'smoothness': {2: 4.0}}
    """

    n_regions: RegionCount = None
    library: "Library | None" = None
    method: Method = "learned"
    smoothness: Smoothness = 1.0
    texture_size: float = 1.0
    leave_unknown: bool = False

    def __post_init__(self) -> None:
        check_smoothness(self.smoothness)
        check_factor(self.texture_size, "texture_size")
        if self.method not in ("learned", "paper"):
            raise ValueError(f'method must be "learned" or "paper", not {self.method!r}.')
        count = self.n_regions
        if count not in (None, "auto") and not (
            isinstance(count, Integral) and 1 <= count <= MOST_CLASSES
        ):
            raise ValueError(
                f'n_regions must be "auto" or a whole number from 1 to {MOST_CLASSES}, '
                f"not {count!r}."
            )
        if self.method == "paper" and (self.library is not None or count not in (None, 2)):
            raise ValueError(_PAPER_NEEDS)
        if self.library is None:
            if self.leave_unknown:
                raise ValueError("leave_unknown needs a library, which says what is known.")
        elif not hasattr(self.library, "examples"):
            raise TypeError(
                f"library must be a Library, not {type(self.library).__name__}. Open a file with "
                "Library.load(path)."
            )
        elif not self.library.examples:
            raise ValueError("The library is empty. Add an example of each texture first.")
        elif count is not None:
            raise ValueError(_COUNT_IS_KNOWN)

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that are not at their defaults, as keywords of `segment`."""
        chosen = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in chosen if value != field.default}

    def labels(self, strokes: Sequence[Strokes]) -> NDArray[Any]:
        """Return the labels of the library's classes and of the strokes, in order."""
        known = range(1, 1 + (0 if self.library is None else len(self.library.classes)))
        painted = (np.unique(each.labels).tolist() for each in strokes)
        return np.array(sorted(set(known).union(*painted)), np.int64)

    def checked_strokes(self, scribbles: ArrayLike | Strokes | None, image: Image) -> Strokes:
        """Return the strokes on one image, once they and the options have passed `check`."""
        strokes = Strokes.of(scribbles, image.shape, image.valid)
        self.check(image, [strokes])
        return strokes

    def check(self, image: Image, strokes: Sequence[Strokes]) -> None:
        """Say what keeps the options from segmenting with these strokes, before any long work."""
        labels = self.labels(strokes)
        if self.n_regions is not None:
            if len(labels):
                raise ValueError(_COUNT_IS_KNOWN)
        elif not len(labels):
            raise ValueError(
                "There are no strokes on the valid part of the image. Paint a stroke on each "
                "texture, each with its own label. (In Python, n_regions or a library also do.)"
            )
        elif self.method == "paper" and len(labels) > 2:
            raise ValueError(_PAPER_NEEDS)
        elif self.library is None or len(labels) > 1:
            check_classes(labels)
        elif not self.leave_unknown:
            raise ValueError(
                "The library has only one class. Add an example of another texture, or leave "
                "unknown textures blank to find where this one is. (In Python, set leave_unknown.)"
            )
        if self.library is not None and (ndim := self.library.examples[0].ndim) != len(image.shape):
            raise ValueError(
                f"The library's examples have {ndim} axes and the image has {len(image.shape)}. "
                "Segment a stack plane by plane. (In Python, a colour image needs channel_axis.)"
            )


def check_factor(value: float, name: str) -> None:
    """Refuse a factor on an automatic value that no image can want."""
    if not (isfinite(value) and 0.01 <= value <= 100):
        raise ValueError(f"{name} multiplies the automatic value: use 0.01 to 100, not {value}.")


def check_smoothness(smoothness: Smoothness) -> None:
    """Refuse what is neither one factor nor a factor for each of some labels."""
    by_label = smoothness if isinstance(smoothness, Mapping) else {0: smoothness}
    for label, factor in by_label.items():
        if not isinstance(label, Integral):
            raise TypeError(f"The keys of smoothness are labels, such as 1 or 2, not {label!r}.")
        check_factor(factor, "smoothness")


_PAPER_NEEDS = (
    "The paper's method finds two regions and takes no library. "
    "Paint two classes, or none. (In Python, give n_regions=2 if there are no strokes.)"
)
_COUNT_IS_KNOWN = (
    "n_regions is for segmenting without strokes or a library, which already say how many classes "
    "there are. Leave it out."
)
