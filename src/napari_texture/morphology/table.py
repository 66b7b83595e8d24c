"""The attributes of a tree's shapes as a table."""

from collections.abc import Collection
from functools import partial
from math import gamma, pi
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.inputs import Spacing
from .._core.memory import require_memory
from .._core.threads import thread_map, together
from .attributes import ShapeAttributes
from .boundaries import Boundaries, touches_border
from .selection import check_tree
from .tree import ShapeTree

Extra = Literal["perimeter", "edge_strength"]
EXTRA_COLUMNS: tuple[Extra, ...] = get_args(Extra)
POLARITY = pd.CategoricalDtype(["dark", "bright"])

_BYTES_PER_SHAPE_AND_AXIS = 150


def shape_table(
    tree: ShapeTree, spacing: Spacing = None, *, extra: Collection[Extra] = ()
) -> pd.DataFrame:
    """Measure every shape of a tree. Row ``i`` is shape ``i``, and row 0 the whole image.

    Parameters
    ----------
    tree : ShapeTree
    spacing : float or sequence of float, optional
        The size of a pixel along each axis, which sets the unit of lengths and areas.
    extra : collection of {"perimeter", "edge_strength"}, optional
        The columns that need another pass over the pixels. The perimeter is Crofton's estimate;
        the edge strength is the mean grey step across the boundary.

    Returns
    -------
    DataFrame
        With the columns ``centroid-0``, ``centroid-1``, ..., ``area``, ``equivalent_diameter``,
        ``axis_major_length``, ``axis_minor_length``, ``aspect_ratio``, ``orientation`` (radians,
        as in ``regionprops``), ``elongation`` (1 is round, near 0 is a line), ``compactness``,
        ``scale_ratio``, ``contrast``, ``polarity``, ``touches_border``, ``level`` and ``parent``.
        A volume's table also has the long axis as ``direction-0``, ``direction-1``, ...

    Examples
    --------
    >>> import napari_texture as nt
    >>> table = shape_table(nt.tree_of_shapes(np.pad(np.ones((2, 4)), 1)), spacing=0.5)
    >>> table.loc[1, ["area", "aspect_ratio", "contrast", "polarity"]].to_dict()
    {'area': 2.0, 'aspect_ratio': 2.0, 'contrast': 1.0, 'polarity': 'bright'}
    """
    check_tree(tree)
    if not set(extra) <= set(EXTRA_COLUMNS):
        raise ValueError(f"extra must be a list of some of {EXTRA_COLUMNS}, not {extra!r}.")
    attributes, boundaries = ShapeAttributes(tree, spacing), Boundaries(tree, spacing)
    require_memory(_BYTES_PER_SHAPE_AND_AXIS * attributes.ndim * len(tree), "The table of shapes")
    _, touching = together(lambda: attributes.pixel_count, lambda: touches_border(tree))
    geometry, others = together(
        lambda: geometry_columns(attributes),
        lambda: {
            "scale_ratio": attributes.scale_ratio,
            "contrast": attributes.contrast,
            "polarity": polarity_column(tree.bright),
            "touches_border": touching,
            "level": tree.level.copy(),
            "parent": tree.parent.copy(),
        },
    )
    requested = dict(zip(extra, thread_map(partial(getattr, boundaries), extra), strict=True))
    table = pd.DataFrame(geometry | requested | others, copy=False)
    table.index.name = "shape"
    return table


def geometry_columns(attributes: ShapeAttributes) -> dict[str, NDArray[Any]]:
    """Return the columns that follow from the moments of position."""
    ndim = attributes.ndim
    major, minor = (np.sqrt(4 * (ndim + 2) * attributes.eigenvalues[:, end]) for end in (0, -1))
    columns = {
        "area": attributes.area,
        "equivalent_diameter": equivalent_diameter(attributes.area, ndim),
        "axis_major_length": major,
        "axis_minor_length": minor,
        "aspect_ratio": major / minor,
        "orientation": attributes.orientation,
        "elongation": attributes.elongation,
        "compactness": attributes.compactness,
        **per_axis("centroid", attributes.centroid),
    }
    return columns | (per_axis("direction", attributes.direction) if ndim > 2 else {})


def per_axis(name: str, vectors: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Return a column for each component of the vectors, named as ``regionprops_table`` does."""
    return {f"{name}-{axis}": component for axis, component in enumerate(vectors.T)}


def polarity_column(bright: NDArray[np.bool_]) -> pd.Categorical:
    """Return "bright" or "dark" for each flag."""
    return pd.Categorical.from_codes(bright.astype(np.int8), dtype=POLARITY, validate=False)


def equivalent_diameter(area: NDArray[Any], ndim: int) -> NDArray[np.float64]:
    """Return the diameter of the disc, or ball, of each area."""
    return (area * (2**ndim * gamma(ndim / 2 + 1) / pi ** (ndim / 2))) ** (1 / ndim)
