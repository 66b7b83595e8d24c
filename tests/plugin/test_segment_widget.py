import threading

import numpy as np
import pytest
import tifffile
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog
from superqt.utils import WorkerBase

import napari_texture as nt
from napari_texture import samples
from napari_texture.plugin import layers
from napari_texture.plugin.demo import open_demo
from napari_texture.plugin.open_library import open_library
from napari_texture.plugin.segment import tool
from napari_texture.plugin.segment.request import Session
from napari_texture.plugin.segment.widget import SegmentWidget, Way
from napari_texture.plugin.source import Extent
from napari_texture.segmentation import Segmenter

IMAGE = np.hstack([samples.texture("brick")[:128, :96], samples.texture("grass")[:128, :96]])
TRUTH = np.repeat([[1] * 96 + [2] * 96], 128, axis=0)


@pytest.fixture
def widget(viewer, dock, finish):
    viewer.add_image(IMAGE, name="a")
    widget = dock(SegmentWidget)
    finish(widget)
    return widget


@pytest.fixture
def paint(qtbot, finish):
    """Click a class in the table, and draw a stroke down a column."""

    def stroke(widget, label, column, plane=(), wait=True):
        table = widget.table
        place = table.visualItemRect(table.topLevelItem(table.labels.index(label))).center()
        qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
        layer = widget.viewer.layers.selection.active
        assert (layer.mode, layer.selected_label) == ("paint", label)
        with layer.block_history():
            for row in range(30, 100):
                layer.paint((*plane, row, column + row // 4 - 16), layer.selected_label)
        if wait:
            finish(widget)
        return layer

    return stroke


@pytest.fixture
def strokes(widget, paint):
    paint(widget, 1, 45)
    return paint(widget, 2, 145)


@pytest.fixture
def gate(monkeypatch):
    """Hold every final segmentation, as a large image would, until this is set."""
    gate, answer = threading.Event(), Session.answer
    gate.is_reached = threading.Event()

    def held(self, request, progress, **options):
        gate.is_reached.set()
        while not gate.wait(0.005):
            progress(0.5)
        yield from answer(self, request, progress, **options)

    monkeypatch.setattr(Session, "answer", held)
    yield gate
    gate.set()


def result(widget, role="segmentation"):
    return layers.find(widget.viewer, widget.layer, role)


def rename(widget, label, name):
    table = widget.table
    table.topLevelItem(table.labels.index(label)).setText(0, name)


def rows(widget):
    table = widget.table
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [(item.text(0), item.text(1)) for item in items]


def assert_up_to_date(widget, image=IMAGE, **options):
    expected = nt.segment(image, widget.classes.strokes.value.data, **options)
    np.testing.assert_array_equal(result(widget).data, expected)


def test_the_demo_segments_its_sample_unasked(viewer, finish):
    widget = open_demo(viewer)
    finish(widget)
    sample = samples.mosaic()
    assert len(widget.viewer.layers) == 4
    assert np.mean(result(widget).data == sample.truth) > 0.95
    assert [name for name, _ in rows(widget)] == list(sample.names)


def test_two_strokes_give_the_regions(widget, viewer, paint, run_script):
    assert viewer.layers.selection.active.mode == "paint"
    paint(widget, 1, 45)
    assert "another class" in widget.hint.text()
    assert result(widget) is None
    strokes = paint(widget, 2, 145)
    assert_up_to_date(widget)
    assert np.mean(result(widget).data == TRUTH) > 0.9
    assert [layer.name for layer in viewer.layers] == ["a", "a segmentation", "a strokes"]
    assert viewer.layers.selection.active is strokes
    assert rows(widget)[0] == ("Class 1", f"{np.mean(result(widget).data == 1):.1%}")
    np.testing.assert_array_equal(result(widget).get_color(2), strokes.get_color(2))
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)


def test_the_result_follows_undo_redo_and_erasing_with_one_set_of_features(
    widget, strokes, paint, finish, monkeypatch
):
    two_classes = result(widget).data.copy()
    with monkeypatch.context() as patch:
        patch.delattr(Segmenter, "__init__")
        widget.add_button.click()
        paint(widget, 3, 175)
        three_classes = result(widget).data.copy()
        assert 3 in three_classes
        for step, expected in [
            (strokes.undo, two_classes),
            (strokes.redo, three_classes),
            (widget.clear_button.click, two_classes),
            (strokes.undo, three_classes),
            (strokes.undo, two_classes),
            (strokes.undo, 0),
        ]:
            step()
            finish(widget)
            np.testing.assert_array_equal(result(widget).data, expected)


def test_a_newer_stroke_supersedes_the_running_work(widget, strokes, gate, paint, finish, qtbot):
    shown = []
    result(widget).events.data.connect(lambda event: shown.append(event.value))
    for count, column in enumerate((20, 70), 1):
        paint(widget, 1, column, wait=False)
        qtbot.waitUntil(lambda count=count: len(shown) == count, timeout=60_000)
    gate.set()
    finish(widget)
    assert len(shown) == 3  # a coarse result for each stroke, and one final
    assert_up_to_date(widget)


def test_strokes_wait_for_the_features_and_do_not_restart_them(
    viewer, dock, paint, finish, qtbot, monkeypatch
):
    gate, calls, prepare = threading.Event(), [], Segmenter.prepare

    def held(self, progress, **options):
        calls.append(self)
        while not gate.wait(0.005):
            progress(0.5)
        prepare(self, progress, **options)

    monkeypatch.setattr(Segmenter, "prepare", held)
    viewer.add_image(IMAGE)
    widget = dock(SegmentWidget)
    for label, column in [(1, 45), (2, 145), (1, 20)]:
        qtbot.wait(20)
        paint(widget, label, column, wait=False)
    widget.to_library_button.click()
    gate.set()
    finish(widget)
    assert len(calls) == 1
    assert len(open_library(viewer).library) == 2
    assert_up_to_date(widget)


@pytest.mark.parametrize("event", ["cancel", "image", "strokes"])
def test_interruptions_are_harmless(widget, viewer, strokes, gate, paint, finish, qtbot, event):
    layer = result(widget)
    paint(widget, 2, 20, wait=False)
    painted = strokes.data.copy()
    qtbot.waitUntil(gate.is_reached.is_set, timeout=60_000)
    coarse = layer.data
    if event == "cancel":
        widget.progress.cancel_button.click()
    else:
        viewer.layers.remove(widget.layer if event == "image" else strokes)
    gate.set()
    finish(widget)
    assert layer.data is coarse
    np.testing.assert_array_equal(strokes.data, painted)


def test_closing_the_window_in_mid_run(viewer, gate, qtbot):
    widget = open_demo(viewer)
    runner = widget.tool.runner
    qtbot.waitUntil(gate.is_reached.is_set, timeout=300_000)
    widget.viewer.close()
    WorkerBase.await_workers(5000)  # raises unless the work stops by itself
    assert not runner.jobs


def test_without_live_mode_it_waits_for_the_button(widget, viewer, paint, finish, run_script):
    widget.live.value = False
    widget.segment_button.click()
    assert "paint a stroke" in widget.hint.text()
    paint(widget, 1, 45)
    paint(widget, 2, 145)
    assert result(widget) is None
    widget.smoothness.slider.setValue(-2)
    widget.texture_size.slider.setValue(2)
    widget.uncertainty.value = True
    widget.segment_button.click()
    finish(widget)
    assert_up_to_date(widget, smoothness=0.5, texture_size=2)
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)
    doubt = result(widget, "uncertainty").data
    assert doubt[:, 90:102].mean() > doubt[:, 35:55].mean()
    widget.uncertainty.value = False
    assert result(widget, "uncertainty") is None


