"""One widget's part of the workspace: its settings, its work, its hint and its results."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from napari.layers import Labels, Layer, Shapes
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QObject, Signal

from .._core.progress import Progress
from ..batch.report import Report
from . import layers
from .messages import without_asides
from .picker import ImagePicker
from .runner import Job, Runner
from .script import write_script
from .source import Source
from .values import Selection, Value
from .workspace import Workspace

_USERS_PROBLEMS = (ValueError, TypeError, OSError, MemoryError)


class Tool(QObject):
    """All that a widget would otherwise lose when it is closed.

    Attributes
    ----------
    settings, selections : dict
        The values of the widget's controls and of its drop-downs, by name.
    hint : Value
        What to do next, and whether that is a problem; None for the widget's first hint.
    script : Value of str
        What "Copy as Python" gives.
    """

    leaves_out = True
    """Whether the work leaves out what is not specimen."""
    source_changed = Signal()
    """There is another image, or another way of reading it."""

    def __init__(self, workspace: Workspace, picker: ImagePicker | None = None) -> None:
        super().__init__(workspace)
        self.workspace, self.viewer = workspace, workspace.viewer
        self.picker = picker or ImagePicker(
            workspace.scene, workspace.left_out if self.leaves_out else None
        )
        self.runner = Runner()
        self.settings: dict[str, Value] = {}
        self.selections: defaultdict[str, Selection] = defaultdict(Selection)
        self.hint, self.script = Value(), Value("")
        self._results: dict[str, TrackedResult] = {}
        self._waiting: Callable[[], object] | None = None
        self._seen = self.picker.peek()

        if self.leaves_out:
            workspace.scene.settled.connect(workspace.left_out.search)
        self.runner.failed.connect(self._explain)
        self.destroyed.connect(self.runner.cancel)
        self.picker.changed.connect(self._check_source)
        workspace.scene.moved.connect(self._check_source)
        workspace.scene.happened.connect(self._stop_work_on)
        workspace.is_segmenting.changed.connect(self._go_on)

    @property
    def layer(self) -> Any:
        """The active image, or None."""
        return self.workspace.scene.image.value

    @property
    def busy(self) -> bool:
        """Whether work is running or waiting."""
        return self.runner.busy or self._waiting is not None

    def setting(self, name: str, default: Any = None) -> Value:
        """Return the value of this name, which starts as `default`."""
        return self.settings.setdefault(name, Value(default))

    def result(self, button: str) -> "TrackedResult":
        """Return the place for what this button finds."""
        if button not in self._results:
            self._results[button] = TrackedResult(self, button)
        return self._results[button]

    def source(self, *, same_part: bool = False) -> Source:
        """Return the pixels to work on. `same_part` keeps the part that was visible last time."""
        self.workspace.scene.settle()
        source = self.picker.source(same_part=same_part)
        self._seen = self.picker.peek()
        return source

    def run(
        self,
        work: Callable[[Progress], Any],
        show: Callable[[Any], object],
        *,
        source: Source | None = None,
        text: str = "Working",
        watch: Iterable[Layer | None] = (),
    ) -> None:
        """Call `work` on a thread, and `show` here with what it returns, or each thing it yields.

        The run ends early if another starts, or if a layer of `source` or `watch` is removed or
        given new data.
        """
        watched = [*watch, source.layer, *source.layers, *source.masks] if source else list(watch)
        self.runner.start(Job(work, show, text, [layer for layer in watched if layer is not None]))

    def on_regions(self, action: Callable[[], object]) -> None:
        """Call `action` now or, if the regions are a segmentation under way, once that is done."""
        regions = self.picker.regions.value
        if self.workspace.is_segmenting.value and layers.is_live_result(regions):
            self._waiting = action
            self.say("Waiting for the segmentation to finish.")
        elif regions in self.workspace.drafts:
            raise ValueError(f"“{regions.name}” is only a rough draft. Finish it in Segment.")
        else:
            action()

    def cancel(self) -> None:
        """Stop the running work and drop its results."""
        self._waiting = None
        self.runner.cancel()
        self.say("Cancelled.")

    def find(self, role: str) -> Any:
        """Return the active image's layer for this role, or None."""
        return layers.find(self.viewer, self.layer, role)

    def show_layer(
        self, source: Source, role: str, kind: type[layers.AnyLayer], data: Any, **properties: Any
    ) -> layers.AnyLayer:
        """Lay a result exactly on its source, in the layer that has this `role` if one does."""
        return layers.show(self.viewer, source.layer, source.grid, role, kind, data, **properties)

    def set_script(self, source: Source | None, body: str, **labels: Layer | None) -> None:
        """Set what "Copy as Python" gives; see `write_script`."""
        self.script.value = write_script(source, body, labels)

    def say(self, text: str, *, problem: bool = False) -> None:
        """Give a hint of what to do next."""
        self.hint.value = without_asides(text), problem

    @staticmethod
    def news(report: Report, done: str) -> str:
        """Return what a run over files has `done`, and the first few that it could not use."""
        named = [f"{failure.path.name}: {failure.cause}" for failure in report.failures[:3]]
        more = len(report.failures) - len(named)
        return " ".join([done, *named, *[f"{more:,} more could not be used."] * bool(more)])

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Say in the hint what goes wrong inside the ``with`` block."""
        try:
            yield
        except Exception as error:
            self._explain(error)

    def _explain(self, error: Exception) -> None:
        self.say(str(error) or type(error).__name__, problem=True)
        if not isinstance(error, _USERS_PROBLEMS):
            notification_manager.receive_error(type(error), error, error.__traceback__)

    def _go_on(self) -> None:
        action, self._waiting = self._waiting, None
        if action is not None:
            with self.explaining():
                self.on_regions(action)

    def _stop_work_on(self, layer: Layer, event: str) -> None:
        if event in ("removed", "data") and any(layer in job.layers for job in self.runner.jobs):
            self.runner.drop(lambda job: layer in job.layers)
            if layer is self.layer or not layers.is_users_image(layer):
                self.say(f"Stopped, as “{layer.name}” was removed or changed.")

    def _check_source(self) -> None:
        before, self._seen = self._seen, self.picker.peek()
        if self._seen != before:
            if before is None or before.layer is not self.layer:
                self.hint.value = None
            self.source_changed.emit()


class WholeImageTool(Tool):
    """For the tree of shapes and the sieve, which leave nothing out."""

    leaves_out = False


class Snapshot:
    """What a source's masks and `regions` hold now."""

    def __init__(self, source: Source, regions: Labels | Shapes | None) -> None:
        self.source = source
        drawn = (layer for layer in (*source.masks, regions) if layer is not None)
        self.states = {layer: self.state(layer) for layer in drawn}

    def state(self, layer: Labels | Shapes) -> object:
        """Return something that changes when the layer's regions or their names do."""
        with suppress(ValueError):  # it no longer lies on the image
            return zlib.crc32(self.source.regions(layer).tobytes()), layers.class_names(layer)
        return None


