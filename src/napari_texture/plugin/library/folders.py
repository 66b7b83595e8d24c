"""The Library widget's page for classifying, segmenting or measuring a whole folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QPlainTextEdit

from ... import batch
from ...io import read_record
from ...library.collection import Library
from .. import layers
from ..base import View
from ..controls import note, row
from ..dialogs import ask_for_folder, ask_what_to_open, ask_where_to_save
from ..tool import Tool

_ABOUT = "Use the library on every image in a folder. A run that was stopped resumes."
OUTCOME = "batch report"
"""The setting that holds the last run's report and where it wrote, or None."""
_MOST_ROWS = 200  # of fractions in the log; the file has all


class FolderPage(View):
    """Runs what the command line runs, and lists the files that failed."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self.shared = self.workspace.library
        self.about = note()
        self.classify_button = self.button(
            "Classify…", self.classify, tooltip="Write one table with a row an image"
        )
        self.segment_button = self.button(
            "Segment…", self.segment, tooltip="Write a TIFF of labels for each image"
        )
        self.measure_button = self.button(
            "Measure…",
            self.measure,
            tooltip="Segment each image, and write one table of its classes' fractions and sizes",
        )
        self.check_button = self.button(
            "Check a segmentation…", self.check, tooltip="Show a TIFF from Segment… on its image"
        )
        self.log = QPlainTextEdit()
        self.log.setReadOnly(True)
        self.log.setPlaceholderText("The outcome appears here, with any files that failed.")
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.log.setStyleSheet(f'font-family: "{fixed}"; font-size: 11px')
        buttons = row(self.classify_button, self.segment_button, self.measure_button)
        self.stack(self.about, buttons, self.check_button, self.log)
        self._outcome = tool.setting(OUTCOME)
        self.watch(self.workspace.options.changed, self._tell_options)
        self.listen(self.shared.changed, self._tell_options)
        self.watch(self._outcome.changed, self._show_outcome)

    def classify(self) -> None:
        """Ask for a folder and a table, and classify the one into the other."""
        library = self._library()
        folder = ask_for_folder(self, "Choose the folder of images to classify")
        out = folder and ask_where_to_save(self, "Save the answers", folder.name, csv="Table")
        self._run("Classifying", batch.classify_files, folder, out, library=library)

    def segment(self) -> None:
        """Ask for two folders, and segment the one into the other."""
        options = self._segment_options()
        folder = ask_for_folder(self, "Choose the folder of images to segment")
        out = folder and ask_for_folder(self, "Choose a folder for the segmentations")
        self._run("Segmenting", batch.segment_files, folder, out, **options)

    def measure(self) -> None:
        """Ask for a folder and a table, and measure the one's classes into the other."""
        options = self._segment_options()
        folder = ask_for_folder(self, "Choose the folder of images to measure")
        out = folder and ask_where_to_save(self, "Save the table", folder.name, csv="Table")
        self._run("Measuring", batch.measure_files, folder, out, **options)

    def check(self) -> None:
        """Ask for labels that a run wrote, and show them on their image."""
        if not (path := ask_what_to_open(self, "Open a segmentation", tif="TIFF")):
            return
        if not (recorded := read_record(path).get("source")):
            raise ValueError(f"{path.name} is no segmentation from a folder. Choose one that is.")
        if not (source := (path.parent / recorded).resolve()).exists():
            raise ValueError(f"{path.name} was made of {source}, which is no longer there.")
        viewer, scene = self.viewer, self.workspace.scene
        shown = [image for image in scene.image.entries if layers.is_from(image, source)]
        image, *_ = shown or viewer.open(source, plugin="napari-texture")
        (layer,) = viewer.open(path, plugin="napari-texture", name=f"{image.name} saved labels")
        layers.uncover(viewer, image, from_results=True)
        viewer.layers.selection.active = image
        scene.settle()
        self.tool.say(f"Select “{layer.name}”, and point at a region to read its class.")

    def _show_outcome(self) -> None:
        if self._outcome.value is None:
            self.log.clear()
            return
        report, out = self._outcome.value
        lines = [report, *([f"Written to {out}"] if out else []), *dict.fromkeys(report.notes)]
        fractions = _fractions(report.table)
        modes = QPlainTextEdit.LineWrapMode
        self.log.setLineWrapMode(modes.NoWrap if fractions else modes.WidgetWidth)
        self.log.setPlainText("\n\n".join(map(str, [*fractions, *lines, *report.failures])))

    def _run(
        self, text: str, work: Callable[..., Any], folder: Path | None, out: Path | None, **how: Any
    ) -> None:
        if folder and out:
            how |= {"inputs": folder, "out": out, "reading": reading_for(self.shared.library)}
            self.tool.run(
                lambda progress: work(**how, progress=progress),
                lambda report: publish_report(self.tool, report, out),
                text=text,
            )

    def _library(self) -> Library:
        if not len(self.shared.library):
            raise ValueError("The library is empty. Add examples, or open a library.")
        return self.shared.library.copy()

    def _segment_options(self) -> dict[str, Any]:
        library, options = self._library(), self.workspace.options
        if len(library.classes) == 1 and not options.leave_unknown.value:
            raise ValueError(
                "The library has one class. Add another, or go to Segment, learn from the "
                "library, and tick “Leave unknown textures blank”."
            )
        return options.of(dict(enumerate(library.classes, 1)), library).keywords

    def _tell_options(self) -> None:
        chosen = self.workspace.options
        factors = {"smoothness": chosen.smoothness.value, "texture size": chosen.texture_size.value}
        for name in self.shared.library.classes:
            factors[f"smoothness of {name}"] = chosen.class_smoothness.value.get(name, 1)
        texts = [f"{name} ×{factor:g}" for name, factor in factors.items() if factor != 1]
        options = ", ".join(texts + ["leave unknown"] * chosen.leave_unknown.value)
        self.about.setText(f"{_ABOUT} As set in Segment: {options}." if options else _ABOUT)


def reading_for(library: Library) -> batch.Reading:
    """Return how to read files: stacks are volumes if the library's examples are."""
    return batch.Reading(volume=any(example.ndim == 3 for example in library.examples[:1]))


def publish_report(tool: Tool, report: batch.Report, out: Path | None = None) -> None:
    """Say what a run did, in the hint and on the page."""
    next_step = " Check a segmentation, or press Measure." if report.outputs else ""
    tool.say(f"{report}{next_step}", problem=bool(report.failures))
    tool.setting(OUTCOME).value = report, out


def _fractions(table: pd.DataFrame | None) -> list[str]:
    """Return the classes' shares, if measured, as one text with a line for each file."""
    if table is None or table.empty or "area_fraction" not in table:
        return []
    shares = 100 * table.pivot_table("area_fraction", "file", "class", sort=False)
    folder = os.path.commonpath([Path(file).parent for file in shares.index])
    shares = shares.rename(index=lambda file: os.path.relpath(file, folder))
    shares = shares.rename_axis(index=None, columns="%")
    return [shares.to_string(float_format="{:.1f}".format, max_rows=_MOST_ROWS)]
