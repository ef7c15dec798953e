"""From a sample and a request to the solver's rows and task."""

from dataclasses import replace

import numpy as np

from pypoly._core.types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.joint import whitening
from pypoly.pursuit.joint.request import MOST_PREDICTORS, Request
from pypoly.pursuit.joint.solver.fixed import Given
from pypoly.pursuit.joint.solver.problem import Mapper
from pypoly.pursuit.joint.solver.search import Brief
from pypoly.pursuit.joint.solver.task import SKETCH_ROWS, Task
from pypoly.pursuit.joint.standard import Standard, standardise
from pypoly.pursuit.terms import Sample


def pose(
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
        loadings = np.eye(q) - 1 / q  # each class against the rest
    elif q > 1:  # each response that varies, alone
        loadings = np.linalg.pinv(data.colouring / np.abs(data.colouring).max(axis=0).clip(1e-300))
        loadings = loadings[data.colouring.any(axis=0)]
    else:
        loadings = np.ones((1, 1))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    axes = loadings[1:] if request.family.categorical and q > 1 else loadings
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
        problem = mixed.problem.covering(SKETCH_ROWS)
        link = _task(mixed, request, rotated).solve(problem, rng)[0].model.state.link
        unit = np.where(data.colouring.diagonal(), data.colouring.diagonal(), 1.0)
        residual = (problem.y - link) @ mixed.colouring / unit
        matrix, responses = whitening.whitening(residual, problem.weight, ww)
    return data.whitened(matrix, responses)
