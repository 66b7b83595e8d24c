"""Questions about a map of classes on the grid of cells."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..threads import thread_map
from .features import Cells
from .grids import Floats, Mask
from .strokes import NONE, Classes

# A class's area over the cube of its half-width, in cells, is below the first figure for regions
# that are wide or round, and above the second for networks, bands and swarms of small pieces.
_BULKY, _THIN = 0.9, 2.0
_FEW_CELLS = 20


def clear_winners(losses: Floats, lead: float, cells: Cells) -> Classes:
    """Return the class of least loss where it leads every other by more than `lead`."""
    close = losses <= losses.min(axis=0) + lead
    alone = (close.sum(axis=0, dtype=np.uint8) == 1) & cells.valid
    return np.where(alone, close.argmax(axis=0), NONE)


def pieces_of(where: Mask) -> NDArray[np.int32]:
    """Return a number from 1 for each fully connected piece, and 0 elsewhere."""
    return ndimage.label(where, np.ones((3,) * where.ndim))[0]


def holding(found: Classes, seeds: Classes) -> Classes:
    """Keep the connected pieces that hold a seed of their own class."""
    held = np.full_like(found, NONE)
    for k in np.unique(seeds[seeds != NONE]):
        pieces = pieces_of(found == k)
        seeded = np.bincount(pieces[seeds == k], minlength=pieces.max() + 1) > 0
        seeded[0] = False
        held[seeded[pieces]] = k
    return held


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


def distances(seeds: Classes, count: int, cells: Cells) -> Floats:
    """Return each cell's distance from the seeds of each class; infinite if there is none."""
    result = np.full((count, *seeds.shape), np.inf, np.float32)

    def measure(k: int) -> None:
        result[k] = ndimage.distance_transform_edt(seeds != k, cells.spacing)

    thread_map(measure, np.unique(seeds[seeds != NONE]))
    return result


def bulkiness(trials: Sequence[Classes], anchors: Classes, cells: Cells) -> float:
    """Return 1 if the pieces that hold `anchors` are compact, 0 if they are thin, or between."""
    logs = thread_map(lambda found: _slenderness(found, holding(found, anchors), cells), trials)
    return float(np.interp(np.mean(logs), np.log([_BULKY, _THIN]), [1, 0]))


def _slenderness(found: Classes, counted: Classes, cells: Cells) -> float:
    """Return the mean over the classes of the log of their area over their half-width cubed."""
    side = cells.spacing.min()
    inside = core(found, side, cells) != NONE
    if inside.all() or (counted == NONE).all():
        return -np.inf
    depth = ndimage.distance_transform_edt(inside, cells.spacing) + side
    ratios = []
    for k in np.unique(counted[counted != NONE]):
        depths = depth[counted == k]
        half_width = np.percentile(depths, 90)
        # A volume is judged by its section, and so is a stack too shallow to show a thickness.
        thickness = np.minimum(cells.spacing * found.shape, 2 * half_width)
        area = len(depths) * prod(cells.spacing) / prod(np.sort(thickness)[:-2])
        ratios.append(area / half_width**3)
    return float(np.log(ratios).mean())
