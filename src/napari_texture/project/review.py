"""A project's results: keeping them up to date, accepting them, and checking them by points."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from .._core.progress import Progress, portion, silent
from ..batch.records import digest
from ..batch.report import Failure, Outcome, Report, attempt
from ..batch.running import LOCAL, Workers
from ..io.folders import PathLike
from ..library import Library
from ..measurement.uncertainty import PointCheck
from ..segmentation import Segmenter
from . import checks, sources
from .checks import SavedCheck
from .document import Document, Which
from .doubt import Doubt, with_shares
from .learning import Learner, named
from .manifest import Accepted, CheckEntry, Entry, Summary
from .results import Result, cache_result, cached_result, frozen_result
from .store import pack

UNKNOWN = "(unknown)"
"""What the label 0 is called."""

Status = Literal["excluded", "accepted", "to review", "out of date", "new"]


class Review(Document):
    """The part of `Project` that makes results, freezes them and checks them."""

    def _begin(self, path: PathLike, read_only: bool) -> None:
        super()._begin(path, read_only)
        self._learner: Learner | None = None
        self._summaries: dict[str, Summary | None] = {}

    @property
    def learner(self) -> Learner:
        """What makes results from the project as it is now."""
        last, manifest = self._learner, self.manifest
        if last is None or last.manifest is not manifest:
            last = self._learner = Learner(self.path, manifest, last)
        return last

    def summary(self, image: Which) -> Summary | None:
        """Return the counts and the doubt of an image's last result, even if it is out of date."""
        entry = self[image]
        if entry.accepted:
            return entry.accepted.summary
        if entry.id not in self._summaries:
            found = cached_result(self.path, entry, with_arrays=False)
            self._summaries.setdefault(entry.id, found.summary if found else None)
        return self._summaries[entry.id]

    def status(self, image: Which) -> Status:
        """Return "excluded", "accepted", "to review", "out of date" or "new"."""
        entry = self[image]
        if entry.excluded or entry.accepted:
            return "excluded" if entry.excluded else "accepted"
        if (summary := self.summary(entry)) is None:
            return "new"
        return "to review" if summary.key == self.learner.key(entry) else "out of date"

    def doubt(self, image: Which) -> Doubt | None:
        """Return how much an image's last result is to be doubted, and why; None with no result."""
        entry, learner = self[image], self.learner
        if (summary := self.summary(entry)) is None:
            return None
        own = Doubt(summary.doubt, summary.reasons)
        if self.task == "segment":
            others = (self.summary(other) for other in learner.teachers if other.id != entry.id)
            names = {label: learner.manifest.classes[label].name for label in learner.labels}
            own = with_shares(own, summary.fractions, [o.fractions for o in others if o], names)
        return Doubt(own.amount) if entry.accepted else own

    def reasons(self, image: Which) -> tuple[str, ...]:
        """Return why to look closely at an image's result, if it is not accepted."""
        return found.reasons if (found := self.doubt(image)) else ()

    def describe(self, image: Which) -> str:
        """Return an image's last result in a few words, with any reasons to doubt it."""
        if (summary := self.summary(image)) is None:
            return ""
        names, is_whole = self.classes | {0: UNKNOWN}, self.task == "classify"
        shares = ((names[k], share) for k, share in summary.fractions.items() if k in names)
        text = ", ".join(name if is_whole else f"{name} {share:.1%}" for name, share in shares)
        return "; ".join([text, *self.reasons(image)])

    def saved_result(self, image: Which) -> Result | None:
        """Return an image's `result` if it need not be made first."""
        entry = self[image]
        if entry.accepted:
            return frozen_result(self.path, entry)
        found = cached_result(self.path, entry)
        return found if found and found.summary.key == self.learner.key(entry) else None

    def result(
        self, image: Which, *, segmenter: Segmenter | None = None, progress: Progress = silent
    ) -> Result:
        """Return an image's result: the accepted one, or that of all that is painted now.

        A `segmenter` of ``project.learner.image(entry)`` saves time from one stroke to the next.
        """
        entry = self[image]
        if found := self.saved_result(entry):
            if not entry.accepted:
                sources.locate(self.path, entry)
        else:
            found = self.learner.result(entry, progress, segmenter)
            cache_result(self.path, entry, found)
        if not entry.accepted:
            self._summaries[entry.id] = found.summary
        return found

    def update(
        self, group: str | None = None, *, workers: Workers = LOCAL, progress: Progress = silent
    ) -> Report:
        """Bring all results up to date, or a group's. A missing or changed image is a failure.

        What is done is kept, so a run that was stopped goes on when it is repeated.
        """
        problems = self.verify(progress=portion(progress, 0, 0.02))
        learner, report = self.learner, Report()
        due = []
        for entry in learner.manifest.included if group is None else self._members(group):
            if entry.name in problems:
                report.failures.append(Failure(Path(entry.name), problems[entry.name]))
            elif self.status(entry) in ("accepted", "to review"):
                report.skipped += 1
            else:
                due.append(entry)
        if due:
            with workers.limited():
                learner.prepare(portion(progress, 0.02, 0.1))
        try:
            report.count(workers.map(partial(_work, learner), due, portion(progress, 0.1, 1)))
        finally:
            for entry in due:
                self._summaries.pop(entry.id, None)
        return report

    def accept(self, image: Which, result: Result | None = None) -> None:
        """Freeze an image's result, or the one of it given, so that nothing learned moves it."""
        result = result or self.result(image)
        file = self._store.put(pack(**result.arrays)) if result.arrays else None
        self._change_image(image, accepted=Accepted(summary=result.summary, arrays=file))

    def assign(self, image: Which, label: int) -> None:
        """Say which class a whole image is of. That accepts it, and teaches the others."""
        if self.task != "classify":
            raise ValueError("This project segments its images. Paint strokes to teach it.")
        if label not in self.classes:
            raise ValueError(f"There is no class {label!r}; there are {self.classes}.")
        summary = self.learner.summary(self[image], {label: 1}, Doubt(0.0))
        self._change_image(image, painted=(label,), accepted=Accepted(summary=summary, arrays=None))

    def reopen(self, image: Which) -> None:
        """Let an accepted image's result follow what is learned again."""
        untaught = {"painted": ()} if self.task == "classify" else {}
        self._change_image(image, accepted=None, **untaught)

    def doubtful_first(self) -> list[Entry]:
        """Return the images in the order to review them; the accepted and excluded come last."""

        def rank(entry: Entry) -> tuple[bool, bool, float]:
            doubt = self.doubt(entry)
            return entry.excluded, bool(entry.accepted), -doubt.amount if doubt else 1

        return sorted(self, key=rank)

    def library(self, *, progress: Progress = silent) -> Library:
        """Return all that the project learns from as a library, for use on other images."""
        return named(self.learner.library(progress=progress).examples, self.classes)

    def check(
        self,
        group: str | None = None,
        *,
        seed: int | None = None,
        workers: Workers = LOCAL,
        progress: Progress = silent,
    ) -> SavedCheck:
        """Go on with a group's `PointCheck`, or start it. Answers are saved, and teach nothing.

        `group` may be left out if there is only one. Starting brings the results up to date.
        """
        if found := self.saved_check(group):
            return found
        if self.task == "classify":
            raise ValueError("Points check the area fractions of a segmentation, not whole images.")
        self._store.check_writable()
        entries = self._members(group)
        names = {Path(entry.name) for entry in entries if not entry.accepted}
        for failure in self.update(
            group, workers=workers, progress=portion(progress, 0, 0.9)
        ).failures:
            if failure.path in names:
                raise ValueError(f"The group cannot be checked without {failure}")
        results, share = checks.Unread(self.result, entries), portion(progress, 0.9, 1)
        drawn = PointCheck(results, seed, max_points=checks.MOST_POINTS, progress=share)
        record = checks.new_check(self._store, entries, self._results_digest(entries), drawn)
        with self.editing():
            self._change(checks=(*self.manifest.checks, record))
        return self._open_check(record)

    def saved_check(self, group: str | None = None) -> SavedCheck | None:
        """Return a group's check, if it has one that still holds."""
        area = checks.area_of(self._members(group))
        record = next((each for each in self.manifest.checks if each.area == area), None)
        return self._open_check(record) if record else None

    def retired_answers(self, group: str | None = None) -> int:
        """Return how many answers no longer count, as the group's images or area have changed."""
        ids = {entry.id for entry in self._members(group)}
        areas = set(map(checks.area_of, self.groups.values()))
        retired = [c for c in self.manifest.checks if c.area not in areas and ids & set(c.images)]
        return sum(len(each.answers) - each.answers.count(None) for each in retired)

    def discard_check(self, group: str | None = None) -> None:
        """Delete a group's check and its answers."""
        with self.editing():
            area = checks.area_of(self._members(group))
            self._change(checks=tuple(each for each in self.manifest.checks if each.area != area))

    def _members(self, group: str | None) -> list[Entry]:
        groups = self.groups
        if group is None and len(groups) == 1:
            return next(iter(groups.values()))
        if group not in groups:
            raise ValueError(f"Name one of the project's groups: {list(groups)}.")
        return groups[str(group)]

    def _results_digest(self, entries: Sequence[Entry]) -> str:
        current = map(self.__getitem__, entries)
        return digest(
            [e.accepted.summary.key if e.accepted else self.learner.key(e) for e in current]
        )

    def _open_check(self, record: CheckEntry) -> SavedCheck:
        results = self._results_digest([self.manifest.by_id[each] for each in record.images])
        return SavedCheck.open(self._store, self.manifest, record, results, self._save_answers)

    def _save_answers(self, record: CheckEntry, answers: list[int | None]) -> CheckEntry:
        if unknown := set(answers) - {None, 0, *self.classes}:
            raise ValueError(f"There is no class {unknown.pop()}; there are {self.classes}.")
        with self.editing():
            if record not in (kept := self.manifest.checks):
                raise ValueError("This check has changed since it was opened. Open it again.")
            new = record.changed(answers=answers)
            self._change(checks=tuple(new if each == record else each for each in kept))
        return new


def _work(learner: Learner, entry: Entry, progress: Progress) -> Any:
    def make(_: Path) -> Outcome:
        cache_result(learner.folder, entry, learner.result(entry, progress))
        return Outcome()

    return attempt(make, Path(entry.name))
