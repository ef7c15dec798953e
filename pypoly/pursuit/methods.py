"""From arrays and options to a fit, by whichever method the options name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.types import Floats
from pypoly.data import FixedTerm
from pypoly.errors import ArgumentError, DataError
from pypoly.pursuit import joint
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.options import Options
from pypoly.pursuit.stagewise.api import fit_stagewise, fit_stagewise_sizes, response_varies
from pypoly.pursuit.terms import Fit, Sample

MOST_PREDICTORS = 2000  # a step costs p³


@dataclass(frozen=True)
class FitPlan:
    """All that a fit needs, free of labels, so that it can be sent to a worker.

    Unlike those of a true sample, the weights of `rows` may be 0. The family and the type of
    covariance in `options` are settled.
    """

    rows: Sample
    options: Options
    fixed: tuple[FixedTerm, ...]
    free: tuple[int, ...]

    def reweighted(self, weights: Floats) -> "FitPlan":
        """The plan for a resample, in which the rows have these `weights`."""
        return replace(self, rows=replace(self.rows, w=weights))

    def constant(self, family: Family) -> "FitPlan":
        """The plan of the model with no predictors, in which `family` keeps its parameters."""
        options = replace(self.options, family=replace(family, learns=False), average=None)
        return FitPlan(self.rows, replace(options, max_terms=None), (), ())

    def sample(self) -> Sample:
        """The rows that carry weight, or an error if they cannot be fitted."""
        rows, options = self.rows, self.options
        if not rows.w.all():
            rows = take(rows, np.flatnonzero(rows.w))
        n, fewest = len(rows.w), options.smoother().fewest_points
        if n < fewest:
            raise DataError(f"at least {fewest} usable rows are needed, but there are {n}")
        if options.sm_method == "spline" and options.df > n:
            raise ArgumentError(f"df={options.df:g} is more than the spline's {n} coefficients")
        if not any((column != column[0]).any() for column in rows.x.T):
            raise DataError("no predictor varies")
        return rows

    def fit(self, sample: Sample) -> Fit:
        """Fit the model to the plan's `sample`."""
        options = self.options
        if options.method == "joint":
            return self._fit_joint(sample, options, inference=True)
        assert options.nterms is not None
        return fit_stagewise(
            sample,
            options.smoother(),
            nterms=options.nterms,
            max_terms=options.max_terms or options.nterms,
            optlevel=options.optlevel,
            trace=options.trace,
        )

    def refit(self, sizes: Sequence[int | None]) -> list[Fit]:
        """One silent job among many: a fit for each number of terms, with no standard errors."""
        sample, options = self.sample(), self.options
        each = [options.for_refit(size) for size in sizes]
        if options.method == "joint":
            return [self._fit_joint(sample, own, inference=False) for own in each]
        pairs = [(own.nterms or 0, own.max_terms or own.nterms or 0) for own in each]
        return fit_stagewise_sizes(sample, options.smoother(), pairs, optlevel=options.optlevel)

    def _fit_joint(self, sample: Sample, options: Options, inference: bool) -> Fit:
        response_varies(sample)  # for its errors
        assert options.family is not None
        assert options.cov_type is not None
        return joint.fit_joint(
            sample,
            family=options.family,
            fixed=self.fixed,
            free=self.free,
            nterms=options.nterms,
            max_terms=options.max_terms,
            average=options.average,
            seed=options.seed,
            n_jobs=options.n_jobs,
            progress=options.progress,
            cov_type=options.cov_type,
            maxlags=options.maxlags,
            inference=inference,
        )


def take(rows: Sample, which: np.ndarray) -> Sample:
    """The rows at the positions `which`, with the predictors still column by column in memory."""
    offset, groups = (None if part is None else part[which] for part in (rows.offset, rows.groups))
    x = rows.x.T.take(which, axis=1).T
    return Sample(x, rows.y[which], rows.w[which], rows.ww, offset, groups)


def deviances(family: Family, rows: Sample, mean: Floats) -> Floats:
    """Each row's deviance at unit weight: for the Gaussian, its squared errors under ``ww``."""
    unit = np.sqrt(rows.ww)  # all 1, unless the deviance is a sum of squares
    return family.deviance(rows.y * unit, mean * unit)


def check_size(method: str, rows: int, predictors: int, responses: int) -> None:
    """Refuse a design that is too large for the method, before its matrix is built."""
    if predictors > MOST_PREDICTORS:
        raise DataError(f"there are {predictors:,} predictors; the limit is {MOST_PREDICTORS:,}")
    if method == "joint":
        joint.check_size(rows, predictors, responses)
