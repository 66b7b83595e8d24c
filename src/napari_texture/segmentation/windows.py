"""Choosing the parts of a huge image to learn from."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from .grids import spread

Window = tuple[slice, ...]

_WHOLE = 6_500_000  # pixels that are learned from at once
_WINDOW = 1_600_000  # enough for the automatic scale to be that of the whole image
_SMALL_WINDOW = 2**18


def training_windows(shape: tuple[int, ...], scribbles: Any = None) -> list[Window]:
    """Return the windows of an image to give to `train`: one for all of it, unless it is huge.

    Parameters
    ----------
    shape : tuple of int
    scribbles : array_like of int, optional
        Strokes, which may be a Dask or Zarr array: they are read a window at a time. The windows
        then hold strokes of every label.

    Examples
    --------
    >>> training_windows((500, 600))
    [(slice(0, 500, None), slice(0, 600, None))]
    """
    if prod(shape) <= _WHOLE:
        return [tuple(slice(0, size) for size in shape)]
    if scribbles is not None:
        for size in (_WINDOW, _SMALL_WINDOW):
            painted = [
                (window, labels)
                for window in _cut(shape, size)
                if (labels := _labels_in(scribbles[window]))
            ]
            if len(painted) * size <= _WHOLE:
                break
        if painted:
            return _covering(painted, _WHOLE // size)
    large, small = _cut(shape, _WINDOW), _cut(shape, _SMALL_WINDOW)
    middle = large[len(large) // 2]
    others = spread(len(small), (_WHOLE - _WINDOW) // _SMALL_WINDOW)
    return [middle, *(small[i] for i in others)]


def _cut(shape: tuple[int, ...], size: int) -> list[Window]:
    """Cut an image into windows of about `size` pixels, as near to cubes as it allows."""
    sides, left = [0] * len(shape), float(size)
    for done, axis in enumerate(np.argsort(shape)):
        sides[axis] = min(shape[axis], round(left ** (1 / (len(shape) - done))))
        left /= sides[axis]
    starts = (
        np.linspace(0, whole - side, -(-whole // side)).astype(int).tolist()
        for whole, side in zip(shape, sides, strict=True)
    )
    return [
        tuple(slice(start, start + side) for start, side in zip(corner, sides, strict=True))
        for corner in product(*starts)
    ]


def _labels_in(scribbles: Any) -> set[int]:
    array = np.asarray(scribbles)
    return set(np.unique(array[array != 0]).tolist())


def _covering(painted: list[tuple[Window, set[int]]], count: int) -> list[Window]:
    """Choose about `count` of the painted windows, and at least one for each label."""
    chosen = set(spread(len(painted), count).tolist())
    seen = set().union(*(painted[i][1] for i in chosen))
    for i, (_, labels) in enumerate(painted):
        if not labels <= seen:
            chosen.add(i)
            seen |= labels
    return [painted[i][0] for i in sorted(chosen)]
