"""Where the race begins: the rows that it is run on, and rough surfaces through them."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.basis import basis_of
from pypoly.components.least_squares.descent import ScoreProblem
from pypoly.components.least_squares.search import Plan
from pypoly.components.least_squares.starts import Starts
from pypoly.components.likelihood.linear import fit_linear
from pypoly.components.likelihood.posterior import Cells, Surface
from pypoly.components.likelihood.priors import SurfaceTask

_STARTS = 12  # these hold no random draw, so by default the seed cannot change a fit
_START_ROWS = 150


def ranking(cells: Cells) -> Ints:
    """The rows that count, along their first principal axis, whatever order they came in."""
    rows = np.flatnonzero(cells.weights)
    axis = np.ones(cells.y.shape[1]) + np.sin(np.arange(cells.y.shape[1]))
    for _ in range(3):
        axis = (cells.y @ axis * cells.weights) @ cells.y
        axis /= np.linalg.norm(axis) + 1e-300
    return rows[np.argsort((cells.y @ axis)[rows], kind="stable")]


def _evenly(order: Ints, size: int, slack: float = 1.5) -> Ints:
    """About `size` rows from all along `order`, or all of them if that is not many more."""
    if len(order) <= slack * size:
        return np.sort(order)
    return np.sort(order[((np.arange(size) + 0.5) * len(order) / size).astype(int)])


def sample_rows(task: SurfaceTask, order: Ints, size: int, slack: float = 1.5) -> Ints:
    """An even sample, with more rows for any variable that is seldom observed in it."""
    rows, seen, least = _evenly(order, size, slack), task.cells.seen, 3 * len(task.basis.powers)
    if len(rows) < len(order):
        for column in np.flatnonzero(seen[rows].sum(axis=0) < least):
            rows = np.union1d(rows, _evenly(order[seen[order, column] > 0], least))
    return rows


def starts_for(task: SurfaceTask, plan: Plan, given: Floats | None) -> list[Callable[[], Surface]]:
    """The given scores; least squares' informed starts; other principal components; mixtures."""
    y, p = _filled(task), task.basis.powers.shape[1]
    size = max(_START_ROWS, 4 * len(task.basis.powers))
    order = ranking(task.cells)
    complete = order[task.cells.seen[order].all(axis=1)]
    rows = complete if len(complete) > size / 2 else order
    few = y[rows[np.isin(rows, _evenly(rows, size))]]
    problem = ScoreProblem(few / math.sqrt(y.shape[1]), task.basis.symmetry)
    fixed, seeded = Starts(problem, 0), Starts(problem, plan.seed)
    # Where a curved term has more variance than a linear one, a later component is the score.
    subsets = itertools.combinations(range(min(fixed.whitened.shape[1], p + 2)), p)
    later = [fixed.whitened[:, list(subset)] for subset in sorted(subsets, key=sum)[1:4]]

    def make(number: int) -> Surface:
        if given is not None and (number := number - 1) < 0:
            return regressed(task, y, given)
        if 0 <= number - len(fixed.informed) < len(later):
            return regressed(task, few, fixed.turned(later[number - len(fixed.informed)]))
        return regressed(task, few, (fixed if number < _STARTS else seeded).make(number).scores)

    count = plan.n_starts or (_STARTS if given is None else 1)
    return [partial(make, number) for number in range(count)]


def _filled(task: SurfaceTask) -> Floats:
    """The data, with gaps filled by as many linear components as the pattern has monomials."""
    cells = task.cells
    if cells.seen.all():
        return cells.y
    k = min(len(task.basis.powers) - 1, cells.y.shape[1] - 1, len(cells.y) - 1)
    basis = basis_of(np.eye(k + 1, k, -1, dtype=np.int64))
    point = fit_linear(SurfaceTask(cells, basis, False, np.zeros(k + 1)), rounds=3, steps=0)
    return np.where(cells.seen, cells.y, basis.at(point.found.means) @ point.surface.coef)


def regressed(task: SurfaceTask, y: Floats, x: Floats) -> Surface:
    """The surface through the rows `y` at rough scores."""
    basis, m = task.basis, y.shape[1]
    scores = basis.symmetry.normalise(x)
    back = np.linalg.inv(basis.hermite)
    terms = basis.at(np.clip(x if scores is None else scores, -4, 4)) @ back
    coef = np.linalg.lstsq(terms, y, rcond=1e-8)[0]
    squares = np.mean((y - terms @ coef) ** 2, axis=0)
    noise = squares if basis.linear else np.full(m, squares.mean())
    return Surface(basis, back @ coef, noise, np.zeros((m, len(coef), len(coef)))).floored()
