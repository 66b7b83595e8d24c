"""The Library widget's page for validating the library."""

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QTableWidget, QTableWidgetItem

from ...library.evaluation import Evaluation
from ..base import View
from ..controls import note, plain, row
from ..plots import BRIGHT, DARK
from ..tool import Tool
from .gallery import Gallery

_ABOUT = "Each source image is left out in turn, and its examples are classified by the rest."
_NAME_WIDTH = 14  # characters


class ValidatePage(View):
    """Shows the confusion matrix, and the examples in a clicked cell."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self.shared = self.workspace.library
        self._found = tool.setting("validation")  # and the library that it is of
        self.validate_button = self.button("Validate", self.validate, primary=True, tooltip=_ABOUT)
        self.save_button = self.button("Save matrix…", self.save, tooltip="Save it as CSV")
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
        self.matrix.cellClicked.connect(self._show_cell)
        self.watch(self._found.changed, self._show)
        self.listen(self.shared.changed, self._show)

    @property
    def validation(self) -> Evaluation | None:
        """The validation on show, unless the library has changed since."""
        validation, library = self._found.value or (None, None)
        return validation if library and library.examples is self.shared.library.examples else None

    def validate(self) -> None:
        """Validate the library and show the result."""
        library = self.shared.library.copy()

        def show(validation: Evaluation) -> None:
            self._found.value = validation, library
            self.tool.set_script(None, f"{self.shared.code}\nresult = library.validate()")
            self.tool.say("Rows are classes, columns what they were taken for. Click a cell.")

        self.tool.run(library.validate, show, text="Validating")

    def save(self) -> None:
        """Ask for a file and save the confusion matrix there."""
        if self.validation:
            table = self.validation.confusion.reset_index(allow_duplicates=True)
            self.save_table(table, "confusion matrix", "confusion")

    def _fill(self, validation: Evaluation) -> None:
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
                [self.shared.library.examples[index] for index in predicted.index],
                [f"taken for {name}" for name in predicted],
            )

    def _show(self) -> None:
        validation = self.validation
        self.verdict.setText(str(validation or _ABOUT))
        self.save_button.setEnabled(validation is not None)
        self.matrix.setRowCount(0)
        self.matrix.setColumnCount(0)
        self.gallery.display([])
        if validation is not None:
            self._fill(validation)
