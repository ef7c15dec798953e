"""A fitted polynomial component model."""

import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares.projection import project
from pypoly.components.least_squares.regression import surface, unit_coef
from pypoly.components.least_squares.unique import precision_weights
from pypoly.components.linalg import sum_of_squares
from pypoly.components.paper.patterns import Pattern, exponents
from pypoly.components.tables import Estimates
from pypoly.errors import DataError
from pypoly.formula import Design, ModelData
from pypoly.io import container
from pypoly.io.schema import record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pypoly.report.summary import Summary

_TRIES = 8


@record("components.results")
@dataclass(frozen=True, eq=False, repr=False)
class PolyPCAResults:
    """What `polypca` returns. Tables are pandas objects if the data were.

    With ``scale=True``, `loadings`, `intercepts`, `uniquenesses`, `loss` and `rsquared` describe
    the standardised variables. Fitted values and residuals are always in the data's units.

    Attributes
    ----------
    scores : ndarray or DataFrame of shape (n, p)
        X, with X′X = I.
    loadings : ndarray or DataFrame of shape (m, R)
        B, with a column for each monomial.
    intercepts : ndarray or Series of shape (m,)
        Zeros if the model has none.
    uniquenesses : ndarray or Series of shape (m,)
        The variances of the unique parts, D² / (n − 1); only with ``unique=True``.
    loss : float
        SSQ(Y − P(X)B′), or SSQ(Y − P(X)B′ − UD) with unique factors. No ridge penalty is in it.
    fittedvalues, resid : ndarray or DataFrame of shape (n, m)
        The polynomial part of the data, and the rest, which includes any unique factors.
    rsquared : float
        The polynomial part's share of the total sum of squares, centred if there is an intercept.
    nobs : int
        The number of rows used.
    converged : bool
        Whether the solution is a local optimum.
    degenerate : bool
        Whether a row has a leverage of 1, or the surface strays far from the data between rows.
    pattern : Pattern
    ridge : float
    center, scale : ndarray of shape (m,)
        What ``scale=True`` subtracted and divided by; otherwise 0 and 1.
    """

    data: ModelData
    pattern: Pattern
    standard_scores: Floats  # X′X = nI, at which high powers keep their precision
    standard_coef: Floats  # terms × variables, for those scores
    center: Floats
    scale: Floats
    unique_sizes: Floats | None  # the diagonal of D
    loss: float
    ridge: float
    converged: bool
    degenerate: bool

    def __post_init__(self) -> None:
        (n, m), terms = self.data.x.shape, len(self.pattern)
        by_variable = [self.center, self.scale]
        by_variable += [] if self.unique_sizes is None else [self.unique_sizes]
        arrays = [self.standard_scores, self.standard_coef, *by_variable]
        if not (
            self.standard_scores.shape == (n, self.pattern.n_components)
            and self.standard_coef.shape in ((terms, m), (terms + 1, m))
            and all(values.shape == (m,) for values in by_variable)
            and all(values.dtype == float and np.isfinite(values).all() for values in arrays)
            and (self.scale > 0).all()
            and self.loss >= 0
        ):
            raise DataError("the parts of this polynomial component model do not fit together")
        for values in arrays:
            values.flags.writeable = False

    def __repr__(self) -> str:
        return (
            f"Polynomial components: {self.pattern}\n"
            f"{self.nobs:,} rows, {len(self.center):,} variables; "
            f"loss {self.loss:.7g}, R-squared {self.rsquared:.4f}"
        )

    @property
    def nobs(self) -> int:
        return len(self.standard_scores)

    @property
    def scores(self) -> Any:
        return self.data.wrap(self._scores, self._estimates.components)

    @property
    def loadings(self) -> Any:
        return self._estimates.loadings

    @property
    def intercepts(self) -> Any:
        return self._estimates.intercepts

    @property
    def uniquenesses(self) -> Any:
        return self._estimates.uniquenesses

    @property
    def fittedvalues(self) -> Any:
        return self.data.wrap(self._surface(self._scores), self.data.design.x_names)

    @property
    def resid(self) -> Any:
        return self.data.wrap(self.data.x - self._surface(self._scores), self.data.design.x_names)

    @property
    def rsquared(self) -> float:
        y, resid = self._analysed()
        y -= y.mean(axis=0) * self._intercept
        size = np.abs(y).max()
        return 1.0 - sum_of_squares(resid / size) / sum_of_squares(y / size)

    def transform(self, new: Any, context: Any = None) -> Any:
        """Score new rows: find the nearest point of the fitted surface for each.

        The training rows get their `scores` back, unless X′X = I restricts the pattern or there
        is a ridge. With unique factors, distance is weighted by their inverse variances.

        Parameters
        ----------
        new : array-like, DataFrame or mapping
            Rows like the training data. A row with a missing value gets NaN.
        context : mapping, optional
            Values or functions that the formula names.

        Returns
        -------
        ndarray or DataFrame of shape (rows, p)
        """
        rows = self.data.design.replay(new, context)
        complete = ~np.isnan(rows.x).any(axis=1)
        x = np.full((len(rows.x), self.pattern.n_components), np.nan)
        with one_blas_thread():
            x[complete] = self._project(rows.x[complete]) / math.sqrt(self.nobs)
        return rows.wrap(x, self._estimates.components)

    def inverse_transform(self, scores: Any) -> Any:
        """The points of the fitted surface at given scores, in the data's units.

        Parameters
        ----------
        scores : array-like of shape (rows, p)
            On the scale of `scores`. A row with a missing value gets NaN.

        Returns
        -------
        ndarray or DataFrame of shape (rows, m)
        """
        rows = Design(None, tuple(self._estimates.components), (), named=False).replay(scores)
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = self._surface(rows.x)
        if not np.isfinite(fitted[~np.isnan(rows.x).any(axis=1)]).all():
            raise DataError("the scores are so large that the fitted values overflow")
        return rows.wrap(fitted, self.data.design.x_names)

    def summary(self) -> "Summary":
        """Tabulate the loadings and the fit of each variable, beside linear PCA's.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            It prints as text, and has ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.report.components import summarise_fit

        facts = {
            "Loss": self.loss,
            "Rows dropped": self.data.n_dropped,
            "Standardised": bool((self.scale != 1).any() or self.center.any()),
            "Ridge": f"{self.ridge:g}",
            "Converged": self.converged,
            "Degenerate": self.degenerate,
        }
        title = "Polynomial Component Analysis"
        return summarise_fit(title, self._estimates, *self._analysed(), facts)

    def plot(self, kind: str = "variables", variables: Any = None) -> "Figure":
        """Draw each variable with its fitted curve or surface, or draw the scores.

        Parameters
        ----------
        kind : {"variables", "scores"}, default "variables"
            A surface is drawn as contours over the first two components, any others being held
            at their medians.
        variables : sequence of str, optional
            The variables to draw, up to 36. The default is the first 36.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.report import component_plots

        names = self.data.design.x_names
        if checks.choice("kind", kind, ["variables", "scores"]) == "scores":
            if variables is not None:
                raise checks.invalid("variables", "left out with kind='scores'", variables)
            return component_plots.plot_scores(self._scores)
        return component_plots.plot_variables(
            self._scores, self.data.x, self._surface, names, variables
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its data, to a file that `pypoly.load` reads. It has no pickle.

        Parameters
        ----------
        path : str or path
        """
        container.write(path, self)

    @property
    def _intercept(self) -> bool:
        return len(self.standard_coef) > len(self.pattern)

    @property
    def _powers(self) -> Ints:
        return exponents(self.pattern, self.pattern.n_components, self._intercept)

    @property
    def _scores(self) -> Floats:
        return self.standard_scores / math.sqrt(self.nobs)

    @property
    def _estimates(self) -> Estimates:
        coef = unit_coef(self.standard_coef, self._powers, self.nobs)
        names, labelled = pd.Index(self.data.design.x_names), self.data.labelled
        return Estimates(
            self.pattern, self._powers, coef, self.unique_sizes, self.nobs, names, labelled
        )

    def _surface(self, scores: Floats) -> Floats:
        fitted = surface(scores * math.sqrt(self.nobs), self.standard_coef, self._powers)
        return self.center + self.scale * fitted

    def _analysed(self) -> tuple[Floats, Floats]:
        """The data and the residuals, on the scale of the analysis."""
        y = (self.data.x - self.center) / self.scale
        return y, y - surface(self.standard_scores.copy(), self.standard_coef, self._powers)

    def _project(self, data: Floats) -> Floats:
        """Standard scores for complete rows, worked out where the surface has a size of 1."""
        coef = self.standard_coef.copy()
        origin = coef[0] * self._intercept
        coef[0] -= origin
        weights = np.ones_like(origin)
        if self.unique_sizes is not None:
            lengths = np.linalg.norm(self._analysed()[0] - origin, axis=0)
            weights = precision_weights(self.unique_sizes, lengths)
        weights /= np.abs(coef * weights).max()
        with np.errstate(over="ignore"):
            y = ((data - self.center) / self.scale - origin) * weights
        if np.abs(y).max(initial=0.0) > 1e100:
            raise DataError("the new data are too far from the training data to be scored")
        return project(y, coef * weights, self._powers, self.standard_scores, _TRIES, 1e-8)
