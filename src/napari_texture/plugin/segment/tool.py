"""The Segment widget's part of the workspace: a segmentation that follows the brush."""

import math
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils import Colormap
from qtpy.QtCore import QTimer

from ..._core.progress import Progress, in_turn
from ...batch.report import counted
from ...project.learning import NothingToLearnError
from ...segmentation import strokes_from_labels
from .. import layers, strokes
from ..grid import resample
from ..open_library import cut_strokes
from ..runner import Job
from ..source import Source
from ..tool import Tool
from ..values import Option, Selection, Value
from ..workspace import Workspace
from .finder import PAINTED, Finder
from .request import Request, Session, Update
from .search import DEFECTS, SIMILAR
from .shape_picking import ShapePicker

FIRST_STROKE = "Click a class, and paint a stroke on its texture."
_DOUBT = Colormap(["#ff00ff00", "#ff00ff00", "#ff00ff60", "#ff00ffb0"], name="uncertainty")
_OPACITY = 0.4
_MAPS = {
    "uncertainty": {"colormap": _DOUBT},
    "probabilities": {"colormap": "magma", "opacity": 0.9},
}
_LARGE = 1024**2  # pixels; of a larger image, the part on the screen is finished first


class Way(Enum):
    """Where the classes come from."""

    STROKES = "My strokes"
    LIBRARY = "Library and strokes"
    REGIONS = "The image alone"
    PAPER = "Two-region contour"


