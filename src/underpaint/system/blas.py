"""Keep NumPy's BLAS on one thread while underpaint runs, since its threads would contend with our thread pools."""

import contextlib
import threading
from collections.abc import Iterator

from underpaint.system import process

_lock = threading.Lock()
_limit = contextlib.ExitStack()
_call_count = 0  # in progress. The limit holds for the whole process, so only the last call to end lifts it.


@contextlib.contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Restore the caller's thread count on exit. The command sets a variable instead, which saves an import."""
    global _call_count
    with _lock:
        if not _call_count and not process.is_exclusive:
            from threadpoolctl import threadpool_limits

            _limit.enter_context(threadpool_limits(1, "blas"))
        _call_count += 1
    try:
        yield
    finally:
        with _lock:
            _call_count -= 1
            if not _call_count:
                _limit.close()
