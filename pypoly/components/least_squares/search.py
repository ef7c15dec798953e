"""The search over starts, on a sample of the rows when there are many."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pypoly._core.parallel import run_jobs
from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares.descent import ScoreProblem, is_perfect
from pypoly.components.least_squares.projection import project
from pypoly.components.least_squares.refine import (
    POLISH,
    SCREEN,
    SETTLE,
    Candidate,
    Effort,
    constrain,
    refine,
    reproject,
)
from pypoly.components.least_squares.starts import Starts

_SAMPLE_ROWS, _ROWS_PER_TERM = 400, 12
_STARTS = 32
_SAME_LOSS = 1.0001
_GROWTH = 10  # finalists from a sample are compared on this many times its rows
_SOUND_FINALISTS, _MOST_FINALISTS = 3, 10
_STALL_OF_MANY = 1e-3  # less than the sampling error of the loss
_EXTENSION_TRIES = 2  # rows that land on the wrong fold fit badly, and so are re-projected
_AGREEING = 4  # a sample is only a guide: its search ends once this many starts share its best fit
# With little curvature the starts never agree, since each fits the sample's noise in its own way.
_LEAST_STARTS, _SIMILAR_LOSS = 8, 1.1
_PRICE_OF_SOUNDNESS = 1.5  # a sound fit is preferred at up to this multiple of the lowest loss


@dataclass(frozen=True)
class Plan:
    """The caller's choices about the search."""

    n_starts: int | None = None  # None leaves it to the method
    seed: int = 0
    start: Floats | None = None
    n_jobs: int | None = None
    progress: bool | None = None


def search(problem: ScoreProblem, plan: Plan) -> Candidate | None:
    """The preferred local optimum, or None if every start was rank-deficient."""
    n, size = len(problem.y), max(_SAMPLE_ROWS, _ROWS_PER_TERM * len(problem.powers))
    if n <= 1.5 * size:
        screened = _screen(problem, plan, plan.start, whole=True)
        return _preferred(_finalists(map(_polish, _ranked(screened))))

    order = _sampling_order(problem, plan.seed)
    rows = order[:size]
    start = None if plan.start is None else plan.start[rows]
    screened = _screen(problem.on(problem.y[rows]), plan, start, whole=False)
    effort = SETTLE._replace(progress=plan.progress)
    if n > 1.5 * _GROWTH * size:
        effort = effort._replace(stall=_STALL_OF_MANY)
        middle = problem.on(problem.y[order[: _GROWTH * size]])
        grown = (_extend(middle, each) for each in _ranked(screened)[:_SOUND_FINALISTS])
        best = _preferred(_finalists(refine(middle, x, SCREEN) for x in grown))
        screened = [] if best is None else [best]
    extended = (_extend(problem, each) for each in _ranked(screened))
    finalists = _finalists(_settle(problem, x, effort) for x in extended)
    if plan.start is not None:  # which may be an optimum already, that a sample would lose
        finalists += _finalists([_settle(problem, plan.start, effort)])
    return _preferred(finalists)


def _screen(
    problem: ScoreProblem, plan: Plan, given: Floats | None, whole: bool
) -> list[Candidate]:
    """Take each start part of the way, and stop at the first perfect fit."""
    starts = Starts(problem, plan.seed, given)
    count, done = plan.n_starts or (_STARTS if given is None else 1), False

    def attempt(number: int) -> Candidate | None:
        return None if done else _attempt(starts, number, whole)

    def attempts() -> Iterator[Candidate | None]:
        yield attempt(0)  # often enough, and quicker than setting up the workers
        if not done and count > 1:
            yield from run_jobs(
                attempt,
                range(1, count),
                label="polypca starts",
                n_jobs=plan.n_jobs,
                progress=plan.progress,
            )

    screened = []
    for candidate in filter(None, attempts()):  # in order, so that workers cannot change the pick
        if done:
            continue
        screened.append(candidate)
        losses = np.array([each.fit.loss for each in screened])
        patient = plan.n_starts is not None or len(losses) < _LEAST_STARTS
        bar = losses.min() * (_SAME_LOSS if patient else _SIMILAR_LOSS)
        agreed = not whole and np.sum(losses <= bar) >= _AGREEING
        done = is_perfect(candidate.fit) or bool(agreed)
    return screened


def _attempt(starts: Starts, number: int, whole: bool) -> Candidate | None:
    """Screen one start. X′X = nI is imposed only on the `whole` data: no sample obeys it."""
    x, rehearsal = starts.make(number)
    if rehearsal is not None and (rehearsed := refine(starts.problem.on(rehearsal), x, SCREEN)):
        x = rehearsed.fit.x
    candidate = refine(starts.problem, x, SCREEN)
    return constrain(candidate, SCREEN) if candidate and whole else candidate


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    """The distinct fits that could still be preferred, the most promising first."""
    by_loss = sorted(candidates, key=lambda candidate: candidate.fit.loss)
    distinct = by_loss[:1] + [
        this
        for last, this in itertools.pairwise(by_loss)
        if this.fit.loss > last.fit.loss * _SAME_LOSS
    ]
    if len(distinct) < 2:
        return distinct
    ranked = sorted(distinct, key=_handicapped_loss)
    bar = _handicapped_loss(ranked[0]) * _PRICE_OF_SOUNDNESS
    return [candidate for candidate in ranked if candidate.fit.loss <= bar]


def _finalists(candidates: Iterable[Candidate | None]) -> list[Candidate]:
    """Draw fits, which is where the work is done, until a few are sound or one is perfect."""
    finalists, sound = [], 0
    for candidate in filter(None, itertools.islice(candidates, _MOST_FINALISTS)):
        finalists.append(candidate)
        sound += not candidate.degenerate
        if sound == _SOUND_FINALISTS or is_perfect(candidate.fit):
            break
    return finalists


def _preferred(candidates: list[Candidate]) -> Candidate | None:
    return min(candidates, key=_handicapped_loss, default=None)


def _handicapped_loss(candidate: Candidate) -> float:
    return candidate.fit.loss * (_PRICE_OF_SOUNDNESS if candidate.degenerate else 1.0)


def _polish(candidate: Candidate) -> Candidate | None:
    return refine(candidate.problem, candidate.fit.x, POLISH)


def _settle(problem: ScoreProblem, x: Floats, effort: Effort) -> Candidate | None:
    candidate = refine(problem, x, effort)
    return candidate and constrain(candidate, effort)


def _extend(problem: ScoreProblem, candidate: Candidate) -> Floats:
    """Carry a fit over to more rows: their scores."""
    fit = candidate.fit
    x = project(problem.y, fit.coef, problem.powers, fit.x, _EXTENSION_TRIES, SCREEN.precision)
    rough = problem.at(x)
    return (
        x
        if rough is None
        else reproject(problem, rough, POLISH._replace(precision=SCREEN.precision)).x
    )


def _sampling_order(problem: ScoreProblem, seed: int) -> Ints:
    """The rows in random order, after a few far-flung ones that keep a sample's terms apart."""
    y = problem.y
    squares = np.einsum("ij,ij->i", y, y)
    keys, gaps = np.random.default_rng(seed).random(len(y)), squares
    for _ in range(len(problem.powers) + 1):
        far = gaps.argmax()
        keys[far] -= 1.0
        gaps = np.minimum(gaps, squares - 2 * y.dot(y[far]) + squares[far])
    return keys.argsort()
