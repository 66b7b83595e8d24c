"""A project's numbers: for each image, for each group, and for each checked point."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..batch.report import Report
from ..measurement.headers import header
from ..measurement.uncertainty import mean_interval
from .manifest import Entry
from .review import UNKNOWN, Review


def class_names(project: Review) -> dict[int, str]:
    """Return the names of the classes that anything has, with 0 last if a result has it."""
    summaries = filter(None, map(project.summary, project.manifest.included))
    used = project.manifest.used_labels.union(*(summary.counts for summary in summaries))
    names = project.classes | {0: UNKNOWN}
    return {label: name for label, name in names.items() if label in used}


def image_table(project: Review, updated: Report) -> pd.DataFrame:
    """Return the table that `Project.table` describes, after the update that gave this report."""
    problems = {failure.path.as_posix(): failure.cause for failure in updated.failures}
    names, unit, rows = class_names(project), project.unit, []
    for entry in project.manifest.included:
        about: dict[str, Any] = {"image": entry.name, "group": project.group(entry)}
        summary, problem = project.summary(entry), problems.get(entry.name)
        if summary is None or (problem and not entry.accepted):
            rows.append(about | {"status": "failed", "problem": problem})
            continue
        doubt = project.doubt(entry)
        about |= {"status": project.status(entry), "doubt": doubt and round(doubt.amount, 3)}
        fractions, (pixel, area) = summary.fractions, _pixel_area(project, entry, unit)
        for label in summary.counts if project.task == "classify" else names:
            row = about | {"label": label, "class": names[label], "problem": problem}
            if project.task == "segment":
                row["area_fraction"] = fractions.get(label, 0.0)
                row[area] = pixel * summary.counts.get(label, 0)
            rows.append(row)
    first = ["image", "group", "status", "doubt", "label", "class"]
    first += ["area_fraction"] * (project.task == "segment")
    table = pd.DataFrame(rows)
    columns = dict.fromkeys([*first, *(name for name in table if name != "problem"), "problem"])
    return table.reindex(columns=list(columns)).astype({"label": "Int64"})


def group_table(project: Review, images: pd.DataFrame) -> pd.DataFrame:
    """Return the table that `Project.group_table` describes, from that of the images."""
    names, rows = class_names(project), []
    for group, own in images.dropna(subset="label").groupby("group", sort=False):
        check = project.saved_check(group)
        verified = check.fractions(names) if check and check.n_answered else None
        for label in dict.fromkeys([*names, *(() if verified is None else verified.index)]):
            row: dict[str, Any] = {"group": group, "label": label}
            row["class"], mine = names.get(label, UNKNOWN), own[own["label"] == label]
            if project.task == "classify":
                rows.append(row | {"count": len(mine), "share": len(mine) / len(own)})
                continue
            fields = own["image"].nunique()
            mean, deviation, *ends = mean_interval(
                mine["area_fraction"] if len(mine) else [0] * fields
            )
            low, high = np.clip(ends, 0, 1)
            row |= {
                "fields": fields,
                "mean": mean,
                "deviation": deviation,
                "low": low,
                "high": high,
            }
            if check and verified is not None:
                keys = "points", "verified", "verified_low", "verified_high"
                row |= dict(zip(keys, (check.n_answered, *verified.loc[label]), strict=True))
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.astype({"points": "Int64"}) if "points" in table else table


def point_table(project: Review) -> pd.DataFrame:
    """Return a row for each point that was asked, from which the fractions can be worked out."""
    names, parts = project.classes | {0: UNKNOWN}, []
    for group in project.groups:
        if (check := project.saved_check(group)) and check.answers:
            sample, asked = check.sample, slice(len(check.answers))
            strata = sample.strata[asked]
            columns = {
                "group": group,
                "image": [check.entries[number].name for number in sample.images[asked]],
                "row": sample.positions[asked, 0],
                "column": sample.positions[asked, 1],
                "stratum": strata,
                "stratum_share": sample.areas[strata] / sample.areas.sum(),
                "segmented_as": [names.get(label, label) for label in sample.labels[strata]],
                "answer": [None if label is None else names[label] for label in check.answers],
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _pixel_area(project: Review, entry: Entry, unit: str | None) -> tuple[float, str]:
    """Return the area of one pixel, and the header of the column for it."""
    size = project.manifest.size_of(entry)
    if size is None or unit is None:
        return 1, header("area", None, 2)
    return math.prod(size.to(unit).sizes[axis] for axis in "YX"), header("area", unit, 2)
