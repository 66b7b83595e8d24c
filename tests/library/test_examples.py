import numpy as np
import pytest

from napari_texture._core.inputs import prepare
from napari_texture._core.intensity import IntensityRange
from napari_texture.library.examples import cut_example, cut_labels


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8).astype(dtype)


def window(crop):
    return tuple(slice(o, o + n) for o, n in zip(crop.origin, crop.image.shape, strict=True))


def times_covered(example, shape):
    count = np.zeros(shape, np.uint8)
    for crop in example.crops:
        count[window(crop)] += True if crop.mask is None else crop.mask
    return count


def test_a_stroke_keeps_true_values_a_margin_and_the_range_of_the_whole_image():
    image = noise(600, 700, dtype=np.uint16)
    image[:100] += 3000
    stroke = np.zeros(image.shape, bool)
    stroke[300:305, 10:130] = True
    example = cut_example(image, "a", stroke)
    (crop,) = example.crops
    assert window(crop) == np.s_[204:401, 0:226]
    np.testing.assert_array_equal(crop.image.grey, image[window(crop)], strict=True)
    np.testing.assert_array_equal(times_covered(example, image.shape), stroke)
    assert example.grey_range == IntensityRange.of(image)


def test_an_example_does_not_change_with_the_arrays_it_was_cut_from():
    image, mask = noise(20, 20), np.eye(20, dtype=bool)
    (crop,) = cut_example(image, "a", mask).crops
    image[:], mask[:] = 0, False
    np.testing.assert_array_equal(crop.image.grey, noise(20, 20))
    np.testing.assert_array_equal(crop.mask, np.eye(20))


def test_a_very_large_image_becomes_a_few_crops_far_apart():
    image = noise(3000, 4000)
    example = cut_example(image, "a")
    assert 3 <= len(example.crops) <= 6
    assert sum(crop.image.grey.size for crop in example.crops) <= 4 * 1024**2
    assert times_covered(example, image.shape).max() == 1
    assert np.ptp([crop.origin for crop in example.crops], axis=0).min() > 2000
    for crop in example.crops:
        np.testing.assert_array_equal(crop.image.grey, image[window(crop)])


def test_strokes_scattered_over_a_large_image_are_all_kept():
    strokes = np.zeros((3000, 4000), bool)
    for row, column in np.random.default_rng(1).integers(0, 2800, (8, 2)):
        strokes[row : row + 5, column : column + 120] = True
    example = cut_example(noise(3000, 4000), "a", strokes)
    np.testing.assert_array_equal(times_covered(example, strokes.shape), strokes)


def test_the_margin_in_a_volume_is_the_same_length_along_each_axis():
    stroke = np.zeros((30, 300, 300), bool)
    stroke[15, 150, 150] = True
    example = cut_example(noise(30, 300, 300), "a", stroke, spacing=(40, 4, 4), unit="nanometer")
    assert example.crops[0].image.shape == (11, 97, 97)
    assert (example.spacing, example.unit, example.ndim) == ((40, 4, 4), "nm", 3)


def test_colours_keep_their_channels_and_ranges():
    image = noise(30, 40, 3) // np.array([1, 2, 4], np.uint8)
    example = cut_example(image, "a", channel_axis=-1)
    np.testing.assert_array_equal(example.crops[0].image.channels, np.moveaxis(image, -1, 0))
    assert [limits.high for limits in example.channel_ranges] == [255, 127, 63]
    assert example.spacing is None


def test_missing_pixels_are_in_no_example():
    image = noise(20, 20, dtype=float)
    image[:5] = np.nan
    masked = prepare(image, mask=np.indices(image.shape)[1] > 3)
    (crop,) = cut_example(masked, "a").crops
    np.testing.assert_array_equal(crop.mask, masked.valid)
    np.testing.assert_array_equal(crop.image.valid, masked.valid)


def test_labels_of_any_size_become_examples_that_share_their_pixels():
    labels = np.zeros((60, 60), np.int64)
    labels[:5], labels[20:25], labels[40:45] = 2**40, 7, 3
    examples = cut_labels(noise(60, 60), labels, {2**40: "big", 3: "small", 9: "absent"})
    assert [example.name for example in examples] == ["small", "big"]
    assert examples[0].crops[0].image is examples[1].crops[0].image
    np.testing.assert_array_equal(examples[1].crops[0].mask, labels == 2**40)


@pytest.mark.parametrize(
    ("cut", "error", "cause"),
    [
        (lambda image: cut_example(image, "a", np.zeros((9, 9))), ValueError, "no pixels"),
        (lambda image: cut_example(image, "a", np.ones((9, 8))), ValueError, "shape of the mask"),
        (lambda image: cut_example(image, " "), ValueError, "no name"),
        (lambda image: cut_example(image, 3), TypeError, "must be text"),
        (lambda image: cut_labels(image, image * 0, {1: "a"}), ValueError, "Paint a stroke"),
        (lambda image: cut_labels(image, image, ["a"]), TypeError, "map each label"),
    ],
)
def test_bad_examples_are_refused_with_the_cause(cut, error, cause):
    with pytest.raises(error, match=cause):
        cut(noise(9, 9))
