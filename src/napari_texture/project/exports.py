"""Saving a project's figures and label images singly."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd
from matplotlib.figure import Figure

from .._core.progress import Progress, in_turn, portion, silent
from ..batch.outputs import source_name
from ..batch.report import Outcome, Report, attempt
from ..batch.running import Workers
from ..io.left_out import as_record
from ..io.reading import read_record
from ..io.writing import write_labels
from . import figures, sources, tables
from .document import Which
from .manifest import Entry, Summary
from .pictures import ScaleBar, outlined
from .review import Review


def chart(project: Review, images: pd.DataFrame, groups: pd.DataFrame) -> Figure:
    """Return the figure that compares the groups."""
    if groups.empty:
        raise ValueError("No image has a result yet, so there is nothing to show.")
    if project.task == "classify":
        return figures.count_chart(groups, project.colours)
    return figures.fraction_chart(images, groups, project.colours)


def legend(project: Review, summary: Summary) -> dict[str, str]:
    """Return the colour of each class of a result, by its name and its share."""
    names, colours, is_whole = project.classes, project.colours, project.task == "classify"
    return {
        names[label] if is_whole else f"{names[label]} {share:.1%}": colours[label]
        for label, share in summary.fractions.items()
        if label
    }


def save_figure(project: Review, path: Path, image: Which | None, progress: Progress) -> None:
    """Save an image's figure, or with none the chart."""
    figures.check_format(path.suffix)
    check_harmless(project, [path])
    if image is None:
        images = tables.image_table(project, project.update(progress=progress))
        figure = chart(project, images, tables.group_table(project, images))
    else:
        figure = _image_figure(project, project[image], progress)
    figures.save(figure, path)


def save_figures(project: Review, folder: Path, suffix: str, progress: Progress) -> Report:
    """Save the chart and each image's figure in a folder."""
    suffix = f".{figures.check_format(suffix)}"
    targets = _targets(project, folder, f"-outlines{suffix}")
    save_figure(project, folder / f"groups{suffix}", None, portion(progress, 0, 0.5))

    def write(_: Path, entry: Entry, path: Path) -> Outcome:
        figures.save(_image_figure(project, entry, silent), path)
        return Outcome()

    report = Report()
    for (entry, path), _ in in_turn(targets, portion(progress, 0.5, 1)):
        report.count([attempt(write, Path(entry.name), entry, path)])
    return report


def save_labels(project: Review, folder: Path, workers: Workers, progress: Progress) -> Report:
    """Write each image's labels to a folder."""
    if project.task == "classify":
        raise ValueError("This project classifies whole images, so it has no label images.")
    targets = _targets(project, folder, "-labels.tif")
    for _, path in targets:
        if path.exists() and not read_record(path):
            raise FileExistsError(f"{path} exists, and is no segmentation. Choose another folder.")
    project.update(workers=workers, progress=portion(progress, 0, 0.8))

    def write(_: Path, entry: Entry, path: Path) -> Outcome:
        result, stack = (
            project.result(entry),
            sources.open_stack(project.path, project.manifest, entry, None),
        )
        settings = {"napari-texture": result.summary.version, **result.summary.options.model_dump()}
        left = stack.specimen()
        if entry.left_out:  # as with a mask, the labels are 0 there
            settings["mask"], left = entry.left_out, replace(left, left_out=("mask",))
        record = {
            "source": source_name(stack.file.path, folder),
            "content": entry.content,
            "settings": settings | ({} if entry.plane is None else {"plane": entry.plane}),
            "classes": project.classes,
            "colours": project.colours,
            "left_out": as_record({(): left}),
        }
        write_labels(path, result.labels, stack.file, record)
        return Outcome()

    report = Report()
    for (entry, path), _ in in_turn(targets, portion(progress, 0.8, 1)):
        report.count([attempt(write, Path(entry.name), entry, path)])
    return report


def check_harmless(project: Review, paths: Iterable[Path]) -> None:
    """Refuse to write over any of the project's images."""
    own = {path.resolve() for entry in project for path in sources.candidates(project.path, entry)}
    for path in paths:
        if path.resolve() in own:
            raise ValueError(f"{path} is one of the project's images. Choose another name.")


def _image_figure(project: Review, entry: Entry, progress: Progress) -> Figure:
    result, side = project.result(entry, progress=progress), round(figures.WIDTH * figures.DPI)
    picture = outlined(project.image(entry), result.labels, project.colours, side)
    bar = ScaleBar.of(entry.shape[1], project.manifest.size_of(entry))
    return figures.image_figure(picture, legend(project, result.summary), bar)


def _targets(project: Review, folder: Path, ending: str) -> list[tuple[Entry, Path]]:
    """Return a file of its own in `folder` for each image, on any system."""
    targets: dict[str, tuple[Entry, Path]] = {}
    for entry in project.manifest.included:
        stem = entry.name.replace(PurePosixPath(entry.path).suffix, "")
        stem = re.sub(r"[^\w.-]+", "_", stem).strip("._")[-100:]
        if stem.casefold() in targets:
            stem = f"{stem}-{entry.id[:8]}"
        targets[stem.casefold()] = entry, folder / f"{stem}{ending}"
    check_harmless(project, [path for _, path in targets.values()])
    folder.mkdir(parents=True, exist_ok=True)
    return list(targets.values())
