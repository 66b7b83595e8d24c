"""Connected filters: rebuilding an image from some of its shapes or granules.

They only merge flat zones, so no edge moves and none appears.
"""

from collections.abc import Iterable
from operator import index
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import difference
from .accumulate import nearest_kept, sum_downwards
from .selection import check_selection
from .sieve import SieveResult
from .tree import ShapeTree

Rule = Literal["direct", "subtractive"]


def filter_shapes(tree: ShapeTree, keep: ArrayLike, *, rule: Rule = "direct") -> NDArray[Any]:
    """Return the image with only the shapes to keep. The root always stays.

    Parameters
    ----------
    tree : ShapeTree
    keep : array_like of bool
        One entry a shape, usually a condition on `shape_table`.
    rule : {"direct", "subtractive"}, optional
        A removed shape's pixels take the level of the nearest kept shape around it. Under the
        subtractive rule its grey step is also subtracted from the kept shapes inside it, which
        takes out a background.

    Returns
    -------
    ndarray
        In the image's dtype. Shifted levels may leave its range, so the subtractive rule gives
        int64 for integers of up to 32 bits, and float64 otherwise. Missing pixels are NaN in an
        image of floats, and otherwise at the root's level.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad(np.uint8([[5, 5, 7, 5]]), 1))
    >>> area = nt.shape_table(tree)["area"]
    >>> filter_shapes(tree, keep=area > 1)[1].tolist()
    [0, 5, 5, 5, 5, 0]
    >>> filter_shapes(tree, keep=area == 1, rule="subtractive")[1].tolist()
    [0, 0, 0, 2, 0, 0]
    """
    if rule not in get_args(Rule):
        raise ValueError(f"rule must be one of {get_args(Rule)}, not {rule!r}.")
    kept = check_selection(tree, keep)
    level = tree.level
    if rule == "subtractive":
        removed = np.where(kept, 0, difference(level, level[tree.parent], np.float64))
        removed[~np.isfinite(removed)] = 0
        exact = level.dtype.kind != "f" and level.itemsize <= 4
        level = (level - sum_downwards(tree.parent, removed)).astype(np.int64 if exact else float)
    image = level[nearest_kept(tree.parent, kept)].take(tree.smallest_shape)
    if tree.valid is not None and tree.level.dtype.kind == "f":
        image[~tree.valid] = np.nan
    return image


def rebuild_from_granules(
    result: SieveResult, bands: Iterable[int], *, residue: bool = True
) -> NDArray[Any]:
    """Add up chosen granule images. All of them and the residue give the image again.

    Parameters
    ----------
    result : SieveResult
    bands : iterable of int
        Positions in ``result.granules``.
    residue : bool, optional
        Whether to add the last sieved image, which holds all that is larger than the last scale.

    Returns
    -------
    ndarray
        In the granules' dtype.

    Examples
    --------
    >>> import napari_texture as nt
    >>> result = nt.sieve(np.uint8([1, 1, 1, 9, 1, 1, 1, 4, 4, 1, 1, 1]), scales=[1, 2])
    >>> rebuild_from_granules(result, [1]).tolist()
    [1, 1, 1, 1, 1, 1, 1, 4, 4, 1, 1, 1]
    """
    chosen = {index(band) for band in bands}
    if not chosen <= set(range(len(result.scales))):
        raise ValueError(f"The bands are 0 to {len(result.scales) - 1}, not {sorted(chosen)}.")
    granules = result.granules
    image = result.filtered[-1].astype(granules.dtype) if residue else np.zeros_like(granules[0])
    for band in sorted(chosen, reverse=True):
        image += granules[band]
    if result.valid is not None and result.image.dtype.kind == "f":
        image[~result.valid] = np.nan
    return image
