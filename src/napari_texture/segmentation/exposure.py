"""Bringing an image to the exposure of a library.

Stretching each image to its own range would rename its classes whenever one is missing: an empty
field would become a field of strong contrast. So the library's grey levels hold for as long as they
explain the image. Only if another bit depth, gain or range explains it clearly better is that used.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._core.inputs import Image
from .._core.intensity import IntensityRange
from ..library import Example
from .calibration import Calibration
from .grids import Mask, Steps, sample, shrink, spread

Doubles = NDArray[np.float64]
Ranges = tuple[IntensityRange, ...]  # of the grey image, and then of each channel

_GAINS = 2 ** np.linspace(-1.5, 1.5, 25)
# Penalties, as shares of the image left unexplained; chosen on generated phases and real images.
_OTHER_DEPTH, _OTHER_GAIN, _OTHER_OFFSET = 0.03, 0.12, 0.18
_OWN_RANGE = (0, 0.08), (0.2, -0.3)  # by the variety of the examples' ranges
_CLEAR_LEVEL, _CLEAR_CONTRAST = 0.08, 0.3  # a share of the range; the logarithm of a ratio
_TINT = 0.4  # a colour's difference counts for this much of a grey level's
_FLAT = 1e-4  # of a range
_CLEARLY = 1.25
_BLOCKS = 300  # of an image, or of a piece of an example
_MOST_CELLS = 2**18  # of a larger image, the middle is looked at


class Piece(NamedTuple):
    """A window of an example, the pixels in it that show the class, and the sides of its cells."""

    example: Example
    image: Image
    mask: Mask
    steps: Doubles
    pixels_key: str


class Blocks(NamedTuple):
    """Statistics of blocks of 2 x 2 cells, in the image's own values.

    Attributes
    ----------
    means : ndarray, shape (n_blocks, n_planes)
        Of the grey image and of each channel.
    contrasts : ndarray, shape (n_blocks, 2)
        The grey image's deviation, and its mean step from pixel to pixel.
    """

    means: Doubles
    contrasts: Doubles

    @classmethod
    def of(
        cls, image: Image, steps: Steps, own: Ranges, masks: Sequence[Mask | None]
    ) -> list[Self]:
        """Measure some blocks in each of the `masks`, with values clipped to the `own` ranges."""
        sides = np.maximum(2, 2 * np.asarray(steps))
        pairs = zip(own, (image.grey, *image.channels), strict=False)
        planes = np.stack([limits.normalise(values) for limits, values in pairs])
        means = shrink(planes, sides).reshape(len(planes), -1)
        variance = shrink(np.square(planes[0]), sides).ravel() - np.square(means[0])
        step = shrink(np.abs(np.diff(planes[0], append=planes[0][..., -1:])), sides).ravel()
        lows, widths = _ends(own)
        contrasts = widths[0] * np.stack([np.sqrt(variance.clip(0)), step], axis=1)

        def cover(mask: Mask | None) -> NDArray[np.float32]:
            return np.ones_like(step) if mask is None else shrink(mask, sides).ravel()

        valid = cover(image.valid)
        wanted = (cover(mask) * np.where(valid > 0.999, 1, 1e-3 * valid) for mask in masks)
        chosen = (sample(share >= 0.25 * share.max(), _BLOCKS) for share in wanted)
        return [cls(lows + widths * means.T[kept], contrasts[kept]) for kept in chosen]

    def seen_in(self, ranges: Ranges) -> Doubles:
        """Return the statistics in these `ranges`, in units of a clear difference."""
        lows, widths = _ends(ranges)
        widths[widths == 0] = 1
        means = (self.means - lows) / widths
        means[:, 1:] = (means[:, 1:] - means[:, :1]) * _TINT
        return np.hstack(
            [means / _CLEAR_LEVEL, np.log(self.contrasts / widths[0] + 0.003) / _CLEAR_CONTRAST]
        )


class Exposure:
    """The ranges in which a library's examples are seen, and what they look like in them.

    Source images that show several classes are each stretched to their own range, which evens out
    their exposures, unless one range for all keeps the classes clearly further apart. A picture of
    a single class always has that shared range.
    """

    def __init__(self, classes: Sequence[Sequence[Piece]], in_colour: bool) -> None:
        examples = [piece.example for pieces in classes for piece in pieces]
        own = {e: (e.grey_range, *(e.channel_ranges if in_colour else ())) for e in examples}
        blocks = [
            [
                (p.example, Blocks.of(p.image, p.steps, own[p.example], (p.mask, None)))
                for p in pieces
            ]
            for pieces in classes
        ]

        def seen_in(ranges: dict[Example, Ranges], which: int) -> list[Doubles]:
            return [np.vstack([b[which].seen_in(ranges[e]) for e, b in each]) for each in blocks]

        shared, shown = (
            _shared(own),
            Counter(key for key, _ in {(e.source_key, e.name) for e in own}),
        )
        evened = {e: own[e] if shown[e.source_key] > 1 else shared[e] for e in own}
        is_shared = _separation(seen_in(shared, 0)) > _CLEARLY * _separation(seen_in(evened, 0))
        self.ranges = shared if is_shared else evened
        self._classes = [each[spread(len(each), _BLOCKS // 3)] for each in seen_in(self.ranges, 0)]
        self._all = KDTree(np.vstack(seen_in(self.ranges, 1) + self._classes))

    def match(self, images: Sequence[Image], own: Calibration) -> Calibration:
        """Return the images' `own` calibration with the ranges that explain them best."""
        ranges = (own.grey, *own.channels)
        parts = [
            Blocks.of(_middle(image, own.steps), own.steps, ranges, [None])[0] for image in images
        ]
        blocks = Blocks(*map(np.concatenate, zip(*parts, strict=True)))
        known = list(dict.fromkeys(self.ranges.values()))
        ends = np.array([(grey.low, grey.high) for grey, *_ in known])
        # The more the examples' exposures differ, the less is any of them to be expected.
        variety = ends.std(axis=0).sum() / max(np.ptp(ends, axis=1).mean(), 1e-30)
        alike = own.grey.high / ends[0, 1] if own.grey.high * ends[0, 1] > 0 else 1
        options = [(np.interp(variety, *_OWN_RANGE), ranges), *((0.0, each) for each in known)]
        bits = [n for n in np.rint(np.log2(alike)) + np.arange(-2, 3) if abs(n) > 1]
        options += [(_OTHER_DEPTH, _amplified(known[0], 2.0**n)) for n in bits]
        options += [(_OTHER_GAIN, _amplified(known[0], gain)) for gain in alike * _GAINS]
        level = np.median(blocks.seen_in(known[0])[:, 0])
        for each in self._classes:
            offset = (level - np.median(each[:, 0])) * _CLEAR_LEVEL * np.ptp(ends[0])
            options.append((_OTHER_OFFSET, _amplified(known[0], 1, offset)))

        width = own.grey.high - own.grey.low
        if width > 0:  # a range that flattens the image would find some flat spot to match
            options = [o for o in options if width > _FLAT * (o[1][0].high - o[1][0].low)]
        least, best = np.inf, options[0][1]
        for penalty, option in options:
            if (
                penalty < least
                and (misfit := penalty + self._misfit(blocks.seen_in(option))) < least
            ):
                least, best = misfit, option
        return replace(own, grey=best[0], channels=best[1:])

    def _misfit(self, seen: Doubles) -> float:
        """Add the blocks that no example explains, and the classes that are not seen."""
        tree = KDTree(seen)
        missing = np.mean([_unmatched(each, tree) for each in self._classes])
        return _unmatched(seen, self._all) + float(missing) / 2


