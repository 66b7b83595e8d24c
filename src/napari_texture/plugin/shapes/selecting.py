"""The Select and Filter tabs: what becomes of the shapes that meet the criteria."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels, Shapes
from numpy.typing import NDArray
from qtpy.QtCore import QSignalBlocker

from ..._core.intensity import IntensityRange
from ..._core.progress import Progress
from ...morphology.filters import Rule, filter_shapes
from ...morphology.outlines import shape_polygons
from ...morphology.selection import Nesting, select_shapes, shape_labels
from ..controls import row
from ..layers import looks_of
from ..plots import BRIGHT, DARK
from ..result_tables import label_features, one_table, outlined, stack_labels
from ..script import code_of
from ..source import Source
from .criteria import Criteria, Explored, for_each
from .page import FILLED, ShapesPage
from .ranges import RangesPanel
from .spectrum import Counts
from .tool import ShapesTool

Flags = NDArray[np.bool_]
MOST_POLYGONS = 5000  # napari takes about a second for every 10,000


class _RangesPage(ShapesPage):
    """A tab whose result follows the criteria."""

    def __init__(self, tool: ShapesTool, ranges: RangesPanel) -> None:
        super().__init__(tool)
        self.ranges = ranges

    def refresh(
        self,
        source: Source,
        criteria: Criteria,
        each: Callable[[Explored], Any],
        show: Callable[[list[Any]], None],
    ) -> None:
        """Show what `each` makes of each image, and bring the plot up to date."""
        panel = self.ranges
        names, is_stale = panel.plotted.value, panel.is_stale
        panel.spectrum.show_ranges(criteria)

        def work(images: list[Explored], progress: Progress) -> tuple[list[Any], Counts | None]:
            results = for_each(images, each, progress)
            return results, Counts.of(images, names, criteria.without(names)) if is_stale else None

        def show_all(outcome: tuple[list[Any], Counts | None]) -> None:
            results, counts = outcome
            if counts is not None:
                panel.spectrum.show_counts(counts, source.unit, len(source.axes))
                panel.spectrum.show_ranges(criteria)
                now = panel.plotted.value, panel.criteria.without(names)
                panel.is_stale = now != (names, criteria.without(names))
            show(results)

        self.tool.explore(source, work, show_all)


class SelectPage(_RangesPage):
    """Lights up the selected shapes, and turns them into labels or polygons."""

    hint = "Drag on the plot: the shapes in that range light up."
    roles = ("selection",)

    def __init__(self, tool: ShapesTool, ranges: RangesPanel) -> None:
        super().__init__(tool, ranges)
        self.nested = self.add(
            self.choice("If nested", "Which to take of shapes inside one another")
        )
        self.nested.selection.offer(
            {name: name.capitalize() for name in get_args(Nesting)}, "best contrasted"
        )
        self.labels_button = self.button(
            "Make labels", self.make_labels, tooltip="A Labels layer, with the measurements"
        )
        self.polygons_button = self.button(
            "Make polygons", self.make_polygons, tooltip="A Shapes layer, with the measurements"
        )
        self.add(row(self.labels_button, self.polygons_button))
        self.nested.changed.connect(ranges.changed)

    def enter(self) -> None:
        """Light up the selection."""
        source, criteria, nested = self._choices()

        def show(results: list[tuple[NDArray[Any], int]]) -> None:
            drawn, counts = zip(*results, strict=True)
            if criteria or self.tool.find("selection"):
                self.show_outlines(source, "selection", drawn)
            if criteria:
                self._set_script(source, criteria, nested, _table_code(source))
            self.tool.say(f"{sum(counts):,} shapes are selected." if criteria else self.hint)

        self.refresh(source, criteria, lambda image: highlight(image, criteria, nested), show)

    def make_labels(self) -> None:
        """Add the selection as a Labels layer."""

        def make(source: Source, images: list[Explored], chosen: list[Flags]) -> NDArray[Any]:
            pairs = zip(images, chosen, strict=True)
            return stack_labels(source, [shape_labels(image.tree, flags) for image, flags in pairs])

        def show(source: Source, labels: NDArray[Any], table: pd.DataFrame) -> None:
            features = label_features(table)
            self.tool.show_layer(
                source, "selected labels", Labels, labels, features=features, **outlined()
            )

        self._convert(make, show, "nt.shape_labels(tree, chosen)")

    def make_polygons(self) -> None:
        """Add the selection as a Shapes layer."""

        def make(source: Source, images: list[Explored], chosen: list[Flags]) -> list[NDArray[Any]]:
            if (count := sum(map(np.count_nonzero, chosen))) > MOST_POLYGONS:
                raise ValueError(
                    f"{count:,} polygons would stall napari. "
                    f"Select at most {MOST_POLYGONS:,} shapes, or make labels."
                )
            return [
                source.points(polygon, number)
                for number, image in enumerate(images)
                for polygon in shape_polygons(image.tree, chosen[number])
            ]

        def show(source: Source, polygons: list[NDArray[Any]], table: pd.DataFrame) -> None:
            colours = [BRIGHT if polarity == "bright" else DARK for polarity in table["polarity"]]
            looks = {
                "edge_color": colours or BRIGHT,
                "face_color": "transparent",
                "edge_width": 0.6,
            }
            self.tool.show_layer(
                source,
                "selected polygons",
                Shapes,
                polygons,
                shape_type="polygon",
                features=table,
                **looks,
            )

        self._convert(make, show, "nt.shape_polygons(tree, chosen)")

    def _choices(self) -> tuple[Source, Criteria, Nesting]:
        return self.tool.source(same_part=True), self.ranges.criteria, self.nested.value

    def _convert(self, make: Callable[..., Any], show: Callable[..., None], call: str) -> None:
        source, criteria, nested = self._choices()
        if not criteria:
            raise ValueError("Select some shapes first: drag on the plot, or type a range.")

        def work(images: list[Explored], progress: Progress) -> tuple[Any, pd.DataFrame]:
            chosen = [_choose(image, criteria, nested) for image in images]
            tables = [image.table[flags] for image, flags in zip(images, chosen, strict=True)]
            progress(0.3)
            return make(source, images, chosen), one_table(source, tables)

        def show_all(outcome: tuple[Any, pd.DataFrame]) -> None:
            show(source, *outcome)
            if layer := self.tool.find("selection"):
                layer.visible = False
            self._set_script(source, criteria, nested, call)
            self.tool.say(
                f"Added {len(outcome[1]):,} shapes. Their measurements are the layer's features."
            )

        self.tool.explore(source, work, show_all, "Making the layer")

    def _set_script(self, source: Source, criteria: Criteria, nested: str, result: str) -> None:
        chosen = f"chosen = nt.select_shapes(tree, selected, {nested!r}, spacing=image.spacing)"
        lines = [criteria.code(len(source.axes)), chosen, f"result = {result}"]
        self.tool.set_script(source, "\n".join(lines))


class FilterPage(_RangesPage):
    """Shows the image without the selected shapes, or with nothing else."""

    hint = "Pick a recipe, or drag on the plot to remove shapes. No edge moves."
    roles = ("filtered",)

    def __init__(self, tool: ShapesTool, ranges: RangesPanel) -> None:
        super().__init__(tool, ranges)
        self.action = self.add(self.choice("Selected", "What to do with the selected shapes"))
        self.action.selection.offer({"remove": "Remove them", "keep": "Keep only them"})
        self.subtractive = CheckBox(text="Subtract the removed shapes' contrast")
        self.subtractive.tooltip = (
            "The subtractive rule: what stays keeps only its own grey step, not the background's"
        )
        self.add(self.bind(self.subtractive, "subtractive"))
        self.recipe = self.add(self.choice("Recipes", "Ready settings to start from"))
        self.recipe.selection.offer({None: "Choose…"} | {name: name for name in _RECIPES})
        self.action.changed.connect(ranges.changed)
        self.subtractive.native.clicked.connect(ranges.changed)
        self.recipe.changed.connect(self._apply_recipe)

    def enter(self) -> None:
        """Show the filtered image."""
        source, criteria = self.tool.source(same_part=True), self.ranges.criteria
        removing = bool(criteria) and self.action.value == "remove"
        rule: Rule = "subtractive" if self.subtractive.value else "direct"
        call = partial(filter_shapes, rule=rule)

        def each(image: Explored) -> NDArray[Any]:
            return call(image.tree, criteria.select(image) ^ removing)

        def show(results: list[NDArray[Any]]) -> None:
            filtered = source.stack(results)
            looks = looks_of(source.layer)
            if rule == "subtractive":
                span = IntensityRange.of(filtered.flat[:: filtered.size // 10**5 | 1])
                if span.low < span.high:
                    looks["contrast_limits"] = (span.low, span.high)
            if criteria or self.tool.find("filtered"):
                self.tool.show_layer(source, "filtered", Image, filtered, visible=True, **looks)
                code = code_of(call, "tree", "~selected" if removing else "selected")
                self.tool.set_script(source, f"{criteria.code(len(source.axes))}\nresult = {code}")
            self.tool.say("Hide and show the filtered layer to compare." if criteria else self.hint)

        self.refresh(source, criteria, each, show)

    def _apply_recipe(self) -> None:
        if self.recipe.value is None:
            return
        with self.tool.explaining():
            source = self.tool.source(same_part=True)
            action, subtractive, ranges = _RECIPES[self.recipe.value]
            pixels = ranges(math.prod(source.shape))
            low, high = (float(f"{end * math.prod(source.spacing):.4g}") for end in pixels["area"])
            with QSignalBlocker(self.action):
                self.action.selection.value = action
            self.subtractive.value = subtractive
            self.ranges.set_criteria(Criteria(pixels | {"area": (low, high)}))
        self.recipe.value = None


_RECIPES: dict[str, tuple[str, bool, Callable[[int], dict[str, Any]]]] = {
    "Remove specks": ("remove", False, lambda n: {"area": (-math.inf, 20.5)}),
    "Keep fibres": (
        "keep",
        True,
        lambda n: {"area": (20.5, n / 50), "elongation": (-math.inf, 0.1)},
    ),
    "Take out the background": ("remove", True, lambda n: {"area": (n / 50, math.inf)}),
}


def highlight(image: Explored, criteria: Criteria, nested: Nesting) -> tuple[NDArray[Any], int]:
    """Draw the selected shapes, and count them."""
    chosen = _choose(image, criteria, nested)
    edge = image.painter.polarity * chosen
    return image.painter.draw(edge, edge + FILLED), int(np.count_nonzero(chosen))


def _choose(image: Explored, criteria: Criteria, nested: Nesting) -> Flags:
    selected = criteria.select(image) & bool(criteria)
    return select_shapes(image.tree, selected, nested, edge_strength=image.column("edge_strength"))


def _table_code(source: Source) -> str:
    return f"nt.with_units(table[chosen], {source.unit!r}, ndim={len(source.axes)})"
