import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from skimage import data
from skimage.measure import perimeter_crofton, regionprops

import napari_texture as nt
from tests.morphology.definitions import seeded
from tests.morphology.shape_masks import trees

EXTRA = ["perimeter", "edge_strength"]


def ball(radius, spacing):
    axes = [np.arange(-radius - 2 * size, radius + 2 * size, size) + 0.13 for size in spacing]
    return sum(axis**2 for axis in np.ix_(*axes)) <= radius**2


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.7), (4, 0.5, 0.7)])
def test_geometry_is_that_of_regionprops_but_for_the_pixels_own_variance(spacing):
    ndim = len(spacing)
    image = data.gravel()[:30, :30].reshape((30, 30) if ndim == 2 else (6, 10, 15)) // 16
    tree = nt.tree_of_shapes(image)
    table = nt.shape_table(tree, spacing)
    for shape in range(1, len(tree), 3):
        row, mask = table.loc[shape], nt.shape_labels(tree, table.index == shape)
        (peer,) = regionprops(mask, spacing=spacing)
        assert row["area"] == pytest.approx(peer.area)
        assert row["equivalent_diameter"] == pytest.approx(peer.equivalent_diameter_area)
        assert row.filter(like="centroid").tolist() == pytest.approx(peer.centroid)
        inertia = peer.inertia_tensor
        covariance = np.trace(inertia) / (ndim - 1) * np.eye(ndim) - inertia
        variances = np.linalg.eigvalsh(covariance + np.diag(np.square(spacing) / 12))
        lengths = 2 * np.sqrt((ndim + 2) * variances[[-1, 0]])
        assert [row["axis_major_length"], row["axis_minor_length"]] == pytest.approx(lengths)
        assert row["aspect_ratio"] == pytest.approx(lengths[0] / lengths[1])
        if spacing == (1, 1) and row["elongation"] < 0.99:
            assert np.sin(row["orientation"] - peer.orientation) == pytest.approx(0, abs=1e-6)


@seeded
@given(trees())
def test_edge_strength_and_border_follow_their_definitions(case):
    tree, masks, _ = case
    spacing = np.array([0.5, 2, 3])[: masks.ndim - 1]
    table = nt.shape_table(tree, spacing, extra=EXTRA)
    image, valid = tree.level[tree.smallest_shape], masks[0]
    rim = valid & ~ndimage.binary_erosion(valid)
    for shape, mask in enumerate(masks):
        total = length = 0
        for axis, size in enumerate(spacing):
            crossed = (
                np.diff(mask, axis=axis) & np.delete(valid, 0, axis) & np.delete(valid, -1, axis)
            )
            total += np.abs(np.diff(image, axis=axis))[crossed].sum() / size
            length += crossed.sum() / size
        assert table["edge_strength"][shape] == pytest.approx(total / length if length else 0)
        assert table["touches_border"][shape] == (mask & rim).any()
    assert table["polarity"].tolist() == ["bright" if bright else "dark" for bright in tree.bright]


@seeded
@given(trees(ndims=(2,)))
def test_perimeter_is_croftons(case):
    tree, masks, _ = case
    expected = [perimeter_crofton(np.pad(mask, 1), directions=4) for mask in masks]
    np.testing.assert_allclose(nt.shape_table(tree, extra=EXTRA)["perimeter"], expected, atol=1e-9)


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 1), (2, 0.5), (1, 1, 1), (3, 0.8, 0.8)])
def test_perimeter_of_a_large_ball_is_within_one_percent(spacing):
    tree = nt.tree_of_shapes(ball(30, spacing))
    expected = 2 * np.pi * 30 if len(spacing) == 2 else 4 * np.pi * 30**2
    assert nt.shape_table(tree, spacing, extra=EXTRA)["perimeter"][1] == pytest.approx(
        expected, 0.01
    )


def test_an_infinite_pixel_spoils_no_other_shape():
    image = np.pad(np.pad([[np.inf]], 2, constant_values=3), 2)
    assert nt.shape_table(nt.tree_of_shapes(image), extra=EXTRA)["edge_strength"][1] == 3


def test_editing_the_table_leaves_the_tree_alone():
    tree = nt.tree_of_shapes(np.pad([[4]], 1))
    table = nt.shape_table(tree)
    table.loc[1, ["level", "parent"]] = 9
    assert (tree.level[1], tree.parent[1]) == (4, 0)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="tree_of_shapes"):
        nt.shape_table(np.eye(3))
    with pytest.raises(ValueError, match="perimeter"):
        nt.shape_table(nt.tree_of_shapes(np.eye(3)), extra=["girth"])
