"""The Sieve widget."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari import Viewer
from napari.layers import Image
from napari.utils import Colormap
from numpy.typing import NDArray
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from .._core.memory import require_memory
from .._core.progress import Progress
from ..morphology.filters import rebuild_from_granules
from ..morphology.sieve import SCALES, SieveResult, check_scales, sieve
from . import layers
from .base import TextureWidget
from .controls import note
from .range_edit import numbers_in
from .script import code_of
from .source import Source
from .tool import WholeImageTool

_DIVERGING = Colormap(["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"], name="granules")
_ROLES = ("granules", "sieved", "rebuilt")
_SAMPLE_SIZE = 10**6
_UNSATURATED_PIXELS = 0.98
_UNSATURATED_GRANULES = 0.9  # most are faint, and would look white beside the strongest


class _Sieved(NamedTuple):
    source: Source
    scales: tuple[int, ...]
    results: list[SieveResult]
    code: str


class SieveWidget(TextureWidget):
    """Splits an image into bands of granules by area, and puts chosen bands together again."""

    tool_type = WholeImageTool
    first_hint = "Press Sieve to sort the image's detail by size."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._sieved = self.tool.setting("result")
        self._unticked = self.tool.setting("unticked", ())
        self.scales = LineEdit(
            label="Scales",
            value=", ".join(map(str, SCALES)),
            tooltip="The largest area of each band, in pixels, increasing",
        )
        self.kind = ComboBox(
            label="First remove",
            choices=[("Bright specks (M-sieve)", "M"), ("Dark specks (N-sieve)", "N")],
            tooltip="Which go first where bright and dark specks have the same area",
        )
        self.sieve_button = self.button("Sieve", self.sieve, primary=True)
        self.shown = self.choice("Show", "Which of the results to look at")
        self.band_note = note()
        self.bands = QListWidget()
        self.bands.setToolTip("Click a band to see it. Untick bands to rebuild the image without.")
        for control in (self.sieve_button, self.shown, self.band_note, self.bands):
            self.add(control)
        self.fold(self.bind(self.scales, "scales"))
        self.fold(self.bind(self.kind, "kind"))

        self.shown.changed.connect(self._reveal)
        self.bands.currentRowChanged.connect(self._go_to_band)
        self.bands.itemClicked.connect(self._reveal)  # another widget may have hidden the layers
        self.bands.itemChanged.connect(self._rebuild)
        self.watch(self._sieved.changed, self._list_bands)
        self.watch(self.workspace.scene.moved, self._name_band)
        self.watch(self.workspace.scene.listed, self._forget_if_removed)

    def sieve(self) -> None:
        """Add the sieved images and the granules."""
        source, scales = self.tool.source(), _parse_scales(self.scales.value)
        call = partial(sieve, scales=scales, kind=self.kind.value)

        def work(progress: Progress) -> tuple[Any, ...]:
            stacks = len(scales) * math.prod(source.grid.shape) * source.layer.dtype.itemsize
            require_memory(stacks * (3 if len(source) == 1 else 6), "The sieve")
            results = source.map(lambda image, share: call(image, progress=share), progress)
            granules = source.stack([result.granules for result in results])
            filtered = source.stack([result.filtered for result in results])
            return results, filtered, granules, _magnitude(granules, _UNSATURATED_GRANULES)

        def show(outcome: tuple[Any, ...]) -> None:
            results, filtered, granules, limit = outcome
            is_first = self._layer("granules") is None or self._sieved.value.source != source
            code = code_of(call, "image")
            self.tool.show_layer(source, "sieved", Image, filtered, **layers.looks_of(source.layer))
            self.tool.show_layer(
                source,
                "granules",
                Image,
                granules,
                colormap=_DIVERGING,
                contrast_limits=(-limit, limit),
            )
            self._unticked.value, self._sieved.value = (), _Sieved(source, scales, results, code)
            if is_first:
                self._go_to_band(2 * len(scales) // 3)
            self._name_band()
            self.shown.selection.offer({"granules": "Granules", "sieved": "Sieved image"})
            self._reveal()
            self.tool.set_script(source, f"result = {code}")
            self.tool.say("Step through the bands. Red granules are bright, blue ones dark.")

        self.tool.run(work, show, source=source, text="Sieving")

    def _rebuild(self) -> None:
        source, _, results, sieving = self._sieved.value
        states = [item.checkState() == Qt.CheckState.Checked for item in self._items()]
        self._unticked.value = [band for band, is_ticked in enumerate(states) if not is_ticked]
        *ticks, residue = states
        call = partial(rebuild_from_granules, bands=np.flatnonzero(ticks).tolist(), residue=residue)

        def work(progress: Progress) -> tuple[NDArray[Any], float]:
            image = source.stack([call(result) for result in results])
            return image, _magnitude(image, _UNSATURATED_PIXELS)

        def show(outcome: tuple[NDArray[Any], float]) -> None:
            image, limit = outcome
            looks = layers.looks_of(source.layer)
            if not residue:  # without the background, the values lie around 0
                looks["contrast_limits"] = (-limit, limit)
            self.tool.show_layer(source, "rebuilt", Image, image, **looks)
            self.shown.selection.offer(
                {"granules": "Granules", "sieved": "Sieved image", "rebuilt": "Ticked bands"}
            )
            self.shown.selection.value = "rebuilt"
            self._reveal()
            self.tool.set_script(source, f"result = {code_of(call, sieving)}")
            self.tool.say("This is the image made of the ticked bands alone.")

        self.tool.run(work, show, source=source, text="Rebuilding")

    def _layer(self, role: str) -> Any:
        return layers.find(
            self.viewer, self._sieved.value and self._sieved.value.source.layer, role
        )

    def _items(self) -> list[Any]:
        return [self.bands.item(row) for row in range(self.bands.count())]

    def _list_bands(self) -> None:
        for control in (self.shown, self.band_note, self.bands):
            control.setVisible(self._sieved.value is not None)
        if self._sieved.value is None:
            return
        source, scales, *_ = self._sieved.value
        with QSignalBlocker(self.bands):
            self.bands.clear()
            for band, areas in enumerate(zip((0, *scales), (*scales, None), strict=True)):
                item = QListWidgetItem(_describe_band(*areas, source), self.bands)
                is_off = band in self._unticked.value
                item.setCheckState(Qt.CheckState.Unchecked if is_off else Qt.CheckState.Checked)
        self.bands.setFixedHeight(min(self.bands.count(), 13) * self.bands.sizeHintForRow(0) + 6)

    def _reveal(self) -> None:
        for role in _ROLES:
            if layer := self._layer(role):
                layer.visible = role == self.shown.value

    def _go_to_band(self, band: int) -> None:
        if (layer := self._layer("granules")) and 0 <= band < len(layer.data):
            self.viewer.dims.set_point(self.viewer.dims.ndim - layer.ndim, band)

    def _name_band(self) -> None:
        layer = self._layer("granules") or self._layer("sieved")
        if layer is None or layer.ndim > self.viewer.dims.ndim:
            return
        band = round(layer.world_to_data(self.viewer.dims.point)[0])
        if 0 <= band < self.bands.count() - 1:
            with QSignalBlocker(self.bands):
                self.bands.setCurrentRow(band)
            self.band_note.setText(f"On show: granules of {self._items()[band].text()}")
        else:
            self.band_note.setText("The slider is past the last band.")

    def _forget_if_removed(self) -> None:
        sieved = self._sieved.value
        if sieved and not (
            sieved.source.layer in self.viewer.layers and any(map(self._layer, _ROLES))
        ):
            self._sieved.value = None


def _parse_scales(text: str) -> tuple[int, ...]:
    numbers = numbers_in(text)
    if not all(number.is_integer() for number in numbers):
        raise ValueError("Type the scales as whole numbers of pixels, such as 1, 4, 16, 64.")
    return check_scales([int(number) for number in numbers])


def _describe_band(above: int, upto: int | None, source: Source) -> str:
    if upto is None:
        return "larger: the background"
    areas = dict.fromkeys([above + 1, upto])
    text = " to ".join(map(str, areas)) + (" px" if len(source.axes) == 2 else " voxels")
    if source.unit == "px":
        return text
    rounded = (float(f"{area * math.prod(source.spacing):.3g}") for area in areas)
    sizes = " to ".join(f"{size:g}" for size in rounded)
    return f"{text} ({sizes} {source.unit}{'²' if len(source.axes) == 2 else '³'})"


def _magnitude(values: NDArray[Any], share: float) -> float:
    """Return the magnitude that this share of the values other than 0 stay within."""
    sample = np.abs(values.flat[:: values.size // _SAMPLE_SIZE | 1].astype(float))
    sample = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.quantile(sample, share)) if sample.size else 1.0
