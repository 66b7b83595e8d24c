"""Telling the specimen from what was drawn on its image: a data bar, a frame, a scale bar.

What an instrument draws has edges that run exactly along rows and columns, and has no noise. Only
what plainly shows both is left out. A flat area without writing that does not surround the image
may be resin, a pore or a saturated background, and stays.

Each side is examined as a *strip*, whose lines are counted from that side inwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .inputs import UNSTATED, ChannelAxis, Image, Window, bounding_box, prepare, whole

Lines = NDArray[np.floating[Any]]

# Chosen on FEI and Zeiss files, and on drawn bars after JPEG of quality 50 and above.
_SMALLEST_IMAGE = 48  # pixels along each axis
_DEEPEST, _END = 1024, 2048  # pixels; of a longer strip only the two ends are read
_SAMPLES = 128  # pixels of a line that stand for it
_DEEPEST_BAR, _DEEPEST_FRAME = 0.3, 0.2  # of the image's side
_THINNEST_BAR = 8  # pixels
_JPEG_BLOCK = 8  # pixels; an edge rings this far
_EXACT, _SAME, _ALIKE = 0.001, 0.02, 0.12  # of the contrast of the ink
_NOISY = 6  # distinct values, of which a drawing has fewer
_LETTERS = 8  # strokes that one line of a text crosses at least
_SHORTEST_SCALE_BAR = 24  # pixels


@dataclass(frozen=True)
class Specimen:
    """The part of an image that shows the specimen. It is the same in each plane of a volume.

    Attributes
    ----------
    shape : tuple of int
        The image's shape.
    box : tuple of slice
        The rows and columns within the frame and the data bars.
    overlays : tuple of tuple of slice
        The rows and columns of a scale bar, and of its label, that were drawn over the specimen.
    left_out : tuple of str
        What was found: "data bar", "frame" or "scale bar". Empty if all is specimen.
    """

    shape: tuple[int, ...]
    box: Window
    overlays: tuple[Window, ...] = ()
    left_out: tuple[str, ...] = ()

    def mask(self, window: Window = ()) -> NDArray[np.bool_]:
        """Return whether each pixel of the image, or of a window of it, is specimen."""
        window = (*window, *[slice(None)] * (len(self.shape) - len(window)))
        places = [np.arange(*axis.indices(n)) for axis, n in zip(window, self.shape, strict=True)]

        def within(box: Window) -> NDArray[np.bool_]:
            inside = np.ones((), bool)
            for at, axis in zip(places[-2:], box, strict=True):
                inside = np.logical_and.outer(inside, (axis.start <= at) & (at < axis.stop))
            return inside

        plane = within(self.box)
        for overlay in self.overlays:
            plane &= ~within(overlay)
        return np.broadcast_to(plane, [len(at) for at in places]).copy()

    def narrowed(self, box: Window, reason: str) -> "Specimen":
        """Return what lies within `box`. If that cuts any off, `reason` joins `left_out`."""
        common = tuple(
            slice(max(own.start, span.start), min(own.stop, span.stop))
            for own, span in zip(self.box, box, strict=True)
        )
        if common == self.box:
            return self
        return replace(self, box=common, left_out=tuple(dict.fromkeys((*self.left_out, reason))))


def find_specimen(
    image: ArrayLike | Image, *, channel_axis: ChannelAxis = UNSTATED, rgb: bool | None = None
) -> Specimen:
    """Find the data bars, the frame and the scale bar that analyses leave out by default.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(100, 10, (100, 100))
    >>> specimen = find_specimen(np.pad(noise, 5))
    >>> specimen.left_out, int(specimen.mask().sum())
    (('frame',), 10000)
    """
    checked = prepare(image, channel_axis=channel_axis, rgb=rgb)
    return scan_specimen(checked.crop, checked.shape)


def prepare_specimen(image: ArrayLike | Image, **reading: Any) -> Image:
    """Return `prepare` of the image, less what is not specimen unless a mask says what counts."""
    checked = prepare(image, **reading)
    if checked.masked:
        return checked
    specimen = scan_specimen(checked.crop, checked.shape)
    if specimen.left_out:
        return prepare(checked, mask=specimen.mask())
    return replace(checked, masked=True)


def scan_specimen(
    read: Callable[[Window], Image], shape: tuple[int, ...], data_bar: int = 0
) -> Specimen:
    """Return `find_specimen` of an image of any size, of which `read` returns a window.

    Only strips along the sides are read. The first, middle and last planes of a volume must agree.
    `data_bar` is the number of rows at the bottom that the file states to be one.
    """
    stated = Specimen(shape, whole(shape[-2:]))
    if data_bar:
        stated = stated.narrowed(_BOTTOM.move_in(stated.box, data_bar), "data bar")
    if len(shape) < 2 or min(shape[-2] - data_bar, shape[-1]) < _SMALLEST_IMAGE:
        return stated
    found = []
    for place in sorted({tuple((n - 1) * half // 2 for n in shape[:-2]) for half in range(3)}):
        with np.errstate(invalid="ignore", over="ignore"):  # NaN passes no test
            found.append(_Plane(read, place).scan(stated))
        if found[-1] == stated or found[-1] != found[0]:
            return stated
    return found[0]


@dataclass(frozen=True)
class _Side:
    axis: int
    is_far: bool

    def move_in(self, box: Window, depth: int) -> Window:
        span = box[self.axis]
        start, stop = span.start + depth * (not self.is_far), span.stop - depth * self.is_far
        return (*box[: self.axis], slice(start, stop), *box[self.axis + 1 :])


_TOP, _BOTTOM, _LEFT, _RIGHT = (_Side(axis, far) for axis in (0, 1) for far in (False, True))


@dataclass(frozen=True)
class _Strip:
    """Grey lines from one side inwards, and where its lines and their pixels lie in the image."""

    grey: NDArray[Any]
    across: NDArray[np.intp]
    along: NDArray[np.intp]

    def every(self, step: int) -> Lines:
        return self.grey[:, ::step].astype(np.promote_types(self.grey.dtype, np.float32))

    @property
    def sample(self) -> Lines:
        return self.every(max(1, len(self.along) // _SAMPLES))


class _Plane:
    """One plane of an image, which reads each strip once."""

    def __init__(self, read: Callable[[Window], Image], place: tuple[int, ...]) -> None:
        self._read, self._place = read, tuple(slice(at, at + 1) for at in place)
        self._strips: dict[str, _Strip] = {}

    def scan(self, specimen: Specimen) -> Specimen:
        """Take off the bars, the frame, the bars within that frame, and then a scale bar."""
        specimen, barred = self._without_bars(specimen)
        if box := self._within_frame(specimen.box, barred):
            specimen, _ = self._without_bars(specimen.narrowed(box, "frame"))
        bars = [bar for s in (_TOP, _BOTTOM) for bar in _scale_bars(self._strip(specimen.box, s))]
        if len(bars) == 1:  # several are a pattern
            return replace(specimen, overlays=bars[0], left_out=(*specimen.left_out, "scale bar"))
        return specimen

    def _without_bars(self, specimen: Specimen) -> tuple[Specimen, set[_Side]]:
        depths = {side: _bar_depth(self._strip(specimen.box, side)) for side in (_TOP, _BOTTOM)}
        barred = {side for side, depth in depths.items() if depth}
        for side in barred:
            specimen = specimen.narrowed(side.move_in(specimen.box, depths[side]), "data bar")
        return specimen, barred

    def _within_frame(self, box: Window, barred: set[_Side]) -> Window | None:
        """Find margins of one value on all sides without a bar, or equal ones on opposite sides."""
        if not (_is_flat(self._strip(box, _TOP)) or _is_flat(self._strip(box, _LEFT, depth=1))):
            return None
        samples = {side: self._strip(box, side).sample for side in (_TOP, _BOTTOM, _LEFT, _RIGHT)}
        depths = {side: depth for side, lines in samples.items() if (depth := _margin(lines))}
        inner = [samples[side][depth : depth + _JPEG_BLOCK] for side, depth in depths.items()]
        if sum(map(_is_noisy, inner)) < 2:
            return None
        values = [np.median(samples[side][0]) for side in depths]
        pixels = np.concatenate([lines.ravel() for lines in inner])
        if np.ptp(values) > _ALIKE * np.median(np.abs(pixels - values[0])):
            return None
        is_letterbox = (
            set(depths) in ({_TOP, _BOTTOM}, {_LEFT, _RIGHT})
            and np.ptp(list(depths.values())) <= 1
            and not pixels.min() < values[0] < pixels.max()
        )
        if len(barred | set(depths)) < len(samples) and not is_letterbox:
            return None
        for side, depth in depths.items():
            box = side.move_in(box, depth)
        return box

    def _strip(self, box: Window, side: _Side, depth: int | None = None) -> _Strip:
        key = repr((box, side, depth))
        if key not in self._strips:
            span, along = box[side.axis], box[1 - side.axis]
            depth = depth or min(round(_DEEPEST_BAR * (span.stop - span.start)), _DEEPEST)
            start = span.stop - depth if side.is_far else span.start
            ends = [slice(along.start, along.start + _END), slice(along.stop - _END, along.stop)]
            parts = ends if along.stop - along.start > 2 * _END else [along]
            greys = []
            for part in parts:
                window = (slice(start, start + depth), part)[:: -1 if side.axis else 1]
                grey = self._read((*self._place, *window)).grey
                greys.append(np.moveaxis(grey.reshape(grey.shape[-2:]), side.axis, 0))
            inwards = slice(None, None, -1 if side.is_far else 1)
            across = np.arange(start, start + depth)[inwards]
            self._strips[key] = _Strip(np.hstack(greys)[inwards], across, np.r_[*parts])
        return self._strips[key]


def _quantile(lines: Lines, share: float) -> Lines:
    """Return a quantile of each line, at a tenth of the cost of NumPy's."""
    return np.sort(lines, axis=1)[:, int(share * lines.shape[1])]


