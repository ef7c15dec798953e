"""What `ppr` returns: a fitted model, and all that can be done with it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pypoly.errors import warn
from pypoly.io import container
from pypoly.io.schema import record
from pypoly.pursuit.diagnostics import warn_about, warn_about_columns
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.joint.results import JointStatistics
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.resampling.bootstrap import Bootstrap, bootstrap
from pypoly.pursuit.resampling.cross_validation import CrossValidation, cross_validate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
            the joint method a sequence may hold 0, and None for its own search.
        folds : int, array-like or splitter, default 5
            The number of random folds, a fold label for each training row, or a scikit-learn
            splitter. Random folds share out each class evenly; under ``cov_type="HAC"`` they are
            runs of adjacent rows.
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

        The intervals show how the fit varies, and not the bias of a curve that is too stiff.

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

    def summary(self) -> Summary:
        """Summarise the fit.

        Returns
        -------
        Summary
            A statsmodels summary with ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        from pypoly.pursuit.summary import summarise

        return summarise(self)

    def plot(self, which: str | Sequence[str] | None = None, *, ax: Any = None) -> Figure:
        """Draw the fit.

        Parameters
        ----------
        which : str or sequence of str, optional
            Any of "ridge" (each ridge function over its partial residuals; the default),
            "directions" (in standard units), "gof" (by number of terms) and "residuals" (against
            fitted values); or "all". An averaged model has only "residuals".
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


@record("joint-results")
@dataclass(frozen=True, eq=False, repr=False)
class JointResults(JointStatistics, PPRResults):
    """What ``ppr(..., method="joint")`` returns: all of `PPRResults`, and inference.

    Standard errors allow for uneven noise and for the bias of smoothing, and take the number of
    terms as known. An averaged model has none, and raises `UnavailableError` for them.
    """

    fit: JointFit


def fit_model(model: PPRModel) -> PPRResults:
    """Fit a model whose arguments have been checked."""
    options, plan = model.options, model.plan
    sample = plan.sample()
    fit = plan.fit(sample)
    if not isinstance(fit, JointFit):
        warn_about(sample, fit, options.nterms or 0, model.exog_names)
        return PPRResults(model, fit)
    if (sample.y == sample.y[0]).all() and sample.offset is None:
        warn("the response is constant, so the model has no terms")
    else:
        warn_about_columns(sample.x, model.exog_names)
    return JointResults(model, fit)
