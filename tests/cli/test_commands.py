import re
import shlex
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import napari_texture as nt
from napari_texture import samples
from napari_texture.cli import app
from napari_texture.io import open_image
from tests.batch.material import pair, save, strokes

COMMANDS = ["segment", "measure", "classify", "describe", "evaluate"]
COMMANDS += [f"library {name}" for name in ("add", "show", "rename", "merge", "remove")]


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("brick", "gravel"):
        for n in range(2):
            save(
                tmp_path / "examples" / name / f"{n}.tif",
                samples.texture(name)[128 * n :][:128, :128],
            )
    save(tmp_path / "images" / "a.tif", pair()[0], 0.5)
    iio.imwrite(tmp_path / "images" / "b.PNG", pair(shift=50)[0])


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from napari_texture.cli import app\n"
        "app(['segment', '--help'], standalone_mode=False)\n"
        "sys.exit(' '.join({'numba', 'sklearn', 'pandas', 'dask'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert re.search(rf"example:\s+napari-texture {command} ", run(f"{command} --help").output)


def test_from_examples_to_measurements():
    assert "4 images done" in run("library add a.texlib examples").stdout
    run("segment images --library a.texlib --out labels")
    library = nt.Library.load("a.texlib")
    expected = nt.segment(pair(shift=50)[0], library=library)
    assert_array_equal(tifffile.imread("labels/b.tif"), expected)
    assert "2 already done" in run("segment images --library a.texlib --out labels").stdout
    run("measure images --labels labels --pixel-size 2mm --out phases.csv")
    table = pd.read_csv("phases.csv")
    assert table["class"].tolist() == ["brick", "gravel"] * 2
    assert table["area (mm²)"][2] == 4 * (expected == 1).sum()


def test_probabilities_and_the_smoothness_of_single_classes(tmp_path):
    def recorded(options):
        line = f"segment images/a.tif {options} --probabilities --out labels"
        assert "1 image done" in run(line).stdout
        assert "1 already done" in run(line).stdout
        assert tifffile.imread("labels/a-probabilities.tif").shape == (2, 128, 128)
        return open_image("labels/a.tif").record["settings"]["smoothness"]

    run("library add a.texlib examples")
    run("library rename a.texlib gravel a=b")
    save(tmp_path / "s.tif", 100 * strokes())
    assert recorded("--library a.texlib --smoothness a=b=4 --smoothness 2") == {"1": 2, "2": 4}
    assert recorded("--strokes s.tif --smoothness 3 --smoothness 200=4") == {"100": 3, "200": 4}
    assert recorded("--regions 2 --smoothness 1=0.5") == {"1": 0.5, "2": 1}
    assert recorded("--regions 2 --smoothness 2") == 2
    line = "measure images --library a.texlib --smoothness brik=4 --out a.csv"
    assert "no class 'brik' to give a smoothness. Use brick (1), a=b (2)" in run(line, 1).stderr


def test_classify_describe_and_evaluate():
    run("library add a.texlib examples")
    run("classify a.texlib examples/gravel/0.tif examples/brick --out a.csv --threads 1")
    table = pd.read_csv("a.csv")
    assert list(table)[:3] == ["file", "label", "confidence"]
    assert table["label"].tolist() == ["gravel", "brick", "brick"]
    run("describe images --method sieve --out b.csv")
    assert pd.read_csv("b.csv").filter(like="feature").shape == (2, 30)
    for line in ("a.texlib", "examples", "a.texlib examples --out c.csv"):
        assert "4 of 4" in run(f"evaluate {line}").stdout
    assert len(pd.read_csv("c.csv")) == 4


def test_changing_a_library(tmp_path):
    save(tmp_path / "s.tif", strokes())
    run("library add a.texlib images/a.tif --strokes s.tif --name [red]x --name y")
    run("library add a.texlib examples/brick --name z")
    run("library rename a.texlib y w")
    assert "    2         3  v" in run("library merge a.texlib w z --into v").stdout
    assert run("library remove a.texlib v").stdout.split()[3:] == ["1", "1", "[red]x"]


def test_a_damaged_file_goes_to_standard_error_and_the_rest_go_on(tmp_path):
    (tmp_path / "images" / "[b]ad.png").write_text("no image")
    result = run("segment images --regions 2 --out labels", status=1)
    assert "[b]ad.png: It is not a PNG" in result.stderr
    assert result.stdout.startswith("2 images done, 1 failed.")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment images --out labels", "Say how to segment"),
        ("segment images --regions 2 --smoothness 1,5 --out labels", "such as 1.5"),
        ("segment images --regions 2 --smoothness 3=2 --out labels", "no class '3'"),
        ("segment images --regions 2 --smoothness 1=0 --out labels", "0.01 to 100"),
        ("segment images --regions two --out labels", "whole number"),
        ("segment images --regions 2 --pixel-size 0,5um --out labels", "Write it as 0.5um"),
        ("classify images/a.tif images --out a.csv", "a.tif"),
        ("classify absent.texlib images --out a.csv", "Error: absent.texlib: No such file"),
        ("library add a.texlib images/a.tif", "Say which class"),
        ("library add a.texlib images", "subfolder"),
        ("describe images --plane 3 --out a.csv", "no plane 3"),
        ("describe images --channel 1 --out a.csv", "no channel 1"),
        ("describe images --3d --out a.csv", "no volume"),
    ],
)
def test_a_mistake_gets_a_plain_message(line, message):
    assert message in run(line, status=1).stderr


def test_a_name_that_the_terminal_cannot_spell_is_escaped():
    run("library add a.texlib images/a.tif --name 花崗岩")
    result = CliRunner(charset="cp1252").invoke(app, ["library", "show", "a.texlib"])
    assert (result.exit_code, result.stdout.split()[-1]) == (0, r"\u82b1\u5d17\u5ca9")


def test_strokes_are_named_by_their_values(tmp_path):
    save(tmp_path / "s.tif", strokes() * 100)
    add = "library add a.texlib images/a.tif --strokes s.tif"
    assert "different value" in run(f"{add} --name 200=b --name a", status=1).stderr
    run(f"{add} --name 200=b --name 100=a=1")
    assert nt.Library.load("a.texlib").classes == ["a=1", "b"]


def test_a_crop_a_mask_and_all_pixels(tmp_path):
    save(tmp_path / "framed.tif", np.pad(pair()[0], 8))
    save(tmp_path / "mask.tif", np.tri(144, dtype=np.uint8))

    def left_out(options):
        result = run(f"describe framed.tif --method si --out a.csv {options}")
        row = pd.read_csv("a.csv", keep_default_na=False).iloc[0]
        return row["left_out"], row["region"], "--keep-all" in result.stderr

    assert left_out("") == ("frame", "8:136,8:136", True)
    assert left_out("--keep-all") == ("", "0:144,0:144", False)
    assert left_out("--crop :-44,20:") == ("frame, crop", "8:100,20:136", True)
    assert left_out("--mask mask.tif") == ("mask", "0:144,0:144", False)
    assert "TOP:BOTTOM" in run("describe framed.tif --out a.csv --crop 1,2,3,4", status=1).stderr
