"""Learning the classes from a few samples, and then from the image itself.

Strokes show little of each class, are about as long for a rare class as for a common one, and avoid
boundaries. So the ensemble that they train is only a teacher. Its labels for the whole image give
each class's share, and train a student (self-training [1]_). The two are then pooled.

References
----------
.. [1] van Engelen and Hoos (2020). A survey on semi-supervised learning. Machine Learning 109.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._core.progress import Progress, portion, silent
from .._core.threads import together
from .classifier import Classifier, Ensemble
from .discriminant import Discriminant
from .forest import Forest
from .grids import Floats, Mask, spread, winners
from .profiles import Role
from .regions import bulkiness_of, grow_regions, remoteness_of
from .strokes import NONE
from .thresholds import Thresholds
from .training_set import Samples, TrainingSet, stratified

# Chosen for mean IoU on the real images of docs/figures.md; a tenth more or less changes little.
_FINE, _FULL, _ORIENTED, _INVARIANT = 0.36, 0.68, 0.48, 0.48  # the teacher's members' weights
_STUDENT = 0.46  # of the final weight; the teacher keeps the rest
_PRIOR = 0.62  # the power of a class's share. Bayes's rule has 1, which starves a rare class
_FINE_TREES, _TREES = 12, 24
_FOUND_PIXELS, _FOUND_CELLS = 3000, 2000  # samples of the teacher's labels
_GIVEN_SAMPLES = 1000
_GIVEN_PIXELS, _GIVEN_CELLS = 1.0, 0.2  # the given samples' weight, against those found


def learn(
    data: TrainingSet, labels: tuple[int, ...], *, hasty: bool = False, progress: Progress = silent
) -> Classifier:
    """Return the classifier for the samples' classes. A `hasty` one does without a student."""
    teacher, oriented = fit_teacher(data, len(labels))
    opinions, of_pixels, remoteness = together(
        lambda: teacher.opinions(data.cells),
        lambda: teacher.pixel_scores(data.columns),
        lambda: remoteness_of(data, len(labels)),
    )
    scores = teacher.cell_scores(opinions) + of_pixels.reshape(remoteness.shape)
    teacher = replace(teacher, offsets=log_prior(scores, data.cells.valid))
    prior = teacher.offsets.reshape(-1, *[1] * data.painted.ndim)
    scores += prior
    progress(0.4)
    # Regions that differ in orientation alone show to one member only; the others add noise.
    bulkiness = bulkiness_of(scores, prior + 2 * opinions[oriented], remoteness, data.cells)
    grow = partial(grow_regions, data, remoteness, hasty, portion(progress, 0.4, 1))
    if len(labels) > 1 and bulkiness.min() == 1:
        return Classifier.of_regions(labels, grow())
    regions, ensemble = together(
        lambda: grow() if np.count_nonzero(bulkiness) > 1 else None,
        lambda: teacher if hasty else self_train(teacher, scores, data),
    )
    return Classifier(labels, bulkiness, ensemble, regions)


def fit_teacher(data: TrainingSet, count: int) -> tuple[Ensemble, Discriminant]:
    """Fit the given samples at every scale, with the classes equally likely.

    Also returns the one member that sees orientation.
    """
    pixels, cells, scale = data.pixel_samples, data.cell_samples, data.cells.scale
    totals = np.bincount(pixels.classes, pixels.weights, count).astype(np.float32)
    balanced = replace(pixels, weights=pixels.weights / totals[pixels.classes])
    oriented, invariant, full, fine, thresholds = together(
        lambda: Discriminant.fit(cells, count, scale),
        lambda: Discriminant.fit(cells.first_measures(data.cells.invariant), count, scale),
        lambda: Forest.fit(balanced, count, np.arange(len(data.roles)), _TREES),
        lambda: Forest.fit(balanced, count, np.flatnonzero(data.roles <= Role.DETAIL), _FINE_TREES),
        lambda: Thresholds.fit(pixels, count, np.flatnonzero(data.roles == Role.LEVEL)),
    )
    forests = (_FINE, fine), (_FULL, full)
    discriminants = (_ORIENTED, oriented), (_INVARIANT, invariant)
    return Ensemble(np.zeros(count, np.float32), forests, discriminants, thresholds), oriented


def log_prior(scores: Floats, valid: Mask) -> Floats:
    """Favour each class by the share of the overview that it wins."""
    areas = np.bincount(winners(scores)[valid], minlength=len(scores))
    return (_PRIOR * np.log(areas / areas.sum() + 1e-3)).astype(np.float32)


def self_train(teacher: Ensemble, scores: Floats, data: TrainingSet) -> Ensemble:
    """Fit a student to the classes that the teacher's `scores` give, and pool the two."""
    count, cells = len(scores), data.cells
    found = np.where(cells.valid, winners(scores).astype(np.intp), NONE)
    shares = np.sqrt(np.bincount(found[cells.valid], minlength=count))  # rare classes get more
    shares /= shares.sum()

    def with_given(own: Samples, given: Samples, weight: float) -> Samples:
        given = given[spread(len(given.rows), _GIVEN_SAMPLES)]
        factor = np.float32(weight * own.weights.sum() / given.weights.sum())
        return Samples.joined([own, replace(given, weights=given.weights * factor)])

    def fit_pixels() -> Forest:
        chosen, _ = stratified(found.ravel(), 1 + _FOUND_PIXELS * shares)
        own = Samples(data.columns[:, chosen].T, found.ravel()[chosen], np.ones(len(chosen), "f4"))
        samples = with_given(own, data.pixel_samples, _GIVEN_PIXELS)
        return Forest.fit(samples, count, np.arange(len(data.roles)), _TREES)

    def fit_cells() -> Discriminant:
        own = Samples.of(cells, found, most=1 + _FOUND_CELLS * shares)
        samples = with_given(own, data.cell_samples, _GIVEN_CELLS)
        return Discriminant.fit(samples.first_measures(cells.invariant), count, cells.scale)

    discriminant, forest = together(fit_cells, fit_pixels)
    kept = 1 - _STUDENT
    return Ensemble(
        teacher.offsets * np.float32(kept),
        (*((kept * w, each) for w, each in teacher.forests), (_STUDENT, forest)),
        (*((kept * w, each) for w, each in teacher.discriminants), (_STUDENT, discriminant)),
        teacher.thresholds,
    )
