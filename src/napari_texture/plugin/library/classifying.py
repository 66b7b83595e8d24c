"""The Library widget's page for asking which texture an image or its regions show."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Points
from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QSpinBox, QTreeWidget, QTreeWidgetItem

from ...progress import Progress, in_turn
from ...recognition.library.collection import Library
from ...recognition.library.crops import labelled_regions
from ...recognition.library.matching import Match
from ...spreadsheet import write_csv
from .. import layers
from ..controls import Labelled, row
from ..dialogs import ask_where_to_save
from ..freshness import Freshness, Snapshot
from ..region_names import NO_REGIONS, region_names
from ..source import Source
from .gallery import Gallery
from .page import Page

if TYPE_CHECKING:
    from .widget import LibraryWidget

_ROLE = "textures"


class Answer(NamedTuple):
    """The match of one of a source's images (label 0), or of a region on it."""

    number: int
    label: int
    centre: tuple[int, ...]
    match: Match


class ClassifyPage(Page):
    """Shows each answer, and the examples that are most like the selected one."""

    def __init__(self, widget: "LibraryWidget") -> None:
        super().__init__(widget)
        self.answers: list[Answer] = []
        self.table = pd.DataFrame()
        self.classify_button = widget.button(
            "Classify", self.classify, primary=True, tooltip="Name the image, or each region"
        )
        self.save_button = widget.button(
            "Save table…", self.save, tooltip="Save the answers as CSV"
        )
        self.save_button.setEnabled(False)
        self.results = QTreeWidget()
        self.results.setHeaderLabels(["Where", "Texture", "Confidence"])
        self.results.setRootIsDecorated(False)
        self.results.setUniformRowHeights(True)
        self.results.setFixedHeight(7 * self.fontMetrics().height())
        self.results.setHeader(header := QHeaderView(Qt.Orientation.Horizontal))
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setStretchLastSection(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.count = QSpinBox()
        self.count.setRange(1, 10**6)
        self.count.setValue(8)
        self.count.setToolTip("How many of the library's examples to show, the most alike first")
        self.gallery = Gallery()
        self.stack(
            row(self.classify_button, self.save_button),
            self.results,
            Labelled(self.count, "Most alike"),
            self.gallery,
        )
        self._freshness = Freshness(widget, "Classify", self._forget)
        self.results.currentItemChanged.connect(self._show_neighbours)
        self.count.valueChanged.connect(self._show_neighbours)

    def classify(self) -> None:
        """Classify the image, or each region."""
        widget, library = self.widget, self.shared.library.copy()
        source, layer = widget.source(), widget.regions.value
        labels = None if layer is None else source.labels(layer)
        snapshot = Snapshot(source, layer)
        call = "classify(image)" if layer is None else "classify_regions(image, regions)"
        script = f"{self.shared.script_lines()}\nresult = library.{call}"

        def show(answers: list[Answer]) -> None:
            self._list(answers, source, layer)
            self._write_on_image(source, answers if layer else [])
            widget.set_script(source, script, **({} if layer is None else {"regions": layer}))
            if len(answers) > 1:
                widget.say("Click a row to see the examples most like it.")
            elif (match := answers[0].match).label is None:
                widget.say(f"This is unlike every class, but “{match.best}” is the likeliest.")
            else:
                widget.say(f"This is “{match.label}”, with {match.confidence:.0%} confidence.")
            self._freshness.watch(snapshot)

        widget.run(
            lambda progress: _classify(library, source, labels, progress),
            show,
            source=source,
            text="Classifying",
            watch=[layer],
        )

    def save(self) -> None:
        """Ask for a file and save the answers there."""
        if path := ask_where_to_save(self, "Save the answers", "textures", csv="Table"):
            write_csv(self.table, path)
            self.widget.say(f"Saved {path.name}.")

    def _forget(self) -> None:
        self.results.clear()
        self.answers = []
        self.gallery.display([])
        self.save_button.setEnabled(False)

    def _list(self, answers: list[Answer], source: Source, layer: Any) -> None:
        names = region_names(layer, (answer.label for answer in answers)) if layer else {}
        self.results.clear()
        self.answers, rows = answers, []
        for number, label, _, match in answers:
            plane, region = " ".join(map(str, source.positions[number])), names.get(label, "")
            where = ", ".join(filter(None, [region, plane and f"plane {plane}"]))
            QTreeWidgetItem(self.results, [where or source.layer.name, *_verdict(match)])
            rows.append(
                (source.layer.name, plane, region, match.label, match.confidence, match.best)
            )
        columns = ["image", "plane", "region", "label", "confidence", "likeliest"]
        self.table = pd.DataFrame(rows, columns=columns)
        self.results.setCurrentItem(self.results.topLevelItem(0))
        self.save_button.setEnabled(True)

    def _write_on_image(self, source: Source, answers: list[Answer]) -> None:
        if answers:
            self.widget.show_layer(
                source,
                _ROLE,
                Points,
                np.array([source.points(answer.centre, answer.number) for answer in answers]),
                features={"texture": [answer.match.label or "unknown" for answer in answers]},
                text={"string": "{texture}", "color": "yellow", "size": 14},
                face_color="transparent",
                border_color="transparent",
            )
        elif stale := layers.find(self.widget.viewer, source.layer, _ROLE):
            self.widget.viewer.layers.remove(stale)

    def _show_neighbours(self) -> None:
        if (place := self.results.currentIndex().row()) >= 0:
            nearest = self.answers[place].match.neighbours[: self.count.value()]
            self.gallery.display(
                [example for example, _ in nearest],
                [f"rank {rank}, distance {far:.3g}" for rank, (_, far) in enumerate(nearest, 1)],
            )


def _classify(
    library: Library, source: Source, labels: NDArray[Any] | None, progress: Progress
) -> list[Answer]:
    answers = []
    for number, share in in_turn(range(source.count), progress):
        if labels is None:
            match = library.classify(source.image(number), progress=share)
            answers.append(Answer(number, 0, (), match))
        elif labels[number].any():
            matches = library.classify_regions(source.image(number), labels[number], progress=share)
            regions = dict(labelled_regions(labels[number]))
            answers += [Answer(number, k, regions[k].centre(), matches[k]) for k in matches]
    if not answers:
        raise ValueError(NO_REGIONS)
    return answers


def _verdict(match: Match) -> tuple[str, str]:
    if match.label is None:
        return f"unknown ({match.best}?)", ""
    return match.label, f"{match.confidence:.0%}"
