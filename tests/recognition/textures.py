"""Small textures for the tests of descriptors and classifiers."""

from functools import cache

import numpy as np
from scipy import ndimage
from skimage import data

import napari_texture as nt

PHOTOGRAPHS = {"brick": data.brick, "grass": data.grass, "gravel": data.gravel}
MADE = ("blobs", "streaks", "ridges", "specks", "cells")
NAMES = (*PHOTOGRAPHS, *MADE)
SIDE = 128


@cache
def tile(name, number=0):
    """Return one of 16 different 8-bit pieces of a texture."""
    if name in PHOTOGRAPHS:
        row, column = divmod(number, 4)
        return PHOTOGRAPHS[name]()[row * SIDE :, column * SIDE :][:SIDE, :SIDE]
    rng = np.random.default_rng([MADE.index(name), number])
    noise = rng.normal(size=(SIDE, SIDE))
    smooth = ndimage.gaussian_filter(noise, (0.7, 6) if name == "streaks" else 2)
    values = {
        "ridges": -np.abs(smooth),
        "specks": np.maximum(smooth, smooth.std()),
        "cells": ndimage.distance_transform_edt(noise < 2.5),
    }.get(name, smooth)
    values = 30 + 190 * (values - values.min()) / np.ptp(values)
    return np.rint(values + rng.normal(size=values.shape)).astype(np.uint8)


@cache
def vector(name, number=0, method="default"):
    return nt.describe(tile(name, number), method)


def examples(names, numbers, method="default"):
    """Return descriptors and their names."""
    vectors = [vector(name, number, method) for name in names for number in numbers]
    return np.stack(vectors), np.repeat(names, len(numbers))
