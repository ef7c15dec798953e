"""The panels of a projection pursuit regression's plots. Each draws plain values on one axes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pypoly._core.types import Floats
from pypoly.report.grid import dots, shown_rows

Points = tuple[Floats, Floats]

_MOST_BARS = 25
_ROOMY_BARS = 14  # more labels of the usual size would overlap


def curve(
    ax: Axes,
    labels: tuple[str, str, str],
    line: Points,
    band: tuple[Floats, Floats, Floats] | None,
    x: Floats,
    partial: Floats | None,
) -> None:
    """A curve in its band (x, lower and upper limits), over partial residuals at `x` or a rug."""
    if partial is not None:
        dots(ax, x, partial)
    else:
        x, foot = x[shown_rows(len(x))], ax.get_xaxis_transform()
        ax.vlines(x, 0, 0.03, color="0.3", alpha=0.4, linewidth=0.6, transform=foot)
    ax.plot(*line, color="C0", linewidth=2)
    if band is not None:
        ax.fill_between(*band, color="C0", alpha=0.25, lw=0)
    _label(ax, *labels)


def direction(
    ax: Axes, title: str, units: str, entries: pd.Series, margins: pd.Series | None
) -> None:
    """The largest entries of a direction as bars, with the half-widths of their intervals."""
    shown = np.sort(np.argsort(-np.abs(entries.to_numpy()), kind="stable")[:_MOST_BARS])
    errors = None if margins is None else margins.iloc[shown]
    ax.barh(range(len(shown)), entries.iloc[shown], xerr=errors, ecolor="0.2")
    ax.set_yticks(range(len(shown)), entries.index[shown], parse_math=False)
    if len(shown) > _ROOMY_BARS:
        ax.tick_params(axis="y", labelsize=6)
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.invert_yaxis()
    largest = f"\n{len(shown)} largest entries" if len(shown) < len(entries) else ""
    _label(ax, title + largest, f"weight, {units}", "")


def by_size(ax: Axes, values: pd.Series, quantity: str) -> None:
    """A measure of fit by number of terms."""
    ax.plot(values.index, values, marker="o")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _label(ax, "goodness of fit", "number of terms", quantity)


def held_out(ax: Axes, sizes: Sequence[str], error: Floats, se: Floats, quantity: str) -> None:
    """The error of cross-validation, with its standard error, by number of terms."""
    ax.errorbar(sizes, error, se, marker="o", capsize=3)
    ax.plot(sizes[int(error.argmin())], error.min(), "o", color="C3", zorder=3, label="least error")
    ax.legend(frameon=False)
    _label(ax, "", "number of terms", f"held-out {quantity}")


def residuals(ax: Axes, title: str, fitted: Floats, values: Floats, quantity: str) -> None:
    """Residuals against fitted values."""
    dots(ax, fitted, values)
    ax.axhline(0, color="C0")
    _label(ax, title, "fitted value", quantity)


def calibration(ax: Axes, title: str, fitted: Floats, observed: Floats, margin: Floats) -> None:
    """The observed mean of each bin of rows against its fitted mean, and the line of equality."""
    ends = [min(fitted.min(), observed.min()), max(fitted.max(), observed.max())]
    ax.plot(ends, ends, color="0.6", linewidth=1)
    ax.errorbar(fitted, observed, margin, fmt="o", color="C0", capsize=2, markersize=4)
    _label(ax, title, "fitted mean", "observed mean")


def _label(ax: Axes, title: str, x: str, y: str) -> None:
    """Users' names are text, never mathematics."""
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
