"""The one library that is open in a viewer, which its widgets share."""

from collections.abc import Iterable
from pathlib import Path

from napari import Viewer
from qtpy.QtCore import QEvent, QObject, Signal
from qtpy.QtWidgets import QMessageBox, QWidget

from ..recognition.library import Library
from ..recognition.library_examples import Example
from .controls import plain
from .dialogs import Button, ask_what_to_open, ask_where_to_save

_KIND = {"texlib": "Texture library"}


class OpenLibrary(QObject):
    """A library and its file.

    It belongs to the window, so closing a widget drops nothing, and it asks before the window
    closes on unsaved changes. Whoever changes `library` emits `changed`.
    """

    changed = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.library = Library()
        self.path: Path | None = None
        window.installEventFilter(self)

    @property
    def title(self) -> str:
        """What to call the library."""
        return self.path.name if self.path else "New library"

    def extend(self, examples: Iterable[Example]) -> int:
        """Add examples, and return how many of them were new."""
        before = len(self.library)
        self.library.extend(examples)
        self.changed.emit()
        return len(self.library) - before

    def replace(self, library: Library, path: Path | None) -> None:
        """Make another library the open one. Call `may_drop` first."""
        self.library, self.path = library, path
        self.changed.emit()

    def may_drop(self, parent: QWidget) -> bool:
        """Offer to save any unsaved changes, and return whether the library may go."""
        if not self.library.modified:
            return True
        answer = QMessageBox.question(
            parent,
            "Unsaved texture library",
            plain(f"“{self.title}” has changes that are not saved. Save them?"),
            Button.Save | Button.Discard | Button.Cancel,
            Button.Save,
        )
        return self.ask_save(parent) if answer == Button.Save else answer == Button.Discard

    def choose_to_open(self, parent: QWidget) -> Path | None:
        """Ask for a library's file."""
        return ask_what_to_open(parent, "Open a texture library", **_KIND)

    def choose_to_save(self, parent: QWidget) -> Path | None:
        """Ask for a file to save the library in."""
        stem = self.path.stem if self.path else "textures"
        return ask_where_to_save(parent, "Save the texture library", stem, **_KIND)

    def ask_open(self, parent: QWidget) -> bool:
        """Let the user open a library at once, and return whether they did."""
        path = self.choose_to_open(parent)
        if path is None or not self.may_drop(parent):
            return False
        self.replace(Library.load(path), path)
        return True

    def ask_save(self, parent: QWidget) -> bool:
        """Save at once, asking for a file if there is none, and return whether it was done."""
        path = self.path or self.choose_to_save(parent)
        while path is not None:
            try:
                self.library.save(path, describe=False)
            except OSError as error:
                text = f"{path} could not be saved ({error}). Choose another place."
                QMessageBox.warning(parent, "Not saved", plain(text))
                path = self.choose_to_save(parent)
            else:
                self.replace(self.library, path)
                return True
        return False

    def eventFilter(self, window: QObject | None, event: QEvent | None) -> bool:
        """Keep the window open until the user has settled any unsaved changes."""
        if event is None or event.type() != QEvent.Type.Close:
            return False
        # A window that is not on show belongs to a script: there is nobody to ask.
        if isinstance(window, QWidget) and window.isVisible() and not self.may_drop(window):
            event.ignore()
            return True
        return False


def open_library(viewer: Viewer) -> OpenLibrary:
    """Return the viewer's open library, which starts empty."""
    window = viewer.window._qt_window  # napari has no public signal for the window's closing
    return window.findChild(OpenLibrary) or OpenLibrary(window)
