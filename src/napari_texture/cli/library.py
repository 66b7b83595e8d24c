"""The `library` commands."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import batch, recognition
from ..progress import portion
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
            "--name", help="The class. With --strokes, repeat it for the labels 1, 2, 3, ..."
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
    with working("Adding examples") as progress:
        library = recognition.Library.load(path) if path.exists() else recognition.Library()
        if not path.parent.is_dir():
            raise ValueError(f"There is no folder {path.parent} for the library.")
        report = batch.add_examples(
            library, images, names or (), strokes, progress=portion(progress, 0, 0.3), **shared
        )
        if library.modified:
            with shared["workers"].limited():
                library.save(path, progress=portion(progress, 0.3, 1))
    conclude(report, path)


@app.command(no_args_is_help=True)
@explained()
def show(path: LibraryFile) -> None:
    """List the classes, with their labels in a segmentation and their numbers of examples.

    For example:
      napari-texture library show rocks.texlib
    """
    with working("Opening") as progress:
        library = recognition.Library.load(path, progress=progress)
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
def _changing(path: Path) -> Iterator["recognition.Library"]:
    with working("Changing the library") as progress:
        library = recognition.Library.load(path, progress=portion(progress, 0, 0.5))
        yield library
        library.save(path, progress=portion(progress, 0.5, 1))
    show(path)
