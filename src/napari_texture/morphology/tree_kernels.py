"""The kernels of the tree of shapes; `tree.py` says how they fit together.

A *pixel* is a position in the framed image, and a *rank* is a pixel's place in the order of
levels: those of level `k` are ``range(bounds[k], bounds[k + 1])``, in raster order. The *corner* of
a set of pixels is its first pixel in raster order. A sweep goes up the levels if `step` is 1, and
down if it is -1.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import (
    choose,
    inline,
    int32,
    int64,
    kernel,
    lowest_bit,
    no_unrolling,
    prefetch,
    uint32,
)

Indices = NDArray[np.uint32]
Links = NDArray[np.int32]
Offsets = NDArray[np.int64]

LINK_BITS = 31
_FURTHER = 1 << LINK_BITS  # stands for all the neighbours that have no bit
BLOCK = 1024  # pixels whose links are worked out together, within the first-level cache
_LOOK_AHEAD = 24
_LINE = 16  # entries in a cache line


@kernel
def count_keys(keys: Indices, counts: Indices) -> None:
    """Add to ``counts[k]`` how often `k` occurs."""
    for i in range(len(keys)):
        counts[keys[i]] += 1


@kernel
def counts_to_slots(counts: Indices) -> int:
    """Replace each count by the sum of those before it, and return the sum of all."""
    total = 0
    for i in range(len(counts)):
        counts[i], total = total, total + counts[i]
    return total


@kernel
def rank_keys(keys: Indices, slots: Indices, order: Indices | None, start: int) -> None:
    """Replace each key by its rank, stably, and note in any `order` whose rank that is.

    ``slots[k]`` is the next free rank for key `k`, and ``keys[0]`` is item number `start`.
    """
    for i in range(len(keys)):
        rank = slots[keys[i]]
        slots[keys[i]] = rank + 1
        keys[i] = rank
        if order is not None:
            prefetch(order, rank + _LINE)
            order[rank] = start + i


@inline
def _link_block(
    ranks: Indices,
    start: int,
    offsets: Offsets,
    detours: Indices,
    step: int,
    swept: Indices,
    links: Indices,
) -> None:
    """Give each pixel of a block a *link*, a bit, for every neighbour that it has to be joined to.

    Those are the neighbours swept before it, less any that a detour through swept pixels already
    joins to an earlier one. A row of `detours` is the bit to drop and the bits of the detour.
    """
    flip = uint32(0 if step > 0 else 0xFFFFFFFF)
    swept[:] = 0
    for bit in range(min(len(offsets), LINK_BITS)):
        first = max(start, -offsets[bit])
        own, other = ranks[first:], ranks[first + offsets[bit] :]
        found, flag = swept[first - start :], uint32(1 << bit)
        for i in range(min(len(found), len(own), len(other))):
            found[i] |= flag if uint32(other[i] ^ flip) < uint32(own[i] ^ flip) else uint32(0)
    for i in range(len(links)):
        links[i] = swept[i]
    for row in range(len(detours)):
        keep, path = ~detours[row, 0], detours[row, 1]
        for i in range(len(links)):
            links[i] &= keep if uint32(swept[i] & path) == path else uint32(0xFFFFFFFF)


@inline
def _first_offset(offsets: Offsets, links: int) -> int:
    """Return the offset of the first of some links, or any offset if there is none."""
    return offsets[lowest_bit(uint32(links | (links == 0)))]


@kernel
def find_links(
    ranks: Indices,
    offsets: Offsets,
    detours: Indices,
    step: int,
    basins: Links,
    other_links: Indices,
    scratch: Indices,
) -> int:
    """Point each pixel along its first link, note its rank's others, and count the basins.

    A pixel without a link starts a basin, and gets ``~basin``. Any other is connected to all the
    pixels on its path from the moment that it is swept. Only the few with several links, the
    saddles, can join components. `scratch` is room for two rows of a `BLOCK`.
    """
    further = uint32(_FURTHER if len(offsets) > LINK_BITS else 0)
    count = 0
    for start in range(0, len(ranks), BLOCK):
        links = scratch[1][: len(ranks) - start]
        _link_block(ranks, start, offsets, detours, step, scratch[0], links)
        own_ranks, own_basins = ranks[start:], basins[start:]
        for i in range(len(links)):
            rank, bits = own_ranks[i], links[i]
            prefetch(other_links, rank + _LINE)
            other_links[rank] = bits & (bits - 1) | further
            own_basins[i] = choose(bits != 0, start + i + _first_offset(offsets, bits), ~count)
            count += bits == 0
        for i in range(len(links)):  # skip over earlier pixels
            own_basins[i] = basins[min(uint32(own_basins[i]), uint32(start + i))]
    return count


@kernel
def find_basins(ranks: Indices, basins: Links, basin_of_rank: Indices) -> None:
    """Follow each pixel's pointer to the end, and leave ``~basin`` in its place.

    A pointer only ever moves along its path. The backward pass leaves few paths unfinished.
    """
    for pixel in range(len(basins) - 1, -1, -1):
        link = basins[uint32(pixel)]
        basins[uint32(pixel)] = basins[uint32(choose(link >= 0, link, pixel))]
    for pixel in range(len(basins)):
        link = basins[pixel]
        end = basins[uint32(choose(link >= 0, link, pixel))]
        if end >= 0:
            while end >= 0:
                end = basins[uint32(end)]
            while link >= 0:
                basins[uint32(link)], link = end, basins[uint32(link)]
        basins[pixel] = end
        prefetch(basin_of_rank, ranks[pixel] + _LINE)
        basin_of_rank[ranks[pixel]] = ~end


@inline
def _find(forest: Indices, basin: int) -> int:
    """Return a basin's root in the union-find forest, halving the path on the way."""
    root = forest[forest[basin]]
    while forest[root] != root:
        grandparent = forest[root] = forest[forest[root]]
        root = grandparent
    forest[basin] = root
    return root


