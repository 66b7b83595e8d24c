"""The Project widget's page for painting, correcting and accepting images."""

from collections import Counter
from functools import partial
from itertools import count
from typing import Any

from qtpy.QtCore import QModelIndex
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QInputDialog, QMenu

from ...batch.report import Report, counted
from ...project import Entry, Project
from .. import dialogs
from ..base import View
from ..controls import row
from ..segment.class_table import ClassTable
from .image_list import ImageList
from .tool import Order, ProjectTool

_ORDER = (
    "Doubtful first: unsure, unlike the painted images, or with a class missing. "
    "Most like the strokes: by how much each image holds of the picked class, as painted on this."
)


class ReviewPage(View):
    """The list of images, the buttons that go through it, and the classes."""

    tool: ProjectTool

    def __init__(self, tool: ProjectTool) -> None:
        super().__init__(tool)
        self.order = self.choice("Order", _ORDER, tool.order)
        self.add_button = self.button("Add", lambda: None, tooltip="Add images to the project")
        self.add_button.setMenu(
            self._menu({"A folder…": self.add_folder, "Files…": self.add_files})
        )
        self.more_button = self.button(
            "Selected", lambda: None, tooltip="Act on the selected images"
        )
        actions = {
            "Exclude, or take back in": self.exclude,
            "Put into a group…": self.group,
            "Remove from the project…": self.remove,
        }
        self.more_button.setMenu(self._menu(actions))
        self.list = ImageList(tool)
        self.relink_button = self.button(
            "Relink missing images…", self.relink, tooltip="Choose a folder to look for them in"
        )
        back, forth = partial(tool.step, -1), partial(tool.step, 1)
        self.previous_button = self.button("Previous", back, tooltip="Page Up", key="PgUp")
        self.next_button = self.button("Next", forth, tooltip="Page Down", key="PgDown")
        about = "Freeze this result, and go to the next image (A)"
        self.accept_button = self.button(
            "Accept", self.accept, tooltip=about, primary=True, key="A"
        )
        self.reopen_button = self.button("Reopen", self.reopen, tooltip="Let it be corrected again")
        self.table = ClassTable()
        self.class_button = self.button("Add class", self.add_class, tooltip="Name a new texture")
        self.colour_button = self.button("Colour…", self.colour, tooltip="Of the class picked last")
        self.erase_button = self.button("Eraser", self.erase, tooltip="Rub out strokes")
        self.leave_button = self.button(
            "Leave out", self.leave_out, tooltip="Paint over what must not count, such as dirt"
        )
        self.stack(
            row(self.order, self.add_button, self.more_button),
            self.list,
            self.relink_button,
            row(self.previous_button, self.accept_button, self.reopen_button, self.next_button),
            self.table,
            row(self.class_button, self.colour_button, self.erase_button, self.leave_button),
            growing=self.list,
        )
        self._picked = tool.setting("picked class", 1)
        self.order.activated.connect(partial(self._explained, self._rank))
        self.watch(tool.runner.changed, self._settle_order)
        self.list.clicked.connect(self._on_click)
        self.table.picked.connect(self._on_pick)
        self.table.renamed.connect(self._on_rename)
        self.watch(tool.entries.changed, self.list.show_entries)
        self.watch(tool.changed, self._show_state)
        self.listen(tool.thumbnails.idle, self.list.show_state)
        self.listen(self.workspace.classes.changed, self._show_brush)

    def add_folder(self) -> None:
        """Ask for a folder, and add its images."""
        if folder := dialogs.ask_for_folder(self, "Choose a folder of images"):
            self.add_images(folder)

    def add_files(self) -> None:
        """Ask for files, and add them."""
        if files := dialogs.ask_for_files(self, "Choose images"):
            self.add_images(files)

    def add_images(self, inputs: Any) -> None:
        """Add files or folders."""
        tool, project = self.tool, self.tool.project

        def then(report: Report) -> None:
            tool.sort()
            tool.show(project.current, tool.news(report, f"Added {counted(report.done, 'image')}."))

        tool.errand("Adding", lambda progress: project.add(inputs, progress=progress), then)

    def relink(self) -> None:
        """Ask for a folder, and look there for the missing and changed images."""
        tool, project = self.tool, self.tool.project
        if folder := dialogs.ask_for_folder(self, "Choose the folder that has the images now"):
            tool.errand(
                "Comparing",
                lambda progress: project.relink(folder, progress=progress),
                lambda found: tool.show(project.current, f"Found {counted(len(found), 'image')}."),
            )

    def accept(self) -> None:
        """Accept the image on show, unless the user is at work on another."""
        if self.tool.on_show.is_active or self.accept_button.underMouse():
            self.tool.accept()

    def reopen(self) -> None:
        """Let the image on show be corrected."""
        self.tool.edit(lambda project: project.reopen(self.tool.shown_entry()))

    def exclude(self) -> None:
        """Exclude the selected images or, if all are excluded, take them back in."""
        entries = self._selected()
        is_excluded = not all(entry.excluded for entry in entries)
        self._edit_each(entries, Project.exclude, is_excluded)

    def group(self) -> None:
        """Ask for a group, and put the selected images into it."""
        entries, usual = self._selected(), "The group (with none, the folder or the pattern tells):"
        name, is_given = QInputDialog.getText(self, "Group", usual, text=entries[0].group or "")
        if is_given:
            self._edit_each(entries, Project.set_group, name.strip() or None)

    def remove(self) -> None:
        """Take the selected images out of the project."""
        entries = self._selected()
        question = (
            f"Remove {counted(len(entries), 'image')}, with strokes and results? The files stay."
        )
        if dialogs.confirm(self, "Remove", question):
            self.tool.remove(entries)

    def add_class(self) -> None:
        """Add a class, and pick it."""
        names = self.tool.project.classes
        label = next(k for k in count(1) if k not in names and f"Class {k}" not in names.values())
        self.tool.edit(partial(_assign, "classes", names | {label: f"Class {label}"}))
        self._picked.value = label
        if self.tool.on_show.entry and self.tool.on_show.layers.strokes.editable:
            self._pick(label)

    def colour(self) -> None:
        """Ask for the colour of the class that was picked last."""
        colours = self.tool.project.colours
        label = self._picked.value if self._picked.value in colours else min(colours)
        if (chosen := QColorDialog.getColor(QColor(colours[label]), self)).isValid():
            self.tool.edit(partial(_assign, "colours", {label: chosen.name()}))

    def erase(self) -> None:
        """Make the next stroke erase: what is left out if that was being painted, else strokes."""
        self._check_paintable()
        left_out = self.tool.on_show.layers.left_out
        if left_out is not None and left_out in self.viewer.layers.selection:
            left_out.mode = "erase"
        else:
            self._take_strokes().pick_eraser()

    def leave_out(self) -> None:
        """Make the next strokes mark what does not count."""
        self._check_paintable()
        self.tool.on_show.paint_left_out()
        self.tool.say("Paint over what must not count. Click a class to paint strokes again.")

    def _pick(self, label: int) -> None:
        self._picked.value, entry = label, self.tool.shown_entry()
        if self.tool.project.task == "segment":
            self._check_paintable()
            self._take_strokes().pick_brush(label)
        else:
            self._edit_each(self.list.selected or [entry], Project.assign, label)

    def _rank(self, *_: object) -> None:
        """Rank the images whenever that order is chosen, also once more."""
        try:
            if self.order.value is Order.SIMILAR:
                strokes = self.tool.on_show.layers.strokes
                has_brush = strokes is not None and strokes.editable
                self.tool.rank(strokes.selected_label if has_brush else self._picked.value)
        finally:
            self._settle_order()

    def _settle_order(self) -> None:
        """Do not name a ranking that failed, or was cancelled."""
        if self.order.value is Order.SIMILAR and not (self.tool.ranking or self.tool.is_locked):
            self.tool.order.value = Order.ADDED

    def _edit_each(self, entries: list[Entry], edit: Any, value: Any) -> None:
        self.tool.edit(lambda project: [edit(project, entry, value) for entry in entries])

    def _take_strokes(self) -> Any:
        shown, classes = self.tool.on_show.layers, self.workspace.classes
        self.workspace.scene.image.value, classes.strokes.value = shown.image, shown.strokes
        return classes

    def _check_paintable(self) -> None:
        if self.tool.shown_entry().accepted:
            raise ValueError("This image is accepted. To correct it, press Reopen.")

    def _selected(self) -> list[Entry]:
        if not self.list.selected:
            raise ValueError("Click an image in the list first.")
        return self.list.selected

    def _menu(self, actions: dict[str, Any]) -> QMenu:
        menu = QMenu(self)
        for text, action in actions.items():
            menu.addAction(text, partial(self._explained, action))
        return menu

    def _explained(self, action: Any, *arguments: Any) -> None:
        with self.tool.explaining():
            action(*arguments)

    def _on_click(self, index: QModelIndex) -> None:
        if len(self.list.selectedIndexes()) == 1:
            self._explained(self.tool.show, self.list.entry(index))

    def _on_pick(self, label: int) -> None:
        self._explained(self._pick, label)

    def _on_rename(self, label: int, name: str) -> None:
        names = self.tool.project.classes | {label: name.strip()}
        if not names[label]:
            del names[label]
        self._explained(self.tool.edit, partial(_assign, "classes", names))

    def _show_state(self) -> None:
        if (project := self.tool.opened.value) is None:
            return
        self.list.show_state()
        entry, is_whole = self.tool.on_show.entry, project.task == "classify"
        is_accepted = bool(entry and project[entry].accepted)
        self.accept_button.setHidden(is_accepted)
        self.reopen_button.setVisible(is_accepted)
        self.relink_button.setVisible(self.tool.has_missing_images)
        for button in (self.erase_button, self.leave_button):
            button.setHidden(is_whole)
        result, colours = self.tool.shown_result, project.colours
        remarks = {k: f"{(result.fractions.get(k, 0)):.1%}" for k in colours} if result else {}
        if is_whole:
            summaries = filter(None, map(project.summary, project.manifest.included))
            counts = Counter(label for summary in summaries for label in summary.counts)
            remarks = {label: counted(counts[label], "image") for label in colours}
        self.table.show_classes(
            project.classes, lambda label: QColor(colours[label]).getRgbF(), remarks, editable=True
        )
        verb = "give it to the selected images" if is_whole else "paint it"
        self.table.setToolTip(
            f"Click a class to {verb}. Double-click to rename it; no name removes it."
        )
        self._show_brush()

    def _show_brush(self) -> None:
        classes = self.workspace.classes
        has_brush = self.tool.on_show.is_active and classes.has_brush
        self.table.highlight(classes.strokes.value.selected_label if has_brush else None)


def _assign(name: str, value: Any, project: Project) -> None:
    setattr(project, name, value)
