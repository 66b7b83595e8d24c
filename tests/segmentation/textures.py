"""Small generated images whose regions differ in texture alone."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment


def grain(shape, width, seed=0):
    """Noise with blobs of some width, always of mean 0 and deviation 1."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width)
    return (noise - noise.mean()) / noise.std()


def mosaic(truth, widths=(0.6, 2.0, (0.5, 4)), seed=0):
    layers = [grain(truth.shape, width, seed + k) for k, width in enumerate(widths[: truth.max()])]
    return np.rint(128 + 30 * np.choose(truth - 1, layers)).clip(0, 255).astype(np.uint8)


def halves(side=320, seed=0):
    """Return an image, its truth and strokes: fine grain on the left, coarse on the right."""
    rows, columns = np.indices((side, side)) / side
    truth = np.where(columns < 0.5 + 0.08 * np.sin(6 * rows), 1, 2)
    strokes = np.zeros(truth.shape, np.uint8)
    for label, column in ((1, side // 5), (2, 4 * side // 5)):
        strokes[side // 3 : 2 * side // 3, column : column + max(2, side // 80)] = label
    return mosaic(truth, seed=seed), truth, strokes


def agreement(labels, truth):
    return (labels == truth).mean()


def matched(labels, truth):
    """Return the agreement after the best one-to-one renaming."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return table[linear_sum_assignment(-table)].sum() / truth.size
