"""The Project widget's page for the report, and for all else that leaves the project."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from ..._core.progress import Progress
from ...batch.report import Report
from ...project import objects
from .. import dialogs
from ..base import View
from ..controls import note, row
from .tool import ProjectTool

_ABOUT = (
    "The report is one page with the groups' numbers, a chart, every image and a methods "
    "paragraph. Its tables go beside it, as CSV files."
)
_FIGURES = {"png": "300 dpi picture", "svg": "Vector drawing", "pdf": "PDF"}


class ReportPage(View):
    """Writes the report, single figures, label images and a library."""

    tool: ProjectTool

    def __init__(self, tool: ProjectTool) -> None:
        super().__init__(tool)
        self._written = tool.setting("report")
        self.objects = note()
        self.no_objects_button = self.button("Leave them out", self.leave_objects_out)
        self.report_button = self.button("Write the report…", self.report, primary=True)
        self.view_button = self.button("Show it in the browser", self.view)
        about = "For a paper: on white, as SVG, PDF or 300 dpi PNG"
        self.chart_button = self.button("Save the chart…", self.chart, tooltip=about)
        self.figure_button = self.button("Save this image…", self.figure, tooltip=about)
        self.labels_button = self.button(
            "Save the labels…", self.labels, tooltip="Write a TIFF of labels for each image"
        )
        self.library_button = self.button(
            "Save as a library…", self.library, tooltip="Keep the strokes, for use on other images"
        )
        self.stack(
            note(_ABOUT),
            self.objects,
            self.no_objects_button,
            self.report_button,
            self.view_button,
            row(self.chart_button, self.figure_button),
            row(self.labels_button, self.library_button),
        )
        self.column.addStretch()
        self.watch(self._written.changed, self._offer_view)
        self.watch(tool.changed, self._show_objects)

    def leave_objects_out(self) -> None:
        """Measure no objects in the report. Their edits are kept."""
        self.tool.edit(lambda project: project.set_object_options(0, None))

    def report(self) -> None:
        """Ask for a file, and write the report."""
        project, written = self.tool.project, self._written
        path = self._ask("Save the report", project.path.stem, html="Web page")
        self._write(path, project.report, lambda: setattr(written, "value", path))

    def view(self) -> None:
        """Open the last report."""
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written.value)))

    def chart(self) -> None:
        """Ask for a file, and save the chart of the groups."""
        project = self.tool.project
        path = self._ask("Save the chart", f"{project.path.stem} chart", **_FIGURES)
        self._write(path, project.save_figure)

    def figure(self) -> None:
        """Ask for a file, and save the image on show with its outlines."""
        entry = self.tool.shown_entry()
        path = self._ask("Save the figure", f"{Path(entry.name).stem} outlines", **_FIGURES)
        self._write(path, partial(self.tool.project.save_figure, image=entry))

    def labels(self) -> None:
        """Ask for a folder, and write the label images."""
        folder = dialogs.ask_for_folder(self, "Choose a folder for the labels")
        self._write(folder, self.tool.project.save_labels)

    def library(self) -> None:
        """Ask for a file, and save all that the project learns from."""
        project = self.tool.project
        project.learner.check()

        def save(path: Path, progress: Progress) -> None:
            project.library().save(path, progress=progress)

        self._write(self._ask("Save as a library", project.path.stem, texlib="Library"), save)

    def _ask(self, title: str, stem: str, **kinds: str) -> Path | None:
        dialogs.start_beside(self.tool.project.path)
        return dialogs.ask_where_to_save(self, title, stem, **kinds)

    def _write(self, path: Path | None, write: Any, after: Any = lambda: None) -> None:
        tool = self.tool

        def then(report: Report | None) -> None:
            after()
            tool.changed.emit()
            news = tool.news(report or Report(), f"Written to {path}.")
            tool.say(news, problem=bool(report and report.failures))

        if path is not None:
            tool.errand("Writing", lambda progress: write(path, progress=progress), then)

    def _offer_view(self) -> None:
        self.view_button.setVisible(self._written.value is not None)

    def _show_objects(self) -> None:
        project = self.tool.opened.value
        options = project.object_options(0) if project else None
        self.no_objects_button.setVisible(options is not None)
        self.objects.setText(
            f"It also pools, as set in Measure: {objects.title(project, options)}."
            if options
            else "For sizes of objects too, measure them on one image in the Measure widget."
        )
