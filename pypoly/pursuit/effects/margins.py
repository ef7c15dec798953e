"""Marginal effects: average slopes in the variables' own units, and contrasts between levels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats
from pypoly.pursuit.averages import Setting
from pypoly.pursuit.effects.errors import estimator_of
from pypoly.pursuit.effects.variables import Population, Variable
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.terms import Fit

if TYPE_CHECKING:
    from pypoly.report.summary import Summary

# Steps, in standard deviations. A stagewise curve is a polygon with rough slopes.
_SMOOTH_STEP, _POLYGON_STEP, _JUMP_STEP = 1e-4, 0.05, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects:
    """What ``get_margeff`` returns: how the mean response changes with each variable.

    Attributes
    ----------
    margeff, margeff_se : Series
        The average slope for one unit of each number, and ``"f[level]"`` against a factor's first
        level; and their standard errors. Several responses are the first level of the index.
    at : str
        Where the slopes were taken.
    """

    margeff: pd.Series
    margeff_se: pd.Series
    at: str
    _df: Floats
    _facts: dict[str, Any]

    @property
    def tvalues(self) -> pd.Series:
        """The effects over their standard errors; NaN for a variable that never changes."""
        return (self.margeff / self.margeff_se.where(self.margeff_se > 0)).rename("tvalues")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values for an average effect of 0. ``anova`` tests for no effect at all."""
        from scipy.special import stdtr

        return (2 * stdtr(self._df, -self.tvalues.abs())).rename("pvalues")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return confidence intervals for the effects.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``lower`` and ``upper``.
        """
        from scipy.special import stdtrit

        margin = -stdtrit(self._df, checks.significance("alpha", alpha) / 2) * self.margeff_se
        return pd.DataFrame({"lower": self.margeff - margin, "upper": self.margeff + margin})

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the effects.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``margeff``, ``margeff_se``, ``tvalues``, ``pvalues``, ``lower`` and ``upper``.
        """
        columns = [self.margeff, self.margeff_se, self.tvalues, self.pvalues, self.conf_int(alpha)]
        return pd.concat(columns, axis=1)

    def summary(self, alpha: float = 0.05) -> Summary:
        """Summarise the effects, with a table for each response.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        Summary
            A statsmodels summary with ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.report.effects import margins_summary

        return margins_summary(self.summary_frame(alpha), self._facts, alpha)

    def __repr__(self) -> str:
        return repr(self.summary_frame())


def marginal_effects(
    model: PPRModel, fit: Fit, at: str = "overall", refits: Sequence[Fit] = ()
) -> MarginalEffects:
    """The effects averaged over the rows, or with every number at its "mean" or "median"."""
    rows, joint = Population(model, at), isinstance(fit, JointFit)
    labels, found = [], []
    with one_blas_thread():
        estimator = estimator_of(model, fit, rows, refits)
        for variable in rows.variables.values():
            if not variable.is_factor:
                labels.append(variable.name)
                slope = _slope(rows, variable, _SMOOTH_STEP if joint else _POLYGON_STEP)
                found.append(estimator([variable], [slope]))
            elif len(levels := variable.values.categories) > 1:
                labels += [f"{variable.name}[{level}]" for level in levels[1:]]
                found.append(estimator([variable], _contrasts(rows, variable)))
    names, index = model.response_names, pd.Index(labels)
    if len(names) > 1:
        index = pd.MultiIndex.from_product([names, labels], names=["response", "variable"])
    table = [[each.fitted + each.correction, each.error, each.df] for each in found]
    value, error, df = (np.vstack(parts).T.ravel() for parts in zip(*table, strict=True))
    facts = {
        "Dep. Variable": model.response_title,
        "At": at,
        "No. Observations": len(rows.w),
        "Covariance Type": model.cov_type if joint else f"{len(refits)} resamples",
    }
    series = pd.Series(value, index, name="margeff"), pd.Series(error, index, name="margeff_se")
    return MarginalEffects(*series, at, df, facts)


def _contrasts(rows: Population, variable: Variable) -> Iterator[list[Setting]]:
    first, *others = variable.values.categories
    reference = rows.setting({variable: first}, -1.0)
    return ([rows.setting({variable: level}), reference] for level in others)


def _slope(rows: Population, variable: Variable, step: float) -> list[Setting]:
    """A difference quotient. It stays within the variable's range, where its transforms exist."""
    known, now = variable.known, rows.current(variable)
    low, lower, upper, high = np.quantile(known, [0, 0.16, 0.84, 1])
    spread = (upper - lower or high - low) / 2  # a standard deviation that ignores outliers

    def quotient(reach: Floats | float) -> list[Setting]:
        above, below = np.minimum(now + reach, high), np.maximum(now - reach, low)
        counted = above > below  # not where the variable is missing
        share = rows.w @ counted / rows.w.sum()
        factor = np.divide(1, (above - below) * share, where=counted, out=np.zeros(len(now)))
        return [rows.setting({variable: above}, factor), rows.setting({variable: below}, -factor)]

    def movement(pair: list[Setting]) -> Floats:
        above, below = (each.x[:, list(variable.columns)] for each in pair)
        return pair[0].factor @ np.abs(above - below)

    if len(gaps := np.diff(np.unique(known))) < 2:
        return quotient(2 * (high - low))
    if rows.is_bare(variable):  # the data say nothing of a curve between its values
        gap = np.median(gaps) if variable.columns[0] in rows.flexible else 0.0
        return quotient(max(step * spread, gap))
    reach = step * (np.clip(now, 1e-6 * spread, spread) if low > 0 else spread)  # as for a log
    near, far = quotient(reach), movement(quotient(2 * reach))
    if far.any() and np.allclose(movement(near), far, rtol=0.1, atol=0):
        return near
    return quotient(
        _JUMP_STEP * spread
    )  # a transform such as cut() has no slope, but for its jumps
