"""From a sample to a fit: estimate the noise, search, and return to the data's own units."""

import functools
from typing import NamedTuple

import numpy as np

from pypoly._core.parallel import one_blas_thread, run_jobs
from pypoly._core.types import Bools, Floats
from pypoly.pursuit.joint import noise, ridges
from pypoly.pursuit.joint.posterior import JointFit, Posterior
from pypoly.pursuit.joint.sandwich import Linearised, linearise
from pypoly.pursuit.joint.search import Model, Path, Sizes, best, coarse, refine, search
from pypoly.pursuit.joint.splines import SplineCurve
from pypoly.pursuit.joint.standard import Standard, standardise
from pypoly.pursuit.joint.state import Rows, Terms
from pypoly.pursuit.terms import Fit, Sample, Term

_FOLDS = 5  # a member of an average leaves out one
_TEMPERATURE = 20.0  # flattens the weights of a member's models, which are far too sure
_LEAST_SHARE = 0.01  # of a member, for a model to be kept


class _Problem(NamedTuple):
    """Rows with whitened responses, and the matrix that restores the responses' units."""

    rows: Rows
    colouring: Floats


class _Member(NamedTuple):
    """One fit in an average. Every other one ignores the noise model, which may be wrong too."""

    kept: Bools
    trusts_noise: bool
    rng: np.random.Generator


