from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data

from benchmarks.discs import discs
from napari_texture._core.progress import silent
from napari_texture._core.units import PixelSize
from napari_texture.batch import ImageFile, Reading, Workers
from napari_texture.batch.tiled_measuring import measure_in_tiles
from napari_texture.measurement import measure_classes, montage, wide_regions


def both(labels, image=None, *, side, spacing, names=None):
    axes = "ZYX"[-labels.ndim :]
    size = PixelSize(dict(zip(axes, spacing, strict=True)), "µm")

    def stack(array):
        return Reading(volume=labels.ndim == 3).arrange(ImageFile(Path(), array, axes, size))

    images = None if image is None else stack(image)
    tiled = measure_in_tiles(stack(labels), images, 0, names or {}, side, Workers(), silent)
    whole = measure_classes(labels, image, names=names, spacing=spacing, channel_axis=None)
    assert list(tiled) == list(whole)
    return tiled, whole


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("shape", "spacing"), [((23, 31), (1, 1.5)), ((7, 11, 13), (2, 1, 1))])
def test_areas_counts_boundaries_and_widths_are_exact(shape, spacing, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 1, 2, 7], shape, p=[0.5, 0.35, 0.1, 0.05])
    tiled, whole = both(labels, side=8, spacing=spacing, names={2: "two", 5: "absent"})
    assert_array_equal(tiled[["label", "class", "count"]], whole[["label", "class", "count"]])
    assert_allclose(tiled.iloc[:, 2:], whole.iloc[:, 2:], rtol=1e-6)


def test_pieces_that_meet_only_across_the_corner_of_four_tiles_are_one():
    for labels in (np.eye(16, dtype=int), np.eye(16, dtype=int)[::-1]):
        assert both(labels, side=8, spacing=(1, 1))[0]["count"].tolist() == [1]


@pytest.mark.parametrize("cells", [10**5, 10**6])
def test_regions_wider_than_the_margin(cells, monkeypatch):
    monkeypatch.setattr(wide_regions, "_MOST_CELLS", cells)
    labels = 1 + (np.hypot(*np.indices((1000, 900)) - 200.0) < 150)
    tiled, whole = both(labels, side=500, spacing=(1, 1))
    assert_allclose(tiled["mean_width"], whole["mean_width"], rtol=0.01)
    ball = 1 + (np.linalg.norm(np.indices((14, 130, 130)).T * (10, 1, 1) - 30, axis=-1).T < 40)
    tiled, whole = both(ball, side=70, spacing=(10, 1, 1))
    assert_allclose(tiled["mean_width"], whole["mean_width"], rtol=0.03)
    assert both(np.ones((40, 40), int), side=20, spacing=(1, 1))[0]["mean_width"].isna().all()


@pytest.mark.parametrize(
    ("shape", "spacing", "side"),
    [((150, 700), (1, 1), 130), ((90, 120), (1, 1.5), 25), ((9, 40, 90), (2, 1, 1), 16)],
)
def test_a_ragged_band_across_the_image_is_as_wide_as_in_the_whole(shape, spacing, side):
    rng = np.random.default_rng(0)
    *_, rows, columns = np.indices(shape)
    left, right = rng.integers(shape[-1] // 8, size=(2, *shape[:-1], 1))
    slanted = columns - rows // 10
    labels = 1 + ((slanted > 5 + left) & (slanted < 0.85 * shape[-1] - right))
    labels[..., 3:6, :2] = 2  # a piece of the band's class that is no band
    tiled, whole = both(labels, side=side, spacing=spacing)
    assert tiled["area_over_length"][1] == pytest.approx(whole["area_over_length"][1])
    assert_allclose(tiled["mean_width"], whole["mean_width"], rtol=0.01)


@pytest.mark.parametrize("name", ["gravel", "grass", "hubble_deep_field"])
def test_a_texture_has_as_many_particles_as_in_the_whole(name):
    picture = getattr(data, name)()
    picture = picture[..., 1] if picture.ndim == 3 else np.pad(picture, (0, 450), "symmetric")
    image = picture * np.linspace(0.6, 1, picture.shape[1])
    tiled, whole = both(np.ones(image.shape, int), image, side=340, spacing=(1, 1))
    assert whole["bright_count"][0] + whole["dark_count"][0] > 300
    assert_allclose(tiled.filter(like="_count"), whole.filter(like="_count"), rtol=0.01, atol=1)


def test_an_image_that_is_sampled_has_the_same_particles_too(monkeypatch):
    monkeypatch.setattr(montage, "_MOST_PIXELS", 400**2)
    image, diameters = discs([4, 6, 9] * 60, (700, 900), noise=0.1, shading=3, gap=8)
    tiled, whole = both(np.ones(image.shape, int), image, side=300, spacing=(1, 1))
    assert tiled["bright_count"][0] == whole["bright_count"][0] == len(diameters)


def test_particles_and_orientation_with_missing_pixels():
    rng = np.random.default_rng(0)
    seeds = np.ones((500, 900), bool)
    seeds[20::40, 25::50] = False
    image = (ndimage.distance_transform_edt(seeds, sampling=(1, 0.6)) < 8) * 100.0
    image[:, 600:] *= 0.8
    image = ndimage.gaussian_filter(image, 1) + rng.normal(0, 2, image.shape)
    image[:, -50:] = np.nan
    labels = np.broadcast_to(1 + (np.arange(900) > 400), image.shape)
    tiled, whole = both(labels, image, side=275, spacing=(1, 1))
    exact = ["area", "area_fraction", "boundary_length", "bright_count", "dark_count"]
    close = ["bright_d50", "orientation_strength"]
    assert whole["bright_count"].min() > 90
    assert_allclose(tiled[exact], whole[exact])
    assert_allclose(tiled[close], whole[close], rtol=0.02)
    assert_allclose(
        np.cos(2 * (tiled["dominant_orientation"] - whole["dominant_orientation"])), 1, atol=1e-4
    )
