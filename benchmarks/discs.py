"""Images of discs, or balls, of known sizes, with the faults of a real microscope."""

import numpy as np
from scipy import ndimage


def discs(
    radii,
    shape=(512, 512),
    *,
    spacing=1.0,
    blur=1.0,
    noise=0.05,
    shading=0.0,
    dark_share=0.0,
    gap=6.0,
    cut=False,
    seed=0,
):
    """Scatter discs of contrast 1, and return the image and the whole discs' signed diameters.

    Dark discs have negative diameters. `blur` is a Gaussian's width in the unit of `spacing`;
    `noise` and `shading` are relative to the contrast. With `cut`, discs may cross the border.
    """
    rng = np.random.default_rng(seed)
    spacing = np.broadcast_to(spacing, len(shape))
    extent = (np.array(shape) - 1) * spacing
    grids = [
        axis * size for axis, size in zip(np.indices(shape, sparse=True), spacing, strict=True)
    ]
    image = np.zeros(shape)
    centres, placed, whole = np.empty((0, len(shape))), np.empty(0), []
    for radius in sorted(radii, reverse=True):
        for centre in rng.uniform(0, extent, (200, len(shape))):
            margin = np.minimum(centre, extent - centre).min() - radius
            clear = margin > gap / 2 or (cut and margin < -gap / 2)
            if clear and np.all(np.linalg.norm(centres - centre, axis=1) > placed + radius + gap):
                sign = -1 if rng.random() < dark_share else 1
                distance = np.sqrt(sum((g - c) ** 2 for g, c in zip(grids, centre, strict=True)))
                image += sign * np.clip((radius - distance) / spacing.min() + 0.5, 0, 1)
                centres, placed = np.vstack([centres, centre]), np.append(placed, radius)
                whole += [sign * 2 * radius] * int(margin > 0)
                break
    image = ndimage.gaussian_filter(image, blur / spacing)
    across = [grid / length for grid, length in zip(grids, extent, strict=True)]
    vignette = np.exp(-8 * sum((position - 0.45) ** 2 for position in across))
    image += shading * (across[-1] + vignette) / 1.5
    return image + rng.normal(0, noise, shape), np.array(whole)
