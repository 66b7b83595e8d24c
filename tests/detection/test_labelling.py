import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_texture as nt

VALUES = np.array([[1, 0, 0, 0.6], [0, 3, 0, 0], [0, 0, np.nan, 2]])


def test_objects_are_the_connected_pixels_that_reach_the_threshold():
    assert_array_equal(nt.label_defects(VALUES), [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 2]])
    assert_array_equal(nt.label_similar(VALUES), [[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 0, 3]])
    assert_array_equal(nt.label_defects(VALUES, 2.5), VALUES == 3)


def test_small_objects_are_dropped_and_leave_no_gap():
    labels = nt.label_similar(VALUES[::-1], min_pixels=2)
    assert_array_equal(labels, [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0]])


@pytest.mark.parametrize("threshold", [0, -1, np.nan])
def test_a_threshold_that_would_take_in_masked_pixels_is_refused(threshold):
    with pytest.raises(ValueError, match="above 0"):
        nt.label_defects(VALUES, threshold)


def test_a_threshold_in_percent_is_refused():
    with pytest.raises(ValueError, match="at most 1"):
        nt.label_similar([0.2, 0.9], 50)
