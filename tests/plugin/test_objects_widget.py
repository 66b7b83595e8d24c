from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import napari_texture as nt
from benchmarks import object_scenes as scenes
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.source import Extent

ROWS, COLUMNS = np.indices((80, 200))
MASK = np.any([np.hypot(ROWS - 40, COLUMNS - x) < r for x, r in ((30, 8), (80, 16), (108, 16))], 0)
IMAGE = ndimage.gaussian_filter(1.0 * MASK, 1)
PLACE = {"scale": (0.5, 0.5), "units": "um"}


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(IMAGE, name="a", **PLACE)
    return dock(MeasureWidget)


@pytest.fixture
def press(widget, finish):
    def click(button):
        button.click()
        finish(widget)

    return click


@pytest.fixture
def drag(widget, viewer, finish):
    def along(*pixels):
        pen, event = viewer.layers.selection.active, SimpleNamespace(button=1, type="mouse_press")
        steps = pen.mouse_drag_callbacks[-1](pen, event)
        for pixel in pixels:
            event.position = widget.layer.data_to_world(pixel)
            next(steps)
            event.type = "mouse_move"
        event.type = "mouse_release"
        next(steps, None)
        finish(widget)

    return along


def diameters(widget):
    table = widget.tool.found.value.tables["Objects"]
    return np.sort(table.filter(like="equivalent_diameter").iloc[:, 0])


def test_objects_are_rejected_merged_split_and_brought_back(
    widget, viewer, press, drag, run_script
):
    page = widget.objects
    press(widget.measure_button)
    assert_allclose(diameters(widget), [8, 16, 16], 0.04)
    press(page.edits["reject"])
    drag((40, 30))
    press(page.edits["merge"])
    drag((40, 80), (40, 108))
    assert_allclose(diameters(widget), [22.3], 0.04)
    press(page.edits["split"])
    drag((40, 55), (40, 130))
    assert_allclose(diameters(widget), [15.8, 15.8], 0.04)
    for name in widget.shown.selection.entries:
        widget.shown.value = name
        pd.testing.assert_frame_equal(run_script(widget)["result"], widget.view.table)

    widget.of.value = "dark"
    press(widget.measure_button)
    widget.of.value = "bright"
    press(widget.measure_button)
    for count in (1, 2, 3):
        press(page.undo)
        assert len(diameters(widget)) == count
    assert not page.undo.isEnabled()
    press(page.edits["split"])
    assert "pen" not in viewer.layers


def test_a_band_filters_at_once_and_a_row_leads_to_its_object(widget, viewer, press, finish):
    press(widget.measure_button)
    widget.objects.bands["equivalent_diameter"].lines[1].setValue(10)
    finish(widget)
    assert widget.tool.options.limits == {"equivalent_diameter": (None, 10)}
    assert np.count_nonzero(np.unique(viewer.layers["a objects"].data)) == 1
    widget.shown.value = "Objects"
    widget.view.clicked.emit(widget.view.model().index(0, 0))
    assert_allclose(getattr(viewer, "scene", viewer).camera.center[-2:], (20, 15), atol=0.1)


def test_a_typed_limit_stays_with_its_image(widget, viewer, press, finish):
    press(widget.measure_button)
    assert widget.view.model().index(1, 0).data() == "number per area (1/mm²)"
    field = widget.objects.ranges["equivalent_diameter"].low
    field.setText("10")
    field.editingFinished.emit()
    finish(widget)
    assert len(diameters(widget)) == 2
    viewer.add_image(IMAGE)
    finish(widget)
    field.editingFinished.emit()
    assert widget.tool.options is None
    assert widget.hint.text() == widget.first_hint


def test_an_edit_stays_on_its_plane(widget, viewer, press, drag):
    viewer.add_image(np.stack([IMAGE] * 2))
    widget.picker.extent.value = Extent.PLANES
    press(widget.measure_button)
    press(widget.objects.edits["reject"])
    drag((1, 40, 30))
    assert widget.tool.found.value.tables["By image"]["count"].tolist() == [3, 2]


def test_kept_options_come_back(widget, press):
    edits = [nt.Edit("merge", [(40, 80), (40, 108)])]
    widget.workspace.objects.set(widget.layer, nt.ObjectOptions("bright", edits=edits))
    press(widget.measure_button)
    assert len(diameters(widget)) == 2


def test_a_line_along_the_scale_bar_sets_the_pixel_size(widget, press, drag, replies):
    for answer, size in (("ten", "0.5 µm"), ("200 nm", "2 nm")):
        replies.append(answer)
        press(widget.scale_bar)
        drag((70, 20), (60, 50), (70, 120))
        assert widget.pixel_size.text() == size


def test_grains_have_their_test_lines_and_lamellae_their_map(widget, viewer, press):
    lines = scenes.grains(IMAGE.shape, 20)[1]
    widget.regions.value = viewer.add_labels(1 + lines, **PLACE)
    widget.kind.value = "grains"
    press(widget.measure_button)
    value = widget.view.table.set_index("statistic")["value"]
    assert f"G = {value['g_intercept']:.1f}" in widget.hint.text()
    assert len(viewer.layers["a intercepts"].data) == value["intersections"] > 0

    widget.regions.value = viewer.add_labels(1 + (COLUMNS % 10 < 4), **PLACE)
    widget.kind.value = "lamellae"
    press(widget.measure_button)
    assert "5 µm apart" in widget.hint.text()
    assert viewer.layers["a thickness"].data[40, 101] == pytest.approx(2)
    assert not viewer.layers["a test lines"].visible


def test_a_scratch_is_plotted_against_time(widget, viewer, press):
    labels = 1 + (np.abs(COLUMNS - 99.5) < np.array([40, 30, 20])[:, np.newaxis, np.newaxis])
    place = {"scale": (7200, 1, 1), "units": ("s", "um", "um"), "axis_labels": tuple("TYX")}
    viewer.add_image(1.0 * labels, **place)
    widget.regions.value = viewer.add_labels(labels, **place)
    widget.picker.extent.value, widget.kind.value = Extent.PLANES, "classes"
    press(widget.measure_button)
    assert "closes by 12.5% an hour" in widget.hint.text()
    curve = widget.plots.getItem(0, 0).listDataItems()[-1]
    assert_allclose(curve.getData(), [[0, 2, 4], [0, 25, 50]])
