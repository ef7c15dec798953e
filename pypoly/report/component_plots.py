"""Plots of polynomial component analysis."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pypoly._core import checks
from pypoly._core.types import Floats

_MOST_PANELS = 36
_MOST_POINTS = 5000
_MOST_COMPONENTS = 6


def plot_scores(scores: Floats) -> Figure:
    """A histogram of one component, or a scatter plot of each pair of the first six."""
    p = min(scores.shape[1], _MOST_COMPONENTS)
    if p == 1:
        figure, (axes,) = _panels(1)
        axes.hist(scores[:, 0], bins=min(60, math.isqrt(len(scores)) + 5), edgecolor="white")
        axes.set(xlabel="x1", ylabel="rows")
        return figure
    pairs = [(a, b) for b in range(p) for a in range(b)]
    figure, panels = _panels(len(pairs))
    shown = scores[_shown_rows(len(scores))]
    for axes, (a, b) in zip(panels, pairs, strict=True):
        axes.scatter(shown[:, a], shown[:, b], s=14, alpha=0.7, linewidths=0)
        axes.set(xlabel=f"x{a + 1}", ylabel=f"x{b + 1}")
    return figure


def plot_variables(
    scores: Floats,
    y: Floats,
    surface: Callable[[Floats], Floats],
    names: Sequence[str],
    variables: Any,
) -> Figure:
    """Each of the chosen variables against the scores, with its fitted curve or surface."""
    columns = _chosen(names, variables)
    grid = _grid(scores)
    fitted, rows = surface(grid), _shown_rows(len(y))
    figure, panels = _panels(len(columns))
    draw = _draw_curve if scores.shape[1] == 1 else _draw_surface
    for axes, column in zip(panels, columns, strict=True):
        draw(axes, scores[rows], y[rows, column], grid, fitted[:, column])
        axes.set_title(names[column], parse_math=False, usetex=False)
    return figure


def _draw_curve(axes: Axes, scores: Floats, values: Floats, grid: Floats, fitted: Floats) -> None:
    axes.scatter(scores[:, 0], values, s=14, color="0.45", alpha=0.7, linewidths=0)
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


def _shown_rows(n: int) -> np.ndarray:
    """All the rows, or as many as can be told apart."""
    return np.sort(np.random.default_rng(0).permutation(n)[:_MOST_POINTS])


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    size = (5.0, 4.0) if count == 1 else (3.4 * columns, 2.8 * rows)
    figure = plt.figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
