"""Random materials, and pictures of them under changing zoom, pose, light and camera.

A material is a relief and a reflectance on a periodic tile, each a sum of a few random layers:
filtered noise, dead leaves, Voronoi cells and weaves. Its specimens share their layers' parameters
roughly, and differ in where everything lies. The default descriptor's embeddings are fitted on
these pictures.
"""

from dataclasses import dataclass

import imagecodecs
import numpy as np
from numba import njit
from scipy import fft, ndimage

TILE = 512
PICTURES = 6  # of each material

_ROWS, _COLUMNS = np.indices((TILE, TILE), np.float32)
_DOWN = fft.fftfreq(TILE).astype(np.float32)[:, np.newaxis]
_ACROSS = fft.rfftfreq(TILE).astype(np.float32)


class Draw:
    """Random parameters that a material's specimens share, but for some scatter."""

    def __init__(self, material: int, specimen: int) -> None:
        self._shared = np.random.default_rng(material)
        self.own = np.random.default_rng([material, specimen])
        self.scatter = self.choice(0, 0, 0.04, 0.1)

    def uniform(self, low: float, high: float) -> float:
        """Return a number between the limits."""
        share = self._shared.random() + self.scatter * self.own.standard_normal()
        return low + (high - low) * min(max(share, 0), 1)

    def log(self, low: float, high: float) -> float:
        """Return a number whose logarithm is uniform."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def chance(self, probability: float) -> bool:
        """Return a decision that holds for all specimens."""
        return self._shared.random() < probability

    def choice(self, *options):
        """Return an option that holds for all specimens."""
        return options[self._shared.integers(len(options))]


def standardised(field):
    """Return a field with a mean of 0 and a deviation of 1."""
    return (field - field.mean()) / (field.std() + np.float32(1e-6))


def gaussian_noise(rng, period, bandwidth=0.6, stretch=1.0):
    """Return noise with a log-normal spectrum around a period."""
    frequency = np.hypot(_DOWN * stretch**0.5, _ACROSS / stretch**0.5) + np.float32(1e-6)
    gain = np.exp(-0.5 * (np.log(frequency * period) / bandwidth) ** 2) / frequency
    gain[0, 0] = 0
    white = rng.random((*gain.shape, 2), np.float32).view(np.complex64)[..., 0] - (0.5 + 0.5j)
    return standardised(fft.irfft2(gain * white))


def warped_grid(draw, period):
    """Return the tile's coordinates, displaced smoothly."""
    reach = period * draw.log(0.7, 10)
    amount = reach * draw.log(0.003, 0.08)
    return [axis + amount * gaussian_noise(draw.own, reach) for axis in (_ROWS, _COLUMNS)]


def noise_layer(draw, period):
    """Return filtered noise, or a function of it such as two phases or veins."""
    stretch = draw.log(1, 12) if draw.chance(0.3) else 1.0
    field = gaussian_noise(draw.own, period, draw.log(0.15, 2), stretch)
    level, steepness = draw.uniform(0, 2.2), draw.log(1.5, 10)
    kind = draw.choice("plain", "plain", "ridges", "phases", "veins", "peaks", "peaks", "patchy")
    if kind == "ridges":
        return np.abs(field)
    if kind == "phases":
        return np.tanh(steepness * (field - level))
    if kind == "veins":
        return np.exp(-((steepness * (field - level / 2)) ** 2))
    if kind == "peaks":
        return np.maximum(field - level, 0)
    if kind == "patchy":
        return field * np.exp(0.3 * level * gaussian_noise(draw.own, 3 * period))
    return field


@njit(cache=True, fastmath=True)
def drop_leaves(leaves, power, dome, rim, bend, occlude):
    """Draw bent superellipses, each a row of place, half axes, angle, level and tilt."""
    field = np.zeros((TILE, TILE), np.float32)
    for i in range(len(leaves)):
        y, x, long, short, angle, level, tilt_along, tilt_across = leaves[i]
        cos, sin = np.cos(angle), np.sin(angle)
        wide = short + abs(bend * tilt_along) * long
        down, across = (
            int(abs(sin) * long + abs(cos) * wide),
            int(abs(cos) * long + abs(sin) * wide),
        )
        for row in range(int(y) - down - 1, int(y) + down + 2):
            for column in range(int(x) - across - 1, int(x) + across + 2):
                u = ((column - x) * cos + (row - y) * sin) / long
                v = (
                    (row - y) * cos - (column - x) * sin - bend * tilt_along * long * u * u
                ) / short
                depth = 1 - abs(u) ** power - abs(v) ** power if max(abs(u), abs(v)) < 1 else 0
                if depth > 0:
                    value = level * depth**dome + tilt_along * u + tilt_across * v
                    value += rim * max(0, 1 - depth * short / 4)
                    place = row % TILE, column % TILE
                    field[place] = value if occlude else field[place] + value
    return field


