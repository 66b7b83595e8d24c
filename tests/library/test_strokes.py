"""Regions that are too narrow to show a texture."""

import numpy as np
import pytest

import napari_texture as nt
from napari_texture.recognition.region import Region
from napari_texture.recognition.widening import widened
from tests.recognition.textures import NAMES, SIDE, tile

ROWS, COLUMNS = np.indices((SIDE, SIDE))
STROKE = (np.abs(ROWS - COLUMNS) <= 2) & (np.abs(ROWS - 64) < 45)


def library_of(mask, image_of=tile, **options):
    library = nt.Library()
    for name in NAMES:
        library.add(image_of(name), name, mask, **options)
    return library


def test_a_library_of_strokes_names_whole_images():
    library = library_of(STROKE)
    assert [library.classify(tile(name, 5)).best for name in NAMES] == list(NAMES)


def test_a_stroke_is_named_like_the_texture_around_it():
    library = library_of(None)
    assert [library.classify(tile(name, 5), STROKE).best for name in NAMES] == list(NAMES)
    assert library.classify_regions(tile("brick", 5), STROKE)[1].best == "brick"


def test_a_widened_region_keeps_its_own_colour():
    def painted(number, tint):
        return tile("gravel", number)[..., np.newaxis] * np.where(STROKE[..., np.newaxis], tint, 1)

    tints, library = {"red": (1, 0.7, 0.7), "blue": (0.7, 0.7, 1)}, nt.Library()
    for number, (name, tint) in enumerate(tints.items()):
        library.add(painted(number, tint), name, STROKE, channel_axis=-1)
    for number, (name, tint) in enumerate(reversed(tints.items())):  # on the other's gravel
        assert library.classify(painted(number, tint), STROKE, channel_axis=-1).best == name


@pytest.mark.parametrize(("width", "expected"), [(1, 31), (11, 31), (31, 31), (50, 50)])
@pytest.mark.parametrize("height_of_pixel", [1, 4])
def test_a_band_is_widened_to_the_least_width(width, expected, height_of_pixel):
    band = (COLUMNS >= 40) & (40 + width > COLUMNS)
    image = nt.prepare(tile("gravel"), spacing=(height_of_pixel, 1))
    wide = widened(Region(np.s_[0:SIDE, 0:SIDE], band).tight(), image, 16)
    assert wide.mask.sum() == expected * SIDE
