"""The table of classes: colour, name and share of the area."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem

_MOST_ROWS_IN_SIGHT = 8
_LABEL = Qt.ItemDataRole.UserRole


class ClassTable(QTreeWidget):
    """Lists the classes. A click picks one to paint, a double click renames it."""

    picked = Signal(int)
    renamed = Signal(int, str)

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[int] = []
        self._rows: list[QTreeWidgetItem] = []
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys, such as undo, stay with the canvas
        self.setRootIsDecorated(False)
        self.setToolTip("Click a class to paint it; double-click to rename it")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setStyleSheet("QTreeWidget::item { height: 1.6em } QLineEdit { padding: 0 }")
        header: Any = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.itemClicked.connect(self._on_click)
        self.itemDoubleClicked.connect(self._on_double_click)
        self.itemChanged.connect(self._on_edit)

    def show_classes(
        self,
        names: Mapping[int, str],
        colour: Callable[[int], Any],
        remarks: Mapping[int, str],
        *,
        editable: bool,
    ) -> None:
        """List these classes. `colour` gives a label's red, green, blue and alpha, from 0 to 1."""
        with QSignalBlocker(self):
            if self.labels != sorted(names):  # otherwise a name that is being typed stays open
                self.labels = sorted(names)
                self.clear()
                self._rows = [QTreeWidgetItem(self) for _ in self.labels]
            for label, row in zip(self.labels, self._rows, strict=True):
                swatch = QPixmap(14, 14)
                swatch.fill(QColor.fromRgbF(*map(float, colour(label)[:3])))
                icon = QIcon(swatch)
                icon.addPixmap(swatch, QIcon.Mode.Selected)  # or the selection would tint it
                row.setData(0, _LABEL, label)
                if row is not self.currentItem() or self.state() != self.State.EditingState:
                    row.setIcon(0, icon)
                    row.setText(0, names[label])
                row.setText(1, remarks.get(label, ""))
                row.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                flags = Qt.ItemFlag.ItemIsEnabled
                if editable:
                    flags |= Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
                row.setFlags(flags)
        n_rows = min(len(names), _MOST_ROWS_IN_SIGHT)
        self.setFixedHeight(n_rows * self.sizeHintForRow(0) + 2 * self.frameWidth() + 2)

    def highlight(self, label: int | None) -> None:
        """Mark the class that the brush paints."""
        self.setCurrentItem(self._rows[self.labels.index(label)] if label in self.labels else None)

    def _on_click(self, row: QTreeWidgetItem) -> None:
        if row.flags() & Qt.ItemFlag.ItemIsSelectable:
            self.picked.emit(row.data(0, _LABEL))

    def _on_double_click(self, row: QTreeWidgetItem) -> None:
        if row.flags() & Qt.ItemFlag.ItemIsEditable:
            self.editItem(row, 0)

    def _on_edit(self, row: QTreeWidgetItem) -> None:
        self.renamed.emit(row.data(0, _LABEL), row.text(0))
