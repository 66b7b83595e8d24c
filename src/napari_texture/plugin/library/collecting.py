"""The Library widget's page for adding, viewing and editing examples."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes
from numpy.typing import NDArray
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QInputDialog, QLineEdit, QListWidget, QListWidgetItem

from ... import batch
from ...batch.report import counted
from ...library.examples import Example
from ..base import View
from ..controls import Labelled, plain, row
from ..dialogs import ask_for_folder, confirm
from ..open_library import cut_regions
from ..region_names import NO_REGIONS, region_names
from ..source import Source
from ..tool import Tool
from .gallery import Gallery


class ExamplesPage(View):
    """Lists the classes and shows their examples."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self.shared = self.workspace.library
        self._listed: list[str] = []
        self.name = QComboBox()
        self.name.setEditable(True)
        self.name.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.name.setLineEdit(field := QLineEdit())
        self.name.setCompleter(None)  # it would turn a new "Grass" into an old "grass"
        field.setPlaceholderText("Name the texture")
        self.name.setToolTip("The class to add to. If empty, the image's or region's own name.")
        self.add_button = self.button("Add image", self.add_chosen, primary=True, on_regions=True)
        self.add_all_button = self.button(
            "Add all",
            self.add_all,
            on_regions=True,
            tooltip="Add every region of the layer, each as a class under its own name",
        )
        self.folder_button = self.button(
            "Add folder…", self.add_folder, tooltip="Add a folder that has a subfolder a class"
        )
        self.classes = QListWidget()
        self.classes.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.classes.setFixedHeight(5 * self.fontMetrics().height() + 12)
        self.classes.setToolTip("Select classes to see their examples. Ctrl-click selects several.")
        self.gallery = Gallery()
        self.rename_button = self.button("Rename…", self.rename, tooltip="Rename a class")
        self.merge_button = self.button(
            "Merge…", self.merge, tooltip="Make one class of the selected ones"
        )
        self.remove_button = self.button(
            "Remove…", self.remove, tooltip="Remove the selected pictures, or else classes"
        )
        self.stack(
            Labelled(self.name, "Class"),
            row(self.add_button, self.add_all_button, self.folder_button),
            self.classes,
            self.gallery,
            row(self.rename_button, self.merge_button, self.remove_button),
        )
        typed = tool.setting("class name", "")
        self.name.setEditText(typed.value)
        field.textEdited.connect(typed.set)
        self.watch(self.shared.changed, self._list_classes)
        self.classes.itemSelectionChanged.connect(self._show_examples)
        self.watch(self.picker.regions.changed, self._name_buttons)

    def add_chosen(self) -> None:
        """Add the image, or the selected region, to the named class."""
        source, layer = self.tool.source(), self.picker.regions.value
        name = self.name.currentText().strip()
        if layer is None:
            self._add(source, None, {0: name or source.layer.name})
        else:
            labels = source.regions(layer)
            names = region_names(layer, _selected_labels(layer, _painted(labels)))
            self._add(source, labels, dict.fromkeys(names, name) if name else names)

    def add_all(self) -> None:
        """Add every region under its own name."""
        source, layer = self.tool.source(), self.picker.regions.value
        labels = source.regions(layer)
        self._add(source, labels, region_names(layer, _painted(labels)))

    def add_folder(self) -> None:
        """Ask for a folder and add its subfolders as classes."""
        folder = ask_for_folder(self, "Choose a folder that has a subfolder for each class")
        if folder is None:
            return
        library = self.shared.library.copy()
        reading = batch.Reading(volume=any(each.ndim == 3 for each in library.examples[:1]))
        before = len(library)

        def show(report: batch.Report) -> None:
            self.shared.extend(library.examples[before:])
            done = " ".join([str(report), *list(dict.fromkeys(report.notes))[:3]])
            self.tool.say(self.tool.news(report, done), problem=bool(report.failures))

        self.tool.run(
            lambda progress: batch.add_folder(library, folder, reading=reading, progress=progress),
            show,
            text="Reading images",
        )

    def rename(self) -> None:
        """Ask for the selected class's new name."""
        if len(names := self._selected_classes()) != 1:
            raise ValueError("Select one class in the list to rename it.")
        self._ask_name("Rename", names)

    def merge(self) -> None:
        """Ask for a name, and make one class of the selected ones."""
        if len(names := self._selected_classes()) < 2:
            raise ValueError("Select two classes or more in the list, with Ctrl-click.")
        self._ask_name("Merge", names)

    def remove(self) -> None:
        """Remove the selected examples, or else the selected classes, after asking."""
        examples = self.gallery.selected or self.shared.library.examples_of(
            *self._selected_classes()
        )
        if not examples:
            raise ValueError("Select the pictures or the classes to remove.")
        names = list(dict.fromkeys(example.name for example in examples))
        amount = counted(len(examples), "example")
        if confirm(self, "Remove examples", f"Remove {amount} of {_listed(names)}?"):
            self.shared.library.remove(examples)
            self.shared.changed.emit()
            self.tool.say(f"Removed {amount}.")

    def _add(self, source: Source, labels: NDArray[Any] | None, names: dict[int, str]) -> None:
        """Add the named labels; with no labels, each whole image under the name of label 0."""

        def show(examples: list[Example]) -> None:
            if added := self.shared.extend(examples):
                self.classes.clearSelection()
                self.gallery.scrollToBottom()
                into = _listed(list(dict.fromkeys(example.name for example in examples)))
                self.tool.say(f"Added {counted(added, 'example')} to {into}. Add more, or save.")
            else:
                self.tool.say("The library has this already. Choose another image or region.")

        work = partial(cut_regions, source, labels, names)
        self.tool.run(work, show, source=source, text="Adding")

    def _ask_name(self, verb: str, names: list[str]) -> None:
        question = plain(f"New name for {_listed(names)}:")
        name, accepted = QInputDialog.getText(self, verb, question, text=names[0])
        if accepted:
            self.shared.rename(names, name.strip())
            self.tool.say(f"{verb}d. Save the library to keep the change.")

    def _selected_classes(self) -> list[str]:
        rows = sorted(index.row() for index in self.classes.selectedIndexes())
        return [self._listed[number] for number in rows]

    def _list_classes(self) -> None:
        library, selected = self.shared.library, self._selected_classes()
        counts = Counter(example.name for example in library.examples)
        self._listed, typed = library.classes, self.name.currentText()
        with QSignalBlocker(self.classes):
            self.classes.clear()
            for name in self._listed:
                item = QListWidgetItem(f"{name}  ({counts[name]:,})", self.classes)
                item.setSelected(name in selected)
        self.name.clear()
        self.name.addItems(self._listed)
        self.name.setEditText(typed)
        self._show_examples()

    def _show_examples(self) -> None:
        library, names = self.shared.library, self._selected_classes()
        self.gallery.display(library.examples_of(*names) if names else library.examples)

    def _name_buttons(self) -> None:
        has_regions = self.picker.regions.value is not None
        self.add_all_button.setVisible(has_regions)
        self.add_button.setText("Add region" if has_regions else "Add image")
        what = "the layer's selected label or shapes" if has_regions else "the whole image"
        self.add_button.setToolTip(f"Add {what} to the class named above")


def _painted(labels: NDArray[Any]) -> list[int]:
    if not (painted := np.unique(labels[labels > 0]).tolist()):
        raise ValueError(NO_REGIONS)
    return painted


def _selected_labels(layer: Labels | Shapes, painted: list[int]) -> list[int]:
    if len(painted) == 1:
        return painted
    if isinstance(layer, Labels):
        selected = {layer.selected_label}
    else:
        selected = {index + 1 for index in layer.selected_data}
    if not (chosen := [label for label in painted if label in selected]):
        raise ValueError(f"Select a region in “{layer.name}” first, or press Add all.")
    return chosen


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in names) if len(names) <= 4 else f"{len(names)} classes"
