"""The state of Find similar and of Find defects: a map that follows the brush, and its objects."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QObject, Signal

from ...batch.report import counted
from ...project.learning import NothingToLearnError
from .. import layers
from ..result_tables import outlined, tinted
from ..runner import Job
from ..source import Source
from ..strokes import Drawing
from ..tool import Tool
from ..values import Option, Selection, Value
from .request import Request
from .search import DEFECTS, SIMILAR, Cut, Found, Mapper, Search, Target

ITSELF, PAINTED = ("itself", None), ("painted", None)
"""Samples to compare with. A library's class is ``("library", name)``."""

_SAMPLES = {
    SIMILAR: {PAINTED: "My strokes"},
    DEFECTS: {ITSELF: "The rest of the image", PAINTED: "A good part, painted"},
}
_NOT_PAINTED = {
    SIMILAR: "Paint a stroke of “{}” on the texture to look for, or click a shape of it.",
    DEFECTS: "Paint “{}” over a part that is good: the more of it, the better.",
}


class Finder(QObject):
    """Looks for one `Target` in the active image, as part of a tool.

    Attributes
    ----------
    sample : Selection
        What to compare with: `ITSELF`, `PAINTED` with the picked class, or a library's class.
    makes_class : Selection of bool
        Whether the result is the picked class, and not objects.
    shown : Value
        The search, and what was `Found`, that are in the layers; or None.
    """

    outdated = Signal()
    """Another map may be due."""

    def __init__(self, tool: Tool, target: Target) -> None:
        super().__init__(tool)
        self.target, self._tool = target, tool
        self._classes, self._library = tool.workspace.classes, tool.workspace.library
        self.sample = Selection(_SAMPLES[target])
        self.threshold = tool.workspace.options.thresholds[target.role]
        self.min_pixels = Option(1, "Least pixels", "Smaller objects are dropped", most=10**9)
        ways = {True: "A class", False: "Separate objects"}
        self.makes_class = Selection(ways if target is SIMILAR else {False: ways[False]})
        self.shown = Value()
        self._mapper = Mapper()
        self._label = 1
        self._asked: Search | None = None
        self._mapped: tuple[Search, Any, str] | None = None  # with its maps and their script
        self._cut: Cut | None = None
        self._prepared: object = None
        self._preparation: Job | None = None
        self._is_open = False

        self.sample.changed.connect(self.outdated)
        self._classes.changed.connect(self._on_classes)
        self._library.changed.connect(self._offer_samples)
        for model in (self.threshold, self.min_pixels, self.makes_class):
            model.changed.connect(self._relabel)
        tool.runner.idle.connect(self._on_idle)
        self._offer_samples()

    @property
    def layer(self) -> Any:
        """The active image's layer of what was found, or None."""
        return self._tool.find(self.target.role)

    @property
    def label(self) -> int:
        """The class that was picked last."""
        painted = self._classes.strokes.value
        if painted is not None and painted.selected_label:
            self._label = painted.selected_label
        return self._label

    @property
    def name(self) -> str:
        """What the texture that is looked for is called."""
        return self.sample.value[1] or self._classes.names.get(self.label, f"Class {self.label}")

    def set_open(self, is_open: bool) -> None:
        """Bring the result into sight; or hide it, and let go of the features."""
        self._is_open = is_open
        for layer in filter(None, map(self._tool.find, (self.target.map_role, self.target.role))):
            layer.visible = is_open
        self._cut = None  # so that the hint and the script are this finder's again
        if is_open:
            self._relabel()
        else:
            self._free()

    def interrupt(self) -> None:
        """Note that the running work is stopped, and is to be done again."""
        self._asked, self._cut = self._mapped and self._mapped[0], None

    def forget(self) -> None:
        """Let go of the last image."""
        self._asked = self._mapped = self._cut = self.shown.value = None
        self._free()

    def update(self, source: Source, *, is_live: bool = True, anew: bool = False) -> None:
        """Make the map if it is due, or `anew`. Unless `is_live`, only take back a stale one."""
        try:
            search = self._search(source)
        except NothingToLearnError as error:
            self._take_back()
            self._tool.say(str(error))
            is_useful = self.target is SIMILAR and len(source) == 1 and is_live
            request = Request.of(source, self._tool.workspace.options.of_search())
            self._tool.runner.start(*self._prepare(request) if is_useful else [])
        except ValueError:
            self._take_back()
            raise
        else:
            if anew or (is_live and search != self._asked):
                self._start(search)
            elif search != self._asked:
                self._take_back()
                self._tool.say(f"Press {self.target.title}.")
            else:
                self._relabel()

    def as_classes(self) -> tuple[Source, Any, dict[int, str]]:
        """Return the source, labels and names of two classes: what was found, and the rest."""
        if self.shown.value is None or self.layer in self._tool.workspace.drafts:
            raise ValueError(f"There is no finished result yet. Press {self.target.title} first.")
        search, found = self.shown.value
        own = self.name if self.target is SIMILAR else "defect"
        labels = np.where(found.labels, np.uint8(1), np.uint8(2)) * search.source.mask
        return search.source, labels, {1: own, 2: f"not {own}"}

    def _search(self, source: Source) -> Search:
        options, (kind, name) = self._tool.workspace.options, self.sample.value
        library = self._library.library.copy() if kind == "library" else None
        if library and library.examples[0].ndim != len(source.axes):
            raise ValueError(
                "Planes and volumes cannot be compared. Set “Work on” as for the library."
            )
        painted = Drawing()
        if self.sample.value == PAINTED:
            drawing = self._classes.read(source)
            if self.label not in drawing.labels:
                raise NothingToLearnError(_NOT_PAINTED[self.target].format(self.name))
            painted = Drawing.of((drawing.scribbles == self.label) & source.mask)
            if not painted.labels:
                raise NothingToLearnError("The strokes lie on what is left out. Paint elsewhere.")
        request = Request.of(
            source,
            options.of_search(library),
            scribbles=painted.scribbles,
            strokes_checksum=painted.checksum,
        )
        return Search(self.target, request, name)

    def _start(self, search: Search) -> None:
        classes, source = self._classes, search.source
        script = search.script(classes.drawn, classes.polygon_classes, self._library.code)
        if search.request.scribbles is not None:
            script = f"label = {self.label}\n{script}"
        self._asked, self._mapped, self._tool.script.value = search, None, ""
        if self.layer is not None:
            self._tool.workspace.drafts.add(self.layer)

        def show(update: tuple[Any, bool]) -> None:
            maps, is_final = update
            if is_final:
                self._mapped, self._cut = (search, maps, script), None
                return
            self._show_maps(source, maps)
            if self.layer is not None:
                self.layer.visible = False

        first = source.nearest_image(self._tool.viewer.dims.point)
        work = partial(self._mapper.answer, search, first=first)
        job = Job(work, show, "Searching", [*source.layers, *source.masks])
        self._tool.runner.start(*self._prepare(search.request) * search.keeps_features, job)

    def _prepare(self, request: Request) -> list[Job]:
        """Return the job that computes the features, if due. A stroke must not make it restart."""
        if request.features == self._prepared:
            return []
        if self._preparation is not None:
            self._preparation.is_essential = False  # so this one supersedes it
        work, watched = partial(self._mapper.prepare, request), request.source.layers
        job = Job(work, lambda _: None, "Reading the textures", watched, is_essential=True)
        self._prepared, self._preparation = request.features, job
        return [job]

    def _relabel(self) -> None:
        """Apply the threshold. During a drag, each result is shown before the next starts."""
        label = self.label if self.makes_class.value else None
        cut = Cut(self.threshold.value, self.min_pixels.value, label)
        if not self._is_open or self._mapped is None or cut == self._cut or self._tool.runner.jobs:
            return
        self._cut, (search, maps, script) = cut, self._mapped
        if self.layer is not None:
            self._tool.workspace.drafts.add(self.layer)

        def show(found: Found) -> None:
            self._show(search, maps, cut, found)
            self._tool.script.value = cut.script(search, script)
            self._tool.say(self._summary(search.source, found))

        work = partial(cut.apply, self.target, maps)
        self._tool.runner.start(Job(work, show, "Outlining", search.source.layers))

    def _show(self, search: Search, maps: Any, cut: Cut, found: Found) -> None:
        source, target = search.source, self.target
        is_shown = self.shown.value is not None and self.shown.value[0] is search
        if not is_shown:
            self._show_maps(source, maps)
        layer = self._put(source, target.role, Labels, found.labels, **outlined())
        if (names := {cut.label: self.name} if cut.label else {}) != layers.class_names(layer):
            layer.features = layers.name_table(names)
        layer.editable, layer.visible = False, True
        self._tool.workspace.drafts.discard(layer)
        self.shown.value = search, found

    def _show_maps(self, source: Source, maps: Any) -> None:
        self._put(source, self.target.map_role, Image, maps, **tinted(self.target.threshold))

    def _put(self, source: Source, role: str, kind: Any, arrays: Any, **looks: Any) -> Any:
        is_new = self._tool.find(role) is None
        looks = looks if is_new else {}  # the user's own stay
        layer = self._tool.show_layer(source, role, kind, source.stack(arrays), **looks)
        if is_new:
            self._classes.put_under(layer)
        return layer

    def _summary(self, source: Source, found: Found) -> str:
        valid = np.count_nonzero(source.mask) if source.masks else found.labels.size
        whole = "stack" if len(source) > 1 else "volume" if len(source.axes) > 2 else "image"
        share = f"{100 * found.pixels / valid:.3g}% of the {whole}"
        if self.target is SIMILAR:
            parts = "" if self.makes_class.value else f", in {counted(found.count, 'object')}"
            more = ", or paint more of the texture" * (self.sample.value == PAINTED)
            return f"{share} is like “{self.name}”{parts}. Move the threshold{more}."
        if not found.count:
            return "No defect was found. Lower the threshold to see fainter ones."
        return f"{counted(found.count, 'defect')}, on {share}. Move the threshold, then Measure."

    def _take_back(self) -> None:
        """Remove a result that no longer goes with the image and the strokes."""
        self._tool.runner.drop(lambda job: not job.is_essential)
        self._asked = self._mapped = self._cut = None
        self._remove_layers()

    def _on_idle(self) -> None:
        if self._is_open and self._asked and not (self._mapped or self._tool.runner.jobs):
            self._remove_layers()  # the search failed or was cancelled, and they are another's
        self._relabel()

    def _remove_layers(self) -> None:
        self.shown.value, self._tool.script.value = None, ""
        for layer in filter(None, map(self._tool.find, (self.target.map_role, self.target.role))):
            with layers.selection_kept(self._tool.viewer):
                self._tool.viewer.layers.remove(layer)

    def _free(self) -> None:
        self._tool.runner.drop(lambda job: job is self._preparation)
        self._mapper.forget()
        self._prepared = None

    def _on_classes(self) -> None:
        if not self._is_open:
            return
        is_class = self.layer is not None and self.makes_class.value
        if is_class and layers.class_names(self.layer) != {self.label: self.name}:
            self._cut = None
        self.outdated.emit()

    def _offer_samples(self) -> None:
        saved = {("library", name): f"Library: {name}" for name in self._library.library.classes}
        self.sample.offer(_SAMPLES[self.target] | saved)
