import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from skimage.measure import grid_points_in_poly

import napari_texture as nt
from napari_texture.morphology.outlines import band_outlines
from tests.morphology.definitions import seeded
from tests.morphology.shape_masks import trees


@seeded
@given(trees())
def test_outlines_are_the_inner_boundaries(case):
    tree, masks, keep = case
    expected = np.zeros(masks.shape[1:], int)
    for shape in np.flatnonzero(keep[1:]) + 1:
        expected[masks[shape] & ~ndimage.binary_erosion(masks[shape])] = 2 - tree.bright[shape]
    np.testing.assert_array_equal(nt.shape_outlines(tree, keep), expected)


@seeded
@given(trees(ndims=(2,)))
def test_polygons_hold_exactly_their_shapes(case):
    tree, masks, keep = case
    chosen = nt.select_shapes(tree, keep)
    for mask, polygon in zip(masks[chosen], nt.shape_polygons(tree, chosen), strict=True):
        inside = grid_points_in_poly(mask.shape, polygon)
        np.testing.assert_array_equal(inside, ndimage.binary_fill_holes(mask))


def test_a_band_shows_one_outline_of_a_blurred_spot_unless_asked_for_all():
    spot = ndimage.gaussian_filter(np.pad(np.full((16, 16), 200.0), 12), 1.5).round()
    tree = nt.tree_of_shapes(spot)
    area = nt.shape_table(tree)["area"]
    in_band = area.between(126, 625)
    best = nt.select_shapes(tree, in_band, "best contrasted")
    assert best.sum() == 1
    np.testing.assert_array_equal(band_outlines(tree)[2], nt.shape_outlines(tree, best))
    everything = band_outlines(tree, all_shapes=True)[2]
    np.testing.assert_array_equal(everything, nt.shape_outlines(tree, in_band))


def test_what_cannot_be_drawn_is_refused():
    tree = nt.tree_of_shapes(np.pad([[1, 2]], 1))
    with pytest.raises(ValueError, match="select_shapes"):
        nt.shape_polygons(tree, tree.level > 0)
    with pytest.raises(ValueError, match="increase"):
        band_outlines(tree, [10, 5])
    with pytest.raises(ValueError, match="labels"):
        nt.shape_polygons(nt.tree_of_shapes(np.zeros((2, 2, 2))), [True])
