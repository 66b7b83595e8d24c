"""The kernels of the sieve; `sieve_records.py` describes their data.

The sieve makes no new extrema: each one grows from one in the image. So each of those is followed
as a zone that, on its turn, moves to the nearest level on its boundary list and floods what it
finds there. A zone dies when it has neighbours on both sides, or when another floods it and carries
on for both.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, int64, kernel, prefetch, uint8, uint32
from .sieve_deferral import defer, raise_invalidation, recall
from .sieve_records import (
    AREA,
    BOUNDARY,
    CAPACITY,
    COUNT,
    DEFERRED,
    LEVEL,
    OUTSIDE,
    OWNER,
    WAITING,
    ZONE,
    Words,
    allocate,
    dequeue,
    enqueue,
    extend_boundary,
    level_at,
    read_boundary,
)

Offsets = tuple[int, ...]

BELOW, ABOVE, BOTH = 1, 2, 3  # where a zone's neighbours are

# A flood pauses at twice the present scale and this, so that a speck need not fill a vast plateau.
FLOOD_MARGIN = 8


@kernel
def find_sides(cells: Words, offsets: NDArray[np.int64], sides: NDArray[np.uint8]) -> None:
    """Note where each pixel's neighbours are. All but the first pixels of a plateau get `BOTH`."""
    reach = -offsets[0]  # the longest
    for offset in offsets:
        own, other, found = cells[reach:], cells[reach + offset :], sides[reach:]
        tie = uint8(BOTH if offset < 0 else 0)
        for i in range(len(cells) - 2 * reach):
            lower, higher = other[i, LEVEL] < own[i, LEVEL], other[i, LEVEL] > own[i, LEVEL]
            side = uint8(BELOW) if lower else uint8(ABOVE) if higher else tie
            side = side if other[i, ZONE] != OUTSIDE else uint8(0)
            found[i] |= side if own[i, ZONE] != OUTSIDE else uint8(BOTH)


@kernel
def plant(
    cells: Words,
    offsets: Offsets,
    record_of: Words,
    arena: Words,
    queue: Words,
    seeds: NDArray[np.int64],
    sides: NDArray[np.uint8],
) -> None:
    """Make each seed a live zone of one pixel."""
    for seed in seeds:
        record = record_of[seed] = allocate(arena, BOUNDARY + 3 * len(offsets))
        count = 0
        for offset in offsets:
            arena[uint32(record + BOUNDARY + count)] = seed + offset
            count += cells[uint32(seed + offset), ZONE] != OUTSIDE
        arena[uint32(record + OWNER)], arena[uint32(record + AREA)] = seed, 1
        arena[uint32(record + COUNT)], arena[uint32(record + CAPACITY)] = count, 3 * len(offsets)
        enqueue(queue, arena, uint32(2 + (sides[seed] == ABOVE)), record)


@inline
def _split_boundary(arena: Words, record: int, levels: Words, level: int, stack: Words) -> int:
    """Move the boundary list's pixels at `level` onto the stack, and return their number."""
    start, count = record + BOUNDARY, int64(arena[uint32(record + COUNT)])
    kept = 0
    for i in range(count):  # writing both ways is quicker than a branch that cannot be predicted
        arena[uint32(start + kept)] = stack[uint32(i - kept)] = arena[uint32(start + i)]
        kept += levels[i] != level
    arena[uint32(record + COUNT)] = kept
    return count - kept


@kernel
def take_turns(
    cells: Words,
    offsets: Offsets,
    record_of: Words,
    arena: Words,
    queue: Words,
    turns: tuple[int, int],
    headroom: int,
    longest_boundary: int | None,
    found: Words,
    stack: Words,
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
            record = dequeue(queue, arena, uint32(turn), cells, record_of)
            zone = arena[uint32(record + OWNER)]
            if not record_of[zone]:
                continue
            if longest_boundary is not None:
                record = recall(cells, arena, record_of, record, flip, found)
            level = uint32(read_boundary(cells, arena, record, flip, found) ^ flip)
            if longest_boundary is not None:
                raise_invalidation(cells, arena, record_of, record, level ^ ~flip)
            depth = _split_boundary(arena, record, found, level, stack)
            if not depth:
                continue
            cells[zone, LEVEL] = cells[OUTSIDE, LEVEL] = level  # so the outside is on neither side

            has_boundary = (arena[uint32(record + COUNT)] | arena[uint32(record + DEFERRED)]) != 0
            below, above = has_boundary & (flip == 0), has_boundary & (flip != 0)
            area, count = int64(arena[uint32(record + AREA)]), 0
            while depth and not (below & above) and area < turn + FLOOD_MARGIN:
                depth -= 1
                pixel = stack[uint32(depth)]
                if cells[pixel, ZONE] == zone:
                    continue
                record_of[cells[pixel, ZONE]] = 0
                cells[pixel, ZONE] = zone
                area += 1
                for offset in offsets:
                    neighbour = found[uint32(count)] = stack[uint32(depth)] = uint32(pixel + offset)
                    owner = cells[neighbour, ZONE]
                    other = cells[owner, LEVEL]
                    count += other != level
                    depth += (other == level) & (owner != zone) & (owner != OUTSIDE)
                    below |= other < level
                    above |= other > level

            due = 2 * area + above
            if (below & above) or due >= len(queue):
                record_of[zone] = 0
                continue
            for i in range(depth):
                found[uint32(count + i)] = stack[i]
            record = extend_boundary(arena, record_of, record, found, count + depth)
            arena[uint32(record + AREA)] = area
            enqueue(queue, arena, uint32(due), record)
            if longest_boundary is not None:
                defer(cells, arena, record_of, record, uint32(-(due & 1)), longest_boundary)
    return turns[1]


@kernel
def paint(cells: Words, values: NDArray[Any], rows: NDArray[np.int64], lines: NDArray[Any]) -> None:
    """Write the present value of each pixel of some rows."""
    for row in range(len(rows)):
        line, start = lines[row], rows[row]
        for column in range(len(line)):
            prefetch(cells, 2 * (start + column) + 1024)
            line[column] = values[level_at(cells, uint32(start + column))]
