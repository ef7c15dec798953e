"""Which rows' errors may go together: none, those of a cluster, or neighbours in time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pypoly._core.types import Floats, Ints

_MOST_PERSISTENCE = 0.95


@dataclass(frozen=True, eq=False)
class Dependence:
    """Turns the rows' scores into units whose cross-products are the meat of a sandwich."""

    rows: int
    groups: Ints | None = None  # codes from 0, all in use
    lags: int = 0

    @classmethod
    def of(cls, rows: int, cov_type: str | None, groups: Ints | None, maxlags: int | None) -> Self:
        """What a fit's arguments say of its `rows`."""
        if cov_type == "HAC":
            lags = int(1.5 * rows ** (1 / 3)) if maxlags is None else maxlags
            return cls(rows, lags=min(lags, rows - 1))
        if cov_type == "cluster" and groups is not None:
            return cls(rows, np.unique(groups, return_inverse=True)[1])
        return cls(rows)

    @property
    def independent(self) -> bool:
        """Whether each row is a unit."""
        return self.groups is None and not self.lags

    @property
    def overlap(self) -> float:
        """How many units are worth one independent unit: the sum of the kernel's squares."""
        return 1 + self.lags * (2 * self.lags + 1) / (3 * (self.lags + 1))

    @property
    def count(self) -> float:
        """The number of independent units that the rows are worth."""
        return self.rows / self.overlap if self.groups is None else self.groups.max() + 1.0

    def sums(self, scores: Floats) -> Floats:
        """Rows × columns as units × columns. Moving sums give Bartlett's kernel."""
        if self.groups is not None:
            from scipy.sparse import csc_array

            members = np.ones(self.rows), self.groups, np.arange(self.rows + 1)
            return csc_array(members) @ scores
        if not self.lags:
            return scores
        width = self.lags + 1
        totals = np.pad(scores, [(width, self.lags), (0, 0)]).cumsum(axis=0)
        return (totals[width:] - totals[:-width]) / np.sqrt(width)

    def units(self, scores: Floats) -> Floats:
        """`sums`, with what the kernel cuts off each column's variance put back as for an AR(1)."""
        if not self.lags:
            return self.sums(scores)
        lagged, total = np.sum(scores[1:] * scores[:-1], axis=0), np.sum(scores**2, axis=0)
        rho = np.clip(lagged / np.where(total > 0, total, 1.0), 0, _MOST_PERSISTENCE)
        lost = 2 * rho * (1 - rho ** (self.lags + 1)) / ((self.lags + 1) * (1 - rho**2))
        return self.sums(scores) / np.sqrt(1 - lost)
