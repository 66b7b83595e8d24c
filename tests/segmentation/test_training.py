import pickle
import tracemalloc
from itertools import product
from math import prod

import dask.array as da
import numpy as np
import pytest

from napari_texture import segment
from napari_texture.segmentation import memory_needed, train, training_windows
from napari_texture.segmentation.windows import training_pieces
from tests.segmentation.textures import agreement, halves

IMAGE, TRUTH, STROKES = halves()


def test_a_model_of_one_image_survives_pickling_and_equals_segment():
    model = pickle.loads(pickle.dumps(train([IMAGE], [STROKES])))
    assert model.labels == (1, 2)
    assert np.array_equal(model.segment(IMAGE, STROKES), segment(IMAGE, STROKES))
    assert not model.segment(np.full((30, 30), np.nan)).any()
    with pytest.raises(ValueError, match="3 axes"):
        model.segment(np.zeros((5, 9, 9)))


def test_classes_may_be_painted_on_different_images_of_different_shapes():
    images = [IMAGE, IMAGE[:250, 100:], IMAGE[:99, :99]]
    model = train(images, [STROKES * (STROKES == 1), STROKES[:250, 100:], None])
    assert agreement(model.segment(halves(seed=5)[0]), TRUTH) > 0.98


def test_tiles_equal_the_whole_image():
    image, _, strokes = halves(640)
    model, tiled = train([image], [strokes]), np.zeros(image.shape, int)
    (margin, _), side = model.margin, 20 * model.step[0]
    for row, column in product(range(0, 640, side), repeat=2):
        top, left = max(0, row - margin), max(0, column - margin)
        labels = model.segment(image[top : row + side + margin, left : column + side + margin])
        tiled[row:, column:][:side, :side] = labels[row - top :, column - left :][:side, :side]
    assert agreement(tiled, model.segment(image)) > 0.999


def test_the_memory_estimate_holds():
    image, _, strokes = halves(768)
    segment(IMAGE, STROKES)
    tracemalloc.start()
    segment(image, strokes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert memory_needed(image.shape) / 2 < peak < memory_needed(image.shape)
    assert memory_needed((4096, 4096)) < 250 * 4096**2


def pixels(windows):
    return sum(prod(side.stop - side.start for side in window) for window in windows)


@pytest.mark.parametrize("shape", [(20_000, 20_000), (100, 10**6), (40, 3000, 3000)])
def test_a_huge_image_is_sampled_within_a_budget(shape):
    assert 3e6 < pixels(training_windows(shape)) < 7e6


def test_windows_hold_every_label_however_scattered_the_strokes():
    strokes = np.zeros((5000, 5000), np.uint8)
    strokes[::300, ::300], strokes[4321, 77] = 1, 2
    windows = training_windows(strokes.shape, da.from_array(strokes, 2500, name=False))
    assert set().union(*(np.unique(strokes[window]) for window in windows)) == {0, 1, 2}
    assert pixels(windows) < 8e6


def test_a_long_series_is_sampled_within_the_same_budget():
    strokes = [STROKES] * 200 + [3 * STROKES] + [0 * STROKES]
    pieces = training_pieces(len(strokes), STROKES.shape, strokes)
    numbers = [number for number, _ in pieces]
    assert 200 in numbers
    assert 201 not in numbers
    assert pixels(window for _, window in pieces) < 7e6
