"""The data that the sieve's kernels share.

A framed pixel's value is ``level_of[zone_of[pixel]]``, so one write moves a whole zone. The first
zones never move: `OUTSIDE` is the frame and the missing pixels, and zone `k` has pixels of level
`k`. The others grow from seeds.

A zone that may be an extremum is *live*, and ``record_of[zone]`` is its record in ``arena``; for
any other zone it is 0. A record is a header and then the zone's *boundary list*, the pixels next to
it, some more than once. ``arena[0]`` is the first free word.

A live zone waits in ``queue`` for its *turn*: twice its area, plus 1 if it is a minimum. The
*nearness* of a level to a zone is ``level ^ flip``, where `flip` is 0 for a maximum and all ones
for a minimum.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, int64, no_unrolling, prefetch, uint32, uint64

Words = NDArray[np.uint32]
Offsets = tuple[int, ...]

OUTSIDE = 0
NO_LEVEL = 2**32 - 1  # that of the outside: above every level, but below them when read as signed

ZONE, NEXT, TURN, COUNT, CAPACITY, DEFERRED, INVALIDATION, SEEN_BY, BOUNDARY = range(9)
FIRST_RECORD = 32  # the words before it stay 0, so that "no record" reads as an empty one
CHUNK = 8  # records are whole chunks of this many words, which are copied at once

# A turn's records are dealt onto several linked lists, so that their cache misses overlap.
LANES = 16
WAITING = LANES  # the column of ``queue``, after the lists' heads, that counts them


@inline
def allocate(arena: Words, size: int) -> int:
    """Return the start of `size` free words."""
    start = arena[0]
    arena[0] = start + size
    return start


@inline
def copy_record(source: Words, record: int, count: int, arena: Words, capacity: int) -> int:
    """Copy a header and `count` pixels to a new record with room for at least `capacity`."""
    capacity = (capacity + CHUNK - 1) & -CHUNK
    copy = allocate(arena, BOUNDARY + capacity)
    for start in range(0, BOUNDARY + count, CHUNK):
        no_unrolling()
        for word in range(CHUNK):
            arena[uint64(copy + start + word)] = source[uint64(record + start + word)]
    arena[uint32(copy + CAPACITY)] = capacity
    return copy


@inline
def make_room(arena: Words, record_of: Words, record: int, count: int, more: int) -> int:
    """Return the record, moved if it has no room for `more` pixels after the first `count`."""
    if count + more > arena[uint32(record + CAPACITY)]:
        record = copy_record(arena, record, count, arena, 2 * (count + more))
        record_of[arena[uint32(record + ZONE)]] = record
    return record


@inline
def read_boundary(
    zone_of: Words,
    level_of: Words,
    arena: Words,
    record: int,
    flip: int,
    levels: Words,
    soon: int,
    reach: int,
) -> int:
    """Copy the levels on a boundary list, and return their greatest nearness.

    Meanwhile start loading the pixels within `reach` of the list of the record that is due `soon`.
    """
    count, nearness = arena[uint32(record + COUNT)], uint32(0)
    pixels, coming = arena[int64(record) + BOUNDARY :], arena[int64(soon) + BOUNDARY :]
    pace = int64(uint32(arena[uint32(soon + COUNT)] << 8) // max(count, uint32(1)))
    for i in range(int64(count)):
        no_unrolling()
        prefetch(zone_of, coming[uint32(i * pace >> 8)] - reach)
        prefetch(zone_of, coming[uint32(i * pace >> 8)] + reach)
        levels[i] = level = level_of[zone_of[pixels[i]]]
        nearness = max(nearness, uint32(level ^ flip))
    return nearness


@inline
def enqueue(queue: Words, arena: Words, record: int) -> None:
    """File a record under its turn."""
    turn = arena[uint32(record + TURN)]
    lane = uint32(queue[turn, WAITING] & (LANES - 1))
    queue[turn, WAITING] += 1
    arena[uint32(record + NEXT)] = queue[turn, lane]
    queue[turn, lane] = record


@inline
def dequeue(queue: Words, arena: Words, turn: int) -> tuple[int, int]:
    """Take the newest record of a turn. Return it, and one that is due soon, or 0."""
    queue[turn, WAITING] -= 1
    lane = uint32(queue[turn, WAITING] & (LANES - 1))
    record = queue[turn, lane]
    later = queue[turn, lane] = arena[uint32(record + NEXT)]
    likely_size = 2 * BOUNDARY + arena[uint32(record + COUNT)]
    for quarter in range(5):
        prefetch(arena, later + (quarter * likely_size >> 2))
    return record, queue[turn, uint32((lane - LANES // 4) & (LANES - 1))]
