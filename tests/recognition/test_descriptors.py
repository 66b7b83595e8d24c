from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats
from skimage import filters

import napari_texture as nt
from napari_texture.recognition import DESCRIPTOR_VERSION, METHODS, texture_curves
from napari_texture.recognition.granule_statistics import LENGTHS, _scan_lines
from napari_texture.recognition.layout import COLUMNS, unpack
from napari_texture.recognition.region import quantised
from napari_texture.recognition.scale_space import _TAPS, _blur
from tests.recognition.textures import NAMES, examples, tile, vector

pytestmark = pytest.mark.filterwarnings("error")

GRAVEL = tile("gravel")
DISC = np.hypot(*(np.indices(GRAVEL.shape) - 60)) < 50


def test_a_changed_default_descriptor_has_a_new_version():
    """Libraries cache descriptors by version. After a change, raise it and store a new file."""
    rows, columns = np.indices((64, 80))
    waves = [np.sin(rows * columns / n) + np.cos(rows / 3 + columns / n) for n in (7, 40, 90)]
    found = nt.describe(np.rint(128 + 60 * np.stack(waves)).astype(np.uint8), channel_axis=0)
    stored = np.load(Path(__file__).with_name(f"{DESCRIPTOR_VERSION}.npy"))
    assert_allclose(found, stored, atol=3e-3)  # half precision, and roots of rounding errors


def test_lengths_are_those_of_the_papers():
    lengths = {"si": 150, "ai": 100, "si+cth": 200, "ai+cth": 150, "sieve": 30, "sieve-1d": 120}
    assert {method: len(vector("gravel", 0, method)) for method in lengths} == lengths


