"""Measuring an image tile by tile: each worker summarises a tile, and the summaries are merged."""

import math
from collections.abc import Mapping
from functools import partial

import pandas as pd

from .._core.progress import Progress
from ..io.stacks import Stack
from ..measurement.components import Components
from ..measurement.object_table import Field
from ..measurement.particles import ParticleFinder
from ..measurement.placement import Placement, tile_margin
from ..measurement.sizes import Granulometry
from ..measurement.summary import Summary, merge_summaries
from .running import Workers, reserve_memory
from .tiles import Tile, cut_tiles, tile_shape

BYTES_PER_PIXEL = 200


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
    tiles = cut_tiles(labels, tile_shape(labels, side), tile_margin(labels.spacing))
    tiles = [tile for tile in tiles if tile.image == number]
    finder = ParticleFinder.fit(partial(images.read, number), images.shape)[0] if images else None
    summaries = workers.map(partial(_summarise, labels, images, finder), tiles, progress)
    return merge_summaries(summaries, labels.shape, labels.spacing, names)


def _summarise(
    labels: Stack,
    images: Stack | None,
    finder: ParticleFinder | None,
    tile: Tile,
    progress: Progress,
) -> Summary:
    placement = Placement(labels.shape, tile.core, tile.window)
    with reserve_memory(BYTES_PER_PIXEL * math.prod(tile.shape)):
        image = (images or labels).read(tile.image, tile.window)
        components = Components(labels.labels(tile.image, tile.window), image.valid, labels.spacing)
        if finder is None:
            return Summary.of(components, placement)
        found = Granulometry.of_whole(
            *finder.find(
                finder.surface(image, placement),
                Field.of(labels.shape, None, labels.spacing),
                progress=progress,
            )
        )
        return Summary.of(components, placement, image, lambda: found)
