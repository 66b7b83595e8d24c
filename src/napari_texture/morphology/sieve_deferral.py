"""Deferred heaps, which keep the sieve from being quadratic at huge scales.

A zone reads its whole boundary list on every turn. The pixels of a long list are therefore deferred
to a skew heap, by nearness. A deferred pixel can still be absorbed and moved by an extremum of the
other kind, which makes its key wrong. Two rules cover that:

- A live neighbour is never deferred; one pixel stands for it in the list.
- A zone that moves leaves its level with its live neighbours, as their *invalidation level*. A zone
  that reaches that level recalls its whole heap. It is about to absorb the mover, so that is rare.
"""

from .._core.compiling import inline, int64, uint32
from .sieve_records import (
    BOUNDARY,
    COUNT,
    DEFERRED,
    INVALIDATION,
    SEEN_BY,
    TURN,
    Words,
    allocate,
    make_room,
    read_boundary,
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
def recall(
    zone_of: Words,
    level_of: Words,
    arena: Words,
    record_of: Words,
    record: int,
    flip: int,
    pixels: Words,
) -> int:
    """Bring back the deferred pixels that may be nearest, and return the record."""
    nearest = read_boundary(zone_of, level_of, arena, record, flip, pixels, uint32(0), 0)
    if arena[record + DEFERRED]:
        nearest = max(nearest, arena[arena[record + DEFERRED] + _KEY])
    if arena[record + INVALIDATION] >= nearest:
        arena[record + INVALIDATION] = nearest = uint32(0)
    while arena[record + DEFERRED] and arena[arena[record + DEFERRED] + _KEY] >= nearest:
        node = arena[record + DEFERRED]
        count = int64(arena[record + COUNT])
        record = make_room(arena, record_of, record, count, 1)
        arena[record + BOUNDARY + count], arena[record + COUNT] = arena[node + _PIXEL], count + 1
        _meld(arena, record + DEFERRED, arena[node + _LEFT], arena[node + _RIGHT])
    return record


@inline
def raise_invalidation(
    zone_of: Words, arena: Words, record_of: Words, record: int, nearness: int
) -> None:
    """Tell a zone's live neighbours how near to them it is about to move."""
    for i in range(arena[record + COUNT]):
        neighbour = record_of[zone_of[arena[record + BOUNDARY + i]]]
        if neighbour:
            arena[neighbour + INVALIDATION] = max(arena[neighbour + INVALIDATION], uint32(nearness))


@inline
def defer(
    zone_of: Words, level_of: Words, arena: Words, record_of: Words, record: int, longest: int
) -> None:
    """Defer a list that is longer than `longest`, but for one pixel of each live neighbour."""
    if arena[record + COUNT] <= longest:
        return
    kept, flip = 0, uint32(-(int64(arena[record + TURN]) & 1))
    for i in range(arena[record + COUNT]):
        pixel = arena[record + BOUNDARY + i]
        neighbour = record_of[zone_of[pixel]]
        if not neighbour:
            node = allocate(arena, _NODE_SIZE)
            arena[node + _KEY], arena[node + _PIXEL] = level_of[zone_of[pixel]] ^ flip, pixel
            arena[node + _LEFT] = arena[node + _RIGHT] = 0
            _meld(arena, record + DEFERRED, arena[record + DEFERRED], node)
        elif arena[neighbour + SEEN_BY] != record:
            arena[neighbour + SEEN_BY] = record
            arena[record + BOUNDARY + kept] = pixel
            kept += 1
    arena[record + COUNT] = kept
    for i in range(kept):
        arena[record_of[zone_of[arena[record + BOUNDARY + i]]] + SEEN_BY] = 0
