"""The Project widget saves what the user does, and its tables hold what the user sees."""

from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox

import napari_texture as nt
from napari_texture.measurement import Edit
from napari_texture.plugin import layers
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.project.tool import Order
from napari_texture.plugin.project.widget import ProjectWidget
from napari_texture.plugin.segment.widget import SegmentWidget
from napari_texture.project.pictures import picture_of
from tests.project.material import NAMES, field, painted_project, strokes, truth, write_images


@pytest.fixture
def widget(dock):
    opened = dock(ProjectWidget)
    yield opened
    if opened.tool.opened.value is not None:
        opened.tool.project.close()


@pytest.fixture
def click(widget, finish, replies):
    def press(button, *answers):
        replies.extend(answers)
        button() if callable(button) else button.click()
        finish(widget)
        return widget.hint.text()

    return press


@pytest.fixture
def project(widget, click, tmp_path):
    """A project with strokes on hot/a.png, open at cold/c.png."""
    with painted_project(tmp_path) as made:
        made.set_options(smoothness=3)
    click(widget.open_button, made.path)
    return widget.tool.project


def shown(widget):
    return widget.tool.on_show.layers


def on_disk(project):
    return nt.Project(project.path, read_only=True)


def paint(widget, click, label, *points):
    click(lambda: widget.reviewing.table.picked.emit(label))
    for point in points:
        click(lambda point=point: shown(widget).strokes.paint(point, label))


def test_a_new_project_goes_from_strokes_to_a_report(widget, click, tmp_path, run_script):
    hint = click(widget.new_button, write_images(tmp_path / "images"), tmp_path / "steel")
    assert hint == "Added 4 images. Paint a stroke of each class, on any image."
    page, seen = widget.reviewing, {}
    click(lambda: page.table.renamed.emit(2, "pearlite"))
    shown(widget).strokes.brush_size = 20
    paint(widget, click, 1, (20, 15), (70, 15))
    paint(widget, click, 2, (20, 110), (70, 110))
    for _ in range(4):
        entry = widget.tool.shown_entry()
        assert np.mean(shown(widget).result.data == truth(entry)) > 0.8
        seen[entry.name] = np.mean(shown(widget).result.data == 2)
        hint = click(page.accept_button)
    assert hint.startswith("All are accepted")

    click(widget.reporting.report_button, tmp_path / "report")
    table = pd.read_csv(tmp_path / "report-images.csv").query("`class` == 'pearlite'")
    assert table.set_index("image")["area_fraction"].to_dict() == pytest.approx(seen)
    assert set(run_script(widget)["table"]["status"]) == {"accepted"}
    click(widget.reporting.library_button, tmp_path / "steel")
    assert nt.Library.load(tmp_path / "steel.texlib").classes == ["Class 1", "pearlite"]


def test_opening_and_looking_change_nothing_and_compute_ahead(widget, click, project):
    assert {project.status(entry) for entry in project} == {"to review"}
    click(widget.reviewing.previous_button)
    assert shown(widget).image.name == on_disk(project).current.name == "hot/b.png"
    assert project.options.smoothness == 3  # which the slider cannot show exactly
    assert [entry.name for entry in project if entry.strokes or entry.left_out] == ["hot/a.png"]


def test_strokes_and_undo_stay_with_their_image(widget, click, project):
    paint(widget, click, 2, (40, 10), (60, 10))
    click(shown(widget).strokes.undo)
    assert on_disk(project).strokes("cold/c.png")[[40, 60], 10].tolist() == [2, 0]
    shown(widget).strokes.paint((80, 10), 2)  # and on at once, before anything else runs
    click(widget.reviewing.next_button)
    assert on_disk(project).strokes("cold/c.png")[80, 10] == 2
    assert shown(widget).strokes.mode == "paint"
    click(shown(widget).strokes.redo)
    assert not shown(widget).strokes.data.any()
    assert project["cold/d.png"].strokes is None
    assert widget.workspace.classes.may_drop(widget)


def test_an_accepted_image_is_locked_until_it_is_reopened(widget, click, project):
    page, frozen = widget.reviewing, shown(widget).result.data.copy()
    click(page.accept_button)
    shown(widget).strokes.brush_size = 40
    paint(widget, click, 2, (24, 20), (72, 20))  # against the earlier strokes
    paint(widget, click, 1, (24, 130), (72, 130))
    click(page.previous_button)
    assert np.array_equal(shown(widget).result.data, frozen)
    assert "press Reopen" in click(lambda: page.table.picked.emit(1))
    assert not shown(widget).strokes.editable
    click(page.reopen_button)
    assert not np.array_equal(shown(widget).result.data, frozen)


