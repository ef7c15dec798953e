"""The whole fit, on arrays: an exact one if there is one, or else a race between starts."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.parallel import run_jobs
from pypoly._core.types import Floats, Ints
from pypoly.components.basis import PatternBasis
from pypoly.components.least_squares import solver
from pypoly.components.least_squares.search import Plan
from pypoly.components.likelihood.ascent import (
    ROUNDS,
    STEPS,
    TOLERANCE,
    Point,
    ascend,
    evaluate,
    polish,
    quasi_newton,
)
from pypoly.components.likelihood.exact import is_saturated, may_be_exact
from pypoly.components.likelihood.linear import fit_linear
from pypoly.components.likelihood.posterior import LEAST_NOISE, Surface
from pypoly.components.likelihood.priors import SurfacePrior, SurfaceTask, first_prior
from pypoly.components.likelihood.restraint import restrained
from pypoly.components.likelihood.starts import ranking, regressed, sample_rows, starts_for
from pypoly.components.linalg import polar
from pypoly.errors import ArgumentError

_RACE_ROWS, _ROWS_PER_TERM, _GROWTH = 300, 12, 16
_JUDGING_ROWS, _MANY_ROWS = 600, 3000
_SAME_SCORES = 0.995  # as a canonical correlation
_CONTENDERS, _FINALISTS = 5, 3
_FAR_BEHIND = 0.5  # per row
_CLOSE = 0.1  # per row: an optimum this near to the best on a sample may win on more rows


class Optimum(NamedTuple):
    """A fit, and the posterior means of the rows' scores."""

    surface: Surface
    prior: SurfacePrior
    means: Floats
    converged: bool
    exact: bool = False  # whether it is the perfect least-squares fit


def fit(task: SurfaceTask, plan: Plan) -> Optimum:
    """Maximise the likelihood, with the priors of a curved pattern."""
    cells = task.cells
    plain = bool(cells.seen.all() and (cells.weights == 1).all())
    exact = _exact(task, plan, may_be_exact)
    if exact is not None and plain:
        return exact
    if exact is not None:
        point = polish(task, exact.surface.floored(), exact.prior)
    elif task.basis.linear:
        given = None if plan.start is None else regressed(task, cells.y, plan.start).noise
        point = fit_linear(task, given)
    else:
        point = _race(task, plan)
    surface = point.surface
    if plain and surface.noise.max() < 2 * LEAST_NOISE:  # the quick test can miss a perfect fit
        near = replace(plan, start=point.found.means, n_starts=1)
        if exact := _exact(task, near, lambda y, basis: not is_saturated(y, basis)):
            return exact
    if surface.heavy:  # from scratch, as a new row's trust is found
        point = evaluate(task, surface, point.prior)._replace(converged=point.converged)
    return Optimum(surface, point.prior, point.found.means, point.converged)


def _exact(
    task: SurfaceTask, plan: Plan, worth_trying: Callable[[Floats, PatternBasis], bool]
) -> Optimum | None:
    """The least-squares fit to the complete rows, if it is perfect."""
    cells, basis = task.cells, task.basis
    usable = cells.seen.all(axis=1) & (cells.weights > 0)
    y = cells.y if usable.all() else cells.y[usable]
    (n, m), (q, p) = y.shape, basis.powers.shape
    if task.ridge.any() or n <= q or not worth_trying(y, basis):
        return None
    start = None if plan.start is None else plan.start[usable]
    found = solver.solve(y / math.sqrt(m), basis.powers, replace(plan, start=start), 0.0, False)
    noise = found.loss * m / (n * (m - p))
    if noise > LEAST_NOISE:
        return None
    surface = Surface(basis, found.fit.coef * math.sqrt(m), np.full(m, noise), np.zeros((m, q, q)))
    return Optimum(surface, first_prior(basis), found.fit.x, found.converged, exact=True)


def _race(task: SurfaceTask, plan: Plan) -> Point:
    """Try the starts briefly on a sample, and carry the best ones to ever more rows."""
    if task.basis.has_mirror:
        raise ArgumentError(
            "the pattern is the same when some components change sign, so their posterior means "
            'would all be 0; add linear terms, or use method="least_squares"'
        )
    order, size = ranking(task.cells), max(_RACE_ROWS, _ROWS_PER_TERM * len(task.basis.powers))
    rows = sample_rows(task, order, size)
    sample = _on(task, rows)
    starts = starts_for(sample, plan, None if plan.start is None else plan.start[rows])

    def screen(start: Callable[[], Surface]) -> Point:
        point = evaluate(sample, start(), first_prior(task.basis))
        return ascend(sample, point, 2, steps=0, tolerance=0, resize=False)

    raced = run_jobs(
        screen, starts, label="polypca starts", n_jobs=plan.n_jobs, progress=plan.progress
    )
    points = _best(list(raced), _CONTENDERS, np.inf, sample)
    points = [ascend(sample, each, 1, 4, 1e-4, resize=False) for each in points]
    tolerance = TOLERANCE * (1 if len(rows) == len(order) else 30)
    finalists = _best(points, _FINALISTS, _FAR_BEHIND, sample)
    points = [ascend(sample, each, ROUNDS, STEPS, tolerance) for each in finalists]
    while len(rows) < len(order):
        points = _best(points, 2 if len(rows) < _MANY_ROWS else 1, _CLOSE, sample)
        before, rows = sample, sample_rows(task, order, len(rows) * _GROWTH, slack=3)
        sample = _on(task, rows)
        points = [_grown(sample, before, each, last=len(rows) == len(order)) for each in points]
    best = _best(points, 1, 0, sample)[0]
    if plan.start is None:
        best = restrained(sample, best, task.cells.take(sample_rows(task, order, _JUDGING_ROWS)))
    if sample is not task:  # there are rows with no weight
        return evaluate(task, best.surface, best.prior)._replace(converged=best.converged)
    return best


def _grown(task: SurfaceTask, before: SurfaceTask, point: Point, last: bool) -> Point:
    """Carry a fit over to more rows."""
    if len(before.cells.y) < _MANY_ROWS or point.surface.heavy:
        return polish(task, point.surface, point.prior, TOLERANCE * (1 if last else 30))
    # The priors hardly matter by now, so no pass over the rows is spent on their size.
    share, total = before.counts.sum() / task.counts.sum(), task.cells.weights.sum()
    start = evaluate(task, replace(point.surface, doubt=point.surface.doubt * share), point.prior)
    point = quasi_newton(task, start, STEPS, TOLERANCE * total)
    return point if point.converged else ascend(task, point, ROUNDS, STEPS, TOLERANCE)


def _on(task: SurfaceTask, rows: Ints) -> SurfaceTask:
    return task if len(rows) == len(task.cells.y) else replace(task, cells=task.cells.take(rows))


def _best(points: list[Point], count: int, lag: float, task: SurfaceTask) -> list[Point]:
    """The highest points, down to `lag` per row below the first, whose scores really differ."""
    ranked = sorted((each for each in points if np.isfinite(each.value)), key=lambda p: -p.value)
    bar = ranked[0].value - lag * task.cells.weights.sum()
    ranked = [each for each in ranked if each.value >= bar]
    if count == 1 or len(ranked) == 1:
        return ranked[:1]
    planes = [polar(each.found.means).left for each in ranked]
    return [
        point
        for k, point in enumerate(ranked)
        if all(polar(planes[k].T @ better).values[-1] < _SAME_SCORES for better in planes[:k])
    ][:count]
