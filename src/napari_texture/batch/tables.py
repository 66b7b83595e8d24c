"""One table for many files, gathered so that an interrupted run loses nothing."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._core.atomic import atomic_path, locked
from .._core.progress import Progress
from .._core.spreadsheet import write_csv
from ..io.folders import Listing, PathLike, printable
from .records import content_digest, digest
from .report import Failure, Outcome, Report


@dataclass(frozen=True)
class Journal:
    """Keeps each finished file's rows in a hidden folder beside the table, until that is whole.

    Attributes
    ----------
    out : Path or None
        The table's file. If there is none, nothing is kept.
    settings : dict
        Rows that were made with other settings are not used.
    """

    out: Path | None
    settings: dict[str, Any]

    @classmethod
    @contextmanager
    def open(
        cls, out: PathLike | None, inputs: Iterable[Path], settings: Any, progress: Progress
    ) -> Iterator["Journal"]:
        """Check that the table can be written and harms no input, and keep other runs off it."""
        if out is None:
            yield cls(None, settings)
            return
        out = Path(out).resolve()
        if out.suffix.lower() != ".csv" or out.is_dir() or out in map(Path.resolve, inputs):
            raise ValueError(f"The table needs a file of its own that ends in .csv, not {out}.")
        out.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(out.parent, os.W_OK):
            raise ValueError(f"The table cannot be written: {out.parent} is read-only.")
        with locked(out, progress):
            yield cls(out, settings)

    @property
    def folder(self) -> Path | None:
        """Where unfinished work is kept."""
        return self.out and self.out.with_name(f".{self.out.name}.unfinished")

    def rows(
        self, compute: Callable[[], Outcome | None], path: Path, *others: Path
    ) -> Outcome | None:
        """Return the rows kept for the file `path` and its companions, or compute and keep them."""
        if self.folder is None:
            return compute()
        contents = [content_digest(file) for file in (path, *others)]
        entry = self.folder / f"{digest([self.settings, str(path), contents])}.json"
        if entry.exists():
            return Outcome(json.loads(entry.read_bytes()), is_new=False)
        if outcome := compute():
            entry.parent.mkdir(exist_ok=True)
            with atomic_path(entry) as temporary:
                temporary.write_text(
                    json.dumps(outcome.value, default=np.ndarray.tolist), encoding="ascii"
                )
        return outcome

    def finish(self, listing: Listing, outcomes: list[Any], columns: list[str]) -> Report:
        """Join the files' rows and write the table. It has `columns` even if it is empty."""
        report = Report(strays=listing.strays)
        names = [
            path
            for path, outcome in zip(listing.images, outcomes, strict=True)
            if not isinstance(outcome, Failure)
        ]
        rows = [
            {"file": printable(name), **row}
            for name, own in zip(names, report.count(outcomes), strict=True)
            for row in own
        ]
        table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["file", *columns])
        # The axes of stacks have one letter. They follow the file, and are whole numbers or absent.
        places = [name for name in table if len(name) == 1]
        table = table[list(dict.fromkeys(["file", *places, *table]))]
        table = table.astype(dict.fromkeys(places, "Int64"))
        if "feature" in table:  # a vector a row, which would be many times larger as columns
            vectors = pd.DataFrame(np.array(table.pop("feature").tolist(), np.float32))
            table = table.join(vectors.add_prefix("feature_"))
        report.table = self.write(table, is_final=not (rows and report.failures))
        return report

    def write(self, table: pd.DataFrame, is_final: bool = True) -> pd.DataFrame:
        """Add the settings to a table, write it and return it. A final one ends the journal."""
        table = table.assign(settings=json.dumps(self.settings, ensure_ascii=False))
        if self.out and self.folder:
            if len(table) or not self.out.exists():  # a run in which all failed replaces no results
                write_csv(table, self.out)
            if is_final:
                shutil.rmtree(self.folder, ignore_errors=True)
        return table
