"""The covariance of all parameters, from the model linearised at the fit."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.inference.dependence import Dependence
from pypoly.pursuit.joint.inference.noise import Unevenness, fit_unevenness
from pypoly.pursuit.joint.inference.omitted import omitted
from pypoly.pursuit.joint.inference.posterior import Posterior, noise_features, square_root
from pypoly.pursuit.joint.layout import Layout, added
from pypoly.pursuit.joint.solver.evidence import leverages
from pypoly.pursuit.joint.solver.newton import Model, inverted
from pypoly.pursuit.joint.solver.priors import Priors
from pypoly.pursuit.joint.standard import Standard
from pypoly.pursuit.joint.terms.base import Piece, Pool
from pypoly.pursuit.joint.terms.making import FIRST_SIZE
from pypoly.pursuit.joint.terms.smooth import Smooth

_MOST_LEVERAGE = 0.9  # a row that the model interpolates says little about its own noise
_NO_EVENTS = 0.01
_SOME_ROWS = 20_000  # that the noise model and the doubt about slopes are judged on


def posterior(
    data: Standard,
    model: Model,
    published: Ints,
    frames: Floats,
    dependence: Dependence,
    searched: Ints,
) -> Posterior:
    """Find V = H⁻¹MH⁻¹ + σ²H⁻¹PH⁻¹: the noise, and the bias of smoothing.

    H = J′WJ + P, and M sums the products of the scores that rows would have if left out.
    `searched` has the columns whose terms were chosen, and so may have been left out.
    """
    problem, gram, dispersion = model.problem, model.state.gram, model.dispersion
    loosened = Layout([_loosened(piece, model) for piece in model.pieces])
    hessian = Priors(loosened, problem, model.family.categorical).matrix(gram, loosened.theta)[0]
    inverse = inverted(hessian)
    leverage = np.minimum(leverages(model, inverse), _MOST_LEVERAGE)
    meat = _meat(model, _scores(model) / (1 - leverage)[:, None], data.order, dependence)
    penalty = hessian - gram
    # By its root, so that the huge variances of collinear parameters leak into no others.
    root = inverse @ square_root(meat + dispersion * penalty)
    covariance = root @ root.T
    widen = _widening(model, inverse, covariance)
    edf = np.sum(inverse * gram, axis=1) @ widen.diagonal()
    covariance, absent = widen @ covariance @ widen.T, omitted(model, inverse, searched)
    for one in absent:
        ahead = np.pad(-one.follow, [(0, len(covariance) - len(inverse)), (0, 0)])
        lift = np.vstack([ahead, np.eye(len(one.squares))])
        covariance = np.pad(covariance, (0, len(one.squares))) + lift @ one.squares @ lift.T
    pieces = [_finished(piece, problem.z) for piece in model.pieces] + [one.piece for one in absent]
    unevenness, noise = _noise(data, model, leverage)
    unit = data.weight_unit
    if model.family.scaled and len(data.shift) == 1:
        variances = model.family.variance(np.array([data.unit, 1.0]))
        unit *= data.unit**2 / variances[0] * variances[1]
    return Posterior(
        centre=data.centre,
        basis=data.basis,
        correlation=problem.correlation,
        shift=data.shift,
        colouring=data.colouring,
        pieces=tuple(pieces),
        published=published,
        frames=frames,
        penalty=block_diag(penalty, *(one.penalty for one in absent)) * unit,
        covariance=covariance,
        edf=float(edf) / round(problem.responses if model.family.categorical else len(data.shift)),
        dispersion=dispersion * unit,
        unevenness=unevenness,
        noise=noise,
    )


def _loosened(piece: Piece, model: Model) -> Piece:
    """The term with weaker penalties, where a fitted one would pass for knowledge.

    Those on a direction or on slopes were fitted to them, so only enough is kept to bound the
    errors of what the data leave open. Nor is a curve that looks straight known to be: its first
    bend keeps nearly all its freedom, and one that the search chose gets three times its variance.
    """
    assert piece.prior is not None
    weight, pool = piece.prior.weight.copy(), piece.prior.pool
    information = model.information * model.problem.observations
    if (entries := (pool == Pool.DIRECTION) | (pool == Pool.SLOPES)).any():
        weight[entries] = weight[entries].min() / 2
        weight[pool == Pool.SLOPES] = np.minimum(weight[pool == Pool.SLOPES], information / 20)
    weight[pool == Pool.CURVES] /= 3
    if isinstance(piece, Smooth):
        size = len(piece.basis.matrix) / FIRST_SIZE
        if piece.kind == "ridge":
            weight[1:3] = np.minimum(
                weight[1:3], information * np.array([0.2, 10]) * size ** np.r_[3, 5]
            )
        elif pool[0] == Pool.NONE:
            weight[0] = min(weight[0], information * 0.2 * size**3)
    return piece.with_state(piece.theta, weight)


def _finished(piece: Piece, z: Floats) -> Piece:
    """The term as it is kept: with no prior, and with splines that stop at the data's edge."""
    if not isinstance(piece, Smooth):
        return replace(piece, prior=None)
    low, high = piece.basis.breaks[[0, -1]].tolist()
    reach = low - (high - low) / 2, high + (high - low) / 2
    return replace(piece, prior=None, basis=replace(piece.basis, held=reach))


