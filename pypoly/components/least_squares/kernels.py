"""The compiled loops over rows. Each row has its own p scores, so each is a p × p problem.

Throughout, ``powers`` (q × p) holds the exponents of the q terms, and ``coef`` (q × k) maps the
terms to k coordinates, so that the surface is f(x) = φ(x) @ coef.
"""

import functools
from typing import NamedTuple

import numpy as np

from pypoly._core.jit import kernel, subkernel
from pypoly._core.types import Floats, Ints

_NEWTON_STEPS = 60
_HALVINGS = 25
_helper = functools.partial(subkernel, _nrt=False)  # allocates nothing: no reference counts


class _Row(NamedTuple):
    """Scratch space for the surface at one row's scores."""

    table: Floats  # p × (degree + 1): the powers of each score
    terms: Floats  # q
    slopes: Floats  # p × q: the derivatives of the terms
    resid: Floats  # k
    jacobian: Floats  # p × k
    descent: Floats  # p: minus the gradient of half the squared distance
    hessian: Floats  # p × p, lower triangle
    root: Floats  # p × p, lower triangle: the inverse of the Hessian's Cholesky factor


@kernel
def evaluate_terms(x: Floats, powers: Ints) -> Floats:
    """The n × q terms of the scores `x`, in column-major order for LAPACK."""
    terms = np.ones((len(powers), len(x)))
    for r in range(len(powers)):
        for a in range(x.shape[1]):
            for _ in range(powers[r, a]):
                for i in range(len(x)):
                    terms[r, i] *= x[i, a]
    return terms.T


@kernel
def differentiate(x: Floats, y: Floats, coef: Floats, powers: Ints) -> tuple[Floats, Floats]:
    """For each row, J′e and tr(J′J), with J the surface's Jacobian and e the residual."""
    row = _scratch(coef, powers)
    descent, steepness = np.empty(x.shape), np.zeros(len(x))
    for i in range(len(x)):
        _distance(row, x[i], y[i], coef, powers)
        _slope(row, coef, powers)
        for a in range(x.shape[1]):
            descent[i, a] = row.descent[a]
            for j in range(coef.shape[1]):
                steepness[i] += row.jacobian[a, j] * row.jacobian[a, j]
    return descent, steepness


@kernel
def eliminate(
    x: Floats,
    y: Floats,
    coef: Floats,
    powers: Ints,
    whitener: Floats,
    pairs: Ints,
    damping: Floats,
    newton: bool,
) -> tuple[Floats, Floats]:
    """Eliminate each row's scores from the damped (Gauss–)Newton equations.

    With LL′ the row's Hessian plus the p × p `damping`, returns L⁻¹[H, A, J′e] and L⁻¹. H couples
    the scores to the coefficients of the orthonormal terms ``φ @ whitener``, and A holds the
    gradients of the products xₐxᵦ for the `pairs` whose sums are constrained.
    """
    (n, p), (q, k) = x.shape, coef.shape
    row = _scratch(coef, powers)
    width = k * q + len(pairs) + 1
    blocks, roots = np.empty((n, p, width)), np.zeros((n, p, p))
    value, slope = np.empty(q), np.zeros(q)
    for i in range(n):
        _distance(row, x[i], y[i], coef, powers)
        _slope(row, coef, powers)
        curved = _factor(row, coef, powers, damping, newton)
        _times_triangle(row.terms, whitener, value)
        for a in range(p - 1, -1, -1):
            for b in range(a + 1):
                roots[i, a, b] = row.root[a, b]
            _whiten_row(row, a)
            if newton:
                _times_triangle(row.slopes[a], whitener, slope)
            out = blocks[i, a]
            for j in range(k):
                tangent, bend = row.jacobian[a, j], row.resid[j] if curved else 0.0
                for r in range(q):
                    out[j * q + r] = tangent * value[r] - bend * slope[r]
            for c in range(len(pairs)):
                one, other = pairs[c, 0], pairs[c, 1]
                out[k * q + c] = roots[i, a, one] * x[i, other] + roots[i, a, other] * x[i, one]
            out[width - 1] = row.descent[a]
    return blocks, roots


