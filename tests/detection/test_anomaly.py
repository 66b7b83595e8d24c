import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_texture as nt
from napari_texture._core import memory
from napari_texture.detection import lines
from napari_texture.segmentation import memory_needed
from tests.segmentation.textures import grain

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPE = 320, 320
Y, X = np.indices(SHAPE)


def ground(seed=0, shape=SHAPE):
    return grain(shape, 1.2, seed)


def square(side, top=100, left=150):
    return (abs(Y - top - (side - 1) / 2) < side / 2) & (abs(X - left - (side - 1) / 2) < side / 2)


def scratch(degrees):
    turned = (X - 170.3 + 1j * (Y - 140.4)) * np.exp(1j * np.radians(degrees))
    return (abs(turned.real) < 30) & (abs(turned.imag) < 1)


def with_patch(where, seed=0):
    return np.where(where, grain(SHAPE, (0.5, 3), seed + 50), ground(seed))


def defects(image, *arguments, **options):
    return nt.label_defects(nt.anomaly_map(image, *arguments, **options))


def assert_found_alone(labels, where, least):
    assert labels.max() == 1
    assert (labels & where).sum() / (labels | where).sum() > least


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [0, 1.2, 4, (0.6, 8)])
def test_a_clean_texture_has_no_defect(width, seed):
    values = nt.anomaly_map(grain(SHAPE, width, seed))
    assert values.dtype == np.float32
    assert 0 <= values.min() < values.max() < 1


@pytest.mark.parametrize("side", [np.s_[:2], np.s_[:, -1:], np.s_[:3, :3]])
def test_a_scanners_dark_edge_is_no_defect(side):
    image = ground()
    image[side] -= 4
    assert not defects(image, mask=True).any()


def test_shading_and_a_weave_are_no_defects():
    assert not defects(ground() + X / 60 - np.hypot(X - 160, Y - 160) / 80).any()
    assert not defects(np.sin(X / 1.7) + np.sin(Y / 2.9 + X / 40) + ground() / 4).any()


@pytest.mark.parametrize(("side", "least"), [(32, 0.45), (110, 0.7)])
def test_a_patch_of_the_same_mean_and_deviation_is_found(side, least):
    assert_found_alone(defects(with_patch(square(side))), square(side), least)


@pytest.mark.parametrize("degrees", [0, 17, 45, 71, 90, 104, 135, 163])
@pytest.mark.parametrize("contrast", [-2, 2])
def test_a_faint_scratch_is_found_and_outlined(degrees, contrast):
    assert_found_alone(defects(ground() + contrast * scratch(degrees)), scratch(degrees), 0.3)


def test_a_winding_crack_and_a_pit_are_found():
    crack = abs(Y - 160 - 25 * np.sin(X / 14)) < 3
    labels = defects(grain(SHAPE, 0.6) - 3 * crack)
    assert_found_alone(labels, crack, 0.4)
    assert labels[:, [0, -1]].any(axis=0).all()  # so it is measured as cut by the border
    pit = np.hypot(Y - 99, X - 77) < 4
    assert_found_alone(defects(grain(SHAPE, 0.6) - 5 * pit), pit, 0.15)


def test_defects_are_objects_to_measure():
    image = with_patch(square(40, 220, 40)) + 3 * scratch(30)
    table = nt.measure_objects(defects(image), image).sort_values("area")
    assert table["area"].tolist() == [pytest.approx(200, rel=0.5), pytest.approx(1600, rel=0.5)]


