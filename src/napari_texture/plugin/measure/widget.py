"""The Measure widget."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from numpy.typing import NDArray

from ..._core.progress import Progress
from ..._core.spreadsheet import write_csv
from ...measurement.particles import MIN_PIXELS
from ...morphology.table import equivalent_diameter
from .. import layers
from ..base import TextureWidget
from ..controls import FactorSlider, row
from ..dialogs import ask_where_to_save
from ..picker import ImagePicker
from ..plots import BRIGHT
from ..range_edit import RangeEdit
from ..region_names import region_colours, region_names
from ..result_tables import (
    label_features,
    one_table,
    outlined,
    series_axis,
    stack_labels,
    with_closure,
)
from ..runner import Job
from ..script import regions_named
from ..table_view import TableView
from ..tool import Snapshot
from .objects_page import ObjectsPage
from .plots import MOST_ROSES, MeasurePlots
from .reports import MEASURES, OBJECT_KINDS, Outcome, Settings
from .scale_bar import SCALE_BAR
from .tool import EACH_LABEL, MeasureTool

_SEGMENTATIONS = ("segmentation", "saved labels")  # the roles of the layers to propose
_WITH_PARTICLES = ("particles", "classes", "pieces")
_ROW_NAMES, _FEW_ROWS = {"Summary": "polarity", "Classes": "class"}, 12
_MOST_CLASSES, _QUICK_TO_READ = 255, 2**25
_ROWS_IN_SIGHT = 14
_WITHOUT_CLASSES: dict[str, dict[Any, str]] = {
    "objects": {"bright": "Bright particles", "dark": "Dark particles"},
    "grains": {"tone": "Differences in tone"},
    "lamellae": {},
}
_FIRST_PLOTTED = ("closure", "area_fraction", "d50", "g_intercept", "mean_spacing")
_NOT_PLOTTED = r"(label|time|\w+_(low|high))( .*)?"
_WIDTH = 64  # characters: room for three classes side by side
_SPREADSHEET_ROWS = 2**20 - 1


class MeasureWidget(TextureWidget):
    """Tables and plots of objects, grains, classes, shapes and granules, in physical units."""

    tool: MeasureTool
    tool_type = MeasureTool
    first_hint = "Check the pixel size, then press Measure."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tool, scene = self.tool, self.workspace.scene
        self._found = tool.found
        self._is_decided = tool.setting("is decided", False)  # what to measure, by the user

        self.setMinimumWidth(_WIDTH * self.fontMetrics().averageCharWidth())
        along = "Set the pixel size by dragging along the image's scale bar"
        self.scale_bar = self.button("Scale bar", self._draw_scale_bar, tooltip=along)
        self.scale_bar.setCheckable(True)
        self.add(row(self.pixel_size_row, self.scale_bar))
        kinds = OBJECT_KINDS | {kind: title for kind, (title, _) in MEASURES.items()}
        self.kind = self.add(self.choice("Measure", "What each row of the table is about", kinds))
        self.regions = self.add(self.regions_choice("A segmentation, or drawn regions"))
        self.within = self.add(self.choice("Within", "Count only the particles in this class"))
        self.of = self.add(self.choice("From", "A class of the regions, or the image itself"))
        self.measure_button = self.add(
            self.button("Measure", self.measure, primary=True, on_regions=True)
        )
        self.objects = self.add(ObjectsPage(tool))
        self.shown = self.add(self.choice("Table", "Which table to show and save"))
        self.view = self.add(TableView(_ROWS_IN_SIGHT))
        self.plots = MeasurePlots(self.viewer)
        self.csv_button = self.button("Save CSV…", self.save_csv, tooltip="For a spreadsheet")
        self.plot_button = self.button("Save plot…", self.plots.ask_save, tooltip="As PNG or SVG")
        self._buttons = self.add(row(self.csv_button, self.plot_button))
        self.plotted = self.add(self.choice("Plot", "What to plot against time"))
        self.add(self.plots)
        limits = (
            "Leave out smaller and larger particles, shapes and granules. 0 keeps the smallest."
        )
        self.diameters = self.fold(RangeEdit("Diameter", limits, tool.setting("diameters")))
        fainter = "Higher finds fainter particles, and at last noise"
        self.sensitivity = self.fold(self.bind(FactorSlider("Sensitivity", 8, fainter), "faintest"))
        apart = "Higher cuts touching objects apart more readily"
        self.splitting = self.fold(self.bind(FactorSlider("Splitting", 16, apart), "splitting"))

        if not self._is_decided.value:
            self._propose_segmentation()
        self.kind.currentIndexChanged.connect(self._decide)
        self.kind.activated.connect(self._decide)
        self.kind.changed.connect(self._offer_choices)
        self.regions.changed.connect(self._offer_choices)
        self.shown.changed.connect(self._show_table)
        self.plots.themed.connect(self._plot)
        self.plotted.changed.connect(self._plot)
        self.of.activated.connect(self.measure_button.click)
        self.kind.activated.connect(self._outline_at_once)
        self.view.row_clicked.connect(self._go_to_row)
        self.watch(tool.pen.changed, self._show_pen)
        self.listen(self.workspace.objects.changed, self._show_options)
        self.watch(scene.image.changed, self._show_options)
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
        if self.kind.value not in OBJECT_KINDS:
            return self._measure_image()
        if self.of.value is None:
            raise ValueError("Segment the image first, and choose its segmentation as Regions.")
        splitting = round(math.log2(self.splitting.value), 1)
        return self.tool.find_objects(self.kind.value, self.of.value, splitting)

    def take_over(self, picker: ImagePicker, regions: Labels, *, as_objects: bool) -> None:
        """Measure another widget's result, on the pixels that it chose: as objects or classes."""
        self.picker.copy(picker)
        self.picker.regions.value = regions
        self.kind.selection.value = "objects" if as_objects else "classes"
        self._offer_choices()
        if as_objects:
            self.of.selection.value = EACH_LABEL
            self.shown.selection.offer({"Objects": "Objects"})  # which has the cut ones too
        self.measure_button.click()

    def _measure_image(self) -> None:
        tool, source, kind = self.tool, self.tool.source(), self.kind.value
        is_series = kind == "classes" and series_axis(source) is not None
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

        def work(progress: Progress) -> tuple[Outcome, NDArray[Any] | None]:
            planes = iter(regions)
            found = source.map(
                lambda image, share: MEASURES[kind][1](image, next(planes), settings, share),
                progress,
            )
            first, labels = found[0], [each.labels for each in found if each.labels is not None]
            each_image = {name: [f.tables[name] for f in found] for name in first.tables}
            if is_series:
                each_image["Classes"] = with_closure(source, each_image["Classes"])
            tables = {name: one_table(source, own) for name, own in each_image.items()}
            shown = f"result = nt.with_units(table, {source.unit!r}, ndim={len(source.axes)})"
            code = {name: f"{lines}\n{shown}" for name, lines in first.code.items()}
            plotted = pd.concat([each.plotted for each in found])
            result = Outcome(kind, source, drawn, tables, code, plotted)
            result.series = tables["Classes"] if is_series else result.series
            return result, stack_labels(source, labels) if labels else None

        def show(outcome: tuple[Outcome, NDArray[Any] | None]) -> None:
            result, labels = outcome
            if labels is not None:
                features = label_features(list(result.tables.values())[-1])
                tool.show_layer(source, kind, Labels, labels, features=features, **outlined())
            tool.show_only(source, kind)
            if kind == "classes":
                roses = result.plotted["label"].unique()[:MOST_ROSES].tolist()
                result.names.update(region_names(layer, roses) if layer else names)
                result.colours.update(region_colours(layer, roses) if layer else {1: BRIGHT})
            tool.say(_summary(result, settings))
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
        series = self._result.series if self._result else pd.DataFrame()
        measures = series.iloc[:, 1:].select_dtypes("number").dropna(axis=1, how="all")
        names = [name for name in measures if not re.fullmatch(_NOT_PLOTTED, name)]
        first = (name for key in _FIRST_PLOTTED for name in names if name.split()[0] == key)
        self.plotted.selection.offer({n: n.replace("_", " ") for n in names}, next(first, None))
        self.plotted.setVisible(bool(names))
        self._plot()
        self._show_table()

    def _plot(self) -> None:
        result = self._result
        is_series = result is not None and self.plotted.value in result.series
        has_own = result is not None and len(result.plotted) > 0
        has_plot = is_series or (has_own and result.kind not in ("objects", "grains"))
        self.plots.setVisible(has_plot)
        self.plot_button.setVisible(has_plot)
        if is_series:
            self.plots.show_series(result.series, self.plotted.value, result.colours)
        elif has_plot and result.kind == "lamellae":
            self.plots.show_thickness(result.plotted["thickness"], result.source.unit)
        elif has_plot and result.kind == "particles":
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
        self.tool.set_script(source, result.code[name], **result.drawn)

    def _go_to_row(self, row: int) -> None:
        result = self._result
        if result.places is not None and self.shown.value == result.kind.capitalize():
            diameter = self.view.table.filter(like="equivalent_diameter").iat[row, 0]
            self.tool.go_to(result.source, result.places[row], diameter)

    def _outline_at_once(self) -> None:
        if self.kind.value in OBJECT_KINDS and self.of.value is not None:
            self.measure_button.click()

    def _draw_scale_bar(self) -> None:
        try:
            if self.tool.pen.value == SCALE_BAR:
                self.tool.pen.put_down()
                self.tool.hint.value = None
            else:
                self.tool.pen.take(SCALE_BAR, is_straight=True)
                self.tool.say("Drag from one end of the scale bar to the other. Scroll to zoom in.")
        finally:
            self._show_pen()

    def _show_pen(self) -> None:
        self.scale_bar.setChecked(self.tool.pen.value == SCALE_BAR)

    def _show_options(self, changed: Layer | None = None) -> None:
        """Show the image's own choice of objects, as a project has kept it."""
        if changed in (None, self.layer) and (options := self.workspace.objects.get(self.layer)):
            self.kind.selection.value = options.kind
            self._offer_choices()
            if options.source in self.of.selection.entries:
                self.of.selection.value = options.source
            self.splitting.value = 2**options.splitting

    def _offer_choices(self) -> None:
        kind, layer, source = self.kind.value, self.regions.value, self.picker.peek()
        self.regions.setVisible(kind in (*_WITH_PARTICLES, *OBJECT_KINDS))
        self.diameters.setVisible(kind not in OBJECT_KINDS)
        self.splitting.setVisible(kind in ("objects", "grains"))
        self.sensitivity.setVisible(kind in _WITH_PARTICLES)
        names = {}
        if layer is not None and kind in ("particles", *OBJECT_KINDS):
            names = layers.class_names(layer) or region_names(layer, _labels_of(layer))
        self.within.selection.offer(names if kind == "particles" else {})
        self.within.setVisible(bool(names) and kind == "particles")
        if kind in OBJECT_KINDS:
            self._offer_sources(kind, layer, names)
        self.of.setVisible(kind in OBJECT_KINDS and self.of.value is not None)
        if source is not None:
            ndim = len(source.axes)
            self.diameters.set_unit("equivalent_diameter", source.unit, ndim)
            floor = equivalent_diameter(np.prod(source.spacing) * MIN_PIXELS, ndim)
            has_floor = kind in _WITH_PARTICLES
            text = f"{floor:.3g} ({MIN_PIXELS} pixels)" if has_floor else "any"
            self.diameters.low.setPlaceholderText(text)

    def _offer_sources(self, kind: str, layer: Layer | None, names: dict[int, str]) -> None:
        """Offer the regions' classes, their labels as they are, and what the image gives alone."""
        sources, kept = self.of.selection, self.tool.options and self.tool.options.source
        titles: Any = {k: f"Boundaries: {n}" if kind == "grains" else n for k, n in names.items()}
        usual = kept or [None, *names][:3][-1]  # the first class is mostly the matrix
        if kind == "objects" and isinstance(layer, Labels) and not layers.class_names(layer):
            if layers.is_live_result(layer):
                titles, usual = {}, EACH_LABEL
            titles[EACH_LABEL] = "Each label is an object"
        is_new = usual in titles and not titles.keys() & sources.entries.keys()
        sources.offer(titles | _WITHOUT_CLASSES[kind])
        if is_new:
            sources.value = usual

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


def _summary(result: Outcome, settings: Settings) -> str:
    source, table = result.source, result.tables[result.kind.capitalize()]
    count = table["label"].nunique() if result.kind == "classes" else len(table)
    where = source.plane_text or (f" in {len(source)} images" if len(source) > 1 else "")
    if result.kind == "particles" and (within := settings.within):
        where = f" within “{settings.names.get(within, within)}”{where}"
    text = f"{result.kind.capitalize()} measured{where}: {count:,}."
    low, high = settings.diameters
    limits = [
        f"{word} {end:g}" for word, end in (("from", low), ("up to", high)) if np.isfinite(end)
    ]
    if limits:  # they are folded away
        text += f" Only diameters {' '.join(limits)} {source.unit} count."
    for name in table.filter(regex="^closure_"):
        if (rates := table[table[name] > 0]).size:
            unit = "an hour" if "/h" in name else "a frame"
            text += f" “{rates['class'].iloc[0]}” closes by {rates[name].iloc[0]:.3g}% {unit}."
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
