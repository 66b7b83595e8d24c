"""Finding the images in folders."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .instruments import READERS
from .reading import PathLike, companion_files, is_zarr, read_record

Inputs = PathLike | Iterable[PathLike]

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".ras", ".pgm", ".ppm", ".webp", ".gif"),
    *(".tif", ".tiff", ".btf", ".tf8", ".stk", ".lsm", ".svs", ".ndpi", ".qptiff", ".scn"),
    *(".zarr", *READERS),
)
"""The extensions by which the images in a folder are known."""
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")  # they hold files that are named like the images


class Listing(NamedTuple):
    """The images that were found, and the number of other files that were passed over."""

    images: list[Path]
    strays: int


class ClassListing(NamedTuple):
    """The images of each class, the number of other files, and a note on each image among those."""

    images: dict[str, list[Path]]
    strays: int
    notes: list[str]


def list_images(folder: PathLike) -> Listing:
    """Return the images in a folder and its subfolders, sorted, and count the other files."""
    images, strays = _list(_entries(folder), {Path(folder).resolve()})
    return Listing(_each_once(images), strays)


def list_classes(folder: PathLike) -> ClassListing:
    """Return the images of each subfolder by its name, and account for all other files."""
    classes, strays, notes = {}, 0, []
    for entry in _entries(folder):
        images, others = _list([entry], {Path(folder).resolve()})
        if images == [entry]:
            notes.append(f"{printable(entry)} is passed over: it is in no class's subfolder.")
            others += 1
        elif images:
            classes[entry.name] = _each_once(images)
        strays += others
    if not classes:
        raise ValueError(
            f"{folder} has no subfolder with images. "
            "Put the images of each class in a subfolder that has the class's name."
        )
    return ClassListing(classes, strays, notes)


def gather_images(inputs: Inputs) -> Listing:
    """Return the images that files, folders and wildcards name, each once, in the order given."""
    images: dict[Path, Path] = {}
    strays = 0
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        path = Path(given)
        if path.is_dir() and not is_zarr(path):
            listing = _list(_entries(path), {path.resolve()})
        elif not path.exists() and (matches := glob.glob(str(path), recursive=True)):  # noqa: PTH207
            listing = _list(sorted(map(Path, matches)), set())  # not every shell expands them
        else:
            listing = Listing([], 1) if _is_probabilities(path) else Listing([path], 0)
        for image in listing.images:
            images.setdefault(image.resolve(), image)
        strays += listing.strays
    if not images:
        raise ValueError(
            "No image was found. Give PNG, JPEG, BMP, TIFF or OME-Zarr images; "
            "saved class probabilities do not count."
        )
    return Listing(_each_once(list(images.values())), strays)


def printable(path: PathLike) -> str:
    """Return a file's name as text that can be saved, even if its bytes are not UTF-8."""
    return str(path).encode(errors="backslashreplace").decode()


def _each_once(paths: list[Path]) -> list[Path]:
    """Keep one file of an image that is stored in several: the first that names the others."""
    covered: set[Path] = set()
    for path in paths:
        if path.resolve() not in covered:
            covered.update(part.resolve() for part in companion_files(path))
    return [path for path in paths if path.resolve() not in covered]


def _is_probabilities(path: Path) -> bool:
    """They lie among the labels or the images, and are neither."""
    return bool(read_record(path, "probabilities"))


def _entries(folder: PathLike) -> list[Path]:
    if not Path(folder).is_dir():
        raise ValueError(f"There is no folder {folder}.")
    return sorted(Path(folder).iterdir(), key=lambda entry: entry.name)


def _list(entries: Iterable[Path], ancestors: set[Path]) -> Listing:
    images, strays = [], 0
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            strays += 1
        elif entry.is_dir() and not is_zarr(entry):
            if entry.resolve() not in ancestors:  # a link may lead back up
                inner = _list(_entries(entry), ancestors | {entry.resolve()})
                images += inner.images
                strays += inner.strays
        elif (entry.is_dir() or entry.suffix.lower() in SUFFIXES) and not _is_probabilities(entry):
            images.append(entry)
        else:
            strays += 1
    return Listing(images, strays)
