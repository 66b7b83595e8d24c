"""Statistics of the objects in one field or several, with 95% intervals.

Each statistic is a ratio of sums over objects. Its variance is taken between objects, and with
several fields between fields too, since a specimen is seldom uniform. The wider interval holds. A
percentile's interval is that of the share below it, read back through the distribution (Woodruff).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

PERCENTILES = (10, 50, 90)
_MEANS = ("equivalent_diameter", "feret_diameter_max", "feret_diameter_min", "circularity")
_UPPER = 0.975

Estimate = tuple[float, float, float]
_UNKNOWN: Estimate = (np.nan, np.nan, np.nan)


def object_statistics(
    tables: pd.DataFrame | Sequence[pd.DataFrame], areas: float | Sequence[float]
) -> pd.DataFrame:
    """Summarise the objects of one image, or pool those of several.

    Parameters
    ----------
    tables : DataFrame or sequence of DataFrame
        From `measure_objects`, a table a field, all in one unit.
    areas : float or sequence of float
        The area, or volume, of each field in that unit.

    Returns
    -------
    DataFrame
        Indexed by ``statistic``, with the columns ``value``, ``low`` and ``high``. The rows are
        ``count`` (of whole objects), ``number_per_area``, ``d10``, ``d50`` and ``d90`` by number
        and ``_by_area``, and the means of the diameters, the circularity and the distance to the
        nearest neighbour. All but the count are corrected for the border.

    Examples
    --------
    >>> import napari_texture as nt
    >>> objects = np.kron(np.arange(1, 101).reshape(10, 10), np.pad(np.ones((4, 4), int), 8))
    >>> statistics = object_statistics(nt.measure_objects(objects), objects.size)
    >>> statistics.loc[["count", "d50", "mean_nearest_neighbour"], "value"].round(1).tolist()
    [100.0, 4.5, 20.0]
    """
    tables = [tables] if isinstance(tables, pd.DataFrame) else list(tables)
    sizes = np.atleast_1d(np.asarray(areas, float))
    if not tables or sizes.shape != (len(tables),) or not np.all(sizes >= 0):
        raise ValueError(f"Each of the {len(tables)} tables needs its field's area, not {areas}.")
    field = np.repeat(np.arange(len(tables)), [len(table) for table in tables])

    def column(name: str) -> NDArray[np.float64]:
        return np.concatenate([table[name].to_numpy(float) for table in tables])

    weight, diameter = column("weight"), column("equivalent_diameter")
    rows: dict[str, Estimate] = {
        "count": (int(np.count_nonzero(weight)), np.nan, np.nan),
        "number_per_area": _density(weight, field, sizes),
    }
    for weights, suffix in ((weight, ""), (weight * column("area"), "_by_area")):
        for percent in PERCENTILES:
            rows[f"d{percent}{suffix}"] = _percentile(diameter, weights, field, percent / 100)
    rows |= {f"mean_{name}": mean_estimate(column(name), weight, field) for name in _MEANS}
    rows["mean_nearest_neighbour"] = mean_estimate(
        column("nearest_neighbour"), column("neighbour_weight"), field
    )
    return estimates(rows)


def estimates(rows: dict[str, Estimate]) -> pd.DataFrame:
    """Return named values and their intervals as a table."""
    table = pd.DataFrame(list(rows.values()), list(rows), ["value", "low", "high"], float)
    return table.rename_axis("statistic")


def weighted_quantile(values: NDArray[Any], weights: NDArray[Any], share: ArrayLike) -> Any:
    """Return the smallest value that `share` of the weight does not exceed."""
    below = np.multiply(share, 1 - 1e-12)  # a share that is just reached must survive rounding
    return np.quantile(values, below, weights=weights, method="inverted_cdf")


def mean_estimate(values: NDArray[Any], weights: NDArray[Any], field: NDArray[Any]) -> Estimate:
    """Return the weighted mean of values that were found in several fields, and its interval."""
    values, weights, field = (array[weights > 0] for array in (values, weights, field))
    if not len(values):
        return _UNKNOWN
    mean = np.average(values, weights=weights)
    errors = (values - mean) * weights / weights.sum()
    half = np.fmax(_half_width(errors), _half_width(_by_field(errors, field)))
    return mean, mean - half, mean + half


def poisson_interval(count: float, unit: float = 1.0) -> NDArray[np.float64]:
    """Return the exact interval of a sum of chance events that each add about `unit`."""
    bounds = special.gammaincinv([count / unit, count / unit + 1], [1 - _UPPER, _UPPER])
    return np.nan_to_num(bounds) * unit


def _density(weights: NDArray[Any], field: NDArray[Any], areas: NDArray[Any]) -> Estimate:
    total, area = weights.sum(), areas.sum()
    if not area:
        return _UNKNOWN
    low, high = poisson_interval(total, weights @ weights / total if total else 1)
    half = _half_width(np.bincount(field, weights, len(areas)) - total * areas / area)
    low, high = max(np.fmin(low, total - half), 0), np.fmax(high, total + half)
    return total / area, low / area, high / area


def _percentile(
    values: NDArray[Any], weights: NDArray[Any], field: NDArray[Any], share: float
) -> Estimate:
    values, weights, field = (array[weights > 0] for array in (values, weights, field))
    if not len(values):
        return _UNKNOWN
    value, weights = weighted_quantile(values, weights, share), weights / weights.sum()
    below = values <= value
    half = _half_width(_by_field((below - weights @ below) * weights, field))
    count = 1 / (weights @ weights)  # Kish's effective number
    low = special.betaincinv(share * count, (1 - share) * count + 1, 1 - _UPPER)
    high = special.betaincinv(share * count + 1, (1 - share) * count, _UPPER)
    shares = np.clip([np.fmin(low, share - half), np.fmax(high, share + half)], 0, 1)
    low, high = weighted_quantile(values, weights, shares)
    return (value, low, high) if len(values) > 1 else (value, np.nan, np.nan)


def _by_field(errors: NDArray[Any], field: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(np.unique(field, return_inverse=True)[1], errors)


def _half_width(errors: NDArray[Any]) -> float:
    """Return half of Student's interval of a sum of independent terms, given their deviations."""
    count = len(errors)
    if count < 2:
        return np.nan
    return special.stdtrit(count - 1, _UPPER) * np.sqrt(errors @ errors * count / (count - 1))
