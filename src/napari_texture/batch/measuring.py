"""One table of measurements for many images."""

import json
import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..io.folders import Inputs, PathLike, gather_images, list_images
from ..io.image_file import ImageFile
from ..io.reading import open_image, open_labels, read_pixel_size, read_record
from ..measurement import measure_classes, with_units
from ..progress import Progress, in_turn, portion, silent
from .outputs import outputs_in, source_name
from .recipe import Recipe
from .records import content_digest, digest, settings_of
from .report import Outcome, Report
from .running import LOCAL, Workers, over_files, reserve_memory
from .segmenting import without_outputs
from .stacks import EVERY_PLANE, Reading, Stack
from .tables import Journal
from .tiled_measuring import BYTES_PER_PIXEL, margin_of, measure_in_tiles
from .tiles import tile_side

_MOST_UNNAMED = 32  # more values than this are an image's grey levels, not classes


def measure_files(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    labels: PathLike | None = None,
    tile_size: int | None = None,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
    **how: Any,
) -> Report:
    """Measure images. The report's table has a row for each image and class.

    Its columns are those of `measure_classes`, in the unit of the first image that has a pixel
    size. Images that have none get columns of their own, in pixels.

    Parameters
    ----------
    inputs : path-like or iterable of path-like
        Files, folders or wildcards: images or, without `labels` and `how`, segmentations.
    out : path-like, optional
        The CSV file. An interrupted run resumes when it is repeated.
    labels : path-like, optional
        A folder with each image's segmentation, or the one image's.
    tile_size, reading, workers, progress, **how : optional
        As for `segment_files`.
    """
    segments = any(how.get(way) is not None for way in ("library", "strokes", "n_regions"))
    if segments and labels is not None:
        raise ValueError("Give either the images' labels or a way to segment them, not both.")
    recipe = Recipe(tile_size=tile_size, **how) if segments else None
    listing = gather_images(inputs)
    if segments or labels is not None:
        listing = without_outputs(listing)
    if recipe:
        recipe.check_count(len(listing.images))
    paired = _pair(listing.images, Path(labels)) if labels is not None else None
    settings = recipe.settings(reading) if recipe else settings_of(reading, tile_size=tile_size)
    unit = _common_unit([*listing.images, *filter(None, paired or ())], reading)
    journal = Journal.start(out, listing.images, settings | {"unit": unit or "px"})
    job = _Job(recipe, paired is not None, reading, unit, tile_size, journal)
    tasks = list(zip(listing.images, paired or [None] * len(listing.images), strict=True))
    outcomes = over_files(job.run, tasks, workers, progress)
    return journal.finish(listing, outcomes, ["label", "class", "area_fraction", "count"])


def _pair(images: list[Path], labels: Path) -> list[Path | None]:
    """Find each image's segmentation: by what it records, else by a stem that only they share."""
    if labels.is_file() or read_record(labels):
        if len(images) > 1:
            raise ValueError(f"{labels} can belong to only one image. For many, give a folder.")
        return [labels.absolute()]
    others: dict[str, list[Path]] = {}
    inputs = {path.resolve() for path in images}
    for path in list_images(labels).images:
        if path.resolve() not in inputs:
            others.setdefault(path.stem, []).append(path)
    recorded, stems = outputs_in(labels), Counter(path.stem for path in images)

    def find(image: Path) -> Path | None:
        if own := recorded.get(source_name(image, labels)):
            return own.absolute()
        alike = others.get(image.stem, [])
        return alike[0].absolute() if len(alike) == stems[image.stem] == 1 else None

    return [find(image) for image in images]


def _common_unit(paths: list[Path], reading: Reading) -> str | None:
    size = reading.pixel_size or next(filter(None, map(read_pixel_size, paths)), None)
    return size.unit if size else None


