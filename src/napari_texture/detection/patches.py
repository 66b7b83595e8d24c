"""Patches of another texture: places whose texture measures have no close match elsewhere.

Each cell is scored by the Mahalanobis distance to its nearest neighbour among the others, so an
irregularity that recurs, or a slow drift, is ordinary. No place vouches for its own surroundings.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.compiling import kernel
from .._core.threads import thread_map
from ..segmentation import measures
from ..segmentation.grids import Floats, Mask, blur, enlarge, sample, shrink
from ..segmentation.patch import Patch
from .rows import moments
from .surface import Surface, depth_inside

_CELL = 64  # pixels in a cell: 8 x 8, or 4 x 4 x 4
# Lengths are in cells. All were chosen on patches planted in homogeneous Brodatz pages.
_POOLING, _SURROUND, _SMOOTHING, _FADING = 1.1, 3.0, 0.9, 3.0
_EXCLUDED = 4.0  # a neighbour must lie this far away along some axis
_SATURATION = 1.8  # deviations; so many odd measures outweigh a single wild one
_SHRINKAGE = 0.2
_TRIMMING = 1.6  # times the median; changes of a greater squared length are a defect's
_OUTLYING = 3.7  # times the median; a greater squared distance from the centre is a large defect
_FRINGE = 3.0  # around a large defect, where cells are still partly of it
_SPREADS = (0.12, 0.28)  # of the log distances, from their median to their 90th percentile
_SKEW = 1.6  # the most that this spread exceeds that from the 10th percentile to the median
_LIMIT = 5.2  # in that spread
_OUTLINE, _STEEPNESS = 0.7, 3  # a share of the peak; the least power by which scores fall below it
_DOUBT = 15  # so few cells would double the limit, as they show little of the texture's variety
_FEWEST_CELLS = 48  # a smaller image has no patches, and a smaller good sample is widened
_NEIGHBOURS, _SAMPLE_SIZE, _BATCH = 1500, 2500, 512


def patch_scores(surface: Surface) -> Floats:
    """Return for each pixel a score that reaches 1 on a patch of another texture."""
    sides = surface.spacing[np.array(surface.valid.shape) >= 8]  # a thin stack counts as flat
    side = (_CELL * sides.prod()) ** (1 / max(len(sides), 2))
    steps = tuple(np.maximum(1, np.rint(side / surface.spacing)).astype(int).tolist())
    spacing, cover = surface.spacing * steps / side, shrink(surface.valid, steps)
    inner = (cover > 0.8) & (shrink(surface.weights, steps) > 0.7)
    if np.count_nonzero(inner) < _FEWEST_CELLS or sum(n > _EXCLUDED for n in inner.shape) < 2:
        return np.zeros(surface.valid.shape, np.float32)
    good = None if surface.good is None else _widened(shrink(surface.good, steps), inner, spacing)
    values, emphasis = _measures(surface, steps)
    values /= np.maximum(cover, 0.5)
    scores = _cell_scores(_saturated(values, emphasis, inner), inner, good, spacing)
    # Pooling blurs a defect's outline, which lies at a fixed share of its peak, high or low.
    peaks = ndimage.maximum_filter(scores, _window(_SURROUND, spacing))
    shares = enlarge(scores / (_OUTLINE * peaks + 1e-6), steps, surface.valid.shape).clip(max=1)
    peaks = enlarge(peaks, steps, surface.valid.shape)
    return peaks * shares ** (_STEEPNESS * np.square(peaks).clip(1))


def _cell_scores(
    values: Floats, inner: Mask, known: Mask | None, spacing: NDArray[np.float64]
) -> Floats:
    """Score the `inner` cells against those `known` to be good, or else against each other."""

    def mean(each: Floats, width: float) -> Floats:
        return blur(each * inner, width / spacing) / (blur(inner, width / spacing) + 1e-9)

    good, pooled = inner if known is None else known, mean(values, _POOLING)
    surround, centre = mean(pooled, _SURROUND), np.median(_rows(pooled, good), axis=0)
    changes = pooled - surround
    widely = (surround[:, inner].T - centre) @ _whitening(_rows(changes, inner))
    large = _large_defects(widely, inner, spacing)
    # Cells are compared in units of the texture's local changes, away from any large defect.
    points = (pooled[:, inner].T - centre) @ _whitening(_rows(changes, inner & ~large))
    outlying = large & (known is None)
    logs = np.zeros(inner.shape, np.float32)
    logs[inner] = np.log1p(_nearest(points, inner, good, outlying, spacing))
    logs = mean(logs - np.log(_variance_at_edges(inner, spacing)), _SMOOTHING)

    # In a small image even one defect would be much of what is taken for ordinary.
    worst = (logs == logs[inner].max()) & inner & (known is None)
    ordinary = good & ~outlying & ~ndimage.maximum_filter(worst, _window(_FRINGE, spacing))
    middle, unit = _ordinary_range(logs[ordinary if 2 * ordinary.sum() > good.sum() else good])
    # A cell near an edge has fewer like it, and is often shaded or out of focus.
    depth = depth_inside(inner, _FADING / spacing)
    logs += np.log(depth / depth.max() + 1e-6)
    return ((logs - middle) / unit).clip(0)


def _widened(cover: Floats, inner: Mask, spacing: NDArray[np.float64]) -> Mask:
    """Return the `inner` cells with some `cover`, and if they are too few, the nearest others."""
    away: NDArray[np.float64] = ndimage.distance_transform_edt(cover < 1e-4, spacing)
    return inner & (away <= np.partition(away[inner], _FEWEST_CELLS - 1)[_FEWEST_CELLS - 1])


def _measures(surface: Surface, steps: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return the texture measures of the cells, along the first axis, and the emphasis of each."""
    planes = surface.planes.clip(-1, 1)
    planes[0].clip(0, out=planes[0])
    patch = Patch(planes, None if surface.is_whole else surface.valid, surface.spacing, steps)
    kinds = thread_map(
        lambda measure: measure(patch),
        [
            lambda patch: measures.shape_measures(patch, patch.shapes()),
            lambda patch: measures.granule_measures(patch, patch.sieved()),
            measures.difference_measures,
            measures.intensity_measures,
            measures.colour_measures,
        ],
    )
    parts = [(part, kind.emphasis) for kind in kinds for part in (*kind.invariant, *kind.oriented)]
    emphasis = np.concatenate([np.full(len(part), by, np.float32) for part, by in parts])
    return np.concatenate([part for part, _ in parts]), emphasis


