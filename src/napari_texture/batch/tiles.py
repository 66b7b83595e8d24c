"""Cutting an image into overlapping tiles, and keeping the tiles' results on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Window
from .._core.tiling import overlapping_parts
from ..io.stacks import Stack

_LARGEST_WHOLE = 4096**2  # pixels; a fixed limit gives the same result on every machine
_TILE_PIXELS = 2048**2
# A tile with its margin, by axes. A flat one is worked on within a limit of 2 GB of memory.
_WINDOW_PIXELS = {2: 1536**2, 3: 6_000_000}
_SMALLEST_SIDE = 64


class Tile(NamedTuple):
    """A part of one of a stack's images.

    Attributes
    ----------
    image : int
        The number of the plane or volume.
    core : tuple of slice
        The pixels that this tile decides. The cores cover the image once.
    window : tuple of slice
        The core and its margin, as far as the image goes.
    """

    image: int
    core: Window
    window: Window

    @property
    def inner(self) -> Window:
        """Where the core lies in the window."""
        return tuple(
            slice(core.start - window.start, core.stop - window.start)
            for core, window in zip(self.core, self.window, strict=True)
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the window."""
        return tuple(axis.stop - axis.start for axis in self.window)


def tile_side(stack: Stack, requested: int | None, margin: Sequence[int] | int = 0) -> int | None:
    """Return the width of a tile, or None if each image is to be analysed whole.

    Tiles change a result a little, so the free memory has no say in them.
    """
    if requested is not None:
        if requested < _SMALLEST_SIDE:
            raise ValueError(f"Tiles must be at least {_SMALLEST_SIDE} pixels wide.")
        return requested if requested < max(stack.shape) else None
    if math.prod(stack.shape) <= _LARGEST_WHOLE:
        return None
    side = math.isqrt(_TILE_PIXELS)
    while side * 3 // 4 >= _SMALLEST_SIDE:
        core = tile_shape(stack, side)
        window = np.minimum(np.add(core, np.multiply(margin, 2)), stack.shape)
        if math.prod(core) <= _TILE_PIXELS and window.prod() <= _WINDOW_PIXELS[len(core)]:
            break
        side = side * 3 // 4
    return side


def tile_shape(stack: Stack, side: int, step: Sequence[int] | None = None) -> tuple[int, ...]:
    """Return the shape of equal cores that are at most about `side` pixels wide.

    Along an axis of coarser pixels, such as a volume's Z, a core has as many fewer.
    """
    lengths = []
    for length, size, unit in zip(
        stack.shape, stack.spacing, step or [1] * len(stack.shape), strict=True
    ):
        count = math.ceil(length / max(1, round(side * min(stack.spacing) / size)))
        lengths.append(unit * math.ceil(length / count / unit))
    return tuple(lengths)


def cut_tiles(
    stack: Stack, core: Sequence[int], margin: Sequence[int], step: Sequence[int] | None = None
) -> list[Tile]:
    """Cover each image with tiles. If the cores start at multiples of `step`, so do the windows."""
    parts = overlapping_parts(stack.shape, core, margin, step or [1] * len(core))
    return [Tile(number, *part) for number in range(len(stack)) for part in parts]


@dataclass(frozen=True)
class TileStore:
    """A Zarr array with a file for each tile, which is either whole or missing.

    So tiles can be written from any thread or machine, twice if need be, and the files that
    exist are the work that is done.
    """

    folder: Path
    array: Any
    positions: list[tuple[int, ...]]

    @classmethod
    def open(
        cls,
        folder: Path,
        stack: Stack,
        core: tuple[int, ...],
        dtype: Any,
        leading: tuple[int, ...] = (),
    ) -> "TileStore":
        """Make the store for a stack's result, or go on with the one in `folder`.

        `leading` is the shape of each pixel's values, whose axes come first.
        """
        import zarr  # slow to import

        shape = (*leading, *stack.result_shape)
        shard = (*leading, *[1] * (len(stack.result_shape) - len(core)), *core)
        if not (folder / "zarr.json").exists():
            chunk = (*[1] * (len(shape) - 2), *core[-2:])  # outputs are written plane by plane
            zarr.create_array(folder, shape=shape, dtype=dtype, shards=shard, chunks=chunk)
        array = zarr.open_array(folder, mode="r+").with_config({"write_empty_chunks": True})
        return cls(folder, array, stack.positions if len(stack) > 1 else [()])

    def __contains__(self, tile: Tile) -> bool:
        corner = (*self.positions[tile.image], *(axis.start for axis in tile.core))
        corner = (0,) * (self.array.ndim - len(corner)) + corner
        shard = tuple(start // side for start, side in zip(corner, self.array.shards, strict=True))
        return (self.folder / self.array.metadata.encode_chunk_key(shard)).exists()

    def write(self, tile: Tile, values: NDArray[Any]) -> None:
        """Keep the core of `values`, which cover the tile's window."""
        leading = (slice(None),) * (values.ndim - len(tile.core))
        self.array[*leading, *self.positions[tile.image], *tile.core] = values[leading + tile.inner]
