"""The Library widget's page for validating the library."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

from ...recognition.library.collection import Library
from ...recognition.library.validation import Validation
from ...spreadsheet import write_csv
from ..controls import note, plain, row
from ..dialogs import ask_where_to_save
from ..plots import BRIGHT, DARK
from .gallery import Gallery
from .page import Page

if TYPE_CHECKING:
    from .widget import LibraryWidget

_ABOUT = "Each source image is left out in turn, and its examples are classified by the rest."
_NAME_WIDTH = 14  # characters


class ValidatePage(Page):
    """Shows the confusion matrix, and the examples in a clicked cell."""

    def __init__(self, widget: "LibraryWidget") -> None:
        super().__init__(widget)
        self.validation: Validation | None = None
        self._library = Library()
        self.validate_button = widget.button(
            "Validate", self.validate, primary=True, tooltip=_ABOUT
        )
        self.save_button = widget.button("Save matrix…", self.save, tooltip="Save it as CSV")
        self.verdict = note()
        self.matrix = QTableWidget()
        self.matrix.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.matrix.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.matrix.setHorizontalHeader(header := QHeaderView(Qt.Orientation.Horizontal))
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(self.fontMetrics().horizontalAdvance("0000"))
        self.matrix.setVerticalHeader(names := QHeaderView(Qt.Orientation.Vertical))
        names.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.matrix.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.matrix.setMinimumHeight(6 * names.defaultSectionSize())
        self.gallery = Gallery()
        self.gallery.setFixedHeight(self.gallery.minimumHeight())
        buttons = row(self.validate_button, self.save_button)
        self.stack(buttons, self.verdict, self.matrix, self.gallery, growing=self.matrix)
        self._clear()
        self.matrix.cellClicked.connect(self._show_cell)
        self.shared.changed.connect(self._clear_if_stale)

    def validate(self) -> None:
        """Validate the library and show the result."""
        library = self.shared.library.copy()

        def show(validation: Validation) -> None:
            self._library, self.validation = library, validation
            self.verdict.setText(str(validation))
            self._fill(validation)
            self.save_button.setEnabled(True)
            self.widget.set_script(
                None, f"{self.shared.script_lines()}\nresult = library.validate()"
            )
            self.widget.say("Rows are classes, columns what they were taken for. Click a cell.")

        self.widget.run(library.validate, show, text="Validating")

    def save(self) -> None:
        """Ask for a file and save the confusion matrix there."""
        path = ask_where_to_save(self, "Save the confusion matrix", "confusion", csv="Table")
        if path and self.validation:
            write_csv(self.validation.confusion.reset_index(allow_duplicates=True), path)
            self.widget.say(f"Saved {path.name}.")

    def _fill(self, validation: Validation) -> None:
        names, counts = validation.classes, validation.confusion.to_numpy()
        metrics = self.fontMetrics()
        width = _NAME_WIDTH * metrics.averageCharWidth()
        short = [metrics.elidedText(name, Qt.TextElideMode.ElideRight, width) for name in names]
        self.matrix.clear()
        self.matrix.setRowCount(len(names))
        self.matrix.setColumnCount(len(names))
        self.matrix.setVerticalHeaderLabels([f"{n} {name}" for n, name in enumerate(short, 1)])
        for true, taken in np.argwhere(counts).tolist():
            count, total = counts[true, taken], counts[true].sum()
            colour = QColor(DARK if true == taken else BRIGHT)
            colour.setAlphaF(0.25 + 0.5 * count / total)
            cell = QTableWidgetItem(str(count))
            cell.setBackground(colour)
            cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            cell.setToolTip(plain(f"{count} of {total} “{names[true]}” taken for “{names[taken]}”"))
            self.matrix.setItem(true, taken, cell)
        table = validation.table
        self._show_examples(table["class"] != table["predicted"])

    def _show_cell(self, true: int, taken: int) -> None:
        if self.validation:
            table, names = self.validation.table, self.validation.classes
            self._show_examples(
                (table["class"] == names[true]) & (table["predicted"] == names[taken])
            )

    def _show_examples(self, chosen: pd.Series) -> None:
        if self.validation:
            predicted = self.validation.table["predicted"][chosen]
            self.gallery.display(
                [self._library.examples[index] for index in predicted.index],
                [f"taken for {name}" for name in predicted],
            )

    def _clear_if_stale(self) -> None:
        if self.shared.library.examples is not self._library.examples:
            self._clear()

    def _clear(self) -> None:
        self._library, self.validation = Library(), None
        self.verdict.setText(_ABOUT)
        self.matrix.setRowCount(0)
        self.matrix.setColumnCount(0)
        self.gallery.display([])
        self.save_button.setEnabled(False)