@inline
def _join(forest: Indices, states: Links, saddle: int, one: int, other: int) -> int:
    """Unite two roots, which may be the same, and return the one with the earlier corner."""
    corner, other_corner = states[one], states[other]
    kept = choose(corner <= other_corner, one, other)
    lost = uint32(one ^ other ^ kept)
    forest[lost], states[lost] = kept, ~saddle
    states[kept] = min(corner, other_corner)
    return kept


@kernel
def sweep(
    bounds: Indices,
    step: int,
    order: Indices,
    ranks: Indices,
    offsets: Offsets,
    basins: Links,
    forest: Indices,
    states: Links,
    component: Indices,
    corner: Indices,
    saddles: Indices,
) -> None:
    """Add the levels in turn, and record the `component` of each rank and its `corner`.

    These come in as the rank's basin and its other links. A component is a set of basins, named by
    its root in `forest`, whose state is its corner. Of two that join, the one with the earlier
    corner is not in a hole of the other, and keeps its name. The other's state becomes ``~saddle``,
    a rank in the smallest shape around it. `saddles` is room for a level.
    """
    for basin in range(len(forest)):
        forest[basin], states[basin] = basin, len(order)
    n_levels = len(bounds) - 1
    for time in range(n_levels):
        level = uint32(time if step > 0 else n_levels - 1 - time)
        start, stop = int64(bounds[level]), int64(bounds[level + 1])
        soon = uint32(min(max(start + step * _LOOK_AHEAD, 0), len(order) - 1))  # for tiny levels
        prefetch(forest, component[soon])
        prefetch(basins, order[soon] + _first_offset(offsets, corner[soon]))
        count = 0
        for rank in range(start, stop):
            no_unrolling()
            saddles[uint32(count)] = rank
            count += corner[uint32(rank)] != 0
        for i in range(count):
            soon = saddles[uint32(min(i + _LOOK_AHEAD, count - 1))]
            prefetch(basins, order[soon] + _first_offset(offsets, corner[soon]))
            prefetch(forest, component[soon])
            prefetch(states, component[soon])
            saddle = saddles[i]
            pixel, links = order[saddle], uint32(corner[saddle] & ~_FURTHER)
            own = _find(forest, component[saddle])
            while links:
                other = uint32(~basins[uint32(pixel + _first_offset(offsets, links))])
                own = _join(forest, states, saddle, own, _find(forest, other))
                links = uint32(links & (links - 1))
            for bit in range(LINK_BITS, len(offsets)):  # only from four dimensions on
                neighbour = pixel + offsets[bit]
                if 0 <= neighbour < len(ranks) and (int64(ranks[neighbour]) - saddle) * step < 0:
                    other = uint32(~basins[neighbour])
                    own = _join(forest, states, saddle, own, _find(forest, other))
        # In raster order, a component's first pixel of the level settles its corner.
        for i in range(start, stop):
            rank = uint32(i)
            prefetch(forest, component[uint32(min(i + _LOOK_AHEAD, stop - 1))])
            own = component[rank] = _find(forest, component[rank])
            corner[rank] = states[own] = min(uint32(states[own]), order[rank])


@kernel
def find_shapes(
    bounds: Indices,
    step: int,
    corner: Indices,
    dual_corner: Indices,
    component: Indices,
    states: Links,
    shape_of_rank: Indices,
    shapes: Indices,
    shape: int,
    ours: Indices,
) -> int:
    """List the shapes of one polarity, outer before inner, by going back over its sweep.

    A rank is of this polarity if its component has the later corner, and so is the inner of its
    two. Such a component is a shape at that level. Its state is always the smallest shape so far
    that holds it, or a ``~saddle`` in that shape: so the state is the next shape's parent.

    The columns of `shapes`, from `shape` to the one returned, get each shape's corner, level and
    parent. Only this polarity's entries of `component` and `shape_of_rank` are touched. `ours` is
    room for a level.
    """
    corners, levels, parents = shapes[0], shapes[1], shapes[2]
    takes_root = int64(step < 0)  # only the root's ranks have equal corners, which are 0
    n_levels = len(bounds) - 1
    for time in range(n_levels):
        level = uint32(time if step < 0 else n_levels - 1 - time)
        count, first = 0, shape
        for i in range(int64(bounds[level]), int64(bounds[level + 1])):
            no_unrolling()
            ours[uint32(count)] = rank = uint32(i)
            count += corner[rank] + takes_root > dual_corner[rank]
        for i in range(count):
            no_unrolling()
            prefetch(states, component[ours[uint32(min(i + _LOOK_AHEAD, count - 1))]])
            rank = ours[i]
            own, own_corner = component[rank], corner[rank]
            parent = states[own]
            is_new = (parent < first) & (own_corner != 0)
            shape_of_rank[rank] = states[own] = choose(is_new, shape, parent)
            column = uint32(shape)
            corners[column], levels[column], parents[column] = own_corner, level, parent
            shape += is_new
    return shape


@kernel
def list_shapes(
    shapes: Indices, start: int, stop: int, shape_of_rank: Indices, parent: Links, code: Indices
) -> None:
    """Put the parents and levels of some `shapes` in order of the numbers in their first row."""
    numbers, levels, parents = shapes[0], shapes[1], shapes[2]
    for i in range(start, stop):
        shape = uint32(i)
        around = int32(parents[shape])
        around = choose(around >= 0, around, shape_of_rank[uint32(max(~around, 0))])
        parent[numbers[shape]], code[numbers[shape]] = numbers[uint32(around)], levels[shape]
