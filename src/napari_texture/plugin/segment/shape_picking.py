"""Painting a whole shape of the tree of shapes with one click."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.progress import Progress
from ...morphology.selection import enclosing_shapes, shape_labels
from ..grid import Grid
from ..pen import Pen
from ..runner import Job
from ..shapes.criteria import Explored
from ..source import Source
from ..tool import Tool

_LEAST = 25  # pixels; a smaller shape shows no texture
_MOST = 1 / 16  # of the image; on a busy texture, larger shapes run all over it
_GROWTH = 2  # times the area, at least, from one click to the next on the same shape


class ShapePicker:
    """Adds the shape under each click to the strokes of the picked class, while its pen is held."""

    def __init__(self, tool: Tool, run: Callable[[Job], None]) -> None:
        self._tool, self._run, self._classes = tool, run, tool.workspace.classes
        self.pen = Pen(tool, lambda _, trail: self.click(trail[-1]))
        self._explored: tuple[object, Explored] | None = None
        self._last = 0  # the shape that was clicked last
        self.pen.changed.connect(self._forget)

    def start(self) -> None:
        """Make each click on the image pick a shape."""
        self._classes.pick_brush()  # it says so if the strokes cannot be painted on
        self.pen.take("shape")
        self._tool.say("Click a particle, a grain or a patch. Click it again for a larger shape.")

    def click(self, position: NDArray[np.float64]) -> None:
        """Paint the shape at a place in the image layer's pixels."""
        source = self._tool.source(same_part=True)
        if (place := source.locate(source.layer.data_to_world(position))) is None:
            return
        (number, pixel), layer = place, self._classes.ensure_strokes()
        label = layer.selected_label or min(self._classes.names)

        def show(inside: NDArray[np.bool_]) -> None:
            self._classes.fill(_grid_of(source, number), inside, label)

        def work(_: Progress) -> NDArray[np.bool_]:
            return self._shape_at(source, number, pixel)

        self._run(Job(work, show, "Finding shapes", [*source.layers, layer], is_essential=True))

    def _shape_at(self, source: Source, number: int, pixel: tuple[int, ...]) -> Any:
        kept = self._explored
        if kept is None or kept[0] != (source, number):
            kept = self._explored = (source, number), Explored(source.read(number))
            self._last = 0
        image = kept[1]
        chain = enclosing_shapes(image.tree, pixel)
        if not len(chain):
            raise ValueError("That pixel is missing or left out. Click another.")
        pixels = image.column("area") / math.prod(image.spacing)
        least = _GROWTH * pixels[self._last] if self._last and self._last in chain else _LEAST
        chain = chain[(pixels[chain] >= least) & (chain != 0)]
        if not len(chain):
            raise ValueError("There is no larger shape here. Paint a stroke instead.")
        chain = chain[: max(1, np.count_nonzero(pixels[chain] <= _MOST * math.prod(source.shape)))]
        self._last = chain[np.argmax(image.column("edge_strength")[chain])]
        return shape_labels(image.tree, np.arange(len(pixels)) == self._last) > 0

    def _forget(self) -> None:
        self._explored = None


def _grid_of(source: Source, number: int) -> Grid:
    """Return where one of a source's images lies."""
    place = np.unravel_index(number, (1, *source.other_shape))[1:]
    parts = {axis: slice(at, at + 1) for axis, at in zip(source.other_axes, place, strict=True)}
    lengths = enumerate(source.grid.shape)
    return source.grid.crop(tuple(parts.get(axis, slice(0, n)) for axis, n in lengths))
