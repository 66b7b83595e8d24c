"""Classes that form wide regions: telling which they are, and learning them from those regions.

Images want opposite things. A mosaic has a few compact regions, which should be smoothed hard and
learned again once found; a micrograph has thin phases, which survive neither. So each class has a
bulkiness, and only the bulky ones are decided among themselves in this way.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from .._core.memory import require_memory
from .._core.progress import Progress, in_turn, silent
from .._core.threads import thread_map
from .cells import NARROW, Cells
from .discriminant import Discriminant
from .grids import Floats, shrink, thinning, winners
from .potts import solve_potts
from .strokes import NONE, Classes
from .subclasses import split_classes
from .training_set import DAB, Samples, TrainingSet

BOUNDARY = 2.2
"""The cost of a cell's width of boundary between bulky classes."""

BORDER = 2.0
"""The cells along a boundary, which mix two textures and are not learned from."""

# Chosen on the mosaics and on the glands and aerial images, whose regions are the widest real ones.
_NEIGHBOURHOOD = 8  # cells; less in a small image
_KAPPAS = (0.5, 0.58)  # from thin to bulky
_HANDICAP = 0.12  # of the smoother scores' kappa
_LEANING = 0.15  # the most that a class's kappa moves towards the median
_FIRST_PULL = 1.5  # log odds against being e times as far from a class as from another
_ROUNDS = ((0.5, 0.5), (0.15, 1.0), (0.15, 1.0))  # that pull as a cost; the share of `BOUNDARY`
_NEAR, _FAR = 5.0, 64.0  # cells; distances count between these
_GROWING_SHARE = 0.3  # of the overview's cells, which is detail enough for wide regions
_SHRINKAGE = 0.02
_TEMPERATURE = 3.0  # neighbouring cells repeat each other's evidence about this many times
_MOST_EVIDENCE = 3.0  # log odds; no single cell can speak more strongly against a class
_STROKE_COST = 20.0
_SOLVER_COPIES = 10
_FEW_CELLS = 20


@dataclass(frozen=True, eq=False)
class RegionModel:
    """A discriminant of subclasses, and the class of each."""

    discriminant: Discriminant
    classes: Classes

    def predict(self, cells: Cells) -> Floats:
        """Return the probability of each class in each cell."""
        chances = self.discriminant.predict(cells)
        return np.stack([chances[self.classes == k].sum(axis=0) for k in np.unique(self.classes)])


def bulkiness_of(scores: Floats, smoother: Floats, remoteness: Floats, cells: Cells) -> Floats:
    """Return for each class 1 if it forms wide regions, 0 if it is thin or scattered, or between.

    It is judged by two sets of scores, of which the `smoother` must be the more convincing. A
    coarse texture frays far from its one stroke, so strokes draw their surroundings a little, and
    each class leans towards the others.
    """
    pull = _FIRST_PULL * remoteness
    first, second = thread_map(lambda each: _kappa(each - pull, cells), (scores, smoother))
    kappa = np.fmax(first, second - _HANDICAP)
    kappa += (np.nanmedian(kappa) - kappa).clip(-_LEANING, _LEANING)
    return np.interp(np.nan_to_num(kappa, nan=np.nanmedian(kappa)), _KAPPAS, [0, 1]).astype("f4")


def _kappa(scores: Floats, cells: Cells) -> Floats:
    """Return how far beyond chance a class's cells have neighbours of that class: Cohen's kappa.

    It is NaN for a class that wins nowhere.
    """
    own = np.equal.outer(np.arange(len(scores)), winners(scores)) & cells.valid
    side = (cells.spacing * cells.valid.shape).max()
    around = cells.blur(own, max(min(_NEIGHBOURHOOD, side / 16), 2.5 * cells.spacing.min()))
    around /= around.sum(axis=0) + 1e-9
    sizes, alike = (each.reshape(len(own), -1).sum(axis=1) for each in (own, around * own))
    chance = sizes / sizes.sum()
    return (alike / np.where(sizes, sizes, np.nan) - chance) / np.maximum(1 - chance, 1e-6)


def grow_regions(
    data: TrainingSet, remoteness: Floats, hasty: bool, progress: Progress
) -> RegionModel:
    """Segment and learn from the regions found, in turn."""
    steps = thinning(data.painted.shape, data.cells.spacing, _GROWING_SHARE * data.painted.size)
    data = data.without_dabs().thinned(steps)
    cells = data.cells
    subclasses, classes = split_classes(data, len(remoteness))
    given = replace(data.cell_samples, classes=subclasses)
    discriminant = Discriminant.fit(given, len(classes), cells.scale)
    remoteness = shrink(remoteness, steps)[classes]
    for (pull, weight), _ in in_turn(_ROUNDS[: 1 if hasty else None], progress):
        costs = costs_of(discriminant.predict(cells)) + pull * remoteness
        found = regions_of(costs, cells, data.painted, weight * BOUNDARY, classes)
        found = _painted_pieces(found, classes, data.painted)
        own = Samples.of(cells, core(found, BORDER, cells), NARROW)
        own = replace(own, weights=own.weights * np.float32(cells.spacing.prod()))
        discriminant = fit_regions(Samples.joined([own, given]), len(classes), cells)
    return RegionModel(discriminant, classes)


