"""The best curves for given directions: one penalised least-squares problem for all terms."""

from typing import NamedTuple

import numpy as np

from pypoly._core import lapack
from pypoly._core.jit import subkernel
from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.penalties import add_curve_penalty
from pypoly.pursuit.joint.splines import locate
from pypoly.pursuit.joint.state import Rows, Terms


class Curves(NamedTuple):
    """The spline basis at every row, and the fit that it gives."""

    start: Ints  # each term's first column in the basis, and then the number of columns
    first: np.ndarray  # terms × rows: the first of four columns that are not zero
    basis: Floats  # terms × rows × 4
    slope: Floats  # terms × rows × 4
    mean: Floats  # of each column
    gram: Floats  # of the centred columns, over all responses
    value: Floats  # terms × rows: the centred curves
    residual: Floats  # rows × responses


@subkernel
def allocate(rows: Rows, terms: Terms) -> Curves:
    """Room for `fit_curves` to work in."""
    count, n = len(terms.size), len(rows.z)
    start = np.empty(count + 1, np.int64)
    start[0] = 0
    for m in range(count):
        start[m + 1] = start[m] + terms.size[m]
    columns = start[count]
    return Curves(
        start,
        np.empty((count, n), np.uint32),  # unsigned, to spare the check for negative indexes
        np.empty((count, n, 4)),
        np.empty((count, n, 4)),
        np.empty(columns),
        np.empty((columns, columns)),
        np.empty((count, n)),
        np.empty(rows.y.shape),
    )


@subkernel
def overlap(terms: Terms, m: int, other: int) -> float:
    """The inner product of two terms' loadings."""
    total = 0.0
    for k in range(terms.loading.shape[1]):
        total += terms.loading[m, k] * terms.loading[other, k]
    return total


@subkernel
def fit_curves(rows: Rows, terms: Terms, curves: Curves) -> float:
    """Set the knots and coefficients of `terms`, and fill `curves`. Return the sum of squares."""
    count = len(terms.size)
    solution = np.zeros(len(curves.mean))
    for m in range(count):
        _place(rows, terms, curves, m)
        _add_moments(rows, terms, curves, m, solution)
    for m in range(count):
        for other in range(m, count):
            _fill_gram(rows, curves, m, other, overlap(terms, m, other))
    factor = curves.gram.copy()
    for m in range(count):
        add_curve_penalty(factor, curves.start[m], terms, m)
    if np.isnan(lapack.factorise(factor)):
        return np.nan
    lapack.solve(factor, solution)
    for m in range(count):
        _evaluate(terms, curves, m, solution)
    return fill_residuals(rows, terms, curves)


@subkernel
def _place(rows: Rows, terms: Terms, curves: Curves, m: int) -> None:
    z, direction, projection = rows.z, terms.direction[m], curves.value[m]
    low, high = -1e-3, 1e-3
    for i in range(len(z)):
        total = 0.0
        for j in range(len(direction)):
            total += z[i, j] * direction[j]
        projection[i], low, high = total, min(low, total), max(high, total)
    # Knots stop a little beyond where normal data would: an outlier must not starve the rest.
    reach = np.sqrt(2 * np.log(len(z))) + 1.25
    low, high = max(low, -reach), min(high, reach)
    terms.span[m, 0], terms.span[m, 1] = low, high
    start, size = curves.start[m], terms.size[m]
    for i in range(len(z)):
        first, values, slopes = locate(projection[i], low, high, size)
        curves.first[m, i] = start + first
        for a in range(4):
            curves.basis[m, i, a], curves.slope[m, i, a] = values[a], slopes[a]


@subkernel
def _add_moments(rows: Rows, terms: Terms, curves: Curves, m: int, target: Floats) -> None:
    n, responses = rows.y.shape
    for column in range(curves.start[m], curves.start[m + 1]):
        curves.mean[column] = 0.0
    for i in range(n):
        response, first, weight = 0.0, curves.first[m, i], rows.weight[i]
        for k in range(responses):
            response += rows.y[i, k] * terms.loading[m, k]
        for a in range(4):
            value = weight * curves.basis[m, i, a]
            curves.mean[first + a] += value
            target[first + a] += value * response
    for column in range(curves.start[m], curves.start[m + 1]):
        curves.mean[column] /= n


@subkernel
def _fill_gram(rows: Rows, curves: Curves, m: int, other: int, shared: float) -> None:
    start, first, basis, gram, n = (
        curves.start,
        curves.first,
        curves.basis,
        curves.gram,
        len(rows.z),
    )
    for row in range(start[m], start[m + 1]):
        for column in range(start[other], start[other + 1]):
            gram[row, column] = -shared * n * curves.mean[row] * curves.mean[column]
    for i in range(n):
        top, left, weight = first[m, i], first[other, i], shared * rows.weight[i]
        right = (basis[other, i, 0], basis[other, i, 1], basis[other, i, 2], basis[other, i, 3])
        for a in range(4):
            value = weight * basis[m, i, a]
            for b in range(4):
                gram[top + a, left + b] += value * right[b]


@subkernel
def _evaluate(terms: Terms, curves: Curves, m: int, solution: Floats) -> None:
    start, level = curves.start[m], 0.0
    for a in range(terms.size[m]):
        level += curves.mean[start + a] * solution[start + a]
    for a in range(terms.size[m]):
        terms.spline[m, a] = solution[start + a] - level
    for i in range(curves.value.shape[1]):
        total, first = -level, curves.first[m, i]
        for a in range(4):
            total += curves.basis[m, i, a] * solution[first + a]
        curves.value[m, i] = total


@subkernel
def fill_residuals(rows: Rows, terms: Terms, curves: Curves) -> float:
    """Bring the residuals up to date, and return their weighted sum of squares."""
    squares = 0.0
    for k in range(rows.y.shape[1]):
        for i in range(len(rows.y)):
            residual = rows.y[i, k]
            for m in range(len(terms.size)):
                residual -= terms.loading[m, k] * curves.value[m, i]
            curves.residual[i, k] = residual
            squares += rows.weight[i] * residual * residual
    return squares


@subkernel
def update_loading(rows: Rows, terms: Terms, curves: Curves, m: int) -> float:
    """Turn term `m`'s loading to its best, with all else held. Return the new sum of squares."""
    best, length = np.zeros(rows.y.shape[1]), 0.0
    for k in range(len(best)):
        for i in range(len(rows.y)):
            partial = curves.residual[i, k] + terms.loading[m, k] * curves.value[m, i]
            best[k] += rows.weight[i] * curves.value[m, i] * partial
        length += best[k] ** 2
    if length > 0:
        for k in range(len(best)):
            terms.loading[m, k] = best[k] / np.sqrt(length)
    return fill_residuals(rows, terms, curves)
