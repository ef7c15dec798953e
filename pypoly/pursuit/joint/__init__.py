"""``method="joint"``: penalised splines, with all directions fitted together."""

from pypoly.errors import DataError
from pypoly.pursuit.joint.posterior import JointFit
from pypoly.pursuit.terms import Sample

__all__ = ["JointFit", "fit_joint", "most_terms"]

_MOST_TERMS = 8  # unless more are asked for
_OVERSHOOT = 2  # terms fitted beyond a given number, and then pruned
MOST_PREDICTORS = 500
_MOST_RESPONSES = 100
_MOST_PARAMETERS = 5000  # each step factorises a matrix of about this order


def most_terms(nterms: int | None, max_terms: int | None) -> int:
    """The size beyond which the search does not go."""
    return max_terms or (_MOST_TERMS if nterms is None else nterms + _OVERSHOOT)


def fit_joint(
    sample: Sample,
    *,
    nterms: int | None,
    max_terms: int | None,
    average: int | None,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> JointFit:
    """Fit one model, or the average of `average` fits to subsamples.

    Without `nterms`, the number of terms is chosen. There are none only if the response is
    constant.
    """
    # Imported late, since the kernels bind SciPy's LAPACK and loading a fit needs none of them.
    from pypoly.pursuit.joint import fitting, search

    most = most_terms(nterms, max_terms)
    _check_size(sample, most)
    return fitting.fit(sample, search.Sizes(nterms, most), average, seed, n_jobs, progress)


def _check_size(sample: Sample, terms: int) -> None:
    (n, p), q = sample.x.shape, sample.y.shape[1]
    free = min(p, n - 1)
    if free > MOST_PREDICTORS:
        raise DataError(
            f'method="joint" takes at most {MOST_PREDICTORS} predictors, unless there are no more '
            f"rows than that, but there are {p:,}"
        )
    if q > _MOST_RESPONSES:
        raise DataError(f'method="joint" takes at most {_MOST_RESPONSES} responses, not {q:,}')
    if terms > (allowed := _MOST_PARAMETERS // (free + q + 15)):
        raise DataError(
            f'method="joint" can fit at most {allowed} terms to so many predictors and responses, '
            f"but the search would go to {terms}: lower nterms or max_terms"
        )
