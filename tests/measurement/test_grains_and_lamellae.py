import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import napari_texture as nt
from benchmarks import object_scenes as scenes

G = ["g_intercept", "g_planimetric"]


def numbers(grains):
    return nt.grain_size(grains, spacing=0.5, unit="µm").statistics.loc[G, "value"]


def test_voronoi_grains_have_the_size_that_theory_gives():
    density = 400 / 0.256**2  # per mm²
    intercept = np.pi / 4 / np.sqrt(density)
    expected = [-6.643856 * np.log10(intercept) - 3.288, 3.321928 * np.log10(density) - 2.954]
    assert_allclose(
        numbers(scenes.grains((768, 768), 900)[0][128:-128, 128:-128]), expected, atol=0.12
    )


@pytest.mark.parametrize(("count", "gaps"), [(50, 0.25), (200, 0.25), (200, 0)])
def test_gaps_in_the_boundaries_are_closed(count, gaps):
    truth, boundaries = scenes.grains((384, 384), count, gaps=gaps, seed=9001)
    assert_allclose(numbers(nt.label_grains(boundaries=boundaries)), numbers(truth), atol=0.15)


def test_grains_are_told_by_their_tone():
    truth, rng = scenes.grains((384, 384), 100, seed=9002)[0], np.random.default_rng(0)
    image = ndimage.gaussian_filter(rng.random(101)[truth], 1) + rng.normal(0, 0.01, truth.shape)
    assert_allclose(numbers(nt.label_grains(image)), numbers(truth), atol=0.25)


def test_g_needs_a_pixel_size_and_a_plane():
    size = nt.grain_size(scenes.grains((99, 99), 20)[0])
    assert size.statistics.loc[G, "value"].isna().all()
    assert len(size.intersections) == size.statistics.loc["intersections", "value"] > 50
    with pytest.raises(ValueError, match="plane"):
        nt.grain_size(np.ones((5, 5, 5), int))


def test_pooled_g_follows_from_the_mean_intercept():
    options = nt.ObjectOptions(1, kind="grains")
    image = nt.prepare(np.zeros((200, 200)), spacing=1)
    lines = [scenes.grains(image.shape, count)[1] for count in (20, 40, 80)]
    fields = [options.find(image, labels, unit="µm") for labels in lines]
    mean = np.mean([found.statistics.loc["mean_intercept", "value"] for found in fields])
    pooled = options.pool(fields, "µm").loc["g_intercept"]
    assert pooled["low"] < pooled["value"] == pytest.approx(2 * np.log2(320 / mean))


@pytest.mark.parametrize("period", [6, 9.5, 30])
@pytest.mark.parametrize("share", [0.2, 0.6])
def test_the_spacing_of_lamellae_in_colonies(period, share):
    lamellae = scenes.lamellae((384, 384), period, share=share)
    found = nt.measure_lamellae(lamellae, spacing=0.1)["value"]
    assert found["mean_spacing"] == pytest.approx(0.1 * period, rel=0.02)
    assert found["thickness_p50"] == pytest.approx(0.1 * period * share, abs=0.11)


def test_the_spacing_with_unequal_pixels_and_in_a_volume():
    flat = nt.measure_lamellae(scenes.lamellae(period=20)[::2], spacing=(2, 1))
    volume = nt.measure_lamellae(scenes.lamellae((48, 48, 48), 9, colonies=1))
    assert_allclose([flat.iloc[0, 0], volume.iloc[0, 0]], [20, 9], 0.02)
    assert nt.measure_lamellae(np.zeros((9, 9)))["value"].isna().all()


def test_a_scratch_closes_at_its_rate_until_it_has_closed():
    tables = []
    for t, width in enumerate([40, 30, 20, 10, 0, 0]):
        labels = 1 + (np.indices((50, 90))[1] - 20 < width) * (np.arange(90) >= 20)
        tables.append(nt.measure_classes(labels, names={2: "gap"}).assign(t=t))
    gap = nt.over_time(pd.concat(tables), 7200).query("label == 2")
    assert gap["closure"].tolist() == [0, 25, 50, 75, 100, 100]
    assert_allclose(gap[["time", "closure_rate"]].iloc[-1], [36000, 12.5])
