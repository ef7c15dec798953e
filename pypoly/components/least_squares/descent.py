"""Levenberg–Marquardt steps on all the scores at once, in time linear in the number of rows.

Rows interact only through the loadings and the constraints. Eliminating each row's scores leaves
one small dense system in those.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import kernels
from pypoly.components.least_squares.regression import Regression, regress, span
from pypoly.components.linalg import solve_definite, sum_of_squares
from pypoly.components.symmetry import Symmetry, orthogonal

PERFECT = 1e-23  # a loss per row below this is rounding error
_BLOCK_SIZE = 2**17  # numbers held at once while the system is built
_LEAST_DAMPING, _MOST_DAMPING = 1e-15, 1e6


@dataclass(frozen=True, eq=False)
class ScoreProblem:
    """Data with a total sum of squares of about 1 per row, and the model to fit to them."""

    y: Floats
    symmetry: Symmetry
    penalty: Floats | None = None
    constrained: bool = False  # whether steps keep X′X = nI, rather than leave it for later

    @property
    def powers(self) -> Ints:
        return self.symmetry.powers

    def at(self, x: Floats) -> Regression | None:
        """The fit at `x`, once normalised; None if `x` or its terms are rank-deficient."""
        scores = orthogonal(x) if self.constrained else self.symmetry.normalise(x)
        return None if scores is None else regress(scores, self.y, self.powers, self.penalty)

    def on(self, y: Floats) -> "ScoreProblem":
        """The same model for other data."""
        return replace(self, y=np.ascontiguousarray(y))


class State(NamedTuple):
    """A fit, and how the descent that reached it would go on."""

    fit: Regression
    damping: float = 1e-3
    newton: bool = False
    converged: bool = False


def is_perfect(fit: Regression) -> bool:
    return fit.loss <= PERFECT * len(fit.x)


def descend(problem: ScoreProblem, state: State, steps: int, tolerance: float) -> State:
    """Try up to `steps` steps, until one promises less than the fraction `tolerance` of the loss.

    Gauss–Newton steps go first. Where they crawl, the residuals are large enough for the surface's
    curvature to matter, and Newton steps take over.
    """
    fit, damping, newton, _ = state
    model = None
    for _ in range(steps):
        if is_perfect(fit):
            break
        model = model or _LocalModel(problem, fit)
        step, promised = model.step(damping, newton)
        trial = None if step is None else problem.at(fit.x + step)
        gained = -np.inf if trial is None else fit.loss - trial.loss
        floor = tolerance * fit.loss + 1e-15 * np.sqrt(fit.loss * len(fit.x))
        settled = step is not None and bool(promised * max(1.0, damping) <= floor)
        if trial is not None and gained > 0:
            newton = gained < 0.02 * fit.loss
            ratio = gained / max(promised, gained)
            damping = max(damping * max(0.1, 1 - (2 * ratio - 1) ** 3), _LEAST_DAMPING)
            fit, model = trial, None
        else:
            damping *= 5
        if settled or damping > _MOST_DAMPING:
            return State(fit, min(damping, 1e-3), newton, settled)
    return State(fit, damping, newton, is_perfect(fit))


class _LocalModel:
    """The quadratic model of the loss at one fit, to be solved for any damping."""

    def __init__(self, problem: ScoreProblem, fit: Regression) -> None:
        n, p = fit.x.shape
        self.x, self.powers = fit.x, problem.powers
        self.whitener = np.ascontiguousarray(fit.whitener)
        self.coef, self.y = span(fit.coef, problem.y)
        descent, steepness = kernels.differentiate(self.x, self.y, self.coef, self.powers)
        self.unit = np.eye(p) * (np.partition(steepness, n // 2)[n // 2] / p + 1e-12)
        self.pairs = np.empty((0, 2), dtype=np.int64)
        self.multipliers = np.zeros((p, p))
        if problem.constrained:
            self.pairs = np.column_stack(np.triu_indices(p))
            pull = self.x.T @ descent / n
            self.multipliers = (pull + pull.T) / 2
        size = max(1, _BLOCK_SIZE // (p * self.coef.size))
        self.chunks = [slice(first, first + size) for first in range(0, n, size)]

    def step(self, damping: float, newton: bool) -> tuple[Floats | None, float]:
        """The step and the fall in loss that it promises; None if the model has no minimum."""
        added = damping * self.unit + self.multipliers if newton else damping * self.unit
        gram: Floats | float = 0.0
        for rows in self.chunks:
            blocks, roots = self._eliminate(rows, added, newton)
            gram = gram + blocks.T.dot(blocks)
        weights = _solve_reduced(np.asarray(gram), self.coef.size)
        if weights is None:
            return None, np.inf
        step, promised = np.empty_like(self.x), 0.0
        for rows in reversed(self.chunks):
            if rows is not self.chunks[-1]:  # that one is still at hand
                blocks, roots = self._eliminate(rows, added, newton)
            whitened = blocks.dot(weights)
            promised += whitened.dot(blocks[:, -1])
            step[rows] = np.einsum("iab,ia->ib", roots, whitened.reshape(len(roots), -1))
        return step, abs(promised) + damping * self.unit[0, 0] * sum_of_squares(step)

    def _eliminate(self, rows: slice, added: Floats, newton: bool) -> tuple[Floats, Floats]:
        blocks, roots = kernels.eliminate(
            self.x[rows], self.y[rows], self.coef, self.powers, self.whitener, self.pairs, added,
            newton,
        )  # fmt: skip
        return blocks.reshape(-1, blocks.shape[2]), roots


def _solve_reduced(gram: Floats, size: int) -> Floats | None:
    """From the Gram matrix of [G, h], solve (diag(I, 0) − G′G)θ = −G′h and return (−θ, 1).

    The first `size` unknowns are coefficients. The rest, the constraints' multipliers, are swept
    out first, so that Cholesky's failure shows a model without a minimum.
    """
    swept, held = gram, slice(size, -1)
    multipliers: Floats | None = np.empty((0, len(gram)))
    if len(gram) > size + 1:
        multipliers = solve_definite(gram[held, held], gram[held])
        if multipliers is None:
            return None
        swept = gram - gram[:, held] @ multipliers
    solution = solve_definite(np.eye(size) - swept[:size, :size], swept[:size, -1])
    if solution is None or multipliers is None:
        return None
    weights = np.zeros(len(gram))
    weights[:size], weights[-1] = solution, 1.0
    weights[held] = -multipliers.dot(weights)
    return weights
