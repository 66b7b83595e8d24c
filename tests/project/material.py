"""Small folders of generated micrographs."""

from functools import cache

import imageio.v3 as iio
import numpy as np

import napari_texture as nt
from napari_texture.project.sample import steel_field

NAMES = {1: "ferrite", 2: "pearlite"}


@cache
def field(number):
    """Return an image with ferrite on the left, and its truth. Each has another boundary."""
    ferrite, pearlite = (steel_field(number, share, 0).image[:96, :128] for share in (0, 1))
    truth = np.broadcast_to(1 + (np.arange(128) >= 40 + 12 * number), (96, 128)).astype(np.uint8)
    return np.where(truth == 1, ferrite, pearlite), truth


def strokes(labels=(1, 2)):
    painted = np.zeros((96, 128), np.uint8)
    painted[8:88, 14:20], painted[8:88, 108:114] = labels
    return painted


def write_images(folder):
    for number, name in enumerate(["hot/a.png", "hot/b.png", "cold/c.png", "cold/d.png"]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        iio.imwrite(folder / name, field(number)[0])
    return folder


def truth(entry):
    return field("abcd".index(entry.name[-5]))[1]


def painted_project(folder):
    project = nt.Project.create(folder / "steel.texproj")
    project.add(write_images(folder / "images"))
    project.classes = NAMES
    project.set_strokes("hot/a.png", strokes())
    return project


def answer(check, count):
    for _ in range(count):
        index, position = check.next_point()
        check.answer(truth(check.entries[index])[position])
