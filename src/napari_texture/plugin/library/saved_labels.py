"""Showing a segmentation that a batch run wrote, on its image and with its class names."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from numpy.typing import NDArray

from ...io.image_file import ImageFile
from ...io.reading import open_image, read_record
from ...memory import require_memory
from ...palette import LABEL_COLOURS
from .. import layers
from ..grid import Grid
from ..pixel_size import set_pixel_size
from ..strokes import name_table


class SavedLabels(NamedTuple):
    """A file of labels, its pixels, and those of its image: grey, or with RGB last."""

    file: ImageFile
    labels: NDArray[Any]
    source: Path
    image: NDArray[Any]


def read_saved_labels(path: Path) -> SavedLabels:
    """Read a segmentation and the image that it names."""
    record = read_record(path)
    if not record.get("source"):
        raise ValueError(f"{path.name} is no segmentation from a folder. Choose one that is.")
    source = path.parent / record["source"]
    try:
        file, original = open_image(path), open_image(source)
    except ValueError as error:
        raise ValueError(f"{path.name} or its image, {source}: {error}") from error
    if file.shape != original.shape:
        raise ValueError(f"{path.name} does not cover all of {source.name}. Open each by itself.")
    require_memory(2 * math.prod(original.stored.shape) * original.stored.dtype.itemsize, "Opening")
    image = original.read()
    pixels = np.moveaxis(image.channels, 0, -1) if len(image.channels) == 3 else image.grey
    return SavedLabels(file, file.read().grey, source.resolve(), pixels)


def add_saved_labels(viewer: ViewerModel, saved: SavedLabels) -> Labels:
    """Add the labels on their image, and that too unless it is open."""
    image: Any = next((layer for layer in viewer.layers if _shows(layer, saved)), None)
    if image is None:
        is_rgb = saved.image.ndim > saved.labels.ndim
        image = viewer.add_image(saved.image, name=saved.source.stem, rgb=is_rgb)
        set_pixel_size(image, saved.file.pixel_size)
    layers.uncover(viewer, image, from_results=True)
    viewer.layers.selection.active = image
    looks = {"colormap": LABEL_COLOURS, "features": name_table(saved.file.classes)}
    grid = Grid.over(saved.labels.shape, saved.labels.shape)
    return layers.show(
        viewer, image, grid, "saved labels", Labels, saved.labels, opacity=0.4, **looks
    )


def _shows(layer: Layer, saved: SavedLabels) -> bool:
    path = layer.source.path
    is_the_file = isinstance(layer, Image) and path and Path(path).resolve() == saved.source
    return bool(is_the_file) and layers.level_shape(layer, 0) == saved.labels.shape
