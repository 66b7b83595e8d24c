"""The Project widget's page for verifying fractions by points."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QGridLayout, QLabel, QPushButton, QSizePolicy, QWidget

from ..._core.inputs import Image
from ..._core.progress import Progress
from ...batch.report import counted
from ...project import Project
from ...project.checks import SavedCheck
from ...project.pictures import picture_of
from .. import dialogs
from ..base import View
from ..controls import note, row
from ..runner import Job
from .tool import ProjectTool

_REACHES = (32, 128)  # pixels around the point, in the enlargement and in its surroundings
_ASK = "Which class is at the very centre of the cross? Press its number."
_ABOUT = (
    "Say which class lies at random points, and get fractions that are right even where the "
    "segmentation is not. The better it is, the fewer points are needed."
)


class PointPicture(QWidget):
    """A point, enlarged and within its surroundings, with no segmentation."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels: Any = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(140)

    def sizeHint(self) -> QSize:
        """Ask for little, and take the spare height."""
        return self.minimumSize()

    def paintEvent(self, event: Any) -> None:
        """Draw the two views side by side or one over the other, whichever makes them larger."""
        if self.pixels is None:
            return
        width, height, whole = self.width(), self.height(), len(self.pixels)
        is_across = width > height
        side = min(width, height, (max(width, height) - 4) / 2)
        contents = self.pixels.tobytes()
        image = QImage(contents, whole, whole, 3 * whole, QImage.Format.Format_RGB888)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for turn, reach in zip((-1, 1), _REACHES, strict=True):
                shift = turn * (side / 2 + 2)
                centre = QPointF(
                    width / 2 + shift * is_across, height / 2 + shift * (not is_across)
                )
                start, length = whole // 2 - reach, 2 * reach + 1
                target = QRectF(0, 0, side, side)
                target.moveCenter(centre)
                painter.drawImage(target, image, QRectF(start, start, length, length))
                for pen in (QPen(QColor("black"), 3), QPen(QColor("#ffe600"), 1)):
                    painter.setPen(pen)
                    for arm in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                        painter.drawLine(centre + arm * 6, centre + arm * 20)


