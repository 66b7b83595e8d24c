"""The Measure widget's work on objects: finding them once, and measuring them after each edit."""

from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Points, Shapes
from numpy.typing import NDArray

from ..._core.inputs import Image
from ..._core.progress import Progress, in_turn
from ..._core.units import canonical_unit
from ...measurement import Edit, Measured, ObjectOptions, statistics_with_units
from ...measurement.headers import statistics_row
from .. import layers
from ..pen import Pen
from ..result_tables import one_table, outlined
from ..source import Source
from ..tool import Snapshot, Tool
from ..workspace import Workspace
from .reports import MEASURES, OBJECT_KINDS, Outcome
from .scale_bar import SCALE_BAR, ask_for_length

_TEST_LINES, _CROSSINGS, _CHOSEN, _THICKNESS = "test lines", "intercepts", "chosen", "thickness"
_ROLES = (*MEASURES, *OBJECT_KINDS, _TEST_LINES, _CROSSINGS, _CHOSEN, _THICKNESS)
_FIRST_COLUMNS = ["equivalent_diameter", "circularity", "area", "touches_border"]
_MARKED = "#00a0ff"

EACH_LABEL = "each label"
"""In place of a class: the regions are objects already."""


@dataclass(frozen=True)
class _Unedited:
    """Each image of a source with its objects as they were found, and what they came from.

    The workspace keeps their options for the `owner`: the image, or regions that are objects.
    """

    source: Source
    snapshot: Snapshot
    options: ObjectOptions
    drawn: dict[str, Layer | None]
    images: list[Image]
    labels: list[NDArray[Any]]
    owner: Layer


