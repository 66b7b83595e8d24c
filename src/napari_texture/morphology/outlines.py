"""Drawing shapes: many as a raster, a few as polygons."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.compiling import kernel, uint32
from .._core.threads import spans, thread_map, together
from .accumulate import nearest_kept
from .attributes import ShapeAttributes
from .boundaries import Boundaries
from .selection import best_of_nested, check_selection, check_tree, shape_labels
from .tree import ShapeTree

BRIGHT, DARK = 1, 2
"""The values of an outline's pixels."""

AREA_BANDS = (10, 125, 625, 3125)
"""The largest area, in pixels, of each band but the last."""


class OutlinePainter:
    """Draws any selection of one tree's shapes in a single pass over the pixels."""

    def __init__(self, boundaries: Boundaries) -> None:
        self._tree = boundaries.tree
        self._surrounding = boundaries.surrounding_shape
        self.polarity = np.where(self._tree.bright, np.uint8(BRIGHT), np.uint8(DARK))

    def draw(self, edge: NDArray[np.uint8], fill: NDArray[np.uint8] | None = None) -> NDArray[Any]:
        """Give the inner boundary of each shape its value in `edge`; 0 leaves the shape out.

        The other pixels get the value in `fill` of the smallest shape drawn around them.
        """
        shown = nearest_kept(self._tree.parent, edge != 0)
        values = np.stack([np.zeros_like(edge) if fill is None else fill, edge])
        values[:, 0] = 0
        canvas = np.empty(self._surrounding.shape, np.uint8)
        owner, around = self._tree.smallest_shape.ravel(), self._surrounding.ravel()
        thread_map(
            lambda part: _paint(owner[part], around[part], shown, values, canvas.ravel()[part]),
            spans(canvas.size),
        )
        return canvas


def shape_outlines(tree: ShapeTree, keep: ArrayLike) -> NDArray[np.uint8]:
    """Return an image of the selected shapes' inner boundaries: 1 if bright, 2 if dark, else 0.

    Where boundaries coincide, the smallest shape shows. The root is not drawn.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad([[4, 4, 4, 0, -4]] * 3, 1))
    >>> shape_outlines(tree, tree.level != 0)[2].tolist()
    [0, 1, 0, 1, 0, 2, 0]
    """
    chosen = check_selection(tree, keep)
    painter = OutlinePainter(Boundaries(tree))
    return painter.draw(painter.polarity * chosen)


def band_outlines(
    tree: ShapeTree, limits: Sequence[float] = AREA_BANDS, *, all_shapes: bool = False
) -> list[NDArray[np.uint8]]:
    """Return an image like that of `shape_outlines` for each band of areas.

    Parameters
    ----------
    tree : ShapeTree
    limits : sequence of float, optional
        The largest area, in pixels, of each band but the last.
    all_shapes : bool, optional
        Draw every shape. By default, of the nested shapes of one polarity in a band only the best
        contrasted is drawn, since on a busy texture nearly every pixel is on some outline.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad(np.ones((4, 4)), 1))
    >>> [int(outlines.sum()) for outlines in band_outlines(tree)]
    [0, 12, 0, 0, 0]
    """
    check_tree(tree)
    bands, boundaries = area_bands(limits), Boundaries(tree)
    painter, area, strength = together(
        lambda: OutlinePainter(boundaries),
        lambda: ShapeAttributes(tree).pixel_count,
        lambda: None if all_shapes else boundaries.edge_strength,
    )

    def draw(band: tuple[float, float]) -> NDArray[np.uint8]:
        drawn = (area > band[0]) & (area <= band[1])
        if not all_shapes:
            best = partial(best_of_nested, tree.parent, merit=strength)
            drawn = best(drawn & tree.bright) | best(drawn & ~tree.bright)
        return painter.draw(painter.polarity * drawn)

    return thread_map(draw, bands)


def area_bands(limits: Sequence[float] = AREA_BANDS) -> list[tuple[float, float]]:
    """Return the bands ``(above, up to)`` into which increasing `limits` cut all areas."""
    bands = list(pairwise([0, *limits, np.inf]))
    if not all(low < high for low, high in bands):
        raise ValueError(f"The areas between the bands must be above 0 and increase: {limits}.")
    return bands


def shape_polygons(tree: ShapeTree, keep: ArrayLike) -> list[NDArray[np.float64]]:
    """Trace selected shapes of a 2D image, in the order of their rows in the table.

    Each polygon is an array of (row, column) vertices that passes halfway between the pixels
    inside and outside. The shapes must not nest: see `select_shapes`. The root is not traced.

    Examples
    --------
    >>> import napari_texture as nt
    >>> tree = nt.tree_of_shapes(np.pad([[1]], 1))
    >>> sorted(shape_polygons(tree, tree.level == 1)[0].tolist())
    [[0.5, 1.0], [1.0, 0.5], [1.0, 1.5], [1.5, 1.0]]
    """
    from scipy.ndimage import find_objects  # slow to import, and only needed here
    from skimage.measure import find_contours

    chosen = check_selection(tree, keep)
    if tree.smallest_shape.ndim != 2:
        raise ValueError("Polygons are flat. For the shapes of a volume, use labels.")
    chosen[0] = False
    if nearest_kept(tree.parent, chosen)[tree.parent[chosen]].any():
        raise ValueError("Some of the shapes lie in others. Choose among them with select_shapes.")
    labels = shape_labels(tree, chosen)
    polygons = []
    for label, box in enumerate(find_objects(labels), start=1):
        contours = find_contours(np.pad(labels[box] == label, 1), 0.5, fully_connected="high")
        outer = min(contours, key=lambda contour: contour[:, 0].min())  # missing pixels are holes
        polygons.append(_corners(outer[:-1]) + [side.start - 1 for side in box])
    return polygons


def _corners(ring: NDArray[np.float64]) -> NDArray[np.float64]:
    steps = np.roll(ring, -1, axis=0) - ring
    return ring[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]


@kernel
def _paint(
    owner: NDArray[Any],
    surrounding: NDArray[Any],
    shown: NDArray[Any],
    values: NDArray[Any],
    canvas: NDArray[Any],
) -> None:
    """Draw each pixel's smallest shown shape: as edge unless it holds all facing pixels too."""
    for pixel in range(len(owner)):
        shape = shown[uint32(owner[pixel])]
        canvas[pixel] = values[uint32(shape > surrounding[pixel]), uint32(shape)]
