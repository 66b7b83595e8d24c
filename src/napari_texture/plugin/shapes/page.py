"""What the tabs of the Shapes widget have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from napari.layers import Labels
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ...morphology import outlines
from .. import layers
from ..base import Control
from ..controls import Labelled
from ..source import Source

if TYPE_CHECKING:
    from .widget import ShapesWidget

FAINT, FILLED = 2, 4
"""Added to an outline's value, for a fainter line and for the tint inside."""

_BRIGHT, _DARK = "#ffa500", "#00c8ff"  # more vivid than in the plots, to stand out on any grey


class ShapesPage(QWidget):
    """A tab. Its layers, those that play its `roles`, are in sight while it is."""

    hint = ""
    roles: tuple[str, ...] = ()

    def __init__(self, widget: "ShapesWidget") -> None:
        super().__init__()
        self.widget = widget
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def add(self, control: Control, label: str | None = None) -> Control:
        """Add a control below the others, and return it."""
        self._column.addWidget(Labelled(control, label))
        return control

    def enter(self) -> None:
        """React to being opened, or to another image while open."""

    def layer(self, role: str) -> Any:
        """Return the active image's layer for this role, or None."""
        return layers.find(self.widget.viewer, self.widget.layer, role)

    def show_outlines(
        self, source: Source, role: str, drawn: Sequence[NDArray[Any]], *, visible: bool = True
    ) -> Labels:
        """Show what an `OutlinePainter` drew of each image."""
        data, layer = source.stack(drawn), layers.find(self.widget.viewer, source.layer, role)
        if layer is not None and layers.grid_of(layer, source.layer) == source.grid:
            layer.data[...] = data  # new data would make napari lay out the whole scene again
            layer.refresh(thumbnail=False, extent=False)
        else:
            looks = {"colormap": _outline_colours(), "opacity": 1.0}
            layer = self.widget.show_layer(source, role, Labels, data, **looks)
            layer.editable = False
        if visible:
            layers.uncover(self.widget.viewer, source.layer, from_results=True)
        if layer.visible != visible:
            layer.visible = visible
        return layer


def _outline_colours() -> DirectLabelColormap:
    colours: dict[int | None, str] = {None: "transparent", 0: "transparent"}
    for value, colour in ((outlines.BRIGHT, _BRIGHT), (outlines.DARK, _DARK)):
        colours |= {value: colour, value + FAINT: f"{colour}90", value + FILLED: f"{colour}38"}
    return DirectLabelColormap(color_dict=colours)
