"""From one start to a local optimum: rounds of descent, each followed by a re-projection.

Descent cannot carry a row across a fold of the surface. Re-projection can.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.parallel import run_jobs
from pypoly._core.types import Floats
from pypoly.components.least_squares.descent import ScoreProblem, State, descend, is_perfect
from pypoly.components.least_squares.projection import project
from pypoly.components.least_squares.regression import Regression, surface

_MOST_LEVERAGE = 1 - 1e-4
_MOST_EXCURSION = 10.0
_HOPELESS_EXCURSION = 300.0
_ALL_ROWS = 5000  # above this, only the rows that fit worst are re-projected


class Effort(NamedTuple):
    """How far to take a fit."""

    rounds: int
    steps: int  # of descent, in a round
    tolerance: float  # on the relative fall in loss that a step promises
    stall: float  # a round that gains a smaller fraction is the last
    tries: int  # origins for each row's re-projection
    precision: float  # the step in the scores at which a re-projection ends
    stall_converges: bool = False
    progress: bool | None = False


SCREEN = Effort(rounds=8, steps=15, tolerance=1e-6, stall=1e-2, tries=4, precision=1e-2)
POLISH = Effort(rounds=40, steps=25, tolerance=1e-13, stall=1e-12, tries=16, precision=1e-6)
# Among many rows there is always one more that could cross a fold, to no effect on the model.
SETTLE = POLISH._replace(rounds=16, steps=6, tolerance=1e-9, stall=1e-4, stall_converges=True)


class Candidate(NamedTuple):
    """A fit, with the form of the problem that it solves."""

    problem: ScoreProblem
    fit: Regression
    converged: bool

    @property
    def degenerate(self) -> bool:
        """Whether a term serves one row alone, or the surface shoots off between the rows."""
        if self.fit.loss <= 1e-12 * len(self.fit.x):  # then the data themselves are like that
            return False
        if self.fit.leverage.max() > _MOST_LEVERAGE:
            return True
        return _excursion(self.problem, self.fit) > _MOST_EXCURSION


def refine(problem: ScoreProblem, x: Floats, effort: Effort) -> Candidate | None:
    """Improve the scores `x`; None if they or their terms are rank-deficient."""
    fit = problem.at(x)
    if fit is None:
        return None
    state, converged = State(fit), False
    for _ in _rounds(effort):
        before = state.fit.loss
        state = descend(problem, state, effort.steps, effort.tolerance)
        if is_perfect(state.fit):
            return Candidate(problem, state.fit, True)
        fit = reproject(problem, state.fit, effort)
        converged = state.converged and fit.loss >= state.fit.loss * (1 - 1e-10)
        state = state._replace(fit=fit)
        stalled = fit.loss > before * (1 - effort.stall)
        converged |= stalled and effort.stall_converges
        if converged or stalled or _excursion(problem, fit) > _HOPELESS_EXCURSION:
            break
    return Candidate(problem, state.fit, converged)


def constrain(candidate: Candidate, effort: Effort) -> Candidate | None:
    """Bring a fit that ignored X′X = nI onto it, and improve it there if that cost anything."""
    problem = candidate.problem
    if problem.constrained or problem.symmetry.rotates:
        return candidate
    x = problem.symmetry.orthogonalise(candidate.fit.x)
    return None if x is None else refine(replace(problem, constrained=True), x, effort)


def reproject(problem: ScoreProblem, fit: Regression, effort: Effort) -> Regression:
    """Move rows to their nearest points on the surface, if the whole fit gains by it."""
    n = len(fit.x)
    rows: slice | np.ndarray = slice(None)
    if n > _ALL_ROWS:
        count = max(n // 50, _ALL_ROWS // 2)
        resid = fit.residuals(problem.y)
        rows = np.argpartition(np.einsum("ij,ij->i", resid, resid), -count)[-count:]
        del resid
    x = fit.x.copy()
    x[rows] = project(
        problem.y[rows], fit.coef, problem.powers, fit.x, effort.tries, effort.precision, x[rows]
    )
    moved = problem.at(x)
    return moved if moved is not None and moved.loss < fit.loss else fit


def _rounds(effort: Effort) -> Iterable[int]:
    rounds = range(effort.rounds)
    if effort.progress is False:
        return rounds
    return run_jobs(int, rounds, label="polypca, all rows", n_jobs=1, progress=effort.progress)


def _excursion(problem: ScoreProblem, fit: Regression) -> float:
    """How far the surface strays between the scores, in radii of the data."""
    x = fit.x[:: len(fit.x) // 200 + 1]
    ends = fit.x[np.concatenate([fit.x.argmin(axis=0), fit.x.argmax(axis=0)])]
    between = np.concatenate([(x + end) / 2 for end in ends])
    fitted = surface(between, fit.coef, problem.powers)
    reach, radius = (np.einsum("ij,ij->i", rows, rows).max() for rows in (fitted, problem.y))
    return float(np.sqrt(reach / radius))