def test_each_image_keeps_its_strokes(widget, viewer, strokes, paint, finish):
    first = widget.layer
    viewer.add_image(IMAGE[:, ::-1], name="b")
    finish(widget)
    assert len(viewer.layers) == 4
    paint(widget, 1, 145)
    assert paint(widget, 2, 45) is not strokes
    assert_up_to_date(widget, IMAGE[:, ::-1])
    viewer.layers.selection.active = strokes
    finish(widget)
    assert (widget.layer, widget.classes.strokes.value) == (first, strokes)
    viewer.layers.remove(result(widget))
    paint(widget, 1, 20)
    assert_up_to_date(widget)


def test_pixels_changed_in_place_are_noticed_on_a_click(viewer, widget, paint, finish):
    layer = viewer.add_image(IMAGE.copy())
    paint(widget, 1, 45)
    paint(widget, 2, 145)
    layer.data[:, 70:96] = IMAGE[:, 166:]
    widget.segment_button.click()
    finish(widget)
    assert_up_to_date(widget, layer.data)


def test_strokes_that_do_not_fit_and_the_result_itself_are_refused(widget, viewer, strokes, finish):
    for layer, words in [
        (viewer.add_labels(np.ones((5, 5), int)), "made for this image"),
        (result(widget), "Choose another"),
    ]:
        widget.classes.strokes.value = layer
        finish(widget)
        assert words in widget.hint.text()


