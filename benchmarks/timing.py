"""Timing by the project's protocol, choosing the tables, and printing them."""

import time
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer


def best_times(jobs: Mapping[str, Callable[[], object]], runs: int = 5) -> dict[str, float]:
    """Return each job's best time in milliseconds, over interleaved runs.

    The order turns about each time, or one job would always find the memory as another left it.
    """
    best = dict.fromkeys(jobs, float("inf"))
    for run in range(runs):
        for name, job in list(jobs.items())[:: (-1) ** run]:
            start = time.perf_counter()
            job()
            best[name] = min(best[name], 1000 * (time.perf_counter() - start))
    return best


def show(title: str, table: pd.DataFrame) -> None:
    """Print a titled table."""
    print(f"\n{title}\n{table.to_string(float_format='{:.1f}'.format, na_rep='')}", flush=True)


def run_parts(*parts: Callable[[Path], None]) -> None:
    """Read the command line, and run the parts that it names on its folder; by default all."""
    by_name = {part.__name__: part for part in parts}
    names = StrEnum("Part", list(by_name))

    def main(
        data: Annotated[Path, typer.Argument(help="The folder of public images.")],
        part: Annotated[list[names] | None, typer.Option(help="Run only these parts.")] = None,
    ) -> None:
        for name in part or by_name:
            by_name[name](data)

    typer.run(main)
