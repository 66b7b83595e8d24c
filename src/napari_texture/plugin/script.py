"""Writing a widget's last run as a Python script."""

import ast
from collections.abc import Mapping
from functools import partial
from textwrap import indent
from typing import Any, NamedTuple

from napari.layers import Labels, Layer

from .grid import Grid
from .layers import grid_of, level_data, level_grid, level_shape
from .source import Source

_LOOP_NAMES = "ijklmn"
_OVERLAPPING = "overlapping"  # a script's name for the stack of `read_regions`
_MODULES = {
    "napari": "import napari",
    "nt": "import napari_texture as nt",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
}
_NAMES = {
    "napari_texture.detection": ("map_series",),
    "napari_texture.plugin": ("Grid", "current_library", "read_labels", "read_regions"),
    "napari_texture.recognition": ("class_curves", "region_curves", "texture_curves"),
    "napari_texture.segmentation": ("segment_series",),
    "skimage.util": ("map_array",),
}


class Cutting(NamedTuple):
    """The code that cuts a source's images: lines to run once, and lines to run for each.

    `loop` is the ``for`` clause over the images, and empty for one image.
    """

    once: list[str]
    loop: str
    each: list[str]


def code_of(call: partial[Any], *variables: str, **named: str) -> str:
    """Return a call of a public function as Python, with a script's variables as arguments.

    A widget runs the very call that it prints, so the two cannot differ. `named` gives the
    variables that stand for keywords which have no literal.
    """
    keywords = {name: named.get(name) or repr(value) for name, value in call.keywords.items()}
    arguments = [*variables, *(f"{name}={value}" for name, value in keywords.items())]
    name = call.func.__name__
    prefix = "" if any(name in names for names in _NAMES.values()) else "nt."
    return f"{prefix}{name}({', '.join(arguments)})"


def regions_named(layer: Layer | None, regions: Any) -> dict[str, Layer]:
    """Return the `labels` of a script for a layer and its `Source.regions`."""
    return {} if layer is None else {"regions" if regions.shape[1] == 1 else _OVERLAPPING: layer}


def for_regions(call: str, labels: Mapping[str, Layer], *, is_table: bool = False) -> str:
    """Return the code that joins the dicts or tables which `call` gives for all ``regions``."""
    if _OVERLAPPING not in labels:
        return call
    loop = f"for regions in {_OVERLAPPING}"
    if is_table:
        return f"pd.concat([{call} {loop}], ignore_index=True)"
    return f"{{label: each {loop} for label, each in {call}.items()}}"


def write_script(source: Source | None, body: str, labels: Mapping[str, Layer | None]) -> str:
    """Return a script in which `body` sees ``image``, and an array for each entry of `labels`.

    With several images, `body` is run on each, and ``result`` becomes the list of its results.
    """
    if source is None:
        return _with_imports(body)
    once, loop, each = cutting(source, labels)
    step = "\n".join([*each, body.strip()])
    if loop:
        step = indent(f"{step}\nresults.append(result)", "    ")
        step = f"results = []\n{loop}:\n{step}\nresult = results"
    return in_console("\n".join([*once, step]))


def in_console(code: str) -> str:
    """Return a script in which `code` can look up ``layers`` by name."""
    setup = "layers = napari.current_viewer().layers  # run this in napari's console"
    return _with_imports(f"{setup}\n{code}")


