"""What the six widgets have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from magicgui.widgets import Widget
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from napari.utils.events import Event, EventEmitter
from napari.utils.notifications import notification_manager
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import (
    QApplication,
    QFrame,
    QOpenGLWidget,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from ..progress import Progress
from . import layers
from .controls import Labelled, LayerChoice, note
from .grid import PLACEMENT
from .picker import ImagePicker
from .runner import Job, Runner
from .script import write_script
from .source import ALL_EXTENTS, Extent, Source

Control = TypeVar("Control", bound=QWidget | Widget)

_USERS_PROBLEMS = (ValueError, TypeError, OSError, MemoryError)
_WIDTH = 48  # characters


class TextureWidget(QWidget):
    """A dock widget that works on the active image.

    From the top: the image, the controls given to `add`, the folded options; then, always in
    sight, a hint and the progress bar.
    """

    def __init__(
        self, napari_viewer: Viewer, *, hint: str, extents: Sequence[Extent] = ALL_EXTENTS
    ) -> None:
        super().__init__()
        # napari's proxy wraps each layer anew, and layers are told apart by identity here.
        self.viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.script = ""
        self.is_closed = False
        self._first_hint = hint
        self._listeners: list[tuple[EventEmitter, Callable[..., object]]] = []
        self._layer_choices: list[LayerChoice] = []
        self._regions: LayerChoice | None = None

        self.hint = note()
        self.hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 8)  # so that little jumps
        self.runner = Runner()
        self.runner.failed.connect(self._explain)
        self.runner.cancelled.connect(self._say_cancelled)
        self.options = QCollapsible("Options")
        self.copy_button = self.button(
            "Copy as Python", self._copy_script, tooltip="Copy a script that repeats the last run"
        )
        self.copy_button.setEnabled(False)
        self._lay_out()

        self.picker = picker = ImagePicker(self.viewer, extents, self)
        for control in (picker.image, picker.extent, picker.level):
            self.add(control)
        self.add(picker.channels, folded=True)
        self.add(picker.mask, folded=True)
        self.pixel_size_row = Labelled(picker.pixel_size, "Pixel size")
        self.add(self.pixel_size_row, folded=True)
        self.add(picker.visible_part, folded=True)
        picker.list_layers()
        picker.follow_selection()
        self._seen = self._peek()
        picker.changed.connect(self._check_image)
        picker.pixel_size.editingFinished.connect(self._accept_pixel_size)

        self.listen(self.viewer.layers.events, self._on_layer_event)
        self.listen(self.viewer.layers.events.removing, self._make_canvas_current)
        self.listen(self.viewer.layers.selection.events.active, picker.follow_selection)
        self.listen(self.viewer.dims.events.order, picker.rearrange)
        self.listen(self.viewer.dims.events.point, self._check_image)
        self.listen(self.viewer.events.theme, self._on_theme)
        self._apply_theme()
        self._say_first_hint()

    def add(self, control: Control, *, label: str | None = None, folded: bool = False) -> Control:
        """Add a magicgui or Qt control, in sight or among the folded options, and return it."""
        (self._folded if folded else self._controls).addWidget(Labelled(control, label))
        return control

    def button(
        self, text: str, action: Callable[[], object], *, tooltip: str = "", primary: bool = False
    ) -> QPushButton:
        """Return a button whose failures are explained in the hint."""

        def click() -> None:
            with self.explaining():
                action()

        button = QPushButton(text)
        button.setToolTip(tooltip)
        button.setProperty("primary", primary)
        button.clicked.connect(click)
        return button

    def layer_choice(
        self, label: str, *kinds: type[Layer], none: str | None = None, tooltip: str = ""
    ) -> LayerChoice:
        """Return a drop-down that keeps listing the layers of these kinds."""
        choice = LayerChoice(label, kinds, none, tooltip)
        choice.list_layers(self.viewer)
        self._layer_choices.append(choice)
        return choice

    def regions_choice(self, tooltip: str) -> LayerChoice:
        """Return the drop-down of regions, which does not stay on those of another image."""
        self._regions = self.layer_choice(
            "Regions", Labels, Shapes, none="Whole image", tooltip=tooltip
        )
        return self._regions

    def listen(self, emitter: EventEmitter, method: Callable[..., object]) -> None:
        """Connect one of napari's events for as long as the widget is docked."""
        self._listeners.append((emitter, method))
        emitter.connect(method, position="last")

    @property
    def layer(self) -> Any:
        """The active image, or None."""
        return self.picker.image.value

    def source(self, *, same_part: bool = False) -> Source:
        """Return the pixels to work on. `same_part` keeps the part that was visible last time."""
        source = self.picker.source(same_part=same_part)
        self._seen = self._peek()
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
        watched = [*watch, *source.layers, source.mask_layer] if source else list(watch)
        self.runner.start(Job(work, show, text, [layer for layer in watched if layer is not None]))

    @property
    def busy(self) -> bool:
        """Whether work is running."""
        return self.runner.busy

    def cancel(self) -> None:
        """Stop the running work and drop its results."""
        self.runner.cancel()

    def show_layer(
        self, source: Source, role: str, kind: type[layers.AnyLayer], data: Any, **properties: Any
    ) -> layers.AnyLayer:
        """Lay a result exactly on its source, in the layer that has this `role` if one does."""
        return layers.show(self.viewer, source.layer, source.grid, role, kind, data, **properties)

    def set_script(self, source: Source | None, body: str, **labels: Layer | None) -> None:
        """Set what "Copy as Python" gives; see `write_script`."""
        self.script = write_script(source, body, labels)
        self.copy_button.setEnabled(True)

    def say(self, text: str, *, problem: bool = False) -> None:
        """Show a hint of what to do next."""
        edge = self.colours["warning" if problem else "current"]
        if (style := f"border-left: 3px solid {edge}; padding: 2px 4px") != self.hint.styleSheet():
            self.hint.setStyleSheet(style)
        self.hint.setText(text)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Show in the hint what goes wrong inside the ``with`` block."""
        try:
            yield
        except Exception as error:
            self._explain(error)

    def image_changed(self) -> None:
        """React to another image, or to another way of reading it."""

    def theme_changed(self) -> None:
        """React to new `colours`."""

    def sizeHint(self) -> QSize:
        """Ask for the height of all the controls, which a scroll area would not."""
        height = self._page.sizeHint().height() + 3 * self.runner.sizeHint().height()
        return QSize(_WIDTH * self.fontMetrics().averageCharWidth(), height)

    def changeEvent(self, event: Any) -> None:
        """Fall silent when napari closes the dock, which orphans the widget but keeps it alive."""
        if event.type() == QEvent.Type.ParentChange:
            self.is_closed = self.parent() is None
            for emitter, method in self._listeners:
                if self.is_closed:
                    emitter.disconnect(method)
                else:
                    emitter.connect(method, position="last")
            if self.is_closed:
                self.cancel()
        super().changeEvent(event)

    def _lay_out(self) -> None:
        self._controls = QVBoxLayout()
        self._folded = cast(QVBoxLayout, self.options.content().layout())
        self._folded.setContentsMargins(0, 0, 0, 0)
        cast(QVBoxLayout, self.options.layout()).setContentsMargins(0, 0, 0, 0)
        self.options.setDuration(0)
        self._page = QWidget()
        page = QVBoxLayout(self._page)
        page.setContentsMargins(0, 0, 0, 0)
        page.addLayout(self._controls)
        page.addWidget(self.options)
        page.addWidget(self.copy_button)
        page.addStretch()
        scroller = QScrollArea()
        scroller.setWidget(self._page)
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        scroller.setMinimumWidth(_WIDTH * self.fontMetrics().averageCharWidth())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.addWidget(self.hint)
        layout.addWidget(scroller, stretch=1)
        layout.addWidget(self.runner)

    def _on_layer_event(self, event: Event) -> None:
        """Receive the events of the layer list, and those of every layer in it."""
        layer = event.value if event.type == "removed" else event.sources[0]
        if event.type in ("removed", "data") and any(layer in j.layers for j in self.runner.jobs):
            self.runner.drop(lambda job: layer in job.layers)
            self.say(f"Stopped, as “{layer.name}” was removed or changed.")
        if event.type in ("inserted", "removed", "reordered", "name"):
            for choice in self._layer_choices:
                choice.list_layers(self.viewer)
            self.picker.list_layers()
        elif event.type == "data":
            self.picker.data_changed(layer)
        elif event.type == "visible" or (
            event.type in (*PLACEMENT, "metadata") and layer is self.layer
        ):
            self.picker.refresh()

    def _make_canvas_current(self) -> None:
        # napari frees a removed layer's textures in whichever OpenGL context is current. After
        # a dock has been redrawn that is the window's own, and a later redraw can crash.
        if canvas := self.viewer.window._qt_window.findChild(QOpenGLWidget):
            canvas.makeCurrent()

    def _peek(self) -> Source | None:
        with suppress(ValueError):
            if self.layer in self.viewer.layers:
                return self.picker.unmasked_source(same_part=True)
        return None

    def _check_image(self) -> None:
        before, self._seen = self._seen, self._peek()
        if self._seen != before:
            if before is None or before.layer is not self.layer:
                self._say_first_hint()
                self._move_regions()
            with self.explaining():
                self.image_changed()

    def _move_regions(self) -> None:
        if self._regions is not None:
            layer = layers.counterpart(self.viewer, self._regions.value, self.layer)
            self._regions.value = layer if layer in self._regions.choices else None

    def _say_first_hint(self) -> None:
        opening = "Open an image, or try File > Open Sample > Texture."
        self.say(opening if self.layer is None else self._first_hint)

    def _say_cancelled(self) -> None:
        self.say("Cancelled.")

    def _explain(self, error: Exception) -> None:
        self.say(str(error) or type(error).__name__, problem=True)
        if not isinstance(error, _USERS_PROBLEMS):
            notification_manager.receive_error(type(error), error, error.__traceback__)

    def _accept_pixel_size(self) -> None:
        with self.explaining():
            self.picker.accept_pixel_size()

    def _copy_script(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(self.script)
            self.say("Copied. Paste it into napari's console (Window > Console).")

    def _on_theme(self) -> None:
        self._apply_theme()
        self.theme_changed()

    def _apply_theme(self) -> None:
        theme = get_theme(self.viewer.theme)
        self.colours: dict[str, str] = {
            name: value.as_hex(format="long") for name, value in theme if hasattr(value, "as_hex")
        }
        self.setStyleSheet(
            'QPushButton[primary="true"] { font-weight: bold; padding: 6px }'
            'QPushButton[primary="true"]:enabled:!pressed '
            f"{{ background: {self.colours['current']} }}"
        )
        toggle = self.options.toggleButton()
        toggle.setStyleSheet(f"text-align: left; background: none; color: {self.colours['text']}")
        toggle.ensurePolished()  # the arrows are drawn in the button's colour
        self.options.setCollapsedIcon("►")
        self.options.setExpandedIcon("▼")
