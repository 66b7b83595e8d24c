"""Finding the bands across an image, which have a width of their own kind, from its tiles."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..measurement.pieces import band_width


def sum_parts(
    numbers: NDArray[Any], depth: NDArray[Any], corner: Sequence[int], shape: Sequence[int]
) -> pd.DataFrame:
    """Return sums over the pieces of a tile at `corner`, a row for each number.

    Only pieces that reach the tile's edge can be part of a band, and only they have a row.
    """
    count = int(numbers.max()) + 1

    def total(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(numbers.ravel(), np.broadcast_to(values, numbers.shape).ravel(), count)

    grids: Any = np.indices(numbers.shape, float, sparse=True)
    at = [grid + start for grid, start in zip(grids, corner, strict=True)]
    columns = {"pixels": np.bincount(numbers.ravel()), "depth": total(depth)}
    columns |= {f"first{i}": total(position) for i, position in enumerate(at)}
    for i, j in combinations_with_replacement(range(len(shape)), 2):
        columns[f"second{i}{j}"] = columns[f"second{j}{i}"] = total(at[i] * at[j])
    reaches_edge = np.zeros(count, bool)
    for axis, end in product(range(len(shape)), (0, -1)):
        on_face = np.bincount(numbers.take(end, axis).ravel(), minlength=count)
        reaches_edge |= on_face > 0
        is_border = at[axis].flat[end] == end % shape[axis]
        columns[f"{'end' if end else 'start'}{axis}"] = on_face * is_border
    reaches_edge[0] = False
    return pd.DataFrame(columns)[reaches_edge]


def band_widths(pieces: pd.DataFrame, shape: Sequence[int], spacing: NDArray[Any]) -> pd.Series:
    """Return the width of those `pieces` that are bands. A row is the total of a piece's parts."""
    axes = range(len(shape))
    spans = np.transpose([(pieces[f"start{i}"] > 0) & (pieces[f"end{i}"] > 0) for i in axes])
    is_across = spans.sum(axis=1) == len(shape) - 1
    widths = {}
    for (number, piece), along in zip(pieces[is_across].iterrows(), spans[is_across], strict=True):
        means = piece / piece["pixels"]
        centre = np.array([means[f"first{i}"] for i in axes])
        second = np.array([[means[f"second{i}{j}"] for j in axes] for i in axes])
        covariance = second - np.outer(centre, centre) + np.eye(len(shape)) / 12  # a pixel's own
        area, extent = piece["pixels"] * spacing.prod(), spacing * shape
        widths[number] = band_width(area, covariance * np.outer(spacing, spacing), extent, along)
    return pd.Series(widths, dtype=float).dropna()
