"""Independent jobs through joblib, with a progress bar; and BLAS's own threads."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pypoly._core import checks

Job = TypeVar("Job")
Result = TypeVar("Result")

_LOCK = threading.RLock()  # the collector may close an abandoned run while it is held
_holds: dict[int, int] = {}  # how many blocks each thread is in
_limits: list[Any] = []  # one for each of those threads


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    label: str,
    n_jobs: int | None,
    progress: bool | None,
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order, each computed under `one_blas_thread`.

    Kernels release the GIL, so threads are the default; ``joblib.parallel_config`` can pick
    processes or a Dask cluster. ``progress=None`` shows the bar once a second has passed, on a
    terminal or in a notebook.
    """
    from tqdm.auto import tqdm

    shown: dict[str, Any] = {"disable": None, "delay": 1.0}
    if progress is not None:
        shown = {"disable": not checks.flag("progress", progress)}
    results = _results(work, jobs, checks.workers("n_jobs", n_jobs))
    return iter(tqdm(results, desc=label, total=len(jobs), leave=False, **shown))


def _results(
    work: Callable[[Job], Result], jobs: Sequence[Job], n_jobs: int | None
) -> Iterator[Result]:
    import joblib

    return_as = "generator"
    if not joblib.parallel.get_active_backend(prefer="threads")[0].supports_return_generator:
        # The multiprocessing backend neither streams results nor pickles closures.
        return_as, work = "list", joblib.wrap_non_picklable_objects(work, keep_wrapper=False)
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as=return_as)
    with one_blas_thread():  # once this thread has set a limit, it may be the only one that can
        yield from parallel(joblib.delayed(_limited)(work, job) for job in jobs)


def _limited(work: Callable[[Job], Result], job: Job) -> Result:
    with one_blas_thread():
        return work(job)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: these matrices are small, and more threads change the last bits.

    The limit belongs to the process in some libraries, and to the thread in others. So each thread
    sets it, and on leaving restores what the latest to enter found: a shared limit is then lifted
    only by the last to leave.
    """
    thread, libraries = threading.get_ident(), _libraries()
    with _LOCK:
        if thread not in _holds:
            _limits.append(libraries.limit(limits=1, user_api="blas"))
            # threadpoolctl ignores other threads until the one that set a limit has left a block.
            with libraries.limit(limits=None):
                pass
        _holds[thread] = _holds.get(thread, 0) + 1
    try:
        yield
    finally:
        with _LOCK:
            _holds[thread] -= 1
            if not _holds[thread]:
                del _holds[thread]
                with _limits.pop():  # leaving it restores the limit that it found
                    pass


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which is found only once loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
