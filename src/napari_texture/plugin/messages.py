"""The library's messages, as the window shows them."""

import re

_ASIDE = re.compile(r" \((In Python|--)[^()]*\)")


def without_asides(message: str) -> str:
    """Take out the asides, in brackets, that name arguments of Python or of the commands."""
    return _ASIDE.sub("", message)
