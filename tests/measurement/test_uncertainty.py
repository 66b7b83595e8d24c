"""A point check is right however wrong the segmentation, and needs few points if that is good."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, optimize, special, stats

import napari_texture as nt
from napari_texture.measurement.uncertainty import _lower_limit


def scene(seed=0, shape=(80, 100), bias=0.3):
    """Return a result that errs near boundaries and misses class 3, and its truth."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), 4)
    field /= field.std()
    truth = np.where(random.random(shape) < 0.02, 3, 1 + (field > 0.5))
    second = special.expit(4 * (field - 0.5 + bias + 0.2 * random.normal(size=shape)))
    chances = np.stack([1 - second, second])
    return SimpleNamespace(labels=1 + (second > 0.5), classes=(1, 2), probabilities=chances), truth


def answered(results, truths, count, seed=0):
    check = nt.PointCheck(results, seed, max_points=count)
    for _ in range(count):
        index, position = check.next_point()
        check.answer(truths[index][position])
    return check


@pytest.mark.parametrize("bias", [0.2, -3])
def test_fractions_are_unbiased_and_their_intervals_hold(bias):
    results, truths = zip(scene(0, bias=bias), scene(1, (40, 50), bias), strict=True)
    pixels = np.concatenate([truth.ravel() for truth in truths])
    true = np.bincount(pixels)[1:] / pixels.size
    runs = [answered(results, truths, 100, seed).fractions([3]) for seed in range(200)]
    fraction, low, high = np.transpose(runs, (2, 0, 1))
    assert np.allclose(fraction.sum(axis=1), 1)
    assert np.all(abs(fraction.mean(axis=0) - true) < 3.5 * stats.sem(fraction))
    assert np.all(((low <= true) & (true <= high)).mean(axis=0) >= 0.93)
    if bias > 0:
        assert fraction[:, 1].var() < true[1] * (1 - true[1]) / 100 / 3


def test_accuracy_is_estimated_and_intervals_narrow():
    result, truth = scene()
    few, many = (answered([result], [truth], count) for count in (50, 1500))
    assert many.accuracy().low < np.mean(result.labels == truth) < many.accuracy().high
    assert np.all(np.ptp(many.fractions()[:2], axis=1) < np.ptp(few.fractions()[:2], axis=1) / 4)


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (1, 10), (17, 40), (40, 40)])
def test_one_stratum_gives_wilsons_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilsoncc").low
    found = _lower_limit(np.ones(1), np.array([hits / count]), np.array([count]))
    assert found == pytest.approx(expected, abs=1e-6)


def test_the_limit_of_two_strata_meets_its_definition():
    weights, hits, counts = np.array([0.8, 0.2]), np.array([12, 9]), np.array([12, 30])
    limit = _lower_limit(weights, hits / counts, counts)

    def shares(second):
        return np.array([(limit - weights[1] * second) / weights[0], second])

    likeliest = optimize.minimize_scalar(
        lambda second: -stats.binom.logpmf(hits, counts, shares(second)).sum(), bounds=(0.01, 0.99)
    )
    p = shares(likeliest.x)
    distance = weights @ (hits / counts) - limit - 0.8 / 12 / 2
    assert distance / np.sqrt(weights**2 @ (p * (1 - p) / counts)) == pytest.approx(1.96, abs=1e-3)


def test_before_any_answer_nothing_is_claimed():
    result, _ = scene()
    table = nt.PointCheck([result]).fractions()
    assert table.loc[2].tolist() == pytest.approx([np.mean(result.labels == 2), 0, 1])


def test_skip_undo_and_the_seed():
    result, _ = scene()
    check, twin = nt.PointCheck([result], seed=3), nt.PointCheck([result], seed=3)
    first = check.next_point()
    assert first == twin.next_point() != nt.PointCheck([result], seed=4).next_point()
    check.answer(2)
    assert check.undo() == first
    check.skip()
    check.next_point()
    check.next_point()
    check.answer(np.uint8(1))
    assert (check.answers, check.n_answered) == ([None, None, 1], 1)


def test_points_avoid_what_is_left_out_in_any_dimension():
    result, _ = scene(shape=(6, 20, 30))
    result.labels[:, :, 10:] = result.probabilities[..., 10:] = 0
    check = nt.PointCheck([result], max_points=500)
    assert check.sample.positions.max(axis=0).tolist() == [5, 19, 9]
    assert 0 not in check.fractions().index


def test_misuse_is_explained():
    result, _ = scene()
    check = nt.PointCheck([result], max_points=1)
    for call, error, cause in [
        (lambda: nt.PointCheck([]), ValueError, "nothing to check"),
        (lambda: nt.PointCheck(result), TypeError, "list of results"),
        (lambda: nt.PointCheck([result.labels]), TypeError, "probabilities"),
        (lambda: check.answer(1), ValueError, "next_point first"),
        (check.undo, ValueError, "no answer"),
        (lambda: check.answer("ferrite"), TypeError, "label"),
        (lambda: [check.next_point() for _ in range(2)], ValueError, "All 1 points"),
    ]:
        with pytest.raises(error, match=cause):
            call()
