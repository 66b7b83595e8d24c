"""A sample of an image of any size, which is the same however the image is tiled."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image, Window, prepare

_MOST_PIXELS = 2048**2
_WINDOWS = {2: 8}  # along each axis, by the number of axes
_GAP = 4  # missing pixels between windows, so that no step is taken across


class Montage(NamedTuple):
    """The whole of a small image; of a large one, evenly spread windows laid side by side.

    Attributes
    ----------
    image : Image
    positions : list of ndarray
        For each axis, where each of the montage's lines lies in the whole image.
    """

    image: Image
    positions: list[NDArray[np.intp]]

    @classmethod
    def of(cls, read: Callable[[Window], Image], shape: tuple[int, ...]) -> Self:
        """Gather it from an image of which `read` returns a window."""
        if math.prod(shape) <= _MOST_PIXELS:
            return cls(read(tuple(slice(0, n) for n in shape)), [np.arange(n) for n in shape])
        count, sides = _WINDOWS.get(len(shape), 4), list(shape)
        while math.prod(sides) > _MOST_PIXELS:  # the longest axes are thinned first
            sides[np.argmax(sides)] = int(0.95 * max(sides))
        runs = [
            [slice(0, length)]
            if side == length
            else [
                slice(start, start + side // count)
                for start in np.linspace(0, length - side // count, count, dtype=int).tolist()
            ]
            for side, length in zip(sides, shape, strict=True)
        ]
        greys, masks = np.empty((2, *map(len, runs)), object)
        for place in product(*map(range, greys.shape)):
            window = read(tuple(axis[n] for axis, n in zip(runs, place, strict=True)))
            valid = np.ones(window.shape, bool) if window.valid is None else window.valid
            gaps = [(_GAP * (n > 0), 0) for n in place]
            greys[place], masks[place] = np.pad(window.grey, gaps), np.pad(valid, gaps)
        grey, mask = np.block(greys.tolist()), np.block(masks.tolist())
        lines = [np.r_[*(slice(run.start - _GAP, run.stop) for run in axis)] for axis in runs]
        image = prepare(grey, channel_axis=None, mask=mask, spacing=window.pixel_size)
        return cls(image, [at[_GAP:].clip(0) for at in lines])
