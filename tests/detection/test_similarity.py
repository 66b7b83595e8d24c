import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_texture as nt
from napari_texture._core import memory
from napari_texture.detection import similarity
from napari_texture.segmentation import pixel_features
from tests.segmentation.textures import grain, halves, mosaic

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

IMAGE, TRUTH, STROKES = halves()


def overlap(values, wanted):
    found = values >= 0.5
    return (found & wanted).sum() / (found | wanted).sum()


def plain(width, seed=5, shape=(320, 320)):
    return np.rint(128 + 30 * grain(shape, width, seed)).clip(0, 255).astype(np.uint8)


@cache
def model():
    return nt.fit_similarity(IMAGE, STROKES == 1)


@cache
def library():
    result = nt.Library()
    result.add_labels(IMAGE, STROKES, {1: "fine", 2: "coarse"})
    return result


@pytest.mark.parametrize(
    ("name", "least"), [("mosaic", 0.85), ("equal_statistics", 0.75), ("micrograph", 0.55)]
)
def test_each_class_of_a_sample_is_found_from_its_strokes_alone(name, least):
    sample = getattr(nt.samples, name)()
    features = pixel_features(sample.image)
    for label in np.unique(sample.truth):
        values = nt.similarity_map(features, sample.strokes == label)
        assert values.dtype == np.float32
        assert 0 <= values.min() < values.max() <= 1
        assert overlap(values, sample.truth == label) > least


def streaks(degrees):
    """Noise with blobs that are 6 times as long as wide, drawn at an angle without resampling."""
    waves = np.add.outer(1j * np.fft.fftfreq(320), np.fft.fftfreq(120)) * 2 * np.pi
    waves *= np.exp(1j * np.radians(degrees))
    spectrum = np.fft.fft2(np.random.default_rng(degrees).normal(size=waves.shape))
    image = np.fft.ifft2(spectrum * np.exp(-(waves.real**2 + (6 * waves.imag) ** 2) / 2)).real
    return image / image.std()


def test_a_texture_is_found_at_any_angle():
    image = np.hstack([streaks(0), grain((320, 120), 1.5), streaks(35), streaks(90)])
    stroke = np.zeros(image.shape, bool)
    stroke[100:220, 58:62] = True
    found = nt.similarity_map(image, stroke) >= 0.5
    shares = found.reshape(320, 4, 120).mean(axis=(0, 2))
    assert shares[1] < 0.15
    assert shares[[0, 2, 3]].min() > 0.75


def test_an_image_of_one_texture_is_all_alike():
    assert (nt.similarity_map(plain(1.0), STROKES == 1) >= 0.5).mean() > 0.95


def test_features_and_a_model_give_the_map_of_the_stroke(monkeypatch):
    expected, features = nt.similarity_map(IMAGE, STROKES == 1), pixel_features(IMAGE)
    copy = pickle.loads(pickle.dumps(model()))
    monkeypatch.delattr(similarity, "pixel_features")  # ready features are not computed again
    assert_array_equal(nt.similarity_map(features, STROKES == 1), expected)
    assert_array_equal(nt.similarity_map(features, copy), expected)
    with nt.limit_threads(1):
        assert_array_equal(nt.similarity_map(features, STROKES == 1), expected)


@pytest.mark.parametrize("source", ["model", "library"])
def test_other_images_are_ranked_by_how_much_they_hold(source):
    given = {"example": model()} if source == "model" else {"library": library(), "name": "fine"}
    for share in (0, 0.25, 0.6, 1):
        truth = np.tile(1 + (np.arange(320) >= 320 * share), (320, 1))
        found = nt.similarity_map(mosaic(truth, seed=7), **given) >= 0.5
        assert found.mean() == pytest.approx(share, abs=0.07 if share else 0.005)
    strangers = plain((0.5, 4)), nt.samples.texture("brick"), np.full((99, 99), 128, np.uint8)
    for stranger in strangers:
        assert (nt.similarity_map(stranger, **given) >= 0.5).mean() < 0.01


