"""The Library widget's page for classifying, segmenting or measuring a whole folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QPlainTextEdit

from ... import batch
from ...recognition.library.collection import Library
from ..controls import note, row
from ..dialogs import ask_for_folder, ask_what_to_open, ask_where_to_save
from .page import Page
from .saved_labels import SavedLabels, add_saved_labels, read_saved_labels

if TYPE_CHECKING:
    from .widget import LibraryWidget

_ABOUT = "Use the library on every image in a folder. A run that was stopped resumes."
_MOST_ROWS = 200  # of fractions in the log; the file has all


class FolderPage(Page):
    """Runs what the command line runs, and lists the files that failed."""

    def __init__(self, widget: "LibraryWidget") -> None:
        super().__init__(widget)
        self.about = note()
        self.classify_button = widget.button(
            "Classify…", self.classify, tooltip="Write one table with a row an image"
        )
        self.segment_button = widget.button(
            "Segment…", self.segment, tooltip="Write a TIFF of labels for each image"
        )
        self.measure_button = widget.button(
            "Measure…",
            self.measure,
            tooltip="Segment each image, and write one table of its classes' fractions and sizes",
        )
        self.check_button = widget.button(
            "Check a segmentation…", self.check, tooltip="Show a TIFF from Segment… on its image"
        )
        self.log = QPlainTextEdit()
        self.log.setReadOnly(True)
        self.log.setPlaceholderText("The outcome appears here, with any files that failed.")
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.log.setStyleSheet(f'font-family: "{fixed}"; font-size: 11px')
        buttons = row(self.classify_button, self.segment_button, self.measure_button)
        self.stack(self.about, buttons, self.check_button, self.log)
        self._tell_options()
        self.shared.tuned.connect(self._tell_options)

    @property
    def reading(self) -> batch.Reading:
        """How to read files: stacks are volumes if the library's examples are."""
        examples = self.shared.library.examples
        return batch.Reading(volume=bool(examples) and examples[0].ndim == 3)

    def classify(self) -> None:
        """Ask for a folder and a table, and classify the one into the other."""
        library = self._library()
        folder = ask_for_folder(self, "Choose the folder of images to classify")
        out = folder and ask_where_to_save(self, "Save the answers", folder.name, csv="Table")
        self._run("Classifying", batch.classify_files, folder, out, library=library)

    def segment(self) -> None:
        """Ask for two folders, and segment the one into the other."""
        options = self.shared.segment_options | {"library": self._library()}
        folder = ask_for_folder(self, "Choose the folder of images to segment")
        out = folder and ask_for_folder(self, "Choose a folder for the segmentations")
        self._run("Segmenting", batch.segment_files, folder, out, **options)

    def measure(self) -> None:
        """Ask for a folder and a table, and measure the one's classes into the other."""
        options = self.shared.segment_options | {"library": self._library()}
        folder = ask_for_folder(self, "Choose the folder of images to measure")
        out = folder and ask_where_to_save(self, "Save the table", folder.name, csv="Table")
        self._run("Measuring", batch.measure_files, folder, out, **options)

    def check(self) -> None:
        """Ask for labels that a run wrote, and show them on their image."""
        if path := ask_what_to_open(self, "Open a segmentation", tif="TIFF"):
            self.widget.run(lambda _: read_saved_labels(path), self._show_saved, text="Opening")

    def show_report(self, report: batch.Report, out: Path | None = None) -> None:
        """Say what a run did, and bring this page forward if any file failed."""
        lines = [report, *([f"Written to {out}"] if out else []), *dict.fromkeys(report.notes)]
        fractions = _fractions(report.table)
        modes = QPlainTextEdit.LineWrapMode
        self.log.setLineWrapMode(modes.NoWrap if fractions else modes.WidgetWidth)
        self.log.setPlainText("\n\n".join(map(str, [*fractions, *lines, *report.failures])))
        next_step = " Check a segmentation, or press Measure." if report.outputs else ""
        self.widget.say(f"{report}{next_step}", problem=bool(report.failures))
        if report.failures:
            self.widget.pages.setCurrentWidget(self)

    def _run(
        self, text: str, work: Callable[..., Any], folder: Path | None, out: Path | None, **how: Any
    ) -> None:
        if folder and out:
            how |= {"inputs": folder, "out": out, "reading": self.reading}
            self.widget.run(
                lambda progress: work(**how, progress=progress),
                lambda report: self.show_report(report, out),
                text=text,
            )

    def _show_saved(self, saved: SavedLabels) -> None:
        layer = add_saved_labels(self.widget.viewer, saved)
        self.widget.say(f"Select “{layer.name}”, and point at a region to read its class.")

    def _library(self) -> Library:
        if not len(self.shared.library):
            raise ValueError("The library is empty. Add examples, or open a library.")
        return self.shared.library.copy()

    def _tell_options(self) -> None:
        options = ", ".join(
            name.replace("_", " ") + ("" if value is True else f" ×{value:g}")
            for name, value in self.shared.segment_options.items()
        )
        self.about.setText(f"{_ABOUT} As set in Segment: {options}." if options else _ABOUT)


def _fractions(table: pd.DataFrame | None) -> list[str]:
    """Return the classes' shares, if measured, as one text with a line for each file."""
    if table is None or table.empty or "area_fraction" not in table:
        return []
    shares = 100 * table.pivot_table("area_fraction", "file", "class", sort=False)
    folder = os.path.commonpath([Path(file).parent for file in shares.index])
    shares = shares.rename(index=lambda file: os.path.relpath(file, folder))
    shares = shares.rename_axis(index=None, columns="%")
    return [shares.to_string(float_format="{:.1f}".format, max_rows=_MOST_ROWS)]