def test_names_and_strokes_survive_saving(widget, viewer, strokes, finish, tmp_path, monkeypatch):
    name = "<b>=壁</b>"
    rename(widget, 1, name)
    rename(widget, 2, name)
    assert layers.class_names(result(widget)) == {1: name, 2: "Class 2"}
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / "s.tif"), ""))
    widget.save_button.click()
    saved = strokes.data.copy()
    strokes.paint((5, 5), 1)
    rename(widget, 1, "other")
    widget.open_button.click()
    finish(widget)
    np.testing.assert_array_equal(widget.classes.strokes.value.data, saved)
    assert rows(widget)[0][0] == name
    assert strokes in viewer.layers
    assert strokes.data[5, 5] == 1
    assert_up_to_date(widget)

    viewer.add_image(IMAGE[1:])
    widget.open_button.click()
    assert "s.tif is no label image of the shape" in widget.hint.text()


@pytest.mark.parametrize("use", ["none", "undone stroke", "class name"])
def test_opened_strokes_replace_only_an_untouched_layer(
    widget, viewer, finish, tmp_path, monkeypatch, use
):
    first = widget.classes.strokes.value
    if use == "undone stroke":
        first.paint((5, 5), 1)
        first.undo()
    elif use == "class name":
        rename(widget, 1, "brick")
    tifffile.imwrite(tmp_path / "s.tif", TRUTH * (np.arange(192) % 96 == 45))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "s.tif"), ""))
    widget.open_button.click()
    finish(widget)
    assert (first in viewer.layers) == (use != "none")
    assert (widget.classes.strokes.value.name == "a strokes") == (use == "none")
    assert_up_to_date(widget)


def test_the_hint_after_adding_to_the_library_does_not_move_the_classes(widget, strokes, finish):
    def height():
        return max(widget.hint.heightForWidth(narrowest), widget.hint.minimumHeight())

    narrowest = widget.minimumSizeHint().width() - 12  # less the margins
    before = height()
    widget.to_library_button.click()
    finish(widget)
    assert "2 examples" in widget.hint.text()
    assert height() == before


def test_polygons_take_the_picked_class(widget, viewer, finish, run_script):
    polygons = viewer.add_shapes()
    widget.classes.polygons.value = polygons
    for label, left in [(2, 120), (1, 20), (2, 160)]:
        widget.table.picked.emit(label)
        polygons.add_rectangles([[(40, left), (80, left + 20)]])
    finish(widget)
    assert np.unique(result(widget).data).tolist() == [1, 2]
    assert np.mean(result(widget).data == TRUTH) > 0.85
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)


def test_regions_without_strokes_become_strokes_to_correct(widget, strokes, finish, run_script):
    painted = strokes.data.copy()
    widget.way.value = Way.REGIONS
    widget.n_regions.value = 2
    finish(widget)
    regions = result(widget).data.copy()
    np.testing.assert_array_equal(regions, nt.segment(IMAGE, n_regions=2))
    np.testing.assert_array_equal(run_script(widget)["result"], regions)
    assert [name for name, _ in rows(widget)] == ["Region 1", "Region 2"]
    widget.to_strokes_button.click()
    finish(widget)
    thin = widget.classes.strokes.value.data
    np.testing.assert_array_equal(thin[thin > 0], regions[thin > 0])
    np.testing.assert_array_equal(strokes.data, painted)
    assert_up_to_date(widget)


