"""The separable filters against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from napari_texture._core.convolution import box_extreme, box_mean, correlate, gaussian

SHAPES = [(1,), (50,), (1, 9), (9, 1), (13, 17), (3, 2500), (5, 6, 7), (2, 3, 4, 5)]


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("sigmas", [(0, 0, 0, 0), (1, 0, 2, 0), (0, 3, 0, 0.7), (9, 0.6, 1, 2)])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_gaussian_reflects_or_takes_the_mean_of_what_exists(shape, sigmas):
    values, sigmas = noise(shape), sigmas[-len(shape) :]
    weights = [gaussian(sigma) for sigma in sigmas]
    assert_allclose(correlate(values, weights), ndimage.gaussian_filter(values, sigmas), atol=1e-6)
    total, cover = (
        ndimage.gaussian_filter(each, sigmas, mode="constant") for each in (values, 0 * values + 1)
    )
    assert_allclose(correlate(values, weights, reflect=False), total / cover, atol=1e-5)


def test_weights_need_not_be_symmetric_and_leading_axes_are_left():
    values = noise((3, 8, 9))
    expected = ndimage.correlate1d(ndimage.correlate1d(values, [-1, 0, 1], 1), [1, 2, 4], 2)
    assert_allclose(correlate(values, [(-1, 0, 1), (1, 2, 4)]), expected, atol=1e-5)


def test_a_value_depends_neither_on_its_place_nor_on_a_mirror():
    values, weights = noise((60, 150)), [gaussian(2.0)] * 2
    whole = correlate(values, weights)
    assert_array_equal(correlate(values[::-1, ::-1], weights)[::-1, ::-1], whole)
    assert_array_equal(correlate(values[3:, 5:77], weights)[8:, 8:-8], whole[11:, 13:69])


@pytest.mark.parametrize("size", [1, 3, 5, 13, 31])
@pytest.mark.parametrize("shape", SHAPES)
def test_boxes_are_scipys(shape, size):
    values = noise(shape)
    assert_allclose(box_mean(values, size), ndimage.uniform_filter(values, size), atol=1e-6)
    assert_array_equal(box_extreme(np.maximum, values, size), ndimage.maximum_filter(values, size))
    flags = values > 0.1
    assert_array_equal(box_extreme(np.minimum, flags, size), ndimage.minimum_filter(flags, size))
