"""The kernels of the tree of shapes; `tree.py` says how they fit together.

A *pixel* is a position in the framed image, and a *rank* is a pixel's place in the order of
levels. The *corner* of a set of pixels is its first pixel in raster order.
"""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import inline, int32, int64, kernel, lowest_bit, prefetch, uint32

Indices = NDArray[np.uint32]
Links = NDArray[np.int32]

LINK_BITS = 31
_UNSWEPT = 1 << LINK_BITS
_LOOK_AHEAD = 24
BLOCK = 1024  # pixels whose links are worked out together, within the first-level cache
_ROOT, _CORNER, _NEWEST = range(3)


@kernel
def count_keys(keys: Indices, counts: Indices) -> None:
    """Add to ``counts[k]`` how often `k` occurs."""
    for i in range(len(keys)):
        counts[keys[i]] += 1


@kernel
def rank_keys(keys: Indices, slots: Indices, order: Indices, start: int) -> None:
    """Replace each key by its rank, stably, and note in `order` whose rank that is.

    ``slots[k]`` is the next free rank for key `k`, and ``keys[0]`` is item number `start`.
    """
    for i in range(len(keys)):
        rank = slots[keys[i]]
        slots[keys[i]] = rank + 1
        keys[i] = rank
        order[rank] = start + i


@kernel
def find_links(
    ranks: Indices,
    offsets: NDArray[np.int64],
    detours: Indices,
    step: int,
    cells: Indices,
    swept: Indices,
) -> int:
    """Give each pixel's cell a bit for every neighbour that the sweep has to look at.

    Those are the neighbours swept before it, less any that a detour through swept pixels already
    joins to another. A row of `detours` is the bit to drop and the bits that make it needless.
    Most pixels are left with a single link. Returns how many have none, and start a component.
    `swept` is room for a `BLOCK`.
    """
    flip = uint32(0 if step > 0 else 0xFFFFFFFF)
    unlinked = 0
    for start in range(0, len(ranks), BLOCK):
        links = cells[start : start + BLOCK]
        swept[:] = 0
        for bit in range(min(len(offsets), LINK_BITS)):
            first = max(start, -offsets[bit])
            own, other = ranks[first:], ranks[first + offsets[bit] :]
            found, flag = swept[first - start :], uint32(1 << bit)
            for i in range(min(len(found), len(own), len(other))):
                found[i] |= flag if uint32(other[i] ^ flip) < uint32(own[i] ^ flip) else uint32(0)
        for i in range(len(links)):
            links[i] = swept[i] | _UNSWEPT
        for row in range(len(detours)):
            keep, path = ~detours[row, 0], detours[row, 1]
            for i in range(len(links)):
                links[i] &= keep if uint32(swept[i] & path) == path else uint32(0xFFFFFFFF)
        for i in range(len(links)):
            unlinked += links[i] == _UNSWEPT
    return unlinked


@inline
def _find(components: Indices, component: int) -> int:
    """Return a component's root in the union-find forest, splitting the path on the way."""
    parent = components[component, _ROOT]
    grandparent = components[parent, _ROOT]
    while grandparent != parent:
        components[component, _ROOT] = grandparent
        component, parent = parent, grandparent
        grandparent = components[parent, _ROOT]
    return parent


@inline
def _join(components: Indices, successor: Links, rank: int, one: int, other: int) -> int:
    """Unite two roots. The older stays the root, and keeps the earlier corner of the two."""
    if one != other:
        successor[components[other, _NEWEST]] = rank
        one, other = min(one, other), max(one, other)
        components[other, _ROOT] = one
        components[one, _CORNER] = min(components[one, _CORNER], components[other, _CORNER])
        components[one, _NEWEST] = rank
    return one


