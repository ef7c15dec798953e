"""A fit by the joint method, with its likelihood, standard errors and intervals."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.errors import UnavailableError
from pypoly.pursuit.directions import Geometry
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint import JointFit, most_terms
from pypoly.pursuit.joint.families import GAUSSIAN, Family
from pypoly.pursuit.joint.inference.freedom import model_df, posterior_of
from pypoly.pursuit.joint.inference.posterior import Posterior
from pypoly.pursuit.methods import deviances
from pypoly.pursuit.prediction import Prediction, extent, row_weights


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
        """The most ridges that a search was allowed."""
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
        return self._tests(self._standard)["statistic"].rename("tvalues")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values for an entry's being 0, given that its term is real."""
        return self._tests(self._standard)["pvalue"].rename("pvalues")

    @property
    def df_resid(self) -> float:
        """The observations less the effective degrees of freedom for each response; at least 1."""
        self._refuse_average("degrees of freedom")
        # anova_lm reads `ssr`, `scale` and this as any user would, and has no hook to decline. No
        # values would make its test valid, so only the caller tells it from a fair use.
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("statsmodels.") and not self._is_least_squares:
            raise UnavailableError(
                "statsmodels' F test of two fits is not valid, unless both are Gaussian with only "
                "linear() terms and independent rows: use the larger fit's anova()"
            )
        return self._df_left

    @property
    def scale(self) -> Any:
        """The dispersion of each response: Pearson's statistic over `df_resid`.

        For the Gaussian family that is the noise's variance. A family that has none gives 1.
        """
        self._refuse_average("degrees of freedom")
        return self._per_response(self._dispersion, "scale") if self._family.scaled else 1.0

    @property
    def resid_pearson(self) -> Any:
        """The residuals over their standard deviations at a `scale` of 1."""
        return self.model.by_response(self._pearson)

    @property
    def resid_deviance(self) -> Any:
        """The root of each row's part of `deviance`, with the residual's sign if it has one."""
        roots = np.sqrt(np.maximum(self._deviances(self._fitted), 0))
        signs = self._residuals[:, 0] if len(self.fit.yb) == 1 else 1.0
        return self.model.data.wrap(np.copysign(roots, signs))

    @property
    def deviance(self) -> float:
        """The family's measure of misfit; for the Gaussian, the weighted sum of squares."""
        return float(self._deviances(self._fitted).sum())

    @cached_property
    def null_deviance(self) -> float:
        """The `deviance` of a model with only a constant, and any offset."""
        (null,) = self.model.plan.constant(self._family).refit([0])
        return float(self._deviances(null.mean(self.model.exog, self.model.offset)).sum())

    @property
    def llf(self) -> float:
        """The log-likelihood, as statsmodels' WLS and GLM count it.

        For the Gaussian family the noise is taken as even, and as correlated between responses.
        """
        used = self.model.case_weights > 0
        y, mean, w = self.model.responses[used], self._fitted[used], self.model.case_weights[used]
        if self._family.name != "gaussian":
            return self._family.loglik(y, mean, w, float(self._dispersion[0]))
        (n, q), residuals = y.shape, (y - mean) * np.sqrt(w)[:, None]
        spread = np.linalg.slogdet(residuals.T @ residuals / n)[1]
        return float(q * np.log(w).sum() - n * (q * (np.log(2 * np.pi) + 1) + spread)) / 2

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in statsmodels, `scale` does not count as a parameter."""
        return 2 * self._parameter_count - 2 * self.llf

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the parameters of `aic`."""
        return float(np.log(self._observations)) * self._parameter_count - 2 * self.llf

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
        params, margin = self.params, self._quantile(alpha) * self.bse
        return pd.DataFrame({"lower": params - margin, "upper": params + margin})

    def linear_coefficients(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the coefficients of the ``linear()`` terms, as a GLM reports them.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level of the intervals.

        Returns
        -------
        DataFrame
            ``coef``, on the link's scale and in the predictor's own units, with its ``se``, t
            ``statistic``, ``pvalue``, ``lower`` and ``upper``. It is indexed by predictor, and
            first by response if there are several. Classes are compared with the first. A predictor
            that is constant, or depends on earlier ones, has NaN.
        """
        self._refuse_average("coefficients")
        fixed, names = self.model.data.design.fixed, self.model.response_names
        origins = [at for at, term in enumerate(fixed) if term.kind == "linear"]
        if not origins:
            raise UnavailableError("the formula has no linear() terms; get_margeff() gives slopes")
        slopes = np.concatenate([self._slopes(origin) for origin in origins], axis=1)
        if self._family.name == "multinomial":
            slopes, names = slopes[1:] - slopes[0], names[1:]
        columns = [j for origin in origins for j in fixed[origin].columns]
        geometry = Geometry(self.model.sample.x[:, columns])
        slopes = np.array([geometry.identified(own) for own in slopes])
        predictors = [self.model.exog_names[j] for j in columns]
        index = pd.MultiIndex.from_product([names, predictors], names=["response", "predictor"])
        coef, se = slopes[..., 0].ravel(), np.hypot.reduce(slopes[..., 1:], axis=2).ravel()
        table = self._tests(pd.DataFrame({"coef": coef, "se": se}, index), alpha)
        return table if len(self.fit.yb) > 1 else table.droplevel("response")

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
        weights : float, array-like or str, optional
            The rows' case weights or their column, which only prediction intervals use; for the
            binomial family, the numbers of trials. By default the fit's column of weights, if
            the rows have it; otherwise, or if each training row was of one class, 1.
        offset : array-like or str, optional
            The new rows' offset, if the fit's was given as an array.
        context : mapping, optional
            Variables and functions that replace those of the fit.

        Returns
        -------
        Prediction
            With ``summary_frame()``.
        """
        df, rows = self._df_tests, self.model.rows(new, context, offset)
        weights = row_weights(self.model, new, rows, weights, context)
        return Prediction(self.model, self.fit, rows, weights, df, self._seen)

    @property
    def _family(self) -> Family:
        return self.fit.family

    @property
    def _kinds(self) -> tuple[str, ...]:
        return self.fit.kinds

    @property
    def _searched_size(self) -> int | None:
        if self.model.options.nterms is not None or self.model.options.average:
            return self.model.options.nterms
        found = [kind for kind, at in zip(self._kinds, self.fit.origins, strict=True) if at < 0]
        return len(found) if set(found) == {"ridge"} else None

    @property
    def _posterior(self) -> Posterior:
        return posterior_of(self.fit)

    @property
    def _is_least_squares(self) -> bool:
        """Whether this is an ordinary linear model, with nothing searched for or penalised."""
        model, design = self.model, self.model.data.design
        searched = design.free and model.options.nterms != 0
        straight = all(term.kind == "linear" for term in design.fixed)
        return straight and not searched and self._family == GAUSSIAN and model.cov_type == "HC3"

    @property
    def _observations(self) -> float:
        """`nobs`, unless the weights count copies of the rows."""
        return self.nobs if self.model.copies is None else float(self.model.copies.sum())

    @property
    def _df_left(self) -> float:
        return max(self._observations - model_df(self.fit), 1.0)

    @property
    def _parameter_count(self) -> float:
        self._refuse_average("degrees of freedom")
        free = len(self.fit.yb) - (self._family.name == "multinomial")  # its shares sum to 1
        return free * model_df(self.fit) + self._family.learns

    @property
    def _pearson(self) -> Floats:
        variance = self._family.variance(self._fitted)
        return self._residuals * np.sqrt(self.model.case_weights[:, None] / variance)

    @property
    def _dispersion(self) -> Floats:
        return (self._pearson**2).sum(axis=0) / self._df_left

    @cached_property
    def _direction_root(self) -> Floats:
        self._refuse_average("standard errors of its directions")
        return self._posterior.direction_root()

    def _slopes(self, origin: int) -> Floats:
        """Responses × columns of a ``linear()`` term × the slope, then a root of its covariance."""
        columns = list(self.model.data.design.fixed[origin].columns)
        width = 1 + self._direction_root.shape[1]
        slopes = np.zeros((len(self.fit.yb), len(columns), width))
        for m in np.flatnonzero(np.equal(self.fit.origins, origin)).tolist():
            term = self.fit.terms[m]
            rise = term.curve.derivative(term.curve.x[0]) * term.direction[columns]
            slopes[..., 0] += np.outer(self._betas[:, m], rise)
            slopes[..., 1:] += self._posterior.slope_root(m)[:, columns]
        return slopes

    def _tests(self, estimates: pd.DataFrame, alpha: float = 0.05) -> pd.DataFrame:
        """The estimates `coef` and their errors `se`, with t tests and intervals."""
        from scipy.special import stdtr

        coef, se = estimates["coef"], estimates["se"].where(estimates["se"] > 0)
        t, margin = coef / se, self._quantile(alpha) * se
        pvalue = 2 * stdtr(self._df_tests, -t.abs())
        return estimates.assign(
            se=se, statistic=t, pvalue=pvalue, lower=coef - margin, upper=coef + margin
        )

    def _root(self, m: int) -> Floats:
        return np.split(self._direction_root, self.nterms)[m]

    def _deviances(self, mean: Floats) -> Floats:
        return self.model.case_weights * deviances(self._family, self.model.plan.rows, mean)

    @cached_property
    def _seen(self) -> Floats:
        return extent(self.fit, self.model.sample.x)

    def _band(self, m: int, projections: Floats) -> Floats:
        fitted, weights = self._projections[m - 1], self.model.case_weights
        error = self._posterior.curve_error(m - 1, projections, fitted, weights)
        return self._quantile(0.05) * error

    def _quantile(self, alpha: float) -> float:
        """The multiple of a standard error that is half of an interval."""
        from scipy.special import stdtrit

        return float(-stdtrit(self._df_tests, checks.significance("alpha", alpha) / 2))

    @property
    def _df_tests(self) -> float:
        """Clusters, and not their rows, are the independent evidence."""
        clusters = self.model.group_count - 1 if self.model.cov_type == "cluster" else np.inf
        return max(min(self._df_left, clusters), 1.0)
