"""The rows of `everything.py` for the commands, each of which runs in a new process."""

import os
import shlex
import subprocess
import sys
from functools import partial

from benchmarks.everything_scenes import Rows, Scene

# A name's part after a comma is not typed.
_ALONE = {
    "--help": "",
    "demo": "--no-window",
    "describe": "images --out vectors.csv",
    "evaluate": "classes",
    "similar": "images --strokes example.tif --labels found --maps found --out similar.csv",
    "defects": "images --labels found --maps found --out defects.csv",
    "objects, particles": "images --bright --out particles.csv",
    "objects, grains": "images --grains --out grains.csv",
    "objects, lamellae": "images --labels truth.tif --class 1 --lamellae --out lamellae.csv",
}
_WITH_A_LIBRARY = {
    "library add": "a.texlib images --strokes strokes.tif {names}",
    "classify": "a.texlib images --out names.csv",
    "segment": "images --library a.texlib --out labels",
    "segment, done before": "images --library a.texlib --out labels",
    "measure": "images --labels labels --out table.csv",
    "objects, a class": "images --labels labels --class 2 --out objects.csv",
    "library show": "a.texlib",
    "library rename": "a.texlib 1 first",
    "library merge": "a.texlib first 2 --into both",
    "library remove": "a.texlib both",
}
_IN_A_PROJECT = {
    "project new": "c.texproj images",
    "project add": "c.texproj truth.tif",
    "project remove": "c.texproj truth.tif",
    "project set": "c.texproj --pixel-size 0.5um",
    "project strokes": "c.texproj a.tif strokes.tif",
    "project run": "c.texproj",
    "project similar": "c.texproj a.tif 'Class 1'",
    "project info": "c.texproj",
    "project accept": "c.texproj a.tif",
    "report": "c.texproj --out c.html",
    "project library": "c.texproj --out c.texlib",
    "project reopen": "c.texproj a.tif",
    "project exclude": "c.texproj a.tif",
    "project relink": "c.texproj images",
    "project sample": "sampled",
}
LINES = [*({name: rest} for name, rest in _ALONE.items()), _WITH_A_LIBRARY, _IN_A_PROJECT]
"""Groups, in which a step needs those before it."""


def python(code: str, *arguments: str, **options: object) -> None:
    line = [sys.executable, "-c", code, *arguments]
    if (done := subprocess.run(line, capture_output=True, text=True, **options)).returncode:
        raise RuntimeError(done.stderr)


def commands(lines: dict[str, str], s: Scene) -> Rows:
    if s.image.ndim > 2:
        return {}
    names = " ".join(f"--name {label}" for label in s.labels)
    run = partial(python, "from napari_texture.cli import app; app()", cwd=s.files)
    return {
        name: partial(run, *shlex.split(f"{name.partition(',')[0]} {rest.format(names=names)}"))
        for name, rest in lines.items()
    }


def starts(s: Scene) -> Rows:
    """Time a first segmentation and napari's first start, both with no compiled kernels."""
    codes = {
        "napari opens": "import napari; napari.Viewer().close()",
        "segment a sample": "import napari_texture as nt; s = nt.samples.mosaic(); "
        "nt.segment(s.image, s.strokes)",
    }
    return {
        f"{name}, {run}": partial(python, code, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        for name, code in codes.items()
        for cache in [str(s.folder / name)]
        for run in ("first run", "second run")
    }
