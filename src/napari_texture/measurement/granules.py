"""The table of a sieve's granules."""

import numpy as np
import pandas as pd

from .._core.inputs import Spacing, check_spacing
from .._core.progress import Progress, silent
from .._core.threads import thread_map
from ..morphology.sieve import SieveResult
from ..morphology.table import polarity_column
from .components import Components


def granule_table(
    result: SieveResult, spacing: Spacing = None, *, progress: Progress = silent
) -> pd.DataFrame:
    """Measure every granule: a face-connected component of one sign in one granule image.

    Parameters
    ----------
    result : SieveResult
    spacing : float or sequence of float, optional
        The size of a pixel along each axis, which sets the unit of lengths and areas.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    DataFrame
        A row a granule, with ``band`` (its position in ``result.granules``), the geometry of
        `shape_table`, ``perimeter``, ``contrast`` (its mean value), ``polarity`` and
        ``touches_border``.

    Examples
    --------
    >>> import napari_texture as nt
    >>> result = nt.sieve([5, 5, 5, 9, 5, 5, 5, 3, 3, 5, 5, 5], scales=[1, 2])
    >>> granule_table(result)[["band", "area", "contrast", "polarity"]]
       band  area  contrast polarity
    0     0   1.0       4.0   bright
    1     1   2.0      -2.0     dark
    """
    if not isinstance(result, SieveResult):
        raise TypeError(f"Pass the result of sieve(image), not {type(result).__name__}.")
    sizes = check_spacing(spacing, result.image.ndim)
    bands = result.granules

    def measure(band: int) -> pd.DataFrame:
        components = Components(
            np.sign(bands[band]).astype(np.int8), result.valid, sizes, connectivity=1
        )
        table = components.table(
            perimeter=components.boundaries.perimeter,
            contrast=components.total(bands[band])
            / np.maximum(components.attributes.pixel_count, 1),
            polarity=polarity_column(components.value > 0),
        )
        table.insert(0, "band", band)
        return table

    table = pd.concat(thread_map(measure, range(len(bands)), progress), ignore_index=True)
    progress(1.0)
    return table
