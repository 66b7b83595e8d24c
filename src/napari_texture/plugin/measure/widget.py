"""The Measure widget."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Labels, Shapes
from numpy.typing import NDArray
from skimage.segmentation import relabel_sequential

from ...progress import Progress
from ...spreadsheet import write_csv
from .. import layers
from ..base import TextureWidget
from ..controls import Choice, FactorSlider, row
from ..dialogs import ask_where_to_save
from ..freshness import Freshness, Snapshot
from ..plots import BRIGHT
from ..range_edit import RangeEdit
from ..region_names import region_colours, region_names
from ..result_tables import label_features, one_table, stack_labels
from ..source import Source
from ..table_view import TableView
from .plots import MOST_ROSES, MeasurePlots
from .reports import MEASURES, Settings

_SEGMENTATIONS = ("segmentation", "saved labels")  # the roles of the layers to propose
_WITH_PARTICLES = ("particles", "classes", "pieces")
_ROW_NAMES, _FEW_ROWS = {"Summary": "polarity", "Classes": "class"}, 12
_MOST_CLASSES, _QUICK_TO_READ = 255, 2**25
_ROWS_IN_SIGHT = 8  # more would give the dock a second scroll bar
_WIDTH = 60  # characters: room for three classes side by side
_SPREADSHEET_ROWS = 2**20 - 1


@dataclass(frozen=True)
class _Result:
    """What was measured, over all images of the source."""

    kind: str
    source: Source
    regions: Any
    tables: dict[str, pd.DataFrame]
    code: dict[str, str]
    labels: NDArray[Any] | None
    plotted: pd.DataFrame


class MeasureWidget(TextureWidget):
    """Tables and plots of particles, classes, pieces, shapes and granules, in physical units."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, hint="Check the pixel size, then press Measure.")
        self._result: _Result | None = None
        self._looks: tuple[dict[int, str], dict[int, str]] = ({}, {})

        self.setMinimumWidth(_WIDTH * self.fontMetrics().averageCharWidth())
        self.add(self.pixel_size_row)
        self.kind = self.add(Choice("Measure", "What each row of the table is about"))
        self.kind.offer({kind: title for kind, (title, _) in MEASURES.items()})
        self.regions = self.add(self.regions_choice("A segmentation, or drawn regions"))
        self.within = self.add(Choice("Within", "Count only the particles in this class"))
        self.measure_button = self.add(self.button("Measure", self.measure, primary=True))
        self.plots = self.add(MeasurePlots(self.viewer))
        self.shown = self.add(Choice("Table", "Which table to show and save"))
        self.csv_button = self.button("Save CSV…", self.save_csv, tooltip="For a spreadsheet")
        self.plot_button = self.button("Save plot…", self.plots.ask_save, tooltip="As PNG or SVG")
        self._buttons = self.add(row(self.csv_button, self.plot_button))
        self.view = self.add(TableView(_ROWS_IN_SIGHT))
        self.diameters = self.add(
            RangeEdit("Diameter", "Leave out smaller and larger particles, shapes and granules"),
            folded=True,
        )
        self.sensitivity = self.add(
            FactorSlider("Sensitivity", 8, "Higher finds fainter particles, and at last noise"),
            folded=True,
        )
        self._freshness = Freshness(self, "Measure", self._forget)
        self._forget()
        self._offer_choices()
        self.image_changed()

        self.kind.changed.connect(self._offer_choices)
        self.regions.changed.connect(self._offer_choices)
        self.shown.changed.connect(self._show_table)
        self.plots.themed.connect(self._plot)
        self.listen(self.viewer.layers.events.inserted, self._on_inserted)

    def image_changed(self) -> None:
        """Propose the image's segmentation, and drop the numbers of another image or pixel size."""
        source = self.picker.unmasked_source(same_part=True) if self.layer is not None else None
        self.diameters.unit.setText(source.unit if source else "")
        if source is None or self._result is None or self._result.source.layer is not source.layer:
            self._forget()
            self._propose_segmentation()
        elif (source.spacing, source.unit) != (
            self._result.source.spacing,
            self._result.source.unit,
        ):
            self._forget()
            self.say("The pixel size has changed. Press Measure.")

    def measure(self) -> None:
        """Measure the active image."""
        source, kind = self.source(), self.kind.value
        layer = self.regions.value if kind in _WITH_PARTICLES else None
        regions = None if layer is None else source.labels(layer)
        names = None if layer is None else layers.class_names(layer)
        self._offer_choices()
        # Regions that hold no label have no particle within them.
        within = (self.within.value or 1) if layer is not None and kind == "particles" else None
        settings = Settings(self.diameters.value, self.sensitivity.value, names, within)

        def work(progress: Progress) -> _Result:
            planes = iter([None] * source.count if regions is None else regions)
            reports = source.map(
                lambda image, share: MEASURES[kind][1](image, next(planes), settings, share),
                progress,
            )
            first = reports[0]
            tables = {
                name: one_table(source, [r.tables[name] for r in reports]) for name in first.tables
            }
            plotted = pd.concat([report.plotted for report in reports])
            result = _Result(kind, source, layer, tables, first.code, None, plotted)
            if first.labels is None:
                return result
            consecutive = [relabel_sequential(report.labels)[0] for report in reports]
            return replace(result, labels=stack_labels(source, consecutive))

        def show(result: _Result) -> None:
            self._show(result)
            self._freshness.watch(snapshot)

        snapshot = Snapshot(source, layer)
        self.run(work, show, source=source, text="Measuring", watch=[layer])

    def save_csv(self) -> None:
        """Ask for a file, and write the table on show to it."""
        name = self.shown.value
        if self._result is None:
            return
        table = self._result.tables[name]
        if path := ask_where_to_save(self, "Save the table", name.lower(), csv="Table"):
            text = f"Saved {len(table):,} rows to {path.name}."
            if len(table) > _SPREADSHEET_ROWS:
                text += " A spreadsheet opens only a million: limit the diameter under Options."
            self.run(lambda _: write_csv(table, path), lambda _: self.say(text), text="Saving")

    def _show(self, result: _Result) -> None:
        self._result = result
        if result.labels is not None:
            features = label_features(list(result.tables.values())[-1])
            looks = {"features": features, "opacity": 0.5}
            self.show_layer(result.source, result.kind, Labels, result.labels, **looks)
        for kind in MEASURES:
            if layer := layers.find(self.viewer, result.source.layer, kind):
                layer.visible = kind == result.kind
        if result.kind == "classes":
            labels = result.plotted["label"].unique()[:MOST_ROSES].tolist()
            self._looks = {1: "whole image"}, {1: BRIGHT}
            if result.regions is not None:
                self._looks = (
                    region_names(result.regions, labels),
                    region_colours(result.regions, labels),
                )
        self.shown.offer({name: name for name in result.tables})
        self.shown.setVisible(len(result.tables) > 1)
        self.view.show()
        self._buttons.show()
        self._plot()
        self._show_table()

    def _plot(self) -> None:
        result = self._result
        has_plot = result is not None and len(result.plotted) > 0
        self.plots.setVisible(has_plot)
        self.plot_button.setVisible(has_plot)
        if result is None or not has_plot:
            return
        if result.kind == "particles":
            self.plots.show_sizes(result.plotted, result.source.unit, len(result.source.axes))
        else:
            self.plots.show_roses(result.plotted, *self._looks)

    def _show_table(self) -> None:
        if self._result is None:
            return
        result, name = self._result, self.shown.value
        source, table = result.source, result.tables[name]
        is_short = source.count == 1 and 0 < len(table) <= _FEW_ROWS
        self.view.set_table(table, headers_from=_ROW_NAMES.get(name) if is_short else None)
        shown = f"result = nt.with_units(table, {source.unit!r}, ndim={len(source.axes)})"
        code = f"{result.code[name]}\n{shown}"
        self.set_script(source, code, **({"regions": result.regions} if "regions" in code else {}))
        count = len(result.tables.get(result.kind.capitalize(), table))
        unknown = " Sizes are in pixels: type the pixel size for real units." * (
            source.unit == "px"
        )
        self.say(f"{result.kind.capitalize()} measured{source.plane_text}: {count:,}.{unknown}")

    def _offer_choices(self) -> None:
        kind, layer = self.kind.value, self.regions.value
        self.regions.setVisible(kind in _WITH_PARTICLES)
        self.sensitivity.setEnabled(kind in _WITH_PARTICLES)
        names = {}
        if layer is not None and kind == "particles":
            names = layers.class_names(layer) or region_names(layer, _labels_of(layer))
        self.within.offer(names or {None: ""})
        self.within.setVisible(bool(names))

    def _propose_segmentation(self) -> None:
        found = (layers.find(self.viewer, self.layer, role) for role in _SEGMENTATIONS)
        if segmentation := next(filter(None, found), None):
            self.regions.value = segmentation
            self.kind.value = "classes"

    def _on_inserted(self, event: Any) -> None:
        if self._result is None and any(layers.image_of(event.value, r) for r in _SEGMENTATIONS):
            self._propose_segmentation()

    def _forget(self) -> None:
        self._result = None
        self._freshness.watch(None)
        for control in (self.plots, self.shown, self.view, self._buttons):
            control.hide()


def _labels_of(layer: Labels | Shapes) -> list[int]:
    if isinstance(layer, Shapes):
        return list(range(1, layer.nshapes + 1))
    if not isinstance(layer.data, np.ndarray) or layer.data.size > _QUICK_TO_READ:
        return list(range(1, _MOST_CLASSES + 1))
    present = pd.unique(layer.data.ravel())
    return np.sort(present[present > 0])[:_MOST_CLASSES].tolist()
