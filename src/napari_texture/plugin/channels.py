"""The ways in which an image's channels can be read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from ..io.image_file import stated_names
from .layers import axis_named, channel_layers, facts, is_users_image, level_shape, viewer_order

_MOST_CHANNELS = 64  # along an axis that nothing says to hold channels


class Channels(NamedTuple):
    """Where the channels are: in a layer each, along an axis, or else in the image's own layer.

    `pick` is one along that axis, or one colour of an RGB layer.
    """

    layers: tuple[Image, ...] = ()
    axis: int | None = None
    pick: int | None = None
    names: tuple[str, ...] | None = None


def channel_choices(viewer: ViewerModel, image: Image) -> dict[Channels, str]:
    """Return the ways to read an image, with their titles. The first is that of its file."""
    if image.rgb:
        colours = {None: "Colour", 0: "Red", 1: "Green", 2: "Blue"}
        return {Channels(pick=pick): title for pick, title in colours.items()}
    shape, names = level_shape(image, 0), facts(image).get("channel names")
    if (axis := axis_named(image, "C")) is not None:
        each = {k: Channels(axis=axis, pick=k) for k in range(shape[axis])}
        return _all_or_one(
            Channels(axis=axis), each, names if len(names or ()) == len(each) else None
        )
    if "opening" in facts(image):
        layers = tuple(channel_layers(viewer, image))
        each = {facts(layer)["channel"]: Channels((layer,)) for layer in layers}
        return _all_or_one(Channels(layers), each, names)

    choices = {Channels(names=names if len(names or ()) == 1 else None): "This one alone"}
    alike = tuple(
        layer
        for layer in filter(is_users_image, viewer.layers)
        if (layer is image or layer.visible) and not layer.rgb
        if np.array_equal(layer.level_shapes, image.level_shapes)
    )
    if len(alike) > 1:
        choices[Channels(alike, names=_names_of(alike))] = (
            f"All {len(alike)} visible layers of this size"
        )
    for axis in viewer_order(viewer, image)[:-2]:
        if 1 < shape[axis] <= _MOST_CHANNELS:
            choices[Channels(axis=axis)] = f"All {shape[axis]} along axis {image.axis_labels[axis]}"
    return choices


def _all_or_one(
    whole: Channels, each: dict[int, Channels], names: Sequence[str] | None
) -> dict[Channels, str]:
    titles = {k: names[k] if names else f"Channel {k}" for k in each}
    singly = {each[k]._replace(names=(names[k],) if names else None): titles[k] for k in each}
    if len(each) == 1:
        return singly
    whole = whole._replace(names=tuple(titles.values()) if names else None)
    return {whole: f"All {len(each)} channels"} | singly


def _names_of(layers: Sequence[Image]) -> tuple[str, ...] | None:
    """Return the words that tell layers apart, but for the numbers that napari adds to names."""
    words = [re.findall(r"[^\W_]+", re.sub(r" \[\d+\]$", "", layer.name)) for layer in layers]
    common = set(words[0]).intersection(*words)
    return stated_names((" ".join(w for w in own if w not in common) for own in words), len(layers))
