"""Typing a range of numbers."""

import math

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QWidget

Range = tuple[float, float]
UNLIMITED: Range = (-math.inf, math.inf)


class RangeEdit(QWidget):
    """Two fields and a unit. An empty field sets no limit; `edited` follows the user's typing."""

    edited = Signal()

    def __init__(self, label: str, tooltip: str) -> None:
        super().__init__()
        self.label = label
        self.setToolTip(tooltip)
        self.low, self.high, self.unit = QLineEdit(), QLineEdit(), QLabel()
        self.unit.setFixedWidth(self.fontMetrics().horizontalAdvance("mm³  "))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for control in (self.low, QLabel("to"), self.high, self.unit):
            layout.addWidget(control)
        for field in (self.low, self.high):
            field.setPlaceholderText("any")
            field.setStyleSheet("min-width: 20px")
            field.editingFinished.connect(self.edited)

    @property
    def value(self) -> Range:
        """The two limits, infinite where there is none."""
        return self._read(self.low, -math.inf), self._read(self.high, math.inf)

    @value.setter
    def value(self, limits: Range) -> None:
        for field, limit in zip((self.low, self.high), limits, strict=True):
            field.setText(f"{limit:.12g}" if math.isfinite(limit) else "")

    def _read(self, field: QLineEdit, default: float) -> float:
        if not (text := field.text().strip()):
            return default
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise ValueError(f"{self.label}: type a number such as 2.5, or nothing, not “{text}”.")
