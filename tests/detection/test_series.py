"""Each plane of a stack goes by the nearest one that is painted."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_texture as nt
from napari_texture.detection import map_series
from napari_texture.detection.series import fill_maps
from tests.batch.material import pair, strokes

IMAGES = [pair(shift=20 * n)[0] for n in range(4)]
PAINTED = [strokes() == label for label in (1, 9, 9, 2)]


def test_similarity_goes_by_the_nearest_example():
    maps = map_series(nt.similarity_map, IMAGES, PAINTED)
    for number, teacher in enumerate((0, 0, 3, 3)):
        model = nt.fit_similarity(IMAGES[teacher], PAINTED[teacher])
        assert_array_equal(maps[number], nt.similarity_map(IMAGES[number], model))


def test_a_series_fills_in_from_the_plane_in_sight():
    filled = [maps.any(axis=(1, 2)) for maps in fill_maps(nt.anomaly_map, IMAGES, None, first=2)]
    assert np.sum(filled, axis=0).tolist() == [1, 3, 4, 2]


def test_defects_go_by_the_nearest_good_part():
    maps = map_series(nt.anomaly_map, IMAGES, PAINTED)
    assert_array_equal(maps[0], nt.anomaly_map(IMAGES[0], PAINTED[0]))
    good = nt.prepare(IMAGES[3], mask=PAINTED[3])
    assert_array_equal(maps[2], nt.anomaly_map(IMAGES[2], reference=good))


@pytest.mark.parametrize("painted", [PAINTED[:2], np.zeros_like(PAINTED)])
def test_masks_that_teach_nothing_are_refused(painted):
    with pytest.raises(ValueError, match="painted"):
        map_series(nt.anomaly_map, IMAGES, painted)