class CheckPage(View):
    """Asks for the class at one point after another, and shows the corrected fractions."""

    tool: ProjectTool

    def __init__(self, tool: ProjectTool) -> None:
        super().__init__(tool)
        self.group = self.choice("Group", "Each group has a check of its own")
        self._group = tool.selections["Group"]
        self.about, self.tally = note(_ABOUT), note()
        self.start_button = self.button("Check", self.start, primary=True)
        self.discard_button = self.button(
            "Discard the answers…",
            self.discard,
            tooltip="Start again, from the results as they are",
        )
        self.picture = PointPicture()
        self.class_buttons: dict[int, QPushButton] = {}
        self._estimates: dict[int, Any] = {}
        self._classes = QWidget()
        self._grid = QGridLayout(self._classes)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        widest = self.fontMetrics().horizontalAdvance(_percent(1, 1, 1))
        self._grid.setColumnMinimumWidth(1, widest)  # so that the buttons keep still
        self._grid.setColumnStretch(0, 1)
        self._names: dict[int, str] = {}
        skip = partial(self.answer, None)
        self.skip_button = self.button("Skip", skip, tooltip="It cannot be told (S)", key="S")
        self.undo_button = self.button("Undo", self.undo, tooltip="Backspace", key="Backspace")
        self._others = row(self.skip_button, self.undo_button)
        self.add(self.group)
        controls = self.about, self.start_button, self.picture, self._classes, self._others
        self.stack(*controls, self.tally, self.discard_button, growing=self.picture)
        self.column.addStretch()
        for control in (self.picture, self._others, self.discard_button):
            control.hide()
        self._surroundings = tool.setting("surroundings")  # of the point that is asked, once read
        self.listen(self._group.changed, self._show)
        self.listen(self._surroundings.changed, self._show)
        self.watch(tool.changed, self._show)

    def start(self) -> None:
        """Start the group's check, or go on with it."""
        tool, project, group = self.tool, self.tool.project, self._group.value

        def then(check: SavedCheck) -> None:
            tool.check.value = check
            _ask(tool, project, check)

        tool.errand(
            "Drawing points", lambda progress: project.check(group, progress=progress), then
        )

    def answer(self, label: int | None) -> None:
        """Give the class of the point on show, or with None skip it."""
        check = self.tool.check.value
        if self._is_ready(check):
            check.skip() if label is None else check.answer(label)
            _ask(self.tool, self.tool.project, check)

    def undo(self) -> None:
        """Ask for the last point again."""
        if (check := self.tool.check.value) is not None:
            check.undo()
            _ask(self.tool, self.tool.project, check)

    def discard(self) -> None:
        """Delete the group's answers."""
        if dialogs.confirm(self, "Discard", f"Delete all the answers for {self._group.value}?"):
            self.tool.project.discard_check(self._group.value)
            self._show()

    def showEvent(self, event: Any) -> None:
        """Catch up: a page that is out of sight follows nothing."""
        super().showEvent(event)
        self._show()

    def _is_ready(self, check: Any) -> bool:
        """Tell whether the point on show is the one that waits, so that no key answers unseen."""
        shown = self._surroundings.value
        return bool(check and shown) and shown[0] == (check, check.point)

    def _show(self) -> None:
        project = self.tool.opened.value
        if project is None or not self.isVisible():
            return
        groups = self._group
        groups.offer({name: name for name in project.groups})
        saved = project.saved_check(groups.value) if groups.entries else None
        check = self.tool.check.value
        if check is not None and (saved is None or saved.record != check.record):
            check = self.tool.check.value = None
        for control in (self.picture, self._others):
            control.setVisible(check is not None)
        for control in (self.about, self.start_button):
            control.setHidden(check is not None)
        self.start_button.setText("Go on checking" if saved and saved.answers else "Check")
        self.discard_button.setVisible(bool(saved and saved.answers) and check is None)
        self.picture.pixels = self._surroundings.value[1] if self._is_ready(check) else None
        self.picture.update()
        self._show_classes(project, saved, is_asking=check is not None)
        self.tally.setText(_tally(project, groups.value, saved) if groups.entries else "")

    def _show_classes(self, project: Project, saved: SavedCheck | None, *, is_asking: bool) -> None:
        names = project.classes
        if names != self._names:
            for old in (*self.class_buttons.values(), *self._estimates.values()):
                old.hide()
                old.deleteLater()
            self._names, self.class_buttons, self._estimates = names, {}, {}
            for place, (label, name) in enumerate(names.items()):
                key = str(place + 1) if place < 9 else ""
                text = f"{key}  {name[:24].replace('&', '&&')}"
                self.class_buttons[label] = self.button(text, partial(self.answer, label), key=key)
                self._estimates[label] = QLabel()
                self._estimates[label].setAlignment(
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
                self._grid.addWidget(self.class_buttons[label], place, 0)
                self._grid.addWidget(self._estimates[label], place, 1)
        self._classes.setVisible(saved is not None)
        table = saved.fractions(names) if saved and saved.n_answered else None
        for label, colour in project.colours.items():
            self.class_buttons[label].setEnabled(is_asking)
            self.class_buttons[label].setStyleSheet(
                f"text-align: left; border-left: 8px solid {colour}"
            )
            self._estimates[label].setText("" if table is None else _percent(*table.loc[label]))


def _ask(tool: ProjectTool, project: Project, check: SavedCheck) -> None:
    """Show the point that waits, or else the next."""
    surroundings = tool.setting("surroundings")
    point = check.point or check.next_point()

    def work(_: Progress) -> Any:
        return _around(project.image(check.entries[point.image]), point.position)

    def show(pixels: Any) -> None:
        surroundings.value = (check, point), pixels
        tool.say(_ASK)

    tool.runner.start(Job(work, show, "Opening", (), is_light=True))


def _around(image: Image, position: tuple[int, ...]) -> Any:
    """Return the picture of a square with a point at its centre; beyond the image it is black."""
    reach = max(_REACHES)
    window = tuple(slice(max(at - reach, 0), at + reach + 1) for at in position)
    spans = zip(position, image.shape, strict=True)
    beyond = [(max(reach - at, 0), max(at + reach + 1 - length, 0)) for at, length in spans]
    return np.pad(picture_of(image, window), [*beyond, (0, 0)])


def _tally(project: Project, group: str, check: SavedCheck | None) -> str:
    sentences = []
    if check and check.n_answered:
        accuracy = _percent(*check.accuracy())
        sentences.append(f"{counted(check.n_answered, 'point')}, with 95% intervals.")
        sentences.append(
            f"Pixel accuracy: {accuracy}."
            if check.is_of_current_results
            else f"The results were {accuracy} accurate, and have changed. The fractions hold."
        )
    if retired := project.retired_answers(group):
        sentences.append(
            f"Retired, as the group's images or their masks changed: {counted(retired, 'answer')}."
        )
    return " ".join(sentences)


def _percent(fraction: float, low: float, high: float) -> str:
    return f"{fraction:.1%} ({100 * low:.1f} to {100 * high:.1f})"
