"""Writing tables so that a spreadsheet opens them correctly."""

import os
from typing import Any

import pandas as pd

from .atomic import atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table, without its index, as CSV. A failure leaves an older file whole.

    The file is UTF-8 with a byte order mark, without which Excel garbles "µm". Text that a
    spreadsheet would run as a formula gets a leading apostrophe, in cells and headers alike.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "classes.csv")
    ...     write_csv(pd.DataFrame({"class": ["=A1"], "contrast": [-2]}), path)
    ...     path.read_text(encoding="utf-8-sig").split()
    ['class,contrast', "'=A1,-2"]
    """
    safe = table.rename(columns=_as_text)
    for position, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(position, column.map(_as_text))
    with atomic_path(path) as temporary:
        safe.to_csv(temporary, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str | os.PathLike) and str(cell).lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
