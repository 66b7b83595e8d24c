"""What the user has set for segmenting, for the image in the window and for a project alike."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtCore import QObject, Signal

from ..detection import DEFECT_THRESHOLD, SIMILARITY_THRESHOLD
from ..library.collection import Library
from ..segmentation import SegmentOptions
from .values import Option, Value


class SegmentSettings(QObject):
    """The settings from which each run's `SegmentOptions` are made.

    `class_smoothness` holds a further factor for some classes, by name: their labels differ from
    image to image. `thresholds` turn the maps of similarity and of defects into objects.
    """

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.smoothness = Option(
            1.0, "Smoothness", "Lower keeps thin parts; higher removes specks", most=8
        )
        self.texture_size = Option(1.0, "Texture size", "Raise it if the pattern is coarse", most=4)
        self.leave_unknown = Option(
            False, "Leave unknown textures blank", "Areas unlike every class get no label"
        )
        self.class_smoothness = Value({})
        self.thresholds = {
            "similar": Value(SIMILARITY_THRESHOLD),
            "defects": Value(DEFECT_THRESHOLD),
        }
        for each in (self.smoothness, self.texture_size, self.leave_unknown, self.class_smoothness):
            each.changed.connect(self.changed)

    def of(
        self, names: Mapping[int, str], library: Library | None = None, **others: Any
    ) -> SegmentOptions:
        """Return the options for classes that the segmentation numbers as `names` does."""
        smoothness = self.smoothness.value
        factors = {k: self.class_smoothness.value.get(name, 1) for k, name in names.items()}
        if set(factors.values()) - {1}:
            smoothness = {label: smoothness * factor for label, factor in factors.items()}
        return SegmentOptions(
            library=library,
            smoothness=smoothness,
            texture_size=self.texture_size.value,
            leave_unknown=self.leave_unknown.value and library is not None,
            **others,
        )

    def of_search(self, library: Library | None = None) -> SegmentOptions:
        """Return only those options that bear on a map of similarity or of defects."""
        return SegmentOptions(library=library, texture_size=self.texture_size.value)

    def smooth_class(self, name: str, factor: float) -> None:
        """Set a class's factor on the smoothness."""
        if factor != self.class_smoothness.value.get(name, 1):
            self.class_smoothness.value = self.class_smoothness.value | {name: factor}

    def follow_renaming(self, old: list[str], new: str) -> None:
        """Let a renamed class keep its factor."""
        self.smooth_class(new, self.class_smoothness.value.get(old[0], 1))
