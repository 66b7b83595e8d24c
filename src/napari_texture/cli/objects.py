"""The command `objects`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import napari_texture as nt

from .. import batch
from .options import Images, Table, how, reading, sharing, workers
from .terminal import conclude, working


@sharing(how, reading, workers)
def objects(
    images: Images,
    out: Table,
    of_class: Annotated[
        str | None,
        Option(
            "--class", metavar="NAME|N", help="The objects' class; for grains, the boundaries'."
        ),
    ] = None,
    bright: Annotated[bool, Option("--bright", help="Bright particles, without labels.")] = False,
    dark: Annotated[bool, Option("--dark", help="Dark particles, without labels.")] = False,
    grains: Annotated[
        bool, Option("--grains", help="Grain size by ASTM E112. Without --class, by tone.")
    ] = False,
    lamellae: Annotated[
        bool, Option("--lamellae", help="The spacing and the thickness of the class.")
    ] = False,
    labels: Annotated[
        Path | None,
        Option(help="The images' segmentations: a folder of them, or the one image's."),
    ] = None,
    each: Annotated[bool, Option("--each", help="A row for each object, not each image.")] = False,
    limits: Annotated[
        list[str] | None,
        Option("--keep", metavar="COLUMN=LOW:HIGH", help="Such as circularity=0.8: or area=5:90"),
    ] = None,
    splitting: Annotated[float, Option(help="Above 0 splits more readily, below 0 less.")] = 0.0,
    **shared: Any,
) -> None:
    """Count and size particles, grains or lamellae, with 95% intervals.

    Sizes are in the unit of the first image that has a pixel size.

    For example:
      napari-texture objects images --bright --keep circularity=0.8: --out powder.csv
      napari-texture objects images --labels labels --class carbide --each --out carbides.csv
      napari-texture objects images --library steel.texlib --grains --class boundary --out g.csv
    """
    sources = [of_class] * (of_class is not None) + ["bright"] * bright + ["dark"] * dark
    is_painted = of_class is not None
    if len(sources) + (grains and not is_painted) != 1 or (lamellae and (grains or not is_painted)):
        raise ValueError(
            "Say what to measure: --bright, --dark, --grains, or a --class, "
            "alone or with either --grains or --lamellae."
        )
    name = of_class if of_class is not None and not of_class.isdecimal() else None
    source = (int(of_class) if name is None else 1) if of_class else (sources or ["tone"])[0]
    options = nt.ObjectOptions(
        source or 0,
        dict(map(_limit, limits or ())),
        kind="grains" if grains else "lamellae" if lamellae else "objects",
        splitting=splitting,
    )
    asked = (
        {"objects": options, "class_name": name, "each": each} | shared.pop("how").keywords | shared
    )
    with working("Measuring") as progress:
        report = batch.measure_files(images, out, labels=labels, progress=progress, **asked)
    conclude(report, out)


def _limit(text: str) -> tuple[str, Any]:
    try:
        name, ends = text.split("=")
        low, high = (float(end) if end.strip() else None for end in ends.split(":"))
    except ValueError:
        raise ValueError(f"Write --keep as circularity=0.8: or area=5:90, not {text!r}.") from None
    return name.strip(), (low, high)
