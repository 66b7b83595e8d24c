"""Writing label images."""

from pathlib import Path
from typing import Any

from ..atomic import atomic_path
from .image_file import ImageFile
from .ome_zarr import write_zarr
from .tiff import write_tiff


def write_labels(path: Path, labels: Any, like: ImageFile, record: dict[str, Any]) -> None:
    """Write a segmentation whole or not at all, with the axes and pixel size of its image."""
    write = write_zarr if path.suffix == ".zarr" else write_tiff
    with atomic_path(path) as temporary:
        write(temporary, labels, like, record)
