"""Writing a file so that it is either whole or not there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and rename what was written there to `path` on success.

    After an error, a crash or a full disk, whatever was at `path` is still whole. A link is
    written through, and a file keeps its permissions. A folder only ever replaces a folder.

    Examples
    --------
    >>> with TemporaryDirectory() as folder:
    ...     with atomic_path(Path(folder, "notes.txt")) as temporary:
    ...         _ = temporary.write_text("whole")
    ...     os.listdir(folder)
    ['notes.txt']
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        temporary = Path(folder, target.name)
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


def _replace_folder(new: Path, target: Path) -> None:
    # No system renames a folder onto a full one, so the old one steps aside first.
    old = target.rename(new.with_name(f"{new.name}.old"))
    try:
        new.rename(target)
    except BaseException:
        old.rename(target)
        raise
