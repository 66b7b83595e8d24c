import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import napari_texture as nt
from benchmarks import object_scenes as scenes
from benchmarks.discs import discs
from napari_texture import batch
from napari_texture.cli import app


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = discs([4, 7, 11] * 40, (200, 900), gap=-1, cut=True)[0].astype(np.float32)
    tifffile.imwrite("image.tif", image)
    tifffile.imwrite("labels.tif", (image > 0.5).astype(np.uint8))
    return image


def run(line):
    result = CliRunner().invoke(app, ["objects", *line.split(), "--out", "out.csv"])
    return pd.read_csv("out.csv") if result.exit_code == 0 else result.output


@pytest.mark.parametrize("what", ["image.tif --bright", "image.tif --labels labels.tif --class 1"])
def test_tiles_find_the_objects_of_the_whole(files, what):
    whole, tiled = (run(f"{what} --each {tiles}") for tiles in ("", "--tile-size 150"))
    columns = ["centroid-0 (px)", "centroid-1 (px)", "area (px²)", "weight", "neighbour_weight"]
    assert len(whole) > 100
    assert_allclose(*(t[columns].round(4).sort_values(columns) for t in (tiled, whole)))


def test_an_object_longer_than_the_margin_is_measured_whole(files):
    labels = np.zeros((64, 900), np.uint8)
    labels[20:30, 100:600] = 1
    tifffile.imwrite("rod.tif", labels)
    assert run("rod.tif --class 1 --each --tile-size 100")["area (px²)"].tolist() == [5000]


def test_the_command_gives_what_python_does(files):
    row = run("image.tif --bright --keep equivalent_diameter=5: --pixel-size 0.5um").iloc[0]
    options = nt.ObjectOptions("bright", {"equivalent_diameter": (5, None)})
    expected = options.find(nt.prepare(files, spacing=0.5)).statistics.loc["d50"]
    assert_allclose(row[["d50 (µm)", "d50_low (µm)", "d50_high (µm)"]].astype(float), expected)


def test_grains_and_lamellae_from_labels_alone(files):
    tifffile.imwrite("lines.tif", scenes.grains((200, 200), 40)[1].astype(np.uint8))
    tifffile.imwrite("stripes.tif", scenes.lamellae((200, 200)).astype(np.uint8))
    row = run("lines.tif --class 1 --grains --pixel-size 1um").iloc[0]
    truth = nt.grain_size(scenes.grains((200, 200), 40)[0], spacing=1, unit="µm").statistics
    assert row["g_planimetric"] == pytest.approx(truth.loc["g_planimetric", "value"], abs=0.1)
    row = run("stripes.tif --class 1 --lamellae").iloc[0]
    assert row["mean_spacing (px)"] == pytest.approx(12, rel=0.02)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("image.tif", "Say what"),
        ("image.tif --bright --grains", "Say what"),
        ("image.tif --dark --keep area", "Write --keep"),
        ("labels.tif --class pores", "no class 'pores'"),
    ],
)
def test_mistakes_are_explained(files, line, cause):
    assert cause in " ".join(run(line).split())


def test_a_series_has_its_real_time_and_the_closure(tmp_path):
    widths = np.array([40, 30, 20])[:, np.newaxis, np.newaxis]
    labels = 1 + (np.abs(np.indices((3, 40, 90))[2] - 44.5) < widths / 2).astype(np.uint8)
    metadata = {"axes": "TYX", "TimeIncrement": 30, "TimeIncrementUnit": "min"}
    tifffile.imwrite(tmp_path / "a.ome.tif", labels, metadata=metadata, photometric="minisblack")
    gap = batch.measure_files(tmp_path / "a.ome.tif").table.query("label == 2")
    columns = ["time (s)", "closure (%)", "closure_rate (%/h)"]
    assert_allclose(gap[columns], [[0, 0, 50], [1800, 25, 50], [3600, 50, 50]])