def test_a_model_follows_the_bit_depth_and_pixel_size():
    other, truth, _ = halves(seed=3)
    assert overlap(nt.similarity_map(other.astype(np.uint16) * 16, model()), truth == 1) > 0.9
    sized = nt.fit_similarity(IMAGE, STROKES == 1, spacing=1.0)
    finer, truth = (each.repeat(2, 0).repeat(2, 1) for each in (other, truth))
    assert overlap(nt.similarity_map(finer, sized, spacing=0.5), truth == 1) > 0.85


def test_a_gain_and_an_offset_change_nothing():
    expected = nt.similarity_map(IMAGE, STROKES == 2)
    assert_allclose(nt.similarity_map(IMAGE * 64.0 - 512, STROKES == 2), expected, atol=1e-3)


def test_colour_alone_tells_an_example():
    image = plain(1.0)[..., np.newaxis] + 25.0 * np.eye(3)[TRUTH]
    assert overlap(nt.similarity_map(image, STROKES == 1, channel_axis=-1), TRUTH == 1) > 0.9


def test_a_stroke_on_one_plane_finds_a_texture_in_a_volume():
    truth = np.broadcast_to(1 + (np.arange(96) >= 48), (32, 96, 96))
    stroke = np.zeros(truth.shape, bool)
    stroke[16, 20:76, 20:24] = True
    assert overlap(nt.similarity_map(mosaic(truth), stroke), truth == 1) > 0.85


def test_pixels_that_are_left_out_have_0_and_do_not_count():
    holed, mask = IMAGE.astype(float), np.ones(IMAGE.shape, bool)
    holed[:60, :90], mask[:60, :90] = np.nan, False
    values = nt.similarity_map(holed, STROKES == 1)
    assert not values[~mask].any()
    assert overlap(values, (TRUTH == 1) & mask) > 0.9
    assert_allclose(nt.similarity_map(IMAGE * mask, STROKES == 1, mask=mask), values, atol=1e-3)
    assert not nt.similarity_map(IMAGE, model(), mask=np.zeros_like(mask)).any()


@pytest.mark.parametrize("shape", [(1,), (50,), (1, 1), (2, 3), (1, 40), (2, 2, 2), (64, 64)])
def test_a_blank_or_tiny_image_is_like_itself(shape):
    dab = np.zeros(shape, bool)
    dab.flat[0] = True
    assert nt.similarity_map(np.zeros(shape), dab).min() >= 0.5
    assert nt.similarity_map(np.random.default_rng(0).random(shape), dab).max() >= 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either an example"),
        ({"example": STROKES * 0}, "no pixel on the valid part"),
        ({"example": STROKES, "mask": STROKES == 0}, "no pixel on the valid part"),
        ({"example": STROKES[1:]}, "shape of the example"),
        ({"example": TRUTH}, "several labels"),
        ({"example": STROKES, "name": "fine"}, "give the library too"),
        ({"library": nt.Library()}, "library is empty"),
    ],
)
def test_a_bad_example_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        nt.similarity_map(IMAGE, **arguments)


def test_an_example_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="which class"):
        nt.similarity_map(IMAGE, library=library())
    with pytest.raises(ValueError, match="no class 'moss'"):
        nt.similarity_map(IMAGE, library=library(), name="moss")
    for given in ({"example": model()}, {"library": library(), "name": "fine"}):
        with pytest.raises(ValueError, match="axes"):
            nt.similarity_map(np.zeros((9, 9, 9)), **given)
    with pytest.raises(ValueError, match="their own mask"):
        nt.similarity_map(pixel_features(IMAGE), STROKES, mask=TRUTH == 1)


def test_an_image_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    image = np.random.default_rng(0).integers(256, size=(2000, 2000), dtype=np.uint8)
    with pytest.raises(memory.TooLargeError):
        nt.similarity_map(image, image > 250)


def test_progress_rises_to_1():
    fractions = []
    nt.similarity_map(IMAGE, library=library(), name="coarse", progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
