"""The list of a project's images. Only the rows in sight are read and drawn."""

from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from typing import Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt, QTimer
from qtpy.QtGui import QColor, QPixmap
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ..._core.progress import Progress
from ...project import Entry, Project
from ...project.pictures import UNKNOWN_COLOUR, thumbnail
from ...project.sources import CHANGED, MISSING
from ..controls import plain
from ..runner import Job
from .tool import ProjectTool

_MOST_PICTURES = 300  # that are kept
_MOST_WANTED = 60  # more have scrolled out of sight
_GAP = 4
_GOOD, _DOUBTFUL, _BAD = "#3fa96b", "#d98a1f", "#e5534b"  # they read on dark and on light
_PROBLEMS = {MISSING: "missing", CHANGED: "changed"}
_ROOT = QModelIndex()
_ALIGN = Qt.AlignmentFlag


class ImageList(QListView):
    """A row for each image with its status and fractions; or, of classified images, a gallery."""

    def __init__(self, tool: ProjectTool) -> None:
        super().__init__()
        self.tool = tool
        self._model = _Model(self)
        self._pictures: OrderedDict[str, QPixmap] = OrderedDict()
        self._wanted: dict[str, Entry] = {}
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._fetch)
        self._marked: str | None = None
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys, such as undo, stay with the canvas
        self.setMinimumHeight(7 * self.fontMetrics().height())

    @property
    def selected(self) -> list[Entry]:
        """The images that the user has selected."""
        return [self.entry(index) for index in self.selectedIndexes()]

    def sizeHint(self) -> QSize:
        """Ask for little: the list takes the spare height, and the classes stay in sight."""
        return self.minimumSize()

    def entry(self, index: QModelIndex) -> Entry:
        """Return the present state of a row's image."""
        return self.tool.project[self._model.entries[index.row()]]

    def show_entries(self) -> None:
        """List the tool's images."""
        self._model.beginResetModel()
        self._model.entries, self._marked = self.tool.entries.value, None
        self._model.endResetModel()
        self.show_state()

    def show_state(self) -> None:
        """Draw the rows again, and go to the current image if that is another."""
        if (project := self.tool.opened.value) is None:
            return
        if (is_gallery := project.task == "classify") != self.isWrapping():
            self.setFlow(QListView.Flow.LeftToRight if is_gallery else QListView.Flow.TopToBottom)
            self.setWrapping(is_gallery)
            self.reset()
        if project.current and project.current.id != self._marked:
            ids = [entry.id for entry in self._model.entries]
            if project.current.id in ids:
                self._marked = project.current.id
                self.clearSelection()
                self.setCurrentIndex(self._model.index(ids.index(self._marked)))
        self.viewport().update()  # type: ignore[union-attr]

    def status(self, entry: Entry) -> tuple[str, str | None]:
        """Return an image's status in a word or two, and its colour."""
        project = self.tool.project
        status = project.status(entry)
        if entry.name in self.tool.problems and not entry.excluded:
            return _PROBLEMS.get(self.tool.problems[entry.name], "failed"), _BAD
        if self.tool.ranking and entry.name in self.tool.ranking.shares:
            return f"{self.tool.ranking.shares[entry.name]:.1%} alike", None
        if status == "to review" and (reasons := project.reasons(entry)):
            return reasons[0], _DOUBTFUL
        return status, _GOOD if status == "accepted" else None

    def picture(self, entry: Entry) -> QPixmap | None:
        """Return an image's thumbnail, or have it read."""
        if entry.id in self._pictures:
            self._pictures.move_to_end(entry.id)
        elif entry.name not in self.tool.problems:
            self._wanted[entry.id] = entry
            self._soon.start(0)
        return self._pictures.get(entry.id)

    def _fetch(self) -> None:
        if not self.tool.thumbnails.jobs:
            wanted, self._wanted = list(self._wanted.values())[-_MOST_WANTED:], {}
            work = partial(_thumbnails, self.tool.project, wanted)
            self.tool.thumbnails.start(Job(work, partial(_keep, self._pictures), "", ()))


