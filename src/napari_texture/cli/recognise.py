"""The commands `describe`, `classify` and `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from .. import batch, recognition
from ..recognition.methods import Method
from .options import (
    Channel,
    Images,
    LibraryFile,
    Plane,
    Scheduler,
    Size,
    Table,
    Threads,
    Volume,
    reading_of,
)
from .terminal import conclude, working


def describe(
    images: Images,
    out: Table,
    method: Annotated[Method, typer.Option(help="The descriptor.")] = "default",
    plane: Plane = None,
    volume: Volume = False,
    channel: Channel = None,
    pixel_size: Size = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each image's texture descriptor as a row of a table.

    For example:
      napari-texture describe photos --out features.csv
      napari-texture describe a.png b.png --method si+cth --out features.csv
    """
    with working("Describing") as progress:
        report = batch.describe_files(
            images,
            out,
            method=method,
            reading=reading_of(plane, volume, channel, pixel_size),
            workers=batch.Workers(threads, scheduler),
            progress=progress,
        )
    conclude(report, out)


def classify(
    library: LibraryFile,
    images: Images,
    out: Table,
    plane: Plane = None,
    volume: Volume = False,
    channel: Channel = None,
    pixel_size: Size = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Say which of a library's textures each image shows.

    The label is empty where the texture is unlike every class.

    For example:
      napari-texture classify rocks.texlib photos --out results.csv
    """
    with working("Classifying") as progress:
        report = batch.classify_files(
            recognition.Library.load(library),
            images,
            out,
            reading=reading_of(plane, volume, channel, pixel_size),
            workers=batch.Workers(threads, scheduler),
            progress=progress,
        )
    conclude(report, out)


def evaluate(
    library: Annotated[
        Path, typer.Argument(help="A library file, or a folder with a subfolder for each class.")
    ],
    tests: Annotated[
        Path | None, typer.Argument(help="A folder of other images, with a subfolder a class.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="A table with a row for each tested image.")
    ] = None,
    plane: Plane = None,
    volume: Volume = False,
    channel: Channel = None,
    pixel_size: Size = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Test how well a library recognises images that it has not seen.

    Without other images to test, one source image at a time is left out.

    For example:
      napari-texture evaluate rocks.texlib
      napari-texture evaluate rocks.texlib other-photos --out tested.csv
    """
    with working("Evaluating") as progress:
        evaluation = batch.evaluate(
            library if library.is_dir() else recognition.Library.load(library),
            tests,
            out,
            reading=reading_of(plane, volume, channel, pixel_size),
            workers=batch.Workers(threads, scheduler),
            progress=progress,
        )
    typer.echo(evaluation)
    conclude(evaluation.report, out)