def leaves_layer(draw, period):
    """Return scattered or heaped grains, plates or fibres."""
    rng = draw.own
    aspect = draw.log(4, 60) if draw.chance(0.35) else draw.log(1, 3)
    radius = max(period / 3 / aspect**0.25, 0.9)
    cover = draw.log(0.8, 2.5) if draw.chance(0.35) else draw.log(0.006, 0.8)
    count = int(np.clip(cover * TILE**2 / (np.pi * radius**2 * aspect), 8, 30_000))
    short = radius * np.exp(draw.uniform(0.05, 0.7) * rng.standard_normal(count).clip(-2, 2.5))
    long = np.minimum(short * aspect ** rng.uniform(0.6, 1.2, count), TILE / 2)
    directions = draw.choice(1, 2, 3, 100, 100, 100)
    angle = np.pi * rng.integers(directions, size=count) / directions
    angle += draw.log(0.02, 0.5) * rng.standard_normal(count)
    level = 1 + draw.log(0.05, 1.5) * rng.standard_normal(count)
    tilts = draw.log(0.02, 0.6) * rng.standard_normal((2, count))
    leaves = np.stack([*rng.uniform(0, TILE, (2, count)), long, short, angle, level, *tilts], 1)
    field = drop_leaves(
        leaves,
        draw.choice(1.2, 2.0, 2.0, 2.0, 5.0),
        draw.choice(0.0, 0.2, 0.5, 1.0),
        draw.choice(0.0, 0.0, 0.0, 1.0, -1.0),
        draw.choice(0.0, 1.0),
        draw.chance(0.75),
    )
    if draw.chance(0.6):  # ragged outlines
        rows, columns = (axis.astype(np.intp) % TILE for axis in warped_grid(draw, period))
        field = field[rows, columns]
    return field


@njit(cache=True, fastmath=True)
def nearest_sites(rows, columns, sites):
    """Return the distances to the two nearest sites of a jittered lattice, and the nearest."""
    first, second = np.empty_like(rows), np.empty_like(rows)
    nearest = np.empty(rows.shape, np.intp)
    high, wide, _ = sites.shape
    for place in np.ndindex(rows.shape):
        y, x = rows[place] * high / TILE, columns[place] * wide / TILE
        best = next_best = 99.0
        for i in range(int(np.floor(y)) - 1, int(np.floor(y)) + 2):
            for j in range(int(np.floor(x)) - 1, int(np.floor(x)) + 2):
                site = sites[i % high, j % wide]
                square = (i + site[0] - y) ** 2 + (j + site[1] - x) ** 2
                if square < best:
                    nearest[place] = i % high * wide + j % wide
                best, next_best = min(best, square), min(next_best, max(best, square))
        first[place], second[place] = best**0.5, next_best**0.5
    return first, second, nearest


def cells_layer(draw, period):
    """Return Voronoi cells: as a foam, as grains or as colonies of lamellae."""
    rng = draw.own
    kind = draw.choice("walls", "walls", "domes", "pores", "tones", "facets", "lamellae")
    size = period * (draw.log(3, 12) if kind == "lamellae" else 1.5)
    stretch = draw.log(1, 3) if draw.chance(0.3) else 1.0
    shape = max(int(TILE / size / stretch), 2), max(int(TILE / size), 2)
    sites = 0.5 + (draw.log(0.05, 1) if draw.chance(0.3) else 1) * (rng.random((*shape, 2)) - 0.5)
    rows, columns = warped_grid(draw, size)
    first, second, nearest = nearest_sites(rows, columns, sites)
    tone, angle = rng.random((2, shape[0] * shape[1]), np.float32)[:, nearest]
    if kind == "walls":
        widths = draw.log(0.03, 0.4) * np.exp(draw.uniform(0, 1) * gaussian_noise(rng, size))
        return np.tanh(((second - first) / widths) ** 2) + draw.log(0.02, 1) * tone
    if kind == "domes":
        return first ** draw.log(0.7, 2.5)
    if kind == "pores":
        return np.tanh(draw.log(4, 30) * (first - draw.uniform(0.2, 0.5)))
    if kind == "tones":
        return tone
    if kind == "facets":
        return (second - first) * (tone - draw.uniform(0, 0.5))
    along = rows * np.cos(np.pi * angle) + columns * np.sin(np.pi * angle)
    wave = np.sin(along * (2 * np.pi / period) * (0.6 + 0.6 * tone))
    return np.tanh(draw.log(0.7, 4) * (wave - draw.uniform(0, 0.7)))