class TrackedResult(Value):
    """What a button found. It goes back to None once it no longer describes the layers."""

    def __init__(self, tool: Tool, button: str) -> None:
        super().__init__()
        self._tool, self._button = tool, button
        self._snapshot: Snapshot | None = None
        tool.source_changed.connect(self._check_source)
        tool.picker.channels.changed.connect(self._take_back)
        tool.workspace.scene.edited.connect(self._check_layer)

    def publish(self, value: Any, snapshot: Snapshot) -> None:
        """Hold `value`, which describes the layers as they were at `snapshot`."""
        self._snapshot, self.value = snapshot, value
        for layer in snapshot.states:
            self._check_layer(layer)

    def _take_back(self, cause: str = "") -> None:
        if self._snapshot is None:
            return
        self._snapshot, self.value, self._tool.script.value = None, None, ""
        self._tool.hint.value = None
        if cause:
            self._tool.say(f"{cause} has changed. Press {self._button} again.")

    def _check_source(self) -> None:
        if self._snapshot is None:
            return
        then, now = self._snapshot.source, self._tool.picker.peek()
        if now is None or (now.layer, now.axes, now.level) != (then.layer, then.axes, then.level):
            self._take_back()
        elif (now.spacing, now.unit) != (then.spacing, then.unit):
            self._take_back("The pixel size")
        elif now.masks != then.masks:
            self._take_back("What is left out")
        elif now.revision != then.revision:
            self._take_back(f"“{now.layer.name}”")

    def _check_layer(self, layer: Labels | Shapes) -> None:
        then = self._snapshot
        if then and layer in then.states and then.state(layer) != then.states[layer]:
            self._take_back(f"“{layer.name}”")
