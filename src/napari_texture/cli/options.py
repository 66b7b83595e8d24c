"""The arguments that several commands share."""

import inspect
import re
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import napari_texture as nt

from .. import batch
from .._core.units import PixelSize
from .terminal import explained

if TYPE_CHECKING:
    from ..batch.recipe import Recipe

Images = Annotated[
    list[Path],
    Argument(
        help="Image files, such as PNG, TIFF or OME-Zarr, or folders of them.", readable=False
    ),
]
LibraryFile = Annotated[Path, Argument(metavar="LIBRARY", help="A library file (.texlib).")]
Table = Annotated[Path, Option("--out", metavar="CSV", help="The table to write.")]

_reading = partial(Option, rich_help_panel="Reading the images")
_segmenting = partial(Option, rich_help_panel="Segmenting")
_running = partial(Option, rich_help_panel="Running")


def reading(
    plane: Annotated[
        int | None,
        _reading(metavar="N", help="Use only this plane of a stack, from 0, and not each in turn."),
    ] = None,
    volume: Annotated[bool, _reading("--3d", help="Analyse a stack as a volume.")] = False,
    series: Annotated[
        int | None, _reading(metavar="N", help="Use only this one of a file's images, from 0.")
    ] = None,
    channel: Annotated[
        str | None, _reading(metavar="N|NAME", help="Use only this channel, counted from 0.")
    ] = None,
    channel_names: Annotated[
        list[str] | None,
        _reading("--channel-name", metavar="NAME", help="In place of the file's; one a channel."),
    ] = None,
    pixel_size: Annotated[
        str | None,
        _reading(
            metavar="SIZE", help="In place of the file's: 0.5um, or 50x4.6x4.6nm for Z, Y, X."
        ),
    ] = None,
    crop: Annotated[
        str | None,
        _reading(metavar="ROWS,COLUMNS", help="Use only these pixels: 0:884,100:900 or :-60,:"),
    ] = None,
    mask: Annotated[
        Path | None, _reading(metavar="IMAGE", help="Use only the pixels where this is not 0.")
    ] = None,
    keep_all: Annotated[
        bool, _reading("--keep-all", help="Keep a data bar, a frame and a scale bar.")
    ] = False,
) -> "batch.Reading":
    """Gather the options that say how to read the images."""
    from ..io.left_out import parse_crop

    return batch.Reading(
        plane=plane,
        volume=volume,
        channel=int(channel) if channel and re.fullmatch("-?[0-9]+", channel) else channel,
        pixel_size=None if pixel_size is None else PixelSize.parse(pixel_size),
        channel_names=channel_names,
        series=series,
        crop=None if crop is None else parse_crop(crop),
        mask=mask,
        keep_all=keep_all,
    )


def workers(
    threads: Annotated[int | None, _running(min=1, help="By default, one for each core.")] = None,
    scheduler: Annotated[
        str | None,
        _running(metavar="ADDRESS", help="Use this Dask cluster, which must see the same files."),
    ] = None,
) -> "batch.Workers":
    """Gather the options that say where to work."""
    return batch.Workers(threads, scheduler)


def how(
    library: Annotated[
        Path | None, _segmenting(help="Find this library's classes; label k is its class k.")
    ] = None,
    strokes: Annotated[
        Path | None, _segmenting(help="A label image with strokes on the one image or stack.")
    ] = None,
    regions: Annotated[
        str | None, _segmenting(metavar="N|auto", help="Find this many regions, unaided.")
    ] = None,
    method: Annotated[
        Literal["learned", "paper"], _segmenting(help="The paper's finds two regions, untrained.")
    ] = "learned",
    smoothness: Annotated[
        list[str] | None,
        _segmenting(
            metavar="[CLASS=]FACTOR",
            help="A factor on the automatic smoothing. Repeat it for single classes, "
            "by name or label: carbide=4.",
        ),
    ] = None,
    texture_size: Annotated[float, _segmenting(help="A factor on the automatic size.")] = 1.0,
    leave_unknown: Annotated[
        bool, _segmenting("--leave-unknown", help="Give 0 to areas unlike every class.")
    ] = False,
    tile_size: Annotated[
        int | None,
        _running(metavar="PIXELS", help="Work in tiles this wide; by default only if large."),
    ] = None,
) -> "Recipe":
    """Gather the options that say how to segment."""
    from ..batch.recipe import Recipe

    if regions not in (None, "auto") and not str(regions).isdecimal():
        raise ValueError(f"--regions must be a whole number or 'auto', not {regions!r}.")
    factors = dict(map(_class_and_factor, smoothness or ()))
    return Recipe(
        library=None if library is None else nt.Library.load(library),
        strokes=strokes,
        n_regions=regions if regions in (None, "auto") else int(str(regions)),
        method=method,
        smoothness=factors.pop("", 1.0),
        class_smoothness=factors,
        texture_size=texture_size,
        leave_unknown=leave_unknown,
        tile_size=tile_size,
    )


def _class_and_factor(text: str) -> tuple[str, float]:
    name, _, factor = text.rpartition("=")
    try:
        return name, float(factor)
    except ValueError:
        raise ValueError(
            f"--smoothness takes a factor, such as 1.5, or a class and its factor, such as "
            f"carbide=4; not {text!r}."
        ) from None


def sharing(*groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of each group, and pass it what they gather under its name."""
    members = {group: inspect.signature(group).parameters for group in groups}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            with explained():
                for group, names in members.items():
                    given[group.__name__] = group(**{name: given.pop(name) for name in names})
                command(**given)

        declared = inspect.signature(command).parameters.values()
        parameters = [own for own in declared if own.kind != own.VAR_KEYWORD]
        parameters += [option for options in members.values() for option in options.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
