"""Parking long rims in heaps, which keeps the sieve from being quadratic at huge scales.

A zone reads its whole rim on every turn. A long rim is therefore parked in a skew heap, by
nearness. A parked pixel can still be absorbed and moved by an extremum of the other kind, which
makes its key wrong. Two rules cover that:

- A live neighbour is never parked; one pixel stands for it on the rim.
- A zone that moves leaves its level as an alarm with its live neighbours. A zone that reaches its
  alarm unparks everything. It is then about to absorb the mover, so that is rare.
"""

from ..compiling import inline, uint32
from .sieve_records import (
    ALARM,
    COUNT,
    PARKED,
    RIM,
    SEEN_BY,
    ZONE,
    Words,
    allocate,
    extend_rim,
    level_at,
    read_rim,
)

_KEY, _PIXEL, _LEFT, _RIGHT, _NODE_SIZE = range(5)


@inline
def _meld(arena: Words, slot: int, one: int, other: int) -> None:
    """Merge two heaps, and store the root at ``arena[slot]``."""
    while one and other:
        if arena[one + _KEY] < arena[other + _KEY]:
            one, other = other, one
        arena[slot], slot = one, one + _LEFT
        rest = arena[one + _RIGHT]
        arena[one + _RIGHT] = arena[slot]
        one = rest
    arena[slot] = one | other


@inline
def unpark(
    cells: Words, arena: Words, record_of: Words, record: int, flip: int, pixels: Words
) -> int:
    """Bring back to a rim the parked pixels that may be nearest, and return the record."""
    nearest = read_rim(cells, arena, record, flip, pixels)
    if arena[record + PARKED]:
        nearest = max(nearest, arena[arena[record + PARKED] + _KEY])
    if arena[record + ALARM] >= nearest:
        arena[record + ALARM] = nearest = uint32(0)
    count = 0
    while arena[record + PARKED] and arena[arena[record + PARKED] + _KEY] >= nearest:
        node = arena[record + PARKED]
        pixels[count] = arena[node + _PIXEL]
        count += 1
        _meld(arena, record + PARKED, arena[node + _LEFT], arena[node + _RIGHT])
    return extend_rim(arena, record_of, record, pixels, count)


@inline
def raise_alarms(cells: Words, arena: Words, record_of: Words, record: int, nearness: int) -> None:
    """Tell a zone's live neighbours how near to them it is about to move."""
    for i in range(arena[record + COUNT]):
        neighbour = record_of[cells[arena[record + RIM + i], ZONE]]
        if neighbour:
            arena[neighbour + ALARM] = max(arena[neighbour + ALARM], uint32(nearness))


@inline
def park(
    cells: Words, arena: Words, record_of: Words, record: int, flip: int, longest: int
) -> None:
    """Park a rim that is longer than `longest`, but for one pixel of each live neighbour."""
    if arena[record + COUNT] <= longest:
        return
    kept = 0
    for i in range(arena[record + COUNT]):
        pixel = arena[record + RIM + i]
        neighbour = record_of[cells[pixel, ZONE]]
        if not neighbour:
            node = allocate(arena, _NODE_SIZE)
            arena[node + _KEY], arena[node + _PIXEL] = level_at(cells, pixel) ^ flip, pixel
            _meld(arena, record + PARKED, arena[record + PARKED], node)
        elif arena[neighbour + SEEN_BY] != record:
            arena[neighbour + SEEN_BY] = record
            arena[record + RIM + kept] = pixel
            kept += 1
    arena[record + COUNT] = kept
    for i in range(kept):
        arena[record_of[cells[arena[record + RIM + i], ZONE]] + SEEN_BY] = 0
