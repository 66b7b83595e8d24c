"""Time a large library: building, saving, opening, asking and validating.

python -m benchmarks.library FOLDER
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import typer

import napari_texture as nt
from napari_texture.batch import list_classes, open_image

from .timing import best_times, show

SIDE, QUERIES = 128, 50
Tile = tuple[np.ndarray, Path]


def tiles(paths: list[Path], count: int) -> Iterator[Tile]:
    rng = np.random.default_rng(0)
    images = [open_image(path).read().grey for path in paths]
    for index in np.arange(count) % len(paths):
        row, column = rng.integers(np.subtract(images[index].shape, SIDE - 1))
        yield images[index][row : row + SIDE, column : column + SIDE], paths[index]


def build(examples: list[Tile]) -> nt.Library:
    library = nt.Library()
    for tile, path in examples:
        library.add(tile, path.parent.name, source=str(path))
    return library


def once(step: str, function: Callable[..., Any], *arguments: Any) -> Any:
    start = perf_counter()
    result = function(*arguments)
    print(f"{step:<32}{perf_counter() - start:6.1f} s", flush=True)
    return result


def main(folder: Path, examples: int = 10_000, validation: bool = True) -> None:
    """Time a library of random tiles of FOLDER, which has a subfolder of photographs a class.

    The queries are tiles of each class's last photograph, which gives no example.
    """
    classes = list_classes(folder)[0].values()
    known = list(tiles([path for paths in classes for path in paths[:-1]], examples))
    queries = list(tiles([paths[-1] for paths in classes], QUERIES))
    build(known[:20]).classify(queries[0][0])  # compiles and imports

    print(f"{examples:,} examples of {SIDE} x {SIDE}, in {len(classes)} classes")
    library = once("adding them", build, known)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "large.texlib")
        once("saving, which describes them", library.save, path)
        once(f"saving again ({path.stat().st_size / 1e6:.0f} MB)", library.save, path)
        library = once("opening", nt.Library.load, path)
    once("fitting, at the first query", library.fit)
    if validation:
        print(once("validating", library.validate))

    jobs = {"describe (ms)": nt.describe, "query (ms)": library.classify}
    times = pd.DataFrame(
        best_times({name: partial(job, tile) for name, job in jobs.items()}) for tile, _ in queries
    )
    times["ratio"] = times["query (ms)"] / times["describe (ms)"]
    right = np.mean([library.classify(tile).best == path.parent.name for tile, path in queries])
    show(f"{QUERIES} queries, {right:.0%} of them right", times.agg(["median", "max"]))


if __name__ == "__main__":
    typer.run(main)
