"""The Outlines tab: shapes by band of area, and maps of their features."""

import math
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, LineEdit, SpinBox
from napari.layers import Image
from numpy.typing import NDArray

from ..._core.intensity import IntensityRange
from ..._core.progress import Progress
from ...measurement.headers import degrees, unit_of
from ...morphology.attributes import PIXEL_FEATURES, ShapeAttributes
from ...morphology.outlines import AREA_BANDS, area_bands, band_outlines
from ..layers import uncover
from ..range_edit import numbers_in
from ..script import code_of
from .criteria import TREE_CODE, Explored, degrees_code, for_each
from .page import ShapesPage
from .tool import ShapesTool

_BANDS = ", ".join(map(str, AREA_BANDS))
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

    def __init__(self, tool: ShapesTool) -> None:
        super().__init__(tool)
        self.show_button = self.add(self.button("Show shapes", self.outline, primary=True))
        self.band = self.add(self.choice("Areas", "The band of areas whose outlines are on show"))
        self.band.hide()
        self.limits = LineEdit(label="Bands up to", value=_BANDS)
        self.limits.tooltip = "The largest area of each band but the last"
        self.add(self.bind(self.limits, "bands"))
        self.limits_unit = self.add(self.choice("In", "The unit of these areas"))
        self.all_shapes = CheckBox(text="Outline every grey level")
        self.all_shapes.tooltip = "Otherwise only the best contrasted of nested shapes is drawn"
        self.add(self.bind(self.all_shapes, "all shapes"))

        features = {name: name.replace("_", " ").capitalize() for name in PIXEL_FEATURES}
        about = "What to show of the smallest shape around each pixel"
        self.feature = self.add(self.choice("Feature", about, features))
        self.min_area = SpinBox(label="Least pixels", value=10, min=1, max=10**9)
        self.min_area.tooltip = "In the map, a smaller shape counts as part of the one around it"
        self.add(self.bind(self.min_area, "smallest"))
        self.map_button = self.add(self.button("Show map", self.map_feature))

        self.band.changed.connect(self._reveal)
        self.limits.native.returnPressed.connect(self.show_button.click)
        self.all_shapes.native.clicked.connect(self.show_button.click)
        with self.tool.explaining():
            self.enter()

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        """The band on show, and the map."""
        return _role(self.band.value), "map"

    def enter(self) -> None:
        """Offer the image's unit of area."""
        units = ["px"]
        if (source := self.picker.peek()) and source.unit != "px":
            units.append(unit_of("area", source.unit, len(source.axes)))
        if self.limits_unit.value not in (None, *units):  # the numbers were in a unit that has gone
            self.limits.value = _BANDS
        self.limits_unit.selection.offer({unit: unit for unit in units})
        self.limits_unit.setVisible(len(units) > 1)
        self.band.setVisible(self.tool.find(_role(self.band.value)) is not None)

    def outline(self) -> None:
        """Add a layer for each band, and show one."""
        source = self.tool.source()
        typed, unit = _parse_limits(self.limits.value), self.limits_unit.currentText()
        pixel = math.prod(source.spacing) if unit != "px" else 1
        limits = [float(f"{limit / pixel:.12g}") for limit in typed]
        names = [_describe(*band, unit) for band in area_bands(typed)]
        draw = partial(band_outlines, limits=limits, all_shapes=self.all_shapes.value)

        def work(images: list[Explored], progress: Progress) -> list[list[NDArray[Any]]]:
            return for_each(images, lambda image: draw(image.tree), progress)

        def show(drawn: list[list[NDArray[Any]]]) -> None:
            for band, outlines in enumerate(zip(*drawn, strict=True)):
                layer = self.show_outlines(source, _role(band), outlines, visible=False)
                layer.name = f"{source.layer.name} shapes, {names[band]}"
            for band in count(len(names)):
                if (surplus := self.tool.find(_role(band))) is None:
                    break
                self.viewer.layers.remove(surplus)
            self.band.selection.offer(dict(enumerate(names)), fallback=len(names) // 2)
            self.band.show()
            self._reveal()
            self.tool.set_script(source, f"{TREE_CODE}\nresult = {code_of(draw, 'tree')}")
            self.tool.say("Red shapes are bright, blue ones dark. Try other areas, or Click.")

        self.tool.explore(source, work, show)

    def map_feature(self) -> None:
        """Add the map of the chosen feature."""
        source, name, min_area = self.tool.source(), self.feature.value, self.min_area.value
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
            layer = self.tool.show_layer(source, "map", Image, values, visible=True, **looks)
            layer.name = f"{source.layer.name} {name.replace('_', ' ')}"
            call = f"nt.ShapeAttributes(tree, image.spacing).pixel_map({name!r}, {min_area})"
            if name == "orientation":
                call = degrees_code(call, len(source.axes))
            self.tool.set_script(source, f"{TREE_CODE}\nresult = {call}")
            reference = "from the horizontal" if is_flat else "from the first axis"
            self.tool.say(_MEANINGS[name].format(reference=reference))

        self.tool.explore(source, work, show)

    def _reveal(self) -> None:
        for band in self.band.selection.entries:
            if layer := self.tool.find(_role(band)):
                layer.visible = band == self.band.value
        if self.layer is not None:
            uncover(self.viewer, self.layer, from_results=True)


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
