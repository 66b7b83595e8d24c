import pytest
from napari.layers import Image
from npe2 import PluginManifest
from qtpy.QtWidgets import QPushButton

from napari_texture.io import SUFFIXES

MANIFEST = PluginManifest.from_distribution("napari-texture")
WIDGETS = ["Shapes", "Sieve", "Histograms", "Segment", "Library", "Measure", "Project"]
LAPTOP = (420, 640)  # pixels that a dock may take


@pytest.mark.parametrize("name", WIDGETS)
def test_each_widget_opens_fits_a_laptop_and_asks_for_an_image(viewer, name, finish):
    _, widget = viewer.window.add_plugin_dock_widget("napari-texture", name)
    finish(widget)
    assert ("folder of images" if name == "Project" else "Open an image") in widget.hint.text()
    assert any(button.property("primary") for button in widget.findChildren(QPushButton))
    assert widget.minimumSizeHint().width() <= LAPTOP[0]
    assert widget.minimumSizeHint().height() <= LAPTOP[1]


def test_each_widget_is_in_a_layers_menu():
    listed = {item.command for items in MANIFEST.contributions.menus.values() for item in items}
    assert listed == {widget.command for widget in MANIFEST.contributions.widgets}


def test_each_sample_opens_with_its_truth_and_strokes(viewer):
    for sample in MANIFEST.contributions.sample_data:
        image, truth, strokes = viewer.open_sample("napari-texture", sample.key)
        assert isinstance(image, Image)
        assert (truth.name, strokes.name) == (f"{image.name} truth", f"{image.name} strokes")


def test_the_reader_is_offered_for_every_format():
    (reader,) = MANIFEST.contributions.readers
    assert reader.filename_patterns == [f"*{suffix}" for suffix in SUFFIXES]
