"""Independent jobs through joblib, with a progress bar; and BLAS's own threads."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pypoly._core import checks

Job = TypeVar("Job")
Result = TypeVar("Result")

_LOCK = threading.Lock()
_limits: list[Any] = []


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    label: str,
    n_jobs: int | None,
    progress: bool | None,
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job, in order.

    Kernels release the GIL, so threads are the default; ``joblib.parallel_config`` can pick
    processes or a Dask cluster. ``progress=None`` shows the bar once a second has passed, on a
    terminal or in a notebook.
    """
    import joblib
    from tqdm.auto import tqdm

    n_jobs = checks.workers("n_jobs", n_jobs)
    shown: dict[str, Any] = {"disable": None, "delay": 1.0}
    if progress is not None:
        shown = {"disable": not checks.flag("progress", progress)}
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    results = parallel(joblib.delayed(work)(job) for job in jobs)
    return iter(tqdm(results, desc=label, total=len(jobs), leave=False, **shown))


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: these matrices are small, and more threads change the last bits.

    The limit belongs to the process, so of overlapping fits the last to end lifts the first's.
    """
    with _LOCK:
        _limits.append(_libraries().limit(limits=1, user_api="blas"))
        # threadpoolctl ignores other threads until the one that set a limit has left a block.
        with _libraries().limit(limits=None):
            pass
    try:
        yield
    finally:
        with _LOCK, _limits.pop():  # leaving it restores the limit that it found
            pass


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which is found only once loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
