"""A second run starts while the first is in the middle of its work."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import napari_texture as nt
from napari_texture import batch
from tests.batch.material import library, pair, save

pytestmark = pytest.mark.filterwarnings("ignore:Waiting")


def overlap(first, second, at):
    """Halt `first` at a fraction of its work, until `second` has ended or is kept waiting."""
    go_on, started, idle = Event(), [], []

    def watch(fraction):
        idle.append(fraction)
        if idle[-4:] == [fraction] * 4:
            go_on.set()

    def halt(fraction):
        if fraction >= at and not started:
            started.append(pool.submit(second, watch))
            started[0].add_done_callback(lambda _: go_on.set())
            go_on.wait()

    with ThreadPoolExecutor(1) as pool:
        return first(halt), started[0].result()


def labels_of(path):
    return batch.open_image(path).read().grey


def test_the_same_tiled_run_twice(tmp_path):
    image, truth = pair(256)
    path = save(tmp_path / "a.tif", image)

    def run(progress):
        options = {"tile_size": 128, "workers": batch.Workers(1), "progress": progress}
        return batch.segment_files(path, tmp_path / "out", library=library(), **options)

    reports = overlap(run, run, at=0.6)
    assert [(report.done, report.skipped) for report in reports] == [(1, 0), (0, 1)]
    assert np.mean(labels_of(tmp_path / "out" / "a.tif") == truth) > 0.9
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.tif"]


def test_two_runs_into_one_folder_keep_both_outputs(tmp_path):
    images = {"mon": pair()[0], "tue": pair()[0][:, ::-1]}

    def run(day):
        path = save(tmp_path / day / "a.tif", images[day])
        return lambda progress: batch.segment_files(
            path, tmp_path / "out", library=library(), progress=progress
        )

    for day, report in zip(images, overlap(run("mon"), run("tue"), at=0.1), strict=True):
        (output,) = report.outputs.values()
        assert_array_equal(labels_of(output), nt.segment(images[day], library=library()))


def test_the_same_table_twice(tmp_path):
    paths = [save(tmp_path / f"{n}.tif", pair(shift=n)[0]) for n in range(3)]

    def run(progress):
        options = {"method": "si", "workers": batch.Workers(1), "progress": progress}
        return batch.describe_files(paths, tmp_path / "a.csv", **options)

    reports = overlap(run, run, at=0.5)
    assert [(report.done, report.failures) for report in reports] == [(3, [])] * 2
    assert len(pd.read_csv(tmp_path / "a.csv")) == 3


def test_two_edits_of_a_library_both_last(tmp_path):
    def edit(change):
        def run(progress):
            with nt.Library.editing(tmp_path / "a.texlib", progress=progress) as edited:
                change(edited)
                progress(0.5)

        return run

    library().copy().save(tmp_path / "a.texlib")
    adding = edit(lambda edited: edited.add(pair()[0], "new"))
    overlap(adding, edit(lambda edited: edited.rename("brick", "wall")), at=0.5)
    assert nt.Library.load(tmp_path / "a.texlib").classes == ["wall", library().classes[1], "new"]