def _is_flat(strip: _Strip) -> bool:
    """Tell whether the outermost line may be a frame's: half of its neighbours are equal."""
    return bool(np.mean(strip.grey[0, 1:] == strip.grey[0, :-1]) > 0.5)


def _is_noisy(lines: Lines) -> bool:
    return np.unique(lines).size >= _NOISY


def _margin(lines: Lines) -> int:
    """Return the number of constant lines that end in a straight, abrupt edge; or 0."""
    offset = np.abs(lines - np.median(lines[0]))
    typical, stray = _quantile(offset, 0.5), np.maximum.accumulate(_quantile(offset, 0.98))
    for depth in np.flatnonzero(2 * stray[:-1] < typical[1:]) + 1:
        is_abrupt = 2 * typical[depth] >= typical[depth : depth + _JPEG_BLOCK].max()
        is_constant = np.median(offset[:depth]) <= _SAME * typical[depth]
        if is_abrupt and is_constant and depth <= len(lines) * _DEEPEST_FRAME / _DEEPEST_BAR:
            return int(depth)
    return 0


def _bar_depth(strip: _Strip) -> int:
    """Return the number of lines of a data bar, which ends in a flat line and a step; or 0."""
    lines = strip.sample
    level = _quantile(lines, 0.5)[:-1, np.newaxis]
    stray = _quantile(np.abs(lines[:-1] - level), 0.9)
    step = _quantile(np.abs(lines[1:] - level), 0.5)
    for depth in np.flatnonzero(2 * stray < step)[::-1] + 1:
        is_echo = 4 * step[depth - 1] < step[max(depth - _JPEG_BLOCK, 0) : depth].max()
        if depth >= _THINNEST_BAR and not is_echo and _is_bar(strip, lines, depth):
            return int(depth)
    return 0


