"""The Measure widget."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from numpy.typing import NDArray

from ...measurement.particles import MIN_PIXELS
from ...morphology.table import equivalent_diameter
from ...progress import Progress
from ...spreadsheet import write_csv
from .. import layers
from ..base import TextureWidget
from ..controls import FactorSlider, row
from ..dialogs import ask_where_to_save
from ..plots import BRIGHT
from ..range_edit import RangeEdit
from ..region_names import region_colours, region_names
from ..result_tables import label_features, one_table, outlined, stack_labels
from ..runner import Job
from ..script import regions_named
from ..source import Source
from ..table_view import TableView
from ..tool import Snapshot
from .plots import MOST_ROSES, MeasurePlots
from .reports import MEASURES, Settings

_SEGMENTATIONS = ("segmentation", "saved labels")  # the roles of the layers to propose
_WITH_PARTICLES = ("particles", "classes", "pieces")
_ROW_NAMES, _FEW_ROWS = {"Summary": "polarity", "Classes": "class"}, 12
_MOST_CLASSES, _QUICK_TO_READ = 255, 2**25
_ROWS_IN_SIGHT = 14
_WIDTH = 64  # characters: room for three classes side by side
_SPREADSHEET_ROWS = 2**20 - 1


@dataclass(frozen=True)
class _Result:
    """What was measured, over all images of the source."""

    kind: str
    source: Source
    settings: Settings
    tables: dict[str, pd.DataFrame]
    code: dict[str, str]
    plotted: pd.DataFrame
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)


class MeasureWidget(TextureWidget):
    """Tables and plots of particles, classes, pieces, shapes and granules, in physical units."""

    first_hint = "Check the pixel size, then press Measure."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tool, scene = self.tool, self.workspace.scene
        self._found = tool.result("Measure")
        self._is_decided = tool.setting("is decided", False)  # what to measure, by the user

        self.setMinimumWidth(_WIDTH * self.fontMetrics().averageCharWidth())
        self.add(self.pixel_size_row)
        kinds = {kind: title for kind, (title, _) in MEASURES.items()}
        self.kind = self.add(self.choice("Measure", "What each row of the table is about", kinds))
        self.regions = self.add(self.regions_choice("A segmentation, or drawn regions"))
        self.within = self.add(self.choice("Within", "Count only the particles in this class"))
        self.measure_button = self.add(
            self.button("Measure", self.measure, primary=True, on_regions=True)
        )
        self.shown = self.add(self.choice("Table", "Which table to show and save"))
        self.view = self.add(TableView(_ROWS_IN_SIGHT))
        self.plots = MeasurePlots(self.viewer)
        self.csv_button = self.button("Save CSV…", self.save_csv, tooltip="For a spreadsheet")
        self.plot_button = self.button("Save plot…", self.plots.ask_save, tooltip="As PNG or SVG")
        self._buttons = self.add(row(self.csv_button, self.plot_button))
        self.add(self.plots)
        limits = (
            "Leave out smaller and larger particles, shapes and granules. 0 keeps the smallest."
        )
        self.diameters = self.fold(RangeEdit("Diameter", limits, tool.setting("diameters")))
        fainter = "Higher finds fainter particles, and at last noise"
        self.sensitivity = self.fold(self.bind(FactorSlider("Sensitivity", 8, fainter), "faintest"))

        if not self._is_decided.value:
            self._propose_segmentation()
        self.kind.currentIndexChanged.connect(self._decide)
        self.kind.activated.connect(self._decide)
        self.kind.changed.connect(self._offer_choices)
        self.regions.changed.connect(self._offer_choices)
        self.shown.changed.connect(self._show_table)
        self.plots.themed.connect(self._plot)
        self.watch(tool.source_changed, self._offer_choices)
        self.watch(self._found.changed, self._show)
        self.listen(scene.image.changed, self._propose_segmentation)
        self.listen(scene.happened, self._on_layer_event)

    @property
    def _result(self) -> Any:
        return self._found.value

    def measure(self) -> None:
        """Measure the active image."""
        self._decide()
        self._offer_choices()
        tool, source, kind = self.tool, self.tool.source(), self.kind.value
        layer = self.regions.value if kind in _WITH_PARTICLES else None
        if layer is None:
            names, within = {1: "whole image"}, None
            regions = np.broadcast_to(np.uint8(1), (len(source), 1, *source.shape))
        else:  # regions that hold no label have no particle within them
            names, within = layers.class_names(layer), self.within.value or 1
            regions = source.regions(layer)
        drawn = regions_named(layer, regions)
        settings = Settings(self.diameters.value, self.sensitivity.value, names, within, drawn)
        snapshot = Snapshot(source, layer)

        def work(progress: Progress) -> tuple[_Result, NDArray[Any] | None]:
            planes = iter(regions)
            found = source.map(
                lambda image, share: MEASURES[kind][1](image, next(planes), settings, share),
                progress,
            )
            first, labels = found[0], [each.labels for each in found if each.labels is not None]
            tables = {
                name: one_table(source, [f.tables[name] for f in found]) for name in first.tables
            }
            plotted = pd.concat([each.plotted for each in found])
            result = _Result(kind, source, settings, tables, first.code, plotted)
            return result, stack_labels(source, labels) if labels else None

        def show(outcome: tuple[_Result, NDArray[Any] | None]) -> None:
            result, labels = outcome
            if labels is not None:
                features = label_features(list(result.tables.values())[-1])
                tool.show_layer(source, kind, Labels, labels, features=features, **outlined())
            for other in MEASURES:
                if made := layers.find(self.viewer, source.layer, other):
                    made.visible = other == kind
            if kind == "classes":
                roses = result.plotted["label"].unique()[:MOST_ROSES].tolist()
                result.names.update(region_names(layer, roses) if layer else names)
                result.colours.update(region_colours(layer, roses) if layer else {1: BRIGHT})
            tool.say(_summary(result))
            self._found.publish(result, snapshot)

        tool.run(work, show, source=source, text="Measuring", watch=[layer])

    def save_csv(self) -> None:
        """Ask for a file, and write the table on show to it."""
        name, tool = self.shown.value, self.tool
        table, stem = self._result.tables[name], f"{self._result.source.layer.name} {name.lower()}"
        if path := ask_where_to_save(self, "Save the table", stem, csv="Table"):
            text = f"Saved {len(table):,} rows to {path.name}."
            if len(table) > _SPREADSHEET_ROWS:
                text += " A spreadsheet opens only a million: limit the diameter under Options."
            write = Job(lambda _: write_csv(table, path), lambda _: tool.say(text), "Saving", ())
            write.is_essential = True
            tool.runner.start(write)

    def _show(self) -> None:
        tables = self._result.tables if self._result else {}
        if tables:
            self.shown.selection.offer({name: name for name in tables})
        self.shown.setVisible(len(tables) > 1)
        self.view.setVisible(bool(tables))
        self._buttons.setVisible(bool(tables))
        self._plot()
        self._show_table()

    def _plot(self) -> None:
        result = self._result
        has_plot = result is not None and len(result.plotted) > 0
        self.plots.setVisible(has_plot)
        self.plot_button.setVisible(has_plot)
        if has_plot and result.kind == "particles":
            self.plots.show_sizes(result.plotted, result.source.unit, len(result.source.axes))
        elif has_plot:
            self.plots.show_roses(result.plotted, result.names, result.colours)

    def _show_table(self) -> None:
        if (result := self._result) is None:
            return
        source, name = result.source, self.shown.value
        table = result.tables[name]
        is_short = len(source) == 1 and 0 < len(table) <= _FEW_ROWS
        self.view.set_table(table, headers_from=_ROW_NAMES.get(name) if is_short else None)
        shown = f"result = nt.with_units(table, {source.unit!r}, ndim={len(source.axes)})"
        self.tool.set_script(source, f"{result.code[name]}\n{shown}", **result.settings.regions)

    def _offer_choices(self) -> None:
        kind, layer, source = self.kind.value, self.regions.value, self.picker.peek()
        self.regions.setVisible(kind in _WITH_PARTICLES)
        self.sensitivity.setEnabled(kind in _WITH_PARTICLES)
        names = {}
        if layer is not None and kind == "particles":
            names = layers.class_names(layer) or region_names(layer, _labels_of(layer))
        self.within.selection.offer(names)
        self.within.setVisible(bool(names))
        if source is not None:
            ndim = len(source.axes)
            self.diameters.set_unit("equivalent_diameter", source.unit, ndim)
            floor = equivalent_diameter(np.prod(source.spacing) * MIN_PIXELS, ndim)
            has_floor = kind in _WITH_PARTICLES
            text = f"{floor:.3g} ({MIN_PIXELS} pixels)" if has_floor else "any"
            self.diameters.low.setPlaceholderText(text)

    def _decide(self) -> None:
        self._is_decided.value = True

    def _propose_segmentation(self) -> None:
        if segmentation := next(filter(None, map(self.tool.find, _SEGMENTATIONS)), None):
            self.picker.regions.value = segmentation
            if not self._is_decided.value:
                self.kind.selection.value = "classes"

    def _on_layer_event(self, layer: Layer, event: str) -> None:
        is_new = event in ("inserted", "attached") and self._result is None
        if is_new and any(layers.image_of(layer, role) for role in _SEGMENTATIONS):
            self._propose_segmentation()


def _summary(result: _Result) -> str:
    source, table = result.source, result.tables[result.kind.capitalize()]
    count = table["label"].nunique() if result.kind == "classes" else len(table)
    where = source.plane_text or (f" in {len(source)} images" if len(source) > 1 else "")
    if result.kind == "particles" and (within := result.settings.within):
        where = f" within “{result.settings.names.get(within, within)}”{where}"
    text = f"{result.kind.capitalize()} measured{where}: {count:,}."
    low, high = result.settings.diameters
    limits = [
        f"{word} {end:g}" for word, end in (("from", low), ("up to", high)) if np.isfinite(end)
    ]
    if limits:  # they are folded away
        text += f" Only diameters {' '.join(limits)} {source.unit} count."
    return text + " Sizes are in pixels: type the pixel size for real units." * (
        source.unit == "px"
    )


def _labels_of(layer: Labels | Shapes) -> list[int]:
    if isinstance(layer, Shapes):
        return list(range(1, layer.nshapes + 1))
    if not isinstance(layer.data, np.ndarray) or layer.data.size > _QUICK_TO_READ:
        return list(range(1, _MOST_CLASSES + 1))
    present = pd.unique(layer.data.ravel())
    return np.sort(present[present > 0])[:_MOST_CLASSES].tolist()
