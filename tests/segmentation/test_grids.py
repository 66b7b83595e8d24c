import numpy as np
import pytest
from scipy import ndimage

from napari_texture._core.threads import limit_threads
from napari_texture.segmentation import grids

VALUES = np.random.default_rng(0).random((3, 14, 9)).astype(np.float32)


@pytest.mark.parametrize("steps", [(1, 1), (2, 3), (4, 4), (20, 2)])
def test_shrink_gives_the_mean_of_each_cell_even_if_cut_short(steps):
    result = grids.shrink(VALUES, steps)
    assert result.shape[1:] == grids.grid_shape(VALUES.shape[1:], steps)
    for k, i, j in np.ndindex(result.shape):
        cell = VALUES[k, i * steps[0] :, j * steps[1] :][: steps[0], : steps[1]]
        assert result[k, i, j] == pytest.approx(cell.mean(), abs=1e-6)


@pytest.mark.parametrize("step", [0.25, 0.75, 1.5, 4])
def test_resampling_shifts_nothing(step):
    ramp = np.arange(96.0)
    back = grids.enlarge(grids.shrink(ramp, (step,)), (step,), ramp.shape)
    np.testing.assert_allclose(back[8:-8], ramp[8:-8], atol=0.2)
    assert abs((back - ramp)[8:-8].mean()) < 0.01


def test_blur_is_the_gaussian_mean_over_what_exists():
    def gaussian(values):
        return ndimage.gaussian_filter(values, (0, 2, 1), mode="constant", truncate=2.5)

    expected = gaussian(VALUES) / gaussian(np.ones_like(VALUES))
    np.testing.assert_allclose(grids.blur(VALUES, (2, 1)), expected, atol=1e-5)


@pytest.mark.parametrize("steps", [(1, 1), (1, 3), (2.5, 1), (4, 4)])
def test_enlarging_into_bytes_rounds_down(steps):
    shape = tuple(int(size * step) for size, step in zip(VALUES.shape[1:], steps, strict=True))
    out = np.empty((3, *shape), np.uint8)
    grids.enlarge(255 * VALUES, steps, shape, out)
    np.testing.assert_array_equal(out, grids.enlarge(255 * VALUES, steps, shape).astype(np.uint8))


def test_blur_within_edges_smooths_each_side_and_crosses_no_barrier():
    values = np.random.default_rng(0).random((20, 20, 1)).astype(np.float32)
    values[:, 10:] += 5
    resistance = np.ones((20, 20), np.float32)
    resistance[:, 9] = 1e4
    grids.blur_within_edges(values, resistance, (8, 8))
    assert np.ptp(values[:, :9]) < 0.3
    assert values[:, :10].max() < 1
    assert values[:, 10:].min() > 5


@pytest.mark.parametrize(("total", "count"), [(5, 9), (10, 9), (1000, 7), (4096, 64)])
def test_spread_is_distinct_and_even(total, count):
    chosen = grids.spread(total, count)
    assert len(set(chosen)) == min(total, count)
    assert np.diff([0, *chosen, total]).max() <= 2 * total / count + 1


def test_a_blur_far_wider_than_the_array_is_its_mean():
    means = np.broadcast_to(VALUES.mean(axis=(1, 2), keepdims=True), VALUES.shape)
    np.testing.assert_allclose(grids.blur(VALUES, (1e7, 1e7)), means, atol=1e-5)


def test_a_long_blur_is_right_on_every_strip_and_in_a_signal():
    values = np.random.default_rng(0).random((7, 4100)).astype(np.float32)
    np.testing.assert_allclose(
        grids.blur(values, (3, 2)), grids.blur(values.T, (2, 3)).T, atol=1e-5
    )
    np.testing.assert_allclose(grids.blur(values, (2,))[3], grids.blur(values[3], (2,)), atol=1e-5)


def test_blur_within_edges_is_the_same_however_threads_share_the_lines():
    random = np.random.default_rng(0)
    shared = random.random((11, 50, 70, 40), np.float32)
    alone, resistance = shared.copy(), 1 + random.random(shared.shape[:-1], np.float32)
    for count, values in ((1, alone), (3, shared)):
        with limit_threads(count):
            grids.blur_within_edges(values, resistance, (2, 8, 8))
    np.testing.assert_array_equal(shared, alone)
