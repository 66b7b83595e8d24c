import numpy as np
import pandas as pd
import pytest
from napari.layers import Labels, Shapes
from qtpy.QtCore import Qt

from benchmarks.discs import discs
from napari_texture._core.palette import CLASS_COLOURS
from napari_texture.plugin.measure import widget as measure_widget
from napari_texture.plugin.measure.plots import _round_numbers
from napari_texture.plugin.measure.reports import MEASURES
from napari_texture.plugin.measure.widget import MeasureWidget
from napari_texture.plugin.region_names import region_colours
from napari_texture.plugin.source import Extent

IMAGE = np.hstack([discs([radius] * n, (64, 64), gap=8)[0] for radius, n in ((5, 4), (10, 2))])
LABELS = np.repeat([[1, 2]] * 64, 64, axis=1)


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(IMAGE, name="a", scale=(0.5, 0.5), units="um")
    features = {"index": [0, 1, 2], "name": ["", "=A1", "<b>coarse"]}
    viewer.add_labels(LABELS, name="classes", scale=(0.5, 0.5), units="um", features=features)
    return dock(MeasureWidget)


@pytest.fixture
def measure(widget, finish):
    def run(kind):
        widget.kind.value = kind
        widget.measure_button.click()
        finish(widget)
        assert "measured" in widget.hint.text()
        return widget.view.table

    return run


def test_one_click_gives_sizes_in_the_layers_unit(widget, viewer, measure):
    summary = measure("particles")
    assert summary["count"].tolist() == [6, 0]
    assert summary.loc[0, ["d10 (µm)", "d90 (µm)"]].tolist() == pytest.approx([5, 10], 0.05)
    particles = viewer.layers["a particles"]
    areas = np.bincount(particles.data.ravel())[1:] / 4
    assert particles.features["area (µm²)"][1:].tolist() == areas.tolist()

    widget.regions.value = viewer.layers["classes"]
    widget.within.value = 2
    assert measure("particles")["count"][0] == 2
    assert viewer.layers["a particles"].data.max() == 2
    widget.regions.value = None
    widget.diameters.value = (0, 7)
    assert measure("particles")["count"][0] == 4


@pytest.mark.parametrize("regions", [None, "classes"])
def test_every_table_is_what_its_script_gives(widget, viewer, measure, run_script, regions):
    widget.regions.value = regions and viewer.layers[regions]
    widget.diameters.value = (1, np.inf)
    widget.sensitivity.slider.setValue(1)
    for kind in MEASURES:
        measure(kind)
        for name in widget.shown.selection.entries:
            widget.shown.value = name
            table = run_script(widget)["result"]
            assert len(table)
            pd.testing.assert_frame_equal(widget.view.table, table, check_exact=True)


@pytest.mark.parametrize("change", ["paint", "undo", "rename", "new labels", "new pixels", "mask"])
def test_a_table_goes_when_what_it_describes_changes(widget, viewer, measure, change):
    labels, mask = viewer.layers["classes"], viewer.add_labels(np.ones_like(LABELS))
    labels.data = LABELS.copy()
    labels.paint((5, 5), 2)
    widget.regions.value, widget.picker.mask.value = labels, mask
    measure("classes")
    labels.refresh()
    labels.visible = False
    labels.visible = True
    assert widget.csv_button.isVisibleTo(widget)
    {
        "paint": lambda: labels.paint((40, 40), 2),
        "undo": labels.undo,
        "rename": lambda: setattr(labels, "features", {"index": [1], "name": ["fine"]}),
        "new labels": lambda: setattr(labels, "data", LABELS),
        "new pixels": lambda: setattr(viewer.layers["a"], "data", IMAGE[::-1]),
        "mask": lambda: mask.paint((40, 40), 0),
    }[change]()
    assert not widget.csv_button.isVisibleTo(widget)
    assert not widget.copy_button.isEnabled()
    assert widget.hint.text().endswith("has changed. Press Measure again.")


