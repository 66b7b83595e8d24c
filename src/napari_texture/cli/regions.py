"""The commands `segment` and `measure`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from .. import batch, recognition
from .options import Channel, Images, Plane, Scheduler, Size, Table, Threads, Volume, reading_of
from .terminal import conclude, working

_PANEL = "Segmenting"

ByLibrary = Annotated[
    Path | None,
    Option(help="Find this library's classes; label k is its class k.", rich_help_panel=_PANEL),
]
Strokes = Annotated[
    Path | None,
    Option(help="A label image with strokes on the one image or stack.", rich_help_panel=_PANEL),
]
Regions = Annotated[
    str | None,
    Option(metavar="N|auto", help="Find this many regions, unaided.", rich_help_panel=_PANEL),
]
Smoothness = Annotated[
    float, Option(help="A factor on the automatic smoothing.", rich_help_panel=_PANEL)
]
TextureSize = Annotated[
    float, Option(help="A factor on the automatic size of the texture.", rich_help_panel=_PANEL)
]
LeaveUnknown = Annotated[
    bool,
    Option("--leave-unknown", help="Give 0 to areas unlike every class.", rich_help_panel=_PANEL),
]
TileSize = Annotated[
    int | None,
    Option(
        metavar="PIXELS",
        help="Work in tiles this wide. By default, only large images are tiled.",
        rich_help_panel="Running",
    ),
]


def segment(
    images: Images,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the labels.")],
    file_format: Annotated[
        Literal["tiff", "zarr"], Option("--format", help="OME-TIFF or OME-Zarr.")
    ] = "tiff",
    library: ByLibrary = None,
    strokes: Strokes = None,
    regions: Regions = None,
    method: Annotated[
        Literal["learned", "paper"],
        Option(help="The paper's method finds two regions, untrained.", rich_help_panel=_PANEL),
    ] = "learned",
    smoothness: Smoothness = 1.0,
    texture_size: TextureSize = 1.0,
    leave_unknown: LeaveUnknown = False,
    plane: Plane = None,
    volume: Volume = False,
    channel: Channel = None,
    pixel_size: Size = None,
    tile_size: TileSize = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Segment images by texture, and write the labels to FOLDER/<stem>.tif.

    Repeat the command to go on after an interruption: what is done is not done again.

    For example:
      napari-texture segment images --library steel.texlib --out labels
      napari-texture segment stack.tif --strokes strokes.tif --3d --out labels
      napari-texture segment slide.ome.zarr --regions 3 --format zarr --out labels
    """
    with working("Segmenting") as progress:
        report = batch.segment_files(
            images,
            out,
            file_format=file_format,
            reading=reading_of(plane, volume, channel, pixel_size),
            workers=batch.Workers(threads, scheduler),
            progress=progress,
            method=method,
            tile_size=tile_size,
            **_how(library, strokes, regions, smoothness, texture_size, leave_unknown),
        )
    conclude(report, out)


def measure(
    images: Images,
    out: Table,
    labels: Annotated[
        Path | None,
        Option(help="The images' segmentations: a folder of them, or the one image's."),
    ] = None,
    library: ByLibrary = None,
    strokes: Strokes = None,
    regions: Regions = None,
    smoothness: Smoothness = 1.0,
    texture_size: TextureSize = 1.0,
    leave_unknown: LeaveUnknown = False,
    plane: Plane = None,
    volume: Volume = False,
    channel: Channel = None,
    pixel_size: Size = None,
    tile_size: TileSize = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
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
            images,
            out,
            labels=labels,
            reading=reading_of(plane, volume, channel, pixel_size),
            workers=batch.Workers(threads, scheduler),
            progress=progress,
            tile_size=tile_size,
            **_how(library, strokes, regions, smoothness, texture_size, leave_unknown),
        )
    conclude(report, out)


def _how(
    library: Path | None,
    strokes: Path | None,
    regions: str | None,
    smoothness: float,
    texture_size: float,
    leave_unknown: bool,
) -> dict[str, Any]:
    if regions not in (None, "auto") and not str(regions).isdecimal():
        raise ValueError(f"--regions must be a whole number or 'auto', not {regions!r}.")
    return {
        "library": None if library is None else recognition.Library.load(library),
        "strokes": strokes,
        "n_regions": regions if regions in (None, "auto") else int(str(regions)),
        "smoothness": smoothness,
        "texture_size": texture_size,
        "leave_unknown": leave_unknown,
    }
