"""How long work reports its progress and is cancelled."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[float], None]
"""Called now and then with the fraction done. It cancels the work by raising."""


def silent(fraction: float) -> None:
    """Report to nobody."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Return the reporter for a step that takes the whole from `start` to `stop`."""
    return lambda fraction: progress(start + fraction * (stop - start))


def in_turn(items: Collection[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Report the start of each item, and yield it with the reporter for its equal share.

    Examples
    --------
    >>> for _, share in in_turn("ab", print):
    ...     share(0.5)
    0.0
    0.25
    0.5
    0.75
    """
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item, portion(progress, done / len(items), (done + 1) / len(items))
