import numpy as np
import pytest
from hypothesis import given

import napari_texture as nt
from tests.morphology.definitions import DTYPES, extreme_values, seeded
from tests.morphology.shape_masks import smallest_selected, trees


@seeded
@given(trees())
def test_both_rules_follow_their_definitions(case):
    tree, masks, keep = case
    direct = tree.level[smallest_selected(masks, keep)]
    np.testing.assert_array_equal(nt.filter_shapes(tree, keep), direct, strict=True)
    steps = (tree.level - tree.level[tree.parent]) * keep
    subtractive = tree.level[0] + np.tensordot(steps, masks, 1)
    np.testing.assert_array_equal(nt.filter_shapes(tree, keep, rule="subtractive"), subtractive)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_keeping_everything_gives_the_image(dtype):
    image = np.random.default_rng(0).choice(extreme_values(dtype), (7, 8))
    tree = nt.tree_of_shapes(image)
    np.testing.assert_array_equal(
        nt.filter_shapes(tree, np.ones(len(tree), bool)), image, strict=True
    )


def test_subtraction_does_not_wrap_around():
    tree = nt.tree_of_shapes(np.pad(np.pad(np.uint8([[10]]), 1, constant_values=200), 1))
    assert nt.filter_shapes(tree, ~tree.bright, rule="subtractive")[2, 2] == -190


def test_missing_pixels_stay_missing():
    image = np.float32([[1, 2, np.nan], [4, 0, 3]])
    tree = nt.tree_of_shapes(image)
    np.testing.assert_array_equal(nt.filter_shapes(tree, np.ones(len(tree), bool)), image)
    np.testing.assert_array_equal(nt.rebuild_from_granules(nt.sieve(image), range(11)), image)


def test_granule_bands_add_up():
    image = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    result = nt.sieve(image, (1, 4, 16))
    np.testing.assert_array_equal(nt.rebuild_from_granules(result, [0, 1, 2]), image)
    np.testing.assert_array_equal(nt.rebuild_from_granules(result, [2, 2]), result.filtered[1])
    np.testing.assert_array_equal(
        nt.rebuild_from_granules(result, [1], residue=False), result.granules[1]
    )
    with pytest.raises(ValueError, match="0 to 2"):
        nt.rebuild_from_granules(result, [3])
