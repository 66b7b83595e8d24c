import numpy as np
import pytest
from hypothesis import given, settings
from skimage.measure import regionprops

import napari_texture as nt
from napari_texture.morphology.accumulate import nearest_kept, sum_downwards, sum_upwards
from napari_texture.morphology.attributes import PIXEL_FEATURES, ShapeAttributes
from tests.morphology.definitions import images, pixels_of_shapes, seeded


def ancestors(tree, shape):
    while shape:
        shape = tree.parent[shape]
        yield shape


@settings(seeded, max_examples=60)
@given(images(ndims=(1, 2, 2, 3)))
def test_attributes_match_their_formulas(image):
    spacing = np.array([0.5, 2.0, 1.25][: image.ndim])
    mask = np.random.default_rng(0).random(image.shape) < 0.9
    tree = nt.tree_of_shapes(image, mask=mask, channel_axis=None)
    shapes, pixels = ShapeAttributes(tree, spacing), pixels_of_shapes(tree)
    for shape, members in enumerate(pixels):
        points = np.transpose(np.unravel_index(list(members), image.shape)) * spacing
        grey = image.ravel()[list(members)]
        covariance = np.cov(points.T, bias=True) + np.diag(spacing**2 / 12)
        eigenvalues = np.linalg.eigvalsh(covariance)[::-1]
        around = [len(pixels[a]) for a in ancestors(tree, shape)][:3] or [len(members)]
        expected = {
            "area": len(members) * spacing.prod(),
            "own_pixel_count": np.sum(tree.smallest_shape[mask] == shape),
            "centroid": points.mean(axis=0),
            "covariance": covariance,
            "eigenvalues": eigenvalues,
            "elongation": eigenvalues[-1] / eigenvalues[0],
            "scale_ratio": len(members) / np.mean(around),
            "mean": grey.mean(),
            "deviation": grey.std(),
            "contrast": grey.mean() - tree.level[tree.parent[shape]],
        }
        for name, value in expected.items():
            np.testing.assert_allclose(getattr(shapes, name)[shape], value, atol=1e-9, err_msg=name)
        direction = shapes.direction[shape]
        np.testing.assert_allclose(covariance @ direction, eigenvalues[0] * direction, atol=1e-7)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_ball_is_round_and_compact(ndim):
    ball = ((np.indices((41,) * ndim) - 20) ** 2).sum(axis=0) < 18**2
    shapes = ShapeAttributes(nt.tree_of_shapes(ball))
    assert shapes.elongation[1] == pytest.approx(1)
    assert shapes.compactness[1] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("slope", [-2, -0.3, 0.5, 3])
def test_orientation_follows_regionprops(slope):
    rows, columns = np.mgrid[-20:21, -20:21]
    bar = (np.abs(rows - slope * columns) < 3) & (np.hypot(rows, columns) < 18)
    shapes = ShapeAttributes(nt.tree_of_shapes(bar))
    assert shapes.orientation[1] == pytest.approx(regionprops(bar.astype(int))[0].orientation)


def test_a_speck_far_from_the_origin_and_from_zero_keeps_its_precision():
    image = np.full((3, 3_000_000), 1e12)
    image[1, -3:-1] += 1, 2
    shapes = ShapeAttributes(nt.tree_of_shapes(image))
    np.testing.assert_allclose(shapes.eigenvalues[1], [4 / 12, 1 / 12], rtol=1e-12)
    np.testing.assert_allclose(shapes.eigenvalues[0], [3e6**2 / 12, 9 / 12], rtol=1e-9)
    assert shapes.deviation[1:].tolist() == [0.5, 0]


def test_pixel_contrast_is_taken_over_the_smallest_shape_that_is_large_enough():
    shapes = ShapeAttributes(nt.tree_of_shapes(np.pad([[2, 4]], 1)))
    assert shapes.pixel_map("contrast")[1, 1:3].tolist() == [-1, 0]
    assert shapes.pixel_map("contrast", min_area=2)[1, 1:3].tolist() == [-1, 1]


@pytest.mark.parametrize("name", PIXEL_FEATURES)
def test_pixel_maps_are_nan_only_where_the_image_is(name):
    image = np.random.default_rng(0).random((9, 9))
    image[2, 2], image[4, 4], image[6, 6] = np.nan, np.inf, -np.inf
    values = ShapeAttributes(nt.tree_of_shapes(image)).pixel_map(name)
    np.testing.assert_array_equal(np.isfinite(values), ~np.isnan(image))


def test_accumulation_on_a_small_tree():
    parent = np.array([0, 0, 1, 1, 0], np.int32)
    assert sum_upwards(parent, [1, 2, 4, 8, 16]).tolist() == [31, 14, 4, 8, 16]
    assert sum_downwards(parent, [1, 2, 4, 8, 16]).tolist() == [1, 3, 7, 11, 17]
    assert nearest_kept(parent, np.array([0, 1, 0, 1, 0], bool)).tolist() == [0, 1, 1, 3, 0]
