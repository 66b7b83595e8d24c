"""Small controls that the widgets share."""

import html
import math
from collections.abc import Callable
from typing import Any

from magicgui.widgets import Widget
from magicgui.widgets.bases import ButtonWidget
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer, Signal
from qtpy.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSlider,
    QWidget,
)

from .runner import Runner
from .values import Selection

_LABEL_WIDTH = 15  # characters
_STEPS_TO_DOUBLE = 2
_TICK = 150  # ms; quicker work shows no bar
_COMPILING = "First run: compiling, once only"


def plain(text: str) -> str:
    """Return rich text that shows `text` as it is, for tooltips, which guess their format."""
    return f"<qt>{html.escape(text)}</qt>"


def note(text: str = "") -> QLabel:
    """Return a label that wraps its lines and never takes them for HTML."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long file name must not widen the dock
    return label


def row(*controls: QWidget | Widget) -> QWidget:
    """Put controls side by side."""
    widget = QWidget()
    layout = QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for control in controls:
        layout.addWidget(_native(control))
    return widget


class Labelled(QWidget):
    """A control behind its label, if it has one. Hiding the control hides both."""

    def __init__(self, control: QWidget | Widget, label: str | None = None) -> None:
        super().__init__()
        if label is None:
            label = "" if isinstance(control, ButtonWidget) else getattr(control, "label", "")
        field = _native(control)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        if label:
            text = note(label)
            text.setFixedWidth(_LABEL_WIDTH * self.fontMetrics().averageCharWidth())
            text.setToolTip(field.toolTip())
            layout.addWidget(text)
        if isinstance(field, QComboBox):  # or its longest entry would set the dock's width
            field.setSizeAdjustPolicy(field.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        layout.addWidget(field, stretch=1)
        if field.isHidden() and field.testAttribute(Qt.WidgetAttribute.WA_WState_ExplicitShowHide):
            self.hide()
        field.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: Any) -> bool:
        """Follow the control's visibility."""
        if event.type() in (QEvent.Type.ShowToParent, QEvent.Type.HideToParent):
            self.setVisible(event.type() == QEvent.Type.ShowToParent)
        return False


class Choice(QComboBox):
    """A drop-down that shows a `Selection`. Make one with `View.choice`."""

    changed = Signal()

    def __init__(self, label: str, tooltip: str, selection: Selection) -> None:
        super().__init__()
        self.label, self.selection = label, selection
        self.setToolTip(tooltip)
        self.show_entries()
        self.currentIndexChanged.connect(self._choose)

    @property
    def value(self) -> Any:
        """The chosen value, or None."""
        return self.selection.value

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(list(self.selection.entries).index(value))

    def show_entries(self) -> None:
        """List what the selection offers."""
        with QSignalBlocker(self):
            self.clear()
            self.addItems(self.selection.entries.values())
            self.show_value()

    def show_value(self) -> None:
        """Show what is chosen."""
        if self.value in self.selection.entries:
            with QSignalBlocker(self):
                self.value = self.selection.value
        self.changed.emit()

    def _choose(self, index: int) -> None:
        self.selection.value = list(self.selection.entries)[index]


class ProgressBar(QWidget):
    """How far a runner's first job is, and a button that cancels."""

    def __init__(self, runner: Runner, cancel: Callable[[], None]) -> None:
        super().__init__()
        self._runner = runner
        self._timer = QTimer(self)
        self._timer.setInterval(_TICK)
        self._timer.timeout.connect(self._show_job)
        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.clicked.connect(cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, stretch=1)
        layout.addWidget(self.cancel_button)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the controls would jump at every run
        self.setSizePolicy(policy)
        self.hide()

    def follow(self) -> None:
        """Appear soon if there are jobs, or go if there are none."""
        if not self._runner.jobs:
            self._timer.stop()
            self.hide()
        elif not self._timer.isActive():
            self._timer.start()

    def _show_job(self) -> None:
        for job in self._runner.jobs[:1]:
            self.bar.setValue(round(100 * job.fraction))
            self.bar.setFormat(_COMPILING if job.is_compiling else f"{job.text}: %p%")
            self.show()


class _Slider(QWidget):
    """A slider of whole steps, with its value in words beside it."""

    changed = Signal()

    def __init__(self, label: str, tooltip: str, first: int, last: int, page: int) -> None:
        super().__init__()
        self.label = label
        self.setToolTip(tooltip)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(first, last)
        self.slider.setPageStep(page)
        self._text = QLabel(self._words())
        self._text.setFixedWidth(self.fontMetrics().horizontalAdvance("×0.0000"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.slider)
        layout.addWidget(self._text)
        self.slider.valueChanged.connect(self._on_move)

    def _words(self) -> str:
        raise NotImplementedError

    def _on_move(self) -> None:
        self._text.setText(self._words())
        self.changed.emit()


class FactorSlider(_Slider):
    """A factor on an automatic value, from ``1 / most`` to `most`, with 1 in the middle."""

    def __init__(self, label: str, most: float, tooltip: str) -> None:
        steps = round(_STEPS_TO_DOUBLE * math.log2(most))
        super().__init__(label, tooltip, -steps, steps, page=1)

    @property
    def value(self) -> float:
        """The factor, to two digits."""
        return float(f"{2 ** (self.slider.value() / _STEPS_TO_DOUBLE):.2g}")

    @value.setter
    def value(self, factor: float) -> None:
        self.slider.setValue(round(_STEPS_TO_DOUBLE * math.log2(factor)))

    def _words(self) -> str:
        return "auto" if self.value == 1 else f"×{self.value:g}"


class DecimalSlider(_Slider):
    """A number in hundredths. A click beside the handle moves magicgui's by next to nothing."""

    def __init__(self, label: str, least: float, most: float, tooltip: str) -> None:
        super().__init__(label, tooltip, round(100 * least), round(100 * most), page=5)

    @property
    def value(self) -> float:
        """The number."""
        return self.slider.value() / 100

    @value.setter
    def value(self, number: float) -> None:
        self.slider.setValue(round(100 * number))

    def _words(self) -> str:
        return f"{self.value:.2f}"


def _native(control: QWidget | Widget) -> QWidget:
    return control.native if isinstance(control, Widget) else control
