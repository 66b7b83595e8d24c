"""The layers that show one image of a project. The next image takes them over, which is quick."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels
from numpy.typing import NDArray

from ..._core.inputs import Image
from ..._core.palette import CLASS_COLOURS
from ...detection import SIMILARITY_THRESHOLD
from ...project.pictures import shown_range
from .. import layers
from ..grid import Grid
from ..pixel_size import set_pixel_size
from ..result_tables import tinted
from ..workspace import Workspace

_OPACITY = 0.3
_LIKENESS = "likeness"


class ImageLayers:
    """An image, with its result, what is left out of it, and its strokes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._viewer = workspace, workspace.viewer
        self.image: Any = None
        self.strokes: Any = None
        self.result: Any = None
        self._grid = Grid((), (), ())
        self._brush, self._is_locked = "paint", False

    @property
    def own(self) -> tuple[Any, ...]:
        """The layers without which the image is no longer on show."""
        return self.image, self.strokes, self.result

    @property
    def left_out(self) -> Labels | None:
        """The layer of what is left out, if there is one."""
        return self._workspace.left_out.layer(self.image)

    def show(self, name: str, image: Image, unit: str | None, strokes: NDArray[Any]) -> None:
        """Show an image and its strokes, with no result yet."""
        is_stack = len(image.channels) > 1 and not image.rgb
        data = np.moveaxis(image.channels, 0, -1) if image.rgb else image.channels
        data = data if is_stack or image.rgb else data[0]
        if self.image is not None and (self.image.rgb, self.image.ndim) != (
            image.rgb,
            2 + is_stack,
        ):
            self.remove()
        is_new = self.image is None
        before: Any = None if is_new else self.image.extent.world
        self._grid = Grid.over(
            image.channels.shape[not is_stack :], (1,) * is_stack + tuple(image.shape)
        )
        if is_new:
            self.image = ImageLayer(data, rgb=image.rgb, axis_labels=tuple("CYX"[not is_stack :]))
            self._workspace.project_image.value = self.image
            self._workspace.left_out.take_over(self.image)
        else:
            for layer in self._made():
                if layer not in (*self.own, self.left_out, self._likeness):
                    self._viewer.layers.remove(layer)
            self.lock(True)  # which also forgets what could be undone on the last image
            self.image.data = data
            set_pixel_size(self.image, None)
        self.image.name = name
        self.image.scale = (1,) * is_stack + image.spacing
        self.image.units = ("pixel",) * is_stack + (unit if image.pixel_size else "pixel",) * 2
        self._stretch(image)
        if is_new:
            self._viewer.layers.append(self.image)
        self.result = self._put("segmentation", np.zeros_like(strokes), is_new and _OPACITY)
        self.result.editable = False
        if image.valid is not None or self.left_out is not None:
            self.show_left_out(np.zeros_like(strokes) if image.valid is None else ~image.valid)
        self.strokes = self._put("strokes", strokes, is_new and 1)
        if is_new:
            self.strokes.brush_size = max(3, max(image.shape) // 128)
            self.strokes.mode = self._brush
        self._workspace.scene.image.value = self.image
        self._workspace.classes.strokes.value = self.strokes
        self._viewer.layers.selection.active = self.strokes
        layers.uncover(self._viewer, self.image)
        if is_new or not np.array_equal(before, self.image.extent.world):
            self._viewer.reset_view()

    def show_result(self, labels: NDArray[Any]) -> None:
        """Show labels in place of the last."""
        self._put("segmentation", labels).editable = False

    def show_likeness(self, scores: NDArray[Any]) -> None:
        """Tint where the image is like an example, in place of the result's colours."""
        data, looks = scores.reshape(self._grid.shape), tinted(SIMILARITY_THRESHOLD)
        is_new = self._likeness is None
        layers.show(self._viewer, self.image, self._grid, _LIKENESS, ImageLayer, data, **looks)
        self._likeness.name, self.result.visible = f"{self.image.name} {_LIKENESS}", False
        if is_new:
            self._workspace.classes.put_under(self._likeness)

    def drop_likeness(self) -> bool:
        """Take that tint away and show the result again. Return whether there was one."""
        if (tint := self._likeness) is not None:
            self.result.visible = True
            with layers.selection_kept(self._viewer):
                self._viewer.layers.remove(tint)
        return tint is not None

    @property
    def _likeness(self) -> Any:
        return layers.find(self._viewer, self.image, _LIKENESS)

    def show_left_out(self, mask: NDArray[Any]) -> Labels:
        """Tint the pixels that do not count."""
        data = mask.astype(np.uint8).reshape(self._grid.shape)
        layer = self._workspace.left_out.show(self.image, self._grid, data)
        layer.name = f"{self.image.name} left out"
        return layer

    def show_classes(self, names: Mapping[int, str], colours: Mapping[int, str]) -> None:
        """Give the strokes and the result the classes' names and colours."""
        count = len(CLASS_COLOURS)
        labels = range(1, count * (1 + max(colours, default=0) // count) + 1)
        cycle = [colours.get(label, CLASS_COLOURS[(label - 1) % count]) for label in labels]
        for layer in (self.result, self.strokes):
            if layers.class_names(layer) != names:
                layer.features = layers.name_table(names)
            if colours_of(layer, names) != colours:
                layer.colormap = ["transparent", *cycle]

    def lock(self, is_locked: bool) -> None:
        """Take the brush away, or give it back as it was."""
        if not self._is_locked:
            self._brush = self.strokes.mode
        self._is_locked = is_locked
        for layer in filter(None, (self.strokes, self.left_out)):
            layer.editable = not is_locked
        if not is_locked:
            self.strokes.mode = self._brush

    def read(self, layer: Labels) -> NDArray[Any]:
        """Return a copy of what is painted in one of the layers."""
        return np.array(layer.data).reshape(self._grid.shape[-2:])

    def remove(self) -> None:
        """Take the image, and all that was made of it, out of the viewer."""
        gone = [*self._made(), self.image]
        self.image = self.strokes = self.result = self._workspace.project_image.value = None
        for layer in gone:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def _made(self) -> list[Any]:
        return layers.made_of(self._viewer, self.image)

    def _put(self, role: str, data: NDArray[Any], opacity: float = 0) -> Labels:
        looks = {"opacity": opacity} if opacity else {}
        data = data.reshape(self._grid.shape).copy()
        layer = layers.show(self._viewer, self.image, self._grid, role, Labels, data, **looks)
        layer.name = f"{self.image.name} {role}"
        return layer

    def _stretch(self, image: Image) -> None:
        found = shown_range(image.channels, image.valid)
        self.image.reset_contrast_limits_range()
        if found.low < found.high and not (image.rgb and image.channels.dtype == np.uint8):
            self.image.contrast_limits = found.low, found.high
        else:
            self.image.reset_contrast_limits()


def colours_of(layer: Labels, labels: Any) -> dict[int, str]:
    """Return the colour that a layer gives each of some labels, as "#rrggbb"."""
    colormap = layer.colormap.model_copy(update={"use_selection": False})
    channels = {label: np.rint(255 * np.ravel(colormap.map(label))[:3]) for label in labels}
    return {label: "#{:02x}{:02x}{:02x}".format(*map(int, rgb)) for label, rgb in channels.items()}
