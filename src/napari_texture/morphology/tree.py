"""The tree of shapes: an image as the nesting of its level lines.

A *shape* is a connected component of an upper or lower level set, with its holes filled. Two shapes
are disjoint or nested, so they form a tree, the topographic map, from which the image can be
rebuilt and which no increasing change of contrast alters [1]_. Its shapes describe textures [2]_,
outline particles, and can be removed without moving an edge.

It is built on the pixel grid itself, without interpolation:

1. Sort the pixels by level, breaking ties by position.
2. Sweep downwards and upwards, following the components of ``u >= t`` and of ``u <= t``. The pixels
   are first grouped into basins, as for a watershed, so that only saddles need a union-find.
3. Each pixel now has a bright and a dark component. With their holes filled one lies in the other,
   and the inner one is the pixel's smallest shape. Filling holes does not change a set's first
   pixel in raster order, its *corner*, so the inner one is the one with the later corner. A shape's
   parent is the next shape of its own sweep, or the smallest shape of the saddle that ends it, so
   the two sweeps' trees never need merging.
4. Number the shapes by corner.

Steps 2 and 3 run on a thread a polarity.

References
----------
.. [1] Monasse and Guichard (2000), Fast computation of a contrast invariant image representation.
   IEEE Transactions on Image Processing 9, 860-872.
.. [2] Xia, Delon and Gousseau (2010), Shape-based invariant texture indexing. International Journal
   of Computer Vision.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import UNSTATED, ChannelAxis, Image, prepare
from .._core.memory import require_memory
from .._core.threads import limit_threads, spans, thread_map
from . import tree_kernels as kernels
from .accumulate import Parents, nearest_kept, prune
from .framing import FramedGrid, encode_levels, framed_grid, take
from .tree_kernels import Indices, Links

_BYTES_PER_PIXEL = 48
_BYTES_PER_LEVEL = 24
_BRIGHT, _DARK = 0, 1
_STEP = {_BRIGHT: -1, _DARK: 1}  # bright shapes grow as the sweep goes down


@dataclass(frozen=True, eq=False)
class ShapeTree:
    """The shapes of an image and how they nest. Shape 0 is the root, the whole image.

    Attributes
    ----------
    parent : ndarray of int32
        The smallest shape around each shape. ``parent[i] < i``, and ``parent[0] == 0``.
    level : ndarray
        Each shape's grey level, in the image's dtype.
    bright : ndarray of bool
        Whether each shape is brighter than its parent. False for the root.
    smallest_shape : ndarray of int32
        For each pixel, the smallest shape that holds it: ``level[smallest_shape]`` is the image.
    valid : ndarray of bool or None
        False for NaN and masked pixels, which belong to the root and count in no measurement.
        None if there are none.
    """

    parent: NDArray[np.int32]
    level: NDArray[Any]
    bright: NDArray[np.bool_]
    smallest_shape: NDArray[np.int32]
    valid: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.parent)


def tree_of_shapes(
    image: ArrayLike | Image,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
) -> ShapeTree:
    """Decompose an image into nested bright and dark shapes.

    A bright shape is a fully connected component of ``image >= t``, a dark shape a face-connected
    component of ``image <= t``, each with its holes filled. The image lies in a frame at the lower
    median of its border, and the components that hold the frame are the root.

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, in any number of dimensions. A signal counts as one row.
    channel_axis, rgb, channel : optional
        As for `prepare`. Of several channels, the brightness is used.
    mask : array_like, optional
        Pixels where it is 0 are, like NaN pixels, outside the image and at the frame's level.

    Returns
    -------
    ShapeTree

    Examples
    --------
    >>> tree = tree_of_shapes([[0, 0, 0, 0, 0],
    ...                        [0, 7, 7, 7, 0],
    ...                        [0, 7, 2, 7, 0],
    ...                        [0, 7, 7, 7, 0],
    ...                        [0, 0, 0, 0, 0]])
    >>> tree.parent.tolist(), tree.level.tolist(), tree.bright.tolist()
    ([0, 0, 1], [0, 7, 2], [False, True, False])
    """
    return framed_tree(
        prepare(image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask)
    )


def framed_tree(checked: Image, frame: float | None = None) -> ShapeTree:
    """Return the tree of an image in a `frame` of a given level, such as a larger image has."""
    grid = framed_grid((1,) * (2 - len(checked.shape)) + checked.shape)
    valid = None if checked.valid is None else checked.valid.reshape(grid.shape)
    most_levels = min(grid.size, 256**checked.channels.itemsize)
    need = _BYTES_PER_PIXEL * grid.size + _BYTES_PER_LEVEL * most_levels
    require_memory(need, "The tree of shapes")
    values, codes = encode_levels(checked.grey.reshape(grid.shape))
    if frame is None:
        frame_code = int(border_median(codes, valid))
    else:
        frame_code = int(np.searchsorted(values[:-1], frame))
    with limit_threads(len(spans(grid.size, cost=2))):
        parent, code, smallest_shape = _build(grid, codes, valid, len(values), frame_code)
        if valid is not None:
            parent, code, smallest_shape = _drop_missing(parent, code, smallest_shape, valid)
        level, bright = take(values, code), code > take(code, parent)
    return ShapeTree(parent, level, bright, smallest_shape.reshape(checked.shape), checked.valid)


def _build(
    grid: FramedGrid,
    codes: NDArray[Any],
    valid: NDArray[np.bool_] | None,
    n_codes: int,
    frame_code: int,
) -> tuple[Parents, Indices, NDArray[np.int32]]:
    """Return each shape's parent and level code, and each pixel's smallest shape."""
    # One block, whose rows are used again by later steps: fresh memory is slow to touch.
    work = np.empty((8, grid.size), np.uint32)
    ranks, order, basins, shapes = work[0], work[1], work[2:4].view(np.int32), work[1:4]
    corners, components = work[4:6], work[6:]
    shape_of_rank, number_of_rank = work[6], work[7]

    grid.inside(ranks)[...] = codes
    grid.set_frame(ranks, frame_code)
    if valid is not None:
        grid.inside(ranks)[~valid] = frame_code
    bounds = _sort(ranks, n_codes, order)
    level_room = np.empty((2, (bounds[1:] - bounds[:-1]).max()), np.uint32)

    def sweep(side: int) -> Links:
        (offsets, detours), step = _neighbourhood(grid, diagonal=side == _BRIGHT), _STEP[side]
        basin, component, corner = basins[side], components[side], corners[side]
        scratch = np.empty((2, kernels.BLOCK), np.uint32)
        count = kernels.find_links(ranks, offsets, detours, step, basin, corner, scratch)
        kernels.find_basins(ranks, basin, component)
        forest, states = np.empty(count, np.uint32), np.empty(count, np.int32)
        kernels.sweep(
            bounds, step, order, ranks, offsets, basin, forest, states, component, corner,
            level_room[side],
        )  # fmt: skip
        return states

    def find_shapes(side: int) -> slice:
        corner, dual = corners[side], corners[1 - side]
        # The dark shapes' columns start past the most that the bright ones can fill.
        first = 1 if side == _BRIGHT else 2 + int(np.count_nonzero(dual > corner))
        stop = kernels.find_shapes(
            bounds, _STEP[side], corner, dual, components[side], states[side], shape_of_rank,
            shapes, first, level_room[side],
        )  # fmt: skip
        return slice(0 if side == _BRIGHT else first, stop)

    states = thread_map(sweep, (_BRIGHT, _DARK))
    shapes[:, 0] = 0, frame_code, 0  # the root
    runs = thread_map(find_shapes, (_BRIGHT, _DARK))
    numbers = shapes[0]
    count = _number_by_corner(numbers, runs, slots=corners[0])

    parent, code = np.empty(count, np.int32), np.empty(count, np.uint32)
    thread_map(
        lambda run: kernels.list_shapes(shapes, run.start, run.stop, shape_of_rank, parent, code),
        runs,
    )
    smallest_shape = np.empty(grid.shape, np.int32)
    grid.fill(take(numbers, shape_of_rank, out=number_of_rank), ranks, out=smallest_shape)
    return parent, code, smallest_shape


def _number_by_corner(corners: Indices, runs: list[slice], slots: Indices) -> int:
    """Replace the shapes' corners by their numbers, and return how many there are.

    Shapes with one corner are in one run and are listed outer first, so a stable sort puts parents
    before children. It also keeps neighbours close, which speeds up all later passes.
    """
    slots[:] = 0
    thread_map(lambda run: kernels.count_keys(corners[run], slots), runs)
    count = kernels.counts_to_slots(slots)
    thread_map(lambda run: kernels.rank_keys(corners[run], slots, None, 0), runs)
    return count


def _sort(keys: Indices, n_keys: int, order: Indices) -> Indices:
    """Replace keys by their stable ranks, fill `order`, and return where each key's ranks start."""
    parts = spans(len(keys)) if n_keys < len(keys) // 16 else [slice(0, len(keys))]
    counts = np.zeros((len(parts), n_keys + 1), np.uint32)
    thread_map(lambda i: kernels.count_keys(keys[parts[i]], counts[i]), range(len(parts)))
    starts = counts.T.ravel()
    kernels.counts_to_slots(starts)
    slots = starts.reshape(-1, len(parts)).T.copy()
    thread_map(
        lambda i: kernels.rank_keys(keys[parts[i]], slots[i], order, parts[i].start),
        range(len(parts)),
    )
    return np.ascontiguousarray(starts[:: len(parts)])


