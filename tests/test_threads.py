import threading

import pytest

from napari_texture.threads import limit_threads, spans, thread_map


@pytest.mark.parametrize("count", [1, 2, 4])
def test_nested_maps_keep_their_order_and_finish(count):
    with limit_threads(count):
        table = thread_map(lambda i: thread_map(lambda j: 10 * i + j, range(10)), range(10))
    assert table == [list(range(start, start + 10)) for start in range(0, 100, 10)]


def test_every_thread_works_until_the_items_run_out():
    both = threading.Barrier(2, timeout=30)
    with limit_threads(2):
        assert sorted(thread_map(lambda _: both.wait(), range(6))) == [0, 0, 0, 1, 1, 1]


def test_an_error_reaches_the_caller():
    with limit_threads(2), pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / i, [1, 0, 2])


def test_spans_cover_the_range_and_leave_small_work_whole():
    with limit_threads(2):
        assert spans(1000) == [slice(0, 1000)]
        assert spans(1001, cost=1000) == [slice(0, 500), slice(500, 1001)]
