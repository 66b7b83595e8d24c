"""Files as napari's layers, with the pixels, axes and channels that `io` gives everywhere."""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.notifications import show_info
from napari_builtins.io import magic_imread, napari_get_reader

from .. import io
from .._core.palette import CLASS_COLOURS, LABEL_COLOURS
from ..io.image_file import CHANNEL_AXES
from . import layers
from .grid import Grid
from .messages import without_asides

LayerData = tuple[Any, dict[str, Any], str]

_READ_AT_ONCE = 2**29  # bytes; of a larger image only what is looked at is read
_CHANNEL_COLOURS = ("magenta", "green", "cyan", "yellow", "red", "blue")
_LABELS_OPACITY = 0.4


def get_reader(path: str | list[str]) -> Callable[[Any], Any]:
    """Return `read_layers` for a file or a Zarr folder, and napari's own reader for the rest.

    napari also proposes this reader for a stack of files, any folder and a URL, and to decline
    would end in an error.
    """
    is_image = isinstance(path, str) and path.rstrip("/\\").lower().endswith(io.SUFFIXES)
    return read_layers if is_image and Path(str(path)).exists() else napari_get_reader(path)


def read_layers(path: str | Path) -> list[LayerData]:
    """Return a layer for an RGB image, for each channel of another, and for each label image."""
    try:
        file = io.open_image(path)
        if file.is_labels:
            return [_labels(io.open_labels(path))]
        labels = [io.open_labels(each) for each in io.list_label_images(Path(path))]
        return _images(file) + [_labels(each, file.path) for each in labels]
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {without_asides(str(error))}") from error


def adopt(viewer: ViewerModel, layer: Layer) -> None:
    """Bring a layer from napari's own reader into line with `read_layers`.

    napari shows a file's stored values, without what they mean. Pixels that were changed since
    are left alone, and so is the layer's scale, on which other layers may rely.
    """
    if layer.source.reader_plugin != "napari" or layers.FILE in layer.metadata:
        return
    layer.metadata = layer.metadata | {layers.FILE: {}}
    try:
        file = io.open_image(layer.source.path)
    except ValueError:  # a format that only napari reads
        return
    if file.is_labels:
        _as_labels(viewer, layer, io.open_labels(file.path))
        return
    if not isinstance(layer, Image):
        return
    if (axes := _axes_on_show(layer, file)) is None:
        if not _is_as_opened(layer):
            return
        pixels = _pixels(file)
        is_stack = not file.rgb and len(pixels) > 1
        axes = "C" * is_stack + file.axes
        data = pixels if is_stack else np.moveaxis(pixels, 0, -1) if file.rgb else pixels[0]
        if layer.rgb != file.rgb or not np.array_equal(layer.data, data):
            place = viewer.layers.index(layer)
            viewer.layers.remove(layer)  # its canvas and controls were made for the old axes
            layer.rgb, layer.data = file.rgb, data
            layer.reset_contrast_limits_range()
            layer.reset_contrast_limits()
            viewer.layers.insert(place, layer)
            show_info(f"{file.path.name} is now shown as its file states, not as it is stored.")
    layer.axis_labels = tuple(axes)
    layer.metadata = layer.metadata | {layers.FILE: _facts(file)}


def lay_on_its_image(viewer: ViewerModel, layer: Labels) -> None:
    """Put a label file exactly on the image that it was made of, if that is open."""
    for image in filter(layers.is_users_image, viewer.layers):
        if layers.is_from(image, layers.facts(layer)["source"]):
            full, own = layers.level_shape(image, 0), layers.level_shape(layer, 0)
            channels = layers.axis_named(image, "C")
            shape = tuple(1 if axis == channels else length for axis, length in enumerate(full))
            if [n for n in shape if n > 1] == [n for n in own if n > 1]:
                if shape != own:
                    layer.data = layers.level_data(layer, 0).reshape(shape)
                layers.attach(viewer, layer, image, Grid.over(full, shape), "saved labels")
                return


