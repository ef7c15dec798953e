"""Columns that do not depend on the search, and weighted least squares on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pypoly._core import moments
from pypoly._core.types import Floats

_GRAIN = 2.0**-30  # of a standard deviation: values that are closer count as one
_ROUNDING = 1e-7
_FEW = 20  # columns, which least squares takes however few the rows are
_LEAST_RIDGE = 1e-10
_ALIASED = 1e-9  # a standardised column with less variance than this left has nothing to add


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map that gave some columns mean 0 and variance 1, whatever their size."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, columns: Floats) -> Self:
        """A constant column becomes 0."""
        spread = moments.standardised(columns)[1]
        return cls(
            moments.weighted_mean(columns, np.ones(len(columns))), np.where(spread, spread, 1.0)
        )

    def __call__(self, columns: Floats) -> Floats:
        return (columns - self.centre) / self.spread


def standardised(columns: Floats) -> Floats:
    """Columns in standard units with mean 0 and variance 1; 0 if only rounding varies them."""
    centred = columns - columns.mean(axis=0)
    spread = np.sqrt(np.mean(centred * centred, axis=0))
    return centred / np.where(spread > _ROUNDING, spread, np.inf)


def knots_of(z: Floats, bends: int) -> Floats:
    """Knots for so many `bends` of a standardised column, or for as many as its values allow."""
    values, counts = np.unique(np.round(z / _GRAIN) * _GRAIN, return_counts=True)
    if len(values) <= bends + 2:
        return values
    mass = np.minimum(counts, len(z) / (bends + 2))  # so that a common value takes one knot
    ranks = (mass.cumsum() - mass / 2) / mass.sum()
    return np.interp(np.linspace(ranks[0], ranks[-1], bends + 2), ranks, values)


def bends_at(z: Floats, knots: Floats) -> Floats:
    """What a natural cubic spline adds to a straight line: a column for each inner knot."""
    if len(knots) < 3:
        return np.empty((len(z), 0))
    inside = np.clip(z, knots[0], knots[-1])
    past, ends = np.maximum(inside - knots[:-1, None], 0), (knots[-1] - knots[:-1])[:, None]
    # Beyond the last knot the cubes cancel, and would lose the digits of the line that is left.
    cubes = past * past * past / ends + 3 * ends * np.maximum(z - knots[-1], 0)
    return (cubes[:-1] - cubes[-1]).T / (knots[-1] - knots[0]) ** 2


def bends_of(z: Floats, bends: int) -> Floats:
    """The standardised bends of a standardised column."""
    return standardised(bends_at(z, knots_of(z, bends)))


def orthonormal(columns: Floats, weight: Floats) -> Floats:
    """Columns of weighted sum of squares 1 that span what is left of some standardised ones."""
    values, vectors = np.linalg.eigh(columns.T @ (columns * weight[:, None]))
    kept = values > _ALIASED * weight.sum()
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))


def inverse_of(matrix: Floats) -> Floats:
    """The inverse of cross-products whose columns may have very different sizes."""
    scale = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
    return np.linalg.inv(matrix / scale / scale[:, None]) / scale / scale[:, None]


def least_ridge(n: float, p: int) -> float:
    """A ridge, for unit total weight, that leaves `n` rows about half their degrees of freedom."""
    return max(2 * p / n - 1, 0.0) if p > _FEW else 0.0


class Span:
    """Weighted least squares on standardised columns, after those of an earlier span."""

    def __init__(self, columns: Floats, weight: Floats, earlier: "Span | None" = None) -> None:
        self.weight, self.earlier = weight, earlier
        if earlier is not None:
            columns = earlier.residual(columns)
        self._root = np.sqrt(weight)[:, None]
        self._columns = columns * self._root
        p, ridge = columns.shape[1], _LEAST_RIDGE * weight.sum()
        self._inverse = np.linalg.inv(self._columns.T @ self._columns + ridge * np.eye(p))
        self.df: float = p - ridge * np.trace(self._inverse) + (earlier.df if earlier else 0)

    def extended(self, columns: Floats) -> "Span":
        """This span with more columns."""
        return Span(columns, self.weight, self)

    def residual(self, values: Floats) -> Floats:
        """What the columns leave of each column of `values`."""
        if self.earlier is not None:
            values = self.earlier.residual(values)
        coefficients = self._inverse @ (self._columns.T @ (values * self._root))
        return values - self._columns @ coefficients / self._root

    def parts(self) -> list[tuple[Floats, Floats]]:
        """Each step's weighted columns, and the inverse of their cross-products."""
        return [*(self.earlier.parts() if self.earlier else []), (self._columns, self._inverse)]
