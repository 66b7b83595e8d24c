"""Segmenting many files, or one huge one, into a folder."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.progress import Progress, portion, silent
from ..io.folders import Inputs, Listing, PathLike, gather_images
from ..io.left_out import as_record
from ..io.ome_zarr import check_zarr_axes
from ..io.reading import Holding, open_image, read_record
from ..io.stacks import EVERY_PLANE, Reading
from ..io.writing import with_channel_axis, write_labels, write_probabilities
from .outputs import OUTPUT_SUFFIXES, assign_outputs, claimed, claimed_probabilities, source_name
from .recipe import Recipe
from .records import content_digest, digest
from .report import Outcome, Report
from .running import LOCAL, Workers, over_files


def segment_files(
    inputs: Inputs,
    out: PathLike,
    *,
    file_format: str = "tiff",
    probabilities: bool = False,
    reading: Reading = EVERY_PLANE,
    workers: Workers = LOCAL,
    progress: Progress = silent,
    **how: Any,
) -> Report:
    """Segment images, and write each one's labels to ``out/<stem>.tif``.

    An output is whole or absent, and carries its class names, settings and pixel size. One that
    was made from the same image with the same library and settings is not made again. A file
    that cannot be used is among the report's failures, and the rest go on.

    Parameters
    ----------
    inputs : path-like or iterable of path-like
        Files, folders or wildcards.
    out : path-like
        The folder for the outputs. Where a name is taken, a longer one is used.
    file_format : {"tiff", "zarr"}, optional
        OME-TIFF, which is tiled if it is large, or OME-Zarr.
    probabilities : bool, optional
        Also write ``out/<stem>-probabilities.tif``, with a channel for each class. Once there,
        they are made again whenever the labels are.
    reading : Reading, optional
        The plane, channel and pixel size, and whether stacks are volumes.
    workers : Workers, optional
        The threads or the cluster.
    progress : callable, optional
        Called with the fraction done.
    **how
        ``library``, ``n_regions`` and the other options of `segment`; ``strokes``, a label image's
        path; ``tile_size``; and ``class_smoothness``, a factor for some classes by name or label.
    """
    recipe = Recipe(**how)
    if file_format not in OUTPUT_SUFFIXES:
        raise ValueError(f"The format must be {' or '.join(OUTPUT_SUFFIXES)}, not {file_format!r}.")
    paths, strays = without_outputs(gather_images(inputs))
    recipe.check_count(len(paths))
    job = _Job(
        recipe, reading, recipe.settings(reading), OUTPUT_SUFFIXES[file_format], probabilities
    )
    Path(out).mkdir(parents=True, exist_ok=True)
    outputs = assign_outputs(paths, Path(out), OUTPUT_SUFFIXES[file_format], recipe.strokes)
    tasks = [(path, output.absolute()) for path, output in zip(paths, outputs, strict=True)]
    report = Report(strays=strays)
    outcomes = over_files(job.run, tasks, workers, progress)
    report.count(outcomes)
    report.outputs = {
        path: Path(out, outcome.value)
        for path, outcome in zip(paths, outcomes, strict=True)
        if isinstance(outcome, Outcome)
    }
    report.notes += _longer_names(report.outputs)
    return report


def _longer_names(outputs: dict[Path, Path]) -> list[str]:
    """Return one note for all the outputs that are not called as their inputs are, if any."""
    longer = [
        f"{path} is segmented in {output.name}"
        for path, output in outputs.items()
        if not output.name.startswith(f"{path.stem.removesuffix('.ome')}.")
    ]
    if not longer:
        return []
    others = f", and likewise {len(longer) - 1:,} more" if longer[1:] else ""
    return [f"So that no two files share a name, {longer[0]}{others}."]


def without_outputs(listing: Listing) -> Listing:
    """Pass over earlier segmentations, which may well lie among their images."""
    images = [path for path in listing.images if not read_record(path)]
    if not images:
        raise ValueError("These are segmentations already. Give the images that they were made of.")
    return Listing(images, listing.strays + len(listing.images) - len(images))


@dataclass(frozen=True)
class _Job:
    recipe: Recipe
    reading: Reading
    settings: dict[str, Any]
    suffix: str
    probabilities: bool

    def run(
        self, path: Path, output: Path, workers: Workers | None, progress: Progress
    ) -> Outcome | None:
        with (
            claimed(path, output, self.suffix, self.recipe.strokes, progress) as labels,
            claimed_probabilities(
                path, labels, self.suffix, self.probabilities, progress
            ) as beside,
        ):
            return self._segment(path, labels, beside, workers, progress)

    def _segment(
        self,
        path: Path,
        output: Path,
        probabilities: Path | None,
        workers: Workers | None,
        progress: Progress,
    ) -> Outcome | None:
        record: dict[str, Any] = {
            "source": source_name(path, output.parent),
            "content": content_digest(path),
            "settings": self.settings,
        }
        if probabilities and is_done(probabilities, "probabilities", record):
            probabilities = None
        has_labels = is_done(output, "classes", record)
        if has_labels and not probabilities:
            return Outcome(output.name, is_new=False)
        stack = self.reading.open(path, self.recipe.unit)
        if self.suffix == OUTPUT_SUFFIXES["zarr"]:
            axes = stack.file.axes[-len(stack.result_shape) :]
            check_zarr_axes(with_channel_axis(axes) if probabilities else axes)
        if workers is None and not self.recipe.is_whole(stack):
            return None
        unfinished = output.with_name(f".{output.name}.unfinished")
        folder, share = unfinished / digest(record), portion(progress, 0, 0.97)
        result = self.recipe.segment(stack, folder, workers, share, bool(probabilities))
        record["left_out"] = as_record(stack.specimens)
        if probabilities:
            values = stack.uncrop(result.probabilities)
            write_probabilities(probabilities, values, result.channels, stack.file, record)
        if not has_labels:
            record["classes"] = result.classes
            write_labels(output, stack.uncrop(result.labels), stack.file, record)
        shutil.rmtree(unfinished, ignore_errors=True)
        return Outcome(output.name, notes=(*result.notes, *stack.notes))


def is_done(output: Path, holding: Holding, record: dict[str, Any]) -> bool:
    """Tell whether an output is whole, and was made as `record` says."""
    if not record.items() <= read_record(output, holding).items():
        return False
    try:
        open_image(output)
    except ValueError:  # cut by something else, such as a copy
        return False
    return True
