import numpy as np
import pandas as pd
import pytest

import napari_texture as nt
from napari_texture import samples
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.segment.widget import SegmentWidget
from napari_texture.plugin.sieve_widget import SieveWidget
from napari_texture.plugin.source import Extent

SPECIMEN = np.hstack([samples.texture("brick")[:128, :96], samples.texture("grass")[:128, :96]])
FRAMED = np.pad(SPECIMEN, 8)
FRAME = np.pad(np.zeros(SPECIMEN.shape, bool), 8, constant_values=True)


@pytest.fixture
def widget(viewer, dock, finish):
    viewer.add_image(FRAMED, name="a")
    finish(widget := dock(MeasureWidget))
    widget.kind.value = "classes"
    return widget


@pytest.fixture
def area(widget, finish, run_script):
    def measure():
        widget.measure_button.click()
        finish(widget)
        pd.testing.assert_frame_equal(widget.view.table, run_script(widget)["result"])
        return widget.view.table["area (px²)"].item()

    return measure


def test_a_frame_is_shown_and_left_out_until_the_user_says_otherwise(viewer, widget, area):
    layer = viewer.layers["a left out"]
    np.testing.assert_array_equal(layer.data, FRAME)
    assert (widget.left_out.text(), widget.left_out.isChecked()) == ("Leave out the frame", True)
    assert area() == SPECIMEN.size
    layer.data_setitem(np.nonzero(np.eye(20)), 1)
    assert widget.view.isHidden()
    assert area() == SPECIMEN.size - 12
    widget.left_out.click()
    assert widget.view.isHidden()
    assert not layer.visible
    assert area() == FRAMED.size
    widget.left_out.click()
    assert area() == SPECIMEN.size - 12
    viewer.layers.remove(layer)
    assert not widget.left_out.isChecked()
    assert area() == FRAMED.size


def test_an_image_that_is_all_specimen_gets_no_layer(viewer, widget, finish):
    viewer.add_image(SPECIMEN, name="b")
    finish(widget)
    assert "b left out" not in viewer.layers
    assert widget.left_out.isHidden()


def test_new_pixels_are_searched_again(viewer, widget, area):
    viewer.layers["a"].data = SPECIMEN
    assert area() == SPECIMEN.size
    assert "a left out" not in viewer.layers


def test_a_stacks_frame_is_left_out_of_every_plane(viewer, widget, finish):
    viewer.add_image(np.stack([FRAMED] * 3))
    widget.picker.extent.value = Extent.PLANES
    np.testing.assert_array_equal(widget.tool.source().mask, [~FRAME] * 3)


def test_the_segmentation_follows_what_is_left_out(viewer, widget, dock, finish):
    finish(segment := dock(SegmentWidget))
    strokes = segment.classes.strokes.value
    strokes.paint((60, 50), 1)
    strokes.paint((60, 150), 2)
    finish(segment)
    result = viewer.layers["a segmentation"]
    np.testing.assert_array_equal(result.data, nt.segment(FRAMED, strokes.data, mask=~FRAME))
    viewer.layers["a left out"].paint((30, 30), 1)
    finish(segment)
    assert result.data[30, 30] == 0
    segment.left_out.click()
    finish(segment)
    assert result.data.all()


def test_the_sieve_leaves_nothing_out(widget, dock):
    sieve = dock(SieveWidget)
    assert sieve.tool.source().read().valid is None
    assert sieve.left_out.isHidden()
