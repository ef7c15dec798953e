"""Refits of a likelihood fit: cross-validation on held-out cells, and the bootstrap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import run_jobs
from pypoly._core.types import Floats, Ints
from pypoly.components.intake import check_size
from pypoly.components.latent import task_of
from pypoly.components.least_squares.search import Plan
from pypoly.components.likelihood import search
from pypoly.components.likelihood.ascent import polish
from pypoly.components.likelihood.linear import fit_linear
from pypoly.components.likelihood.posterior import Surface
from pypoly.components.likelihood.prediction import held_out_errors
from pypoly.components.likelihood.priors import SurfacePrior, SurfaceTask
from pypoly.components.paper.patterns import Pattern, as_pattern, exponents
from pypoly.errors import DataError

_WORTHWHILE = 0.005  # the least share of the error that a larger pattern must save
_MAX_BOOT = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class PatternChoice:
    """What ``cross_validate`` returns.

    Attributes
    ----------
    table : DataFrame
        By pattern: ``mse``, the mean squared error of held-out cells as a share of the variance,
        and ``se``, the standard error of its excess over the lowest.
    best : Pattern or str
        As it was given, the simplest pattern whose excess is within one standard error, or within
        0.5% of the lowest error.
    """

    table: pd.DataFrame
    best: Any
    _by_variable: Floats  # patterns × m: the mean squared errors in the model's units

    def __repr__(self) -> str:
        return f"{self.table}\n\nbest: {self.best}"


def cross_validate(
    task: SurfaceTask,
    ridge: float,
    patterns: Any,
    folds: Any,
    seed: Any,
    n_jobs: Any,
    progress: Any,
) -> PatternChoice:
    """Fit each pattern without a fold of the rows, and predict each of its cells from the rest."""
    given = [patterns] if isinstance(patterns, str | Pattern) else patterns
    if not (np.iterable(given) and (given := list(given))):
        raise checks.invalid(
            "patterns", "a list of patterns, such as ['x1', 'x1 + x1^2']", patterns
        )
    parsed, cells = [as_pattern(each) for each in given], task.cells.take(task.cells.weights > 0)
    powers = [exponents(each, each.n_components, 0 in task.basis.degrees) for each in parsed]
    n = len(cells.y)
    folds = checks.integer("folds", folds, 2, max(n, 2))
    fold_of = np.random.default_rng(checks.integer("seed", seed, 0)).permutation(n) % folds
    for fold in range(folds):
        if not cells.seen[fold_of != fold].any(axis=0).all():
            raise DataError("a variable has too few observed cells to be in every fold's fit")
    for each in powers:
        check_size(cells.y[fold_of != 0], each, task.unique, likelihood=True)

    def errors_of(job: tuple[Ints, int]) -> Floats:
        training, held = cells.take(fold_of != job[1]), cells.take(fold_of == job[1])
        optimum = search.fit(task_of(training, job[0], task.unique, ridge), Plan(progress=False))
        return held_out_errors(optimum.surface.floored(), held, training)

    jobs = [(each, fold) for each in powers for fold in range(folds)]
    results = run_jobs(errors_of, jobs, label="cross-validation", n_jobs=n_jobs, progress=progress)
    by_row, by_variable = np.empty((len(powers), n)), np.zeros((len(powers), cells.y.shape[1]))
    for number, errors in enumerate(results):
        pattern, rows = number // folds, fold_of == number % folds
        by_row[pattern, rows] = errors.sum(axis=1)
        by_variable[pattern] += cells.weights[rows] @ errors / (cells.weights @ cells.seen)
    table = _compared(by_row, cells.weights, cells.weights @ (cells.y**2).sum(axis=1), parsed)
    least = table["mse"].min()
    near = table["mse"] - least <= np.maximum(table["se"], _WORTHWHILE * least + 1e-9)
    best = min(np.flatnonzero(near), key=lambda k: (len(parsed[k]), parsed[k].n_components))
    return PatternChoice(table, given[best], by_variable)


def _compared(errors: Floats, weights: Floats, total: float, patterns: list[Pattern]) -> Any:
    """The table, from the rows' errors. Rows are paired, which takes out their own difficulty."""
    mse = errors @ weights / total
    excess = errors - errors[mse.argmin()]
    excess -= (excess @ weights / weights.sum())[:, None]
    se = np.sqrt(excess**2 @ weights**2) / total
    return pd.DataFrame({"mse": mse, "se": se}, pd.Index(map(str, patterns), name="pattern"))


@dataclass(frozen=True, eq=False, repr=False)
class LoadingsBootstrap:
    """What ``bootstrap`` returns.

    Attributes
    ----------
    params : DataFrame
        The `std_loadings` of each refit in a row, by variable and monomial, with the components'
        order and signs matched to the fit's.
    bse : ndarray or DataFrame of shape (m, R)
        Their standard deviations.
    """

    params: pd.DataFrame
    bse: Any

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Percentile intervals for `std_loadings`, by variable and monomial.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
        """
        tail = checks.significance("alpha", alpha) / 2
        return self.params.quantile([tail, 1 - tail]).T.set_axis(["lower", "upper"], axis=1)

    def __repr__(self) -> str:
        return f"<Bootstrap of the standardised loadings, {len(self.params):,} refits>"


def bootstrap(
    task: SurfaceTask,
    surface: Surface,
    prior: SurfacePrior,
    report: Callable[[Floats], Floats],
    n_boot: Any,
    seed: Any,
    n_jobs: Any,
    progress: Any,
) -> Sequence[Floats]:
    """What `report` makes of the coefficients of refits to resampled rows, begun at the fit."""
    n_boot, seed = checks.integer("n_boot", n_boot, 2, _MAX_BOOT), checks.integer("seed", seed, 0)
    weights = task.cells.weights
    copies = weights if (weights == weights.round()).all() else np.sign(weights)

    def refit(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        drawn = rng.multinomial(int(copies.sum()), copies / copies.sum())
        cells = task.cells.take(drawn > 0)
        counts = cells.weights * drawn[drawn > 0] / copies[drawn > 0]
        sample = replace(task, cells=cells._replace(weights=counts))
        if not sample.counts.all():
            raise DataError("a variable has too few observed cells to be in every resample")
        if task.basis.linear:
            return report(fit_linear(sample, surface.noise).surface.coef)
        return report(polish(sample, surface, prior, tolerance=1e-4, resize=False).surface.coef)

    return list(run_jobs(refit, range(n_boot), label="bootstrap", n_jobs=n_jobs, progress=progress))
