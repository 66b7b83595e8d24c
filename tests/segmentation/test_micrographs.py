"""Thin phases, small objects and their probabilities."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import resize

from napari_texture import samples, segment
from napari_texture.segmentation import (
    Segmenter,
    find_contours,
    fit_classifier,
    pixel_features,
    segment_series,
)
from tests.segmentation.textures import agreement, grain, halves, matched

STEEL = samples.micrograph()


@pytest.fixture(scope="module")
def live():
    return Segmenter(STEEL.image)


@pytest.fixture(scope="module")
def result(live):
    return live.segment(STEEL.strokes)


def lines_on_two_textures(width):
    image, truth, strokes = halves()
    rows, columns = np.indices(truth.shape)
    lines = (columns + 0.6 * rows + 12 * np.sin(rows / 30)) % 97 < 1.2 * width
    strokes[ndimage.binary_dilation(lines, iterations=4)] = 0
    strokes[lines & (abs(rows - 50) < 40) & (columns < 100)] = 3
    ground = image / 2 + 90
    return (
        np.where(lines, 40 + 5 * grain(truth.shape, 0.7), ground),
        np.where(lines, 3, truth),
        strokes,
    )


@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_clear_lines_keep_their_area_beside_bulky_classes(width):
    image, truth, strokes = lines_on_two_textures(width)
    labels = segment(image, strokes)
    assert np.sum(labels == 3) == pytest.approx(np.sum(truth == 3), rel=0.05)
    assert agreement(labels, truth) > 0.97


def test_a_line_of_one_pixel_is_kept_where_the_textures_are_analysed_at_half_size():
    image, _, strokes = halves(1024)
    image = resize(image[:256, 384:640], image.shape, order=3, preserve_range=True) / 2 + 100
    rows, columns = np.indices(image.shape)
    line = columns == 300 + rows // 3
    image[line], strokes[line & (rows < 200)] = 30, 3
    assert pixel_features(image).calibration.steps[0] > 4
    assert np.sum((segment(image, strokes) == 3) != line) < 0.05 * line.sum()


def test_boundaries_carbides_and_lamellae_at_every_angle_are_found(result):
    for label, least in ((1, 0.97), (2, 0.96), (3, 0.8), (4, 0.9)):
        found, true = result.labels == label, STEEL.truth == label
        assert (found & true).sum() / (found | true).sum() > least


def test_segment_is_made_of_the_public_steps(result):
    features = pixel_features(STEEL.image)
    classifier = fit_classifier(features, STEEL.strokes)
    probabilities = classifier.predict(features)
    labels = find_contours(probabilities, features, STEEL.strokes, bulkiness=classifier.bulkiness)
    assert np.array_equal(labels, result.labels)


def test_a_window_is_a_part_of_the_whole_result(live, result):
    window = np.s_[130:301, 245:]
    part = live.segment(STEEL.strokes, window=window)
    assert agreement(part.labels, result.labels[window]) > 0.995
    assert part.probabilities.shape == (4, *part.labels.shape)
    with pytest.raises(ValueError, match="slices"):
        live.segment(STEEL.strokes, window=np.s_[600:, :])


def noisy_phases(seed, shape=(256, 256), noise=0.9):
    truth = 1 + (grain(shape, 4, seed) > 0.3)
    strokes = np.zeros_like(truth)
    strokes[..., ::50, :] = truth[..., ::50, :]
    return truth + noise * grain(shape, 0.8, seed + 1), truth, strokes


def test_probabilities_are_calibrated_and_agree_with_the_labels():
    image, truth, strokes = noisy_phases(0)
    mask = np.indices(truth.shape).sum(axis=0) > 30
    result = Segmenter(image, mask=mask).segment(strokes)
    chances = result.probabilities
    np.testing.assert_allclose(chances.sum(axis=0), mask, atol=1e-5)
    assert np.array_equal(
        np.take(result.classes, chances.argmax(axis=0))[mask], result.labels[mask]
    )
    assert chances.max(axis=0)[mask & (strokes > 0)].min() == 1
    sure, right = chances.max(axis=0)[mask], (result.labels == truth)[mask]
    for low, high in ((0.5, 0.75), (0.75, 0.9), (0.9, 1)):
        band = (low < sure) & (sure <= high)
        assert right[band].mean() == pytest.approx(sure[band].mean(), abs=0.1)


def test_one_class_can_be_smoothed_alone():
    truth = np.ones((256, 256), int)
    rows, columns = np.indices(truth.shape) % 32 - 16
    truth[np.hypot(rows, columns) < 3] = 2
    truth[128:] = 2 * truth[128:] - 1
    image = np.choose(truth - 1, [0, 3, -3]) + grain(truth.shape, 0.6)
    strokes = np.where(np.indices(truth.shape)[1] // 3 % 32 == 5, truth, 0)
    live = Segmenter(image)
    for smoothness, kept in ((1, {2, 3}), ({2: 16}, {3}), ({3: 16}, {2})):
        labels = live.segment(strokes, smoothness=smoothness).labels
        assert {k for k in (2, 3) if agreement(labels[truth == k], k) > 0.5} == kept
    with pytest.raises(TypeError, match="labels"):
        live.segment(strokes, smoothness={"carbide": 2})


def test_thin_sheets_are_found_in_a_volume_and_in_a_stack_from_one_plane():
    shape = (12, 96, 96)
    truth = 1 + (abs(grain(shape, (3, 8, 8))) < 0.15)
    image, strokes = -4.0 * truth + grain(shape, (0, 0.6, 0.6), 1), np.zeros_like(truth)
    strokes[6, ::12] = truth[6, ::12]
    result = Segmenter(image, spacing=(3, 1, 1)).segment(strokes)
    assert result.probabilities.shape == (2, *shape)
    for labels in (result.labels, segment_series(image, strokes)):
        assert agreement(labels, truth) > 0.96
        assert np.mean(labels == 2) == pytest.approx(np.mean(truth == 2), rel=0.15)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("told", [True, False])
def test_interleaved_phases_are_found_without_strokes(count, told):
    field = grain((384, 384), 7)
    truth = 1 + np.digitize(field, np.quantile(field, np.arange(1, count) / count))
    labels = segment(4 * truth + grain(truth.shape, 0.7, 1), n_regions=count if told else "auto")
    assert labels.max() == count
    assert matched(labels, truth) > 0.93
