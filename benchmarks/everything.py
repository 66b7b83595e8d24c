"""Time every function, widget action and command on real images, small and large.

xvfb-run -a python -m benchmarks.everything DATA [--part widgets] [--row sieve] [--size small]

Each option can be repeated. `--row` is a regular expression, looked for in the rows' names. The
sizes are small (484²) and large (2048²), and on request 16-bit, float and volume (20 x 256²).
`--cases real/metaldam` takes the images from another folder of DATA.
"""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks import everything_commands, everything_functions, everything_widgets
from benchmarks.everything_functions import Inputs
from benchmarks.everything_scenes import SIZES, Rows, arrays_of
from benchmarks.kernels import mmcfilters_sieve, pylene_tree
from benchmarks.segmentation import recipe
from benchmarks.segmentation_cases import Case
from benchmarks.timing import best_times, show
from napari_texture.cli import app

PARTS = ("functions", "project", "widgets", "commands", "start")
_RUNS, _QUICK = 3, 0.3  # a function is run again while it has taken less than so many seconds
_PUBLIC = ("batch", "detection", "io", "measurement", "project", "recognition", "segmentation")
_AS_COMMANDS = {"add_examples": "library add"}  # and each NAME_files is the command NAME
_INSTANT = {"limit_threads", "memory_needed"}  # they read no pixel


def groups(part: str, scene: Inputs) -> Iterator[AbstractContextManager[Rows]]:
    """Yield a part's groups of rows. But for functions, a row needs those before it."""
    if part == "functions":
        yield from (nullcontext(rows(scene)) for rows in everything_functions.FUNCTIONS)
    elif part == "project":
        yield nullcontext(everything_functions.project(scene))
    elif part == "widgets":
        yield from (everything_widgets.opened(each, scene) for each in everything_widgets.WIDGETS)
    elif part == "commands":
        for lines in everything_commands.LINES:
            yield nullcontext(everything_commands.commands(lines, scene))
    else:
        yield nullcontext(everything_commands.starts(scene))


def column(part: str, scene: Inputs, is_wanted: Callable[[str], object]) -> dict[str, float]:
    """Return the milliseconds of the wanted rows. One that fails is named, and has no time."""
    times = {}
    for group in groups(part, scene):
        with group as rows:
            names = list(filter(is_wanted, rows))
            if names and part != "functions":
                names = list(rows)[: list(rows).index(names[-1]) + 1]
            for name in names:
                try:
                    times[name] = 1000 * best_time(rows[name], scene, part == "functions")
                except Exception as error:
                    times[name] = float("nan")
                    print(f"{name} failed on {scene.image.shape}: {error!r}", file=sys.stderr)
    return {name: time for name, time in times.items() if is_wanted(name)}


def best_time(row: Callable[[], object], scene: Inputs, may_repeat: bool) -> float:
    times: list[float] = []
    while not times or (may_repeat and len(times) < _RUNS and sum(times) < _QUICK):
        start = scene.clock()
        row()
        times.append(scene.clock() - start)
    return min(times)


def peers(scene: Inputs, is_wanted: Callable[[str], object]) -> dict[str, float]:
    jobs = {
        "tree_of_shapes": partial(pylene_tree, scene.image),
        "sieve": partial(mmcfilters_sieve, scene.image),
        "describe": partial(pylene_tree, scene.image),
        "segment, strokes": partial(recipe, Case(scene.image, scene.truth, scene.strokes)),
    }
    return best_times({name: job for name, job in jobs.items() if is_wanted(name)}, 2)


def without_a_row(scene: Inputs) -> list[str]:
    """Return the public functions and the commands that this table does not time."""
    makers = (*everything_functions.FUNCTIONS, everything_functions.project)
    every = [*(make(scene) for make in makers), *everything_commands.LINES]
    timed = {name.partition(",")[0] for rows in every for name in rows} | _INSTANT
    modules = map(import_module, ["napari_texture", *(f"napari_texture.{n}" for n in _PUBLIC)])
    public = {
        _AS_COMMANDS.get(name, name.removesuffix("_files"))
        for module in modules
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    for name, command in typer.main.get_command(app).commands.items():
        public |= {f"{name} {inner}" for inner in getattr(command, "commands", ())} or {name}
    return sorted(public - timed)


def main(
    data: Path,
    part: list[str] | None = None,
    row: list[str] | None = None,
    size: list[str] | None = None,
    cases: str = "segmentation/steel",
) -> None:
    for given, known in ((part, PARTS), (size, SIZES)):
        if set(given or ()) - set(known):
            raise typer.BadParameter(f"Choose from {', '.join(known)}.")
    is_wanted, sizes = re.compile("|".join(row or [""]), re.I).search, size or SIZES[:2]
    is_whole = True
    with TemporaryDirectory() as scratch:

        def scene(name: str, folder: str) -> Inputs:
            Path(scratch, folder, name).mkdir(parents=True)
            return Inputs(arrays_of(name, data, cases), Path(scratch, folder, name))

        for title in part or PARTS:
            if title not in ("commands", "start"):  # so that no row counts the loading of kernels
                column(title, scene("tiny", title), is_wanted)
            own = sizes[:1] if title == "start" else sizes
            columns = {name: column(title, scene(name, title), is_wanted) for name in own}
            is_whole &= not any(pd.Series(times).isna().any() for times in columns.values())
            if title == "functions" and "small" in sizes:
                columns["peer, small"] = peers(scene("small", "peers"), is_wanted)
            names = list(dict.fromkeys(name for times in columns.values() for name in times))
            if names:
                show(f"{title.capitalize()}, ms", pd.DataFrame(columns, index=names))
        if missing := without_a_row(scene("tiny", "names")):
            print(f"\nWithout a row: {', '.join(missing)}", file=sys.stderr)
    raise typer.Exit(bool(missing) or not is_whole)


if __name__ == "__main__":
    typer.run(main)
