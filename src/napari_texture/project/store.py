"""A project's folder: its lock, its manifest and its arrays.

Arrays are written first, each under the digest of its bytes, and never changed. Renaming a new
project.json into place then makes the whole edit at once, so a crash leaves the old or the new.
"""

import hashlib
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import ValidationError

from .._core.atomic import atomic_path
from .manifest import Manifest

FORMAT, VERSION = "napari-texture project", 1
SUFFIX = ".texproj"
MANIFEST = "project.json"

# What zipfile, json and NumPy raise on bytes that are not what they should be.
DAMAGE = (BadZipFile, EOFError, LookupError, RecursionError, TokenError, ValueError, zlib.error)

Arrays = dict[str, NDArray[Any]]


class ProjectInUseError(OSError):
    """Another window or program has the project open."""


class Store:
    """Reads and writes one project's files. Unless `read_only`, it holds the lock until closed."""

    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self.folder, self.read_only = folder, read_only
        self._lock = FileLock(folder / "lock", thread_local=False)

    def create(self, manifest: Manifest) -> None:
        """Make the folder, which must be new or empty."""
        if self.folder.exists() and (self.folder.is_file() or any(self.folder.iterdir())):
            raise FileExistsError(f"{self.folder} exists already. Open it, or choose another name.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._acquire()
        self.write(manifest)

    def open(self) -> Manifest:
        """Return the manifest. What cannot be opened is refused with the cause, and left alone."""
        manifest = self._read()
        if self.read_only:
            return manifest
        self._acquire()
        return self._read()  # whoever held the lock may have saved since

    def close(self, manifest: Manifest) -> None:
        """Delete the files that nothing refers to any more, and let others in."""
        if self._lock.is_locked:
            kept = manifest.files | manifest.by_id.keys()
            for path in (*self.folder.glob("data/*"), *self.folder.glob("cache/*")):
                if re.fullmatch("[0-9a-f]{32}", path.stem) and path.stem not in kept:
                    with suppress(OSError):
                        path.unlink()
            for unfinished in (
                *self.folder.glob(".partial-*"),
                *self.folder.glob("data/.partial-*"),
            ):
                shutil.rmtree(unfinished, ignore_errors=True)
            self._lock.release()

    def check_writable(self) -> None:
        """Refuse an edit by anyone who does not hold the lock."""
        if not self._lock.is_locked:
            state = "open for reading only" if self.read_only else "closed"
            raise ValueError(f"{self.folder.name} is {state}, so it cannot be changed.")

    def write(self, manifest: Manifest) -> None:
        """Replace project.json."""
        self.check_writable()
        fields = manifest.model_dump(exclude_defaults=True)
        with atomic_path(self.folder / MANIFEST) as temporary:
            temporary.write_text(json.dumps({"format": FORMAT, "version": VERSION, **fields}))

    def put(self, contents: bytes, suffix: str = ".npz") -> str:
        """Keep some bytes, and return their digest."""
        self.check_writable()
        digest = _digest(contents)
        (self.folder / "data").mkdir(exist_ok=True)
        with atomic_path(data_path(self.folder, digest, suffix)) as temporary:
            temporary.write_bytes(contents)
        return digest

    def _acquire(self) -> None:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ProjectInUseError(
                f"{self.folder.name} is open in another window or program. Close it there first."
            ) from None

    def _read(self) -> Manifest:
        path = self.folder / MANIFEST
        if not path.is_file():
            lack = f"it has no {MANIFEST}" if self.folder.exists() else "there is no such folder"
            raise ValueError(f"{self.folder} is no project: {lack}.")
        with _naming_damage(path):
            fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not that of a napari-texture project.")
        version = fields.pop("version", None)
        if isinstance(version, int) and version > VERSION:
            raise ValueError(
                f"{self.folder} was saved by a newer napari-texture, in format {version}. This one "
                f"reads format {VERSION}. Upgrade it with: pip install --upgrade napari-texture"
            )
        with _naming_damage(path):
            if version != VERSION:
                raise ValueError(f"its version is {version!r}")
            manifest = Manifest.model_validate(fields)
        if lost := manifest.files - {file.stem for file in self.folder.glob("data/*")}:
            raise ValueError(
                f"{self.folder} is damaged: its file data/{min(lost)} is missing. "
                "Copy the whole folder again."
            )
        return manifest


def data_path(folder: Path, digest: str, suffix: str = ".npz") -> Path:
    """Return where the bytes of this digest are kept."""
    return folder / "data" / f"{digest}{suffix}"


def pack(**arrays: Any) -> bytes:
    """Return arrays as the bytes of a compressed .npz file."""
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def read_arrays(folder: Path, digest: str) -> Arrays:
    """Return the arrays that were kept under a digest."""
    path = data_path(folder, digest)
    contents = path.read_bytes()
    with _naming_damage(path):
        if _digest(contents) != digest:
            raise ValueError("its bytes have changed")
        with np.load(io.BytesIO(contents), allow_pickle=False) as arrays:
            return dict(arrays)


def first_error(error: ValidationError) -> str:
    """Return the field and the cause of the first value that was refused."""
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ").rstrip(".")
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), cause]))


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = first_error(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{path} is damaged ({cause}).") from error


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:32]
