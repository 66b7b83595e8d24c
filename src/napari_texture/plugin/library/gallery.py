"""Pictures of a library's examples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QListView

from ..._core.inputs import prepare, whole
from ..._core.intensity import IntensityRange
from ...library.examples import Example
from ..controls import plain

_SIDE = 56  # of a picture on the screen
_LEAST_SHOWN, _MOST_SHOWN = 32, 256  # pixels of the example, a side
_MARGIN_BRIGHTNESS = 0.6
_ROOT = QModelIndex()


def thumbnail(example: Example) -> NDArray[np.uint8]:
    """Return the middle of an example as RGB, with the margin dimmed. A volume gives one plane."""
    crop = example.crops[0]
    region = crop.region
    mask = region.within(whole(crop.image.shape))
    # Strokes are long and thin: a picture of all of them would show little but margin.
    extent = min(max(region.mask.shape[-2:]), 2 * np.count_nonzero(mask) ** (1 / mask.ndim))
    side = int(np.clip(extent, _LEAST_SHOWN, _MOST_SHOWN))
    side = min(side, max(min(mask.shape[-2:]), _LEAST_SHOWN))
    centre = region.centre()
    starts = np.clip(
        np.subtract(centre, side // 2), 0, np.maximum(np.subtract(mask.shape, side), 0)
    )
    window: Any = (*centre[:-2], *(slice(start, start + side) for start in starts[-2:]))
    channels = crop.image.channels[:, *window]
    if len(channels) == 3:
        ranges = example.channel_ranges
        limits = IntensityRange(min(r.low for r in ranges), max(r.high for r in ranges))
        colours = limits.normalise(channels)
    else:
        colours = np.stack(
            3 * [example.grey_range.normalise(prepare(channels, channel_axis=0).grey)]
        )
    colours *= np.where(mask[window], 255, 255 * _MARGIN_BRIGHTNESS)
    rows = np.moveaxis(colours, 0, -1).reshape(-1, colours.shape[-1], 3)
    return np.ascontiguousarray(np.rint(rows), np.uint8)


class Gallery(QListView):
    """Captioned pictures, each drawn only once it scrolls into sight."""

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setGridSize(_cell_size(self))
        self.setStyleSheet("* { font-size: 10px } QListView::item { margin: 0; padding: 0 }")
        self.setMinimumHeight(self.gridSize().height() + 8)

    @property
    def examples(self) -> Sequence[Example]:
        """The examples on show."""
        return self._model.examples

    @property
    def selected(self) -> list[Example]:
        """The examples that the user has selected."""
        return [self.examples[index.row()] for index in self.selectedIndexes()]

    def display(self, examples: Sequence[Example], remarks: Sequence[str] | None = None) -> None:
        """Show these examples. Each remark goes into its example's tooltip."""
        self._model.beginResetModel()
        self._model.examples, self._model.remarks = examples, remarks
        self._model.endResetModel()

    def sizeHint(self) -> QSize:
        """Ask for two rows of pictures."""
        return QSize(self.gridSize().width(), 2 * self.gridSize().height() + 8)


class _Model(QAbstractListModel):
    def __init__(self, view: QListView) -> None:
        super().__init__(view)
        self.examples: Sequence[Example] = ()
        self.remarks: Sequence[str] | None = None
        self._cell = _cell_size(view)
        self._picture = lru_cache(maxsize=256)(_picture)

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.examples)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        example = self.examples[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return example.name
        if role == Qt.ItemDataRole.DecorationRole:
            return self._picture(example)
        if role == Qt.ItemDataRole.SizeHintRole:
            return self._cell
        if role == Qt.ItemDataRole.ToolTipRole:
            facts = [example.name, example.source and f"from {example.source}"]
            if example.spacing:
                sizes = " x ".join(f"{size:.4g}" for size in example.spacing)
                facts.append(f"pixels of {sizes} {example.unit or ''}".strip())
            if self.remarks:
                facts.append(self.remarks[index.row()])
            return plain(", ".join(filter(None, facts)))
        return None


def _cell_size(view: QListView) -> QSize:
    return QSize(_SIDE + 12, _SIDE + view.fontMetrics().height() + 8)


def _picture(example: Example) -> QPixmap:
    pixels = thumbnail(example)
    height, width, _ = pixels.shape
    content = pixels.tobytes()
    image = QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888)
    picture = QPixmap.fromImage(image).scaled(
        2 * _SIDE,
        2 * _SIDE,
        Qt.AspectRatioMode.KeepAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
    picture.setDevicePixelRatio(2)  # sharp on dense screens too
    return picture
