import os
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
from typer.testing import CliRunner

from napari_texture import samples
from napari_texture.cli import app


def test_with_no_screen_it_writes_a_picture_of_the_regions(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", "from napari_texture.cli import app; app(['demo'])"],
        cwd=tmp_path,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert "napari-texture-demo.png" in run.stdout
    red, _, blue = iio.imread(tmp_path / "napari-texture-demo.png")[:, 512:].T.astype(int)
    is_orange = (red - blue > 50).T
    assert np.mean(is_orange == (samples.mosaic().truth == 1)) > 0.95


def test_with_no_napari_it_says_so_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "napari", None)
    (tmp_path / "napari-texture-demo.png").write_text("mine")
    run = CliRunner().invoke(app, ["demo"])
    assert "napari is not installed" in run.output
    assert (tmp_path / "napari-texture-demo.png").read_text() == "mine"
    assert iio.imread(tmp_path / "napari-texture-demo-2.png").shape == (512, 1024, 3)
