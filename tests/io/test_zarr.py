from pathlib import Path

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from napari_texture._core.units import PixelSize
from napari_texture.io import ImageFile, list_label_images, open_image, read_record, write_labels
from tests.io.material import add_zarr_labels, save_zarr

RNG = np.random.default_rng(0)
MOVIE = RNG.integers(256, size=(3, 2, 20, 24), dtype=np.uint8)
RECORD = {"source": "a", "settings": {}, "classes": {1: "pore"}}


def test_labels_lie_on_their_image_in_space_and_time(tmp_path):
    save_zarr(tmp_path / "a.zarr", MOVIE, "tcyx", [2, 1, 0.5, 0.5], [10, 0, 100, -7], ["a", "b"])
    image = open_image(tmp_path / "a.zarr")
    assert (image.time_step, image.channel_names) == (120, ("a", "b"))
    write_labels(tmp_path / "out.zarr", MOVIE[:, 0], image, RECORD)
    (written,) = zarr.open_group(tmp_path / "out.zarr").attrs["ome"]["multiscales"]
    assert written["axes"][0] == {"name": "t", "type": "time", "unit": "second"}
    assert written["datasets"][0]["coordinateTransformations"] == [
        {"type": "scale", "scale": [120, 0.5, 0.5]},
        {"type": "translation", "translation": [600, 100, -7]},
    ]


def test_a_typed_pixel_size_moves_the_origin_with_it(tmp_path):
    save_zarr(tmp_path / "a.zarr", MOVIE[0, 0], "yx", [0.5, 0.5], [100, 0])
    typed = open_image(tmp_path / "a.zarr").with_pixel_size(PixelSize.parse("500nm"))
    assert typed.origin == {"Y": 100_000}


def test_axes_that_the_specification_lacks_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Write TIFF"):
        write_labels(tmp_path / "a.zarr", MOVIE, ImageFile(Path(), MOVIE, "RQYX"), RECORD)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", [2, 3])
def test_another_programs_labels_have_their_names_and_colours(tmp_path, version):
    save_zarr(tmp_path / "a.zarr", MOVIE[0, 0], "yx", [1, 1], version=version)
    assert list_label_images(tmp_path / "a.zarr") == []
    add_zarr_labels(tmp_path / "a.zarr", "cells", MOVIE[0, 0] % 3, version)
    (path,) = list_label_images(tmp_path / "a.zarr")
    file = open_image(path)
    assert (file.is_labels, file.classes) == (True, {1: "nucleus", 2: "cytoplasm"})
    assert (file.class_colours, read_record(path)) == ({1: "#ff0010"}, {})


@pytest.mark.parametrize(
    ("shape", "names", "axes", "n_channels", "rgb"),
    [
        ((20, 24), None, "YX", 1, False),
        ((5, 20, 24), None, "ZYX", 1, False),
        ((1, 1, 5, 20, 24), None, "ZYX", 1, False),
        ((20, 24, 2), None, "YX", 2, False),
        ((20, 24, 4), None, "YX", 4, False),
        ((5, 64, 64, 3), None, "ZYX", 3, True),
        ((5, 3, 20, 24), ["time", "c", "y", "x"], "TYX", 3, False),
    ],
)
def test_a_plain_array(tmp_path, shape, names, axes, n_channels, rgb):
    data = RNG.integers(256, size=shape, dtype=np.uint8)
    zarr.create_array(tmp_path / "a.zarr", data=data, dimension_names=names)
    file = open_image(tmp_path / "a.zarr")
    assert (file.axes, file.n_channels, file.rgb) == (axes, n_channels, rgb)


def test_a_plain_arrays_fourth_channel_is_alpha_only_if_constant_throughout(tmp_path):
    array = zarr.create_array(tmp_path / "a", data=np.ones((20, 24, 4)), chunks=(8, 8, 4))
    assert_array_equal(open_image(tmp_path / "a").read().channels, np.ones((3, 20, 24)))
    array[-1, -1, -1] = 0
    assert open_image(tmp_path / "a").n_channels == 4


def test_a_plain_array_of_doubtful_axes_is_refused(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=MOVIE)
    with pytest.raises(ValueError, match="Name its dimensions"):
        open_image(tmp_path / "a.zarr")
