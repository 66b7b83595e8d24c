"""Reading OME-Zarr images and plain Zarr arrays, and writing results as OME-Zarr."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.palette import CLASS_COLOURS
from .._core.units import PixelSize, seconds
from . import colours
from .image_file import ImageFile, UnreadableError, choose_series, stated_names
from .record import checked_record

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
_LETTERS = {"time": "T", "channel": "C", "channels": "C", "rgb": "S", "rgba": "S"}
_LETTERS |= {letter.lower(): letter for letter in "TCZYXRAPHEL"}
_MOST_CHANNELS = 4  # an unnamed last axis this short is no image's width


def open_zarr(path: Path, series: int | None = None) -> ImageFile:
    """Open an OME-Zarr image or label image, or a plain Zarr array."""
    import zarr  # slow to import

    node: Any = zarr.open(path.resolve(), mode="r")
    is_collection = isinstance(node, zarr.Group) and "bioformats2raw.layout" in _ome(node)
    count = sum(name.isdecimal() for name in node.group_keys()) if is_collection else 1
    number = choose_series(series or 0, count)
    if isinstance(node, zarr.Array):
        return _plain(path, node)
    if is_collection and (count == 1 or series is not None):
        node = node[str(number)]
    if "multiscales" not in _ome(node):
        raise UnreadableError(
            "It is not one OME-Zarr image. Give the folder of an image inside it."
        )
    image = _ome(node)["multiscales"][0]
    stored, *coarser = (node[dataset["path"]] for dataset in image["datasets"])
    axes = [a if isinstance(a, dict) else {"name": a} for a in image.get("axes", "tczyx")]
    letters = "".join(map(_letter, axes))
    scale, shift = _placement(image, letters)
    steps = {a: (scale[a], axis.get("unit")) for a, axis in zip(letters, axes, strict=True)}
    file = ImageFile(
        path,
        stored,
        letters,
        PixelSize.of(steps),
        record=checked_record(node.attrs.get(_RECORD)) or _label_record(_ome(node)),
        time_step=seconds(*steps["T"]) if "T" in steps else None,
        coarser=tuple(coarser),
    )
    names = [channel.get("label") for channel in _ome(node).get("omero", {}).get("channels", [])]
    origin = {
        axis: shift[axis] * (step / scale[axis])
        for axis, step in zip(file.axes, _steps(file), strict=True)
        if shift[axis] and scale[axis] and np.isfinite(shift[axis] * step / scale[axis])
    }
    return replace(file, origin=origin, channel_names=stated_names(names, file.n_channels))


def list_label_images(path: Path) -> list[Path]:
    """Return the label images of an OME-Zarr image: the groups ``labels/NAME`` in it."""
    import zarr

    if not any((path / "labels" / name).exists() for name in ("zarr.json", ".zattrs")):
        return []
    names = _ome(zarr.open_group(path.resolve() / "labels", mode="r")).get("labels", [])
    return [path / "labels" / name for name in names if ".." not in Path(name).parts]


def write_zarr(
    path: Path,
    values: Any,
    axes: str,
    like: ImageFile,
    record: dict[str, Any],
    channel_names: Sequence[str],
) -> None:
    """Write `values`, which may be beyond memory, as an OME-Zarr 0.5 pyramid.

    Without channels it is a label image.
    """
    import dask.array
    import zarr

    check_zarr_axes(axes)
    step_along = dict(zip(like.axes, _steps(like), strict=True))
    steps = [step_along.get(letter, 1.0) for letter in axes]
    shift = [like.origin.get(letter, 0.0) for letter in axes]
    group = zarr.create_group(path)
    datasets: list[dict[str, Any]] = []
    chunks = (*[1] * (values.ndim - 2), _CHUNK_SIDE, _CHUNK_SIDE)
    blocks = (*chunks[:-2], 4 * _CHUNK_SIDE, 4 * _CHUNK_SIDE)
    level = dask.array.asarray(values, chunks=blocks, name=False).rechunk(blocks)
    while True:
        name, factor = str(len(datasets)), 2 ** len(datasets)
        array = group.create_array(
            name,
            shape=level.shape,
            dtype=level.dtype,
            chunks=chunks,
            dimension_names=list(axes.lower()),
        )
        level.store(array, lock=False, scheduler="synchronous")
        # Each level keeps the first pixel, so all have the same translation.
        placement = [{"type": "scale", "scale": [*steps[:-2], *(factor * s for s in steps[-2:])]}]
        placement += [{"type": "translation", "translation": shift}] if any(shift) else []
        datasets.append({"path": name, "coordinateTransformations": placement})
        if max(level.shape[-2:]) <= blocks[-1]:
            break
        level = dask.array.from_array(array, chunks=blocks, name=False)[..., ::2, ::2].rechunk(
            blocks
        )
    described = [_axis(letter, like) for letter in axes]
    ome: dict[str, Any] = {
        "version": "0.5",
        "multiscales": [{"name": like.path.stem, "axes": described, "datasets": datasets}],
    }
    if channel_names:
        ome["omero"] = {"channels": [_channel(*each) for each in enumerate(channel_names)]}
    else:
        ome["image-label"] = _image_label(replace(like, record=record))
    group.update_attributes({"ome": ome, _RECORD: record})


def check_zarr_axes(letters: str) -> None:
    """Refuse axes that the specification has no place for."""
    if sum(letter not in _AXIS_TYPES for letter in letters) > 1:
        raise ValueError(
            f"OME-Zarr holds one axis besides time and space, not the axes {letters}. Write TIFF."
        )


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # version 0.5 moved the metadata under "ome"


def _letter(axis: dict[str, Any]) -> str:
    return _LETTERS.get(axis.get("type", "")) or _LETTERS.get(str(axis["name"]).lower(), "Q")


def _placement(image: Any, letters: str) -> tuple[dict[str, float], dict[str, float]]:
    """Return the scale and the translation of the finest level along each axis."""
    scale, shift = np.ones(len(letters)), np.zeros(len(letters))
    for owner in (image["datasets"][0], image):  # in the order in which they apply
        for step in owner.get("coordinateTransformations", []):
            scale = scale * step.get("scale", 1)
            shift = shift * step.get("scale", 1) + step.get("translation", 0)
    return (
        dict(zip(letters, scale.tolist(), strict=True)),
        dict(zip(letters, shift.tolist(), strict=True)),
    )


def _steps(file: ImageFile) -> list[float]:
    sizes = zip(file.axes, file.spacing, strict=True)
    return [(file.time_step or 1.0) if axis == "T" else size for axis, size in sizes]


def _plain(path: Path, array: Any) -> ImageFile:
    """Open an array by the names of its dimensions, or where its shape leaves no doubt."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    letters = "".join(_letter({"name": name}) for name in names or ())
    if not set("YX") <= set(letters):
        image = "YXS" if array.ndim > 2 and array.shape[-1] <= _MOST_CHANNELS else "YX"
        leading = array.shape[: -len(image)]
        if sum(length > 1 for length in leading) > 1:
            raise UnreadableError(
                f"Nothing says which axes of its shape {array.shape} are time, channels or depth. "
                "Name its dimensions, such as t, c, z, y, x, or save it as OME-Zarr."
            )
        letters = ("".join("Z" if length > 1 else "Q" for length in leading) + image)[-array.ndim :]
    file = ImageFile(path, array, letters)
    if letters[-1] == "S" and file.n_samples == array.shape[-1] == 4 and _last_is_constant(array):
        file = replace(file, convert=colours.drop_alpha)
    return replace(file, rgb="C" not in letters and file.n_channels == 3)


