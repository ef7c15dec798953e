"""A fitted projection pursuit regression."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.errors import UnavailableError
from pypoly.io import container
from pypoly.io.schema import record
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.resampling.bootstrap import Bootstrap, bootstrap
from pypoly.pursuit.resampling.cross_validation import CrossValidation, cross_validate
from pypoly.pursuit.terms import Curve, Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pypoly.report.summary import Summary


@record("ppr-results")
@dataclass(frozen=True, eq=False, repr=False)
class PPRResults:
    """What `ppr` returns: R's fields under R's names, and statsmodels' for the rest.

    The model is ``yb + Σ beta[m] * ridge(m)(x @ alpha[m])``. Results for rows are pandas objects
    on the data's index if the data were pandas, and arrays otherwise.

    Attributes
    ----------
    model : PPRModel
        The data and options: ``exog``, ``endog``, ``exog_names``, ``endog_names``.
    """

    model: PPRModel
    fit: Fit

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
    def alpha(self) -> pd.DataFrame:
        """The directions, of unit length, as predictors × terms."""
        names = self.model.exog_names
        directions = np.reshape([term.direction for term in self.fit.terms], (-1, len(names)))
        return pd.DataFrame(directions.T, names, self._term_names)

    @property
    def beta(self) -> pd.Series | pd.DataFrame:
        """The coefficient of each ridge function; responses × terms for several responses."""
        coefficients = np.reshape([t.coefficients for t in self.fit.terms], (-1, len(self.fit.yb)))
        if len(self.fit.yb) == 1:
            return pd.Series(self.ys * coefficients[:, 0], self._term_names, name="beta")
        return pd.DataFrame(self.ys * coefficients.T, self.model.endog_names, self._term_names)

    @property
    def gof(self) -> float:
        """R's goodness of fit. It can differ from `ssr`, which is always that of the residuals."""
        return self.fit.gofn[self.nterms]

    @property
    def gofn(self) -> pd.Series:
        """The goodness of fit of each size of model that was fitted, by number of terms."""
        return pd.Series(self.fit.gofn, name="gofn").rename_axis("nterms")

    @property
    def edf(self) -> pd.Series:
        """Each ridge function's equivalent degrees of freedom; 0 for the super smoother."""
        return pd.Series([t.edf for t in self.fit.terms], self._term_names, float, "edf")

    @property
    def yb(self) -> float | pd.Series:
        """The weighted mean of the response, or of each."""
        if len(self.fit.yb) == 1:
            return float(self.fit.yb[0])
        return pd.Series(self.fit.yb, self.model.endog_names, name="yb", copy=True)

    @property
    def ys(self) -> float:
        """The overall scale of the responses: their weighted standard deviation."""
        return self.fit.ys

    @property
    def params(self) -> pd.Series:
        """The entries of `alpha`, indexed by term and predictor."""
        alpha = self.alpha
        index = pd.MultiIndex.from_product(
            [alpha.columns, alpha.index], names=["term", "predictor"]
        )
        return pd.Series(alpha.to_numpy().ravel("F"), index, name="params")

    @property
    def fittedvalues(self) -> Any:
        """The model at the training rows."""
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
        return self.model.mean_square(self._residuals) * float(self.model.case_weights.sum())

    @property
    def rsquared(self) -> float:
        """The share of the responses' weighted variance that the model explains."""
        y, weights = self.model.responses, self.model.relative_weights
        total = self.model.mean_square(y - np.average(y, axis=0, weights=weights))
        return 1 - self.model.mean_square(self._residuals) / total if self.nterms else 0.0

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

    def get_prediction(self, new: Any = None, *, context: Mapping[str, Any] | None = None) -> Any:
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
        self, new: Any = None, type: str = "response", *, context: Mapping[str, Any] | None = None
    ) -> Any:
        """Predict, with the training data's transforms and factor levels.

        Parameters
        ----------
        new : DataFrame, mapping or array-like, optional
            The rows, by default the training rows. Named columns are matched by name.
        type : {"response", "terms"}, default "response"
            The prediction, or what each term adds to `yb`.
        context : mapping, optional
            Variables and functions that replace those of the fit.

        Returns
        -------
        Series, DataFrame or ndarray
            One row for each of `new`; NaN where a predictor is missing. With several responses,
            "terms" has a column for each response and term.
        """
        rows = self.model.rows(new, context)
        if checks.choice("type", type, ("response", "terms"), abbreviated=True) == "response":
            return self.model.by_response(self.fit.predict(rows.x), rows)
        terms = self.model.tabulate(self.fit.contributions(rows.x), self._term_names, rows)
        return terms if rows.labelled else terms.to_numpy(copy=True)

    def update(self, formula: str | None = None, **changes: Any) -> PPRResults:
        """Fit again with some arguments changed, as R's ``update`` does.

        Parameters
        ----------
        formula : str, optional
            A new formula, in which ``.`` stands for the old one's side: ``". ~ . - shape"``.
        **changes
            Any arguments of `ppr`. Old ones that a new method or smoother does not use are
            dropped. A loaded or unpickled model needs ``data=`` again to change its formula.

        Returns
        -------
        PPRResults
            A new fit; this one is unchanged.
        """
        from pypoly.pursuit.api import fit_model

        return fit_model(self.model.changed(changes | ({"formula": formula} if formula else {})))

    def cross_validate(
        self,
        nterms: int | Sequence[int] | None = None,
        *,
        folds: Any = 5,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> CrossValidation:
        """Estimate the prediction error of each number of terms.

        Parameters
        ----------
        nterms : int or sequence of int, optional
            The sizes to try, or the largest; by default 1 to `max_terms`, and at least to 3.
        folds : int or array-like, default 5
            The number of random folds, or a fold label for each training row.
        seed : int, default 0
            The seed of the random folds.
        n_jobs : int, optional
            joblib workers; -1 means all cores. The result does not depend on it.
        progress : bool, optional
            Show a progress bar. By default, slow runs show one.

        Returns
        -------
        CrossValidation
            With ``table``, ``best`` and ``plot()``.
        """
        sizes = max(self.max_terms, 3) if nterms is None else nterms
        return cross_validate(self.model, sizes, folds, seed, n_jobs, progress)

    def bootstrap(
        self,
        n_boot: int = 200,
        *,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Bootstrap:
        """Refit to resampled rows, for intervals around directions and predictions.

        Parameters
        ----------
        n_boot : int, default 200
            The number of resamples.
        seed : int, default 0
            The seed of the resamples.
        n_jobs : int, optional
            joblib workers; -1 means all cores. The result does not depend on it.
        progress : bool, optional
            Show a progress bar. By default, slow runs show one.

        Returns
        -------
        Bootstrap
            With ``conf_int()`` for the directions and ``predict()`` for predictions.
        """
        return bootstrap(self, n_boot, seed, n_jobs, progress)

    def summary(self) -> Summary:
        """Summarise the fit.

        Returns
        -------
        Summary
            A statsmodels summary with ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.report import pursuit

        return pursuit.summarise(self)

    def plot(self, which: str | Sequence[str] = "ridge") -> Figure:
        """Draw the fit.

        Parameters
        ----------
        which : str or sequence of str, default "ridge"
            Any of "ridge" (each ridge function over its partial residuals), "directions", "gof"
            (by number of terms) and "residuals" (against fitted values); or "all".

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.report import pursuit_plots

        return pursuit_plots.plot(self, which)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the results, with their design matrix and response, for `pypoly.load`.

        Parameters
        ----------
        path : str or path-like
            The file. If writing fails, an existing one is left whole.
        """
        container.write(path, self)

    def __repr__(self) -> str:
        gofn = self.gofn.rename(lambda size: f"{size} terms").to_frame().T
        table = gofn.to_string(index=False, float_format="{:#.7g}".format)
        return f"Call:\n{self.model}\n\nGoodness of fit:\n{table}"

    @cached_property
    def _fitted(self) -> Floats:
        return self.fit.predict(self.model.exog)

    @property
    def _residuals(self) -> Floats:
        return self.model.responses - self._fitted

    @property
    def _term_names(self) -> list[str]:
        return [f"term {m + 1}" for m in range(self.nterms)]

    def _band(self, m: int, projections: Floats) -> Floats | None:
        """The half-width of a 95% band around ``ridge(m)``, if the method has one."""
        return None

    def _refuse_inference(self) -> NoReturn:
        raise UnavailableError(
            "a stagewise fit has no valid standard errors: use bootstrap() for intervals, "
            'cross_validate() for its prediction error, or method="joint"'
        )
