"""Finding the classes without examples: cut the image into many regions, then merge them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.cluster.vq import vq

from ..progress import Progress, silent
from .classifier import Classifier, Samples
from .contours import costs_of, regions_of
from .features import NARROW, WIDE, Cells, sample
from .grids import Floats
from .learning import HEAVY, LIGHT, Rule, boundary_cost, from_regions
from .regions import bulkiness, core
from .strokes import NONE, Classes

_MOST_CELLS = 40_000
_PIECES = 24
_COMPONENTS = 16
_LAG = 4  # cells; features that change little over this distance are those that tell regions apart
_POSITION = 1.25  # the weight of the image's width, where the features' whole spread is 1
_SPARE = (3,)  # regions more than wanted, at which the boundaries are found again
_DIMENSIONS = 12
_NOISE = 0.3  # variance added in each dimension, in units of that within a region
_SATURATION = 100.0  # squared distances beyond this count only by their logarithm
_APART = 3.0  # the boundary, in its own widths, that a region is taken to share with any other
_SIZE_POWER = 1.2
_DISTINCT = 1.0
_SHRINKAGE = 0.2
_SEED = 0


@dataclass(frozen=True)
class _Merge:
    """The classes of the pieces while some number is left, and how unlike the next two are."""

    classes: Classes
    cost: float
    separation: float


def cluster(cells: Cells, count: int | None, progress: Progress = silent) -> Rule:
    """Find at most `count` classes, or as many as are distinct."""
    cells = cells.thinned(cells.thinning(_MOST_CELLS))
    found = _k_means(_slow_features(cells), cells, max(_PIECES, 2 * (count or 0)))
    weight = (LIGHT + HEAVY) / 2
    for done in range(2):
        progress(0.2 * done)
        found = _refine(found, cells, weight, count or 1)
    for spare in _SPARE:
        progress(0.5)
        found = _refine(_merge(found, cells, count, spare), cells, weight, count or 1)
    progress(0.7)
    found = _merge(found, cells, count, 0)
    boundary = boundary_cost(bulkiness(found, found, cells))
    found = _refine(found, cells, boundary, count or 1, border=2)
    return Rule(((1.0, _fit(found, cells, border=2)),), boundary)


def _slow_features(cells: Cells) -> Floats:
    """Project onto the directions that vary most over the image for how little they do nearby."""
    width = cells.values.shape[-1]
    scale, chosen = cells.scale[NARROW], sample(cells.valid, 4096)
    position = np.array(np.unravel_index(chosen, cells.valid.shape))
    nearby = np.zeros((width, width))
    for axis, lag in enumerate(np.ceil(_LAG / cells.spacing).astype(int)):
        moved = position.copy()
        moved[axis] += lag
        others = np.ravel_multi_index(tuple(moved), cells.valid.shape, "clip")
        change = (cells.rows(chosen, NARROW) - cells.rows(others, NARROW))[:, NARROW] / scale
        change *= cells.valid.ravel()[others, np.newaxis]
        nearby += change.T @ change / len(chosen)
    nearby[np.diag_indices(width)] += 0.1 * np.trace(nearby) / width + 1e-6
    overall = np.cov(cells.rows(chosen)[:, WIDE] / scale, rowvar=False, bias=True)
    variances, directions = linalg.eigh(overall, nearby)
    unit = np.sqrt(variances[-_COMPONENTS:].sum() + 1e-6)
    projection = directions[:, -_COMPONENTS:] / scale[:, np.newaxis] / unit
    return cells.values[WIDE] @ projection.astype(np.float32)


def _k_means(features: Floats, cells: Cells, count: int) -> Classes:
    """Cluster the valid cells by their features and, a little, their position."""
    side = (cells.valid.sum() * cells.spacing.prod()) ** (1 / cells.valid.ndim)
    position = np.argwhere(cells.valid) * cells.spacing * (_POSITION / side)
    points = np.hstack([features[cells.valid], position])
    some = points[sample(np.ones(len(points), bool), 4096)]
    random = np.random.default_rng(_SEED)
    centres, squares = [], np.full(len(some), 1e9)
    while len(centres) < count and squares.sum() > 0:  # the seeding of k-means++
        centres.append(random.choice(some, p=squares / squares.sum()))
        squares = np.minimum(squares, np.square(some - centres[-1]).sum(axis=1))
    for _ in range(10):
        nearest = vq(some, np.array(centres))[0]
        centres = [some[nearest == k].mean(axis=0) for k in np.unique(nearest)]
    found = np.full(cells.valid.shape, NONE)
    found[cells.valid] = vq(points, np.array(centres))[0]
    return _renumbered(found)


def _renumbered(found: Classes) -> Classes:
    """Number the classes from 0 without gaps, the largest first."""
    sizes = np.bincount(found[found != NONE])
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), NONE)[found]


def _inner(found: Classes, cells: Cells, border: float) -> Classes:
    """Drop the cells near boundaries, except of classes that have little else."""
    inner = core(found, border, cells)
    left = np.bincount(inner[inner != NONE], minlength=found.max() + 1)
    return np.where(left[found] < 20, found, inner)


def _fit(found: Classes, cells: Cells, border: float) -> Classifier:
    samples = Samples.of(cells, _inner(found, cells, border), NARROW)
    return from_regions(samples, found.max() + 1, cells)


def _refine(found: Classes, cells: Cells, weight: float, fewest: int, border: float = 0) -> Classes:
    """Learn the classes and find their regions again, unless too few would be left."""
    classifier = _fit(found, cells, border)
    costs = costs_of(classifier.probabilities(classifier.scores(cells)))
    refined = _renumbered(regions_of(costs, cells, np.full_like(found, NONE), weight))
    return refined if refined.max() + 1 >= fewest else found


def _merge(found: Classes, cells: Cells, count: int | None, spare: int) -> Classes:
    """Merge the classes until `spare` more than `count`, or than are distinct, are left."""
    merges = _merges(found, cells)
    if count is None:
        count = max((n for n, merge in merges.items() if merge.cost > _DISTINCT), default=1)
    TRACE[:] = [merges, found]
    return _renumbered(np.append(merges[min(count + spare, max(merges))].classes, NONE)[found])


TRACE = []


def _merges(found: Classes, cells: Cells) -> dict[int, _Merge]:
    """Merge greedily, first the classes that are alike, small, and share a long boundary."""
    count, ndim = found.max() + 1, found.ndim
    inner = _inner(found, cells, 1)
    points = _discriminants(inner, cells)
    groups = [points[inner == k].astype(float) for k in range(count)]
    sizes = np.bincount(found[found != NONE]) / cells.valid.sum()
    firsts = np.array([group.mean(axis=0) for group in groups])
    seconds = np.array([group.T @ group / len(group) for group in groups])
    shared = _shared_boundaries(found, cells)
    classes, merges = np.arange(count), {}
    for left in range(count, 0, -1):
        spreads = seconds - firsts[:, :, np.newaxis] * firsts[:, np.newaxis]
        spreads = (spreads[:, np.newaxis] + spreads) / 2 + _NOISE * np.eye(points.shape[-1])
        gaps = (firsts[:, np.newaxis] - firsts)[..., np.newaxis]
        separation = (gaps * np.linalg.solve(spreads, gaps)).sum(axis=(2, 3))
        size = 1 / (1 / sizes[:, np.newaxis] + 1 / sizes)
        costs = np.log1p(separation / _SATURATION) * _SATURATION * size**_SIZE_POWER
        costs /= shared + _APART * size ** (1 - 1 / ndim)
        np.fill_diagonal(costs, np.inf)
        a, b = sorted(np.unravel_index(costs.argmin(), costs.shape))
        merges[left] = _Merge(classes, costs[a, b], separation[a, b])

        pooling = np.delete(np.eye(left), b, axis=0)
        if left > 1:
            pooling[a, b] = 1
            classes, shared = pooling.argmax(axis=0)[classes], pooling @ shared @ pooling.T
            mixing = pooling * sizes / (pooling @ sizes)[:, np.newaxis]
            firsts, seconds = mixing @ firsts, np.tensordot(mixing, seconds, 1)
            sizes = pooling @ sizes
    return merges


def _discriminants(inner: Classes, cells: Cells) -> Floats:
    """Return the widely pooled features along the directions that best tell the classes apart."""
    samples = Samples.of(cells, inner, NARROW)
    classifier = Classifier.fit(samples, inner.max() + 1, cells.scale, _SHRINKAGE)
    centring = np.eye(len(classifier.offsets)) - 1 / len(classifier.offsets)
    variances, axes = np.linalg.eigh(centring @ classifier.separation @ centring / -2)
    axes = (centring @ axes / np.sqrt(variances.clip(1e-3)))[:, -_DIMENSIONS:]
    return cells.values[WIDE] @ (classifier.weights @ axes).astype(np.float32)


def _shared_boundaries(found: Classes, cells: Cells) -> NDArray[np.float64]:
    """Return the cost of the boundary between each two classes, in an image of unit area."""
    shared = np.zeros((found.max() + 2,) * 2)  # the last row and column take NONE
    for axis, side in enumerate(cells.spacing):
        classes, resistance = np.moveaxis(found, axis, 0), np.moveaxis(cells.resistance, axis, 0)
        np.add.at(shared, (classes[:-1], classes[1:]), resistance[:-1] / side)
    volume = cells.spacing.prod()
    return (
        (shared + shared.T)[:-1, :-1]
        * volume
        / (cells.valid.sum() * volume) ** (1 - 1 / found.ndim)
    )
