"""What must hold across widgets, and across closing and reopening them."""

import threading
import weakref

import napari
import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QStyleOptionViewItem

import napari_texture as nt
from napari_texture import samples
from napari_texture.plugin import layers
from napari_texture.plugin.histograms.widget import HistogramsWidget
from napari_texture.plugin.library.widget import LibraryWidget
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.segment.request import Session
from napari_texture.plugin.segment.widget import SegmentWidget, Way
from napari_texture.plugin.shapes.criteria import Criteria
from napari_texture.plugin.shapes.widget import ShapesWidget
from napari_texture.plugin.sieve_widget import SieveWidget
from napari_texture.plugin.source import Extent
from napari_texture.plugin.table_view import TableView
from napari_texture.plugin.workspace import workspace_of

Button = QMessageBox.StandardButton
IMAGE = np.hstack([samples.texture("brick")[:128, :96], samples.texture("grass")[:128, :96]])
TRUTH = np.repeat([[1] * 96 + [2] * 96], 128, axis=0)
STROKES = np.zeros(IMAGE.shape, np.uint8)
STROKES[30:100, 40:46], STROKES[30:100, 140:146] = 1, 2
SQUARE = np.array([[9.5, 9.5], [9.5, 69.5], [69.5, 69.5], [69.5, 9.5]])


@pytest.fixture
def image(viewer):
    return viewer.add_image(IMAGE, name="a")


@pytest.fixture
def reopen(viewer, dock, finish):
    def close_and_open(widget):
        viewer.window.remove_dock_widget(widget)
        finish(widget := dock(type(widget)))
        return widget

    return close_and_open


@pytest.fixture
def press(finish):
    def click(widget, button):
        button.click()
        finish(widget)

    return click


@pytest.fixture
def paint(finish):
    def stroke(widget, strokes):
        widget.classes.pick_brush()
        widget.classes.strokes.value.data_setitem(
            tuple(np.indices(strokes.shape).reshape(2, -1)), strokes.ravel()
        )
        finish(widget)

    return stroke


@pytest.fixture
def segment(image, dock, paint):
    paint(widget := dock(SegmentWidget), STROKES)
    return widget


@pytest.fixture
def window(viewer):
    window = weakref.proxy(workspace_of(viewer).parent())  # napari checks that it is freed
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # the fixture closes it too
    window.show()
    yield window
    window.hide()


def type_pixel_size(qtbot, widget, text):
    widget.pixel_size.selectAll()
    qtbot.keyClicks(widget.pixel_size, text + "\r")


def test_an_old_napari_is_told_which_version_is_needed(viewer, monkeypatch):
    monkeypatch.setattr(napari, "__version__", "0.6.6")
    with pytest.raises(RuntimeError, match=r"needs napari 0\.7 or later, and this is 0\.6\.6"):
        SegmentWidget(viewer)


def test_segment_reopens_as_it_was_and_does_not_run_again(segment, reopen, finish, monkeypatch):
    segment.smoothness.value, segment.uncertainty.value = 2, True
    segment.way.value = Way.PAPER
    finish(segment)
    share, script = segment.table.topLevelItem(0).text(1), segment.tool.script.value
    monkeypatch.delattr(Session, "answer")
    again = reopen(segment)
    assert (again.smoothness.value, again.uncertainty.value) == (2, True)
    assert again.way.currentText() == Way.PAPER.value
    assert again.table.topLevelItem(0).text(1) == share != ""
    assert again.tool.script.value == script
    assert again.copy_button.isEnabled()


def test_strokes_painted_while_segment_is_closed_count_once_it_opens(viewer, segment, dock, finish):
    viewer.window.remove_dock_widget(segment)
    strokes, result = viewer.layers["a strokes"], viewer.layers["a segmentation"]
    strokes.paint((5, 5), 2)
    finish(segment)
    assert result.data[5, 5] == 1
    finish(dock(SegmentWidget))
    assert result.data[5, 5] == 2


def test_measure_reopens_with_its_choices_and_its_table(viewer, image, dock, press, reopen):
    widget = dock(MeasureWidget)
    widget.kind.value, widget.regions.value = "classes", viewer.add_labels(TRUTH.copy())
    widget.diameters.value, widget.sensitivity.value = (2, 30), 2
    press(widget, widget.measure_button)
    widget.shown.value = "Rose"
    again = reopen(widget)
    assert (again.kind.value, again.regions.value) == ("classes", viewer.layers[-1])
    assert (again.diameters.value, again.sensitivity.value) == ((2, 30), 2)
    assert "share" in again.view.table
    assert again.plots.isVisibleTo(again)
    viewer.window.remove_dock_widget(again)
    viewer.layers[-1].paint((5, 5), 2)
    assert dock(MeasureWidget).view.isHidden()


