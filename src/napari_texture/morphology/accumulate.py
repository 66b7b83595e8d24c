"""The primitives from which attributes and filters are made.

Each is one pass over a parent array in which parents come before their children.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.compiling import kernel

Parents = NDArray[np.int32]


def sum_upwards(parent: Parents, values: ArrayLike) -> NDArray[np.float64]:
    """Return for each shape the sum of `values` over itself and all the shapes inside it."""
    totals = np.array(values, np.float64, order="C")
    _add_to_parents(parent, totals.reshape(len(parent), -1))
    return totals


def sum_downwards(parent: Parents, values: ArrayLike) -> NDArray[np.float64]:
    """Return for each shape the sum of `values` over itself and all the shapes around it."""
    totals = np.array(values, np.float64, order="C")
    _add_from_parents(parent, totals.reshape(len(parent), -1))
    return totals


def nearest_kept(parent: Parents, keep: NDArray[np.bool_]) -> Parents:
    """Return each shape if it is kept, else its nearest kept ancestor, else the root."""
    nearest = np.zeros(len(parent), np.int32)
    _inherit(parent, np.require(keep, bool, ["C", "W"]), nearest)
    return nearest


def prune(parent: Parents, keep: NDArray[np.bool_]) -> tuple[Parents, Parents]:
    """Return the parents in the tree of the kept shapes, and the shape there that each joins.

    The root must be kept.
    """
    number = (np.cumsum(keep, dtype=np.int32) - 1)[nearest_kept(parent, keep)]
    return number[parent[keep]], number


@kernel
def _add_to_parents(parent: Parents, totals: NDArray[np.float64]) -> None:
    """Go from the last shape back, so that each total is complete before it is passed up."""
    for shape in range(len(parent) - 1, 0, -1):
        for column in range(totals.shape[1]):
            totals[parent[shape], column] += totals[shape, column]


@kernel
def _add_from_parents(parent: Parents, totals: NDArray[np.float64]) -> None:
    """Go from the root down, so that a parent's total is complete before its children take it."""
    for shape in range(1, len(parent)):
        for column in range(totals.shape[1]):
            totals[shape, column] += totals[parent[shape], column]


@kernel
def _inherit(parent: Parents, keep: NDArray[np.bool_], nearest: Parents) -> None:
    """Go from the root down, so that a parent's nearest kept shape is known in time."""
    for shape in range(1, len(parent)):
        inherited = nearest[parent[shape]]
        nearest[shape] = shape if keep[shape] else inherited