def _rows(values: Floats, where: Mask) -> Floats:
    """Return the measures of some of these cells, with a row for each."""
    return values.reshape(len(values), -1)[:, sample(where, _SAMPLE_SIZE)].T


def _saturated(values: Floats, emphasis: Floats, inner: Mask) -> Floats:
    """Return each measure's departure from the `inner` cells' mean, softly limited; in place."""
    rows = _rows(values, inner)
    limits = _SATURATION * emphasis * (rows.std(axis=0) + 1e-3)
    per_measure = (-1, *[1] * inner.ndim)
    values -= rows.mean(axis=0).reshape(per_measure)
    values /= limits.reshape(per_measure)
    return np.multiply(np.tanh(values, out=values), limits.reshape(per_measure), out=values)


def _whitening(rows: Floats) -> Floats:
    """Return the matrix after which the rows vary alike in all directions, outliers aside."""
    scale = 1.48 * np.median(np.abs(rows), axis=0) + 2e-3  # the deviation, were there no outliers
    rows = rows / scale
    matrix = identity = np.eye(len(scale), dtype=np.float32)
    for _ in range(2):
        lengths = np.square(rows @ matrix).sum(axis=1)
        kept = rows[lengths <= _TRIMMING * np.median(lengths)]
        matrix = np.linalg.inv(np.linalg.cholesky(moments(kept) + _SHRINKAGE * identity)).T
    whitening: Floats = matrix / scale[:, np.newaxis]
    return whitening