@kernel
def nearest(
    x: Floats, y: Floats, coef: Floats, powers: Ints, origins: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The best of the local projections of each row from its `origins` (n × tries × p).

    The first origin is given up only for a clearly nearer point. Returns the scores, written
    into `x`, and the squared distances.
    """
    n, tries, p = origins.shape
    row = _scratch(coef, powers)
    point, trial, step, damping = np.empty(p), np.empty(p), np.empty(p), np.zeros((p, p))
    distances = np.full(n, np.inf)
    for i in range(n):
        for t in range(tries):
            for a in range(p):
                point[a] = origins[i, t, a]
            distance = _settle(row, point, y[i], coef, powers, trial, step, damping, tolerance)
            if t == 0 or distance < distances[i] * (1.0 - 1e-9) - 1e-26:
                distances[i] = distance
                for a in range(p):
                    x[i, a] = point[a]
    return x, distances


@_helper
def _settle(
    row: _Row,
    point: Floats,
    target: Floats,
    coef: Floats,
    powers: Ints,
    trial: Floats,
    step: Floats,
    damping: Floats,
    tolerance: float,
) -> float:
    """Move `point` downhill to where the surface is locally nearest to `target`."""
    p = len(point)
    distance = _distance(row, point, target, coef, powers)
    for _ in range(_NEWTON_STEPS):
        _slope(row, coef, powers)
        _factor(row, coef, powers, damping, True)
        size = gain = 0.0
        for a in range(p):
            step[a] = 0.0
        for a in range(p):
            whitened = 0.0
            for b in range(a + 1):
                whitened += row.root[a, b] * row.descent[b]
            for b in range(a + 1):
                step[b] += row.root[a, b] * whitened
            gain += whitened * whitened
        for a in range(p):
            size = max(size, abs(step[a]) / (1.0 + abs(point[a])))
        # A step this short is past what the distance can resolve, and Newton's step is trusted.
        last = size <= tolerance or (size < 1e-5 and gain <= 1e-14 * distance)
        length, moved = min(1.0, 1.0 / size), np.inf
        for _ in range(_HALVINGS):
            for a in range(p):
                trial[a] = point[a] + length * step[a]
            moved = _distance(row, trial, target, coef, powers)
            if last or moved < distance:
                break
            length /= 2.0
        if not (moved < distance or (last and moved < np.inf)):
            break
        distance = moved
        for a in range(p):
            point[a] = trial[a]
        if last:
            break
    return distance


@subkernel
def _scratch(coef: Floats, powers: Ints) -> _Row:
    (q, p), k = powers.shape, coef.shape[1]
    degree = 0
    for r in range(q):
        for a in range(p):
            degree = max(degree, powers[r, a])
    table, slopes, jacobian = np.empty((p, degree + 1)), np.empty((p, q)), np.empty((p, k))
    hessian, root = np.empty((p, p)), np.empty((p, p))
    return _Row(table, np.empty(q), slopes, np.empty(k), jacobian, np.empty(p), hessian, root)


@_helper
def _distance(row: _Row, point: Floats, target: Floats, coef: Floats, powers: Ints) -> float:
    """Set the terms and the residual at `point`; return the squared distance."""
    table, terms, resid = row.table, row.terms, row.resid
    for a in range(len(point)):
        table[a, 0] = 1.0
        for power in range(1, table.shape[1]):
            table[a, power] = table[a, power - 1] * point[a]
    for j in range(len(resid)):
        resid[j] = target[j]
    for r in range(len(terms)):
        term = 1.0
        for a in range(len(point)):
            term *= table[a, powers[r, a]]
        terms[r] = term
        for j in range(len(resid)):
            resid[j] -= term * coef[r, j]
    total = 0.0
    for j in range(len(resid)):
        total += resid[j] * resid[j]
    return total


@_helper
def _slope(row: _Row, coef: Floats, powers: Ints) -> None:
    """Set the first derivatives, after `_distance`."""
    table, slopes, jacobian, resid = row.table, row.slopes, row.jacobian, row.resid
    q, p = powers.shape
    for a in range(p):
        for j in range(len(resid)):
            jacobian[a, j] = 0.0
        for r in range(q):
            slope = float(powers[r, a])
            if slope:
                for c in range(p):
                    slope *= table[c, powers[r, c] - (c == a)]
                for j in range(len(resid)):
                    jacobian[a, j] += slope * coef[r, j]
            slopes[a, r] = slope
        descent = 0.0
        for j in range(len(resid)):
            descent += jacobian[a, j] * resid[j]
        row.descent[a] = descent


@_helper
def _factor(row: _Row, coef: Floats, powers: Ints, damping: Floats, newton: bool) -> bool:
    """Set the root, after `_slope`. Return whether the Hessian kept the surface's curvature."""
    if newton:
        _gauss_newton(row, damping, 1.0)
        _add_curvature(row, coef, powers)
        if invert_root(row.hessian, row.root):
            return True
    _gauss_newton(row, damping, 1.0 + 1e-14)
    invert_root(row.hessian, row.root)
    return False


@_helper
def _gauss_newton(row: _Row, damping: Floats, inflation: float) -> None:
    jacobian, hessian = row.jacobian, row.hessian
    for a in range(len(hessian)):
        for b in range(a + 1):
            total = damping[a, b]
            for j in range(jacobian.shape[1]):
                total += jacobian[a, j] * jacobian[b, j]
            hessian[a, b] = total
        hessian[a, a] *= inflation


@_helper
def _add_curvature(row: _Row, coef: Floats, powers: Ints) -> None:
    table, resid, hessian = row.table, row.resid, row.hessian
    q, p = powers.shape
    for r in range(q):
        weight = 0.0
        for j in range(len(resid)):
            weight += coef[r, j] * resid[j]
        for a in range(p):
            for b in range(a + 1):
                count = powers[r, a] * (powers[r, b] - (a == b))
                if count > 0:
                    bend = count * weight
                    for c in range(p):
                        bend *= table[c, powers[r, c] - (c == a) - (c == b)]
                    hessian[a, b] -= bend


@_helper
def invert_root(matrix: Floats, root: Floats) -> bool:
    """Set `root` to L⁻¹, where LL′ = `matrix`, and return whether that is positive definite.

    A direction without a positive pivot gets a zero row, so that no step is taken along it.
    """
    definite = True
    for a in range(len(matrix)):
        pivot = matrix[a, a]
        for b in range(a):
            root[a, b] = 0.0
        for b in range(a):
            entry = 0.0
            for c in range(b + 1):
                entry += matrix[a, c] * root[b, c]
            pivot -= entry * entry
            for c in range(b + 1):
                root[a, c] -= entry * root[b, c]
        scale = 1.0 / np.sqrt(pivot) if pivot > 0.0 else 0.0
        definite &= pivot > 0.0
        for b in range(a):
            root[a, b] *= scale
        root[a, a] = scale
    return definite


@_helper
def _whiten_row(row: _Row, a: int) -> None:
    """Replace row `a` of the derivatives by that of L⁻¹ times them. Earlier rows are read."""
    root, slopes, jacobian, descent = row.root, row.slopes, row.jacobian, row.descent
    for b in range(a, -1, -1):
        kept, weight = 0.0 if b == a else 1.0, root[a, b]
        for r in range(slopes.shape[1]):
            slopes[a, r] = kept * slopes[a, r] + weight * slopes[b, r]
        for j in range(jacobian.shape[1]):
            jacobian[a, j] = kept * jacobian[a, j] + weight * jacobian[b, j]
        descent[a] = kept * descent[a] + weight * descent[b]


@_helper
def _times_triangle(vector: Floats, upper: Floats, out: Floats) -> None:
    for column in range(len(out)):
        total = 0.0
        for r in range(column + 1):
            total += vector[r] * upper[r, column]
        out[column] = total
