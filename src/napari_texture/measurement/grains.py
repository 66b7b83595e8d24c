"""Grains, and their size by the intercept and the planimetric procedure of ASTM E112.

The grain size number G is defined by ``2 ** (G - 1)`` grains in a square inch at 100 times
magnification. For the intercept, the standard ties G = 0 to a mean length of 0.32 mm.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .._core.inputs import Image, Spacing
from .._core.specimen import prepare_specimen
from .._core.units import convert
from .components import Labelled, read_labels
from .object_table import Field, renumbered
from .objects import label_objects
from .statistics import Estimate, estimates, mean_estimate, poisson_interval

_INTERCEPT_OF_G0, _DENSITY_OF_G1 = 0.32, (100 / 25.4) ** 2  # mm, and per mm²
_FEWEST_LINES, _MOST_LINES = 4, 12  # in each of four directions
_SPECK = 0.02  # of the typical grain's area; so little is a flaw in a boundary
_BY_TONE = 1.5  # more splitting than for particles: a grain has no edges within it
_GRAZE = 3  # pixels; a line that is back in its grain within these has only touched a boundary


class GrainSize(NamedTuple):
    """The size of the grains in one field.

    Attributes
    ----------
    statistics : DataFrame
        ``value``, ``low`` and ``high`` (95%) of ``mean_intercept`` and ``number_per_area``, of
        ``g_intercept`` and ``g_planimetric`` which follow from them, and the two counts behind
        them, ``intersections`` and ``count``.
    lines : ndarray, shape (n_lines, 2, 2)
        The ends of each test line, in pixels.
    intersections : ndarray, shape (n, 2)
        Where the lines cross a boundary.
    """

    statistics: pd.DataFrame
    lines: NDArray[np.float64]
    intersections: NDArray[np.float64]


def label_grains(
    image: ArrayLike | Image | None = None,
    *,
    boundaries: ArrayLike | None = None,
    splitting: float = 0.0,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    **reading: Any,
) -> NDArray[np.int32]:
    """Divide an image into grains, from its `boundaries` or else from differences in tone.

    Parameters
    ----------
    image : array_like, optional
    boundaries : array_like, optional
        Not 0 on the grain boundaries, as a painted class is. Gaps in them are closed. The image
        then only says which pixels count, so that twins and scratches are no boundaries.
    splitting, mask, spacing, **reading : optional
        As in `label_objects`.

    Returns
    -------
    ndarray of int32
        Each pixel's grain, from 1. A boundary's pixels belong to the nearest grain.
    """
    if boundaries is None:
        checked = prepare_specimen(image, mask=mask, spacing=spacing, **reading)  # type: ignore[arg-type]
        grains = label_objects(
            checked, np.ones(checked.shape, bool), splitting=splitting + _BY_TONE
        )
    else:
        lines, checked = read_labels(boundaries, image, mask, spacing, reading, "boundaries")
        where: dict[str, Any] = {"mask": checked.valid, "spacing": checked.spacing}
        grains = label_objects(None, lines == 0, splitting=splitting, **where)
    area = np.bincount(grains.ravel(), minlength=2)[1:]
    is_kept = np.append(False, area * area.sum() > _SPECK * (area @ area))[grains]
    if is_kept.any():
        grains = grains[
            tuple(ndimage.distance_transform_edt(~is_kept, checked.spacing, False, True))
        ]
    return renumbered(grains if checked.valid is None else grains * checked.valid)


def grain_size(
    grains: ArrayLike,
    *,
    spacing: Spacing = None,
    unit: str | None = None,
    mask: ArrayLike | None = None,
) -> GrainSize:
    """Measure the grain size of a section.

    Parameters
    ----------
    grains : array_like of int
        Each pixel's grain, as from `label_grains`. Pixels of no grain do not count.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis.
    unit : str, optional
        The unit of `spacing`, such as "µm". Without both, G is NaN.
    mask : array_like, optional
        Only the pixels where it is not 0 count.

    Examples
    --------
    >>> squares = np.kron(np.arange(1, 122).reshape(11, 11), np.ones((20, 20), int))[10:-10, 10:-10]
    >>> found = grain_size(squares, spacing=1.6, unit="µm").statistics["value"]
    >>> found[["count", "g_planimetric"]].round(1).tolist()
    [100.0, 7.0]
    """
    labels, checked = read_labels(grains, None, mask, spacing, {}, "grains")
    if labels.ndim != 2:
        raise ValueError(f"Grain size is measured on a plane, not on {labels.ndim} axes.")
    valid = labels > 0 if checked.valid is None else (labels > 0) & checked.valid
    if not valid.any():
        raise ValueError("There is no grain to measure.")
    labels, field = labels * valid, Field.of(labels.shape, valid, checked.spacing)
    # Jeffries: a grain on the border counts half, and one in a corner a quarter.
    is_cut = Labelled.of(labels, valid, checked.spacing).table()["touches_border"]
    count = max(len(is_cut) - is_cut.sum() / 2 - 1, 1)

    ends, points, lengths = [], [], []
    per_direction = int(np.clip(np.sqrt(count), _FEWEST_LINES, _MOST_LINES))
    for line in _test_lines(field, per_direction):
        if (along := labels[*line.T]).any():
            crossed = _crossings(along)
            ends.append(line[[0, -1]])
            points.append((line[crossed] + line[crossed + 1]) / 2)
            steps = np.count_nonzero((along[1:] > 0) & (along[:-1] > 0))
            lengths.append(steps * np.linalg.norm((line[1] - line[0]) * checked.spacing))
    counts, length = np.array([len(own) for own in points]), np.array(lengths)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, low, high = mean_estimate(counts / length, length, np.zeros(len(length)))
        intercept = np.divide(1, [mean or np.nan, high, max(low, 0)])
    rows: dict[str, Any] = {
        "mean_intercept": tuple(intercept),
        "intersections": (counts.sum(), np.nan, np.nan),
        "number_per_area": (count / field.area, *poisson_interval(count) / field.area),
        "count": (count, np.nan, np.nan),
    }
    statistics = with_grain_numbers(estimates(rows), None if spacing is None else unit)
    lines = np.array(ends, float).reshape(-1, 2, 2)
    return GrainSize(statistics, lines, np.concatenate([np.empty((0, 2)), *points]))


def with_grain_numbers(statistics: pd.DataFrame, unit: str | None) -> pd.DataFrame:
    """Put G, by both procedures, before the lengths and densities from which it follows."""
    millimetres = np.nan if unit is None else convert(1, unit, "mm")
    intercept = statistics.loc["mean_intercept", ["value", "high", "low"]] * millimetres
    density = statistics.loc["number_per_area"] / millimetres**2
    with np.errstate(divide="ignore", invalid="ignore"):
        numbers: dict[str, Estimate] = {
            "g_intercept": tuple(2 * np.log2(_INTERCEPT_OF_G0 / intercept)),
            "g_planimetric": tuple(1 + np.log2(density / _DENSITY_OF_G1)),
        }
    return pd.concat([estimates(numbers), statistics.drop(list(numbers), errors="ignore")])


def _test_lines(field: Field, count: int) -> Iterator[NDArray[np.intp]]:
    """Yield the pixels of evenly spaced lines across the field, in four directions."""
    last = field.shape - 1
    steps = np.arange(-last.sum(), last.sum() + 1)[:, np.newaxis]
    for way in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]):
        across = way[::-1] * (1, -1)
        width = np.abs(across) @ last / (across @ across)
        lines = round(count * np.linalg.norm(way))  # the diagonal ones are shorter
        for offset in ((np.arange(lines) + 0.5) / lines - 0.5) * width:
            pixels = np.rint(last / 2 + offset * across).astype(np.intp) + steps * way
            pixels = pixels[((pixels >= 0) & (pixels <= last)).all(axis=1)]
            if len(pixels) > 1:
                yield pixels + [axis.start for axis in field.box]


def _crossings(along: NDArray[Any]) -> NDArray[np.intp]:
    """Return the places after which a line goes on in another grain. A graze counts once."""
    at = np.flatnonzero((along[1:] != along[:-1]) & (along[1:] > 0) & (along[:-1] > 0))
    returns = (np.diff(at) <= _GRAZE) & (along[at[:-1]] == along[at[1:] + 1])
    return np.delete(at, np.flatnonzero(returns) + 1)
