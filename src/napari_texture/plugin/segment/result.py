"""The layers in which the Segment widget shows its result."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils import Colormap
from numpy.typing import NDArray

from .. import layers
from ..base import TextureWidget
from ..source import Source
from .classes_panel import ClassesPanel
from .request import Request, Update
from .strokes import name_table

_DOUBT = Colormap(["#ff00ff00", "#ff00ff00", "#ff00ff60", "#ff00ffb0"], name="uncertainty")
_OPACITY = 0.4


class ResultLayers:
    """The segmentation and its uncertainty, under the strokes and in their names and colours."""

    def __init__(self, widget: TextureWidget, classes: ClassesPanel) -> None:
        self._widget, self._classes = widget, classes
        self._shown: tuple[Request, Update] | None = None
        classes.renamed.connect(self._restyle)

    def show(self, request: Request, update: Update) -> None:
        """Show a result, or a step towards it."""
        self._shown = request, update
        source, is_new = request.source, self._layer("segmentation") is None
        looks = {"opacity": _OPACITY, "colormap": self._classes.colormap} if is_new else {}
        self._put(source, "segmentation", Labels, update.labels, **looks).editable = False
        if update.uncertainty is not None:
            looks = {"colormap": _DOUBT, "contrast_limits": (0, 1), "visible": True}
            self._put(source, "uncertainty", Image, update.uncertainty, **looks)
        if not update.is_final:
            return
        self._restyle()
        is_unpainted = request.n_regions is not None and request.method == "learned"
        shares = update.shares if is_unpainted or request.n_regions is None else None
        self._classes.show_shares(shares, self._names() if is_unpainted else None)
        if update.uncertainty is None:
            self.hide_uncertainty()

    def finished(self) -> tuple[Source, NDArray[Any], dict[int, str]]:
        """Return the source, labels and class names of the finished result."""
        if self._shown is None or not self._shown[1].is_final:
            raise ValueError("There is no finished result yet. Press Segment first.")
        return self._shown[0].source, self._shown[1].labels, self._names()

    def hide_uncertainty(self) -> None:
        """Hide the uncertainty layer, if there is one."""
        if layer := self._layer("uncertainty"):
            layer.visible = False

    def clear(self, source: Source) -> None:
        """Blank the result of `source`, whose strokes are gone."""
        if self._shown and self._shown[0].source == source:
            if layer := self._layer("segmentation"):
                layer.data = np.zeros_like(layer.data)
                layer.editable = False
            self.hide_uncertainty()
            self.forget()

    def forget(self) -> None:
        """Leave the layers as they are, and stop speaking for them."""
        self._shown = None
        self._widget.copy_button.setEnabled(False)
        self._classes.show_shares(None)

    def _layer(self, role: str) -> Any:
        return layers.find(self._widget.viewer, self._widget.layer, role)

    def _put(self, source: Source, role: str, kind: Any, arrays: Any, **looks: Any) -> Any:
        is_new, stack = self._layer(role) is None, self._widget.viewer.layers
        layer = self._widget.show_layer(source, role, kind, source.stack(arrays), **looks)
        drawn = [stack.index(each) for each in self._classes.drawn.values()]
        if is_new and drawn and min(drawn) > stack.index(source.layer):
            with layers.selection_kept(self._widget.viewer):
                stack.move(stack.index(layer), min(drawn))
        return layer

    def _names(self) -> dict[int, str]:
        if self._shown is None or self._shown[0].n_regions is None:
            return self._classes.names
        return {label: f"Region {label}" for label in self._shown[1].shares or () if label}

    def _restyle(self) -> None:
        if self._shown is None or (layer := self._layer("segmentation")) is None:
            return
        names = self._names()
        if names != layers.class_names(layer):
            layer.features = name_table(names)
        if not all(np.allclose(layer.colormap.map(k), self._classes.colour(k)) for k in names):
            layer.colormap = self._classes.colormap
