"""What the plots of a fit show."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.errors import UnavailableError
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint.results import JointStatistics
from pypoly.pursuit.model import PPRModel
from pypoly.report import grid, pursuit_plots

Panel = Callable[[Any], None]

_MOST_BINS = 12
_LEAST_BIN = 10  # rows
_LEAST_LABELS = 25  # in a bin: one says less than a measurement does
_MOST_COPIES = 5000
_TAIL = 1e-9  # the least probability that a quantile residual shows


def plot(results: FittedModel, which: str | Sequence[str] | None, ax: Any) -> Any:
    """See `PPRResults.plot`."""
    if which is None:
        which = "ridge" if results.nterms and not results.model.options.average else "residuals"
    asked = list(which) if isinstance(which, list | tuple) and which else [which]
    names = [checks.choice("which", name, [*_KINDS, "all"], abbreviated=True) for name in asked]
    if "all" in names:
        panels = _all(results)
    else:
        panels = [panel for name in names for panel in _KINDS[name](results)]
    columns = (
        results.nterms
        if results.nterms in (2, 3, 4) and len(panels) <= 3 * results.nterms
        else None
    )
    figure, axes = grid.panels(len(panels), ax, columns)
    for panel, each in zip(panels, axes, strict=True):
        panel(each)
    return figure


def _all(results: FittedModel) -> list[Panel]:
    panels = []
    for name, kind in _KINDS.items():
        if name != "calibration" or results._family.name != "gaussian":  # as residuals show it
            with contextlib.suppress(UnavailableError):
                panels += kind(results)
    return panels


def _terms(results: FittedModel) -> range:
    results._refuse_average("terms to draw")
    if not results.nterms:
        raise UnavailableError("the model has no terms to draw")
    return range(results.nterms)


def _is_of_one_predictor(results: FittedModel, m: int) -> bool:
    return results._kinds[m] != "ridge" and np.count_nonzero(results.fit.terms[m].direction) == 1


def _ridges(results: FittedModel) -> list[Panel]:
    return [partial(_ridge, results, m) for m in _terms(results)]


def _ridge(results: FittedModel, m: int, ax: Any) -> None:
    """Ridges alone are drawn as R draws them. Among other terms, their sizes must compare."""
    model, term, beta = results.model, results.fit.terms[m], results._betas[:, m]
    curve, rows = term.curve, model.case_weights > 0
    title, along, height = f"term {m + 1}", "projection", "ridge function"
    sign = size = 1.0
    if _is_of_one_predictor(results, m):
        along, sign = model.exog_names[np.abs(term.direction).argmax()], term.direction.sum()
    if len(beta) == 1 and set(results._kinds) == {"ridge"}:
        title += f" (beta = {beta[0]:.3g})"
    elif len(beta) == 1:
        size, link = beta[0], results._family.link_name
        height = "contribution" + ("" if link == "identity" else f" ({link})")
    projection, points = results._projections[m, rows], None
    # The residuals in the curve's units: their regression on the term's coefficients.
    weighted = beta * model.response_weights
    if results._family.has_units and (squares := weighted @ beta):
        points = size * (curve(projection) + results._residuals[rows] @ weighted / squares)
    at, band = np.linspace(curve.x[0], curve.x[-1], 200), None
    if (margin := results._band(m + 1, at)) is not None:
        band = sign * at, size * (curve(at) - margin), size * (curve(at) + margin)
    line = sign * curve.x, size * curve.y
    pursuit_plots.curve(ax, (title, along, height), line, band, sign * projection, points)


def _directions(results: FittedModel) -> list[Panel]:
    shown = [m for m in _terms(results) if not _is_of_one_predictor(results, m)]
    if not shown:
        raise UnavailableError("each term is of one predictor, so none has a direction")
    return [partial(_direction, results, m) for m in shown]


def _direction(results: FittedModel, m: int, ax: Any) -> None:
    table, margins = results._standard.loc[f"term {m + 1}"], None
    if isinstance(results, JointStatistics):
        table = table[table.any(axis=1)]
        margins = results._quantile(0.05) * table["se"]
    title = f"direction of term {m + 1}"
    pursuit_plots.direction(ax, title, results._DIRECTION_UNITS, table["coef"], margins)


def _goodness(results: FittedModel) -> list[Panel]:
    results._refuse_average("sizes to compare")
    quantity = "gof" if results._family.name == "gaussian" else "deviance"
    return [partial(pursuit_plots.by_size, values=results.gofn, quantity=quantity)]


def _residuals(results: FittedModel) -> list[Panel]:
    rows = _observations(results.model)
    values, quantity = results._residuals[rows], "residual"
    if isinstance(results, JointStatistics) and not results._family.has_units:
        values, quantity = _quantile_residuals(results, rows), "quantile residual"
    return [
        partial(pursuit_plots.residuals, title=name, fitted=fitted, values=own, quantity=quantity)
        for name, fitted, own in zip(
            results.model.response_names, results._fitted[rows].T, values.T, strict=True
        )
    ]


def _observations(model: PPRModel) -> Ints:
    """The rows that have weight; in proportion to it, if it counts their copies."""
    rows = np.flatnonzero(model.case_weights)
    if model.copies is None:
        return rows
    ends = np.cumsum(model.copies)
    count = int(min(ends[-1], _MOST_COPIES))
    return rows[np.searchsorted(ends, (np.arange(count) + 0.5) * (ends[-1] / count))]


def _quantile_residuals(results: JointStatistics, rows: Ints) -> Floats:
    """Residuals that are standard normal if the family is right; random within a count's step."""
    model, family = results.model, results._family
    y, w, mean = model.responses[rows], model.case_weights[rows], results._fitted[rows]
    if family.categorical:
        w = np.ones_like(w) if model.has_labels else np.maximum(np.rint(w), 1)
        y = np.rint(y * w[:, None])
    law = family.distribution(mean, w, float(results._dispersion[0]) if family.scaled else 1.0)
    below = law.cdf(y)
    if not family.scaled:
        below -= law.pmf(np.floor(y)) * np.random.default_rng(0).random(y.shape)
    return ndtri(np.clip(below, _TAIL, 1 - _TAIL))


