"""A fitted polynomial component model."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats, Ints
from pypoly.components import resampling
from pypoly.components.basis import basis_of
from pypoly.components.inference import Inference
from pypoly.components.intake import check_filled, counted
from pypoly.components.latent import LatentModel
from pypoly.components.least_squares.projection import project
from pypoly.components.least_squares.regression import surface, unit_coef
from pypoly.components.least_squares.unique import precision_weights
from pypoly.components.likelihood.posterior import TAIL_DF
from pypoly.components.likelihood.prediction import expected_cells, score_moments
from pypoly.components.paper.patterns import Pattern, exponents
from pypoly.components.tables import LabelledCoef, sums_of_squares
from pypoly.data import ModelData, array_design
from pypoly.errors import DataError, UnavailableError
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

    With ``scale=True``, loadings, `intercepts`, `uniquenesses`, `loss` and `rsquared` describe the
    standardised variables. Fitted values, residuals and `llf` are always in the data's units.

    Attributes
    ----------
    scores : ndarray or DataFrame of shape (n, p)
        X, with columns of length 1. X′X = I, unless the rotation is oblique or the pattern allows
        a likelihood fit no linear change of scores.
    loadings : ndarray or DataFrame of shape (m, R)
        B for those scores, with a column for each monomial.
    intercepts : ndarray or Series of shape (m,)
        Zeros if the model has none.
    std_scores, std_loadings : ndarray or DataFrame
        The same for components of variance 1. By likelihood the scores are posterior means, which
        vary less than the components do.
    scores_se, bse : ndarray or DataFrame
        The standard errors of `std_scores` and `std_loadings`; only by likelihood.
    component_corr : ndarray or DataFrame of shape (p, p)
        The components' correlations: the identity, unless the rotation is oblique.
    uniquenesses : ndarray or Series of shape (m,)
        The variances of the unique parts, on n − 1 rows; only with ``unique=True``.
    loss : float
        The weighted sum of squared residuals; by least squares with unique factors,
        SSQ(Y − P(X)B′ − UD). No ridge penalty is in it.
    llf, bic : float
        The log-likelihood and Schwarz's criterion; only by likelihood.
    heavy_tails : bool
        Whether a curved likelihood fit found Student t noise to suit the rows better than normal.
    fittedvalues, resid : ndarray or DataFrame of shape (n, m)
        The surface at the scores, and the rest, which is NaN where a cell is missing.
    rsquared : float
        The polynomial part's share of the total sum of squares, centred if there is an intercept.
    nobs : int
        The number of rows used.
    converged : bool
        Whether the solution is a local optimum.
    degenerate : bool
        By least squares: whether a row has a leverage of 1, or the surface strays far from the
        data between rows. By likelihood: whether it merely passes through a few distinct rows.
    pattern : Pattern
    method : str
    rotation : str or None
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
    rotation: str | None
    latent: LatentModel | None  # None by least squares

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
            and (self.latent is None or np.array_equal(self.latent.powers, self._powers))
            and (self.latent is None or len(self.latent.noise) == m)
        ):
            raise DataError("the parts of this polynomial component model do not fit together")
        for values in arrays:
            values.flags.writeable = False

    def __repr__(self) -> str:
        return (
            f"Polynomial components by {self.method.replace('_', ' ')}: {self.pattern}\n"
            f"{self.nobs:,} rows, {len(self.center):,} variables; "
            f"loss {self.loss:.7g}, R-squared {self.rsquared:.4f}"
        )

    @property
    def method(self) -> str:
        return "least_squares" if self.latent is None else "likelihood"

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
    def std_scores(self) -> Any:
        return self.data.wrap(self.standard_scores @ self._to_std, self._estimates.components)

    @property
    def std_loadings(self) -> Any:
        return self._estimates.by_monomial(self._std_coef)

    @property
    def scores_se(self) -> Any:
        errors = self._inference("scores_se").score_errors
        return self.data.wrap(errors.copy(), self._estimates.components)

    @property
    def bse(self) -> Any:
        return self._estimates.by_monomial(self._inference("bse").errors)

    @property
    def component_corr(self) -> Any:
        root = self._scores if self.latent is None else self.latent.turn
        names = self._estimates.components
        return pd.DataFrame(root.T @ root, names, names) if self.data.labelled else root.T @ root

    @property
    def llf(self) -> float:
        return self._inference("llf").llf

    @property
    def bic(self) -> float:
        inference = self._inference("bic")
        return inference.latent.n_parameters * math.log(self._count) - 2 * inference.llf

    @property
    def heavy_tails(self) -> bool:
        return self.latent is not None and self.latent.heavy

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
        total, left, _ = sums_of_squares(*self._analysed(), self._intercept, counted(self.data))
        return float(1 - left.sum() / total.sum())

    def transform(self, new: Any, context: Any = None) -> Any:
        """Score new rows, on the scale of `scores`.

        By likelihood a row gets its posterior mean, given the cells that it has. By least squares
        it gets the nearest point of the surface, with distance weighted by any unique factors'
        inverse variances.

        Parameters
        ----------
        new : array-like, DataFrame or mapping
            Rows like the training data. A row with no observed cell gets NaN, and by least
            squares so does one with any missing.
        context : mapping, optional
            Values or functions that the formula names.

        Returns
        -------
        ndarray or DataFrame of shape (rows, p)
        """
        rows, latent = self.data.design.replay(new, context), self.latent
        seen = ~np.isnan(rows.x)
        x = np.full((len(rows.x), self.pattern.n_components), np.nan)
        projected = seen.all(axis=1) & (latent is None or latent.exact)
        integrated = seen.any(axis=1) & ~projected
        with one_blas_thread():
            if projected.any():
                x[projected] = self._project(rows.x[projected])
            if latent is not None and integrated.any():
                means = score_moments(latent.surface, latent.cells(rows.x[integrated]))[0]
                x[integrated] = means @ latent.to_scores
        return rows.wrap(x / math.sqrt(self.nobs), self._estimates.components)

    def impute(self, new: Any = None, context: Any = None) -> Any:
        """Fill each missing cell with its expected value, given the rest of its row.

        Parameters
        ----------
        new : array-like, DataFrame or mapping, optional
            Rows like the training data, each with a cell observed. By default, the fitted rows.
        context : mapping, optional
            Values or functions that the formula names.

        Returns
        -------
        ndarray or DataFrame of shape (rows, m)
            The model's variables, with the observed cells as they were.
        """
        inference = self._inference("impute")
        rows = self.data if new is None else self.data.design.replay(new, context)
        latent, filled, seen = inference.latent, rows.x.copy(), ~np.isnan(rows.x)
        check_filled(seen, range(len(seen)) if rows.index is None else rows.index)
        holed = ~seen.all(axis=1)
        with one_blas_thread():
            means = expected_cells(
                latent.surface, latent.cells(filled[holed]), inference.task.cells
            )
        filled[holed] = np.where(seen[holed], filled[holed], latent.origin + latent.units * means)
        return rows.wrap(filled, self.data.design.x_names)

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
        rows = array_design(tuple(self._estimates.components), (), False).replay(scores)
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = self._surface(rows.x)
        if not np.isfinite(fitted[~np.isnan(rows.x).any(axis=1)]).all():
            raise DataError("the scores are so large that the fitted values overflow")
        return rows.wrap(fitted, self.data.design.x_names)

    def cross_validate(
        self,
        patterns: Any,
        *,
        folds: int = 5,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> resampling.PatternChoice:
        """Compare patterns by how well they predict cells that they have not seen.

        Each pattern is fitted, with this fit's options, to all but a fold of the rows. Each cell of
        that fold is then predicted from the other cells of its row.

        Parameters
        ----------
        patterns : sequence of Pattern or str
        folds : int, default 5
        seed : int, default 0
            Seeds the split into folds.
        n_jobs, progress
            As in `polypca`.

        Returns
        -------
        PatternChoice
            With ``table`` and ``best``.
        """
        task = self._inference("cross_validate").task
        return resampling.cross_validate(task, self.ridge, patterns, folds, seed, n_jobs, progress)

    def bootstrap(
        self,
        n_boot: int = 200,
        *,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> resampling.LoadingsBootstrap:
        """Refit to resampled rows, for errors of `std_loadings` that do not lean on the model.

        Each refit begins at the fit, so they show how this solution varies, and not any other.

        Parameters
        ----------
        n_boot : int, default 200
        seed : int, default 0
        n_jobs, progress
            As in `polypca`.

        Returns
        -------
        LoadingsBootstrap
            With ``params``, ``bse`` and ``conf_int()``.
        """
        draws = self._inference("bootstrap").refits(n_boot, seed, n_jobs, progress)
        levels = [self.data.design.x_names, self.pattern.names]
        columns = pd.MultiIndex.from_product(levels, names=["variable", "monomial"])
        loadings = draws[:, int(self._intercept) :].transpose(0, 2, 1).reshape(len(draws), -1)
        errors = self._estimates.by_monomial(draws.std(axis=0, ddof=1))
        return resampling.LoadingsBootstrap(pd.DataFrame(loadings, columns=columns), errors)

    def summary(self) -> "Summary":
        """Tabulate the loadings and the fit of each variable, beside the linear model's.

        By likelihood the two are compared on held-out cells, which takes five refits of each.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            It prints as text, and has ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.report import components

        facts = {
            "Loss": self.loss,
            "Rows dropped": self.data.n_dropped,
            "Standardised": bool((self.scale != 1).any() or self.center.any()),
            "Rotation": self.rotation or "none",
            "Ridge": f"{self.ridge:g}",
            "Converged": self.converged,
        }
        title, estimates = "Polynomial Component Analysis", self._estimates
        if self.latent is None:
            facts = {"Method": "least squares", **facts, "Degenerate": self.degenerate}
            return estimates.summary(title, *self._analysed(), facts)
        inference = self._inference("summary")
        total, left, _ = sums_of_squares(*self._analysed(), self._intercept, counted(self.data))
        tabulated = components.LatentReport(
            estimates.tabulated._replace(coef=self._std_coef),
            inference.errors if inference.has_errors else None,
            np.asarray(self.component_corr) if self.rotation == "oblimin" else None,
            total,
            left,
            None
            if (held_out := inference.against_linear) is None
            else components.HeldOut(*held_out),
        )
        facts = {
            "Method": "likelihood",
            "Noise": f"Student t({TAIL_DF:g})" if self.heavy_tails else "normal",
            "Log-likelihood": self.llf,
            "BIC": self.bic,
            "Missing cells": int(np.isnan(self.data.x).sum()),
            **facts,
        }
        return components.summarise_latent(title, tabulated, facts)

    def plot(self, kind: str = "variables", variables: Any = None, *, ax: Any = None) -> "Figure":
        """Draw each variable with its fitted curve or surface, the scores, or a biplot.

        Parameters
        ----------
        kind : {"variables", "scores", "biplot"}, default "variables"
            A likelihood fit's curves have pointwise 95% bands. A surface is drawn as contours over
            the first two components, any others being held at their medians. The biplot has the
            first two components; for one, it has the curve in the data's principal plane.
        variables : sequence of str, optional
            The variables to draw, up to 36. The default is the first 36.
        ax : Axes or array of Axes, optional
            Where to draw: one for each panel.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.report import component_plots as plots

        if checks.choice("kind", kind, ["variables", "scores", "biplot"]) == "scores":
            if variables is not None:
                raise checks.invalid("variables", "left out with kind='scores'", variables)
            return plots.plot_scores(self._scores, ax)
        drawn = plots.Drawing(self._scores, self.data.x, self._surface, self.data.design.x_names)
        if kind == "biplot":
            return plots.plot_biplot(drawn, variables, ax)
        banded = self.latent is not None and self._inference("plot").has_errors
        return plots.plot_variables(drawn, self._surface_errors if banded else None, variables, ax)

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
    def _estimates(self) -> LabelledCoef:
        coef = unit_coef(self.standard_coef, self._powers, self.nobs)
        names, labelled = pd.Index(self.data.design.x_names), self.data.labelled
        return LabelledCoef(
            self.pattern, self._powers, coef, self.unique_sizes, self.nobs, names, labelled
        )

    @property
    def _count(self) -> float:
        """The number of rows, by their weights."""
        weights = counted(self.data)
        return self.nobs if weights is None else float(weights.sum())

    @property
    def _to_std(self) -> Floats:
        """From `standard_scores` to `std_scores`, whose variance is on n − 1 rows, as R's are."""
        mapping: np.ndarray = np.eye(self.pattern.n_components)
        if self.latent is not None:
            mapping = np.linalg.solve(self.latent.to_scores, self.latent.turn)
        return mapping * math.sqrt(1 - 1 / self._count)

    @property
    def _std_coef(self) -> Floats:
        return basis_of(self._powers).rewritten(self.standard_coef, self._to_std)

    def _inference(self, wanted: str) -> Inference:
        if self._likelihood is None:
            raise UnavailableError(
                f'a least-squares fit has no {wanted}; fit with method="likelihood"'
            )
        return self._likelihood

    @cached_property
    def _likelihood(self) -> Inference | None:
        if self.latent is None:
            return None
        means = self.standard_scores @ np.linalg.inv(self.latent.to_scores)
        return Inference(self.latent, self.data, means, self.scale, self.ridge, self.rotation)

    def _surface_errors(self, scores: Floats) -> Floats:
        std_scores = scores * math.sqrt(self.nobs) @ self._to_std
        return self.scale * self._inference("plot").surface_errors(std_scores)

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
        if self.latent is not None:
            weights = self.scale / self.latent.units
        elif self.unique_sizes is not None:
            lengths = np.linalg.norm(self._analysed()[0] - origin, axis=0)
            weights = precision_weights(self.unique_sizes, lengths)
        weights /= np.abs(coef * weights).max()
        with np.errstate(over="ignore"):
            y = ((data - self.center) / self.scale - origin) * weights
        if np.abs(y).max(initial=0.0) > 1e100:
            raise DataError("the new data are too far from the training data to be scored")
        return project(y, coef * weights, self._powers, self.standard_scores, _TRIES, 1e-8)
