import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Image

from napari_texture.plugin.base import TextureWidget
from napari_texture.plugin.source import Extent

RANDOM = np.random.default_rng(0)


class Echo(TextureWidget):
    """Shows the grey image that it was given."""

    first_hint = "Press Echo."

    def __init__(self, napari_viewer):
        super().__init__(napari_viewer)
        self.regions = self.add(self.regions_choice(""))
        self.go = self.add(self.button("Echo", self.echo, primary=True))
        self.gate = threading.Event()
        self.gate.set()
        self.shown = []

    def echo(self):
        source = self.tool.source()

        def work(progress):
            while not self.gate.wait(0.005):
                progress(0.5)
            return source.map(lambda image, _: image, progress)

        def show(images):
            self.shown.append(images)
            self.result = self.tool.show_layer(
                source, "echo", Image, source.stack([image.grey for image in images])
            )
            self.tool.set_script(source, "result = image, regions", regions=self.regions.value)

        self.tool.run(work, show, source=source)


@pytest.fixture
def echo(dock):
    return dock(Echo)


@pytest.fixture
def check(echo, finish, run_script):
    """Run, and check that the result lies on the same values and that the script agrees."""

    def run(expected):
        echo.go.click()
        finish(echo)
        assert echo.shown, echo.hint.text()
        images = echo.shown.pop()
        scripted = run_script(echo)["result"]
        scripted = scripted if isinstance(scripted, list) else [scripted]
        for image, (again, _), channels in zip(images, scripted, expected, strict=True):
            np.testing.assert_array_equal(image.channels, channels)
            np.testing.assert_array_equal(again.channels, channels)
            np.testing.assert_array_equal(again.valid, image.valid)
            for name in ("pixel_size", "rgb", "channel_names", "masked"):
                assert getattr(again, name) == getattr(image, name)
        return images[0]

    return run


def choose_channels(widget, title):
    channels = widget.picker.channels
    channels.value = next(k for k, name in channels.entries.items() if name.startswith(title))


def noise(*shape):
    return RANDOM.integers(255, size=shape, dtype=np.uint8)


def test_without_an_image_the_hint_says_what_to_do(echo, viewer):
    echo.go.click()
    assert "Open an image" in echo.hint.text()
    viewer.add_image(noise(8, 8))
    assert echo.hint.text() == "Press Echo."


def test_the_active_image_is_the_last_selected_that_no_widget_made(echo, viewer, finish):
    first, second = viewer.add_image(noise(8, 8)), viewer.add_image(noise(9, 9))
    assert echo.layer is second
    viewer.layers.selection.active = first
    echo.go.click()
    finish(echo)
    assert viewer.layers.selection.active is first
    viewer.layers.selection.active = echo.result
    first.name = "renamed"
    assert echo.layer is first
    assert echo.image.currentText() == "renamed"
    viewer.layers.remove(first)
    assert echo.layer is second


def test_a_result_lies_on_its_source_and_moves_with_it(echo, viewer, check):
    data = noise(20, 30)
    affine = [[1, 0.2, 5], [0, 2, 1], [0, 0, 1]]
    layer = viewer.add_image(
        data,
        name="it's \"<b>\n",
        scale=(2, -3),
        translate=(4, 5),
        rotate=30,
        shear=[0.3],
        affine=affine,
        units="um",
        axis_labels=("down", "across"),
    )
    check([[data]])
    check([[data]])
    assert len(viewer.layers) == 2
    assert (echo.result.units, echo.result.axis_labels) == (layer.units, layer.axis_labels)
    source = echo.tool.source()
    stack = echo.tool.show_layer(source, "stack", Image, source.stack([noise(4, 20, 30)]))
    for scale in [(2, -3), (7, 1)]:
        layer.scale = scale
        for pixel in [(0, 0), (19, 3), (2, 29)]:
            place = layer.data_to_world(pixel)
            np.testing.assert_allclose(echo.result.data_to_world(pixel), place)
            np.testing.assert_allclose(stack.data_to_world((3, *pixel)), (3, *place))


def test_colour_comes_from_the_layer_and_not_from_its_shape(echo, viewer, check):
    data = noise(40, 50, 4)
    viewer.add_image(data, rgb=True)
    check([np.moveaxis(data[..., :3], -1, 0)])
    choose_channels(echo, "Green")
    check([[data[..., 1]]])
    viewer.add_image(data, rgb=False)
    echo.picker.extent.value = Extent.VOLUME
    check([[data]])


def test_planes_volumes_and_channel_axes(echo, viewer, check):
    data = noise(2, 5, 12, 14)
    layer = viewer.add_image(da.from_array(data), scale=(1, 4, 0.5, 0.5))
    viewer.dims.point = (1, 12, 0, 0)
    assert check([[data[1, 3]]]).spacing == (0.5, 0.5)
    assert echo.result.data_to_world((0, 0, 2, 2)) == layer.data_to_world((1, 3, 2, 2))
    echo.picker.extent.value = Extent.PLANES
    check(data.reshape(10, 1, 12, 14))
    np.testing.assert_array_equal(echo.result.data, data)
    assert echo.tool.source().locate(layer.data_to_world((1, 2, 3, 4))) == (7, (3, 4))
    np.testing.assert_array_equal(echo.tool.source().points([[3, 4]], 7), [[1, 2, 3, 4]])
    echo.picker.extent.value = Extent.VOLUME
    assert check([[data[1]]]).spacing == (4, 0.5, 0.5)
    choose_channels(echo, "All 2 along")
    image = check([data])
    for channel in (0, 1):
        viewer.dims.set_point(0, channel)
        assert echo.result.get_value((channel, 12, 1, 1), world=True) == image.grey[3, 2, 2]
    choose_channels(echo, "This one")
    echo.picker.extent.value = Extent.PLANE
    viewer.dims.order = (0, 2, 1, 3)
    viewer.dims.point = (0, 0, 3, 0)
    assert check([[data[0, :, 6]]]).spacing == (4, 0.5)


