"""What the kernels work on: standardised rows, and the terms being fitted to them."""

from typing import Any, NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints

FIRST_SIZE = 15  # splines in a new term
LARGEST_SIZE = 51  # after its knot intervals have been halved twice


class Rows(NamedTuple):
    """Standardised data, with responses centred and their noise taken as independent."""

    z: Floats  # rows × predictors
    y: Floats  # rows × responses
    weight: Floats  # of mean 1
    correlation: Floats  # C; each direction w is held at w′Cw = 1
    level: Floats  # the means that were taken out of `y`
    responses: float  # how many independent responses `y` is worth

    @classmethod
    def of(
        cls, z: Floats, y: Floats, weight: Floats, correlation: Floats, responses: float
    ) -> "Rows":
        """Rows from responses of any mean and weights of any scale."""
        weight = weight / weight.mean()
        level = weight @ y / len(y)
        z, y = np.ascontiguousarray(z), np.ascontiguousarray(y - level)
        return cls(z, y, weight, correlation, level, responses)

    def take(self, which: Any) -> "Rows":
        """Some of the rows, centred afresh."""
        y = self.y[which] + self.level
        return Rows.of(self.z[which], y, self.weight[which], self.correlation, self.responses)


class Terms(NamedTuple):
    """Ridge terms, one in each row of every array. Penalties are relative to the noise variance."""

    direction: Floats
    loading: Floats  # of unit length: how the term is shared among the responses
    size: Ints  # how many splines
    spline: Floats  # their coefficients, padded to `LARGEST_SIZE`
    span: Floats  # the first and last knot
    smoothing: Floats  # penalties on first, second and third differences of the coefficients
    shrinkage: Floats  # a penalty on each entry of the direction
    edf: Floats  # of the curve

    def take(self, which: Any) -> "Terms":
        """A copy of some terms."""
        return Terms._make(field.take(which, axis=0) for field in self)

    def copy(self) -> "Terms":
        """A copy that kernels may overwrite."""
        return Terms._make(field.copy() for field in self)

    def join(self, other: "Terms") -> "Terms":
        """These terms followed by the others."""
        return Terms._make(np.concatenate(pair) for pair in zip(self, other, strict=True))
