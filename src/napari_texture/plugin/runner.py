"""Work in the background, with progress and Cancel."""

from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from typing import Any

from napari.layers import Layer
from napari.qt.threading import GeneratorWorker
from numba.core import event as numba_event
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from ..progress import Progress

_TICK = 150  # ms; quicker work shows no bar
_COMPILING = "First run: compiling, once only"


class _Cancelled(BaseException):
    """Unwinds abandoned work, past any handler of errors."""


@dataclass(eq=False)
class Job:
    """Work for a thread, and what to do with each of its results on the GUI thread."""

    work: Callable[[Progress], Any]
    show: Callable[[Any], object]
    text: str
    layers: Collection[Layer]
    fraction: float = 0.0
    compiling: bool = False


class _CompileListener(numba_event.Listener):
    def __init__(self, job: Job) -> None:
        self._job = job

    def on_start(self, event: Any) -> None:
        self._job.compiling = True

    def on_end(self, event: Any) -> None:
        pass


class Runner(QWidget):
    """Runs one job at a time. A new job stops the one before, whose results are then dropped."""

    failed = Signal(object)
    cancelled = Signal()
    idle = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self._worker: Any = None
        self._running: Job | None = None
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
        """Whether a thread is at work, or about to be."""
        return self._worker is not None

    def start(self, job: Job) -> None:
        """Run `job` as soon as the one before has stopped."""
        self.job = job
        if not self._timer.isActive():
            self._timer.start()
        if self._worker is None:
            self._launch(job)
        else:
            self._worker.quit()

    def cancel(self) -> None:
        """Stop the work and drop its results."""
        self.job = None
        self._timer.stop()
        self.hide()
        if self._worker is not None:
            self._worker.quit()

    def _launch(self, job: Job) -> None:
        def progress(fraction: float) -> None:
            if worker.abort_requested:
                raise _Cancelled
            job.fraction = fraction

        worker: Any = GeneratorWorker(_results, job, progress)
        worker.yielded.connect(self._deliver)
        worker.finished.connect(self._finish)
        self._worker, self._running = worker, job
        worker.start()

    def _deliver(self, result: Any) -> None:
        if self.job is None or self.job is not self._running:
            return
        try:
            if isinstance(result, Exception):
                raise result
            self.job.show(result)
        except Exception as error:
            self.cancel()
            self.failed.emit(error)

    def _finish(self) -> None:
        finished, self._worker, self._running = self._running, None, None
        if self.job is not None and self.job is not finished:
            self._launch(self.job)
        else:
            self.cancel()
            self.idle.emit()

    def _show_progress(self) -> None:
        if job := self.job:
            self.bar.setValue(round(100 * job.fraction))
            self.bar.setFormat(_COMPILING if job.compiling else f"{job.text}: %p%")
            self.show()


def _results(job: Job, progress: Progress) -> Generator[Any, None, None]:
    """Yield what the work returns or yields, or the error that it raises."""
    try:
        with numba_event.install_listener("numba:compile", _CompileListener(job)):
            result = job.work(progress)
            yield from result if isinstance(result, Generator) else [result]
    except _Cancelled:
        pass
    except Exception as error:  # the worker would take a RuntimeError for its own deletion
        yield error
