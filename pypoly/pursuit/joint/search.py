"""Grow a model term by term, prune it, and compare the sizes by marginal likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.joint import starts
from pypoly.pursuit.joint.descent import descend
from pypoly.pursuit.joint.state import LARGEST_SIZE, Rows, Terms

_EXACT = 1e-7  # a residual variance, relative to the response's, that leaves nothing to explain
_TERM_COST = 6.0  # what marginal likelihood omits: a term's penalties are fitted, its start chosen
_CLEAR_GAIN = 2.0  # in the criterion, for a change of basis or of optimum to be kept
_PATIENCE = 2  # terms added without gain before the search turns back
_HEATS = ((0, 10), (3, 3), (8, 1))  # steps that the candidates take, and how many then survive
_COARSE_ROWS = 4000  # the first search of a large sample sees at least so many
_WORK_PER_CALL = 4e9  # multiplications between chances for Ctrl-C


class Model(NamedTuple):
    """Terms that have been fitted together."""

    terms: Terms
    criterion: float  # −2 log marginal likelihood
    residual: Floats

    @property
    def size(self) -> int:
        return len(self.terms.size)

    @property
    def exact(self) -> bool:
        return bool(np.mean(self.residual**2) < _EXACT)


Path = dict[int, Model]  # the best model found of each size


@dataclass(frozen=True)
class Sizes:
    """The number of terms that is wanted, if that is given, and the most to try."""

    wanted: int | None
    most: int

    def choose(self, path: Path) -> Model:
        """The model of the wanted size, or else the best."""
        return best(path) if self.wanted is None else path[self.wanted]


def best(path: Path) -> Model:
    """The model of greatest marginal likelihood."""
    return min(path.values(), key=lambda model: model.criterion)


def coarse(n: int) -> slice:
    """Every row of a small sample, and a few thousand evenly spaced rows of a large one."""
    step = max(n // _COARSE_ROWS, 1)
    return slice(step // 2, None, step)


def search(rows: Rows, sizes: Sizes, rng: np.random.Generator) -> Path:
    """Fit models of the sizes around the one that `sizes` will choose."""
    some = coarse(len(rows.z))
    if some.step == 1:
        model, patience = _add_term(rows, None, rng), _PATIENCE
    else:
        sketch = sizes.choose(search(rows.take(some), sizes, rng))
        model, patience = _enrich(rows, refine(rows, sketch.terms)), 1
    path = {model.size: model}
    while model.size < sizes.most and _worth_growing(path, model, sizes, patience):
        model = _add_term(rows, model, rng)
        path[model.size] = model
    while model.size > (sizes.wanted or max(best(path).size - 1, 1)):
        model = _drop_term(rows, model)
        if model.size not in path or model.criterion < path[model.size].criterion:
            path[model.size] = model
        model = path[model.size]
    if sizes.choose(path).size == 1:
        path[1] = _straighten(rows, path[1])
    return dict(sorted(path.items()))


def refine(rows: Rows, terms: Terms, tolerance: float = 0.1) -> Model:
    """Fit a copy of the terms together, with their penalties."""
    terms = terms.copy()
    criterion, residual = _descend(rows, terms, 25, tolerance, adapt=True)
    if not np.isfinite(criterion):
        raise DataError("the joint fit broke down: the data or weights are too ill-conditioned")
    return Model(terms, criterion + _TERM_COST * len(terms.size), residual)


def _worth_growing(path: Path, last: Model, sizes: Sizes, patience: int) -> bool:
    if sizes.wanted is not None:
        return True
    return last.size < best(path).size + patience and not last.exact


def _add_term(rows: Rows, model: Model | None, rng: np.random.Generator) -> Model:
    # Penalties are held at first: re-estimated at a poor direction, they would flatten the curve.
    rest = rows if model is None else rows._replace(y=model.residual)
    field = starts.candidates(rest, rng)
    for steps, survivors in _HEATS:
        field = _fittest(rest, field, steps, survivors)
    terms = field[0] if model is None else model.terms.join(field[0])
    _descend(rows, terms, 4, 0.3, adapt=False)
    return _enrich(rows, refine(rows, terms))


def _straighten(rows: Rows, model: Model) -> Model:
    """Refit a single term from a straight line, if that pays: a wiggly start can miss it."""
    terms = model.terms.copy()
    terms.smoothing[:] = len(rows.z) * np.array([0.01, 1e4, 1.0])
    straight = refine(rows, terms)
    return straight if straight.criterion < model.criterion - _CLEAR_GAIN else model


def _drop_term(rows: Rows, model: Model) -> Model:
    everyone = np.arange(model.size)
    field = [model.terms.take(np.delete(everyone, m)) for m in everyone]
    return refine(rows, _fittest(rows, field, 0, 1)[0])


def _fittest(rows: Rows, field: list[Terms], steps: int, survivors: int) -> list[Terms]:
    scores = [_descend(rows, terms, steps, 0.3, adapt=False)[0] for terms in field]
    return [field[i] for i in np.argsort(scores, kind="stable")[:survivors]]


def _enrich(rows: Rows, model: Model) -> Model:
    """Halve the knot intervals of curves that use most of their freedom, while that pays."""
    while True:
        terms = model.terms.copy()
        cramped = (terms.edf > 0.65 * terms.size) & (terms.size < LARGEST_SIZE)
        if not cramped.any():
            return model
        terms.size[cramped] = 2 * terms.size[cramped] - 3
        terms.smoothing[cramped] *= [2, 8, 32]  # the same penalties on the function
        finer = refine(rows, terms)
        if finer.criterion > model.criterion - _CLEAR_GAIN:
            return model
        model = finer


def _descend(
    rows: Rows, terms: Terms, steps: int, tolerance: float, *, adapt: bool
) -> tuple[float, Floats]:
    width = len(terms.size) * LARGEST_SIZE + terms.direction.size
    tolerance *= max(len(rows.z) / _COARSE_ROWS, 1.0)  # the criterion grows with the rows
    burst = max(int(_WORK_PER_CALL / (width**2 * (len(rows.z) + width))), 3)
    while True:
        criterion, settled, residual = descend(rows, terms, min(steps, burst), tolerance, adapt)
        steps -= burst
        if settled or steps <= 0:
            return criterion, residual
