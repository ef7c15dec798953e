"""Averages of a fit over rows that have been changed, and what is known about their errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.terms import Fit


class Setting(NamedTuple):
    """The sample's rows with some variables changed, and a multiplier for each row's mean."""

    x: Floats
    offset: Floats | None
    factor: Floats

    def take(self, rows: Ints) -> "Setting":
        """The setting at some of the rows."""
        if len(rows) == len(self.x):
            return self
        offset = None if self.offset is None else self.offset[rows]
        return Setting(self.x[rows], offset, self.factor[rows])


class Estimates(NamedTuple):
    """Some averages, as averages × responses."""

    fitted: Floats
    correction: Floats  # for what the fit shrank or dropped
    error: Floats
    df: Floats
    correlation: Floats  # responses × averages × averages


def average(fit: Fit, settings: Sequence[Setting], w: Floats) -> Floats:
    """The sum over `settings` of each response's weighted mean: a level, a contrast or a slope."""
    return (
        w @ sum(each.factor[:, None] * fit.mean(each.x, each.offset) for each in settings) / w.sum()
    )


def split_root(root: Floats) -> tuple[Floats, Floats]:
    """The standard errors and the correlation, where the covariance is ``root.T @ root``."""
    error = np.hypot.reduce(root, axis=0, initial=0.0)
    unit = root / np.where(error > 0, error, 1.0)
    return error, unit.T @ unit
