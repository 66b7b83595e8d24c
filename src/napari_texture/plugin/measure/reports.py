"""What the Measure widget can measure: the calls, and the Python that repeats them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from skimage.measure import label as label_pieces
from skimage.segmentation import relabel_sequential

from ..._core.inputs import Image
from ..._core.progress import Progress, in_turn, portion
from ..._core.threads import together
from ...measurement import (
    granule_table,
    granulometry,
    measure_classes,
    measure_pieces,
    orientation_rose,
)
from ...morphology.sieve import sieve
from ...morphology.table import EXTRA_COLUMNS, shape_table
from ...morphology.tree import tree_of_shapes
from ..range_edit import UNLIMITED, Range
from ..script import for_regions
from ..shapes.criteria import TABLE_CODE
from ..source import Source


@dataclass(frozen=True)
class Settings:
    """The widget's choices. `within` is a label or None; `regions` is from `regions_named`."""

    diameters: Range
    sensitivity: float
    names: dict[int, str]
    within: int | None
    regions: dict[str, Any]

    @property
    def particle_options(self) -> dict[str, float]:
        """The arguments of `granulometry` that differ from its defaults."""
        limits = zip(("min_diameter", "max_diameter"), self.diameters, strict=True)
        options = {name: limit for name, limit in limits if math.isfinite(limit)}
        return options | ({} if self.sensitivity == 1 else {"sensitivity": self.sensitivity})

    @property
    def particles_code(self) -> str:
        """The line that makes ``found``."""
        options = "".join(f", {name}={value!r}" for name, value in self.particle_options.items())
        return f"found = nt.granulometry(image{options})"


@dataclass(frozen=True)
class Findings:
    """One image's tables, the code that makes each as ``table``, and labels for the last."""

    tables: dict[str, pd.DataFrame]
    code: dict[str, str]
    labels: NDArray[Any] | None = None
    plotted: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass
class Outcome:
    """What was measured, over all images of a source.

    Attributes
    ----------
    drawn : dict
        The layers that the `code` reads, by its names for them.
    tables, code : dict
        Each table, and the Python that makes it as ``result``.
    plotted, series : DataFrame
        The rows behind the usual plot, and those to plot against time.
    places : ndarray or None
        Where the rows of the last table lie on the source's grid.
    """

    kind: str
    source: Source
    drawn: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    code: dict[str, str]
    plotted: pd.DataFrame = field(default_factory=pd.DataFrame)
    series: pd.DataFrame = field(default_factory=pd.DataFrame)
    places: NDArray[Any] | None = None
    summary: str = ""
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)


Measure = Callable[[Image, Any, Settings, Progress], Findings]


def _sizes(image: Image, regions: Any, settings: Settings, progress: Progress) -> Findings:
    options: dict[str, Any] = settings.particle_options
    found, code = granulometry(image, **options, progress=progress), settings.particles_code
    if settings.within is not None:
        found, (name,) = found.within((regions == settings.within).any(axis=0)), settings.regions
        inside = f"{name} == {settings.within}"
        code += f".within({inside})" if len(regions) == 1 else f".within(({inside}).any(axis=0))"
    tables = {
        "Summary": found.summary(),
        "Distribution": found.distribution(),
        "Particles": found.particles,
    }
    ends = ("summary()", "distribution()", "particles")
    lines = {name: f"{code}\ntable = found.{end}" for name, end in zip(tables, ends, strict=True)}
    return Findings(tables, lines, relabel_sequential(found.labels)[0], found.particles)


def _regions(
    measure: Callable[..., pd.DataFrame],
    image: Image,
    regions: Any,
    settings: Settings,
    progress: Progress,
) -> tuple[pd.DataFrame, str]:
    options: dict[str, Any] = settings.particle_options
    found = granulometry(image, **options, progress=portion(progress, 0, 0.5))
    tables = [
        measure(labels, image, names=settings.names, particles=found, progress=share)
        for labels, share in in_turn(regions, portion(progress, 0.5, 1))
    ]
    call = f"nt.{measure.__name__}(regions, image, names={settings.names!r}, particles=found)"
    return _joined(tables), f"{settings.particles_code}\n{_table_code(call, settings)}"


def _classes(image: Image, regions: Any, settings: Settings, progress: Progress) -> Findings:
    (table, code), rose = together(
        lambda: _regions(measure_classes, image, regions, settings, progress),
        lambda: _joined([orientation_rose(image, labels) for labels in regions]),
    )
    lines = {"Classes": code, "Rose": _table_code("nt.orientation_rose(image, regions)", settings)}
    return Findings({"Classes": table, "Rose": rose}, lines, plotted=rose)


def _pieces(image: Image, regions: Any, settings: Settings, progress: Progress) -> Findings:
    table, code = _regions(measure_pieces, image, regions, settings, progress)
    numbers = np.zeros(image.shape, np.int32)
    for labels in regions:
        pieces = label_pieces(labels if image.valid is None else labels * image.valid)
        numbers = np.where(pieces, pieces + numbers.max(), numbers)
    return Findings({"Pieces": table}, {"Pieces": code}, numbers)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def _table_code(call: str, settings: Settings) -> str:
    whole = "" if settings.regions else "regions = np.ones(image.shape, np.uint8)\n"
    return f"{whole}table = {for_regions(call, settings.regions, is_table=True)}"


def _shapes(image: Image, regions: Any, settings: Settings, progress: Progress) -> Findings:
    tree = tree_of_shapes(image)
    progress(0.3)
    return _sized(
        "Shapes", shape_table(tree, image.spacing, extra=EXTRA_COLUMNS), TABLE_CODE, settings
    )


def _granules(image: Image, regions: Any, settings: Settings, progress: Progress) -> Findings:
    result = sieve(image, progress=portion(progress, 0, 0.2))
    table = granule_table(result, image.spacing, progress=portion(progress, 0.2, 1))
    code = "table = nt.granule_table(nt.sieve(image), image.spacing)"
    return _sized("Granules", table, code, settings)


def _sized(name: str, table: pd.DataFrame, code: str, settings: Settings) -> Findings:
    if settings.diameters != UNLIMITED:
        table = table[table["equivalent_diameter"].between(*settings.diameters)]
        limits = ", ".join(map(repr, settings.diameters)).replace("inf", "np.inf")
        code += f'\ntable = table[table["equivalent_diameter"].between({limits})]'
    return Findings({name: table}, {name: code})


OBJECT_KINDS = {"objects": "Objects", "grains": "Grain size", "lamellae": "Spacing and thickness"}
MEASURES: dict[str, tuple[str, Measure]] = {
    "particles": ("Particle sizes", _sizes),
    "classes": ("Classes", _classes),
    "pieces": ("Connected pieces", _pieces),
    "shapes": ("Every shape", _shapes),
    "granules": ("Every granule", _granules),
}
