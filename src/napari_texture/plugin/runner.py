"""Work in the background, with progress and Cancel."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass, field
from typing import Any

from napari.layers import Layer
from napari.qt.threading import GeneratorWorker
from numba.core import event as numba_event
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from ..progress import Progress

_TICK = 150  # ms; quicker work shows no bar
_DONE = object()
_COMPILING = "First run: compiling, once only"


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


class Runner(QWidget):
    """Runs jobs one after another. New jobs stop the earlier ones, whose results are dropped."""

    failed = Signal(object)
    cancelled = Signal()
    idle = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.jobs: list[Job] = []
        self._running: set[Job] = set()
        self._timer = QTimer(self)
        self._timer.setInterval(_TICK)
        self._timer.timeout.connect(self._show_progress)

        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.clicked.connect(self.cancel)
        self.cancel_button.clicked.connect(self.cancelled)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, stretch=1)
        layout.addWidget(self.cancel_button)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the controls would jump at every run
        self.setSizePolicy(policy)
        self.hide()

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

    def cancel(self) -> None:
        """Stop all work and drop its results."""
        self.drop(lambda job: True)

    def _advance(self) -> None:
        if not self.jobs:
            self._timer.stop()
            self.hide()
            return
        if not self._timer.isActive():
            self._timer.start()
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

    def _show_progress(self) -> None:
        for job in self.jobs[:1]:
            self.bar.setValue(round(100 * job.fraction))
            self.bar.setFormat(_COMPILING if job.is_compiling else f"{job.text}: %p%")
            self.show()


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
