"""Units of length and time, and pixel sizes, as files and people spell them."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Lengths = Mapping[str, tuple[Any, Any]]
"""A number and a unit for some of the axes "Z", "Y" and "X", as a file states them."""


_UNITS = {  # symbol: (micrometres, other spellings)
    "pm": (1e-6, "picometer picometre"),
    "Å": (1e-4, "å angstrom ångström"),
    "nm": (1e-3, "nanometer nanometre"),
    "µm": (1.0, "um μm micron micrometer micrometre"),
    "mm": (1e3, "millimeter millimetre"),
    "cm": (1e4, "centimeter centimetre"),
    "inch": (25400.0, "in inches"),
    "m": (1e6, "meter metre"),
    "km": (1e9, "kilometer kilometre"),
}
_LARGEST = 1e30  # beyond any real size, and far from overflow in any unit and power
_SYMBOLS = {
    name: symbol for symbol, (_, names) in _UNITS.items() for name in (symbol, *names.split())
}


_SECONDS = {
    name: factor
    for factor, names in {
        1e-9: "ns nanosecond",
        1e-6: "us µs μs usec microsecond",
        1e-3: "ms msec millisecond",
        1.0: "s sec second",
        60.0: "min minute",
        3600.0: "h hr hour",
        86400.0: "d day",
    }.items()
    for name in names.split()
}


def seconds(duration: Any, unit: object) -> float | None:
    """Return a duration that a file states in seconds; None unless it is a positive time.

    Examples
    --------
    >>> seconds("2.5", "minutes"), seconds(1, "frame")
    (150.0, None)
    """
    spelling = str(unit).strip().lower()
    factor = _SECONDS.get(spelling) or _SECONDS.get(spelling.removesuffix("s"), 0)
    with suppress(TypeError, ValueError, OverflowError):
        if 0 < (time := float(f"{float(duration) * factor:.15g}")) < math.inf:
            return time
    return None


def canonical_unit(name: object) -> str | None:
    """Return the symbol of a unit of length, or None if `name` is not one.

    Examples
    --------
    >>> canonical_unit("Microns"), canonical_unit("pixel")
    ('µm', None)
    """
    spelling = str(name).strip().lower()
    return _SYMBOLS.get(spelling) or (_SYMBOLS.get(spelling[:-1]) if _is_plural(spelling) else None)


def convert(length: float, unit: str, to: str) -> float:
    """Express a length in another unit.

    Examples
    --------
    >>> convert(4.6, "nm", "um")
    0.0046
    """
    # Rounding keeps a typed or stored number the same number after a change of unit.
    return float(f"{length * _micrometres(unit) / _micrometres(to):.15g}")


def from_metres(**sizes: float) -> Lengths:
    """Return the sizes of a pixel, by axis, in nanometres or micrometres as suits them."""
    unit = "nm" if sizes["X"] < 1e-7 else "µm"
    return {axis: (convert(size, "m", unit), unit) for axis, size in sizes.items()}


@dataclass(frozen=True)
class PixelSize:
    """The size of a pixel along "Y", "X" and, where it is known, "Z"; all in one unit."""

    sizes: dict[str, float]
    unit: str

    @classmethod
    def of(cls, lengths: Lengths) -> "PixelSize | None":
        """Keep the positive lengths, in the unit of "X". Return None if "X" is not among them."""
        known = {}
        for axis, (size, unit) in lengths.items():
            with suppress(TypeError, ValueError, OverflowError):
                if (symbol := canonical_unit(unit)) and 1 / _LARGEST < float(size) < _LARGEST:
                    known[axis] = (float(size), symbol)
        if "X" not in known:
            return None
        known.setdefault("Y", known["X"])
        unit = known["X"][1]
        return cls({axis: convert(*known[axis], unit) for axis in "ZYX" if axis in known}, unit)

    @classmethod
    def parse(cls, text: str) -> "PixelSize":
        """Read one size, or sizes along Y and X, or along Z, Y and X, followed by their unit.

        Examples
        --------
        >>> PixelSize.parse("47.5 x 4.6 x 4.6 nm")
        PixelSize(sizes={'Z': 47.5, 'Y': 4.6, 'X': 4.6}, unit='nm')
        """
        # A comma is refused: it is a decimal point to some and a separator to others.
        if match := re.fullmatch(r"(.*[\d.])\s*([^\W\d]+)(?:/(?:px|pixel))?", text.strip()):
            sizes = re.split(r"\s*[x\u00d7]\s*", match[1], flags=re.IGNORECASE)
            lengths = {
                axis: (size, match[2]) for axis, size in zip("XYZ", sizes[::-1], strict=False)
            }
            if len(sizes) <= 3 and all(cls.of({"X": length}) for length in lengths.values()):
                return cls.of(lengths)  # type: ignore[return-value]
        raise ValueError(
            f"{text!r} is not a pixel size. Write it as 0.5um, or as Z x Y x X: 47.5x4.6x4.6nm."
        )

    def __str__(self) -> str:
        return f"{' x '.join(f'{size:.9g}' for size in self.sizes.values())} {self.unit}"

    def to(self, unit: str) -> "PixelSize":
        """Return the same size in another unit."""
        sizes = {axis: convert(size, self.unit, unit) for axis, size in self.sizes.items()}
        return PixelSize(sizes, canonical_unit(unit) or unit)


def _is_plural(spelling: str) -> bool:
    return spelling.endswith("s") and len(spelling) > 4  # "ms" is no plural of "m"


def _micrometres(unit: str) -> float:
    symbol = canonical_unit(unit)
    if symbol is None:
        raise ValueError(f"{unit!r} is not a unit of length. Use one of {', '.join(_UNITS)}.")
    return _UNITS[symbol][0]
