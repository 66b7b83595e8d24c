"""Finding the classes without examples: as compact regions or, failing those, as phases.

For regions, the image is cut into many by k-means, which the active contour refines, and these are
merged.
"""

import numpy as np
from scipy import linalg
from scipy.cluster.vq import vq

from .._core.progress import Progress, in_turn, portion, silent
from .cells import NARROW, WIDE, Cells
from .classifier import Classifier
from .discriminant import Discriminant
from .grids import Floats, sample, spread
from .learning import learn
from .merging import Merge, distinct_count, merge_regions, strongest
from .phases import Phases, as_strokes
from .regions import BORDER, BOUNDARY, RegionModel, costs_of, fit_regions, interior, regions_of
from .strokes import NONE, Classes
from .training_set import Samples, TrainingSet

SEED = 0  # of k-means; the benchmark tries several
_SAMPLE_SIZE = 4096
_PIECES = 24
_COMPONENTS = 16
_LAG = 4  # cells; features that change little over this distance are those that tell regions apart
_POSITION = 1.25  # the weight of the image's width, where the features' whole spread is 1
_SPARE = 5  # classes more than wanted, at which the boundaries are found again
# The clearer the phases, the more distinct regions must be. Mosaics have 1 to 8, micrographs less.
_CONVINCING = (0.63, 0.67), (0.6, 1.15)
_CONVINCING_TWICE = 0.85


def cluster(
    data: TrainingSet, count: int | None, *, hasty: bool = False, progress: Progress = silent
) -> Classifier:
    """Find `count` classes, or as many as are distinct; fewer if the image has no more to show."""
    cells, fewest = data.cells, count or 1
    found = _k_means(_slow_features(cells), cells, max(_PIECES, 2 * fewest))
    for _ in in_turn(range(2), portion(progress, 0, 0.5)):
        found = _refine(found, cells, fewest)
    found = _refine(_merged(found, merge_regions(found, cells), count, _SPARE), cells, fewest)
    progress(0.75)
    merges = merge_regions(found, cells)
    if phases := _phases_instead(merges, data):
        found = _renumbered(phases.classes(count or phases.number(), data))
        if found.max() > 0:
            return learn(as_strokes(found, data), _labels(found), hasty=hasty)
    else:
        found = _refine(_merged(found, merges, count, 0), cells, fewest, BORDER)
    regions = RegionModel(_fit(found, cells, BORDER), np.arange(found.max() + 1))
    return Classifier.of_regions(_labels(found), regions)


def _phases_instead(merges: dict[int, Merge], data: TrainingSet) -> Phases | None:
    """Return the image's phases, unless its regions are the more convincing."""
    first, second = strongest(merges)
    if first >= max(_CONVINCING[1]) or second >= _CONVINCING_TWICE:
        return None
    phases = Phases.of(data)
    return phases if first < np.interp(phases.separability, *_CONVINCING) else None


def _labels(found: Classes) -> tuple[int, ...]:
    return tuple(range(1, found.max() + 2))


def _slow_features(cells: Cells) -> Floats:
    """Project onto the directions that vary most over the image for how little they do nearby."""
    width = cells.values.shape[-1]
    scale, chosen = cells.scale[NARROW], sample(cells.valid, _SAMPLE_SIZE)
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
    """Cluster the valid cells by their features and, a little, their position.

    SciPy's ``kmeans`` lacks the k-means++ seeding, which is worth two points, and importing
    scikit-learn's takes several times as long as a whole segmentation.
    """
    side = (cells.valid.sum() * cells.spacing.prod()) ** (1 / cells.valid.ndim)
    position = np.argwhere(cells.valid) * cells.spacing * (_POSITION / side)
    points = np.hstack([features[cells.valid], position])
    some = points[spread(len(points), _SAMPLE_SIZE)]
    random = np.random.default_rng(SEED)
    centres: list[Floats] = []
    squares = np.full(len(some), 1e9)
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
    """Renumber the classes from 0 without gaps, the largest first."""
    sizes = np.bincount(found[found != NONE])
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), NONE)[found]


def _fit(found: Classes, cells: Cells, border: float) -> Discriminant:
    samples = Samples.of(cells, interior(found, border, cells), NARROW)
    return fit_regions(samples, found.max() + 1, cells)


def _refine(found: Classes, cells: Cells, fewest: int, border: float = 0) -> Classes:
    """Learn the classes and find their regions again, unless too few would be left."""
    costs = costs_of(_fit(found, cells, border).predict(cells))
    refined = _renumbered(regions_of(costs, cells, np.full_like(found, NONE), BOUNDARY))
    return refined if refined.max() + 1 >= fewest else found


def _merged(found: Classes, merges: dict[int, Merge], count: int | None, spare: int) -> Classes:
    """Merge the classes until `spare` more than `count`, or than are distinct, are left."""
    left = min((count or distinct_count(merges)) + spare, len(merges))
    return _renumbered(np.append(merges[left].classes, NONE)[found])
