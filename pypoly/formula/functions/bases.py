"""Polynomial and spline bases. They agree with R's to rounding, and replay their training fit."""

import math
from collections.abc import Iterator

import numpy as np

from pypoly._core.types import Floats
from pypoly.data.labels import numbered
from pypoly.data.vector import Vector, numeric
from pypoly.errors import DataError, FormulaError
from pypoly.formula import limits
from pypoly.formula.functions import libm
from pypoly.formula.functions.registry import Evaluate, Memory, builtin
from pypoly.formula.functions.summaries import quantiles
from pypoly.formula.syntax import Node


@builtin("poly", "polym")
def poly(
    *x: Vector,
    degree: int | None = None,
    coefs: Node | None = None,
    raw: bool = False,
    memory: Memory,
    evaluate: Evaluate,
) -> Vector:
    if degree is None and len(x) == 2 and x[1].data.size == 1 and memory.get("inputs", 1) == 1:
        degree = _whole(x[-1].numbers().item())
        x = x[:-1]
    memory["inputs"] = len(x)
    degree = _degree(1 if degree is None else degree)
    if len(set(map(len, x))) > 1:
        raise FormulaError("the variables differ in length; write degree = before the degree")
    columns = [c for part in x for c in part.numbers().reshape(len(part), part.width).T]
    limits.check(len(columns), limits.MAX_DEGREE, "variables in a polynomial")
    limits.check_matrix(len(x[0]), math.comb(len(columns) + degree, degree) - 1)
    if coefs is not None and coefs.text != "NULL":
        memory = _given_recurrences(coefs, len(columns), degree, evaluate)
    bases = [
        _powers(column, degree)
        if raw
        else _orthogonal(column, degree, memory.setdefault(str(i), {}))
        for i, column in enumerate(columns)
    ]
    if len(bases) == 1:
        return numeric(bases[0], numbered(degree))
    degrees = list(_degrees(len(bases), degree))[1:]
    products = np.ones((len(x[0]), len(degrees)), order="F")
    for product, powers in zip(products.T, degrees, strict=True):
        for basis, power in zip(bases, powers, strict=True):
            product *= basis[:, power - 1] if power else 1
    return numeric(products, [".".join(map(str, powers)) for powers in degrees])


def _given_recurrences(coefs: Node, count: int, degree: int, evaluate: Evaluate) -> Memory:
    """R's ``list(alpha =, norm2 =)``, or a list of such, as what `_orthogonal` would learn."""
    memory = {}
    for i, part in enumerate([coefs] if any(coefs.keywords) else coefs.children):
        given = zip(part.keywords, part.children, strict=False)
        values = {key: evaluate(node).numbers().tolist() for key, node in given}
        alpha, norms = values.get("alpha", []), values.get("norm2", [])[1:]
        if len(alpha) >= degree and len(norms) > degree:
            recurrence = {"alpha": dict(enumerate(alpha)), "norms2": dict(enumerate(norms))}
            memory[str(i)] = {"center": 0.0, "scale": 1.0, "recurrence": recurrence}
    if memory.keys() != set(map(str, range(count))):
        raise FormulaError("coefs must be a list(alpha = , norm2 = ) for each variable")
    return memory


def _degrees(variables: int, total: int) -> Iterator[tuple[int, ...]]:
    """All tuples of degrees that add up to `total` at most, the first varying fastest."""
    if not variables:
        yield ()
        return
    for last in range(total + 1):
        yield from ((*rest, last) for rest in _degrees(variables - 1, total - last))


def _powers(x: Floats, degree: int) -> Floats:
    powers = (libm.power(x, np.array([float(power)])) for power in range(2, degree + 1))
    return np.array([x, *powers]).T


def _orthogonal(x: Floats, degree: int, memory: Memory) -> Floats:
    from formulaic.transforms.poly import poly as three_term_recurrence

    _refuse_infinite(x)
    if not memory:
        if np.isnan(x).any():
            raise DataError("an orthogonal polynomial cannot have missing values; drop those rows")
        if degree >= len(np.unique(x)):
            raise DataError("the degree must be less than the number of distinct values")
        # Centring keeps the digits of data far from 0; scaling keeps the powers in range.
        memory["center"], memory["scale"] = float(x.mean()), float(np.ptp(x))
        memory["recurrence"] = {}
    z = (x - memory["center"]) / memory["scale"]
    return np.asarray(three_term_recurrence(z, degree, _state=memory["recurrence"]))


