"""Running serial kernels side by side.

Numba's own ``parallel=True`` aborts the process when two threads enter it under the fallback
threading layer, so kernels release the GIL and are run from this pool instead.
"""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from .progress import Progress, in_turn, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALLEST_SPAN = 50_000  # below this, waking a thread costs more than it saves
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


class cached_property(functools.cached_property[Result]):
    """The standard one, but for Python 3.11's lock, at which threads queue for any instance."""

    def __init__(self, function: Callable[[Any], Result]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use at most `count` threads for the calls made inside the ``with`` block."""
    if count < 1:
        raise ValueError(f"The number of threads must be at least 1, not {count}.")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """Return the number of threads that the caller may use."""
    return _limit.get() or _cores()


@functools.cache
def _cores() -> int:
    """Return the cores left to this process by its affinity and its container's quota."""
    from dask.system import cpu_count  # slow to import

    return cpu_count()


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    # One pool a process, because a forked child inherits none of the threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="napari-texture")


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = silent
) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on several threads.

    The caller takes every item that no worker has started, so nested calls cannot deadlock. It
    also reports the progress.
    """
    items = list(items)
    if len(items) < 2 or thread_count() == 1:
        if progress is silent:
            return [function(item) for item in items]
        return [function(item) for item, _ in in_turn(items, progress)]
    pool = _pool(os.getpid(), thread_count() - 1)
    # A cancelled task stays in the pool's queue for as long as the workers are busy. It must not
    # keep the arrays of its function alive, so it refers to them through a list that is emptied.
    tasks = [functools.partial(function, item) for item in items]
    futures = {i: pool.submit(copy_context().run, _run, tasks, i) for i in range(1, len(items))}
    try:
        own = {}
        for i, _ in in_turn(range(len(items)), progress):
            if i == 0 or futures[i].cancel():
                own[i] = function(items[i])
        return [own[i] if i in own else futures[i].result() for i in range(len(items))]
    finally:
        for future in futures.values():
            future.cancel()
        tasks.clear()


def _run(tasks: Sequence[Callable[[], Result]], number: int) -> Result:
    return tasks[number]()


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Run independent tasks side by side and return their results."""
    return thread_map(lambda task: task(), tasks)


def spans(length: int, cost: float = 1) -> list[slice]:
    """Cut ``range(length)`` into a slice a thread; each entry is `cost` pixels' worth of work."""
    count = max(1, min(thread_count(), length, int(length * cost) // _SMALLEST_SPAN))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
