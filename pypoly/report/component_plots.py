"""Plots of polynomial component analysis."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pypoly._core import checks
from pypoly._core.moments import standardised
from pypoly._core.types import Floats
from pypoly.report.grid import dots, panels, shown_rows

_MOST_PANELS = 36
_MOST_COMPONENTS = 6
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Drawing(NamedTuple):
    """A fit, as the plots see it."""

    scores: Floats
    y: Floats  # with NaN where a cell is missing
    surface: Callable[[Floats], Floats]
    names: Sequence[str]


def plot_scores(scores: Floats, ax: Any) -> Figure:
    """A histogram of one component, or a scatter plot of each pair of the first six."""
    p = min(scores.shape[1], _MOST_COMPONENTS)
    if p == 1:
        figure, (axes,) = panels(1, ax)
        axes.hist(scores[:, 0], bins=min(60, math.isqrt(len(scores)) + 5), edgecolor="white")
        axes.set(xlabel="x1", ylabel="rows")
        return figure
    pairs = [(a, b) for b in range(p) for a in range(b)]
    figure, all_axes = panels(len(pairs), ax)
    for axes, (a, b) in zip(all_axes, pairs, strict=True):
        dots(axes, scores[:, a], scores[:, b])
        axes.set(xlabel=f"x{a + 1}", ylabel=f"x{b + 1}")
    return figure


def plot_variables(
    fit: Drawing, errors: Callable[[Floats], Floats] | None, variables: Any, ax: Any
) -> Figure:
    """Each chosen variable against the scores, with its fitted surface, or its curve and band."""
    columns, grid, curves = (
        _chosen(fit.names, variables),
        _grid(fit.scores),
        fit.scores.shape[1] == 1,
    )
    fitted = fit.surface(grid)
    margins = 1.96 * errors(grid) if curves and errors is not None else None
    figure, all_axes = panels(len(columns), ax)
    for axes, column in zip(all_axes, columns, strict=True):
        seen = np.flatnonzero(~np.isnan(fit.y[:, column]))
        rows = seen[shown_rows(len(seen))]
        draw = _draw_curve if curves else _draw_surface
        draw(axes, fit.scores[rows], fit.y[rows, column], grid, fitted[:, column])
        if margins is not None:
            low, high = (fitted[:, column] + sign * margins[:, column] for sign in (-1, 1))
            limits = axes.get_ylim()  # a band that flares at the ends must not flatten the data
            axes.fill_between(grid[:, 0], low, high, color="C3", alpha=0.2, linewidth=0)
            axes.set_ylim(limits)
        axes.set_title(fit.names[column], **_LITERAL)
    return figure


def plot_biplot(fit: Drawing, variables: Any, ax: Any) -> Figure:
    """The rows in a plane, and an arrow for each variable: its correlations with the two axes."""
    columns, (figure, (axes,)) = _chosen(fit.names, variables), panels(1, ax)
    filled = np.where(np.isnan(fit.y), fit.surface(fit.scores), fit.y)
    z, spread = standardised(filled)
    if fit.scores.shape[1] > 1:
        points = standardised(fit.scores[:, :2])[0]
        axes.set(xlabel="x1", ylabel="x2")
    else:
        plane = np.linalg.svd(z, full_matrices=False)[2][:2].T
        plane *= np.where(fit.scores[:, 0] @ z @ plane < 0, -1, 1)
        points = z @ plane
        curve = (fit.surface(_grid(fit.scores)) - filled.mean(axis=0)) / np.where(spread, spread, 1)
        axes.plot(*(curve @ plane).T, color="C3")
        axes.set(xlabel="first principal axis", ylabel="second principal axis")
    dots(axes, points[:, 0], points[:, 1])
    arrows = z.T @ standardised(points)[0] / len(z) * np.quantile(np.hypot(*points.T), 0.95)
    for column in columns:
        tip = arrows[column, 0], arrows[column, 1]
        axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": "C0"})
        sides: dict[str, Any] = {"ha": "left" if tip[0] > 0 else "right", "va": "center"}
        axes.text(
            tip[0], tip[1], f" {fit.names[column]} ", color="C0", size="small", **sides, **_LITERAL
        )
    axes.update_datalim(1.25 * arrows[columns])
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    return figure


def _draw_curve(axes: Axes, scores: Floats, values: Floats, grid: Floats, fitted: Floats) -> None:
    dots(axes, scores[:, 0], values)
    axes.plot(grid[:, 0], fitted, color="C3")
    axes.set_xlabel("x1")


def _draw_surface(axes: Axes, scores: Floats, values: Floats, grid: Floats, fitted: Floats) -> None:
    """The points and the surface share one colour scale, so a misfit stands out."""
    side = math.isqrt(len(grid))
    first, second, heights = (part.reshape(side, side) for part in (grid[:, 0], grid[:, 1], fitted))
    norm = Normalize(values.min(), values.max())
    if values.min() < values.max():
        levels = np.unique(np.linspace(values.min(), values.max(), 13))
        axes.contourf(first, second, heights, levels, norm=norm, extend="both", alpha=0.75)
    points = axes.scatter(
        scores[:, 0], scores[:, 1], c=values, norm=norm, s=22, edgecolors="white", linewidths=0.6
    )
    axes.figure.colorbar(points, ax=axes)
    axes.set(xlabel="x1", ylabel="x2")


def _grid(scores: Floats) -> Floats:
    """Even points over the first one or two components, with the others at their medians."""
    drawn = scores[:, :2]
    margin = 0.04 * np.ptp(drawn, axis=0) * (drawn.shape[1] - 1)
    count = 200 if drawn.shape[1] == 1 else 60
    ticks = np.linspace(drawn.min(axis=0) - margin, drawn.max(axis=0) + margin, count)
    mesh = np.column_stack([part.ravel() for part in np.meshgrid(*ticks.T)])
    return np.hstack([mesh, np.tile(np.median(scores, axis=0)[2:], (len(mesh), 1))])


def _chosen(names: Sequence[str], variables: Any) -> list[int]:
    if variables is None:
        return list(range(min(len(names), _MOST_PANELS)))
    asked = [variables] if isinstance(variables, str) or not np.iterable(variables) else variables
    columns = [names.index(checks.choice("a variable", name, names)) for name in asked]
    checks.integer("the number of variables", len(columns), 1, _MOST_PANELS)
    return columns
