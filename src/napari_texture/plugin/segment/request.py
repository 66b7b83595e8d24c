"""One run of the Segment widget: what was asked, the calls that answer it, and their script."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skimage.util import map_array

from ..._core.inputs import Window
from ..._core.memory import require_memory
from ..._core.progress import Progress
from ..._core.units import canonical_unit, convert
from ...library.examples import fingerprint
from ...segmentation import Segmenter, SegmentOptions, segment, segment_series
from ...segmentation.series import segment_each
from ..script import code_of, gathering, in_console
from ..source import Source

REDRAW_INTERVAL = 0.5  # seconds, while a stack fills in


@dataclass(frozen=True)
class Request:
    """The arguments of a segmentation. Equal requests give equal results.

    Attributes
    ----------
    scribbles : ndarray or None
        Shaped as `Source.labels` returns it, and numbered as the widget numbers its classes.
    numbers : tuple of int
        With a library, the widget's label for each of its classes, then for each other class.
    strokes_checksum : int
    maps : frozenset of str
        What is wanted beside the labels: "uncertainty", "probabilities".
    """

    source: Source
    options: SegmentOptions = field(compare=False)
    scribbles: NDArray[Any] | None = field(default=None, compare=False)
    strokes_checksum: int = 0
    numbers: tuple[int, ...] = ()
    maps: frozenset[str] = frozenset()
    _keywords: object = None  # the options, with the library's digest in its place

    @classmethod
    def of(cls, source: Source, options: SegmentOptions, **others: Any) -> Self:
        """Return a request that has only as much of the pixel size as bears on the result.

        That is its ratios, or the size in a library's unit. So typing one seldom restarts the work.
        """
        library = options.library
        spacing, unit = source.spacing, library.unit if library else None
        if unit and canonical_unit(source.unit):
            spacing = tuple(convert(size, source.unit, unit) for size in spacing)
        elif unit or not (library and any(example.spacing for example in library.examples)):
            spacing = tuple(float(f"{size / min(spacing):.12g}") for size in spacing)
            unit = "px" if set(spacing) == {1} else "a.u."
        source = replace(source, spacing=spacing, unit=unit or source.unit)
        keywords = options.keywords | {"library": library and library.digest}
        return cls(source, options, _keywords=keywords, **others)

    @property
    def features(self) -> object:
        """Something that is equal for requests that can share their features."""
        library = self.options.library
        return self.source, self.options.texture_size, library and library.digest

    @property
    def is_renumbered(self) -> bool:
        """Whether the library numbers its classes otherwise than the widget."""
        return self.numbers != tuple(range(1, len(self.numbers) + 1))

    def own_label(self, label: int) -> int:
        """Return the widget's label for one of the result's."""
        return (0, *self.numbers)[label] if self.numbers else label

    def renumber(self, labels: Any, *, for_library: bool = False) -> Any:
        """Turn the library's labels into the widget's, or the other way round."""
        if labels is None or not self.is_renumbered:
            return labels
        own = np.array([0, *self.numbers], np.min_scalar_type(max(self.numbers)))
        theirs = np.arange(len(own), dtype=own.dtype)
        return map_array(labels, own, theirs) if for_library else map_array(labels, theirs, own)

    def script(self, drawn: Mapping[str, Any], classes: list[int], library_code: str) -> str:
        """Write the calls as Python. `drawn` has the layers of "strokes" and of "polygons"."""
        is_painted = self.scribbles is not None
        start, further = [library_code] * (self.options.library is not None), []
        if self.is_renumbered:
            start.append(f"own = np.array({[0, *self.numbers]})  # the library's classes, in order")
            further = ["strokes = map_array(strokes, own, np.arange(len(own)))"] * is_painted
        cuts, variables = gathering(self.source, drawn if is_painted else {}, classes, *further)
        call = partial(segment_series if len(self.source) > 1 else segment, **self.options.keywords)
        lines = [*start, *cuts, f"result = {code_of(call, *variables, library='library')}"]
        if self.is_renumbered:
            lines.append("result = own[result]")
        return in_console("\n".join(lines))


@dataclass(frozen=True)
class Update:
    """A result, or a step towards it. Arrays have an entry for each of the source's images.

    With a `window`, the labels are those of that part of a single image.
    """

    labels: NDArray[Any]
    shares: dict[int, float] | None = None  # known when the result is final
    maps: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    classes: tuple[int, ...] = ()  # the label of each map of probabilities
    notes: tuple[str, ...] = ()
    window: Window | None = None

    @property
    def is_final(self) -> bool:
        """Whether this is the finished result."""
        return self.shares is not None


class Session:
    """Answers requests on a worker thread, and keeps the last image's features between them."""

    def __init__(self) -> None:
        self._kept: tuple[object, str, Segmenter] | None = None

    def forget(self) -> None:
        """Free the features."""
        self._kept = None

    def prepare(self, request: Request, progress: Progress) -> None:
        """Read the image, and compute its features unless those of the same pixels are kept."""
        self._segmenter(request, reread=True).prepare(progress, **request.options.keywords)

    def preview(self, request: Request, progress: Progress) -> Update:
        """Return a coarse result for a single image."""
        segmenter, options = self._segmenter(request), request.options.keywords
        labels = segmenter.preview(_strokes(request), progress=progress, **options)
        return Update(request.renumber(labels)[np.newaxis])

    def part(self, request: Request, window: Window, progress: Progress) -> Update:
        """Return the finished labels of a part of a single image."""
        segmenter, options = self._segmenter(request), request.options.keywords
        result = segmenter.segment(_strokes(request), window=window, progress=progress, **options)
        return Update(request.renumber(result.labels)[np.newaxis], window=window)

    def answer(self, request: Request, progress: Progress, *, first: int) -> Iterator[Update]:
        """Yield the final result; before it, a series as it fills in from image `first`."""
        if len(request.source) > 1:
            yield from _answer_series(request, first, progress)
            return
        segmenter = self._segmenter(request, reread=request.options.method == "paper")
        result = segmenter.segment(_strokes(request), progress=progress, **request.options.keywords)
        yield Update(
            request.renumber(result.labels)[np.newaxis],
            {request.own_label(label): share for label, share in result.shares.items()},
            {name: getattr(result, name)[np.newaxis] for name in request.maps},
            tuple(map(request.own_label, result.classes)),
            result.notes,
        )

    def _segmenter(self, request: Request, *, reread: bool = False) -> Segmenter:
        source, kept = request.source, self._kept
        if kept and kept[0] == source and not reread:
            return kept[2]
        image = source.read()
        pixels = fingerprint(*image.channels)  # napari does not say when they change in place
        if kept is None or kept[:2] != (source, pixels):
            self._kept = kept = source, pixels, Segmenter(image)
        return kept[2]


