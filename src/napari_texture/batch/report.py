"""What a run over many files did, and which files it could not use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Failure(NamedTuple):
    """A file that could not be used, and why."""

    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass
class Report:
    """The outcome of a run.

    Attributes
    ----------
    done : int
        The number of images that this run worked on.
    skipped : int
        The number that an earlier run had done.
    strays : int
        The number of other files that were passed over.
    failures : list of Failure
    notes : list of str
        Whatever else the user should know.
    table : DataFrame or None
        The result, if it is a table.
    outputs : dict
        The file written for each input, if there is one each.
    """

    done: int = 0
    skipped: int = 0
    strays: int = 0
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    table: "pd.DataFrame | None" = None
    outputs: dict[Path, Path] = field(default_factory=dict)

    def count(self, outcomes: Iterable["Outcome | Failure"]) -> list[Any]:
        """Add up what became of some files, and return the values of those that succeeded."""
        values = []
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self.failures.append(outcome)
                continue
            values.append(outcome.value)
            self.done += outcome.is_new
            self.skipped += not outcome.is_new
            self.notes += outcome.notes
        return values

    def __str__(self) -> str:
        parts = [f"{counted(self.done, 'image')} done"]
        if self.skipped:
            parts.append(f"{self.skipped:,} already done")
        if self.failures:
            parts.append(f"{len(self.failures):,} failed")
        if self.strays:
            parts.append(f"{counted(self.strays, 'other file')} passed over")
        return ", ".join(parts) + "."


class Outcome(NamedTuple):
    """What the work on one file gave."""

    value: Any = None
    is_new: bool = True
    notes: tuple[str, ...] = ()


def attempt(work: Callable[..., Any], path: Path, *arguments: Any) -> Any:
    """Return ``work(path, *arguments)``, or its `Failure`, so that the other files go on."""
    try:
        return work(path, *arguments)
    except Exception as error:
        is_plain = isinstance(error, ValueError | TypeError | OSError | MemoryError) and str(error)
        return Failure(path, str(error) if is_plain else repr(error))


def counted(number: int, noun: str) -> str:
    """Return "1 image" or "2 images"."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
