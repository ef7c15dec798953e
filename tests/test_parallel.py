import threading

import scipy.linalg  # noqa: F401  so that both BLAS libraries are counted
from threadpoolctl import threadpool_info, threadpool_limits

from pypoly._core.parallel import one_blas_thread


def test_overlapping_fits_leave_blas_threads_as_they_were():
    def counts():
        return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def later_fit():
        with one_blas_thread():
            entered.set()
            may_leave.wait(10)

    def set_threads(count):  # from a thread that ends, and so keeps no claim on the limit
        setter = threading.Thread(target=threadpool_limits, args=(count, "blas"))
        setter.start()
        setter.join()

    before, thread = max(counts()), threading.Thread(target=later_fit)
    set_threads(2)
    with one_blas_thread():
        thread.start()
        entered.wait(10)
    during = counts()
    may_leave.set()
    thread.join()
    after = counts()
    set_threads(before)
    assert (during, after) == ({1}, {2})
