import threading

import imageio.v3 as imageio
import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox
from skimage import data

import napari_texture as nt
from napari_texture.library.examples import cut_example
from napari_texture.plugin.library.gallery import thumbnail
from napari_texture.plugin.library.widget import LibraryWidget
from napari_texture.plugin.open_library import open_library
from napari_texture.plugin.segment.widget import SegmentWidget
from napari_texture.plugin.workspace import workspace_of

Button = QMessageBox.StandardButton
TEXTURES = {name: getattr(data, name)() for name in ("brick", "grass", "gravel")}
HALVES = np.repeat([1, 2], 128)[np.newaxis].repeat(128, axis=0)


def tile(name, index):
    row, column = divmod(index, 4)
    return TEXTURES[name][128 * row : 128 * row + 128, 128 * column : 128 * column + 128]


PAIR = np.hstack([tile("brick", 3), tile("grass", 3)])
EXAMPLES = [cut_example(tile(name, index), name) for name in TEXTURES for index in (0, 3, 6, 9)]


@pytest.fixture
def widget(viewer, dock, replies):
    viewer.add_image(PAIR, name="pair")
    return dock(LibraryWidget)


@pytest.fixture
def filled(widget):
    widget.shared.extend(EXAMPLES)
    return widget


@pytest.fixture
def click(widget, finish, replies):
    def press(button, *answers):
        replies.extend(answers)
        button.click()
        finish(widget)
        assert not replies
        return widget.hint.text()

    return press


@pytest.fixture
def folder(tmp_path):
    for name in ("brick", "grass"):
        (tmp_path / "in" / name).mkdir(parents=True)
        for index in (1, 2):
            imageio.imwrite(tmp_path / "in" / name / f"{name}{index}.png", tile(name, index))
    for stray in (".DS_Store", "brick/Thumbs.db", "grass/notes.txt", "grass/broken.png"):
        (tmp_path / "in" / stray).write_text("no image")
    return tmp_path / "in"


def test_an_image_is_added_with_its_colours_and_pixel_size(viewer, widget, click):
    photo = data.astronaut()[:64, :80]
    viewer.add_image(photo, name="photo", scale=(0.5, 0.5), units=("um", "um"))
    click(widget.examples.add_button)
    assert "already" in click(widget.examples.add_button)
    widget.examples.name.setEditText(" 布 ")
    click(widget.examples.add_button)
    assert widget.shared.library.classes == ["photo", "布"]
    example = widget.examples.gallery.examples[1]
    assert (example.n_channels, example.spacing, example.unit) == (3, (0.5, 0.5), "µm")
    assert widget.summary.text() == "New library: 2 examples, 2 classes (not saved)"


def test_the_selected_region_or_all_are_added(viewer, widget, click):
    features = {"index": [1, 2], "name": ["brick", "grass"]}
    widget.regions.value = labels = viewer.add_labels(HALVES, features=features)
    labels.selected_label = 7
    assert "Select a region" in click(widget.examples.add_button)
    labels.selected_label = 2
    click(widget.examples.add_button)
    np.testing.assert_array_equal(widget.shared.library.examples[0].crops[0].mask, HALVES == 2)
    click(widget.examples.add_all_button)
    assert [example.name for example in widget.shared.library.examples] == ["grass", "brick"]


def test_a_folder_is_added_and_its_strays_are_counted(widget, click, folder):
    hint = click(widget.examples.folder_button, folder)
    assert (widget.shared.library.classes, len(widget.shared.library)) == (["brick", "grass"], 4)
    assert "3 other files" in hint
    assert "broken.png" in hint


def test_the_hint_knows_whether_there_are_examples(viewer, widget):
    assert widget.hint.text().startswith("Add an example")
    widget.shared.extend(EXAMPLES)
    assert widget.hint.text().startswith("Classify")
    viewer.add_image(PAIR)
    assert widget.hint.text().startswith("Classify")


