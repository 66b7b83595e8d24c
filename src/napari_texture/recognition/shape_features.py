"""The default descriptor's shapes: the attributes of each, jointly with an ancestor's."""

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.inputs import Image
from .._core.memory import require_memory
from ..morphology.accumulate import Parents
from ..morphology.attributes import ShapeAttributes
from ..morphology.tree import tree_of_shapes
from .layout import OCTAVES, Singles
from .pooling import PixelSample, matrix_root, moments

_BYTES_PER_SHAPE = 450
_SMALLEST = 3  # pixels
_FIRST_WIDTH = 6**0.5  # of the shapes in the middle of the first octave


def shape_tables(grey: Image, deviation: float, sample: PixelSample) -> Singles:
    """Summarise the bright and the dark shapes of each octave, in each half.

    A shape counts by its grey step times its outline, roughly. So the result depends little on the
    number of grey levels, and faint noise adds little.
    """
    tree = tree_of_shapes(grey)
    require_memory(_BYTES_PER_SHAPE * len(tree), "Describing the image")
    shapes = ShapeAttributes(tree, grey.spacing)
    count, ndim = shapes.pixel_count, len(grey.shape)
    own = np.flatnonzero((count >= _SMALLEST) & (count < (_FIRST_WIDTH * 2**OCTAVES) ** ndim))
    own = own[own > 0]
    late = shapes.centroid[own, sample.axis] > sample.middle * grey.spacing[sample.axis]
    own, split = np.concatenate([own[~late], own[late]]), np.count_nonzero(~late)

    around = np.empty(len(own), np.intp)
    _find_ancestors(tree.parent, count, own, 2**ndim, around)
    features = _features(shapes, own, around, deviation)
    width = count[own] ** (1 / ndim)
    octave = np.maximum(np.log2(width / _FIRST_WIDTH), 0)
    step = np.abs(shapes.level[own] - shapes.level[tree.parent[own]])
    weight = step * count[own] / (width * deviation * count[0] / 2)

    sums = np.empty((2, OCTAVES, 2, len(features) + 1, len(features) + 1), np.float32)
    for row in range(OCTAVES):
        share = 1 - np.abs(octave - row)
        for side, polarity in enumerate((tree.bright[own], ~tree.bright[own])):
            chosen = np.flatnonzero(polarity & (share > 0))
            weights = (weight[chosen] * share[chosen]).astype(np.float32)
            sums[:, row, side] = moments(
                features.take(chosen, axis=1), weights, int(np.searchsorted(chosen, split))
            )
    amounts = 0.15 * np.log(sums[..., -1, -1] + 1e-4)
    return np.concatenate([matrix_root(sums).reshape(2, OCTAVES, -1), amounts], axis=-1)


def _features(
    shapes: ShapeAttributes, own: NDArray[np.intp], around: NDArray[np.intp], deviation: float
) -> Singles:
    """Measure each shape, the ancestor `around` it, and how they lie to each other.

    The constants bring every feature to about -1..1.
    """

    def of(values: NDArray[np.floating], which: NDArray[np.intp] = own) -> Singles:
        return values.take(which, axis=-1).astype(np.float32)

    roundness, roundness_around = (np.sqrt(of(shapes.elongation, s)) for s in (own, around))
    compactness = of(shapes.compactness)
    cosine = (of(shapes.direction.T) * of(shapes.direction.T, around)).sum(axis=0)
    offset = ((of(shapes.centroid.T) - of(shapes.centroid.T, around)) ** 2).sum(axis=0)
    contrast = np.abs(of(shapes.contrast)) / deviation
    rise = np.abs(of(shapes.level) - of(shapes.level, around)) / deviation
    return np.stack(
        [
            2 * roundness - 1,
            2 * roundness_around - 1,
            3 * compactness - 2,
            3 * of(shapes.compactness, around) - 2,
            1.5 * compactness**6,
            2 * (2 * cosine**2 - 1) * (1 - roundness) * (1 - roundness_around),
            0.5 * np.sqrt(offset / of(shapes.eigenvalues.T, around).sum(axis=0)) - 0.5,
            2 * (of(shapes.area) / of(shapes.area, around)) ** (1 / shapes.ndim) - 0.5,
            0.5 * np.log(rise + 0.05) + 0.5,
            0.5 * np.log(contrast + 0.05) + 0.6,
            0.7 * np.log((of(shapes.deviation) / deviation + 0.03) / (contrast + 0.03)) + 0.3,
            0.6 * np.log(of(shapes.deviation, around) / deviation + 0.05) + 0.5,
        ]
    )


@kernel
def _find_ancestors(
    parent: Parents,
    count: NDArray[np.int64],
    own: NDArray[np.intp],
    factor: int,
    around: NDArray[np.intp],
) -> None:
    """Find the first ancestor that is `factor` times as large as each shape, else the root."""
    for i in range(len(own)):
        ancestor = parent[own[i]]
        while ancestor != 0 and count[ancestor] < factor * count[own[i]]:
            ancestor = parent[ancestor]
        around[i] = ancestor
