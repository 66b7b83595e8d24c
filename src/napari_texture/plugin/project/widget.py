"""The Project widget: the project's file and settings, and a page for each step of the work."""

from itertools import count
from typing import Any

from napari import Viewer
from qtpy.QtWidgets import QCheckBox, QLineEdit, QTabWidget

from ..._core.progress import Progress
from ...batch.report import counted
from ...io.folders import gather_images
from ...library import Library
from ...project import Project, sample_project
from ...project.store import SUFFIX
from .. import dialogs
from ..base import TextureWidget
from ..controls import note, row
from .checking import CheckPage
from .reporting import ReportPage
from .reviewing import ReviewPage
from .tool import ProjectTool

_HINTS = (None, "Choose a group, and press Check.", "Write the report, or save single figures.")


class ProjectWidget(TextureWidget):
    """Takes a folder of images to reviewed results, verified fractions and a report."""

    tool_type = ProjectTool
    tool: ProjectTool
    picks_pixels, least_width, hint_lines = False, 56, 3
    first_hint = "Press New and choose a folder of images; or open a project, or try the sample."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tool, options = self.tool, self.workspace.options
        self.summary = note()
        self.new_button = self.button("New…", self.new, tooltip="Start a project from a folder")
        self.open_button = self.button("Open…", self.open, tooltip=f"Choose a {SUFFIX} folder")
        self.sample_button = self.button(
            "Sample…", self.sample, tooltip="Write generated micrographs and a project, to try"
        )
        self._file_buttons = self.add(row(self.new_button, self.open_button, self.sample_button))
        self.add(self.summary)
        self.reviewing, self.checking = ReviewPage(tool), CheckPage(tool)
        self.reporting, self.pages = ReportPage(tool), QTabWidget()
        pages = {"Images": self.reviewing, "Check": self.checking, "Report": self.reporting}
        for title, page in pages.items():
            page.column.setContentsMargins(4, 6, 4, 4)
            self.pages.addTab(page, title)
        self.fill(self.pages)
        policy = self.progress.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or Accept would jump from under the pointer
        self.progress.setSizePolicy(policy)

        about = "Of the images whose files state none"
        self.size_field = self._field("pixel_size", "Pixel size", "such as 0.5 um", about)
        about = (
            "Where a file's name has its group; * is any text. With none, folders are the groups."
        )
        self.pattern = self._field("pattern", "Groups", "by folder, or as {group}_*", about)
        self.smoothness = self.fold(self.control(options.smoothness))
        self.texture_size = self.fold(self.control(options.texture_size))
        self.leave_unknown = self.fold(self.control(options.leave_unknown))
        self.is_whole = self.fold(QCheckBox("Classify whole images"))
        self.is_whole.setToolTip("Give each image one class, and do not segment it")
        self.is_whole.clicked.connect(self._on_task)
        self.library_button = self.fold(self.button("", self.use_library))
        self.fold(self.copy_button)

        tab = tool.setting("tab", 0)
        self.pages.setCurrentIndex(tab.value)
        self.pages.currentChanged.connect(tab.set)
        self.pages.currentChanged.connect(self._on_page)
        self.watch(tool.changed, self._show_project)
        self.listen(tool.opened.changed, self._show_project)
        self.watch(tool.runner.changed, self._lock)

    def new(self) -> None:
        """Ask for a folder of images and a place for the project, and start it."""
        if not (folder := dialogs.ask_for_folder(self, "Choose a folder of images")):
            return
        gather_images(folder)  # so that a slip leaves no empty project
        title = "Choose where to keep the project"
        if path := dialogs.ask_where_to_save(self, title, folder.name, texproj="Project"):
            self._take(Project.create(path))
            self.reviewing.add_images(folder)

    def open(self) -> None:
        """Ask for a project, and go on with it."""
        if path := dialogs.ask_for_folder(
            self, f"Choose a project: a folder that ends in {SUFFIX}"
        ):
            opened = self.tool.opened.value
            self._take(opened if opened and opened.path == path.resolve() else Project(path))

    def sample(self) -> None:
        """Ask for a folder, write the sample project into it, and open that."""
        if parent := dialogs.ask_for_folder(self, "Choose where to put the sample"):
            names = (f"steel sample {number}".removesuffix(" 1") for number in count(1))
            folder = next(parent / name for name in names if not (parent / name).exists())
            self.pages.setCurrentIndex(0)
            self.tool.errand("Writing the sample", lambda _: sample_project(folder), self.tool.take)

    def use_library(self) -> None:
        """Ask for a library to learn from too; or stop using the one in use."""
        tool, project = self.tool, self.tool.project
        if project.manifest.library:
            if dialogs.confirm(self, "Library", "Learn from the project's own images alone?"):
                tool.edit(lambda _: project.use_library(None))
        elif path := dialogs.ask_what_to_open(self, "Learn from a library", texlib="Library"):

            def work(progress: Progress) -> None:
                project.use_library(Library.load(path), progress=progress)

            tool.errand("Copying the library", work, lambda _: tool.edit(lambda _: None))

    def _take(self, project: Project) -> None:
        self.pages.setCurrentIndex(0)
        self.tool.take(project)

    def _field(self, name: str, label: str, example: str, tooltip: str) -> QLineEdit:
        field = self.fold(QLineEdit(), label)
        field.setPlaceholderText(example)
        field.setToolTip(tooltip)

        def accept() -> None:
            if field.isModified():
                field.setModified(False)
                field.clearFocus()
                self._set(name, field.text().strip())

        field.editingFinished.connect(accept)
        return field

    def _on_task(self, is_whole: bool) -> None:
        self._set("task", "classify" if is_whole else "segment")

    def _set(self, name: str, value: Any) -> None:
        with self.tool.explaining():
            self.tool.edit(lambda project: setattr(project, name, value), reread=True)
        self._show_project()

    def _on_page(self, page: int) -> None:
        with self.tool.explaining():
            if hint := _HINTS[page]:
                self.tool.say(hint)
            elif self.tool.opened.value is not None:
                self.tool.refresh()

    def _show_project(self) -> None:
        project = self.tool.opened.value
        for control in (self.summary, self.pages, self.options):
            control.setVisible(project is not None)
        if project is None:
            return
        included, is_whole = project.manifest.included, project.task == "classify"
        self.summary.setText(
            f"{project.path.stem}: {counted(len(included), 'image')} in "
            f"{counted(len(project.groups), 'group')}, "
            f"{sum(bool(entry.accepted) for entry in included):,} accepted"
        )
        for field, text in ((self.size_field, project.pixel_size), (self.pattern, project.pattern)):
            if not field.isModified():  # or a result that arrives would wipe what is typed
                field.setText(text or "")
        self.is_whole.setChecked(is_whole)
        self.pages.setTabVisible(self.pages.indexOf(self.checking), not is_whole)
        self.reporting.labels_button.setHidden(is_whole)
        for option in (self.smoothness, self.texture_size, self.leave_unknown.native):
            option.setHidden(is_whole)
            option.setEnabled(self.tool.on_show.entry is not None)
        has_library = project.manifest.library is not None
        self.library_button.setText("Stop using the library…" if has_library else "Use a library…")

    def _lock(self) -> None:
        for control in (self._file_buttons, self.pages, self.options):
            control.setDisabled(self.tool.is_locked)