def fit(
    sample: Sample,
    sizes: Sizes,
    average: int | None,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> JointFit:
    """See `fit_joint`."""
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        data = standardise(sample)
        if not (data.deviation * sample.ww).any():
            return JointFit((), _mean(sample.y, sample.w), 0.0, {0: 0.0}, None)
        if data.z.shape[1] == 1:  # every term would have the same direction
            sizes = Sizes(sizes.wanted, sizes.wanted or 1)
        problem, path = _pilot(data, sample.ww, sizes, rng)
        if average is None:
            return _single(sample, data, problem, path or search(problem.rows, sizes, rng), sizes)
        work = functools.partial(_fit_member, problem.rows, data.weight, sizes)
        members = _members(len(data.z), average, rng)
        found = run_jobs(work, members, label="average", n_jobs=n_jobs, progress=progress)
        parts = [(share / average, part) for member in found for share, part in member]
        return _publish(sample, data, problem.colouring, parts, {}, None)


def _pilot(
    data: Standard, ww: Floats, sizes: Sizes, rng: np.random.Generator
) -> tuple[_Problem, Path | None]:
    """Weight the rows and whiten the responses by the noise that a first search leaves.

    That search's path is returned too if it would only be repeated.
    """
    some, several, weight = coarse(len(data.z)), len(ww) > 1, data.weight
    whiten, unit = noise.emphasis(ww), np.where(data.deviation, data.deviation, 1.0)
    # Until their noise is known, several responses count as one: it might all lie in one of them.
    # The first residuals may still hold a quiet response's signal, hence a second round.
    for _ in range(1 + several):
        problem = _pose(data, whiten, 1.0, weight)
        rows = problem.rows.take(some)
        path = search(rows, sizes, rng)
        model = best(path)
        residual = model.residual @ problem.colouring / unit
        whiten, responses = noise.whitening(residual, rows.weight, ww)
    if not model.exact:
        linear = linearise(rows, model)
        unevenness = _unevenness(rows.z, rows.weight, model, linear)
        if len(unevenness.chosen):
            weight = weight / unevenness.variance(linear.fit, data.z)
    if several or weight is not data.weight:
        return _pose(data, whiten, responses, weight), None
    return problem, path if some.step == 1 else None


def _pose(data: Standard, whiten: Floats, responses: float, weight: Floats) -> _Problem:
    y = data.y @ whiten
    size = np.sqrt(_mean((y - _mean(y, weight)) ** 2, weight).mean()) or 1.0
    rows = Rows.of(data.z, y / size, weight, data.z.T @ data.z / len(y), responses)
    return _Problem(rows, np.linalg.inv(whiten / size) * data.deviation)


def _unevenness(z: Floats, weight: Floats, model: Model, linear: Linearised) -> noise.Unevenness:
    sizes = np.sqrt(weight * np.sum(model.residual**2, axis=1) / (1 - linear.leverage))
    return noise.fit_unevenness(linear.fit, z, sizes)


def _single(
    sample: Sample, data: Standard, problem: _Problem, path: Path, sizes: Sizes
) -> JointFit:
    rows, colouring = problem
    model = refine(rows, sizes.choose(path).terms, tolerance=0.01)
    model = model._replace(terms=_arranged(rows, model.terms))
    case_weight = sample.w[data.order]
    gofn = {
        size: float(case_weight @ (other.residual @ colouring) ** 2 @ sample.ww)
        for size, other in path.items()
    }
    linear = linearise(rows, model)
    unevenness = _unevenness(data.z, data.weight, model, linear)
    evened = data.weight / unevenness.variance(linear.fit, data.z) / (1 - linear.leverage)
    deviation = np.sqrt(evened @ (model.residual @ colouring) ** 2 / len(evened))
    posterior = Posterior(
        centre=data.centre,
        basis=data.basis,
        colouring=colouring,
        working=linear.fit,
        covariance=linear.covariance,
        edf=linear.edf,
        unevenness=unevenness,
        noise=deviation * np.sqrt(case_weight.max()),
    )
    return _publish(sample, data, colouring, [(1.0, linear.fit)], gofn, posterior)


def _arranged(rows: Rows, terms: Terms) -> Terms:
    """The same model, largest term first, with positive loadings on curves that tend to rise."""
    terms, sizes = terms.copy(), []
    for m, term in enumerate(ridges.as_fit(rows, terms).terms):
        projection, coefficients = rows.z @ term.direction, terms.spline[m, : terms.size[m]]
        sign = np.copysign(1.0, max(term.coefficients, key=abs))
        values = sign * term.curve(projection)
        coefficients *= sign
        terms.loading[m] *= sign
        if values @ projection < 0:
            terms.direction[m] *= -1
            terms.span[m], coefficients[:] = -terms.span[m, ::-1], coefficients[::-1].copy()
        sizes.append(values.var())
    return terms.take(np.argsort(sizes)[::-1])


def _members(n: int, count: int, rng: np.random.Generator) -> list[_Member]:
    """Members in sets of `_FOLDS`, each of which leaves every row out once."""
    folds = [rng.permutation(n) % _FOLDS for _ in range(0, count, _FOLDS)]
    return [
        _Member(folds[i // _FOLDS] != i % _FOLDS, i % 2 == 0, own)
        for i, own in enumerate(rng.spawn(count))
    ]


def _fit_member(
    rows: Rows, case_weight: Floats, sizes: Sizes, member: _Member
) -> list[tuple[float, Fit]]:
    """The models that one subsample supports, with shares that sum to 1."""
    with one_blas_thread():  # a worker may be another process
        rows = (rows if member.trusts_noise else rows._replace(weight=case_weight)).take(
            member.kept
        )
        path = search(rows, sizes, member.rng)
        models = list(path.values()) if sizes.wanted is None else [path[sizes.wanted]]
        criteria = np.array([model.criterion for model in models])
        shares = np.exp((criteria.min() - criteria) / _TEMPERATURE)
        shares[shares < _LEAST_SHARE] = 0.0
        return [
            (share, ridges.as_fit(rows, model.terms))
            for share, model in zip(shares / shares.sum(), models, strict=True)
            if share
        ]


def _publish(
    sample: Sample,
    data: Standard,
    colouring: Floats,
    parts: list[tuple[float, Fit]],
    gofn: dict[int, float],
    posterior: Posterior | None,
) -> JointFit:
    """The sum of working fits, each times its share, in the form and units of R's results."""
    mean = _mean(sample.y, sample.w)
    ys = float(np.sqrt(_mean((sample.y - mean) ** 2, sample.w) @ sample.ww))
    fitted = sum(share * part.predict(data.z) for share, part in parts) @ colouring
    yb = mean + _mean(fitted - data.y * data.deviation, data.weight)
    terms = tuple(
        _publish_term(term, data, share * colouring / ys)
        for share, part in parts
        for term in part.terms
    )
    residual = sample.y - Fit(terms, yb, ys, {}).predict(sample.x)
    gofn = gofn | {len(terms): float(sample.w @ residual**2 @ sample.ww)}
    return JointFit(terms, yb, ys, gofn, posterior)


def _publish_term(term: Term, data: Standard, colouring: Floats) -> Term:
    """A term with a unit direction in the predictors' units, and a curve of mean 0, variance 1."""
    curve, projection = ridges.spline(term), data.z @ term.direction
    if np.ptp(curve(projection)) < 1e-100:  # a flat curve has no scale: use a line, times 0
        ends = float(projection.min()), float(projection.max())
        curve, colouring = (
            SplineCurve(np.linspace(0, 1, len(curve.coefficients)), ends, ends),
            0 * colouring,
        )
    values = curve(projection)
    level = _mean(values, data.weight)
    size = np.sqrt(_mean((values - level) ** 2, data.weight))
    direction = data.basis @ term.direction
    length = np.hypot.reduce(direction, initial=0.0)
    direction /= length
    low, high, least, most = (
        np.r_[curve.span, curve.seen] / length + data.centre @ direction
    ).tolist()
    curve = SplineCurve((curve.coefficients - level) / size, (low, high), (least, most))
    return Term(direction, size * term.coefficients @ colouring, curve, term.edf)


def _mean(values: Floats, weight: Floats) -> Floats:
    """The weighted mean of each column; exactly the value of a constant one."""
    return values[0] + np.average(values - values[0], axis=0, weights=weight / weight.max())
