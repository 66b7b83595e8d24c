"""The options of a segmentation, for the image in the window and for folders alike."""

from dataclasses import asdict, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Options:
    """The keywords of `segment` that the window sets."""

    n_regions: int | Literal["auto"] | None = None
    method: Literal["learned", "paper"] = "learned"
    smoothness: float = 1.0
    texture_size: float = 1.0
    leave_unknown: bool = False

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {k: value for k, value in asdict(self).items() if value != getattr(Options, k)}
