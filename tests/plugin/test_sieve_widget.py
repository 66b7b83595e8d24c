import numpy as np
import pytest
from qtpy.QtCore import Qt
from skimage import data

import napari_texture as nt
from napari_texture import samples
from napari_texture.plugin.sieve_widget import SieveWidget
from napari_texture.plugin.source import Extent

IMAGE = samples.texture("gravel")[:60, :80]


@pytest.fixture
def widget(dock):
    return dock(SieveWidget)


def test_one_click_gives_two_layers_with_a_slider_that_is_named(widget, viewer, finish, run_script):
    viewer.add_image(IMAGE, name="a", scale=(0.5, 0.5), units="um")
    for _ in range(2):
        widget.sieve_button.click()
        finish(widget)
    assert [layer.name for layer in viewer.layers] == ["a", "a sieved", "a granules"]
    expected, granules = nt.sieve(IMAGE), viewer.layers["a granules"]
    np.testing.assert_array_equal(viewer.layers["a sieved"].data, expected.filtered)
    np.testing.assert_array_equal(granules.data, expected.granules)
    np.testing.assert_array_equal(run_script(widget)["result"].granules, granules.data)
    assert granules.contrast_limits[0] == -granules.contrast_limits[1] < 0

    viewer.dims.set_point(0, 4)
    assert widget.band_note.text().endswith("6 to 9 px (1.5 to 2.25 µm²)")
    widget.bands.setCurrentRow(1)
    assert viewer.dims.point[0] == 1


def test_unticked_bands_are_left_out_of_the_rebuilt_image(widget, viewer, finish, run_script):
    viewer.add_image(IMAGE, name="a")
    widget.scales.value = "2, 10; 50"
    widget.sieve_button.click()
    finish(widget)
    widget.bands.item(1).setCheckState(Qt.CheckState.Unchecked)
    finish(widget)
    expected = IMAGE - nt.sieve(IMAGE, (2, 10, 50)).granules[1]
    np.testing.assert_array_equal(viewer.layers["a rebuilt"].data, expected)
    np.testing.assert_array_equal(run_script(widget)["result"], expected)
    assert not viewer.layers["a granules"].visible


def test_a_stack_plane_by_plane_and_as_a_volume(widget, viewer, finish):
    stack = IMAGE.reshape(4, 15, 80)
    viewer.add_image(stack, name="a")
    by_plane = np.stack([nt.sieve(plane).filtered for plane in stack], axis=1)
    for extent, expected in [(Extent.PLANES, by_plane), (Extent.VOLUME, nt.sieve(stack).filtered)]:
        widget.picker.extent.value = extent
        widget.sieve_button.click()
        finish(widget)
        np.testing.assert_array_equal(viewer.layers["a sieved"].data, expected)


@pytest.mark.parametrize(
    "image",
    [
        IMAGE > 120,
        np.full((9, 1), 7.0),
        np.where(IMAGE > 200, np.nan, IMAGE),
        IMAGE.astype(">u2"),
        IMAGE.astype("i8"),
    ],
    ids=["bool", "constant column", "NaN", "big-endian", "int64"],
)
def test_unusual_images(widget, viewer, finish, image):
    viewer.add_image(image, name="a")
    widget.sieve_button.click()
    finish(widget)
    np.testing.assert_array_equal(viewer.layers["a granules"].data, nt.sieve(image).granules)


@pytest.mark.parametrize(
    ("text", "cause"), [("", "increasing"), ("5, 3", "increasing"), ("1.5", "whole"), ("x", "list")]
)
def test_bad_scales_are_explained(widget, viewer, text, cause):
    viewer.add_image(IMAGE)
    widget.scales.value = text
    widget.sieve_button.click()
    assert cause in widget.hint.text()
    assert not widget.busy


def test_a_photographs_granules_are_not_lost_in_white(widget, viewer, finish):
    viewer.add_image(data.camera()[::2, ::2], name="a")
    widget.sieve_button.click()
    finish(widget)
    layer = viewer.layers["a granules"]
    band = layer.data[widget.bands.currentRow()]
    strength = np.abs(band[band != 0]) / layer.contrast_limits[1]
    assert np.median(strength) > 0.15
    assert np.mean(strength > 1) < 0.15
