import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from napari_texture import prepare, tree_of_shapes
from napari_texture.morphology.attributes import ShapeAttributes
from napari_texture.segmentation import (
    Calibration,
    find_contours,
    fit_classifier,
    pixel_features,
    segment,
    strokes_from_labels,
)
from napari_texture.segmentation.cells import NARROW
from napari_texture.segmentation.discriminant import Discriminant, predict_together
from napari_texture.segmentation.measures import shape_measures
from napari_texture.segmentation.patch import Patch
from napari_texture.segmentation.training_set import Samples
from tests.segmentation.textures import agreement, grain, halves

IMAGE, TRUTH, STROKES = halves()


@pytest.mark.parametrize("kind", ["shapes", "granules", "differences"])
def test_the_separate_steps_segment_with_each_kind_of_feature(kind):
    features = pixel_features(IMAGE, kinds=[kind])
    probabilities = fit_classifier(features, 7 * STROKES).predict(features)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-5)
    assert agreement(find_contours(probabilities, features, 7 * STROKES), 7 * TRUTH) > 0.97
    assert agreement(find_contours(probabilities, features), TRUTH) > 0.97
    with pytest.raises(ValueError, match="probabilities"):
        find_contours(probabilities[:, 1:], features)


def test_shape_measures_are_cell_means_of_the_pixel_maps():
    levels = np.random.default_rng(0).integers(0, 256, (16, 20))
    patch = Patch(np.float32([levels / 255]), None, np.ones(2), (4, 4))
    measured = shape_measures(patch, patch.shapes()).invariant
    attributes = ShapeAttributes(tree_of_shapes(levels))
    for block, area in zip(measured[::2], (3, 16, 100), strict=True):
        for column, name in enumerate(("elongation", "compactness", "scale_ratio")):
            expected = attributes.pixel_map(name, area).reshape(4, 4, 5, 4).mean(axis=(1, 3))
            np.testing.assert_allclose(block[column], expected, atol=1e-5)


def test_features_do_not_depend_on_what_lies_far_away():
    calibration = Calibration.of([prepare(IMAGE)])
    framed = np.pad(IMAGE, 64, constant_values=255)
    near, far = (
        pixel_features(x, calibration=calibration, mask=True).cells for x in (IMAGE, framed)
    )
    change = near.values[NARROW, 20:60, 20:60] - far.values[NARROW, 36:76, 36:76]
    assert np.abs(change / near.scale[NARROW]).mean() < 0.01


@pytest.mark.parametrize(
    ("shape", "width", "step"),
    [((128, 128), 1, 1), ((512, 512), 6, 4), ((1400, 1400), 0.7, 4), ((1400, 1400), 5, 16)],
)
def test_the_scale_follows_the_texture_as_far_as_the_size_allows(shape, width, step):
    assert Calibration.of([prepare(grain(shape, width))]).steps == (step, step)


def test_the_discriminant_is_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(3), 200)
    rows = ((rng.normal(size=(600, 5)) + np.eye(5)[classes]) @ rng.random((5, 5))).astype("f4")
    samples = Samples(rows[:, np.newaxis], classes, np.ones(600, np.float32))
    ours = Discriminant.fit(samples, 3, np.ones((1, 5), np.float32), shrinkage=0)
    scores = rows @ ours.weights[0] + ours.offsets
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, classes).decision_function(rows)
    np.testing.assert_allclose(scores - scores[:, :1], theirs - theirs[:, :1], atol=0.02)


def test_strokes_from_a_result_are_thin_lie_inside_and_give_it_again():
    labels = np.choose(TRUTH - 1, [3, 9])
    labels[5:8, 5:8] = 9
    strokes = strokes_from_labels(labels)
    assert not strokes[5:8, 5:8].any()
    assert 0 < (strokes > 0).mean() < 0.03
    assert np.array_equal(strokes[strokes > 0], labels[strokes > 0])
    assert agreement(segment(IMAGE, strokes), labels) > 0.98


@pytest.mark.parametrize("shape", [(1, 9), (2, 2), (3, 12, 12), (20, 20, 20)])
def test_every_class_gets_a_stroke(shape):
    labels = np.ones(shape, np.uint8)
    labels[..., shape[-1] // 2 :] = 2
    assert set(np.unique(strokes_from_labels(labels))) - {0} == {1, 2}


def test_the_profiles_of_some_pixels_are_their_columns():
    features, pixels = pixel_features(IMAGE), np.array([[0, 77], [IMAGE.size - 1, 5]])
    np.testing.assert_array_equal(features.at(pixels), features.columns[:, pixels])
    with pytest.raises(ValueError, match="invalid entry"):
        features.at(pixels + 1)


def test_discriminants_of_different_measures_predict_together_as_each_alone():
    cells = pixel_features(IMAGE).cells
    classes = np.arange(cells.valid.size).reshape(cells.valid.shape) * 3 // cells.valid.size
    chosen = Samples.of(cells, classes), Samples.of(cells, classes, NARROW).first_measures(20)
    members = [Discriminant.fit(samples, 3, cells.scale) for samples in chosen]
    for member, found in zip(members, predict_together(members, cells), strict=True):
        poolings, width, _ = member.weights.shape
        products = np.einsum("pyxm,pmk->kyx", cells.values[:poolings, ..., :width], member.weights)
        expected = member._probabilities(products.reshape(3, -1))
        np.testing.assert_allclose(found.reshape(3, -1), expected, atol=1e-3)
