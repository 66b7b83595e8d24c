"""Writing label images and class probabilities."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._core.atomic import atomic_path
from .image_file import ImageFile
from .ome_zarr import write_zarr
from .tiff import write_tiff


def write_labels(path: Path, labels: Any, like: ImageFile, record: dict[str, Any]) -> None:
    """Write a segmentation whole or not at all, with the axes and pixel size of its image."""
    _write(path, labels, like.axes[-labels.ndim :], like, record)


def write_probabilities(
    path: Path, values: Any, classes: Mapping[int, str], like: ImageFile, record: dict[str, Any]
) -> None:
    """Write `values`, whose first axis runs over `classes`, with a named channel for each."""
    axes = with_channel_axis(like.axes[1 - values.ndim :])
    if not isinstance(values, np.ndarray):
        import dask.array  # slow to import

        values = dask.array.asarray(values, chunks=values.chunks, name=False)
    listed = [{"label": label, "name": name} for label, name in classes.items()]
    moved = np.moveaxis(values, 0, axes.index("C"))
    _write(path, moved, axes, like, record | {"probabilities": listed}, list(classes.values()))


def with_channel_axis(axes: str) -> str:
    """Return the axes with one for channels where OME-Zarr wants it: after time, before space.

    Examples
    --------
    >>> with_channel_axis("TZYX")
    'TCZYX'
    """
    return re.sub("Z?YX$", r"C\g<0>", axes)


def _write(
    path: Path,
    values: Any,
    axes: str,
    like: ImageFile,
    record: dict[str, Any],
    channel_names: Sequence[str] = (),
) -> None:
    write = write_zarr if path.suffix == ".zarr" else write_tiff
    with atomic_path(path) as temporary:
        write(temporary, values, axes, like, record, channel_names)
