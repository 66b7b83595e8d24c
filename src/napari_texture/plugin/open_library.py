"""The one library that is open in a viewer, which its widgets share."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from numpy.typing import NDArray
from qtpy.QtCore import QEvent, QObject, Signal
from qtpy.QtWidgets import QMessageBox, QWidget

from ..progress import Progress, in_turn
from ..recognition.library.collection import Library
from ..recognition.library.examples import Example, cut_example, cut_labels
from .base import TextureWidget
from .controls import plain
from .dialogs import Button, ask_what_to_open, ask_where_to_save, confirm
from .runner import Job
from .source import Source

_KIND = {"texlib": "Texture library"}


class OpenLibrary(QObject):
    """A library and its file.

    It belongs to the window, so closing a widget drops nothing, and it asks before the window
    closes on unsaved changes. Whoever changes `library` emits `changed`.
    """

    changed = Signal()
    tuned = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.library = Library()
        self.path: Path | None = None
        self.segment_options: dict[str, Any] = {}
        self._written: int | None = None
        window.installEventFilter(self)

    @property
    def title(self) -> str:
        """What to call the library."""
        return self.path.name if self.path else "New library"

    def script_lines(self) -> str:
        """Return the lines that give a copied script this ``library``."""
        if self.path is not None and not self.library.modified:
            return f"library = nt.Library.load({str(self.path)!r})"
        return (
            "from napari import current_viewer\n"
            "from napari_texture.plugin.open_library import open_library\n"
            "library = open_library(current_viewer()).library  # not saved yet"
        )

    def tune(self, options: dict[str, Any]) -> None:
        """Set the options of `segment`, other than defaults, with which the library is used."""
        self.segment_options = options
        self.tuned.emit()

    def extend(self, examples: Iterable[Example]) -> int:
        """Add examples, and return how many of them were new."""
        before = len(self.library)
        self.library.extend(examples)
        self.changed.emit()
        return len(self.library) - before

    def revise(self, examples: Iterable[Example], earlier: set[str]) -> None:
        """Add examples in place of those of the same images whose digests are in `earlier`.

        The digests of the new ones join `earlier`.
        """
        added = self.library.extend(examples)
        images, digests = {e.source_key for e in added}, {e.digest for e in added}
        outdated = earlier - digests
        stale = [
            e for e in self.library.examples if e.source_key in images and e.digest in outdated
        ]
        if stale:
            self.library.remove(stale)
        earlier |= digests
        self.changed.emit()

    def replace(self, library: Library, path: Path | None) -> None:
        """Open a library that was just loaded from `path` or saved there. Ask `may_drop` first."""
        self.library, self.path, self._written = library, path, _last_written(path)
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

    def choose_to_save(self, parent: QWidget) -> Path | None:
        """Ask for a file to save the library in."""
        stem = self.path.stem if self.path else "textures"
        return ask_where_to_save(parent, "Save the texture library", stem, **_KIND)

    def destination(self, parent: QWidget) -> Path | None:
        """Return the file that saving should write; None if the user cancels."""
        if self.path is not None and _last_written(self.path) in (None, self._written):
            return self.path
        question = f"“{self.title}” was changed elsewhere after it was opened here. Replace it?"
        if self.path is not None and confirm(parent, "Changed texture library", question):
            return self.path
        return self.choose_to_save(parent)

    def ask_open(self, widget: TextureWidget) -> None:
        """Ask for a library, and load it on the widget's thread. No stroke stops that."""
        path = ask_what_to_open(widget, "Open a texture library", **_KIND)
        if path is None or not self.may_drop(widget):
            return
        settled = self.library.examples

        def show(library: Library) -> None:
            # Another widget may have added examples meanwhile.
            if self.library.examples is settled or self.may_drop(widget):
                widget.say(f"Opened {path.name}.")
                self.replace(library, path)

        def load(progress: Progress) -> Library:
            return Library.load(path, progress=progress)

        widget.runner.start(Job(load, show, "Opening", (), is_essential=True))

    def ask_save(self, parent: QWidget) -> bool:
        """Save at once, asking for a file if there is none, and return whether it was done."""
        path = self.destination(parent)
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


def example_cutter(
    source: Source, labels: NDArray[Any] | None, names: Mapping[int, str]
) -> Callable[[Progress], list[Example]]:
    """Return the work that cuts out the named labels; with none, whole images as ``names[0]``."""
    path = source.layer.source.path
    origin = "/".join(Path(path).parts[-2:]) if path else source.layer.name
    about: dict[str, Any] = {"unit": source.unit, "source": origin}

    def work(progress: Progress) -> list[Example]:
        examples = []
        for number, _ in in_turn(range(source.count), progress):
            if labels is None:
                examples.append(cut_example(source.image(number), names[0], **about))
            elif np.isin(labels[number], list(names)).any():
                examples += cut_labels(source.image(number), labels[number], names, **about)
        return examples

    return work


def _last_written(path: Path | None) -> int | None:
    try:
        return path.stat().st_mtime_ns if path else None
    except OSError:
        return None
