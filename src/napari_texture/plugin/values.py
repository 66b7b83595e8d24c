"""Values that say when they change, of which the workspace is made."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtCore import QObject, Signal


class Value(QObject):
    """A value that outlives the controls that show it."""

    changed = Signal()

    def __init__(self, value: Any = None) -> None:
        super().__init__()
        self._value = value

    @property
    def value(self) -> Any:
        """The value. Setting another object emits `changed`."""
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        if value is not self._value:
            self._value = value
            self.changed.emit()

    def set(self, value: Any) -> None:
        """Set the value. As a slot, this is dropped with the value, even while Python exits."""
        self.value = value


class Option(Value):
    """A value with all that its control needs, so that every widget shows it alike.

    A bool is a check box, an int counts from 1 to `most`, and a float is a factor on an automatic
    value, from ``1 / most`` to `most`.
    """

    def __init__(self, default: float, label: str, tooltip: str, most: int = 1) -> None:
        super().__init__(default)
        self.kind, self.label, self.tooltip, self.most = type(default), label, tooltip, most


class Selection(Value):
    """One of several named `entries`, which is kept while others come, go or are renamed."""

    offered = Signal()

    def __init__(self, entries: Mapping[Any, str] | None = None) -> None:
        self.entries = dict(entries or {})
        super().__init__(next(iter(self.entries), None))

    def offer(self, entries: Mapping[Any, str], fallback: Any = None) -> None:
        """Offer these values under these names; choose `fallback` if the value is not there."""
        if list(entries.items()) == list(self.entries.items()):
            return
        before, self.entries = self._value, dict(entries)
        self._value = next((each for each in (before, fallback, *entries) if each in entries), None)
        self.offered.emit()
        if self._value is not before:
            self.changed.emit()
