import numpy as np
import pandas as pd
import pytest
from napari.layers import Image
from qtpy.QtCore import QPoint, Qt
from scipy import ndimage

import napari_texture as nt
from napari_texture import samples
from napari_texture.morphology.attributes import PIXEL_FEATURES
from napari_texture.plugin.shapes import selecting
from napari_texture.plugin.shapes.criteria import Criteria
from napari_texture.plugin.shapes.widget import ShapesWidget
from napari_texture.plugin.source import Extent

IMAGE = samples.texture("gravel")[:60, :80]
TREE = nt.tree_of_shapes(IMAGE)
TABLE = nt.shape_table(TREE, 0.5)
CLICK, SELECT, FILTER = 1, 2, 3
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(IMAGE, name="a", scale=(0.5, 0.5), translate=(10, 0), units="um")
    return dock(ShapesWidget)


@pytest.fixture
def do(widget, finish):
    def act(action, *arguments):
        action(*arguments)
        finish(widget)

    return act


def test_bands_of_outlines_and_maps(widget, viewer, do, run_script):
    page = widget.outlines
    do(page.show_button.click)
    bands = viewer.layers[1:]
    names = ["1 to 10", "11 to 125", "126 to 625", "626 to 3125", "over 3125"]
    assert [layer.name for layer in bands] == [f"a shapes, {name} px" for name in names]
    assert [layer.visible for layer in bands] == [False, False, True, False, False]
    np.testing.assert_array_equal([layer.data for layer in bands], run_script(widget)["result"])
    assert set(np.unique(bands[1].data)) == {0, 1, 2}

    page.limits.value = "5"
    page.limits_unit.value = "µm²"
    do(page.all_shapes.native.click)
    assert [layer.name for layer in viewer.layers[1:]] == [
        "a shapes, 0 to 5 µm²",
        "a shapes, over 5 µm²",
    ]
    np.testing.assert_array_equal(
        viewer.layers[1].data, nt.shape_outlines(TREE, TABLE["area"] <= 5)
    )

    for page.feature.value in PIXEL_FEATURES:
        do(page.map_button.click)
        np.testing.assert_array_equal(viewer.layers[-1].data, run_script(widget)["result"])
    assert len(viewer.layers) == 4

    page.limits.value = "ten"
    do(page.show_button.click)
    assert "no clear list" in widget.hint.text()


def test_a_click_outlines_the_chain_and_steps_through_it(widget, viewer, do, run_script):
    do(widget.tabs.setCurrentIndex, CLICK)
    do(widget.clicking.click, (10 + 15, 20))
    chain, page = nt.enclosing_shapes(TREE, (30, 40)), widget.clicking
    assert run_script(widget)["result"]["shape"].tolist() == chain.tolist()
    start = page.position.value()
    for button, position in ((page.outwards, start + 1), (page.inwards, start)):
        do(button.click)
        assert page.measurements.table["area (µm²)"].item() == TABLE["area"][chain[position]]
        drawn, shape = viewer.layers["a clicked shapes"].data, TABLE.index == chain[position]
        np.testing.assert_array_equal(drawn * (drawn <= 2), nt.shape_outlines(TREE, shape))
    do(page.position.setValue, len(chain) - 1)
    assert "whole image" in widget.hint.text()

    widget.tabs.setCurrentIndex(0)
    assert not viewer.layers["a clicked shapes"].visible


def test_the_mouse_clicks_but_does_not_pan_or_paint(widget, viewer, do):
    canvas = viewer.window._qt_viewer.canvas._scene_canvas
    viewer.reset_view()
    middle = np.array(canvas.size) // 2

    def press(move):
        canvas.events.mouse_press(pos=middle, button=1, modifiers=())
        canvas.events.mouse_move(pos=middle + move, button=1, buttons=[1], modifiers=())
        canvas.events.mouse_release(pos=middle + move, button=1, modifiers=())

    do(widget.tabs.setCurrentIndex, CLICK)
    do(press, 20)
    viewer.add_labels(np.zeros(IMAGE.shape, int)).mode = "paint"
    do(press, 0)
    assert "a clicked shapes" not in viewer.layers
    viewer.layers.pop()
    viewer.reset_view()
    do(press, 1)
    assert "a clicked shapes" in viewer.layers
    viewer.window.remove_dock_widget(widget)
    assert widget.clicking._on_press not in viewer.mouse_drag_callbacks


