"""A file gives the widgets what it gives Python, whichever reader opened it."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from napari._qt.dialogs.qt_reader_dialog import QtReaderDialog
from napari.layers import Image, Labels

import napari_texture as nt
from napari_texture import batch, io, samples
from napari_texture.plugin import layers
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.segment.widget import SegmentWidget, Way
from napari_texture.plugin.sieve_widget import SieveWidget
from napari_texture.plugin.source import Extent

RANDOM = np.random.default_rng(0)
GREY, COLOUR = (RANDOM.integers(255, size=(40, 50, *n), dtype=np.uint8) for n in ((), (3,)))
DYES = RANDOM.integers(4000, size=(5, 4, 40, 50), dtype=np.uint16)
NAMES = ["DAPI", "GFP", "RFP", "Cy5"]
TWO = np.hstack([samples.texture("brick")[:128, :96], samples.texture("grass")[:128, :96]])
TRUTH = np.repeat([[1] * 96 + [2] * 96], 128, axis=0).astype(np.uint8)
STROKES = TRUTH * (np.arange(192) % 96 // 6 == 7)
each_reader = pytest.mark.parametrize("reader", ["napari", "napari-texture"])


def tiff(data, **how):
    return lambda path: tifffile.imwrite(path, data, **how)


def picture(mode):
    return lambda path: PIL.Image.fromarray(COLOUR).convert(mode).save(path)


FILES = {
    "grey.png": picture("L"),
    "grey-alpha.png": picture("LA"),
    "rgba.png": picture("RGBA"),
    "palette.png": picture("P"),
    "palette.tif": picture("P"),
    "cmyk.tif": picture("CMYK"),
    "cmyk.jpg": picture("CMYK"),
    "min-is-white.tif": tiff(GREY, photometric="miniswhite"),
    "planar.tif": tiff(np.moveaxis(COLOUR, -1, 0), photometric="rgb", planarconfig="separate"),
    "three.tif": tiff(DYES[0, :3], imagej=True, metadata={"axes": "CYX", "mode": "composite"}),
    "four.ome.tif": tiff(DYES[0], metadata={"axes": "CYX", "Channel": {"Name": NAMES}}),
    "four-last.tif": tiff(
        np.moveaxis(DYES[0], 0, -1), photometric="minisblack", planarconfig="contig"
    ),
    "zcyx.tif": tiff(
        DYES, imagej=True, resolution=(4, 4), metadata={"axes": "ZCYX", "unit": "um", "spacing": 2}
    ),
}


def assert_same(image, expected):
    np.testing.assert_array_equal(image.channels, expected.channels)
    for name in ("rgb", "channel_names", "pixel_size"):
        assert getattr(image, name) == getattr(expected, name)


@each_reader
def test_every_kind_of_file_is_read_as_in_python(viewer, dock, finish, tmp_path, reader):
    widget = dock(MeasureWidget)
    for name, write in FILES.items():
        write(path := tmp_path / name)
        viewer.layers.clear()
        viewer.open(path, plugin=reader)
        finish(widget)
        if name == "zcyx.tif":
            widget.picker.extent.value = Extent.VOLUME
        assert_same(widget.tool.source().read(), io.open_image(path).read())


@each_reader
def test_one_channel_of_a_volume_is_chosen_by_name(viewer, dock, tmp_path, reader, run_script):
    metadata = {"axes": "ZCYX", "Channel": {"Name": NAMES}}
    tifffile.imwrite(tmp_path / "a.ome.tif", DYES, metadata=metadata)
    viewer.open(tmp_path / "a.ome.tif", plugin=reader)
    widget = dock(SieveWidget)
    widget.tool.source()
    channels = widget.picker.channels
    assert list(channels.entries.values()) == ["All 4 channels", *NAMES]
    channels.value, widget.picker.extent.value = list(channels.entries)[2], Extent.VOLUME
    expected = nt.prepare(DYES[np.newaxis, :, 1], channel_axis=0, channel_names=["GFP"])
    assert_same(widget.tool.source().read(), expected)
    widget.tool.set_script(widget.tool.source(), "result = image")
    assert_same(run_script(widget)["result"], expected)


@each_reader
def test_tables_have_the_files_time(viewer, dock, finish, tmp_path, reader):
    metadata = {"axes": "TYX", "finterval": 30, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", DYES[:3, 0], imagej=True, resolution=(2, 2), metadata=metadata
    )
    viewer.open(tmp_path / "a.tif", plugin=reader)
    widget = dock(MeasureWidget)
    widget.kind.value, widget.picker.extent.value = "classes", Extent.PLANES
    widget.measure_button.click()
    finish(widget)
    table = widget.view.table[["T", "time (s)", "area (µm²)"]]
    assert table.to_numpy().tolist() == [[0, 0, 500], [1, 30, 500], [2, 60, 500]]


@pytest.mark.parametrize("name", ["grey.png", "four.ome.tif", "zcyx.tif"])
def test_pixels_that_napari_shows_rightly_stay_as_they_are(viewer, dock, tmp_path, name):
    FILES[name](tmp_path / name)
    (layer,) = viewer.open(tmp_path / name, plugin="napari")
    data = layer.data
    dock(SieveWidget).tool.source()
    assert layer.data is data


def test_pixels_that_the_user_changed_are_left_alone(viewer, dock, tmp_path):
    FILES["min-is-white.tif"](tmp_path / "a.tif")
    (layer,) = viewer.open(tmp_path / "a.tif", plugin="napari")
    layer.data = changed = layer.data // 2
    np.testing.assert_array_equal(dock(SieveWidget).tool.source().read().grey, changed)


@each_reader
def test_a_label_file_opens_with_its_names_and_colours_on_its_image(
    viewer, dock, finish, tmp_path, reader
):
    metadata = {"unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", TWO, imagej=True, resolution=(2, 2), metadata=metadata)
    record = {"source": "a.tif", "settings": {}, "classes": {1: "brick", 2: "grass"}}
    record["colours"] = {1: "#ff0000", 2: "#0000ff"}
    io.write_labels(tmp_path / "b.tif", TRUTH, io.open_image(tmp_path / "a.tif"), record)
    widget = dock(MeasureWidget)
    (image,) = viewer.open(tmp_path / "a.tif", plugin="napari")
    viewer.open(tmp_path / "b.tif", plugin=reader)
    finish(widget)
    labels = viewer.layers["b"]
    assert isinstance(labels, Labels)
    np.testing.assert_array_equal(labels.data, TRUTH)
    assert layers.class_names(labels) == {1: "brick", 2: "grass"}
    np.testing.assert_array_equal(labels.get_color(2), [0, 0, 1, 1])
    assert labels.data_to_world((5, 9)) == image.data_to_world((5, 9))
    assert (widget.layer, widget.regions.value) == (image, labels)


def test_an_image_that_napari_takes_for_labels_is_explained(viewer, dock, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(np.uint32))
    widget = dock(SieveWidget)
    viewer.open(tmp_path / "a.tif", plugin="napari")
    assert "Texture reader" in widget.hint.text()
    viewer.open(tmp_path / "a.tif", plugin="napari-texture")
    np.testing.assert_array_equal(widget.tool.source().read().grey, GREY)


@pytest.mark.parametrize("what", ["png", "32-bit", "stack", "folder"])
def test_the_reader_that_napari_proposes_opens_what_is_dropped(viewer, tmp_path, monkeypatch, what):
    (folder := tmp_path / "images").mkdir()
    files = [folder / "a.png", folder / "b.png"]
    for path in files:
        PIL.Image.fromarray(GREY).save(path)
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(np.int32))
    paths = {"png": files[:1], "32-bit": [tmp_path / "a.tif"], "stack": files, "folder": [folder]}
    monkeypatch.setattr(QtReaderDialog, "exec", lambda _: True)  # the user just presses OK
    viewer.window._qt_viewer._qt_open(list(map(str, paths[what])), stack=what == "stack")
    (layer,) = viewer.layers
    assert isinstance(layer, Image)
    assert layer.source.reader_plugin == "napari-texture"
    np.testing.assert_array_equal(layer.data, [GREY] * 2 if what in ("stack", "folder") else GREY)


def test_a_file_of_several_images_is_refused_without_naming_an_option(viewer, tmp_path):
    for pixels in (GREY, GREY.T):
        tifffile.imwrite(tmp_path / "a.tif", pixels, append=True)
    with pytest.raises(ValueError, match=r"Save each as its own file\.$"):
        viewer.open(tmp_path / "a.tif", plugin="napari-texture")


def test_a_damaged_file_is_named(viewer, tmp_path):
    (tmp_path / "a.tif").write_text("notes")
    with pytest.raises(ValueError, match=r"a\.tif: It is not"):
        viewer.open(tmp_path / "a.tif", plugin="napari-texture")


@each_reader
def test_channels_are_matched_by_name_here_and_in_folders(viewer, dock, finish, tmp_path, reader):
    both = np.stack([np.where(label == TRUTH, 160, 40) + TWO // 8 for label in (1, 2)]).astype("u1")
    for name, order in {"a": [0, 1], "swapped": [1, 0], "other": [0, 2]}.items():
        metadata = {"axes": "CYX", "Channel": {"Name": [NAMES[k] for k in order]}}
        tifffile.imwrite(
            tmp_path / f"{name}.ome.tif", both[np.minimum(order, 1)], metadata=metadata
        )
    viewer.open(tmp_path / "a.ome.tif", plugin=reader)
    finish(widget := dock(SegmentWidget))
    widget.classes.strokes.value.data[...] = STROKES
    widget.to_library_button.click()
    finish(widget)

    viewer.layers.clear()
    widget.way.value = Way.LIBRARY
    viewer.open(tmp_path / "swapped.ome.tif", plugin=reader)
    finish(widget)
    shown = widget.tool.find("segmentation").data.squeeze()
    assert np.mean(shown == TRUTH) > 0.95
    library = widget.workspace.library.library
    report = batch.segment_files(tmp_path / "swapped.ome.tif", tmp_path / "out", library=library)
    np.testing.assert_array_equal(tifffile.imread(*report.outputs.values()), shown)

    viewer.layers.clear()
    viewer.open(tmp_path / "other.ome.tif", plugin=reader)
    finish(widget)
    assert "GFP" in widget.hint.text()
    assert widget.tool.find("segmentation") is None


def test_layers_as_channels_are_named_by_what_tells_them_apart(viewer, dock):
    widget = dock(SieveWidget)
    for names, expected in [(["a_DAPI", "a_GFP [1]"], ("DAPI", "GFP")), (["a", "a [1]"], None)]:
        viewer.layers.clear()
        viewer.add_image(DYES[0, :2], channel_axis=0, name=names)
        widget.picker.channels.value = list(widget.picker.channels.entries)[1]
        assert widget.tool.source().read().channel_names == expected