def _images(file: io.ImageFile) -> list[LayerData]:
    levels, shared = [_pixels(level) for level in file.levels], _placement(file)

    def layer(cut: Callable[[Any], Any], facts: dict[str, Any], **looks: Any) -> LayerData:
        data = [cut(level) for level in levels]
        properties = shared | {"rgb": file.rgb, "metadata": {layers.FILE: _facts(file) | facts}}
        return data if len(data) > 1 else data[0], properties | looks, "image"

    if file.rgb or file.n_channels == 1:
        return [layer(lambda data: np.moveaxis(data, 0, -1) if file.rgb else data[0], {})]
    opening = uuid4().hex  # tells the channels of a file that is opened twice apart
    names = file.channel_names or [f"channel {k}" for k in range(file.n_channels)]
    return [
        layer(
            lambda data, k=k: data[k],  # type: ignore[misc]
            {"opening": opening, "channel": k},
            name=f"{shared['name']} {name}",
            colormap=colour,
            blending="additive",
        )
        for k, (name, colour) in enumerate(zip(names, cycle(_CHANNEL_COLOURS)))
    ]


def _labels(file: io.ImageFile, image: Path | None = None) -> LayerData:
    colours: Any = LABEL_COLOURS
    if own := file.class_colours:
        usual = {k: CLASS_COLOURS[(k - 1) % len(CLASS_COLOURS)] for k in file.classes}
        colours = usual | own | {0: "transparent", None: "grey"}
    if recorded := file.record.get("source"):
        image = file.path.parent / recorded
    properties = {
        "colormap": colours,
        "features": layers.name_table(file.classes),
        "opacity": _LABELS_OPACITY,
        "metadata": {layers.FILE: {"source": image and str(image.resolve())}},
    }
    return _pixels(file)[0], _placement(file) | properties, "labels"


def _pixels(file: io.ImageFile) -> Any:
    lazy = file.to_dask()
    return lazy if lazy.nbytes > _READ_AT_ONCE else np.require(file.read().channels, None, "W")


def _placement(file: io.ImageFile) -> dict[str, Any]:
    steps: dict[str, tuple[float, str]] = {"T": (file.time_step, "s")} if file.time_step else {}
    if size := file.pixel_size:
        steps |= {axis: (step, size.unit) for axis, step in size.sizes.items()}
    scale, units = zip(*(steps.get(axis, (1.0, "pixel")) for axis in file.axes), strict=True)
    return {
        "name": file.path.stem.removesuffix(".ome"),
        "scale": scale,
        "units": units,
        "translate": [file.origin.get(axis, 0.0) for axis in file.axes],
        "axis_labels": tuple(file.axes),
    }


def _facts(file: io.ImageFile) -> dict[str, Any]:
    """Return what a layer has no place for."""
    return {
        "channel names": file.channel_names,
        "time step": file.time_step,
        "data bar": file.data_bar,
        "plane": file.shape[-2:],
    }


def _axes_on_show(layer: Image, file: io.ImageFile) -> str | None:
    """Return the letters of a layer's axes, if its pixels are the file's as they stand."""
    data, stored = layers.level_data(layer, 0), file.stored
    axes = file.stored_axes[-data.ndim :]
    is_right = (
        stored.shape == (1,) * (len(stored.shape) - data.ndim) + data.shape
        and stored.dtype.itemsize == data.dtype.itemsize
        and file.convert is None
        and file.rgb == layer.rgb
        and axes[: layer.ndim].endswith("YX")
        and sum(axis in CHANNEL_AXES for axis in axes) <= 1
    )
    return axes[: layer.ndim].replace("S", "C") if is_right else None


def _is_as_opened(layer: Image | Labels) -> bool:
    return isinstance(layer.data, np.ndarray) and np.array_equal(
        layer.data, magic_imread(layer.source.path), equal_nan=True
    )


def _as_labels(viewer: ViewerModel, layer: Image | Labels, file: io.ImageFile) -> None:
    if isinstance(layer.data, np.ndarray) and not _is_as_opened(layer):
        return
    data, properties, _ = _labels(file)
    looks = {name: properties[name] for name in ("colormap", "features", "opacity", "metadata")}
    if isinstance(layer, Labels):
        for name, value in looks.items():
            setattr(layer, name, value)
        return
    name, place = layer.name, viewer.layers.index(layer)
    viewer.layers.remove(layer)
    viewer.layers.insert(place, Labels(data, name=name, **looks))
