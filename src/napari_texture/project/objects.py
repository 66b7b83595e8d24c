"""The objects, grains or lamellae of a project's images, pooled by group for the report."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..measurement import ObjectOptions, statistics_with_units
from ..measurement.headers import header
from .document import Document

_METHODS = {
    "objects": "were separated where they touch; those cut by the border were left out, and the "
    "rest weighted by the correction of Miles and Lantuéjoul",
    "grains": "were sized by the intercept and planimetric procedures of ASTM E112",
    "lamellae": "were measured for their spacing and local thickness",
}


def pooled_table(project: Document, options: ObjectOptions, found: Mapping[str, Any]) -> Any:
    """Return each group's statistics from what was `found`, by the images' names.

    The images that have no pixel size are pooled apart from those that have one.
    """
    pools, unit = defaultdict(list), project.unit
    for entry in project:
        if entry.name in found:
            own = unit if project.manifest.size_of(entry) else None
            pools[project.group(entry), own].append(found[entry.name])
    parts = []
    for (group, own), fields in pools.items():
        parts.append(statistics_with_units(options.pool(fields, own), own))
        parts[-1].insert(0, "group", group)
        parts[-1].insert(1, "fields", len(fields))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def title(project: Document, options: ObjectOptions) -> str:
    """Return what is measured, such as "Objects of carbide" or "Bright objects"."""
    if isinstance(options.source, str):
        words = "grains, by tone" if options.source == "tone" else f"{options.source} objects"
        return words.capitalize()
    link = "within boundaries of" if options.kind == "grains" else "of"
    return f"{options.kind.capitalize()} {link} {project.classes[options.source]}"


def method(project: Document, options: ObjectOptions) -> str:
    """Return the sentences for the methods paragraph."""
    settings = [f"splitting {options.splitting:g}"] * bool(options.splitting)
    for name, ends in options.limits.items():
        spans = zip(("from", "up to"), ends, strict=True)
        limit = " ".join(f"{word} {end:.4g}" for word, end in spans if end is not None)
        settings += [f"{header(name, project.unit, 2).replace('_', ' ')} {limit}"] * bool(limit)
    used = f" ({'; '.join(settings)})" if settings else ""
    own = filter(None, map(project.object_options, project.manifest.included))
    edits = sum(len(each.edits) for each in own)
    by_hand = f" Corrections by hand: {edits}." * bool(edits)
    return f"{title(project, options)}{used} {_METHODS[options.kind]}.{by_hand}"
