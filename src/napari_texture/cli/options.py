"""The arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..units import PixelSize

if TYPE_CHECKING:
    from ..batch import Reading

_READING, _RUNNING = "Reading the images", "Running"

Images = Annotated[
    list[Path],
    Argument(help="PNG, JPEG, BMP, TIFF or OME-Zarr images, or folders of them.", readable=False),
]
LibraryFile = Annotated[Path, Argument(metavar="LIBRARY", help="A library file (.texlib).")]
Table = Annotated[Path, Option("--out", metavar="CSV", help="The table to write.")]
Plane = Annotated[
    int | None,
    Option(
        min=0,
        metavar="N",
        help="Use only this plane of a stack, from 0. By default, every plane, one by one.",
        rich_help_panel=_READING,
    ),
]
Volume = Annotated[
    bool, Option("--3d", help="Analyse a stack as a volume, in true 3D.", rich_help_panel=_READING)
]
Channel = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Use only this channel, from 0.", rich_help_panel=_READING),
]
Size = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="In place of the file's: 0.5um, or Z x Y x X as in 50x4.6x4.6nm.",
        rich_help_panel=_READING,
    ),
]
Threads = Annotated[
    int | None,
    Option(min=1, metavar="N", help="By default, one for each core.", rich_help_panel=_RUNNING),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run on this dask.distributed cluster, which must see the same files.",
        rich_help_panel=_RUNNING,
    ),
]


def reading_of(
    plane: int | None, volume: bool, channel: int | None, pixel_size: str | None
) -> "Reading":
    """Gather the options that say how to read the images."""
    from ..batch import Reading

    return Reading(
        plane, volume, channel, None if pixel_size is None else PixelSize.parse(pixel_size)
    )