class MeasureTool(Tool):
    """Holds what was measured, the unedited objects behind it, and the pen."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.found, self.pen = self.result("Measure"), Pen(self, self._use_line)
        self._unedited: _Unedited | None = None
        self._pixel_sizes: WeakKeyDictionary[Layer, float] = WeakKeyDictionary()
        self.found.changed.connect(self._drop_objects)
        workspace.objects.changed.connect(self._follow_options)

    @property
    def options(self) -> Any:
        """The `ObjectOptions` of the objects on show, or else of the active image, or None."""
        return self.workspace.objects.get(self._owner)

    @property
    def _owner(self) -> Any:
        return self.layer if self._unedited is None else self._unedited.owner

    def find_objects(self, kind: Any, of: int | str, splitting: float) -> None:
        """Find and measure the objects of a class, `EACH_LABEL`, or a polarity's particles."""
        source, objects = self.source(), self.workspace.objects
        are_objects = of == EACH_LABEL
        owner, of = (self.picker.regions.value, 1) if are_objects else (source.layer, of)
        options = objects.earlier(owner, kind, of) or ObjectOptions(of, kind=kind)
        options = replace(self._in_present_unit(options, source), splitting=splitting)
        layer = None if isinstance(of, str) else self.picker.regions.value
        is_segmented = (
            kind == "objects" and not are_objects and layers.image_of(layer, "segmentation")
        )
        drawn = {"regions": layer, "strokes": self.workspace.classes.strokes.value}
        drawn = {name: each for name, each in drawn.items() if name == "regions" or is_segmented}
        regions, strokes = (
            source.labels(each) if (each := drawn.get(name)) else [None] * len(source)
            for name in ("regions", "strokes")
        )
        snapshot, self._unedited = Snapshot(source, layer), None
        objects.set(owner, options)

        def work(progress: Progress) -> _Unedited:
            images = [source.read(number) for number in range(len(source))]
            labels: Any = [
                regions[number]
                if are_objects
                else options.label(images[number], regions[number], strokes[number], share)
                for number, share in in_turn(range(len(source)), progress)
            ]
            return _Unedited(source, snapshot, options, drawn, images, labels, owner)

        def show(unedited: _Unedited) -> None:
            self._unedited = unedited
            self._follow_options(owner)

        self.run(work, show, source=source, text="Finding objects", watch=[layer])

    def change(self, **changes: Any) -> None:
        """Change the limits or the edits of the active image's objects."""
        if self.options is not None:
            self.workspace.objects.set(self._owner, replace(self.options, **changes))

    def undo(self) -> None:
        """Take back the last edit."""
        self.change(edits=self.options.edits[:-1])

    def show_only(self, source: Source, *roles: str) -> None:
        """Show these of the widget's layers, and hide its others."""
        for role in _ROLES:
            if made := layers.find(self.viewer, source.layer, role):
                made.visible = role in roles

    def go_to(self, source: Source, point: NDArray[Any], diameter: float) -> None:
        """Bring a point of the source's grid to the middle of the screen, and ring it."""
        looks = {"face_color": "transparent", "border_color": _MARKED, "border_width": 0.06}
        size = 1.3 * diameter / source.spacing[-1] + 8
        ring = self.show_layer(source, _CHOSEN, Points, [point], size=size, **looks)
        dims, world = self.viewer.dims, ring.data_to_world(point)
        dims.set_point(range(dims.ndim - len(world), dims.ndim), world)
        camera = getattr(self.viewer, "scene", self.viewer).camera
        camera.center = tuple(world[axis - dims.ndim] for axis in dims.displayed)

    def _use_line(self, name: Any, points: NDArray[Any]) -> None:
        if name == SCALE_BAR:
            self.pen.put_down()
            ask_for_length(self, points)
        elif self._unedited is not None:
            edit = Edit(name, tuple(map(tuple, points.round(1))))
            self.change(edits=(*self.options.edits, edit))

    def _in_present_unit(self, options: ObjectOptions, source: Source) -> ObjectOptions:
        """Keep a limit on the diameter on the same objects when the pixel size has changed."""
        size = self.picker.pixel_size.sizes[-1]  # type: ignore[union-attr]
        factor = size / self._pixel_sizes.get(source.layer, size)
        self._pixel_sizes[source.layer] = size
        limits: Any = dict(options.limits)
        if ends := limits.get("equivalent_diameter"):
            limits["equivalent_diameter"] = [end and end * factor for end in ends]
        return replace(options, limits=limits)

    def _drop_objects(self) -> None:
        if self.found.value is None or self.found.value.kind not in OBJECT_KINDS:
            unedited, self._unedited = self._unedited, None
            if unedited and layers.is_live_result(unedited.owner) and self.found.value is None:
                self.show_only(unedited.source)  # they would pass for the new ones
            if self.pen.value != SCALE_BAR:
                self.pen.put_down()

    def _follow_options(self, layer: Layer) -> None:
        unedited, options = self._unedited, self.workspace.objects.get(layer)
        if unedited is None or options is None or unedited.owner is not layer:
            return
        if replace(unedited.options, limits=options.limits, edits=options.edits) != options:
            return  # they are those of other objects
        source = unedited.source
        own = [_on_image(options, source, number) for number in range(len(source))]

        def work(progress: Progress) -> tuple[list[Measured], Outcome]:
            found = [
                own[n].measure(unedited.labels[n], unedited.images[n], canonical_unit(source.unit))
                for n, _ in in_turn(range(len(source)), progress)
            ]
            return found, _outcome(unedited, own, found)

        def show(both: tuple[list[Measured], Outcome]) -> None:
            found, outcome = both
            self.show_only(source, *self._show_layers(source, options.kind, found))
            if layers.is_live_result(layer):  # its outlines would hide the edits
                unedited.owner.visible = False
            outcome.summary = _summary(outcome, found, options)
            self.say(outcome.summary)
            self.found.publish(outcome, unedited.snapshot)

        self.run(work, show, source=source, text="Measuring")

    def _show_layers(self, source: Source, kind: str, found: list[Any]) -> list[str]:
        if kind == "lamellae":
            widths = np.nan_to_num(source.stack([each.thickness for each in found]))
            looks = {"colormap": "inferno", "contrast_limits": (0, float(widths.max()) or 1)}
            self.show_layer(source, _THICKNESS, ImageLayer, widths, opacity=0.8, **looks)
            return [_THICKNESS]
        self.show_layer(source, kind, Labels, source.stack([f.labels for f in found]), **outlined())
        if kind == "objects":
            return [kind]
        sizes, width = [each.grain_size for each in found], max(source.shape) / 500
        lines = np.concatenate([source.points(s.lines, n) for n, s in enumerate(sizes)])
        marks = np.concatenate([source.points(s.intersections, n) for n, s in enumerate(sizes)])
        stroke = {"shape_type": "line", "edge_color": _MARKED, "edge_width": width}
        self.show_layer(source, _TEST_LINES, Shapes, list(lines), opacity=0.8, **stroke)
        dots = {"face_color": "yellow", "border_width": 0, "size": 4 * width}
        self.show_layer(source, _CROSSINGS, Points, marks, **dots)
        return [kind, _TEST_LINES, _CROSSINGS]


