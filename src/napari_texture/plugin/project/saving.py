"""Keeping the workspace and the project alike: whatever the user does to an image is saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from ..._core.inputs import Image
from ...measurement import ObjectOptions
from ...project import Entry, Project
from .. import layers
from ..pixel_size import typed_pixel_size
from ..tool import Tool
from .image_layers import ImageLayers, colours_of

_EDITS = ("paint", "set_data", "features", "colormap")


class OpenImage(QObject):
    """The project's image that is in the viewer.

    Attributes
    ----------
    entry : Entry or None
    """

    saved = Signal()
    """An edit of the user's has gone into the project."""
    objects_saved = Signal()
    closed = Signal()

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self._tool, self._workspace = tool, tool.workspace
        self.layers = ImageLayers(tool.workspace)
        self.entry: Entry | None = None
        self._project: Any = None
        self._seen: dict[str, Any] = {}  # what the workspace held when it last agreed
        self._is_loading = self._is_broken = False
        self._soon = QTimer(self)  # napari announces a stroke before it has changed the pixels
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._save_soon)
        self._workspace.scene.happened.connect(self._on_layer_event)
        self._workspace.scene.image.changed.connect(self._on_image)
        self._workspace.options.changed.connect(self._schedule)
        self._workspace.objects.changed.connect(self._save_objects)

    @property
    def is_pending(self) -> bool:
        """Whether an edit is about to be looked at."""
        return self._soon.isActive()

    @property
    def is_active(self) -> bool:
        """Whether it is the image that the widgets work on."""
        return self.entry is not None and self._tool.layer is self.layers.image

    def open(self, project: Project, entry: Entry, image: Image) -> None:
        """Show an image in place of the last, whose edits are saved first."""
        (self.close if self._is_broken else self.save)()
        strokes = project.strokes(entry)
        with self._loading():
            self._project, self.entry = project, entry
            self.layers.show(entry.name, image, project.unit, strokes)
            self._load_objects()
        self.load()

    def load(self) -> None:
        """Show the project's classes and options, and lock an image that is not to be painted."""
        if self.entry is None:
            return
        project, options = self._project, self._workspace.options
        with self._loading():
            self.layers.show_classes(project.classes, project.colours)
            self.layers.lock(bool(project[self.entry].accepted) or project.task == "classify")
            if self.is_active and self._held()["options"] != project.options.model_dump():
                factors, names = project.options.smoothness, project.classes
                by_class = factors if isinstance(factors, dict) else {}
                options.smoothness.value = 1.0 if by_class is factors else factors
                options.class_smoothness.value = {names[k]: by_class.get(k, 1) for k in names}
                options.texture_size.value = project.options.texture_size
                options.leave_unknown.value = project.options.leave_unknown
        self._seen = self._held()
        self._workspace.classes.mark_saved(self.layers.strokes)

    def save(self) -> None:
        """Put into the project whatever the user has changed since."""
        self._soon.stop()
        if self.entry is None or self._is_loading:
            return
        held, project = self._held(), self._project
        if self._is_broken:
            del held["left out"]
        edits = {k: new for k, new in held.items() if not _is_same(new, self._seen.get(k, new))}
        if "strokes" in edits:
            project.set_strokes(self.entry, edits["strokes"])
            self._seen["strokes"] = edits["strokes"]
        if "left out" in edits:
            project.set_left_out(self.entry, edits["left out"])
            self._seen["left out"] = edits["left out"]
        try:
            if "options" in edits:
                project.set_options(**edits["options"])
            if edits.get("pixel size") and not self.entry.pixel_size:
                project.pixel_size = edits["pixel size"]
            if "colours" in edits:
                project.colours = edits["colours"]
            if "names" in edits:
                project.classes = edits["names"]
        finally:  # what the project refused is taken back
            if edits:
                self.load()
                self.saved.emit()

    def close(self) -> None:
        """Save the image's edits, and take it out of the viewer."""
        self.save()
        if self.entry is not None:
            self.entry, self._is_broken = None, False
            self.layers.remove()
            self.closed.emit()

    def paint_left_out(self) -> None:
        """Make the next strokes mark what does not count."""
        layer = self.layers.left_out or self.layers.show_left_out(self._seen["left out"])
        self._tool.viewer.layers.selection.active = layer
        layer.visible, layer.selected_label, layer.mode = True, 1, "paint"
        layer.brush_size = 4 * self.layers.strokes.brush_size

    def _load_objects(self) -> None:
        """Give the layer all the image's edits, and last the options that the report uses."""
        objects, layer = self._workspace.objects, self.layers.image
        own = map(ObjectOptions.from_json, self._project[self.entry].objects)
        objects.set(layer, None)
        for options in filter(None, [*own, self._project.object_options(self.entry)]):
            objects.set(layer, _with_axes(options, layer.ndim))

    def _save_objects(self, layer: Any) -> None:
        options = self._workspace.objects.get(layer)
        if layer is self.layers.image and self.entry and options and not self._is_loading:
            with self._tool.explaining():
                self._project.set_object_options(self.entry, _with_axes(options, 2))
                self.objects_saved.emit()

    def _held(self) -> dict[str, Any]:
        shown, options = self.layers, self._workspace.options
        strokes, names = shown.read(shown.strokes), layers.class_names(shown.strokes)
        held = {
            "strokes": strokes,
            "left out": shown.read(shown.left_out) > 0 if shown.left_out else 0 * strokes > 0,
            "names": names,
            "pixel size": typed_pixel_size(shown.image),
            "colours": colours_of(shown.strokes, names),
        }
        if self.is_active:  # or the options are being set for another image
            chosen = options.of(names)
            held["options"] = {
                "smoothness": chosen.smoothness,
                "texture_size": chosen.texture_size,
                "leave_unknown": options.leave_unknown.value,
            }
        return held

    @contextmanager
    def _loading(self) -> Iterator[None]:
        before, self._is_loading = self._is_loading, True
        try:
            yield
        finally:
            self._is_loading = before

    def _schedule(self) -> None:
        if self.entry is not None and not self._is_loading:
            self._soon.start(0)

    def _save_soon(self) -> None:
        with self._tool.explaining():
            (self.close if self._is_broken else self.save)()

    def _on_image(self) -> None:
        if self.is_active and not self._is_loading:
            self._seen.pop("options", None)
            self.save()
            self.load()

    def _on_layer_event(self, layer: Any, event: str) -> None:
        if self.entry is None or self._is_loading:
            return
        is_drawn = event in _EDITS and layer in (self.layers.strokes, self.layers.left_out)
        if is_drawn or (event == "metadata" and layer is self.layers.image):
            self._schedule()
        elif event == "removed" and (
            layer in self.layers.own or layers.image_of(layer, "left out") is self.layers.image
        ):
            self._is_broken = True  # removing a layer closes the image, and erases nothing
            self._schedule()


def _with_axes(options: ObjectOptions, ndim: int) -> ObjectOptions:
    """Return options whose edits have, or lack, a layer's leading axis of channels."""
    edits = [replace(e, points=tuple((0, *p)[-ndim:] for p in e.points)) for e in options.edits]
    return replace(options, edits=tuple(edits))


def _is_same(first: Any, second: Any) -> bool:
    return np.array_equal(first, second) if isinstance(first, np.ndarray) else first == second