def test_the_other_widgets_reopen_as_they_were(viewer, image, dock, press, reopen, finish):
    sieve = dock(SieveWidget)
    sieve.scales.value = "2, 10"
    press(sieve, sieve.sieve_button)
    sieve.bands.item(1).setCheckState(Qt.CheckState.Unchecked)
    finish(sieve)
    sieve = reopen(sieve)
    assert (sieve.scales.value, sieve.shown.value) == ("2, 10", "rebuilt")
    assert [sieve.bands.item(k).checkState().value for k in range(3)] == [2, 0, 2]

    shapes, criteria = dock(ShapesWidget), Criteria({"area": (4, 60)}, "dark")
    shapes.tabs.setCurrentIndex(2)
    shapes.ranges.set_criteria(criteria)
    finish(shapes)
    shapes = reopen(shapes)
    assert (shapes.page, shapes.ranges.criteria) == (shapes.selecting, criteria)

    plots = dock(HistogramsWidget)
    press(plots, plots.plot_button)
    assert reopen(plots).plots.drawn

    library = dock(LibraryWidget)
    library.shared.library.add_labels(IMAGE, TRUTH, {1: "brick", 2: "grass"})
    library.pages.setCurrentWidget(library.classifying)
    press(library, library.classifying.classify_button)
    library = reopen(library)
    assert library.pages.currentWidget() is library.classifying
    assert library.classifying.results.topLevelItemCount() == 1


def test_closing_the_library_widget_lets_a_save_finish(
    viewer, segment, dock, press, finish, replies, tmp_path, monkeypatch
):
    press(segment, segment.to_library_button)
    gate, save = threading.Event(), nt.Library.save

    def held(self, path, progress):
        gate.wait(60)
        save(self, path, progress=progress)

    monkeypatch.setattr(nt.Library, "save", held)
    widget = dock(LibraryWidget)
    replies.append(tmp_path / "a.texlib")
    widget.save_button.click()
    viewer.window.remove_dock_widget(widget)
    again = dock(LibraryWidget)
    assert not again.pages.isEnabled()
    gate.set()
    finish(again)
    assert len(nt.Library.load(tmp_path / "a.texlib")) == 2
    assert again.summary.text() == "a.texlib: 2 examples, 2 classes"
    assert again.pages.isEnabled()


def test_the_window_closes_only_once_strokes_are_settled(
    viewer, segment, window, replies, tmp_path
):
    segment.classes.polygons.value = viewer.add_shapes([SQUARE / 4], shape_type="polygon")
    viewer.window.remove_dock_widget(segment)
    viewer.add_image(IMAGE[::-1], name="b")
    for answers in ([Button.Cancel], [Button.Save, ""]):
        replies.extend(answers)
        assert not window.close()
    replies.extend([Button.Save, tmp_path / "s.tif"])
    assert window.close()
    expected = STROKES.copy()
    expected[3:18, 3:18] = 1
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "s.tif"), expected)


@pytest.mark.parametrize("change", [None, "paint", "rename"])
def test_saved_strokes_are_asked_about_only_if_changed(segment, window, replies, tmp_path, change):
    replies.append(tmp_path / "s.tif")
    segment.save_button.click()
    if change == "paint":
        segment.classes.strokes.value.paint((5, 5), 1)
    elif change == "rename":
        segment.table.renamed.emit(1, "brick")
    replies.extend([Button.Discard] * bool(change))
    assert window.close()


def test_a_samples_own_strokes_are_not_asked_about(viewer, dock, finish, window, replies):
    viewer.open_sample("napari-texture", "equal_statistics")
    finish(dock(SegmentWidget))
    assert window.close()


