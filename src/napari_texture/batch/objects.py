"""The rows that `measure_files` writes for the objects of an image, whole or in tiles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from .._core.inputs import Image, Window, prepare, whole
from .._core.progress import Progress
from ..io.stacks import Stack
from ..measurement import Measured, ObjectOptions
from ..measurement.headers import statistics_row
from ..measurement.placement import Placement, tile_margin
from ..measurement.tiled_objects import TiledObjects, TileObjects
from .running import Workers, reserve_memory
from .tiled_measuring import BYTES_PER_PIXEL
from .tiles import Tile, cut_tiles, tile_shape


@dataclass(frozen=True)
class ObjectRows:
    """What `measure_files` was asked about objects."""

    options: ObjectOptions
    class_name: str | None
    each: bool

    def __post_init__(self) -> None:
        if self.options.edits:
            raise ValueError("Edits belong to one image. Keep them in a project.")
        if self.each and self.options.kind == "lamellae":
            raise ValueError("Lamellae are not measured one by one.")

    @property
    def needs_no_labels(self) -> bool:
        """Whether the objects are found in the image alone."""
        return isinstance(self.options.source, str)

    def whole(
        self, classes: Stack, images: Stack | None, number: int, progress: Progress
    ) -> pd.DataFrame:
        """Measure one of a stack's images."""
        options = self._for(classes.file.classes)
        with reserve_memory(BYTES_PER_PIXEL * math.prod(classes.shape)):
            image = self._read(options, classes, images, number, whole(classes.shape))
            labels = None if self.needs_no_labels else classes.labels(number)
            found = options.find(image, labels, unit=classes.unit, progress=progress)
        return self._table(found, classes, images)

    def in_tiles(
        self,
        classes: Stack,
        images: Stack | None,
        number: int,
        names: Mapping[int, str],
        side: int,
        workers: Workers,
        progress: Progress,
    ) -> pd.DataFrame:
        """Measure one of a stack's images in tiles about `side` pixels wide."""
        options = self._for(names)
        if options.kind != "objects":
            raise ValueError(
                f"{options.kind.capitalize()} are measured on a whole field, and this image would "
                "be cut into tiles. Choose a field with --crop, or give a larger --tile-size."
            )
        job = TiledObjects.fit(
            options,
            partial(self._read, options, classes, images, number),
            partial(classes.labels, number),
            classes.shape,
        )
        tiles = cut_tiles(classes, tile_shape(classes, side), tile_margin(classes.spacing))
        tiles = [tile for tile in tiles if tile.image == number]
        parts = workers.map(partial(_measure_tile, job), tiles, progress)
        return self._table(job.merge(parts), classes, images)

    def _for(self, names: Mapping[int, str]) -> ObjectOptions:
        """Return the options with the label that the class has in this file."""
        if self.class_name is None:
            if names and not self.needs_no_labels and self.options.source not in names:
                raise ValueError(f"It has no class {self.options.source}: {_listed(names)}.")
            return self.options
        for label, name in names.items():
            if name == self.class_name:
                return replace(self.options, source=label)
        raise ValueError(f"It has no class {self.class_name!r}: {_listed(names)}.")

    @staticmethod
    def _read(
        options: ObjectOptions, classes: Stack, images: Stack | None, number: int, window: Window
    ) -> Image:
        """Read the image; without one, the class's own mask stands in for it."""
        image = (images or classes).read(number, window)
        if images:
            return image
        region = classes.labels(number, window) == options.source
        valid = True if image.valid is None else image.valid
        return prepare(region, channel_axis=None, mask=valid, spacing=image.pixel_size)

    def _table(self, found: Measured, classes: Stack, images: Stack | None) -> pd.DataFrame:
        if self.each:
            return found.table.drop(columns=[] if images else "intensity_mean").reset_index()
        return pd.DataFrame([statistics_row(found.statistics)])


def _measure_tile(job: TiledObjects, tile: Tile, progress: Progress) -> TileObjects:
    with reserve_memory(BYTES_PER_PIXEL * math.prod(tile.shape)):
        return job.measure(Placement(job.shape, tile.core, tile.window))


def _listed(names: Mapping[int, str]) -> str:
    listed = ", ".join(f"{label} is {name}" for label, name in names.items())
    return listed or "its labels have no names, so give a number"
