"""Cutting an image into parts that overlap."""

from collections.abc import Sequence
from itertools import product
from math import ceil

from .inputs import Window


def overlapping_parts(
    shape: Sequence[int], sides: Sequence[int], margins: Sequence[int], steps: Sequence[int]
) -> list[tuple[Window, Window]]:
    """Return cores of these `sides` that cover a `shape` once, each also with its margins.

    If the cores start at multiples of `steps`, so do their margins.

    >>> overlapping_parts([10], [6], [1], [2])[1]
    ((slice(6, 10, None),), (slice(4, 10, None),))
    """
    along_axes = [
        [
            (
                slice(at, min(at + side, size)),
                slice(max(at - step * ceil(margin / step), 0), min(at + side + margin, size)),
            )
            for at in range(0, size, side)
        ]
        for size, side, margin, step in zip(shape, sides, margins, steps, strict=True)
    ]
    return [tuple(zip(*part, strict=True)) for part in product(*along_axes)]
