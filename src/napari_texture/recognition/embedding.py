"""Two embeddings of the default descriptor, fitted once on generated textures.

The *invariant* one keeps a material in place as zoom, pose, light, focus and noise change. It is a
linear discriminant analysis, refined by one hidden layer under a contrastive loss. The *specific*
one discounts only how a picture varies from place to place, and so also tells textures apart by
their size and sharpness. It is a linear discriminant analysis alone.

``tools/fit_embedding.py`` makes the weights. No photograph or micrograph went into them.
"""

from functools import cache
from pathlib import Path

import numpy as np

from .layout import Singles

WEIGHTS_FILE = Path(__file__).with_suffix(".npz")
_OFFSET = 6.5  # about half the length of a usual invariant point


def project(tables: Singles) -> Singles:
    """Return the coordinates of descriptors' tables along the axes of both analyses."""
    weights = _weights()
    return (tables.reshape(len(tables), -1) - weights["centre"]) @ weights["axes"]


def invariant_points(coordinates: Singles) -> Singles:
    """Return points that lie in one direction for pictures of one material."""
    weights, inputs = _weights(), np.split(coordinates, 2, axis=-1)[0]
    hidden = np.maximum(inputs @ weights["hidden"] + weights["bias"], 0)
    points = inputs @ weights["linear"] + hidden @ weights["output"]
    # Plain noise lies near the origin, where chance alone would set its direction.
    return np.pad(points, [(0, 0), (0, 1)], constant_values=_OFFSET)


def specific_points(coordinates: Singles) -> Singles:
    """Return points that lie close for parts of one picture."""
    return np.split(coordinates, 2, axis=-1)[1]


@cache
def _weights() -> dict[str, Singles]:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as stored:
        weights = {name: values.astype(np.float32) for name, values in stored.items()}
    weights["axes"] *= np.outer(weights.pop("scale"), weights.pop("steps"))
    return weights
