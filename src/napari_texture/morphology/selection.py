"""Choosing shapes: around a pixel, one of each nest, and as labels."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.compiling import kernel, uint32
from .._core.inputs import Spacing
from .accumulate import Parents, nearest_kept
from .boundaries import Boundaries
from .tree import ShapeTree

Nesting = Literal["outermost", "innermost", "best contrasted"]


def check_tree(tree: ShapeTree) -> None:
    """Refuse anything but a tree, most likely the image itself."""
    if not isinstance(tree, ShapeTree):
        raise TypeError(f"Pass the result of tree_of_shapes(image), not {type(tree).__name__}.")


def check_selection(tree: ShapeTree, keep: ArrayLike) -> NDArray[np.bool_]:
    """Return `keep` as a new array of one truth value a shape, in the tree's order."""
    check_tree(tree)
    if isinstance(keep, pd.Series):  # a condition on a sorted table still names its shapes
        keep = keep.sort_index()
    flags = np.array(keep)
    if flags.dtype != bool:
        raise TypeError(
            f"keep must be true or false for each shape, as in table['area'] > 20, "
            f"not {flags.dtype}."
        )
    if flags.shape != tree.parent.shape:
        raise ValueError(
            f"keep has shape {flags.shape}, but the tree has {len(tree)} shapes. "
            "Make it from the whole table of this tree."
        )
    return flags


def enclosing_shapes(tree: ShapeTree, pixel: Sequence[int]) -> NDArray[np.int32]:
    """Return the shapes that hold a pixel, from the smallest to the root; none if it is missing.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad([[1, 2, 1]], 1))
    >>> tree.level[enclosing_shapes(tree, (1, 2))].tolist()
    [2, 1, 0]
    """
    index, shape = tuple(pixel), tree.smallest_shape.shape
    if len(index) != len(shape) or not all(0 <= i < n for i, n in zip(index, shape, strict=True)):
        raise ValueError(f"The pixel {index} is not in an image of shape {shape}.")
    if tree.valid is not None and not tree.valid[index]:
        return np.empty(0, np.int32)
    chain = np.empty_like(tree.parent)
    return chain[: _fill_chain(tree.parent, int(tree.smallest_shape[index]), chain)].copy()


def select_shapes(
    tree: ShapeTree,
    keep: ArrayLike,
    nested: Nesting = "outermost",
    *,
    spacing: Spacing = None,
    edge_strength: ArrayLike | None = None,
) -> NDArray[np.bool_]:
    """Thin a selection until no shape of it lies in another. The root is never selected.

    Parameters
    ----------
    tree : ShapeTree
    keep : array_like of bool
        One entry a shape.
    nested : {"outermost", "innermost", "best contrasted"}
        Which of nested shapes stay. The last takes the shape with the strongest edge, drops those
        in and around it, and repeats; of equal shapes the outer wins.
    spacing : float or sequence of float, optional
        The size of a pixel, which weighs the sides of an edge.
    edge_strength : array_like, optional
        That column of `shape_table`, to save computing it again.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad(np.pad([[9]], 1, constant_values=8), 1))
    >>> tree.level[select_shapes(tree, tree.level > 0, "best contrasted")].tolist()
    [8]
    """
    if nested not in get_args(Nesting):
        raise ValueError(f"nested must be one of {get_args(Nesting)}, not {nested!r}.")
    chosen = check_selection(tree, keep)
    if nested == "best contrasted":
        known = edge_strength is not None
        merit = np.asarray(edge_strength if known else Boundaries(tree, spacing).edge_strength)
        if merit.shape != chosen.shape:
            raise ValueError("edge_strength must have one entry a shape, as in the whole table.")
    else:  # a shape's number is above those of the shapes around it
        merit = np.arange(len(tree)) if nested == "innermost" else np.zeros(len(tree))
    return best_of_nested(tree.parent, chosen, merit)


def best_of_nested(
    parent: Parents, chosen: NDArray[np.bool_], merit: NDArray[Any]
) -> NDArray[np.bool_]:
    """Keep the outermost of the chosen shapes that hold none of greater `merit`, never the root."""
    best = chosen.copy()
    best[0] = False
    merit = np.require(merit, np.float64, ["C", "W"])
    _keep_best(parent, merit, best, np.full(len(best), -np.inf), np.zeros_like(best))
    return best


def shape_labels(tree: ShapeTree, keep: ArrayLike) -> NDArray[np.int32]:
    """Paint the selected shapes as labels 1, 2, ... in the order of their rows in the table.

    A shape covers those around it. The root and missing pixels are 0.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad([[1, 2, 1]], 1))
    >>> shape_labels(tree, tree.level > 0)[1].tolist()
    [0, 1, 2, 1, 0]
    """
    chosen = check_selection(tree, keep)
    chosen[0] = False
    numbers = np.cumsum(chosen, dtype=np.int32)
    return numbers[nearest_kept(tree.parent, chosen)][tree.smallest_shape]


@kernel
def _keep_best(
    parent: Parents,
    merit: NDArray[Any],
    chosen: NDArray[Any],
    rival: NDArray[Any],
    taken: NDArray[Any],
) -> None:
    """Drop the shapes with a better `rival` inside, and then those in a shape that is `taken`."""
    for shape in range(len(parent) - 1, 0, -1):
        if chosen[shape] | (rival[shape] > -np.inf):
            around, own, best = uint32(parent[shape]), merit[shape], rival[shape]
            unbeaten = chosen[shape] & (own >= best)
            chosen[shape] = unbeaten
            rival[around] = max(rival[around], own if unbeaten else best)
    for shape in range(1, len(parent)):
        covered = taken[uint32(parent[shape])]
        taken[shape], chosen[shape] = covered | chosen[shape], chosen[shape] > covered


@kernel
def _fill_chain(parent: Parents, shape: int, chain: NDArray[Any]) -> int:
    """Write a shape and its ancestors, the root last, and return their number."""
    length = 0
    while shape > 0:
        chain[length] = shape
        length += 1
        shape = parent[shape]
    chain[length] = 0
    return length + 1
