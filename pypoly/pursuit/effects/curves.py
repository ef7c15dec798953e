"""The average response along one variable or two, with pointwise and simultaneous limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats
from pypoly.data import as_numbers
from pypoly.data.labels import number_label
from pypoly.errors import ArgumentError
from pypoly.pursuit.averages import Estimates
from pypoly.pursuit.effects.errors import estimator_of
from pypoly.pursuit.effects.variables import Population, Variable
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.inference.prediction import open_scale
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.terms import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 2500
_POINTS = {1: 40, 2: 15}  # along each number of a curve, and of a surface
_FEW = 10  # values, which are all shown however rare they are
_DRAWS = 10_000  # that find the simultaneous limits


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """What ``effect`` returns: the mean response, were every row given the same value.

    Attributes
    ----------
    frame : DataFrame
        The variables' values; ``mean`` and ``mean_se``; the pointwise limits ``mean_ci_lower`` and
        ``mean_ci_upper``; ``simultaneous_lower`` and ``simultaneous_upper``, which hold at all the
        values at once; and ``fitted``, the average of ``predict``, which ``mean`` corrects for
        shrinkage. Several responses follow each other, named in ``response``.
    variables : tuple of str
        The names of the first columns.
    alpha : float
        One minus the level.
    """

    frame: pd.DataFrame
    variables: tuple[str, ...]
    alpha: float
    _labels: list[str]
    _seen: dict[str, Any]

    def plot(self, ax: Any = None) -> Figure:
        """Draw the effect, with a panel for each response.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            Where to draw, by default in a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.report.effects import plot_effect

        return plot_effect(self.frame, self._seen, self._labels, self.alpha, ax)

    def __repr__(self) -> str:
        return repr(self.frame)


def effect(
    model: PPRModel,
    fit: Fit,
    variable: str | Sequence[str],
    other: str | None = None,
    *,
    values: Any = None,
    alpha: float = 0.05,
    refits: Sequence[Fit] = (),
) -> Effect:
    """The effect of one variable or two, at `values`: a grid, or a pair of grids."""
    rows, alpha = Population(model), checks.significance("alpha", alpha)
    asked = list(variable) if isinstance(variable, list | tuple) else [variable]
    variables = [rows.find(name) for name in asked + ([] if other is None else [other])]
    if not 1 <= len(set(variables)) == len(variables) <= 2:
        raise ArgumentError("an effect is of one variable, or of two different ones")
    grids = _grids(variables, values)
    settings = ([rows.setting(dict(zip(variables, at, strict=True)))] for at in product(*grids))
    with one_blas_thread():
        estimates = estimator_of(model, fit, rows, refits)(variables, settings)
        table = _limits(estimates, model.family, alpha)
    if np.isnan(estimates.fitted).any():
        raise ArgumentError("the formula has no value at some of these values")
    responses, names = model.response_names, [each.name for each in variables]
    points = pd.MultiIndex.from_product([responses, *grids]).to_frame(index=False)
    points = points.set_axis(["response", *names], axis=1)
    order = [*range(1, len(names) + 1), *([0] if len(responses) > 1 else [])]
    frame = pd.concat([points.iloc[:, order], table], axis=1)
    titles = responses if len(responses) > 1 else [model.response_title]
    labels = [f"{'probability of' if model.family.categorical else 'mean'} {y}" for y in titles]
    seen = {each.name: each.values for each in variables}
    return Effect(frame, tuple(names), alpha, labels, seen)


def _grids(variables: list[Variable], values: Any) -> list[Any]:
    given = [values] if len(variables) == 1 else [None, None] if values is None else values
    if not isinstance(given, list | tuple) or len(given) != len(variables):
        raise checks.invalid("values", "a pair of grids, either of which may be None", values)
    points = _POINTS[len(variables)]
    grids = [_grid(each, asked, points) for each, asked in zip(variables, given, strict=True)]
    if not 0 < (count := np.prod([len(grid) for grid in grids])) <= MOST_POINTS:
        raise ArgumentError(f"an effect has from 1 to {MOST_POINTS:,} points, not {count:,}")
    return grids


def _grid(variable: Variable, asked: Any, points: int) -> Any:
    """By default a factor's levels, a number's few values, or its range but for 1% at each end."""
    if variable.is_factor:
        levels = variable.values.categories
        if asked is None:
            return levels
        each = asked if pd.api.types.is_list_like(asked) else [asked]
        places = levels.get_indexer(pd.Index([_level_name(level) for level in each]))
        if (places < 0).any():
            raise checks.invalid("values", f"levels of {variable.name!r}", asked)
        return levels[places]
    if asked is not None:
        grid = np.ravel(as_numbers(asked, "values"))
        if not np.isfinite(grid).all():
            raise checks.invalid("values", "finite numbers", asked)
        return grid
    known = np.sort(variable.known)
    distinct, inner = (
        np.unique(known),
        np.unique(known[(cut := len(known) // 100) : len(known) - cut]),
    )
    if len(distinct) > _FEW and len(inner) > 1:
        distinct = inner
    return distinct if len(distinct) <= points else np.linspace(distinct[0], distinct[-1], points)


def _level_name(level: Any) -> str:
    """As R writes it."""
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    return number_label(level) if isinstance(level, float) else str(level)


def _limits(estimates: Estimates, family: Family, alpha: float) -> pd.DataFrame:
    """The limits are symmetric on a scale on which the mean has no bounds."""
    from scipy.special import ndtr, stdtrit

    fitted, correction, error, df, correlation = estimates
    scale, mean = open_scale(family), _corrected(fitted, correction, family)
    centre, spread = scale.link(mean), error / scale.slope(scale.link(fitted))
    near = -stdtrit(df, alpha / 2)
    far = np.maximum(-stdtrit(df, ndtr([-_largest(each, alpha) for each in correlation])), near)
    columns = {"mean": mean, "mean_se": spread * scale.slope(centre)}
    for name, multiple in [("mean_ci", near), ("simultaneous", far)]:
        columns[f"{name}_lower"] = scale.mean(centre - multiple * spread)
        columns[f"{name}_upper"] = scale.mean(centre + multiple * spread)
    columns["fitted"] = fitted
    return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()})


def _corrected(fitted: Floats, correction: Floats, family: Family) -> Floats:
    """The sum, with a step towards a bound damped so that it never gets there."""
    if not family.bounded:
        return fitted + correction
    room = np.where(correction < 0, fitted, 1 - fitted if family.categorical else 1e15 * fitted)
    mean = fitted - np.sign(correction) * room * np.expm1(
        -np.minimum(np.abs(correction) / room, 20)
    )
    return mean / mean.sum(axis=1, keepdims=True) if mean.shape[1] > 1 else mean


def _largest(correlation: Floats, alpha: float) -> float:
    """The size that the largest of some standard normal errors exceeds with chance `alpha`."""
    from scipy.special import ndtri

    if alpha * _DRAWS < 50:  # too rare to simulate
        return -ndtri(alpha / 2 / len(correlation))
    values, vectors = np.linalg.eigh(correlation)
    kept = values > 1e-4
    vectors = vectors[:, kept]
    vectors *= np.where(
        np.cos(np.arange(len(vectors))) @ vectors < 0, -1, 1
    )  # their signs are arbitrary
    root = (vectors * np.sqrt(values[kept])).T[::-1]
    draws = np.random.default_rng(0).standard_normal((len(root), _DRAWS)).T @ root
    return float(np.quantile(np.abs(draws).max(axis=1), 1 - alpha))
