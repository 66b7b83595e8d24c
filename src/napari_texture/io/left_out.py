"""Crops, and what was left out of an image, as commands take them and outputs record them."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from .._core.inputs import Window
from .._core.specimen import Specimen

Position = tuple[int, ...]

_CROP = re.compile(r"\s*,\s*".join([r"(-?[0-9]{1,12})?\s*:\s*(-?[0-9]{1,12})?"] * 2))


def parse_crop(text: str) -> Window:
    """Read the rows and the columns of a crop, each written as in Python.

    Examples
    --------
    >>> parse_crop(":-60, 100:900")
    (slice(None, -60, None), slice(100, 900, None))
    """
    if not (match := _CROP.fullmatch(text.strip())):
        raise ValueError(
            f"{text!r} is not a crop. Write rows, then columns, as TOP:BOTTOM,LEFT:RIGHT in "
            "pixels: 0:884,100:900, or :-60,: for all but the last 60 rows."
        )
    top, bottom, left, right = (None if end is None else int(end) for end in match.groups())
    return slice(top, bottom), slice(left, right)


def crop_text(box: Window) -> str:
    """Return what `parse_crop` reads as `box`."""
    return ",".join(":".join("" if n is None else str(n) for n in (s.start, s.stop)) for s in box)


def crop_box(crop: Window | None, shape: tuple[int, ...]) -> Window:
    """Return the rows and columns, counted from 0, that `crop` keeps of an image."""
    spans = zip(crop or (slice(None),) * 2, shape[-2:], strict=True)
    box = tuple(slice(*span.indices(length)[:2]) for span, length in spans)
    if any(span.start >= span.stop for span in box):
        raise ValueError(
            f"The crop {crop_text(crop or ())} keeps none of its "
            f"{shape[-2]} rows and {shape[-1]} columns."
        )
    return box


class _Entry(BaseModel):
    at: tuple[int, ...]
    what: tuple[str, ...]
    region: str
    overlays: tuple[str, ...]


def as_record(specimens: dict[Position, Specimen]) -> list[dict[str, Any]]:
    """Return what was left out of each image as plain JSON: one entry if that is all the same."""
    first, *others = specimens.values()
    if all(other == first for other in others):
        specimens = {(): first}
    return [
        _Entry(
            at=position,
            what=specimen.left_out,
            region=crop_text(specimen.box),
            overlays=tuple(map(crop_text, specimen.overlays)),
        ).model_dump(mode="json")
        for position, specimen in specimens.items()
    ]


def from_record(entries: Any, position: Position, shape: tuple[int, ...]) -> Specimen:
    """Return the specimen that `as_record` noted for the image at `position`."""
    try:
        for entry in map(_Entry.model_validate, entries):
            if all(noted == at for noted, at in zip(entry.at, position, strict=False)):
                box, *overlays = (
                    crop_box(parse_crop(text), shape) for text in (entry.region, *entry.overlays)
                )
                return Specimen(shape, box, tuple(overlays), entry.what)
    except (TypeError, ValidationError):
        pass
    raise ValueError("The labels' record of what was left out is damaged. Segment the image again.")


def notes_on(specimens: Iterable[Specimen]) -> tuple[str, ...]:
    """Return a sentence for each kind of thing that was left out unasked."""
    kinds = dict.fromkeys(kind for specimen in specimens for kind in specimen.left_out)
    return tuple(
        f"A {kind} was found and left out; the outputs say where (--keep-all keeps every pixel)."
        for kind in kinds
        if kind not in ("crop", "mask")
    )