@builtin("bs")
def bs(
    x: Floats,
    df: int | None = None,
    knots: Floats | None = None,
    degree: int = 3,
    intercept: bool = False,
    boundary_knots: Floats | None = None,
    *,
    memory: Memory,
) -> Vector:
    count = 0 if df is None else df - _degree(degree) - intercept
    sequence = _knot_sequence(x, count, knots, boundary_knots, _degree(degree), memory)
    basis = _b_splines(x, sequence, degree)[:, 0 if intercept else 1 :]
    return numeric(basis, numbered(basis.shape[1]))


@builtin("ns")
def ns(
    x: Floats,
    df: int | None = None,
    knots: Floats | None = None,
    intercept: bool = False,
    boundary_knots: Floats | None = None,
    *,
    memory: Memory,
) -> Vector:
    """Cubic B-splines with no curvature at the boundary knots, and straight beyond them."""
    from scipy.interpolate import BSpline

    count = 0 if df is None else df - 1 - intercept
    sequence = _knot_sequence(x, count, knots, boundary_knots, 3, memory)
    ends, first = sequence[[0, -1]], 0 if intercept else 1
    if "combinations" not in memory:
        identity = np.eye(len(sequence) - 4)[:, first:]
        curvatures = BSpline(sequence, identity, 3)(ends, nu=2)
        memory["combinations"] = identity @ np.linalg.qr(curvatures.T, "complete").Q[:, 2:]
    splines = BSpline(sequence, memory["combinations"], 3)
    inside = np.clip(x, *ends)
    basis = splines(inside)
    beyond = np.flatnonzero(x != inside)
    basis[beyond] += (x - inside)[beyond, None] * splines(inside[beyond], nu=1)
    return numeric(basis, numbered(basis.shape[1]))


def _knot_sequence(
    x: Floats, count: int, knots: Floats | None, ends: Floats | None, degree: int, memory: Memory
) -> Floats:
    """All the knots; unless given, `count` inner ones go at quantiles of the training data."""
    _refuse_infinite(x)
    limits.check_matrix(len(x), (count if knots is None else len(knots)) + degree)
    if "knots" in memory:
        return memory["knots"]
    present = x[~np.isnan(x)]
    if ends is None:
        ends = np.array([present.min(initial=np.inf), present.max(initial=-np.inf)])
        if not ends[0] < ends[1]:
            raise DataError("x must have at least 2 distinct values")
    ends = np.sort(ends)
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise FormulaError("Boundary.knots must be two different finite numbers")
    if knots is None:
        if count < 0:
            raise FormulaError(f"df is too small by {-count}")
        shares = np.linspace(0, 1, count + 2)[1:-1]
        knots = quantiles(present[(present >= ends[0]) & (present <= ends[1])], shares)
    if not ((knots > ends[0]) & (knots < ends[1])).all():
        raise DataError(
            "the inner knots must lie between the boundary knots; with many tied values, "
            "lower df or give knots ="
        )
    memory["knots"] = np.sort(np.concatenate([knots, ends.repeat(degree + 1)]))
    return memory["knots"]


def _b_splines(x: Floats, sequence: Floats, degree: int) -> Floats:
    from scipy.interpolate import BSpline

    return BSpline(sequence, np.eye(len(sequence) - degree - 1), degree)(x)


def _refuse_infinite(x: Floats) -> None:
    if np.isinf(x).any():
        raise DataError(f"x is infinite at position {np.argmax(np.isinf(x))}")


def _whole(value: float) -> int:
    return int(value) if value.is_integer() else 0


def _degree(degree: int) -> int:
    if not 1 <= degree <= limits.MAX_DEGREE:
        raise FormulaError(f"degree must be a whole number from 1 to {limits.MAX_DEGREE}")
    return degree