def _strokes(request: Request) -> Any:
    scribbles = request.renumber(request.scribbles, for_library=True)
    return None if scribbles is None else scribbles[0]


def _answer_series(request: Request, first: int, progress: Progress) -> Iterator[Update]:
    scribbles = request.renumber(request.scribbles, for_library=True)
    source, shape = request.source, (len(request.source), *request.source.shape)
    largest = max((255, *request.numbers, 0 if scribbles is None else scribbles.max()))
    dtype = np.min_scalar_type(largest)
    require_memory(math.prod(shape) * dtype.itemsize, "This stack")
    stack = np.zeros(shape, dtype)
    maps: dict[str, NDArray[np.float32]] = {}
    areas: Counter[int] = Counter()
    shown = -math.inf
    options = request.options.keywords
    for number, result in segment_each(
        source.read, len(source), scribbles, first=first, progress=progress, **options
    ):
        stack[number] = request.renumber(result.labels)
        for name in request.maps:
            values = getattr(result, name)
            if name not in maps:
                require_memory(len(source) * values.nbytes, f"The {name} of this stack")
                maps[name] = np.zeros((len(source), *values.shape), np.float32)
            maps[name][number] = values
        # The shares are of the valid pixels, of which some may have been left unknown.
        valid = np.count_nonzero(result.labels) / (1 - result.shares.get(0, 0) or 1)
        areas.update({request.own_label(k): round(valid * s) for k, s in result.shares.items()})
        if time.monotonic() > shown + REDRAW_INTERVAL:
            shown = time.monotonic()
            yield Update(stack)
    shares = {label: area / areas.total() for label, area in areas.items()}
    yield Update(stack, shares, maps, tuple(map(request.own_label, result.classes)))