def _last_is_constant(array: Any) -> bool:
    first, chunks = array[(0,) * (array.ndim - 1) + (-1,)], array.chunks[:-1]
    for place in np.ndindex(array.cdata_shape[:-1]):
        window = [slice(at * n, (at + 1) * n) for at, n in zip(place, chunks, strict=True)]
        if (array[(*window, -1)] != first).any():
            return False
    return True


def _label_record(ome: Any) -> dict[str, Any]:
    """Return the names and colours that another program gave the values of a label image."""
    if (about := ome.get("image-label")) is None:
        return {}
    names = {
        int(entry["label-value"]): str(entry[key])
        for entry in about.get("properties", [])
        for key in ("class", "label", "name")  # the specification leaves the key open
        if key in entry
    }
    tints = {
        int(entry["label-value"]): "#" + bytes(int(entry["rgba"][n]) for n in range(3)).hex()
        for entry in about.get("colors", [])
        if "rgba" in entry
    }
    names.pop(0, None)
    return {"classes": names, "colours": tints}


def _image_label(file: ImageFile) -> dict[str, Any]:
    properties, tints = [], []
    for label, name in file.classes.items():
        tint = file.class_colours.get(label, CLASS_COLOURS[(label - 1) % len(CLASS_COLOURS)])
        properties.append({"label-value": label, "name": name})
        tints.append({"label-value": label, "rgba": [*bytes.fromhex(tint[1:]), 255]})
    return {"properties": properties, "colors": tints} if properties else {}


def _channel(number: int, name: str) -> dict[str, Any]:
    """Return how viewers are to show a channel of probabilities."""
    tint = CLASS_COLOURS[number % len(CLASS_COLOURS)]
    window = {"min": 0.0, "max": 1.0, "start": 0.0, "end": 1.0}
    return {"label": name, "color": tint[1:].upper(), "window": window, "active": True}


def _axis(letter: str, like: ImageFile) -> dict[str, str]:
    if letter == "C":
        return {"name": "c", "type": "channel"}
    axis = {"name": letter.lower(), "type": _AXIS_TYPES.get(letter, "other")}
    if like.pixel_size and letter in like.pixel_size.sizes:
        axis["unit"] = _UNIT_NAMES.get(like.pixel_size.unit, like.pixel_size.unit)
    elif like.time_step and letter == "T":
        axis["unit"] = "second"
    return axis
