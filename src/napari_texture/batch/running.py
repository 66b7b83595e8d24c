"""Running independent tasks on local threads or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Condition, Lock
from typing import Any
from uuid import uuid4

import numpy as np
from threadpoolctl import threadpool_limits

from .._core.memory import available_memory, conserve_address_space
from .._core.progress import Progress, portion, silent
from .._core.threads import limit_threads, thread_count
from .report import Failure, attempt

Work = Callable[[Any, Progress], Any]

_CONNECT_SECONDS = 10
_SHARE_OF_MEMORY = 0.5  # of what is free, for the tasks that run side by side


@dataclass(frozen=True)
class Workers:
    """Where files and tiles are worked on. By default, on a thread for each core.

    Attributes
    ----------
    threads : int, optional
        The number of local threads.
    scheduler : str, optional
        The address of a running `dask.distributed` scheduler. Its workers need this package,
        and must see the inputs and the output folder under the same paths.
    """

    threads: int | None = None
    scheduler: str | None = None

    def map(self, work: Work, items: Sequence[Any], progress: Progress = silent) -> list[Any]:
        """Return ``work(item, progress)`` for each item. Running a task twice must be harmless.

        A task that returns None has put off its work, and adds nothing to the progress.
        """
        if not items:
            return []
        if self.scheduler:
            return _on_cluster(self.scheduler, work, items, progress)
        with self.limited():
            return _on_threads(work, items, progress)

    def limited(self) -> Any:
        """Return a context in which the caller's own work keeps to `threads`."""
        return limit_threads(thread_count() if self.threads is None else self.threads)


LOCAL = Workers()


def over_files(
    work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], workers: Workers, progress: Progress
) -> list[Any]:
    """Return ``work(path, *rest, workers, progress)``, or the `Failure`, for each task.

    Files run side by side, with None for `workers`. Work that would rather spread its own planes
    or tiles over the workers returns None then, and is called again when it has them to itself.
    """
    conserve_address_space()
    _keep_freed_memory()
    share = 1 / max(len(tasks), 1)
    absolute = [(path.absolute(), *rest) for path, *rest in tasks]
    results = workers.map(partial(_attempt, work, None), absolute, progress)
    spread = [number for number, result in enumerate(results) if result is None]
    tally = _Tally(1, progress)
    try:
        for turn, number in enumerate(spread):
            start = 1 - (len(spread) - turn) * share
            own = portion(partial(tally.report, 0), start, start + share)
            results[number] = _attempt(work, workers, absolute[number], own)
    except Stopped as stopped:
        raise tally.stop or stopped from None
    progress(1)
    return [
        result._replace(path=task[0]) if isinstance(result, Failure) else result
        for task, result in zip(tasks, results, strict=True)
    ]


def _keep_freed_memory() -> None:
    """Let each small file reuse the last one's memory. Fresh pages take a tenth of its time.

    glibc keeps up to twice the largest block of under 32 MiB that it has seen freed, unless it was
    told otherwise: see M_MMAP_THRESHOLD in mallopt(3). This block is never touched.
    """
    np.empty(31 * 2**20, np.uint8)


def _attempt(work: Any, workers: Workers | None, task: tuple[Any, ...], progress: Progress) -> Any:
    return attempt(work, *task, workers, progress)


class Stopped(BaseException):
    """Ends a task whose run was cancelled. No task may take it for a fault of its file."""


class _Tally:
    """Sums the progress of tasks on several threads, and stops them all when one is stopped."""

    def __init__(self, count: int, progress: Progress) -> None:
        self._fractions, self._sum = [0.0] * count, 0.0
        self._progress, self._lock = progress, Lock()
        self.stop: BaseException | None = None

    def report(self, number: int, fraction: float) -> None:
        with self._lock:
            self._sum += fraction - self._fractions[number]
            self._fractions[number] = fraction
            if self.stop is None:
                try:
                    return self._progress(min(self._sum / len(self._fractions), 1.0))
                except BaseException as error:
                    self.stop = error
            raise Stopped


def _on_threads(work: Work, items: Sequence[Any], progress: Progress) -> list[Any]:
    tally = _Tally(len(items), progress)
    side_by_side = min(thread_count(), len(items))
    threads_each = thread_count() // side_by_side

    def run(number: int) -> Any:
        report = partial(tally.report, number)
        report(0)
        with limit_threads(threads_each):
            result = work(items[number], report)
        report(0 if result is None else 1)
        return result

    with threadpool_limits(threads_each), ThreadPoolExecutor(side_by_side) as pool:
        try:
            futures = [pool.submit(run, number) for number in range(len(items))]
            pending = set(futures)
            while pending:  # on Windows, Ctrl+C cannot end a wait that has no time limit
                done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        except BaseException as error:
            tally.stop = tally.stop or error
    raise tally.stop


def _on_cluster(address: str, work: Work, items: Sequence[Any], progress: Progress) -> list[Any]:
    try:
        import distributed
    except ImportError:
        raise ValueError('A cluster needs Dask\'s scheduler: pip install "distributed".') from None
    # The work holds the model or library. As a task of its own it travels once to each worker,
    # and, unlike scattered data, outlives the worker that had it.
    name = f"napari-texture-{uuid4().hex}"
    tasks = {(name, n): (partial(_run_alone, item), name) for n, item in enumerate(items)}
    graph: dict[Any, Any] = {name: (partial(_identity, work),), **tasks}
    with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        futures = client.get(graph, list(tasks), sync=False)
        try:
            finished = distributed.as_completed(futures, loop=client.loop, with_results=True)
            done = 0
            for _, result in finished:
                done += result is not None
                progress(done / len(futures))
            return client.gather(futures)
        except distributed.KilledWorker as error:
            raise OSError(
                f"The cluster's workers keep dying; check their memory. {error}"
            ) from None


def _identity(work: Work) -> Work:
    return work


def _run_alone(item: Any, work: Work) -> Any:
    with limit_threads(1):  # the cluster already has a task for each core
        return work(item, silent)


class _Memory:
    """Makes tasks wait for each other where they would not fit in memory together."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._reserved = self._budget = 0

    @contextmanager
    def reserve(self, n_bytes: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(
                lambda: self._reserved == 0 or self._reserved + n_bytes <= self._budget
            )
            if self._reserved == 0:
                self._budget = int(_SHARE_OF_MEMORY * available_memory())
            self._reserved += n_bytes
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= n_bytes
                self._changed.notify_all()


reserve_memory = _Memory().reserve
"""``with reserve_memory(n_bytes):`` waits until that much is free, or nothing else runs."""
