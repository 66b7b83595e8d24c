import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage import data, draw

import napari_texture as nt
from benchmarks.discs import discs
from napari_texture.measurement import Edges, Granulometry

RADII = np.geomspace(5, 24, 14)
SHAPE = (256, 256)


def assert_recovered(found, diameters):
    for polarity, sign in (("bright", 1), ("dark", -1)):
        own = found.particles[found.particles["polarity"] == polarity]
        expected = np.sort(sign * diameters[sign * diameters > 0])
        np.testing.assert_allclose(np.sort(own["equivalent_diameter"]), expected, rtol=0.05)


@pytest.mark.parametrize(
    "faults",
    [
        {"blur": 0, "noise": 0},
        {"blur": 0, "noise": 0.02, "shading": 1},
        {"blur": 2.5, "noise": 0, "gap": 12},
        {"blur": 1.5, "noise": 0.1, "shading": 3},
        {"noise": 0.2, "dark_share": 0.5},
        {"cut": True, "dark_share": 0.3, "shading": 1},
        {"shape": (128, 256), "spacing": (2, 1)},
    ],
    ids=str,
)
def test_each_whole_disc_is_counted_once_and_true_to_size(faults):
    image, diameters = discs(RADII, **{"shape": SHAPE} | faults)
    assert_recovered(nt.granulometry(image, spacing=faults.get("spacing")), diameters)


def test_balls_with_unequal_spacing():
    image, diameters = discs([7, 9, 12], (24, 64, 64), spacing=(3, 1, 1), blur=1.5, gap=10)
    assert_recovered(nt.granulometry(image, spacing=(3, 1, 1)), diameters)


def with_hot_pixels(image):
    image[5::41, 7::37] = 1000
    return image


@pytest.mark.parametrize(
    "record",
    [
        lambda image: (40 + 60 * image).astype(np.uint8),
        lambda image: (1000 * image).astype(np.int64) + 2**45,
        lambda image: np.random.default_rng(0).poisson(100 * image + 2),
        lambda image: image * 1e-12,
        with_hot_pixels,
    ],
    ids=["rounded", "offset", "photons", "tiny", "hot pixels"],
)
def test_how_the_image_was_recorded_does_not_matter(record):
    image, diameters = discs(RADII, SHAPE, blur=1.5, noise=0, shading=1, gap=8)
    assert_recovered(nt.granulometry(record(image)), diameters)


def as_jpeg(image, quality):
    pixels = (80 + 60 * image).clip(0, 255).astype(np.uint8)
    return iio.imread(iio.imwrite("<bytes>", pixels, extension=".jpg", quality=quality))


@pytest.mark.parametrize(
    "coarsen",
    [
        lambda image: as_jpeg(image, 75),
        lambda image: as_jpeg(image, 50),
        lambda image: ndimage.gaussian_filter(image, 0.7),
        lambda image: ndimage.median_filter(image, 3),
    ],
    ids=["jpeg 75", "jpeg 50", "smoothed", "median"],
)
@pytest.mark.parametrize("radii", [RADII[4:], [9]], ids=["many", "one"])
def test_coarse_noise_adds_no_particles(coarsen, radii):
    image, diameters = discs(radii, (384, 384), noise=0.15, gap=10)
    assert_recovered(nt.granulometry(coarsen(image)), diameters)


def test_crowded_particles_beside_a_scale_bar_are_not_taken_for_noise():
    image, diameters = discs([3] * 400, SHAPE, gap=4, noise=0.02)
    image = np.pad(image, ((0, 30), (0, 0)))
    image[-20:-10, 20:200] = 2
    count = nt.granulometry(as_jpeg(image, 80)).summary()["count"][0]
    assert count == pytest.approx(len(diameters) + 1, 0.02)


