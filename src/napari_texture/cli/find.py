"""The commands `similar` and `defects`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import napari_texture as nt

from .. import batch
from .options import Images, Table, reading, sharing, workers
from .terminal import conclude, working

_sample = partial(Option, rich_help_panel="What to compare with")
_results = partial(Option, rich_help_panel="Results")


def finding(
    strokes: Annotated[
        Path | None,
        _sample(help="A label image with strokes on that image, or else on the one input."),
    ] = None,
    library: Annotated[Path | None, _sample(help="A library, in place of an image.")] = None,
    name: Annotated[
        str | None,
        _sample("--class", metavar="NAME|N", help="Which class of the strokes or the library."),
    ] = None,
    texture_size: Annotated[float, _sample(help="A factor on the automatic size.")] = 1.0,
    threshold: Annotated[
        float | None, _results(help="Lower finds more. By default 0.5, and for defects 1.")
    ] = None,
    min_pixels: Annotated[int, _results(min=1, help="Drop smaller objects.")] = 1,
    each: Annotated[
        bool, _results("--each", help="A row for each object, not each image.")
    ] = False,
    labels: Annotated[
        Path | None, _results(metavar="FOLDER", help="Also write each image's objects here.")
    ] = None,
    maps: Annotated[
        Path | None, _results(metavar="FOLDER", help="Also write each image's map here.")
    ] = None,
) -> dict[str, Any]:
    """Gather the options that both commands have."""
    return {
        "strokes": strokes,
        "library": None if library is None else nt.Library.load(library),
        "name": name,
        "texture_size": texture_size,
        "min_pixels": min_pixels,
        "each": each,
        "labels": labels,
        "maps": maps,
    } | ({} if threshold is None else {"threshold": threshold})


@sharing(finding, reading, workers)
def similar(
    images: Images,
    out: Table,
    example: Annotated[
        Path | None, _sample(metavar="IMAGE", help="The image that has the texture.")
    ] = None,
    **shared: Any,
) -> None:
    """Find one texture in images, and write how much of it each holds.

    For example:
      napari-texture similar images --example a.tif --strokes a-strokes.tif --out pearlite.csv
      napari-texture similar images --library steel.texlib --class pearlite --out pearlite.csv
    """
    shared |= shared.pop("finding")
    with working("Searching") as progress:
        report = batch.similar_files(images, out, example=example, progress=progress, **shared)
    conclude(report, out)


@sharing(finding, reading, workers)
def defects(
    images: Images,
    out: Table,
    good: Annotated[
        Path | None,
        _sample(metavar="IMAGE", help="An image without defects. By default, each image itself."),
    ] = None,
    **shared: Any,
) -> None:
    """Find where images depart from their own texture, or from a good sample, and measure that.

    For example:
      napari-texture defects images --out defects.csv
      napari-texture defects images --good sound.tif --each --labels found --out defects.csv
    """
    shared |= shared.pop("finding")
    with working("Searching") as progress:
        report = batch.defects_files(images, out, good=good, progress=progress, **shared)
    conclude(report, out)
