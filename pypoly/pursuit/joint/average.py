"""The members of an average: searches of subsamples, half of them with ridges of ranks."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.parallel import run_jobs
from pypoly._core.types import Bools, Floats
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.fit import RankedTerm, smoothed_ranks
from pypoly.pursuit.joint.publish import Published, publish
from pypoly.pursuit.joint.request import Request
from pypoly.pursuit.joint.solver.problem import Problem
from pypoly.pursuit.joint.solver.task import Task
from pypoly.pursuit.joint.splines import rank_breaks
from pypoly.pursuit.joint.standard import Standard
from pypoly.pursuit.joint.terms.making import RANK_SHARE

_FOLDS = 5  # a member leaves out one
_TEMPERATURE = 20.0  # flattens the weights of a member's models, which are far too sure
_SHARES = np.linspace(0, 1, 41)  # that the ranked members might have
_LEAST_SHARE = 0.02  # of a member, for a model to be kept

Part = tuple[float, Floats, list[Published]]  # a model's share, intercept and terms


class Member(NamedTuple):
    """One search in an average."""

    kept: Bools
    ranked: bool
    rng: np.random.Generator


def average(
    data: Standard, task: Task, request: Request, rng: np.random.Generator
) -> tuple[list[Part], tuple[Floats, ...]]:
    """The models of all members, with shares that sum to 1; and the predictors' breaks."""
    count, p = request.average or 1, len(data.centre)
    data = replace(data, problem=replace(data.problem, map=map))  # the members share the workers
    ranks: tuple[Floats, ...] = ()
    if task.brief.curves and task.brief.wanted is None and len(task.brief.columns) > 1:
        data, ranks = _with_ranks(data)
    work, members = (
        functools.partial(_fit_member, data, task, p),
        _members(data, count, bool(ranks), rng),
    )
    jobs = run_jobs(
        work, members, label="average", n_jobs=request.n_jobs, progress=request.progress
    )
    found, ranked = list(jobs), np.array([member.ranked for member in members])
    weights = np.full(count, 1 / count)
    if ranks:
        share = _share_of_ranks(data.problem, task.family, members, [link for _, link in found])
        weights = np.where(ranked, share / ranked.sum(), (1 - share) / (~ranked).sum())
    return [
        (weight * share, level, terms)
        for weight, (parts, _) in zip(weights.tolist(), found, strict=True)
        for share, level, terms in parts
    ], ranks


def _members(data: Standard, count: int, paired: bool, rng: np.random.Generator) -> list[Member]:
    """Members in sets of `_FOLDS`, each of which leaves every row, or group, out once.

    If `paired`, plain and ranked members take turns; with too few for a set of each, they leave
    out the same rows.
    """
    groups = data.problem.groups
    units = np.arange(len(data.problem)) if groups is None or groups.max() < _FOLDS else groups
    cycle = _FOLDS * (1 + paired)
    folds = [
        rng.permutation(units.max() + 1)[units] % _FOLDS for _ in range(0, count + cycle, _FOLDS)
    ]
    members = []
    for i, own in enumerate(rng.spawn(count)):
        ranked = paired and i % 2 == 1
        number, fold = divmod(i // (1 + paired), _FOLDS)
        labels = folds[number * (1 + paired) + (ranked and count >= cycle)]
        members.append(Member(labels != fold, ranked, own))
    return members


def _share_of_ranks(
    problem: Problem, family: Family, members: list[Member], links: list[Floats]
) -> float:
    """The ranked members' share in the average, by how blends fit the rows that were left out.

    It is a posterior mean, so it stays near a half unless the rows clearly prefer one kind.
    """
    sums, counts = np.zeros((2, *problem.y.shape)), np.zeros((2, len(problem), 1))
    for member, link in zip(members, links, strict=True):
        sums[int(member.ranked), ~member.kept] += link
        counts[int(member.ranked), ~member.kept] += 1
    both = counts.min(axis=0)[:, 0] > 0
    (plain, ranked), y, weight = (
        sums[:, both] / counts[:, both],
        problem.y[both],
        problem.weight[both],
    )
    blends = (family.working(y, plain + share * (ranked - plain)).deviance for share in _SHARES)
    deviances = np.array([weight @ each for each in blends]) + 1e-100
    dispersion = deviances.min() / len(y) if problem.dispersed or family.scaled else 1.0
    belief = np.exp((deviances.min() - deviances) / (2 * dispersion))
    return float(belief @ _SHARES / belief.sum())


def _with_ranks(data: Standard) -> tuple[Standard, tuple[Floats, ...]]:
    """The sample with each predictor's smoothed ranks after them all; and each one's breaks."""
    z, (p, r) = data.problem.z, data.basis.shape
    breaks, ranks = [np.zeros(0)] * p, np.empty_like(z)
    centre, basis = np.zeros(p), np.zeros((p, r))
    for column, j in enumerate(np.abs(data.basis).argmax(axis=0)):
        own, scale = rank_breaks(z[column], 16, RANK_SHARE), data.basis[j, column]
        values = smoothed_ranks(z[column], own)
        ranks[column] = (values - values.mean()) / values.std()
        breaks[j] = np.sort(data.centre[j] + own / scale)
        centre[j] = values.mean() if scale > 0 else 1 - values.mean()
        basis[j, column] = np.sign(scale) / values.std()
    z = np.vstack([z, ranks])
    problem = replace(data.problem, z=z, correlation=np.cov(z, ddof=0))
    both = np.block([[data.basis, 0 * basis], [0 * basis, basis]])
    data = replace(data, problem=problem, centre=np.r_[data.centre, centre], basis=both)
    return data, tuple(breaks)


def _fit_member(data: Standard, task: Task, p: int, member: Member) -> tuple[list[Part], Floats]:
    """The models that one subsample supports, with shares that sum to 1; and their link elsewhere.

    If `data` has ranks, they follow its `p` predictors.
    """
    problem = data.problem.take(member.kept)
    task = task.within(problem.z)
    if member.ranked:
        shifted = task.brief.ridge_columns + len(problem.z) // 2
        task = replace(task, brief=replace(task.brief, ridge_columns=shifted))
    chosen, found = task.solve(problem, member.rng)
    models = found if task.brief.wanted is None and chosen in found else [chosen]
    shares = np.exp(np.minimum([one.gain(chosen) / _TEMPERATURE for one in models], 0))
    shares *= shares >= _LEAST_SHARE * shares.sum()
    rest, parts = data.problem.take(~member.kept), []
    z = rest.z.clip(problem.z.min(axis=1)[:, None], problem.z.max(axis=1)[:, None]).astype(float)
    link = np.zeros(rest.y.shape) + (0.0 if rest.offset is None else rest.offset[:, None])
    for share, one in zip(shares / shares.sum(), models, strict=True):
        if share:
            level, terms = publish(replace(data, problem=problem), one.model)
            parts.append((share, level, [_halved(term, p) for term in terms]))
            layout, theta = one.model.layout, one.model.layout.theta
            for rows in rest.blocks:
                features = layout.features(z[:, rows], theta)
                link[rows] += share * layout.link(features, theta, layout.shares(theta))
    return parts, link


def _halved(one: Published, p: int) -> Published:
    """The term, with a direction in either the predictors or their ranks."""
    term = one.term
    if not term.direction[p:].any():
        return one._replace(term=replace(term, direction=term.direction[:p]))
    return one._replace(
        term=RankedTerm(term.direction[p:], term.coefficients, term.curve, term.edf)
    )
