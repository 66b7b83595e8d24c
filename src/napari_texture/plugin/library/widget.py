"""The Library widget: the open library's file, and a page for each thing to do with it."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QTabWidget

from ...batch.report import counted
from ...library.collection import Library
from ..base import TextureWidget
from ..controls import note, row
from .classifying import ClassifyPage
from .collecting import ExamplesPage
from .validating import ValidatePage

_WHEN_EMPTY = "Add an example of each texture, or open a library."
_WHEN_FILLED = "Classify an image, or add more examples."


class LibraryWidget(TextureWidget):
    """Collects named examples, saves them, and recognises their textures in other images."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.shared = self.workspace.library
        self.regions = self.regions_choice("Add or classify these regions, not the whole image")
        self.summary = note()
        self.new_button = self.button("New", self.new, tooltip="Start an empty library")
        self.open_button = self.button("Open…", self.open, tooltip="Open a saved library")
        self.save_button = self.button("Save", self.save, tooltip="Save the library in its file")
        self.save_as_button = self.button("Save as…", self.save_as, tooltip="Save in another file")
        self._file_buttons = row(
            self.new_button, self.open_button, self.save_button, self.save_as_button
        )
        self.examples = ExamplesPage(self.tool)
        self.classifying = ClassifyPage(self.tool)
        self.validating = ValidatePage(self.tool)
        self.pages = QTabWidget()
        for title, page in (
            ("Examples", self.examples),
            ("Classify", self.classifying),
            ("Validate", self.validating),
        ):
            page.column.setContentsMargins(4, 6, 4, 4)
            self.pages.addTab(page, title)
        for control in (self.regions, self.summary, self._file_buttons, self.pages):
            self.add(control)

        tab = self.tool.setting("tab", 0)
        self.pages.setCurrentIndex(tab.value)
        self.pages.currentChanged.connect(tab.set)
        self.watch(self.shared.changed, self._summarise)
        self.watch(self.tool.runner.changed, self._lock)

    def new(self) -> None:
        """Start an empty library."""
        if self.shared.may_drop(self):
            self.shared.replace(Library(), None)
            self.tool.hint.value = None

    def open(self) -> None:
        """Ask for a library and open it."""
        self.shared.ask_open(self, self.tool.runner, self.tool.say)

    def save(self) -> None:
        """Save the library in its file, or ask for one."""
        self._save(self.shared.path or self.shared.choose_to_save(self))

    def save_as(self) -> None:
        """Ask for a file and save the library there."""
        self._save(self.shared.choose_to_save(self))

    def _save(self, path: Path | None) -> None:
        if path is None:
            return
        library = self.shared.library

        def show(_: None) -> None:
            if self.shared.library is library:
                self.shared.replace(library, path)
            self.tool.say(f"Saved {path.name}.")

        self.tool.run(lambda progress: library.save(path, progress=progress), show, text="Saving")

    def _summarise(self) -> None:
        library = self.shared.library
        size = f"{counted(len(library), 'example')}, {counted(len(library.classes), 'class')}"
        self.summary.setText(f"{self.shared.title}: {size}{' (not saved)' * library.modified}")
        self.first_hint = _WHEN_FILLED if len(library) else _WHEN_EMPTY
        self.show_hint()

    def _lock(self) -> None:
        """Lock the buttons during work, so that no click stops an addition or a saving."""
        for control in (self._file_buttons, self.pages):
            control.setDisabled(bool(self.tool.runner.jobs))
