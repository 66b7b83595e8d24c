"""The Library widget: the open library's file, and a page for each thing to do with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtWidgets import QTabWidget

from ...batch.report import counted
from ...progress import Progress
from ...recognition.library.collection import Library
from ..base import TextureWidget
from ..controls import note, row
from ..open_library import open_library
from .classifying import ClassifyPage
from .collecting import ExamplesPage
from .folders import FolderPage
from .validating import ValidatePage

_WHEN_EMPTY = "Add an example of each texture, or open a library."
_WHEN_FILLED = "Classify an image, or add more examples."


class LibraryWidget(TextureWidget):
    """Collects named examples, saves them, and recognises their textures in other images."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, hint=_WHEN_EMPTY)
        self.shared = open_library(self.viewer)
        self.regions = self.regions_choice("Add or classify these regions, not the whole image")
        self.summary = note()
        self.new_button = self.button("New", self.new, tooltip="Start an empty library")
        self.open_button = self.button("Open…", self.open, tooltip="Open a saved library")
        self.save_button = self.button("Save", self.save, tooltip="Save the library in its file")
        self.save_as_button = self.button("Save as…", self.save_as, tooltip="Save in another file")
        self._file_buttons = row(
            self.new_button, self.open_button, self.save_button, self.save_as_button
        )
        self.examples = ExamplesPage(self)
        self.classifying = ClassifyPage(self)
        self.validating = ValidatePage(self)
        self.folders = FolderPage(self)
        self.pages = QTabWidget()
        self.pages.addTab(self.examples, "Examples")
        self.pages.addTab(self.classifying, "Classify")
        self.pages.addTab(self.validating, "Validate")
        self.pages.addTab(self.folders, "Batch")
        for control in (self.regions, self.summary, self._file_buttons, self.pages):
            self.add(control)

        self._summarise()
        self.shared.changed.connect(self._summarise)
        self.runner.idle.connect(self._unlock)

    def run(
        self, work: Callable[[Progress], Any], show: Callable[[Any], object], **how: Any
    ) -> None:
        """Run work with the buttons locked, so that no click stops an addition or a saving."""
        self._lock(True)
        super().run(work, show, **how)

    def new(self) -> None:
        """Start an empty library."""
        if self.shared.may_drop(self):
            self.shared.replace(Library(), None)
            self.folders.log.clear()
            self.say(_WHEN_EMPTY)

    def open(self) -> None:
        """Ask for a library and open it."""
        self.shared.ask_open(self)
        self._lock(self.busy)

    def save(self) -> None:
        """Save the library in its file, or ask for one."""
        self._save(self.shared.destination(self))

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
            self.say(f"Saved {path.name}.")

        self.run(lambda progress: library.save(path, progress=progress), show, text="Saving")

    def _summarise(self) -> None:
        library = self.shared.library
        size = f"{counted(len(library), 'example')}, {counted(len(library.classes), 'class')}"
        self.summary.setText(f"{self.shared.title}: {size}{' (not saved)' * library.modified}")
        stale, self._first_hint = self._first_hint, _WHEN_FILLED if len(library) else _WHEN_EMPTY
        if self.hint.text() == stale:
            self.say(self._first_hint)

    def _lock(self, locked: bool) -> None:
        self._file_buttons.setDisabled(locked)
        self.pages.setDisabled(locked)

    def _unlock(self) -> None:
        self._lock(False)
        self._summarise()
