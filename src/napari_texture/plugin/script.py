"""Writing a widget's last run as a Python script."""

from collections.abc import Mapping
from textwrap import indent
from typing import Any

from napari.layers import Labels, Layer

from .grid import Grid
from .layers import grid_of, level_data, level_shape
from .source import Source

_LOOP_NAMES = "ijklmn"
_OVERLAPPING = "overlapping"  # a script's name for the stack of `read_regions`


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
    loops, lines = cut_lines(source, labels)
    step = "\n".join([*lines, body.strip()])
    if loops:
        step = indent(f"{step}\nresults.append(result)", "    ")
        step = f"results = []\n{loops}:\n{step}\nresult = results"
    return in_console(step)


def in_console(code: str) -> str:
    """Return a script in which `code` can look up ``layers`` by name."""
    setup = "layers = napari.current_viewer().layers  # run this in napari's console"
    return _with_imports(f"{setup}\n{code}", "import napari")


def cut_lines(source: Source, labels: Mapping[str, Layer | None]) -> tuple[str, list[str]]:
    """Return the ``for`` clause over the images (empty for one) and the lines that cut each."""
    names = dict(zip(source.other_axes, _LOOP_NAMES, strict=False))
    looped = [axis for axis in source.other_axes if source.grid.shape[axis] > 1]
    loops = ""
    if len(looped) == 1:
        loops = f"for {names[looped[0]]} in range({len(source)})"
    elif looped:
        lengths = tuple(source.grid.shape[axis] for axis in looped)
        loops = f"for {', '.join(names[axis] for axis in looped)} in np.ndindex{lengths}"

    def place(fixed: Any) -> list[Any]:
        pairs = zip(source.other_axes, fixed, strict=True)
        return [names[axis] if axis in looped else value for axis, value in pairs]

    index = source.index(place(source.positions[0]))
    cuts = [_cut(layer, source.level, index) for layer in source.layers]

    def cut_labels(layer: Layer | None, *, overlaps: bool = False) -> str:
        if layer is None:
            return "None"
        whole = Grid.over(level_shape(source.layer, 0), level_shape(source.layer, source.level))
        is_aligned = isinstance(layer, Labels) and grid_of(layer, source.layer) == whole
        if is_aligned and source.channel_axis is None:
            return _cut(layer, 0, index[: layer.ndim])
        within = dict(zip(source.other_axes, place([0] * len(source.other_axes)), strict=True))
        read = f"(layers[{layer.name!r}], layers[{source.layer.name!r}], {source.grid})"
        parts = [within.get(axis, ":") for axis in range(source.layer.ndim)]
        if overlaps:
            return f"read_regions{read}{_subscript([':', *parts])}"
        return f"read_labels{read}{_subscript(parts)}"

    arguments = [cuts[0] if len(cuts) == 1 else f"np.stack([{', '.join(cuts)}], axis=-1)"]
    arguments += [f"{name}={value!r}" for name, value in source.reading.items()]
    tests = ((source.mask_layer, "!="), (source.left_out, "=="))
    masks = [f"({cut_labels(layer)} {sign} 0)" for layer, sign in tests if layer is not None]
    if masks or source.mask is True:
        arguments.append(f"mask={' & '.join(masks) or True}")
    if source.unit != "px":
        arguments.append(f"spacing={source.spacing}")
    comment = "" if source.unit == "px" else f"  # {source.unit}"
    lines = [f"image = nt.prepare({', '.join(arguments)}){comment}"]
    for name, layer in labels.items():
        lines.append(f"{name} = {cut_labels(layer, overlaps=name == _OVERLAPPING)}")
    return loops, lines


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


def _with_imports(code: str, *imports: str) -> str:
    lines = [*imports, "import napari_texture as nt"]
    if "np." in code:
        lines.append("import numpy as np")
    if "pd." in code:
        lines.append("import pandas as pd")
    if readers := [name for name in ("read_labels", "read_regions") if f"{name}(" in code]:
        lines.append("from napari_texture.plugin.grid import Grid")
        lines.append(f"from napari_texture.plugin.layers import {', '.join(readers)}")
    return "\n".join([*lines, "", code.strip(), ""])