@lru_cache(maxsize=16)
def _neighbourhood(grid: FramedGrid, diagonal: bool) -> tuple[kernels.Offsets, Indices]:
    moves, detours = _moves_and_detours(len(grid.shape), diagonal)
    return moves @ grid.strides, detours


@cache
def _moves_and_detours(ndim: int, diagonal: bool) -> tuple[NDArray[np.int64], Indices]:
    """Return the moves to a pixel's neighbours, and the detours that make a link needless.

    A detour is the link's bit, and the bits of a path from it to a neighbour with an earlier bit.
    """
    moves = [move[::-1] for move in product((0, -1, 1), repeat=ndim) if any(move)]
    moves = [move for move in moves if diagonal or np.count_nonzero(move) == 1]
    moves.sort(key=np.count_nonzero)
    paths, detours = {}, []
    for earlier, later in combinations(range(min(len(moves), kernels.LINK_BITS)), 2):
        between = tuple(np.add(moves[earlier], moves[later]))
        if diagonal and np.abs(np.subtract(moves[earlier], moves[later])).max() == 1:
            paths[earlier, later] = 1 << earlier | 1 << later
        elif not diagonal and any(between) and len(moves) < kernels.LINK_BITS:
            # Two faces are joined by the diagonal pixel, which is itself never a link.
            paths[earlier, later] = 1 << earlier | 1 << later | 1 << len(moves)
            detours.append((1 << len(moves), 0))
            moves.append(between)
    detours += [(1 << later, path) for (_, later), path in paths.items()]
    for back, side in product(range(0, 2 * ndim, 2), range(2 * ndim)):
        if (back, side) in paths and (back + 1, side) in paths:  # round to the opposite face
            detours.append((1 << back + 1, paths[back, side] | paths[back + 1, side]))
    return np.array(moves), np.array(detours, np.uint32).reshape(-1, 2)


def border_median(values: NDArray[Any], valid: NDArray[np.bool_] | None) -> Any:
    """Return the lower median of the pixels that have a face towards the outside."""
    if valid is None:
        faces = []
        for axis, length in enumerate(values.shape):
            faces.append(values[(slice(1, -1),) * axis + (slice(None, None, length - 1 or 1),)])
        border = np.concatenate(faces, axis=None)
    else:
        border = values[valid & ~ndimage.binary_erosion(valid)]
    middle = (border.size - 1) // 2
    return np.partition(border, middle)[middle] if border.size else values.flat[0]


def _drop_missing(
    parent: Parents,
    code: Indices,
    smallest_shape: NDArray[np.int32],
    valid: NDArray[np.bool_],
) -> tuple[Parents, Indices, NDArray[np.int32]]:
    """Give the missing pixels to the root, and remove the shapes that only they made."""
    smallest_shape[~valid] = 0
    keep = np.zeros(len(parent), bool)
    keep[0] = keep[smallest_shape] = True
    # A shape whose parent has gone may be level with the next one, and is then a part of that.
    keep &= code != code[nearest_kept(parent, keep)[parent]]
    keep[0] = True
    parent, number = prune(parent, keep)
    return parent, code[keep], number[smallest_shape]
