"""The Click tab: the chain of shapes around a pixel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QSlider

from ..._core.progress import Progress
from ..._core.threads import together
from ...measurement.headers import with_units
from ...morphology.selection import enclosing_shapes
from ..controls import row
from ..table_view import TableView
from .criteria import TABLE_CODE, Explored
from .page import FAINT, FILLED, ShapesPage
from .tool import ShapesTool

_ROLE = "clicked shapes"
_CLICK_SLOP = 4  # screen pixels that the mouse may move
_SPECK = 10  # pixels; a click starts at a larger shape
_REACH = 16  # times the area; on a busy texture, larger outlines run all over the image
_FIRST_COLUMNS = ["polarity", "area", "equivalent_diameter", "perimeter", "contrast"]


class ClickPage(ShapesPage):
    """Outlines the shapes around a clicked pixel, and shows the measurements of one of them."""

    hint = "Click the image to see the shapes around a pixel."
    roles = (_ROLE,)

    def __init__(self, tool: ShapesTool) -> None:
        super().__init__(tool)
        self.inwards = self.button("Inwards", lambda: self._step(-1), tooltip="A smaller shape")
        self.outwards = self.button("Outwards", lambda: self._step(1), tooltip="A larger shape")
        self.position = QSlider(Qt.Orientation.Horizontal)
        self.position.setToolTip("From the smallest shape around the pixel to the whole image")
        self._stepper = self.add(row(self.inwards, self.position, self.outwards))
        self.measurements = self.add(TableView())
        for button in (self.inwards, self.outwards):
            button.setAutoRepeat(True)
        self.position.valueChanged.connect(lambda: self.tool.follow(self.enter))
        self._place = tool.setting("clicked")  # the source, an image's number in it, and the pixel
        self._is_new = True
        self.watch(tool.source_changed, self._forget_other_place)

    def _forget_other_place(self) -> None:
        if self._place.value and self._place.value[0] != self.picker.peek():
            self._place.value = None
        self._stepper.setEnabled(False)
        self.measurements.hide()

    def listen_to_mouse(self, listening: bool) -> None:
        """Start or stop following clicks on the canvas."""
        callbacks = self.viewer.mouse_drag_callbacks
        if self._on_press in callbacks:
            callbacks.remove(self._on_press)
        if listening:
            callbacks.append(self._on_press)
            if active := self.viewer.layers.selection.active:
                active.mode = "pan_zoom"  # or a brush would paint where the user clicks

    def click(self, world_position: Any) -> None:
        """Show the chain at a place in the viewer, starting at its best contrasted shape."""
        if self.viewer.dims.ndisplay == 3:
            raise ValueError("Switch to the 2D view to click a pixel.")
        if place := self.tool.source(same_part=True).locate(world_position):
            self._place.value, self._is_new = (self.picker.peek(), *place), True
            self.tool.follow(self.enter)

    def enter(self) -> None:
        """Draw the chain; before the first click, only get ready for it."""
        place = self._place.value
        source = self.tool.source(same_part=place is not None)
        if place is None:
            self.tool.explore(source, lambda images, _: _prepare(images[0]), lambda _: None)
            return
        _, number, pixel = place
        wanted = None if self._is_new else self.position.value()

        def work(images: list[Explored], progress: Progress) -> tuple[Any, ...]:
            image = images[number]
            chain = enclosing_shapes(image.tree, pixel)
            if not len(chain):
                raise ValueError("That pixel is missing or masked out. Click another.")
            is_speck = image.column("area")[chain] < _SPECK * np.prod(image.spacing)
            best = int(np.argmax(np.where(is_speck, -1, image.column("edge_strength")[chain])))
            position = best if wanted is None else min(wanted, len(chain) - 1)
            drawn = [np.zeros(source.shape, np.uint8)] * len(images)
            drawn[number] = draw_chain(image, chain, position)
            return drawn, len(chain), position, image.table.iloc[[chain[position]]]

        def show(outcome: tuple[Any, ...]) -> None:
            drawn, length, position, measured = outcome
            if self._place.value is not place:  # a newer click is waiting
                return
            self.show_outlines(source, _ROLE, drawn)
            if wanted is None:
                with QSignalBlocker(self.position):
                    self.position.setRange(0, length - 1)
                    self.position.setValue(position)
            self._is_new = False
            self._stepper.setEnabled(True)
            shown = measured[[*_FIRST_COLUMNS, *measured.columns.drop(_FIRST_COLUMNS)]]
            shown = with_units(shown, source.unit, len(pixel))
            which = "The whole image" if position == length - 1 else f"Shape {position + 1}"
            self.measurements.set_table(shown.assign(shape=which), headers_from="shape")
            self.measurements.show()
            chain = f"table.loc[nt.enclosing_shapes(tree, {pixel})]"
            result = f"nt.with_units({chain}, {source.unit!r}, ndim={len(pixel)})"
            self.tool.set_script(source, f"{TABLE_CODE}\nresult = {result}")
            self.tool.say(f"{which} of the {length} around this pixel. Step inwards or outwards.")

        self.tool.explore(source, work, show)

    def _step(self, by: int) -> None:
        self.position.setValue(self.position.value() + by)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
            return
        trail, position = [event.pos], event.position
        yield
        while event.type == "mouse_move":
            trail.append(event.pos)
            yield
        if np.ptp([*trail, event.pos], axis=0).max() <= _CLICK_SLOP:
            with self.tool.explaining():
                self.click(position)


def draw_chain(image: Explored, chain: NDArray[Any], position: int) -> NDArray[Any]:
    """Draw one shape of a chain boldly, and faintly one other for each doubling of the area."""
    area, polarity = image.column("area")[chain], image.painter.polarity
    growth = area / area[position]
    _, landmarks = np.unique(np.floor(np.log2(growth[growth <= _REACH])), return_index=True)
    faint, bold = np.zeros((2, len(image.tree)), np.uint8)
    faint[chain[landmarks]] = polarity[chain[landmarks]] + FAINT
    bold[chain[position]] = polarity[chain[position]]
    under, over = image.painter.draw(faint), image.painter.draw(bold, bold + FILLED)
    np.copyto(over, under, where=(under > 0) & (over != polarity[chain[position]]))
    return over


def _prepare(image: Explored) -> object:
    return together(lambda: image.table, lambda: image.painter)
