"""The Project widget's part of the workspace: the open project, and the image under review."""

from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtCore import QCoreApplication, Signal

from ..._core.progress import Progress, in_turn, portion
from ...batch.running import LOCAL
from ...project import Entry, Project, Result
from ...project.learning import NothingToLearnError
from ...project.ranking import Likeness
from ...project.sources import CHANGED, MISSING, MissingImageError
from ...segmentation import Segmenter
from ..runner import Job, Runner
from ..tool import Tool
from ..values import Selection, Value
from ..workspace import Workspace
from .saving import OpenImage

_SCRIPT = """import napari_texture as nt

project = nt.Project({path!r}, read_only=True)
table = project.table()
groups = project.group_table()
"""


class Order(Enum):
    """How the images are listed."""

    ADDED = "As added"
    DOUBTFUL = "Doubtful first"
    SIMILAR = "Most like the strokes"


class Ranking(NamedTuple):
    """An example's class, the example, and the share of each image that is like it."""

    name: str
    likeness: Likeness
    shares: dict[str, float]


class ProjectTool(Tool):
    """Shows one image of a project, and works out its result and then those of the next.

    Attributes
    ----------
    opened : Value of Project or None
    entries : Value of list of Entry
        The images in the order of the list.
    order : Selection of Order
    ranking : Ranking or None
        What the images are listed by, if that is their likeness to some strokes.
    shown_result : Result or None
        The result in the viewer, unless it is out of date.
    problems : dict
        What is wrong with some images, by name.
    check : Value
        The point check that is being answered, if any.
    """

    leaves_out = False  # the project knows what is left out
    changed = Signal()
    """Anything that the pages show may have."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.opened, self.entries, self.check = Value(), Value([]), Value()
        self.order = Selection({order: order.value for order in Order})
        self.ranking: Ranking | None = None
        self.problems: dict[str, str] = {}
        self.on_show = OpenImage(self)
        self.thumbnails = Runner()
        self.shown_result: Result | None = None
        self._segmenter: tuple[object, Segmenter] | None = None
        self._learning: Job | None = None  # for the image on show

        self.on_show.saved.connect(self.on_show.layers.drop_likeness)  # to show what a stroke does
        self.on_show.saved.connect(self.refresh)
        self.on_show.objects_saved.connect(self.changed)
        self.on_show.closed.connect(self._on_closed)
        self.order.changed.connect(self._on_order)
        self.runner.changed.connect(self._report_state)
        self.destroyed.connect(self.thumbnails.cancel)
        for signal in (self.destroyed, QCoreApplication.instance().aboutToQuit):  # type: ignore[union-attr]
            signal.connect(partial(_release, self.opened))

    @property
    def project(self) -> Project:
        """The open project."""
        if self.opened.value is None:
            raise ValueError("Start a project, or open one.")
        return self.opened.value

    @property
    def busy(self) -> bool:
        """Whether work is running, or an edit has yet to be looked at."""
        return self.runner.busy or self.thumbnails.busy or self.on_show.is_pending

    @property
    def is_locked(self) -> bool:
        """Whether work is under way that no edit may disturb."""
        return any(job.is_essential for job in self.runner.jobs)

    @property
    def has_missing_images(self) -> bool:
        """Whether any image's file is gone or has changed."""
        return not {MISSING, CHANGED}.isdisjoint(self.problems.values())

    def take(self, project: Project) -> None:
        """Go on with another project, where its user left off."""
        self.on_show.close()
        self.runner.cancel()
        self.thumbnails.cancel()
        if project is not self.opened.value:
            _release(self.opened)
        if not project.classes:
            project.classes = {1: "Class 1", 2: "Class 2"}
        self.problems, self.check.value, self.entries.value = {}, None, []
        if self.order.value is Order.SIMILAR:
            self.order.value = Order.ADDED
        self.opened.value, self.script.value = project, _SCRIPT.format(path=str(project.path))
        self.sort()
        self.show(project.current)

    def sort(self) -> None:
        """List the project's images anew."""
        if (project := self.opened.value) is None:
            return
        entries = project.doubtful_first() if self.order.value is Order.DOUBTFUL else list(project)
        shares = self.ranking.shares if self.ranking else {}
        self.entries.value = sorted(entries, key=lambda entry: -shares.get(entry.name, -1))

    def rank(self, label: int) -> None:
        """List the images by how much they hold of a class's strokes on the image on show."""
        self.on_show.save()
        project, entry = self.project, self.shown_entry()
        threshold = self.workspace.options.thresholds["similar"].value
        label = entry.painted[0] if len(entry.painted) == 1 else label

        def work(progress: Progress) -> tuple[Likeness, Any]:
            likeness = Likeness.of(project, entry, label, portion(progress, 0, 0.1))
            return likeness, likeness.rank(threshold, LOCAL, portion(progress, 0.1, 1))

        def then(found: tuple[Likeness, Any]) -> None:
            shares, name = found[1].set_index("image")["area_fraction"], project.classes[label]
            self.ranking = Ranking(name, found[0], shares.dropna().to_dict())
            self.order.value = Order.SIMILAR
            self.sort()
            self.script.value = _SCRIPT.format(path=str(project.path)) + (
                f"ranking = project.rank_similar({entry.name!r}, {name!r}, threshold={threshold})\n"
            )
            self.show(entry)

        self.errand("Ranking", work, then)

    def show(self, entry: Entry | None, news: str = "") -> None:
        """Bring an image into the viewer. `news` goes before the hint."""
        project = self.project
        self.on_show.save()
        if entry is None:
            self.on_show.close()
            self.say(f"{news} Add images.".strip())
            return
        project.current, self.shown_result = entry, None

        ranking = self.ranking

        def read(progress: Progress) -> Any:
            try:
                image, saved = project.image(entry), project.saved_result(entry)
                if ranking is None or entry.name not in ranking.shares:
                    return image, saved, None
                return image, saved, ranking.likeness.map(entry, progress)[0]
            except MissingImageError as error:
                return error.cause

        def display(found: Any) -> None:
            if isinstance(found, str):
                self.on_show.close()
                self.problems[entry.name] = found
                self.say(f"{entry.name}: {found}", problem=True)
                self._start()
            else:
                self.problems.pop(entry.name, None)
                self.on_show.open(project, entry, found[0])
                if ranking and ranking is self.ranking and found[2] is not None:
                    self.on_show.layers.show_likeness(found[2])
                    self._follow(found[1], f"{news} The tint shows what is like “{ranking.name}”.")
                else:
                    self.on_show.layers.drop_likeness()
                    self._follow(found[1], news)

        self._start(Job(read, display, "Opening", (), is_light=True), and_others=False)

    def step(self, steps: int) -> None:
        """Show the next image, or the one before."""
        entries = self._in_turn()
        if entries:
            self.show(entries[steps % len(entries)])

    def accept(self) -> None:
        """Freeze the result on show, and go to the next image that is not accepted."""
        self.on_show.save()
        entry = self.shown_entry()
        if self.shown_result is None:
            self.project.learner.check()
            raise ValueError("The result is not ready. Accept it once you have seen it.")
        if self.on_show.layers.drop_likeness() and self.shown_result.labels is not None:
            self.say("This is the result. To freeze it, press Accept again.")
            return
        self.project.accept(entry, self.shown_result)
        self.move_on()

    def move_on(self) -> None:
        """Show the next image to review."""
        if upcoming := self._upcoming():
            self.show(upcoming[0])
        else:
            self.refresh()

    def shown_entry(self) -> Entry:
        """Return the present state of the image on show."""
        if self.on_show.entry is None:
            raise ValueError("Click an image in the list first.")
        return self.project[self.on_show.entry]

    def edit(self, change: Callable[[Project], object], *, reread: bool = False) -> None:
        """Change the project, and bring the viewer and the list up to date."""
        self.on_show.save()
        try:
            with self.project.editing():
                change(self.project)
        finally:
            self.on_show.load()
            if reread:
                self.show(self.project.current)
            else:
                self.refresh()

    def remove(self, entries: list[Entry]) -> None:
        """Take images out of the project."""
        self.on_show.close()
        self.runner.cancel()
        self.project.remove(*entries)
        self.sort()
        self.show(self.project.current)

    def errand(
        self, text: str, work: Callable[[Progress], Any], then: Callable[[Any], Any]
    ) -> None:
        """Run work that nothing but Cancel stops, and `then` with what it returns."""
        self.on_show.save()
        self.runner.start(Job(work, then, text, (), is_essential=True))

    def refresh(self, news: str = "") -> None:
        """Bring the result on show up to date, and then the others."""
        entry = self.on_show.entry
        self._follow(self.project.saved_result(entry) if entry else None, news)

    def _follow(self, saved: Result | None, news: str) -> None:
        project, entry, self.shown_result = self.project, self.on_show.entry, None
        if entry is None:
            self._start()
            return
        if saved is not None:
            self._display(news, saved)
            self._start()
            return
        self.workspace.drafts.add(self.on_show.layers.result)
        try:
            project.learner.check()
        except NothingToLearnError as error:
            self.on_show.layers.show_result(0 * project.strokes(entry))
            self.say((news if self.ranking and news else f"{news} {error}").strip())
            self._start()
        else:
            self.say(f"{news} Working out the result…".strip())
            work = partial(self._compute, project, entry)
            self._learning = Job(work, partial(self._display, news), "Learning", (), is_light=True)
            self._start(self._learning)

    def _compute(self, project: Project, entry: Entry, progress: Progress) -> Result:
        """Return a result. The image's features are kept for the next stroke."""
        entry, kept = project[entry], self._segmenter
        key = entry.id, entry.left_out, project.pixel_size
        if kept is None or kept[0] != key:
            kept = self._segmenter = key, Segmenter(project.learner.image(entry))
        return project.result(entry, segmenter=kept[1], progress=progress)

    def _display(self, news: str, result: Result) -> None:
        self.shown_result = result
        if result.labels is not None:
            self.on_show.layers.show_result(result.labels)
        self.workspace.drafts.discard(self.on_show.layers.result)
        self.say(f"{news} {self._next_step()}".strip())
        self.changed.emit()

    def _next_step(self) -> str:
        entry, is_whole = self.shown_entry(), self.project.task == "classify"
        if entry.excluded:
            return "This image is excluded: it teaches nothing, and is in no table."
        if not self._upcoming() and entry.accepted:
            return f"All are accepted. Go to {'Report' if is_whole else 'Check, or to Report'}."
        if entry.accepted:
            return "Accepted: nothing moves this result. To correct it, press Reopen."
        reasons = ", ".join(self.project.reasons(entry))
        doubts = f"Look closely: {reasons}. " if reasons else ""
        action = "Click the right class, or" if is_whole else "Paint where it is wrong, then"
        return f"{doubts}{action} press Accept."

    def _start(self, first: Job | None = None, *, and_others: bool = True) -> None:
        """Supersede all work but errands: by a job for the image on show, then by the others."""
        jobs = [first] if first else []
        if and_others:
            work = partial(_update, self.project, self._upcoming())
            jobs.append(Job(work, self._on_updated, "Working ahead", ()))
        self.runner.start(*jobs)
        self.changed.emit()

    def _on_updated(self, problems: dict[str, str] | None) -> None:
        if problems is None:
            self.sort()
        else:
            self.problems = problems
        self.changed.emit()

    def _in_turn(self) -> list[Entry]:
        """Return the list from the current image on, and then from its start."""
        entries, current = self.entries.value, self.project.current
        at = next((n for n, entry in enumerate(entries) if current and entry.id == current.id), 0)
        return [*entries[at:], *entries[:at]]

    def _upcoming(self) -> list[Entry]:
        """Return the other images that are still to review, the next first."""
        entries = map(self.project.__getitem__, self._in_turn()[1:])
        return [entry for entry in entries if not (entry.accepted or entry.excluded)]

    def _on_order(self) -> None:
        if self.order.value is not Order.SIMILAR:
            self.ranking = None
            self.on_show.layers.drop_likeness()
        self.sort()

    def _on_closed(self) -> None:
        self.shown_result = self._segmenter = None
        self.runner.drop(lambda job: job is self._learning)
        self.say("Click an image in the list to go on.")
        self.changed.emit()

    def _report_state(self) -> None:
        if self.on_show.is_active:
            self.workspace.is_segmenting.value = self._learning in self.runner.jobs


def _update(project: Project, entries: list[Entry], progress: Progress) -> Iterator[Any]:
    """Make the results that are due. Yield the problems so far after each, and at last None."""
    problems = project.verify(progress=lambda _: progress(0))
    yield dict(problems)
    due = [e for e in entries if e.name not in problems and project.status(e) != "to review"]
    for entry, share in in_turn(due, progress):
        try:
            project.result(entry, progress=share)
        except NothingToLearnError:
            return
        except (ValueError, MemoryError) as error:
            problems[entry.name] = str(error)
        yield dict(problems)
    if due:
        yield None


def _release(opened: Value, *_: object) -> None:
    if opened.value is not None:
        opened.value.close()
