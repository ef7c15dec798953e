"""What `ppr` returns: a fitted model, and all that can be done with it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from pypoly._core import checks
from pypoly.errors import ArgumentError, warn
from pypoly.io import container
from pypoly.io.schema import record
from pypoly.pursuit.diagnostics import warn_about, warn_about_columns
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.joint.results import JointStatistics
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.resampling.bootstrap import Bootstrap, bootstrap
from pypoly.pursuit.resampling.cross_validation import CrossValidation, cross_validate
from pypoly.pursuit.terms import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    # Like the reports, these load slowly, and so only when they are asked for.
    from pypoly.pursuit import effects
    from pypoly.report.summary import Summary


@record("ppr-results")
@dataclass(frozen=True, eq=False, repr=False)
class PPRResults(FittedModel):
    """What `ppr` returns: R's fields under R's names, and statsmodels' for the rest.

    The model is ``yb + Σ beta[m] * ridge(m)(x @ alpha[m])``. Results for rows are pandas objects
    on the data's index if the data were pandas, and arrays otherwise. `alpha`, `beta`, `edf` and
    `yb` are labelled, unless the data were arrays with no names.

    Attributes
    ----------
    model : PPRModel
        The data and options: ``exog``, ``endog``, ``exog_names``, ``endog_names``.
    """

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
        return fit_model(self.model.changed(changes | ({"formula": formula} if formula else {})))

    def cross_validate(
        self,
        nterms: int | Sequence[int] | None = None,
        *,
        folds: Any = 5,
        groups: Any = None,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> CrossValidation:
        """Estimate the prediction error of each number of terms.

        Parameters
        ----------
        nterms : int or sequence of int, optional
            The sizes to try, or the largest; by default 1 to `max_terms`, and at least to 3. For
            the joint method a sequence may hold 0, and None for its own search; they are tried by
            default if the fit's size was searched for.
        folds : int, array-like or splitter, default 5
            The number of random folds, a fold label for each training row, or a scikit-learn
            splitter or its splits. Random folds share out each class evenly; under
            ``cov_type="HAC"`` they are runs of adjacent rows. If the weights are frequencies, they
            are folds of the observations that those count.
        groups : array-like or str, optional
            Rows to hold out together; by default the fit's `groups`.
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
        return cross_validate(self, nterms, folds, groups, seed, n_jobs, progress)

    def bootstrap(
        self,
        n_boot: int = 200,
        *,
        groups: Any = None,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Bootstrap:
        """Refit to resampled rows, for intervals around directions and predictions.

        The intervals show how the fit varies, and not the bias of a curve that is too stiff. If
        the weights are frequencies, the observations that they count are drawn one by one.

        Parameters
        ----------
        n_boot : int, default 200
            The number of resamples.
        groups : array-like or str, optional
            Rows to draw together; by default the fit's `groups`, or under ``cov_type="HAC"`` runs
            of adjacent rows.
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
        return bootstrap(self, n_boot, groups, seed, n_jobs, progress)

    def anova(self, *, bootstrap: int | Bootstrap | None = None) -> pd.DataFrame:
        """Tell which variables matter.

        Parameters
        ----------
        bootstrap : int or Bootstrap, optional
            For a stagewise fit, the resamples behind the intervals: what `bootstrap` returned, or
            their number, by default 200; 0 for no intervals.

        Returns
        -------
        DataFrame
            For each variable of the formula, its share of the ``importance``. The joint method
            tests that it has no effect at all (``df``, ``statistic``, ``pvalue``), and the
            stagewise method gives ``importance_lower`` and ``importance_upper``.
        """
        from pypoly.pursuit import effects

        return effects.anova(self.model, self.fit, self._refits(bootstrap))

    def get_margeff(
        self, at: str = "overall", *, bootstrap: int | Bootstrap | None = None
    ) -> effects.MarginalEffects:
        """Estimate how the response's mean changes with each variable, in its own units.

        Parameters
        ----------
        at : {"overall", "mean", "median"}, default "overall"
            Average the slopes over the training rows, or take them at one typical row.
        bootstrap : int or Bootstrap, optional
            For a stagewise fit, the resamples behind the intervals: what `bootstrap` returned, or
            their number, by default 200; 0 for no intervals.

        Returns
        -------
        MarginalEffects
            With ``margeff``, ``margeff_se``, ``pvalues``, ``conf_int()`` and ``summary()``. A
            factor's levels are compared with its first.
        """
        from pypoly.pursuit import effects

        return effects.marginal_effects(self.model, self.fit, at, self._refits(bootstrap))

    def effect(
        self,
        variable: Any,
        other: str | None = None,
        *,
        values: Any = None,
        alpha: float = 0.05,
        bootstrap: int | Bootstrap | None = None,
    ) -> effects.Effect:
        """Trace the average response along a variable, with the others as in the training rows.

        Parameters
        ----------
        variable, other : str
            A variable of the formula; two give a surface.
        values : array-like, optional
            Where to set the variable, or a pair of arrays for two; by default across its range.
        alpha : float, default 0.05
            One minus the level of the pointwise and simultaneous bands.
        bootstrap : int or Bootstrap, optional
            For a stagewise fit, the resamples behind the intervals: what `bootstrap` returned, or
            their number, by default 200; 0 for no intervals.

        Returns
        -------
        Effect
            With ``frame`` and ``plot()``.
        """
        from pypoly.pursuit import effects

        refits = self._refits(bootstrap)
        return effects.effect(
            self.model, self.fit, variable, other, values=values, alpha=alpha, refits=refits
        )

    def summary(self) -> Summary:
        """Summarise the fit.

        Returns
        -------
        Summary
            A statsmodels summary with ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.pursuit import summary

        return summary.of_stagewise(self)

    def plot(self, which: str | Sequence[str] | None = None, *, ax: Any = None) -> Figure:
        """Draw the fit.

        Parameters
        ----------
        which : str or sequence of str, optional
            Any of "ridge" (each term's curve; the default), "directions" (in standard units),
            "gof" (by number of terms), "residuals" (against fitted values; quantile residuals
            unless the family is Gaussian) and "calibration" (observed against fitted means); or
            "all". An average, or a model with no terms, has only the last two.
        ax : Axes or array of Axes, optional
            Where to draw: one for each panel.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.pursuit.plots import plot

        return plot(self, which, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the results, with their design matrix and response, for `pypoly.load`.

        Parameters
        ----------
        path : str or path-like
            The file. If writing fails, an existing one is left whole.
        """
        container.write(path, self)

    def _refits(self, bootstrap: int | Bootstrap | None) -> tuple[Fit, ...]:
        if bootstrap is None:
            return self._usual_refits
        if not isinstance(bootstrap, Bootstrap):
            count = checks.integer("bootstrap", bootstrap, 0)
            return self.bootstrap(count).refits if count else ()
        if bootstrap.results is not self:
            raise ArgumentError("bootstrap comes from another fit")
        return bootstrap.refits

    @cached_property
    def _usual_refits(self) -> tuple[Fit, ...]:
        return self.bootstrap().refits


@record("joint-results")
@dataclass(frozen=True, eq=False, repr=False)
class JointResults(JointStatistics, PPRResults):
    """What ``ppr(..., method="joint")`` returns: all of `PPRResults`, and inference.

    The terms sum to the linear predictor, of which `yb` is the mean without the offset. `anova`,
    the effects and `get_prediction` hold for an averaged model too; what concerns single terms,
    such as `bse`, raises `UnavailableError` there.
    """

    fit: JointFit

    def anova(self, *, bootstrap: int | Bootstrap | None = None) -> pd.DataFrame:
        """Tell which variables matter: see `PPRResults.anova`. The tests are computed once."""
        self._refits(bootstrap)
        return self._anova.copy()

    def summary(self) -> Summary:
        """Summarise the fit: its family and size, the variables' tests, and then the terms.

        Returns
        -------
        Summary
            A statsmodels summary with ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.pursuit import summary

        untested = self.fit.posterior is None or self.model.is_constant
        return summary.of_joint(self, None if untested else self._anova)

    @cached_property
    def _anova(self) -> pd.DataFrame:
        return super().anova()

    def _refits(self, bootstrap: int | Bootstrap | None) -> tuple[Fit, ...]:
        if bootstrap is not None:
            raise ArgumentError("bootstrap is not used by method='joint', which has its own errors")
        return ()


def fit_model(model: PPRModel) -> PPRResults:
    """Fit a model whose arguments have been checked."""
    options, plan = model.options, model.plan
    sample = plan.sample()
    fit = plan.fit(sample)
    if not isinstance(fit, JointFit):
        warn_about(sample, fit, options.nterms or 0, model.exog_names)
        return PPRResults(model, fit)
    if model.is_constant:
        warn("the response is constant, so there is nothing to fit")
    else:
        warn_about_columns(sample.x, model.exog_names)
    return JointResults(model, fit)
