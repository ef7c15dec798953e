"""Fitted terms as functions of the standardised predictors, and their Jacobian."""

from collections.abc import Iterator

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.splines import SplineCurve
from pypoly.pursuit.joint.state import Rows, Terms
from pypoly.pursuit.terms import Fit, Term

_CELLS = 1 << 20  # of a Jacobian held at a time


def as_fit(rows: Rows, terms: Terms) -> Fit:
    """The model of ``rows.y + rows.level`` on ``rows.z``, with its curves as they were fitted."""
    ridges = []
    for m, projection in enumerate(terms.direction @ rows.z.T):
        low, high = terms.span[m].tolist()
        seen = float(projection.min()), float(projection.max())
        curve = SplineCurve(terms.spline[m, : terms.size[m]].copy(), (low, high), seen)
        ridges.append(Term(terms.direction[m], terms.loading[m], curve, float(terms.edf[m])))
    return Fit(tuple(ridges), rows.level, 1.0, {})


def spline(term: Term) -> SplineCurve:
    """The curve of a term that this method fitted."""
    if not isinstance(term.curve, SplineCurve):
        raise ValueError("a joint fit's curves are splines")
    return term.curve


def layout(fit: Fit) -> tuple[list[slice], list[slice], list[slice], slice]:
    """Where each term's splines, direction and loading stand among the parameters; then the level.

    A single response's loadings are ±1, so they are not parameters.
    """
    count, q = len(fit.terms), len(fit.yb)
    widths = [len(spline(term).coefficients) for term in fit.terms]
    widths += [len(term.direction) for term in fit.terms] + [q * (q > 1)] * count + [q]
    ends = np.cumsum(widths).tolist()
    places = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
    return places[:count], places[count : 2 * count], places[2 * count : -1], places[-1]


def effects(fit: Fit) -> Floats:
    """How each parameter is shared among the responses, as parameters × responses.

    The derivative of response k at row i in parameter a is ``features[i, a] * effects[a, k]``.
    """
    splines, directions, loadings, level = layout(fit)
    shares = np.empty((level.stop, len(fit.yb)))
    for term, curve, direction in zip(fit.terms, splines, directions, strict=True):
        shares[curve] = shares[direction] = term.coefficients
    for place in [*loadings, level]:
        shares[place] = np.eye(place.stop - place.start, len(fit.yb))
    return shares


def features(fit: Fit, z: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of rows with their part of the Jacobian; see `effects`."""
    splines, directions, loadings, level = layout(fit)
    step = max(_CELLS // level.stop, 1)
    for start in range(0, len(z), step):
        part = z[start : start + step]
        block = np.ones((len(part), level.stop))
        for m, (term, projection) in enumerate(zip(fit.terms, fit.projections(part), strict=True)):
            curve = spline(term)
            basis = block[:, splines[m]] = curve.basis(projection)
            block[:, directions[m]] = curve.derivative(projection)[:, None] * part
            block[:, loadings[m]] = (basis @ curve.coefficients)[:, None]
        yield slice(start, start + step), block


def quadratic_forms(block: Floats, matrix: Floats) -> Floats:
    """``row @ matrix @ row`` for each row of the block."""
    return np.einsum("ij,ij->i", block @ matrix, block)
