"""Leverages and the covariance of all parameters, from the model linearised at the fit."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pypoly._core.types import Floats
from pypoly.pursuit.joint import ridges
from pypoly.pursuit.joint.penalties import STIFFNESS, add_penalties
from pypoly.pursuit.joint.search import Model
from pypoly.pursuit.joint.state import FIRST_SIZE, Rows
from pypoly.pursuit.terms import Fit

_MOST_LEVERAGE = 0.9  # a row that the model interpolates says little about its own noise


class Linearised(NamedTuple):
    """What the Jacobian J and the penalised Hessian H = J′J + P say about a model."""

    fit: Fit
    edf: float
    leverage: Floats
    covariance: Floats


def linearise(rows: Rows, model: Model) -> Linearised:
    """Find V = H⁻¹J′diag(r²/(1 − h)²)JH⁻¹ + σ²H⁻¹PH⁻¹: the noise, and the bias of smoothing."""
    fit = ridges.as_fit(rows, model.terms)
    effects = ridges.effects(fit)
    shared, root = effects @ effects.T, np.sqrt(rows.weight)[:, None]
    gram = shared * sum(_gram(root[part] * block) for part, block in ridges.features(fit, rows.z))
    squares = rows.weight @ np.sum(model.residual**2, axis=1)
    hessian = _penalised(gram, rows, model, fit, squares / (len(rows.z) * rows.responses))
    inverse = cho_solve(cho_factor(hessian), np.eye(len(hessian)))
    leverage, meat = np.empty(len(rows.z)), np.zeros_like(gram)
    for part, block in ridges.features(fit, rows.z):
        block *= root[part]
        leverage[part] = ridges.quadratic_forms(block, inverse * shared) / len(fit.yb)
        left_out = model.residual[part] / (1 - np.minimum(leverage[part, None], _MOST_LEVERAGE))
        meat += _gram(block * (root[part] * left_out @ effects.T))
    edf = float(leverage.sum())
    variance = squares / (max(len(rows.z) - edf, 0.1) * rows.responses)
    covariance = inverse @ (meat - variance * gram) @ inverse + variance * inverse
    widen = _widening(rows, fit, inverse, covariance)
    covariance = widen @ covariance @ widen.T
    return Linearised(fit, edf, np.minimum(leverage, _MOST_LEVERAGE), covariance)


def _widening(rows: Rows, fit: Fit, inverse: Floats, covariance: Floats) -> Floats:
    """A map of the parameters' errors that allows for the slopes in J being estimates.

    Gauss–Newton credits a direction with information Σg′², but on average the true Hessian has
    less by Σvar(g′). The direction's errors grow in that ratio, and the curves' errors follow.
    """
    splines, directions, _, _ = ridges.layout(fit)
    growth = []
    for term, place in zip(fit.terms, splines, strict=True):
        curve, projection = ridges.spline(term), rows.z @ term.direction
        slopes = curve.slope_basis(projection)
        doubt = rows.weight @ ridges.quadratic_forms(slopes, covariance[place, place])
        information = rows.weight @ (slopes @ curve.coefficients) ** 2
        growth.append(doubt / np.max([information, doubt, 1e-300]))
    turned = slice(directions[0].start, directions[-1].stop)
    follow = np.linalg.solve(inverse[turned, turned], inverse[turned]).T
    widen = np.eye(len(inverse))
    widen[:, turned] += follow * np.repeat(growth, rows.z.shape[1])
    return widen


def _penalised(gram: Floats, rows: Rows, model: Model, fit: Fit, variance: float) -> Floats:
    """The upper triangle of H. A loading is uniform on the unit sphere, and held to it."""
    hessian, q = gram.copy(), len(fit.yb)
    # A direction's penalties were fitted to it, so they are no evidence about it. Only enough is
    # kept to bound the errors of what the data leave open.
    terms = model.terms.copy()
    terms.shrinkage[:] = terms.shrinkage.min(axis=1, keepdims=True) / 2
    # Nor is a curve that looks straight known to be: its first bend keeps nearly all its freedom.
    ceiling = len(rows.z) * np.array([0.2, 10]) * (terms.size[:, None] / FIRST_SIZE) ** [3, 5]
    terms.smoothing[:, 1:] = np.minimum(terms.smoothing[:, 1:], ceiling)
    add_penalties(hessian, rows.correlation, terms)
    if q > 1:
        for place, loading in zip(ridges.layout(fit)[2], model.terms.loading, strict=True):
            block = hessian[place, place]
            block += (q * variance + 1e-10) * np.eye(q)
            block += STIFFNESS * np.trace(block) * np.outer(loading, loading)
    return hessian


def _gram(block: Floats) -> Floats:
    return block.T @ block
