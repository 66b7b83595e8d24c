"""Generated micrographs of particles, agglomerates, grains and lamellae, with their true labels."""

import numpy as np
from scipy import ndimage, spatial

FORMS = ("disc", "ellipse", "polygon", "box", "ragged", "rod", "fibre")
LOOKS = ("flat", "tones", "rim", "dome", "absorbing")


def texture(shape, sigma, rng):
    """Return smooth noise with a deviation of 1."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma)
    return field / field.std()


def _gauge(form, radius, offsets, rng):
    """Return a function of position that is 0 in a particle's middle and 1 on its outline."""
    ndim = len(offsets)
    turn = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0]
    along = np.tensordot(turn, offsets, 1) / radius
    stretch = {"disc": 1.08, "ellipse": 2.2, "box": 1.5, "rod": 1, "fibre": 1}.get(
        form, 1.7
    ) ** rng.random()
    along[0] /= np.sqrt(stretch)
    along[1] *= np.sqrt(stretch)
    length = np.linalg.norm(along, axis=0)
    if form == "box":
        return 1.12 * (along**6).sum(axis=0) ** (1 / 6)
    if form == "rod":
        along[1] += rng.uniform(-0.2, 0.2) * along[0] ** 2
        along[0] = np.maximum(np.abs(along[0]) - rng.uniform(0.8, 2), 0)
        return np.linalg.norm(along, axis=0) / max(rng.uniform(0.12, 0.4), 1.5 / radius)
    if form == "fibre":
        wave = rng.uniform(0, 0.6) * np.sin(rng.uniform(0.8, 2.5) * along[0] + 7 * rng.random())
        along[1] = (along[1] - wave) / np.sqrt(1 + sum(g**2 for g in np.gradient(wave * radius)))
        along[0] = np.maximum(np.abs(along[0]) - 2.2, 0)
        return np.linalg.norm(along, axis=0) / max(rng.uniform(0.05, 0.25), 1.5 / radius)
    if form == "polygon" and ndim == 2:
        count = rng.integers(4, 8)
        angles = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
        sides = np.c_[np.cos(angles), np.sin(angles)] / rng.uniform(0.75, 1, (count, 1))
        return np.tensordot(sides, along, 1).max(axis=0)
    angle, orders = np.arctan2(along[0], along[1]), rng.integers(3, 11, 4)
    depth = rng.uniform(0.1, 0.65) if form == "ragged" else 0.03
    return length / (1 + sum(depth / k * np.cos(k * angle + 7 * rng.random()) for k in orders))


