"""Where things lie in the default descriptor.

The vector is a table for each half of the image, and then the colour. A table has a row for each
octave of size, and a run of columns for each kind of feature. The mean of the two tables describes
the texture, and their difference is a sample of how much it varies from place to place.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

OCTAVES = 4
_WIDTHS = {"shapes": 184, "granules": 28, "patterns": 520, "spectrum": 22}
_ENDS = pairwise(accumulate(_WIDTHS.values(), initial=0))
COLUMNS = {kind: slice(*ends) for kind, ends in zip(_WIDTHS, _ENDS, strict=True)}
WIDTH = sum(_WIDTHS.values())
COLOUR_LENGTH = 6
LENGTH = 2 * OCTAVES * WIDTH + COLOUR_LENGTH


def pack(halves: dict[str, Singles], colour: Singles) -> Singles:
    """Make the vector from each kind's two tables."""
    tables = np.concatenate([halves[kind] for kind in COLUMNS], axis=-1)
    return np.concatenate([tables, colour], axis=None, dtype=np.float32)


def unpack(vectors: NDArray[np.floating]) -> tuple[Singles, Singles, Singles]:
    """Return the mean tables, half the differences of the tables, and the colours of vectors."""
    vectors = vectors.astype(np.float32, copy=False)
    halves = vectors[:, :-COLOUR_LENGTH].reshape(len(vectors), 2, OCTAVES, WIDTH)
    error = (halves[:, 0] - halves[:, 1]) / 2
    return halves[:, 1] + error, error, vectors[:, -COLOUR_LENGTH:]


def octave_steps(tables: Singles) -> list[Singles]:
    """Return how the tables change when each row takes the next finer, and the next coarser."""
    return [
        tables.take(np.arange(OCTAVES) + shift, axis=1, mode="clip") - tables for shift in (-1, 1)
    ]
