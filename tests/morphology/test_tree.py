import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import napari_texture as nt
from napari_texture.morphology.tree_kernels import BLOCK
from tests.morphology.definitions import (
    DTYPES,
    extreme_values,
    images,
    pixels_of_shapes,
    seeded,
    shapes_by_definition,
)


def assert_same_shapes(tree, other, other_pixels):
    """Check that the trees differ only in numbering; `other_pixels` is aligned with `tree`."""
    assert len(tree) == len(other)
    number = np.zeros(len(tree), int)
    number[tree.smallest_shape] = other_pixels
    np.testing.assert_array_equal(number[tree.smallest_shape], other_pixels)
    np.testing.assert_array_equal(number[tree.parent], other.parent[number])
    np.testing.assert_array_equal(tree.bright, other.bright[number])


def assert_matches_the_definition(image):
    tree = nt.tree_of_shapes(image, channel_axis=None)
    expected, frame = shapes_by_definition(image)
    found = zip(pixels_of_shapes(tree), zip(tree.level, tree.bright, strict=True), strict=True)
    assert dict(list(found)[1:]) == expected
    assert len(tree) == len(expected) + 1
    assert (tree.parent[0], tree.level[0], tree.bright[0]) == (0, frame, False)
    assert np.all(tree.parent[1:] < np.arange(1, len(tree)))
    np.testing.assert_array_equal(tree.level[tree.smallest_shape], image)


@settings(seeded, max_examples=400)
@given(images())
def test_matches_the_definition(image):
    assert_matches_the_definition(image)


@seeded
@given(images(ndims=(2, 3)))
def test_flips_turns_and_contrast_changes_keep_the_shapes(image):
    tree = nt.tree_of_shapes(image, channel_axis=None)
    for change, undo in [
        (np.flipud, np.flipud),
        (np.rot90, lambda turned: np.rot90(turned, -1)),
        (lambda values: np.sqrt(values) - 3, np.asarray),
    ]:
        other = nt.tree_of_shapes(change(image), channel_axis=None)
        assert_same_shapes(tree, other, undo(other.smallest_shape))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_is_exact_for_every_dtype(dtype):
    values = extreme_values(dtype)
    codes = np.random.default_rng(0).integers(len(values), size=(20, 21))
    tree, expected = nt.tree_of_shapes(values[codes]), nt.tree_of_shapes(codes)
    assert_same_shapes(tree, expected, expected.smallest_shape)
    np.testing.assert_array_equal(tree.level[tree.smallest_shape], values[codes], strict=True)


def test_diagonal_pixels_join_when_bright_but_not_when_dark():
    pair = np.pad(np.eye(2, dtype=int), 1)
    assert len(nt.tree_of_shapes(pair)) == 2
    assert len(nt.tree_of_shapes(-pair)) == 3


@settings(seeded, max_examples=60)
@given(st.integers(0, 2**32))
def test_matches_the_definition_where_craters_nest_across_blocks(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.random(rng.integers(32, 48, 2)), 3)
    image = rng.integers(5, size=40)[np.digitize(field, np.linspace(0.4, 0.6, 16))]
    assert image.size >= BLOCK
    assert_matches_the_definition(image)


def test_rings_nest_to_any_depth():
    radius = np.abs(np.mgrid[-400:401, -400:401]).max(axis=0)
    tree = nt.tree_of_shapes(radius % 2)
    np.testing.assert_array_equal(tree.parent[1:], np.arange(400))


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_do_not_change_a_photograph_s_tree(threads):
    with nt.limit_threads(1):
        expected = nt.tree_of_shapes(data.camera())
    with nt.limit_threads(threads):
        tree = nt.tree_of_shapes(data.camera())
    np.testing.assert_array_equal(tree.level[tree.smallest_shape], data.camera())
    np.testing.assert_array_equal(tree.smallest_shape, expected.smallest_shape)
    np.testing.assert_array_equal(tree.parent, expected.parent)


@seeded
@given(images(ndims=(2,)))
def test_a_margin_of_nan_is_like_the_outside(image):
    tree = nt.tree_of_shapes(np.pad(image.astype(float), 2, constant_values=np.nan))
    inside = (slice(2, -2),) * image.ndim
    assert_same_shapes(nt.tree_of_shapes(image), tree, tree.smallest_shape[inside])


@seeded
@given(images(ndims=(2,)))
def test_masked_pixels_make_no_shape(image):
    mask = np.random.default_rng(0).random(image.shape) < 0.7
    tree = nt.tree_of_shapes(image, mask=mask)
    other = nt.tree_of_shapes(np.where(mask, image, 77), mask=mask)
    assert_same_shapes(tree, other, other.smallest_shape)
    np.testing.assert_array_equal(tree.level[tree.smallest_shape][mask], image[mask])
    assert set(tree.smallest_shape[mask]) | {0} == set(range(len(tree)))
    assert np.all(tree.level[1:] != tree.level[tree.parent[1:]])


def test_an_image_of_nan_is_only_a_root():
    assert len(nt.tree_of_shapes(np.full((3, 5), np.nan))) == 1


@pytest.mark.parametrize("side", [40_000, 10**6])
def test_a_huge_image_is_refused_at_once(side):
    with pytest.raises(MemoryError, match="tiles"):
        nt.tree_of_shapes(np.broadcast_to(np.uint8(0), (side, side)))
