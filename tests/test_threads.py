import subprocess
import sys
import threading
import weakref

import pytest

from napari_texture._core.threads import cached_property, limit_threads, spans, thread_map


@pytest.mark.parametrize("count", [1, 2, 4])
def test_nested_maps_keep_their_order_and_finish(count):
    with limit_threads(count):
        table = thread_map(lambda i: thread_map(lambda j: 10 * i + j, range(10)), range(10))
    assert table == [list(range(start, start + 10)) for start in range(0, 100, 10)]


def test_there_is_a_thread_for_each_core_that_dask_counts():
    code = """
import dask.system
dask.system.cpu_count = lambda: 7
from napari_texture._core.threads import thread_count
print(thread_count())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "7"


def test_every_thread_works_until_the_items_run_out():
    both = threading.Barrier(2, timeout=30)
    with limit_threads(2):
        assert sorted(thread_map(lambda _: both.wait(), range(6))) == [0, 0, 0, 1, 1, 1]


def test_a_finished_map_holds_nothing_while_the_workers_are_still_busy():
    both = threading.Barrier(2, timeout=30)

    def is_freed(_):
        both.wait()
        used = {1, 2}
        watcher = weakref.ref(used)
        thread_map(used.issuperset, [used] * 3)
        del used
        freed = watcher() is None
        both.wait()
        return freed

    with limit_threads(2):
        assert thread_map(is_freed, range(2)) == [True, True]


def test_an_error_reaches_the_caller():
    with limit_threads(2), pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / i, [1, 0, 2])


def test_spans_cover_the_range_and_leave_small_work_whole():
    with limit_threads(2):
        assert spans(1000) == [slice(0, 1000)]
        assert spans(1001, cost=1000) == [slice(0, 500), slice(500, 1001)]


@pytest.mark.parametrize("count", [1, 2])
def test_the_caller_reports_progress_and_is_stopped_by_it(count):
    reports = []

    def report(fraction):
        reports.append((fraction, threading.current_thread()))
        if fraction == 0.5:
            raise InterruptedError

    with limit_threads(count), pytest.raises(InterruptedError):
        thread_map(abs, range(4), report)
    assert reports == [(done / 4, threading.current_thread()) for done in range(3)]


def test_two_objects_compute_their_cached_property_side_by_side_and_once():
    both = threading.Barrier(2, timeout=30)

    class Waiter:
        @cached_property
        def turn(self):
            return both.wait()

    waiters = [Waiter(), Waiter()]
    with limit_threads(2):
        turns = thread_map(lambda waiter: waiter.turn, waiters)
    assert sorted(turns) == [0, 1]
    assert [waiter.turn for waiter in waiters] == turns
