"""The Library widget's page for classifying or segmenting a whole folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QPlainTextEdit

from ... import batch
from ...recognition.library.collection import Library
from ..controls import note
from ..dialogs import ask_for_folder, ask_where_to_save
from .page import Page

if TYPE_CHECKING:
    from .widget import LibraryWidget


class FolderPage(Page):
    """Runs what the command line runs, and lists the files that failed."""

    def __init__(self, widget: "LibraryWidget") -> None:
        super().__init__(widget)
        self.classify_button = widget.button(
            "Classify a folder…", self.classify, tooltip="Write one table with a row an image"
        )
        self.segment_button = widget.button(
            "Segment a folder…", self.segment, tooltip="Write a TIFF of labels for each image"
        )
        self.log = QPlainTextEdit()
        self.log.setReadOnly(True)
        self.log.setPlaceholderText("The outcome appears here, with any files that failed.")
        about = note("Use the library on every image in a folder. A run that was stopped resumes.")
        self.stack(about, self.classify_button, self.segment_button, self.log)

    @property
    def reading(self) -> batch.Reading:
        """How to read files: stacks are volumes if the library's examples are."""
        examples = self.shared.library.examples
        return batch.Reading(volume=bool(examples) and examples[0].ndim == 3)

    def classify(self) -> None:
        """Ask for a folder and a table, and classify the one into the other."""
        library, reading = self._library(), self.reading
        folder = ask_for_folder(self, "Choose the folder of images to classify")
        out = folder and ask_where_to_save(self, "Save the answers", folder.name, csv="Table")
        if folder and out:
            self.widget.run(
                lambda progress: batch.classify_files(
                    library, folder, out, reading=reading, progress=progress
                ),
                lambda report: self.show_report(report, out),
                text="Classifying",
            )

    def segment(self) -> None:
        """Ask for two folders, and segment the one into the other."""
        library, reading = self._library(), self.reading
        folder = ask_for_folder(self, "Choose the folder of images to segment")
        out = folder and ask_for_folder(self, "Choose a folder for the segmentations")
        if folder and out:
            self.widget.run(
                lambda progress: batch.segment_files(
                    folder, out, library=library, reading=reading, progress=progress
                ),
                lambda report: self.show_report(report, out),
                text="Segmenting",
            )

    def show_report(self, report: batch.Report, out: Path | None = None) -> None:
        """Say what a run did, and bring this page forward if any file failed."""
        lines = [report, *([f"Written to {out}"] if out else []), *dict.fromkeys(report.notes)]
        self.log.setPlainText("\n\n".join(map(str, [*lines, *report.failures])))
        self.widget.say(str(report), problem=bool(report.failures))
        if report.failures:
            self.widget.pages.setCurrentWidget(self)

    def _library(self) -> Library:
        if not len(self.shared.library):
            raise ValueError("The library is empty. Add examples, or open a library.")
        return self.shared.library.copy()
