"""Levenberg–Marquardt on all directions together, with the curves solved exactly at each step."""

import numpy as np

from pypoly._core import lapack
from pypoly._core.jit import kernel, subkernel
from pypoly._core.types import Floats
from pypoly.pursuit.joint import penalties
from pypoly.pursuit.joint.curves import Curves, allocate, fit_curves, overlap, update_loading
from pypoly.pursuit.joint.state import Rows, Terms

_NOISE_FLOOR = 1e-10  # of the response's variance, so that an exact fit has a finite likelihood
_BLOCK = 128  # rows of the Jacobian held at a time
_RETRIES = 4


@kernel
def descend(
    rows: Rows, terms: Terms, steps: int, tolerance: float, adapt: bool
) -> tuple[float, bool, Floats]:
    """Improve `terms` in place, until a step changes the criterion by less than `tolerance`.

    If `adapt`, the penalties are re-estimated at each step and the criterion is −2 log marginal
    likelihood. If not, it is the deviance of the penalised sum of squares. Return the criterion,
    which is NaN after a breakdown, whether it has settled, and the residuals.
    """
    curves = allocate(rows, terms)
    squares = fit_curves(rows, terms, curves)
    criterion = np.inf if adapt else _deviance(rows, terms, squares)
    damping = 0.0
    for _ in range(steps):
        previous = criterion
        hessian, gradient, occam = _linearise(rows, terms, curves)
        factor = hessian.copy()
        occam += lapack.factorise(factor)
        if adapt:
            inverse = factor.copy()
            lapack.invert(inverse)
            criterion = occam + _update_penalties(rows, terms, curves, inverse, squares)
        if rows.y.shape[1] > 1:
            for m in range(len(terms.size)):
                squares = update_loading(rows, terms, curves, m)
        squares, damping = _move(rows, terms, curves, hessian, factor, gradient, squares, damping)
        if not adapt:
            criterion = _deviance(rows, terms, squares)
        if np.isnan(squares):
            return np.nan, True, curves.residual
        if not abs(previous - criterion) > tolerance:
            return criterion, True, curves.residual
    return criterion, False, curves.residual


@subkernel
def _observations(rows: Rows) -> float:
    """How many independent values are left once the means are taken out."""
    return (len(rows.y) - 1) * rows.responses


@subkernel
def _deviance(rows: Rows, terms: Terms, squares: float) -> float:
    on_curves, on_directions = penalties.penalty(terms)
    return _observations(rows) * np.log(
        squares + on_curves + on_directions + _observations(rows) * _NOISE_FLOOR
    )


@subkernel
def _linearise(rows: Rows, terms: Terms, curves: Curves) -> tuple[Floats, Floats, float]:
    """The penalised Gauss–Newton system in all spline coefficients and then all directions.

    The last result is minus the log determinant of the directions' prior.
    """
    count, p = terms.direction.shape
    columns, n = len(curves.mean), len(rows.z)
    mixed, turning, total, pull = _direction_products(rows, terms, curves)
    hessian = np.zeros((columns + count * p, columns + count * p))
    for a in range(columns):
        for b in range(a, columns):
            hessian[a, b] = curves.gram[a, b]
    for m in range(count):
        for other in range(count):
            shared = overlap(terms, m, other)
            for a in range(curves.start[m], curves.start[m + 1]):
                for b in range(other * p, (other + 1) * p):
                    hessian[a, columns + b] = shared * (mixed[a, b] - curves.mean[a] * total[b])
            for a in range(m * p, (m + 1) * p):
                for b in range(max(a, other * p), (other + 1) * p):
                    centred = turning[a, b] - total[a] * total[b] / n
                    hessian[columns + a, columns + b] = shared * centred
    occam = -penalties.add_penalties(hessian, rows.correlation, terms)
    gradient = np.zeros(len(hessian))  # 0 in the splines, which have just been solved for
    for m in range(count):
        for j in range(p):
            shrink = terms.shrinkage[m, j] * terms.direction[m, j]
            gradient[columns + m * p + j] = pull[m * p + j] - shrink
    return hessian, gradient, occam


