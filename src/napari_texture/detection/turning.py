"""An example at other angles.

Pixels lie on a grid, so even the measures that a quarter turn leaves as they are change a little in
between. A classifier that has seen the example turned does not rely on those changes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core.inputs import Image, prepare
from .._core.threads import thread_map
from ..segmentation.calibration import Calibration
from ..segmentation.features import pixel_features
from ..segmentation.grids import Mask, sample
from .rows import Rows

_ANGLES = np.radians((22.5, 45))  # mirroring and quarter turns give the rest
_SIDE, _MARGIN, _DEPTH = 36, 8, 6  # cells: of a turned window, at its edges, and on other axes
_ROWS = 120  # at each angle
_CANDIDATES = 200


def turned_rows(image: Image, painted: Mask, calibration: Calibration) -> list[Rows]:
    """Return the rows of a much painted window, turned in the plane of the two finest axes."""
    ndim, steps = len(image.shape), np.array(calibration.steps)
    cells = image.shape / steps
    plane = np.lexsort((cells, steps))[-2:]
    if ndim < 2 or cells[plane].min() < _MARGIN:
        return []
    sides = np.full(ndim, _DEPTH)
    sides[plane] = _SIDE
    shape = np.minimum(np.rint(sides * steps), image.shape).astype(int)
    places = np.transpose(np.unravel_index(sample(painted, _CANDIDATES), image.shape))
    distances = (np.abs(places[:, np.newaxis] - places) / (sides * steps)).max(axis=-1)
    centre = places[(distances < 0.5 - _MARGIN / _SIDE).sum(axis=1).argmax()]
    around = tuple(slice(max(0, c - n), c + n) for c, n in zip(centre, shape, strict=True))
    centre = centre - [part.start for part in around]
    image, painted = image.crop(around), painted[around]
    # Splines would carry NaN and infinities far, so they see the levels from 0 to 1.
    ranges = calibration.channels or (calibration.grey,)
    sources = image.channels if calibration.channels else [image.grey]
    planes = [limits.normalise(each) for limits, each in zip(ranges, sources, strict=True)]
    valid = np.ones(image.shape, bool) if image.valid is None else image.valid

    def rows(angle: float) -> Rows:
        matrix, cos, sin = np.eye(ndim), np.cos(angle), np.sin(angle)
        matrix[np.ix_(plane, plane)] = (cos, sin), (-sin, cos)
        matrix *= np.divide.outer(steps, steps)  # the turn is one of space, not of indices
        offset = centre - matrix @ (shape // 2)

        def turned(values: NDArray[Any], order: int, mode: str) -> Any:
            return ndimage.affine_transform(values, matrix, offset, tuple(shape), None, order, mode)

        channels = [
            limits.low + np.float64(limits.high - limits.low) * turned(each, 3, "mirror")
            for limits, each in zip(ranges, planes, strict=True)
        ]
        seen = prepare(
            np.stack(channels),
            channel_axis=0,
            rgb=image.rgb and len(channels) == 3,
            mask=turned(valid, 0, "mirror"),
        )
        features = pixel_features(seen, calibration=calibration)
        return Rows.of(features, turned(painted, 0, "constant"), _ROWS)

    return thread_map(rows, _ANGLES)
