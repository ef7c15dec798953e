"""Directions, rid of what the data cannot tell: the predictors' units and their dependences.

The first factor keeps all its dummies. They sum to 1, so adding one number to all their entries
changes no fit; and the same holds along any other linear dependence.
"""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit import dependence
from pypoly.pursuit.dependence import INVOLVED, null_space


class Geometry:
    """The spreads and correlations of the predictors `x`."""

    def __init__(self, x: Floats) -> None:
        self._rows, (self._correlation, self.spread) = len(x), dependence.correlation(x)

    def standard(self, direction: Floats, root: Floats | None = None) -> tuple[Floats, Floats]:
        """A direction of length 1 in standard deviations, and its entries' standard errors.

        ``root @ root.T`` is the covariance of `direction`. The first of any dependent columns gets
        the entry 0, so the others are differences from it, as under R's treatment contrasts.
        """
        values = direction[:, None] if root is None else np.column_stack([direction, root])
        values = values * self.spread[:, None]
        used = np.flatnonzero(values.any(axis=1))
        correlation = self._correlation[np.ix_(used, used)]
        null = null_space(correlation)
        if len(used) < self._rows:  # or else every column depends on the others
            values[used] = _against_first(values[used], null)
        values /= np.hypot.reduce(values[:, 0]) or 1.0
        errors = np.zeros(len(values))
        if root is not None and (turns := len(used) - null.shape[1] - 1) > 0:
            errors[used] = _errors(values[used, 0], values[used, 1:], correlation, turns)
        return values[:, 0], errors

    def identified(self, slopes: Floats) -> Floats:
        """`slopes`, a row for each predictor, as R's ``lm`` resolves dependences.

        A column that is constant, or depends on earlier ones, gives its part to them and is NaN.
        """
        spread = np.where(self.spread > 0, self.spread, np.nan)[:, None]
        standard, null = slopes * self.spread[:, None], null_space(self._correlation)
        standard = _against_first(standard[::-1], null[::-1])[::-1]
        return np.where(standard.any(axis=1, keepdims=True), standard / spread, np.nan)

    def pinned(self, directions: Floats, references: Floats) -> Floats:
        """Unit `directions`, in rows, with their unidentified parts taken from `references`.

        The entry of a constant column is NaN.
        """
        null = null_space(self._correlation)
        null[np.abs(null) < INVOLVED**2] = 0.0  # rounding, which a tiny unit would magnify
        null = np.linalg.qr(null / np.where(self.spread > 0, self.spread, 1.0)[:, None])[0]
        own, shared = directions - directions @ null @ null.T, references @ null @ null.T
        wanted, found = (np.linalg.norm(part, axis=1) for part in (references - shared, own))
        pinned = own * (wanted / np.where(found > 0, found, np.nan))[:, None] + shared
        return np.where(self.spread > 0, pinned, np.nan)


def _errors(direction: Floats, root: Floats, correlation: Floats, turns: int) -> Floats:
    """The entries' standard errors, as if the term's size were uncertain too.

    At a fixed length an entry that dominates could hardly vary, however weak its term. So the size
    gets the mean variance of the `turns` ways to turn; for a straight term, that gives the errors
    of least squares.
    """
    normal = correlation @ direction / (direction @ correlation @ direction)
    turning = root - np.outer(direction, normal @ root)
    size = np.sum(turning * (correlation @ turning)) / (direction @ correlation @ direction) / turns
    return np.sqrt(np.sum(turning**2, axis=1) + abs(size) * direction**2)


def _against_first(values: Floats, null: Floats) -> Floats:
    """`values` moved along the columns of `null` until the first row of each dependence is 0."""
    while null.shape[1]:
        first = (np.abs(null) > INVOLVED).any(axis=1).argmax()
        pivot = np.abs(null[first]).argmax()
        step = null[:, pivot] / null[first, pivot]
        values = values - np.outer(step, values[first])
        null = np.delete(null - np.outer(step, null[first]), pivot, axis=1)
    return values
