"""Describing and classifying many files."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..inputs import Image
from ..io.folders import Inputs, PathLike, gather_images
from ..io.stacks import EVERY_PLANE, Reading
from ..library import Library
from ..progress import Progress, portion, silent
from ..recognition import describe
from ..recognition.default_descriptor import BYTES_PER_PIXEL
from ..recognition.descriptors import DESCRIPTOR_VERSION
from ..recognition.methods import check_method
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
    check_method(method)
    listing = gather_images(inputs)
    settings = settings_of(reading, method=method, descriptor=DESCRIPTOR_VERSION)
    with Journal.open(out, listing.images, settings, progress) as journal:
        work = partial(_tabulate, partial(_description, method), reading, journal)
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
    ``likeliest`` (the label even then), and the source of the ``nearest`` example.
    """
    listing = gather_images(inputs)
    with workers.limited():
        library = library.copy().fit(portion(progress, 0, 0.05))
    settings = settings_of(reading, library, descriptor=DESCRIPTOR_VERSION)
    progress = portion(progress, 0.05, 1)
    with Journal.open(out, listing.images, settings, progress) as journal:
        work = partial(_tabulate, partial(_classification, library), reading, journal)
        outcomes = over_files(work, list(zip(listing.images)), workers, progress)
        return journal.finish(listing, outcomes, ["label", "confidence", "likeliest", "nearest"])


def _tabulate(
    row_of: Callable[[Image, Progress], dict[str, Any]],
    reading: Reading,
    journal: Journal,
    path: Path,
    _: Workers | None,
    progress: Progress,
) -> Outcome | None:
    def compute() -> Outcome:
        stack = reading.open(path)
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
    }