def _on_image(options: ObjectOptions, source: Source, number: int) -> ObjectOptions:
    """Return the options with the edits that lie on one of a source's images, in its pixels."""
    place, edits = np.unravel_index(number, (1, *source.other_shape))[1:], []
    for edit in options.edits:
        points = source.grid.pixels(np.array(edit.points))
        if np.array_equal(np.rint(points[0, list(source.other_axes)]), place):
            edits.append(Edit(edit.kind, tuple(map(tuple, points[:, list(source.axes)]))))
    return replace(options, edits=tuple(edits))


def _outcome(unedited: _Unedited, options: list[ObjectOptions], found: list[Measured]) -> Outcome:
    source, kind = unedited.source, options[0].kind
    unit, ndim = source.unit, len(source.axes)
    pooled = options[0].pool(found, canonical_unit(unit))
    chosen = repr(options[0]) if len(source) == 1 else f"{options!r}[len(results)]"
    strokes = ", scribbles=strokes" * ("strokes" in unedited.drawn)
    call = f"find(image, regions{strokes}"
    if unedited.owner is not source.layer:
        call = "measure(regions, image"
    start = (
        "from napari_texture.measurement import Edit, ObjectOptions, statistics_with_units\n"
        f"options = {chosen}\n"
        f"found = options.{call}, unit={canonical_unit(unit)!r})\n"
    )
    summary = f"{start}result = statistics_with_units(found.statistics, {unit!r}, {ndim})"
    tables = {"Statistics": statistics_with_units(pooled, unit, ndim)}
    outcome = Outcome(kind, source, unedited.drawn, tables, {"Statistics": summary})
    if len(source) > 1:
        rows = [pd.DataFrame([statistics_row(each.statistics)]) for each in found]
        outcome.series = tables["By image"] = one_table(source, rows)
        outcome.code["By image"] = summary
    if kind != "lamellae":
        columns = [*_FIRST_COLUMNS, *found[0].table.columns.drop(_FIRST_COLUMNS)]
        tables[name := kind.capitalize()] = one_table(source, [f.table[columns] for f in found])
        shown = f"nt.with_units(found.table[{columns!r}], {unit!r}, ndim={ndim})"
        outcome.code[name] = f"{start}result = {shown}"
        centres = [each.table.filter(like="centroid") / source.spacing for each in found]
        outcome.places = np.concatenate([source.points(at, n) for n, at in enumerate(centres)])
        outcome.plotted = pd.concat([each.unfiltered for each in found])
    else:
        widths = np.concatenate([f.thickness[f.thickness > 0] for f in found])  # type: ignore[index, operator]
        outcome.plotted = pd.DataFrame({"thickness": widths})
    return outcome


def _summary(outcome: Outcome, found: list[Measured], options: ObjectOptions) -> str:
    unit, value = outcome.source.unit, outcome.tables["Statistics"].set_index("statistic")["value"]
    if options.kind == "lamellae":
        spacing = value["mean_spacing"]
        apart = "none lie side by side" if np.isnan(spacing) else f"{spacing:.3g} {unit} apart"
        return f"Lamellae measured: {apart}. The layer shows their local thickness."
    if options.kind == "grains":
        number = value["g_intercept"]
        size = "Set the pixel size to get G." if np.isnan(number) else f"G = {number:.1f}."
        return f"Grains measured: {value['count']:.0f}. {size} Check the outlines."
    cut = sum(int(each.table["touches_border"].sum()) for each in found)
    outside = len(outcome.plotted) - sum(len(each.table) for each in found)
    return (
        f"Objects measured{outcome.source.plane_text}: {value['count']:,.0f} whole"
        + f", {cut:,} cut by the border" * bool(cut)
        + f", {outside:,} outside the limits" * bool(outside)
        + ". Check the outlines."
        + " Sizes are in pixels." * (unit == "px")
    )
