"""All that a project knows but its arrays, as docs/project-format.md defines it.

Nothing here changes: an edit makes a new manifest, so running work is never disturbed.
"""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from .._core.units import PixelSize
from ..io.folders import printable
from ..measurement import ObjectOptions

MOST_LABEL = 255

Task = Literal["segment", "classify"]
Label = Annotated[int, Field(ge=1, le=MOST_LABEL)]
Answer = Annotated[int, Field(ge=0, le=MOST_LABEL)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Factor = Annotated[float, Field(ge=0.01, le=100)]
Objects = Annotated[dict[str, Any], AfterValidator(lambda d: ObjectOptions.from_json(d).to_json())]
SizeText = Annotated[str, AfterValidator(lambda text: str(PixelSize.parse(text)))]


def group_pattern(pattern: str) -> re.Pattern[str]:
    """Return the regular expression for a pattern of file names, such as ``{group}_*``.

    Examples
    --------
    >>> group_pattern("*-{group}_*").fullmatch("steel-800C_field_2.tif")[1]
    '800C'
    """
    if pattern.count("{group}") != 1:
        raise ValueError(
            f"The pattern {pattern!r} must have {{group}} once, where the group's name stands, "
            "and * for any other text: {group}_* for annealed_03.tif."
        )
    parts = {"{group}": "(.+?)", "*": ".*?", "?": "."}
    pieces = re.split(r"(\{group\}|\*|\?)", re.sub(r"\*+", "*", pattern))
    body = "".join(parts.get(piece) or re.escape(piece) for piece in pieces)
    return re.compile(rf"{body}(?:\.ome)?(?:\.\w+)?", re.IGNORECASE)


def is_alike(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Tell whether two options are for the same objects, so that the edits of one serve both."""
    return all(first[name] == second[name] for name in ("kind", "source"))


class Record(BaseModel):
    """Checked, frozen, plain data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def changed(self, **fields: Any) -> Self:
        """Return a copy with other values, which are checked."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | fields
        )


class ClassEntry(Record):
    """A class's name and colour."""

    name: Annotated[str, Field(min_length=1)]
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]


class Options(Record):
    """The options of `segment` that a project keeps."""

    smoothness: Factor | dict[Label, Factor] = 1.0
    texture_size: Factor = 1.0
    leave_unknown: bool = False


class Summary(Record):
    """What the list and the tables need of a result.

    Attributes
    ----------
    key : str
        A digest of all that the result was made from.
    counts : dict
        The pixels of each label, where 0 is unknown. A classified image counts as one.
    doubt : float
        What the result gives by itself; `Project.doubt` also compares it with others.
    reasons : tuple of str
        Why to look at it: "unsure" or "unlike the examples".
    version, options
        What made it.
    """

    key: Digest
    counts: dict[Answer, NonNegativeInt]
    doubt: Annotated[float, Field(ge=0)]
    reasons: tuple[str, ...] = ()
    version: str
    options: Options

    @property
    def fractions(self) -> dict[int, float]:
        """Each label's share of the pixels that count."""
        total = sum(self.counts.values())
        return {label: count / total for label, count in self.counts.items() if count}


class Accepted(Record):
    """A frozen result, and the file of its arrays if it has any."""

    summary: Summary
    arrays: Digest | None


class Entry(Record):
    """One image of a project: a file, or a plane of one.

    It is a snapshot. `Project` finds the image by it, and `project[entry]` is its present state.

    Attributes
    ----------
    name : str
        What the project calls it. No two images share one.
    excluded : bool
        Whether it is left out of the learning, the tables and the report.
    """

    id: Digest
    name: str
    path: str
    absolute_path: str
    plane: NonNegativeInt | None = None
    content: Digest
    stamp: tuple[int, ...] = ()
    shape: tuple[PositiveInt, PositiveInt]
    pixel_size: SizeText | None = None
    folder: str
    group: str | None = None
    excluded: bool = False
    strokes: Digest | None = None
    painted: tuple[Label, ...] = ()
    left_out: Digest | None = None
    accepted: Accepted | None = None
    objects: tuple[Objects, ...] = ()


class LibraryEntry(Record):
    """The project's copy of a library, and the label of each of its classes."""

    file: Digest
    labels: dict[str, Label]


class CheckEntry(Record):
    """A point check: its images as they were, the file of its points, and the answers."""

    images: tuple[Digest, ...]
    area: Digest
    results: Digest
    sample: Digest
    answers: tuple[Answer | None, ...] = ()


class Manifest(Record):
    """The contents of project.json."""

    task: Task = "segment"
    classes: dict[Label, ClassEntry] = Field(default_factory=dict)
    options: Options = Options()
    pixel_size: SizeText | None = None
    pattern: str | None = None
    library: LibraryEntry | None = None
    images: tuple[Entry, ...] = ()
    checks: tuple[CheckEntry, ...] = ()
    current: Digest | None = None
    objects: Objects | None = None

    @cached_property
    def by_id(self) -> dict[str, Entry]:
        """The images by their ids."""
        return {entry.id: entry for entry in self.images}

    @property
    def included(self) -> list[Entry]:
        """The images that are not excluded."""
        return [entry for entry in self.images if not entry.excluded]

    @property
    def used_labels(self) -> set[int]:
        """The classes that strokes, accepted results, answers or the library have."""
        used = set(self.library.labels.values()) if self.library else set()
        for entry in self.images:
            used.update(entry.painted, entry.accepted.summary.counts if entry.accepted else ())
        used.update(label for check in self.checks for label in check.answers if label)
        if self.objects and not isinstance(self.objects["source"], str):
            used.add(self.objects["source"])
        return used - {0}

    @property
    def files(self) -> set[str]:
        """The digests of the files that it refers to."""
        found: list[Any] = [self.library and self.library.file, *(c.sample for c in self.checks)]
        for entry in self.images:
            found += entry.strokes, entry.left_out, entry.accepted and entry.accepted.arrays
        return set(filter(None, found))

    def size_of(self, entry: Entry) -> PixelSize | None:
        """Return an image's pixel size: its file's, or else the project's."""
        text = entry.pixel_size or self.pixel_size
        return PixelSize.parse(text) if text else None

    def objects_of(self, entry: Entry) -> ObjectOptions | None:
        """Return which objects are measured, with the edits that an image has for those."""
        if self.objects is None:
            return None
        own = [each["edits"] for each in entry.objects if is_alike(each, self.objects)]
        return ObjectOptions.from_json(self.objects | {"edits": own[0] if own else ()})

    def group_of(self, entry: Entry) -> str:
        """Return the group that an image was given, or that its name gives, or else its folder."""
        if entry.group is not None:
            return entry.group
        pattern = self.pattern and group_pattern(self.pattern)
        match = pattern and pattern.fullmatch(printable(Path(entry.path).name))
        return match[1] if match else entry.folder

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.by_id) == len({entry.name for entry in self.images}) == len(self.images):
            raise ValueError("two images have one id or name")
        if self.pattern:
            group_pattern(self.pattern)
        if len({each.name for each in self.classes.values()}) < len(self.classes):
            raise ValueError("two classes have one name")
        if unnamed := self.used_labels - self.classes.keys():
            raise ValueError(f"the label {min(unnamed)} is in use, but is no class")
        return self