@subkernel
def _direction_products(
    rows: Rows, terms: Terms, curves: Curves
) -> tuple[Floats, Floats, Floats, Floats]:
    """Products of the Jacobian in the directions, g′(z·w) z, with the basis, itself, 1 and r."""
    (count, p), n = terms.direction.shape, len(rows.z)
    width = count * p
    mixed, turning = np.zeros((len(curves.mean), width)), np.zeros((width, width))
    total, pull, block = np.zeros(width), np.zeros(width), np.empty((_BLOCK, width))
    for i in range(n):
        root, line = np.sqrt(rows.weight[i]), i % _BLOCK
        for m in range(count):
            slope = residual = 0.0
            for a in range(4):
                coefficient = terms.spline[m, np.uint64(curves.first[m, i] - curves.start[m] + a)]
                slope += root * curves.slope[m, i, a] * coefficient
            for k in range(rows.y.shape[1]):
                residual += root * curves.residual[i, k] * terms.loading[m, k]
            for j in range(p):
                entry, column = slope * rows.z[i, j], np.uint64(m * p + j)
                block[line, column] = entry
                pull[column] += residual * entry
        for m in range(count):
            for a in range(4):
                value, row = root * curves.basis[m, i, a], curves.first[m, i] + a
                for b in range(width):
                    mixed[row, b] += value * block[line, b]
        if line == _BLOCK - 1 or i == n - 1:
            lapack.add_gram(turning, block, line + 1)
    for a in range(curves.start[1]):  # one term's splines sum to 1
        for b in range(width):
            total[b] += mixed[a, b]
    return mixed, turning, total, pull


@subkernel
def _update_penalties(
    rows: Rows, terms: Terms, curves: Curves, inverse: Floats, squares: float
) -> float:
    """Re-estimate every penalty. Return the rest of the criterion, under the old penalties."""
    (count, p), (n, responses) = terms.direction.shape, rows.y.shape
    columns, observations = len(curves.mean), _observations(rows)
    spare = observations - count * (rows.responses - 1)
    for m in range(count):
        spare -= penalties.determined(terms, m, inverse, columns + m * p) - 1
    on_curves, on_directions = penalties.penalty(terms)
    # A fit that nearly interpolates has small residuals whatever the noise, so the variance is
    # kept from collapsing until enough degrees of freedom are left to vouch for it.
    unused = spare
    for m in range(count):
        unused -= terms.edf[m]
    variance = (squares + on_curves) / max(spare, 1.0) + _NOISE_FLOOR + np.exp(-max(unused, 0)) / 2
    misfit = squares + on_curves + on_directions + observations * _NOISE_FLOOR
    criterion = observations * np.log(variance) + misfit / variance
    for m in range(count):
        criterion -= penalties.update_smoothing(terms, m, inverse, curves.start[m], variance, n)
        criterion += penalties.update_shrinkage(terms, m, inverse, columns + m * p, variance)
        if responses > 1:  # Occam's factor for a loading that is uniform on the sphere
            signal = 0.0
            for i in range(n):
                signal += rows.weight[i] * curves.value[m, i] ** 2
            criterion += (rows.responses - 1) * (1 + np.log(1 + signal / (responses * variance)))
    return criterion


@subkernel
def _move(
    rows: Rows,
    terms: Terms,
    curves: Curves,
    hessian: Floats,
    factor: Floats,
    gradient: Floats,
    squares: float,
    damping: float,
) -> tuple[float, float]:
    """Take a step that lowers the penalised sum of squares, or else none.

    Return the new sum of squares and the damping for the next step.
    """
    to_beat, origin = _deviance(rows, terms, squares), terms.direction.copy()
    columns = len(curves.mean)
    for attempt in range(_RETRIES + 1):
        step = np.zeros(len(gradient))
        if attempt < _RETRIES:
            if damping > 0:
                factor = _damped_factor(hessian, columns, terms, damping)
            step = gradient.copy()
            lapack.solve(factor, step)
        _turn(terms, origin, step, columns, rows.correlation)
        squares = fit_curves(rows, terms, curves)
        if _deviance(rows, terms, squares) <= to_beat:
            break
        damping = max(10 * damping, 1e-2)
    return squares, min(damping / 4, 1.0) if damping > 1e-3 else 0.0


@subkernel
def _damped_factor(hessian: Floats, columns: int, terms: Terms, damping: float) -> Floats:
    count, p = terms.direction.shape
    factor = hessian.copy()
    for start in range(columns, columns + count * p, p):
        trace = 0.0
        for j in range(start, start + p):
            trace += hessian[j, j]
        for j in range(start, start + p):
            factor[j, j] += damping * trace / (penalties.STIFFNESS * p)
    lapack.factorise(factor)
    return factor


@subkernel
def _turn(terms: Terms, origin: Floats, step: Floats, columns: int, correlation: Floats) -> None:
    count, p = origin.shape
    direction = terms.direction
    for m in range(count):
        for j in range(p):
            direction[m, j] = origin[m, j] + step[columns + m * p + j]
        variance = 0.0
        for j in range(p):
            for k in range(p):
                variance += direction[m, j] * correlation[j, k] * direction[m, k]
        for j in range(p):
            direction[m, j] /= np.sqrt(variance)
