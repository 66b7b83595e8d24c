"""The images of `everything.py`, and what its rows start from."""

import time
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

import napari_texture as nt
from benchmarks.kernels import mosaic

Rows = dict[str, Callable[[], object]]
SIZES = ("small", "large", "16-bit", "float", "volume")
_SMALL, _LARGE = 484, 2048


def given(make: Callable[[Any], Any]) -> Any:
    """Make an input of rows on first use, while the scene's clock stands still."""

    @wraps(make)
    def untimed(scene: "Scene") -> Any:
        before = scene.clock()
        value = make(scene)
        scene.paused += scene.clock() - before
        return value

    return cached_property(untimed)


class Scene:
    """An image, its regions and its strokes, and a folder to write in."""

    def __init__(self, arrays: list[np.ndarray], folder: Path) -> None:
        self.image, self.truth, self.strokes = map(np.ascontiguousarray, arrays)
        self.folder, self.paused = folder, 0.0
        self.labels = np.unique(self.strokes)[1:].tolist()
        self.names = {label: f"phase {label}" for label in self.labels}
        self.example = self.strokes == self.labels[0]
        self.middle = tuple(length // 2 for length in self.image.shape)

    def clock(self) -> float:
        """Return the time in seconds, less that spent on inputs."""
        return time.perf_counter() - self.paused

    def new_library(self) -> nt.Library:
        """Return a library of the strokes."""
        library = nt.Library()
        library.add_labels(self.image, self.strokes, self.names)
        return library

    def quarters(self) -> dict[str, np.ndarray]:
        """Return the image cut in four, as two images of each of two classes."""
        halves = np.array_split(self.image, 2, axis=-2)
        return {
            f"{name}/{number}.tif": quarter
            for name, half in zip("ab", halves, strict=True)
            for number, quarter in enumerate(np.array_split(half, 2, axis=-1))
        }

    @given
    def files(self) -> Path:
        """Write the image, its regions, its strokes and its quarters, and return the folder."""
        arrays = {"images/a.tif": self.image, "truth.tif": self.truth, "strokes.tif": self.strokes}
        arrays |= {"example.tif": self.example.astype(np.uint8)}
        arrays |= {f"classes/{name}": quarter for name, quarter in self.quarters().items()}
        for name, array in arrays.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            iio.imwrite(self.folder / name, array)
        return self.folder


def arrays_of(size: str, data: Path, cases: str) -> list[np.ndarray]:
    """Return the image, regions and strokes of one of the `SIZES`, or of "tiny"."""
    if size == "volume":
        volume = iio.imread(data / "microscopy/em-volume.tif")[:, :256, :256]
        halves = np.broadcast_to(1 + np.arange(256) // 128, volume.shape).astype(np.uint8)
        strokes = np.zeros_like(halves)
        strokes[10, 126:131] = halves[10, 126:131]
        return [volume, halves, strokes]
    folders = sorted(path.parent for path in data.glob(f"{cases}/*/image.png"))
    if not folders:
        raise ValueError(f"{data / cases} has no case with an image.png.")
    painted = "scribbles" if (folders[0] / "scribbles.png").exists() else "many"
    side = _LARGE if size == "large" else _SMALL
    image, *labels = (
        mosaic([iio.imread(folder / f"{name}.png") for folder in folders], side)
        for name in ("image", "truth", painted)
    )
    if size == "tiny":
        return [array[::3, ::3] for array in (image, *labels)]
    if size in ("16-bit", "float"):
        image = image + np.random.default_rng(0).random(image.shape, np.float32)
        image = (image * 255).astype(np.uint16) if size == "16-bit" else image
    return [image, *labels]
