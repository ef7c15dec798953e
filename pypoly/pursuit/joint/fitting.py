"""From a sample to a fit: standard form, the search, and the way back to the data's own units."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.parallel import one_blas_thread, run_jobs
from pypoly._core.types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.joint import average, whitening
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.covariance import posterior
from pypoly.pursuit.joint.inference.dependence import Dependence
from pypoly.pursuit.joint.publish import publish
from pypoly.pursuit.joint.request import MOST_PREDICTORS, Request
from pypoly.pursuit.joint.solver.evidence import Judged
from pypoly.pursuit.joint.solver.fixed import Given
from pypoly.pursuit.joint.solver.problem import Mapper
from pypoly.pursuit.joint.solver.search import Brief, best
from pypoly.pursuit.joint.solver.task import Task
from pypoly.pursuit.joint.standard import Standard, standardise
from pypoly.pursuit.terms import Sample

_THREADED_ROWS = 20_000  # from which blocks of rows are worth sharing among threads


def fit(sample: Sample, request: Request) -> JointFit:
    """See `fit_joint`."""
    rng, family = np.random.default_rng(request.seed), request.family
    dependence = Dependence.of(len(sample.w), request.cov_type, sample.groups, request.maxlags)
    if dependence.lags:  # to the search, stretches of a series are groups
        sample = replace(sample, groups=np.arange(len(sample.w)) // (2 * dependence.lags))
    with one_blas_thread(), _mapper(len(sample.w), request.n_jobs) as run:
        data, task = _pose(sample, request, run, rng)
        parts, ranks, single, found, inferred = [], (), None, [], None
        if request.inference or not request.average:
            single, found = task.solve(data.problem, np.random.default_rng([request.seed, 1]))
            parts, family = [(1.0, *publish(data, single.model))], single.model.family
        if request.inference and single:
            numbers = np.array([one.piece for one in parts[0][2]], np.int64)
            frames = np.reshape([one.frame for one in parts[0][2]], (-1, 3))
            inferred = posterior(data, single.model, numbers, frames, dependence)
        if request.average:
            parts, ranks = _average(data, task, request, rng)
        result = replace(_assemble(sample, parts, family.in_units(data.unit)), ranks=ranks)
        gofn, criteria = {}, {}
        if single and not request.average:
            gofn, criteria = _by_size(sample, data, single, found)
        gofn[len(result.terms)] = _deviance(sample, result, run)
    return replace(result, gofn=dict(sorted(gofn.items())), criteria=criteria, posterior=inferred)


@contextlib.contextmanager
def _mapper(rows: int, n_jobs: int | None) -> Iterator[Mapper]:
    """A ``map`` for blocks of rows. Sums over them are taken in order, so threads change no bit."""
    if rows < _THREADED_ROWS or n_jobs in (None, 1):
        yield map
    else:
        from joblib import effective_n_jobs

        with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
            yield pool.map


def _pose(
    sample: Sample, request: Request, run: Mapper, rng: np.random.Generator
) -> tuple[Standard, Task]:
    """The sample in standard form, and what is to be fitted to it."""
    searches = request.searches or any(term.kind == "ridge" for term in request.fixed)
    data = standardise(sample, request.family, np.float32 if searches else np.float64, run)
    rotated = len(data.columns(request.free)) > MOST_PREDICTORS
    if rotated:
        data = data.rotated(data.columns(request.free))
    if request.family.has_units and not (data.colouring.diagonal() * sample.ww).any():
        request = replace(request, nterms=0, fixed=())
    if len(sample.ww) > 1 and request.family.has_units:
        data = _whitened(data, sample.ww, request, rotated, rng)
    return data, _task(data, request, rotated)


def _task(data: Standard, request: Request, rotated: bool) -> Task:
    q = len(data.shift)
    if request.family.categorical and q > 1:
        loadings = np.eye(q) - 1 / q  # of one class against the rest
        axes = loadings[1:]
    else:
        loadings = np.linalg.pinv(
            data.colouring / np.maximum(np.abs(data.colouring).max(0), 1e-300)
        )
        axes = loadings = loadings[loadings.any(axis=1)] if q > 1 else np.ones((1, 1))
    axes, loadings = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (axes, loadings))
    given = []
    for term in request.fixed:
        columns = data.columns(term.columns)
        if term.kind != "linear" and not len(columns):
            raise DataError(f"{term.label} cannot be fitted: its predictors are constant")
        sign = np.sign(data.basis[:, columns[:1]].sum())
        given.append(Given(term.kind, columns, float(sign), term.shape))
    free = data.columns(request.free if request.searches else ())
    brief = Brief(
        free, free, loadings, not rotated, request.nterms, request.most_ridges, request.max_terms
    )
    return Task(request.family, given, axes, brief)


def _whitened(
    data: Standard, ww: Floats, request: Request, rotated: bool, rng: np.random.Generator
) -> Standard:
    """The sample with several responses whitened by the noise that a first search leaves."""
    # Until their noise is known, several responses count as one: it might all lie in one of them.
    # The first residuals may still hold a quiet response's signal, hence a second round.
    matrix, responses = whitening.emphasis(ww), 1.0
    for _ in range(2):
        mixed = data.whitened(matrix, responses)
        problem = mixed.problem.covering(8000)
        link = _task(mixed, request, rotated).solve(problem, rng)[0].model.state.link
        unit = np.where(data.colouring.diagonal(), data.colouring.diagonal(), 1.0)
        residual = (problem.y - link) @ mixed.colouring / unit
        matrix, responses = whitening.whitening(residual, problem.weight, ww)
    return data.whitened(matrix, responses)


def _average(
    data: Standard, task: Task, request: Request, rng: np.random.Generator
) -> tuple[list[average.Part], tuple[Floats, ...]]:
    count, p, ranks = request.average or 1, len(data.centre), ()
    data = replace(data, problem=replace(data.problem, map=map))
    if task.brief.curves and task.brief.wanted is None and len(task.brief.columns) > 1:
        data, ranks = average.with_ranks(data)
    work, members = (
        functools.partial(average.fit_member, data, task, p),
        average.members(data, count, rng),
    )
    found = run_jobs(
        work, members, label="average", n_jobs=request.n_jobs, progress=request.progress
    )
    return [(share / count, *rest) for parts in found for share, *rest in parts], ranks


def _assemble(sample: Sample, parts: Sequence[average.Part], family) -> JointFit:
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
    reference = chosen if chosen in found else best(sizes[size])
    models = {size: best(own) for size, own in sorted(sizes.items())} | {size: reference}
    deviances = {}
    for size, one in models.items():
        problem, family = one.model.problem, one.model.family
        y, mean = problem.y, family.mean(one.model.state.link)
        if family.has_units:
            y, mean = (part @ data.colouring * np.sqrt(sample.ww) for part in (y, mean))
        else:
            y, mean = y * data.unit, mean * data.unit
        rows = family.in_units(data.unit).deviance(y, mean)
        deviances[size] = float(weighted_mean(rows, problem.weight) * sample.w.sum())
    return deviances, {size: reference.gain(one) for size, one in models.items()}


def _deviance(sample: Sample, fit: JointFit, run: Mapper) -> float:
    unit = np.sqrt(sample.ww)

    def part(start: int) -> float:
        rows = slice(start, start + 16_384)
        mean = fit.mean(sample.x[rows], None if sample.offset is None else sample.offset[rows])
        return float(sample.w[rows] @ fit.family.deviance(sample.y[rows] * unit, mean * unit))

    return sum(run(part, range(0, len(sample.w), 16_384)))
