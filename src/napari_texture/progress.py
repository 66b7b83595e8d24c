"""How long work reports its progress and is cancelled."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called now and then with the fraction done. It cancels the work by raising."""


def silent(fraction: float) -> None:
    """Report to nobody."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Return the reporter for a step that takes the whole from `start` to `stop`."""
    return lambda fraction: progress(start + fraction * (stop - start))