def test_each_histogram_sums_to_one():
    values = nt.describe(GRAVEL, "si+cth", extra_histograms=["area", "orientation"], area_power=1)
    assert_allclose(values.reshape(6, 50).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(("area_power", "bar_share"), [(0, 1 / 2), (1, 64 / 100)])
def test_histograms_of_a_bright_bar_and_a_dark_square(area_power, bar_share):
    image = np.full((40, 40), 100)
    image[4:8, 4:20], image[20:26, 20:26] = 200, 0
    image[30, 4:6] = 200  # too small to count
    elongation, compactness, scale_ratio = nt.describe(image, "si", area_power=area_power).reshape(
        3, 50
    )
    expected = np.zeros((3, 50))
    # Elongations are 1/16 and 1, a rectangle's compactness is 3/pi, and the root has 1600 pixels.
    expected[[0, 1, 2], [1, 23, 1]] = bar_share
    expected[[0, 1, 2], [25 + 24, 25 + 23, 25]] = 1 - bar_share
    assert_allclose([elongation, compactness, scale_ratio], expected, atol=1e-6)


def test_orientation_and_area_histograms_give_up_an_invariance_each():
    def extras(image):
        return nt.describe(image, "ai", extra_histograms=["area", "orientation"]).reshape(4, 50)[2:]

    streaks = tile("streaks")
    area, orientation = extras(streaks)
    assert_allclose(extras(np.rot90(streaks))[0], area, atol=1e-6)
    assert np.abs(extras(np.rot90(streaks))[1] - orientation).sum() > 1.5
    assert np.abs(extras(np.kron(streaks, np.ones((3, 3))))[0] - area).sum() > 0.3


@pytest.mark.parametrize("mask", [None, DISC])
def test_sieve_statistics_follow_their_definition(mask):
    grey = quantised(nt.prepare(GRAVEL, mask=mask))
    inside = np.ones(GRAVEL.shape, bool) if mask is None else mask
    granules, unit = nt.sieve(grey).granules[1:, inside], grey.grey[inside].std()
    magnitude = np.abs(granules) / unit
    expected = [magnitude.mean(axis=1), magnitude.std(axis=1), stats.skew(granules, axis=1)]
    assert_allclose(nt.describe(GRAVEL, "sieve", mask=mask), np.ravel(expected), atol=1e-5)


def test_the_directional_sieve_sieves_each_row_alone():
    image = GRAVEL[:6]
    grey = quantised(nt.prepare(image)).grey
    granules = np.hstack([nt.sieve(row, LENGTHS).granules[1:] for row in grey])
    means = nt.describe(image, "sieve-1d", directions=[0])[:10]
    assert_allclose(means, np.abs(granules).mean(axis=1) / grey.std(), atol=1e-6)


@pytest.mark.parametrize("degrees", [0, 20, 45, 70, 90, 135, 160, -30])
def test_scan_lines_visit_every_pixel_once_in_their_direction(degrees):
    numbers = np.arange(30 * 70).reshape(30, 70)
    signal = _scan_lines(nt.prepare(numbers), degrees)
    assert_array_equal(np.sort(signal.grey[signal.valid]), numbers.ravel())
    steps = np.diff(np.divmod(signal.grey, 70))[:, signal.valid[1:] & signal.valid[:-1]]
    assert np.abs(steps).max() == 1
    down, across = steps.mean(axis=1)
    assert abs((np.degrees(np.arctan2(-down, across)) - degrees + 90) % 180 - 90) < 2


def test_only_the_directional_sieve_tells_a_quarter_turn():
    def learn(method):
        upright = [tile("streaks", number) for number in range(4)]
        vectors = [nt.describe(image, method) for t in upright for image in (t, np.rot90(t))]
        return nt.TextureClassifier(method).fit(vectors[:4], [0, 1] * 2), vectors

    classifier, vectors = learn("sieve-1d")
    assert classifier.predict(vectors[4:]).tolist() == [0, 1, 0, 1]
    assert_array_equal(*learn("sieve")[1][:2])


@pytest.mark.parametrize("method", ["si+cth", "sieve", "sieve-zoom"])
@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose])
def test_the_papers_descriptors_ignore_flips_and_quarter_turns(method, move):
    assert_allclose(nt.describe(move(GRAVEL), method), vector("gravel", 0, method), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_gain_offset_and_grey_saved_as_colour_change_nothing(method):
    expected = vector("gravel", 0, method)
    assert_allclose(nt.describe(16 * GRAVEL.astype(np.uint16) + 99, method), expected, atol=1e-3)
    assert_array_equal(nt.describe(np.dstack([GRAVEL] * 3), method, channel_axis=-1), expected)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_outside_the_mask_counts(method):
    colour = np.dstack([GRAVEL, tile("grass"), GRAVEL]).astype(np.float32)
    expected = nt.describe(colour, method, channel_axis=-1, mask=DISC)
    colour[~DISC] = 1e6
    assert_array_equal(nt.describe(colour, method, channel_axis=-1, mask=DISC), expected)
    colour[~DISC] = np.nan
    wider = np.pad(colour, [(7, 3), (2, 0), (0, 0)], constant_values=np.nan)
    assert_array_equal(nt.describe(wider, method, channel_axis=-1), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "image",
    [
        np.ones((1, 1)),
        np.zeros((9, 9)),
        GRAVEL[0],
        GRAVEL[:, :1],
        GRAVEL[:2, :2],
        GRAVEL > 120,
        GRAVEL.reshape(8, 32, 64),
        GRAVEL.reshape(4, 8, 16, 32),
        np.where(np.eye(128), GRAVEL, np.nan),
        np.where(np.eye(128), np.inf, GRAVEL),
    ],
    ids=lambda image: f"{image.shape}",
)
def test_odd_images_give_finite_vectors_of_the_one_length(method, image):
    values = nt.describe(image, method)
    assert values.shape == vector("gravel", 0, method).shape
    assert np.isfinite(values).all()


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_any_number_of_channels_has_a_colour(count):
    channels = np.stack([GRAVEL * (1.0 + number) for number in range(count)])
    values = nt.describe(channels, channel_axis=0)
    assert values[-6] < -0.1  # the first band is weaker than the last
    assert_allclose(nt.describe(channels / 50, channel_axis=0)[-6:], values[-6:], atol=1e-6)


def test_spacing_makes_stretched_pixels_round_again():
    known, names = examples(NAMES, [0])
    stretched = ndimage.zoom(tile("cells", 1).astype(float), (1, 2))
    distance = [
        nt.distances(nt.describe(stretched, spacing=spacing), known)[0, names == "cells"]
        for spacing in [(2, 1), (2e-6, 1e-6), (1, 1)]
    ]
    assert_allclose(distance[0], distance[1], rtol=1e-3)
    assert distance[0] < 0.8 * distance[2]


def test_the_spectrum_tells_a_weave_from_noise_of_the_same_period():
    rows, columns = np.indices((128, 128))
    weave = np.sin(2 * np.pi * rows / 7) + np.sin(2 * np.pi * columns / 7)
    noise = filters.difference_of_gaussians(np.random.default_rng(0).normal(size=weave.shape), 1.4)

    def band_of_seven_pixels(image):
        return unpack(nt.describe(image)[np.newaxis])[0][0, 1, COLUMNS["spectrum"]][11:]

    woven, random = band_of_seven_pixels(weave), band_of_seven_pixels(noise)
    peaks, twofold, fourfold = 6, 7, 8  # each at most 0.3
    assert woven[peaks] > 0.28 > 0.06 > random[peaks]
    assert woven[fourfold] > 0.28 > 0.06 > max(woven[twofold], random[fourfold])


@pytest.mark.parametrize("step", [1, 4, 16])
def test_the_blur_is_a_weighted_mean_of_the_valid_pixels(step):
    planes = np.where(DISC, GRAVEL, np.nan).astype(np.float32)[np.newaxis, :40].copy()
    taps = np.zeros(4 * step + 1)
    taps[::step] = _TAPS

    def smooth(values):
        for axis in (1, 2):
            values = ndimage.correlate1d(values, taps, axis, mode="constant")
        return values

    valid, out = ~np.isnan(planes), np.empty_like(planes)
    _blur(planes, step, *np.zeros((2, planes.shape[2] + 4 * step), np.float32), out)
    assert_allclose(
        out[valid], smooth(np.nan_to_num(planes))[valid] / smooth(1.0 * valid)[valid], 1e-5
    )
    assert np.isnan(out[~valid]).all()


def test_curves_show_the_numbers_of_the_descriptors():
    curves = texture_curves(GRAVEL, mask=DISC)
    series = [list(curve.series.values()) for curve in curves.values()]
    histograms = np.concatenate([*series[:3], sum(series[3])], axis=None)
    assert_allclose(histograms, nt.describe(GRAVEL, "si+cth", mask=DISC), atol=1e-6)
    assert_allclose(np.ravel(series[4:]), nt.describe(GRAVEL, "sieve", mask=DISC), atol=1e-6)
    contrast = curves["contrast"]  # a bright shape's own pixels are its darkest
    assert (
        contrast.centres @ contrast.series["bright"]
        < 0
        < contrast.centres @ contrast.series["dark"]
    )


@pytest.mark.parametrize("method", METHODS)
def test_progress_rises_to_one(method):
    seen = []
    nt.describe(GRAVEL, method, progress=seen.append)
    assert seen[-1] == 1
    assert np.all(np.diff(seen) > -1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lbp"}, "one of default"),
        ({"mask": np.zeros(GRAVEL.shape)}, "every pixel is masked"),
        ({"area_power": 1}, "is for si"),
        ({"method": "si", "area_power": np.nan}, "between"),
        ({"method": "si", "extra_histograms": "area"}, "must list"),
        ({"directions": [0]}, "sieve-1d"),
        ({"method": "sieve-1d", "directions": []}, "one or more angles"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        nt.describe(GRAVEL, **options)
