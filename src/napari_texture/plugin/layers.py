"""The layers that the widgets make, and reading the regions that users draw."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, ref

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils.events import Event
from numpy.typing import NDArray

from .grid import PLACEMENT, Grid, rasterise, resample

AnyLayer = TypeVar("AnyLayer", bound=Layer)

FILE = "napari-texture file"
"""The key in a layer's metadata of its `facts`."""

_AXIS_LABELS = {"C": ("c", "channel", "channels"), "T": ("t", "time"), "Z": ("z",)}
_MOST_GAPS = 1000  # between labels, that a table of names fills
_OPAQUE = ("opaque", "translucent", "translucent_no_depth")  # at full opacity; channels add up


@dataclass(frozen=True)
class _Origin:
    image: ref[Image]
    image_shape: tuple[int, ...]
    role: str
    grid: Grid


_origins: WeakKeyDictionary[Layer, _Origin] = WeakKeyDictionary()

is_rearranging = ContextVar("is_rearranging", default=False)
"""True while it is a widget that changes the selection, and not the user."""


def is_users_image(layer: Layer | None) -> bool:
    """Return whether this is an image that no widget made."""
    return isinstance(layer, Image) and not is_attached(layer)


def find(viewer: ViewerModel, image: Image | None, role: str) -> Any:
    """Return the layer that was made of `image` for `role`, or None."""
    made = (layer for layer in viewer.layers if image_of(layer, role) is image)
    return None if image is None else next(made, None)


def made_of(viewer: ViewerModel, image: Image) -> list[Layer]:
    """Return all the layers that were made of `image`."""
    return [k for k in viewer.layers if k in _origins and _origins[k].image() is image]


def show(
    viewer: ViewerModel,
    image: Image,
    grid: Grid,
    role: str,
    kind: type[AnyLayer],
    data: Any,
    **properties: Any,
) -> AnyLayer:
    """Add the layer that plays `role` for `image`, or update the one that does."""
    layer = find(viewer, image, role)
    origin = _Origin(ref(image), level_shape(image, 0), role, grid)
    is_raster = issubclass(kind, Image | Labels)
    ndim = data.ndim - bool(properties.get("rgb")) if is_raster else image.ndim
    properties |= grid.placement(image, ndim - image.ndim)
    if type(layer) is kind and layer.ndim == ndim and is_raster:
        if _origins[layer] == origin:  # it has followed its image, and moving costs a redraw
            properties = {name: properties[name] for name in properties.keys() - PLACEMENT}
        layer.data = data
        for name in sorted(properties.keys() - {"rgb", "multiscale", "name"}):
            setattr(layer, name, properties[name])
    else:
        # A layer of points or polygons is replaced, as its properties have one entry for each.
        if kind is Image:
            properties.setdefault("rgb", False)
        properties.setdefault("name", layer.name if layer else f"{image.name} {role}")
        contour = properties.pop("contour", None)  # which the constructor does not take
        old, layer = layer, kind(data, **properties, **({} if is_raster else {"ndim": ndim}))
        if contour is not None:
            layer.contour = contour
        with selection_kept(viewer):
            position = len(viewer.layers) if old is None else viewer.layers.index(old)
            _origins[layer] = origin
            if old is not None:
                viewer.layers.remove(old)
            viewer.layers.insert(position, layer)
    _origins[layer] = origin
    for name in PLACEMENT:
        getattr(image.events, name).connect(_follow)
    return layer


def attach(viewer: ViewerModel, layer: Layer, image: Image, grid: Grid, role: str) -> None:
    """Let a layer that is in the viewer play `role` for `image`, and lie on it from now on."""
    if (earlier := find(viewer, image, role)) is not None:
        retire(earlier)
    _origins[layer] = _Origin(ref(image), level_shape(image, 0), role, grid)
    for name, value in grid.placement(image).items():
        setattr(layer, name, value)
        getattr(image.events, name).connect(_follow)


def is_attached(layer: Layer) -> bool:
    """Return whether a layer was made of an image, or laid on one."""
    return layer in _origins


