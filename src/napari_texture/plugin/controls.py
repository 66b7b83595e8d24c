"""Small controls that the widgets share."""

import html
import math
from typing import Any

from magicgui.widgets import Widget
from magicgui.widgets.bases import ButtonWidget
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSlider, QWidget

_LABEL_WIDTH = 15  # characters
_STEPS_TO_DOUBLE = 2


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
    """A drop-down that keeps its value while its entries are added, removed or renamed."""

    changed = Signal()

    def __init__(self, label: str, tooltip: str = "") -> None:
        super().__init__()
        self.label = label
        self.choices: list[Any] = []
        self.setToolTip(tooltip)
        self.currentIndexChanged.connect(self.changed)

    @property
    def value(self) -> Any:
        """The chosen value, or None."""
        return self.choices[self.currentIndex()] if self.choices else None

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(self.choices.index(value))

    def offer(self, entries: dict[Any, str], fallback: Any = None) -> None:
        """Offer these values under these names; choose `fallback` if the value is not there."""
        before = self.value
        with QSignalBlocker(self):
            self.clear()
            self.choices = list(entries)
            self.addItems(entries.values())
            for value in (fallback, before):
                if value in entries:
                    self.value = value
        if self.value != before:
            self.changed.emit()


class LayerChoice(Choice):
    """A drop-down of the viewer's layers of some kinds, the topmost first."""

    def __init__(
        self, label: str, kinds: tuple[type[Layer], ...], none: str | None, tooltip: str
    ) -> None:
        super().__init__(label, tooltip)
        self._kinds, self._none = kinds, none

    def list_layers(self, viewer: ViewerModel, fallback: Layer | None = None) -> None:
        """Bring the entries up to date."""
        entries: dict[Any, str] = {} if self._none is None else {None: self._none}
        layers = [layer for layer in reversed(viewer.layers) if isinstance(layer, self._kinds)]
        self.offer(entries | {layer: layer.name for layer in layers}, fallback)


class FactorSlider(QWidget):
    """A factor on an automatic value, from ``1 / most`` to `most`, with 1 in the middle."""

    changed = Signal()

    def __init__(self, label: str, most: float, tooltip: str) -> None:
        super().__init__()
        self.label = label
        self.setToolTip(tooltip)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        reach = round(_STEPS_TO_DOUBLE * math.log2(most))
        self.slider.setRange(-reach, reach)
        self.slider.setPageStep(1)
        self._text = QLabel("auto")
        self._text.setFixedWidth(self.fontMetrics().horizontalAdvance("×0.0000"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.slider)
        layout.addWidget(self._text)
        self.slider.valueChanged.connect(self._on_move)

    @property
    def value(self) -> float:
        """The factor, to two digits."""
        return float(f"{2 ** (self.slider.value() / _STEPS_TO_DOUBLE):.2g}")

    def _on_move(self) -> None:
        self._text.setText("auto" if self.value == 1 else f"×{self.value:g}")
        self.changed.emit()


def _native(control: QWidget | Widget) -> QWidget:
    return control.native if isinstance(control, Widget) else control
