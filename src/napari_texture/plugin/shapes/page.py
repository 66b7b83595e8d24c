"""What the tabs of the Shapes widget have in common."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Labels
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray

from ...morphology import outlines
from .. import layers
from ..base import View
from ..plots import BRIGHT, DARK
from ..source import Source
from .tool import ShapesTool

FAINT, FILLED = 2, 4
"""Added to an outline's value, for a fainter line and for the tint inside."""


class ShapesPage(View):
    """A tab. Its layers, those that play its `roles`, are in sight while it is."""

    hint = ""
    roles: tuple[str, ...] = ()
    tool: ShapesTool

    def enter(self) -> None:
        """React to being opened, or to another image while open."""

    def show_outlines(
        self, source: Source, role: str, drawn: Sequence[NDArray[Any]], *, visible: bool = True
    ) -> Labels:
        """Show what an `OutlinePainter` drew of each image."""
        data, layer = source.stack(drawn), layers.find(self.viewer, source.layer, role)
        if layer is not None and layers.grid_of(layer, source.layer) == source.grid:
            layer.data[...] = data  # new data would make napari lay out the whole scene again
            layer.refresh(thumbnail=False, extent=False)
        else:
            looks = {"colormap": _outline_colours(), "opacity": 1.0}
            layer = self.tool.show_layer(source, role, Labels, data, **looks)
            layer.editable = False
        if visible:
            layers.uncover(self.viewer, source.layer, from_results=True)
        if layer.visible != visible:
            layer.visible = visible
        return layer


def _outline_colours() -> DirectLabelColormap:
    colours: dict[int | None, str] = {None: "transparent", 0: "transparent"}
    for value, colour in ((outlines.BRIGHT, BRIGHT), (outlines.DARK, DARK)):
        colours |= {value: colour, value + FAINT: f"{colour}90", value + FILLED: f"{colour}38"}
    return DirectLabelColormap(color_dict=colours)