def _unmatched(points: Doubles, others: KDTree) -> float:
    """Return 0 if each of the points has one of the `others` at its place, up to 1 if none near."""
    return float(np.minimum(others.query(points, distance_upper_bound=1)[0], 1).mean())


def _separation(classes: Sequence[Doubles]) -> float:
    """Return Fisher's ratio of the variance between classes to that within, summed."""
    within = np.mean([each.var(axis=0) for each in classes], axis=0) + 0.25
    return float(np.sum(np.var([each.mean(axis=0) for each in classes], axis=0) / within))


def _shared(own: dict[Example, Ranges]) -> dict[Example, Ranges]:
    """Return for each example the ranges that those of its bit depth span together."""

    def depth(example: Example) -> np.dtype[np.generic]:
        return example.crops[0].image.channels.dtype

    def spanned(example: Example) -> Ranges:
        alike = [ranges for other, ranges in own.items() if depth(other) == depth(example)]
        return tuple(
            IntensityRange(min(r.low for r in each), max(r.high for r in each))
            for each in zip(*alike, strict=True)
        )

    return {example: spanned(example) for example in own}


def _middle(image: Image, steps: Steps) -> Image:
    reach = np.ceil(np.asarray(steps) * _MOST_CELLS ** (1 / len(steps)) / 2).astype(int).tolist()
    pairs = zip(image.shape, reach, strict=True)
    return image.crop(tuple(slice(max(0, size // 2 - r), size // 2 + r) for size, r in pairs))


def _ends(ranges: Ranges) -> tuple[Doubles, Doubles]:
    """Return the low end and the width of each range."""
    return np.array([r.low for r in ranges]), np.array([r.high - r.low for r in ranges], float)


def _amplified(ranges: Ranges, gain: float, offset: float = 0) -> Ranges:
    ends = gain * np.array([(r.low, r.high) for r in ranges]) + offset
    return tuple(IntensityRange(*pair) for pair in ends.tolist())
