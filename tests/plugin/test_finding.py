"""Find similar and Find defects show what their functions give, and follow the brush."""

import threading
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtCore import Qt

import napari_texture as nt
from napari_texture.detection import map_series
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.segment import search
from napari_texture.plugin.segment.finder import PAINTED
from napari_texture.plugin.segment.widget import SegmentWidget
from napari_texture.plugin.source import Extent
from tests.batch.material import flawed, pair

IMAGE, TRUTH = pair()
CLASSES, SIMILAR, DEFECTS = range(3)


@pytest.fixture
def widget(dock):
    return dock(SegmentWidget)


@pytest.fixture
def do(widget, finish):
    def act(action=lambda: None, *arguments):
        action(*arguments)
        finish(widget)
        return widget.hint.text()

    return act


@pytest.fixture
def turn(widget, do, qtbot):
    def click(tab):
        place = widget.tabs.tabRect(tab).center()
        return do(lambda: qtbot.mouseClick(widget.tabs, Qt.MouseButton.LeftButton, pos=place))

    return click


def paint(widget, column, *plane):
    layer = widget.viewer.layers.selection.active
    assert layer.mode == "paint"
    with layer.block_history():
        for row in range(30, 100):
            layer.paint((*plane, row, column + row // 4 - 16), layer.selected_label)


@pytest.fixture
def strokes(widget, viewer, do, turn):
    """One stroke on the gravel, in Find similar."""
    do(lambda: viewer.add_image(IMAGE, name="a"))
    assert "Paint a stroke" in turn(SIMILAR)
    do(paint, widget, 95)
    return widget.classes.strokes.value


@pytest.fixture
def gate(monkeypatch):
    """Hold every search, as a large image would, until this is set."""
    gate, answer = threading.Event(), search.Mapper.answer

    def held(self, asked, progress, **options):
        while not gate.wait(0.005):
            progress(0.5)
        yield from answer(self, asked, progress, **options)

    monkeypatch.setattr(search.Mapper, "answer", held)
    yield gate
    gate.set()


def names(viewer, *, visible=False):
    return [layer.name for layer in viewer.layers if layer.visible or not visible]


def test_one_stroke_gives_a_map_and_a_class(widget, viewer, strokes, run_script):
    expected = nt.similarity_map(IMAGE, strokes.data)
    assert names(viewer) == ["a", "a similarity", "a similar", "a strokes"]
    assert viewer.layers.selection.active is strokes
    assert_array_equal(viewer.layers["a similarity"].data, expected)
    assert_array_equal(viewer.layers["a similar"].data, expected >= 0.5)
    assert f"{100 * np.mean(expected >= 0.5):.3g}% of the image" in widget.hint.text()
    assert_array_equal(run_script(widget)["result"], expected >= 0.5)


def test_the_threshold_needs_no_new_map(widget, viewer, strokes, do, run_script, monkeypatch):
    page, scores = widget.similar, viewer.layers["a similarity"].data
    monkeypatch.delattr(search.Mapper, "answer")
    page.result.value, page.min_pixels.value = False, 3
    for value in (0.4, 0.3, 0.2):  # a drag
        page.threshold.value = value
    expected = nt.label_similar(scores, 0.2, min_pixels=3)
    assert f"in {expected.max()} object" in do()
    assert_array_equal(viewer.layers["a similar"].data, expected)
    assert_array_equal(run_script(widget)["result"], expected)


def test_a_click_beside_the_handle_moves_the_threshold(widget, qtbot):
    slider = widget.defects.threshold.slider
    qtbot.mouseClick(slider, Qt.MouseButton.LeftButton, pos=slider.rect().center())
    assert widget.defects.finder.threshold.value >= 1.05


def test_the_map_follows_the_class_and_undo(widget, viewer, strokes, do, monkeypatch):
    first = viewer.layers["a similarity"].data
    monkeypatch.delattr(search, "pixel_features")  # they are kept
    assert "“Class 2”" in do(widget.table.picked.emit, 2)
    assert names(viewer) == ["a", "a strokes"]
    do(paint, widget, 25)
    assert_array_equal(
        viewer.layers["a similarity"].data, nt.similarity_map(IMAGE, strokes.data == 2)
    )
    assert set(np.unique(viewer.layers["a similar"].data)) == {0, 2}
    do(strokes.undo)
    assert names(viewer) == ["a", "a strokes"]
    assert not widget.copy_button.isEnabled()
    do(widget.table.picked.emit, 1)
    assert_array_equal(viewer.layers["a similarity"].data, first)


def test_a_cancelled_search_leaves_no_old_result(widget, viewer, strokes, do, gate, qtbot):
    paint(widget, 80)
    qtbot.waitUntil(lambda: bool(widget.tool.runner.jobs))
    assert do(widget.progress.cancel_button.click) == "Cancelled."
    assert names(viewer) == ["a", "a strokes"]
    gate.set()
    do(widget.similar.find_button.click)
    assert_array_equal(viewer.layers["a similarity"].data, nt.similarity_map(IMAGE, strokes.data))


def test_a_search_of_a_removed_image_shows_nothing(widget, viewer, do, turn, gate, qtbot):
    turn(DEFECTS)
    image = viewer.add_image(flawed()[0])
    qtbot.waitUntil(lambda: bool(widget.tool.runner.jobs))
    viewer.layers.remove(image)
    do(gate.set)
    assert not len(viewer.layers)


def test_each_tab_shows_its_own_layers_and_script(widget, viewer, strokes, do, turn, run_script):
    do(widget.table.picked.emit, 2)
    do(paint, widget, 25)
    painted = strokes.data.copy()
    turn(CLASSES)
    turn(DEFECTS)
    assert names(viewer, visible=True) == ["a", "a anomaly", "a defects"]
    turn(SIMILAR)
    assert names(viewer, visible=True) == ["a", "a similarity", "a similar", "a strokes"]
    assert_array_equal(run_script(widget)["result"], viewer.layers["a similar"].data)
    turn(CLASSES)
    assert names(viewer, visible=True) == ["a", "a segmentation", "a strokes"]
    assert_array_equal(run_script(widget)["result"], nt.segment(IMAGE, painted))
    assert_array_equal(strokes.data, painted)


def test_a_click_paints_a_shape_around_other_strokes(widget, viewer, do, turn):
    rows, columns = np.indices((128, 128))
    distance = np.hypot(rows - 40, columns - 60)
    image = np.where(distance < 6, 250, np.where(distance < 14, 120, 100)).astype(np.uint8)
    do(lambda: viewer.add_image(image, name="a", scale=(2, 2), translate=(5, 9)))
    turn(SIMILAR)
    strokes = widget.classes.strokes.value
    strokes.data[40, 50] = 2
    do(widget.similar.shape_button.click)
    click = partial(widget.tool.shapes.click, np.array([40.2, 59.9]))
    do(click)
    assert_array_equal(strokes.data == 1, distance < 6)
    assert "a similar" in names(viewer)
    do(click)
    assert_array_equal(strokes.data > 0, distance < 14)
    assert strokes.data[40, 50] == 2
    assert "no larger shape" in do(click)
    do(widget.similar.shape_button.click)
    assert viewer.layers.selection.active is strokes
    do(strokes.undo)
    assert_array_equal(strokes.data == 1, distance < 6)


def test_the_result_starts_a_segmentation(widget, viewer, strokes, do):
    do(setattr, widget.similar.threshold, "value", 0.2)
    painted, found = strokes.data.copy(), viewer.layers["a similar"].data
    do(widget.to_strokes_button.click)
    new = widget.classes.strokes.value
    assert widget.tabs.currentIndex() == CLASSES
    assert widget.classes.names == {1: "Class 1", 2: "not Class 1"}
    assert found[new.data == 1].all()
    assert not found[new.data == 2].any()
    assert_array_equal(viewer.layers["a segmentation"].data, nt.segment(IMAGE, new.data))
    assert strokes in viewer.layers
    assert_array_equal(strokes.data, painted)


def test_defects_by_themselves_by_strokes_and_by_a_library(widget, viewer, do, turn, run_script):
    (image, flaw), page = flawed(), widget.defects
    do(lambda: viewer.add_image(image, name="a"))

    def assert_shows(**sample):
        expected = nt.anomaly_map(image, **sample)
        assert_array_equal(viewer.layers["a anomaly"].data, expected)
        assert_array_equal(viewer.layers["a defects"].data, nt.label_defects(expected))
        assert_array_equal(run_script(widget)["result"], nt.label_defects(expected))

    assert "defect" in turn(DEFECTS)
    assert_shows()
    assert viewer.layers["a defects"].data[flaw].any()
    assert "part that is good" in do(setattr, page.sample, "value", PAINTED)
    assert "a defects" not in names(viewer)
    do(paint, widget, 25)
    assert_shows(good=widget.classes.strokes.value.data)
    do(widget.to_library_button.click)
    do(setattr, page.sample, "value", ("library", "Class 1"))
    assert_shows(library=widget.workspace.library.library, name="Class 1")


def test_measure_takes_the_defects_as_they_are(
    widget, viewer, do, turn, finish, run_script, monkeypatch
):
    do(lambda: viewer.add_image(np.stack([flawed()[0]] * 2), name="a", scale=(1, 0.5, 0.5)))
    turn(DEFECTS)
    measure = MeasureWidget(viewer)
    docked = viewer.window.add_dock_widget(measure)
    monkeypatch.setattr(viewer.window, "add_plugin_dock_widget", lambda *_, **__: (docked, measure))
    widget.defects.measure_button.click()
    finish(measure)
    defects = viewer.layers["a defects"]
    areas = np.concatenate([np.bincount(plane.ravel())[1:] for plane in defects.data]) / 4
    assert len(areas)
    assert_array_equal(measure.view.table.filter(like="area").iloc[:, 0], areas)
    assert sum(map(len, run_script(measure)["result"])) == len(areas)

    measure.tool.change(edits=(nt.Edit("reject", np.argwhere(defects.data)[:1]),))
    finish(measure)
    assert len(measure.view.table) == len(areas) - 1
    assert widget.workspace.objects.get(widget.layer) is None  # which a project would report
    do(setattr, widget.defects.threshold, "value", 0.5)
    assert "has changed" in measure.hint.text()
    assert names(viewer, visible=True) == ["a", "a anomaly", "a defects"]


@pytest.mark.parametrize("extent", [Extent.PLANES, Extent.VOLUME])
def test_stacks_and_volumes(widget, viewer, do, turn, run_script, extent):
    stack = np.stack([pair(shift=3 * n)[0] for n in range(5)])
    do(lambda: viewer.add_image(stack, name="a"))
    widget.picker.extent.value = extent
    turn(SIMILAR)
    do(paint, widget, 95, 1)
    strokes, is_volume = widget.classes.strokes.value.data, extent is Extent.VOLUME
    if is_volume:
        expected = nt.similarity_map(stack, strokes, channel_axis=None)
    else:
        expected = map_series(nt.similarity_map, stack, strokes)
    assert_array_equal(viewer.layers["a similarity"].data, expected)
    assert_array_equal(run_script(widget)["result"], expected >= 0.5)
    turn(DEFECTS)
    assert_array_equal(run_script(widget)["result"], viewer.layers["a defects"].data)


def test_what_is_left_out_is_never_found(widget, viewer, do, turn, run_script):
    image, flaw = flawed()
    do(lambda: viewer.add_image(image, name="a"))
    turn(DEFECTS)
    mask = viewer.add_labels((~flaw).astype(np.uint8))
    do(setattr, widget.picker.mask, "value", mask)
    assert not viewer.layers["a anomaly"].data[flaw].any()
    do(setattr, mask, "data", np.ones_like(mask.data))
    assert viewer.layers["a defects"].data[flaw].any()
    assert_array_equal(run_script(widget)["result"], viewer.layers["a defects"].data)