def test_the_papers_method_with_and_without_strokes(widget, paint, finish, run_script):
    widget.way.value = Way.PAPER
    finish(widget)
    expected = nt.segment(IMAGE, n_regions=2, method="paper")
    np.testing.assert_array_equal(result(widget).data, expected)
    paint(widget, 1, 45)
    paint(widget, 2, 145)
    assert_up_to_date(widget, method="paper")
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)


def test_a_library_segments_another_image_and_classes_match_by_name(
    widget, viewer, strokes, paint, finish, run_script
):
    rename(widget, 1, "brick")
    rename(widget, 2, "grass")
    widget.to_library_button.click()
    finish(widget)
    library = open_library(viewer).library
    assert library.classes == ["brick", "grass"]

    other = IMAGE[::-1, ::-1]
    viewer.add_image(other, name="b")
    widget.way.value = Way.LIBRARY
    finish(widget)
    np.testing.assert_array_equal(result(widget).data, nt.segment(other, library=library))

    names = {"index": [7, 4], "name": ["brick", "grass"]}
    widget.classes.strokes.value = viewer.add_labels(np.zeros(other.shape, int), features=names)
    paint(widget, 7, 145)
    assert np.mean(result(widget).data == np.where(TRUTH == 1, 4, 7)) > 0.85
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)


def test_strokes_on_two_planes_segment_a_stack(viewer, dock, paint, finish, run_script):
    stack = np.stack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]])
    viewer.add_image(stack, scale=(10, 1, 1))
    widget = dock(SegmentWidget)
    assert widget.picker.extent.value is Extent.PLANES
    paint(widget, 1, 45, plane=[0])
    paint(widget, 2, 145, plane=[1])
    assert np.mean(result(widget).data == [TRUTH, TRUTH, 3 - TRUTH]) > 0.85
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)
    updates = []
    result(widget).events.data.connect(updates.append)
    viewer.dims.set_point(0, 20)
    finish(widget)
    assert not updates
    widget.uncertainty.value = True
    finish(widget)
    assert result(widget, "uncertainty").data.any(axis=(1, 2)).tolist() == [True] * 3
    widget.picker.extent.value = Extent.VOLUME
    finish(widget)
    assert_up_to_date(widget, stack, spacing=(10, 1, 1))


