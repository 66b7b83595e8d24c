import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops

import napari_texture as nt


@pytest.mark.parametrize(("shape", "spacing"), [((16, 18), (0.5, 2)), ((5, 6, 7), (3, 1, 1))])
def test_granules_are_the_pieces_of_one_sign(shape, spacing):
    rng = np.random.default_rng(0)
    result = nt.sieve(rng.integers(9, size=shape), (1, 3, 9), mask=rng.random(shape) > 0.1)
    expected = [
        (band, *piece.centroid, piece.area, piece.intensity_mean)
        for band, granules in enumerate(result.granules)
        for sign in (1, -1)
        for piece in regionprops(ndimage.label(sign * granules > 0)[0], granules, spacing=spacing)
    ]
    table = nt.granule_table(result, spacing)
    measured = table[["band", *table.filter(like="centroid"), "area", "contrast"]].to_numpy()
    assert sorted(np.round(measured, 9).tolist()) == sorted(np.round(expected, 9).tolist())
    assert ((table["polarity"] == "bright") == (table["contrast"] > 0)).all()


def test_a_flat_image_has_none():
    assert nt.granule_table(nt.sieve(np.ones((5, 5)))).empty
