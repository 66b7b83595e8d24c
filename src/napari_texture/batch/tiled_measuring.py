"""The table of `measure_classes` for an image beyond memory, from the sums of its tiles.

Areas, counts and boundary lengths are exact. Distances past a tile's margin come from a sample.
A particle belongs to the tile that has its centre, and is lost if it reaches past the margin.
"""

import math
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, spatial

from ..inputs import Image, prepare
from ..measurement import Edges, granulometry
from ..measurement.orientation import Gradients, orientation_columns
from ..measurement.pieces import Pieces, room_beyond
from ..measurement.sizes import size_columns
from ..progress import Progress
from .running import Workers, reserve_memory
from .stacks import Stack
from .tiled_bands import band_widths, sum_parts
from .tiles import Tile, cut_tiles, tile_shape

BYTES_PER_PIXEL = 200
_MARGINS = {2: 192, 3: 24}  # by the number of axes, in the shortest side of a pixel
_DEEP_STRIDE = 251  # one in so many of the pixels far from a boundary is measured
_SAMPLE_SIDES, _SAMPLES_PER_AXIS, _SAMPLE_GAP = {2: 256, 3: 24}, 6, 4
_CELL = 4  # one boundary pixel is kept in each cell this wide


class _Sums(NamedTuple):
    """What a tile adds. Pieces have the tile's own numbers; positions are in the whole image."""

    totals: pd.DataFrame  # a row a label
    pieces: NDArray[Any]  # each piece's label
    shared: NDArray[np.int64]  # pixels that a neighbour has too: rows of flat index and piece
    parts: pd.DataFrame  # a row for each piece that may be part of a band
    boundary: NDArray[np.float32]  # rows of a position and its own small depth
    deep: pd.DataFrame  # positions, with their "piece" and "weight"
    particles: pd.DataFrame | None


def measure_in_tiles(
    labels: Stack,
    images: Stack | None,
    number: int,
    names: Mapping[int, str],
    side: int,
    workers: Workers,
    progress: Progress,
) -> pd.DataFrame:
    """Measure the classes of one of a stack's images, in tiles about `side` pixels wide."""
    spacing = np.array(labels.spacing)
    margin = margin_of(labels)
    reach = float((np.multiply(margin, spacing)).min() - spacing.max())
    tiles = cut_tiles(labels, tile_shape(labels, side), margin)
    tiles = [tile for tile in tiles if tile.image == number]
    edges = _common_edges(images, number) if images else None
    sums = workers.map(partial(_sum_tile, labels, images, edges, reach), tiles, progress)

    totals = pd.concat([tile.totals for tile in sums]).groupby("label").sum()
    totals = totals.reindex(sorted({0, *totals.index, *names}), fill_value=0)
    label, numbers = _join_pieces(sums)
    further = _further_widths(sums, numbers, spacing, labels.shape)
    further = further.groupby(label.loc[further.index].to_numpy()).sum()
    widths = 4 * totals["depth"] + further.reindex(totals.index, fill_value=0)
    columns = {
        "label": totals.index,
        "class": [names.get(label, str(label)) for label in totals.index],
        "area": totals["pixels"] * spacing.prod(),
        "area_fraction": totals["pixels"] / max(totals["pixels"].sum(), 1),
        "count": label.value_counts().reindex(totals.index, fill_value=0),
        "mean_width": (widths / totals["pixels"]).replace(np.inf, np.nan),
        "boundary_length": totals["boundary"],
    }
    if images is not None:
        tensors = totals.filter(like="tensor").to_numpy().reshape(-1, len(spacing), len(spacing))
        particles = pd.concat([tile.particles for tile in sums], ignore_index=True)
        rows = totals.index.get_indexer(particles["label"])
        columns |= orientation_columns(tensors) | size_columns(particles, rows, len(totals))
    return pd.DataFrame(columns, index=totals.index).iloc[1:].reset_index(drop=True)


def margin_of(stack: Stack) -> list[int]:
    """Return the pixels that a tile needs around it along each axis."""
    width = _MARGINS[len(stack.shape)] * min(stack.spacing)
    return [max(4, math.ceil(width / size)) for size in stack.spacing]


