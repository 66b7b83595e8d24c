"""Finding one texture, or defects, in many files."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.progress import Progress, in_turn, portion, silent
from ..detection import DEFECT_THRESHOLD, SIMILARITY_THRESHOLD, label_defects, label_similar
from ..io.folders import Inputs, PathLike, gather_images
from ..io.left_out import as_record
from ..io.reading import open_image, open_labels
from ..io.stacks import EVERY_PLANE, Reading, Stack
from ..io.writing import write_labels, write_probabilities
from ..library import Library
from ..measurement import ObjectOptions, with_units
from ..measurement.headers import statistics_row
from .measuring import common_unit
from .outputs import assign_outputs, claimed, claimed_probabilities, source_name
from .records import content_digest, settings_of
from .report import Outcome, Report
from .running import LOCAL, Workers, over_files, reserve_memory
from .searching import Kind, Sample, Search, memory_for
from .segmenting import is_done, without_outputs
from .tables import Journal

_LABELLING = {"similar": label_similar, "defects": label_defects}
_MAP_NAMES = {"similar": "similarity", "defects": "anomaly"}


def similar_files(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    example: PathLike | None = None,
    strokes: PathLike | None = None,
    library: Library | None = None,
    name: str | int | None = None,
    threshold: float = SIMILARITY_THRESHOLD,
    min_pixels: int = 1,
    texture_size: float = 1.0,
    labels: PathLike | None = None,
    maps: PathLike | None = None,
    each: bool = False,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Find one texture in images. The report's table has a row for each image.

    It has the ``area_fraction`` that is like the example, the number of objects ``found``, and
    their statistics, as from `measure_files`. Images are taken whole, and one that would not fit
    in memory is among the report's failures.

    Parameters
    ----------
    inputs : path-like or iterable of path-like
        Files, folders or wildcards.
    out : path-like, optional
        The CSV file. An interrupted run resumes when it is repeated.
    example, strokes : path-like, optional
        An image, and a label image that marks the texture on it. Strokes alone belong to the one
        input.
    library : Library, optional
        In place of these.
    name : str or int, optional
        The class of the strokes or of the library, if there are several: its name or its label.
    threshold, min_pixels, texture_size : optional
        As for `label_similar` and `similarity_map`.
    labels : path-like, optional
        A folder for each image's objects, as ``<stem>-similar.tif``.
    maps : path-like, optional
        A folder for each image's map, as ``<stem>-similar-map.tif``. Objects and maps that were
        made from the same image in the same way are read, and not made again.
    each : bool, optional
        Write a row for each object instead.
    reading, workers, progress : optional
        As for `segment_files`.
    """
    sample = Sample.of("similar", example, strokes, library, name, texture_size)
    wanted = _Wanted(threshold, min_pixels, each, labels, maps)
    return _find(inputs, out, sample, wanted, reading, workers, progress)


def defects_files(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    good: PathLike | None = None,
    strokes: PathLike | None = None,
    library: Library | None = None,
    name: str | int | None = None,
    threshold: float = DEFECT_THRESHOLD,
    min_pixels: int = 1,
    texture_size: float = 1.0,
    labels: PathLike | None = None,
    maps: PathLike | None = None,
    each: bool = False,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
) -> Report:
    """Find defects in images, as `similar_files` finds a texture.

    Each image is compared with itself; or with the image `good`, or only its `strokes`; or with a
    `library`, or only its class `name`. The files are ``<stem>-defects.tif`` and
    ``<stem>-defects-map.tif``.
    """
    sample = Sample.of("defects", good, strokes, library, name, texture_size)
    wanted = _Wanted(threshold, min_pixels, each, labels, maps)
    return _find(inputs, out, sample, wanted, reading, workers, progress)


@dataclass(frozen=True)
class _Wanted:
    threshold: float
    min_pixels: int
    each: bool
    labels: PathLike | None
    maps: PathLike | None

    @property
    def cut(self) -> dict[str, Any]:
        return {"threshold": float(self.threshold), "min_pixels": int(self.min_pixels)}


