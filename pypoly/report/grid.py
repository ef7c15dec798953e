"""What every plot shares: a grid of panels, or the caller's axes; and clouds of points."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pypoly._core import checks
from pypoly._core.moments import some_rows
from pypoly._core.types import Floats, Ints

_MOST_DOTS = 5000


def panels(count: int, ax: Any = None, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """A figure and `count` axes: those of `ax`, which is one or an array of them, or new ones."""
    if ax is not None:
        axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if len(axes) < count or not all(isinstance(each, Axes) for each in axes):
            raise checks.invalid("ax", f"{count} matplotlib Axes, one for each panel", ax)
        return axes[0].figure.figure, axes[:count]  # the second step leaves a subfigure
    columns = min(count, columns or (3 if count == 3 else math.ceil(math.sqrt(count))))
    rows = math.ceil(count / columns)
    width, height = (5.0, 3.8) if count == 1 else (4.0, 3.1) if count <= 9 else (3.1, 2.4)
    figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def shown_rows(n: int) -> Ints:
    """The positions of all `n` rows, or of a fixed sample if they are too many to tell apart."""
    return some_rows(n, _MOST_DOTS)


def dots(ax: Axes, x: Floats, y: Floats) -> None:
    """Grey points behind a curve; a sample of them, if they are many."""
    rows = shown_rows(len(x))
    size = 14 if len(rows) < 1000 else 4
    ax.scatter(x[rows], y[rows], s=size, color="0.45", alpha=0.6, linewidths=0)
