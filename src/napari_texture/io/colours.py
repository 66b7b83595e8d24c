"""From stored values to grey or RGB. Every function takes and returns channels first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def look_up(palette: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    """Apply a palette of shape (3, n). A palette of greys gives one channel."""
    is_grey = (palette == palette[0]).all()
    return palette[: 1 if is_grey else 3].take(indices[0], axis=1, mode="clip")


def invert(bits: int, values: NDArray[Any]) -> NDArray[Any]:
    """Turn min-is-white into min-is-black."""
    grey = values[:1]
    if grey.dtype.kind == "u":
        return grey.dtype.type(2**bits - 1) - grey
    return -grey if grey.dtype.kind == "f" else ~grey


def from_cmyk(inks: NDArray[Any]) -> NDArray[Any]:
    """Convert CMYK to RGB, without a colour profile."""
    full = np.iinfo(inks.dtype).max
    paper = (full - inks[:4]).astype(np.float32)
    return np.rint(paper[:3] * paper[3] / full).astype(inks.dtype)


def drop_alpha(values: NDArray[Any]) -> NDArray[Any]:
    """Leave out the last channel."""
    return values[:-1]


def from_bgr(values: NDArray[Any]) -> NDArray[Any]:
    """Turn blue, green, red and perhaps alpha into RGB."""
    return values[2::-1]


def any_set(convert: Any, values: NDArray[Any]) -> NDArray[Any]:
    """Return one channel, true where any is not 0 or NaN after the conversion, if there is one."""
    return np.nan_to_num(convert(values) if convert else values).any(axis=0, keepdims=True)
