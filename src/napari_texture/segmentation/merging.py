"""Merging many regions into a few classes, and judging how many there are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .cells import NARROW, WIDE, Cells
from .discriminant import Discriminant
from .grids import Floats
from .regions import interior
from .strokes import NONE, Classes
from .training_set import Samples

Doubles = NDArray[np.float64]

_DIMENSIONS = 12
_SHRINKAGE = 0.2
_NOISE = 0.1  # variance added in each dimension, in units of that between a region's cells
_SATURATION = 100.0  # squared distances beyond this count only by their logarithm
_SIZE_POWER = 1.2
_APART = 3.0  # the boundary, in its own widths, that a class is taken to share with any other
_LAG = 6  # cells between the two sides of a boundary
_FEW_PAIRS, _USUAL_ABRUPTNESS = 40, 0.8  # a short boundary is taken to be of the usual kind
_DISTINCT = 0.43


@dataclass(frozen=True)
class Merge:
    """The class of each region while some number is left, and how distinct the closest two are."""

    classes: Classes
    distinctness: float


def merge_regions(found: Classes, cells: Cells) -> dict[int, Merge]:
    """Merge greedily, first the classes that are alike, small, and share a long boundary.

    Returns the state at each number of classes, down to 1.
    """
    count = found.max() + 1
    inner = interior(found, 1, cells)
    directions = _discriminants(inner, cells)
    points = cells.values[WIDE] @ directions
    groups = [points[inner == k].astype(float) for k in range(count)]
    sizes = np.bincount(found[found != NONE]) / cells.valid.sum()
    means = np.array([group.mean(axis=0) for group in groups])
    squares = np.array([group.T @ group / len(group) for group in groups])
    shared = _shared_boundaries(found, cells)
    across = _steps_across(found, cells.values[NARROW] @ directions, cells)

    classes, merges = np.arange(count), {1: Merge(np.zeros(count, np.intp), np.inf)}
    for left in range(count, 1, -1):
        spreads = squares - means[:, :, np.newaxis] * means[:, np.newaxis]
        spreads = (spreads[:, np.newaxis] + spreads) / 2 + _NOISE * np.eye(means.shape[1])
        gaps = means[:, np.newaxis] - means
        normals = np.linalg.solve(spreads, gaps[..., np.newaxis])[..., 0]
        separation = (gaps * normals).sum(axis=-1) + 1e-9
        size = 1 / (1 / sizes[:, np.newaxis] + 1 / sizes)
        costs = _SATURATION * np.log1p(separation / _SATURATION) * size**_SIZE_POWER
        costs /= shared + _APART * size ** (1 - 1 / found.ndim)
        np.fill_diagonal(costs, np.inf)
        a, b = sorted(np.unravel_index(costs.argmin(), costs.shape))

        # Shading and perspective change a texture gradually; a true boundary does it at once.
        pairs, jump = across[a, b, 0], across[a, b, 1:] @ normals[a, b] / separation[a, b]
        abruptness = (jump + _FEW_PAIRS * _USUAL_ABRUPTNESS) / (pairs + _FEW_PAIRS)
        merges[left] = Merge(classes, costs[a, b] * np.clip(abruptness, 0.1, 1))

        joining = np.delete(np.eye(left), b, axis=0)
        joining[a, b] = 1
        mixing = joining * sizes / (joining @ sizes)[:, np.newaxis]
        classes, sizes = joining.argmax(axis=0)[classes], joining @ sizes
        means, squares = mixing @ means, np.tensordot(mixing, squares, 1)
        shared = joining @ shared @ joining.T
        across = joining @ np.tensordot(joining, across, 1)
    return merges


def strongest(merges: dict[int, Merge]) -> list[float]:
    """Return how distinct the most distinct two classes are, and the next two."""
    values = [merge.distinctness for n, merge in merges.items() if n > 1]
    return sorted([*values, 0, 0], reverse=True)[:2]


def distinct_count(merges: dict[int, Merge]) -> int:
    """Return the most classes that are all distinct, partly judged by the most distinct two."""
    threshold = _DISTINCT * np.sqrt(max(strongest(merges)[0], 1))
    return max(n for n, merge in merges.items() if merge.distinctness > threshold)


def _discriminants(inner: Classes, cells: Cells) -> Floats:
    """Return the directions that best tell the classes apart, scaled to unit variance within."""
    samples = Samples.of(cells, inner, NARROW)
    fitted = Discriminant.fit(samples, inner.max() + 1, cells.scale, _SHRINKAGE)
    centring = np.eye(len(fitted.offsets)) - 1 / len(fitted.offsets)
    variances, axes = np.linalg.eigh(centring @ fitted.separation @ centring / -2)
    axes = (centring @ axes / np.sqrt(variances.clip(1e-3)))[:, -_DIMENSIONS:]
    return (fitted.weights[NARROW] @ axes).astype(np.float32)


def _shared_boundaries(found: Classes, cells: Cells) -> Doubles:
    """Return the cost of the boundary between each two classes, in an image of unit area."""
    shared = np.zeros((found.max() + 2,) * 2)  # the last row and column take NONE
    for axis, side in enumerate(cells.spacing):
        classes, resistance = np.moveaxis(found, axis, 0), np.moveaxis(cells.resistance, axis, 0)
        np.add.at(shared, (classes[:-1], classes[1:]), resistance[:-1] / side)
    volume = cells.spacing.prod()
    unit = (cells.valid.sum() * volume) ** (1 - 1 / found.ndim) / volume
    return (shared + shared.T)[:-1, :-1] / unit


def _steps_across(found: Classes, points: Floats, cells: Cells) -> Doubles:
    """Count the pairs of nearby cells of each two classes, and sum the pairs' differences."""
    sums = np.zeros((found.max() + 1,) * 2 + (1 + points.shape[-1],))
    for axis, lag in enumerate(np.ceil(_LAG / cells.spacing).astype(int)):
        classes, values = np.moveaxis(found, axis, 0), np.moveaxis(points, axis, 0)
        first, second = classes[:-lag], classes[lag:]
        pairs = (first != second) & (first != NONE) & (second != NONE)
        steps = np.insert(values[:-lag][pairs] - values[lag:][pairs], 0, 1, axis=1)
        np.add.at(sums, (first[pairs], second[pairs]), steps)
        steps[:, 1:] *= -1
        np.add.at(sums, (second[pairs], first[pairs]), steps)
    return sums
