"""The commands `describe`, `classify` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import napari_texture as nt

from .. import batch
from ..recognition.methods import DescriptorName
from .options import Images, LibraryFile, Table, reading, sharing, workers
from .terminal import conclude, working


@sharing(reading, workers)
def describe(
    images: Images,
    out: Table,
    method: Annotated[DescriptorName, typer.Option(help="The descriptor.")] = "default",
    **shared: Any,
) -> None:
    """Write each image's texture descriptor as a row of a table.

    For example:
      napari-texture describe photos --out features.csv
      napari-texture describe a.png b.png --method si+cth --out features.csv
    """
    with working("Describing") as progress:
        report = batch.describe_files(images, out, method=method, progress=progress, **shared)
    conclude(report, out)


@sharing(reading, workers)
def classify(
    library: LibraryFile,
    images: Images,
    out: Table,
    **shared: Any,
) -> None:
    """Say which of a library's textures each image shows.

    The label is empty where the texture is unlike every class. The column
    probability says how likely the name is right.

    For example:
      napari-texture classify rocks.texlib photos --out results.csv
    """
    with working("Classifying") as progress:
        report = batch.classify_files(
            nt.Library.load(library), images, out, progress=progress, **shared
        )
    conclude(report, out)


@sharing(reading, workers)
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
    **shared: Any,
) -> None:
    """Test how well a library recognises images that it has not seen.

    Without other images to test, one source image at a time is left out.

    For example:
      napari-texture evaluate rocks.texlib
      napari-texture evaluate rocks.texlib other-photos --out tested.csv
    """
    with working("Evaluating") as progress:
        evaluation, report = batch.evaluate_files(
            library if library.is_dir() else nt.Library.load(library),
            tests,
            out,
            progress=progress,
            **shared,
        )
    typer.echo("right  tested  class: taken for")
    for name, rows in evaluation.table.groupby("class", sort=False):
        wrong = rows["predicted"][rows["predicted"] != name].value_counts()
        mistakes = ", ".join(f"{other} ({count})" for other, count in wrong.items())
        right = len(rows) - wrong.sum()
        typer.echo(f"{right:5}  {len(rows):6}  {name}{': ' if mistakes else ''}{mistakes}")
    typer.echo(f"\n{evaluation}")
    conclude(report, out)
