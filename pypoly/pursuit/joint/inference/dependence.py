"""Which rows' errors may go together: none, those of a cluster, or neighbours in time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.terms import Sample

_MOST_PERSISTENCE = 0.95
_MOST_LEVERAGE = 0.9  # a row that the model interpolates says little about its own noise
_LEFT_OUT = 0.75  # the power of 1 − leverage: with Satterthwaite's t, HC2 is short and HC3 long
_FEWEST = 40  # residual degrees of freedom, for a sandwich
_SLIGHT = 0.05  # a cluster with less leverage in all is left out row by row


def frequencies(sample: Sample, family: Family) -> Floats | None:
    """The weights, if they count copies of rows: whole ones on whole counts or classes do."""
    whole = not (family.scaled or (sample.y % 1).any() or (sample.w % 1).any())
    return sample.w if whole and sample.w.max() > 1 else None


@dataclass(frozen=True, eq=False)
class Dependence:
    """Turns the rows' scores into units whose cross-products are the meat of a sandwich."""

    rows: int
    groups: Ints | None = None  # codes from 0, all in use
    lags: int = 0
    copies: Floats | None = None  # how many observations each row stands for, if not one
    most_lost: float = 0.0  # the largest share of a variance that the kernel may have cut off

    @classmethod
    def of(
        cls,
        rows: int,
        cov_type: str | None,
        groups: Ints | None,
        maxlags: int | None,
        copies: Floats | None = None,
    ) -> Self:
        """What a fit's arguments say of its `rows`."""
        if cov_type == "HAC":
            # Of a correlation that fades evenly within the lags, the kernel loses a third.
            lags, lost = (int(1.5 * rows ** (1 / 3)), 0.7) if maxlags is None else (maxlags, 1 / 3)
            return cls(rows, None, min(lags, rows - 1), copies, lost)
        if cov_type == "cluster" and groups is not None:
            return cls(rows, np.unique(groups, return_inverse=True)[1], 0, copies)
        return cls(rows, None, 0, copies)

    @property
    def independent(self) -> bool:
        """Whether each observation is a unit."""
        return self.groups is None and not self.lags

    @property
    def size(self) -> float:
        """The number of observations."""
        return self.rows if self.copies is None else float(self.copies.sum())

    @property
    def count(self) -> float:
        """The number of independent units that the rows are worth."""
        if self.groups is not None:
            return self.groups.max() + 1.0
        return self.rows / self._overlap if self.lags else self.size

    def scarce(self, df: float) -> bool:
        """Whether a model of `df` leaves too few rows to tell each one's variance from the rest."""
        return self.independent and self.size - df < _FEWEST

    def singly(self, scores: Floats) -> Floats:
        """Rows × columns whose cross-products are those of the observations, taken one by one."""
        return scores if self.copies is None else scores / np.sqrt(self.copies)[:, None]

    def sums(self, scores: Floats) -> Floats:
        """Rows × columns as units × columns. Moving sums give Bartlett's kernel."""
        if self.groups is not None:
            from scipy.sparse import csc_array

            members = np.ones(self.rows), self.groups, np.arange(self.rows + 1)
            return csc_array(members) @ scores
        if not self.lags:
            return self.singly(scores)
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
        return self.sums(scores) / np.sqrt(1 - np.minimum(lost, self.most_lost))

    def crowding(self, shares: Floats) -> Floats:
        """The sum of squares of each column of the units' `shares`, over independent units."""
        return np.sum((self.singly(shares) if self.independent else shares) ** 2, 0) * self._overlap

    def degrees(self, squares: Floats) -> Floats:
        """Satterthwaite's degrees of freedom for sandwiches with these columns of rows' weights."""
        shares = squares if self.independent else self.sums(squares)
        shares = shares / (shares.sum(axis=0) + 1e-300)
        return np.clip(1 / (self.crowding(shares) + 1e-300), 1, max(self.count - 1, 1))

    def left_out(self, residual: Floats, columns: Floats, inverse: Floats) -> Floats:
        """The weighted residuals, nearly as they would be in fits without their own row or cluster.

        The hat matrix is ``columns @ inverse @ columns.T``.
        """
        blocks = np.array_split(columns, len(columns) // 4096 + 1)
        leverage = np.concatenate([np.einsum("ij,ij->i", each @ inverse, each) for each in blocks])
        own = leverage if self.copies is None else leverage / self.copies
        result = residual / (1 - np.minimum(own, _MOST_LEVERAGE))[:, None] ** _LEFT_OUT
        if self.independent:
            return result
        groups = np.arange(self.rows) // (self.lags + 1) if self.groups is None else self.groups
        heavy = (np.bincount(groups, leverage) > _SLIGHT) & (np.bincount(groups) > 1)
        values, vectors = np.linalg.eigh(inverse)
        root = vectors * np.sqrt(np.maximum(values, 0))
        for group in np.flatnonzero(heavy):
            rows = np.flatnonzero(groups == group)
            basis, sizes, _ = np.linalg.svd(columns[rows] @ root, full_matrices=False)
            growth = (1 - np.minimum(sizes**2, _MOST_LEVERAGE)) ** -_LEFT_OUT - 1
            result[rows] = residual[rows] + basis * growth @ (basis.T @ residual[rows])
        return result

    @property
    def _overlap(self) -> float:
        """How many moving sums are worth one independent unit: the sum of the kernel's squares."""
        return 1 + self.lags * (2 * self.lags + 1) / (3 * (self.lags + 1))
