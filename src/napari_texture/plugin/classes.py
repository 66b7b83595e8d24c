"""The classes, and what is painted for them on each image."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils import CyclicLabelColormap
from numpy.typing import NDArray
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QWidget

from .._core.palette import LABEL_COLOURS
from . import dialogs, layers, strokes
from .grid import Grid, resample
from .open_library import OpenLibrary
from .picker import ImagePicker
from .source import Source
from .values import Selection

_MOST_CLASSES = 255
_PALETTE = CyclicLabelColormap(LABEL_COLOURS)


class PaintedClasses(QObject):
    """The active image's strokes and polygons, and their classes.

    The names of the classes are kept in the strokes layer's features, and so go where it goes.
    """

    painted = Signal()
    """What is painted may have changed."""
    changed = Signal()
    """The names, the colours or the brush may have."""
    renamed = Signal(list, str)

    def __init__(self, picker: ImagePicker, library: OpenLibrary) -> None:
        super().__init__(picker)
        self.picker, self._library = picker, library
        self._scene = scene = picker.scene
        self._viewer = scene.viewer
        self.strokes, self.polygons = Selection(), Selection()
        self._chosen: WeakKeyDictionary[Image, list[ref[Any]]] = WeakKeyDictionary()
        self._saved: WeakKeyDictionary[Labels, object] = WeakKeyDictionary()  # their checksums
        self._untouched: WeakSet[Labels] = WeakSet()
        self._is_recalling = False
        self._uncover_soon = QTimer(self)
        self._uncover_soon.setSingleShot(True)
        self._uncover_soon.timeout.connect(self._uncover)

        self.strokes.changed.connect(self._on_choice)
        self.polygons.changed.connect(self._on_choice)
        scene.image.changed.connect(self._recall)
        scene.listed.connect(self._recall)
        scene.selected.connect(self._on_selected)
        scene.happened.connect(self._on_layer_event)
        scene.edited.connect(self._on_edit)
        library.renamed.connect(self._rename_everywhere)
        library.changed.connect(self.changed)
        self._recall()

    @property
    def image(self) -> Any:
        """The active image, or None."""
        return self._scene.image.value

    @property
    def names(self) -> dict[int, str]:
        """The name of each class. They start as the open library's, or as two blank ones."""
        if self.strokes.value is not None and (names := layers.class_names(self.strokes.value)):
            return names
        first = self._library.library.classes or ["Class 1", "Class 2"]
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

    def start(self, grid: Grid, names: Mapping[int, str], data: Any = None) -> Labels:
        """Go on in a new strokes layer. The last one is hidden, or removed if it was never used."""
        last = self.strokes.value
        if last in self._untouched and not last.data.any():
            self._viewer.layers.remove(last)
        elif last is not None:
            last.visible = False
        self.strokes.value = strokes.add_strokes(self._viewer, self.image, grid, names, data)
        return self.strokes.value

    def ensure_strokes(self) -> Labels:
        """Return the strokes layer, making it if there is none."""
        if layers.is_live_result(self.strokes.value):
            raise ValueError("Each run replaces that layer. Choose another one for the strokes.")
        if self.strokes.value is not None:
            return self.strokes.value
        source = self.picker.unmasked_source(same_part=True)
        layer = self.start(strokes.canvas(source), self.names)
        self._untouched.add(layer)
        return layer

    def read(self, source: Source) -> strokes.Drawing:
        """Return a copy of all that is painted and drawn on the source, and list its classes."""
        if not self.drawn:
            return strokes.Drawing()
        scribbles = source.labels(self.ensure_strokes())
        if (polygons := self.polygons.value) is not None:
            scribbles = strokes.with_polygons(scribbles, source.labels(polygons), polygons)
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

    def fill(self, grid: Grid, inside: NDArray[np.bool_], label: int) -> None:
        """Paint a mask that lies on `grid`, around other strokes, in a step that can be undone."""
        layer = self.ensure_strokes()
        own = layers.grid_of(layer, self.image)
        shared = np.s_[-layer.ndim :]  # strokes with fewer axes lie on every plane
        grid = Grid(grid.start[shared], grid.step[shared], grid.shape[shared])
        if (painted := resample(inside.reshape(grid.shape), grid, own)) is not None:
            layer.data_setitem(np.nonzero(painted & (np.asarray(layer.data) == 0)), label)

    def put_under(self, layer: Layer) -> None:
        """Move a result below the strokes, unless these lie below the image."""
        stack = self._viewer.layers
        drawn = [stack.index(each) for each in self.drawn.values()]
        if drawn and min(drawn) > stack.index(self.image):
            with layers.selection_kept(self._viewer):
                stack.move(stack.index(layer), min(drawn))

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

    def rename(self, label: int, name: str, *, in_library: bool) -> None:
        """Rename a class; the library's too if it is in use, or has these strokes."""
        names, name, library = self.names, name.strip(), self._library
        if not name or name == (old := names[label]):
            return
        if name in names.values():
            raise ValueError(f"There is a class “{name}” already. Choose another name.")
        self.renamed.emit([old], name)
        self._store(names | {label: name})
        is_free = old in library.library.classes and name not in library.library.classes
        if is_free and (in_library or library.has_strokes_of(self.image, old)):
            library.rename([old], name)

    def ask_save(self, parent: QWidget, layer: Labels) -> Path | None:
        """Ask for a file, and write strokes and their class names to it."""
        image, polygons = self._company(layer)
        saved = None

        def write(path: Path) -> None:
            nonlocal saved
            strokes.save_strokes(path, layer, polygons, image)
            self._saved[layer], saved = strokes.checksum(layer, polygons), path

        kinds = {"tif": "TIFF", "tiff": "TIFF"}
        ask = partial(dialogs.ask_where_to_save, parent, f"Save {layer.name}", layer.name, **kinds)
        dialogs.save_somewhere(parent, ask(), write, ask)
        return saved

    def ask_open(self, parent: QWidget) -> None:
        """Ask for saved strokes, and go on with them in a new layer."""
        source = self.picker.unmasked_source(same_part=True)
        if path := dialogs.ask_what_to_open(parent, "Open strokes", tif="TIFF", png="PNG"):
            layer = self.start(*strokes.open_strokes(path, source))
            self._saved[layer] = strokes.checksum(layer)
            self.pick_brush()

    def mark_saved(self, layer: Labels) -> None:
        """Note that some strokes are kept elsewhere, as they are now."""
        self._saved[layer] = strokes.checksum(layer)

    def may_drop(self, parent: QWidget) -> bool:
        """Offer to save all strokes that are not saved, and return whether they may go."""
        unsaved = [
            layer
            for layer in self._viewer.layers
            if layer in self._saved
            if strokes.checksum(layer, self._company(layer)[1]) not in (None, self._saved[layer])
        ]
        names = ", ".join(f"“{layer.name}”" for layer in unsaved)
        return not unsaved or dialogs.may_drop(
            parent,
            "Unsaved strokes",
            f"The strokes in {names} are not saved. Save them?",
            lambda: all(self.ask_save(parent, layer) for layer in unsaved),
        )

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

    def _recall(self) -> None:
        """Choose the active image's layers: those chosen before, or the strokes named after it."""
        candidates, self._is_recalling = self._candidates(self.image), True
        for selection, kind, none in (
            (self.strokes, Labels, "A new layer"),
            (self.polygons, Shapes, "None"),
        ):
            offered = self._scene.names(kind)
            selection.offer({None: none} | offered)
            selection.value = next((layer for layer in candidates if layer in offered), None)
        self._is_recalling = False

    def _company(self, layer: Labels) -> tuple[Any, Any]:
        """Return the image and the polygons of some strokes. With no image, they stand in."""
        for image in self._scene.image.entries:
            if layer in (chosen := self._candidates(image)):
                polygons = (each for each in self._scene.names(Shapes) if each in chosen)
                return image, next(polygons, None)
        return layers.image_of(layer, "") or layer, None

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
        if self.image in self._viewer.layers:
            layers.uncover(self._viewer, self.image, from_results=True)

    def _store(self, names: Mapping[int, str]) -> None:
        layer = self.ensure_strokes()
        if names != layers.class_names(layer):
            layer.features = layers.name_table(names, layer.features)

    def _rename_everywhere(self, old: list[str], new: str) -> None:
        """Follow the library in all strokes and results. Classes that it merged get one label."""
        for layer in self._scene.names(Labels):
            names = layers.class_names(layer)
            is_result = layers.image_of(layer, "segmentation") is not None
            if not (is_result or layer in self._saved) or not set(old) & set(names.values()):
                continue
            first, *others = [label for label, name in names.items() if name in (*old, new)]
            if others:
                layer.data_setitem(np.nonzero(np.isin(layer.data, others)), first)
                if (polygons := self._company(layer)[1]) is not None:
                    classes = [
                        first if k in others else k for k in strokes.polygon_classes(polygons)
                    ]
                    polygons.features = polygons.features.assign(**{"class": classes})
            names = {label: name for label, name in names.items() if label not in others}
            layer.features = layers.name_table(names | {first: new}, layer.features)

    def _on_choice(self) -> None:
        if not self._is_recalling and self.image in self._viewer.layers:
            self._chosen[self.image] = [ref(layer) for layer in self.drawn.values()]
        if (layer := self.strokes.value) is not None and layer not in self._saved:
            is_stored = layer.source.path or layer.source.sample or layers.facts(layer)
            self._saved[layer] = strokes.checksum(layer) if is_stored else None
        self.changed.emit()
        self.painted.emit()

    def _on_selected(self, active: Layer | None) -> None:
        """Go to the image whose strokes were selected: they are about to be painted on."""
        if active not in (None, self.strokes.value):
            for image in self._scene.image.entries:
                if active in self._candidates(image):
                    self._scene.image.value = image
        if active is not None and active is self.strokes.value:
            self._uncover_soon.start(0)  # not while napari is still handling the click
        self.changed.emit()

    def _on_layer_event(self, layer: Layer, event: str) -> None:
        if event in ("paint", "features", "name"):
            self._untouched.discard(layer)
        is_drawn_on = layer is self.strokes.value or layer is self.polygons.value
        if is_drawn_on and event in ("selected_label", "mode", "colormap", "features"):
            self.changed.emit()

    def _on_edit(self, layer: Layer) -> None:
        if layer is self.strokes.value or layer is self.polygons.value:
            self.painted.emit()


def _unused(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    return next(text for n in count() if (text := name + "'" * n) not in taken)
