"""The model that a search starts from: the intercept, and the terms that the formula fixes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.solver.evidence import RIDGE_COST, Judged
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.solver.newton import refine
from pypoly.pursuit.joint.solver.problem import Problem
from pypoly.pursuit.joint.solver.revise import enriched, refit, with_ridge
from pypoly.pursuit.joint.terms import making
from pypoly.pursuit.joint.terms.base import SEARCHED, Pool, Prior
from pypoly.pursuit.joint.terms.smooth import SHAPES, Smooth
from pypoly.pursuit.joint.terms.straight import Level, Straight

_DRIFT = 0.1  # of the link in a further step, by which a fit shows that it has no maximum
_SEPARATED_SPREAD = 5.0  # the prior standard deviation of the link across such a predictor
_UNEVEN_GAIN = 15.0  # for knots to follow a predictor's ranks


class Given(NamedTuple):
    """A fixed term, in standard form."""

    kind: str
    columns: Ints
    sign: float  # of its first column, against the predictor
    shape: str | None


def base_model(
    problem: Problem, family: Family, given: list[Given], axes: Floats, rng: np.random.Generator
) -> Model:
    """Fit the intercept and the given terms. A straight one is fitted along each of `axes`."""
    lines = [
        Straight(np.zeros(len(columns)), Prior.flat(len(columns)), origin, columns, axis)
        for origin, (kind, columns, *_) in enumerate(given)
        for axis in axes
        if kind == "linear" and len(columns)
    ]
    model = refine(problem, [_level(problem, family), *lines], family)
    if lines and family.bounded and not family.scaled:
        model = _kept_finite(model)
    smooth = [(origin, term) for origin, term in enumerate(given) if term.kind != "linear"]
    splines = [_spline(model, *each) for each in smooth if len(each[1].columns) == 1]
    if splines:
        model = refit(model, [*model.pieces, *splines], held=2)
    for spline in splines:
        model = _following_ranks(model, spline.origin, given[spline.origin])
    ridges = [each for each in smooth if len(each[1].columns) > 1]
    for origin, term in ridges:
        model = _with_given_ridge(model, origin, term, rng)
    for origin, term in ridges[:-1]:  # these were aimed without the later ones
        rest = refit(model, [piece for piece in model.pieces if piece.origin != origin])
        again = _with_given_ridge(rest, origin, term, rng)
        model = again if Judged(again).gain(Judged(model)) > 0 else model
    return enriched(Judged(model)).model


def _with_given_ridge(model: Model, origin: int, term: Given, rng: np.random.Generator) -> Model:
    """The model with a straight ridge, unless a search finds a clearly better one."""
    plain, found = (
        Judged(with_ridge(model, term.columns, how, term.shape, origin)) for how in (None, rng)
    )
    return (found if found.gain(plain) > RIDGE_COST else plain).model


def _level(problem: Problem, family: Family) -> Level:
    mean, n = np.average(problem.y, axis=0, weights=problem.weight), problem.observations
    if family.categorical:
        mean = (n * mean + 0.5 / len(mean)) / (n + 1)
    elif not family.has_units:
        mean = np.maximum(mean, 0.1 / n)
    start = np.zeros(1) if family.has_units and family.learns else family.link(mean)
    if problem.offset is not None:
        log = family.link_name == "log"
        start -= np.log(family.mean(problem.offset).mean()) if log else problem.offset.mean()
    if family.categorical and len(start) > 1:  # only differences between classes are identified
        return Level(start, Prior.of(np.ones((1, len(start))), 1e-6, Pool.HELD), SEARCHED)
    return Level(start, Prior.flat(len(start)), SEARCHED)


def _kept_finite(model: Model) -> Model:
    """The model, with a weak prior on its slopes if without one they would grow for ever."""
    settled = refit(model, model.pieces, tolerance=1e-4, steps=15)
    further = refit(settled, settled.pieces, steps=1)
    if np.abs(further.state.link - settled.state.link).max() < _DRIFT:
        return further
    pieces = []
    for piece in model.pieces:
        if isinstance(piece, Straight):
            width = np.minimum(np.ptp(model.problem.z[piece.columns], axis=1), 2.0)
            prior = Prior.of(np.eye(len(width)), (width / _SEPARATED_SPREAD) ** 2, Pool.HELD)
            piece = replace(piece, prior=prior)
        pieces.append(piece)
    return refit(model, pieces)


def _spline(model: Model, origin: int, term: Given, even: bool = True) -> Smooth:
    z, column, q = model.problem.z, int(term.columns[0]), model.problem.y.shape[1]
    loading = np.ones(1)
    if q > 1:
        pull = np.vander(z[column].clip(-3, 3), 3).T @ model.state.score
        loading = np.linalg.svd(pull)[2][0]
    spline = making.spline(z, column, term.sign, loading, model.information, term.shape, even=even)
    assert spline.prior is not None
    straight = 1.0 - np.sign(spline.prior.roughness.sum(axis=0, keepdims=True))
    # A loading is not identified, nor are separated classes' odds finite, with no prior on a slope.
    if q > 1 or model.family.categorical:
        line = Prior.of(straight, _SEPARATED_SPREAD**-2, Pool.HELD)
        roughness, weight, pool = (np.r_[a, b] for a, b in zip(spline.prior, line, strict=True))
        spline = replace(spline, prior=Prior(roughness, weight, pool))
    return replace(spline, origin=origin)


def _following_ranks(model: Model, origin: int, term: Given) -> Model:
    """The model with a spline's knots where a skewed predictor's rows are, if that pays."""
    bent = term.shape and SHAPES[term.shape][0] == 2  # only even knots keep such a shape
    if bent or not making.long_tailed(model.problem.z[term.columns[0]]):
        return model
    others = [piece for piece in model.pieces if piece.origin != origin]
    moved = refit(model, [*others, _spline(model, origin, term, even=False)], held=1)
    return moved if Judged(moved).gain(Judged(model)) > _UNEVEN_GAIN else model
