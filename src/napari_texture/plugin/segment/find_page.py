"""The controls of Find similar and of Find defects."""

from functools import partial

from ..base import View
from ..controls import DecimalSlider, row
from .finder import PAINTED, Finder
from .search import SIMILAR
from .tool import SegmentTool


class FindPage(View):
    """Shows a `Finder`. The widget finds other places for `sample` and `min_pixels`."""

    tool: SegmentTool

    def __init__(self, tool: SegmentTool, finder: Finder) -> None:
        super().__init__(tool)
        self.finder, target = finder, finder.target
        is_similar = target is SIMILAR
        self.sample = self.choice(
            "Example" if is_similar else "Against",
            "The texture to look for" if is_similar else "What a texture without defects is like",
            finder.sample,
        )
        self.shape_button = self.button(
            "Click a shape", self._toggle_pen, tooltip="Fill the shape that you click, as a stroke"
        )
        self.shape_button.setCheckable(True)
        self.find_button = self.button(target.title, tool.segment, primary=True)
        lower = f"Lower finds more, higher only the clearest. {target.threshold:g} is usual."
        slider = DecimalSlider("Threshold", target.least, target.most, lower)
        self.threshold = self.bind(slider, finder.threshold)
        self.min_pixels = self.control(finder.min_pixels)
        about = "A class has one label, for its share of the area. Objects have one each."
        self.result = self.choice("Make", about, finder.makes_class)
        self.measure_button = self.button(
            "Measure", self._measure, tooltip="Open the result in the Measure widget"
        )
        self.library_button = self.button(
            "Open a library…",
            partial(self.workspace.library.ask_open, self, tool.runner, tool.say),
            tooltip=f"Its classes are then offered under “{self.sample.label}”",
        )
        for control in (self.shape_button, self.find_button, self.threshold):
            self.add(control)
        self.add(self.result).setVisible(is_similar)
        self.add(row(self.measure_button, self.library_button))
        for model in (finder.sample, finder.shown, tool.shapes.pen):
            self.watch(model.changed, self._show)

    def _show(self) -> None:
        finder = self.finder
        self.shape_button.setVisible(finder.target is SIMILAR and finder.sample.value == PAINTED)
        self.shape_button.setChecked(self.tool.shapes.pen.value is not None)
        self.measure_button.setEnabled(finder.shown.value is not None)

    def _toggle_pen(self) -> None:
        try:
            if self.tool.shapes.pen.value is None:
                self.tool.shapes.start()
            else:
                self.tool.shapes.pen.put_down()
                self.tool.classes.pick_brush()
        finally:
            self._show()

    def _measure(self) -> None:
        if (layer := self.finder.layer) is None:
            raise ValueError(f"The result's layer is gone. Press {self.finder.target.title}.")
        self.tool.shapes.pen.put_down()
        window = self.viewer.window
        dock, widget = window.add_plugin_dock_widget("napari-texture", "Measure", tabify=True)
        dock.show()
        dock.raise_()
        widget.take_over(self.picker, layer, as_objects=not self.finder.makes_class.value)
