"""The objects of an image that is too large to hold, found tile by tile.

All tiles share what is learned from a sample of the image. An object belongs to the tile that holds
its centroid. A tile looks farther and farther around its core until it has seen its objects whole.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.inputs import Image, Window, bounding_box, prepare
from .fragments import Contrast, Relief
from .montage import Montage
from .object_options import Measured, ObjectOptions
from .object_table import Field, object_rows
from .particles import ParticleFinder
from .placement import Placement, tile_margin
from .smoothing import GreyScale
from .splitting import split

_MARGINS = (1, 2, 4)  # times the usual one


class TileObjects(NamedTuple):
    """A tile's objects, and the number and the bounds of the pixels that count in its core."""

    rows: pd.DataFrame
    pixels: int
    bounds: NDArray[np.intp] | None
    spacing: tuple[float, ...]


@dataclass(frozen=True)
class TiledObjects:
    """How to find objects in any window of one image, and how to `read` it and its `classes`."""

    options: ObjectOptions
    read: Callable[[Window], Image]
    classes: Callable[[Window], NDArray[Any]]
    shape: tuple[int, ...]
    shared: ParticleFinder | tuple[GreyScale, Contrast]

    @classmethod
    def fit(
        cls,
        options: ObjectOptions,
        read: Callable[[Window], Image],
        classes: Callable[[Window], NDArray[Any]],
        shape: tuple[int, ...],
    ) -> Self:
        """Learn from a sample what the tiles share."""
        if isinstance(options.source, str):
            return cls(options, read, classes, shape, ParticleFinder.fit(read, shape)[0])
        sample = Montage.of(read, shape).image
        region = Montage.of(
            lambda window: prepare(classes(window) == options.source, channel_axis=None), shape
        ).image.grey
        scale = GreyScale.of(sample)
        grey, known = scale.apply(sample)
        relief = Relief.of(grey, known, sample.spacing)
        return cls(options, read, classes, shape, (scale, Contrast.of(relief, region, known)))

    def measure(self, placement: Placement) -> TileObjects:
        """Measure the objects that are centred in a tile's core."""
        image = self.read(placement.window)
        for factor in _MARGINS:
            if factor > 1:
                placement = placement.widened(np.multiply(tile_margin(image.spacing), factor))
                image = self.read(placement.window)
            labels = self._label(image, placement)
            if not np.intersect1d(labels[placement.inner], placement.at_open_sides(labels)).any():
                break
        else:
            raise ValueError(
                "An object is too large to be measured in tiles. Give a larger --tile-size."
            )
        field = Field.of(self.shape, None, image.spacing)
        rows = object_rows(labels, image.valid, field, intensity_mean=image.grey)
        rows = rows[placement.holds(rows, image.spacing)].copy()
        rows[list(rows.filter(like="centroid"))] += placement.corner * image.spacing
        valid = (np.ones(image.shape, bool) if image.valid is None else image.valid)[
            placement.inner
        ]
        if not valid.any():
            return TileObjects(rows, 0, None, image.spacing)
        spans = zip(bounding_box(valid), placement.core, strict=True)
        bounds = np.array([np.add((own.start, own.stop), core.start) for own, core in spans])
        return TileObjects(rows, int(valid.sum()), bounds, image.spacing)

    def merge(self, tiles: Sequence[TileObjects]) -> Measured:
        """Join what all tiles have measured."""
        rows = pd.concat([tile.rows for tile in tiles])
        rows.index = pd.RangeIndex(1, len(rows) + 1, name="object")
        bounds = np.array([tile.bounds for tile in tiles if tile.bounds is not None])
        if not len(bounds):
            raise ValueError("None of its pixels counts.")
        box = tuple(map(slice, bounds[..., 0].min(axis=0), bounds[..., 1].max(axis=0)))
        area = sum(tile.pixels for tile in tiles) * float(np.prod(tiles[0].spacing))
        return self.options.measure_rows(rows, Field(box, None, tiles[0].spacing), area)

    def _label(self, image: Image, placement: Placement) -> NDArray[np.int32]:
        options = self.options
        if isinstance(self.shared, ParticleFinder):
            surface = self.shared.surface(image, placement)
            field = Field.of(self.shape, None, image.spacing)
            table, labels = self.shared.find(surface, field, splitting=options.splitting)
            return labels * np.append(False, table["polarity"] == options.source)[labels]
        scale, contrast = self.shared
        grey, known = scale.apply(image)
        region = (self.classes(placement.window) == options.source) & (known is None or known)
        relief = Relief.of(grey, known, image.spacing)
        return split(relief, region, known, image.spacing, contrast, options.splitting)
