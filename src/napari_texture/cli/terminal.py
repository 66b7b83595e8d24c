"""Progress, results and errors in the terminal."""

import atexit
import gc
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from .._core.progress import Progress

if TYPE_CHECKING:
    from ..batch import Report


_PARTIAL_COLLECTIONS = 100  # between two full ones; Python's own number is 10


def spare_the_collector() -> None:
    """Keep Python from searching the imported libraries for garbage, again and again and at exit.

    That takes a fifth of a short command's time, and finds next to nothing.
    """
    gc.set_threshold(*gc.get_threshold()[:2], _PARTIAL_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def explained() -> Iterator[None]:
    """End the command with a plain message if the input is bad or the user interrupts."""
    for decoder in ("tifffile", "imagecodecs"):  # they do not say which file they speak of
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows cannot spell every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        if isinstance(error, OSError) and error.filename:  # its own text starts with "[Errno 2]"
            typer.echo(f"Error: {error.filename}: {error.strerror}.", err=True)
        else:
            typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. Nothing is half-written: repeat the command to finish.", err=True)
        raise typer.Exit(130) from None


@contextmanager
def working(task: str) -> Iterator[Progress]:
    """Show a progress bar, and warnings as plain sentences above it."""
    from rich import console, progress

    terminal = console.Console(stderr=True)
    bar = progress.Progress(console=terminal, transient=True, disable=not terminal.is_terminal)
    with bar, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: terminal.out(message, highlight=False)
        line = bar.add_task(task, total=1)
        yield lambda fraction: bar.update(line, completed=fraction)


def conclude(report: "Report", out: Path | None = None) -> None:
    """Say what was done. If a file failed, name it and exit with status 1."""
    for line in (*dict.fromkeys(report.notes), *report.failures):
        typer.echo(line, err=True)
    has_results = out is not None and report.done + report.skipped
    typer.echo(f"{report} See {out}" if has_results else report)
    if report.failures:
        raise typer.Exit(1)
