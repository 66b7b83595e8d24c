"""What made an output: it is stored with the output, and decides whether that is still good."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..io.image_file import decoding
from ..io.left_out import crop_text
from ..io.reading import companion_files
from ..io.stacks import Reading
from ..library import Library


def settings_of(reading: Reading, library: Library | None = None, **others: Any) -> dict[str, Any]:
    """Return everything but the image that a result depends on, as plain JSON values."""
    settings = {"napari-texture": version("napari-texture"), **others, **asdict(reading)}
    settings |= {
        "channel_names": list(reading.channel_names) if reading.channel_names else None,
        "crop": reading.crop and crop_text(reading.crop),
        "mask": reading.mask and _mask_digest(Path(reading.mask)),
    }
    if library is not None:
        settings |= {"library": library.digest, "classes": library.classes}
    return {name: value for name, value in settings.items() if value is not None}


def _mask_digest(path: Path) -> str:
    try:
        return content_digest(path)
    except ValueError as error:
        raise ValueError(f"The mask, {path}: {error}") from error


def content_digest(path: Path) -> str:
    """Return a text that changes when the image does."""
    with decoding():
        if path.is_dir():  # Zarr: reading every chunk could take hours
            files = sorted(entry for entry in path.rglob("*") if entry.is_file())
            states = [(file.relative_to(path).as_posix(), file.stat()) for file in files]
            return digest([(name, state.st_size, state.st_mtime_ns) for name, state in states])
        own, *others = map(_file_digest, [path, *companion_files(path)])
        return digest([own, *others]) if others else own


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def digest(value: Any) -> str:
    """Return a hash of plain JSON values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
