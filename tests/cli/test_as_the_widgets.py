"""A file gives the same labels in napari as on the command line."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from napari_texture import Library
from napari_texture.plugin import layers
from napari_texture.plugin.open_library import open_library
from napari_texture.plugin.segment.widget import SegmentWidget, Way
from napari_texture.plugin.source import Extent
from tests.batch.material import pair, save, strokes
from tests.cli.test_commands import run

GREY = pair(shift=70)[0]
FILES = {
    "colour.png": lambda path: iio.imwrite(
        path, np.dstack([GREY, GREY // 2, GREY, GREY * 0 + 255])
    ),
    "one micrometre.tif": lambda path: save(path, GREY * np.uint16(16), 1.0),
    "nanometres.tif": lambda path: save(path, GREY, 500, "nm"),
    "stack.tif": lambda path: save(path, np.stack([GREY, GREY[::-1]]), 0.5),
}


@pytest.mark.parametrize("name", FILES)
def test_segmenting_with_a_library(viewer, dock, finish, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    FILES[name](tmp_path / name)
    library = Library()
    library.add_labels(pair()[0], strokes(), {1: "brick", 2: "gravel"}, spacing=0.5, unit="µm")
    library.save("a.texlib")
    run(f"segment '{name}' --library a.texlib --out labels")

    [image] = viewer.open(tmp_path / name, plugin="napari")
    open_library(viewer).extend(library.examples)
    widget = dock(SegmentWidget)
    if image.ndim == 3:
        widget.picker.extent.value = Extent.PLANES
    widget.way.value = Way.LIBRARY
    finish(widget)
    shown = layers.find(viewer, image, "segmentation").data
    open_library(viewer).library.save("a.texlib")  # or closing the window would ask
    assert_array_equal(tifffile.imread(f"labels/{name[:-4]}.tif"), shown)
