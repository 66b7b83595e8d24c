"""The part of the Segment widget that looks after the classes and what is painted for them."""

from collections.abc import Iterable, Mapping
from copy import copy
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

import numpy as np
from napari.layers import Image, Labels, Shapes
from napari.utils import CyclicLabelColormap
from napari.utils.events import Event
from numpy.typing import NDArray
from qtpy.QtCore import QObject, QSignalBlocker, QTimer, Signal

from ...palette import LABEL_COLOURS
from .. import layers
from ..base import TextureWidget
from ..controls import row
from ..dialogs import ask_what_to_open, ask_where_to_save
from ..grid import Grid
from ..open_library import open_library
from ..source import Source
from . import strokes
from .class_table import ClassTable

_MOST_CLASSES = 255
_PALETTE = CyclicLabelColormap(LABEL_COLOURS)


class ClassesPanel(QObject):
    """The active image's strokes and polygons, and the table of their classes.

    The names of the classes are kept in the strokes layer's features, and so go where it goes.
    """

    painted = Signal()
    """What is painted may have changed."""
    renamed = Signal()

    def __init__(self, widget: TextureWidget) -> None:
        super().__init__(widget)
        self._widget, self._viewer = widget, widget.viewer
        self._chosen: WeakKeyDictionary[Image, list[ref[Any]]] = WeakKeyDictionary()
        self._untouched: WeakSet[Labels] = WeakSet()
        self._shares: Mapping[int, float] | None = None
        self._regions: Mapping[int, str] | None = None
        self._point = self._viewer.dims.point

        self._uncover_soon = QTimer(self)
        self._uncover_soon.setSingleShot(True)
        self._uncover_soon.timeout.connect(self._uncover)
        self.table = ClassTable()
        self.add_button = widget.button("Add class", self.add_class, tooltip="Paint a new texture")
        self.erase_button = widget.button(
            "Eraser", self.pick_eraser, tooltip="Rub out strokes; click a class to paint again"
        )
        self.clear_button = widget.button(
            "Clear class",
            self.clear_class,
            tooltip="Erase the class's strokes (Ctrl+Z undoes it), or remove it if it has none",
        )
        self.buttons = row(self.add_button, self.erase_button, self.clear_button)
        self.save_button = widget.button(
            "Save strokes…", self.save, tooltip="Write the strokes and class names to a TIFF file"
        )
        self.open_button = widget.button(
            "Open strokes…", self.open, tooltip="Go on with saved strokes, in a new layer"
        )
        self.strokes = widget.layer_choice(
            "Strokes", Labels, none="A new layer", tooltip="The Labels layer that you paint on"
        )
        self.polygons = widget.layer_choice(
            "Polygons",
            Shapes,
            none="None",
            tooltip="A Shapes layer to learn from too: select it, click a class, and draw",
        )
        widget.picker.image.activated.connect(self._on_image_picked)
        self.table.picked.connect(self._on_pick)
        self.table.renamed.connect(self._on_rename)
        self.strokes.changed.connect(self._on_choice)
        self.polygons.changed.connect(self._on_choice)
        widget.listen(self._viewer.layers.events, self._on_layer_event)
        widget.listen(self._viewer.layers.selection.events.active, self._on_active_layer)

    @property
    def names(self) -> dict[int, str]:
        """The name of each class. They start as the open library's, or as two blank ones."""
        if self.strokes.value is not None and (names := layers.class_names(self.strokes.value)):
            return names
        first = open_library(self._viewer).library.classes or ["Class 1", "Class 2"]
        return dict(enumerate(first, 1))

    @property
    def drawn(self) -> dict[str, Any]:
        """The layers that are learnt from, by the names that scripts give them."""
        both = {"strokes": self.strokes.value, "polygons": self.polygons.value}
        return {name: layer for name, layer in both.items() if layer is not None}

    @property
    def has_brush(self) -> bool:
        """Whether a drag on the image now draws a class."""
        active = self._viewer.layers.selection.active
        is_drawn_on = self.strokes.value is not None and active in self.drawn.values()
        return is_drawn_on and active.mode not in ("erase", "pan_zoom")

    @property
    def polygon_classes(self) -> list[int]:
        """The class of each polygon."""
        return [] if self.polygons.value is None else strokes.polygon_classes(self.polygons.value)

    def recall(self) -> None:
        """Choose the active image's layers: those chosen before, or the strokes named after it."""
        candidates = self._candidates(self._widget.layer)
        for choice in (self.strokes, self.polygons):
            with QSignalBlocker(choice):
                choice.value = next((x for x in candidates if x and x in choice.choices), None)
        self.redraw()

    def start(self, grid: Grid, names: Mapping[int, str], data: Any = None) -> Labels:
        """Go on in a new strokes layer. The last one is hidden, or removed if it was never used."""
        last = self.strokes.value
        if last in self._untouched and not last.data.any():
            self._viewer.layers.remove(last)
        elif last is not None:
            last.visible = False
        self.strokes.value = strokes.add_strokes(
            self._viewer, self._widget.layer, grid, names, data
        )
        return self.strokes.value

    def ensure_strokes(self) -> Labels:
        """Return the strokes layer, making it if there is none."""
        if layers.image_of(self.strokes.value, "segmentation"):
            raise ValueError("Each run replaces that layer. Choose another one for the strokes.")
        if self.strokes.value is not None:
            return self.strokes.value
        source = self._widget.picker.unmasked_source(same_part=True)
        layer = self.start(strokes.canvas(source), self.names)
        self._untouched.add(layer)
        return layer

    def read(self, source: Source) -> strokes.Drawing:
        """Return a copy of all that is painted and drawn on the source, and list its classes."""
        if not self.drawn:
            return strokes.Drawing()
        scribbles = source.labels(self.ensure_strokes())
        if (polygons := self.polygons.value) is not None:
            classes = np.array([0, *self.polygon_classes])
            filled = classes.astype(np.min_scalar_type(classes.max()))[source.labels(polygons)]
            scribbles = np.where(scribbles, scribbles, filled)
        drawing = strokes.Drawing.of(scribbles)
        self.include(drawing.labels)
        return drawing

    def include(self, labels: Iterable[int]) -> None:
        """Give a name to each of these labels that has none."""
        names = self.names
        unnamed = sorted(set(labels) - names.keys())
        if len(unnamed) > _MOST_CLASSES:
            raise ValueError(
                f"The strokes have {len(unnamed)} labels, and {_MOST_CLASSES} is the most. "
                "Use one label for each texture, not for each object."
            )
        for label in unnamed:
            names[label] = _unused(f"Class {label}", names.values())
        self._store(names)

    def number(self, classes: list[str], painted: Iterable[int]) -> tuple[int, ...]:
        """Return the label of each of a library's classes, then the other painted labels."""
        painted = set(painted)
        names = {k: name for k, name in self.names.items() if k in painted or name != f"Class {k}"}
        for name in classes:
            if name not in names.values():
                names[next(label for label in count(1) if label not in names)] = name
        self._store(self.names | names)
        labels = {name: label for label, name in names.items()}
        own = [labels[name] for name in classes]
        return (*own, *sorted(painted.difference(own)))

    def pick_brush(self, label: int | None = None) -> None:
        """Make the next stroke, or polygon, one of this class."""
        layer = self.ensure_strokes()
        layer.selected_label = label or layer.selected_label or min(self.names)
        polygons = self.polygons.value
        if polygons is not None and self._viewer.layers.selection.active is polygons:
            strokes.draw_next_as(polygons, layer.selected_label, self.colour(layer.selected_label))
            if not polygons.mode.startswith("add"):
                polygons.mode = "add_polygon"
        else:
            self._activate(layer, layer.mode if layer.mode == "polygon" else "paint")

    def pick_eraser(self) -> None:
        """Make the next stroke erase."""
        self._activate(self.ensure_strokes(), "erase")

    def add_class(self) -> None:
        """Add a class and pick its brush."""
        self.ensure_strokes()
        label = next(label for label in count(1) if label not in self.names)
        if label > _MOST_CLASSES:
            raise ValueError(f"There are {_MOST_CLASSES} classes already. Clear one first.")
        self.include([label])
        self.pick_brush(label)

    def clear_class(self) -> None:
        """Erase the picked class's strokes in one step that can be undone, or else remove it."""
        layer = self.ensure_strokes()
        label, names = layer.selected_label, self.names
        pixels = np.nonzero(np.asarray(layer.data) == label)
        if label and pixels[0].size:
            self._activate(layer, layer.mode)
            layer.data_setitem(pixels, 0)
        elif len(names) > 2 and label in names:
            del names[label]
            layer.selected_label = max(names)
            self._store(names)

    def save(self) -> None:
        """Ask for a file, and write the strokes and their class names to it."""
        layer, widget = self.ensure_strokes(), self._widget
        stem = strokes.file_stem(layer)
        if path := ask_where_to_save(widget, "Save strokes", stem, tif="TIFF", tiff="TIFF"):
            strokes.save_strokes(path, layer, widget.layer)
            widget.say(f"Saved the strokes and their class names as {path.name}.")

    def open(self) -> None:
        """Ask for saved strokes, and go on with them in a new layer."""
        source = self._widget.picker.unmasked_source(same_part=True)
        if path := ask_what_to_open(self._widget, "Open strokes", tif="TIFF", png="PNG"):
            self.start(*strokes.read_strokes(path, source))
            self.pick_brush()

    @property
    def colormap(self) -> Any:
        """The colours of all classes: the strokes layer's, even while it shows only one."""
        layer = self.strokes.value
        colormap = copy(_PALETTE if layer is None else layer.colormap)
        colormap.use_selection = False
        return colormap

    def colour(self, label: int) -> NDArray[Any]:
        """Return a class's colour, as red, green, blue and alpha."""
        return np.ravel(self.colormap.map(label))

    def show_shares(
        self, shares: Mapping[int, float] | None, regions: Mapping[int, str] | None = None
    ) -> None:
        """Show each class's share of the area; or list `regions`, which are no painted classes."""
        self._shares, self._regions = shares, regions
        self.redraw()

    def redraw(self) -> None:
        """Bring the table up to date."""
        is_painted = self._regions is None
        self.table.show_classes(
            self.names if self._regions is None else self._regions,
            self.colour,
            self._shares,
            editable=is_painted,
        )
        self.table.setHidden(not self.table.labels)
        self.buttons.setVisible(is_painted)
        is_brush = is_painted and self.has_brush
        self.table.highlight(self.strokes.value.selected_label if is_brush else None)

    def _candidates(self, image: Image | None) -> list[Any]:
        if image is None:
            return []
        if image in self._chosen:
            return [layer() for layer in self._chosen[image]]
        named = [layer for layer in self._viewer.layers if layer.name == f"{image.name} strokes"]
        return [layers.find(self._viewer, image, "strokes"), *named]

    def _activate(self, layer: Labels, mode: str) -> None:
        self._uncover()
        layer.visible = True
        self._viewer.layers.selection.active = layer
        layer.mode = mode
        if not layer.editable:
            raise ValueError(f"“{layer.name}” cannot be painted on. Choose a new strokes layer.")

    def _uncover(self) -> None:
        if self._widget.layer in self._viewer.layers:
            layers.uncover(self._viewer, self._widget.layer, from_results=True)

    def _store(self, names: Mapping[int, str]) -> None:
        layer = self.ensure_strokes()
        if names != layers.class_names(layer):
            layer.features = strokes.name_table(names, layer.features)

    def _on_pick(self, label: int) -> None:
        with self._widget.explaining():
            self.pick_brush(label)

    def _on_rename(self, label: int, name: str) -> None:
        with self._widget.explaining():
            names, name = self.names, name.strip()
            if name and name != names[label]:
                if name in names.values():
                    raise ValueError(f"There is a class “{name}” already. Choose another name.")
                self._store(names | {label: name})
        self.redraw()

    def _on_choice(self) -> None:
        image = self._widget.layer
        if image is not None and image in self._viewer.layers:
            self._chosen[image] = [ref(layer) for layer in self.drawn.values()]
        self.redraw()
        self.painted.emit()

    def _on_active_layer(self) -> None:
        """Go to the image whose strokes were selected: they are about to be painted on."""
        picker, active = self._widget.picker, self._viewer.layers.selection.active
        if active not in (None, self.strokes.value) and not layers.is_rearranging.get():
            for image in picker.image.choices:
                if active in self._candidates(image):
                    picker.image.value = image
        if active is not None and active is self.strokes.value and not layers.is_rearranging.get():
            self._uncover_soon.start(0)  # not while napari is still handling the click
        self.redraw()

    def _on_image_picked(self) -> None:
        """Take the brush off the last image's strokes."""
        layer = self.strokes.value
        self._viewer.layers.selection.active = self._widget.layer if layer is None else layer

    def _on_layer_event(self, event: Event) -> None:
        layer = event.sources[0]
        if event.type in ("paint", "features", "name"):
            self._untouched.discard(layer)
        if event.type == "inserted" and self._widget.layer not in (None, *self._chosen):
            self.recall()
            self.painted.emit()
        elif layer is self.polygons.value:
            if event.type == "mode":
                self.redraw()
            elif event.type == "features" or (
                event.type == "data" and event.action.value.endswith("ed")
            ):
                self.painted.emit()
        elif layer is not self.strokes.value:
            return
        elif event.type in ("paint", "data"):
            self.painted.emit()
        elif event.type == "set_data":  # all that undo and redo emit; but so does moving a slider
            before, self._point = self._point, self._viewer.dims.point
            if before == self._point:
                self.painted.emit()
        elif event.type in ("selected_label", "mode", "colormap", "features"):
            self.redraw()
            if event.type in ("colormap", "features"):
                self.renamed.emit()


def _unused(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    return next(text for n in count() if (text := name + "'" * n) not in taken)
