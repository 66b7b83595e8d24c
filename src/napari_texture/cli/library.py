"""The `library` commands."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import napari_texture as nt

from .. import batch
from .._core.progress import portion
from .options import LibraryFile, reading, sharing, workers
from .terminal import conclude, explained, working

app = typer.Typer(help="Build and change a library of named examples.", no_args_is_help=True)
Classes = Annotated[list[str], typer.Argument(help="Names of classes.")]


@app.command(no_args_is_help=True)
@sharing(reading, workers)
def add(
    path: LibraryFile,
    images: Annotated[
        list[Path],
        typer.Argument(help="A folder with a subfolder for each class; with --name, any images."),
    ],
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--name",
            help="The class. With --strokes, one for each value from the lowest, or as VALUE=NAME.",
        ),
    ] = None,
    strokes: Annotated[
        Path | None, typer.Option(help="A label image with strokes or regions on the one image.")
    ] = None,
    **shared: Any,
) -> None:
    """Add examples to a library, which is made if need be.

    For example:
      napari-texture library add rocks.texlib examples
      napari-texture library add rocks.texlib a.png b.png --name granite
      napari-texture library add steel.texlib a.tif --strokes a-strokes.tif
    """
    with (
        working("Adding examples") as progress,
        shared["workers"].limited(),
        nt.Library.editing(path, progress=portion(progress, 0.3, 1)) as library,
    ):
        classes = _by_value(names or []) if strokes else names or []
        report = batch.add_examples(
            library, images, classes, strokes, progress=portion(progress, 0, 0.3), **shared
        )
    conclude(report, path)


@app.command(no_args_is_help=True)
@explained()
def show(path: LibraryFile) -> None:
    """List the classes, with their labels in a segmentation and their numbers of examples.

    For example:
      napari-texture library show rocks.texlib
    """
    with working("Opening") as progress:
        library = nt.Library.load(path, progress=progress)
    counts = Counter(example.name for example in library.examples)
    typer.echo("label  examples  class")
    for label, name in enumerate(library.classes, 1):
        typer.echo(f"{label:5}  {counts[name]:8}  {name}")


@app.command(no_args_is_help=True)
@explained()
def rename(path: LibraryFile, old: str, new: str) -> None:
    """Give a class another name.

    For example:
      napari-texture library rename rocks.texlib granite "pink granite"
    """
    with _changing(path) as library:
        library.rename(old, new)


@app.command(no_args_is_help=True)
@explained()
def merge(
    path: LibraryFile,
    classes: Classes,
    into: Annotated[str, typer.Option(help="The name of the merged class.")],
) -> None:
    """Make several classes one.

    For example:
      napari-texture library merge rocks.texlib gneiss schist --into foliated
    """
    with _changing(path) as library:
        library.merge(classes, into)


@app.command(no_args_is_help=True)
@explained()
def remove(path: LibraryFile, classes: Classes) -> None:
    """Remove classes and their examples.

    For example:
      napari-texture library remove rocks.texlib basalt
    """
    with _changing(path) as library:
        for name in classes:
            library.remove_class(name)


@contextmanager
def _changing(path: Path) -> Iterator["nt.Library"]:
    if not path.exists():
        raise ValueError(f"There is no library {path}.")
    with (
        working("Changing the library") as progress,
        nt.Library.editing(path, progress=progress) as library,
    ):
        yield library
    show(path)


def _by_value(names: list[str]) -> list[str] | dict[int, str]:
    """Return names that are all written as ``255=gravel`` by their values; others as they are."""
    matches = list(filter(None, (re.fullmatch(r"(?s)([0-9]+)=(.+)", name) for name in names)))
    if not matches:
        return names
    if len(named := {int(match[1]): match[2] for match in matches}) < len(names):
        raise ValueError("Give each --name a different value, as in 255=gravel, or give none one.")
    return named
