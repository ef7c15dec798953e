"""A fit by the joint method, with its standard errors and intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.moments import weighted_mean
from pypoly._core.types import Bools, Floats
from pypoly.data import ModelData, NewRows, as_numbers
from pypoly.errors import UnavailableError
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint import JointFit, most_terms, ridges
from pypoly.pursuit.joint.posterior import Posterior
from pypoly.pursuit.model import PPRModel

_EXACT = 1e-14  # a standard error that is only rounding
_STATISTICS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


@dataclass(frozen=True, eq=False, repr=False)
class JointStatistics(FittedModel):
    """What the joint method adds to the fields: a likelihood, standard errors and intervals."""

    fit: JointFit

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.fit, JointFit):
            raise ValueError("the fit is not one by the joint method")

    @property
    def max_terms(self) -> int:
        """The most terms that a search was allowed."""
        return most_terms(self.model.options.nterms, self.model.options.max_terms)

    @property
    def bse(self) -> pd.Series:
        """Standard errors of `params`."""
        errors = np.hypot.reduce(self._direction_root, axis=1, initial=0.0)
        return pd.Series(errors, self.params.index, name="bse")

    @property
    def tvalues(self) -> pd.Series:
        """Each entry of a direction over its standard error, both in standard units.

        So it does not depend on the predictors' units, as ``params / bse`` would. The dummies of a
        factor are compared with its first level. NaN for an entry that is not estimated.
        """
        coef, se = self._standard["coef"], self._standard["se"]
        return (coef / se.where(se > _EXACT)).rename("tvalues")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values for an entry's being 0, given that its term is real."""
        from scipy.special import stdtr

        return (2 * stdtr(self.df_resid, -self.tvalues.abs())).rename("pvalues")

    @property
    def df_resid(self) -> float:
        """The number of rows less the model's effective degrees of freedom for each response."""
        return self.nobs - self._posterior.edf

    @property
    def scale(self) -> Any:
        """The weighted sum of squared residuals over `df_resid`, for each response."""
        variance = self.model.case_weights @ self._residuals**2 / self.df_resid
        return self._per_response(variance, "scale")

    @property
    def aic(self) -> float:
        """Akaike's criterion under even normal noise, comparable with statsmodels' OLS and WLS."""
        n, q, weights = self.nobs, len(self.fit.yb), self.model.case_weights
        covariance = self._residuals.T @ (self._residuals * weights[:, None]) / n
        deviance = n * (q * (np.log(2 * np.pi) + 1) + np.linalg.slogdet(covariance)[1])
        return float(deviance + q * (2 * self._posterior.edf - np.log(weights[weights > 0]).sum()))

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance of `params`.

        Returns
        -------
        DataFrame
            Indexed both ways by term and predictor. It is singular: directions have length 1.
        """
        index = self.params.index
        return pd.DataFrame(self._direction_root @ self._direction_root.T, index, index)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return confidence intervals for `params`.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``lower`` and ``upper``, indexed by term and predictor.
        """
        params, margin = self.params, _quantile(alpha, self.df_resid) * self.bse
        return pd.DataFrame({"lower": params - margin, "upper": params + margin})

    def get_prediction(
        self,
        new: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Prediction:
        """Predict, with standard errors and intervals.

        Parameters
        ----------
        new : DataFrame, mapping or array-like, optional
            The rows, by default the training rows.
        weights : float or array-like, optional
            The rows' case weights, which only prediction intervals use. By default they are the
            fit's for the training rows, and 1 for new ones.
        context : mapping, optional
            Variables and functions that replace those of the fit.

        Returns
        -------
        Prediction
            With ``summary_frame()``.
        """
        posterior, rows = self._posterior, self.model.rows(new, context, offset)
        if weights is None and new is None:
            weights = self.model.case_weights
        with np.errstate(divide="ignore"):  # a row of weight 0 could be anywhere
            spread = 1 / np.sqrt(_checked_weights(weights, len(rows.x)))
        noise = posterior.noise_deviation(rows.x)
        np.multiply(noise, spread[:, None], out=noise, where=noise > 0)
        mean, error = self.fit.predict(rows.x), posterior.mean_error(rows.x)
        return Prediction(
            self.model, rows, self.df_resid, mean, error, noise, self._is_outside(rows.x)
        )

    @property
    def _posterior(self) -> Posterior:
        if self.fit.posterior is not None:
            return self.fit.posterior
        if not self.nterms:
            raise UnavailableError("the response is constant, so there is nothing to infer")
        raise UnavailableError(
            "an averaged model has no standard errors or degrees of freedom: use "
            "bootstrap().predict() for intervals, or update(average=None) for a single fit"
        )

    @cached_property
    def _direction_root(self) -> Floats:
        return self._posterior.direction_root()

    def _root(self, m: int) -> Floats:
        return np.split(self._direction_root, self.nterms)[m]

    def _is_outside(self, x: Floats) -> Bools:
        """Rows with a predictor, or a projection, beyond the range of the fitted rows."""
        fitted = self.model.exog[self.model.case_weights > 0]
        seen, asked = (np.hstack([rows, self.fit.projections(rows).T]) for rows in (fitted, x))
        return ((asked < seen.min(axis=0)) | (asked > seen.max(axis=0))).any(axis=1)

    def _band(self, m: int, projections: Floats) -> Floats:
        posterior, curve = self._posterior, ridges.spline(self.fit.terms[m - 1])
        fitted = self.fit.projections(self.model.exog)[m - 1]
        centre = weighted_mean(curve.basis(fitted), self.model.case_weights)
        # The published curve is the working one over this factor, less a constant.
        working = ridges.spline(posterior.working.terms[m - 1])
        factor = np.ptp(working.coefficients) / np.ptp(curve.coefficients)
        error = posterior.curve_error(m - 1, curve.basis(projections) - centre)
        return _quantile(0.05, self.df_resid) * error / max(factor, 1e-100)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What ``get_prediction`` returns. Rows and responses are labelled as by ``predict``."""

    _model: PPRModel
    _rows: ModelData | NewRows
    _df: float
    _mean: Floats
    _error: Floats
    _noise: Floats
    _outside: Bools

    @property
    def predicted_mean(self) -> Any:
        """The predictions."""
        return self._model.by_response(self._mean.copy(), self._rows)

    @property
    def se_mean(self) -> Any:
        """Their standard errors."""
        return self._model.by_response(self._error.copy(), self._rows)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the predictions and their intervals.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``mean``, ``mean_se``, the confidence interval ``mean_ci_lower`` to ``mean_ci_upper``,
            and the prediction interval ``obs_ci_lower`` to ``obs_ci_upper``; for several responses,
            under each one's name. ``extrapolated`` is True where a predictor or a projection lies
            outside the training range: the intervals do not hold there.
        """
        mean, error, quantile = self._mean, self._error, _quantile(alpha, self._df)
        near, far = quantile * error, quantile * np.hypot(error, self._noise)
        table = np.stack([mean, error, mean - near, mean + near, mean - far, mean + far], axis=-1)
        frame = self._model.tabulate(table, _STATISTICS, self._rows)
        outside = np.asarray(self._rows.wrap(self._outside.astype(float))) == 1
        frame[("extrapolated", "") if mean.shape[1] > 1 else "extrapolated"] = outside
        return frame

    def __repr__(self) -> str:
        return repr(self.summary_frame())


def _quantile(alpha: float, df: float) -> float:
    """The multiple of a standard error that is half of an interval."""
    from scipy.special import stdtrit

    return float(-stdtrit(max(df, 1.0), checks.significance("alpha", alpha) / 2))


def _checked_weights(weights: Any, n: int) -> Floats:
    values = np.ravel(as_numbers(1.0 if weights is None else weights, "weights"))
    if len(values) not in (1, n) or not (np.isfinite(values) & (values >= 0)).all():
        raise checks.invalid("weights", f"one number or {n}, finite and not negative", weights)
    return values
