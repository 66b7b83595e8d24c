"""Showing a DataFrame of any length."""

import re
from typing import Any, cast

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from .controls import plain

_ROWS_TO_FIT = 50  # that set the columns' widths, with each column's extremes
_ONE_LINE = 12  # characters of a name above its column
_PADDING = 12  # pixels around a cell's text
_LARGER = {"nm": "µm", "µm": "mm", "mm": "m"}
_FONT_SIZE = 11  # pixels


class TableView(QTableView):
    """A read-only table that formats only the cells in sight. A click on a header sorts it."""

    row_clicked = Signal(int)
    """The place of the row in the table as it was given, however it is sorted."""

    def __init__(self, rows_in_sight: int = 20) -> None:
        super().__init__()
        self._rows_in_sight = rows_in_sight
        self.table = pd.DataFrame()
        self._model = _Model(self)
        self.setModel(self._model)
        self.clicked.connect(lambda index: self.row_clicked.emit(self._model.place(index)))
        self.setItemDelegate(_WholeOrNothing(self))
        self.setStyleSheet(f"QTableView, QHeaderView {{ font-size: {_FONT_SIZE}px }}")
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setCornerButtonEnabled(False)
        self._top = cast(QHeaderView, self.horizontalHeader())
        self._side = cast(QHeaderView, self.verticalHeader())
        self._side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._side.setMinimumSectionSize(1)
        self._side.setDefaultSectionSize(self.fontMetrics().height() + 4)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """Draw anew the cells that the edge had cut."""
        super().scrollContentsBy(dx, dy)
        cast(Any, self.viewport()).update()

    def set_table(self, table: pd.DataFrame, *, headers_from: str | None = None) -> None:
        """Show a table. A few long rows read better sideways, named by a column: `headers_from`."""
        self.table, sideways = table, headers_from is not None
        shown = _readable(table)
        shown = shown.astype(object).set_index(headers_from).T if sideways else shown
        self.setSortingEnabled(False)
        self._model.show(shown, named_rows=sideways)
        self._top.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(not sideways)
        self._side.setVisible(sideways)
        self._top.setStretchLastSection(False)  # or the last column would keep its old width
        self.ensurePolished()
        for column in range(shown.shape[1]):
            texts = map(_text, _widest(shown.iloc[:, column]))
            width = max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + _PADDING
            self.setColumnWidth(column, max(width, self._top.sectionSizeHint(column)))
        self._top.setStretchLastSection(True)
        rows = min(len(shown), self._rows_in_sight) + 1  # one more for the scroll bar
        self.setFixedHeight(rows * self._side.defaultSectionSize() + self._top.sizeHint().height())


class _WholeOrNothing(QStyledItemDelegate):
    """Never shows a part of a number, which would read as another number."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self._view = view

    def initStyleOption(self, option: QStyleOptionViewItem | None, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        viewport: Any = self._view.viewport()
        if option is not None:
            option.rect.setRight(min(option.rect.right(), viewport.rect().right()))
            needed = option.fontMetrics.horizontalAdvance(option.text) + _PADDING / 2
            if needed > option.rect.width():
                option.text = "…"


class _Model(QAbstractTableModel):
    _table = pd.DataFrame()
    _named_rows = False

    def show(self, table: pd.DataFrame, *, named_rows: bool) -> None:
        self.beginResetModel()
        self._table, self._named_rows = table, named_rows
        self._order = np.arange(len(table))
        self.endResetModel()

    def place(self, index: QModelIndex) -> int:
        return int(self._order[index.row()])

    def rowCount(self, parent: Any = None) -> int:
        return self._table.shape[0]

    def columnCount(self, parent: Any = None) -> int:
        return self._table.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.DisplayRole:
            return _text(self._table.iat[self._order[index.row()], index.column()])
        return None

    def headerData(self, section: int, side: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        on_top = side == Qt.Orientation.Horizontal
        if not (on_top or self._named_rows):
            return None
        text = str((self._table.columns if on_top else self._table.index)[section])
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain(text)
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if not on_top:  # the dock is narrow, and the tooltip has the rest
            return re.sub(r"° from [^)]*", "°", text).replace("_", " ")
        if self._named_rows:
            return text.replace(" ", "\n", 1) if len(text) > _ONE_LINE else text
        return text.replace("_", " ").replace(" (", "\n(")

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.columnCount():
            values = self._table.iloc[:, column].reset_index(drop=True)
            ascending = order == Qt.SortOrder.AscendingOrder
            self.beginResetModel()
            self._order = values.sort_values(ascending=ascending, kind="stable").index.to_numpy()
            self.endResetModel()


def _widest(column: pd.Series) -> list[Any]:
    """Return some values among which is the longest, without looking at all of a long column."""
    values = list(column.iloc[:_ROWS_TO_FIT])
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return [*values, column.min(), column.max(), column[column > 0].min()]
    return [*values, *column.drop_duplicates().iloc[:_ROWS_TO_FIT]]


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Call axes x, y and z, and put areas and volumes of many digits into a larger unit."""
    table, names = table.copy(deep=False), {}
    if {"statistic", "unit"} <= set(table):  # the dock has no room for both columns
        short = table["statistic"].str.replace(r"equivalent_|(?<=feret_)diameter_", "", regex=True)
        table = table.copy()
        for row, unit in table["unit"].items():
            match = re.fullmatch(r"1/(nm|µm|mm)([²³])", unit)
            if match and table.loc[row, "value"] < 0.01:
                table.loc[row, ["value", "low", "high"]] *= 1e6 * 1000 ** "²³".index(match[2])
                table.loc[row, "unit"] = f"1/{_LARGER[match[1]]}{match[2]}"
        units = table.pop("unit").map(lambda unit: f" ({unit})" if unit else "")
        table["statistic"] = (
            short.str.replace("_", " ").str.replace("mean nearest", "nearest") + units
        )
    for name in table.columns:
        if match := re.fullmatch(r"(centroid|\w+_direction)-(\d)(.*)", name):
            ndim = sum(other.startswith(f"{match[1]}-") for other in table.columns)
            names[name] = f"{match[1]} {'tzyx'[int(match[2]) - ndim]}{match[3]}"
        elif (match := re.fullmatch(r"(.*)\((nm|µm|mm)([²³])\)", name)) and table[
            name
        ].max() >= 1e7:
            table[name] = table[name] / 1000 ** "²³".index(match[3]) / 1e6
            names[name] = f"{match[1]}({_LARGER[match[2]]}{match[3]})"
    return table.rename(columns=names)


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e7 else f"{value:.4g}"
    return str(value)