def test_a_result_that_is_not_ready_cannot_be_accepted(widget, project):
    shown(widget).strokes.paint((40, 10), 2)
    widget.reviewing.accept_button.click()
    assert "not ready" in widget.hint.text()
    assert not project["cold/c.png"].accepted


def test_what_is_left_out_is_saved_and_removing_layers_erases_nothing(
    viewer, widget, click, project
):
    click(widget.reviewing.leave_button)
    click(lambda: shown(widget).left_out.paint((40, 60), 1))
    assert shown(widget).result.data[40, 60] == 0
    paint(widget, click, 1, (10, 10))
    before = project.manifest
    for role in ("left_out", "strokes", "image"):
        assert "Click an image" in click(
            lambda k=role: viewer.layers.remove(getattr(shown(widget), k))
        )
        assert not viewer.layers
        click(lambda: widget.tool.show(project.current))
    click(widget.reviewing.next_button)
    assert not shown(widget).left_out.data.any()
    assert on_disk(project).manifest.images == before.images
    assert on_disk(project).left_out("cold/c.png")[40, 60]


def test_other_widgets_share_the_image_and_leave_its_result_alone(
    widget, dock, finish, click, project
):
    finish(segment := dock(SegmentWidget))
    assert "belongs to a project" in segment.hint.text()
    click(lambda: segment.table.renamed.emit(1, "alpha"))
    click(lambda: segment.texture_size.slider.setValue(2))
    paint(widget, click, 1, (10, 10))
    paint(widget, click, 2, (10, 120))
    finish(segment)
    assert (on_disk(project).classes[1], on_disk(project).options.texture_size) == ("alpha", 2)
    assert np.array_equal(shown(widget).result.data, project.result("cold/c.png").labels)
    measure = dock(MeasureWidget)
    assert shown(widget).result in measure.picker.regions.entries
    click(lambda: measure.picker.type_pixel_size("2 um"))
    assert on_disk(project).image("hot/b.png").pixel_size == (2, 2)
    assert "is in use" in click(lambda: widget.reviewing.table.renamed.emit(1, ""))


def test_each_image_keeps_its_edits_of_objects(widget, click, project):
    objects, layer = widget.workspace.objects, shown(widget).image
    options = nt.ObjectOptions(2, {"area": (5, None)}, [Edit("reject", [(40, 100)])])
    objects.set(layer, options)
    click(widget.reviewing.next_button)
    assert objects.get(layer) == replace(options, edits=())
    click(widget.reviewing.previous_button)
    assert objects.get(layer) == on_disk(project).object_options("cold/c.png") == options
    click(widget.reporting.no_objects_button)
    assert on_disk(project).object_options(0) is None


