"""Tables as people read them: units in the headers, and angles in degrees."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

_LENGTHS = re.compile(
    r"centroid-\d+|.*diameter(_m..)?|(axis_\w+|area_over)_length|(\w+_)?d\d0(_by_area)?"
    r"|mean_(width|intercept)|.*nearest_neighbour|(mean_)?(spacing|thickness)(_p\d0)?"
)
_NO_INTERVAL = re.compile(r"count|intersections|\w+_p\d0")
_BOUNDARIES = {"perimeter": "surface", "boundary_length": "boundary_surface"}
_IN_VOLUMES = _BOUNDARIES | {"area_over_length": "volume_over_area"}
_ANGLES = ("orientation", "dominant_orientation")
_GREY = ("contrast", "edge_strength", "intensity_mean")
_FIXED = {"time": "s", "closure": "%", "closure_rate": "%/h", "closure_per_frame": "%"}
_SUPERSCRIPTS = str.maketrans("23456789", "²³⁴⁵⁶⁷⁸⁹", "1")


def with_units(table: pd.DataFrame, unit: str | None, ndim: int = 2) -> pd.DataFrame:
    """Return a table of measurements as the widgets show and save it.

    Headers name their units, and a volume's areas are called volumes. Angles become degrees: in
    2D anticlockwise from the horizontal, from 0 to 180; in 3D from the first axis. A named index
    becomes the first column.

    Parameters
    ----------
    table : DataFrame
        From any of the measuring functions.
    unit : str or None
        The unit of the `spacing` that the table was measured with. None means pixels.
    ndim : int, optional
        The number of axes of the measured image.

    Examples
    --------
    >>> with_units(pd.DataFrame({"area": [2.5], "orientation": [0.0]}), "µm")
       area (µm²)  orientation (° from horizontal)
    0         2.5                             90.0
    """
    shown = table.reset_index(drop=table.index.name is None)
    for name in shown.columns.intersection(_ANGLES):
        shown[name] = degrees(shown[name], ndim)
    return shown.rename(columns=lambda name: header(name, unit, ndim))


def statistics_with_units(
    statistics: pd.DataFrame, unit: str | None, ndim: int = 2
) -> pd.DataFrame:
    """Return a table that has a row a statistic with its name, first, and its ``unit``, last."""
    shown = statistics.reset_index()
    shown["unit"] = [unit_of(name, unit, ndim) for name in shown["statistic"]]
    if ndim > 2:
        shown["statistic"] = shown["statistic"].str.replace("area", "volume")
    return shown


def statistics_row(statistics: pd.DataFrame) -> dict[str, float]:
    """Return the statistics as the cells of one row, each followed by its interval, if any."""
    return {
        f"{name}{suffix}": value
        for name, row in statistics.iterrows()
        for suffix, value in zip(("", "_low", "_high"), row, strict=True)
        if not (suffix and _NO_INTERVAL.fullmatch(str(name)))
    }


def degrees(orientation: ArrayLike, ndim: int) -> NDArray[np.float64]:
    """Convert orientations as measured to the degrees that `with_units` describes."""
    angles = np.degrees(np.asarray(orientation, float))
    return (angles + 90) % 180 if ndim == 2 else angles


def header(name: str, unit: str | None, ndim: int) -> str:
    """Return a column's name followed by its unit, if it has one."""
    shown = name if ndim < 3 else _IN_VOLUMES.get(name, name.replace("area", "volume"))
    suffix = unit_of(name, unit, ndim)
    return f"{shown} ({suffix})" if suffix else shown


def unit_of(name: str, unit: str | None, ndim: int) -> str:
    """Return the unit of a column, given that of lengths; empty for a plain number."""
    name, unit = re.sub("_(low|high)$", "", name), unit or "px"
    if name == "area":
        return unit + str(ndim).translate(_SUPERSCRIPTS)
    if name == "number_per_area":
        return f"1/{unit_of('area', unit, ndim)}"
    if name in _FIXED:
        return _FIXED[name]
    if name in _BOUNDARIES and ndim > 1:
        return unit + str(ndim - 1).translate(_SUPERSCRIPTS)
    if _LENGTHS.fullmatch(name):
        return unit
    if name in _ANGLES:
        return "° from horizontal" if ndim == 2 else "° from first axis"
    if name in _GREY:
        return "grey levels"
    return "1 round; 0 line" if name == "elongation" else ""