@pytest.mark.parametrize("mask", [None, True], ids=["left out", "kept"])
@pytest.mark.parametrize(
    ("where", "value"),
    [(np.s_[-14:-8, 20:160], 65535), (np.s_[:, :10], 0), (np.s_[-9:-2, 20:200:6], 65535)],
    ids=["scale bar", "margin", "lettering"],
)
def test_a_few_extreme_pixels_hide_no_particle(where, value, mask):
    rows, columns = np.indices((288, 288)) % 48 - 24
    image = 1200 + 600 * ndimage.gaussian_filter(1.0 * (np.hypot(rows, columns) <= 7), 1)
    image += np.random.default_rng(0).normal(0, 60, image.shape)
    image[where] = value
    found = nt.granulometry(image.astype(np.uint16), mask=mask).particles
    assert found["equivalent_diameter"].between(13.1, 14.5).sum() == 36


def test_a_smallest_diameter_of_0_has_no_floor():
    image = np.pad(np.ones((2, 2)), 9)
    assert [len(nt.granulometry(image, min_diameter=d).particles) for d in (None, 0)] == [0, 1]


def test_sharp_drawn_discs_have_exactly_their_area():
    image, areas = np.zeros((60, 200), np.uint8), []
    for k, (radius, level) in enumerate([(2.5, 255), (6, 40), (20, 120)]):
        pixels = draw.disk((30, 30 + 60 * k), radius)
        image[pixels] = level
        areas.append(len(pixels[0]))
    assert sorted(nt.granulometry(image).particles["area"]) == areas


@pytest.mark.parametrize(("noise", "shading"), [(0, 0), (0.1, 0), (0.01, 1), (0, 1)])
def test_noise_and_shading_alone_give_empty_tables(noise, shading):
    found = nt.granulometry(discs([], SHAPE, noise=noise, shading=shading)[0])
    assert found.particles.empty
    assert found.distribution().empty
    assert found.summary()["count"].tolist() == [0, 0]
    assert found.within(np.ones(SHAPE)).particles.empty


def test_coins_are_found_whole_despite_their_highlights():
    coins = nt.granulometry(data.coins(), min_diameter=20).particles
    assert (coins["polarity"] == "bright").sum() == 24
    assert coins["compactness"].min() > 0.9


def test_a_largest_diameter_looks_inside_larger_things():
    image = np.zeros((80, 80))
    image[draw.disk((40, 40), 30)] = 1
    image[draw.disk((40, 30), 4)] = 1.3
    image = ndimage.gaussian_filter(image, 1)
    sizes = [
        nt.granulometry(image, max_diameter=most).particles["equivalent_diameter"]
        for most in (99, 20)
    ]
    assert [size.tolist() for size in sizes] == [
        pytest.approx([60], 0.05),
        pytest.approx([7.6], 0.05),
    ]


def test_missing_pixels_are_like_the_outside():
    image, _ = discs(RADII, SHAPE, shading=1)
    whole = nt.granulometry(image)
    image[:, 128:] = np.nan
    cut = np.unique(whole.labels[:, 127:])
    expected = whole.particles.drop(index=cut[cut > 0])["equivalent_diameter"]
    assert_recovered(nt.granulometry(image), expected.to_numpy())


def test_sensitivity_and_shared_edges_set_what_counts():
    image = np.zeros((40, 80))
    image[10:20, 10:20], image[10:20, 50:60] = 1, 0.03
    assert len(nt.granulometry(image).particles) == 1
    assert len(nt.granulometry(image, sensitivity=4).particles) == 2
    assert len(nt.granulometry(image[:, 40:]).particles) == 1
    assert nt.granulometry(image[:, 40:], edges=Edges.of(nt.prepare(image))).particles.empty


def test_percentiles_and_histogram_by_count_and_by_area():
    diameters = np.arange(1.0, 11)
    columns = {"equivalent_diameter": diameters, "area": diameters**2, "polarity": "dark"}
    columns["weight"] = 1.0
    found = Granulometry(pd.DataFrame(columns), np.zeros(1, np.int32))
    assert found.summary().iloc[1].tolist() == ["dark", 10, 1, 5, 9, 5, 8, 10]
    dark = found.distribution([0, 2.5, 20]).iloc[2:]
    assert dark["count_share"].tolist() == [0.2, 0.8]
    assert dark["area"].tolist() == [5, 380]


@pytest.mark.parametrize("options", [{"sensitivity": 0}, {"min_diameter": 5, "max_diameter": 2}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must"):
        nt.granulometry(np.eye(9), **options)
