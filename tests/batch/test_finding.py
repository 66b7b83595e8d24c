"""Searches of files give what the functions do, redo nothing, and overwrite nothing."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import napari_texture as nt
from napari_texture import batch
from napari_texture.batch import searching
from napari_texture.detection import map_series
from tests.batch.material import (
    CLASSES,
    InterruptError,
    flawed,
    interrupt_at,
    library,
    pair,
    save,
    strokes,
)
from tests.batch.test_cluster import cluster  # noqa: F401
from tests.cli.test_commands import run


def assert_same_map(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)  # BLAS rounds by its number of threads


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(2):
        save(tmp_path / "flawed" / f"{n}.tif", flawed(n)[0])
        save(tmp_path / "pairs" / f"{n}.tif", pair(shift=40 * n)[0])
    save(tmp_path / "strokes.tif", strokes())


def test_the_command_defects_writes_maps_objects_and_their_sizes():
    run(
        "defects flawed --out d.csv --each --labels out --maps out --pixel-size 2um --threshold 1.2"
    )
    table = pd.read_csv("d.csv")
    for n in range(2):
        scores = nt.anomaly_map(flawed(n)[0], spacing=2)
        objects = nt.label_defects(scores, 1.2)
        assert objects[flawed(n)[1]].any()
        assert_same_map(tifffile.imread(f"out/{n}-defects-map.tif"), scores)
        assert_array_equal(tifffile.imread(f"out/{n}-defects.tif"), objects)
        rows = table[table["file"].str.endswith(f"{n}.tif")]
        assert_array_equal(rows["area (µm²)"], 4 * np.bincount(objects.ravel())[1:])
    assert str(batch.read_pixel_size("out/0-defects.tif")) == "2 x 2 µm"


def test_the_command_similar_takes_an_example_or_a_library():
    model = nt.fit_similarity(pair()[0], strokes() == 2)
    library().save("a.texlib")
    ways = {
        "--example pairs/0.tif --strokes strokes.tif --class 2": {"example": model},
        "--library a.texlib --class brick": {"library": library(), "name": "brick"},
    }
    for options, sample in ways.items():
        run(f"similar pairs {options} --out s.csv")
        found = [nt.label_similar(nt.similarity_map(pair(shift=n)[0], **sample)) for n in (0, 40)]
        table = pd.read_csv("s.csv")
        assert table["area_fraction"].tolist() == pytest.approx([np.mean(f > 0) for f in found])
        assert table["found"].tolist() == [each.max() for each in found]


def test_a_good_sample_is_an_image_its_strokes_or_a_library():
    image, good = flawed(0)[0], pair()[0]
    ways = [
        ({"good": "pairs/0.tif"}, {"reference": good}),
        (
            {"good": "pairs/0.tif", "strokes": "strokes.tif", "name": 1},
            {"reference": nt.prepare(good, mask=strokes() == 1)},
        ),
        ({"strokes": "strokes.tif", "name": 1}, {"good": strokes() == 1}),
        ({"library": library(), "name": 2}, {"library": library(), "name": CLASSES[1]}),
    ]
    for of_files, of_arrays in ways:
        assert batch.defects_files("flawed/0.tif", maps="out", **of_files).done == 1
        expected = nt.anomaly_map(image, **of_arrays)
        assert_same_map(tifffile.imread("out/0-defects-map.tif"), expected)


def test_what_is_saved_is_not_made_again(tmp_path, monkeypatch):
    first = batch.defects_files("flawed", labels="out", maps="out")
    with monkeypatch.context() as patch:
        patch.delattr(searching.Search, "maps")
        for folders in ({"labels": "out"}, {"maps": "out"}):
            again = batch.defects_files("flawed", **folders)
            assert (again.done, again.skipped) == (0, 2)
            assert_frame_equal(again.table, first.table)
        lower = batch.defects_files("flawed", labels="out", maps="out", threshold=0.5)
    assert lower.done == 2
    assert_frame_equal(lower.table, batch.defects_files("flawed", threshold=0.5).table)
    save(tmp_path / "flawed" / "1.tif", flawed(7)[0])
    changed = batch.defects_files("flawed", labels="out", maps="out", threshold=0.5)
    assert (changed.done, changed.skipped) == (1, 1)
    assert len(list((tmp_path / "out").glob("*.tif"))) == 4


def test_an_interrupted_table_is_resumed():
    alone = batch.Workers(1)
    with pytest.raises(InterruptError):
        batch.defects_files("flawed", "d.csv", workers=alone, progress=interrupt_at(0.6))
    report = batch.defects_files("flawed", "d.csv")
    assert (report.done, report.skipped) == (1, 1)


def test_outputs_replace_no_other_file_and_are_no_inputs(tmp_path):
    folder = tmp_path / "flawed"
    foreign = [folder / name for name in ("0-defects.tif", "1-defects-map.tif")]
    for path in foreign:
        save(path, pair()[0])
    batch.defects_files(["flawed/0.tif", "flawed/1.tif"], labels=folder, maps=folder)
    before = {path: path.read_bytes() for path in folder.glob("*.tif")}
    assert len(before) == 8
    assert all(np.array_equal(tifffile.imread(path), pair()[0]) for path in foreign)
    assert batch.measure_files("flawed/1.tif", labels=folder).failures
    assert batch.segment_files(folder, folder, n_regions=2).done == 4
    batch.similar_files("flawed/0.tif", strokes="strokes.tif", name=1, labels=folder, maps=folder)
    assert all(path.read_bytes() == data for path, data in before.items())


@pytest.mark.parametrize("reading", [{}, {"plane": 1}, {"volume": True}, {"crop": np.s_[8:, :-9]}])
def test_stacks_are_read_as_the_other_commands_do(tmp_path, reading):
    stack = np.stack([pair(shift=3 * n)[0] for n in range(5)])
    painted = np.zeros_like(stack)
    painted[1] = strokes() == 2
    files = save(tmp_path / "s.tif", stack), save(tmp_path / "p.tif", painted)
    how = {"strokes": files[1], "labels": "out", "maps": "out", "reading": batch.Reading(**reading)}
    report = batch.similar_files(files[0], **how)
    assert not report.failures
    if "volume" in reading or "plane" in reading:
        part = reading.get("plane", ...)
        expected = nt.similarity_map(stack[part], painted[part], channel_axis=None)
    else:
        part, expected = (..., *reading.get("crop", ())), np.zeros(stack.shape, np.float32)
        expected[part] = map_series(nt.similarity_map, stack[part], painted[part])
        assert len(report.table) == 5
    assert_same_map(np.squeeze(tifffile.imread("out/s-similar-map.tif")), expected)
    assert_array_equal(np.squeeze(tifffile.imread("out/s-similar.tif")) > 0, expected >= 0.5)
    assert_frame_equal(batch.similar_files(files[0], **how).table, report.table)


def test_an_image_that_is_too_large_is_refused_unread(monkeypatch):
    monkeypatch.setattr(searching, "available_memory", lambda: 10**6)
    monkeypatch.delattr(batch.ImageFile, "read")
    monkeypatch.delattr(hashlib, "file_digest")
    assert "GB of memory" in run("defects flawed --out d.csv", 1).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("similar pairs", "Say what to look for"),
        ("similar pairs --strokes strokes.tif --class 1", "with --example"),
        ("similar pairs/0.tif --strokes strokes.tif", "one of: 1, 2"),
        ("similar pairs/0.tif --strokes strokes.tif --class 3", "no class '3'"),
        ("similar pairs --example none.tif --strokes strokes.tif", "none.tif"),
        ("defects flawed --threshold 0", "above 0"),
        ("defects flawed --class a", "of a library"),
        ("defects flawed --texture-size 0", "texture_size"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, line, cause):
    assert cause in run(f"{line} --out t.csv --labels out", 1).stderr
    assert not list(tmp_path.glob("t.csv")) + list(tmp_path.glob("out"))


def test_a_cluster_gives_the_same_table(cluster):  # noqa: F811
    how = {"example": "pairs/0.tif", "strokes": "strokes.tif", "name": 1}
    there = batch.similar_files(
        "pairs", workers=batch.Workers(None, cluster.scheduler_address), **how
    )
    assert there.done == 2
    assert_frame_equal(there.table, batch.similar_files("pairs", **how).table)