def _large_defects(points: Floats, inner: Mask, spacing: NDArray[np.float64]) -> Mask:
    """Return the cells at and around which the widely pooled `points` lie far from the centre.

    Areas that peak at an edge do not count: that is what shading and a loss of focus do.
    """
    squares = np.zeros(inner.shape, np.float32)
    squares[inner] = np.square(points).sum(axis=1)
    areas, count = ndimage.label(squares > _OUTLYING * np.median(squares[inner]))
    peaks, at_edge = np.zeros((2, count + 1), np.float32)
    edge = depth_inside(inner, _POOLING / spacing) < 0.8
    np.maximum.at(peaks, areas, squares)
    np.maximum.at(at_edge, areas[edge], squares[edge])
    outlying = (areas > 0) & (at_edge < 0.6 * peaks)[areas]
    large: Mask = inner & ndimage.maximum_filter(outlying, _window(_FRINGE, spacing))
    return large if 2 * large.sum() < inner.sum() else outlying


def _variance_at_edges(inner: Mask, spacing: NDArray[np.float64]) -> Floats:
    """Return the factor on a cell's distances that comes of being pooled from fewer cells."""
    margin = int(3 * _POOLING) + 1
    padded, middle = np.pad(inner, 2 * margin), (slice(2 * margin, -2 * margin),) * inner.ndim
    # The square of a Gaussian is a narrower one.
    weights, squares = (blur(padded, _POOLING / by / spacing)[middle][inner] for by in (1, 2**0.5))
    own, factors = squares / np.square(weights), np.ones(inner.shape, np.float32)
    factors[inner] = (1 + own / own.min()) / 2  # the neighbour's variance is the usual one
    return factors


def _window(radius: float, spacing: NDArray[np.float64]) -> NDArray[np.intp]:
    return 2 * np.rint(radius / spacing).astype(np.intp) + 1


def _nearest(
    points: Floats, inner: Mask, good: Mask, outlying: Mask, spacing: NDArray[np.float64]
) -> Floats:
    """Return each `inner` cell's squared distance from the nearest `good` one of another place."""
    lengths = np.einsum("ij,ij->i", points, points)
    groups = ndimage.label(outlying, output=np.int32)[0][inner]
    places = np.ascontiguousarray(np.argwhere(inner) * spacing, np.float32)
    chosen = sample(good[inner], _NEIGHBOURS)
    least, others, offsets = np.empty_like(lengths), -2 * points[chosen].T, lengths[chosen]

    def fill(start: int) -> None:
        products = points[start : start + _BATCH] @ others
        _least_allowed(products, offsets, start, chosen, places, groups, least)

    thread_map(fill, range(0, len(points), _BATCH))
    # A cell with no neighbour at all is compared with the centre.
    squares: Floats = (np.nan_to_num(least, posinf=0) + lengths).clip(0)
    return squares


def _ordinary_range(logs: Floats) -> tuple[float, float]:
    """Return the median of the ordinary log distances, and how far above it a defect begins."""
    low, middle, high = np.percentile(logs, (10, 50, 90)).tolist()
    # Large defects widen the upper half of the distribution, but not the lower.
    spread = np.clip(min(high - middle, _SKEW * (middle - low)), *_SPREADS)
    return middle, _LIMIT * float(spread) * (1 + _DOUBT / len(logs))


@kernel
def _least_allowed(
    products: Floats,
    offsets: Floats,
    start: int,
    chosen: NDArray[np.intp],
    places: Floats,
    groups: NDArray[np.int32],
    least: Floats,
) -> None:
    """Store each row's least ``products + offsets`` among the `chosen` cells of other places.

    Those lie far enough away, and are not in the row's own group. Group 0 is none.
    """
    for row in range(len(products)):
        own, best = start + row, np.float32(np.inf)
        for column in range(len(chosen)):
            value = products[row, column] + offsets[column]
            if value < best:
                other, is_far = chosen[column], False
                for axis in range(places.shape[1]):
                    is_far |= abs(places[own, axis] - places[other, axis]) >= _EXCLUDED
                if is_far and (groups[own] == 0 or groups[own] != groups[other]):
                    best = value
        least[own] = best
