"""What every fitting method takes and returns: a sample in, a sum of ridge terms out."""

from dataclasses import dataclass
from typing import Any, Protocol

from pypoly._storage import record
from pypoly._types import Floats


@dataclass(frozen=True)
class Sample:
    """Finite rows with positive weights."""

    x: Floats  # rows × predictors
    y: Floats  # rows × responses
    w: Floats  # case weights
    ww: Floats  # response weights


class Curve(Protocol):
    """A ridge function of a projection, with weighted mean 0 and variance 1 over the sample."""

    @property
    def x(self) -> Floats:
        """The projections of the training rows, in increasing order."""

    @property
    def y(self) -> Floats:
        """The curve at `x`."""

    def __call__(self, projection: Any) -> Floats:
        """The curve at any projections; NaN in, NaN out."""

    def derivative(self, projection: Any) -> Floats:
        """The slope of the curve at any projections."""


@record("term")
@dataclass(frozen=True)
class Term:
    """One summand of the model: ``coefficients * curve(x @ direction)``."""

    direction: Floats  # of unit length, in the predictors' own units
    coefficients: Floats  # one for each response, in units of `Fit.ys`
    curve: Curve
    edf: float


@record("fit")
@dataclass(frozen=True)
class Fit:
    """The model ``yb + ys * (sum of the terms)``."""

    terms: tuple[Term, ...]
    yb: Floats
    ys: float
    gofn: dict[int, float]  # goodness of fit by number of terms, for each size that was fitted
