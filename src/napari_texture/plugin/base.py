"""What the widgets and their pages have in common: they are views on the workspace."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, TypeVar, cast

import pandas as pd
from magicgui.widgets import CheckBox, SpinBox, Widget
from napari import Viewer
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import (
    QApplication,
    QCheckBox,
    QDockWidget,
    QFrame,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QTabBar,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from .._core.spreadsheet import write_csv
from .controls import Choice, FactorSlider, Labelled, ProgressBar, note, plain
from .dialogs import ask_where_to_save
from .tool import Tool
from .values import Option, Selection, Value
from .workspace import workspace_of

Control = TypeVar("Control", bound=QWidget | Widget)

_NO_IMAGE = "Open an image, or try File > Open Sample > Texture."
# napari's own reader takes any file of 32-bit integers for labels.
_ONLY_LABELS = (
    "“{}” is not an image layer. If it should be one, open it again with File > Open with Plugin, "
    "and choose the Texture reader."
)


class View(QWidget):
    """A column of controls that show a `Tool` and act on it."""

    def __init__(self, tool: Tool) -> None:
        super().__init__()
        self.tool, self.picker = tool, tool.picker
        self.workspace, self.viewer = tool.workspace, tool.viewer
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self._subscriptions: list[tuple[Any, Callable[..., object]]] = []

    @property
    def layer(self) -> Any:
        """The active image, or None."""
        return self.tool.layer

    def add(self, control: Control, label: str | None = None) -> Control:
        """Add a magicgui or Qt control below the others, and return it."""
        self.column.addWidget(Labelled(control, label))
        return control

    def stack(self, *controls: QWidget, growing: QWidget | None = None) -> None:
        """Add Qt controls from top to bottom. `growing` takes all the spare height."""
        for control in controls:
            self.column.addWidget(control, stretch=int(control is growing))

    def listen(self, signal: Any, method: Callable[..., object]) -> None:
        """Connect one of the workspace's signals for as long as the widget is docked."""
        self._subscriptions.append((signal, method))
        signal.connect(method)

    def watch(self, signal: Any, method: Callable[[], object]) -> None:
        """Call `method` now, and whenever `signal` is emitted."""
        self.listen(signal, method)
        method()

    def bind(self, control: Control, value: Value | str) -> Control:
        """Keep a control equal to a value, or to the tool's setting of that name, and return it."""
        field: Any = control
        model = self.tool.setting(value, field.value) if isinstance(value, str) else value

        shown = None  # a slider rounds what it shows, which is no edit

        def show() -> None:
            nonlocal shown
            if field.value != model.value:
                shown = model.value
                field.value = shown
                shown = None

        def edit(*_: object) -> None:
            if shown is None:
                model.value = field.value

        self.watch(model.changed, show)
        field.changed.connect(edit)
        return control

    def control(self, option: Option) -> Any:
        """Return the control for an option, kept equal to it."""
        label, tooltip, most = option.label, option.tooltip, option.most
        if option.kind is bool:
            return self.bind(CheckBox(text=label, tooltip=tooltip), option)
        if option.kind is int:
            return self.bind(SpinBox(label=label, tooltip=tooltip, min=1, max=most), option)
        return self.bind(FactorSlider(label, most, tooltip), option)

    def choice(
        self, label: str, tooltip: str, entries: Selection | Mapping[Any, str] | None = None
    ) -> Choice:
        """Return a drop-down on a selection: the one given, or the tool's of that label."""
        selection = entries if isinstance(entries, Selection) else self.tool.selections[label]
        if isinstance(entries, Mapping):
            selection.offer(entries)
        choice = Choice(label, tooltip, selection)
        self.listen(selection.offered, choice.show_entries)
        self.listen(selection.changed, choice.show_value)
        return choice

    def button(
        self,
        text: str,
        action: Callable[[], object],
        *,
        tooltip: str = "",
        primary: bool = False,
        on_regions: bool = False,
        key: str = "",
    ) -> QPushButton:
        """Return a button whose failures are explained in the hint. See also `Tool.on_regions`.

        While it is in sight, `key` presses it from anywhere in the window.
        """
        act = partial(self.tool.on_regions, action) if on_regions else action

        def click() -> None:
            with self.tool.explaining():
                act()

        button = QPushButton(text)
        button.setToolTip(tooltip)
        button.setProperty("primary", primary)
        button.clicked.connect(click)
        if key:
            shortcut = QShortcut(QKeySequence(key), button)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(button.click)
        return button

    def save_table(self, table: pd.DataFrame, what: str, stem: str) -> None:
        """Ask for a file, and write a table to it as CSV."""
        if path := ask_where_to_save(self, f"Save the {what}", stem, csv="Table"):
            write_csv(table, path)
            self.tool.say(f"Saved {path.name}.")

    def set_open(self, is_open: bool) -> None:
        """Fall silent when the dock closes, or listen again."""
        for signal, method in self._subscriptions:
            (signal.connect if is_open else signal.disconnect)(method)


