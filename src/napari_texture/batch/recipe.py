"""Segmenting one file: whole if it is one image that fits, else in tiles with one model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..io.stacks import Reading, Stack
from ..library import Library
from ..library.channels import match_channels
from ..progress import Progress, portion
from ..segmentation import Segmenter, memory_needed, train
from ..segmentation.series import segment_alone
from ..segmentation.windows import training_pieces
from .records import content_digest, digest, settings_of
from .running import Workers, reserve_memory
from .tiles import Tile, TileStore, cut_tiles, tile_shape, tile_side


class Segmented(NamedTuple):
    """Labels, as an array or a Zarr array, the name of each, and what the user should know."""

    labels: Any
    classes: dict[int, str]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """How to segment. The options are those of `segment`, with two more.

    Attributes
    ----------
    strokes : Path, optional
        A label image with the shape of the image, stack or time series.
    tile_size : int, optional
        The width of a tile. By default, only images of more than 4096 x 4096 pixels are tiled.
    """

    library: Library | None = None
    strokes: Path | None = None
    n_regions: Any = None
    method: Any = "learned"
    smoothness: float = 1.0
    texture_size: float = 1.0
    leave_unknown: bool = False
    tile_size: int | None = None

    def __post_init__(self) -> None:
        if self.strokes is not None:  # a cluster's workers have other current folders
            object.__setattr__(self, "strokes", Path(self.strokes).absolute())
        if (self.library is None and self.strokes is None) == (self.n_regions is None):
            raise ValueError("Say how to segment: by a library or strokes, or a number of regions.")
        if self.method == "paper" and (self.library is not None or self.n_regions not in (None, 2)):
            raise ValueError("The paper's method finds two regions, alone or from two strokes.")
        if self.library is not None and not len(self.library):
            raise ValueError("The library is empty. Add an example of each texture first.")

    def check_count(self, count: int) -> None:
        """Refuse a number of images that this recipe cannot serve."""
        if self.strokes is not None and count > 1:
            raise ValueError("Strokes belong to one image. For many, add them to a library first.")

    @property
    def unit(self) -> str | None:
        """The library's unit of length, in which an image's spacing must be given."""
        return None if self.library is None else self.library.unit

    def settings(self, reading: Reading) -> dict[str, Any]:
        """Return everything but the image that the result depends on."""
        strokes = content_digest(self.strokes) if self.strokes else None
        options: dict[str, Any] = vars(self) | {"strokes": strokes}
        return settings_of(reading, **options)

    def is_whole(self, stack: Stack) -> bool:
        """Tell whether the stack is a single image that is not cut into tiles."""
        return len(stack.positions) == 1 and self._side(stack) is None

    def segment(
        self, stack: Stack, folder: Path, workers: Workers | None, progress: Progress
    ) -> Segmented:
        """Segment a stack. Without `workers` it must be whole; else `folder` keeps its tiles."""
        if self.library is not None:
            stack = replace(stack, match=partial(match_channels, self.library.channels))
        if workers is None or self.is_whole(stack):
            return self._whole(stack, progress)
        return self._tiled(stack, folder, workers, progress)

    def _whole(self, stack: Stack, progress: Progress) -> Segmented:
        strokes = self._strokes(stack)
        with reserve_memory(memory_needed(stack.shape, stack.file.n_channels)):
            segmenter = Segmenter(stack.read(), **self._scale(stack))
            result = segmenter.segment(
                strokes.labels() if strokes else None,
                method=self.method,
                progress=progress,
                **self._options,
            )
        classes = self._classes(result.shares, strokes)
        return Segmented(result.labels.astype(_dtype(classes)), classes, result.notes)

    def _tiled(self, stack: Stack, folder: Path, workers: Workers, progress: Progress) -> Segmented:
        strokes = self._strokes(stack)
        painted = strokes.lazy_labels() if strokes else None
        pieces = training_pieces(len(stack.positions), stack.shape, painted)
        label: Any
        if self.method == "paper":  # it has no model to share
            options: Any = {"smoothness": self.smoothness, "texture_size": self.texture_size}
            label = partial(segment_alone, method="paper", **options)
            margin, step = (0,) * len(stack.shape), None
            labels = {1, 2}.union(*(np.unique(plane[()]).tolist() for plane in painted or ()))
        else:
            with workers.limited():
                model = train(
                    [stack.read(*piece) for piece in pieces],
                    [strokes.labels(*piece) for piece in pieces] if strokes else None,
                    progress=portion(progress, 0, 0.1),
                    **self._scale(stack),
                    **self._options,
                )
            label, labels = model.segmentation, set(model.labels)
            margin, step = model.margin, model.step
        classes = self._classes(labels, strokes)
        side = self._side(stack, margin)
        core = stack.shape if side is None else tile_shape(stack, side, step)
        store = TileStore.open(folder / digest(repr((pieces, core))), stack, core, _dtype(classes))
        tiles = [tile for tile in cut_tiles(stack, core, margin, step) if tile not in store]
        work = partial(_segment_tile, label, stack, strokes, store)
        workers.map(work, tiles, portion(progress, 0.1, 1))
        return Segmented(store.array, classes)

    @property
    def _options(self) -> dict[str, Any]:
        names = ("library", "n_regions", "smoothness", "leave_unknown")
        return {name: getattr(self, name) for name in names}

    def _scale(self, stack: Stack) -> dict[str, Any]:
        # Only a spacing that is passed tells a pixel of 1 µm from one of unknown size.
        spacing = stack.spacing if stack.pixel_size else None
        return {"spacing": spacing, "texture_size": self.texture_size}

    def _side(self, stack: Stack, margin: Sequence[int] | int = 0) -> int | None:
        """Return the width of a tile, or None if each image is segmented whole."""
        if self.method == "paper":
            return None
        return tile_side(stack, self.tile_size, margin)

    def _strokes(self, stack: Stack) -> Stack | None:
        if self.strokes is None:
            return None
        strokes = stack.with_labels(self.strokes)
        known = [] if self.library is None else self.library.classes
        for label, name in strokes.file.classes.items():
            if name in known and known.index(name) + 1 != label:
                raise ValueError(
                    f"The strokes give {name!r} the label {label}, but the library gives it "
                    f"{known.index(name) + 1}. Paint them with the library's classes."
                )
        return strokes

    def _classes(self, labels: Any, strokes: Stack | None) -> dict[int, str]:
        names = {int(label): str(label) for label in labels if label}
        if strokes is not None:
            names |= strokes.file.classes
        if self.library is not None:
            names |= dict(enumerate(self.library.classes, 1))
        return dict(sorted(names.items()))


def _segment_tile(
    label: Any,
    stack: Stack,
    strokes: Stack | None,
    store: TileStore,
    tile: Tile,
    progress: Progress,
) -> Tile:
    with reserve_memory(memory_needed(tile.shape, stack.file.n_channels)):
        image = stack.read(tile.image, tile.window)
        if image.valid is not None and not image.valid[tile.inner].any():
            store.write(tile, np.zeros(tile.shape, store.array.dtype))
            return tile
        painted = strokes.labels(tile.image, tile.window) if strokes else None
        store.write(tile, label(image, painted, progress=progress).labels)
    return tile


def _dtype(classes: dict[int, str]) -> np.dtype[Any]:
    return np.min_scalar_type(max(classes, default=0))