def test_channels_that_napari_split_into_layers(echo, viewer, check):
    data = noise(2, 12, 14)
    first, _ = viewer.add_image(data, channel_axis=0)
    viewer.layers.selection.active = first
    choose_channels(echo, "All 2 visible")
    check([data])


def test_a_level_and_the_visible_part_of_a_pyramid(echo, viewer, check):
    data = noise(64, 96)
    layer = viewer.add_image([data, data[::4, ::4]], scale=(2, 2), units="nm")
    echo.picker.level.value = 1
    assert check([[data[::4, ::4]]]).spacing == (8, 8)
    assert echo.result.data_to_world((0, 0)) == layer.data_to_world((1.5, 1.5))
    echo.picker.level.value = 0
    layer.data_level, layer.corner_pixels = 1, np.array([[2, 3], [5, 9]])
    echo.visible_part.click()
    check([[data[8:24, 12:40]]])
    assert echo.result.data_to_world((0, 0)) == layer.data_to_world((8, 12))


def test_masks_and_regions_follow_the_image(echo, viewer, check, run_script):
    data, labels = noise(3, 12, 14), noise(3, 12, 14) % 3
    viewer.add_image(data, translate=(0, 100, 0))
    echo.regions.value = viewer.add_labels(labels)
    echo.picker.mask.value = viewer.add_shapes([[[101.5, 2.5], [106.5, 8.5]]])
    echo.picker.extent.value = Extent.PLANES
    expected = np.zeros((12, 14), bool)
    expected[2:7, 3:9] = True
    np.testing.assert_array_equal(check(data[:, None]).valid, expected)
    np.testing.assert_array_equal([pair[1] for pair in run_script(echo)["result"]], labels)
    np.testing.assert_array_equal(echo.tool.source().labels(echo.regions.value), labels)
    with pytest.raises(ValueError, match="made for this image"):
        echo.tool.source().labels(viewer.add_labels(labels[:, 1:]))
    viewer.add_image(data)
    assert echo.tool.source().read().valid is None


def test_pixel_size_from_the_file_the_layer_or_the_user(echo, dock, viewer, tmp_path, qtbot):
    path = tmp_path / "calibrated.tif"
    tifffile.imwrite(path, noise(9, 9), imagej=True, resolution=(4, 2), metadata={"unit": "um"})
    (layer,) = viewer.open(path, plugin="napari")
    assert (echo.tool.source().spacing, echo.tool.source().unit) == ((0.5, 0.25), "µm")
    layer.scale, layer.units = (3, 3), ("nm", "nm")
    assert (echo.tool.source().spacing, echo.tool.source().unit) == ((3, 3), "nm")
    other = dock(Echo)
    for text in ("2 mm", "much"):
        echo.pixel_size.selectAll()
        qtbot.keyClicks(echo.pixel_size, text + "\r")
        assert (other.tool.source().spacing, other.tool.source().unit) == ((2, 2), "mm")
        assert other.pixel_size.text() == "2 mm"
    assert "not a pixel size" in echo.hint.text()


@pytest.mark.parametrize("event", ["cancel", "remove", "new data", "run again"])
def test_interrupted_work_is_never_shown(echo, viewer, finish, qtbot, event):
    layer = viewer.add_image(noise(8, 8))
    echo.gate.clear()
    echo.go.click()
    qtbot.waitUntil(lambda: echo.progress.bar.value() == 50, timeout=60_000)
    if event == "cancel":
        echo.progress.cancel_button.click()
    elif event == "remove":
        viewer.layers.remove(layer)
    elif event == "new data":
        layer.data = noise(9, 9)
    else:
        echo.go.click()
    echo.gate.set()
    finish(echo)
    assert len(echo.shown) == (event == "run again")


def test_a_problem_in_the_work_lands_in_the_hint_as_plain_text(echo, finish):
    def work(progress):
        raise ValueError("<b>Do this.</b> (In Python, pass channel_axis.)")

    echo.tool.run(work, print)
    finish(echo)
    assert echo.hint.text() == "<b>Do this.</b>"
    assert echo.hint.textFormat().name == "PlainText"


def test_compiling_is_announced(echo, finish, qtbot):
    import numba

    def work(progress):
        numba.njit(lambda: 1)()
        echo.gate.wait()

    echo.gate.clear()
    echo.tool.run(work, echo.shown.append)
    try:
        qtbot.waitUntil(lambda: "compiling" in echo.progress.bar.text(), timeout=60_000)
    finally:
        echo.gate.set()


def test_python_may_exit_with_widgets_open():
    code = """
import napari
viewer = napari.Viewer()
for name in ("Segment", "Shapes", "Measure"):
    viewer.window.add_plugin_dock_widget("napari-texture", name)
from qtpy.QtWidgets import QApplication
QApplication.processEvents()
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (run.returncode, "has been deleted" in run.stderr) == (0, False), run.stderr
