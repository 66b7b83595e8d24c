"""A project's point checks: one for each group, saved with every answer.

An answer is a fact about a pixel, and the points were drawn once, so the fractions hold however
the results change. They stop holding when the group's area does: its images, or what is left out.
The check is then retired, but kept, and holds again if that change is undone.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ..batch.records import digest
from ..measurement.point_sampling import PointSample
from ..measurement.uncertainty import PointCheck
from .manifest import CheckEntry, Entry, Manifest
from .store import Store, pack, read_arrays

MOST_POINTS = 2000


class SavedCheck(PointCheck):
    """A `PointCheck` of a group, which saves each answer in its project.

    Attributes
    ----------
    entries : list of Entry
        The images, in the order of the indices that `next_point` gives.
    is_of_current_results : bool
        Whether the results were still those that the points were drawn from when the check was
        asked for. If not, `accuracy` is that of the earlier ones. The fractions hold either way.
    """

    entries: list[Entry]
    is_of_current_results: bool
    record: CheckEntry
    _save: Callable[[CheckEntry, list[int | None]], CheckEntry]

    @classmethod
    def open(
        cls,
        store: Store,
        manifest: Manifest,
        record: CheckEntry,
        results: str,
        save: Callable[[CheckEntry, list[int | None]], CheckEntry],
    ) -> "SavedCheck":
        """Go on with a check. `results` is the digest of its images' present results."""
        check = cls.resume(PointSample(**read_arrays(store.folder, record.sample)), record.answers)
        check.entries = [manifest.by_id[each] for each in record.images]
        check.is_of_current_results = results == record.results
        check.record, check._save = record, save
        return check

    def _keep(self, answers: list[int | None]) -> None:
        self.record = self._save(self.record, answers)
        super()._keep(answers)


def area_of(entries: Sequence[Entry]) -> str:
    """Return a digest of the pixels that some images' fractions are of."""
    return digest(sorted((entry.id, entry.left_out or "") for entry in entries))


def new_check(
    store: Store, entries: Sequence[Entry], results: str, check: PointCheck
) -> CheckEntry:
    """Keep the points of a check that has just been drawn."""
    return CheckEntry(
        images=tuple(entry.id for entry in entries),
        area=area_of(entries),
        results=results,
        sample=store.put(pack(**asdict(check.sample))),
    )


class Unread(Sequence[Any]):
    """The results of some images, each read when it is asked for."""

    def __init__(self, read: Callable[[Entry], Any], entries: Sequence[Entry]) -> None:
        self._read, self._entries = read, entries

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        return self._read(self._entries[index])