def test_colour_a_mask_and_nan(viewer, dock, paint):
    colour = np.stack([IMAGE, IMAGE, IMAGE // TRUTH], axis=-1) / 255
    colour[:5] = np.nan
    mask = np.ones(IMAGE.shape, bool)
    mask[-9:] = False
    viewer.add_image(colour, rgb=True)
    widget = dock(SegmentWidget)
    widget.picker.mask.value = viewer.add_labels(mask)
    paint(widget, 1, 45)
    paint(widget, 2, 145)
    assert_up_to_date(widget, colour, channel_axis=-1, mask=mask)
    assert np.flatnonzero(result(widget).data[:, 0]).tolist() == list(range(5, 119))


def test_an_earlier_image_comes_into_sight_but_channels_stay(widget, viewer, strokes, paint):
    viewer.add_image(IMAGE[::-1], name="b")
    paint(widget, 1, 45)
    viewer.add_image(IMAGE, name="channel", blending="additive")
    choice = widget.image
    choice.value = viewer.layers["a"]
    choice.activated.emit(choice.currentIndex())
    names = [layer.name for layer in viewer.layers]
    assert names == ["b", "b strokes", "a", "a segmentation", "a strokes", "channel"]
    assert viewer.layers.selection.active is strokes


def test_no_class_is_marked_until_the_brush_is_in_hand(widget, viewer, strokes, finish):
    widget.to_library_button.click()
    finish(widget)
    viewer.add_image(IMAGE[::-1], name="b")
    widget.way.value = Way.LIBRARY
    finish(widget)
    assert widget.table.currentItem() is None
    assert "click a class and paint" in widget.hint.text()
    widget.classes.pick_brush(2)
    assert widget.table.currentItem().text(0) == "Class 2"


def test_selecting_strokes_uncovers_their_image(widget, viewer, strokes, qtbot):
    granules = widget.tool.show_layer(widget.tool.source(), "granules", Image, IMAGE)
    other = viewer.add_image(IMAGE[::-1], name="b")
    viewer.layers.selection.active = strokes
    qtbot.waitUntil(lambda: viewer.layers[0] is other)
    assert not granules.visible
    assert viewer.layers.selection.active is strokes


def test_refined_strokes_replace_their_earlier_examples(widget, viewer, strokes, paint, finish):
    library = open_library(viewer).library
    by_hand = library.add(IMAGE, "Class 1", mask=TRUTH == 1)
    for column in (20, 70):
        paint(widget, 1, column)
        widget.to_library_button.click()
        finish(widget)
    assert library.classes == ["Class 1", "Class 2"]
    kept, refined = library.examples_of("Class 1")
    assert (kept, len(library)) == (by_hand, 3)
    np.testing.assert_array_equal(refined.crops[0].mask, strokes.data == 1)


def test_a_class_keeps_its_own_smoothness_by_name(widget, viewer, strokes, finish, run_script):
    widget.smoothness.value, widget.class_smoothness.value = 0.5, 8
    rename(widget, 2, "grass")
    finish(widget)
    assert_up_to_date(widget, smoothness={1: 0.5, 2: 4})
    assert "smoothness={1: 0.5, 2: 4.0}" in widget.tool.script.value
    assert rows(widget)[1][1].startswith("smoothness ×8")
    widget.table.picked.emit(1)
    assert widget.class_smoothness.value == 1
    widget.to_library_button.click()
    finish(widget)

    viewer.add_image(IMAGE[::-1], name="b")
    names = {"index": [7, 4], "name": ["Class 1", "grass"]}
    widget.classes.strokes.value = viewer.add_labels(np.zeros(IMAGE.shape, int), features=names)
    widget.way.value = Way.LIBRARY
    finish(widget)
    assert "smoothness={1: 0.5, 2: 4.0}" in widget.tool.script.value
    np.testing.assert_array_equal(run_script(widget)["result"], result(widget).data)


def test_probabilities_are_a_layer_on_request(widget, viewer, strokes, finish):
    widget.probabilities.value = True
    finish(widget)
    expected = Segmenter(IMAGE).segment(strokes.data).probabilities
    np.testing.assert_array_equal(result(widget, "probabilities").data, expected)
    for label in (1, 2):
        widget.table.picked.emit(label)
        assert viewer.dims.point[0] == label - 1
    assert viewer.layers.selection.active is strokes
    widget.probabilities.value = False
    assert (result(widget, "probabilities"), viewer.dims.ndim) == (None, 2)


def test_a_stack_has_probabilities_on_every_plane(viewer, dock, paint):
    viewer.add_image(np.stack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]]))
    widget = dock(SegmentWidget)
    widget.probabilities.value = True
    paint(widget, 1, 45, plane=[0])
    paint(widget, 2, 145, plane=[1])
    chances = result(widget, "probabilities").data
    np.testing.assert_allclose(chances.sum(axis=0), np.ones((3, *IMAGE.shape)), atol=1e-3)
    assert np.mean(chances.argmax(axis=0) + 1 == [TRUTH, TRUTH, 3 - TRUTH]) > 0.85


def test_the_part_on_the_screen_is_finished_first(widget, strokes, paint, monkeypatch):
    monkeypatch.setattr(tool, "_LARGE", 1000)
    monkeypatch.setattr(widget.layer, "_update_draw", lambda *_, **__: None)
    widget.layer.corner_pixels = np.array([[20, 70], [79, 129]])
    shown = []
    result(widget).events.data.connect(lambda event: shown.append(event.value))
    paint(widget, 1, 20)
    coarse, partly, whole = shown
    window = np.s_[20:81, 70:131]
    expected = coarse.copy()
    expected[window] = Segmenter(IMAGE).segment(strokes.data, window=window).labels
    np.testing.assert_array_equal(partly, expected)
    assert (partly != coarse).any()
    np.testing.assert_array_equal(whole, nt.segment(IMAGE, strokes.data))


def test_strokes_on_missing_pixels_are_explained_without_arguments(widget, viewer, paint, finish):
    viewer.add_image(np.where(np.arange(128)[:, None] < 112, np.nan, IMAGE))
    finish(widget)
    paint(widget, 1, 45)
    paint(widget, 2, 145)
    assert widget.hint.text().endswith("each with its own label.")
