"""Small images and a library for the tests of batches and commands."""

from functools import cache

import numpy as np
import tifffile
from scipy import ndimage

from napari_texture import Library, samples

CLASSES = ("brick", "=A1 砂")
_TEXTURES = ("brick", "gravel")


@cache
def library():
    made = Library()
    for name, texture in zip(CLASSES, _TEXTURES, strict=True):
        for left in (0, 160):
            made.add(
                samples.texture(texture)[-160:, left : left + 160], name, source=f"{name}{left}"
            )
    return made


def pair(side=128, shift=0):
    """Return brick beside gravel, and its truth."""
    truth = np.broadcast_to(1 + (np.arange(side) >= side * 0.45), (side, side))
    textures = [np.roll(samples.texture(name), shift, 1)[:side, :side] for name in _TEXTURES]
    return np.choose(truth - 1, textures), truth


def flawed(seed=0, side=128):
    """Return an even grain with a glaring flaw, and the flaw's mask."""
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 1)
    flaw = np.zeros((side, side), bool)
    flaw[50:66, 80:96] = True
    image = np.where(flaw, 250 * (np.arange(side) // 2 % 2), 120 + 40 * grain)
    return image.astype(np.uint8), flaw


def strokes(side=128):
    painted = np.zeros((side, side), np.uint8)
    painted[10:-10, side // 5 : side // 5 + 5] = 1
    painted[10:-10, -side // 5 - 5 : -side // 5] = 2
    return painted


def save(path, image, size=None, unit="um", **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    if size is None:
        tifffile.imwrite(path, image, photometric="minisblack")
    else:
        metadata |= {"unit": unit, "axes": metadata.get("axes", "TZYX"[-image.ndim :])}
        tifffile.imwrite(path, image, imagej=True, resolution=(1 / size,) * 2, metadata=metadata)
    return path


class InterruptError(Exception):
    pass


def interrupt_at(limit):
    def progress(fraction):
        if fraction >= limit:
            raise InterruptError

    return progress
