"""Refusing work that will not fit in memory, before it starts."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ALWAYS_FITS = 2**27  # not worth asking the system about
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller: v2 and v1
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h


class TooLargeError(MemoryError, ValueError):
    """The input is too large to be handled whole."""


def available_memory() -> int:
    """Return the bytes left to this process by the machine, its container and its own limit."""
    used = psutil.Process().memory_info()
    budgets = [psutil.virtual_memory().available]
    if (limit := _address_space_limit()) is not None:
        budgets.append(limit - used.vms)
    budgets += [limit - used.rss for limit in _cgroup_limits()]
    return max(0, min(budgets))


def conserve_address_space() -> None:
    """Under ``ulimit -v``, make glibc give freed arrays back to the system from now on.

    By default each thread keeps its own for later, which is quicker. After a few tiles that is
    half a gigabyte which counts against the limit, and which no other thread can use.
    """
    if _address_space_limit() is not None and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2**20)


def _address_space_limit() -> int | None:
    if not hasattr(psutil, "RLIMIT_AS"):
        return None
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
    return None if limit == psutil.RLIM_INFINITY else int(limit)


def _cgroup_limits() -> Iterator[int]:
    """Yield the limits of this process's cgroup and of all that hold it.

    Dask's `memory_limit` reads only the outermost, which misses a Slurm job's or a service's.
    """
    with suppress(OSError):  # not Linux
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller in _LIMIT_FILES:
                own = Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    file = _CGROUPS / controller / folder / _LIMIT_FILES[controller]
                    with suppress(OSError, ValueError):  # hidden by a container, or "max"
                        yield int(file.read_text())


def require_memory(n_bytes: float, task: str) -> None:
    """Raise `TooLargeError` unless `n_bytes` more are free for `task`, such as "The sieve"."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"{task} needs about {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are "
            "free. Use a crop, a single plane or a coarser level; or work in tiles with the "
            "`napari-texture segment` and `measure` commands (--tile-size 1024)."
        )
