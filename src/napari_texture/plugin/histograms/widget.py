"""The Histograms widget."""

from collections import defaultdict
from typing import Any

import numpy as np
from napari import Viewer
from numpy.typing import NDArray
from qtpy.QtWidgets import QWidget

from ..._core.progress import Progress, in_turn, portion
from ...recognition.curves import (
    Curves,
    class_curves,
    curves_table,
    mean_curves,
    region_curves,
    texture_curves,
)
from ..base import TextureWidget
from ..controls import row
from ..dialogs import ask_where_to_save
from ..region_names import NO_REGIONS, region_colours, region_names
from ..script import for_regions, regions_named
from ..source import Source
from ..tool import Snapshot
from .plots import GRANULES, SHAPES, CurvePlots, Trace, save_curves

_MOST_REGIONS = 12  # more lines than this cannot be told apart


class HistogramsWidget(TextureWidget):
    """Plots the shape histograms and granule statistics of an image, its regions or a class."""

    first_hint = "Press Plot to see what this texture is made of."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.shared = self.workspace.library
        self._traces = self.tool.result("Plot")

        self.regions = self.regions_choice("Plot each region in its colour")
        self.against = self.choice("Against", "Overlay the mean of a class in the open library")
        self.plot_button = self.button("Plot", self.plot, primary=True, on_regions=True)
        singly = {(key,): key.replace("_", " ").capitalize() for key in SHAPES + GRANULES}
        self.shown = self.choice(
            "Show",
            "Histograms of the shapes, or the granules by their size",
            singly | {SHAPES: "All shape histograms", GRANULES: "All granule plots"},
        )
        self.plots = CurvePlots(self.viewer)
        self.plots_button = self.button(
            "Save plots…", self.save_plots, tooltip="Save all seven plots as PNG or SVG"
        )
        self.numbers_button = self.button(
            "Save numbers…", self.save_numbers, tooltip="Save every plotted value as CSV"
        )
        saving = row(self.plots_button, self.numbers_button)
        self._results: list[QWidget] = [self.shown, self.plots, saving]
        for control in (self.regions, self.against, self.plot_button, *self._results):
            self.add(control)

        self.watch(self._traces.changed, self._draw)
        self.watch(self.shared.changed, self._list_classes)
        self.shown.changed.connect(self._draw)
        self.against.changed.connect(self._plot_again)

    @property
    def traces(self) -> list[Trace]:
        """The curves on show."""
        return self._traces.value or []

    def plot(self) -> None:
        """Compute the curves and show them."""
        source, layer, against = self.tool.source(), self.regions.value, self.against.value
        labels = None if layer is None else source.regions(layer)
        library, snapshot = self.shared.library.copy(), Snapshot(source, layer)

        def work(progress: Progress) -> tuple[dict[int, Curves], Curves | None]:
            own = _image_curves(source, labels, portion(progress, 0, 0.5 if against else 1))
            return own, against and class_curves(library, against, portion(progress, 0.5, 1))

        def show(outcome: tuple[dict[int, Curves], Curves | None]) -> None:
            own, reference = outcome
            if layer is None:
                traces = [Trace(source.layer.name, own[0])]
            else:
                names, colours = region_names(layer, own), region_colours(layer, own)
                drawn = list(own)[:_MOST_REGIONS]
                traces = [
                    Trace(names[label], own[label], colours[label], is_drawn=label in drawn)
                    for label in sorted(own)
                ]
            if reference:
                traces.append(Trace(f"{against} (library)", reference, is_reference=True))
            self._set_script(source, regions_named(layer, labels), against)
            if len(own) > _MOST_REGIONS:
                self.tool.say(
                    f"These are the {_MOST_REGIONS} largest regions; Save numbers gives all."
                )
            else:
                mean = f" These are means of {len(source)} images." if len(source) > 1 else ""
                self.tool.say(
                    f"Bright shapes{source.plane_text} go upwards, dark ones downwards.{mean}"
                )
            self._traces.publish(traces, snapshot)

        self.tool.run(work, show, source=source, text="Measuring", watch=[layer])

    def save_plots(self) -> None:
        """Save all the plots as one figure."""
        path = ask_where_to_save(self, "Save the plots", "histograms", png="Picture", svg="Drawing")
        if path is not None:
            save_curves(self.viewer, self.traces, path)
            self.tool.say(f"Saved {path.name}.")

    def save_numbers(self) -> None:
        """Save the plotted values as a table."""
        table = curves_table((trace.name, trace.curves) for trace in self.traces)
        self.save_table(table, "numbers", "histograms")

    def _plot_again(self) -> None:
        if self.traces:
            self.plot_button.click()

    def _draw(self) -> None:
        for control in self._results:
            control.setVisible(bool(self.traces))
        self.plots.draw(self.traces, self.shown.value)

    def _list_classes(self) -> None:
        classes = self.shared.library.classes
        self.against.selection.offer({None: "No library class"} | {name: name for name in classes})
        self.against.setEnabled(bool(classes))

    def _set_script(self, source: Source, regions: dict[str, Any], against: str | None) -> None:
        call = "region_curves(image, regions)" if regions else "texture_curves(image)"
        lines = [f"result = {for_regions(call, regions)}"]
        if against:
            lines += [
                self.shared.code,
                f"reference = class_curves(library, {against!r})",
            ]
        self.tool.set_script(source, "\n".join(lines), **regions)


def _image_curves(
    source: Source, labels: NDArray[Any] | None, progress: Progress
) -> dict[int, Curves]:
    """Return each region's mean curves over the images, the largest region first."""
    if labels is None:
        each = source.map(lambda image, share: texture_curves(image, progress=share), progress)
        return {0: mean_curves(each)}
    found = defaultdict(list)
    for number, share in in_turn(range(len(source)), progress):
        for regions, part in in_turn(labels[number], share):
            for label, curves in region_curves(source.read(number), regions, progress=part).items():
                found[label].append(curves)
    if not found:
        raise ValueError(NO_REGIONS)
    values, counts = np.unique(labels, return_counts=True)
    largest = values[np.argsort(-counts, kind="stable")].tolist()
    return {label: mean_curves(found[label]) for label in largest if label in found}
