"""Fit given terms: Levenberg–Marquardt on all their parameters, with their penalties."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from pypoly._core.types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.solver.model import VOUCHED, Model
from pypoly.pursuit.joint.solver.priors import Priors
from pypoly.pursuit.joint.solver.problem import Panel, Pass, Problem, sweep
from pypoly.pursuit.joint.terms.base import Piece

_NOISE_FLOOR = 1e-10  # of the response's variance, so that an exact fit has a finite likelihood
_RETRIES = 6
_BROKE_DOWN = "the joint fit broke down: the data or weights are too ill-conditioned"


def refine(
    problem: Problem,
    pieces: Sequence[Piece],
    family: Family,
    *,
    tolerance: float = 0.3,
    steps: int = 25,
    held: int = 0,
) -> Model:
    """Improve the terms until a step changes −2 log marginal likelihood by less than `tolerance`.

    The penalties are re-estimated at each step after the first `held`.
    """
    tolerance *= max(len(problem) / 4000, 1.0)  # the criterion grows with the rows
    model = _descend(problem, pieces, family, 0.0, tolerance, steps, held)
    for _ in range(steps if family.learns else 0):
        mu = family.mean(model.state.link)
        family, constant = family.refitted(problem.y, mu, problem.weight, model.edf)
        before = model.criterion
        model = _descend(problem, model.pieces, family, constant, tolerance, steps, 0)
        if abs(model.criterion - before) < 10 * tolerance:
            break
    return model


def _descend(
    problem: Problem,
    pieces: Sequence[Piece],
    family: Family,
    constant: float,
    tolerance: float,
    steps: int,
    held: int,
) -> Model:
    layout = Layout(sorted(pieces, key=lambda piece: piece.moves))
    priors = Priors(layout, problem, family.categorical)
    panels = [Panel(problem, rows, layout, keep=True) for rows in problem.blocks]
    theta, damping = layout.theta, 0.0
    if (state := sweep(panels, family, theta)) is None:
        raise DataError(_BROKE_DOWN)
    misfit = occam = np.inf
    for step in range(steps + 1):
        hessian, log_prior = priors.matrix(state.gram, theta)
        factor = _factorise(hessian)
        inverse_factor = lapack.dtrtri(factor, lower=True)[0]
        spread = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
        determined = np.maximum(1 - priors.precision * spread, 0.0)
        edf = determined.sum() - len(priors.spheres)
        dispersion = _dispersion(problem, family, state, edf)
        before = misfit / dispersion + occam
        misfit = state.deviance + priors.penalty(theta) + problem.observations * _NOISE_FLOOR
        occam = 2 * np.log(factor.diagonal()).sum() - log_prior + priors.hyperprior
        if abs(before - misfit / dispersion - occam) < tolerance:
            if step > held + 1 or (step > 1 and not held):  # the penalties have settled too
                break
            held = min(held, step)
        if step == steps:
            break
        theta, state, damping = _move(
            panels, family, priors, theta, state, hessian, factor, damping
        )
        if step >= held:
            priors.update(theta, determined, dispersion, state.information)
    return Model(
        problem,
        priors.pieces(theta),
        family,
        constant,
        state,
        priors.precision,
        inverse_factor.T @ inverse_factor,
        determined,
        float(edf),
        dispersion,
        misfit,
        float(occam),
    )


def _dispersion(problem: Problem, family: Family, state: Pass, edf: float) -> float:
    if not problem.dispersed:
        return family.dispersion
    spare = problem.observations - edf
    if not family.scaled:
        return float(max((state.pearson + VOUCHED) / (max(spare, 0.0) + VOUCHED), 1.0))
    # A fit that nearly interpolates has small residuals whatever the noise, so the variance is
    # kept from collapsing until enough degrees of freedom are left to vouch for it.
    doubt = np.exp(-max(spare, 0.0) * 8 / max(edf, 8.0)) / 2
    return float(state.pearson / max(spare, 1.0) + _NOISE_FLOOR + doubt)


def inverted(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix."""
    root = lapack.dtrtri(_factorise(matrix), lower=True)[0]
    return root.T @ root


def _factorise(matrix: Floats) -> Floats:
    """The lower Cholesky factor. Rounding can call for a slightly heavier diagonal."""
    for jitter in (0.0, 1e-12, 1e-9, 1e-6):
        heavier = matrix + np.diag(jitter * matrix.diagonal()) if jitter else matrix
        factor, status = lapack.dpotrf(heavier.T, lower=True)
        if status == 0 and np.isfinite(factor[-1, -1]):
            return factor
    raise DataError(_BROKE_DOWN)


def _move(
    panels: list[Panel],
    family: Family,
    priors: Priors,
    theta: Floats,
    state: Pass,
    hessian: Floats,
    factor: Floats,
    damping: float,
) -> tuple[Floats, Pass, float]:
    """Take a step that lowers the penalised deviance, if any does. The damping comes last."""
    layout, gradient = priors.layout, state.gradient - priors.precision * theta
    to_beat = (state.deviance + priors.penalty(theta)) * (1 + 1e-13)
    for attempt in range(_RETRIES):
        if damping and priors.spheres:
            damped = hessian.copy()
            for place, _ in priors.spheres:
                extra = damping * (state.gram.diagonal()[place] + priors.precision[place]).mean()
                damped[place, place] += extra * np.eye(place.stop - place.start)
            factor = _factorise(damped)
        length = 0.4 ** max(attempt - 2 * bool(priors.spheres), 0)
        trial = priors.normalised(theta + length * _step(layout, theta, factor, gradient))
        if moved := sweep(panels, family, trial, to_beat - priors.penalty(trial)):
            return trial, moved, min(damping / 4, 1.0) if damping > 1e-3 else 0.0
        damping = max(10 * damping, 1e-2)
    return theta, state, 1.0


def _step(layout: Layout, theta: Floats, factor: Floats, gradient: Floats) -> Floats:
    """The Newton step, or the nearest to it that keeps the terms' shapes."""
    step = lapack.dpotrs(factor, gradient, lower=True)[0]
    blocks = [
        np.pad(rows, ((0, 0), (place.start, layout.size - place.start - piece.linear)))
        for piece, place in layout
        if (rows := piece.inequalities()) is not None
    ]
    if not blocks:
        return step
    from scipy.optimize import nnls

    # The dual problem: how hard each bound must push.
    pushes = lapack.dtrtrs(factor, np.vstack(blocks).T, lower=True)[0]
    pushes /= np.linalg.norm(pushes, axis=0)
    forces = nnls(pushes, -factor.T @ (theta + step), maxiter=50 * pushes.shape[1])[0]
    return step + lapack.dtrtrs(factor, pushes @ forces, lower=True, trans=1)[0]