def _common_edges(images: Stack, number: int) -> Edges:
    """Return one threshold for the particles of all tiles, lest a blank tile count its noise.

    It is that of small windows from all over the image, laid side by side.
    """
    sides = np.minimum(_SAMPLE_SIDES[len(images.shape)], images.shape)
    starts = [
        np.linspace(0, length - own, min(length // own, _SAMPLES_PER_AXIS), dtype=int)
        for length, own in zip(images.shape, sides, strict=True)
    ]
    gap = [(0, 0)] * (len(sides) - 1) + [(0, _SAMPLE_GAP)]
    greys, masks = [], []
    for corner in product(*starts):
        window = images.read(number, tuple(map(slice, corner, corner + sides)))
        greys.append(np.pad(window.grey, gap))
        masks.append(np.pad(_valid(window, window.shape), gap))
    sample, mask = np.concatenate(greys, axis=-1), np.concatenate(masks, axis=-1)
    return Edges.of(prepare(sample, channel_axis=None, mask=mask, spacing=images.spacing))


def _valid(image: Image | None, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    return np.ones(shape, bool) if image is None or image.valid is None else image.valid


def _sum_tile(
    labels: Stack,
    images: Stack | None,
    edges: Edges | None,
    reach: float,
    tile: Tile,
    progress: Progress,
) -> _Sums:
    with reserve_memory(BYTES_PER_PIXEL * math.prod(tile.shape)):
        values = labels.labels(tile.image, tile.window)
        image = images.read(tile.image, tile.window) if images else None
        valid = _valid(image, values.shape)
        pieces = Pieces(values, valid, labels.spacing)
        classes, rows = np.unique(pieces.value, return_inverse=True)
        row = rows[pieces.numbers[tile.inner]]

        def total(values: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(row.ravel(), values.ravel(), len(classes))

        depth = pieces.depth[tile.inner]
        is_deep = (depth > reach) & (row > 0)
        bounded = pieces.depth_in(labels.shape, [axis.start for axis in tile.window])[tile.inner]
        shallow = np.where(is_deep, 0, bounded)
        totals = pd.DataFrame(
            {
                "label": classes.astype(np.int64),
                "pixels": total(valid[tile.inner]),
                "depth": total(shallow),
            }
        )
        progress(0.2)
        if image:
            components = [axis[tile.inner] for axis in Gradients(image, pieces).components]
            for n, (first, second) in enumerate(product(components, repeat=2)):
                totals[f"tensor{n}"] = total(np.multiply(first, second, dtype=np.float64))
        corner = [axis.start for axis in tile.core]
        boundary = _boundary_points(depth, np.array(labels.spacing), corner)
        del pieces
        lengths, own, shared = _outline(values, valid, labels, tile)
        numbers, piece_labels = own.numbers[tuple(map(slice, row.shape))], own.value
        parts = sum_parts(numbers, shallow, corner, labels.shape)
        deep = _sample(is_deep, numbers, corner)
        del own, numbers
        totals["boundary"] = totals["label"].map(lengths).fillna(0)
        progress(0.4)
        particles = _particles(image, edges, values, tile) if image else None
        return _Sums(totals, piece_labels, shared, parts, boundary, deep, particles)


def _outline(
    values: NDArray[Any], valid: NDArray[np.bool_], labels: Stack, tile: Tile
) -> tuple[pd.Series, Pieces, NDArray[np.int64]]:
    """Return each label's boundary length, the core's pieces, and the pixels that are shared.

    The core grows by a pixel at its far ends, so that any two neighbours meet in some tile. The
    pairs that lie within those ends are the next tile's, and come off by inclusion and exclusion.
    """
    choices = [
        [slice(inner.start, inner.stop + 1), slice(inner.stop, inner.stop + 1)][
            : 1 + (inner.stop < length)
        ]
        for inner, length in zip(tile.inner, values.shape, strict=True)
    ]
    parts = [Pieces(values[part], valid[part], labels.spacing) for part in product(*choices)]
    signs = [math.prod(sign) for sign in product(*[(1, -1)[: len(c)] for c in choices])]
    lengths = pd.concat(
        pd.Series(sign * part.boundaries.inner_perimeter, part.value.astype(np.int64))
        for sign, part in zip(signs, parts, strict=True)
    )
    pieces, shared = parts[0], []
    for axis, end in product(range(values.ndim), (0, -1)):
        face = pieces.numbers.take([end], axis)
        # The first pixel of each run is enough, and is the same from either side.
        present = pieces.value[face].squeeze(axis)
        starts = np.argwhere(np.expand_dims(present * (np.diff(present, prepend=0) != 0), axis))
        numbers = face[tuple(starts.T)]
        starts[:, axis] = end % pieces.numbers.shape[axis]
        starts += [core.start for core in tile.core]
        shared.append(np.stack([np.ravel_multi_index(tuple(starts.T), labels.shape), numbers]))
    return lengths.groupby(level=0).sum(), pieces, np.concatenate(shared, axis=1)


def _join_pieces(sums: list[_Sums]) -> tuple[pd.Series, list[NDArray[Any]]]:
    """Join pieces that share a pixel. Return each whole one's label, and their numbers by tile."""
    labels = np.concatenate([tile.pieces for tile in sums])
    firsts = np.cumsum([0, *(len(tile.pieces) for tile in sums[:-1])])
    pixel, piece = np.concatenate(
        [tile.shared + np.array([[0], [first]]) for tile, first in zip(sums, firsts, strict=True)],
        axis=1,
    )
    _, first_seen, same = np.unique(pixel, return_index=True, return_inverse=True)
    links = (np.ones(len(piece), bool), (piece, piece[first_seen][same]))
    graph = sparse.coo_array(links, shape=(len(labels), len(labels)))
    _, whole = sparse.csgraph.connected_components(graph, directed=False)
    return pd.Series(labels.astype(np.int64)).groupby(whole).first(), np.split(whole, firsts[1:])


def _further_widths(
    sums: list[_Sums], numbers: list[NDArray[Any]], spacing: NDArray[Any], shape: tuple[int, ...]
) -> pd.Series:
    """Return what the tiles' depths leave out of whole pieces' widths, summed over their pixels."""
    tiles = list(zip(sums, numbers, strict=True))
    pieces = pd.concat(tile.parts.set_axis(whole[tile.parts.index]) for tile, whole in tiles)
    pieces = pieces.groupby(level=0).sum()
    bands = band_widths(pieces, shape, spacing)
    deep = pd.concat(tile.deep.set_axis(whole[tile.deep["piece"]]) for tile, whole in tiles)
    deep = deep[~deep.index.isin(bands.index)]
    depth = _depth_of(deep, np.concatenate([tile.boundary for tile in sums]), spacing, shape)
    pieces = pieces.loc[bands.index]
    return pd.concat([4 * depth * deep["weight"], bands * pieces["pixels"] - 4 * pieces["depth"]])


def _sample(chosen: NDArray[np.bool_], piece: NDArray[Any], corner: list[int]) -> pd.DataFrame:
    """Return some of the chosen pixels of each piece, and how many each stands for."""
    pixels = pd.Series(np.flatnonzero(chosen))
    by_piece = pixels.groupby(piece[chosen])
    kept = (by_piece.cumcount() % _DEEP_STRIDE == 0).to_numpy()
    weight = (by_piece.cumcount(ascending=False)[kept] + 1).clip(upper=_DEEP_STRIDE)
    positions = np.transpose(np.unravel_index(pixels[kept], chosen.shape)) + corner
    return pd.DataFrame(positions).assign(piece=piece[chosen][kept], weight=weight.to_numpy())


def _boundary_points(
    depth: NDArray[np.float32], spacing: NDArray[np.float64], corner: list[int]
) -> NDArray[np.float32]:
    """Return the shallowest pixel of each cell that a boundary crosses, and its depth."""
    is_near = depth <= np.float32(spacing.max() / 2)
    points = np.column_stack([np.argwhere(is_near), depth[is_near]])
    points = points[np.argsort(points[:, -1], kind="stable")]
    cells = (points[:, :-1] // np.ceil(_CELL * spacing.min() / spacing)).astype(int)
    _, kept = np.unique(np.ravel_multi_index(tuple(cells.T), depth.shape), return_index=True)
    return (points[kept] + [*corner, 0]).astype(np.float32)


def _depth_of(
    deep: pd.DataFrame, boundary: NDArray[Any], spacing: NDArray[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    """Return how far from the `boundary` points each of the `deep` pixels lies."""
    if deep.empty or not len(boundary):
        return np.full(len(deep), np.inf)
    pixels = deep[list(range(len(shape)))].to_numpy()
    distance, nearest = spatial.KDTree(boundary[:, :-1] * spacing).query(pixels * spacing)
    steps = pixels - boundary[nearest, :-1]
    room = room_beyond(list(pixels.T), list(steps.T), distance, shape)
    return np.minimum(distance + boundary[nearest, -1], room)


def _particles(image: Image, edges: Edges | None, values: NDArray[Any], tile: Tile) -> pd.DataFrame:
    found = granulometry(image, edges=edges)
    centres = np.rint(found.particles.filter(like="centroid").to_numpy() / image.spacing)
    start, stop = np.transpose([(axis.start, axis.stop) for axis in tile.inner])
    table = found.particles[["polarity", "equivalent_diameter", "area"]]
    table = table.assign(label=found.region_of_particles(values))
    return table[((centres >= start) & (centres < stop)).all(axis=1)]
