"""The start of a sieve: its first scale, and a seed in each extremum that is left.

Both look only at a pixel's neighbours, so the processor does many pixels at once. `levels` is a
framed image whose levels start at 1, with `OUTSIDE` in the frame and at missing pixels.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import choose, kernel, uint8, uint32, uint64
from .sieve_records import OUTSIDE, Offsets, Words

# What is known of a plateau: it has a lower neighbour, a higher one, or an earlier pixel.
_BELOW, _ABOVE, _EARLIER = 1, 2, 4
_SLOPE = _BELOW | _ABOVE


def sieve_single_pixels(levels: Words, offsets: Offsets, top: int, room: Words) -> None:
    """Level the extrema of one pixel in place. The levels end at `top`."""
    room[: -offsets[0]] = room[offsets[0] :] = OUTSIDE
    _open_and_negate(levels, offsets, top, room)
    _open_and_negate(room, offsets, top, levels)


def find_seeds(levels: Words, offsets: Offsets, room: Words) -> NDArray[np.int64]:
    """Return the first pixel of every extremum, among few others."""
    sides, is_seed = room.view(np.uint8).reshape(4, -1)[:2]
    sides[:] = is_seed[:] = 0
    _find_sides(levels, offsets, sides)
    _mark_seeds(levels, offsets, sides, is_seed)
    return np.flatnonzero(is_seed.view(bool))


@kernel
def _open_and_negate(levels: Words, offsets: Offsets, top: int, out: Words) -> None:
    """Lower each pixel to its highest neighbour, and turn the levels upside down."""
    reach = -offsets[0]
    for i in range(len(levels) - 2 * reach):
        level, highest = levels[uint64(reach + i)], uint32(OUTSIDE)
        for offset in offsets:
            highest = max(highest, levels[uint64(reach + offset + i)])
        opened = choose(highest == OUTSIDE, level, min(level, highest))
        out[uint64(reach + i)] = choose(level == OUTSIDE, level, uint32(top + 1 - opened))


@kernel
def _find_sides(levels: Words, offsets: Offsets, sides: NDArray[np.uint8]) -> None:
    """Note what each pixel's neighbours say of its plateau. `_EARLIER` is for an earlier row."""
    reach = -offsets[0]
    for i in range(len(levels) - 2 * reach):
        level, below, above, earlier = levels[uint64(reach + i)], False, False, False
        for offset in offsets:
            other = levels[uint64(reach + offset + i)]
            below |= (other < level) & (other != OUTSIDE)
            above |= other > level
            earlier |= (other == level) & (offset < -1)
        sides[uint64(reach + i)] = _BELOW * below | _ABOVE * above | _EARLIER * earlier


@kernel
def _mark_seeds(
    levels: Words, offsets: Offsets, sides: NDArray[np.uint8], is_seed: NDArray[np.uint8]
) -> None:
    """Mark the pixels that may be an extremum's first, for all that their equal neighbours know."""
    reach = -offsets[0]
    for i in range(len(levels) - 2 * reach):
        level, known = levels[uint64(reach + i)], sides[uint64(reach + i)]
        for offset in offsets:
            neighbour = uint64(reach + offset + i)
            shared = _SLOPE | _EARLIER if offset == 1 else _SLOPE
            told = uint8(_EARLIER if offset < 0 else sides[neighbour] & shared)
            known = uint8(known | choose(levels[neighbour] == level, told, uint8(0)))
        is_seed[uint64(reach + i)] = (known < _SLOPE) & (level != OUTSIDE)
