"""The last word on a curved fit: what the likelihood prefers must also be of use.

A curve can fold to fit the floors and ceilings of rating scales, or a few rows by chance. That
raises the likelihood, and ruins the scores, but it predicts no cell any better than a line does.
"""

from dataclasses import replace

import numpy as np

from pypoly.components.basis import basis_of
from pypoly.components.likelihood.ascent import Point, polish
from pypoly.components.likelihood.linear import fit_linear
from pypoly.components.likelihood.posterior import Cells, Surface, earned_trust
from pypoly.components.likelihood.prediction import held_out_errors, score_moments
from pypoly.components.likelihood.priors import SurfaceTask, first_prior
from pypoly.components.linalg import polar

_CHANCE, _BEYOND_DOUBT = 3.0, 10.0  # gains in log evidence
_HARMLESS = 0.1  # a departure: 1 − r² of the scores with the line's
_PRICE = 0.06  # the share of the line's error to be saved, for each unit of departure
_MUCH_NEARER = 0.1  # times the line's noise: a loop is real, though it may predict nothing
_OUTLYING, _BULK = 0.25, 0.94  # a few rows with so little trust would swamp the squared errors
_PRECISIONS = 0.3, 3.0, 100.0  # per row


def restrained(task: SurfaceTask, best: Point, sample: Cells) -> Point:
    """`best` if a `sample` of the rows bears it out, or else a fit nearer to the line."""
    basis, (q, m), total = task.basis, best.surface.coef.shape, task.cells.weights.sum()
    straight = basis.degrees <= 1
    if np.sum(basis.degrees == 1) < len(basis.squares):
        return best
    kept = earned_trust(best.surface, sample) > _OUTLYING
    if kept.mean() > _BULK and sample.seen[kept].any(axis=0).all():
        sample = sample.take(kept)
    plane = SurfaceTask(sample, basis_of(basis.powers[straight]), task.unique, task.ridge[straight])
    line, coef = fit_linear(plane, rounds=1), np.zeros((q, m))
    partial = len(sample.y) < np.count_nonzero(task.cells.weights)
    earned = _is_earned(best.surface, line, sample)
    if earned and (partial or best.value > line.value + _BEYOND_DOUBT):
        return best
    coef[straight] = line.surface.coef
    flat = (
        replace(best.surface, coef=coef, noise=line.surface.noise, heavy=False).certain().floored()
    )
    near = polish(task, flat, first_prior(basis, total))
    if earned and best.value > near.value + _CHANCE:
        return best
    for precision in _PRECISIONS:
        if _is_earned(near.surface, line, sample):
            break
        near = polish(task, flat, first_prior(basis, precision * total), resize=False)
    return near


def _is_earned(surface: Surface, line: Point, cells: Cells) -> bool:
    """Whether the scores are much like the line's, or predict cells well enough to differ."""
    if surface.noise.mean() < _MUCH_NEARER * line.surface.noise.mean():
        return True
    ours, theirs = (
        polar(means - means.mean(axis=0)).left
        for means in (score_moments(surface, cells)[0], line.found.means)
    )
    departure = 1 - np.mean(polar(ours.T @ theirs).values ** 2)
    if departure < _HARMLESS:
        return True
    curved, linear = (
        cells.weights * held_out_errors(each, cells, cells).sum(axis=1)
        for each in (surface, line.surface)
    )
    gains = linear - curved
    return bool(
        gains.mean() > max(gains.std() / len(gains) ** 0.5, _PRICE * departure * linear.mean())
    )
