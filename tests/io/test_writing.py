from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

from napari_texture._core.units import PixelSize
from napari_texture.batch import ImageFile, open_image
from napari_texture.io.writing import write_labels

RECORD = {"source": "a", "settings": {}, "classes": {1: '<砂 & "grit">', 2: "it's\n\\"}}


@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
@pytest.mark.parametrize("container", [np.asarray, zarr.array])
@pytest.mark.parametrize(
    ("axes", "shape", "unit"),
    [
        ("YX", (530, 2100), "Å"),
        ("YX", (1, 3), "inch"),
        ("ZYX", (3, 5, 4), "nm"),
        ("TZYX", (2, 3, 5, 4), "µm"),
        ("RYX", (2, 5, 4), "mm"),
    ],
)
def test_labels_come_back_with_axes_size_and_names(tmp_path, name, container, axes, shape, unit):
    labels = np.random.default_rng(0).integers(3, size=shape, dtype=np.uint8)
    size = PixelSize({a: s for a, s in {"Z": 3, "Y": 0.25, "X": 0.5}.items() if a in axes}, unit)
    write_labels(tmp_path / name, container(labels), ImageFile(Path(), labels, axes, size), RECORD)
    file = open_image(tmp_path / name)
    assert_array_equal(file.read().grey, labels, strict=True)
    assert (file.axes, file.pixel_size, file.classes) == (axes, size, RECORD["classes"])


@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
def test_labels_keep_the_time_step_their_colours_and_any_typed_size(tmp_path, name):
    stored = np.random.default_rng(0).integers(3, size=(2, 3, 5, 4), dtype=np.uint8)
    size = PixelSize({"Y": 25400 / 300, "X": 25400 / 300}, "µm")
    like = ImageFile(Path(), stored, "RTYX", size, time_step=0.5)
    write_labels(tmp_path / name, like.read().grey, like, RECORD | {"colours": {1: "#102030"}})
    file = open_image(tmp_path / name)
    assert (file.axes, file.time_step, file.is_labels) == ("TRYX", 0.5, True)
    assert file.spacing == pytest.approx(like.spacing)
    assert file.class_colours == {1: "#102030"}
    assert_array_equal(file.read().grey, stored.swapaxes(0, 1))


def test_a_large_tiff_is_tiled_and_turned_like_its_photograph(tmp_path):
    labels = zarr.ones((600, 700), dtype=np.uint8)
    write_labels(tmp_path / "a.tif", labels, ImageFile(Path(), labels, "YX", orientation=6), RECORD)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.pages.first.is_tiled
        assert tiff.pages.first.tags["Orientation"].value == 6


def test_a_large_zarr_has_coarser_levels(tmp_path):
    labels = np.random.default_rng(0).integers(3, size=(9, 4200), dtype=np.uint8)
    write_labels(tmp_path / "a.zarr", labels, ImageFile(Path(), labels, "YX"), RECORD)
    assert_array_equal(zarr.open_group(tmp_path / "a.zarr")["2"], labels[::4, ::4])