@kernel
def sweep(
    order: Indices,
    offsets: NDArray[np.int64],
    step: int,
    cells: Indices,
    components: Indices,
    corner: Indices,
    successor: Links,
) -> None:
    """Add the pixels in order of rank, upwards or downwards, and follow their components.

    For each rank, record the `corner` of its component at that moment, and its `successor`: the
    next rank to join that component. A cell holds its pixel's links until the pixel is swept, and
    its component afterwards.
    """
    size = len(order)
    count = 0
    for time in range(size):
        rank = uint32(time if step > 0 else size - 1 - time)
        ahead = order[uint32(min(max(rank + step * _LOOK_AHEAD, 0), size - 1))]
        prefetch(cells, ahead)
        prefetch(cells, ahead + offsets[-1])
        prefetch(cells, ahead - offsets[-1])
        pixel = order[rank]
        links = cells[pixel] - _UNSWEPT
        if links:
            own = _find(components, cells[uint32(pixel + offsets[uint32(lowest_bit(links))])])
            successor[components[own, _NEWEST]] = rank
            links &= links - 1
        else:
            own = uint32(count)
            count += 1
            components[own, _ROOT] = own
            components[own, _CORNER] = pixel
        components[own, _NEWEST] = rank
        while links:
            other = cells[uint32(pixel + offsets[uint32(lowest_bit(links))])]
            own = _join(components, successor, rank, own, _find(components, other))
            links &= links - 1
        for bit in range(LINK_BITS, len(offsets)):  # only from four dimensions on
            neighbour = pixel + offsets[bit]
            if 0 <= neighbour < size and cells[neighbour] < _UNSWEPT:
                own = _join(components, successor, rank, own, _find(components, cells[neighbour]))
        cells[pixel] = own
        corner[rank] = components[own, _CORNER] = min(components[own, _CORNER], pixel)
    successor[rank] = rank


@kernel
def find_shapes(
    bounds: Indices,
    step: int,
    corner: Indices,
    dual_corner: Indices,
    links: Links,
    shapes: Indices,
    shape: int,
) -> int:
    """List the shapes of one polarity, outer before inner, by going back over its sweep.

    A rank belongs to this polarity if its component has the later corner, and so is the inner of
    its two. Its parent is the first successor that lies around the component, not in a hole of it;
    that is, whose dual component has an earlier corner. It starts a shape if their levels differ.

    `links` comes in as the successors. For a rank of this polarity it leaves as ``~shape``, or as
    a rank of the other polarity in the same shape. The columns of `shapes`, from `shape` to the one
    returned, get each shape's corner, level and parent rank.
    """
    n_levels = len(bounds) - 1
    for time in range(n_levels):
        level = uint32(time if step < 0 else n_levels - 1 - time)
        start, count = int64(bounds[level]), int64(bounds[level + 1] - bounds[level])
        for i in range(count):
            rank = uint32(start + i if step < 0 else start + count - 1 - i)
            successor = uint32(links[rank])
            beyond = uint32(links[successor])
            parent = successor if dual_corner[successor] < corner[rank] else beyond
            is_ours = corner[rank] > dual_corner[rank]
            same_level = uint32(parent - start) < count
            inherited = links[parent]
            fused = inherited if corner[parent] > dual_corner[parent] else int32(parent)
            ours = fused if same_level else int32(~shape)
            links[rank] = ours if is_ours else int32(parent)
            column = uint32(shape)
            shapes[0, column], shapes[1, column], shapes[2, column] = corner[rank], level, parent
            shape += is_ours & (not same_level)
    return shape


@kernel
def settle_links(
    is_bright: NDArray[np.bool_], links: Links, numbers: Indices, start: int, stop: int
) -> None:
    """Follow the links of the ranks of some whole levels to their shapes.

    ``links[1]`` leaves as the number of each rank's shape.
    """
    merged, result = links[0], links[1]
    for i in range(start, stop):
        bright_link, dark_link = merged[uint32(i)], result[uint32(i)]
        merged[uint32(i)] = bright_link if is_bright[uint32(i)] else dark_link
    for i in range(start, stop):
        link = merged[uint32(i)]
        shape = merged[uint32(link if link >= 0 else i)]
        if shape >= 0:  # rare: a plateau whose ranks change polarity more than once
            while shape >= 0:
                shape = merged[shape]
            while link >= 0:
                following = merged[link]
                merged[link] = shape
                link = following
        result[uint32(i)] = numbers[uint32(~shape)]


@kernel
def look_up(keys: Indices, table: Indices, rows: NDArray[np.int64], lines: Indices) -> None:
    """Fill each line with the table's entries for the keys from its row's start on."""
    for row in range(len(rows)):
        line, line_keys = lines[row], keys[rows[row] :]
        for column in range(len(line)):
            line[column] = table[line_keys[column]]
