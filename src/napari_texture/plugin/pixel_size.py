"""The size of a layer's pixels: as typed, else as the layer has it, else as its file does."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from napari.layers import Image

from .._core.units import PixelSize, canonical_unit, convert
from ..io.reading import read_pixel_size
from .grid import to_world
from .layers import axis_named, facts

_TYPED = "napari-texture pixel size"  # kept in the layer's metadata, so that all widgets see it


@dataclass(frozen=True)
class LayerSpacing:
    """The size of a pixel along some of a layer's axes, and where it was found."""

    sizes: tuple[float, ...]
    unit: str
    origin: str

    def __str__(self) -> str:
        sizes = self.sizes[:1] if len(set(self.sizes)) == 1 else self.sizes
        return " x ".join(f"{size:.6g}" for size in sizes) + f" {self.unit}"


def calibration(layer: Image, axes: dict[int, str]) -> LayerSpacing:
    """Return the size of the layer's finest pixels along `axes`, each named "Z", "Y" or "X"."""
    if typed := layer.metadata.get(_TYPED):
        sizes = tuple(typed["sizes"].get(name, typed["sizes"]["X"]) for name in axes.values())
        return LayerSpacing(sizes, typed["unit"], "as typed")

    # Rounding takes out the noise that a rotation puts into the last digits.
    lengths = np.linalg.norm(to_world(layer)[:-1, list(axes)], axis=0)
    steps = tuple(float(f"{length:.12g}") for length in lengths)
    units = [canonical_unit(layer.units[axis]) or "" for axis in axes]
    if all(units):
        sizes = tuple(convert(step, own, units[-1]) for step, own in zip(steps, units, strict=True))
        return LayerSpacing(sizes, units[-1], "from the layer")
    if set(steps) != {1} and not (facts(layer) and any(units)):  # a file may lack the step along Z
        return LayerSpacing(steps, "a.u.", "from the layer's scale, which has no unit")

    path = Path(layer.source.path or "")
    stored = _read(path, path.stat().st_mtime_ns) if path.name and path.exists() else None
    if stored and stored.sizes.keys() >= set(axes.values()):
        sizes = tuple(stored.sizes[name] for name in axes.values())
        return LayerSpacing(sizes, stored.unit, "from the file")
    return LayerSpacing((1.0,) * len(axes), "px", "not known")


def time_step(layer: Image) -> float | None:
    """Return the seconds between time points: as the layer has them, else as its file does."""
    if (axis := axis_named(layer, "T")) is None:
        return None
    unit = layer.units[axis]
    is_timed = unit.is_compatible_with("s")
    return (layer.scale[axis] * unit).m_as("s") if is_timed else facts(layer).get("time step")


def set_pixel_size(layer: Image, size: PixelSize | None) -> None:
    """Note a size that overrides the layer's and its file's; None forgets it."""
    metadata = {key: value for key, value in layer.metadata.items() if key != _TYPED}
    layer.metadata = metadata | ({_TYPED: asdict(size)} if size else {})


def typed_pixel_size(layer: Image) -> PixelSize | None:
    """Return the size that `set_pixel_size` noted, if any."""
    return PixelSize(**typed) if (typed := layer.metadata.get(_TYPED)) else None


@lru_cache(maxsize=64)
def _read(path: Path, modified: int) -> PixelSize | None:
    return read_pixel_size(path)
