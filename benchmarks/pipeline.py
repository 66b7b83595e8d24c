"""What the `segment` command adds to its function, and the speed of measuring.

Run as ``python -m benchmarks.pipeline DATA``; ``--part`` picks one of the tables.
"""

import shutil
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio.v3 as iio
import numpy as np
import pandas as pd

import napari_texture as nt
from benchmarks.kernels import mosaic
from benchmarks.scaling import command_cost
from benchmarks.segmentation_cases import public_cases
from benchmarks.timing import best_times, run_parts, show

SIDES = (484, 2048)


def steel(data: Path, side: int) -> list[np.ndarray]:
    """Return a square of steel micrographs, its truth and its strokes."""
    cases = public_cases(data, "steel")
    return [
        mosaic([getattr(case, name) for case in cases], side)
        for name in ("image", "truth", "scribbles")
    ]


def segmenting(image: np.ndarray, strokes: np.ndarray, folder: Path) -> dict[str, float]:
    """Time the command, and the function with a library that is as new to it, and then known."""
    library, numbers = nt.Library(), count()
    library.add_labels(image, strokes, {k: f"phase {k}" for k in np.unique(strokes)[1:].tolist()})
    library.save(folder / "steel.texlib")
    iio.imwrite(folder / "image.png", image)

    def in_new_process() -> None:
        out = folder / "labels"
        command_cost(
            "segment", folder / "image.png", "--library", folder / "steel.texlib", "--out", out
        )
        shutil.rmtree(out)

    def at_first_use() -> None:
        library.rename(library.classes[0], f"phase 1.{next(numbers)}")
        nt.segment(image, library=library)

    later = partial(nt.segment, image, library=library)
    jobs = {"command": in_new_process, "function": at_first_use, "function, later": later}
    times = best_times(jobs, runs=4)
    return times | {"command less function": times["command"] - times["function"]}


def command(data: Path) -> None:
    rows = {}
    for side in SIDES:
        image, _, strokes = steel(data, side)
        with TemporaryDirectory() as folder:
            rows[side] = segmenting(image, strokes, Path(folder))
    show("Segmenting with a library, ms", pd.DataFrame(rows).T)


def measuring(data: Path) -> None:
    rows = {}
    for side in SIDES:
        image, truth, _ = steel(data, side)
        jobs = {
            "granulometry": partial(nt.granulometry, image),
            "measure_classes": partial(nt.measure_classes, truth, image),
        }
        rows[side] = best_times(jobs, runs=4)
    show("Measuring, ms", pd.DataFrame(rows).T)


if __name__ == "__main__":
    run_parts(command, measuring)