class TextureWidget(View):
    """A dock widget that works on the active image.

    From the top: a hint; the image, the controls given to `add` and the folded options, which
    scroll; and the progress bar.
    """

    tool_type: ClassVar[type[Tool]] = Tool
    picks_pixels: ClassVar[bool] = True
    """Whether the user chooses the image and how to read it."""
    least_width: ClassVar[int] = 48  # characters
    hint_lines: ClassVar[int] = 2  # that are kept free, so that little jumps
    first_hint = ""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(workspace_of(napari_viewer).tool(type(self), self.tool_type))
        tool, scene = self.tool, self.workspace.scene
        self._is_open = True
        self.is_in_front = Value(True)  # Qt calls a dock visible even behind the tab of another
        self.hint = note()
        self.hint.setMinimumHeight(self.hint_lines * self.fontMetrics().lineSpacing() + 8)
        self.progress = ProgressBar(tool.runner, tool.cancel)
        self.options = QCollapsible("Options")
        self.copy_button = self.button(
            "Copy as Python", self._copy_script, tooltip="Copy a script that repeats the last run"
        )
        self._lay_out()

        if self.picks_pixels:
            self._offer_picks()
        self.watch(scene.themed, self._apply_theme)
        self.watch(tool.script.changed, self._offer_script)
        self.watch(tool.runner.changed, self.progress.follow)
        self.listen(tool.hint.changed, self.show_hint)
        self.listen(scene.image.changed, self.show_hint)
        self.listen(scene.listed, self.show_hint)

    @property
    def busy(self) -> bool:
        """Whether work is running or waiting."""
        return self.tool.busy

    def fold(self, control: Control, label: str | None = None) -> Control:
        """Add a control to the folded options, and return it."""
        self._folded.addWidget(Labelled(control, label))
        return control

    def fill(self, control: QWidget) -> None:
        """Add a control that takes all the spare height."""
        self.column.addWidget(control, stretch=1)
        self.column.addStretch()  # for when it is hidden
        cast(QVBoxLayout, self._page.layout()).setStretchFactor(self.column, 1)

    def regions_choice(self, tooltip: str) -> Choice:
        """Return the drop-down of regions, which does not stay on those of another image."""
        return self.choice("Regions", tooltip, self.picker.regions)

    def show_hint(self) -> None:
        """Show the tool's hint, or else the first."""
        first = self.first_hint
        if self.picks_pixels and self.layer is None:
            opened = [layer.name for layer in self.viewer.layers if layer.source.path]
            first = _ONLY_LABELS.format(opened[-1]) if opened else _NO_IMAGE
        text, is_problem = self.tool.hint.value or (first, False)
        edge = self._colours["warning" if is_problem else "current"]
        if (style := f"border-left: 3px solid {edge}; padding: 2px 4px") != self.hint.styleSheet():
            self.hint.setStyleSheet(style)
        self.hint.setText(text)

    def sizeHint(self) -> QSize:
        """Ask for the height of all the controls, which a scroll area would not."""
        height = self._page.sizeHint().height() + 3 * self.progress.sizeHint().height()
        return QSize(self.least_width * self.fontMetrics().averageCharWidth(), height)

    def changeEvent(self, event: Any) -> None:
        """Notice that napari closes the dock, which orphans the widget but keeps it alive."""
        if event.type() == QEvent.Type.ParentChange and self._is_open == (self.parent() is None):
            self._is_open = not self._is_open
            for view in (self, *self.findChildren(View)):
                view.set_open(self._is_open)
        if event.type() == QEvent.Type.ParentChange and isinstance(
            dock := self.parent(), QDockWidget
        ):
            dock.visibilityChanged.connect(self.is_in_front.set)
        super().changeEvent(event)

    def showEvent(self, event: Any) -> None:
        """Take the plugin's name off the dock's tab, of which seven must fit side by side."""
        super().showEvent(event)
        if isinstance(dock := self.parent(), QDockWidget):
            dock.setWindowTitle(re.sub(r" \((Texture|napari-texture)\)$", "", dock.windowTitle()))
            for bar in self.viewer.window._qt_window.findChildren(QTabBar):
                if dock.windowTitle() in map(bar.tabText, range(bar.count())):
                    bar.setElideMode(Qt.TextElideMode.ElideNone)
                    bar.setStyleSheet("QTabBar::tab { padding: 3px; font-size: 12px }")

    def _lay_out(self) -> None:
        self._folded = cast(QVBoxLayout, self.options.content().layout())
        self._folded.setContentsMargins(0, 0, 0, 0)
        cast(QVBoxLayout, self.options.layout()).setContentsMargins(0, 0, 0, 0)
        self.options.setDuration(0)
        outer, self.column = self.column, QVBoxLayout()
        self._page = QWidget()
        page = QVBoxLayout(self._page)
        page.setContentsMargins(0, 0, 0, 0)
        page.addLayout(self.column)
        page.addWidget(self.options)
        page.addWidget(self.copy_button)
        page.addStretch()
        scroller = QScrollArea()
        scroller.setWidget(self._page)
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        scroller.setMinimumWidth(self.least_width * self.fontMetrics().averageCharWidth())
        outer.setContentsMargins(6, 4, 6, 4)
        outer.addWidget(self.hint)
        outer.addWidget(scroller, stretch=1)
        outer.addWidget(self.progress)

    def _offer_picks(self) -> None:
        picker, scene = self.picker, self.workspace.scene
        self.image = self.choice("Image", "Follows the image that you select", scene.image)
        self.image.setPlaceholderText("Open an image")
        self.image.activated.connect(scene.select_image)
        self._picks = [
            self.choice("Work on", "What to do with the axes that have sliders", picker.extent),
            self.choice("Level", "The resolution of this multiscale image to use", picker.level),
        ]
        about = "Shapes and granules use the channels' brightness"
        # In sight for an image of several channels, and else among the options.
        self._channels = [self.choice("Channels", about, picker.channels) for _ in range(2)]
        self.left_out = QCheckBox()
        self.left_out.setToolTip("It is tinted red. Paint or erase in that layer to change it.")
        self.left_out.clicked.connect(self.workspace.left_out.leave_out)
        self.pixel_size = QLineEdit()
        self.pixel_size.setPlaceholderText("not known; type as 0.5 um")
        self.pixel_size.editingFinished.connect(self._accept_pixel_size)
        self.pixel_size_row = Labelled(self.pixel_size, "Pixel size")
        self.visible_part = QCheckBox("Only the part on the screen")
        self.visible_part.setToolTip("Quicker on a large image: zoom in, then run")
        self.visible_part.clicked.connect(picker.limit_to_screen)
        for control in (self.image, *self._picks, self._channels[0], self.left_out):
            self.add(control)
        mask = self.choice("Mask", "Work only where this layer is painted", picker.mask)
        for option in (self._channels[1], mask, self.pixel_size_row, self.visible_part):
            self.fold(option)
        self.watch(picker.changed, self._show_picks)

    def _show_picks(self) -> None:
        for choice in self._picks:
            choice.setHidden(choice.count() < 2)
        first = next(iter(self.picker.channels.entries), None)
        has_several = first is not None and (first.axis is not None or bool(first.layers))
        for choice, is_its_place in zip(
            self._channels, (has_several, not has_several), strict=True
        ):
            choice.setVisible(is_its_place and choice.count() > 1)
        left_out = self.picker.left_out
        found = left_out.found if left_out else ()
        self.left_out.setVisible(bool(found))
        self.left_out.setText(f"Leave out the {' and '.join(found)}")
        self.left_out.setChecked(bool(left_out and left_out.layer(self.layer)))
        self.visible_part.setChecked(self.picker.is_limited_to_screen)
        size = self.picker.pixel_size
        self.pixel_size.setEnabled(size is not None)
        if not self.pixel_size.isModified():  # or a result that arrives would wipe what is typed
            self.pixel_size.setText(str(size) if size and size.unit != "px" else "")
        origin = f"The size of a pixel: {size.origin}. " if size else ""
        self.pixel_size.setToolTip(plain(origin + "Type another, such as 0.5 um or 50 x 5 x 5 nm."))

    def _accept_pixel_size(self) -> None:
        if self.pixel_size.isModified():
            self.pixel_size.setModified(False)
            with self.tool.explaining():
                self.picker.type_pixel_size(self.pixel_size.text())
            self._show_picks()

    def _offer_script(self) -> None:
        self.copy_button.setEnabled(bool(self.tool.script.value))

    def _copy_script(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(self.tool.script.value)
            self.tool.say("Copied. Paste it into napari's console (Window > Console).")

    def _apply_theme(self) -> None:
        theme = get_theme(self.viewer.theme)
        self._colours: dict[str, str] = {
            name: value.as_hex(format="long") for name, value in theme if hasattr(value, "as_hex")
        }
        self.setStyleSheet(
            'QPushButton[primary="true"] { font-weight: bold; padding: 6px }'
            'QPushButton[primary="true"]:enabled:!pressed '
            f"{{ background: {self._colours['current']} }}"
        )
        toggle = self.options.toggleButton()
        toggle.setStyleSheet(f"text-align: left; background: none; color: {self._colours['text']}")
        toggle.ensurePolished()  # the arrows are drawn in the button's colour
        self.options.setCollapsedIcon("►")
        self.options.setExpandedIcon("▼")
        self.show_hint()
