"""One table of measurements for many images."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._core.progress import Progress, in_turn, portion, silent
from ..io.folders import Inputs, PathLike, gather_images
from ..io.image_file import ImageFile
from ..io.reading import open_image, open_labels, read_pixel_size, read_record
from ..io.stacks import EVERY_PLANE, Reading, Stack
from ..measurement import ObjectOptions, measure_classes, over_time, with_units
from ..measurement.placement import tile_margin
from .objects import ObjectRows
from .pairing import check_pair, pair
from .recipe import Recipe
from .records import content_digest, digest, settings_of
from .report import Outcome, Report
from .running import LOCAL, Workers, over_files, reserve_memory
from .segmenting import without_outputs
from .tables import Journal
from .tiled_measuring import BYTES_PER_PIXEL, measure_in_tiles
from .tiles import tile_side

_MOST_UNNAMED = 32  # more values than this are an image's grey levels, not classes


def measure_files(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    labels: PathLike | None = None,
    objects: ObjectOptions | None = None,
    class_name: str | None = None,
    each: bool = False,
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
        A folder with each image's segmentation, or the one image's, or the name of a label image
        that OME-Zarr images hold. What a segmentation left out is left out of its measurements.
    objects : ObjectOptions, optional
        Measure these objects, grains or lamellae, and not the classes. A row then has an image's
        statistics. Particles, and grains by tone, need no segmentation.
    class_name : str, optional
        The objects' class by its name, in place of the label that `objects` has.
    each : bool, optional
        Write a row for each object or grain instead.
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
    paired = pair(listing.images, Path(labels)) if labels is not None else None
    settings = recipe.settings(reading) if recipe else settings_of(reading, tile_size=tile_size)
    wanted = ObjectRows(objects, class_name, each) if objects else None
    if wanted is None and (class_name is not None or each):
        raise ValueError("class_name and each are for objects. Say which, with objects=.")
    settings |= {"objects": asdict(wanted)} if wanted else {}
    unit = common_unit([*listing.images, *filter(None, paired or ())], reading)
    tasks = list(zip(listing.images, paired or [None] * len(listing.images), strict=True))
    with Journal.open(out, listing.images, settings | {"unit": unit or "px"}, progress) as journal:
        job = _Job(recipe, paired is not None, reading, unit, tile_size, journal, wanted)
        outcomes = over_files(job.run, tasks, workers, progress)
        columns = ["count"] if wanted else ["label", "class", "area_fraction", "count"]
        return journal.finish(listing, outcomes, columns)


def common_unit(paths: list[Path], reading: Reading) -> str | None:
    """Return the unit of a table: that of the first image which has a pixel size."""
    sizes = (read_pixel_size(path, reading.series) for path in paths)
    size = reading.pixel_size or next(filter(None, sizes), None)
    return size.unit if size else None


@dataclass(frozen=True)
class _Job:
    recipe: Recipe | None
    is_paired: bool
    reading: Reading
    unit: str | None
    tile_size: int | None
    journal: Journal
    objects: ObjectRows | None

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
        stack = self._open(path, labels)
        is_whole = len(stack.positions) == 1 and self._side(stack) is None
        if workers is None and not (is_whole and (not self.recipe or self.recipe.is_whole(stack))):
            return None
        if self.recipe is None:
            classes = stack.with_labels(labels) if labels else replace(stack, channel=None)
            notes = check_pair(path, classes.file, self.reading) if labels else ()
            rows = self._rows(stack, classes, self._is_image(labels), workers, progress)
            return Outcome(rows, notes=(*notes, *stack.notes))
        with self._scratch(path) as folder:
            result = self.recipe.segment(
                replace(stack, unit=self.recipe.unit or stack.file.unit),
                folder,
                workers,
                portion(progress, 0, 0.6),
            )
            axes = stack.file.axes[-result.labels.ndim :]
            record = {"classes": result.classes}
            classes = stack.alongside(ImageFile(path, result.labels, axes, record=record))
            rows = self._rows(stack, classes, True, workers, portion(progress, 0.6, 1))
        return Outcome(rows, notes=(*result.notes, *stack.notes))

    def _open(self, path: Path, labels: Path | None) -> Stack:
        if self.recipe:
            return self.reading.open(path, self.unit)
        record = read_record(labels or path)
        file = (
            open_image(path, self.reading.series) if self._is_image(labels) else open_labels(path)
        )
        if labels and (size := read_pixel_size(labels)) and (record or not file.unit):
            file = replace(file, pixel_size=size)  # it may have been typed for the segmentation
        stack = self.reading.as_segmented(file, record, self.unit)
        if stack.recorded is not None and "mask" in record["settings"]:
            if record["settings"].get("leave_unknown"):
                raise ValueError("Its labels' 0 is both unknown and masked. Give the --mask again.")
            stack = replace(stack, mask=stack.with_labels(labels or path))  # 0 where masked
        return stack if self._is_image(labels) else replace(stack, is_searched=False)

    def _is_image(self, labels: Path | None) -> bool:
        """Tell whether an input with these `labels` is an image, and not itself a segmentation."""
        return labels is not None or bool(self.objects and self.objects.needs_no_labels)

    def _side(self, stack: Stack) -> int | None:
        return tile_side(stack, self.tile_size, tile_margin(stack.spacing))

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
        whole = partial(self.objects.whole if self.objects else _measure_whole, classes, images)
        if workers is None or (count == 1 and side is None):
            tables = [whole(0, progress)]
        elif side is None:
            tables = workers.map(whole, range(count), progress)
        else:
            tiled = self.objects.in_tiles if self.objects else measure_in_tiles
            tables = [
                tiled(classes, images, number, names, side, workers, share)
                for number, share in in_turn(range(count), progress)
            ]
        about = stack.calibration
        if made_with := classes.file.record.get("settings"):
            about |= {"segmented_with": json.dumps(made_with, ensure_ascii=False)}
        most = max(map(len, tables))
        if not (classes.file.is_labels or has_image or self.objects) and most > _MOST_UNNAMED:
            raise ValueError(
                f"It has {most} values, so it looks like an image and not like its "
                "segmentation. Give its labels too, or a library to segment it with."
            )
        places = [stack.place(number) for number in range(count)]
        table = pd.concat(
            [
                own.assign(**place)[[*place, *own]]
                for own, place in zip(tables, places, strict=True)
            ],
            ignore_index=True,
        )
        if "t" in table:
            step = stack.file.time_step
            table = over_time(table, step, stack.file.origin.get("T", 0.0))
        numbers = [number for number, own in enumerate(tables) for _ in range(len(own))]
        rows = with_units(table, about["unit"], len(stack.shape)).to_dict("records")
        abouts = [stack.about(number) | about for number in range(count)]
        return [row | abouts[number] for number, row in zip(numbers, rows, strict=True)]


def _measure_whole(classes: Stack, images: Stack | None, number: int, progress: Progress) -> Any:
    with reserve_memory(BYTES_PER_PIXEL * math.prod(classes.shape)):
        return measure_classes(
            classes.labels(number),
            images.read(number) if images else None,
            names=classes.file.classes,
            mask=None if images else classes.read(number).valid,
            spacing=classes.spacing,
            progress=progress,
        )
