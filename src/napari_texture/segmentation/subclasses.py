"""Splitting a class whose strokes lie on different textures.

A linear discriminant describes a class by one mean. If a stroke resembles another class more than
it does its fellows, as a correcting stroke usually will, it gets a mean of its own: a subclass.
"""

from dataclasses import replace

import numpy as np

from .cells import BOUNDED
from .discriminant import Discriminant
from .strokes import MOST_CLASSES, Classes
from .training_set import TrainingSet

_UNLIKE = 1.5  # times as far, squared, from its own class as from another


def split_classes(data: TrainingSet, count: int) -> tuple[Classes, Classes]:
    """Return the subclass of each cell sample, and the class of each subclass."""
    samples = data.cell_samples
    strokes, classes = _number_strokes(data, count)
    if len(classes) == count:
        return samples.classes, np.arange(count)
    sizes = np.bincount(strokes, samples.weights, len(classes))
    by_stroke = replace(samples, rows=samples.rows[:, : BOUNDED + 1], classes=strokes)
    apart = Discriminant.fit(by_stroke, len(classes), data.cells.scale).separation.astype(float)
    fellows = classes[:, np.newaxis] == classes
    merged = np.arange(len(classes))
    while True:
        alive = sizes > 0
        foreign = np.where(~fellows & alive, apart, np.inf).min(axis=1)
        pairs = np.triu(fellows & alive & alive[:, np.newaxis], 1)
        ratios = np.where(pairs, apart / np.minimum.outer(foreign, foreign), np.inf)
        a, b = np.unravel_index(ratios.argmin(), ratios.shape)
        if ratios[a, b] > _UNLIKE:
            break
        share = sizes[a] / (sizes[a] + sizes[b])  # the distances from the joint mean follow
        apart[a] = share * apart[a] + (1 - share) * (apart[b] - share * apart[a, b])
        apart[:, a] = apart[a] = apart[a].clip(1e-3)
        sizes[a], sizes[b], merged[merged == b] = sizes[a] + sizes[b], 0, a
    kept, subclasses = np.unique(merged, return_inverse=True)
    return subclasses[strokes], classes[kept]


def _number_strokes(data: TrainingSet, count: int) -> tuple[Classes, Classes]:
    """Return a number for each sample's stroke, and the class of each number.

    If there are too many strokes, neighbours in order share a number.
    """
    numbers, classes = data.cell_samples.classes.copy(), list(range(count))
    for k in np.unique(data.cell_samples.classes):
        own = data.cell_samples.classes == k
        found, order = np.unique(data.strokes[own], return_inverse=True)
        groups = min(len(found), MOST_CLASSES // count)
        choices = np.array([k, *range(len(classes), len(classes) + groups - 1)])
        numbers[own] = choices[order * groups // len(found)]
        classes += [k] * (groups - 1)
    return numbers, np.array(classes)
