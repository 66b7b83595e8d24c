"""Typing a range or a list of numbers."""

import math
import re
from contextlib import suppress

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QWidget

from .._core.units import canonical_unit, convert
from ..measurement.headers import unit_of
from .values import Value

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
    """Two fields and a unit, on a setting that holds their texts. An empty field sets no limit."""

    edited = Signal()
    """The user has typed a limit."""

    def __init__(self, label: str, tooltip: str, setting: Value) -> None:
        super().__init__()
        self.label, self._setting = label, setting
        self.setToolTip(tooltip)
        self.low, self.high, self.unit = QLineEdit(), QLineEdit(), QLabel()
        self.unit.setFixedWidth(self.fontMetrics().horizontalAdvance("mm³  "))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for control in (self.low, QLabel("to"), self.high, self.unit):
            layout.addWidget(control)
        *texts, scale = setting.value or ("", "", ("px", 0))
        self._scale: tuple[str, int] = scale  # the unit of length, and its power
        for field, text in zip((self.low, self.high), texts, strict=True):
            field.setText(text)
            field.textChanged.connect(self._store)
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

    def set_unit(self, column: str, unit: str, ndim: int) -> None:
        """Take the unit of a column. A size keeps its meaning in it, or else is cleared."""
        power = {"area": ndim, "equivalent_diameter": 1}.get(column, 0)
        self.unit.setText(unit_of(column, unit, ndim) if power else "°" * (column == "orientation"))
        (old, old_power), self._scale = self._scale, (unit, power)
        if power and old_power and (old, old_power) != self._scale:
            limits = UNLIMITED
            with suppress(ValueError):
                if power == old_power and canonical_unit(old) and canonical_unit(unit):
                    factor = convert(1, old, unit) ** power
                    limits = (self.value[0] * factor, self.value[1] * factor)
            self.value = limits
        self._store()

    def _store(self) -> None:
        self._setting.value = self.low.text(), self.high.text(), self._scale

    def _read(self, field: QLineEdit, default: float) -> float:
        if not (text := field.text().strip()):
            return default
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return number
        raise ValueError(f"{self.label}: type a number such as 2.5, or nothing, not “{text}”.")