def test_classes_are_renamed_merged_and_removed(filled, click):
    page, library = filled.examples, filled.shared.library
    assert "Select one class" in click(page.rename_button)
    page.classes.item(0).setSelected(True)
    assert {example.name for example in page.gallery.examples} == {"brick"}
    assert "already" in click(page.rename_button, "grass")
    click(page.rename_button, "wall")
    page.classes.clearSelection()
    for row in (1, 2):
        page.classes.item(row).setSelected(True)
    click(page.merge_button, "ground")
    assert [page.classes.item(row).text() for row in (0, 1)] == ["wall  (4)", "ground  (8)"]
    page.gallery.setCurrentIndex(page.gallery.model().index(0))
    click(page.remove_button, Button.Cancel)
    assert len(library) == 12
    click(page.remove_button, Button.Yes)
    assert len(library) == 11
    page.classes.clearSelection()
    page.classes.item(1).setSelected(True)
    click(page.remove_button, Button.Yes)
    assert library.classes == ["wall"]


def test_an_image_is_classified_with_as_many_neighbours_as_wanted(
    viewer, filled, click, run_script
):
    viewer.add_image(tile("gravel", 6)[8:, 8:])
    page = filled.classifying
    assert "“gravel”" in click(page.classify_button)
    expected = run_script(filled)["result"]
    assert page.results.topLevelItem(0).text(2) == f"{min(expected.probability, 0.99):.0%}"
    for count in (3, 100):
        page.count.value = count
        assert page.gallery.examples == [example for example, _ in expected.neighbours[:count]]
    pictures = page.gallery.model()
    assert not pictures.index(0).data(Qt.ItemDataRole.DecorationRole).isNull()
    viewer.add_image(data.checkerboard())
    assert "unlike every class" in click(page.classify_button)
    likeliest = page.answers[0].match.best
    assert likeliest in filled.hint.text()
    assert [page.results.topLevelItem(0).text(k) for k in (1, 2)] == [f"unknown ({likeliest}?)", ""]


def test_each_region_is_classified_and_named_on_the_image(viewer, filled, click, tmp_path):
    filled.regions.value = viewer.add_labels(HALVES)
    page = filled.classifying
    click(page.classify_button)
    names = viewer.layers["pair textures"]
    assert list(names.text.values) == ["brick", "grass"]
    assert HALVES[tuple(names.data.astype(int).T)].tolist() == [1, 2]
    page.results.setCurrentItem(page.results.topLevelItem(1))
    assert page.gallery.examples[0].name == "grass"
    click(page.save_button, tmp_path / "answers")
    assert pd.read_csv(tmp_path / "answers.csv")["label"].tolist() == ["brick", "grass"]


def test_an_empty_library_is_explained(widget, click):
    for button in (
        widget.classifying.classify_button,
        widget.validating.validate_button,
    ):
        widget.tool.say("")
        assert "library is empty" in click(button)
        assert widget.pages.isEnabled()


def test_one_click_shows_the_confusion_matrix(filled, click, run_script, tmp_path):
    slip = cut_example(tile("brick", 5), "grass")
    filled.shared.extend([slip])
    page = filled.validating
    click(page.validate_button)
    assert [page.matrix.item(1, column).text() for column in (0, 1)] == ["1", "4"]
    assert slip in page.gallery.examples
    page.matrix.cellClicked.emit(2, 2)
    assert page.gallery.examples == EXAMPLES[8:]
    assert run_script(filled)["result"].accuracy == page.validation.accuracy
    click(page.save_button, tmp_path / "matrix.csv")
    assert pd.read_csv(tmp_path / "matrix.csv", index_col=0).loc["grass"].tolist() == [1, 4, 0]
    filled.shared.extend([cut_example(PAIR, "both")])
    assert page.matrix.rowCount() == 0


def test_the_matrix_gets_the_spare_height_and_is_not_covered(viewer, filled, click):
    page = filled.validating
    filled.shared.parent().show()
    filled.pages.setCurrentWidget(page)
    click(page.validate_button)
    assert page.matrix.geometry().bottom() < page.gallery.y()
    assert page.verdict.height() == page.verdict.heightForWidth(page.verdict.width())
    filled.shared.parent().hide()


def test_answers_go_when_their_regions_change(viewer, filled, click):
    filled.regions.value = labels = viewer.add_labels(HALVES.copy())
    click(filled.classifying.classify_button)
    assert filled.classifying.results.topLevelItemCount() == 2
    labels.paint((5, 5), 3)
    assert filled.classifying.results.topLevelItemCount() == 0
    assert not filled.classifying.save_button.isEnabled()


