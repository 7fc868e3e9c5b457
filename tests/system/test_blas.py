from helpers import PASSPHRASE, load_photo
from threadpoolctl import threadpool_info, threadpool_limits

import underpaint
from underpaint.system.blas import limit_blas_threads
from underpaint.system.progress import listen_to_progress


def get_thread_counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_hide_limits_blas_threads_and_restores_them():
    counts = set()
    with threadpool_limits(2, "blas"), listen_to_progress(lambda *_: counts.update(get_thread_counts())):
        underpaint.hide(load_photo(128, 128), b"x", key=PASSPHRASE)
        assert get_thread_counts() == {2}
    assert counts == {1}


def test_overlapping_calls_restore_thread_count_after_the_last():
    first_call, second_call = limit_blas_threads(), limit_blas_threads()
    with threadpool_limits(2, "blas"):
        first_call.__enter__()
        with second_call:
            first_call.__exit__(None, None, None)
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {2}
