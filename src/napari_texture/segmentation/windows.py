"""Choosing the parts of a huge image, or of a long series, to learn from."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from .._core.inputs import Window
from .grids import spread

Piece = tuple[int, Window]  # an image's number in a series, and a window of it

_BUDGET = 6_500_000  # pixels that are learned from
_WINDOW = 1_600_000  # enough for the automatic scale to be that of the whole image
_STRIPS = 4  # of a window; they keep its other sides, so that they join without padding
_SAMPLED_IMAGES = 5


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
    return [
        window
        for _, window in training_pieces(1, shape, None if scribbles is None else [scribbles])
    ]


def training_pieces(count: int, shape: tuple[int, ...], scribbles: Any = None) -> list[Piece]:
    """Return the windows of `count` images to learn from: painted ones, else an even sample.

    ``scribbles[number]`` are the strokes on an image, as for `training_windows`.
    """
    sides = shape if prod(shape) <= _BUDGET else _window_sides(shape)
    windows, room = _cut(shape, sides), _BUDGET // prod(sides)
    strip = (-(-sides[0] // _STRIPS), *sides[1:])
    strips, strip_room = _cut(shape, strip), (room - 1) * _STRIPS

    def painted(pieces: Sequence[Piece]) -> list[tuple[Piece, set[int]]]:
        found = ((piece, _labels_in(scribbles[piece[0]][piece[1]])) for piece in pieces)
        return [(piece, labels) for piece, labels in found if labels]

    marked = [] if scribbles is None else painted(list(product(range(count), windows)))
    if marked and (len(marked) <= room or len(windows) == 1):
        return _covering(marked, room)
    if marked:
        numbers = sorted({number for (number, _), _ in marked})
        return [marked[0][0], *_covering(painted(list(product(numbers, strips))), strip_room)]
    if len(windows) == 1:
        numbers = np.linspace(0, count - 1, min(count, room, _SAMPLED_IMAGES)).round().tolist()
        return [(int(number), windows[0]) for number in numbers]
    others = [divmod(int(i), len(strips)) for i in spread(count * len(strips), strip_room)]
    return [(count // 2, windows[len(windows) // 2]), *((n, strips[i]) for n, i in others)]


def _window_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the sides of a window, as near to a cube's as the image allows."""
    sides, left = [0] * len(shape), float(_WINDOW)
    for done, axis in enumerate(np.argsort(shape)):
        sides[axis] = min(shape[axis], int(left ** (1 / (len(shape) - done))))
        left /= sides[axis]
    return tuple(sides)


def _cut(shape: tuple[int, ...], sides: tuple[int, ...]) -> list[Window]:
    """Cover an image with windows of equal size, which overlap as little as they can."""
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


def _covering(painted: list[tuple[Piece, set[int]]], count: int) -> list[Piece]:
    """Choose about `count` of the painted pieces, and at least one for each label."""
    chosen = set(spread(len(painted), count).tolist())
    seen = set().union(*(painted[i][1] for i in chosen))
    for i, (_, labels) in enumerate(painted):
        if not labels <= seen:
            chosen.add(i)
            seen |= labels
    return [painted[i][0] for i in sorted(chosen)]
