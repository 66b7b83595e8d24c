"""Finding how far a class reaches, by self-training on the unlabelled image.

A stroke shows a corner of its texture, and a teacher that has seen nothing else scores the far
corners low. So the teacher's best pixels become a class and the rest another, a linear discriminant
is fitted to the two, and they are drawn anew, until the boundary settles where few pixels lie.
"""

from typing import NamedTuple

import numpy as np

from ..segmentation.cells import BOUNDED, NARROW, WIDE
from ..segmentation.grids import Floats, Mask
from .rows import Rows, moments, standardised

# All were chosen on four of the eight sets of real images, on mosaics and on the samples.
_ROUNDS = 16
_CUT = 0.42  # of the way from the examples' mean score to that of the rest
_FEWEST = 10  # samples that start the class
_TEACHER = 0.4  # of the score; the student has the rest
_EXAMPLES = 0.2  # of the class's mean; the samples found have the rest
_SHRINKAGE = 0.4
_PRIOR = 0.6  # the power of the classes' shares. With 0 a rare class spreads, and with 1 it starves


class Student(NamedTuple):
    """The terms of a score whose mean is 1 higher on the class than on the rest.

    Attributes
    ----------
    teacher_weight : float
    pixel_weights, cell_weights : ndarray
    threshold : float
    separation : float
        The squared Mahalanobis distance between the class and the rest.
    """

    teacher_weight: float
    pixel_weights: Floats
    cell_weights: Floats
    threshold: float
    separation: float


def isodata(scores: Floats, typical: float) -> Mask:
    """Return the scores above a threshold between the `typical` one and the mean of the rest."""
    threshold = (typical + float(scores.mean())) / 2
    for _ in range(_ROUNDS):
        if len(below := scores[scores < threshold]):
            threshold = typical - _CUT * (typical - float(below.mean()))
    return scores >= min(threshold, float(np.sort(scores)[-_FEWEST:][0]))


def self_train(examples: Rows, others: Rows, taught: Floats, found: Mask, rarity: float) -> Student:
    """Grow the class from the `others` that are `found` at first. `taught` is the teacher's score.

    `rarity`, from 0 to 1, says how far the class is expected to stay as rare as it starts.
    """
    own_cells, cells, cell_scale = standardised(examples.cells[:, NARROW], others.cells[:, NARROW])
    own_pixels, pixels, pixel_scale = standardised(examples.pixels, others.pixels)
    anchor = np.append(own_cells.mean(axis=0), own_pixels.mean(axis=0))
    # Wide means are so alike that they fit any boundary. They only apply what narrow ones teach.
    narrow = np.hstack([cells, pixels])
    wide = np.hstack(
        [others.cells[:, [BOUNDED, WIDE]].mean(axis=1) / cell_scale, others.pixels / pixel_scale]
    )
    inverse = np.linalg.inv(moments(narrow) + _SHRINKAGE * np.eye(len(anchor), dtype=np.float32))

    threshold = float(np.quantile(taught, 1 - found.mean()))
    share, weights, separation = 1.0, np.zeros_like(anchor), 0.0
    for _ in range(_ROUNDS):
        if found.all() or not found.any():
            break
        part = float(found.mean())
        mean = found.astype(np.float32) @ narrow / np.count_nonzero(found)
        gap = mean / (1 - part)  # the rows' mean is 0
        towards = gap + _EXAMPLES * (anchor - mean)
        # The covariance within the classes is the whole less that between (Sherman and Morrison).
        along, between = inverse @ gap, part * (1 - part)
        direction = inverse @ towards
        direction += along * (between * (along @ towards) / (1 - between * (along @ gap)))
        learned = wide @ direction
        if min(gaps := (_gap(taught, found), _gap(learned, found))) <= 0:
            break
        share, weights = _TEACHER / gaps[0], direction * ((1 - _TEACHER) / gaps[1])
        scores, separation = share * taught + wide @ weights, float(towards @ direction)
        inside, outside = scores[found], scores[~found]
        within = part * (inside.std() + 0.02) ** 2 + (1 - part) * (outside.std() + 0.02) ** 2
        prior = _PRIOR * rarity * np.log(part / (1 - part))
        threshold = float((inside.mean() + outside.mean()) / 2 - prior * within)
        threshold = min(threshold, float(inside.mean()))
        found = scores >= threshold

    cell_weights = np.zeros_like(others.cells[0])
    cell_weights[[BOUNDED, WIDE]] = weights[: len(cell_scale)] / cell_scale / 2
    weights[len(cell_scale) :] /= pixel_scale
    return Student(share, weights[len(cell_scale) :], cell_weights, threshold, separation)


def _gap(scores: Floats, found: Mask) -> float:
    return float(scores[found].mean() - scores[~found].mean())
