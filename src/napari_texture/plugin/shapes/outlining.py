"""The Outlines tab: shapes by band of area, and maps of their features."""

import math
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray
from qtpy.QtWidgets import QCheckBox, QLineEdit, QSpinBox

from ...intensity import IntensityRange
from ...measurement.headers import degrees, unit_of
from ...morphology.attributes import PIXEL_FEATURES, ShapeAttributes
from ...morphology.outlines import AREA_BANDS, area_bands, band_outlines
from ...progress import Progress
from ..controls import Choice
from ..layers import uncover
from ..range_edit import numbers_in
from .criteria import TREE_CODE, Explored, degrees_code, for_each
from .page import ShapesPage

if TYPE_CHECKING:
    from .widget import ShapesWidget

_MOST_BANDS = 12
_MEANINGS = {
    "contrast": "How far each pixel is above or below its shape's mean, in standard deviations.",
    "scale_ratio": "Each shape's area over that of the shapes around it: near 1 on a blurred edge.",
    "orientation": "The direction of each shape's long axis, in degrees {reference}.",
    "elongation": "Elongation as in the paper: 1 is round, near 0 is a line.",
    "compactness": "1 for an ellipse, near 0 for a ragged or bent shape.",
}


class OutlinesPage(ShapesPage):
    """Adds a layer of outlines for each band of areas, and a feature's map on request."""

    hint = "Press Show shapes to outline the image's shapes, by size."

    def __init__(self, widget: "ShapesWidget") -> None:
        super().__init__(widget)
        self.show_button = self.add(widget.button("Show shapes", self.outline, primary=True))
        self.band = self.add(Choice("Areas", "The band of areas whose outlines are on show"))
        self.band.hide()
        self.limits = QLineEdit(", ".join(map(str, AREA_BANDS)))
        self.limits.setToolTip("The largest area of each band but the last")
        self.add(self.limits, "Bands up to")
        self.limits_unit = self.add(Choice("In", "The unit of these areas"))
        self.all_shapes = self.add(QCheckBox("Outline every grey level"))
        self.all_shapes.setToolTip("Otherwise only the best contrasted of nested shapes is drawn")

        self.feature = Choice("Feature", "What to show of the smallest shape around each pixel")
        self.feature.offer({name: name.replace("_", " ").capitalize() for name in PIXEL_FEATURES})
        self.map_button = widget.button("Show map", self.map_feature)
        self.add(self.feature)
        self.min_area = QSpinBox()
        self.min_area.setRange(1, 10**9)
        self.min_area.setValue(10)
        self.min_area.setSuffix(" px or more")
        self.min_area.setToolTip("In the map, a smaller shape counts as part of the one around it")
        self.add(self.min_area, "Of shapes of")
        self.add(self.map_button)

        self.band.changed.connect(self._reveal)
        self.limits.returnPressed.connect(self.show_button.click)
        self.all_shapes.clicked.connect(self.show_button.click)
        with widget.explaining():
            self.enter()

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """The band on show, and the map."""
        return _role(self.band.value), "map"

    def enter(self) -> None:
        """Offer the image's unit of area."""
        units = {False: "px"}
        if self.widget.layer is not None:
            source = self.widget.picker.unmasked_source(same_part=True)
            if source.unit != "px":
                units[True] = unit_of("area", source.unit, len(source.axes))
        self.limits_unit.offer(units)
        self.limits_unit.setVisible(len(units) > 1)
        self.band.setVisible(self.layer(_role(self.band.value)) is not None)

    def outline(self) -> None:
        """Add a layer for each band, and show one."""
        source, all_shapes = self.widget.source(), self.all_shapes.isChecked()
        typed, unit = _parse_limits(self.limits.text()), self.limits_unit.currentText()
        pixel = math.prod(source.spacing) if self.limits_unit.value else 1
        limits = [float(f"{limit / pixel:.12g}") for limit in typed]
        names = [_describe(*band, unit) for band in area_bands(typed)]

        def work(images: list[Explored], progress: Progress) -> list[list[NDArray[Any]]]:
            draw = partial(band_outlines, limits=limits, all_shapes=all_shapes)
            return for_each(images, lambda image: draw(image.tree), progress)

        def show(drawn: list[list[NDArray[Any]]]) -> None:
            for band, outlines in enumerate(zip(*drawn, strict=True)):
                layer = self.show_outlines(source, _role(band), outlines, visible=False)
                layer.name = f"{source.layer.name} shapes, {names[band]}"
            for band in count(len(names)):
                if (surplus := self.layer(_role(band))) is None:
                    break
                self.widget.viewer.layers.remove(surplus)
            self.band.offer(dict(enumerate(names)), fallback=len(names) // 2)
            self.band.show()
            self._reveal()
            call = f"nt.band_outlines(tree, {limits}, all_shapes={all_shapes})"
            self.widget.set_script(source, f"{TREE_CODE}\nresult = {call}")
            self.widget.say("Orange shapes are bright, blue ones dark. Try other areas, or Click.")

        self.widget.explore(source, work, show)

    def map_feature(self) -> None:
        """Add the map of the chosen feature."""
        source, name, min_area = self.widget.source(), self.feature.value, self.min_area.value()
        is_flat = len(source.axes) == 2

        def pixel_map(image: Explored) -> NDArray[Any]:
            return ShapeAttributes(image.tree, image.spacing).pixel_map(name, min_area)

        def work(images: list[Explored], progress: Progress) -> tuple[NDArray[Any], dict[str, Any]]:
            values = source.stack(for_each(images, pixel_map, progress))
            if name == "orientation":
                values = degrees(values, len(source.axes))
            return values, _looks(name, values, is_flat)

        def show(outcome: tuple[NDArray[Any], dict[str, Any]]) -> None:
            values, looks = outcome
            layer = self.widget.show_layer(source, "map", Image, values, visible=True, **looks)
            layer.name = f"{source.layer.name} {name.replace('_', ' ')}"
            call = f"nt.ShapeAttributes(tree, image.spacing).pixel_map({name!r}, {min_area})"
            if name == "orientation":
                call = degrees_code(call, len(source.axes))
            self.widget.set_script(source, f"{TREE_CODE}\nresult = {call}")
            reference = "from the horizontal" if is_flat else "from the first axis"
            self.widget.say(_MEANINGS[name].format(reference=reference))

        self.widget.explore(source, work, show)

    def _reveal(self) -> None:
        for band in self.band.choices:
            if layer := self.layer(_role(band)):
                layer.visible = band == self.band.value
        if self.widget.layer is not None:
            uncover(self.widget.viewer, self.widget.layer, from_results=True)


def _role(band: int | None) -> str:
    return f"shapes of band {band}"


def _parse_limits(text: str) -> list[float]:
    limits = numbers_in(text)
    if len(limits) >= _MOST_BANDS:
        raise ValueError(f"Each band is a layer: ask for at most {_MOST_BANDS}.")
    return limits


def _describe(above: float, up_to: float, unit: str) -> str:
    if math.isinf(up_to):
        return f"over {above:g} {unit}"
    return f"{math.floor(above) + 1 if unit == 'px' else above:g} to {up_to:g} {unit}"


def _looks(name: str, values: NDArray[Any], is_flat: bool) -> dict[str, Any]:
    limits: tuple[float, float]
    if name == "orientation":  # in a plane, the colours must come round again
        colormap, limits = ("hsv", (0, 180)) if is_flat else ("viridis", (0, 90))
    elif name == "contrast":
        span = IntensityRange.of(np.abs(values)).high or 1
        colormap, limits = "gray", (-span, span)
    else:
        colormap, limits = "viridis", (0, 1)
    return {"colormap": colormap, "contrast_limits": limits}
