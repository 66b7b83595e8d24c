"""The strokes layer: making it, naming its classes, saving it and opening it again."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes
from numpy.typing import NDArray

from .._core.inputs import check_labels
from .._core.palette import LABEL_COLOURS
from ..io.image_file import ImageFile
from ..io.reading import open_labels
from ..io.writing import write_labels
from . import layers
from .grid import Grid
from .region_names import region_colours
from .source import Source

_LARGEST_PLANE = 16384**2  # pixels that a graphics card can be expected to show
_BRUSHES_ACROSS = 64


@dataclass(frozen=True)
class Drawing:
    """A copy of what is painted, the labels in it, and a number that changes when it does."""

    scribbles: Any = None
    labels: tuple[int, ...] = ()
    checksum: int = 0

    @classmethod
    def of(cls, scribbles: NDArray[Any]) -> Self:
        """Look through `scribbles` once."""
        places = np.flatnonzero(scribbles != 0)
        values = scribbles.ravel()[places]
        checksum = zlib.crc32(values.tobytes(), zlib.crc32(places.tobytes()))
        return cls(scribbles, tuple(np.unique(values).tolist()), checksum)


def canvas(source: Source) -> Grid:
    """Return the grid to paint on: the source's level, whole unless a plane is too large."""
    shape = layers.level_shape(source.layer, source.level)
    is_huge = math.prod(shape[axis] for axis in source.axes[-2:]) > _LARGEST_PLANE
    region = tuple(
        source.region[axis] if is_huge and axis in source.axes else slice(0, length)
        for axis, length in enumerate(shape)
    )
    return replace(source, region=region).grid


def add_strokes(
    viewer: ViewerModel, image: Image, grid: Grid, names: Mapping[int, str], data: Any = None
) -> Labels:
    """Add a strokes layer. An earlier one is hidden and kept."""
    if earlier := layers.find(viewer, image, "strokes"):
        layers.retire(earlier)
        earlier.visible = False
    layer = layers.show(
        viewer,
        image,
        grid,
        "strokes",
        Labels,
        np.zeros(grid.shape, np.uint8) if data is None else data,
        colormap=LABEL_COLOURS,
        features=layers.name_table(names),
        opacity=1,
    )
    layer.brush_size = max(3, max(grid.shape[-2:]) // _BRUSHES_ACROSS)
    return layer


def polygon_classes(polygons: Shapes) -> list[int]:
    """Return each polygon's class. Without a feature "class", each polygon is its own."""
    if "class" not in polygons.features:
        return list(range(1, polygons.nshapes + 1))
    classes = pd.to_numeric(polygons.features["class"], errors="coerce")
    if not np.all((classes >= 1) & (classes % 1 == 0)):
        raise ValueError(f'The feature "class" of “{polygons.name}” must hold numbers from 1.')
    return classes.astype(int).tolist()


def draw_next_as(polygons: Shapes, label: int, colour: NDArray[Any]) -> None:
    """Give the polygons that are drawn from now on this class and colour."""
    polygons.selected_data = set()
    classes = np.array(polygon_classes(polygons), int)
    polygons.features = polygons.features.assign(**{"class": classes})
    polygons.feature_defaults = polygons.feature_defaults.assign(**{"class": label})
    polygons.current_edge_color = colour
    polygons.current_face_color = colour * [1, 1, 1, 0.4]


def with_polygons(strokes: NDArray[Any], drawn: NDArray[Any], polygons: Shapes) -> NDArray[Any]:
    """Fill what is not painted with the classes of the polygons, as `read_labels` drew them."""
    classes = np.array([0, *polygon_classes(polygons)])
    return np.where(strokes, strokes, classes.astype(np.min_scalar_type(classes.max()))[drawn])


def checksum(strokes: Labels, polygons: Shapes | None = None) -> object:
    """Return something that changes with the strokes and their names; None if there are none."""
    corners = [] if polygons is None else [each.tolist() for each in polygons.data]
    # A layer that is not in memory is painted straight into its file.
    drawing = Drawing.of(strokes.data) if isinstance(strokes.data, np.ndarray) else Drawing()
    if not (drawing.labels or corners):
        return None
    names = layers.class_names(strokes)
    return drawing.checksum, corners, [names.get(k, f"Class {k}") for k in drawing.labels]


def save_strokes(path: Path, strokes: Labels, polygons: Shapes | None, image: Image) -> None:
    """Write strokes, with the polygons filled in, and their class names to a TIFF file."""
    grid, data = layers.grid_of(strokes, image), strokes.data
    if polygons is not None:
        data = with_polygons(data, layers.read_labels(polygons, image, grid), polygons)
    kept = [length for length in grid.shape[:-2] if length > 1]
    data = np.reshape(data, (*kept, *grid.shape[-2:]))
    if data.ndim > len("TZYX"):
        raise ValueError("Strokes with more than four axes can only be saved from the File menu.")
    record = {
        "source": "",  # or a batch run would take the file for its own output
        "classes": layers.class_names(strokes),
        "colours": region_colours(strokes, layers.class_names(strokes)),
        "settings": {"painted on": layers.level_shape(image, 0), "grid": asdict(grid)},
    }
    write_labels(path, data, ImageFile(path, data, "TZYX"[-data.ndim :]), record)


def open_strokes(path: Path, source: Source) -> tuple[Grid, dict[int, str], NDArray[Any]]:
    """Read saved strokes, or any label image: where they lie, their names and their pixels."""
    try:
        file = open_labels(path)
        values = file.read().channels
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    grid, saved = canvas(source), file.record.get("settings", {})
    if tuple(saved.get("painted on", ())) == layers.level_shape(source.layer, 0):
        grid = Grid(**{name: tuple(entries) for name, entries in saved["grid"].items()})
    if np.squeeze(values).shape != tuple(length for length in grid.shape if length > 1):
        raise ValueError(
            f"{path.name} is no label image of the shape {grid.shape}. "
            "Choose the image that these strokes were painted on."
        )
    data = check_labels(values.reshape(grid.shape), grid.shape, "strokes").copy()
    return grid, file.classes, data
