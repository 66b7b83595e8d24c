"""Segmenting one file: whole if it is one image that fits, else in tiles with one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._core.progress import Progress, portion
from ..io.folders import PathLike
from ..io.stacks import Reading, Stack
from ..segmentation import Segmentation, Segmenter, SegmentOptions, memory_needed, train
from ..segmentation.series import segment_alone
from ..segmentation.windows import training_pieces
from .classes import class_names, smoothness_by_label
from .records import content_digest, digest, settings_of
from .running import Workers, reserve_memory
from .tiles import Tile, TileStore, cut_tiles, tile_shape, tile_side


class Segmented(NamedTuple):
    """The segmentation of a stack. Its arrays are Zarr arrays if it was made in tiles.

    Attributes
    ----------
    labels : array_like
    classes : dict
        The name of each label.
    probabilities : array_like or None
        Of shape ``(len(order), *labels.shape)``, if they were asked for.
    order : tuple of int
        The label of each of the probabilities; 0 is what is unknown.
    notes : tuple of str
        What the user should know.
    """

    labels: Any
    classes: dict[int, str]
    probabilities: Any
    order: tuple[int, ...]
    notes: tuple[str, ...] = ()

    @property
    def channels(self) -> dict[int, str]:
        """The label and the name of each of the probabilities."""
        return {label: self.classes[label] if label else "unknown" for label in self.order}


class Recipe:
    """How to segment files: `SegmentOptions`, and what only files need.

    Parameters
    ----------
    strokes : path-like, optional
        A label image with the shape of the image, stack or time series.
    tile_size : int, optional
        The width of a tile. By default, only images of more than 4096 x 4096 pixels are tiled.
    class_smoothness : dict, optional
        The smoothness of some classes, by name or label. The others keep ``smoothness``.
    **options
        Those of `SegmentOptions`.
    """

    def __init__(
        self,
        *,
        strokes: PathLike | None = None,
        tile_size: int | None = None,
        class_smoothness: Mapping[Any, float] | None = None,
        **options: Any,
    ) -> None:
        # A cluster's workers have other current folders.
        self.strokes = None if strokes is None else Path(strokes).absolute()
        self.tile_size, self.options = tile_size, SegmentOptions(**options)
        if class_smoothness:
            smoothness = smoothness_by_label(self.options, self.strokes, class_smoothness)
            self.options = replace(self.options, smoothness=smoothness)

    @property
    def keywords(self) -> dict[str, Any]:
        """The recipe as keywords of `segment_files` and `measure_files`."""
        return self.options.keywords | {"strokes": self.strokes, "tile_size": self.tile_size}

    def check_count(self, count: int) -> None:
        """Refuse to segment so many images, or any, if the recipe cannot serve them."""
        if (self.options.library is None and not self.strokes) == (self.options.n_regions is None):
            raise ValueError("Say how to segment: by a library or strokes, or a number of regions.")
        if self.strokes is not None and count > 1:
            raise ValueError("Strokes belong to one image. For many, add them to a library first.")

    @property
    def unit(self) -> str | None:
        """The library's unit of length, in which an image's spacing must be given."""
        return None if self.options.library is None else self.options.library.unit

    def settings(self, reading: Reading) -> dict[str, Any]:
        """Return everything but the image that the result depends on."""
        settings: dict[str, Any] = vars(self.options) | {"tile_size": self.tile_size}
        if isinstance(factors := self.options.smoothness, Mapping):  # as JSON gives it back
            settings["smoothness"] = {str(k): float(factors[k]) for k in sorted(factors)}
        strokes = content_digest(self.strokes) if self.strokes else None
        return settings_of(reading, strokes=strokes, **settings)

    def is_whole(self, stack: Stack) -> bool:
        """Tell whether the stack is a single image that is not cut into tiles."""
        return len(stack) == 1 and self._side(stack) is None

    def segment(
        self,
        stack: Stack,
        folder: Path,
        workers: Workers | None,
        progress: Progress,
        probabilities: bool = False,
    ) -> Segmented:
        """Segment a stack. Without `workers` it must be whole; else `folder` keeps its tiles."""
        strokes = stack.with_labels(self.strokes) if self.strokes else None
        names = class_names(self.options.library, strokes.file if strokes else None)
        if workers is None or self.is_whole(stack):
            return self._whole(stack, strokes, names, probabilities, progress)
        return self._tiled(stack, strokes, names, probabilities, folder, workers, progress)

    def _whole(
        self,
        stack: Stack,
        strokes: Stack | None,
        names: dict[int, str],
        probabilities: bool,
        progress: Progress,
    ) -> Segmented:
        with reserve_memory(memory_needed(stack.shape, stack.file.n_channels)):
            result = Segmenter(stack.read()).segment(
                strokes.labels() if strokes else None, progress=progress, **self.options.keywords
            )
            values = result.probabilities if probabilities else None
        classes = _named(result.classes, names)
        labels = result.labels.astype(_dtype(classes))
        return Segmented(labels, classes, values, result.classes, result.notes)

    def _tiled(
        self,
        stack: Stack,
        strokes: Stack | None,
        names: dict[int, str],
        probabilities: bool,
        folder: Path,
        workers: Workers,
        progress: Progress,
    ) -> Segmented:
        # An even sample of a huge image may well miss a small mask.
        marked = strokes or stack.mask
        pieces = training_pieces(len(stack), stack.shape, marked.lazy_labels() if marked else None)
        label: Any
        if self.options.method == "paper":  # it has no model to share
            label = partial(segment_alone, **self.options.keywords)
            margin, step = (0,) * len(stack.shape), None
            painted = [np.unique(strokes.labels(n)) for n in range(len(stack))] if strokes else []
            order = tuple(sorted({1, 2}.union(*(each.tolist() for each in painted)) - {0}))
        else:
            with workers.limited():
                model = train(
                    [stack.read(*piece) for piece in pieces],
                    [strokes.labels(*piece) for piece in pieces] if strokes else None,
                    progress=portion(progress, 0, 0.1),
                    **self.options.keywords,
                )
            label, order = model.segmentation, model.classifier.labels
            margin, step = model.margin, model.step
        classes = _named(order, names)
        side = self._side(stack, margin)
        core = stack.shape if side is None else tile_shape(stack, side, step)
        folder /= digest(repr((pieces, core)))
        store = _Store(TileStore.open(folder / "labels", stack, core, _dtype(classes)), None, order)
        if probabilities:
            more = TileStore.open(folder / "probabilities", stack, core, np.float32, (len(order),))
            store = replace(store, probabilities=more)
        tiles = [tile for tile in cut_tiles(stack, core, margin, step) if tile not in store]
        work = partial(_segment_tile, label, stack, strokes, store)
        workers.map(work, tiles, portion(progress, 0.1, 1))
        values = store.probabilities.array if store.probabilities else None
        return Segmented(store.labels.array, classes, values, order)

    def _side(self, stack: Stack, margin: Sequence[int] | int = 0) -> int | None:
        """Return the width of a tile, or None if each image is segmented whole."""
        if self.options.method == "paper":
            return None
        return tile_side(stack, self.tile_size, margin)


@dataclass(frozen=True)
class _Store:
    """The tiles' labels and, if they are asked for, their probabilities for the labels `order`."""

    labels: TileStore
    probabilities: TileStore | None
    order: tuple[int, ...]

    def __contains__(self, tile: Tile) -> bool:
        return tile in self.labels and (self.probabilities is None or tile in self.probabilities)

    def write(self, tile: Tile, result: Segmentation | None) -> None:
        """Keep a tile's result; None if it has no valid pixel."""
        self.labels.write(tile, result.labels if result else np.zeros(tile.shape, np.uint8))
        if self.probabilities:
            values = np.zeros((len(self.order), *tile.shape), np.float32)
            if result:  # the paper's method gives each plane two of the labels
                values[[self.order.index(label) for label in result.classes]] = result.probabilities
            self.probabilities.write(tile, values)


def _segment_tile(
    label: Any, stack: Stack, strokes: Stack | None, store: _Store, tile: Tile, progress: Progress
) -> Tile:
    with reserve_memory(memory_needed(tile.shape, stack.file.n_channels)):
        image = stack.read(tile.image, tile.window)
        if image.valid is not None and not image.valid[tile.inner].any():
            store.write(tile, None)
        else:
            painted = strokes.labels(tile.image, tile.window) if strokes else None
            store.write(tile, label(image, painted, progress=progress))
    return tile


def _named(labels: Sequence[int], names: dict[int, str]) -> dict[int, str]:
    return dict(sorted(({int(label): str(label) for label in labels if label} | names).items()))


def _dtype(classes: dict[int, str]) -> np.dtype[Any]:
    return np.min_scalar_type(max(classes, default=0))