@pytest.mark.parametrize("between", ["reopen", "save and open", "rename", "pixel size"])
def test_corrected_strokes_replace_their_examples(
    segment, press, paint, reopen, qtbot, tmp_path, between
):
    shared = segment.workspace.library
    paint(segment, np.array([0, 2, 1], np.uint8)[STROKES])
    press(segment, segment.to_library_button)
    if between == "reopen":
        segment = reopen(segment)
    elif between == "save and open":
        shared.library.save(tmp_path / "a.texlib", describe=False)
        shared.replace(nt.Library.load(tmp_path / "a.texlib"), tmp_path / "a.texlib")
    elif between == "rename":
        shared.rename(["Class 1"], "brick")
    else:
        type_pixel_size(qtbot, segment, "2 um")
    paint(segment, STROKES)
    press(segment, segment.to_library_button)
    masks = {example.name: example.crops[0].mask for example in shared.library.examples}
    assert len(shared.library) == 2
    for label, name in segment.classes.names.items():
        np.testing.assert_array_equal(masks[name], label == STROKES)


@pytest.mark.parametrize("where", ["library", "segment"])
def test_a_renamed_class_stays_one_class(viewer, segment, dock, press, finish, replies, where):
    press(segment, segment.to_library_button)
    segment.way.value = Way.LIBRARY
    if where == "library":
        page = dock(LibraryWidget).examples
        page.classes.setCurrentRow(0)
        replies.append("brick")
        page.rename_button.click()
    else:
        segment.table.renamed.emit(1, "brick")
    finish(segment)
    assert segment.workspace.library.library.classes == ["brick", "Class 2"]
    assert layers.class_names(viewer.layers["a segmentation"]) == {1: "brick", 2: "Class 2"}
    assert np.mean(viewer.layers["a segmentation"].data == TRUTH) > 0.9


def test_merged_classes_share_a_label(viewer, segment, press, paint, finish):
    strokes = STROKES.copy()
    strokes[30:100, 170:176] = 3
    paint(segment, strokes)
    press(segment, segment.to_library_button)
    segment.workspace.library.rename(["Class 2", "Class 3"], "grass")
    finish(segment)
    assert segment.classes.names == {1: "Class 1", 2: "grass"}
    np.testing.assert_array_equal(segment.classes.strokes.value.data, np.minimum(strokes, 2))


def test_a_name_on_a_new_image_leaves_an_unused_library_alone(viewer, segment, press):
    press(segment, segment.to_library_button)
    viewer.add_image(IMAGE[::-1], name="b")
    segment.table.renamed.emit(1, "something else")
    assert segment.workspace.library.library.classes == ["Class 1", "Class 2"]


def test_a_typed_pixel_size_does_not_segment_again(segment, dock, press, qtbot, monkeypatch):
    monkeypatch.delattr(Session, "answer")
    measure = dock(MeasureWidget)
    type_pixel_size(qtbot, measure, "0.5 mm")
    press(measure, measure.measure_button)
    assert measure.view.table["area (mm²)"].sum() == IMAGE.size / 4


def test_measure_waits_for_a_segmentation_under_way(viewer, segment, dock, press, qtbot):
    measure = dock(MeasureWidget)
    viewer.layers["a strokes"].paint((5, 5), 3)
    type_pixel_size(qtbot, measure, "2 x 1 mm")
    press(measure, measure.measure_button)
    areas = 2 * np.bincount(viewer.layers["a segmentation"].data.ravel())[1:]
    assert measure.view.table["area (mm²)"].tolist() == areas.tolist()
    assert len(areas) == 3


def test_a_cancelled_draft_is_not_measured(viewer, segment, dock, press, monkeypatch):
    monkeypatch.setattr(Session, "answer", lambda *_, **__: (each for each in ()))
    measure = dock(MeasureWidget)
    viewer.layers["a strokes"].paint((5, 5), 2)
    press(measure, measure.measure_button)
    assert "rough draft" in measure.hint.text()


def test_overlapping_regions_are_each_whole(viewer, image, dock, press, run_script):
    regions = viewer.add_shapes([SQUARE, SQUARE + 30, SQUARE], shape_type="polygon")
    measure = dock(MeasureWidget)
    measure.regions.value = regions
    for measure.kind.value in ("pieces", "classes", "particles"):
        press(measure, measure.measure_button)
        pd.testing.assert_frame_equal(measure.view.table, run_script(measure)["result"])
        if measure.kind.value != "particles":
            assert measure.view.table["area (px²)"].tolist() == [3600] * 3
    inside = np.pad(np.ones((60, 60), int), ((10, 58), (10, 122)))
    assert measure.view.table["count"].sum() == len(nt.granulometry(IMAGE).within(inside).particles)

    plots = dock(HistogramsWidget)
    plots.regions.value = regions
    press(plots, plots.plot_button)
    first, _, third = (trace.curves["elongation"].series["dark"] for trace in plots.traces)
    np.testing.assert_array_equal(first, third)
    assert sorted(run_script(plots)["result"]) == [1, 2, 3]

    library = dock(LibraryWidget)
    library.regions.value = regions
    press(library, library.examples.add_all_button)
    assert [each.crops[0].mask.sum() for each in library.shared.library.examples] == [3600] * 3
    press(library, library.classifying.classify_button)
    assert [answer.label for answer in library.classifying.answers] == [1, 2, 3]


