"""Putting together the tables and labels of a source's images."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from napari.utils import Colormap, DirectLabelColormap
from numpy.typing import NDArray

from ..measurement.headers import with_units
from ..measurement.time_series import over_time
from .layers import axis_named
from .pixel_size import time_step
from .source import Source

_OBJECTS = "#ff00ff"
_HEAT = Colormap(["#2060ff00", "#2060ff00", "#00c0ff50", "#40ffa050", "#ffff4058"], name="found")


def one_table(source: Source, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join a table of each image, with units. With several, leading columns say which it is."""
    shown = [with_units(table, source.unit, len(source.axes)) for table in tables]
    table = pd.concat(shown, ignore_index=True)
    positions = np.repeat(source.positions, [len(each) for each in shown], axis=0)
    for k in reversed(range(len(source.other_axes))):
        axis = source.other_axes[k]
        if source.other_shape[k] > 1:
            if axis == axis_named(source.layer, "T") and (step := time_step(source.layer)):
                table.insert(0, "time (s)", positions[:, k] * step)
            table.insert(0, _axis_name(source, axis), positions[:, k], allow_duplicates=True)
    return table


def series_axis(source: Source) -> int | None:
    """Return the one axis along which a source's images follow each other, unless it is depth."""
    lengths = zip(source.other_axes, source.other_shape, strict=True)
    axes = [axis for axis, length in lengths if length > 1]
    return axes[0] if len(axes) == 1 and axes[0] != axis_named(source.layer, "Z") else None


def with_closure(source: Source, tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Add the closure of a scratch to the classes' tables of a time series."""
    is_timed = series_axis(source) == axis_named(source.layer, "T")
    numbered = pd.concat([table.assign(t=number) for number, table in enumerate(tables)])
    table = over_time(numbered, time_step(source.layer) if is_timed else None)
    rest = table.drop(columns=["t", "time"], errors="ignore")
    return [rest[table["t"] == number] for number in range(len(tables))]


def _axis_name(source: Source, axis: int) -> str:
    label = str(source.layer.axis_labels[axis])
    if not re.fullmatch(r"(axis )?-?\d+", label):  # which napari calls an axis that has no name
        return label
    return "plane" if sum(length > 1 for length in source.other_shape) == 1 else f"axis {axis}"


def stack_labels(source: Source, labels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack each image's consecutive labels, numbered on from image to image."""
    before = np.cumsum([0, *(each.max() for each in labels[:-1])]).tolist()
    return source.stack(
        [each + (each > 0) * np.int32(n) for each, n in zip(labels, before, strict=True)]
    )


def outlined() -> dict[str, Any]:
    """Return the looks of a layer of objects: outlines in one colour that no class has."""
    colours = DirectLabelColormap(color_dict={0: "transparent", None: _OBJECTS})
    return {"colormap": colours, "contour": 1, "opacity": 1.0}


def tinted(threshold: float) -> dict[str, Any]:
    """Return the looks of a map: clear where it is low, and coloured from its usual threshold."""
    return {"colormap": _HEAT, "contrast_limits": (0, 2 * threshold)}


def label_features(table: pd.DataFrame) -> pd.DataFrame:
    """Return the features of labels 1, 2, ..., after the empty row that napari expects for 0."""
    features = table.set_axis(range(1, len(table) + 1)).reindex(range(len(table) + 1))
    return features.reset_index()
