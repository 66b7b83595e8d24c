"""The data that the sieve's kernels share.

``cells`` has a row for each framed pixel. A pixel's value is the ``LEVEL`` in the row that its
``ZONE`` names, so one write moves a whole zone. Each pixel starts as a zone of its own; the frame
and the missing pixels are the zone `OUTSIDE`.

A zone that may be an extremum is *live*, and ``record_of[zone]`` is its record in ``arena``; for
any other zone it is 0. A record is a header and then the zone's *boundary list*, the pixels next to
it, some more than once. ``arena[0]`` is the first free word.

A live zone waits in ``queue`` for its *turn*: twice its area, plus 1 if it is a minimum. The
*nearness* of a level to a zone is ``level ^ flip``, where `flip` is 0 for a maximum and all ones
for a minimum.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, int64, prefetch, uint32

Words = NDArray[np.uint32]

ZONE, LEVEL = range(2)
OUTSIDE = 0

OWNER, NEXT, AREA, COUNT, CAPACITY, DEFERRED, INVALIDATION, SEEN_BY, BOUNDARY = range(9)
FIRST_RECORD = 32  # the words before it stay 0, so that "no record" reads as an empty one

# A turn's records are dealt onto several linked lists, so that their cache misses overlap.
LANES = 8
WAITING = LANES  # the column of ``queue``, after the lists' heads, that counts them


@inline
def allocate(arena: Words, size: int) -> int:
    """Return the start of `size` fresh words, all 0."""
    start = arena[0]
    arena[0] = start + size
    return start


@inline
def level_at(cells: Words, pixel: int) -> int:
    """Return a pixel's present level."""
    return cells[cells[pixel, ZONE], LEVEL]


@inline
def read_boundary(cells: Words, arena: Words, record: int, flip: int, levels: Words) -> int:
    """Copy the levels on a boundary list, and return their greatest nearness."""
    nearness = uint32(0)
    for i in range(int64(arena[uint32(record + COUNT)])):
        levels[i] = level = level_at(cells, arena[uint32(record + BOUNDARY + i)])
        nearness = max(nearness, uint32(level ^ flip))
    return nearness


@inline
def extend_boundary(arena: Words, record_of: Words, record: int, pixels: Words, count: int) -> int:
    """Append the first `count` pixels, and return the record, which may have moved."""
    used = arena[uint32(record + COUNT)]
    if used + count > arena[uint32(record + CAPACITY)]:
        capacity = 2 * (used + count)
        moved = allocate(arena, BOUNDARY + capacity)
        for i in range(BOUNDARY + used):
            arena[uint32(moved + i)] = arena[uint32(record + i)]
        record = record_of[arena[uint32(moved + OWNER)]] = moved
        arena[uint32(record + CAPACITY)] = capacity
    for i in range(count):
        arena[uint32(record + BOUNDARY + used + i)] = pixels[i]
    arena[uint32(record + COUNT)] = used + count
    return record


@inline
def enqueue(queue: Words, arena: Words, turn: int, record: int) -> None:
    """File a record under a turn."""
    lane = uint32(queue[turn, WAITING] & (LANES - 1))
    queue[turn, WAITING] += 1
    arena[uint32(record + NEXT)] = queue[turn, lane]
    queue[turn, lane] = record


@inline
def dequeue(queue: Words, arena: Words, turn: int, cells: Words, record_of: Words) -> int:
    """Take the newest record of a turn, and start loading what the next few will need."""
    queue[turn, WAITING] -= 1
    lane = uint32(queue[turn, WAITING] & (LANES - 1))
    record = queue[turn, lane]
    later = queue[turn, lane] = arena[uint32(record + NEXT)]
    for word in (0, 16, 32):
        prefetch(arena, later + word)
    soon = queue[turn, uint32((lane - 3) & (LANES - 1))]
    prefetch(record_of, arena[uint32(soon + OWNER)])
    for eighth in range(8):
        pixel = arena[uint32(soon + BOUNDARY + (eighth * arena[uint32(soon + COUNT)] >> 3))]
        prefetch(cells, 2 * pixel)
    return record
