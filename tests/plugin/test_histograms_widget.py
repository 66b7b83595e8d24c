from xml.etree import ElementTree

import imageio.v3 as imageio
import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QFileDialog
from skimage import data

from napari_texture.library.examples import cut_example
from napari_texture.plugin.histograms.plots import GRANULES, SHAPES
from napari_texture.plugin.histograms.widget import HistogramsWidget
from napari_texture.recognition.curves import texture_curves

BRICK, GRASS = data.brick()[:128, :128], data.grass()[:128, :128]
IMAGE = np.hstack([BRICK, GRASS])
HALVES = np.repeat([2, 5], 128)[np.newaxis].repeat(128, axis=0)


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(IMAGE, name="<b>wall</b>")
    return dock(HistogramsWidget)


@pytest.fixture
def plot(widget, finish):
    def click(key="elongation"):
        widget.plot_button.click()
        finish(widget)
        return widget.plots.drawn[key].listDataItems() if widget.plots.drawn else []

    return click


def assert_drawn(lines, *images):
    series = [texture_curves(image)["elongation"].series for image in images]
    np.testing.assert_allclose(lines[0].yData, np.mean([s["bright"] for s in series], axis=0))
    np.testing.assert_allclose(-lines[1].yData, np.mean([s["dark"] for s in series], axis=0))


def test_one_click_plots_the_image_with_labelled_axes(widget, plot, run_script):
    assert_drawn(plot(), IMAGE)
    for keys in (SHAPES, GRANULES):
        widget.shown.value = keys
        assert tuple(widget.plots.drawn) == keys
        for item in widget.plots.drawn.values():
            assert item.getAxis("left").labelText
            assert item.getAxis("bottom").labelText
    assert "<b>wall</b>" in widget.plots.getItem(0, 0).item.toPlainText()
    copied = run_script(widget)["result"]["granule_mean"].series["all"]
    np.testing.assert_array_equal(
        widget.plots.drawn["granule_mean"].listDataItems()[0].yData, copied
    )


def test_labels_are_overlaid_in_their_colours(viewer, widget, plot, run_script):
    widget.regions.value = labels = viewer.add_labels(HALVES)
    lines = plot()
    assert_drawn(lines[:2], BRICK)
    assert_drawn(lines[2:], GRASS)
    np.testing.assert_allclose(
        lines[2].opts["pen"].color().getRgbF(), labels.get_color(5), atol=0.01
    )
    assert list(run_script(widget)["result"]) == [2, 5]


@pytest.mark.parametrize("faces", [["red", "blue"], "white"])
def test_shapes_are_told_apart(viewer, widget, plot, faces):
    boxes = [[[0, 0], [100, 100]], [[0, 140], [100, 250]]]
    widget.regions.value = viewer.add_shapes(boxes, face_color=faces)
    colours = [line.opts["pen"].color().name() for line in plot()[::2]]
    assert len(set(colours)) == 2
    assert (colours == ["#ff0000", "#0000ff"]) == (faces != "white")


def test_a_library_class_is_the_mean_of_its_examples(widget, plot, run_script):
    widget.shared.extend([cut_example(BRICK, "mix"), cut_example(IMAGE, "mix", HALVES == 5)])
    widget.against.value = "mix"
    assert_drawn(plot()[2:], BRICK, GRASS)
    assert tuple(run_script(widget)["reference"]) == SHAPES + GRANULES


def test_choosing_a_class_overlays_it_at_once(widget, plot, finish):
    widget.shared.extend([cut_example(GRASS, "grass")])
    plot()
    widget.against.value = "grass"
    finish(widget)
    assert_drawn(widget.plots.drawn["elongation"].listDataItems()[2:], GRASS)


def test_the_legend_has_every_colour_that_is_drawn(widget, plot):
    colours = {line.opts["pen"].color().name() for line in plot()}
    assert len(colours) == 2
    assert all(colour in widget.plots.getItem(0, 0).text.lower() for colour in colours)


def test_of_many_regions_the_largest_are_drawn(viewer, widget, plot):
    stripes = np.sqrt(np.indices(IMAGE.shape)[1]).astype(int)
    widget.regions.value = viewer.add_labels(stripes)
    assert len(plot()) == 2 * 12
    assert [trace.is_drawn for trace in widget.traces] == 3 * [False] + 12 * [True]


def test_an_empty_layer_is_explained(viewer, widget, plot):
    widget.regions.value = viewer.add_labels(HALVES * 0)
    assert plot() == []
    assert "Paint or draw" in widget.hint.text()


def test_plots_and_numbers_are_saved(viewer, widget, plot, tmp_path, monkeypatch):
    names = iter(["figure", "figure.svg", "numbers"])
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / next(names)), "")
    )
    viewer.theme = "light"
    bright = plot()[0].yData
    for button in (widget.plots_button, widget.plots_button, widget.numbers_button):
        button.click()
    picture = imageio.imread(tmp_path / "figure.png")
    assert np.median(picture) > 200
    assert (picture[..., :3] == (0xFF, 0x2D, 0x2D)).all(axis=-1).sum() > 1000
    words = "".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert "Elongation" in words
    assert "Granule skewness" in words
    table = pd.read_csv(tmp_path / "numbers.csv")
    assert table["plot"].nunique() == 7
    np.testing.assert_allclose(
        table.query("plot == 'Elongation' & polarity == 'bright'").value, bright
    )


def test_plots_go_when_their_regions_change(widget, viewer, plot):
    widget.regions.value = labels = viewer.add_labels(HALVES.copy())
    assert plot()
    labels.paint((5, 5), 3)
    assert not widget.plots.isVisibleTo(widget)
    assert widget.hint.text().endswith("Press Plot again.")


def test_plots_go_with_their_image(widget, viewer, plot):
    assert plot()
    viewer.add_image(BRICK)
    assert not widget.plots.isVisibleTo(widget)
