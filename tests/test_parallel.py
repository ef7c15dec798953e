import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import scipy.linalg  # noqa: F401  so that both BLAS libraries are counted
from threadpoolctl import threadpool_info, threadpool_limits

from pypoly._core import parallel
from pypoly._core.parallel import one_blas_thread, run_jobs


def counts():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


@pytest.fixture
def real_blas():
    def set_threads(count):  # from a thread that ends, and so keeps no claim on the limit
        setter = threading.Thread(target=threadpool_limits, args=(count, "blas"))
        setter.start()
        setter.join()

    before = max(counts())
    set_threads(2)
    yield counts
    set_threads(before)


@pytest.fixture
def per_thread_blas(monkeypatch):
    """A library such as MKL, in which each thread has its own limit."""

    class Library(threading.local):
        count = 2

        def limit(self, limits, user_api=None):
            restore = contextlib.ExitStack()
            restore.callback(setattr, self, "count", self.count)
            self.count = limits or self.count
            return restore

    library = Library()
    monkeypatch.setattr(parallel, "_libraries", lambda: library)
    return lambda: {library.count}


@pytest.mark.parametrize("library", ["real_blas", "per_thread_blas"])
def test_overlapping_fits_never_lift_each_others_limit(library, request):
    """Every interleaving of a fit that has an inner block with a fit in another thread."""
    seen = request.getfixturevalue(library)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for turns in itertools.combinations(range(6), 2):
            blocks, steps = {first: [], second: []}, {first: iter("(())"), second: iter("()")}
            for turn in range(6):
                thread = second if turn in turns else first
                if next(steps[thread]) == "(":
                    blocks[thread].append(one_blas_thread())
                    thread.submit(blocks[thread][-1].__enter__).result()
                else:
                    thread.submit(blocks[thread].pop().__exit__, None, None, None).result()
                assert all(each.submit(seen).result() == {1} for each in blocks if blocks[each])
            assert [each.submit(seen).result() for each in blocks] == [{2}, {2}]


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_every_backend_runs_closures_in_order_under_the_limit(backend, real_blas):
    def work(job):
        blas = [lib for lib in threadpool_info() if lib["user_api"] == "blas"]
        return job, {lib["num_threads"] for lib in blas}

    threads = {"inner_max_num_threads": 2} if backend == "loky" else {}
    with joblib.parallel_config(backend, **threads):
        found = list(run_jobs(work, range(4), label="", n_jobs=2, progress=False))
    assert found == [(job, {1}) for job in range(4)]
    assert counts() == {2}


def test_workers_are_limited_inside_the_callers_own_limit():
    with threadpool_limits(2, "blas"):
        found = list(run_jobs(lambda _: counts(), range(2), label="", n_jobs=2, progress=False))
        assert (found, counts()) == ([{1}, {1}], {2})


def test_a_failed_or_abandoned_run_lifts_its_limit(real_blas):
    with pytest.raises(ZeroDivisionError):
        list(run_jobs(lambda job: 1 / job, range(3), label="", n_jobs=2, progress=False))
    assert next(run_jobs(int, range(3), label="", n_jobs=1, progress=False)) == 0
    assert counts() == {2}
