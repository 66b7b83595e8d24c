"""An image's result, and the cache that keeps the latest one. Deleting the cache loses no work."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.atomic import atomic_path
from .manifest import Entry, Summary
from .store import DAMAGE, pack, read_arrays


@dataclass(frozen=True, eq=False)
class Result:
    """What a project makes of one image.

    Attributes
    ----------
    summary : Summary
    labels : ndarray of uint8 or None
        Each pixel's class. It is 0 where the pixel is left out or unknown. None if the project
        classifies whole images.
    confidence : ndarray of uint8 or None
        The probability of each pixel's label in percent: at least 1, or 0 if it is left out.
    """

    summary: Summary
    labels: Any = None
    confidence: Any = None

    @property
    def fractions(self) -> dict[int, float]:
        """Each label's share of the pixels that count."""
        return self.summary.fractions

    @property
    def arrays(self) -> dict[str, NDArray[np.uint8]]:
        """The arrays that it has, by name."""
        return {} if self.labels is None else {"labels": self.labels, "confidence": self.confidence}


def frozen_result(folder: Path, entry: Entry) -> Result | None:
    """Return the result that was accepted for an image, if one was."""
    if (kept := entry.accepted) is None:
        return None
    return Result(kept.summary, **read_arrays(folder, kept.arrays) if kept.arrays else {})


def cache_result(folder: Path, entry: Entry, result: Result) -> None:
    """Keep a result in place of the image's last."""
    summary = np.frombuffer(result.summary.model_dump_json().encode(), np.uint8)
    write_cache(folder, f"{entry.id}.npz", pack(summary=summary, **result.arrays))


def write_cache(folder: Path, name: str, contents: bytes) -> None:
    """Write a file of the cache whole or not at all."""
    (folder / "cache").mkdir(exist_ok=True)
    with atomic_path(folder / "cache" / name) as temporary:
        temporary.write_bytes(contents)


def cached_result(folder: Path, entry: Entry, *, with_arrays: bool = True) -> Result | None:
    """Return the image's last result, which may be out of date; None if there is none to use."""
    with (
        suppress(OSError, *DAMAGE),
        (folder / "cache" / f"{entry.id}.npz").open("rb") as stream,
        np.load(stream, allow_pickle=False) as kept,
    ):
        arrays = {name: kept[name] for name in kept if with_arrays and name != "summary"}
        return Result(Summary.model_validate_json(kept["summary"].tobytes()), **arrays)
    return None
