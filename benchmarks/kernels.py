"""Time the tree of shapes and the sieve beside the fastest peers.

python -m benchmarks.kernels DATA [--side 512 --side 2048] [--part tree]
python -m benchmarks.kernels DATA --summary
"""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from os import environ
from pathlib import Path
from typing import Annotated

import higra
import imageio.v3 as iio
import mmcfilters
import numpy as np
import pandas as pd
import pylena
import typer
from scipy import ndimage
from skimage import data

import napari_texture as nt
from benchmarks.timing import best_times, show
from napari_texture._core.inputs import prepare

Images = dict[str, np.ndarray]

SIDES = (128, 512, 2048, 4096)


def mosaic(pictures: list[np.ndarray], side: int) -> np.ndarray:
    """Fill a square with grey pictures at their own resolution, repeating them if need be."""
    greys = [prepare(p, channel_axis=-1 if p.ndim == 3 else None).grey for p in pictures]
    height, width = np.min([grey.shape for grey in greys], axis=0)
    rows, columns = -(-side // height), -(-side // width)
    tiles = [greys[i % len(greys)][:height, :width] for i in range(rows * columns)]
    whole = np.block([tiles[row * columns : (row + 1) * columns] for row in range(rows)])
    return np.ascontiguousarray(whole[:side, :side])


def real_images(folder: Path, side: int) -> Images:
    def read(pattern: str) -> list[np.ndarray]:
        return [iio.imread(path) for path in sorted(folder.glob(pattern))[::3][:64]]

    sets = {
        "photographs": [data.camera(), data.astronaut(), data.moon()],
        "UIUC": read("classification/uiuc/*/*.jpg"),
        "Brodatz": read("classification/brodatz/*.png"),
        "steel": read("segmentation/steel/*/image.png"),
        "tissue": list(iio.imread(folder / "microscopy/em-volume.tif")),
        "scratch assay": read("microscopy/wound-rgb.jpg"),
    }
    return {name: mosaic(pictures, side) for name, pictures in sets.items()}


def made_images(side: int) -> Images:
    rng = np.random.default_rng(0)
    noise = rng.integers(256, size=(side, side), dtype=np.uint8)
    ramp = np.indices(noise.shape).sum(axis=0) * 128 // side
    specks = noise * (rng.random(noise.shape) < 0.01)
    return {"noise": noise, "ramp": ramp.astype(np.uint8), "specks": specks}


def hard_images(side: int) -> Images:
    """Images with millions of levels, long rims or deep nesting."""
    rows, columns = np.indices((side, side))
    noise = np.random.default_rng(0).random((side, side))
    return {
        "float ramp": rows * side + columns + 0.0,
        "cone": -np.hypot(rows - side / 2.1, columns - side / 1.9),
        "smooth noise": ndimage.gaussian_filter(noise, 8),
        "comb": np.where(rows % 2, side**2, columns * side + rows),
        "chessboard": (rows + columns) % 2,
        "rings": np.maximum(abs(rows - side // 2), abs(columns - side // 2)) % 2,
    }


def pylene_tree(image: np.ndarray) -> object:
    return pylena.morpho.tos(image, root=(0, 0), padding="median")


def mmcfilters_sieve(image: np.ndarray) -> np.ndarray:
    return mmcfilters.CasfComponentTrees(image, radius=1.0).filter(list(range(1, 252)))


def race(ours: Callable, peer: Callable, images: Images) -> pd.DataFrame:
    one_thread = nt.limit_threads(1)(ours)
    rows = {}
    for name, image in images.items():
        ours(image[:64, :64])
        calls = {"ours, ms": ours, "one thread, ms": one_thread, "peer, ms": peer}
        # Peers take seconds to minutes on the large images.
        runs = 15 if image.size < 10**5 else 5 if image.size < 10**6 else 2
        rows[name] = best_times({key: partial(f, image) for key, f in calls.items()}, runs)
    table = pd.DataFrame(rows).T
    table["ratio"] = table["peer, ms"] / table["ours, ms"]
    table["one-thread ratio"] = table["peer, ms"] / table["one thread, ms"]
    return table


def show_race(title: str, ours: Callable, peer: Callable, real: Images, made: Images) -> None:
    table = race(ours, peer, real | made)
    table.loc["median of real"] = table.loc[list(real)].median()
    show(title, table)


def tree(real: Images, made: Images, side: int) -> None:
    show_race(f"Tree of shapes against Pylene, {side}", nt.tree_of_shapes, pylene_tree, real, made)
    peaks = {}
    for name, image in real.items():
        tracemalloc.start()
        nt.tree_of_shapes(image)
        peaks[name] = tracemalloc.get_traced_memory()[1] / image.size
        tracemalloc.stop()
    print(f"Highest peak: {max(peaks.values()):.1f} bytes a pixel")


def sieve(real: Images, made: Images, side: int) -> None:
    for name, image in real.items():
        corner = np.ascontiguousarray(image[:256, :256])
        if not np.array_equal(nt.sieve(corner).filtered[-1], mmcfilters_sieve(corner)):
            raise SystemExit(f"The sieves differ on {name}.")
    if side > 512:  # on large noise the peer takes many minutes
        made = {name: image for name, image in made.items() if name != "noise"}
    show_race(f"Sieve against mmcfilters, {side}", nt.sieve, mmcfilters_sieve, real, made)


def deep(real: Images, made: Images, side: int) -> None:
    rng, peer = np.random.default_rng(0), higra.component_tree_tree_of_shapes_image2d
    floats = {name: image + rng.random(image.shape, np.float32) for name, image in real.items()}
    words = {name: (image * 255).astype(np.uint16) for name, image in floats.items()}
    for kind, images in (("16-bit", words), ("float", floats)):
        show_race(
            f"Tree of shapes against Higra, {kind}, {side}", nt.tree_of_shapes, peer, images, {}
        )


def hard(real: Images, made: Images, side: int) -> None:
    calls = {"tree": nt.tree_of_shapes, "sieve": nt.sieve, "sieve until flat": flatten}
    rows = {
        name: best_times({key: partial(f, image) for key, f in calls.items()}, 2)
        for name, image in hard_images(side).items()
    }
    show(f"Hard cases, ns a pixel, {side}", pd.DataFrame(rows).T * 1e6 / side**2)


def flatten(image: np.ndarray) -> object:
    return nt.sieve(image, [image.size])


def first_runs() -> None:
    rows = {}
    for name in ("tree_of_shapes", "sieve"):
        code = f"import napari_texture as nt, numpy; nt.{name}(numpy.eye(9, dtype='u1'))"
        with tempfile.TemporaryDirectory() as cache:
            env = environ | {"NUMBA_CACHE_DIR": cache}
            run = partial(subprocess.run, [sys.executable, "-c", code], env=env, check=True)
            rows[name] = best_times({"compiling": run, "from the cache": run}, 1)
    show("First call in a new process, imports included, s", pd.DataFrame(rows).T / 1000)


def summary(folder: Path) -> None:
    """Print only the medians over the real images, and the ratios on the easy patterns."""
    rows = {}
    for side in SIDES:
        table = race(nt.tree_of_shapes, pylene_tree, real_images(folder, side))
        rows[f"tree, Pylene, {side}"] = table.median()
    rows["sieve, mmcfilters, 512"] = race(
        nt.sieve, mmcfilters_sieve, real_images(folder, 512)
    ).median()
    easy = {name: made_images(512)[name] for name in ("ramp", "specks")}
    for name, row in race(nt.sieve, mmcfilters_sieve, easy).iterrows():
        rows[f"sieve, mmcfilters, 512, {name}"] = row
    show("Beside the peers", pd.DataFrame(rows).T)

    small, large = real_images(folder, 1414), real_images(folder, 4472)
    rows = {}
    for name in small:
        images = {"2 MP": small[name], "20 MP": large[name]}
        times = best_times({key: partial(nt.sieve, image) for key, image in images.items()}, 3)
        rows[name] = {key: 1e6 * times[key] / image.size for key, image in images.items()}
    table = pd.DataFrame(rows).T
    table["ratio"] = table["20 MP"] / table["2 MP"]
    table.loc["median"] = table.median()
    show("Sieve, ns a pixel", table)


PARTS = {part.__name__: part for part in (tree, sieve, deep, hard)}


def main(
    folder: Path,
    side: Annotated[list[int] | None, typer.Option(help="Default: 128, 512, 2048, 4096.")] = None,
    part: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(PARTS)}, first.")] = None,
    only_summary: Annotated[bool, typer.Option("--summary", help="The main figures only.")] = False,
) -> None:
    if only_summary:
        summary(folder)
        return
    for length in side or SIDES:
        real, made = real_images(folder, length), made_images(length)
        for name, run in PARTS.items():
            # Higra needs minutes for each large image.
            if name in part if part else name != "deep" or length <= 512:
                run(real, made, length)
    if not part or "first" in part:
        first_runs()


if __name__ == "__main__":
    typer.run(main)
