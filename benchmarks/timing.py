"""Timing by the project's protocol, and printing the results."""

import time
from collections.abc import Callable, Mapping

import pandas as pd


def best_times(jobs: Mapping[str, Callable[[], object]], runs: int = 5) -> dict[str, float]:
    """Return each job's best time in milliseconds, over interleaved runs."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(runs):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], 1000 * (time.perf_counter() - start))
    return best


def show(title: str, table: pd.DataFrame) -> None:
    """Print a titled table."""
    print(f"\n{title}\n{table.to_string(float_format='{:.1f}'.format, na_rep='')}", flush=True)
