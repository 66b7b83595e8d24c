"""What stands in for slower functions of SciPy and NumPy, against those."""

import numpy as np
import pytest
from scipy import ndimage

from napari_texture.measurement.distance import distance_transform
from napari_texture.measurement.foreground import eroded
from napari_texture.measurement.smoothing import quantiles


@pytest.mark.parametrize("inside", [0, 0.3, 0.9, 0.999])
@pytest.mark.parametrize("sides", [(1, 1, 1), (5.3, 1, 1.7)])
@pytest.mark.parametrize("shape", [(1,), (90,), (1, 40), (40, 1), (61, 83), (9, 20, 23)])
def test_distances_are_scipys(shape, sides, inside):
    random, sides = np.random.default_rng(0), np.array(sides[: len(shape)])
    mask = random.random(shape) < inside
    mask.flat[random.integers(mask.size)] = False
    expected = ndimage.distance_transform_edt(mask, sides)
    np.testing.assert_allclose(distance_transform(mask, sides), expected, rtol=1e-6)


def test_a_mask_without_an_outside_is_infinitely_deep():
    assert np.isposinf(distance_transform(np.ones((3, 4, 5), bool), np.ones(3))).all()


@pytest.mark.parametrize("size", [1, 2, 1001])
def test_quantiles_are_numpys(size):
    values, shares = np.random.default_rng(0).random(size, np.float32), [0, 0.5, 0.75, 0.999, 1]
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares), rtol=1e-6)


@pytest.mark.parametrize("border", [False, True])
@pytest.mark.parametrize("shape", [(9,), (1, 9), (20, 21), (6, 7, 8)])
def test_erosion_is_scipys(shape, border):
    mask = np.random.default_rng(0).random(shape) < 0.9
    expected = ndimage.binary_erosion(mask, border_value=border)
    np.testing.assert_array_equal(eroded(mask, border), expected)
