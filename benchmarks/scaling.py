"""How the work scales: in tiles, beyond memory, over cores and with the size of an image.

python -m benchmarks.scaling [--data DATA] [--part tiles] [--part cores] [--part size]
python -m benchmarks.scaling --part size --feature segment
python -m benchmarks.scaling --part huge [--huge-side 20000]
"""

import multiprocessing
import shutil
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import pandas as pd
import psutil
import tifffile
import typer
from scipy import ndimage

import napari_texture as nt
from benchmarks.timing import best_times, show
from napari_texture import batch
from napari_texture.batch.tiles import cut_tiles, tile_shape

NAMES = ("brick", "grass", "gravel")
WAVES = [(211, 173), (157, 263), (283, 199)]  # the lengths that shape each class
TEXTURES = np.stack([nt.samples.texture(name) for name in NAMES])


class Part(StrEnum):
    """The rows of the table."""

    tiles = "tiles"
    cores = "cores"
    size = "size"
    huge = "huge"


def landscape(rows: range, columns: range) -> tuple[np.ndarray, np.ndarray]:
    """Return any part of an endless mosaic of the three photographs, and its truth."""
    y, x = np.array(rows, np.float32)[:, None], np.array(columns, np.float32)
    waves = [np.sin(y / a + np.cos(x / b)) + np.sin(x / a + k) for k, (a, b) in enumerate(WAVES)]
    truth = np.argmax(waves, axis=0).astype(np.uint8)
    mirrored = [np.abs(np.array(axis) % 1022 - 511) for axis in (rows, columns)]
    return TEXTURES[truth, mirrored[0][:, None], mirrored[1]], truth + 1


def square(side: int, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
    return landscape(range(start, start + side), range(side))


def strokes_of(truth: np.ndarray) -> np.ndarray:
    """Paint a cross where each class is widest."""
    strokes = np.zeros_like(truth)
    for label in np.unique(truth):
        depth = ndimage.distance_transform_cdt(np.pad(truth[::8, ::8] == label, 1))[1:-1, 1:-1]
        y, x = 8 * np.array(np.unravel_index(depth.argmax(), depth.shape))
        arm = min(60, 6 * depth.max())
        strokes[y - 2 : y + 3, x - arm : x + arm] = strokes[y - arm : y + arm, x - 2 : x + 3] = (
            label
        )
    return strokes


def library() -> nt.Library:
    made = nt.Library()
    for name, texture in zip(NAMES, TEXTURES, strict=True):
        made.add(texture, name)
    return made


def segmented(path: Path, out: Path, **how: Any) -> np.ndarray:
    report = batch.segment_files(path, out, **how)
    if report.failures:
        raise RuntimeError(report.failures[0])
    return batch.open_image(report.outputs[path]).read().grey


def tile_cases(folder: Path, data: Path | None) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    image, truth = square(2048)
    tifffile.imwrite(path := folder / "mosaic.tif", image)
    tifffile.imwrite(strokes := folder / "strokes.tif", strokes_of(truth))
    yield "generated, strokes", path, {"strokes": strokes, "tile_size": 512}
    yield "generated, library", path, {"library": library(), "tile_size": 512}
    yield "generated, 3 regions", path, {"n_regions": 3, "tile_size": 512}
    for case in sorted(data.glob("segmentation/*/*")) if data else ():
        how = {"strokes": case / "scribbles.png", "tile_size": 256}
        yield f"{case.parent.name}, strokes", case / "image.png", how


def tiles(folder: Path, data: Path | None) -> None:
    rows = []
    for name, path, how in tile_cases(folder, data):
        tiled = segmented(path, folder / "tiled", **how)
        whole = segmented(path, folder / "whole", **how | {"tile_size": None})
        stack = batch.Reading().open(path)
        core = tile_shape(stack, how["tile_size"], (8, 8))
        seams = np.zeros(whole.shape, bool)
        for tile in cut_tiles(stack, core, (0, 0)):
            top, left = (axis.start for axis in tile.core)
            seams[max(top - 8, 0) : top and top + 8] = seams[
                :, max(left - 8, 0) : left and left + 8
            ] = 1
        rows.append((name, np.mean(tiled == whole), np.mean((tiled == whole)[seams])))
    cases = pd.DataFrame(rows, columns=["case", "all", "seams"]).groupby("case", sort=False)
    table = cases.agg(mean=("all", "mean"), worst=("all", "min"), at_seams=("seams", "mean"))
    show("Pixels equal in tiles and whole, %", (100 * table).map("{:.2f}".format))


def cores(folder: Path) -> None:
    images = folder / "images"
    images.mkdir()
    for number in range(16):
        tifffile.imwrite(images / f"{number}.tif", square(640, 700 * number)[0][:480])
    examples = library()

    def segment(workers: batch.Workers) -> None:
        batch.segment_files(images, folder / "labels", library=examples, workers=workers)
        shutil.rmtree(folder / "labels")

    batch.segment_files(images, folder / "kept", library=examples)
    commands: dict[str, Callable[..., Any]] = {
        "describe": partial(batch.describe_files, images),
        "classify": partial(batch.classify_files, examples, images),
        "segment": segment,
        "measure": partial(batch.measure_files, images, labels=folder / "kept"),
    }
    rows = {}
    for name, command in commands.items():
        times = best_times({n: partial(command, workers=batch.Workers(n)) for n in (1, 2)}, runs=3)
        rows[name] = f"{times[1]:.0f}", f"{times[2]:.0f}", f"{times[1] / times[2]:.2f}"
    table = pd.DataFrame(rows, index=["one thread, ms", "two threads, ms", "ratio"]).T
    show("A folder of 16 images of 640 x 480", table)


def features(side: int) -> dict[str, Callable[[], Callable[[], Any]]]:
    """Return for each feature what prepares its arguments and gives the call to time."""
    image, truth = square(side)

    def filtering() -> Callable[[], Any]:
        tree = nt.tree_of_shapes(image)
        return partial(nt.filter_shapes, tree, nt.ShapeAttributes(tree).area > 20)

    return {
        "tree_of_shapes": lambda: partial(nt.tree_of_shapes, image),
        "shape_table": lambda: partial(nt.shape_table, nt.tree_of_shapes(image)),
        "filter_shapes": filtering,
        "sieve": lambda: partial(nt.sieve, image),
        "describe": lambda: partial(nt.describe, image),
        "segment": lambda: partial(nt.segment, image, strokes_of(truth)),
        "measure_classes": lambda: partial(nt.measure_classes, truth, image),
    }


def cost_per_pixel(feature: str, side: int) -> tuple[float, ...]:
    """Return nanoseconds, those of CPU outside the system, and bytes a pixel.

    The system's share is mostly the cost of fresh memory. Run this in a process of its own.
    """
    features(512)[feature]()()  # loading the kernels takes memory too
    call = features(side)[feature]()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    runs, before = 1 if side > 2000 else 3, psutil.Process().cpu_times().user
    milliseconds = best_times({feature: call}, runs)[feature]
    own = (psutil.Process().cpu_times().user - before) / runs
    return 1e6 * milliseconds / side**2, 1e9 * own / side**2, peak / side**2


def size(wanted: list[str] | None) -> None:
    rows = {}
    for feature in wanted or features(8):
        small, large = (in_own_process(cost_per_pixel, feature, side) for side in (1414, 4472))
        rows[feature] = [x for a, b in zip(small, large, strict=True) for x in (a, b, b / a)]
    costs = ["ns a pixel", "user CPU, ns a pixel", "bytes a pixel"]
    columns = pd.MultiIndex.from_product([costs, ["2", "20", "ratio"]])
    show("2 against 20 megapixels", pd.DataFrame(rows, index=columns).T.map("{:.2f}".format))


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def command_cost(*arguments: Any) -> dict[str, float]:
    """Run a command, and return its time and the most memory that it held."""
    code = "from napari_texture.cli import app; app()"
    process = psutil.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=DEVNULL)
    start, peak, busy = time.perf_counter(), 0, 0.0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak, busy = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} failed")
    return {"seconds": time.perf_counter() - start, "CPU seconds": busy, "peak GB": peak / 1e9}


