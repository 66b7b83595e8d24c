import pytest

from napari_texture._core.units import canonical_unit, convert


@pytest.mark.parametrize("name", ["um", "\u00b5m", "\u03bcm", " Micron", "microns", "micrometres"])
def test_spellings_of_a_micrometre(name):
    assert canonical_unit(name) == "\u00b5m"


@pytest.mark.parametrize("name", ["pixel", "px", "", None, "ms", "second", "a.u."])
def test_what_is_no_length(name):
    assert canonical_unit(name) is None
    with pytest.raises(ValueError, match="not a unit of length"):
        convert(1, name, "nm")


def test_conversion_leaves_no_rounding_dust():
    assert convert(4.6e-9, "m", "nm") == 4.6
    assert convert(1, "\u212b", "nm") == 0.1
