"""Strokes: reading them onto the grid of cells, and drawing them from a segmentation."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import Spacing, Window, check_labels, check_spacing
from .._core.threads import thread_map
from .grids import Mask, Steps, grid_shape

MOST_CLASSES = 64
NONE = -1
Classes = NDArray[np.intp]
"""A class for each cell, as an index into the sorted labels, or `NONE`."""

WELL_COVERED = 0.35
"""A cell counts as painted from this share of the best cover nearby, so a hairline counts too."""

_ENDS = "start", "stop"
_CORE_DEPTH = 0.5  # of a region's greatest depth
_LEAST_PIECE = 0.02  # of its class's largest piece


@dataclass(frozen=True, eq=False)
class Strokes:
    """The painted, valid pixels of an image, as flat indices and their labels."""

    shape: tuple[int, ...]
    pixels: NDArray[np.intp]
    labels: NDArray[Any]

    @classmethod
    def of(
        cls, scribbles: "ArrayLike | Strokes | None", shape: tuple[int, ...], valid: Mask | None
    ) -> "Strokes":
        """Check and read `scribbles`, in which 0 means not painted."""
        if isinstance(scribbles, Strokes):
            return scribbles
        if scribbles is None:
            return cls(shape, np.zeros(0, np.intp), np.zeros(0, np.uint8))
        array = check_labels(scribbles, shape, "strokes").ravel()
        pixels = np.flatnonzero(array != 0)
        if valid is not None:
            pixels = pixels[valid.ravel()[pixels]]
        return cls(shape, pixels, array[pixels])

    def crop(self, window: Window) -> "Strokes":
        """Return the strokes in a window of the image."""
        starts, stops = (np.array([[getattr(part, end)] for part in window]) for end in _ENDS)
        position = np.array(np.unravel_index(self.pixels, self.shape))
        inside = np.all((starts <= position) & (position < stops), axis=0)
        shape = tuple((stops - starts).ravel().tolist())
        pixels = np.ravel_multi_index(tuple(position[:, inside] - starts), shape)
        return Strokes(shape, pixels, self.labels[inside])

    def on_cells(self, labels: NDArray[Any], steps: Steps) -> Classes:
        """Return the class of the cells that strokes cover well; `labels` lists the classes."""
        grid = grid_shape(self.shape, steps)
        known = np.isin(self.labels, labels)
        position = np.unravel_index(self.pixels[known], self.shape)
        coordinates = [(p / step).astype(np.intp) for p, step in zip(position, steps, strict=True)]
        order = np.argsort(labels)
        classes = order[np.searchsorted(labels[order], self.labels[known])]
        keys = np.ravel_multi_index(coordinates, grid) * len(labels) + classes
        keys, counts = np.unique(keys, return_counts=True)
        order = np.argsort(counts, kind="stable")  # so that a cell's majority is written last
        cells, classes = np.divmod(keys[order], len(labels))
        painted, cover = np.full(prod(grid), NONE), np.zeros(prod(grid), np.int32)
        painted[cells], cover[cells] = classes, counts[order]
        nearby = ndimage.maximum_filter(cover.reshape(grid), 3).ravel()
        painted[cover < WELL_COVERED * nearby] = NONE
        for lost in np.setdiff1d(classes, painted[cells]):
            painted[cells[classes == lost][-1]] = lost
        return painted.reshape(grid)


def check_classes(labels: NDArray[Any]) -> None:
    """Refuse painted labels that are too few or too many."""
    if len(labels) < 2:
        found = f"only label {labels[0]}" if len(labels) else "no painted pixel"
        raise ValueError(
            f"The strokes have {found} on the valid part of the image. Paint at least two "
            "classes: a stroke on each texture, each with its own label."
        )
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"There are {len(labels)} classes, and at most {MOST_CLASSES} can be segmented. "
            "Use one label for each texture, not one for each object."
        )


def strokes_from_labels(labels: ArrayLike, *, spacing: Spacing = None) -> NDArray[Any]:
    """Return thin strokes along the core of each region, to correct and segment again.

    Parameters
    ----------
    labels : array_like of int
        A segmentation; 0 is no region.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis.

    Returns
    -------
    ndarray
        Like `labels`, and 0 off the strokes. Specks get none, but every class gets one.

    Examples
    --------
    >>> halves = np.repeat([[1, 2]], 40, axis=1).repeat(90, axis=0)
    >>> strokes = strokes_from_labels(halves)
    >>> np.unique(strokes).tolist(), bool((strokes > 0).mean() < 0.1)
    ([0, 1, 2], True)
    """
    from skimage.measure import label, regionprops  # slow to import, and only needed here
    from skimage.morphology import skeletonize

    array = check_labels(labels, np.shape(labels))
    sampling = check_spacing(spacing, array.ndim)
    if array.ndim not in (2, 3):
        raise ValueError(f"Strokes can be drawn on 2 or 3 axes, not on {array.ndim}.")
    pieces = regionprops(label(array, connectivity=1))
    values = [array[piece.slice][piece.image][0] for piece in pieces]
    largest: dict[int, int] = {}
    for piece, value in zip(pieces, values, strict=True):
        largest[value] = max(largest.get(value, 0), piece.num_pixels)
    strokes = np.zeros_like(array)
    inner = (slice(1, -1),) * array.ndim

    def draw(number: int) -> None:
        piece, value = pieces[number], values[number]
        if piece.num_pixels >= _LEAST_PIECE * largest[value]:
            depth = ndimage.distance_transform_edt(np.pad(piece.image, 1), sampling)[inner]
            core = depth >= _CORE_DEPTH * depth.max()
            line = skeletonize(core)
            line.flat[depth.argmax()] |= not line.any()
            strokes[piece.slice][ndimage.binary_dilation(line) & core] = value

    thread_map(draw, range(len(pieces)))
    return strokes
