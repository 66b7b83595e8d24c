import numpy as np
import pytest
from skimage import color, data

from napari_texture._core.inputs import check_labels, prepare
from napari_texture._core.intensity import IntensityRange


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


def test_only_an_rgb_image_is_weighted_as_one():
    channels = np.array([0.0, 0, 120, 0]).reshape(4, 1, 1) + np.zeros((4, 1, 2))
    three = channels[:3]
    assert prepare(three, channel_axis=0).grey[0, 0] == pytest.approx(0.0721 * 120)
    assert prepare(three, channel_axis=0, rgb=False).grey[0, 0] == pytest.approx(40)
    assert prepare(three, channel_axis=0, channel_names=["a", "b", "c"]).grey[0, 0] == 40
    assert not prepare(prepare(three, channel_axis=0, rgb=False).crop((slice(1),))).rgb


def test_a_fourth_channel_is_alpha_only_if_constant_or_said_to_be():
    four = np.random.default_rng(0).random((6, 6, 4))
    opaque = np.dstack([four[..., :3], np.ones((6, 6))])
    opaque[0, 0] = np.nan
    assert len(prepare(four, channel_axis=-1).channels) == 4
    np.testing.assert_allclose(prepare(four, channel_axis=-1).grey, four.mean(axis=-1))
    assert len(prepare(four, rgb=True).channels) == 3
    assert len(prepare(opaque, channel_axis=-1).channels) == 3
    assert len(prepare(opaque, channel_axis=-1, rgb=False).channels) == 4
    with pytest.raises(ValueError, match="3 channels, or 4"):
        prepare(four[..., :2], rgb=True)


def test_a_channel_is_chosen_by_its_name():
    image = prepare(np.arange(2).reshape(2, 1, 1), channel_axis=0, channel_names=["DAPI", "GFP"])
    chosen = prepare(image, channel="gfp")
    assert (chosen.channels.item(), chosen.channel_names) == (1, ("GFP",))
    with pytest.raises(ValueError, match="are DAPI, GFP"):
        prepare(image, channel="RFP")
    with pytest.raises(ValueError, match="name of its own"):
        prepare(image, channel_names=["GFP", "gfp"])


def test_a_pixel_size_of_one_is_not_an_unknown_one():
    assert prepare(prepare([[0]])).pixel_size is None
    assert prepare([[0]]).spacing == (1, 1)
    assert prepare(prepare([[0]], spacing=1)).pixel_size == (1, 1)


def test_an_image_remembers_that_a_mask_chose_its_pixels():
    assert not prepare([[np.nan, 1]]).masked
    for mask in (True, [[1, 1]]):
        image = prepare(prepare([[0, 1]], mask=mask).crop((slice(1),)))
        assert (image.masked, image.valid) == (True, None)