def test_images_of_any_kind_follow_each_other(widget, click, project, tmp_path):
    grey = field(0)[0]
    (tmp_path / "more").mkdir()
    iio.imwrite(tmp_path / "more/1.png", np.dstack([grey, grey, grey // 2])[:50, :70])
    size = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "more/2.tif", 9 * np.uint16([grey, grey]), ome=True, metadata=size)
    tifffile.imwrite(
        tmp_path / "more/3.tif", np.float32(grey[:60]), ome=True, metadata=size | {"axes": "YX"}
    )
    (tmp_path / "more/4.png").write_bytes(b"cut")
    assert "4.png" in click(widget.reviewing.add_folder, tmp_path / "more")
    for name in ("1.png", "2.tif", "3.tif", "hot/a.png"):
        click(lambda name=name: widget.tool.show(project[name]))
        assert np.array_equal(np.squeeze(shown(widget).strokes.data), project.strokes(name))
        assert np.array_equal(
            shown(widget).strokes.extent.world[:, -2:], shown(widget).image.extent.world[:, -2:]
        )
        assert widget.picker.pixel_size.unit == ("µm" if name.endswith("tif") else "px")
    assert np.array_equal(shown(widget).strokes.data, strokes())


def test_a_missing_image_is_named_and_relinked(widget, click, project, tmp_path):
    (tmp_path / "away").mkdir()
    (tmp_path / "images/cold/d.png").rename(tmp_path / "away/x.png")
    assert click(widget.reviewing.next_button).startswith("cold/d.png: It is missing")
    assert shown(widget).image is None
    assert not widget.reviewing.relink_button.isHidden()
    assert "Found 1 image" in click(widget.reviewing.relink_button, tmp_path / "away")
    assert np.array_equal(shown(widget).image.data, field(3)[0])
    assert widget.reviewing.relink_button.isHidden()
    click(widget.reviewing.remove, QMessageBox.StandardButton.Yes)
    assert len(on_disk(project)) == 3


def test_a_project_that_is_open_elsewhere_is_refused(widget, click, tmp_path):
    with painted_project(tmp_path) as other:
        assert "another window" in click(widget.open_button, other.path)


def test_points_are_shown_bare_and_answered(viewer, widget, click, project):
    viewer.window._qt_window.show()
    widget.pages.setCurrentWidget(page := widget.checking)
    click(page.start_button)
    check = widget.tool.check.value
    for _ in range(12):
        entry, position = check.entries[check.point.image], check.point.position
        pixels = page.picture.pixels
        assert (pixels == pixels[..., :1]).all()
        assert pixels[128, 128, 0] == picture_of(project.image(entry))[position][0]
        page.class_buttons[truth(entry)[position]].click()
        click(page.class_buttons[1])  # too soon: the next point has not been seen
    click(page.skip_button)
    click(page.undo_button)
    saved = on_disk(project).check("cold")
    assert len(saved.answers) == saved.n_answered == 12
    assert page.tally.text().startswith("12 points")
    click(widget.reviewing.exclude)
    assert "Retired" in page.tally.text()
    assert page.picture.isHidden()
    viewer.window._qt_window.hide()


def test_whole_images_are_given_their_class_and_counted(widget, click, tmp_path):
    for label, columns in ((1, np.s_[:, :40]), (2, np.s_[:, -40:])):
        for number in range(3):
            iio.imwrite(tmp_path / f"{NAMES[label]} {number}.png", field(number)[0][columns])
    click(widget.new_button, tmp_path, tmp_path / "kinds")
    click(widget.is_whole)
    project, page = widget.tool.project, widget.reviewing
    for name, label in (("ferrite 0", 1), ("ferrite 1", 1), ("pearlite 0", 2), ("pearlite 1", 2)):
        click(lambda name=name: widget.tool.show(project[f"{name}.png"]))
        click(lambda label=label: page.table.picked.emit(label))
    assert page.list.isWrapping()
    assert [page.table.topLevelItem(row).text(1) for row in (0, 1)] == ["3 images"] * 2
    widget.tool.order.value = Order.DOUBTFUL
    assert {entry.name[-5] for entry in widget.tool.entries.value[:2]} == {"2"}


def choose_order(widget, click, order):
    choice = widget.reviewing.order
    place = list(Order).index(order)
    return click(lambda: (choice.setCurrentIndex(place), choice.activated.emit(place)))


def test_images_are_ranked_by_the_strokes_of_a_class(widget, project, click, run_script):
    tool = widget.tool
    assert "has no stroke" in choose_order(widget, click, Order.SIMILAR)
    assert widget.reviewing.order.value is Order.ADDED

    click(lambda: tool.show(project["hot/a.png"]))
    click(lambda: widget.reviewing.table.picked.emit(2))
    widget.workspace.options.thresholds["similar"].value = 0.3
    assert "like “pearlite”" in choose_order(widget, click, Order.SIMILAR)
    table = project.rank_similar("hot/a.png", 2, threshold=0.3)
    assert [entry.name for entry in tool.entries.value] == list(table["image"])
    pd.testing.assert_frame_equal(run_script(widget)["ranking"], table)

    click(widget.reviewing.next_button)
    entry, tint = tool.shown_entry(), layers.find(widget.viewer, shown(widget).image, "likeness")
    share = table.set_index("image")["area_fraction"][entry.name]
    assert np.mean(tint.data >= 0.3) == pytest.approx(share)
    assert widget.reviewing.list.status(entry)[0] == f"{share:.1%} alike"
    assert not shown(widget).result.visible

    assert "Accept again" in click(tool.accept)  # nothing is frozen unseen
    assert shown(widget).result.visible
    assert not project[entry].accepted
    click(tool.accept)
    assert project[entry].accepted
    assert not shown(widget).result.visible

    choose_order(widget, click, Order.ADDED)
    assert layers.find(widget.viewer, shown(widget).image, "likeness") is None
    assert shown(widget).result.visible
    assert tool.entries.value == list(project)