def cutting(source: Source, labels: Mapping[str, Layer | None]) -> Cutting:
    """Return the code that makes ``image``, and an array for each entry of `labels`."""
    counters = dict(zip(source.other_axes, _LOOP_NAMES, strict=False))
    looped = {axis: name for axis, name in counters.items() if source.grid.shape[axis] > 1}
    loop, lengths = "", tuple(source.grid.shape[axis] for axis in looped)
    if looped:
        steps = f"np.ndindex{lengths}" if len(looped) > 1 else f"range({len(source)})"
        loop = f"for {', '.join(looped.values())} in {steps}"
    places = zip(source.other_axes, source.positions[0], strict=True)
    index = source.index([looped.get(axis, place) for axis, place in places])
    once = []

    def cut_labels(name: str, layer: Layer | None) -> str:
        if layer is None:
            return "None"
        if (own := _index_into(layer, source, index)) is not None:
            return _cut(layer, 0, own)
        axes = range(source.layer.ndim)
        parts = [":" if axis in source.axes else looped.get(axis, 0) for axis in axes]
        arguments = f"layers[{layer.name!r}], layers[{source.layer.name!r}]"
        if source.grid != level_grid(source.layer, 0):
            arguments += f", {source.grid}"
        read = f"read_labels({arguments})"
        if name == _OVERLAPPING:
            read, parts = f"read_regions({arguments})", [":", *parts]
        if not loop:
            return read + _subscript(parts)
        once.append(f"all_{name} = {read}")
        return f"all_{name}{_subscript(parts)}"

    cuts = [_cut(layer, source.level, index) for layer in source.layers]
    arguments = [cuts[0] if len(cuts) == 1 else f"np.stack([{', '.join(cuts)}], axis=-1)"]
    arguments += [f"{name}={value!r}" for name, value in source.reading.items()]
    tests = (("masks", source.mask_layer, "!="), ("left_out", source.left_out, "=="))
    masks = [f"({cut_labels(name, layer)} {sign} 0)" for name, layer, sign in tests if layer]
    if masks or source.mask is True:
        arguments.append(f"mask={' & '.join(masks) or True}")
    if source.unit != "px":
        arguments.append(f"spacing={source.spacing}")
    comment = "" if source.unit == "px" else f"  # {source.unit}"
    each = [f"image = nt.prepare({', '.join(arguments)}){comment}"]
    each += [f"{name} = {cut_labels(name, layer)}" for name, layer in labels.items()]
    return Cutting(once, loop, each)


def gathering(
    source: Source, drawn: Mapping[str, Layer], classes: list[int], *further: str
) -> tuple[list[str], list[str]]:
    """Return the lines that make an image and its strokes, or lists of them, and their names.

    `drawn` has the layers of "strokes" and of "polygons", if they count, and `classes` the class of
    each polygon. `further` lines are run on each image.
    """
    lines, loop, each = cutting(source, drawn)
    if "polygons" in drawn:
        each.append(f"strokes = np.where(strokes, strokes, np.take({[0, *classes]}, polygons))")
    each += further
    variables = ["image", "strokes"] if drawn else ["image"]
    if not loop:
        return lines + each, variables
    each += [f"{name}_series.append({name})" for name in variables]
    variables = [f"{name}_series" for name in variables]
    lines += [f"{name} = []" for name in variables]
    return [*lines, f"{loop}:", indent("\n".join(each), "    ")], variables


def _index_into(layer: Layer, source: Source, index: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Return what cuts from a layer the labels of the image at `index`, if any index does."""
    if not isinstance(layer, Labels):
        return None
    own, full = grid_of(layer, source.layer), level_shape(source.layer, 0)
    first, level = len(full) - layer.ndim, level_shape(source.layer, source.level)
    if first > source.axes[0] or own != Grid.over(full[first:], own.shape):
        return None
    parts = []
    for axis, length in enumerate(own.shape, first):
        if length == 1 and axis in source.other_axes:  # it stands for all planes, or channels
            parts.append(0)
        elif length == level[axis] and axis != source.channel_axis:
            parts.append(index[axis])
        else:
            return None
    return tuple(parts)


def _cut(layer: Any, level: int, index: tuple[Any, ...]) -> str:
    data = f"layers[{layer.name!r}].data" + (f"[{level}]" if layer.multiscale else "")
    shape = level_data(layer, level).shape
    parts = []
    for part, length in zip(index, shape, strict=True):
        if isinstance(part, slice):
            part = ":" if part == slice(0, length) else f"{part.start}:{part.stop}"
        parts.append(part)
    return data + _subscript(parts)


def _subscript(parts: list[Any]) -> str:
    while parts and parts[-1] == ":":
        parts = parts[:-1]
    return f"[{', '.join(map(str, parts))}]" if parts else ""


def _with_imports(code: str) -> str:
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    lines = [line for name, line in _MODULES.items() if name in used]
    for module, names in _NAMES.items():
        if wanted := sorted(used.intersection(names)):
            lines.append(f"from {module} import {', '.join(wanted)}")
    return "\n".join([*lines, "", code.strip(), ""])
