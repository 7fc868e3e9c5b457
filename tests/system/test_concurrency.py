import itertools
import os
import threading

import pytest

from underpaint.system import concurrency, progress


@pytest.mark.parametrize(("variable", "usable_cores", "expected"), [("", 3, 3), ("", 64, 8), ("5", 2, 5), ("0", 2, 1)])
def test_thread_count_follows_affinity_and_variable(monkeypatch, variable, usable_cores, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(os, "process_cpu_count", lambda: usable_cores)
    assert concurrency.get_thread_count() == expected


def test_parallel_iteration_keeps_order_and_bounds_lookahead(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    counter = itertools.count()
    results = concurrency.iterate_parallel(str, counter)
    assert list(itertools.islice(results, 10)) == list("0123456789")
    results.close()
    assert next(counter) <= 15


def test_listener_receives_only_progress_of_its_thread():
    reports = []
    with progress.listen_to_progress(lambda *arguments: reports.append(arguments)):
        thread = threading.Thread(target=concurrency.map_parallel, args=(str, [1], "other"))
        thread.start()
        thread.join()
        concurrency.map_parallel(str, [1, 2], "own")
    assert reports == [("own", 0, 2), ("own", 1, 2), ("own", 2, 2)]
