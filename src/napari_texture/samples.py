"""Sample images with their true regions and a few strokes. None needs a download.

They are generated, or built from the brick, grass and gravel photographs that come with
scikit-image (CC0).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special
from skimage import data, draw, transform

_SIDE = 512
_BRUSH_RADIUS = 3

Polyline = Sequence[tuple[int, int]]

_STEEL_STROKES: list[tuple[int, Polyline]] = [
    (1, [(290, 325), (330, 300), (350, 340)]),
    (1, [(150, 345), (145, 385), (175, 415)]),
    (2, [(205, 220), (245, 245), (270, 290)]),
    (3, [(211, 182), (309, 195), (316, 90)]),
    (4, [(259, 106), (260, 106)]),
    (4, [(301, 125), (302, 125)]),
    (4, [(362, 110), (362, 118)]),
]


@dataclass(frozen=True, eq=False)
class Sample:
    """An image to try things on.

    Attributes
    ----------
    image : ndarray of uint8, shape (512, 512)
    truth : ndarray of uint8
        The class of each pixel, from 1.
    strokes : ndarray of uint8
        What a user might paint; 0 is not painted.
    names : tuple of str
        ``names[k - 1]`` is the name of class ``k``.
    """

    image: NDArray[np.uint8]
    truth: NDArray[np.uint8]
    strokes: NDArray[np.uint8]
    names: tuple[str, ...]


def texture(name: Literal["brick", "grass", "gravel"]) -> NDArray[np.uint8]:
    """Return one of the three photographs.

    Examples
    --------
    >>> texture("brick").shape
    (512, 512)
    """
    if name not in ("brick", "grass", "gravel"):
        raise ValueError(f'The texture must be "brick", "grass" or "gravel", not {name!r}.')
    return getattr(data, name)()


def mosaic() -> Sample:
    """Return brick, grass and gravel in three regions with winding borders.

    Examples
    --------
    >>> mosaic().names
    ('brick', 'grass', 'gravel')
    """
    rows, columns = np.indices((_SIDE, _SIDE))
    is_left = columns < 215 + 35 * np.sin(rows / 70)
    is_upper = rows < 250 + 30 * np.sin(columns / 55)
    truth = np.select([is_left, is_upper], [1, 2], 3)
    image = np.choose(truth - 1, [texture("brick"), texture("grass"), texture("gravel")])
    paths = [
        [(170, 70), (230, 110), (320, 90)],
        [(90, 310), (125, 375), (110, 450)],
        [(410, 290), (385, 360), (420, 440)],
    ]
    return _sample(image, truth, paths, ("brick", "grass", "gravel"))


def equal_statistics() -> Sample:
    """Return grass within gravel, both with the same mean, deviation and histogram.

    Examples
    --------
    >>> sample = equal_statistics()
    >>> [round(sample.image[sample.truth == k].std()) for k in (1, 2)]
    [40, 40]
    """
    rows, columns = np.indices((_SIDE, _SIDE)) - _SIDE / 2
    radius = 160 + 22 * np.sin(3 * np.arctan2(rows, columns))
    truth = np.where(np.hypot(rows, columns) < radius, 2, 1)
    image = np.empty(truth.shape)
    for label, photograph in enumerate([texture("gravel"), texture("grass")], 1):
        ranks = photograph[truth == label].argsort(kind="stable").argsort()
        image[truth == label] = 128 + 40 * special.ndtri((ranks + 0.5) / ranks.size)
    paths = [[(130, 45), (60, 75), (40, 160)], [(230, 185), (270, 250), (250, 330)]]
    return _sample(image, truth, paths, ("gravel", "grass"))


def perspective() -> Sample:
    """Return a brick path that recedes through grass.

    Examples
    --------
    >>> perspective().names
    ('grass', 'brick')
    """
    last = _SIDE - 1
    square = np.array([(0, 0), (last, 0), (last, last), (0, last)])
    path = np.array([(165, -1), (345, -1), (470, _SIDE), (40, _SIDE)])
    to_square = transform.estimate_transform("projective", path, square)
    brick = transform.warp(texture("brick"), to_square, cval=np.nan, preserve_range=True)
    is_path = ~np.isnan(brick)
    image = np.where(is_path, brick, texture("grass"))
    paths = [[(60, 70), (140, 45), (220, 55)], [(250, 225), (320, 280), (400, 245)]]
    return _sample(image, 1 + is_path, paths, ("grass", "brick"))


def particles() -> Sample:
    """Return round bright particles and dark fibres in a faint, unevenly lit matrix.

    Examples
    --------
    >>> particles().names
    ('matrix', 'particles', 'fibres')
    """
    random = np.random.default_rng(0)
    truth = np.ones((_SIDE, _SIDE), np.uint8)
    strokes = np.zeros_like(truth)
    _paint(strokes, [(230, 60), (260, 130), (250, 200)], 1)
    taken = ndimage.maximum_filter(strokes, 15) > 0
    for label, count in ((3, 40), (2, 170)):
        placed = 0
        while placed < count:
            row, column = random.uniform(0, _SIDE, 2)
            radius = 3 + 16 * (1 - placed / count) ** 3
            radii = np.array((radius, radius) if label == 2 else (2.5, random.uniform(20, 45)))
            angle = random.normal(0.5, 0.2)
            ellipse = partial(draw.ellipse, row, column, shape=truth.shape, rotation=angle)
            room = ellipse(*(radii + 3))
            if not taken[room].any():
                taken[room] = True
                truth[ellipse(*radii)] = label
                if placed < 4:
                    strokes[ellipse(*(0.7 * radii))] = label
                placed += 1
    phases = ndimage.gaussian_filter(np.choose(truth - 1, [105.0, 195.0, 40.0]), 1)
    grain = 0.12 * (texture("grass") - 118.0)
    return Sample(
        _to_bytes(phases + grain + np.linspace(-15, 15, _SIDE)),
        truth,
        strokes,
        ("matrix", "particles", "fibres"),
    )


def micrograph() -> Sample:
    """Return an etched steel: plain and lamellar grains, their boundaries, and small carbides.

    The lamellae of each grain have their own angle and spacing.

    Examples
    --------
    >>> micrograph().names
    ('ferrite', 'pearlite', 'boundary', 'carbide')
    """
    random = np.random.default_rng(3)

    def waves(width: float) -> NDArray[Any]:
        noise = ndimage.gaussian_filter(random.normal(size=(_SIDE, _SIDE)), width)
        return noise / noise.std()

    rows, columns = (along + 4 * waves(20) for along in np.indices((_SIDE, _SIDE)))
    centres = (np.argwhere(np.ones((5, 5))) + random.uniform(0.1, 0.9, (25, 2))) * _SIDE / 5
    grains = np.argmin([np.hypot(rows - row, columns - column) for row, column in centres], axis=0)
    depth = ndimage.distance_transform_edt(ndimage.morphological_gradient(grains, 2) == 0)
    angle, period, tone, draws = random.random((4, len(centres)))[:, grains]
    across = rows * np.cos(np.pi * angle) + columns * np.sin(np.pi * angle) + waves(6)
    lamellae = np.sin(2 * np.pi * across / (5.5 + 3 * period))
    truth = np.where(depth <= 1, 3, np.where(draws < 0.4, 2, 1))
    for centre in random.integers(_SIDE, size=(260, 2)):
        if truth[*centre] == 1 and depth[*centre] > 9:
            truth[draw.disk(centre, random.uniform(2.5, 6), shape=truth.shape)] = 4
    levels = [140 + 16 * tone + 3 * waves(2), 135 + 48 * lamellae, 55 + 8 * waves(3), 215]
    image = ndimage.gaussian_filter(np.choose(truth - 1, levels), 0.7) + 5 * waves(0.5)

    strokes = np.zeros(truth.shape, np.uint8)
    for label, path in _STEEL_STROKES:
        brushed = np.zeros_like(strokes)
        _paint(brushed, path, label)
        strokes[(brushed == label) & (truth == label)] = label
    names = "ferrite", "pearlite", "boundary", "carbide"
    return Sample(_to_bytes(image), truth.astype(np.uint8), strokes, names)


def _sample(
    image: NDArray[Any], truth: NDArray[Any], paths: Sequence[Polyline], names: tuple[str, ...]
) -> Sample:
    strokes = np.zeros(truth.shape, np.uint8)
    for label, path in enumerate(paths, 1):
        _paint(strokes, path, label)
    return Sample(_to_bytes(image), truth.astype(np.uint8), strokes, names)


def _paint(strokes: NDArray[np.uint8], path: Polyline, label: int) -> None:
    for start, stop in pairwise(path):
        for centre in zip(*draw.line(*start, *stop), strict=True):
            strokes[draw.disk(centre, _BRUSH_RADIUS, shape=strokes.shape)] = label


def _to_bytes(image: NDArray[Any]) -> NDArray[np.uint8]:
    return np.rint(image).clip(0, 255).astype(np.uint8)
