"""Leverages and the covariance of all parameters, from the model linearised at the fit."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pypoly._types import Floats
from pypoly.pursuit.joint import ridges
from pypoly.pursuit.joint.penalties import STIFFNESS, add_penalties
from pypoly.pursuit.joint.search import Model
from pypoly.pursuit.joint.state import Rows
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
    return Linearised(fit, edf, np.minimum(leverage, _MOST_LEVERAGE), covariance)


def _penalised(gram: Floats, rows: Rows, model: Model, fit: Fit, variance: float) -> Floats:
    """The upper triangle of H. A loading is uniform on the unit sphere, and held to it."""
    hessian, q = gram.copy(), len(fit.yb)
    add_penalties(
        hessian,
        rows.correlation,
        model.terms.copy()._replace(
            shrinkage=model.terms.shrinkage * 0 + model.terms.shrinkage.min(1, keepdims=True) * 0.5
        ),
    )
    if q > 1:
        for place, loading in zip(ridges.layout(fit)[2], model.terms.loading, strict=True):
            block = hessian[place, place]
            block += (q * variance + 1e-10) * np.eye(q)
            block += STIFFNESS * np.trace(block) * np.outer(loading, loading)
    return hessian


def _gram(block: Floats) -> Floats:
    return block.T @ block
