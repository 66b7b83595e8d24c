"""The Library widget's page for asking which texture an image or its regions show."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from magicgui.widgets import SpinBox
from napari.layers import Points
from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ..._core.progress import Progress, in_turn
from ...library.collection import Library
from ...library.matching import Match
from ...recognition.region import labelled_regions
from .. import layers
from ..base import View
from ..controls import Labelled, row
from ..region_names import NO_REGIONS, region_names
from ..script import for_regions, regions_named
from ..source import Source
from ..tool import Snapshot, Tool
from .gallery import Gallery

_ROLE = "textures"
_SURE = 0.9


class RegionMatch(NamedTuple):
    """The match of one of a source's images (label 0), or of a region on it."""

    number: int
    label: int
    centre: tuple[int, ...]
    match: Match


class ClassifyPage(View):
    """Shows each answer, and the examples that are most like the selected one."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self.shared = self.workspace.library
        self._found = tool.result("Classify")
        self.classify_button = self.button(
            "Classify",
            self.classify,
            primary=True,
            on_regions=True,
            tooltip="Name the image, or each region",
        )
        self.save_button = self.button("Save table…", self.save, tooltip="Save the answers as CSV")
        self.results = QTreeWidget()
        self.results.setHeaderLabels(["Where", "Texture", "Probability"])
        self.results.setToolTip(
            "The probability that the name is right. It allows that the texture may be none of "
            "the library's."
        )
        self.results.setRootIsDecorated(False)
        self.results.setUniformRowHeights(True)
        self.results.setFixedHeight(7 * self.fontMetrics().height())
        self.results.setHeader(header := QHeaderView(Qt.Orientation.Horizontal))
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setStretchLastSection(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        alike = "How many of the library's examples to show, the most alike first"
        self.count = SpinBox(label="Most alike", value=8, min=1, max=10**6, tooltip=alike)
        self.gallery = Gallery()
        self.stack(
            row(self.classify_button, self.save_button),
            self.results,
            Labelled(self.bind(self.count, "most alike")),
            self.gallery,
        )
        self.results.currentItemChanged.connect(self._show_neighbours)
        self.count.changed.connect(self._show_neighbours)
        self.watch(self._found.changed, self._list)

    @property
    def answers(self) -> list[RegionMatch]:
        """The answers on show."""
        return self._found.value[0] if self._found.value else []

    def classify(self) -> None:
        """Classify the image, or each region."""
        library = self.shared.library.copy()
        source, layer = self.tool.source(), self.picker.regions.value
        labels = None if layer is None else source.regions(layer)
        snapshot, regions = Snapshot(source, layer), regions_named(layer, labels)
        unit = f", unit={source.unit!r}" if library.unit and source.unit != "px" else ""
        call = (
            f"classify(image{unit})" if layer is None else f"classify_regions(image, regions{unit})"
        )
        script = f"{self.shared.code}\nresult = {for_regions(f'library.{call}', regions)}"

        def show(answers: list[RegionMatch]) -> None:
            self._write_on_image(source, answers if layer else [])
            self.tool.set_script(source, script, **regions)
            if len(answers) > 1:
                self.tool.say("Click a row to see the examples most like it.")
            elif (match := answers[0].match).label is None:
                self.tool.say(f"This is unlike every class, but “{match.best}” is the likeliest.")
            elif match.probability < _SURE:
                self.tool.say(f"This may be “{match.label}” ({_percent(match)}). Check it by eye.")
            else:
                self.tool.say(f"This is “{match.label}”, with a probability of {_percent(match)}.")
            self._found.publish((answers, _table(answers, source, layer)), snapshot)

        self.tool.run(
            lambda progress: _classify(library, source, labels, progress),
            show,
            source=source,
            text="Classifying",
            watch=[layer],
        )

    def save(self) -> None:
        """Ask for a file and save the answers there."""
        self.save_table(self._found.value[1], "answers", "textures")

    def _list(self) -> None:
        self.results.clear()
        self.gallery.display([])
        self.save_button.setEnabled(bool(self.answers))
        if self.answers:
            for answer, place in zip(self.answers, self._found.value[1].itertuples(), strict=True):
                where = ", ".join(
                    filter(None, [place.region, place.plane and f"plane {place.plane}"])
                )
                QTreeWidgetItem(self.results, [where or place.image, *_verdict(answer.match)])
            self.results.setCurrentItem(self.results.topLevelItem(0))

    def _write_on_image(self, source: Source, answers: list[RegionMatch]) -> None:
        if answers:
            self.tool.show_layer(
                source,
                _ROLE,
                Points,
                np.array([source.points(answer.centre, answer.number) for answer in answers]),
                features={"texture": [answer.match.label or "unknown" for answer in answers]},
                text={"string": "{texture}", "color": "yellow", "size": 14},
                face_color="transparent",
                border_color="transparent",
            )
        elif stale := layers.find(self.viewer, source.layer, _ROLE):
            self.viewer.layers.remove(stale)

    def _show_neighbours(self) -> None:
        if 0 <= (place := self.results.currentIndex().row()) < len(self.answers):
            nearest = self.answers[place].match.neighbours[: self.count.value]
            self.gallery.display(
                [example for example, _ in nearest],
                [f"rank {rank}, distance {far:.3g}" for rank, (_, far) in enumerate(nearest, 1)],
            )


def _classify(
    library: Library, source: Source, labels: NDArray[Any] | None, progress: Progress
) -> list[RegionMatch]:
    answers = []
    for number, share in in_turn(range(len(source)), progress):
        if labels is None:
            match = library.classify(source.read(number), unit=source.unit, progress=share)
            answers.append(RegionMatch(number, 0, (), match))
            continue
        for each, part in in_turn([each for each in labels[number] if each.any()], share):
            matches = library.classify_regions(
                source.read(number), each, unit=source.unit, progress=part
            )
            regions = dict(labelled_regions(each))
            answers += [RegionMatch(number, k, regions[k].centre(), matches[k]) for k in matches]
    if not answers:
        raise ValueError(NO_REGIONS)
    return sorted(answers, key=lambda answer: answer[:2])


def _table(answers: list[RegionMatch], source: Source, layer: Any) -> pd.DataFrame:
    names = region_names(layer, (answer.label for answer in answers)) if layer else {}
    return pd.DataFrame(
        {
            "image": source.layer.name,
            "plane": " ".join(map(str, source.positions[number])),
            "region": names.get(label, ""),
            "label": match.label or "unknown",
            "confidence": match.confidence if match.label else None,
            "likeliest": match.best,
            "probability": match.probability,
        }
        for number, label, _, match in answers
    )


def _verdict(match: Match) -> tuple[str, str]:
    if match.label is None:
        return f"unknown ({match.best}?)", ""
    return match.label + "?" * (match.probability < _SURE), _percent(match)


def _percent(match: Match) -> str:
    return f"{min(match.probability, 0.99):.0%}"  # rounding must not promise certainty
