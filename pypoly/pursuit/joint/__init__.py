"""``method="joint"``: a generalised additive index model, with all its terms fitted together."""

from collections.abc import Sequence

from pypoly.pursuit.joint.families import GAUSSIAN, Family
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.request import Fixed, Request, check_size, most_terms
from pypoly.pursuit.terms import Sample

__all__ = ["JointFit", "check_size", "fit_joint", "most_terms"]


def fit_joint(
    sample: Sample,
    *,
    family: Family = GAUSSIAN,
    fixed: Sequence[Fixed] = (),
    free: tuple[int, ...] | None = None,
    nterms: int | None = None,
    max_terms: int | None = None,
    average: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cov_type: str = "HC3",
    maxlags: int | None = None,
    inference: bool = True,
) -> JointFit:
    """Fit one model, or the average of `average` fits to subsamples.

    It has the `fixed` terms, and `nterms` ridges of the `free` columns, by default all. Without
    `nterms`, the search chooses among ridges, a straight term and curves of single predictors.
    """
    arguments = dict(locals())
    # Imported late, since it needs SciPy's LAPACK, and neither loading nor R's method does.
    from pypoly.pursuit.joint import fitting

    every = tuple(range(arguments.pop("sample").x.shape[1]))
    arguments["free"] = every if free is None else tuple(free)
    request = Request(**arguments)
    request.check(sample)
    return fitting.fit(sample, request)
