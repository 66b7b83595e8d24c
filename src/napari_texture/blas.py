"""Keeping BLAS to one thread where more would do harm.

Its threads wait for each other by spinning. On small matrices, beside our own threads or on a busy
machine, that makes the work many times slower.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits

_lock = Lock()
_limits = ExitStack()
_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run the BLAS libraries that are already loaded on one thread inside the ``with`` block.

    The limit holds for the whole process, so it is lifted only when the last block ends.
    """
    global _users
    with _lock:
        _limits.enter_context(threadpool_limits(1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
