from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import napari_texture as nt
from napari_texture.morphology import sieve_zones
from tests.morphology.definitions import (
    DTYPES,
    extreme_values,
    images,
    seeded,
    sieve_by_definition,
)

kinds = st.sampled_from("MN")


@settings(seeded, max_examples=200)
@given(images(), kinds, st.sets(st.integers(1, 24), min_size=1, max_size=4).map(sorted))
def test_matches_the_definition(image, kind, scales):
    image = np.unique(image, return_inverse=True)[1] % 20  # keeps the definition quick
    result = nt.sieve(image, scales, kind=kind, channel_axis=None)
    np.testing.assert_array_equal(result.filtered, sieve_by_definition(image, scales, kind))
    np.testing.assert_array_equal(result.filtered[-1] + result.granules.sum(axis=0), image)


@settings(seeded, max_examples=60)
@given(images(), kinds)
def test_missing_pixels_are_like_the_outside(image, kind):
    image, scales = image % 9, (1, 2, 7)
    valid = np.random.default_rng(0).random(image.shape) < 0.8
    result = nt.sieve(np.where(valid, image, np.nan), scales, kind=kind, channel_axis=None)
    expected = sieve_by_definition(image, scales, kind, valid)
    np.testing.assert_array_equal(result.filtered, np.where(valid, expected, np.nan))
    assert not result.granules[:, ~valid].any()


@seeded
@given(images(ndims=(2, 3)))
def test_commutes_with_flips_turns_and_contrast_changes(image):
    filtered = nt.sieve(image, channel_axis=None).filtered
    for change in (np.flipud, np.rot90, np.sqrt):
        changed = nt.sieve(change(image), channel_axis=None).filtered
        np.testing.assert_array_equal(changed, [change(output) for output in filtered])
    np.testing.assert_array_equal(nt.sieve(-image, kind="N", channel_axis=None).filtered, -filtered)


@pytest.mark.filterwarnings("ignore:overflow")  # the longest floats' steps exceed float64
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_is_exact_for_every_dtype(dtype):
    values = extreme_values(dtype)
    codes = np.random.default_rng(0).integers(len(values), size=(20, 21))
    result = nt.sieve(values[codes])
    np.testing.assert_array_equal(result.filtered, values[nt.sieve(codes).filtered], strict=True)
    if dtype.kind == "f":
        assert result.granules.dtype == np.float64
        assert not np.isnan(result.granules).any()
    else:
        exact = -np.diff(np.concatenate([[values[codes]], result.filtered]).astype(object), axis=0)
        np.testing.assert_array_equal(result.granules, exact.astype(result.granules.dtype))
        assert result.granules.dtype.kind == ("i" if dtype.itemsize <= 4 else "f")


@settings(seeded, max_examples=500)
@given(st.integers(0, 2**32))
@example(1354)  # a zone reaches a deferred neighbour's level, and dies before flooding it
@example(1476)
def test_deferring_long_boundaries_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.random(rng.integers(1, 24, 2)), rng.choice([0, 0.6, 1, 2]))
    image = (field * rng.choice([4, 10, 30, 200, 1e6])).astype(int)
    longest_boundary, scales = int(rng.choice([0, 0, 5])), 2 ** np.arange(10)
    with patch.object(sieve_zones, "_DEFERRAL_AREA", np.inf):
        expected = nt.sieve(image, scales).filtered
    with patch.multiple(sieve_zones, _DEFERRAL_AREA=0, _LONGEST_BOUNDARY=longest_boundary):
        np.testing.assert_array_equal(nt.sieve(image, scales).filtered, expected)


@settings(seeded, max_examples=60)
@given(st.integers(0, 2**32))
def test_compacting_the_zones_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.random(rng.integers(1, 48, 2)), rng.choice([0, 0.6, 2]))
    image, mask = (field * rng.choice([4, 30, 1e6])).astype(int), rng.random(field.shape) < 0.95
    scales = 2 ** np.arange(10)
    with patch.object(sieve_zones, "_COMPACTION_AREAS", ()):
        expected = nt.sieve(image, scales, mask=mask).filtered
    np.testing.assert_array_equal(nt.sieve(image, scales, mask=mask).filtered, expected)
    with patch.object(sieve_zones, "_COMPACTION_AREAS", range(1, 60)):
        np.testing.assert_array_equal(nt.sieve(image, scales, mask=mask).filtered, expected)


def test_dominoes_have_the_most_extrema_that_outlast_the_first_scale():
    rows, columns = np.indices((30, 40))
    image = (rows + columns // 2) % 2 * (1 + (rows + columns // 2 * 3) % 5)
    scales = (1, 2, 3, 20)
    expected = sieve_by_definition(image, scales)
    np.testing.assert_array_equal(nt.sieve(image, scales).filtered, expected)


def test_past_the_image_s_area_the_output_is_flat():
    image = data.camera()[:64, :64]
    last_two = nt.sieve(image, (10, image.size, 10**30)).filtered[1:]
    assert np.ptp(last_two) == 0


def test_the_listed_scales_do_not_change_the_result():
    image = data.gravel()[:128, :128]
    np.testing.assert_array_equal(nt.sieve(image, [83]).filtered[0], nt.sieve(image).filtered[8])


def test_changing_the_input_afterwards_does_not_change_the_granules():
    image = np.pad([[5]], 2)
    result = nt.sieve(image, [1])
    image[:] = 0
    assert result.granules.sum() == 5


@pytest.mark.parametrize("scales", [(), (0, 1), (2, 1), (1, 1), (1.5,), (np.inf,), 5, "12"])
def test_bad_scales_are_refused(scales):
    with pytest.raises(ValueError, match="increasing whole areas"):
        nt.sieve(np.eye(3), scales)
