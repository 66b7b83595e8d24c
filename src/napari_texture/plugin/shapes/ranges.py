"""The plot and the fields with which the Select and Filter tabs choose shapes."""

from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QPushButton

from ..base import View
from ..controls import Labelled, row
from ..range_edit import UNLIMITED, Range, RangeEdit
from ..tool import Tool
from .criteria import Criteria
from .spectrum import Spectrum

_ATTRIBUTES = {
    "area": ("Area", "The area, or in 3D the volume"),
    "equivalent_diameter": ("Diameter", "Of the disc, or ball, of the same area"),
    "elongation": ("Elongation", "1 is round, near 0 is a line"),
    "aspect_ratio": ("Aspect ratio", "Length over width"),
    "compactness": ("Compactness", "1 for an ellipse, near 0 for a ragged or bent shape"),
    "orientation": ("Orientation", "Degrees from the horizontal. 170 to 10 is near horizontal."),
    "contrast": ("Contrast", "How far its mean grey level is from the level around it"),
    "edge_strength": ("Edge strength", "The mean grey step across its outline"),
    "scale_ratio": ("Scale ratio", "Its area over that of the shapes around it"),
}


class RangesPanel(View):
    """Holds the `criteria`. `is_stale` says that the plot must be counted again."""

    changed = Signal()

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self.is_stale = True
        plots = {("area", "elongation"): "Area and elongation"}
        singly = {(name,): title for name, (title, _) in _ATTRIBUTES.items()}
        about = "What to select by. Limits set on other plots stay."
        self.plotted = self.choice("Plot", about, plots | singly)
        self.spectrum = Spectrum(self.viewer)
        self.fields = {
            name: RangeEdit(*texts, tool.setting(name)) for name, texts in _ATTRIBUTES.items()
        }
        self.polarity = self.choice("Polarity", "Shapes brighter or darker than their surroundings")
        self.polarity.selection.offer({None: "Both", "bright": "Bright", "dark": "Dark"})
        self.clear_button = QPushButton("Clear")
        self.clear_button.setToolTip("Take off all limits")

        self.add(self.plotted)
        self.add(self.spectrum)
        for field in self.fields.values():
            self.add(field)
        self.add(row(Labelled(self.polarity), self.clear_button))
        self.watch(tool.source_changed, self._take_units)

        self.spectrum.dragged.connect(self._on_drag)
        self.clear_button.clicked.connect(lambda: self.set_criteria(Criteria()))
        for signal in (self.plotted.changed, self.polarity.changed):
            signal.connect(self._on_edit)
        for field in self.fields.values():
            field.edited.connect(self._on_edit)

    @property
    def criteria(self) -> Criteria:
        """What the fields say."""
        ranges = {name: field.value for name, field in self.fields.items()}
        limited = {name: limits for name, limits in ranges.items() if limits != UNLIMITED}
        return Criteria(limited, self.polarity.value)

    def set_criteria(self, criteria: Criteria) -> None:
        """Fill in all fields."""
        for name, field in self.fields.items():
            field.value = criteria.ranges.get(name, UNLIMITED)
        with QSignalBlocker(self.polarity):
            self.polarity.selection.value = criteria.polarity
        self._on_edit()

    def _take_units(self) -> None:
        if source := self.picker.peek():
            for name, field in self.fields.items():
                field.set_unit(name, source.unit, len(source.axes))
        self._list_fields()

    def _on_drag(self, ranges: dict[str, Range]) -> None:
        for name, limits in ranges.items():
            self.fields[name].value = limits
        self.changed.emit()

    def _on_edit(self) -> None:
        self.is_stale = True
        self._list_fields()
        self.changed.emit()

    def _list_fields(self) -> None:
        for name, field in self.fields.items():
            is_limited = bool(field.low.text() or field.high.text())
            field.setVisible(is_limited or name in self.plotted.value)