def image_of(layer: Layer | None, role: str) -> Image | None:
    """Return the image for which `layer` plays `role`, or None."""
    origin = _origins.get(layer) if layer else None
    return origin.image() if origin and origin.role == role else None


def is_live_result(layer: Layer | None) -> bool:
    """Return whether these are labels that the Segment widget makes anew after a stroke."""
    return any(image_of(layer, role) for role in ("segmentation", "similar", "defects"))


def counterpart(viewer: ViewerModel, layer: Layer | None, image: Image | None) -> Any:
    """Return `layer` or, if it was made of another image, what plays its role for this one."""
    origin = _origins.get(layer) if layer else None
    return layer if origin is None or origin.image() is image else find(viewer, image, origin.role)


def uncover(viewer: ViewerModel, image: Image, *, from_results: bool = False) -> None:
    """Show an image, and move under it the images that hide it, each with what was made of it.

    `from_results` also turns off those of its own results that hide it, such as its granules.
    """
    stack = viewer.layers
    above = stack[stack.index(image) + 1 :]
    origins = {layer: _origins[layer].image() for layer in above if layer in _origins}
    opaque = set(filter(_is_opaque, above))
    covers = {layer for layer in opaque if origins.get(layer) is not image}
    for layer in opaque - covers if from_results else ():
        layer.visible = False
    if not image.visible:
        image.visible = True
    side_by_side = getattr(viewer, "canvas", viewer).grid.enabled  # it moved in napari 0.9
    if covers and not side_by_side:
        moved = [layer for layer in above if layer in covers or origins.get(layer) in covers]
        with selection_kept(viewer):
            stack.move_multiple([stack.index(layer) for layer in moved], stack.index(image))


def retire(layer: Layer) -> None:
    """Leave a layer as it is from now on: the next result for its role gets a new one."""
    _origins[layer] = replace(_origins[layer], role="")


def grid_of(labels: Labels, image: Image) -> Grid:
    """Return where `labels` lie on `image`: where they were made, or else by their shape."""
    full_shape = level_shape(image, 0)
    origin = _origins.get(labels)
    if origin and origin.image_shape == full_shape and origin.grid.shape == level_shape(labels, 0):
        return origin.grid
    shape = level_shape(labels, 0)
    levels = [level_shape(image, level) for level in range(len(image.level_shapes))]
    if all(level[-len(shape) :] != shape for level in levels):
        raise ValueError(
            f"The shape of “{labels.name}”, {shape}, is not that of “{image.name}”, {full_shape}. "
            "Choose a layer that was made for this image."
        )
    return Grid.over(full_shape[-len(shape) :], shape)


def read_labels(layer: Labels | Shapes, image: Image, grid: Grid | None = None) -> NDArray[Any]:
    """Return what a Labels or Shapes layer holds on an image layer, as a new label image.

    Shape ``k`` is label ``k + 1``, and later shapes cover earlier ones. The result has a pixel for
    each of `grid`, or else for each of the image's finest level.
    """
    regions = read_regions(layer, image, grid)
    return regions[0] if len(regions) == 1 else regions.max(axis=0)


def read_regions(layer: Labels | Shapes, image: Image, grid: Grid | None = None) -> NDArray[Any]:
    """Like `read_labels`, but a stack that has each region whole: of one, unless shapes overlap."""
    grid = grid or level_grid(image, 0)
    if isinstance(layer, Shapes):
        return rasterise(layer, image, grid)
    labels = resample(level_data(layer, 0), grid_of(layer, image), grid)
    if labels is None:
        raise ValueError(
            f"“{layer.name}” lies on another plane or part of the image. "
            "Go back to it, or choose another layer."
        )
    return labels[None]


def class_names(layer: Layer) -> dict[int, str]:
    """Return the names that a Labels layer's features give its labels."""
    features = layer.features
    if not isinstance(layer, Labels) or "name" not in features:
        return {}
    labels = features.get("index", range(len(features)))
    named = zip(labels, features["name"], strict=True)
    return {int(label): name for label, name in named if label and name and isinstance(name, str)}


