"""From a sample to a fit: standard form, the search, and the way back to the data's own units."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.parallel import one_blas_thread
from pypoly.pursuit.joint.average import Part, average
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.covariance import posterior
from pypoly.pursuit.joint.inference.dependence import Dependence, frequencies
from pypoly.pursuit.joint.posing import pose
from pypoly.pursuit.joint.publish import publish
from pypoly.pursuit.joint.request import Request
from pypoly.pursuit.joint.solver.evidence import Judged, best
from pypoly.pursuit.joint.solver.problem import Mapper
from pypoly.pursuit.joint.solver.task import Task
from pypoly.pursuit.joint.standard import Standard
from pypoly.pursuit.terms import Sample

_THREADED_ROWS = 20_000  # from which blocks of rows are worth sharing among threads


def fit(sample: Sample, request: Request) -> JointFit:
    """See `fit_joint`."""
    rng = np.random.default_rng(request.seed)
    copies = frequencies(sample, request.family)
    dependence = Dependence.of(
        len(sample.w), request.cov_type, sample.groups, request.maxlags, copies
    )
    if dependence.lags:  # to the search, stretches of a series are groups
        sample = replace(sample, groups=np.arange(len(sample.w)) // (2 * dependence.lags))
    with one_blas_thread(), _mapper(len(sample.w), request.n_jobs) as run:
        data, task = pose(sample, request, run, rng)
        if not request.average:
            return _single(sample, data, task, request, dependence)
        parts, ranks = average(data, task, request, rng)
        result = replace(_assemble(sample, parts, request.family), ranks=ranks)
        if request.inference:
            single = _single(sample, data, task, request, dependence)
            result = replace(result, family=single.family, posterior=single.posterior)
        return _levelled(sample, result)


def _single(
    sample: Sample, data: Standard, task: Task, request: Request, dependence: Dependence
) -> JointFit:
    chosen, found = task.solve(data.problem, np.random.default_rng([request.seed, 1]))
    level, terms = publish(data, chosen.model)
    result = _assemble(sample, [(1.0, level, terms)], chosen.model.family.in_units(data.unit))
    gofn, criteria = _by_size(sample, data, chosen, found)
    result = replace(result, gofn=gofn, criteria=criteria)
    if not request.inference:
        return result
    numbers = np.array([one.piece for one in terms], np.int64)
    frames = np.reshape([one.frame for one in terms], (-1, 3))
    searched = task.brief.columns[: 0 if task.brief.wanted else None]
    inferred = posterior(data, chosen.model, numbers, frames, dependence, searched)
    return replace(result, posterior=inferred)


@contextlib.contextmanager
def _mapper(rows: int, n_jobs: int | None) -> Iterator[Mapper]:
    """A ``map`` for blocks of rows. Sums over them are taken in order, so threads change no bit."""
    if rows < _THREADED_ROWS or n_jobs in (None, 1):
        yield map
    else:
        from joblib import effective_n_jobs

        with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
            yield pool.map


def _assemble(sample: Sample, parts: list[Part], family: Family) -> JointFit:
    """The sum of the models, each times its share."""
    ys = 1.0
    if family.has_units:
        centred = sample.y - weighted_mean(sample.y, sample.w)
        ys = float(np.sqrt(weighted_mean(centred**2, sample.w) @ sample.ww))
    yb = parts[0][1] + sum(share * (level - parts[0][1]) for share, level, _ in parts)
    each = [(share / (ys or 1.0), one) for share, _, published in parts for one in published]
    terms = tuple(replace(one.term, coefficients=k * one.term.coefficients) for k, one in each)
    kinds, origins = tuple(one.kind for _, one in each), tuple(one.origin for _, one in each)
    return JointFit(terms, yb, ys, {}, family, kinds, origins, {}, (), None)


def _by_size(
    sample: Sample, data: Standard, chosen: Judged, found: list[Judged]
) -> tuple[dict[int, float], dict[int, float]]:
    """The deviance and the criterion of the best model of each number of terms."""
    sizes: dict[int, list[Judged]] = {}
    for one in found:
        sizes.setdefault(len(one.model.pieces) - 1, []).append(one)
    size = len(chosen.model.pieces) - 1
    reference = chosen if chosen in found else best(sizes.get(size, found))
    models = {size: best(own) for size, own in sorted(sizes.items())} | {size: reference}
    deviances = {
        size: _deviance(sample, data, one, chosen.model.family)
        for size, one in (models | {size: chosen}).items()
    }
    return deviances, {size: reference.gain(one) for size, one in models.items()}


def _deviance(sample: Sample, data: Standard, judged: Judged, family: Family) -> float:
    """A model's deviance in the sample's units; scaled up, if it saw only some of the rows."""
    problem = judged.model.problem
    units = data.colouring * np.sqrt(sample.ww) if family.has_units else data.unit
    y, mean = (np.dot(part, units) for part in (problem.y, family.mean(judged.model.state.link)))
    each = family.in_units(data.unit).deviance(y, mean)
    return float(weighted_mean(each, problem.weight) * sample.w.sum())


def _levelled(sample: Sample, fit: JointFit) -> JointFit:
    """An average with its intercept refitted, and its deviance.

    The mean of linear predictors is not the link of the mean, and no member saw every row.
    """
    family, link = fit.family, fit.predict(sample.x)
    link += 0.0 if sample.offset is None else sample.offset[:, None]
    shift = np.zeros(link.shape[1])
    for _ in range(0 if family.learns and family.has_units else 4):
        _, score, root = family.working(sample.y, link + shift)
        information = root[:, None] ** 2 if root.ndim == 1 else 2 * np.sum(root**2, axis=0)
        step = weighted_mean(score, sample.w) / weighted_mean(information, sample.w)
        shift += step - step.mean() * (root.ndim > 1)
    unit = np.sqrt(sample.ww)
    deviance = sample.w @ family.deviance(sample.y * unit, family.mean(link + shift) * unit)
    return replace(fit, yb=fit.yb + shift, gofn={len(fit.terms): float(deviance)})
