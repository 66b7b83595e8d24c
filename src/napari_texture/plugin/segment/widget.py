"""The Segment widget."""

from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, SpinBox
from napari import Viewer
from qtpy.QtCore import QTimer

from ...batch.report import counted
from ...progress import Progress, in_turn
from ...segmentation import strokes_from_labels
from ..base import TextureWidget
from ..controls import Choice, FactorSlider, row
from ..grid import resample
from ..open_library import example_cutter, open_library
from ..runner import Job
from ..source import Extent, Source
from . import strokes
from .classes_panel import ClassesPanel
from .request import Request, Session, Update
from .result import ResultLayers

_EXTENTS = (Extent.PLANES, Extent.PLANE, Extent.VOLUME, Extent.VOLUMES)
_WAYS = (
    "Where the classes come from. The two-region contour is that of Xia, Delon and Gousseau, "
    "which learns nothing."
)
_FIRST_STROKE = "Click a class, and paint a stroke on its texture."


class Way(Enum):
    """Where the classes come from."""

    STROKES = "My strokes"
    REGIONS = "Nothing: find regions"
    LIBRARY = "Library and strokes"
    PAPER = "Two-region contour"


class NothingToLearnError(ValueError):
    """The user has more to paint or to open before there can be a result."""


class SegmentWidget(TextureWidget):
    """Segments the active image by texture, and follows the brush."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, hint=_FIRST_STROKE, extents=_EXTENTS)
        self._session = Session()
        # napari 0.10 leaves a black box under the brush when a layer is added during painting.
        with suppress(AttributeError):
            self.viewer.canvas.overlays._brush_circle.box = False
        self._library = open_library(self.viewer)
        self._in_library: set[str] = set()  # the digests of the strokes that this widget added
        self._image = self.layer
        self._has_offered_brush = False
        self._asked: Request | None = None
        self._prepared: object = None
        self._preparation: Job | None = None
        self._soon = QTimer(self)  # gathers the several events of one action into one run
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._follow)
        self.classes = ClassesPanel(self)
        self.result = ResultLayers(self, self.classes)
        self._add_controls()

        for control in (self.n_regions, self.leave_unknown, self.smoothness, self.live):
            control.changed.connect(self._schedule)
        for control in (self.leave_unknown, self.smoothness, self.texture_size):
            control.changed.connect(self._share_options)
        self.classes.painted.connect(self._schedule)
        self.texture_size.changed.connect(self.image_changed)
        self.way.changed.connect(self._on_way)
        self.uncertainty.changed.connect(self._on_uncertainty)
        self._library.changed.connect(self._on_library)
        self.classes.recall()
        self._share_options()
        self._on_way()

    def _add_controls(self) -> None:
        self.way = self.add(Choice("Learn from", _WAYS))
        self.way.offer({way: way.value for way in Way})
        self.n_regions = SpinBox(
            label="Regions", min=1, max=32, value=1, tooltip="How many textures"
        )
        self.n_regions.native.setSpecialValueText("as many as it finds")
        self.open_library_button = self.button(
            "Open a library…", partial(self._library.ask_open, self)
        )
        self.leave_unknown = CheckBox(
            text="Leave unknown textures blank", tooltip="Areas unlike every class get no label"
        )
        self.segment_button = self.button("Segment", self.segment, primary=True)
        self.live = CheckBox(value=True, text="Live", tooltip="Follow every stroke and undo")
        self.uncertainty = CheckBox(
            text="Show where to paint next", tooltip="Light up where the result is least sure"
        )
        self.smoothness = FactorSlider("Smoothness", 8, "Lower keeps thin parts; higher, no specks")
        self.texture_size = FactorSlider("Texture size", 4, "Raise it if the pattern is coarse")
        self.to_strokes_button = self.button(
            "Result to strokes",
            self.result_to_strokes,
            tooltip="Start new strokes along each region's core, to correct the result with",
        )
        self.to_library_button = self.button(
            "Add to library",
            self.add_to_library,
            tooltip="Keep the strokes under their class names, to segment other images by",
        )
        for control in (
            *(self.n_regions, self.open_library_button, self.leave_unknown),
            *(self.classes.table, self.classes.buttons, self.segment_button),
            *(row(self.live, self.uncertainty), self.smoothness, self.texture_size),
            row(self.to_strokes_button, self.to_library_button),
            row(self.classes.save_button, self.classes.open_button),
        ):
            self.add(control)
        self.add(self.classes.strokes, folded=True)
        self.add(self.classes.polygons, folded=True)

    @property
    def busy(self) -> bool:
        """Whether work is running, or a change has yet to be looked at."""
        return self.runner.busy or self._soon.isActive()

    def segment(self) -> None:
        """Segment now, whether or not anything has changed."""
        try:
            self._start(self._request(self.source()), reread=True)
        except NothingToLearnError:
            if self.way.value is not Way.LIBRARY:
                self.classes.pick_brush()
            raise

    def result_to_strokes(self) -> None:
        """Go on in a new strokes layer that has thin strokes along each region's core."""
        source, labels, names = self.result.finished()
        canvas = strokes.canvas(source)

        def work(progress: Progress) -> Any:
            thin = np.zeros_like(labels)
            for number, _ in in_turn(range(source.count), progress):
                thin[number] = strokes_from_labels(labels[number], spacing=source.spacing)
            return resample(source.stack(thin), source.grid, canvas)

        def show(data: Any) -> None:
            self.picker.image.value = source.layer
            self.classes.start(canvas, names, data)
            self.way.value = Way.STROKES
            self.classes.pick_brush()
            self.say("Paint where the result is wrong. Any earlier strokes are kept, hidden.")

        self._run_errand(Job(work, show, "Drawing strokes", source.layers, is_essential=True))

    def add_to_library(self) -> None:
        """Add the strokes to the open library, under their classes' names."""
        source = self.source(same_part=True)
        drawing = self.classes.read(source)
        if not drawing.labels:
            raise ValueError("There are no strokes to add. Paint a stroke on each texture first.")
        work = example_cutter(source, drawing.scribbles, self.classes.names)

        def show(examples: list[Any]) -> None:
            self._library.revise(examples, self._in_library)
            examples_now = counted(len(self._library.library), "example")
            self.say(f"The library has {examples_now}. To use it, choose it under “Learn from”.")

        self._run_errand(Job(work, show, "Adding to the library", (), is_essential=True))

    def image_changed(self) -> None:
        """Take up the new image's strokes, and let go of the last one's features."""
        self.runner.drop(lambda job: job is self._preparation or not job.is_essential)
        if self.layer is not self._image:
            self._image = self.layer
            self._has_offered_brush &= self.layer is not None
            self._session.forget()
            self.result.forget()
            self.classes.recall()
        self._asked = self._prepared = None
        self._schedule()

    def _request(self, source: Source) -> Request:
        request = Request(
            source,
            smoothness=self.smoothness.value,
            texture_size=self.texture_size.value,
            uncertainty=self.uncertainty.value,
        )
        way = self.way.value
        if way is Way.REGIONS:
            count = self.n_regions.value
            return replace(request, n_regions=count if count > 1 else "auto")
        drawing = self.classes.read(source)
        if drawing.labels:
            request = replace(request, scribbles=drawing.scribbles, contents=drawing.checksum)
        if way is Way.LIBRARY:
            library = self._library.library.copy()
            if not len(library):
                raise NothingToLearnError(
                    "The library is empty. Open one, or paint strokes and press Add to library."
                )
            numbers = self.classes.number(library.classes, drawing.labels)
            return request.with_library(library, numbers, self.leave_unknown.value)
        if way is Way.PAPER:
            request = replace(request, method="paper", n_regions=None if drawing.labels else 2)
        if len(drawing.labels) == 1:
            raise NothingToLearnError("Now click another class, and paint a stroke on its texture.")
        if not drawing.labels and way is Way.STROKES:
            raise NothingToLearnError(_FIRST_STROKE)
        return request

    def _start(self, request: Request, *, reread: bool = False) -> None:
        """Queue the features if they are missing, a coarse result, and the final one."""
        source, before, self._asked = request.source, self._asked, request
        drawn, classes = self.classes.drawn, self.classes.polygon_classes
        script = request.script(drawn, classes, self._library.script_lines())

        def show(update: Update) -> None:
            self.result.show(request, update)
            self.copy_button.setEnabled(update.is_final)
            if update.is_final:
                self.script = script
                self.say(" ".join([*update.notes, self._next_step(request)]))

        watched = [*source.layers, source.mask_layer, drawn.get("strokes")]
        job = partial(Job, show=show, text="Segmenting", layers=watched)
        jobs = []
        if source.count == 1 and request.method == "learned":
            if reread or request.features != self._prepared:
                jobs.append(self._prepare(request))
            if not before or (before.source, before.contents) != (source, request.contents):
                jobs.append(job(partial(self._session.preview, request), is_light=True))
        first = source.nearest_image(self.viewer.dims.point)
        self.runner.start(*jobs, job(partial(self._session.answer, request, first=first)))

    def _prepare(self, request: Request) -> Job:
        """Return the job that computes the features. A stroke must not make it start anew."""
        work = partial(self._session.prepare, request)
        job = Job(
            work, lambda _: None, "Reading the textures", request.source.layers, is_essential=True
        )
        self._prepared, self._preparation = request.features, job
        return job

    def _schedule(self) -> None:
        if not self.is_closed:
            self._soon.start(0)

    def _follow(self) -> None:
        """Bring the result up to date with whatever has changed, if live."""
        if self.layer is None or self.is_closed:
            return
        with self.explaining():
            if not self._has_offered_brush:  # later images get a strokes layer on a click
                self._has_offered_brush = True
                self.classes.pick_brush()
            if not self.live.value:
                return
            source = self.source(same_part=True)
            try:
                request = self._request(source)
            except NothingToLearnError as error:
                self.say(str(error))
                self._wait_for_strokes(source)
                return
            if request != self._asked:
                self._start(request)

    def _wait_for_strokes(self, source: Source) -> None:
        """Take back a result whose strokes were undone, and compute features for those to come."""
        self._asked = None
        if self.classes.drawn and self.way.value is not Way.LIBRARY:
            self.result.clear(source)
        request = Request(source, texture_size=self.texture_size.value)
        is_useful = source.count == 1 and self.classes.drawn and request.features != self._prepared
        self.runner.start(*[self._prepare(request)] if is_useful else [])

    def _run_errand(self, job: Job) -> None:
        """Run a job that no stroke may stop, and then any segmentation that it stopped."""
        if any(not other.is_essential for other in self.runner.jobs):
            self._asked = None
            self._schedule()
        self.runner.start(job)

    def _on_way(self) -> None:
        way = self.way.value
        self.n_regions.visible = way is Way.REGIONS
        self.leave_unknown.visible = way is Way.LIBRARY
        self.open_library_button.setVisible(way is Way.LIBRARY)
        if (layer := self.classes.strokes.value) is not None:
            layer.visible = way is not Way.REGIONS
        self.classes.show_shares(None, {} if way is Way.REGIONS else None)
        self._schedule()

    def _share_options(self) -> None:
        """Have folders segmented as this image is."""
        names = ("smoothness", "texture_size", "leave_unknown")
        options = {name: getattr(self, name).value for name in names}
        self._library.tune({k: v for k, v in options.items() if v != getattr(Request, k)})

    def _on_library(self) -> None:
        if self.way.value is Way.LIBRARY:
            self._schedule()

    def _on_uncertainty(self) -> None:
        if self._asked is not None:
            request = replace(self._asked, uncertainty=self.uncertainty.value)
            if request.uncertainty:
                self._start(request)
            elif not self.busy:
                self._asked = request
        self.result.hide_uncertainty()
        self._schedule()

    def _next_step(self, request: Request) -> str:
        if request.n_regions is not None:
            return "To correct or name the regions, press Result to strokes."
        again = "" if self.live.value else ", then press Segment"
        first = "" if self.classes.has_brush else "click a class and "
        return f"Where the result is wrong, {first}paint there{again}."
