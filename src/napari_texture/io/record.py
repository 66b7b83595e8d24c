"""The record that an output of this package carries: its source, classes and settings."""

import re
from typing import Any

_LABEL, _COLOUR = re.compile(r"[0-9]{1,20}"), re.compile(r"#[0-9a-fA-F]{6}")


def checked_record(value: Any) -> dict[str, Any]:
    """Return parsed JSON if it is such a record, and else an empty one."""
    match value:
        case {"source": str(), "settings": dict(), "classes": dict(classes)}:
            colours = value.get("colours", {})
            if (
                isinstance(colours, dict)
                and all(map(_LABEL.fullmatch, [*classes, *colours]))
                and all(_COLOUR.fullmatch(str(colour)) for colour in colours.values())
            ):
                return dict(value)
        case {"source": str(), "settings": dict(), "probabilities": list()} if (
            "classes" not in value
        ):
            return dict(value)
    return {}
