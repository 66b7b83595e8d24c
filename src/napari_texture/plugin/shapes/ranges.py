"""The plot and the fields with which the Select and Filter tabs choose shapes."""

from napari import Viewer
from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ...measurement.headers import unit_of
from ..controls import Choice, Labelled, row
from ..range_edit import UNLIMITED, Range, RangeEdit
from .criteria import Criteria
from .spectrum import Counts, Spectrum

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


class RangesPanel(QWidget):
    """Holds the `criteria`. `is_stale` says that the plot must be counted again."""

    changed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.is_stale = True
        self.plotted = Choice("Plot", "What to select by. Limits set on other plots stay.")
        plots = {("area", "elongation"): "Area and elongation"}
        self.plotted.offer(plots | {(name,): title for name, (title, _) in _ATTRIBUTES.items()})
        self.spectrum = Spectrum(viewer)
        self.fields = {name: RangeEdit(*texts) for name, texts in _ATTRIBUTES.items()}
        self.polarity = Choice("Polarity", "Shapes brighter or darker than their surroundings")
        self.polarity.offer({None: "Both", "bright": "Bright", "dark": "Dark"})
        self.clear_button = QPushButton("Clear")
        self.clear_button.setToolTip("Take off all limits")

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        controls: list[QWidget] = [self.plotted, self.spectrum, *self.fields.values()]
        for control in controls:
            layout.addWidget(Labelled(control))
        layout.addWidget(row(Labelled(self.polarity), self.clear_button))
        self._list_fields()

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
            self.polarity.value = criteria.polarity
        self._on_edit()

    def show_counts(self, counts: Counts, unit: str, ndim: int) -> None:
        """Draw the plot, and name the units."""
        self.spectrum.show_counts(counts, unit, ndim)
        for name in ("area", "equivalent_diameter"):
            self.fields[name].unit.setText(unit_of(name, unit, ndim))
        self.fields["orientation"].unit.setText("°")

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