def _is_bar(strip: _Strip, sample: Lines, depth: int) -> bool:
    """Tell whether the first lines are ink on a flat ground, with at most thin rules across it."""
    ground = np.median(sample[:depth])
    offset = np.abs(sample - ground)
    contrast = offset[:depth].max()
    if np.mean(offset[:depth] <= _SAME * contrast) < 1 / 3:
        return False
    offset = np.abs(strip.every(1)[:depth] - ground)
    contrast, beyond = offset.max(), sample[depth:]
    if 3 * contrast < np.median(np.abs(beyond[0] - ground)):  # the ringing of a plain edge
        return False
    is_ground = np.mean(offset <= _ALIKE * contrast, axis=1) > 1 / 4
    rules = _run_lengths(~is_ground[np.newaxis])
    if rules.max(initial=0) > max(3, depth / 6) or rules.sum() > depth / 3:
        return False
    ink = offset[is_ground] > contrast / 2
    ink &= ~ink.all(axis=0)  # what runs right through is a rule too, or a part of the specimen
    if not _SHORTEST_SCALE_BAR <= ink.sum() <= ink.size / 3:
        return False
    if _is_noisy(beyond[:_JPEG_BLOCK]) and np.mean(beyond[0] == ground) < 1 / 4:
        return bool(np.mean(offset[is_ground] <= _SAME * contrast) > 1 / 3)
    # In an image that is as clean as the bar, only letters tell the two apart.
    strokes = np.count_nonzero(ink[:, 1:] > ink[:, :-1], axis=1).max()
    widths = _run_lengths(offset[is_ground] > _ALIKE * contrast)
    return bool(strokes >= _LETTERS and np.median(widths) <= max(3, depth / 12))