def weave_layer(draw, period):
    """Return uneven threads in one direction or two."""
    waves, unevenness = [], draw.log(0.03, 0.6)
    for axis in warped_grid(draw, period):
        count = max(round(TILE / period / 2 * draw.log(0.7, 1.4)), 2)
        threads = 1 + unevenness * draw.own.standard_normal(2 * count, np.float32)
        phase = axis * (2 * count / TILE)
        waves.append((np.sin(np.pi * phase), threads[np.floor(phase).astype(int) % (2 * count)]))
    (warp, warp_threads), (weft, weft_threads) = waves
    power, balance = draw.log(0.5, 3), draw.log(0.3, 1)
    ribs = np.abs(warp) ** power * warp_threads, balance * np.abs(weft) ** power * weft_threads
    kind = draw.choice("ribs", "plain", "plain", "mesh", "knots")
    if kind == "ribs":
        return ribs[0]
    if kind == "plain":
        return np.maximum(ribs[0] * (1 + 0.6 * weft), ribs[1] * (1 - 0.6 * warp))
    return np.maximum(*ribs) if kind == "mesh" else ribs[0] * ribs[1]


LAYERS = [noise_layer] * 5 + [leaves_layer] * 6 + [cells_layer] * 2 + [weave_layer] * 2


@njit(cache=True, fastmath=True)
def render(surface, side, view, corner, perspective, azimuth, zenith, gloss, shininess):
    """Shade a surface of reflectances, heights and slopes, with nine samples for each pixel."""
    image = np.zeros((side, side), np.float32)
    sin, cos, reach = np.sin(azimuth), np.cos(azimuth), 5.0
    high, low = np.cos(zenith), np.sin(zenith)
    halfway_high, halfway_low = np.cos(zenith / 2), np.sin(zenith / 2)
    for row, column in np.ndindex(3 * side, 3 * side):
        u, v = row / 3 - side / 2, column / 3 - side / 2
        depth = 1 / (1 + perspective * u / side)
        y = corner[0] + (view[0, 0] * u + view[0, 1] * v) * depth
        x = corner[1] + (view[1, 0] * u + view[1, 1] * v) * depth
        here = surface[int(y) % TILE, int(x) % TILE]
        towards = cos * here[2] + sin * here[3]
        upright = 1 / np.sqrt(1 + here[2] ** 2 + here[3] ** 2)
        obstacle = surface[int(y + reach * cos) % TILE, int(x + reach * sin) % TILE, 1] - here[1]
        unshadowed = min(max(1 + high - low * obstacle / reach * 2, 0), 1)
        radiance = here[0] * (0.1 + unshadowed * max(high + low * towards, 0) * upright)
        if gloss:
            miss = 1 - (halfway_high + halfway_low * towards) * upright
            radiance += gloss / (1 + shininess * miss / 3) ** 3
        image[row // 3, column // 3] += radiance / 9
    return image


@dataclass
class Specimen:
    """A tile of a material. Each pixel of `surface` has a reflectance, a height and two slopes."""

    surface: np.ndarray
    gloss: float
    shininess: float
    contrast: float  # in grey levels, like the noise
    noise: float
    change: float  # how much its pictures differ, from 0 to 1

    @classmethod
    def of(cls, draw: Draw) -> "Specimen":
        """Sum one to three layers and a faint grain."""
        tones, relief = np.zeros((2, TILE, TILE), np.float32)
        lit, main = draw.chance(0.6), draw.log(6, 64)
        for number in range(draw.choice(1, 2, 2, 3, 3)):
            period = min(max(main * draw.log(0.15, 4), 4), 120) if number else main
            field = standardised(draw.choice(*LAYERS)(draw, period).astype(np.float32))
            field = draw.choice(1, -1) * (draw.log(0.2, 1) if number else 1) * field.clip(-8, 8)
            if draw.chance(0.2):  # it covers only a part
                parts = gaussian_noise(draw.own, min(period * draw.log(3, 12), 400))
                field *= parts > draw.uniform(-1, 1)
            relief += field * (period / 6) * draw.log(0.2, 1)
            tones += field * (draw.log(0.1, 1) if lit else 1)
        grain = gaussian_noise(draw.own, draw.log(3, 40), 1.5)
        tones += draw.log(0.05, 0.8) * grain
        relief = ndimage.gaussian_filter(relief + draw.log(0.05, 1) * grain, 0.8, mode="wrap")
        slopes = [(np.roll(relief, 1, axis) - np.roll(relief, -1, axis)) / 2 for axis in (0, 1)]
        steepness = np.sqrt(slopes[0] ** 2 + slopes[1] ** 2)
        if not lit and draw.chance(0.3):  # edges shine in an electron microscope
            tones += draw.log(0.2, 1) * standardised(steepness)
        strength = draw.log(0.08, 0.5)
        gain = lit * strength * draw.log(0.7, 3) / steepness.mean()
        reflectance = 1 + np.tanh(strength * tones / (1 if lit else tones.std()))
        return cls(
            np.dstack([reflectance, *(gain * part for part in (relief, *slopes))]),
            draw.log(0.1, 3) * (lit and draw.chance(0.3)),
            draw.log(8, 100),
            draw.log(6, 60),
            draw.log(0.4, 4),
            draw.choice(0.5, 1.0, 1.0),
        )

    def picture(self, rng: np.random.Generator) -> np.ndarray:
        """Return a picture from a random distance and direction, in a random light."""

        def around(deviation: float) -> float:
            return float(np.exp(deviation * self.change * rng.standard_normal()))

        def smooth_field(knots: int) -> np.ndarray:
            weights = np.exp(-((np.linspace(0, knots - 1, side)[:, None] - range(knots)) ** 2))
            return standardised(weights @ rng.standard_normal((knots, knots)) @ weights.T)

        side = int(rng.uniform(128, 224))
        step = 1.7 * 2 ** (self.change * rng.uniform(-1.1, 1.1))
        tilt = self.change * rng.uniform(0, 0.95)
        view = turn(rng) @ np.diag([step / np.cos(tilt), step]) @ turn(rng)
        light = rng.uniform(0, 2 * np.pi), self.change * rng.uniform(0.15, 1.15)
        pose = view, rng.uniform(8 * TILE, 9 * TILE, 2), tilt * rng.uniform(0, 0.4)
        image = render(self.surface, side, *pose, *light, self.gloss, self.shininess)
        blur = rng.uniform(0.4, 0.4 + 1.3 * self.change) if rng.random() < 0.55 else 0.4
        image = standardised(ndimage.gaussian_filter(image, blur).clip(0) ** (0.7 * around(0.3)))
        if rng.random() < 0.08:  # something plain lies across it
            image[smooth_field(5) > rng.uniform(0.5, 1.5)] = rng.normal(0, 1.5)
        image = image + rng.uniform(0, 1) ** 3 * smooth_field(3)
        image = 120 * around(0.25) + self.contrast * around(0.35) * image
        noise = ndimage.gaussian_filter(rng.standard_normal(image.shape), rng.uniform(0.2, 0.8))
        image += self.noise * around(0.5) * standardised(noise)
        if rng.random() < 0.3:  # cameras sharpen
            image += rng.uniform(0, 1.5) * (image - ndimage.gaussian_filter(image, 1))
        image = np.rint(image.clip(0, 255)).astype(np.uint8)
        if rng.random() < 0.12:
            image = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, rng.integers(75, 98)))
        if rng.random() < 0.06:  # a painted region
            return np.where(smooth_field(6) > rng.uniform(-1, 0.3), image, np.float32("nan"))
        return image


def turn(rng):
    """Return the matrix of a random rotation."""
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def pictures(material: int) -> list[np.ndarray]:
    """Return `PICTURES` pictures of the material with this number. NaN marks what is left out."""
    draws = [Draw(material, 1), Draw(material, 2)]
    specimens = [Specimen.of(draw) for draw in (draws if draws[0].scatter else draws[:1])]
    rng = np.random.default_rng([material, 0, 1])
    return [specimens[number % len(specimens)].picture(rng) for number in range(PICTURES)]
