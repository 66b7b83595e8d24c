"""The one library that is open in a viewer, which its widgets share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image
from numpy.typing import NDArray
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QWidget

from .._core.progress import Progress, in_turn, portion
from ..library.collection import Library
from ..library.examples import Example, cut_example, cut_labels, fingerprint
from . import dialogs
from .dialogs import ask_what_to_open, ask_where_to_save
from .runner import Job, Runner
from .source import Source

_KIND = {"texlib": "Texture library"}
_STROKES = " (strokes)"  # ends the source of an example, so that later strokes can replace it


class OpenLibrary(QObject):
    """A library and its file. Whoever changes `library` emits `changed`."""

    changed = Signal()
    renamed = Signal(list, str)
    """Some classes' old names, and the one that they have now."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.library = Library()
        self.path: Path | None = None

    @property
    def title(self) -> str:
        """What to call the library."""
        return self.path.name if self.path else "New library"

    @property
    def code(self) -> str:
        """The line that gives a copied script this ``library``."""
        if self.path is not None and not self.library.modified:
            return f"library = nt.Library.load({str(self.path)!r})"
        return "library = current_library(napari.current_viewer())  # not saved yet"

    def extend(self, examples: Iterable[Example]) -> int:
        """Add examples, and return how many of them were new."""
        before = len(self.library)
        self.library.extend(examples)
        self.changed.emit()
        return len(self.library) - before

    def revise(self, examples: Iterable[Example], images: set[str]) -> None:
        """Add strokes in place of all that came from strokes on these images before."""
        kept = {example.digest for example in self.library.extend(examples)}
        self.library.remove(
            example
            for example in self.library.examples
            if example.source.endswith(_STROKES) and example.source_key in images
            if example.digest not in kept
        )
        self.changed.emit()

    def has_strokes_of(self, image: Image, name: str) -> bool:
        """Say whether this class has strokes that were painted on this image."""
        source = _origin(image) + _STROKES
        return any((each.name, each.source) == (name, source) for each in self.library.examples)

    def rename(self, names: list[str], new: str) -> None:
        """Rename one class, or merge several, here and wherever they are painted."""
        if len(names) == 1:
            self.library.rename(names[0], new)
        else:
            self.library.merge(names, new)
        self.renamed.emit(names, new)
        self.changed.emit()

    def replace(self, library: Library, path: Path | None) -> None:
        """Open a library that was just loaded from `path` or saved there. Ask `may_drop` first."""
        self.library, self.path = library, path
        self.changed.emit()

    def may_drop(self, parent: QWidget) -> bool:
        """Offer to save any unsaved changes, and return whether the library may go."""
        question = f"“{self.title}” has changes that are not saved. Save them?"
        return not self.library.modified or dialogs.may_drop(
            parent, "Unsaved texture library", question, lambda: self._save_now(parent)
        )

    def choose_to_save(self, parent: QWidget) -> Path | None:
        """Ask for a file to save the library in."""
        stem = self.path.stem if self.path else "textures"
        return ask_where_to_save(parent, "Save the texture library", stem, **_KIND)

    def ask_open(self, widget: QWidget, runner: Runner, say: Callable[[str], None]) -> None:
        """Ask for a library, and load it on a thread. No stroke stops that."""
        path = ask_what_to_open(widget, "Open a texture library", **_KIND)
        if path is None or not self.may_drop(widget):
            return
        settled = self.library.examples

        def show(library: Library) -> None:
            # Another widget may have added examples meanwhile.
            if self.library.examples is settled or self.may_drop(widget):
                say(f"Opened {path.name}.")
                self.replace(library, path)

        def load(progress: Progress) -> Library:
            return Library.load(path, progress=progress)

        runner.start(Job(load, show, "Opening", (), is_essential=True))

    def _save_now(self, parent: QWidget) -> bool:
        def write(path: Path) -> None:
            self.library.save(path, describe=False)
            self.replace(self.library, path)

        path = self.path or self.choose_to_save(parent)
        return dialogs.save_somewhere(parent, path, write, lambda: self.choose_to_save(parent))


def open_library(viewer: Viewer) -> OpenLibrary:
    """Return the viewer's open library, which starts empty."""
    window = viewer.window._qt_window
    return window.findChild(OpenLibrary) or OpenLibrary(window)


def current_library(viewer: Viewer) -> Library:
    """Return a copy of the library that is open in a viewer's widgets, saved or not."""
    return open_library(viewer).library.copy()


def cut_regions(
    source: Source, regions: NDArray[Any] | None, names: Mapping[int, str], progress: Progress
) -> list[Example]:
    """Cut the named labels of `Source.regions`; with none, whole images as ``names[0]``."""
    about: dict[str, Any] = {"unit": source.unit, "source": _origin(source.layer)}
    examples = []
    for number, _ in in_turn(range(len(source)), progress):
        if regions is None:
            examples.append(cut_example(source.read(number), names[0], **about))
        for labels in () if regions is None else regions[number]:
            if np.isin(labels, list(names)).any():
                examples += cut_labels(source.read(number), labels, names, **about)
    return examples


def cut_strokes(
    source: Source, strokes: NDArray[Any], names: Mapping[int, str], progress: Progress
) -> tuple[list[Example], set[str]]:
    """Return the arguments of `OpenLibrary.revise`."""
    examples = cut_regions(source, strokes[:, np.newaxis], names, portion(progress, 0, 0.5))
    images = source.map(lambda image, _: fingerprint(*image.channels), portion(progress, 0.5, 1))
    return [replace(each, source=each.source + _STROKES) for each in examples], set(images)


def _origin(image: Image) -> str:
    path = image.source.path
    return "/".join(Path(path).parts[-2:]) if path else image.name
