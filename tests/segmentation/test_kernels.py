"""Each kernel against a slow definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_texture import tree_of_shapes
from napari_texture.morphology.attributes import ShapeAttributes
from napari_texture.segmentation import measures, profiles
from napari_texture.segmentation.forest import Forest
from napari_texture.segmentation.grids import blur, shrink
from napari_texture.segmentation.patch import Patch
from napari_texture.segmentation.thresholds import Thresholds
from napari_texture.segmentation.training_set import Samples

SHAPES = [((37,), (4,)), ((16, 22), (4, 4)), ((3, 12, 18), (1, 4, 4))]


def random_patch(shape, pooling, masked=False):
    random = np.random.default_rng(len(shape))
    levels = random.integers(0, 256, shape)
    valid = random.random(shape) > 0.2 if masked else None
    return Patch(np.float32([levels / 255]), valid, np.ones(len(shape)), pooling)


def cell_means(patch, values):
    return shrink(values if patch.valid is None else values * patch.valid, patch.pooling)


def planes_for(kind, shape):
    return np.zeros((len(profiles.roles_of(kind, 0)), *shape), np.uint8)


def difference_profile(grey):
    profiles.difference_profile(grey, np.ones(2), out := planes_for("differences", grey.shape))
    return out


def as_byte(values):
    return 128 + 127 * np.sign(values) * np.sqrt(np.abs(values).clip(0, 1))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("shape", "pooling"), SHAPES)
def test_granule_and_intensity_measures_are_cell_means(shape, pooling, masked):
    patch = random_patch(shape, pooling, masked)
    sieved = patch.sieved()
    (found,) = measures.granule_measures(patch, sieved).invariant
    for band, granules in enumerate(-np.diff([patch.levels, *sieved.astype(int)], axis=0)):
        for side, sign in enumerate((1, -1)):
            expected = cell_means(patch, np.sqrt((sign * granules).clip(0) / 256))
            assert_allclose(found[2 * band + side], expected, atol=1e-5)

    (found,) = measures.intensity_measures(patch).invariant
    grey, peaks = patch.planes[0], np.linspace(0, 1, len(found) - 1)
    bins = [(1 - np.abs(grey - peak) / peaks[1]).clip(0) for peak in peaks]
    assert_allclose(found, cell_means(patch, np.array([grey, *bins])), atol=1e-5)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("shape", "pooling"), SHAPES)
def test_differences_compare_opposite_neighbours(shape, pooling, masked):
    patch = random_patch(shape, pooling, masked)
    directed, _ = measures._differences(patch, patch.planes[0], 2)
    plane = blur(patch.planes[0], [0.8] * len(shape))
    padded, inner = np.pad(plane, 2, "reflect"), (slice(2, -2),) * len(shape)
    for axis in range(len(shape)):
        rise, fall = (np.roll(padded, by, axis)[inner] - plane for by in (-2, 2))
        signs = np.sign(rise) * np.sign(fall) * (np.minimum(abs(rise), abs(fall)) > 1e-5)
        expected = np.array([np.sqrt(abs(rise - fall)), np.sqrt(abs(rise + fall)), signs])
        assert_allclose(directed[axis], cell_means(patch, expected), atol=1e-3)


def test_a_quarter_turn_leaves_the_invariant_measures_and_the_profiles_as_they_are():
    patch = random_patch((16, 16), (4, 4))
    turned = Patch(np.rot90(patch.planes, axes=(1, 2)).copy(), None, patch.spacing, patch.pooling)
    before, after = map(measures.difference_measures, (patch, turned))
    rotated = [np.rot90(np.vstack(part), axes=(1, 2)) for part in before[:2]]
    assert_allclose(rotated[0], np.vstack(after.invariant), atol=2e-3)
    assert not np.allclose(rotated[1], np.vstack(after.oriented), atol=0.1)
    before, after = (difference_profile(p.planes[0]) for p in (patch, turned))
    assert_allclose(np.rot90(before, axes=(1, 2)), after.astype(int), atol=1)


def test_the_difference_profile_has_the_gradient_and_the_hessians_eigenvalues():
    grey = random_patch((20, 24), (4, 4)).planes[0]
    found = difference_profile(grey)[:3, 1:-1, 1:-1]
    smooth = blur(grey, (0.7, 0.7))

    def at(down, right):
        return np.roll(smooth, (-down, -right), (0, 1))[1:-1, 1:-1]

    mixed = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
    hessian = np.array(
        [[at(1, 0) + at(-1, 0) - 2 * at(0, 0), mixed], [mixed, at(0, 1) + at(0, -1) - 2 * at(0, 0)]]
    )
    low, high = np.linalg.eigvalsh(0.7**2 * hessian.T).T
    slope = 0.7 * np.hypot(at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1))
    assert_allclose(found, as_byte(np.array([slope, high, low])), atol=1)


def test_the_shape_profile_describes_the_smallest_shape_that_is_large_enough():
    patch = random_patch((34, 38), (4, 4))
    pruned, whole = patch.shapes(), ShapeAttributes(tree_of_shapes(patch.levels))
    found = planes_for("shapes", patch.shape)
    profiles.shape_profile(pruned, pruned.tree.smallest_shape, found)
    for number, area in enumerate(profiles._SHAPE_AREAS[:2]):
        level, _, elongation, _, _, difference, *_ = found[6 * number :]
        around = whole.smallest_of_at_least(area)[whole.tree.smallest_shape]
        assert_array_equal(level, whole.tree.level[around])
        assert_allclose(elongation, 255 * whole.elongation[around], atol=0.51)
        own = pruned.tree.level[pruned.tree.smallest_shape].astype(int)
        assert_allclose(difference, as_byte((own - level) / 255), atol=0.51)


@pytest.mark.parametrize("count", [2, 5, 9])
def test_a_forest_votes_with_the_shares_of_its_leaves(count):
    random = np.random.default_rng(count)
    rows = random.integers(0, 256, (5000, 6), np.uint8)
    classes = rows[:, 2].astype(int) * count // 256
    forest = Forest.fit(Samples(rows, classes, np.ones(5000, "f4")), count, np.arange(1, 6), 20)
    assert 0 not in forest.features

    expected = np.zeros((5000, count))
    for features, thresholds in zip(forest.features, forest.thresholds, strict=True):
        leaves, shares = np.zeros(5000, int), np.bincount(classes) / 5000
        for feature, threshold in zip(features, thresholds, strict=True):
            leaves = 2 * leaves + (rows[:, feature] > threshold)
            counts = np.zeros((leaves.max() + 1, count))
            np.add.at(counts, (leaves, classes), 1)
            shares = (counts[leaves] + shares) / (counts[leaves].sum(axis=1, keepdims=True) + 1)
        expected += shares / 20
    found = forest.predict(np.ascontiguousarray(rows.T))
    assert_allclose(found.T, expected, atol=1e-3)
    assert np.mean(found.argmax(axis=0) == classes) > 0.9
    assert_array_equal(
        forest.predict(np.ascontiguousarray(rows.T), slice(7, 3000)), found[:, 7:3000]
    )


def test_a_threshold_lies_halfway_and_only_between_classes_far_apart():
    classes = np.repeat([0, 1, 2], 200)
    rows = np.random.default_rng(0).normal(np.array([40, 200, 210])[classes], 5)[:, np.newaxis]
    fitted = Thresholds.fit(Samples(rows, classes, np.ones(600)), 3, np.array([0]))
    assert fitted.pairs.tolist() == [[0, 1], [0, 2]]
    scores = fitted.scores(np.uint8([[40, 115, 130, 205]]), slice(None))
    assert_array_equal(scores < 0, [[0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]])
