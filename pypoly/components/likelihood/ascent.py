"""From one start to a local optimum: rounds of an EM step and some quasi-Newton steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats
from pypoly.components.likelihood.curvature import newton_map
from pypoly.components.likelihood.posterior import Expectations, Surface, expect
from pypoly.components.likelihood.priors import SurfacePrior, SurfaceTask, em_step, residual_sums

ROUNDS, STEPS, TOLERANCE = 60, 8, 1e-5  # to convergence
_BACKTRACKS = 3
_ROUGHNESS = 0.05  # nodes move with the surface, so gradient and value agree only this far
_LONGEST_NOISE_STEP = 2.0  # in the log of a variance


class Point(NamedTuple):
    """A surface, what it says about the rows, and the bound on the log evidence there."""

    surface: Surface
    prior: SurfacePrior
    found: Expectations
    value: float
    gradient: Floats  # in the parameters of `_moved`
    converged: bool = False


def evaluate(
    task: SurfaceTask, surface: Surface, prior: SurfacePrior, trust: Floats | None = None
) -> Point:
    """The objective and its gradient, which by Fisher's identity is EM's."""
    found = expect(surface, task.cells, trust)
    coef, noise, extra = surface.coef, surface.noise, task.prior_rows
    gram, pull = task.penalised(found.gram), prior.matrix(task.basis) @ coef
    sums = residual_sums(coef, surface.doubt, gram, found.cross, found.square)
    ridged = task.ridge @ (coef * coef + np.einsum("jaa->aj", surface.doubt)) * task.counts
    drawn = extra * prior.typical_noise
    penalty = (coef * pull).sum() + np.sum((ridged + drawn) / noise + extra * np.log(noise))
    value = task.cells.weights @ found.loglik + prior.offset - penalty / 2
    in_coef = (found.cross - np.einsum("jab,bj->aj", gram, coef)) / noise - pull
    in_noise = ((sums + drawn) / noise - task.counts - extra) * (1 - task.least_noise / noise) / 2
    gradient = np.concatenate([in_coef.T.ravel(), task.pooled(in_noise)])
    return Point(surface, prior, found, float(value), gradient)


def ascend(
    task: SurfaceTask, point: Point, rounds: int, steps: int, tolerance: float, resize: bool = True
) -> Point:
    """Go on until a round gains less than `tolerance` per row."""
    tolerance *= task.cells.weights.sum()
    for number in range(rounds):
        before, rough = point, number == 0 or not steps
        point = evaluate(
            task, *em_step(task, point.surface, point.found, point.prior, resize, rough)
        )
        if steps:
            point = quasi_newton(task, point, steps, tolerance / 2)._replace(converged=False)
        if number and point.value < before.value + tolerance:
            return max(point, before, key=lambda each: each.value)._replace(converged=True)
    return point


def polish(
    task: SurfaceTask,
    surface: Surface,
    prior: SurfacePrior,
    tolerance: float = TOLERANCE,
    resize: bool = True,
) -> Point:
    """The optimum near a surface."""
    return ascend(task, evaluate(task, surface, prior), ROUNDS, STEPS, tolerance, resize)


def quasi_newton(task: SurfaceTask, point: Point, steps: int, tolerance: float) -> Point:
    """BFGS at fixed priors and trust, from the linearised model's Hessian."""
    first = _first_guess(task, point)
    pairs: list[tuple[Floats, Floats, float]] = []
    for _ in range(steps):
        step = _two_loops(point.gradient, pairs, first)
        if step @ point.gradient < 2 * tolerance:
            return point._replace(converged=True)
        longest = np.abs(step[point.surface.coef.size :]).max()
        step *= _LONGEST_NOISE_STEP / max(longest, _LONGEST_NOISE_STEP)
        full = step
        for _ in range(_BACKTRACKS):
            moved = _moved(task, point.surface, step)
            trial = evaluate(task, moved, point.prior, point.found.trust)
            if trial.value > point.value:
                break
            slope = float(step @ point.gradient)
            step = step * max(0.1, slope / (2 * (slope + point.value - trial.value)))
        else:
            break
        if step is not full and trial.value - point.value < _ROUGHNESS:
            return trial._replace(converged=True)
        change = point.gradient - trial.gradient
        if step @ change > 0:
            pairs.append((step, change, 1 / float(step @ change)))
        point = trial
    return point


def _first_guess(task: SurfaceTask, point: Point) -> Callable[[Floats], Floats]:
    surface, size = point.surface, point.surface.coef.size
    prior = (
        point.prior.matrix(task.basis) + task.penalised(np.zeros(1)) / surface.noise[:, None, None]
    )
    in_coef, slack = newton_map(surface, task.cells, point.found, prior)
    share = np.maximum(slack ** (1 + task.unique), 0.01) * task.counts + task.prior_rows
    in_noise = task.pooled(share * (1 - task.least_noise / surface.noise) / 2) + 1e-6

    def guess(gradient: Floats) -> Floats:
        step = in_coef(gradient[:size].reshape(len(surface.noise), -1))
        return np.concatenate([step.ravel(), gradient[size:] / in_noise])

    return guess


def _two_loops(
    gradient: Floats, pairs: list[tuple[Floats, Floats, float]], first: Callable[[Floats], Floats]
) -> Floats:
    direction, shares = gradient.copy(), []
    for step, change, scale in reversed(pairs):
        shares.append(scale * (step @ direction))
        direction -= shares[-1] * change
    direction = first(direction)
    for step, change, scale in pairs:
        direction += (shares.pop() - scale * (change @ direction)) * step
    return direction


def _moved(task: SurfaceTask, surface: Surface, step: Floats) -> Surface:
    """A step holds the coefficients by variable, and the logs of the noise above its floor.

    The part that only relabels the scores is taken as that exact change of variable. With little
    noise the likelihood has a narrow, curved ridge there, which a straight step would fall off.
    """
    basis, coef, floor = task.basis, surface.coef, task.least_noise
    change = step[: coef.size].reshape(len(surface.noise), -1).T
    noise = floor + (surface.noise - floor) * np.exp(step[coef.size :])
    if basis.linear:
        return replace(surface, coef=coef + change, noise=noise)
    moves, effects = basis.motions
    along = effects @ coef
    flat = (basis.hermite @ along).reshape(len(moves), -1)
    gram = flat @ flat.T
    gram += 1e-6 * np.trace(gram) * np.eye(len(gram))
    amounts = np.linalg.solve(gram, flat @ (basis.hermite @ change).ravel())
    motion, rest = np.tensordot(amounts, moves, 1), change - np.tensordot(amounts, along, 1)
    relabelling = basis.substitution(np.eye(motion.shape[1]) + motion[:-1], motion[-1])
    return replace(surface, coef=relabelling @ (coef + rest), noise=noise)
