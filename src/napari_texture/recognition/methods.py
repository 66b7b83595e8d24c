"""The names of the descriptors."""

from typing import Literal, get_args

Method = Literal["default", "si", "ai", "si+cth", "ai+cth", "sieve", "sieve-zoom", "sieve-1d"]
METHODS: tuple[Method, ...] = get_args(Method)

HISTOGRAMS_OF = {
    "si": ("elongation", "compactness", "scale_ratio"),
    "ai": ("compactness", "scale_ratio"),
    "si+cth": ("elongation", "compactness", "scale_ratio", "contrast"),
    "ai+cth": ("compactness", "scale_ratio", "contrast"),
}
"""The methods of Xia, Delon and Gousseau, and their histograms in the order of the vector."""

HISTOGRAM_LENGTH = 50
SIEVE_LENGTH = 3 * 10  # statistics times granule images
ZOOM_LENGTH = 3 * 13


def check_method(method: str) -> None:
    """Refuse a name that is not in `METHODS`."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; not {method!r}.")