def particles(
    shape=(256, 256),
    *,
    radius=12.0,
    spread=0.3,
    cover=0.3,
    overlap=0.1,
    sticky=0.5,
    forms=("disc",),
    look="tones",
    rough=0.0,
    blur=1.0,
    noise=0.04,
    seed=0,
):
    """Return an image of bright particles on a ground of 0, and the label of each.

    Radii are log-normal about `radius`. A share `sticky` of the particles is laid against another,
    and may cover `overlap` of the smaller one's diameter: from 0.3 they form an agglomerate.
    """
    rng, ndim = np.random.default_rng(seed), len(shape)
    image, labels = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    grain = texture(shape, rng.uniform(0.8, 2 + radius / 12), rng)
    grain = [grain, 1.3 - 1.6 * np.abs(grain), 1.6 * np.abs(grain) - 1.3][rng.integers(3)]
    rim, shadow, tones = rng.uniform(0.15, 0.9), rng.uniform(0, 0.5), rng.uniform(0.05, 0.35)
    rim_width, light = rng.uniform(1, 2.5 + radius / 5), rng.normal(0, 0.15, ndim)
    glow, bevel = rim * rng.choice([1, 1, 3]), rng.uniform(0.01, 0.15 * radius) * rng.integers(2)
    facets = rng.uniform(0, 0.35) * (rough > 0) * (rng.random() < 0.5)
    centres, radii = np.empty((0, ndim)), np.empty(0)
    filled, attempts, areas = 0, 0, [0]
    while filled < cover * image.size and attempts < image.size / radius**ndim * 8 + 300:
        attempts += 1
        size = np.clip(radius * np.exp(spread * rng.normal()), 2, min(shape) / 3)
        centre = rng.uniform(0, shape)
        reach = radii + size - 2 * overlap * rng.random() ** 0.7 * np.minimum(radii, size)
        if len(radii) and rng.random() < sticky:
            other, way = rng.integers(len(radii)), rng.normal(size=ndim)
            centre = centres[other] + way / np.linalg.norm(way) * (reach[other] + 1e-6)
        is_outside = np.any((centre < 0) | (centre >= shape))
        if is_outside or np.any(np.linalg.norm(centres - centre, axis=1) < reach):
            continue
        form = rng.choice(forms)
        is_long = form in ("rod", "fibre")
        half = size * (2.7 if is_long else 1.9) + 5
        box = tuple(
            slice(max(int(c - half), 0), min(int(c + half), n))
            for c, n in zip(centre, shape, strict=True)
        )
        offsets = np.mgrid[box] - centre.reshape(-1, *[1] * ndim)
        gauge = _gauge(form, size, offsets, rng)
        inside = gauge < 1
        hidden = labels[box][inside] > 0
        if not inside.any() or hidden.mean() > (0.03 + 1.2 * overlap) / (1 + 3 * is_long):
            continue
        height = np.sqrt(np.maximum(1 - gauge**2, 0))
        depth = (1 - gauge) * size * (0.2 if is_long else 1)
        tone = 1.0 if look == "flat" else np.exp(tones * rng.normal())
        lit = np.exp(np.tensordot(light, offsets, 1) / size)
        value = {
            "rim": lit * (1 + glow * np.exp(-np.abs(depth) / rim_width)),
            "dome": lit * (1 - 0.7 * rim + 0.7 * rim * height),
            "absorbing": 1 - rim + rim * height,
        }.get(look, 1.0)
        value = value * (1 + rough * rng.uniform(0.5, 1.5) * grain[box])
        if bevel and look != "flat":
            value = value * (1 - 0.7 * np.exp(-np.abs(depth) / bevel))
        if facets and form in ("polygon", "box", "ragged"):
            planes = np.tensordot(rng.normal(size=(4, ndim)), offsets, 1)
            planes += size * rng.normal(0, 0.4, (4, *[1] * ndim))
            value = value * np.exp(facets * rng.normal(size=4))[planes.argmax(axis=0)]
        if look in ("rim", "dome"):
            image[box] *= 1 - shadow * np.exp(-np.abs(depth) / rim_width)
        under = image[box] * (0.6 if look == "absorbing" else 0)
        image[box] = np.where(inside, under + tone * np.maximum(value, 0.2), image[box])
        labels[box][inside] = len(radii) + 1
        centres, radii = np.vstack([centres, centre]), np.append(radii, size)
        areas.append(np.count_nonzero(inside))
        filled += np.count_nonzero(~hidden)
    # What little shows of a buried particle goes to its neighbours, as nobody would outline it.
    is_buried = (np.bincount(labels.ravel(), minlength=len(areas)) < 0.35 * np.array(areas))[labels]
    labels = labels[tuple(ndimage.distance_transform_edt(is_buried, None, False, True))]
    image = ndimage.gaussian_filter(image, blur)
    return image + noise * texture(shape, rng.choice([0, 0, 0.7]), rng), labels


def grains(shape=(512, 512), count=150, *, gaps=0.0, width=2, stretch=1.0, seed=0):
    """Return the labels of Voronoi grains, and their boundaries less a share `gaps` of them."""
    rng = np.random.default_rng(seed)
    scale = np.r_[stretch, np.ones(len(shape) - 1)]
    pixels = np.indices(shape).reshape(len(shape), -1).T
    seeds = rng.uniform(0, shape, (count, len(shape)))
    labels = spatial.KDTree(seeds * scale).query(pixels * scale)[1].reshape(shape) + 1
    boundary = ndimage.morphological_gradient(labels, size=width + 1) > 0
    breaks = texture(shape, 0.07 * (labels.size / count) ** (1 / len(shape)), rng)
    return labels, boundary & (breaks >= np.quantile(breaks, gaps))


def lamellae(shape=(512, 512), period=12.0, *, share=0.3, colonies=6, seed=0):
    """Return a mask of parallel lamellae, in colonies of different directions."""
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(colonies + 1, len(shape)))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    colony = grains(shape, colonies, seed=seed)[0]
    across = np.einsum("...i,i...->...", normals[colony], np.indices(shape))
    return (across / period + rng.random(colonies + 1)[colony]) % 1 < share
