"""Reading OME-Zarr images, and writing labels as OME-Zarr."""

from pathlib import Path
from typing import Any

import numpy as np

from ..units import PixelSize
from .image_file import ImageFile, UnreadableError

_RECORD = "napari-texture"
_CHUNK_SIDE = 512
_UNIT_NAMES = {
    "pm": "picometer",
    "Å": "angstrom",
    "nm": "nanometer",
    "µm": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "km": "kilometer",
}
_AXIS_TYPES = {"Z": "space", "Y": "space", "X": "space", "T": "time"}


def open_zarr(path: Path) -> ImageFile:
    """Open the finest level of an OME-Zarr image, or a plain Zarr array."""
    import zarr  # slow to import

    node: Any = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array):
        is_colour = node.ndim == 3 and node.shape[-1] in (3, 4)
        return ImageFile(path, node, "YXS" if is_colour else "TCZYX"[-node.ndim :])
    if "bioformats2raw.layout" in _ome(node) and "0" in node and "1" not in node:
        node = node["0"]
    if "multiscales" not in _ome(node):
        raise UnreadableError(
            "It is not one OME-Zarr image. Give the folder of an image inside it."
        )
    image = _ome(node)["multiscales"][0]
    finest = image["datasets"][0]
    stored = node[finest["path"]]
    axes = [a if isinstance(a, dict) else {"name": a} for a in image.get("axes", "tczyx")]
    letters = "".join("C" if a.get("type") == "channel" else a["name"][0].upper() for a in axes)
    scale = np.ones(stored.ndim)
    for owner in (finest, image):
        for transformation in owner.get("coordinateTransformations", []):
            scale *= transformation.get("scale", 1)
    units = [axis.get("unit") for axis in axes]
    lengths = dict(zip(letters, zip(scale, units, strict=True), strict=True))
    return ImageFile(
        path, stored, letters, PixelSize.of(lengths), record=node.attrs.get(_RECORD, {})
    )


def write_zarr(path: Path, labels: Any, like: ImageFile, record: dict[str, Any]) -> None:
    """Write `labels`, which may be beyond memory, as an OME-Zarr 0.5 pyramid."""
    import dask.array
    import zarr

    group = zarr.create_group(path)
    letters = like.axes[-labels.ndim :]
    datasets: list[dict[str, Any]] = []
    chunks = (*[1] * (labels.ndim - 2), _CHUNK_SIDE, _CHUNK_SIDE)
    blocks = (*chunks[:-2], 4 * _CHUNK_SIDE, 4 * _CHUNK_SIDE)
    level = dask.array.from_array(labels, chunks=blocks, name=False)
    while True:
        name, factor = str(len(datasets)), 2 ** len(datasets)
        array = group.create_array(
            name,
            shape=level.shape,
            dtype=level.dtype,
            chunks=chunks,
            dimension_names=list(letters.lower()),
        )
        level.store(array, lock=False, scheduler="synchronous")
        scale = [*like.spacing[-labels.ndim : -2], *(factor * size for size in like.spacing[-2:])]
        datasets.append(
            {"path": name, "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        )
        if max(level.shape[-2:]) <= blocks[-1]:
            break
        level = dask.array.from_array(array, chunks=blocks, name=False)[..., ::2, ::2].rechunk(
            blocks
        )
    axes = [_axis(letter, like.pixel_size) for letter in letters]
    ome = {
        "version": "0.5",
        "multiscales": [{"name": like.path.stem, "axes": axes, "datasets": datasets}],
        "image-label": {
            "properties": [
                {"label-value": int(label), "name": name}
                for label, name in record["classes"].items()
            ]
        },
    }
    group.update_attributes({"ome": ome, _RECORD: record})


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # version 0.5 moved the metadata under "ome"


def _axis(letter: str, pixel_size: PixelSize | None) -> dict[str, str]:
    axis = {"name": letter.lower(), "type": _AXIS_TYPES.get(letter, "other")}
    if pixel_size and letter in pixel_size.sizes:
        axis["unit"] = _UNIT_NAMES.get(pixel_size.unit, pixel_size.unit)
    return axis
