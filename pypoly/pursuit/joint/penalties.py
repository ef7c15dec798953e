"""The Gaussian priors on curves and directions, and their updates by marginal likelihood."""

import numpy as np

from pypoly._core import lapack
from pypoly._core.jit import kernel, subkernel
from pypoly._core.types import Floats
from pypoly.pursuit.joint.state import Terms

STIFFNESS = 1e3  # of a constraint's spring, relative to all else that acts on its parameters
_DIFFERENCES = np.array([[-1.0, 1, 0, 0], [1, -2, 1, 0], [-1, 3, -3, 1]])
_LARGEST_CHANGE = 10.0  # of a smoothing parameter in one update
_POOLING = 3.0  # observations' worth of belief that a direction's entries share one variance


@subkernel
def _coupling(size: int) -> float:
    """How much of the penalty on third differences also falls on second ones.

    With none, a curve would leave the data as a parabola rather than straighten out.
    """
    return 3.0 / (size - 3) ** 2


@subkernel
def _weight(terms: Terms, m: int, k: int) -> float:
    """The whole penalty on differences of order ``k + 1``."""
    return terms.smoothing[m, k] + (k == 1) * _coupling(terms.size[m]) * terms.smoothing[m, 2]


@subkernel
def add_curve_penalty(matrix: Floats, start: int, terms: Terms, m: int) -> None:
    """Add term `m`'s penalty on its spline coefficients to the block that begins at `start`."""
    size, smoothing = terms.size[m], terms.smoothing
    for k in range(3):
        weight = _weight(terms, m, k)
        for i in range(start, start + size - k - 1):
            for a in range(k + 2):
                for b in range(a, k + 2):
                    matrix[i + a, i + b] += weight * _DIFFERENCES[k, a] * _DIFFERENCES[k, b]
    # Neither centred data nor differences see a curve's level, so one coefficient is tied to 0.
    middle = start + size // 2
    matrix[middle, middle] += 1 + smoothing[m, 0] + smoothing[m, 1] + smoothing[m, 2]


@subkernel
def _add_direction_penalty(
    hessian: Floats, start: int, correlation: Floats, terms: Terms, m: int
) -> float:
    """Add the shrinkage, and a stiff spring that keeps steps tangent to w′Cw = 1.

    Return the log determinant of what was added.
    """
    p, shrinkage = len(correlation), terms.shrinkage
    normal, trace = np.zeros(p), 0.0
    for j in range(p):
        trace += hessian[start + j, start + j] + shrinkage[m, j]
        for k in range(p):
            normal[j] += correlation[j, k] * terms.direction[m, k]
    stiffness, log_determinant, stretch = STIFFNESS * trace, 0.0, 1.0
    for j in range(p):
        shrinkage[m, j] = max(shrinkage[m, j], 1e-10 * trace)  # collinear data have nothing else
        hessian[start + j, start + j] += shrinkage[m, j]
        for k in range(j, p):
            hessian[start + j, start + k] += stiffness * normal[j] * normal[k]
        log_determinant += np.log(shrinkage[m, j])
        stretch += stiffness * normal[j] ** 2 / shrinkage[m, j]
    return log_determinant + np.log(stretch)


@kernel
def add_penalties(hessian: Floats, correlation: Floats, terms: Terms) -> float:
    """Add every penalty to a matrix that starts with all splines and then all directions.

    Return the log determinant of the directions' part.
    """
    start, log_determinant = 0, 0.0
    for m in range(len(terms.size)):
        add_curve_penalty(hessian, start, terms, m)
        start += terms.size[m]
    for m in range(len(terms.size)):
        log_determinant += _add_direction_penalty(hessian, start, correlation, terms, m)
        start += len(correlation)
    return log_determinant


@subkernel
def _roughness(terms: Terms, m: int, k: int) -> float:
    total = 0.0
    for i in range(terms.size[m] - k - 1):
        difference = 0.0
        for a in range(k + 2):
            difference += _DIFFERENCES[k, a] * terms.spline[m, i + a]
        total += difference * difference
    return total


@subkernel
def penalty(terms: Terms) -> tuple[float, float]:
    """The total penalty on the curves, and on the directions."""
    curves = directions = 0.0
    for m in range(len(terms.size)):
        for k in range(3):
            curves += _weight(terms, m, k) * _roughness(terms, m, k)
        for j in range(terms.direction.shape[1]):
            directions += terms.shrinkage[m, j] * terms.direction[m, j] ** 2
    return curves, directions


@subkernel
def update_smoothing(
    terms: Terms, m: int, inverse: Floats, start: int, variance: float, rows: int
) -> float:
    """Take a Fellner–Schall step for term `m`. Return the old penalty's log determinant."""
    size, smoothing = terms.size[m], terms.smoothing
    prior = np.zeros((size, size))
    add_curve_penalty(prior, 0, terms, m)
    log_determinant = lapack.factorise(prior)
    lapack.invert(prior)
    terms.edf[m] = trace = roughness = 0.0
    for k in range(3):
        inherited = _coupling(size) if k == 2 else 0.0
        trace, roughness = inherited * trace, inherited * roughness + _roughness(terms, m, k)
        for i in range(size - k - 1):
            for a in range(k + 2):
                for b in range(a, k + 2):
                    learnt = prior[i + a, i + b] - inverse[start + i + a, start + i + b]
                    trace += (1 + (a != b)) * _DIFFERENCES[k, a] * _DIFFERENCES[k, b] * learnt
        terms.edf[m] += smoothing[m, k] * trace
        change = variance * trace / (roughness + 1e-300)
        smoothing[m, k] *= min(max(change, 1 / _LARGEST_CHANGE), _LARGEST_CHANGE)
        # These bounds keep the matrices positive definite in double precision.
        ceiling = 1e6 * rows if k == 0 else min(1e6 * rows, 1e9 * smoothing[m, 0])
        smoothing[m, k] = min(max(smoothing[m, k], 1e-10 * rows), ceiling)
    return log_determinant


@subkernel
def determined(terms: Terms, m: int, inverse: Floats, start: int) -> float:
    """How many entries of a direction are set by the data or its length, and not by the prior."""
    total = 0.0
    for j in range(terms.direction.shape[1]):
        total += 1 - terms.shrinkage[m, j] * inverse[start + j, start + j]
    return max(total, 1.0)


@subkernel
def update_shrinkage(terms: Terms, m: int, inverse: Floats, start: int, variance: float) -> float:
    """Take MacKay's step for the prior variance of each entry of direction `m`.

    The variances are drawn towards a common one. Return what their spread costs, as −2 log prior.
    """
    direction, shrinkage = terms.direction, terms.shrinkage
    p = direction.shape[1]
    length = 0.0
    for j in range(p):
        length += direction[m, j] ** 2
    common, cost = length / determined(terms, m, inverse, start), 0.0
    for j in range(p):
        share = max(1 - shrinkage[m, j] * inverse[start + j, start + j], 0.0)
        ratio = common * (share + _POOLING) / (direction[m, j] ** 2 + _POOLING * common)
        shrinkage[m, j] = variance * ratio / common
        cost += _POOLING * (ratio - 1 - np.log(ratio))
    return cost
