import psutil
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from napari_texture import batch
from tests.batch.material import library, pair, save

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        memory_limit=0,
    ) as running:
        yield running


def test_files_give_the_same_tables_as_on_threads(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they were
    for n in range(3):
        save(tmp_path / "in" / f"{n}.tif", pair(96, 30 * n)[0], 0.5)
    (tmp_path / "in" / "bad.png").touch()
    there = batch.Workers(scheduler=cluster.scheduler_address)
    report = batch.classify_files(library(), "in", "a.csv", workers=there)
    assert_frame_equal(report.table, batch.classify_files(library(), "in").table)
    assert [failure.path.as_posix() for failure in report.failures] == ["in/bad.png"]


def test_a_worker_that_is_killed_in_mid_run_changes_nothing(cluster, tmp_path):
    path = save(tmp_path / "a.tif", pair(384)[0])
    how = {"library": library(), "tile_size": 128}
    killed = []

    def kill_a_worker_after_two_tiles(fraction):
        if fraction > 0.25 and not killed:
            nanny = next(iter(cluster.workers.values()))
            killed.append((fraction, nanny.pid))
            psutil.Process(nanny.pid).kill()

    there = batch.segment_files(
        path,
        tmp_path / "there",
        workers=batch.Workers(scheduler=cluster.scheduler_address),
        progress=kill_a_worker_after_two_tiles,
        **how,
    )
    here = batch.segment_files(path, tmp_path / "here", **how)
    [(fraction, pid)] = killed
    assert fraction < 0.5
    assert not psutil.pid_exists(pid)
    assert_array_equal(*(batch.open_image(run.outputs[path]).read().grey for run in (here, there)))
    assert [entry.name for entry in (tmp_path / "there").iterdir()] == ["a.tif"]
