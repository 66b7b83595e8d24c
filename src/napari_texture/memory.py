"""Refusing work that will not fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil

_ALWAYS_FITS = 2**27  # not worth asking the system about
_CONTAINER = Path("/sys/fs/cgroup")


class TooLargeError(MemoryError, ValueError):
    """The input is too large to be handled whole."""


def available_memory() -> int:
    """Return the bytes left to this process by the machine, its container and its own limit."""
    process = psutil.Process()
    used = process.memory_info()
    budgets = [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            budgets.append(limit - used.vms)
    with suppress(OSError, ValueError):  # no such file, or "max": no container limit
        budgets.append(int((_CONTAINER / "memory.max").read_text()) - used.rss)
    return max(0, min(budgets))


def require_memory(n_bytes: float, task: str) -> None:
    """Raise `TooLargeError` unless `n_bytes` more are free for `task`, such as "The sieve"."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"{task} needs about {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are "
            "free. Use a crop, a single plane or a coarser level; or work in tiles with the "
            "`napari-texture segment` and `measure` commands (--tile-size 1024)."
        )
