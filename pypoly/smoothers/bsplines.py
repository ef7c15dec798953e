"""Cubic B-splines on one knot interval, after de Boor's *A Practical Guide to Splines*.

Four splines are alive on an interval, and six knots shape them: three on either side.
"""

from pypoly._core.jit import inlined, subkernel
from pypoly._core.types import Floats

Four = tuple[float, float, float, float]
Six = tuple[float, float, float, float, float, float]


@inlined
def four(values: Floats, first: int) -> Four:
    return values[first], values[first + 1], values[first + 2], values[first + 3]


@inlined
def local_knots(knots: Floats, first: int) -> Six:
    """The knots around the interval on which the splines from `first` on are alive."""
    t = knots[first + 1 :]
    return t[0], t[1], t[2], t[3], t[4], t[5]


@inlined
def basis(t: Six, u: float) -> Four:
    """The four splines at `u`, by the Cox–de Boor triangle."""
    left0, left1, left2 = u - t[2], u - t[1], u - t[0]
    right0, right1, right2 = t[3] - u, t[4] - u, t[5] - u
    b0, b1 = _linear_basis(t, u)
    q0, q1 = b0 / (right0 + left1), b1 / (right1 + left0)
    b0, b1, b2 = right0 * q0, left1 * q0 + right1 * q1, left0 * q1
    q0, q1, q2 = b0 / (right0 + left2), b1 / (right1 + left1), b2 / (right2 + left0)
    return right0 * q0, left2 * q0 + right1 * q1, left1 * q1 + right2 * q2, left0 * q2


@inlined
def evaluate(t: Six, c: Four, u: float) -> float:
    """The spline with coefficients `c` at `u`, by de Boor's algorithm."""
    a0 = _between(c[0], c[1], u - t[0], t[3] - u)
    a1 = _between(c[1], c[2], u - t[1], t[4] - u)
    a2 = _between(c[2], c[3], u - t[2], t[5] - u)
    a0, a1 = _between(a0, a1, u - t[1], t[3] - u), _between(a1, a2, u - t[2], t[4] - u)
    return _between(a0, a1, u - t[2], t[3] - u)


@subkernel
def curvatures(t: Six, u: float) -> Four:
    """The second derivatives of the four splines at `u`, by differencing twice."""
    d0, d1, d2 = 3 / (t[3] - t[0]), 3 / (t[4] - t[1]), 3 / (t[5] - t[2])
    e0, e1 = 2 / (t[3] - t[1]), 2 / (t[4] - t[2])
    h0, h1 = _linear_basis(t, u)
    return (
        d0 * e0 * h0,
        (-d1 - d0) * e0 * h0 + d1 * e1 * h1,
        d1 * e0 * h0 + (-d2 - d1) * e1 * h1,
        d2 * e1 * h1,
    )


@inlined
def _linear_basis(t: Six, u: float) -> tuple[float, float]:
    left, right = u - t[2], t[3] - u
    quotient = 1 / (right + left)
    return right * quotient, left * quotient


@inlined
def _between(low: float, high: float, left: float, right: float) -> float:
    return (high * left + low * right) / (left + right)
