import numpy as np
import pytest
from skimage import color, data

from napari_texture.inputs import check_labels, prepare
from napari_texture.intensity import IntensityRange


@pytest.mark.parametrize(
    ("image", "options", "error", "cause"),
    [
        (None, {}, TypeError, "No image"),
        ("a.png", {}, TypeError, "not str"),
        (np.ones((2, 2), complex), {}, TypeError, "complex"),
        (3, {}, ValueError, "single number"),
        (np.empty((0, 5)), {}, ValueError, "empty"),
        (np.ones((5, 5, 3)), {}, ValueError, "channel_axis=-1"),
        (np.ones((5, 5)), {"channel_axis": 2}, ValueError, "does not fit"),
        (np.ones((5, 5)), {"channel": 1}, ValueError, "no channel 1"),
        (np.ones((5, 5)), {"mask": np.ones((5, 4))}, ValueError, "shape of the mask"),
        (np.ones((5, 5)), {"spacing": (1, 2, 3)}, ValueError, "each of 2 axes"),
        (np.ones((5, 5)), {"spacing": 0}, ValueError, "positive"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, error, cause):
    with pytest.raises(error, match=cause):
        prepare(image, **options)


@pytest.mark.parametrize("labels", [[[0, -1]], [[0, 1.5]], [[0, np.nan]], [[0, 1, 2]]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(ValueError, match="strokes"):
        check_labels(labels, (1, 2), "strokes")


def test_colour_becomes_luminance_along_any_axis():
    rgb = data.astronaut()[:64, :64]
    grey = prepare(rgb, channel_axis=-1).grey
    np.testing.assert_allclose(grey, 255 * color.rgb2gray(rgb), atol=0.501)
    np.testing.assert_array_equal(prepare(np.moveaxis(rgb, -1, 0), channel_axis=0).grey, grey)
    np.testing.assert_array_equal(prepare(color.gray2rgba(grey), channel_axis=-1).grey, grey)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.uint64])
def test_grey_stored_as_colour_is_exact(dtype):
    info = np.iinfo(dtype)
    grey = np.array([[info.min, info.min + 1, info.max - 1, info.max]], dtype)
    np.testing.assert_array_equal(prepare(color.gray2rgb(grey), channel_axis=-1).grey, grey)


def test_nan_masked_arrays_and_masks_all_leave_pixels_out():
    image = np.ma.array([[np.nan, 1, 2, 3, 4]], mask=[[0, 1, 0, 0, 0]])
    checked = prepare(prepare(image, mask=[[1, 1, 0, 1, 1]]), mask=[[1, 1, 1, 0, 1]])
    assert checked.valid.tolist() == [[False, False, False, False, True]]
    assert prepare([[1.0]], mask=[[True]]).valid is None


def test_levels_ignore_gain_offset_and_a_hot_pixel():
    image = data.brick()
    deep = image.astype(np.uint16) * 16 + 100
    deep[0, 0] = 65535
    expected, found = (IntensityRange.of(each).quantise(each) for each in (image, deep))
    np.testing.assert_array_equal(found[1:], expected[1:])