def _scores(model: Model) -> Floats:
    """The rows' scores; or their standard deviations, where no event is expected in any number."""
    problem, family, score = model.problem, model.family, model.state.score
    if family.scaled or score.shape[1] > 1:
        return score
    variance = problem.weight * family.working(problem.y, model.state.link).root ** 2
    silent = variance * len(variance) < _NO_EVENTS
    return np.where(silent[:, None], np.maximum(np.sqrt(variance)[:, None], np.abs(score)), score)


def _meat(model: Model, scores: Floats, order: Ints, dependence: Dependence) -> Floats:
    problem, shares = model.problem, model.layout.shares(model.layout.theta)
    if dependence.independent:
        scores = scores / np.sqrt(problem.weight)[:, None] if problem.copies else scores
        return added(
            model.over_blocks(lambda rows, f, _: (part := f * (shares @ scores[rows].T)) @ part.T)
        )
    each = np.empty((len(scores), len(shares)))
    for rows, part in model.over_blocks(lambda rows, f, _: (rows, f * (shares @ scores[rows].T))):
        each[order[rows]] = part.T
    units = dependence.units(each)
    return units.T @ units


def _widening(model: Model, inverse: Floats, covariance: Floats) -> Floats:
    """A map of the parameters' errors that allows for the slopes in J being estimates.

    Gauss–Newton credits a direction with information Σg′², but on average the true Hessian has
    less by Σvar(g′). The direction's errors grow in that ratio, and the curves' errors follow.
    """
    z, growth = model.problem.thinned(_SOME_ROWS).z, np.full(len(inverse), np.nan)
    for piece, place in model.layout:
        if isinstance(piece, Smooth) and piece.axis is None:
            points, own = piece.project(z), slice(place.start, place.start + piece.linear)
            slopes = piece.basis.features(points + 1e-4) - piece.basis.features(points - 1e-4)
            products, curve = slopes @ slopes.T, piece.theta[: piece.linear]
            doubt = max(float(np.sum(products * covariance[own, own])), 0.0)
            growth[place][piece.turning] = doubt / max(
                float(curve @ products @ curve), doubt, 1e-300
            )
    turned, widen = np.flatnonzero(np.isfinite(growth)), np.eye(len(inverse))
    follow = np.linalg.solve(inverse[np.ix_(turned, turned)], inverse[turned]).T
    widen[:, turned] += follow * growth[turned]
    return widen


def _noise(data: Standard, model: Model, leverage: Floats) -> tuple[Unevenness, Floats]:
    """How a Gaussian response's noise varies, and its size."""
    problem, rows = model.problem, slice(None, None, len(leverage) // _SOME_ROWS + 1)
    if not model.family.has_units or model.family.learns:
        return Unevenness(np.zeros(0, np.int64), np.zeros(1)), np.zeros(len(data.shift))
    residual = (problem.y - model.state.link)[rows]
    weight = problem.weight[rows] / (1 - leverage[rows])
    signed = noise_features(model.layout, problem.z[:, rows].astype(float))
    unevenness = fit_unevenness(signed, np.sqrt(weight * np.sum(residual**2, axis=1)))
    evened = np.sqrt(weight / unevenness.variance(signed) / len(weight))[:, None]
    deviation = np.hypot.reduce(evened * residual @ data.colouring, axis=0)
    return unevenness, deviation * np.sqrt(data.weight_unit)
