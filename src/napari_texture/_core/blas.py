"""Keeping BLAS to one thread where more would do harm.

Its threads wait for each other by spinning. On small matrices, beside our own threads or on a busy
machine, that makes the work many times slower.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import RLock

from threadpoolctl import ThreadpoolController

_owner = RLock()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run the BLAS libraries that are already loaded on one thread inside the ``with`` block.

    The limit holds for the whole process, and only the thread that set it can lift it. So blocks
    that other threads begin meanwhile share it, for as long as it lasts.
    """
    with ExitStack() as stack:
        if _owner.acquire(blocking=False):
            stack.callback(_owner.release)
            stack.enter_context(_libraries(len(sys.modules)).limit(limits=1))
        yield


@lru_cache(maxsize=1)
def _libraries(imported_modules: int) -> ThreadpoolController:
    # Finding them takes milliseconds, and only an import can bring another.
    return ThreadpoolController().select(user_api="blas")