def test_a_stroke_made_while_measuring_is_noticed(widget, viewer, finish):
    widget.regions.value = labels = viewer.add_labels(LABELS.copy())
    widget.measure_button.click()
    labels.paint((40, 40), 2)
    finish(widget)
    assert not widget.csv_button.isVisibleTo(widget)


def test_csv_and_plots_are_saved(widget, viewer, measure, finish, tmp_path, monkeypatch):
    widget.regions.value = viewer.layers["classes"]
    table = measure("classes")
    monkeypatch.setattr(measure_widget, "ask_where_to_save", lambda *_, **__: tmp_path / "t.csv")
    widget.csv_button.click()
    finish(widget)
    saved = pd.read_csv(tmp_path / "t.csv")
    assert saved["class"].tolist() == ["'=A1", "<b>coarse"]
    pd.testing.assert_frame_equal(saved.drop(columns="class"), table.drop(columns="class"))
    viewer.theme = "light"
    widget.plots.save(tmp_path / "rose.svg")
    assert "&lt;b&gt;coarse" in (tmp_path / "rose.svg").read_text(encoding="utf-8")


def test_a_new_pixel_size_drops_the_old_numbers(widget, measure):
    measure("particles")
    field = widget.pixel_size
    field.setText("2 nm")
    field.setModified(True)
    field.editingFinished.emit()
    assert widget.view.isHidden()
    assert measure("particles")["d90 (nm)"][0] == pytest.approx(40, 0.05)


def test_an_empty_region_gives_an_empty_table(widget, viewer, measure):
    for layer in (viewer.add_labels(LABELS * 0), viewer.add_shapes()):
        widget.regions.value = layer
        assert measure("classes").empty
        assert measure("pieces").empty


def test_labels_painted_since_they_were_chosen_can_be_measured_within(widget, viewer, measure):
    widget.regions.value = layer = viewer.add_labels(LABELS * 0)
    assert measure("particles")["count"][0] == 0
    layer.data[:, 64:] = 7
    assert measure("particles")["count"][0] == 2


def test_stacks_plane_by_plane_and_as_a_volume(widget, viewer, measure):
    volume, _ = discs([8], (20, 40, 40), spacing=(2, 1, 1), gap=8)
    viewer.add_image(volume, scale=(2, 1, 1), units="um")
    widget.picker.extent.value = Extent.VOLUME
    assert measure("particles")["d50_by_volume (µm)"][0] == pytest.approx(16, 0.05)
    assert measure("classes")["volume (µm³)"].item() == 2 * volume.size
    widget.picker.extent.value = Extent.PLANES
    assert measure("classes")["plane"].tolist() == list(range(20))


def test_a_header_sorts_the_view_alone(widget, measure):
    table = measure("granules")
    column = table.columns.get_loc("area (µm²)")
    widget.view.sortByColumn(column, Qt.SortOrder.DescendingOrder)
    assert float(widget.view.model().index(0, column).data()) == table["area (µm²)"].max()
    assert table["band"].is_monotonic_increasing


def test_a_table_starts_with_its_sizes(measure):
    assert list(measure("pieces"))[3:5] == ["area (µm²)", "mean_width (µm)"]
    assert list(measure("shapes"))[1:3] == ["area (µm²)", "equivalent_diameter (µm)"]


@pytest.mark.parametrize(
    ("low", "high", "ticks"), [(0.21, 1.4, "0.3 0.5 0.7 1"), (19.3, 23.1, "20 21 22 23")]
)
def test_the_size_axis_has_round_ticks(low, high, ticks):
    shown = [text for _, text in _round_numbers(*np.log10([low, high]))]
    assert [text for text in shown if low < float(text) < high] == ticks.split()


