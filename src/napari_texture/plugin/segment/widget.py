"""The Segment widget."""

from contextlib import suppress
from functools import partial

from napari import Viewer
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QTabBar

from ..base import TextureWidget, View
from ..controls import FactorSlider, row
from .class_table import ClassTable
from .find_page import FindPage
from .tool import FIRST_STROKE, SegmentTool, Way

_WAYS = (
    "Where the classes come from. The image alone: its textures are found without strokes. "
    "The two-region contour is that of Xia, Delon and Gousseau, which learns nothing."
)


class SegmentWidget(TextureWidget):
    """Segments the active image, or finds one texture or defects in it, and follows the brush."""

    tool_type = SegmentTool
    tool: SegmentTool
    first_hint, hint_lines = FIRST_STROKE, 3

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        # napari 0.10 leaves a black box under the brush when a layer is added during painting.
        with suppress(AttributeError):
            self.viewer.canvas.overlays._brush_circle.box = False
        tool, options = self.tool, self.workspace.options
        self.classes = classes = tool.classes

        self.tabs = self.add(QTabBar())
        self.tabs.setDrawBase(False)
        for title in tool.finder.entries.values():
            self.tabs.addTab(title)
        self._pages = [FindPage(tool, finder) for finder in tool.finder.entries if finder]
        self.similar, self.defects = self._pages
        self._classes_only = above, below = View(tool), View(tool)
        self.add(above)
        for page in self._pages:
            self.add(page.sample)
            self.fold(page.min_pixels)
        self.way = above.add(self.choice("Learn from", _WAYS, tool.way))
        self.n_regions = above.add(self.control(tool.n_regions))
        self.n_regions.native.setSpecialValueText("as many as it finds")
        ask_open = partial(self.workspace.library.ask_open, self, tool.runner, tool.say)
        self.open_library_button = self.add(self.button("Open a library…", ask_open))
        self.leave_unknown = above.add(self.control(options.leave_unknown))

        self.table = self.add(ClassTable())
        self.add_button = self.button("Add class", classes.add_class, tooltip="Paint a new texture")
        self.erase_button = self.button(
            "Eraser", classes.pick_eraser, tooltip="Rub out strokes; click a class to paint again"
        )
        self.clear_button = self.button(
            "Clear class",
            classes.clear_class,
            tooltip="Erase the class's strokes (Ctrl+Z undoes it), or remove it if it has none",
        )
        self._class_buttons = self.add(row(self.add_button, self.erase_button, self.clear_button))

        for view in (below, *self._pages):
            self.add(view)
        self.segment_button = below.add(self.button("Segment", tool.segment, primary=True))
        self.live = self.control(tool.live)
        self.uncertainty = self.control(tool.maps["uncertainty"])
        below.add(row(self.live, self.uncertainty))
        self.probabilities = below.add(self.control(tool.maps["probabilities"]))
        self.smoothness = below.add(self.control(options.smoothness))
        further = "A further factor on the smoothness, for the class that you clicked"
        self.class_smoothness = below.add(FactorSlider("This class", 8, further))
        self.texture_size = self.add(self.control(options.texture_size))

        self.to_strokes_button = self.button(
            "Result to strokes",
            tool.result_to_strokes,
            tooltip="Start new strokes along each region's core, to correct the result with",
        )
        self.to_library_button = self.button(
            "Add to library",
            self.add_to_library,
            tooltip="Keep the strokes under their class names, to segment other images by",
        )
        self.save_button = self.button(
            "Save strokes…", self._save, tooltip="Write the strokes and class names to a TIFF file"
        )
        self.open_button = self.button(
            "Open strokes…", partial(classes.ask_open, self), tooltip="Go on with saved strokes"
        )
        self.add(row(self.to_strokes_button, self.to_library_button))
        self._stroke_files = self.add(row(self.save_button, self.open_button))
        self.fold(self.choice("Strokes", "The Labels layer that you paint on", classes.strokes))
        polygons = "A Shapes layer to learn from too: select it, click a class, and draw"
        self.fold(self.choice("Polygons", polygons, classes.polygons))

        self.tabs.currentChanged.connect(self._on_tab)
        self.watch(tool.finder.changed, self._show_tab)
        self.image.activated.connect(self._take_brush_along)
        self.table.picked.connect(self._on_pick)
        self.table.renamed.connect(self._on_rename)
        self.class_smoothness.changed.connect(self._smooth_class)
        searching = [tool.finder, *(page.finder.sample for page in self._pages)]
        for model in (tool.way, tool.shown, options.class_smoothness, *searching):
            self.watch(model.changed, self._show_classes)
        self.listen(classes.changed, self._show_classes)
        tool.attend(True)

    def add_to_library(self) -> None:
        """Put the strokes into the open library."""
        self.tool.add_to_library()

    def set_open(self, is_open: bool) -> None:
        """Follow the brush only while the dock is open."""
        super().set_open(is_open)
        self.tool.attend(is_open)

    def _picked(self) -> int | None:
        """Return the class that the brush paints, if it is in hand."""
        if (finder := self.tool.finder.value) is not None:
            return finder.label  # the example, whatever is in hand
        has_brush = self.tool.is_painting and self.classes.has_brush
        return self.classes.strokes.value.selected_label if has_brush else None

    def _smooth_class(self) -> None:
        if name := self.classes.names.get(self._picked() or 0):
            self.workspace.options.smooth_class(name, self.class_smoothness.value)

    def _on_tab(self, index: int) -> None:
        self.tool.finder.value = list(self.tool.finder.entries)[index]

    def _show_tab(self) -> None:
        finder = self.tool.finder.value
        self.tabs.setCurrentIndex(list(self.tool.finder.entries).index(finder))
        for view in self._classes_only:
            view.setVisible(finder is None)
        for page in self._pages:
            for control in (page, page.sample, page.min_pixels.native):
                control.setVisible(page.finder is finder)
        self.first_hint = f"Press {finder.target.title}." if finder else FIRST_STROKE
        self.show_hint()

    def _show_classes(self) -> None:
        way, classes, is_painted = self.tool.way.value, self.classes, self.tool.is_painting
        is_searching = self.tool.finder.value is not None
        names, shares = classes.names if is_painted else {}, None
        if self.tool.shown.value is not None and not is_searching:
            request, update = self.tool.shown.value
            if (request.options.n_regions is None) == is_painted:
                names, shares = self.tool.names, update.shares
        factors = self.workspace.options.class_smoothness.value
        remarks = {k: "" if shares is None else f"{shares.get(k, 0):.1%}" for k in names}
        for label, name in names.items():
            if is_painted and not is_searching and factors.get(name, 1) != 1:
                remarks[label] = f"smoothness ×{factors[name]:g}    {remarks[label]}"
        self.table.show_classes(names, classes.colour, remarks, editable=is_painted)
        self.table.setVisible(bool(names))
        self.table.highlight(picked := self._picked())
        self.class_smoothness.setVisible(is_painted)
        self.class_smoothness.setEnabled(picked in names)
        with QSignalBlocker(self.class_smoothness):
            self.class_smoothness.value = factors.get(names.get(picked or 0), 1)
        self._class_buttons.setVisible(is_painted)
        self.n_regions.visible = not is_painted
        self.leave_unknown.visible = way is Way.LIBRARY
        self.open_library_button.setVisible(way is Way.LIBRARY and not is_searching)
        self._stroke_files.setVisible(is_painted or not is_searching)
        self.to_library_button.setVisible(is_painted or not is_searching)

    def _save(self) -> None:
        if path := self.classes.ask_save(self, self.classes.ensure_strokes()):
            self.tool.say(f"Saved the strokes and their class names as {path.name}.")

    def _take_brush_along(self) -> None:
        if (layer := self.classes.strokes.value) is not None:
            self.viewer.layers.selection.active = layer

    def _on_pick(self, label: int) -> None:
        with self.tool.explaining():
            self.classes.pick_brush(label)
            self.tool.show_probability_of(label)

    def _on_rename(self, label: int, name: str) -> None:
        with self.tool.explaining():
            self.classes.rename(label, name, in_library=self.tool.way.value is Way.LIBRARY)
        self._show_classes()
