"""Corrections to objects by hand. They are kept as places, and so outlive a new segmentation."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import bounding_box, check_labels

EditKind = Literal["reject", "split", "merge"]
_FARTHEST = 10**6  # pixels


@dataclass(frozen=True)
class Edit:
    """One correction.

    Attributes
    ----------
    kind : {"reject", "split", "merge"}
        Remove, cut apart or join the objects under the points and the line through them.
    points : sequence of positions
        In pixels. In a volume, a cut goes on through the planes above and below its line.
    """

    kind: EditKind
    points: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if self.kind not in get_args(EditKind):
            raise ValueError(f"An edit is one of {get_args(EditKind)}, not {self.kind!r}.")
        points = np.asarray(self.points, float)
        if points.ndim != 2 or not points.size or not np.all(np.abs(points) < _FARTHEST):
            raise ValueError(f"An edit needs a list of positions in pixels, not {self.points}.")
        object.__setattr__(self, "points", tuple(map(tuple, points.tolist())))


def edit_objects(objects: ArrayLike, edits: Iterable[Edit]) -> NDArray[Any]:
    """Return the objects after each edit in turn. Those that no edit meets keep their labels.

    Examples
    --------
    >>> edits = [Edit("merge", [(0, 0), (0, 1)]), Edit("reject", [(0, 3)])]
    >>> edit_objects([[1, 2, 3, 4]], edits).tolist()
    [[1, 1, 3, 0]]
    """
    labels = check_labels(objects, np.shape(objects), "objects")
    labels = labels.astype(np.promote_types(labels.dtype, np.int32) if labels.itemsize < 8 else int)
    for edit in edits:
        line = _line(edit, labels.shape)
        met = np.setdiff1d(labels[*line.T], [0])
        if edit.kind == "split":
            for label in met:
                _cut(labels, label, line)
        elif met.size:
            labels[np.isin(labels, met)] = met[0] if edit.kind == "merge" else 0
    return labels


def _line(edit: Edit, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Return the pixels of the image that the edit's line goes through."""
    points = np.array(edit.points)
    if points.shape[1] != len(shape):
        raise ValueError(f"The edit has positions on {points.shape[1]} axes, not {len(shape)}.")
    steps = [np.linspace(a, b, int(2 * np.abs(b - a).max()) + 2) for a, b in pairwise(points)]
    pixels = np.rint(np.concatenate([points, *steps])).astype(np.intp)
    return pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)]


def _cut(labels: NDArray[Any], label: int, line: NDArray[np.intp]) -> None:
    """Part an object along a line. A line that stops just short of its outline will do."""
    box = bounding_box(labels == label)
    own, drawn = labels[box] == label, np.zeros(labels.shape[-2:], bool)
    drawn[*line.T[-2:]] = True
    rest = own & ~ndimage.binary_dilation(drawn, np.ones((3, 3)))[box[-2:]]
    parts, count = ndimage.label(rest)
    if count < 2:
        return
    nearest = ndimage.distance_transform_edt(~rest, None, False, True)
    part = parts[tuple(nearest)][own]
    labels[box][own] = np.where(part == 1, label, labels.max() + part - 1)
