"""Percentile intervals from refits to resampled rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.moments import standardised
from pypoly._core.parallel import run_jobs
from pypoly._core.types import Bools, Floats, Ints
from pypoly.errors import DataError
from pypoly.pursuit.directions import Geometry
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.methods import FitPlan
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.resampling.units import counts, group_codes, stretches
from pypoly.pursuit.stagewise.curve import PointCurve
from pypoly.pursuit.terms import Fit

Resampler = Callable[[np.random.Generator], Floats]

MOST_RESAMPLES = 100_000
_ATTEMPTS = 20  # at drawing a resample that can be fitted
_CURVE_POINTS = 1000  # a refit keeps no more, so its size does not grow with the data
_CELLS = 1 << 22  # predictions held at a time


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """What ``bootstrap`` returns.

    Attributes
    ----------
    results : PPRResults
        The fit to all rows.
    """

    results: FittedModel
    refits: tuple[Fit, ...]
    _drawn: tuple[np.ndarray, ...]  # a bit for each row: whether the resample holds it

    @cached_property
    def params(self) -> pd.DataFrame:
        """The directions of each refit, in rows, with terms matched and signs aligned to the fit.

        What the data cannot identify, such as the sum of the first factor's entries, is held at
        the fit's value. A term is NaN in a refit that lacks it, and so is a level that was not
        drawn.
        """
        from scipy.optimize import linear_sum_assignment

        self.results._refuse_average("directions to compare")
        results, x = self.results, self.results.model.exog
        original, directions = standardised(results._projections.T)[0], results._directions
        draws = np.full((len(self.refits), *directions.shape), np.nan)
        for draw, refit, drawn in zip(draws, self.refits, self._drawn, strict=True):
            # Correlation, unlike the angle between directions, ignores the predictors' units.
            correlation = original.T @ standardised(refit.projections(x).T)[0]
            alike = _alike(results.fit, refit)
            pairs = linear_sum_assignment(np.abs(correlation) * alike, maximize=True)
            for m, match in zip(*pairs, strict=True):
                if alike[m, match]:
                    draw[m] = np.copysign(1, correlation[m, match]) * refit.terms[match].direction
            draw[:] = Geometry(x[np.flatnonzero(np.unpackbits(drawn))]).pinned(draw, directions)
        return pd.DataFrame(draws.reshape(len(draws), -1), columns=results.params.index)

    @property
    def bse(self) -> pd.Series:
        """The standard deviation of each entry of the directions."""
        return self.params.std().rename("bse")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return percentile intervals for the directions.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``lower`` and ``upper``, indexed by term and predictor.
        """
        return self.params.quantile(_tails(alpha)).T.set_axis(["lower", "upper"], axis=1)

    def predict(
        self,
        new: Any = None,
        alpha: float = 0.05,
        *,
        offset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Predict, with percentile intervals for the mean response.

        Parameters
        ----------
        new : DataFrame, mapping or array-like, optional
            The rows, by default the training rows.
        alpha : float, default 0.05
            One minus the level.
        offset : array-like or str, optional
            The new rows' offset, if the fit's was given as an array.
        context : mapping, optional
            Variables and functions that replace those of the fit.

        Returns
        -------
        DataFrame
            ``mean``, ``mean_se``, ``mean_ci_lower`` and ``mean_ci_upper``; for several responses,
            under each one's name.
        """
        model, tails = self.results.model, _tails(alpha)
        rows = model.rows(new, context, offset)
        mean = self.results.fit.mean(rows.x, rows.offset)
        table = np.empty((*mean.shape, 4))
        step = max(_CELLS // (len(self.refits) * mean.shape[1]), 1)
        for start in range(0, len(mean), step):
            part = slice(start, start + step)
            own = None if rows.offset is None else rows.offset[part]
            draws = np.array([refit.mean(rows.x[part], own) for refit in self.refits])
            spread = draws.std(axis=0, ddof=1), *np.quantile(draws, tails, axis=0)
            table[part] = np.stack([mean[part], *spread], axis=-1)
        return model.tabulate(table, ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"], rows)

    def __repr__(self) -> str:
        title = f"Bootstrap of {len(self.refits)} resamples"
        if self.results.model.options.average:
            return title
        return f"{title}\n{pd.concat([self.results.params, self.bse, self.conf_int()], axis=1)}"


def bootstrap(
    results: FittedModel,
    n_boot: int,
    groups: Any,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Bootstrap:
    """See `PPRResults.bootstrap`."""
    model = results.model
    count = checks.integer("n_boot", n_boot, 2, MOST_RESAMPLES)
    seeds = np.random.SeedSequence(checks.integer("seed", seed, 0)).spawn(count)
    work = partial(_refit, model.plan, results._searched_size, _resampler(model, groups))
    done = run_jobs(work, seeds, label="bootstrap", n_jobs=n_jobs, progress=progress)
    refits, drawn = zip(*done, strict=True)
    return Bootstrap(results, refits, drawn)


def _resampler(model: PPRModel, groups: Any) -> Resampler:
    """What draws the rows' weights in a resample.

    A row drawn twice gets twice the weight. As two rows it would predict itself when the smoother
    leaves one out, and the curves would be undersmoothed.
    """
    units, n = group_codes(model, groups), int(np.count_nonzero(model.case_weights))
    if units is None and model.cov_type == "HAC":
        length = max(model.options.maxlags or 0, round(n ** (1 / 3))) + 1
        units = stretches(n, max(n // length, 2))
    if units is None and (copies := counts(model)) is not None:
        return partial(_draw_copies, copies)
    return partial(_draw_units, model.case_weights, np.arange(n) if units is None else units)


def _draw_units(weights: Floats, units: Ints, random: np.random.Generator) -> Floats:
    count, drawn = units.max() + 1, weights.copy()
    drawn[weights > 0] *= np.bincount(random.choice(count, count), minlength=count)[units]
    return drawn


def _draw_copies(copies: Ints, random: np.random.Generator) -> Floats:
    return random.multinomial(copies.sum(), copies / copies.sum()).astype(float)


def _refit(
    plan: FitPlan, size: int | None, draw: Resampler, seed: np.random.SeedSequence
) -> tuple[Fit, np.ndarray]:
    """The fit to one resample, and a bit for each row that it holds."""
    random = np.random.default_rng(seed)
    for _ in range(_ATTEMPTS):
        weights = draw(random)
        try:
            (fit,) = plan.reweighted(weights).refit([size])
        except DataError as error:
            cause = error
            continue
        terms = tuple(
            replace(term, curve=term.curve.thinned(_CURVE_POINTS))
            if isinstance(term.curve, PointCurve)
            else term
            for term in fit.terms
        )
        return replace(fit, terms=terms), np.packbits(weights > 0)
    raise DataError(f"the data are too few to resample: {cause}")


def _alike(fit: Fit, refit: Fit) -> Bools:
    """Which terms of a refit can stand for which of the fit, as terms × terms."""
    ours, theirs = _roles(fit), _roles(refit)
    return np.reshape([a == b for a in ours for b in theirs], (len(ours), len(theirs))) > 0


def _roles(fit: Fit) -> list[Any]:
    """Each term's kind, its place in the formula and, for a curve, its predictor."""
    if not isinstance(fit, JointFit):
        return ["ridge"] * len(fit.terms)
    return [
        (kind, origin, np.abs(term.direction).argmax() if kind == "curve" else None)
        for kind, origin, term in zip(fit.kinds, fit.origins, fit.terms, strict=True)
    ]


def _tails(alpha: float) -> list[float]:
    tail = checks.significance("alpha", alpha) / 2
    return [tail, 1 - tail]
