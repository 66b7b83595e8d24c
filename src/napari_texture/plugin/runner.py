"""Work in the background, which reports its progress and can be cancelled."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass, field
from typing import Any

from napari.layers import Layer
from napari.qt.threading import GeneratorWorker
from numba.core import event as numba_event
from qtpy.QtCore import QObject, Signal

from .._core.progress import Progress

_DONE = object()


class _Cancelled(BaseException):
    """Unwinds abandoned work, past any handler of errors."""


@dataclass(eq=False)
class Job:
    """Work for a thread, and what to do with each of its results on the GUI thread.

    Attributes
    ----------
    layers : collection of Layer
        The job is pointless once one of these is removed or given new data.
    is_essential : bool
        Newer jobs wait for this one, instead of superseding it.
    is_light : bool
        It may start while superseded work is still on its way to stopping.
    """

    work: Callable[[Progress], Any]
    show: Callable[[Any], object]
    text: str
    layers: Collection[Layer]
    is_essential: bool = False
    is_light: bool = False
    fraction: float = field(default=0.0, init=False)
    is_compiling: bool = field(default=False, init=False)
    is_dropped: bool = field(default=False, init=False)


class _CompileListener(numba_event.Listener):
    def __init__(self, job: Job) -> None:
        self._job = job

    def on_start(self, event: Any) -> None:
        self._job.is_compiling = True

    def on_end(self, event: Any) -> None:
        pass


class Runner(QObject):
    """Runs jobs one after another. New jobs stop the earlier ones, whose results are dropped."""

    failed = Signal(object)
    changed = Signal()
    idle = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.jobs: list[Job] = []
        self._running: set[Job] = set()

    @property
    def busy(self) -> bool:
        """Whether a thread is at work."""
        return bool(self._running)

    def start(self, *jobs: Job) -> None:
        """Supersede all jobs but the essential ones, and run these in turn."""
        self.jobs += jobs
        self.drop(lambda job: not (job.is_essential or job in jobs))

    def drop(self, is_unwanted: Callable[[Job], bool]) -> None:
        """Stop these jobs, or never start them."""
        for job in self.jobs:
            job.is_dropped = is_unwanted(job)
        self.jobs = [job for job in self.jobs if not job.is_dropped]
        self._advance()
        self.changed.emit()

    def cancel(self) -> None:
        """Stop all work and drop its results."""
        self.drop(lambda job: True)

    def _advance(self) -> None:
        if not self.jobs:
            return
        job = self.jobs[0]
        if job not in self._running and len(self._running) <= job.is_light:
            self._running.add(job)
            worker: Any = GeneratorWorker(_results, job, lambda: worker.abort_requested)
            worker.yielded.connect(self._deliver)
            worker.start()

    def _deliver(self, message: tuple[Job, Any]) -> None:
        job, result = message
        if result is _DONE:
            self._running.remove(job)
            self.drop(lambda other: other is job)
            if not self.busy:
                self.idle.emit()
        elif not job.is_dropped:
            try:
                if isinstance(result, Exception):
                    raise result
                job.show(result)
            except Exception as error:
                self.cancel()
                self.failed.emit(error)


def _results(job: Job, is_quitting: Callable[[], bool]) -> Generator[tuple[Job, Any], None, None]:
    """Yield what the work returns or yields, or the error that it raises; then `_DONE`."""

    def progress(fraction: float) -> None:
        if job.is_dropped or is_quitting():
            raise _Cancelled
        job.fraction = fraction

    try:
        with numba_event.install_listener("numba:compile", _CompileListener(job)):
            outcome = job.work(progress)
            for result in outcome if isinstance(outcome, Generator) else [outcome]:
                yield job, result
                progress(job.fraction)
    except _Cancelled:
        pass
    except Exception as error:  # the worker would take a RuntimeError for its own deletion
        yield job, error
    yield job, _DONE
