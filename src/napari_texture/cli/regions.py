"""The commands `segment` and `measure`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from .. import batch
from .options import Images, Table, how, reading, sharing, workers
from .terminal import conclude, working


@sharing(how, reading, workers)
def segment(
    images: Images,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the labels.")],
    file_format: Annotated[
        Literal["tiff", "zarr"], Option("--format", help="OME-TIFF or OME-Zarr.")
    ] = "tiff",
    probabilities: Annotated[
        bool,
        Option("--probabilities", help="Also write each class's probability, as a channel."),
    ] = False,
    **shared: Any,
) -> None:
    """Segment images by texture, and write the labels to FOLDER/<stem>.tif.

    Repeat the command to go on after an interruption: what is done is not done again.

    For example:
      napari-texture segment images --library steel.texlib --out labels
      napari-texture segment images --library steel.texlib --smoothness carbide=4 --out labels
      napari-texture segment stack.tif --strokes strokes.tif --3d --out labels
      napari-texture segment slide.ome.zarr --regions 3 --format zarr --out labels
    """
    shared |= shared.pop("how").keywords
    with working("Segmenting") as progress:
        report = batch.segment_files(
            images,
            out,
            file_format=file_format,
            probabilities=probabilities,
            progress=progress,
            **shared,
        )
    conclude(report, out)


@sharing(how, reading, workers)
def measure(
    images: Images,
    out: Table,
    labels: Annotated[
        Path | None,
        Option(help="The images' segmentations: a folder of them, or the one image's."),
    ] = None,
    **shared: Any,
) -> None:
    """Write one table, with a row for each image and class.

    Give images and their --labels, or images and a way to segment them.
    Segmentations alone give the columns that need no grey values.

    For example:
      napari-texture measure images --labels labels --out phases.csv
      napari-texture measure images --library steel.texlib --out phases.csv
      napari-texture measure labels --pixel-size 0.5um --out phases.csv
    """
    with working("Measuring") as progress:
        report = batch.measure_files(
            images, out, labels=labels, progress=progress, **shared.pop("how").keywords, **shared
        )
    conclude(report, out)