def name_table(names: Mapping[int, str], others: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return a Labels layer's features: these names, and any `others` that it has."""
    table = pd.DataFrame() if others is None else others
    table = table.set_index("index") if "index" in table else table
    labels = sorted({0, *names, *table.index})
    if labels[-1] < len(labels) + _MOST_GAPS:  # napari's table takes row k for label k
        labels = list(range(labels[-1] + 1))
    table = table.reindex(labels).assign(name=[names.get(label, "") for label in labels])
    return table.rename_axis("index").reset_index()


def facts(layer: Layer) -> dict[str, Any]:
    """Return what a layer's file states beyond the pixels; empty if it has none."""
    return layer.metadata.get(FILE, {})


def is_from(layer: Layer, path: str | Path) -> bool:
    """Return whether a layer was read from this file."""
    return bool(layer.source.path) and Path(layer.source.path).resolve() == Path(path).resolve()


def axis_named(layer: Layer, letter: str) -> int | None:
    """Return the axis with a slider that is labelled as "C", "T" or "Z", in any usual way."""
    labels = [str(label).casefold() for label in layer.axis_labels[:-2]]
    return next((k for k, label in enumerate(labels) if label in _AXIS_LABELS[letter]), None)


def viewer_order(viewer: ViewerModel, layer: Layer) -> list[int]:
    """Return a layer's axes in the viewer's order: those on the screen come last."""
    offset = viewer.dims.ndim - layer.ndim
    if offset < 0:  # the viewer has yet to make room for a new layer
        return list(range(layer.ndim))
    return [axis - offset for axis in viewer.dims.order if axis >= offset]


def channel_layers(viewer: ViewerModel, image: Image) -> list[Image]:
    """Return the layers that show the channels of one file, in its order; or the image alone."""
    if (opening := facts(image).get("opening")) is None:
        return [image]
    found = {
        facts(layer)["channel"]: layer
        for layer in reversed(viewer.layers)  # so that a duplicate does not replace its original
        if facts(layer).get("opening") == opening and layer.data.shape == image.data.shape
    }
    channels = [found[channel] for channel in sorted(found)]
    return channels if image in channels else [image]


def looks_of(image: Image) -> dict[str, Any]:
    """Return the properties that make another layer look like this one."""
    return {name: getattr(image, name) for name in ("colormap", "contrast_limits", "gamma")}


def level_data(layer: Image | Labels, level: int) -> Any:
    """Return one resolution of a layer, without reading it."""
    return layer.data[level] if layer.multiscale else layer.data


def level_shape(layer: Image | Labels, level: int) -> tuple[int, ...]:
    """Return the shape of one resolution of a layer, without its colour axis."""
    return tuple(int(length) for length in level_data(layer, level).shape[: layer.ndim])


def level_grid(layer: Image, level: int) -> Grid:
    """Return where the pixels of one resolution of a layer lie."""
    return Grid.over(level_shape(layer, 0), level_shape(layer, level))


def _is_opaque(layer: Layer) -> bool:
    if not (isinstance(layer, Image) and layer.visible and layer.blending in _OPAQUE):
        return False
    return layer.opacity == layer.colormap.colors[:, 3].min() == 1


def _follow(event: Event) -> None:
    """Move the layers made of an image along with it."""
    for layer, origin in list(_origins.items()):
        if origin.image() is event.source and origin.image_shape == level_shape(event.source, 0):
            placement = origin.grid.placement(event.source, layer.ndim - len(origin.grid.shape))
            for name, value in placement.items():
                setattr(layer, name, value)


@contextmanager
def selection_kept(viewer: ViewerModel) -> Iterator[None]:
    """Undo napari's selecting of each new layer, which would take the brush from the user."""
    selection = viewer.layers.selection
    before, token = set(selection), is_rearranging.set(True)
    try:
        yield
        if kept := before.intersection(viewer.layers):
            selection.clear()
            selection.update(kept)
    finally:
        is_rearranging.reset(token)
