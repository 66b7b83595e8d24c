"""Which objects to measure, as one value that a widget, a command or a project keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.inputs import Image, check_labels
from .._core.progress import Progress, silent
from .._core.specimen import prepare_specimen
from .grains import GrainSize, grain_size, label_grains, with_grain_numbers
from .lamellae import local_thickness, measure_lamellae
from .object_edits import Edit, edit_objects
from .object_table import Field, object_rows, with_neighbours
from .objects import label_objects
from .sizes import POLARITIES, find_particles
from .statistics import estimates, mean_estimate, object_statistics

Kind = Literal["objects", "grains", "lamellae"]

LIMITED = (
    "equivalent_diameter",
    "circularity",
    "aspect_ratio",
    "area",
    "feret_diameter_max",
    "feret_diameter_min",
    "intensity_mean",
)
"""The columns by which objects can be filtered."""

_UNPAINTED = {"objects": POLARITIES, "grains": ("tone",), "lamellae": ()}
_COUNTS = ("count", "intersections")


class Measured(NamedTuple):
    """What `ObjectOptions` found in one image.

    Attributes
    ----------
    labels : ndarray or None
        The objects or grains that count.
    table : DataFrame
        Their rows, as from `measure_objects`. It is empty for lamellae.
    area : float
        Of the field.
    statistics : DataFrame
    unfiltered : DataFrame or None
        The rows of the objects within the limits and outside them.
    grain_size : GrainSize or None
    thickness : ndarray or None
        The local thickness of lamellae.
    """

    labels: NDArray[Any] | None
    table: pd.DataFrame
    area: float
    statistics: pd.DataFrame
    unfiltered: pd.DataFrame | None = None
    grain_size: GrainSize | None = None
    thickness: NDArray[np.float32] | None = None

    def without_images(self) -> "Measured":
        """Return what pooling needs, which takes little memory."""
        return Measured(None, self.table, self.area, self.statistics)


@dataclass(frozen=True)
class ObjectOptions:
    """Which objects, grains or lamellae to measure.

    Attributes
    ----------
    source : int or str
        The label of their class; for grains, of the boundaries' class. Without a segmentation,
        "bright" or "dark" for particles, and "tone" for grains.
    limits : mapping of str to (low, high)
        Objects count only within these ranges of their columns. None is no limit.
    edits : sequence of Edit
    kind : {"objects", "grains", "lamellae"}
    splitting : float
        As in `label_objects`.
    """

    source: int | str
    limits: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    edits: tuple[Edit, ...] = ()
    kind: Kind = "objects"
    splitting: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {get_args(Kind)}, not {self.kind!r}.")
        words = _UNPAINTED[self.kind]
        is_label = isinstance(self.source, int | np.integer) and self.source > 0
        if not is_label and self.source not in words:
            choices = " or ".join(["a class's label", *map(repr, words)])
            raise ValueError(f"The source of {self.kind} is {choices}, not {self.source!r}.")
        if self.limits and self.kind != "objects":
            raise ValueError(f"Only objects can be filtered, not {self.kind}.")
        limits = {}
        for name, (low, high) in self.limits.items():
            if name not in LIMITED:
                raise ValueError(f"Objects have no limit on {name!r}. Use {', '.join(LIMITED)}.")
            limits[name] = tuple(None if end is None else float(end) for end in (low, high))
            if not _bounds(low, high)[0] <= _bounds(low, high)[1]:
                raise ValueError(f"The limits of {name} must be in order, not {low} and {high}.")
        checked = {"limits": limits, "edits": tuple(self.edits), "splitting": float(self.splitting)}
        for name, value in (checked | ({"source": int(self.source)} if is_label else {})).items():
            object.__setattr__(self, name, value)

    def to_json(self) -> dict[str, Any]:
        """Return the options as data that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Read what `to_json` returned."""
        try:
            return cls(**data | {"edits": [Edit(**edit) for edit in data.get("edits", ())]})
        except (TypeError, AttributeError) as error:
            raise ValueError(f"These are not the options of objects ({error}).") from error

    def find(
        self,
        image: Image,
        labels: NDArray[Any] | None = None,
        *,
        scribbles: NDArray[Any] | None = None,
        unit: str | None = None,
        progress: Progress = silent,
    ) -> Measured:
        """`label` an image's objects and `measure` them.

        `labels` and `scribbles` are its segmentation and strokes, of all classes. `unit` is that of
        its pixel size, which the grain size number needs.
        """
        image = prepare_specimen(image)
        return self.measure(self.label(image, labels, scribbles, progress), image, unit)

    def label(
        self,
        image: Image,
        labels: NDArray[Any] | None = None,
        scribbles: NDArray[Any] | None = None,
        progress: Progress = silent,
    ) -> NDArray[Any]:
        """Return the objects before any edit or limit. This is the slow step."""
        if self.source in POLARITIES:
            table, found = find_particles(image, splitting=self.splitting, progress=progress)
            return found * np.append(False, table["polarity"] == self.source)[found]
        if self.source == "tone":
            return label_grains(image, splitting=self.splitting)
        if labels is None:
            raise ValueError(f"Class {self.source} can be measured only in a segmentation.")
        region = check_labels(labels, image.shape) == self.source
        if self.kind == "lamellae":
            return region
        if self.kind == "grains":
            return label_grains(image, boundaries=region, splitting=self.splitting)
        strokes = None if scribbles is None else np.equal(scribbles, self.source)
        return label_objects(
            image, region, scribbles=strokes, splitting=self.splitting, progress=progress
        )

    def measure(self, objects: NDArray[Any], image: Image, unit: str | None = None) -> Measured:
        """Apply the edits and limits to what `label` returned, and measure what remains."""
        area = (field := Field.of(image.shape, image.valid, image.spacing)).area
        if self.kind == "lamellae":
            where: dict[str, Any] = {"mask": image.valid, "spacing": image.spacing}
            thickness = local_thickness(objects, **where)
            statistics = measure_lamellae(objects, thickness=thickness, **where)
            return Measured(None, pd.DataFrame(), area, statistics, thickness=thickness)
        objects = edit_objects(objects, self.edits)
        rows = object_rows(objects, image.valid, field, intensity_mean=image.grey)
        if self.kind == "grains":
            size = grain_size(objects, spacing=image.pixel_size, unit=unit, mask=image.valid)
            return Measured(objects, rows, area, size.statistics, rows, size)
        found = self.measure_rows(rows, field, area)
        return found._replace(labels=objects * np.isin(objects, found.table.index))

    def measure_rows(self, rows: pd.DataFrame, field: Field, area: float) -> Measured:
        """Apply the limits to the rows of all objects in a field, and summarise those within."""
        table = rows
        for name, ends in self.limits.items():
            table = table[table[name].between(*_bounds(*ends))]
        table = with_neighbours(table, field)
        return Measured(None, table, area, object_statistics(table, area), rows)

    def pool(self, fields: Sequence[Measured], unit: str | None = None) -> pd.DataFrame:
        """Return the statistics of several fields of one specimen or group.

        Objects are pooled. Of grains and lamellae each field gives one value, as in ASTM E112.
        """
        if self.kind == "objects" or not fields:
            return object_statistics([f.table for f in fields], [f.area for f in fields])
        if len(fields) == 1:
            return fields[0].statistics
        values = pd.DataFrame([found.statistics["value"] for found in fields])
        areas, alike = np.array([found.area for found in fields]), np.zeros(len(fields))
        pooled = estimates(
            {
                str(name): (own.sum(), np.nan, np.nan)
                if name in _COUNTS
                else mean_estimate(own.to_numpy(), areas * own.notna().to_numpy(), alike)
                for name, own in values.items()
            }
        ).clip(lower=0)
        return with_grain_numbers(pooled, unit) if self.kind == "grains" else pooled


def _bounds(low: float | None, high: float | None) -> tuple[float, float]:
    return -np.inf if low is None else low, np.inf if high is None else high
