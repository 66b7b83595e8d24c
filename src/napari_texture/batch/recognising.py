"""Describing and classifying many files, and testing a library on them."""

import math
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from .._core.inputs import Image
from .._core.progress import Progress, portion, silent
from ..io.folders import Inputs, PathLike, gather_images, list_classes, printable
from ..io.stacks import EVERY_PLANE, Reading
from ..library import Evaluation, Library
from ..library.evaluation import COLUMNS
from ..library.examples import spelling
from ..recognition import describe
from ..recognition.default_descriptor import BYTES_PER_PIXEL
from ..recognition.descriptors import DESCRIPTOR_VERSION, find_descriptor
from .collecting import add_folder
from .records import settings_of
from .report import Outcome, Report
from .running import LOCAL, Workers, over_files, reserve_memory
from .tables import Journal


def describe_files(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    method: str = "default",
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Describe images. The report's table has a row for each, and is written to the CSV `out`.

    `inputs` are files, folders or wildcards. A file that cannot be used is among the report's
    failures, and the rest go on. An interrupted run resumes when it is repeated.
    """
    find_descriptor(method)
    listing = gather_images(inputs)
    settings = settings_of(reading, method=method, descriptor=DESCRIPTOR_VERSION)
    with Journal.open(out, listing.images, settings, progress) as journal:
        work = partial(_tabulate, partial(_description, method), reading, None, journal)
        outcomes = over_files(work, list(zip(listing.images)), workers, progress)
        return journal.finish(listing, outcomes, [])


def classify_files(
    library: Library,
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Classify images, as `describe_files` describes them.

    The columns are ``file``, ``label`` (empty if the texture is unknown), ``confidence``,
    ``likeliest`` (the label even then), the source of the ``nearest`` example, and ``probability``.
    """
    listing = gather_images(inputs)
    with workers.limited():
        library = library.copy().fit(portion(progress, 0, 0.05))
    settings = settings_of(reading, library, descriptor=DESCRIPTOR_VERSION)
    progress = portion(progress, 0.05, 1)
    with Journal.open(out, listing.images, settings, progress) as journal:
        work = partial(_tabulate, partial(_classification, library), reading, library.unit, journal)
        outcomes = over_files(work, list(zip(listing.images)), workers, progress)
        columns = ["label", "confidence", "likeliest", "nearest", "probability"]
        return journal.finish(listing, outcomes, columns)


def evaluate_files(
    library: Library | PathLike,
    tests: PathLike | None = None,
    out: PathLike | None = None,
    *,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> tuple[Evaluation, Report]:
    """Test a library, and write the table of tests to the CSV `out`.

    A folder, with a subfolder for each class, stands for a library of its images. `tests` is
    another such folder. By default the library is cross-validated on its own examples.
    """
    report = Report()
    running: Any = {"reading": reading, "workers": workers}
    if not isinstance(library, Library):
        folder, library = library, Library()
        report = add_folder(library, folder, progress=portion(progress, 0, 0.1), **running)
    progress = portion(progress, 0.1, 1)
    with Journal.open(out, [], settings_of(reading, library), progress) as journal:
        if tests is None:
            with workers.limited():
                evaluation = library.validate(progress)
            report.done = report.done or len(evaluation.table)
        else:
            classes, report.strays, notes = list_classes(tests)
            tested = classify_files(library, chain(*classes.values()), progress=progress, **running)
            report.done = tested.done
            report.failures += tested.failures
            report.notes += notes + tested.notes
            evaluation = _against_folders(tested.table, classes, library.classes)
        report.table = journal.write(evaluation.table)
    return evaluation, report


def _against_folders(table: Any, folders: dict[str, list[Path]], classes: list[str]) -> Evaluation:
    """Set a table of `classify_files` against the names of the files' folders."""
    spelt = {spelling(name): name for name in classes}
    truth = {
        printable(path): spelt.get(spelling(name), name)
        for name, paths in folders.items()
        for path in paths
    }
    table = table.rename(columns={"file": "source", "likeliest": "predicted"})
    table["class"], table["known"] = table["source"].map(truth), table["label"].notna()
    return Evaluation(table[COLUMNS], classes)


def _tabulate(
    row_of: Callable[[Image, Progress], dict[str, Any]],
    reading: Reading,
    unit: str | None,
    journal: Journal,
    path: Path,
    _: Workers | None,
    progress: Progress,
) -> Outcome | None:
    def compute() -> Outcome:
        stack = reading.open(path, unit)
        with reserve_memory(BYTES_PER_PIXEL * math.prod(stack.shape)):
            rows = stack.map(row_of, progress)
        rows = [stack.place(n) | row | stack.about(n) for n, row in enumerate(rows)]
        return Outcome(rows, notes=stack.notes)

    return journal.rows(compute, path)


def _description(method: Any, image: Image, _: Progress) -> dict[str, Any]:
    return {"feature": describe(image, method)}


def _classification(library: Library, image: Image, _: Progress) -> dict[str, Any]:
    match = library.classify(image)
    return {
        "label": match.label,
        "confidence": float(match.confidence),
        "likeliest": match.best,
        "nearest": match.neighbours[0].example.source,
        "probability": match.probability,
    }
