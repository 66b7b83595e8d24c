"""Typing a range or a list of numbers."""

import math
import re
from contextlib import suppress

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QWidget

Range = tuple[float, float]
UNLIMITED: Range = (-math.inf, math.inf)


def numbers_in(text: str) -> list[float]:
    """Read a list of numbers that commas, semicolons or spaces separate."""
    # Beside other separators, a bare comma may mark decimals or thousands.
    is_ambiguous = re.search(r"\d,\d", text) and re.search(r"[\s;]", text.strip(" ,;"))
    with suppress(ValueError):
        numbers = [float(word) for word in re.findall(r"[^\s,;]+", text)]
        if not is_ambiguous and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(
        f"“{text}” is no clear list of numbers. Type it as 2.5, 40, 1000: with a point for "
        "decimals, and no mark for thousands."
    )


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
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return number
        raise ValueError(f"{self.label}: type a number such as 2.5, or nothing, not “{text}”.")
