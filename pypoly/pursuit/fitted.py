"""A model with its fit, read as R and statsmodels name things."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.moments import weighted_mean
from pypoly._core.types import Floats
from pypoly.data import ModelData, NewRows
from pypoly.errors import UnavailableError
from pypoly.pursuit.directions import Geometry
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.terms import Curve, Fit


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """The part of the results that needs no further fit: the fields and the predictions."""

    model: PPRModel
    fit: Fit

    _DIRECTION_UNITS = "per standard deviation"  # of `_standard`

    def __post_init__(self) -> None:
        p, q = len(self.model.exog_names), self.model.responses.shape[1]
        if self.fit.yb.shape != (q,) or any(t.direction.shape != (p,) for t in self.fit.terms):
            raise ValueError("the terms do not match the data")

    @property
    def nterms(self) -> int:
        """The number of terms in the model."""
        return len(self.fit.terms)

    @property
    def max_terms(self) -> int:
        """The most terms that the search was allowed."""
        options = self.model.options
        return options.max_terms or max(options.nterms or 0, *self.fit.gofn)

    @property
    def alpha(self) -> Any:
        """The directions, of unit length, as predictors × terms."""
        return self._labelled(self._directions.T, self.model.exog_names, self._term_names)

    @property
    def beta(self) -> Any:
        """The coefficient of each ridge function; responses × terms for several responses."""
        if len(self.fit.yb) == 1:
            return self._labelled(self._betas[0], self._term_names, name="beta")
        return self._labelled(self._betas, self.model.response_names, self._term_names)

    @property
    def gof(self) -> float:
        """R's goodness of fit. It can differ from `ssr`, which is always that of the residuals."""
        return self.fit.gofn[self.nterms]

    @property
    def gofn(self) -> pd.Series:
        """The goodness of fit of each size of model that was fitted, by number of terms."""
        return pd.Series(self.fit.gofn, name="gofn").rename_axis("nterms")

    @property
    def edf(self) -> Any:
        """Each ridge function's equivalent degrees of freedom; 0 for the super smoother."""
        edf = np.array([term.edf for term in self.fit.terms], float)
        return self._labelled(edf, self._term_names, name="edf")

    @property
    def yb(self) -> Any:
        """The weighted mean of the response, or of each."""
        return self._per_response(self.fit.yb.copy(), "yb")

    @property
    def ys(self) -> float:
        """The overall scale of the responses: their weighted standard deviation."""
        return self.fit.ys

    @property
    def params(self) -> pd.Series:
        """The entries of `alpha`, indexed by term and predictor."""
        labels = [self._term_names, self.model.exog_names]
        index = pd.MultiIndex.from_product(labels, names=["term", "predictor"])
        return pd.Series(self._directions.ravel(), index, name="params")

    @property
    def fittedvalues(self) -> Any:
        """The response's mean at the training rows."""
        return self.model.by_response(self._fitted.copy())

    @property
    def resid(self) -> Any:
        """The response less the fitted values."""
        return self.model.by_response(self._residuals)

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted; those of weight 0 do not count."""
        return int(np.count_nonzero(self.model.case_weights))

    @property
    def ssr(self) -> float:
        """The sum of squared residuals, weighted by `weights` and `ww`."""
        return self._mean_square(self._residuals) * float(self.model.case_weights.sum())

    @property
    def rsquared(self) -> float:
        """The share of the responses' weighted variance that the model explains."""
        y, weights = self.model.responses, self.model.case_weights
        total = self._mean_square(y - weighted_mean(y, weights))
        return 1 - self._mean_square(self._residuals) / total if total else 0.0

    @property
    def smod(self) -> Floats:
        """R's ``smod``: the sizes, `yb`, `ys`, and for each term alpha, b, f and t.

        b is ``beta / ys``; t are the projections of the training rows, and f the curve there.
        """
        terms, t = self.fit.terms, self._projections
        sizes = [len(terms), len(self.model.exog_names), len(self.fit.yb), t.shape[1], len(terms)]
        b = [term.coefficients for term in terms]
        f = [term.curve(own) for term, own in zip(terms, t, strict=True)]
        return np.concatenate([sizes, self.fit.yb, [self.ys], *self._directions, *b, *f, *t])

    @property
    def bse(self) -> pd.Series:
        """Standard errors of `params`, which only ``method="joint"`` can give."""
        self._refuse_inference()

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals for `params`, which only ``method="joint"`` can give."""
        self._refuse_inference()

    def cov_params(self) -> pd.DataFrame:
        """Covariance of `params`, which only ``method="joint"`` can give."""
        self._refuse_inference()

    def get_prediction(
        self,
        new: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Any:
        """Predictions with intervals, which only ``method="joint"`` can give."""
        self._refuse_inference()

    def ridge(self, m: int) -> Curve:
        """Return a term's ridge function.

        Parameters
        ----------
        m : int
            The term, counted from 1 as in the columns of `alpha`.

        Returns
        -------
        Curve
            A callable of the projection, with its points in ``x`` and ``y`` and a ``derivative``.
        """
        return self.fit.terms[checks.integer("m", m, 1, self.nterms) - 1].curve

    def predict(
        self,
        new: Any = None,
        type: str = "response",
        *,
        offset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Any:
        """Predict, with the training data's transforms and factor levels.

        Parameters
        ----------
        new : DataFrame, mapping or array-like, optional
            The rows, by default the training rows. Named columns are matched by name.
        type : {"response", "link", "terms"}, default "response"
            The response's mean; the linear predictor, with any offset; or what each term adds to
            `yb` in it. The binomial mean is the probability of the second level, and the
            multinomial has a column for each level.
        offset : array-like or str, optional
            The new rows' offset, if the fit's was given as an array.
        context : mapping, optional
            Variables and functions that replace those of the fit.

        Returns
        -------
        Series, DataFrame or ndarray
            One row for each of `new`; NaN where a predictor is missing. With several responses,
            "terms" has a column for each response and term.
        """
        type = self._checked_type(type)
        rows = self.model.rows(new, context, False if type == "terms" else offset)
        if type == "terms":
            return self._as_terms(self.fit.contributions(rows.x), rows)
        if type == "response":
            return self.model.by_response(self.fit.mean(rows.x, rows.offset), rows)
        offset = 0.0 if rows.offset is None else rows.offset[:, None]
        return self.model.by_response(self.fit.predict(rows.x) + offset, rows)

    def __repr__(self) -> str:
        gofn = self.gofn.rename(lambda size: f"{size} terms").to_frame().T
        table = gofn.to_string(index=False, float_format="{:#.7g}".format)
        return f"Call:\n{self.model}\n\nGoodness of fit:\n{table}"

    @cached_property
    def _fitted(self) -> Floats:
        return self.fit.mean(self.model.exog, self.model.offset)

    @cached_property
    def _projections(self) -> Floats:
        return self.fit.projections(self.model.exog)

    @property
    def _residuals(self) -> Floats:
        return self.model.responses - self._fitted

    @property
    def _family(self) -> Family:
        """The family, with any estimates of its own parameters."""
        return self.model.family

    @property
    def _kinds(self) -> tuple[str, ...]:
        """For each term, "linear", "curve" or "ridge"."""
        return ("ridge",) * self.nterms

    @property
    def _searched_size(self) -> int | None:
        """The ``nterms`` that refits this model's terms; None if only a search can."""
        return max(self.nterms, 1)

    @property
    def _term_names(self) -> list[str]:
        return [f"term {m + 1}" for m in range(self.nterms)]

    @property
    def _directions(self) -> Floats:
        """`alpha` as terms × predictors."""
        return np.reshape([t.direction for t in self.fit.terms], (-1, len(self.model.exog_names)))

    @property
    def _betas(self) -> Floats:
        """`beta` as responses × terms."""
        coefficients = np.reshape([t.coefficients for t in self.fit.terms], (-1, len(self.fit.yb)))
        return self.ys * coefficients.T

    @cached_property
    def _standard(self) -> pd.DataFrame:
        """`params` in standard units, as ``coef``, and their errors ``se``, which may be 0."""
        geometry = Geometry(self.model.sample.x)
        table = np.empty((self.nterms, len(geometry.spread), 2))
        for m, term in enumerate(self.fit.terms):
            table[m].T[:] = geometry.standard(term.direction, self._root(m))
        return pd.DataFrame(table.reshape(-1, 2), self.params.index, ["coef", "se"])

    @staticmethod
    def _checked_type(type: Any) -> str:
        return checks.choice("type", type, ("response", "link", "terms"), abbreviated=True)

    def _mean_square(self, residuals: Floats) -> float:
        squares = (residuals * residuals) @ self.model.response_weights
        return float(weighted_mean(squares, self.model.case_weights))

    def _as_terms(self, contributions: Floats, rows: ModelData | NewRows) -> Any:
        terms = self.model.tabulate(contributions, self._term_names, rows)
        return terms if rows.labelled else terms.to_numpy(copy=True)

    def _labelled(self, values: Floats, *labels: list[str], name: str | None = None) -> Any:
        """A field under its labels, unless the data were bare arrays."""
        if not (self.model.data.labelled or self.model.data.design.named):
            return values
        if values.ndim == 1:
            return pd.Series(values, *labels, name=name)
        return pd.DataFrame(values, *labels)

    def _per_response(self, values: Floats, name: str) -> Any:
        if len(values) == 1:
            return float(values[0])
        return self._labelled(values, self.model.response_names, name=name)

    def _root(self, m: int) -> Floats | None:
        """A root of the covariance of the direction of ``fit.terms[m]``, if there is one."""
        return None

    def _band(self, m: int, projections: Floats) -> Floats | None:
        """The half-width of a 95% band around ``ridge(m)``, if the method has one."""
        return None

    def _refuse_average(self, what: str) -> None:
        if self.model.options.average:
            raise UnavailableError(
                f"an averaged model has no {what}: its terms have no meaning one by one. It has "
                "anova(), effects and get_prediction(); update(average=None) gives a single fit"
            )

    def _refuse_inference(self) -> NoReturn:
        raise UnavailableError(
            "a stagewise fit has no valid standard errors: use bootstrap() for intervals, "
            'cross_validate() for its prediction error, or method="joint"'
        )
