"""Measurements against time, and the closing of a scratch."""

import numpy as np
import pandas as pd

_CLOSED = 90  # percent; beyond it the fronts have met in places, and the rate falls off
_HOUR = 3600


def over_time(
    table: pd.DataFrame, time_step: float | None = None, start: float = 0.0
) -> pd.DataFrame:
    """Add the time to the tables of a series, and how far and how fast a scratch closes.

    Parameters
    ----------
    table : DataFrame
        The rows of `measure_classes`, or others, with the number of their time point as ``t``.
    time_step, start : float, optional
        The seconds between time points, and those of the first.

    Returns
    -------
    DataFrame
        With ``time``, in seconds, if the step is known. A class that crosses the image at first, as
        a scratch does, has ``closure``, the percent of that first area that it has lost, and
        ``closure_rate``, the slope of the line fitted to it until it reaches 90%. That is in
        percent an hour; without a time step it is ``closure_per_frame``.

    Examples
    --------
    >>> rows = {"t": [0, 1, 2], "label": 1, "area": [80, 60, 40], "area_over_length": [8, 6, 4]}
    >>> over_time(pd.DataFrame(rows), 1800)[["time", "closure", "closure_rate"]].round()
         time  closure  closure_rate
    0     0.0      0.0          50.0
    1  1800.0     25.0          50.0
    2  3600.0     50.0          50.0
    """
    if "t" not in table:
        raise ValueError("The table needs a column 't' with the number of each time point.")
    if time_step is not None and not 0 < time_step < np.inf:
        raise ValueError(f"The time step must be a positive number of seconds, not {time_step}.")
    table = table.reset_index(drop=True)
    if time_step:
        table.insert(list(table).index("t") + 1, "time", start + table["t"] * float(time_step))
    if "area_over_length" not in table:
        return table
    rate, frames = ("closure_rate", _HOUR / time_step) if time_step else ("closure_per_frame", 1)
    planes = [name for name in table if len(name) == 1 and name != "t"]
    for _, own in table.sort_values("t").groupby([*planes, "label"]):
        if len(own) > 1 and own["area_over_length"].iloc[0] > 0:
            closure = 100 * (1 - own["area"] / own["area"].iloc[0])
            count = max(np.count_nonzero(closure.cummax() < _CLOSED), 2)
            slope = np.polyfit(own["t"].iloc[:count].astype(float), closure.iloc[:count], 1)[0]
            table.loc[own.index, "closure"], table.loc[own.index, rate] = closure, slope * frames
    return table
