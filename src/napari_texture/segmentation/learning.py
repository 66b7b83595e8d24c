"""Learning the classes from a few examples, and then from the regions that these lead to.

Images want opposite things. A mosaic has a few compact regions, which should be smoothed hard and
learned again once found; a micrograph has thin phases, which survive neither. So a first, lightly
smoothed segmentation is examined, and two numbers from it steer the rest: how *bulky* the regions
are, and how much the textures *recur* away from their strokes.
"""

from dataclasses import dataclass

import numpy as np

from ..blas import serial_blas
from ..progress import Progress, silent
from ..threads import thread_map
from .classifier import FEW_STROKES, Classifier, Samples, costs_of, from_examples
from .contours import regions_of
from .features import BOUNDED, MEDIUM, NARROW, WIDE, Cells
from .grids import Floats
from .regions import bulkiness, clear_winners, core, distances, holding
from .strangers import Familiarity
from .strokes import NONE, Classes

LIGHT, HEAVY = 0.6, 2.2
"""The cost of a cell's width of boundary around thin and around bulky regions."""

BORDER = 2.0
"""The cells along a boundary, which mix two textures and are not learned from."""

ROUNDS = 3
_ADAPTATIONS = 2
_SURE_WIDTH = 3.0  # cells over which evidence is averaged before it is called sure
_SURE_LEAD = 0.6  # of the way from the decision boundary to the class's mean
_LIKELY_LEAD = 0.4
_RECURRING_SHARE = (0.01, 0.04)  # of the image, surely of a class but cut off from its strokes
# The cost of being e times as far from a class as from another.
_FIRST_PULL, _LATER_PULL = 0.5, 0.15
_NEAR, _FAR = 5.0, 64.0  # cells; distances count between these
_THIN_CAUTION = 5.0  # strokes in thin regions also see their surroundings
_SHRINKAGE = 0.05
_TEMPERATURE = 3.0  # neighbouring cells repeat each other's evidence about this many times


@dataclass(frozen=True, eq=False)
class Rule:
    """All that was learned. Nothing in it refers to a place in the image.

    Attributes
    ----------
    voices : tuple of (float, Classifier)
        Classifiers, each with its share of the say.
    boundary : float
        The cost of a cell's width of boundary.
    owners : ndarray or None
        The class of each look that the classifiers tell apart, if a class has several.
    familiarity : Familiarity or None
        If given, it adds a last class, for what is unlike all the others.
    """

    voices: tuple[tuple[float, Classifier], ...]
    boundary: float
    owners: Classes | None = None
    familiarity: Familiarity | None = None

    @serial_blas()
    def costs(self, cells: Cells) -> Floats:
        """Return the cost of each class in each cell."""
        costs = np.sum([share * voice.costs(cells) for share, voice in self.voices], axis=0)
        if self.owners is not None:
            costs = np.stack([costs[self.owners == k].min(axis=0) for k in np.unique(self.owners)])
        return costs if self.familiarity is None else self.familiarity.with_unknown(costs, cells)


def learn(
    cells: Cells,
    painted: Classes,
    examples: Samples,
    count: int,
    *,
    anywhere: bool = False,
    rounds: int = ROUNDS,
    progress: Progress = silent,
) -> Rule:
    """Learn `count` classes from `examples`, and adapt them to the image.

    The classes are expected near the `painted` cells, unless `anywhere` is true or the image
    itself says otherwise.
    """

    def attempt(widest: int) -> tuple[Classifier, Floats, Classes]:
        fitted = from_examples(examples.up_to(widest), count, cells)
        scores = fitted.scores(cells)
        costs = costs_of(fitted.probabilities(scores))
        return fitted, scores, regions_of(costs, cells, painted, LIGHT)

    # The sharp classifier frays coarse textures, and the other swamps thin regions: ask both.
    (classifier, scores, broad), (_, _, found) = thread_map(attempt, (WIDE, MEDIUM))
    losses = cells.blur(classifier.margins(scores), _SURE_WIDTH)
    sure = clear_winners(losses, _LIKELY_LEAD, cells)
    anchors = np.where(painted == NONE, sure, painted) if anywhere else painted
    bulk = bulkiness((found, broad), anchors, cells)
    voices = []
    # Regions as thin as their borders teach nothing more than the examples. The widest pooling
    # mostly learns their surroundings, so strokes do without it, and a library gives it half a say.
    if bulk < 1 and anywhere:
        adapted = thread_map(lambda w: _adapted(examples.up_to(w), count, cells), (BOUNDED, WIDE))
        voices += [((1 - bulk) / 2, each) for each in adapted]
    elif bulk < 1:
        cautious = from_examples(examples.up_to(BOUNDED), count, cells, _THIN_CAUTION)
        voices.append((1 - bulk, cautious))
    if bulk > 0:
        cut_off = (holding(found, painted) == NONE) & (sure == found) & cells.valid
        share = cut_off.sum() / cells.valid.sum()
        recurrence = 1.0 if anywhere else float(np.interp(share, _RECURRING_SHARE, [0, 1]))
        for done in range(rounds):
            progress((done + 1) / (rounds + 1))
            classifier = _grow(classifier, cells, painted, examples, recurrence, first=done == 0)
        voices.append((bulk, classifier))
    return Rule(tuple(voices), boundary_cost(bulk))


def boundary_cost(bulk: float) -> float:
    """Return the cost of a boundary that suits regions of some `bulkiness`."""
    return LIGHT + bulk * (HEAVY - LIGHT)


def from_regions(samples: Samples, count: int, cells: Cells) -> Classifier:
    """Fit a bold classifier to whole regions.

    It sees the narrowest pooling only: with wider ones it would learn where the regions lie.
    """
    return Classifier.fit(samples.up_to(NARROW), count, cells.scale, _SHRINKAGE, _TEMPERATURE)


def _adapted(examples: Samples, count: int, cells: Cells) -> Classifier:
    """Fit examples from other images, together with the likeliest cells of this one."""
    classifier = from_examples(examples, count, cells)
    for _ in range(_ADAPTATIONS):
        losses = cells.blur(classifier.margins(classifier.scores(cells)), _SURE_WIDTH / 2)
        own = Samples.of(cells, clear_winners(losses, _LIKELY_LEAD, cells))
        both = Samples.joined([own.weighing_at_most(FEW_STROKES), examples])
        classifier = from_examples(both, count, cells)
    return classifier


def _grow(
    classifier: Classifier,
    cells: Cells,
    painted: Classes,
    examples: Samples,
    recurrence: float,
    first: bool,
) -> Classifier:
    """Segment, favouring the classes that are surely near, and learn from the regions found."""
    scores = classifier.scores(cells)
    costs = costs_of(classifier.probabilities(scores))
    sure = clear_winners(cells.blur(classifier.margins(scores), _SURE_WIDTH), _SURE_LEAD, cells)
    seeds = np.where(painted == NONE, sure, painted)
    if recurrence < 1:
        away = np.minimum(distances(seeds, len(costs), cells), _FAR) + _NEAR
        costs += (1 - recurrence) * (_FIRST_PULL if first else _LATER_PULL) * np.log(away)
    found = regions_of(costs, cells, painted, HEAVY / 2 if first else HEAVY)
    trusted = core(holding(found, seeds if recurrence > 0.5 else painted), BORDER, cells)
    samples = Samples.joined([Samples.of(cells, trusted, NARROW), examples])
    return from_regions(samples, len(costs), cells)