@pytest.mark.parametrize("fill", [-9, 0, np.nan])
def test_the_edge_of_a_mask_is_no_defect(fill):
    mask = (np.hypot(Y - 160, X - 160) < 150) & ~square(50, 200, 120) & (abs(X - Y - 150) > 2)
    image = np.where(mask, ground() + X / 100 + 3 * scratch(40), fill)
    values = nt.anomaly_map(image, mask=mask)
    assert not values[~mask].any()
    assert_found_alone(nt.label_defects(values), scratch(40), 0.3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", ["good", "reference", "library"])
@pytest.mark.parametrize("is_stroke", [False, True])
def test_a_good_sample_shows_up_what_fills_most_of_the_image(source, is_stroke, seed):
    bad = X > 120
    sample = (abs(X - 50) < 2) & (abs(Y - 160) < 60) if is_stroke else X < 100
    other, library = with_patch(bad, seed + 10), nt.Library()
    library.add(other, "good", sample)
    library.add(other, "bad", X > 200)
    given = {
        "good": {"good": sample},
        "reference": {"reference": nt.prepare(other, mask=sample)},
        "library": {"library": library, "name": "good"},
    }[source]
    found = defects(with_patch(bad, seed), **given) > 0
    assert found[32:-32, 130:-32].mean() > 0.9  # evidence fades towards the border
    assert found[X < 100].mean() < 0.01


def test_every_class_of_a_library_is_good_by_default():
    library = nt.Library()
    library.add(ground(1), "fine")
    library.add(grain(SHAPE, (0.5, 3), 2), "streaked")
    assert not defects(grain(SHAPE, (0.5, 3), 3), library=library).any()
    assert (defects(grain(SHAPE, 3), library=library) > 0).mean() > 0.7


@pytest.mark.parametrize("gain", [1, 1.1, 16])
def test_a_reference_may_have_another_size_and_exposure(gain):
    reference = 128 + 25 * ground(1, (400, 250))
    image = gain * (128 + 25 * with_patch(square(40)))
    assert_found_alone(defects(image, reference=reference), square(40), 0.4)


def test_a_reference_may_have_another_pixel_size():
    reference = nt.prepare(ground(1).repeat(2, 0).repeat(2, 1), spacing=0.5)
    labels = defects(with_patch(square(40)), reference=reference, spacing=1)
    assert_found_alone(labels, square(40), 0.4)


def test_a_gain_an_offset_and_threads_change_nothing():
    image = np.rint(128 + 25 * (with_patch(square(32)) + 2 * scratch(9))).astype(np.uint8)
    expected = nt.anomaly_map(image)
    assert_allclose(nt.anomaly_map(image.astype(np.uint16) * 64 + 512), expected, atol=1e-3)
    with nt.limit_threads(1):
        assert_array_equal(nt.anomaly_map(image), expected)


def test_a_stain_of_the_same_brightness_is_found():
    image = np.stack([ground() + grain(SHAPE, 1.2, k) / 4 for k in (1, 2, 3)], axis=-1)
    image[square(40)] += 1, -0.2, -1
    assert_found_alone(defects(image, channel_axis=-1), square(40), 0.4)


def test_texture_size_finds_coarser_defects():
    image, where = (
        each.repeat(3, 0).repeat(3, 1) for each in (ground() + 2 * scratch(20), scratch(20))
    )
    assert_found_alone(defects(image, texture_size=3), where, 0.3)


@pytest.mark.parametrize(("depth", "spacing", "share"), [(72, 1, 0.4), (12, (5, 1, 1), 0.05)])
def test_defects_are_found_in_a_volume(depth, spacing, share):
    """In a stack of few planes, all of which are near an edge, only a patch's core is found."""
    volume = grain((depth, 128, 128), 1.2 / np.broadcast_to(spacing, 3))
    assert not defects(volume, spacing=spacing).any()
    block = np.s_[depth // 4 : 3 * depth // 4, 24:56, 66:98]
    volume[block] = grain(volume.shape, (0, 0.5, 3), 1)[block]
    line = depth // 2, *np.nonzero(scratch(-20)[45:173, 115:243])
    volume[line] += 3
    labels = defects(volume, spacing=spacing)
    assert labels.max() == 2
    assert (labels[block] > 0).mean() > share
    assert (labels[line] > 0).mean() > 0.8


@pytest.mark.parametrize("shape", [(1,), (900,), (1, 1), (2, 3), (1, 99), (2, 2, 2), (70, 70)])
def test_a_blank_or_tiny_image_has_no_defect(shape):
    assert not defects(np.full(shape, 7)).any()
    noise = np.random.default_rng(0).random(shape)
    assert not defects(noise).any()
    assert not defects(noise, noise == noise.max()).any()
    assert not nt.anomaly_map(noise, mask=np.zeros(shape)).any()


def test_a_speck_on_a_blank_image_is_its_one_defect():
    labels = defects(square(6))
    assert labels.max() == 1
    assert labels[square(6)].all()


def test_a_bad_sample_is_refused():
    image = ground()
    for arguments, message in [
        ({"good": X < 9, "reference": image}, "only one"),
        ({"good": X < 0}, "no pixel"),
        ({"good": X[1:] < 9}, "shape of the good sample"),
        ({"reference": image * np.nan}, "no valid pixel"),
        ({"reference": np.zeros((9, 9, 9))}, "3 axes"),
        ({"library": nt.Library()}, "empty"),
        ({"texture_size": 0}, "texture_size"),
    ]:
        with pytest.raises(ValueError, match=message):
            nt.anomaly_map(image, **arguments)


def test_memory_stays_within_the_estimate_that_is_checked(monkeypatch):
    image = ground(shape=(1024, 1024))
    nt.anomaly_map(ground())
    tracemalloc.start()
    nt.anomaly_map(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < memory_needed(image.shape)
    monkeypatch.setattr(memory, "available_memory", lambda: peak)
    with pytest.raises(memory.TooLargeError):
        nt.anomaly_map(image)


@pytest.mark.parametrize("slope", [-1, -0.3, 0, 0.8])
def test_line_sums_are_those_of_the_definition(slope):
    planes, reach = ground(shape=(2, 21, 13)).astype(np.float32), 5
    shifts = np.rint(np.arange(21) * slope).astype(np.intp)
    shifts -= shifts.min()
    sums = np.empty((2, 3, 13), np.float32)
    lines._sum_lines(planes, shifts, reach, np.empty(34, np.float32), sums)
    rows, columns = np.indices(planes.shape[1:])
    for row, x in np.ndindex(sums.shape[1:]):
        y = row * lines._STRIDE
        on_line = (columns + shifts[rows] == x + shifts[y]) & (abs(rows - y) <= reach)
        assert_allclose(sums[:, row, x], planes[:, on_line].sum(axis=1), atol=1e-4)


@pytest.mark.parametrize("level", [0, 200])
def test_a_strong_spot_on_a_smooth_ground_has_no_ring_around_it(level):
    image = np.where(square(20), level, np.random.default_rng(0).normal(100, 3, SHAPE))
    assert_found_alone(defects(image), square(20), 0.5)


def test_a_blank_good_sample_is_refused():
    with pytest.raises(ValueError, match="good sample is blank"):
        nt.anomaly_map(ground(), reference=np.zeros(SHAPE))