def _find(
    inputs: Inputs,
    out: PathLike | None,
    sample: Sample,
    wanted: _Wanted,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Report:
    label = partial(_LABELLING[sample.kind], **wanted.cut)
    label(np.zeros((1, 1)))  # a bad threshold is refused before any file is read
    paths, _ = listing = without_outputs(gather_images(inputs))
    with workers.limited():
        search = sample.search(paths, reading, portion(progress, 0, 0.05))
    progress, unit = portion(progress, 0.05, 1), common_unit(paths, reading)
    settings = settings_of(reading, sample.library, **sample.settings)
    of_table = settings | wanted.cut | {"each": wanted.each, "unit": unit or "px"}
    with Journal.open(out, paths, of_table, progress) as journal:
        places = [_places(paths, folder, sample) for folder in (wanted.labels, wanted.maps)]
        job = _Job(sample, search, label, wanted, reading, unit, settings, journal)
        outcomes = over_files(job.run, list(zip(paths, *places, strict=True)), workers, progress)
        return journal.finish(listing, outcomes, ["object" if wanted.each else "area_fraction"])


def _suffix(kind: Kind) -> str:
    return f"-{kind}.tif"


def _places(paths: list[Path], folder: PathLike | None, sample: Sample) -> list[Any]:
    """Return where each input's objects go in a folder, and so beside what its map goes."""
    if folder is None:
        return [None] * len(paths)
    (folder := Path(folder).absolute()).mkdir(parents=True, exist_ok=True)
    return assign_outputs(paths, folder, _suffix(sample.kind), sample.strokes, sample.kind)


@dataclass(frozen=True)
class _Job:
    sample: Sample
    search: Search
    label: Callable[[Any], NDArray[np.int32]]
    wanted: _Wanted
    reading: Reading
    unit: str | None
    settings: dict[str, Any]
    journal: Journal

    def run(
        self,
        path: Path,
        labels: Path | None,
        beside: Path | None,
        _: Workers | None,
        progress: Progress,
    ) -> Outcome | None:
        stack = self.reading.open(path, self.search.unit)
        n_bytes = memory_for(stack)  # before a digest reads the whole file

        def compute(labels: Path | None = None, maps: Path | None = None) -> Outcome:
            with reserve_memory(n_bytes):
                objects, is_new = self._objects(
                    path, stack, labels, maps, portion(progress, 0, 0.8)
                )
                measured = replace(stack, unit=self.unit or stack.file.unit)
                rows = self._rows(measured, objects, portion(progress, 0.8, 1))
            return Outcome(rows, is_new, stack.notes)

        if not (labels or beside):
            return self.journal.rows(compute, path)
        suffix, strokes = _suffix(self.sample.kind), self.sample.strokes
        with ExitStack() as locks:  # these outputs say what is done, in place of the journal
            hold = locks.enter_context
            return compute(
                labels and hold(claimed(path, labels, suffix, strokes, progress)),
                beside and hold(claimed_probabilities(path, beside, ".tif", True, progress, "map")),
            )

    def _objects(
        self, path: Path, stack: Stack, labels: Path | None, maps: Path | None, progress: Progress
    ) -> tuple[list[Any], bool]:
        """Return each image's objects, and whether any work was due. Write the missing outputs."""
        content = (labels or maps) and content_digest(path)

        def record(output: Path, **settings: Any) -> dict[str, Any]:
            source = source_name(path, output.parent)
            return {"source": source, "content": content, "settings": self.settings | settings}

        has_labels = labels and is_done(labels, "classes", record(labels, **self.wanted.cut))
        has_maps = maps and is_done(maps, "probabilities", record(maps))
        if labels and has_labels and (has_maps or not maps):
            return list(map(stack.alongside(open_labels(labels)).labels, range(len(stack)))), False
        scores: Any
        if maps and has_maps:
            scores = stack.alongside(open_image(maps)).map(lambda image, _: image.channels[0])
        else:
            scores = self.search.maps(stack, progress)
        objects, about = list(map(self.label, scores)), {"left_out": as_record(stack.specimens)}
        if maps and not has_maps:
            values, names = _as_file(stack, scores), {1: _MAP_NAMES[self.sample.kind]}
            write_probabilities(maps, values[np.newaxis], names, stack.file, record(maps) | about)
        if labels and not has_labels:
            values, own = _as_file(stack, objects), record(labels, **self.wanted.cut)
            values = values.astype(np.min_scalar_type(values.max()))
            write_labels(labels, values, stack.file, own | about | {"classes": {}})
        return objects, bool(labels) or not has_maps

    def _rows(self, stack: Stack, objects: list[Any], progress: Progress) -> list[dict[str, Any]]:
        rows = []
        for number, _ in in_turn(range(len(stack)), progress):
            found = ObjectOptions(1).measure(objects[number], stack.read(number))
            table = found.table.reset_index()
            if not self.wanted.each:
                share = table["area"].sum() / found.area if found.area else math.nan
                first = {"area_fraction": share, "found": len(table)}
                table = pd.DataFrame([first | statistics_row(found.statistics)])
            own = with_units(table, stack.calibration["unit"], len(stack.shape)).to_dict("records")
            rows += [stack.place(number) | row | stack.about(number) for row in own]
        return rows


def _as_file(stack: Stack, arrays: Any) -> NDArray[Any]:
    """Arrange an array for each of a stack's images as its file is."""
    return stack.uncrop(np.reshape(arrays, stack.result_shape))
