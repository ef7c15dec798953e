"""Pictures of a projection pursuit regression."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.errors import UnavailableError

if TYPE_CHECKING:
    from pypoly.pursuit.resampling.cross_validation import CrossValidation
    from pypoly.pursuit.results import PPRResults

_MOST_DOTS = 5000
_MOST_BARS = 25


def plot(results: PPRResults, which: str | Sequence[str]) -> Figure:
    """See `PPRResults.plot`."""
    terms = range(1, results.nterms + 1)
    kinds: dict[str, list[Callable[[PPRResults, Axes], None]]] = {
        "ridge": [partial(_ridge, m=m) for m in terms],
        "directions": [partial(_direction, m=m) for m in terms],
        "gof": [_goodness],
        "residuals": [partial(_residuals, k=k) for k in range(len(results.fit.yb))],
    }
    asked = list(which) if isinstance(which, list | tuple) and which else [which]
    names = [checks.choice("which", name, [*kinds, "all"], abbreviated=True) for name in asked]
    panels = [panel for name in (kinds if "all" in names else names) for panel in kinds[name]]
    if not panels:
        raise UnavailableError("the model has no terms to draw")
    figure, axes = _grid(len(panels), results.nterms if results.nterms in (2, 4) else 3)
    for panel, ax in zip(panels, axes, strict=True):
        panel(results, ax)
    return figure


def plot_cross_validation(validation: CrossValidation) -> Figure:
    """See `CrossValidation.plot`."""
    table = validation.table
    figure, (ax,) = _grid(1, 1)
    ax.errorbar(table.index, table["mse"], table["se"], marker="o", capsize=3)
    ax.plot(validation.best, table["mse"].min(), "o", color="C3", zorder=3, label="least error")
    ax.set(xlabel="number of terms", ylabel="held-out mean squared error", xticks=table.index)
    ax.legend(frameon=False)
    return figure


def _grid(panels: int, columns: int) -> tuple[Figure, list[Axes]]:
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    figure = plt.figure(figsize=(4.2 * columns, 3.3 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def _ridge(results: PPRResults, ax: Axes, m: int) -> None:
    model, curve, rows = results.model, results.ridge(m), _shown_rows(results)
    projection = results.fit.projections(model.exog[rows])[m - 1]
    # The residuals in the curve's units: their regression on the term's coefficients.
    beta = results.ys * results.fit.terms[m - 1].coefficients
    weighted = beta * (model.options.ww or 1.0)
    if size := weighted @ beta:
        _dots(ax, projection, curve(projection) + results._residuals[rows] @ weighted / size)
    x, y = curve.x, curve.y
    ax.plot(x, y, color="C0", linewidth=2)
    grid = np.linspace(x[0], x[-1], 200)
    if (band := results._band(m, grid)) is not None:
        ax.fill_between(grid, curve(grid) - band, curve(grid) + band, color="C0", alpha=0.25, lw=0)
    title = f"term {m}" + (f" (beta = {beta[0]:.3g})" if len(beta) == 1 else "")
    ax.set(title=title, xlabel="projection", ylabel="ridge function")


def _direction(results: PPRResults, ax: Axes, m: int) -> None:
    entries = results.alpha.iloc[:, m - 1]
    shown = entries.iloc[np.sort(np.argsort(-np.abs(entries.to_numpy()))[:_MOST_BARS])]
    ax.barh(range(len(shown)), shown)
    ax.set_yticks(range(len(shown)), shown.index, parse_math=False)
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.invert_yaxis()
    largest = f", {len(shown)} largest entries" if len(shown) < len(entries) else ""
    ax.set(title=f"direction of term {m}{largest}", xlabel="alpha")


def _goodness(results: PPRResults, ax: Axes) -> None:
    gofn = results.gofn
    ax.plot(gofn.index, gofn, marker="o")
    ax.set(title="goodness of fit", xlabel="number of terms", ylabel="gof", xticks=gofn.index)


def _residuals(results: PPRResults, ax: Axes, k: int) -> None:
    rows, names = _shown_rows(results), results.model.endog_names
    _dots(ax, results._fitted[rows, k], results._residuals[rows, k])
    ax.axhline(0, color="C0")
    ax.set_title(names if isinstance(names, str) else names[k], parse_math=False)
    ax.set(xlabel="fitted value", ylabel="residual")


def _shown_rows(results: PPRResults) -> Any:
    """The fitted rows, or a fixed sample of them if they are too many to tell apart."""
    rows = np.flatnonzero(results.model.case_weights)
    if len(rows) <= _MOST_DOTS:
        return rows
    return np.random.default_rng(0).choice(rows, _MOST_DOTS, replace=False)


def _dots(ax: Axes, x: Floats, y: Floats) -> None:
    ax.scatter(x, y, s=14 if len(x) < 1000 else 4, color="0.45", alpha=0.6, linewidths=0)
