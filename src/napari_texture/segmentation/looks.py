"""Deciding what each stroke teaches.

A small stroke that only nudges a boundary lies on a mixture of two textures. It holds its place,
but nothing is learned from it, so it cannot upset the rest of the image.

A linear classifier describes a class by one mean. If one stroke of a class resembles another class
more than it does its fellows, as a correcting stroke usually will, it gets a mean of its own: a
*look*. Looks are learned as classes, and a class then costs what its cheapest look does.
"""

import numpy as np
from scipy import ndimage

from .classifier import Samples, from_examples
from .features import BOUNDED, Cells
from .regions import pieces_of
from .strokes import MOST_CLASSES, NONE, Classes

_SMALL_SHARE, _NOT_SMALL = 0.5, 40  # of the class's longest stroke; cells
_BRUSH = 5  # cells; up to this width, a stroke counts as a line
_NUDGE = 3.0  # cells
_LEAST_LOOK = 14  # cells; a smaller stroke shows too little to be a look
_UNLIKE = 1.5  # times as far, squared, from its own class as from another


def without_small_strokes(painted: Classes) -> Classes:
    """Drop the small strokes that are much shorter than the longest of their class."""
    main = painted.copy()
    for k in np.unique(painted[painted != NONE]):
        own = painted == k
        pieces = pieces_of(own)[own]
        # Features are pooled more widely than a brush, so a stroke teaches by its length.
        cover = ndimage.uniform_filter(own.astype(np.float32), _BRUSH, mode="constant")[own]
        sizes, lengths = np.bincount(pieces), np.bincount(pieces, 1 / cover)
        is_small = (lengths < _SMALL_SHARE * lengths.max()) & (sizes < _NOT_SMALL)
        main[own] = np.where(is_small[pieces], NONE, k)
    return main


def with_corrections(main: Classes, painted: Classes, found: Classes, cells: Cells) -> Classes:
    """Add to `main` the other strokes that lie well outside the regions `found` for their class."""
    lessons, others = main.copy(), painted != main
    for k in np.unique(painted[others]):
        near = ndimage.maximum_filter(found == k, cells.window(_NUDGE))
        pieces = pieces_of(others & (painted == k))
        lessons[np.isin(pieces, pieces[(pieces > 0) & ~near])] = k
    return lessons


def split_looks(cells: Cells, painted: Classes, count: int) -> tuple[Classes, Classes]:
    """Return the look of each painted cell, and the class of each look.

    Look k, for k below `count`, is the main look of class k.
    """
    strokes, owners = _separate_strokes(painted, count)
    if len(owners) == count:
        return painted, owners
    sizes = np.bincount(strokes[strokes != NONE], minlength=len(owners)).astype(float)
    samples = Samples.of(cells, strokes, BOUNDED)
    apart = from_examples(samples, len(owners), cells).separation.astype(float)
    fellows = owners[:, np.newaxis] == owners
    looks = np.arange(len(owners))
    while True:
        alive = sizes > 0
        foreign = np.where(~fellows & alive, apart, np.inf).min(axis=1)
        pairs = np.triu(fellows & alive & alive[:, np.newaxis], 1)
        ratios = np.where(pairs, apart / np.minimum.outer(foreign, foreign), np.inf)
        ratios[pairs & (np.minimum.outer(sizes, sizes) < _LEAST_LOOK)] /= 1e6
        a, b = np.unravel_index(ratios.argmin(), ratios.shape)
        if ratios[a, b] > _UNLIKE:
            break
        share = sizes[a] / (sizes[a] + sizes[b])  # the distances from the joint mean follow
        apart[a] = share * apart[a] + (1 - share) * (apart[b] - share * apart[a, b])
        apart[:, a] = apart[a] = apart[a].clip(1e-3)
        sizes[a], sizes[b], looks[looks == b] = sizes[a] + sizes[b], 0, a
    kept, looks = np.unique(looks, return_inverse=True)
    return np.append(looks, NONE)[strokes], owners[kept]


def _separate_strokes(painted: Classes, count: int) -> tuple[Classes, Classes]:
    """Give each connected stroke a number; if there are too many, neighbours in order share one."""
    strokes, owners = painted.copy(), list(range(count))
    for k in np.unique(painted[painted != NONE]):
        own = painted == k
        pieces = pieces_of(own)
        found = pieces.max()
        groups = min(found, MOST_CLASSES // count)
        numbers = np.array([k, *range(len(owners), len(owners) + groups - 1)])
        strokes[own] = numbers[(pieces[own] - 1) * groups // found]
        owners += [k] * (groups - 1)
    return strokes, np.array(owners)
