"""Two classes that differ only in their true size, which the pixel size alone can tell."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_texture as nt
from napari_texture.batch import classify_files
from napari_texture.recognition import magnification as magnifying

WIDTHS = {"fine": 2.0, "coarse": 4.0}  # µm


def grains(name, pixel_size, seed, side=160):
    noise = np.random.default_rng(seed).normal(size=(side, side))
    field = ndimage.gaussian_filter(noise, WIDTHS[name] / pixel_size)
    return np.rint(128 + 80 * np.tanh(2 * field / field.std())).astype(np.uint8)


def library_at(*pixel_sizes, each=1):
    library = nt.Library()
    for seed, (name, size) in enumerate([*zip(WIDTHS, pixel_sizes, strict=True)] * each):
        library.add(grains(name, size, seed), name, spacing=size, unit="µm")
    return library


@pytest.mark.parametrize("examples", [(1, 1), (0.5, 1), (1, 0.5)])
@pytest.mark.parametrize("size", [0.5, 1, 1.5])
@pytest.mark.parametrize("name", WIDTHS)
def test_textures_are_compared_at_their_true_size(examples, size, name):
    library = library_at(*examples, each=2)
    assert library.classify(grains(name, size, 7), spacing=size).best == name


def test_other_units_are_converted_and_an_unknown_size_is_taken_as_it_looks():
    library, image = library_at(1, 1), grains("fine", 0.5, 7)
    assert library.classify(image, spacing=500, unit="nm").best == "fine"
    regions = library.classify_regions(image, np.ones_like(image), spacing=500, unit="nm")
    assert regions[1].best == "fine"
    for unknown in ({}, {"spacing": 0.5, "unit": "px"}, {"spacing": 500}):
        assert library.classify(image, **unknown).best == "coarse"


def test_a_file_is_classified_at_its_own_pixel_size(tmp_path):
    metadata = {"unit": "nm"}
    image, path = grains("fine", 0.5, 7), tmp_path / "a.tif"
    tifffile.imwrite(path, image, imagej=True, resolution=(1 / 500, 1 / 500), metadata=metadata)
    assert classify_files(library_at(1, 1), [path]).table["likeliest"].tolist() == ["fine"]


def test_saved_descriptors_follow_the_middle_pixel_size(tmp_path):
    library_at(0.5, 1).save(tmp_path / "a.texlib")
    library = nt.Library.load(tmp_path / "a.texlib")
    assert [example.crops[0].described[0] for example in library.examples] == [0.5, 1]
    library.add(grains("coarse", 0.5, 3), "coarse", spacing=0.5, unit="µm")
    library.fit()
    assert [example.crops[0].described[0] for example in library.examples] == [1, 2, 1]


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_nothing_outside_the_mask_is_resampled(factor):
    image = grains("fine", 1, 0).astype(float)
    disc = np.hypot(*(np.indices(image.shape) - 80)) < 70
    plain, spoilt = (
        magnifying.describe_magnified(nt.prepare(pixels, mask=disc), factor)
        for pixels in (image, np.where(disc, image, 1e6))
    )
    np.testing.assert_array_equal(plain, spoilt)


def test_enlarging_a_large_image_takes_a_bounded_number_of_pixels(monkeypatch):
    sizes = []
    monkeypatch.setattr(magnifying, "_PART_PIXELS", 100**2)
    monkeypatch.setattr(magnifying, "describe", lambda i, **_: sizes.append(i.grey.size) or [0])
    magnifying.describe_magnified(nt.prepare(grains("fine", 1, 0, side=500)), 4)
    assert sizes == [100**2] * 4


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (1, 90), (6, 30, 30)])
@pytest.mark.parametrize("factor", [1 / 8, 3])
def test_odd_shapes_can_be_magnified(shape, factor):
    image = nt.prepare(np.random.default_rng(0).random(shape), channel_axis=None)
    assert np.isfinite(magnifying.describe_magnified(image, factor)).all()