def test_a_long_name_leaves_the_rose_free_and_a_unit_is_not_cut(widget, viewer, measure, qtbot):
    features = {"index": [0, 1, 2], "name": ["", "matrix", "proeutectoid carbide network"]}
    widget.regions.value = viewer.add_labels(LABELS, features=features)
    viewer.window.show()
    measure("classes")
    qtbot.wait(50)
    box = widget.plots.getItem(0, 0).vb
    legend = next(item for item in box.childItems() if hasattr(item, "getLabel"))
    assert box.mapSceneToView(legend.sceneBoundingRect().topLeft()).x() > 0.9
    unit = widget.diameters.unit
    assert unit.maximumWidth() >= unit.fontMetrics().horizontalAdvance("mm³")


def test_an_image_chosen_in_the_list_stays_chosen_when_its_result_appears(widget, viewer, measure):
    viewer.add_image(IMAGE[::-1], name="selected")
    widget.image.value = viewer.layers["a"]
    measure("particles")
    assert (widget.layer.name, viewer.layers.selection.active.name) == ("a", "selected")


def test_regions_never_stay_on_another_images_labels(widget, viewer):
    first = widget.tool.show_layer(widget.tool.source(), "pieces", Labels, LABELS)
    viewer.add_image(IMAGE[::-1], name="b")
    second = widget.tool.show_layer(widget.tool.source(), "pieces", Labels, 3 - LABELS)
    widget.regions.value = second
    viewer.layers.selection.active = viewer.layers["a"]
    assert widget.regions.value is first
    viewer.add_image(IMAGE, name="c")
    assert widget.regions.value is None


def test_the_hint_names_the_plane_that_was_measured(widget, viewer, measure):
    viewer.add_image(np.stack([IMAGE] * 5))
    viewer.dims.set_point(0, 3)
    measure("particles")
    assert widget.hint.text().startswith("Particles measured on plane 3: 6.")


def test_other_widgets_follow_an_image_chosen_in_the_list(widget, viewer, dock):
    other = dock(MeasureWidget)
    viewer.add_image(IMAGE[::-1], name="b")
    widget.image.value = viewer.layers["a"]
    widget.image.activated.emit(widget.image.currentIndex())
    assert other.layer is widget.layer is viewer.layers["a"]


def test_the_view_words_its_headers_and_units_but_the_table_keeps_them(widget):
    columns = {"volume (nm³)": [3.5e9], "area (nm²)": [2e7], "centroid-0 (nm)": [1.0]}
    widget.view.set_table(table := pd.DataFrame(columns | {"centroid-1 (nm)": [2.0]}))
    model = widget.view.model()
    shown = {
        model.headerData(k, Qt.Orientation.Horizontal): model.index(0, k).data() for k in range(4)
    }
    assert shown == {
        "volume\n(µm³)": "3.5",
        "area\n(µm²)": "20",
        "centroid y\n(nm)": "1",
        "centroid x\n(nm)": "2",
    }
    assert table["volume (nm³)"].item() == 3.5e9


def test_classes_are_counted_once_over_planes(widget, viewer, measure):
    viewer.add_image(np.stack([IMAGE] * 5))
    widget.picker.extent.value, widget.regions.value = Extent.PLANES, viewer.layers["classes"]
    measure("classes")
    assert widget.hint.text().startswith("Classes measured in 5 images: 2.")


def test_a_table_goes_with_its_channel(widget, viewer, measure):
    viewer.add_image(np.dstack([IMAGE] * 3), rgb=True)
    measure("particles")
    widget.picker.channels.value = list(widget.picker.channels.entries)[1]
    assert widget.view.isHidden()


@pytest.mark.parametrize("faces", [["white", "white"], ["#333333", "#555555"]])
def test_grey_shapes_are_plotted_in_the_colours_of_classes(faces):
    shapes = Shapes([[(0, 0), (9, 9)], [(20, 20), (29, 29)]], face_color=faces)
    assert list(region_colours(shapes, [1, 2]).values()) == list(CLASS_COLOURS[:2])
