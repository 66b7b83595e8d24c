"""Testing a library on its own examples, or on a folder of other images."""

from dataclasses import dataclass
from itertools import chain

import pandas as pd

from ..io.folders import PathLike, list_classes, printable
from ..io.stacks import EVERY_PLANE, Reading
from ..library import Library
from ..library.examples import spelling
from ..progress import Progress, portion, silent
from .collecting import add_folder
from .recognising import classify_files
from .records import settings_of
from .report import Report
from .running import LOCAL, Workers
from .tables import Journal


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How a library did.

    Attributes
    ----------
    table : DataFrame
        A row for each test: its ``source``, its true ``class``, the ``predicted`` class, the
        ``confidence``, and whether it was ``known``.
    summary : str
    report : Report
        What became of the files that were read.
    """

    table: pd.DataFrame
    summary: str
    report: Report

    def __str__(self) -> str:
        lines = ["right  tested  class: taken for"]
        for name, rows in self.table.groupby("class", sort=False):
            wrong = rows["predicted"][rows["predicted"] != name].value_counts()
            mistakes = ", ".join(f"{other} ({count})" for other, count in wrong.items())
            right = len(rows) - wrong.sum()
            lines.append(f"{right:5}  {len(rows):6}  {name}{': ' if mistakes else ''}{mistakes}")
        return "\n".join([*lines, "", self.summary])


def evaluate(
    library: Library | PathLike,
    tests: PathLike | None = None,
    out: PathLike | None = None,
    *,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Evaluation:
    """Test a library, and write the table of tests to the CSV `out`.

    Parameters
    ----------
    library : Library or path-like
        A folder, with a subfolder for each class, stands for a library of its images.
    tests : path-like, optional
        Another such folder. By default the library is tested on its own examples, leaving out
        one source image at a time.
    out, reading, workers, progress : optional
        As for `describe_files`.
    """
    report = Report()
    if not isinstance(library, Library):
        folder, library = library, Library()
        report = add_folder(
            library, folder, reading=reading, workers=workers, progress=portion(progress, 0, 0.1)
        )
    progress = portion(progress, 0.1, 1)
    with Journal.open(out, [], settings_of(reading, library), progress) as journal:
        table, summary = _test(library, tests, report, reading, workers, progress)
        return Evaluation(journal.write(table), summary, report)


def _test(
    library: Library,
    tests: PathLike | None,
    report: Report,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> tuple[pd.DataFrame, str]:
    """Return the table of tests and its summary, and add what became of the files to `report`."""
    if tests is None:
        with workers.limited():
            validation = library.validate(progress)
        table, summary = validation.table, str(validation)
        report.done = report.done or len(table)
    else:
        classes, report.strays, notes = list_classes(tests)
        report.notes += notes
        spelt = {spelling(name): name for name in library.classes}
        truth = {
            printable(path): spelt.get(spelling(name), name)
            for name, paths in classes.items()
            for path in paths
        }
        tested = classify_files(
            library, chain(*classes.values()), reading=reading, workers=workers, progress=progress
        )
        report.done = tested.done
        report.failures += tested.failures
        report.notes += tested.notes
        table = _compare(tested.table, truth)
        summary = _summary(table, library.classes)
    return table, summary


def _compare(classified: pd.DataFrame, truth: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "source": classified["file"],
            "class": classified["file"].map(truth),
            "predicted": classified["likeliest"],
            "confidence": classified["confidence"],
            "known": classified["label"].notna(),
        }
    )


def _summary(table: pd.DataFrame, classes: list[str]) -> str:
    familiar = table["class"].isin(classes)
    own, strangers = table[familiar], table[~familiar]
    sentences = []
    if len(own):
        right = own["class"] == own["predicted"]
        sentences.append(
            f"{right.sum():,} of {len(own):,} images ({right.mean():.1%}) are recognised. "
            f"That goes by the likeliest class; {(~own['known']).sum():,} would be called unknown."
        )
    if len(strangers):
        sentences.append(
            f"Of {len(strangers):,} images of classes that the library lacks, "
            f"{(~strangers['known']).sum():,} are called unknown."
        )
    return " ".join(sentences)
