"""``napari-texture demo``."""

import subprocess
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

# Qt aborts the process if it finds no screen or lacks a library, so it is asked in another.
_ASK_QT = """
from qtpy.QtGui import QGuiApplication, QOpenGLContext
app = QGuiApplication([])
raise SystemExit(app.platformName() in ("offscreen", "minimal") or not QOpenGLContext().create())
"""


def demo(
    window: Annotated[
        bool, typer.Option(help="Open napari if possible; otherwise write a picture.")
    ] = True,
) -> None:
    """Segment a sample from three strokes, in napari.

    With no screen or no napari, write the result as a PNG to the current folder.
    """
    if window and find_spec("napari") is None:
        typer.echo("napari is not installed (the extra 'all' brings it), so here is a picture.")
    elif window and subprocess.run([sys.executable, "-c", _ASK_QT], capture_output=True).returncode:
        typer.echo("Qt cannot open a window here, so here is a picture.")
    elif window:
        from ..plugin.demo import run_demo

        run_demo()
        return
    _write_picture()


def _write_picture() -> None:
    import numpy as np
    from PIL import Image, ImageColor

    from .. import samples
    from .._core.palette import CLASS_COLOURS
    from ..segmentation import segment

    typer.echo("Segmenting. The first run also compiles, which takes a moment.")
    sample = samples.mosaic()
    labels = segment(sample.image, sample.strokes)
    colours = np.array([ImageColor.getrgb(colour) for colour in ("black", *CLASS_COLOURS)])
    grey = sample.image[..., np.newaxis]
    painted = np.where(sample.strokes[..., np.newaxis], colours[sample.strokes], grey)
    picture = np.hstack([painted, 0.6 * grey + 0.4 * colours[labels]]).astype(np.uint8)

    names = (f"napari-texture-demo{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    path = next(path for path in map(Path, names) if not path.exists())
    try:
        Image.fromarray(picture).save(path)
    except OSError as error:
        typer.echo(f"Cannot write {path} here ({error.strerror}). Try another folder.", err=True)
        raise typer.Exit(1) from error
    typer.echo(
        f"Wrote {path}: three strokes on the left, the regions on the right. "
        f"{np.mean(labels == sample.truth):.1%} of the pixels are right."
    )
