"""However its pixels were chosen, a copied script is public and gives what the widget shows."""

import numpy as np
import pytest

import napari_texture as nt
from napari_texture import samples
from napari_texture.plugin.library.widget import LibraryWidget
from napari_texture.plugin.segment.widget import SegmentWidget, Way

IMAGE = np.hstack([samples.texture("brick")[:128, :96], samples.texture("grass")[:128, :96]])
SQUARE = np.array([[10, 10], [10, 70], [70, 70], [70, 10]])
SQUARES = [SQUARE, SQUARE + np.array([0, 100])]


@pytest.fixture
def library():
    library = nt.Library()
    library.add(IMAGE[:, :96], "brick")
    library.add(IMAGE[:, 96:], "grass")
    return library


@pytest.fixture
def segmented(dock, finish, run_script):
    """Let `draw` act on the Segment widget, check the script's result, and return the script."""

    def check(draw):
        finish(widget := dock(SegmentWidget))
        draw(widget)
        finish(widget)
        shown = widget.tool.find("segmentation").data
        assert {1, 2} <= set(np.unique(shown))
        np.testing.assert_array_equal(run_script(widget)["result"], shown.squeeze())
        return widget.tool.script.value

    return check


def paint(widget):
    widget.classes.strokes.value.paint((0, 60, 50), 1)
    widget.classes.strokes.value.paint((0, 60, 150), 2)


def test_a_stacks_frame_is_a_plain_array(viewer, segmented):
    viewer.add_image(np.stack([np.pad(IMAGE, 8)] * 2), name="a")
    script = segmented(paint)
    assert "layers['a left out'].data[0]" in script
    assert "plugin" not in script


def test_strokes_on_an_axis_of_channels_are_a_plain_array(viewer, segmented):
    viewer.add_image(np.stack([IMAGE, IMAGE // 2]), axis_labels=("C", "Y", "X"))
    assert "plugin" not in segmented(paint)


def test_polygons_on_a_stack_are_drawn_once(viewer, segmented):
    viewer.add_image(np.stack([IMAGE, IMAGE[::-1]]))

    def draw(widget):
        widget.classes.polygons.value = viewer.add_shapes(SQUARES, shape_type="polygon")

    script = segmented(draw)
    assert script.rindex("read_labels") < script.index("for i in")


def test_an_unsaved_library_segments(viewer, segmented, library):
    viewer.add_image(IMAGE)

    def draw(widget):
        widget.workspace.library.extend(library.examples)
        widget.way.value = Way.LIBRARY

    assert "current_library" in segmented(draw)


def test_a_library_names_drawn_regions_of_one_plane(viewer, dock, finish, run_script, library):
    viewer.add_image(np.stack([IMAGE[:, ::-1], IMAGE]))
    viewer.dims.set_point(0, 1)
    widget = dock(LibraryWidget)
    widget.shared.extend(library.examples)
    widget.regions.value = viewer.add_shapes([*SQUARES, SQUARE + 20], shape_type="polygon")
    widget.classifying.classify_button.click()
    finish(widget)
    shown = {answer.label: answer.match.best for answer in widget.classifying.answers}
    assert shown == {1: "brick", 2: "grass", 3: "brick"}
    assert {k: match.best for k, match in run_script(widget)["result"].items()} == shown
