"""Which shapes are selected: as flags, and as the Python that gives the same flags."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.inputs import Image
from ..._core.progress import Progress, in_turn
from ...measurement.headers import degrees
from ...morphology.boundaries import Boundaries
from ...morphology.outlines import OutlinePainter
from ...morphology.table import EXTRA_COLUMNS, shape_table
from ...morphology.tree import tree_of_shapes
from ..range_edit import Range

TREE_CODE = "tree = nt.tree_of_shapes(image)"
TABLE_CODE = f"{TREE_CODE}\ntable = nt.shape_table(tree, image.spacing, extra={EXTRA_COLUMNS})"


class Explored:
    """One image's tree, and all that a click or a drag needs, computed once."""

    def __init__(self, image: Image) -> None:
        self.tree, self.spacing = tree_of_shapes(image), image.spacing
        self.ndim = len(image.shape)
        self._columns: dict[str, NDArray[Any]] = {}

    @cached_property
    def table(self) -> Any:
        """All the columns of `shape_table`."""
        return shape_table(self.tree, self.spacing, extra=EXTRA_COLUMNS)

    @cached_property
    def painter(self) -> OutlinePainter:
        """Draws the tree's shapes."""
        return OutlinePainter(Boundaries(self.tree))

    def column(self, name: str) -> NDArray[Any]:
        """Return a column as users select by it: angles in degrees, contrast without its sign."""
        if name not in self._columns:
            values = self.table[name].to_numpy(copy=True)  # kernels would copy a read-only view
            if name == "orientation":
                values = degrees(values, self.ndim)
            self._columns[name] = np.abs(values) if name == "contrast" else values
        return self._columns[name]


@dataclass(frozen=True)
class Criteria:
    """Ranges of `Explored.column`, and a polarity or None. A range of angles may wrap around."""

    ranges: Mapping[str, Range] = field(default_factory=dict)
    polarity: str | None = None

    def __bool__(self) -> bool:
        return bool(self.ranges or self.polarity)

    def without(self, names: tuple[str, ...]) -> "Criteria":
        """Return the criteria with no limit on these columns."""
        others = {name: limits for name, limits in self.ranges.items() if name not in names}
        return Criteria(others, self.polarity)

    def select(self, explored: Explored) -> NDArray[np.bool_]:
        """Say of each shape whether it meets all criteria."""
        selected = np.ones(len(explored.tree), bool)
        if self.polarity:
            selected &= explored.tree.bright == (self.polarity == "bright")
        for name, (low, high) in self.ranges.items():
            above, below = explored.column(name) >= low, explored.column(name) <= high
            selected &= above | below if _wraps(name, low, high) else above & below
        return selected

    def code(self, ndim: int) -> str:
        """Return the lines that make ``tree``, ``table`` and the flags ``selected``."""
        columns = {"contrast": 'table["contrast"].abs()', "orientation": "angle"}
        lines, terms = [TABLE_CODE], []
        if "orientation" in self.ranges:
            lines.append("angle = " + degrees_code('table["orientation"]', ndim))
        if self.polarity:
            terms.append(f'(table["polarity"] == "{self.polarity}")')
        for name, (low, high) in self.ranges.items():
            column = columns.get(name, f'table["{name}"]')
            limits = ((">=", low), ("<=", high))
            tests = [f"({column} {sign} {end!r})" for sign, end in limits if math.isfinite(end)]
            terms += [f"({' | '.join(tests)})"] if _wraps(name, low, high) else tests
        return "\n".join([*lines, f"selected = {' & '.join(terms) or 'np.ones(len(tree), bool)'}"])


def for_each(
    images: list[Explored], work: Callable[[Explored], Any], progress: Progress
) -> list[Any]:
    """Return what `work` makes of each image."""
    return [work(image) for image, _ in in_turn(images, progress)]


def degrees_code(radians: str, ndim: int) -> str:
    """Return the Python for what `degrees` does."""
    angles = f"np.degrees({radians}, dtype=float)"
    return f"({angles} + 90) % 180" if ndim == 2 else angles


def _wraps(name: str, low: float, high: float) -> bool:
    return name == "orientation" and low > high
