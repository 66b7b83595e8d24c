"""Filling a library from files."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core.progress import Progress, in_turn, silent
from ..io.folders import PathLike, gather_images, list_classes, printable
from ..io.stacks import EVERY_PLANE, Reading
from ..library import Library
from ..library.channels import ChannelSet
from ..library.examples import Names, check_name, cut_example, cut_labels, name_labels
from .report import Failure, Outcome, Report, attempt
from .running import LOCAL, Workers, over_files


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
    names: Names = (),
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
    names : sequence or mapping of str, optional
        The one class of all the images, or the classes of the strokes: by value, or in the order
        of their values, whether these are 1, 2, 3 or 100, 200, 255.
    strokes : path-like, optional
        A label image. If it was saved with its class names, `names` is not needed.
    reading, workers, progress : optional
        As for `segment_files`.
    """
    listed = [check_name(n) for n in (names.values() if isinstance(names, Mapping) else names)]
    report = Report()
    tasks: list[tuple[Path, Any, str]] = []
    if strokes is None and not names:
        for folder in inputs:
            if Path(folder).is_file():
                raise ValueError(f"Say which class {folder} shows (--name), or give its strokes.")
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
            (path, names if strokes else listed[0], _source(path, path.parent)) for path in paths
        ]
    cut = partial(_cut, reading, library.channels, Path(strokes).absolute() if strokes else None)
    results = over_files(cut, tasks, workers, progress)
    report.count(
        result if isinstance(result, Failure) else attempt(_extend, path, library, result)
        for (path, _, _), result in zip(tasks, results, strict=True)
    )
    return report


def _source(path: Path, folder: PathLike) -> str:
    """Name a file from `folder` down, so that the library holds no one's private paths."""
    return printable(Path(os.path.relpath(path, Path(folder, os.pardir))).as_posix())


def _cut(
    reading: Reading,
    known: Sequence[ChannelSet],
    strokes: Path | None,
    path: Path,
    names: Any,
    source: str,
    _: Workers | None,
    progress: Progress,
) -> Outcome:
    """Cut a file's examples: each of its images under one name, or else what is painted."""
    stack = reading.open(path)
    about: Any = {"unit": stack.unit, "source": source, "known": known}
    if strokes is None:
        examples = stack.map(lambda image, _: cut_example(image, names, **about), progress)
        return Outcome(examples, notes=stack.notes)
    painted = stack.with_labels(strokes)
    values = [set(np.unique(painted.labels(n)).tolist()) - {0} for n in range(len(stack))]
    if not any(values):
        raise ValueError(f"Nothing is painted in {strokes}.")
    named = name_labels(names or painted.file.classes, sorted(set().union(*values)))
    examples = []
    for number, _share in in_turn([n for n, own in enumerate(values) if own], progress):
        examples += cut_labels(stack.read(number), painted.labels(number), named, **about)
    return Outcome(examples, notes=stack.notes)


def _extend(path: Path, library: Library, cut: Outcome) -> Outcome:
    before = len(library)
    library.extend(cut.value)
    return Outcome(is_new=len(library) > before, notes=cut.notes)