@dataclass(frozen=True)
class _Job:
    recipe: Recipe | None
    is_paired: bool
    reading: Reading
    unit: str | None
    tile_size: int | None
    journal: Journal

    def run(
        self, path: Path, labels: Path | None, workers: Workers | None, progress: Progress
    ) -> Outcome | None:
        if self.is_paired and labels is None:
            raise ValueError("The folder of labels has none that is clearly this image's.")
        compute = partial(self._compute, path, labels, workers, progress)
        return self.journal.rows(compute, path, *([labels] if labels else []))

    def _compute(
        self, path: Path, labels: Path | None, workers: Workers | None, progress: Progress
    ) -> Outcome | None:
        file = open_image(path) if self.recipe or labels else open_labels(path)
        if labels and (size := read_pixel_size(labels)) and (read_record(labels) or not file.unit):
            file = replace(file, pixel_size=size)  # it may have been typed for the segmentation
        stack = self.reading.arrange(file, self.unit)
        is_whole = len(stack.positions) == 1 and self._side(stack) is None
        if workers is None and not (is_whole and (not self.recipe or self.recipe.is_whole(stack))):
            return None
        if self.recipe is None:
            classes = stack.with_labels(labels) if labels else replace(stack, channel=None)
            rows = self._rows(stack, classes, labels is not None, workers, progress)
            return Outcome(rows, notes=_staleness(path, classes.file) if labels else ())
        with self._scratch(path) as folder:
            result = self.recipe.segment(
                replace(stack, unit=self.recipe.unit or stack.file.unit),
                folder,
                workers,
                portion(progress, 0, 0.6),
            )
            axes = file.axes[-result.labels.ndim :]
            record = {"classes": result.classes}
            classes = stack.alongside(ImageFile(path, result.labels, axes, record=record))
            rows = self._rows(stack, classes, True, workers, portion(progress, 0.6, 1))
        return Outcome(rows, notes=result.notes)

    def _side(self, stack: Stack) -> int | None:
        needed = BYTES_PER_PIXEL * math.prod(stack.shape)
        return tile_side(stack, self.tile_size, needed, margin_of(stack))

    @contextmanager
    def _scratch(self, path: Path) -> Iterator[Path]:
        """Yield a folder for the tiles of a segmentation, which an interruption leaves there."""
        if self.journal.folder is None:
            with tempfile.TemporaryDirectory() as temporary:
                yield Path(temporary)
        else:
            folder = self.journal.folder / digest([self.journal.settings, content_digest(path)])
            yield folder
            shutil.rmtree(folder, ignore_errors=True)

    def _rows(
        self,
        stack: Stack,
        classes: Stack,
        has_image: bool,
        workers: Workers | None,
        progress: Progress,
    ) -> list[dict[str, Any]]:
        images, names = stack if has_image else None, classes.file.classes
        count, side = len(stack.positions), self._side(stack)
        if workers is None or (count == 1 and side is None):
            tables = [_measure_whole(classes, images, 0, progress)]
        elif side is None:
            tables = workers.map(partial(_measure_whole, classes, images), range(count), progress)
        else:
            tables = [
                measure_in_tiles(classes, images, number, names, side, workers, share)
                for number, share in in_turn(range(count), progress)
            ]
        about = stack.calibration
        if made_with := classes.file.record.get("settings"):
            about |= {"segmented_with": json.dumps(made_with, ensure_ascii=False)}
        rows = []
        for number, table in enumerate(tables):
            if not (names or has_image) and len(table) > _MOST_UNNAMED:
                raise ValueError(
                    f"It has {len(table)} values, so it looks like an image and not like its "
                    "segmentation. Give its labels too, or a library to segment it with."
                )
            shown = with_units(table, about["unit"], len(stack.shape))
            rows += [stack.place(number) | row | about for row in shown.to_dict("records")]
        return rows


def _measure_whole(classes: Stack, images: Stack | None, number: int, progress: Progress) -> Any:
    with reserve_memory(BYTES_PER_PIXEL * math.prod(classes.shape)):
        return measure_classes(
            classes.labels(number),
            images.read(number) if images else None,
            names=classes.file.classes,
            spacing=classes.spacing,
            progress=progress,
        )


def _staleness(image: Path, labels: ImageFile) -> tuple[str, ...]:
    if "content" in labels.record and labels.record["content"] != content_digest(image):
        return (f"{image} has changed since {labels.path} was made of it.",)
    return ()