def _calibration(results: FittedModel) -> list[Panel]:
    return [partial(_calibrate, results, k) for k in range(len(results.fit.yb))]


def _calibrate(results: FittedModel, k: int, ax: Any) -> None:
    """Bins of equally many observations, by fitted value. Ties stay together."""
    model, used = results.model, results.model.case_weights > 0
    mean, y, w = results._fitted[used, k], model.responses[used, k], model.case_weights[used]
    copies = np.ones(len(y)) if model.copies is None else model.copies
    least = _LEAST_LABELS if model.has_labels else _LEAST_BIN
    count, order = np.clip(copies.sum() // least, 2, _MOST_BINS), np.argsort(mean)
    below = np.r_[0, np.cumsum(copies[order])][np.searchsorted(mean[order], mean)]
    bins = np.unique(below * count // copies.sum(), return_inverse=True)[1]
    shares = w / w.max() / np.bincount(bins, w / w.max())[bins]
    # A bin in which every label is the same would seem to have no noise.
    noise = mean * (1 - mean) if model.has_labels else (y - mean) ** 2
    parts = mean, y, shares * noise / copies
    fitted, observed, variance = np.array([np.bincount(bins, shares * v) for v in parts], float)
    margin = ndtri(0.975) * np.sqrt(variance)
    pursuit_plots.calibration(ax, model.response_names[k], fitted, observed, margin)


_KINDS: dict[str, Callable[[FittedModel], list[Panel]]] = {
    "ridge": _ridges,
    "directions": _directions,
    "gof": _goodness,
    "residuals": _residuals,
    "calibration": _calibration,
}
