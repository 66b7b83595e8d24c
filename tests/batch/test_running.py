import threading
import time

import pytest

from napari_texture._core.threads import thread_count
from napari_texture.batch import Workers, running


class CancelError(Exception):
    pass


def test_results_keep_their_order_and_progress_reaches_the_end():
    fractions = []
    assert Workers(2).map(lambda item, _: -item, range(20), fractions.append) == list(
        range(0, -20, -1)
    )
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_tasks_run_side_by_side_and_share_the_threads():
    together = threading.Barrier(2, timeout=10)

    def work(item, progress):
        together.wait()
        return thread_count()

    assert Workers(4).map(work, "ab") == [2, 2]


@pytest.mark.parametrize("spreads", [False, True])
@pytest.mark.parametrize("error", [CancelError, ValueError])
def test_cancelling_stops_every_task_and_is_no_fault_of_a_file(tmp_path, error, spreads):
    started = []

    def work(path, workers, progress):
        if spreads and workers is None:
            return
        started.append(path)
        while True:
            progress(0.5)

    def cancel(fraction):
        if fraction:
            raise error

    with pytest.raises(error):
        running.over_files(work, [(tmp_path,)] * 9, Workers(2), cancel)
    assert 1 <= len(started) <= 2


def test_tasks_that_do_not_fit_together_take_turns(monkeypatch):
    monkeypatch.setattr(running, "available_memory", lambda: 100)
    active = []

    def work(item, progress):
        with running.reserve_memory(60):
            active.append(item)
            time.sleep(0.01)
            seen = len(active)
            active.remove(item)
        return seen

    assert Workers(3).map(work, range(6)) == [1] * 6