def test_a_drag_on_the_plot_lights_up_its_shapes(widget, viewer, do, qtbot, run_script):
    viewer.window.show()
    do(widget.tabs.setCurrentIndex, SELECT)
    plot = widget.ranges.spectrum.viewport()
    qtbot.waitExposed(plot)
    qtbot.mousePress(plot, LEFT, pos=QPoint(plot.width() // 2, 60))
    for step in range(1, 5):
        qtbot.wait(25)
        qtbot.mouseMove(plot, QPoint(plot.width() // 2 + 12 * step, 60 + 15 * step))
    do(lambda: qtbot.mouseRelease(plot, LEFT, pos=QPoint(plot.width() // 2 + 48, 120)))
    ranges = widget.ranges.criteria.ranges
    assert np.isfinite([ranges["area"], ranges["elongation"]]).all()
    selected = TABLE["area"].between(*ranges["area"]) & TABLE["elongation"].between(
        *ranges["elongation"]
    )
    chosen = nt.select_shapes(TREE, selected, "best contrasted")
    assert chosen.any()
    np.testing.assert_array_equal(
        viewer.layers["a selection"].data > 0, nt.shape_labels(TREE, chosen) > 0
    )
    assert run_script(widget)["result"]["shape"].tolist() == np.flatnonzero(chosen).tolist()

    do(widget.ranges.clear_button.click)
    assert not viewer.layers["a selection"].data.any()


@pytest.mark.parametrize("nested", ["outermost", "innermost"])
def test_a_selection_becomes_labels_or_polygons(widget, viewer, do, run_script, nested):
    page = widget.selecting
    widget.tabs.setCurrentIndex(SELECT)
    page.nested.value = nested
    ranges = {"area": (3, 60), "orientation": (150, 30), "contrast": (5, np.inf)}
    do(widget.ranges.set_criteria, Criteria(ranges, "dark"))
    level = np.abs(TABLE["orientation"]) >= np.radians(60)
    selected = TABLE["area"].between(3, 60) & level & (TABLE["contrast"].abs() >= 5) & ~TREE.bright
    chosen = nt.select_shapes(TREE, selected, nested)

    do(page.labels_button.click)
    labels = viewer.layers["a selected labels"]
    np.testing.assert_array_equal(labels.data, nt.shape_labels(TREE, chosen))
    np.testing.assert_array_equal(labels.data, run_script(widget)["result"])
    areas = np.bincount(labels.data.ravel())[1:] / 4
    assert labels.features["area (µm²)"][1:].tolist() == areas.tolist()

    do(page.polygons_button.click)
    polygons = viewer.layers["a selected polygons"]
    assert polygons.features["area (µm²)"].tolist() == areas.tolist()
    for shown, expected in zip(polygons.data, run_script(widget)["result"], strict=True):
        np.testing.assert_array_equal(shown, expected)


def test_selections_of_nothing_too_much_or_nonsense(widget, viewer, do, monkeypatch):
    page = widget.selecting
    do(widget.tabs.setCurrentIndex, SELECT)
    do(page.labels_button.click)
    assert "Select some shapes first" in widget.hint.text()
    do(widget.ranges.set_criteria, Criteria({"area": (1e9, np.inf)}))
    for button in (page.labels_button, page.polygons_button):
        do(button.click)
        assert "Added 0 shapes" in widget.hint.text()
    monkeypatch.setattr(selecting, "MOST_POLYGONS", 3)
    do(widget.ranges.set_criteria, Criteria({"area": (0, 2)}))
    do(page.polygons_button.click)
    assert "or make labels" in widget.hint.text()
    widget.ranges.fields["area"].low.setText("1,5")
    do(widget.ranges.fields["area"].low.editingFinished.emit)
    assert "type a number" in widget.hint.text()


def test_the_filter_follows_recipes_and_the_last_of_many_moves(widget, viewer, do, run_script):
    do(widget.tabs.setCurrentIndex, FILTER)
    for recipe in (1, 2, 3):
        do(widget.filtering.recipe.setCurrentIndex, recipe)
        filtered = viewer.layers["a filtered"].data
        assert not np.array_equal(filtered, IMAGE)
        np.testing.assert_array_equal(filtered, run_script(widget)["result"])
    widget.filtering.recipe.setCurrentIndex(1)
    for largest in range(1, 10):
        widget.ranges.spectrum.dragged.emit({"area": (-np.inf, largest)})
    do(lambda: None)
    np.testing.assert_array_equal(
        viewer.layers["a filtered"].data, nt.filter_shapes(TREE, TABLE["area"] > 9)
    )


@pytest.mark.parametrize("extent", [Extent.PLANE, Extent.PLANES, Extent.VOLUME])
def test_stacks(widget, viewer, do, run_script, extent):
    stack = ndimage.gaussian_filter(np.random.default_rng(0).random((5, 20, 22)), 1)
    stack[:, 0, 0] = np.nan
    viewer.add_image(stack, name="s", scale=(2, 1, 1), units="um")
    widget.picker.extent.value = extent
    do(widget.outlines.show_button.click)
    do(widget.tabs.setCurrentIndex, CLICK)
    do(widget.clicking.click, (viewer.dims.point[0], 10, 10))
    assert viewer.layers["s clicked shapes"].data.any()
    widget.tabs.setCurrentIndex(SELECT)
    for plot in widget.ranges.plotted.selection.entries:
        do(setattr, widget.ranges.plotted, "value", plot)
        assert widget.hint.text() == widget.selecting.hint
    do(widget.ranges.set_criteria, Criteria({"area": (4, 60)}))
    do(widget.selecting.labels_button.click)
    layer = viewer.layers["s selected labels"]
    expected = np.reshape(run_script(widget)["result"], layer.data.shape)
    np.testing.assert_array_equal(layer.data > 0, expected > 0)
    sizes = (
        layer.features["volume (µm³)"] / 2
        if extent is Extent.VOLUME
        else layer.features["area (µm²)"]
    )
    assert (
        sizes[1:].tolist()
        == pd.Series(layer.data[layer.data > 0]).value_counts().sort_index().tolist()
    )


def test_no_image_a_flat_one_and_one_that_goes(widget, viewer, do):
    widget.tabs.setCurrentIndex(SELECT)
    do(viewer.layers.clear)
    do(widget.outlines.show_button.click)
    assert "Open an image" in widget.hint.text()
    viewer.add_image(np.zeros((1, 9)))
    do(widget.ranges.set_criteria, Criteria({"area": (1, 9)}))
    assert widget.hint.text() == "0 shapes are selected."


def test_outlines_come_out_from_under_an_opaque_result(widget, viewer, do):
    do(widget.outlines.show_button.click)
    widget.tool.show_layer(widget.tool.source(), "granules", Image, IMAGE)
    do(widget.outlines.show_button.click)
    shown = [layer for layer in viewer.layers if layer.visible]
    assert shown == [viewer.layers["a"], viewer.layers["a shapes, 126 to 625 px"]]


def test_the_click_tab_puts_down_the_brush(widget, viewer, do):
    strokes = viewer.add_labels(np.zeros(IMAGE.shape, np.uint8))
    strokes.mode = "paint"
    do(widget.tabs.setCurrentIndex, CLICK)
    assert strokes.mode == "pan_zoom"


def test_a_filter_behind_another_tab_leaves_a_new_image_alone(viewer, finish, qtbot):
    viewer.add_image(IMAGE, name="a")
    viewer.window.show()
    front, _ = viewer.window.add_plugin_dock_widget("napari-texture", "Sieve")
    dock, widget = viewer.window.add_plugin_dock_widget("napari-texture", "Shapes", tabify=True)
    widget.tabs.setCurrentIndex(FILTER)
    widget.filtering.recipe.setCurrentIndex(1)
    finish(widget)
    assert dock.windowTitle() == "Shapes"
    front.raise_()
    qtbot.waitUntil(lambda: not widget.is_in_front.value)
    viewer.add_image(IMAGE.T, name="b")
    finish(widget)
    assert "b filtered" not in viewer.layers
    dock.raise_()
    qtbot.waitUntil(lambda: "b filtered" in viewer.layers, timeout=60_000)
    finish(widget)
