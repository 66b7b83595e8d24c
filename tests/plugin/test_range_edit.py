import pytest

from napari_texture.plugin.range_edit import numbers_in


@pytest.mark.parametrize(
    "text", ["2.5, 40, 1000", "2.5,40,1000", " 2.5; 40 ;1e3, ", "2.5 40\t1000", "2.5,\xa040, 1000"]
)
def test_a_list_may_be_typed_in_any_usual_way(text):
    assert numbers_in(text) == [2.5, 40, 1000]


@pytest.mark.parametrize("text", ["2,5; 40", "10, 1,500", "2,5 40", "4 px", "1, inf", "nan"])
def test_a_list_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="no clear list"):
        numbers_in(text)
