"""Writing a file so that it is either whole or not there, and by one program at a time."""

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from .progress import Progress, silent

_PATIENCE = 0.5  # seconds of waiting for a lock between reports


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and rename what was written there to `path` on success.

    After an error, a crash or a full disk, whatever was at `path` is still whole. A link is
    written through, and a file keeps its permissions. A folder only ever replaces a folder.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     with atomic_path(Path(folder, "notes.txt")) as temporary:
    ...         _ = temporary.write_text("whole")
    ...     os.listdir(folder)
    ['notes.txt']
    """
    target = _target(path)
    # Not `mkdtemp`: on Windows its folder is private, and so is a file made in it and moved out.
    folder = target.with_name(f".partial-{uuid4().hex[:12]}")
    folder.mkdir()
    try:
        temporary = folder / target.name
        yield temporary
        if temporary.is_file():
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, temporary)
        elif temporary.is_dir() and target.is_dir():
            _replace_folder(temporary, target)
            return
        temporary.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(path: str | os.PathLike[str], progress: Progress = silent) -> Iterator[None]:
    """Wait until no other program or thread works on `path`, and keep them waiting meanwhile.

    The system frees the lock of a program that dies. Waiting gives a warning, and `progress`,
    which is called with 0, can cancel it. A thread may take a lock that it holds.
    """
    from filelock import FileLock, Timeout  # slow to import

    target = _target(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"), is_singleton=True)
    has_waited = False
    while True:
        with suppress(Timeout):
            lock.acquire(_PATIENCE)
            break
        if not has_waited:
            warnings.warn(f"Waiting for another run that is writing {path}.", stacklevel=1)
        has_waited = True
        progress(0)
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            # filelock tries again if its file was removed. On Windows it removes that itself.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()


def _target(path: str | os.PathLike[str]) -> Path:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    return target


def _replace_folder(new: Path, target: Path) -> None:
    # No system renames a folder onto a full one, so the old one steps aside first.
    old = target.rename(new.with_name(f"{new.name}.old"))
    try:
        new.rename(target)
    except BaseException:
        old.rename(target)
        raise