def fit_regions(samples: Samples, count: int, cells: Cells) -> Discriminant:
    """Fit a bold discriminant to samples of whole regions.

    They have the narrowest pooling only: with wider ones it would learn where the regions lie.
    """
    return Discriminant.fit(samples, count, cells.scale, _SHRINKAGE, _TEMPERATURE)


def share_out(probabilities: Floats, bulkiness: Floats, odds: Floats) -> Floats:
    """Pool the bulky classes' probabilities, and share them out again in proportion to `odds`."""
    bulky = bulkiness.reshape(-1, *[1] * (probabilities.ndim - 1))
    pooled, odds = bulky * probabilities, bulky * odds
    return probabilities - pooled + odds * (pooled.sum(axis=0) / (odds.sum(axis=0) + 1e-30))


def costs_of(probabilities: Floats) -> Floats:
    """Return the bounded negative logarithm, from about 0 to 1."""
    return np.log(probabilities + np.float32(np.exp(-_MOST_EVIDENCE))) / -_MOST_EVIDENCE


def relax(
    costs: Floats,
    cells: Cells,
    painted: Classes,
    weights: Floats | float,
    classes: Classes | None = None,
    progress: Progress = silent,
) -> Floats:
    """Return the active contour's memberships, where a cell's width of boundary costs `weights`.

    `classes` has the painted class that each row of `costs` belongs to, if that is not its number.
    """
    require_memory(costs.nbytes * _SOLVER_COPIES, f"Segmenting into {len(costs)} classes")
    classes = np.arange(len(costs)) if classes is None else classes
    costs = costs * cells.valid
    stroke = np.isin(painted, classes)
    costs[:, stroke] += _STROKE_COST * np.max(weights) * (painted[stroke] != classes[:, np.newaxis])
    lengths = cells.resistance / np.float32(cells.spacing.min())
    return solve_potts(
        costs, lengths, cells.spacing, cells.valid, weights=weights, progress=progress
    )


def regions_of(
    costs: Floats,
    cells: Cells,
    painted: Classes,
    weight: Floats | float,
    classes: Classes | None = None,
) -> Classes:
    """Return the row of `costs` that `relax` gives each valid cell."""
    found = winners(relax(costs, cells, painted, weight, classes)).astype(np.intp)
    return np.where(cells.valid, found, NONE)


def core(found: Classes, depth: float, cells: Cells) -> Classes:
    """Keep the cells that are more than `depth` from another class."""
    size, small = cells.window(depth), found.astype(np.int8)
    uniform = ndimage.minimum_filter(small, size) == ndimage.maximum_filter(small, size)
    return np.where(uniform, found, NONE)


def interior(found: Classes, depth: float, cells: Cells) -> Classes:
    """Return the `core`, but all of a class that has next to none."""
    inner = core(found, depth, cells)
    left = np.bincount(inner[inner != NONE], minlength=found.max() + 1)
    return np.where(left[found] < _FEW_CELLS, found, inner)


def remoteness_of(data: TrainingSet, count: int) -> Floats:
    """Return the log of each cell's distance from each class's strokes; 0 unless all have some.

    It counts for less the more strokes a class has, since they then show its variety themselves.
    """
    painted, result = data.painted, np.zeros((count, *data.painted.shape), np.float32)
    if len(np.unique(painted[painted != NONE])) < count:
        return result

    def measure(k: int) -> None:
        distance = ndimage.distance_transform_edt(painted != k, data.cells.spacing)
        result[k] = np.log(np.minimum(distance, _FAR) + _NEAR)

    thread_map(measure, range(count))
    return result * np.float32(count / max(count, len(np.setdiff1d(data.strokes, DAB)))) ** 2


def _painted_pieces(found: Classes, classes: Classes, painted: Classes) -> Classes:
    """Keep the connected components that hold a stroke of their own class, if it has any."""
    held = found.copy()
    for k in np.unique(painted[painted != NONE]):
        own = np.append(classes, NONE)[found] == k
        pieces = ndimage.label(own, np.ones((3,) * own.ndim))[0]
        held[own & ~np.isin(pieces, pieces[painted == k])] = NONE
    return held