def test_a_library_is_saved_and_opened_again(filled, click, tmp_path):
    digest = filled.shared.library.digest
    click(filled.save_button, tmp_path / "ground")
    assert filled.summary.text() == "ground.texlib: 12 examples, 3 classes"
    click(filled.new_button)
    assert len(filled.shared.library) == 0
    click(filled.open_button, tmp_path / "ground.texlib")
    assert filled.shared.library.digest == digest


def test_segment_opens_a_library_in_the_background_despite_strokes(
    viewer, dock, finish, replies, tmp_path, monkeypatch
):
    library, threads, painted = nt.Library(), [], threading.Event()

    def load(path, progress):
        threads.append(threading.current_thread())
        painted.wait(5)
        return library

    monkeypatch.setattr(nt.Library, "load", load)
    segment = dock(SegmentWidget)
    replies.append(tmp_path / "ground.texlib")
    segment.open_library_button.click()
    segment.tool.runner.start()  # as a stroke does
    painted.set()
    finish(segment)
    assert open_library(viewer).library is library
    assert threads != [threading.main_thread()]


def test_saving_keeps_what_was_added_to_the_file_elsewhere(filled, click, tmp_path):
    path = tmp_path / "ground.texlib"
    click(filled.save_button, path)
    with nt.Library.editing(path) as elsewhere:
        elsewhere.add(PAIR, "both")
    filled.shared.extend([cut_example(tile("brick", 5), "brick")])
    click(filled.save_button)
    assert len(nt.Library.load(path)) == len(EXAMPLES) + 2


def test_unsaved_examples_outlive_new_open_and_a_bad_file(filled, click, tmp_path):
    (tmp_path / "bad.texlib").write_text("notes")
    click(filled.new_button, Button.Cancel)
    click(filled.new_button, Button.Save, "")
    click(filled.open_button, tmp_path / "bad.texlib", Button.Cancel)
    assert "bad.texlib is not" in click(filled.open_button, tmp_path / "bad.texlib", Button.Discard)
    assert len(filled.shared.library) == 12
    click(filled.new_button, Button.Discard)
    assert len(filled.shared.library) == 0


def test_unsaved_examples_outlive_the_dock(viewer, filled, dock):
    viewer.window.remove_dock_widget(filled)
    assert dock(LibraryWidget).examples.gallery.examples == tuple(EXAMPLES)


def test_the_window_closes_only_once_unsaved_examples_are_settled(viewer, replies, tmp_path):
    shared = workspace_of(viewer).library
    shared.extend(EXAMPLES[:1])
    window = shared.parent()
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # the fixture closes it too
    window.show()
    replies.extend([Button.Cancel])
    assert not window.close()
    replies.extend([Button.Save, tmp_path / "absent" / "a.texlib", Button.Ok, ""])
    assert not window.close()
    assert window.isVisible()
    replies.extend([Button.Save, tmp_path / "a.texlib"])
    assert window.close()
    assert len(nt.Library.load(tmp_path / "a.texlib")) == 1


@pytest.mark.parametrize(
    ("shape", "channel_axis", "picture"),
    [((1, 500), None, (1, 32)), ((500,), None, (1, 256)), ((9, 40, 50), None, (40, 40))]
    + [((300, 400, channels), -1, (256, 256)) for channels in (2, 3, 5)],
)
def test_any_example_has_a_thumbnail(shape, channel_axis, picture):
    image = np.random.default_rng(0).normal(size=shape)
    pixels = thumbnail(cut_example(image, "a", channel_axis=channel_axis))
    assert pixels.shape == (*picture, 3)
    assert np.ptp(pixels) > 100


def test_the_thumbnail_of_a_stroke_is_close_and_bright_enough_to_show_its_texture():
    stroke = np.zeros((512, 512), bool)
    stroke[250:255, 100:400] = True
    pixels = thumbnail(cut_example(TEXTURES["gravel"], "gravel", stroke))
    assert len(pixels) < 100
    assert pixels.mean() > thumbnail(EXAMPLES[-1]).mean() / 2
