"""A library's classes do not change with what else an image holds, nor with its exposure."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from napari_texture import Library, samples, segment
from tests.segmentation.textures import agreement, grain

SHAPE = (192, 192)
PHASES = {  # the mean and the deviation of each
    "smooth and rough": [(128, 6), (128, 25)],
    "three greys": [(60, 7), (120, 7), (180, 7)],
    "two colours": [((150, 110, 110), 8), ((110, 130, 120), 8)],
}
EXPOSURES = {
    "the same": lambda image: image,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "floats": lambda image: image / 255,
    "less gain": lambda image: image * 0.6,
}


def picture(kind, truth, seed):
    noise = grain(SHAPE, 1, seed)[..., np.newaxis]
    layers = [np.add(mean, deviation * noise) for mean, deviation in PHASES[kind]]
    return np.choose(truth[..., np.newaxis] - 1, layers).clip(0, 255).astype(np.uint8)


def layout(kind, seed):
    field = grain(SHAPE, 14, seed)
    return 1 + np.digitize(
        field, np.quantile(field, np.linspace(0, 1, len(PHASES[kind]) + 1)[1:-1])
    )


@cache
def library(kind):
    made, truth = Library(), layout(kind, 1)
    strokes = truth * (ndimage.morphological_gradient(truth, 9) == 0)
    strokes[np.arange(SHAPE[0]) % 40 > 4] = 0
    names = {k: str(k) for k in range(1, truth.max() + 1)}
    made.add_labels(picture(kind, truth, 2), strokes, names, channel_axis=-1)
    return made


@pytest.mark.parametrize("exposure", EXPOSURES)
@pytest.mark.parametrize("kind", PHASES)
def test_a_field_of_one_phase_is_that_phase(kind, exposure):
    for label in range(1, len(PHASES[kind]) + 1):
        image = EXPOSURES[exposure](picture(kind, np.full(SHAPE, label), 9))
        assert agreement(segment(image, library=library(kind), channel_axis=-1), label) > 0.99


@pytest.mark.parametrize("present", [(1, 2), (2, 3), (1, 3)])
def test_a_missing_phase_does_not_rename_the_others(present):
    truth = np.take(present, layout("smooth and rough", 5) - 1)
    labels = segment(
        picture("three greys", truth, 9), library=library("three greys"), channel_axis=-1
    )
    assert agreement(labels, truth) > 0.99


@pytest.mark.parametrize("kind", PHASES)
def test_another_brightness_and_contrast_change_nothing(kind):
    truth = layout(kind, 5)
    image = picture(kind, truth, 9) // 2 + 60
    assert agreement(segment(image, library=library(kind), channel_axis=-1), truth) > 0.95


def test_pictures_of_one_phase_each_keep_their_grey_levels():
    made, truth = Library(), layout("three greys", 5)
    for label in (1, 2, 3):
        made.add(picture("three greys", np.full(SHAPE, label), label)[..., 0], str(label))
    assert agreement(segment(picture("three greys", truth, 9)[..., 0], library=made), truth) > 0.97
    assert agreement(segment(np.full(SHAPE, 60, np.uint8), library=made), 1) == 1


@pytest.mark.parametrize("mask", [None, True])
def test_a_data_bar_or_a_scale_bar_changes_no_class(mask):
    sample, made = samples.mosaic(), Library()
    made.add_labels(sample.image, sample.strokes, dict(enumerate(sample.names, 1)))
    with_bar, burnt = np.pad(sample.image, ((0, 40), (0, 0))), sample.image.astype(np.uint16) * 16
    with_bar[-25:-18, 20:220], burnt[-25:-18, 20:220] = 255, 65535
    for image in (with_bar, burnt):
        labels = segment(image, library=made, mask=mask)
        assert agreement(labels[:480], sample.truth[:480]) > 0.97
        assert labels[-20, 100].all() == bool(mask)
