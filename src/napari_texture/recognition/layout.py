"""Where things lie in the default descriptor.

The vector is two tables and then the colour. A table has a row for each octave of size, and a run
of columns for each kind of feature. The first table describes the texture. The second is half the
difference between the tables of its two halves: a sample of how far the first may be off.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

OCTAVES = 4
_WIDTHS = {"shapes": 184, "granules": 28, "patterns": 267}
_ENDS = pairwise(accumulate(_WIDTHS.values(), initial=0))
COLUMNS = {kind: slice(*ends) for kind, ends in zip(_WIDTHS, _ENDS, strict=True)}
WIDTH = sum(_WIDTHS.values())
COLOUR_LENGTH = 6
LENGTH = 2 * OCTAVES * WIDTH + COLOUR_LENGTH


def pack(tables: dict[str, Singles], colour: Singles) -> Singles:
    """Make the vector from each kind's tables for the whole, the first half and the second half."""
    whole, first, second = np.concatenate([tables[kind] for kind in COLUMNS], axis=-1)
    return np.concatenate([whole, (first - second) / 2, colour], axis=None, dtype=np.float32)


def unpack(vectors: Singles) -> tuple[Singles, Singles, Singles]:
    """Return views of the texture tables, the error tables and the colours of a stack of vectors."""
    tables = vectors[:, :-COLOUR_LENGTH].reshape(len(vectors), 2, OCTAVES, WIDTH)
    return tables[:, 0], tables[:, 1], vectors[:, -COLOUR_LENGTH:]
