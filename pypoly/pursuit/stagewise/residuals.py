"""The standardised responses less the current terms, with R's order of summation."""

import copy
import math

import numpy as np

from pypoly._core.jit import inplace_kernel
from pypoly._core.types import Floats
from pypoly.pursuit.terms import Sample
from pypoly.smoothers.sums import weighted_mean


class Residuals:
    """One contiguous row of residuals for each response."""

    def __init__(self, sample: Sample) -> None:
        self._y, self._w, self._ww = sample.y.T, sample.w, sample.ww
        self.total_weight = float(np.cumsum(sample.w)[-1])
        self.yb = np.array([weighted_mean(np.ascontiguousarray(y), sample.w) for y in self._y])
        self._rows = np.subtract(self._y, self.yb[:, None], order="C")
        self._target = np.zeros(len(sample.w))
        self.ys = math.sqrt(self.regress(self._target)[1])  # the loss of no term at all
        self._rows *= 1 / self.ys

    def copy(self) -> "Residuals":
        twin = copy.copy(self)
        twin._rows = self._rows.copy()
        return twin

    def target(self, coefficients: Floats) -> Floats:
        """The combination of responses that a term with these coefficients should fit."""
        _combine(self._rows, self._ww, coefficients, self._target)
        return self._target

    def regress(self, values: Floats) -> tuple[Floats, float]:
        """The coefficients of a standardised ridge function, and the loss they would leave."""
        coefficients = np.empty(len(self._ww))
        loss = _regress(self._rows, values, self._w, self._ww, self.total_weight, coefficients)
        return coefficients, loss

    def add(self, coefficients: Floats, values: Floats, sign: float) -> None:
        """Put a term back (+1) or take it out (-1)."""
        _add(self._rows, coefficients, values, sign)

    def rebuild(self, terms: list[tuple[Floats, Floats]]) -> None:
        """Start again from the responses, free of accumulated rounding."""
        self._rows.fill(0.0)
        for coefficients, values in terms:
            self.add(coefficients, values, +1.0)
        for row, y, mean in zip(self._rows, self._y, self.yb, strict=True):
            standard = np.subtract(y, mean, self._target)
            standard /= self.ys
            np.subtract(standard, row, row)

    def loss(self) -> float:
        """The weighted mean square."""
        return _sum_of_squares(self._rows, self._w, self._ww) / self.total_weight


@inplace_kernel
def _combine(rows: Floats, ww: Floats, coefficients: Floats, target: Floats) -> None:
    for k in range(len(ww)):
        row, weight = rows[k], ww[k] * coefficients[k]
        for i in range(len(target)):
            target[i] = (target[i] if k else 0.0) + weight * row[i]


@inplace_kernel
def _regress(
    rows: Floats, values: Floats, w: Floats, ww: Floats, total_weight: float, coefficients: Floats
) -> float:
    loss = 0.0
    for k in range(len(ww)):
        row, product, squares = rows[k], 0.0, 0.0
        for i in range(len(w)):
            product += w[i] * row[i] * values[i]
        coefficient = coefficients[k] = product / total_weight
        for i in range(len(w)):
            error = row[i] - coefficient * values[i]
            squares += w[i] * (error * error)
        loss += ww[k] * squares / total_weight
    return loss


@inplace_kernel
def _add(rows: Floats, coefficients: Floats, values: Floats, sign: float) -> None:
    for k in range(len(coefficients)):
        row, weight = rows[k], sign * coefficients[k]
        for i in range(len(values)):
            row[i] += weight * values[i]


@inplace_kernel
def _sum_of_squares(rows: Floats, w: Floats, ww: Floats) -> float:
    total = 0.0
    for i in range(len(w)):
        for k in range(len(ww)):
            total += w[i] * ww[k] * (rows[k, i] * rows[k, i])
    return total