class SegmentTool(Tool):
    """Segments the active image whenever its strokes or options change.

    Attributes
    ----------
    finder : Selection
        The `Finder` that is at work instead, or None.
    maps : dict of Option
        Whether the layers of uncertainty and of probabilities are wanted.
    shown : Value
        The request whose result is in the layers, and the latest `Update` to it; or None.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.classes.picker)
        self.classes, self._library = workspace.classes, workspace.library
        self.way = Selection({way: way.value for way in Way})
        self.n_regions = Option(1, "Regions", "How many textures", most=32)
        self.live = Option(True, "Live", "Follow every stroke and undo")
        self.maps = {
            "uncertainty": Option(
                False, "Show where to paint next", "Light up where the result is least sure"
            ),
            "probabilities": Option(
                False, "Show probabilities", "Add a layer of how likely each class is at each pixel"
            ),
        }
        self.shown = Value()
        finders = [Finder(self, target) for target in (SIMILAR, DEFECTS)]
        self.finder = Selection({None: "Classes"} | {each: each.target.title for each in finders})
        self.shapes = ShapePicker(self, self._run_errand)
        self._finders = finders
        self._session = Session()
        self._is_attended = self._has_offered_brush = False
        self._asked: Request | None = None
        self._script = ""  # of the segmentation, while a finder's is on offer
        self._prepared: object = None
        self._preparation: Job | None = None
        self._soon = QTimer(self)  # gathers the several events of one action into one run
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._follow)

        for model in (workspace.options, self.n_regions, self.live, self._library):
            model.changed.connect(self._schedule)
        for finder in finders:
            finder.outdated.connect(self._schedule)
            finder.sample.changed.connect(self._on_sample)
        self.finder.changed.connect(self._on_finder)
        self.classes.painted.connect(self._schedule)
        self.classes.changed.connect(self._restyle)
        self.source_changed.connect(self._schedule)
        workspace.scene.edited.connect(self._on_edit)
        self.way.changed.connect(self._on_way)
        for is_wanted in self.maps.values():
            is_wanted.changed.connect(self._on_maps)
        self.runner.changed.connect(self._report_state)
        workspace.scene.image.changed.connect(self._on_image)

    @property
    def busy(self) -> bool:
        """Whether work is running, or a change has yet to be looked at."""
        return self.runner.busy or self._soon.isActive()

    @property
    def names(self) -> dict[int, str]:
        """The names of the result's labels: the classes', or those of regions found unaided."""
        if self.shown.value is None or self.shown.value[0].options.n_regions is None:
            return self.classes.names
        return {label: f"Region {label}" for label in self.shown.value[1].shares or () if label}

    @property
    def is_painting(self) -> bool:
        """Whether strokes count."""
        if (finder := self.finder.value) is not None:
            return finder.sample.value == PAINTED
        return self.way.value is not Way.REGIONS

    def attend(self, is_attended: bool) -> None:
        """Follow the brush only while there is a widget to watch and to stop that in."""
        self._is_attended = is_attended
        self.shapes.pen.put_down()
        self._schedule()

    def segment(self) -> None:
        """Segment, or search, now, whether or not anything has changed."""
        if (finder := self.finder.value) is not None:
            finder.update(self.source(), anew=True)
            return
        try:
            self._start(self._request(self.source()), reread=True)
        except NothingToLearnError:
            if self.way.value is not Way.LIBRARY:
                self.classes.pick_brush()
            raise

    def show_probability_of(self, label: int) -> None:
        """Move the slider of the probabilities, if they are on show, to this class."""
        layer = self.find("probabilities")
        classes = self.shown.value[1].classes if self.shown.value else ()
        if layer is not None and label in classes:
            self.viewer.dims.set_point(self.viewer.dims.ndim - layer.ndim, classes.index(label))

    def result_to_strokes(self) -> None:
        """Go on in a new strokes layer that has thin strokes along each region's core."""
        if self.layer is self.workspace.project_image.value is not None:
            raise ValueError("This image belongs to a project, which keeps its own strokes.")
        if (finder := self.finder.value) is not None:
            source, labels, names = finder.as_classes()
        elif self.shown.value is None or not self.shown.value[1].is_final:
            raise ValueError("There is no finished result yet. Press Segment first.")
        else:
            (request, update), names = self.shown.value, self.names
            source, labels = request.source, update.labels
        canvas = strokes.canvas(source)

        def work(progress: Progress) -> Any:
            thin = np.zeros_like(labels)
            for number, _ in in_turn(range(len(source)), progress):
                thin[number] = strokes_from_labels(labels[number], spacing=source.spacing)
            return resample(source.stack(thin), source.grid, canvas)

        def show(data: Any) -> None:
            self.workspace.scene.image.value = source.layer
            self.classes.start(canvas, names, data)
            self.way.value, self.finder.value = Way.STROKES, None
            self.classes.pick_brush()
            self.say("Paint where the result is wrong. Any earlier strokes are kept, hidden.")

        self._run_errand(Job(work, show, "Drawing strokes", source.layers, is_essential=True))

    def add_to_library(self) -> None:
        """Put the strokes into the open library, in place of this image's earlier ones."""
        source = self.source(same_part=True)
        drawing = self.classes.read(source)
        if not drawing.labels:
            raise ValueError("There are no strokes to add. Paint a stroke on each texture first.")
        work = partial(cut_strokes, source, drawing.scribbles, self.classes.names)

        def show(cut: Any) -> None:
            self._library.revise(*cut)
            examples = counted(len(self._library.library), "example")
            where = "at the top" if self.finder.value else "under “Learn from”"
            self.say(f"The library has {examples}. To use it, choose it {where}.")

        self._run_errand(Job(work, show, "Adding to the library", (), is_essential=True))

    def _request(self, source: Source) -> Request:
        if source.layer is self.workspace.project_image.value:
            raise ValueError("This image belongs to a project. The Project widget segments it.")
        way, options, library = self.way.value, self.workspace.options, None
        drawing = strokes.Drawing() if way is Way.REGIONS else self.classes.read(source)
        if way is Way.LIBRARY:
            library = self._library.library.copy()
            if not len(library):
                raise NothingToLearnError(
                    "The library is empty. Open one, or paint strokes and press Add to library."
                )
            if library.examples[0].ndim != len(source.axes):
                raise ValueError(
                    "Planes and volumes cannot be compared. Set “Work on” as for the library."
                )
            numbers = self.classes.number(library.classes, drawing.labels)
            if len(numbers) == 1 and not options.leave_unknown.value:
                raise NothingToLearnError(
                    "The library has one class. Paint another, or leave unknown textures blank."
                )
        else:
            numbers = ()
            if len(drawing.labels) == 1:
                raise NothingToLearnError("Now click another class, and paint on its texture.")
        if way is Way.STROKES and not drawing.labels:
            raise NothingToLearnError(FIRST_STROKE)
        needs_strokes = drawing.labels and way is not Way.LIBRARY
        if needs_strokes and source.masks and not drawing.scribbles[source.mask].any():
            raise NothingToLearnError("All strokes lie on what is left out. Paint on the specimen.")
        names, how = self.classes.names, dict[str, Any]()
        if way is Way.LIBRARY:
            names = {k: names[label] for k, label in enumerate(numbers, 1)}
        elif way is Way.REGIONS:
            names = {}
            how["n_regions"] = self.n_regions.value if self.n_regions.value > 1 else "auto"
        else:
            names = {label: names[label] for label in drawing.labels}
        if way is Way.PAPER:
            if len(names) > 2:
                raise ValueError("This contour parts two classes. Clear the strokes of the others.")
            how = {"method": "paper", "n_regions": None if names else 2}
        return Request.of(
            source,
            options.of(names, library, **how),
            scribbles=drawing.scribbles if drawing.labels else None,
            strokes_checksum=drawing.checksum,
            numbers=numbers,
            maps=self._wanted_maps(),
        )

    def _start(self, request: Request, *, reread: bool = False) -> None:
        """Queue the features if they are missing, a coarse result, the part in sight, and all."""
        source, before, self._asked = request.source, self._asked, request
        drawn, classes = self.classes.drawn, self.classes.polygon_classes
        script = request.script(drawn, classes, self._library.code)

        def show(update: Update) -> None:
            self._show(request, update)
            self.script.value = self._script = script if update.is_final else ""
            if update.is_final:
                self.say(" ".join([*update.notes, self._next_step(request)]))

        watched = [*source.layers, *source.masks, drawn.get("strokes")]
        job = partial(Job, show=show, text="Segmenting", layers=watched)
        jobs = []
        if len(source) == 1 and request.options.method == "learned":
            if reread or request.features != self._prepared:
                jobs.append(self._prepare(request))
            is_new = not before or before.features != request.features
            is_new |= not before or before.strokes_checksum != request.strokes_checksum
            if is_new and not request.options.leave_unknown:  # a preview names every pixel
                jobs.append(job(partial(self._session.preview, request), is_light=True))
            window, size = self.picker.on_screen(source), math.prod(source.shape)
            if window and size > max(_LARGE, 2 * math.prod(at.stop - at.start for at in window)):
                jobs.append(job(partial(self._session.part, request, window)))
        first = source.nearest_image(self.viewer.dims.point)
        self.runner.start(*jobs, job(partial(self._session.answer, request, first=first)))

    def _prepare(self, request: Request) -> Job:
        """Return the job that computes the features. A stroke must not make it start anew."""
        if self._preparation is not None:
            self._preparation.is_essential = False  # so this one supersedes it
        work, watched = partial(self._session.prepare, request), request.source.layers
        job = Job(work, lambda _: None, "Reading the textures", watched, is_essential=True)
        self._prepared, self._preparation = request.features, job
        return job

    def _schedule(self) -> None:
        if self._is_attended:
            self._soon.start(0)
            self._report_state()

    def _report_state(self) -> None:
        is_segmenting = self._soon.isActive() or bool(self.runner.jobs)
        self.workspace.is_segmenting.value = is_segmenting

    def _follow(self) -> None:
        """Bring the result up to date with whatever has changed, if live."""
        with self.explaining():
            self.workspace.scene.settle()
            is_free = self.layer not in (None, self.workspace.project_image.value)
            if is_free and self.is_painting and not self._has_offered_brush:
                self._has_offered_brush = True  # later images get a strokes layer on a click
                self.classes.pick_brush()
            if self.layer is not None and (finder := self.finder.value) is not None:
                finder.update(self.source(same_part=True), is_live=self.live.value)
            elif self.layer is not None and self.live.value:
                self._update(self.source(same_part=True))
        self._report_state()

    def _update(self, source: Source) -> None:
        try:
            request = self._request(source)
        except NothingToLearnError as error:
            self.say(str(error))
            self._wait_for_strokes(Request.of(source, self.workspace.options.of({})))
        else:
            if request != self._asked:
                self._start(request)

    def _wait_for_strokes(self, request: Request) -> None:
        """Take back a result whose strokes were undone, and compute features for those to come."""
        self._asked, source, is_drawn = None, request.source, bool(self.classes.drawn)
        is_shown = self.shown.value is not None and self.shown.value[0].source == source
        if is_shown and is_drawn and self.way.value is not Way.LIBRARY:
            if layer := self.find("segmentation"):
                layer.data = np.zeros_like(layer.data)
                layer.editable = False
            self._drop_maps(_MAPS)
            self.shown.value, self.script.value = None, ""
        is_useful = len(source) == 1 and is_drawn and request.features != self._prepared
        self.runner.start(*[self._prepare(request)] if is_useful else [])

    def _run_errand(self, job: Job) -> None:
        """Run a job that no stroke may stop, and then any segmentation that it stopped."""
        self._interrupt()
        self.runner.start(job)

    def _interrupt(self) -> None:
        """Stop the work that follows the brush, and have it start again."""
        if any(not job.is_essential for job in self.runner.jobs):
            self._asked = None
            for finder in self._finders:
                finder.interrupt()
            self.runner.drop(lambda job: not job.is_essential)
            self._schedule()

    def _show(self, request: Request, update: Update) -> None:
        source, is_new = request.source, self.find("segmentation") is None
        if update.window is not None:  # the rest stays as it is on show
            labels = np.zeros((1, *source.shape), update.labels.dtype)
            if self.shown.value is not None and self.shown.value[0].source == source:
                labels[...] = self.shown.value[1].labels
            labels[:, *update.window] = update.labels
            update = Update(labels)
        looks = {"opacity": _OPACITY, "colormap": self.classes.colormap} if is_new else {}
        layer = self._put(source, "segmentation", Labels, update.labels, **looks)
        layer.editable = False
        drafts = self.workspace.drafts
        (drafts.discard if update.is_final else drafts.add)(layer)
        for role in update.maps.keys() & self._wanted_maps():
            looks = _MAPS[role] if self.find(role) is None else {}
            self._put(source, role, Image, update.maps[role], contrast_limits=(0, 1), **looks)
        self.shown.value = request, update
        self._restyle()
        if "probabilities" in update.maps and (chances := self.find("probabilities")):
            chances.axis_labels = ("class", *chances.axis_labels[1:])
            if (painted := self.classes.strokes.value) is not None:
                self.show_probability_of(painted.selected_label)

    def _put(self, source: Source, role: str, kind: Any, arrays: Any, **looks: Any) -> Any:
        """Show a result, at first under the strokes."""
        is_new = self.find(role) is None
        layer = self.show_layer(source, role, kind, source.stack(arrays), **looks)
        if is_new:
            self.classes.put_under(layer)
        return layer

    def _restyle(self) -> None:
        """Give the result the classes' names and colours."""
        layer, shown = self.find("segmentation"), self.shown.value
        if layer is None or shown is None or shown[0].source.layer is not self.layer:
            return
        if (names := self.names) != layers.class_names(layer):
            layer.features = layers.name_table(names)
        if not all(np.allclose(layer.colormap.map(k), self.classes.colour(k)) for k in names):
            layer.colormap = self.classes.colormap

    def _wanted_maps(self) -> frozenset[str]:
        return frozenset(role for role, is_wanted in self.maps.items() if is_wanted.value)

    def _drop_maps(self, roles: Iterable[str]) -> None:
        for layer in filter(None, map(self.find, roles)):
            with layers.selection_kept(self.viewer):
                self.viewer.layers.remove(layer)

    def _on_image(self) -> None:
        """Let go of the last image's work and features."""
        self.runner.drop(lambda job: job is self._preparation or not job.is_essential)
        self._has_offered_brush &= self.layer is not None
        self._session.forget()
        for finder in self._finders:
            finder.forget()
        if self.finder.value is not None:
            self.hint.value = None
        self._asked = self._prepared = None
        self.shown.value, self.script.value = None, ""

    def _on_edit(self, layer: Any) -> None:
        if (source := self.picker.peek()) is not None and layer in source.masks:
            self._schedule()

    def _on_finder(self) -> None:
        """Show the layers of one kind of work, and keep only its features."""
        self._interrupt()
        self.shapes.pen.put_down()
        self.runner.drop(lambda job: job is self._preparation)
        self._session.forget()
        self._prepared = self.hint.value = None
        chosen, is_kept = self.finder.value, self.shown.value is not None
        self.script.value = self._script if chosen is None and is_kept else ""
        if chosen is None and is_kept:
            self.say(self._next_step(self.shown.value[0]))
        for layer in filter(None, map(self.find, ("segmentation", *_MAPS))):
            layer.visible = chosen is None
        if (ranked_by := self.find("likeness")) is not None:  # a project's tint is like a finder's
            ranked_by.visible = False
        for finder in self._finders:
            finder.set_open(finder is chosen)
        self._on_sample()

    def _on_sample(self) -> None:
        """Show the strokes, and put the brush in hand, only where they count."""
        self._on_way()
        with self.explaining():
            if self.is_painting and self.finder.value and self._is_paintable():
                self.classes.pick_brush()

    def _is_paintable(self) -> bool:
        painted = self.classes.strokes.value
        return self.layer is not None and (painted is None or painted.editable)

    def _on_way(self) -> None:
        if (layer := self.classes.strokes.value) is not None:
            layer.visible = self.is_painting
        self._schedule()

    def _on_maps(self) -> None:
        wanted = self._wanted_maps()
        self._drop_maps(_MAPS.keys() - wanted)
        if self._asked is not None:
            is_enough, self._asked = wanted <= self._asked.maps, replace(self._asked, maps=wanted)
            if not is_enough:
                with self.explaining():
                    self._start(self._asked)

    def _next_step(self, request: Request) -> str:
        if request.options.n_regions is not None:
            return "To correct or name the regions, press Result to strokes."
        if "probabilities" in request.maps:
            return "Click a class to see its probability: light is likely, dark is not."
        again = "" if self.live.value else ", then press Segment"
        first = "" if self.classes.has_brush else "click a class and "
        return f"Where the result is wrong, {first}paint there{again}."
