"""Filling a library from files."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..io.folders import PathLike, gather_images, list_classes, printable
from ..progress import Progress, in_turn, silent
from ..recognition import Library
from ..recognition.library.examples import Example, check_name, cut_example, cut_labels
from .report import Failure, Outcome, Report, attempt
from .running import LOCAL, Workers, over_files
from .stacks import EVERY_PLANE, Reading


def add_folder(
    library: Library,
    folder: PathLike,
    *,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Add the images of each subfolder as examples of the class that has the subfolder's name.

    Examples that the library already has are not added again. A file that cannot be used is
    among the report's failures. If the run is cancelled, the library is unchanged.
    """
    return add_examples(library, [folder], reading=reading, workers=workers, progress=progress)


def add_examples(
    library: Library,
    inputs: Sequence[PathLike],
    names: Sequence[str] = (),
    strokes: PathLike | None = None,
    *,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Add folders as `add_folder` does, images of one class, or the strokes on one image.

    Parameters
    ----------
    library : Library
    inputs : sequence of path-like
        Without `names` and `strokes`, folders that have a subfolder for each class.
    names : sequence of str, optional
        The one class of all the images, or the classes of the strokes' labels 1, 2, 3, ...
    strokes : path-like, optional
        A label image. If it was saved with its class names, `names` is not needed.
    reading, workers, progress : optional
        As for `segment_files`.
    """
    names = [check_name(name) for name in names]
    report = Report()
    tasks: list[tuple[Path, Any, str]] = []
    if strokes is None and not names:
        for folder in inputs:
            classes, strays, notes = list_classes(folder)
            report.notes += notes
            report.strays += strays
            for name, paths in classes.items():
                tasks += [(path, printable(name), _source(path, folder)) for path in paths]
    else:
        paths, report.strays = gather_images(inputs)
        if len(names if strokes is None else paths) > 1:
            raise ValueError("Give one name for whole images, or one image for strokes.")
        tasks = [
            (path, names if strokes else names[0], _source(path, path.parent)) for path in paths
        ]
    cut = partial(_painted, Path(strokes).absolute()) if strokes else _whole
    results = over_files(partial(cut, reading), tasks, workers, progress)
    report.count(
        result if isinstance(result, Failure) else attempt(_extend, path, library, result)
        for (path, _, _), result in zip(tasks, results, strict=True)
    )
    return report


def _source(path: Path, folder: PathLike) -> str:
    """Name a file from `folder` down, so that the library holds no one's private paths."""
    return printable(Path(os.path.relpath(path, Path(folder, os.pardir))).as_posix())


def _whole(
    reading: Reading, path: Path, name: str, source: str, _: Workers | None, progress: Progress
) -> list[Example]:
    stack = reading.open(path)
    return stack.map(partial(cut_example, name=name, unit=stack.unit, source=source), progress)


def _painted(
    strokes: Path,
    reading: Reading,
    path: Path,
    names: Sequence[str],
    source: str,
    _: Workers | None,
    progress: Progress,
) -> list[Example]:
    stack = reading.open(path)
    painted = stack.with_labels(strokes)
    named = dict(enumerate(names, 1)) or painted.file.classes
    examples = []
    for number, _share in in_turn(range(len(stack.positions)), progress):
        labels = painted.labels(number)
        if unnamed := set(np.unique(labels).tolist()) - {0, *named}:
            raise ValueError(f"Label {min(unnamed)} of the strokes has no name. Name each label.")
        if labels.any():
            image = stack.read(number)
            examples += cut_labels(image, labels, named, unit=stack.unit, source=source)
    if not examples:
        raise ValueError(f"Nothing is painted in {strokes}.")
    return examples


def _extend(path: Path, library: Library, examples: list[Example]) -> Outcome:
    before = len(library)
    library.extend(examples)
    return Outcome(is_new=len(library) > before)
