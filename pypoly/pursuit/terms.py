"""What every fitting method takes and returns: a sample in, a sum of ridge terms out."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.io.schema import record
from pypoly.pursuit.projection import as_columns, project

_CHUNK = 1 << 14  # rows predicted at a time, so that they stay in the cache


@dataclass(frozen=True)
class Sample:
    """Finite rows with positive weights."""

    x: Floats  # rows × predictors
    y: Floats  # rows × responses
    w: Floats  # case weights
    ww: Floats  # response weights
    offset: Floats | None = None  # by row, on the scale of the link
    groups: Ints | None = None  # rows of one code are not independent


class Curve(Protocol):
    """A ridge function of a projection, with weighted mean 0 and variance 1 over the sample."""

    @property
    def x(self) -> Floats:
        """Increasing points that span the projections of the training rows."""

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

    rescaled: ClassVar[bool] = False

    def __post_init__(self) -> None:
        shapes = {(term.direction.shape, term.coefficients.shape) for term in self.terms}
        if len(shapes) > 1 or any(each != self.yb.shape for _, each in shapes):
            raise ValueError("the terms do not have the same predictors and responses")

    def projections(self, x: Floats) -> Floats:
        """Rows of `x` projected on each direction, as terms × rows."""
        columns = as_columns(x)
        projections = np.empty((len(self.terms), len(x)))
        for term, out in zip(self.terms, projections, strict=True):
            project(columns, term.direction, out)
        return projections

    def predict(self, x: Floats) -> Floats:
        """The model at the rows of `x`, as rows × responses; a missing value gives NaN."""
        total = np.zeros((len(x), len(self.yb)))
        for start in range(0, len(x), _CHUNK):
            rows = slice(start, start + _CHUNK)
            for term, projection in zip(self.terms, self.projections(x[rows]), strict=True):
                total[rows] += term.curve(projection)[:, None] * term.coefficients
        if not self.terms:
            total[np.isnan(x).any(axis=1)] = np.nan
        total *= self.ys
        total += self.yb
        return total

    def mean(self, x: Floats, offset: Floats | None = None) -> Floats:
        """The response's mean at the rows of `x`."""
        return self.predict(x) if offset is None else self.predict(x) + offset[:, None]

    def contributions(self, x: Floats) -> Floats:
        """What each term adds to `yb`, as rows × responses × terms."""
        parts = np.empty((len(x), len(self.yb), len(self.terms)))
        for m, (term, projection) in enumerate(zip(self.terms, self.projections(x), strict=True)):
            parts[:, :, m] = term.curve(projection)[:, None] * (self.ys * term.coefficients)
        return parts


@record("rescaled-fit")
@dataclass(frozen=True)
class RescaledFit(Fit):
    """A fit by R's method to rescaled weights and columns, which was far better than R's own."""

    rescaled = True
