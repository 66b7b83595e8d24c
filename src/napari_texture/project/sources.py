"""A project's image files: naming them, finding them again, and knowing that they are the same."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image, prepare
from .._core.units import PixelSize
from ..batch.records import content_digest, digest
from ..io.folders import printable
from ..io.reading import open_image
from ..io.stacks import Reading, Stack
from ..library.examples import fingerprint
from .manifest import Entry, Manifest
from .store import read_arrays

MISSING = "It is missing. Relink it, or remove it from the project."
CHANGED = "It has changed since it was added. Relink it, or remove it and add it again."

_MOST_PIXELS = 8192**2


class MissingImageError(ValueError):
    """An image's file is gone, or is no longer the one that was added."""

    def __init__(self, entry: Entry, cause: str) -> None:
        super().__init__(entry, cause)
        self.entry, self.cause = entry, cause

    def __str__(self) -> str:
        return f"{self.entry.name}: {self.cause}"


def new_entries(folder: Path, path: Path, root: Path, is_one_of_many: bool) -> list[Entry]:
    """Return an entry for each plane of a file in `root`, whose name tells it from other roots."""
    stamp, stack = stamp_of(path), Reading().open(path)
    rows, columns = stack.shape
    if rows * columns > _MOST_PIXELS:
        raise ValueError(
            f"It has {rows} x {columns} pixels, and a project takes images of up to 8192 x 8192. "
            "The segment command works in tiles."
        )
    inside, size = Path(printable(path.relative_to(root))), stack.pixel_size
    shared: dict[str, Any] = place(folder, path) | {
        "content": content_of(path),
        "stamp": stamp,
        "shape": stack.shape,
        "pixel_size": size and str(PixelSize({k: size.sizes[k] for k in "YX"}, size.unit)),
        "folder": inside.parent.as_posix() if inside.parent.name else printable(root.name),
    }
    name, count = f"{printable(root.name)}/" * is_one_of_many + inside.as_posix(), len(stack)
    planes: Any = {f"{name} [{n}]": n for n in range(count)} if count > 1 else {name: None}
    return [Entry(id=uuid4().hex, name=name, plane=n, **shared) for name, n in planes.items()]


def place(folder: Path, path: Path) -> dict[str, Any]:
    """Return the fields that say where a file is, for a project in `folder`."""
    path = path.parent.resolve() / path.name
    relative = path
    with suppress(ValueError):  # it is on another drive
        relative = Path(os.path.relpath(path, folder))
    return {"path": relative.as_posix(), "absolute_path": path.as_posix()}


def candidates(folder: Path, entry: Entry) -> list[Path]:
    """Return where an image is if it moved with the project, and where if it stayed."""
    return [Path(os.path.normpath(folder / entry.path)), Path(entry.absolute_path)]


def locate(folder: Path, entry: Entry) -> Path:
    """Return an image's file, having made sure that it is the one which was added."""
    paths = [path for path in dict.fromkeys(candidates(folder, entry)) if path.exists()]
    for path in paths:
        with suppress(ValueError):  # it can no longer be read
            is_untouched = entry.stamp and stamp_of(path) == entry.stamp
            if is_untouched or content_of(path) == entry.content:
                return path
    raise MissingImageError(entry, CHANGED if paths else MISSING)


def content_of(path: Path) -> str:
    """Return a text that is the same for copies of an image, and for no other."""
    if not path.is_dir():
        return content_digest(path)
    stack = Reading(keep_all=True).arrange(open_image(path))  # a Zarr folder may gain labels
    return digest([fingerprint(stack.read(n).channels) for n in range(len(stack))])


def stamp_of(path: Path) -> tuple[int, ...]:
    """Return what changes whenever a file is written or replaced; nothing for a folder."""
    status = path.stat()
    is_file = path.is_file()
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino) * is_file


def open_stack(folder: Path, manifest: Manifest, entry: Entry, unit: str | None) -> Stack:
    """Open an image, with its pixel size in `unit`."""
    is_masked = entry.left_out is not None
    reading = Reading(plane=entry.plane, pixel_size=manifest.size_of(entry), keep_all=is_masked)
    return reading.open(locate(folder, entry), unit)


def read_image(folder: Path, manifest: Manifest, entry: Entry, unit: str | None) -> Image:
    """Read an image. What the user left out, or else its data bar, is masked."""
    image = open_stack(folder, manifest, entry, unit).read()
    if entry.left_out is None:
        return image
    return prepare(image, mask=~read_arrays(folder, entry.left_out)["left_out"])


def read_strokes(folder: Path, entry: Entry) -> NDArray[np.uint8]:
    """Read an image's strokes, which are all 0 if it has none."""
    if entry.strokes is None:
        return np.zeros(entry.shape, np.uint8)
    return read_arrays(folder, entry.strokes)["strokes"]


def with_free_names(entries: Iterable[Entry], taken: set[str]) -> list[Entry]:
    """Add a number to the names that are taken."""
    named = []
    for entry in entries:
        name, number = entry.name, 1
        while name in taken:
            number += 1
            name = f"{entry.name} ({number})"
        taken.add(name)
        named.append(entry if name == entry.name else entry.changed(name=name))
    return named