def _thumbnails(project: Project, entries: list[Entry], _: Progress) -> Iterator[tuple[str, bytes]]:
    for entry in entries:
        try:
            yield entry.id, thumbnail(project.path, project.manifest, entry)
        except (ValueError, OSError, MemoryError):  # opening the image says what is wrong
            yield entry.id, b""


def _keep(pictures: OrderedDict[str, QPixmap], found: tuple[str, bytes]) -> None:
    pictures[found[0]] = QPixmap()
    pictures[found[0]].loadFromData(found[1])
    if len(pictures) > _MOST_PICTURES:
        pictures.popitem(last=False)


class _Model(QAbstractListModel):
    def __init__(self, view: ImageList) -> None:
        super().__init__(view)
        self.entries: list[Entry] = []
        self._view = view

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        entry, tool = self._view.entry(index), self._view.tool
        about = tool.problems.get(entry.name) or tool.project.describe(entry)
        text = (
            f"{entry.name}, in {tool.project.group(entry)}: {tool.project.status(entry)}. {about}"
        )
        return plain(text) if role == Qt.ItemDataRole.ToolTipRole else text


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: ImageList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        line = self._view.fontMetrics().height()
        is_gallery = self._view.isWrapping()
        return QSize(6 * line, 7 * line) if is_gallery else QSize(line, 2 * line + 4 * _GAP)

    def paint(self, painter: Any, option: Any, index: QModelIndex) -> None:
        view, line = self._view, option.fontMetrics.height()
        project, entry = view.tool.project, view.entry(index)
        (status, colour), summary = view.status(entry), project.summary(entry)
        ink = option.palette.text().color()
        box = QRectF(option.rect).adjusted(_GAP, _GAP, -_GAP, -_GAP)

        def write(area: QRectF, text: str, pen: Any = ink, align: Any = _ALIGN.AlignLeft) -> None:
            painter.setPen(QColor(pen))
            fitted = option.fontMetrics.elidedText(
                text, Qt.TextElideMode.ElideLeft, int(area.width())
            )
            painter.drawText(area, align | _ALIGN.AlignVCenter, fitted)

        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(60, 130, 220, 90))
            colour = None  # which would not read on that
        painter.setOpacity(0.45 if entry.excluded else 1)
        if view.isWrapping():
            frame = box.adjusted(0, 0, 0, -2 * line - _GAP)
            shares = QRectF(box.left(), frame.bottom() + _GAP, box.width(), line)
            write(shares.translated(0, line), status, colour or ink, _ALIGN.AlignHCenter)
        else:
            frame = QRectF(box.left(), box.top(), 1.3 * box.height(), box.height())
            words = QRectF(
                frame.right() + _GAP, box.top(), box.width() - frame.width() - _GAP, line
            )
            write(words, status, colour or ink, _ALIGN.AlignRight)
            taken = option.fontMetrics.horizontalAdvance(status) + 2 * _GAP
            write(words.adjusted(0, 0, -taken, 0), entry.name)
            shares = words.translated(0, line + _GAP)
        if (picture := view.picture(entry)) is not None and not picture.isNull():
            size = picture.size().scaled(frame.size().toSize(), Qt.AspectRatioMode.KeepAspectRatio)
            target = QRectF(0, 0, size.width(), size.height())
            target.moveCenter(frame.center())
            painter.setRenderHint(painter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(target, picture, QRectF(picture.rect()))
        if status == "out of date":
            painter.setOpacity(0.3)
        left, colours, names = shares.left(), project.colours, project.classes
        for label, share in summary.fractions.items() if summary else ():
            part = QRectF(left, shares.top(), share * shares.width(), line)
            fill, left = QColor(colours.get(label, UNKNOWN_COLOUR)), part.right()
            painter.fillRect(part, fill)
            text = names.get(label, "unknown") if view.isWrapping() else f"{100 * share:.1f}"
            if view.isWrapping() or option.fontMetrics.horizontalAdvance(text) < part.width():
                is_light = 0.3 * fill.red() + 0.59 * fill.green() + 0.11 * fill.blue() > 110
                write(part, text, "black" if is_light else "white", _ALIGN.AlignHCenter)
        painter.restore()
