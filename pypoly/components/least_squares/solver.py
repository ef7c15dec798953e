"""The whole fit, on arrays: choose the method, run it, and fix the signs and rotation."""

import math
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import unique
from pypoly.components.least_squares.descent import ScoreProblem
from pypoly.components.least_squares.refine import Candidate
from pypoly.components.least_squares.regression import Regression, regress
from pypoly.components.least_squares.search import Plan, search
from pypoly.components.linalg import polar, sum_of_squares
from pypoly.components.symmetry import Symmetry, symmetry_of
from pypoly.errors import DataError

_MOST_FACTORS = 100
_DEPENDENT = "the monomials of the scores are linearly dependent from every start; use fewer"


class Solution(NamedTuple):
    """A fit to data whose total sum of squares is 1 per row."""

    fit: Regression
    loss: float  # without the ridge penalty
    d: Floats | None  # the diagonal of D, with unique factors
    converged: bool
    degenerate: bool


def solve(y: Floats, powers: Ints, plan: Plan, ridge: float, with_unique: bool) -> Solution:
    """Fit `y`, which is centred if the terms have an intercept."""
    symmetry = symmetry_of(powers)
    penalty = ridge * ridge_weights(powers) if ridge else None
    found = _with_unique(y, symmetry, plan) if with_unique else _common(y, symmetry, plan, penalty)
    fit = _conventional(found.fit.x, ScoreProblem(y, symmetry, penalty))
    d, left = None, fit.residuals(y)
    if with_unique:
        d = unique.best_uniqueness(left)
        left = unique.misfit(left, d)[0]
    degenerate = not is_linear(powers) and found.degenerate
    return Solution(fit, sum_of_squares(left), d, found.converged, degenerate)


def is_linear(powers: Ints) -> bool:
    return bool(powers.sum(axis=1).max() == 1)


def _common(y: Floats, symmetry: Symmetry, plan: Plan, penalty: Floats | None) -> Candidate:
    """The fit without unique factors, made to the principal coordinates of `y`."""
    p = symmetry.powers.shape[1]
    left, values, _ = polar(y)
    rank = np.count_nonzero(values > 1e-14 * values[0])
    if rank < p:
        raise DataError(
            f"the data have rank {rank}, so {p} components would be rank-deficient; use fewer, "
            "or scale=True if the variables differ greatly in size"
        )
    coordinates = np.ascontiguousarray(left[:, :rank] * values[:rank])
    problem = ScoreProblem(coordinates, symmetry, penalty, constrained=penalty is not None)
    if is_linear(symmetry.powers):
        return Candidate(problem, _required(problem.at(left[:, :p])), converged=True)
    del left
    found = search(problem, plan)
    if found is None:
        raise DataError(_DEPENDENT)
    return found


def _with_unique(y: Floats, symmetry: Symmetry, plan: Plan) -> Candidate:
    """Take D from linear factor analysis, fit Y D⁻¹ without unique factors, and descend."""
    (n, m), powers = y.shape, symmetry.powers
    intercept = not powers[0].any()
    factors = len(powers) - intercept
    if not is_linear(powers):
        factors = max(1, min(factors, unique.identified_factors(m), _MOST_FACTORS))
    x, d, _, _ = unique.factor_analysis(y, factors, intercept, np.random.default_rng(plan.seed))
    if not is_linear(powers):
        weighted = y * unique.precision_weights(d, np.linalg.norm(y, axis=0))
        x = _common(weighted * math.sqrt(n / sum_of_squares(weighted)), symmetry, plan, None).fit.x
    elif plan.start is not None:
        x = plan.start
    # The scores' indeterminacy makes a flat valley; following it further changes nothing of use.
    x, _, _, converged = unique.fit_unique(y, powers, x, d, tolerance=1e-11)
    return Candidate(ScoreProblem(y, symmetry), _required(regress(x, y, powers)), converged)


def _conventional(x: Floats, problem: ScoreProblem) -> Regression:
    """Of the scores that fit as `x` does, those that are reported."""
    y, symmetry, penalty = problem.y, problem.symmetry, problem.penalty
    fit = _required(regress(x, y, symmetry.powers, penalty))
    if penalty is None and not symmetry.rotates:
        centred = symmetry.normalise(symmetry.straighten(x))
        again = None if centred is None else symmetry.orthogonalise(centred)
        other = None if again is None else regress(again, y, symmetry.powers)
        if other and abs(other.loss - fit.loss) <= 1e-11 * fit.loss + 1e-25 * len(y):
            fit = other
    elif penalty is None and symmetry.rotates:
        fit = _required(problem.at(x))
    turned = fit.x @ symmetry.orientation(fit.x, fit.coef)
    return _required(regress(turned, y, symmetry.powers, penalty))


def ridge_weights(powers: Ints) -> Floats:
    """One over each term's multinomial coefficient, so that no rotation changes the penalty."""
    weights = [
        math.prod(map(math.factorial, row)) / math.factorial(sum(row)) for row in powers.tolist()
    ]
    return np.array(weights) * powers.any(axis=1)


def _required(fit: Regression | None) -> Regression:
    if fit is None:
        raise DataError(_DEPENDENT)
    return fit
