"""The table of marginal effects, and pictures of the response along one variable or two."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pypoly.report.summary import Summary

_FEW = 4  # a number with no more values is drawn like a factor
_MOST_LABELS = 30
_MOST_LEGEND = 10


def margins_summary(frame: pd.DataFrame, facts: Mapping[str, Any], alpha: float) -> Summary:
    """See `MarginalEffects.summary`."""
    from pypoly.report.summary import Summary

    headers = ["dy/dx", "std err", "t", "P>|t|", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    forms = ["#.4g", "#.3g", ".2f", ".3f", "#.3g", "#.3g"]
    table = pd.DataFrame(
        {
            header: frame[name].map(f"{{:{form}}}".format, na_action="ignore")
            for name, header, form in zip(frame, headers, forms, strict=True)
        }
    )
    tables = {"Marginal effects": table}
    if table.index.nlevels > 1:
        tables = {f"Marginal effects on {name}": table.loc[name] for name in table.index.unique(0)}
    note = "The change in the mean for one unit of a number, or from a factor's first level."
    return Summary("Projection Pursuit Marginal Effects", facts, tables, [note])


def plot_effect(
    frame: pd.DataFrame,
    seen: Mapping[str, Any],
    labels: Sequence[str],
    alpha: float,
    ax: Any,
) -> Figure:
    """See `Effect.plot`. `seen` has the variables' data, and `labels` names each response."""
    from pypoly.report.grid import panels

    figure, axes = panels(len(labels), ax)
    size, level = len(frame) // len(labels), f"{100 * (1 - alpha):g}%"
    for k, (label, panel) in enumerate(zip(labels, axes, strict=True)):
        rows = frame.iloc[k * size : (k + 1) * size]
        grids = [rows.iloc[:, j] for j in range(len(seen))]
        table = rows.iloc[:, -7:]  # by position, since a variable may be called "mean"
        grids.sort(key=_is_discrete)
        if len(grids) == 1:
            _along(panel, grids[0], table, level)
        elif _is_discrete(grids[1]):
            _by_level(panel, grids[0], grids[1], table)
        else:
            _surface(panel, grids, table["mean"], seen, label)
            continue
        _label_axis(panel, grids[0], seen[str(grids[0].name)])
        panel.set_ylabel(label, parse_math=False)
        if k == 0 and 0 < len(panel.get_legend_handles_labels()[0]) <= _MOST_LEGEND:
            legend = panel.legend(frameon=False, fontsize="small")
            for text in legend.get_texts():
                text.set_parse_math(False)
    return figure


def _is_discrete(grid: pd.Series) -> bool:
    return grid.dtype.kind != "f" or grid.nunique() <= _FEW


def _places(grid: pd.Series) -> np.ndarray:
    return pd.factorize(grid)[0] if _is_discrete(grid) else grid.to_numpy()


def _along(ax: Axes, grid: pd.Series, table: pd.DataFrame, level: str) -> None:
    order = np.argsort(_places(grid))
    x, table, discrete = _places(grid)[order], table.iloc[order], _is_discrete(grid)
    for kind, name, weight in [("simultaneous", "simultaneous", 1), ("mean_ci", "pointwise", 2)]:
        limits = table[f"{kind}_lower"], table[f"{kind}_upper"]
        if limits[0].isna().all():
            continue
        if discrete:
            ax.vlines(x, *limits, color="C0", alpha=0.5, lw=weight**2, label=f"{level} {name}")
        else:
            ax.fill_between(x, *limits, color="C0", alpha=weight / 8, lw=0, label=f"{level} {name}")
    ax.plot(x, table["mean"], "o" if discrete else "-", color="C0", lw=2)
    typical = np.quantile(table["mean_ci_upper"] - table["mean"], 0.8)
    if (top := table["mean"].max() + 3 * typical) < table["simultaneous_upper"].max():
        bottom = max(table["simultaneous_lower"].min(), table["mean"].min() - 3 * typical)
        ax.set_ylim(
            bottom - (top - bottom) / 20, top
        )  # a band's flared end must not hide the curve
    if (abs(table["mean"] - table["fitted"]) > table["mean_se"] / 100).any():
        ax.plot(x, table["fitted"], "x" if discrete else "--", color="0.25", lw=1, label="fitted")


def _by_level(ax: Axes, grid: pd.Series, levels: pd.Series, table: pd.DataFrame) -> None:
    """A curve for each level, with its pointwise limits."""
    (codes, names), places = pd.factorize(levels), _places(grid)
    for code, name in enumerate(names):
        rows = np.flatnonzero(codes == code)
        rows = rows[np.argsort(places[rows])]
        x, part, colour = places[rows], table.iloc[rows], f"C{code % 10}"
        limits, discrete = (part["mean_ci_lower"], part["mean_ci_upper"]), _is_discrete(grid)
        if discrete:
            x = x + 0.5 * ((code + 0.5) / len(names) - 0.5)
            ax.vlines(x, *limits, color=colour)
        else:
            ax.fill_between(x, *limits, color=colour, alpha=0.2, lw=0)
        label = f"{levels.name} = {_text(name)}"
        ax.plot(x, part["mean"], "o" if discrete else "-", color=colour, label=label)


def _surface(
    ax: Axes, grids: list[pd.Series], mean: pd.Series, seen: Mapping[str, Any], label: str
) -> None:
    """Contours, under the rows: where there are none, the surface is a guess."""
    from pypoly.report.grid import shown_rows

    heights = mean.groupby([grids[1], grids[0]]).first().unstack()
    filled = ax.contourf(heights.columns, heights.index, heights, levels=12)
    ax.figure.colorbar(filled, ax=ax).set_label(label, parse_math=False)
    x, y = (seen[str(grid.name)] for grid in grids)
    rows = shown_rows(len(x))
    ax.plot(x[rows], y[rows], ".", color="white", ms=3, alpha=0.7, mew=0)
    ax.set(xlim=heights.columns[[0, -1]], ylim=heights.index[[0, -1]])
    ax.set_xlabel(str(grids[0].name), parse_math=False)
    ax.set_ylabel(str(grids[1].name), parse_math=False)


def _label_axis(ax: Axes, grid: pd.Series, values: Any) -> None:
    """Name the levels, or mark the rows along the bottom."""
    from pypoly.report.grid import shown_rows

    ax.set_xlabel(str(grid.name), parse_math=False)
    if _is_discrete(grid):
        names = [_text(name) for name in pd.unique(grid)]
        step = -(-len(names) // _MOST_LABELS)
        turned = 90 * (sum(map(len, names)) + len(names) > 40)
        ax.set_xticks(range(0, len(names), step), names[::step], parse_math=False, rotation=turned)
        ax.set_xlim(-0.5, len(names) - 0.5)
    else:
        marks = values[shown_rows(len(values))]
        marks = marks[(marks >= grid.min()) & (marks <= grid.max())]
        place = ax.get_xaxis_transform()
        ax.vlines(marks, 0, 0.025, transform=place, color="0.3", lw=0.5, alpha=0.5)


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
