"""Friedman's SMART: add terms one by one, backfit, then drop the least important."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.projection import as_columns
from pypoly.pursuit.stagewise.curve import PointCurve
from pypoly.pursuit.stagewise.residuals import Residuals
from pypoly.pursuit.stagewise.ridge import HUGE, Ridge, RidgeSearch, settled
from pypoly.pursuit.stagewise.sorting import Sorter
from pypoly.pursuit.terms import Fit, Sample, Term
from pypoly.smoothers.base import Smoother

_MOST_ROUNDS = 21  # of a term's coefficients, and of backfitting sweeps

Size = tuple[int, int]  # nterms and max_terms


@dataclass(slots=True)
class _Draft:
    """A term while it is being fitted."""

    ridge: Ridge
    coefficients: Floats


def pursue(
    sample: Sample, smoother: Smoother, sizes: Sequence[Size], optlevel: int, trace: bool
) -> list[Fit]:
    """R's fit of each size. They share one forward pass, and one backward pass for each start."""
    growing = _Pursuit(sample, smoother, trace)
    fits: dict[Size, Fit] = {}
    for max_terms in sorted({most for _, most in sizes}):
        growing.forward(max_terms, backfit=optlevel > 0)
        pursuit = growing.copy() if any(most > max_terms for _, most in sizes) else growing
        if optlevel > 0:
            pursuit.refit(optlevel)
        for nterms in sorted({n for n, most in sizes if most == max_terms}, reverse=True):
            pursuit.backward(nterms, optlevel)
            fits[nterms, max_terms] = pursuit.finish(last=len(fits) + 1 == len(set(sizes)))
    return [fits[size] for size in sizes]


def fit_stagewise(
    sample: Sample, smoother: Smoother, *, nterms: int, max_terms: int, optlevel: int, trace: bool
) -> Fit:
    return pursue(sample, smoother, [(nterms, max_terms)], optlevel, trace)[0]


