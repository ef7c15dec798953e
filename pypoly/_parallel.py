"""Independent jobs through joblib, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pypoly import _checks

Job = TypeVar("Job")
Result = TypeVar("Result")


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

    if n_jobs is not None and _checks.integer("n_jobs", n_jobs) == 0:
        raise _checks.invalid("n_jobs", "a number of workers, or -1 for all cores", n_jobs)
    shown: dict[str, Any] = {"disable": None, "delay": 1.0}
    if progress is not None:
        shown = {"disable": not _checks.flag("progress", progress)}
    parallel = joblib.Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    results = parallel(joblib.delayed(work)(job) for job in jobs)
    return iter(tqdm(results, desc=label, total=len(jobs), leave=False, **shown))