def huge(folder: Path, side: int) -> None:
    image, labels, table = folder / "huge.tif", folder / "huge", folder / "huge.csv"
    corners = [(y, x) for y in range(0, side, 512) for x in range(0, side, 512)]
    parts = (landscape(range(y, y + 512), range(x, x + 512))[0] for y, x in corners)
    tifffile.imwrite(image, parts, shape=(side, side), dtype=np.uint8, tile=(512, 512))
    library().save(examples := folder / "huge.texlib")
    costs = {
        "segment": command_cost("segment", image, "--library", examples, "--out", labels),
        "measure": command_cost("measure", image, "--labels", labels, "--out", table),
    }
    result = batch.open_image(labels / "huge.tif")
    bands = [range(side)[top : top + 200] for top in range(0, side, 1000)]
    right = [
        result.read((slice(rows.start, rows.stop),)).grey == landscape(rows, range(side))[1]
        for rows in bands
    ]
    accuracy = np.concatenate(right).mean()
    show(f"{side} x {side} pixels, {accuracy:.1%} of them right", pd.DataFrame(costs).T)


def main(
    data: Annotated[Path | None, typer.Option(help="Also compare tiles on its cases.")] = None,
    part: Annotated[list[Part] | None, typer.Option(help="By default, all but huge.")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="Of the part size, only these.")] = None,
    huge_side: int = 20_000,
) -> None:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        parts = {
            Part.tiles: partial(tiles, folder, data),
            Part.cores: partial(cores, folder),
            Part.size: partial(size, feature),
            Part.huge: partial(huge, folder, huge_side),
        }
        for chosen in part or [Part.tiles, Part.cores, Part.size]:
            parts[chosen]()


if __name__ == "__main__":
    typer.run(main)