class _Pursuit:
    """The terms found so far, and the residuals that they leave."""

    def __init__(self, sample: Sample, smoother: Smoother, trace: bool) -> None:
        self.terms: list[_Draft] = []
        self._ww, self._n, self._trace = sample.ww, len(sample.w), trace
        self._residuals = Residuals(sample)
        self._losses: dict[int, float] = {}  # by number of terms
        self._swept = False  # whether the forward pass has backfitted since its last term
        columns, total_weight = as_columns(sample.x), self._residuals.total_weight
        self._search = RidgeSearch(columns, sample.w, total_weight, smoother, trace)

    def copy(self) -> "_Pursuit":
        """A pursuit that goes its own way from here, in the same workspace."""
        twin = copy.copy(self)
        twin.terms, twin._losses = self.terms.copy(), self._losses.copy()
        twin._residuals = self._residuals.copy()
        return twin

    def forward(self, max_terms: int, backfit: bool) -> None:
        """Add terms while they gain."""
        losses = self._losses
        while (size := len(self.terms)) < max_terms:
            if size > 1 and backfit and not self._swept:
                self._backfit(losses[size], effort=1)  # R does not keep the loss that this reaches
                self._swept = True
            if size > 1 and settled(losses[size - 1], losses[size]):
                break
            term, loss = self._fit_term(None, self._usable(self._first_coefficients()), 3)
            self.terms.append(term)
            self._residuals.add(term.coefficients, term.ridge.values, -1.0)
            losses[size + 1], self._swept = loss, False
            self._report("added a term", loss)

    def refit(self, effort: int) -> None:
        """End the forward pass by backfitting, and forget its losses."""
        size = len(self.terms)
        self._losses = {size: self._backfit(self._losses[size], effort)}

    def backward(self, nterms: int, effort: int) -> None:
        """Drop terms and backfit by turns."""
        terms, residuals = self.terms, self._residuals
        while len(terms) > nterms:
            weakest = self._least_important()
            residuals.rebuild([(term.coefficients, term.ridge.values) for term in terms])
            residuals.add(terms[weakest].coefficients, terms[weakest].ridge.values, +1.0)
            terms[weakest] = terms[-1]
            terms.pop()
            self._losses[len(terms)] = self._backfit(residuals.loss(), effort)

    def finish(self, last: bool) -> Fit:
        """The model, with each ridge function as its points in order."""
        yb, ys = self._residuals.yb, self._residuals.ys
        drafts, finished = self.terms if last else self.terms.copy(), []
        if last:  # the curves take the memory of the residuals and the drafts
            del self._residuals
        while drafts:
            term = drafts.pop(0)
            ridge = term.ridge
            points = self._search.sorter.sort(ridge.direction, ridge.values)
            curve = PointCurve(points.v.copy(), points.y.copy())
            finished.append(Term(ridge.direction, term.coefficients, curve, ridge.edf))
        gofn = {size: loss * self._n * (ys * ys) for size, loss in sorted(self._losses.items())}
        return Fit(tuple(finished), yb, ys, gofn)

    def _fit_term(
        self, direction: Floats | None, coefficients: Floats, effort: int
    ) -> tuple[_Draft, float]:
        """Alternate between the ridge function and its coefficients."""
        loss = HUGE
        for _ in range(_MOST_ROUNDS):
            ridge = self._search.fit(self._residuals.target(coefficients), direction, effort)
            direction, previous = ridge.direction, loss
            coefficients, loss = self._residuals.regress(ridge.values)
            if len(coefficients) == 1 or settled(previous, loss):
                break
        return _Draft(ridge, coefficients), loss

    def _backfit(self, loss: float, effort: int) -> float:
        """Refit each term to what the others leave, in sweeps. Returns R's running loss."""
        terms, residuals = self.terms, self._residuals
        for _ in range(_MOST_ROUNDS):
            before = loss
            for place, old in enumerate(terms):
                residuals.add(old.coefficients, old.ridge.values, +1.0)
                term, loss = self._fit_term(old.ridge.direction, old.coefficients, effort)
                if not loss < before:  # R compares with the sweep's start, not the latest loss
                    ridge = Ridge(old.ridge.direction, old.ridge.values, term.ridge.edf)
                    term, loss = _Draft(ridge, old.coefficients), before
                terms[place] = term
                residuals.add(term.coefficients, term.ridge.values, -1.0)
            self._report("backfitted", loss)
            if settled(before, loss):
                break
        return loss

    def _first_coefficients(self) -> Floats:
        """Where a new term starts: on the responses that earlier terms have served least."""
        ww, q = self._ww, len(self._ww)
        ramp = np.arange(1.0, q + 1)
        if q == 1 or not self.terms:
            return ramp
        served = reduce(add, (np.abs(term.coefficients) for term in self.terms))
        start = ww * (_total(served) - served)
        for term in self.terms[1 - q :]:
            earlier = term.coefficients
            norm = math.sqrt(_total(ww * (earlier * earlier)))
            if norm > 0:
                start = start - _total(ww * start * earlier) / norm * earlier
        return start if np.abs(np.diff(start)).max() > 1 / HUGE else ramp

    def _usable(self, coefficients: Floats) -> Floats:
        """The start, unless it cancels the responses out; then the worst-fitted one alone."""
        if len(coefficients) == 1 or self._residuals.target(coefficients).any():
            return coefficients
        singles = np.eye(len(coefficients))
        return max(singles, key=lambda single: np.abs(self._residuals.target(single)).sum())

    def _least_important(self) -> int:
        importance = np.array([_total(self._ww * np.abs(t.coefficients)) for t in self.terms])
        sorter = Sorter(importance[None], np.ones(len(importance)))  # R's sort breaks any tie
        sorter.sort(np.array([-1.0]), importance)
        return int(sorter.order[-1])

    def _report(self, event: str, loss: float) -> None:
        if self._trace:
            gof = loss * self._n * self._residuals.ys**2
            print(f"{event}: {len(self.terms)} in the model, goodness of fit {gof:.7g}")


def _total(values: Floats) -> float:
    """A sum from left to right; NumPy's is pairwise and Python's is compensated."""
    return float(reduce(add, values.tolist()))