def _run_lengths(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the lengths of the runs of true values along the lines."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[1::2] - changes[::2]


def _scale_bars(strip: _Strip) -> list[tuple[Window, ...]]:
    """Return each long, solid, black or white rectangle on a noisy ground, with its label."""
    shortest = max(_SHORTEST_SCALE_BAR, len(strip.along) // 40)
    sample = strip.every(shortest // 4)
    low, high = sample.min(), sample.max()
    # Only its exact value tells a bar from a specimen as bright, but JPEG does not keep that.
    for ink, tolerance in product(
        (low, high), (high - low) * np.array([_EXACT, _ALIKE], low.dtype)
    ):
        offset = np.abs(sample - ink)
        edge = (offset[1:] < tolerance) & (offset[:-1] > 2 * tolerance)
        if not (edge[:, 3:] & edge[:, 2:-1] & edge[:, 1:-2] & edge[:, :-3]).any():
            continue
        offset = np.abs(strip.every(1) - ink) / tolerance
        lines = ndimage.grey_opening(offset < 1.5, (1, shortest | 1))
        boxes = ndimage.find_objects(ndimage.label(lines)[0])
        if bars := [box for box in boxes if _is_scale_bar(offset, box)]:
            offset *= tolerance / (_ALIKE * (high - low))  # letters have soft edges
            return [
                tuple(_in_image(strip, box) for box in (bar, *_label_of(bar, offset)))
                for bar in bars
            ]
    return []


def _is_scale_bar(offset: Lines, box: Window) -> bool:
    """Tell it by each pixel's `offset` from the ink, in tolerances."""
    inside, around = offset[box], offset[_grown(box, 1, 1)]
    thickness, length = inside.shape
    if around.shape != (thickness + 2, length + 2) or not 2 <= thickness <= length / 4:
        return False
    beside = around[[0, -1]]
    return bool(
        np.mean(inside < 1.5) > 0.95
        and np.mean(inside <= _SAME / _ALIKE) > 1 / 3
        and np.mean(beside > 2) > 0.75
        and np.mean(np.diff(beside) != 0) > 1 / 4  # a blurred, clean rod has no such noise
    )


def _label_of(bar: Window, offset: Lines) -> list[Window]:
    """Return the box of the marks in the bar's ink that lie wholly near it, if there are any."""
    marks, _ = ndimage.label(offset < 1.5)
    thickness, length = marks[bar].shape
    near = _grown(bar, max(5 * thickness, length // 4, _SHORTEST_SCALE_BAR), length // 4)
    local = marks[near]
    inked = np.bincount(local[offset[near] <= _SAME / _ALIKE], minlength=marks.max() + 1)
    size = np.bincount(marks.ravel())
    is_letter = (size >= _LETTERS) & (4 * inked > size)
    is_letter[np.r_[0, marks[bar].ravel(), local[0], local[-1], local[:, 0], local[:, -1]]] = False
    letters = is_letter[marks]
    return [bounding_box(letters)] if letters.any() else []


def _grown(box: Window, rows: int, columns: int) -> Window:
    return (
        slice(max(box[0].start - rows, 0), box[0].stop + rows),
        slice(max(box[1].start - columns, 0), box[1].stop + columns),
    )


def _in_image(strip: _Strip, box: Window) -> Window:
    """Return where a box of a top or bottom strip lies, with a pixel more for its soft edge."""
    rows, columns = _grown(box, 1, 1)
    places = strip.across[rows], strip.along[columns]
    return tuple(slice(int(at.min()), int(at.max()) + 1) for at in places)
