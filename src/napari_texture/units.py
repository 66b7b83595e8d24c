"""Units of length, as files and people spell them."""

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
_SYMBOLS = {
    name: symbol for symbol, (_, names) in _UNITS.items() for name in (symbol, *names.split())
}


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


def _is_plural(spelling: str) -> bool:
    return spelling.endswith("s") and len(spelling) > 4  # "ms" is no plural of "m"


def _micrometres(unit: str) -> float:
    symbol = canonical_unit(unit)
    if symbol is None:
        raise ValueError(f"{unit!r} is not a unit of length. Use one of {', '.join(_UNITS)}.")
    return _UNITS[symbol][0]
