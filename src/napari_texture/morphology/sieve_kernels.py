"""The kernels of the sieve; `sieve_records.py` describes their data.

The sieve makes no new extrema: each one grows from one in the image. So each of those is followed
as a zone that, on its turn, moves to the nearest level on its boundary list and floods what it
finds there. A zone dies when it has neighbours on both sides, or when another floods it and carries
on for both.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import choose, inline, int32, int64, kernel, no_unrolling, prefetch, uint32
from .sieve_deferral import defer, raise_invalidation, recall
from .sieve_records import (
    BOUNDARY,
    CAPACITY,
    COUNT,
    DEFERRED,
    NO_LEVEL,
    TURN,
    WAITING,
    ZONE,
    Offsets,
    Words,
    allocate,
    copy_record,
    dequeue,
    enqueue,
    make_room,
    read_boundary,
)

# A flood pauses at twice the present scale and this, so that a speck need not fill a vast plateau.
FLOOD_MARGIN = 8
_LOOK_AHEAD = 16


@kernel
def plant(
    seeds: NDArray[np.int64], capacity: int, record_of: Words, arena: Words, queue: Words
) -> None:
    """Make each of the last zones a live one with no pixel yet, and a seed on its boundary list."""
    for i in range(len(seeds)):
        zone = uint32(len(record_of) - len(seeds) + i)
        record = record_of[zone] = allocate(arena, BOUNDARY + capacity)
        words = arena[record:]
        for word in range(BOUNDARY):
            words[word] = 0
        words[ZONE], words[COUNT], words[CAPACITY], words[BOUNDARY] = zone, 1, capacity, seeds[i]
        enqueue(queue, arena, record)


@inline
def _split_boundary(arena: Words, record: int, levels: Words, level: int, front: Words) -> int:
    """Move the boundary list's pixels at `level` to `front`, and return their number."""
    pixels, count = arena[int64(record) + BOUNDARY :], int64(arena[uint32(record + COUNT)])
    kept = 0
    for i in range(count):  # writing both ways is quicker than a branch that cannot be predicted
        no_unrolling()
        pixels[uint32(kept)] = front[uint32(i - kept)] = pixels[i]
        kept += levels[i] != level
    arena[uint32(record + COUNT)] = kept
    return count - kept


@inline
def _flood(
    zone_of: Words,
    offsets: Offsets,
    level_of: Words,
    record_of: Words,
    arena: Words,
    record: int,
    level: int,
    front: Words,
    tail: int,
) -> int:
    """Move a zone to `level`, and flood that from ``front[:tail]``. Return its record, or 0.

    The zone's neighbours so far are `count` in its list and any `deferred`, of which `below` are
    lower. The flood stops as soon as they are on both sides.
    """
    zone, turn = arena[uint32(record + ZONE)], int64(arena[uint32(record + TURN)])
    count = int64(arena[uint32(record + COUNT)])
    deferred = int64(arena[uint32(record + DEFERRED)] != 0)
    below = (count + deferred) * (1 - (turn & 1))
    area, head = turn >> 1, 0
    level_of[zone] = NO_LEVEL  # so that, like the outside, it is neither flooded nor listed
    while head < tail and not 0 < below < count + deferred and area < turn + FLOOD_MARGIN:
        no_unrolling()
        pixel = front[uint32(head)]
        head += 1
        if zone_of[pixel] == zone:
            continue
        record_of[zone_of[pixel]] = 0
        zone_of[pixel] = zone
        area += 1
        record = make_room(arena, record_of, record, count, len(offsets))
        for offset in offsets:
            neighbour = uint32(pixel + offset)
            prefetch(zone_of, neighbour + offset)
            other = level_of[zone_of[neighbour]]
            arena[uint32(record + BOUNDARY + count)] = front[uint32(tail)] = neighbour
            tail += other == level
            below += other < level
            count += int64(other < level) + (int32(other) > int32(level))
    level_of[zone] = level
    if 0 < below < count + deferred:
        return uint32(0)

    arena[uint32(record + TURN)] = 2 * area + (below < count + deferred)
    if head < tail:
        record = make_room(arena, record_of, record, count, tail - head)
        for i in range(head, tail):
            no_unrolling()
            arena[uint32(record + BOUNDARY + count)] = front[uint32(i)]
            count += 1
    arena[uint32(record + COUNT)] = count
    return record


@kernel
def take_turns(
    zone_of: Words,
    offsets: Offsets,
    level_of: Words,
    record_of: Words,
    arena: Words,
    queue: Words,
    turns: tuple[int, int],
    headroom: int,
    longest_boundary: int | None,
    found: Words,
    front: Words,
) -> int:
    """Level the extrema of a range of turns, and return the first turn not finished.

    It stops early if fewer than `headroom` words of the arena are free. A record's area is never
    more than its zone's true one, so no turn comes late. If it is less, the rest of the zone is on
    the boundary list at the zone's own level: the move is then no move, and the flood catches up.
    """
    for turn in range(*turns):
        flip = uint32(-(turn & 1))
        while queue[uint32(turn), WAITING]:
            if arena[0] + headroom > len(arena):
                return turn
            record, soon = dequeue(queue, arena, uint32(turn))
            prefetch(record_of, arena[uint32(soon + ZONE)])
            prefetch(level_of, arena[uint32(soon + ZONE)])
            zone = arena[uint32(record + ZONE)]
            if not record_of[zone]:
                continue
            if longest_boundary is not None:
                record = recall(zone_of, level_of, arena, record_of, record, flip, found)
            nearest = read_boundary(zone_of, level_of, arena, record, flip, found, soon, offsets[0])
            if longest_boundary is not None:
                raise_invalidation(zone_of, arena, record_of, record, ~nearest)
            level = uint32(nearest ^ flip)
            tail = _split_boundary(arena, record, found, level, front)
            if tail:
                record = _flood(
                    zone_of, offsets, level_of, record_of, arena, record, level, front, tail
                )
            if not (tail and record and arena[uint32(record + TURN)] < len(queue)):
                record_of[zone] = 0
                continue
            enqueue(queue, arena, record)
            if longest_boundary is not None:
                defer(zone_of, level_of, arena, record_of, record, longest_boundary)
    return turns[1]


@kernel
def renumber(level_of: Words, record_of: Words, first: int, number_of: Words) -> int:
    """Close up the live zones from `first` on, and return the number of zones that are left.

    `number_of` gets each zone's new number. A dead one joins the zone of its level.
    """
    count = first
    for i in range(first, len(level_of)):
        level, record = level_of[uint32(i)], record_of[uint32(i)]
        level_of[uint32(count)], record_of[uint32(count)] = level, record
        number_of[uint32(i)] = choose(record != 0, count, level)
        count += record != 0
    return count


@kernel
def move_records(record_of: Words, first: int, source: Words, arena: Words, queue: Words) -> None:
    """Copy the records of the zones from `first` on to an empty arena, and an empty queue.

    They take no more room than they did. None may have a deferred heap.
    """
    for i in range(first, len(record_of)):
        soon = record_of[uint32(min(i + _LOOK_AHEAD, len(record_of) - 1))]
        prefetch(source, soon)
        prefetch(source, soon + 2 * BOUNDARY)
        old = record_of[uint32(i)]
        count, capacity = source[uint32(old + COUNT)], source[uint32(old + CAPACITY)]
        record = record_of[uint32(i)] = copy_record(
            source, old, int64(count), arena, int64(capacity)
        )
        arena[uint32(record + ZONE)] = i
        enqueue(queue, arena, record)
