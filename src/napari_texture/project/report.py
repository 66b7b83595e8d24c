"""The report: one HTML file that needs nothing else, and the CSV files beside it."""

from base64 import b64encode
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from .._core.atomic import atomic_path
from .._core.progress import Progress, portion
from .._core.spreadsheet import write_csv
from ..batch.report import Failure, Outcome, Report, attempt, counted
from ..batch.running import Workers
from ..measurement import measure_classes, with_units
from . import exports, figures, objects, tables
from .learning import VERSION
from .manifest import Entry, Manifest
from .methods import methods
from .pictures import UNKNOWN_COLOUR, ScaleBar, jpeg, outlined
from .results import cached_result, frozen_result
from .review import Review
from .sources import read_image, read_strokes

_SIDES = {60: 900, 300: 560}  # of the pictures, for up to so many images: a page must still open
_LEAST_SIDE = 280


class _Field(NamedTuple):
    """What the report needs of an image's pixels."""

    picture: bytes
    measurements: pd.DataFrame | None = None
    objects: Any = None
    object_rows: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Job:
    """Draws and measures one image, on any worker."""

    folder: Path
    manifest: Manifest
    keys: dict[str, str]
    names: dict[int, str]
    unit: str | None
    side: int

    def run(self, entry: Entry, progress: Progress) -> Outcome | Failure:
        return attempt(partial(self._field, entry, progress), Path(entry.name))

    def _field(self, entry: Entry, progress: Progress, _: Path) -> Outcome:
        result = frozen_result(self.folder, entry) or cached_result(self.folder, entry)
        if result is None or result.summary.key != self.keys[entry.id]:
            raise ValueError("Its result changed while the report was written. Write it again.")
        image = read_image(self.folder, self.manifest, entry, self.unit)
        colours = {label: each.colour for label, each in self.manifest.classes.items()}
        picture = jpeg(outlined(image, result.labels, colours, self.side))
        field, unit = _Field(picture), self.unit if image.pixel_size else None
        if result.labels is not None:
            table = measure_classes(result.labels, image, names=self.names, progress=progress)
            field = field._replace(measurements=with_units(table, unit))
        if options := self.manifest.objects_of(entry):
            strokes = read_strokes(self.folder, entry)
            found = options.find(
                image, result.labels, scribbles=strokes, unit=unit
            ).without_images()
            field = field._replace(objects=found, object_rows=with_units(found.table, unit))
        return Outcome(field)


def write_report(project: Review, path: Path, workers: Workers, progress: Progress) -> Report:
    """Bring the results up to date, and write the page and its tables."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report needs a file that ends in .html, not {path}.")
    updated = project.update(workers=workers, progress=portion(progress, 0, 0.7))
    images = tables.image_table(project, updated)
    groups = tables.group_table(project, images)
    if groups.empty and updated.failures:
        raise ValueError(f"No image has a result. {updated.failures[0].cause}")
    chart = figures.inline_svg(exports.chart(project, images, groups))

    reported = set(images.dropna(subset="label")["image"])
    entries = [e for own in project.groups.values() for e in own if e.name in reported]
    summaries: dict[str, Any] = {entry.id: project.summary(entry) for entry in entries}
    job = _Job(
        project.path,
        project.manifest,
        {id: summary.key for id, summary in summaries.items()},
        {label: name for label, name in tables.class_names(project).items() if label},
        project.unit,
        next((side for most, side in _SIDES.items() if len(entries) <= most), _LEAST_SIDE),
    )
    outcomes = workers.map(job.run, entries, portion(progress, 0.7, 1))
    report, named = Report(table=groups), {failure.path for failure in updated.failures}
    report.count(
        [*updated.failures, *(o for o in outcomes if getattr(o, "path", None) not in named)]
    )
    fields = {
        entry.id: outcome.value
        for entry, outcome in zip(entries, outcomes, strict=True)
        if isinstance(outcome, Outcome)
    }

    by_name = {entry.name: fields[entry.id] for entry in entries if entry.id in fields}
    options, pooled = project.object_options(entries[0]), pd.DataFrame()
    if options:
        found = {name: field.objects for name, field in by_name.items()}
        pooled = objects.pooled_table(project, options, found)
    sheets = {
        "groups": groups,
        "images": images,
        "measurements": _joined(project, {name: f.measurements for name, f in by_name.items()}),
        "objects": _joined(project, {name: f.object_rows for name, f in by_name.items()}),
        "object-statistics": pooled,
        "points": tables.point_table(project),
    }
    files = {name: path.with_name(f"{path.stem}-{name}.csv") for name in sheets}
    paragraph, references = methods(project, reported)
    page = _template().generate(
        title=project.path.stem,
        today=date.today().isoformat(),
        version=VERSION,
        is_whole=project.task == "classify",
        colours=project.colours | {0: UNKNOWN_COLOUR},
        chart=chart,
        groups=[_group(project, name, own) for name, own in groups.groupby("group", sort=False)],
        fields=[_card(project, e, summaries[e.id], fields.get(e.id)) for e in entries],
        objects_title=options and objects.title(project, options),
        objects=pooled.to_dict("records"),
        failures=report.failures,
        excluded=[entry.name for entry in project if entry.excluded],
        methods=paragraph,
        references=references,
        files=[files[name].name for name, sheet in sheets.items() if not sheet.empty],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.writelines(page)
        for name, sheet in sheets.items():
            if not sheet.empty or files[name].exists():  # or an earlier report's would pass for it
                write_csv(sheet, files[name])
    return report


def _joined(project: Review, parts: dict[str, pd.DataFrame | None]) -> pd.DataFrame:
    """Return the images' tables as one, with each row's image and group first."""
    found = {name: part for name, part in parts.items() if part is not None}
    if not found:
        return pd.DataFrame()
    table = pd.concat(found, names=["image", None]).reset_index("image")
    groups = {entry.name: project.group(entry) for entry in project}
    table.insert(1, "group", table["image"].map(groups))
    return table


def _group(project: Review, name: str, rows: pd.DataFrame) -> dict[str, Any]:
    check = project.saved_check(name)
    return {
        "name": name,
        "rows": rows.to_dict("records"),
        "check": check if check and check.n_answered else None,
        "retired": project.retired_answers(name),
    }


def _card(project: Review, entry: Entry, summary: Any, field: _Field | None) -> dict[str, Any]:
    return {
        "name": entry.name,
        "group": project.group(entry),
        "is_accepted": bool(entry.accepted),
        "reasons": project.reasons(entry),
        "legend": exports.legend(project, summary),
        "bar": ScaleBar.of(entry.shape[1], project.manifest.size_of(entry)),
        "picture": field and field.picture,
    }


def _figure(value: float) -> str:
    """Return a number to three digits, or whole if it has more."""
    if pd.isna(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _template() -> Any:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "\N{EN DASH}" if pd.isna(share) else f"{100 * share:.1f}",
        "base64": lambda contents: b64encode(contents).decode(),
        "counted": counted,
        "figure": _figure,
    }
    return environment.get_template("report.html")