def test_limits_keep_their_meaning_in_another_unit_or_go(viewer, dock):
    viewer.add_image(IMAGE, scale=(0.5, 0.5), units="um")
    measure, shapes = dock(MeasureWidget), dock(ShapesWidget)
    measure.diameters.value = (2, np.inf)
    shapes.ranges.set_criteria(Criteria({"area": (1, 3), "elongation": (0, 0.5)}))
    viewer.add_image(IMAGE, scale=(500, 500), units="nm")
    assert (measure.diameters.value, measure.diameters.unit.text()) == ((2000, np.inf), "nm")
    assert shapes.ranges.criteria.ranges == {"area": (1e6, 3e6), "elongation": (0, 0.5)}
    viewer.add_image(IMAGE)
    assert measure.diameters.value == (-np.inf, np.inf)
    assert shapes.ranges.criteria.ranges == {"elongation": (0, 0.5)}


def test_an_empty_diameter_names_its_floor(viewer, dock, press):
    specks = np.zeros((40, 60))
    specks[10:13, 10:13] = specks[10:12, 30:34] = 1
    viewer.add_image(specks, scale=(2, 2), units="um")
    measure = dock(MeasureWidget)
    measure.kind.value = "particles"
    assert measure.diameters.low.placeholderText() == "6.77 (9 pixels)"
    for measure.diameters.value, count in [((-np.inf, np.inf), 1), ((0, np.inf), 2)]:
        press(measure, measure.measure_button)
        assert measure.view.table["count"][0] == count
    measure.kind.value = "shapes"
    assert measure.diameters.low.placeholderText() == "any"


def test_a_library_of_one_class_finds_it_if_the_rest_may_stay_blank(viewer, image, dock, finish):
    widget = dock(SegmentWidget)
    library = widget.workspace.library.library
    library.add(IMAGE[:, :96], "brick")
    widget.way.value = Way.LIBRARY
    finish(widget)
    assert "leave unknown textures blank" in widget.hint.text()
    widget.leave_unknown.value = True
    finish(widget)
    expected = nt.segment(IMAGE, library=library, leave_unknown=True)
    np.testing.assert_array_equal(viewer.layers["a segmentation"].data, expected)


def test_true_3d_keeps_what_to_measure(viewer, dock):
    stack = viewer.add_image(np.stack([IMAGE] * 3))
    measure = dock(MeasureWidget)
    measure.picker.extent.value = Extent.PLANES
    labels = np.stack([TRUTH] * 3)
    measure.tool.show_layer(measure.tool.source(), "segmentation", napari.layers.Labels, labels)
    assert (measure.kind.value, measure.layer) == ("classes", stack)
    measure.kind.value, measure.regions.value = "particles", None
    measure.picker.extent.value = Extent.VOLUME
    assert (measure.kind.value, measure.regions.value) == ("particles", None)


@pytest.mark.parametrize("width", range(60, 200, 14))
def test_a_table_shows_a_number_whole_or_not_at_all(qtbot, width):
    qtbot.addWidget(view := TableView())
    view.set_table(pd.DataFrame({"n": [1] * 99 + [123456789], "count": 12, "x": 0.5}))
    view.setFixedWidth(width)
    view.show()
    view.scrollToBottom()
    shown = []
    for column in range(3):
        option, index = QStyleOptionViewItem(), view.model().index(99, column)
        option.initFrom(view)
        option.rect = view.visualRect(index)
        view.itemDelegate().initStyleOption(option, index)
        shown.append(option.text)
        if option.text != "…":
            assert option.rect.right() <= view.viewport().rect().right()
            assert option.rect.width() > view.fontMetrics().horizontalAdvance(index.data())
    assert width < 130 or shown[0] == "123456789"


def test_file_dialogs_open_beside_the_image(viewer, dock, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    viewer.open(tmp_path / "a.tif", plugin="napari")
    proposals = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: (proposals.append(given[2]), "")
    )
    dock(SegmentWidget).save_button.click()
    assert proposals == [str(tmp_path / "a strokes.tif")]
