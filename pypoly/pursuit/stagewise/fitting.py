"""Friedman's SMART: add terms one by one, backfit, then drop the least important."""

import math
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
from pypoly.smoothers.scaling import tame_exponent

_MOST_ROUNDS = 21  # of a term's coefficients, and of backfitting sweeps


@dataclass(slots=True)
class _Draft:
    """A term while it is being fitted."""

    ridge: Ridge
    coefficients: Floats


def fit_stagewise(
    sample: Sample, smoother: Smoother, *, nterms: int, max_terms: int, optlevel: int, trace: bool
) -> Fit:
    """Fit as R does. The result has fewer than `nterms` terms if more gain nothing."""
    pursuit = _Pursuit(sample, smoother, trace)
    losses = pursuit.forward(max_terms, backfit=optlevel > 0)
    if optlevel > 0:
        losses = pursuit.backward(nterms, losses[len(pursuit.terms)], optlevel)
    return pursuit.finish(losses)


class _Pursuit:
    """The terms found so far, and the residuals that they leave."""

    def __init__(self, sample: Sample, smoother: Smoother, trace: bool) -> None:
        self.terms: list[_Draft] = []
        self._ww, self._n, self._trace = sample.ww, len(sample.w), trace
        self._residuals = Residuals(sample)
        columns = as_columns(sample.x)
        self._shift = tame_exponent(max(-columns.min(), columns.max()))
        if self._shift:  # the fit is the same, bit for bit, but its squares do not overflow
            columns = np.ldexp(columns, self._shift)
        self._search = RidgeSearch(columns, sample.w, self._residuals.total_weight, smoother, trace)

    def forward(self, max_terms: int, backfit: bool) -> dict[int, float]:
        """Add terms while they gain. Returns the loss by number of terms."""
        losses: dict[int, float] = {}
        for size in range(1, max_terms + 1):
            term, losses[size] = self._fit_term(None, self._usable(self._first_coefficients()), 3)
            self.terms.append(term)
            self._residuals.add(term.coefficients, term.ridge.values, -1.0)
            self._report("added a term", losses[size])
            if backfit and 1 < size < max_terms:
                self._backfit(losses[size], effort=1)  # R does not keep the loss that this reaches
            if size > 1 and settled(losses[size - 1], losses[size]):
                break
        return losses

    def backward(self, nterms: int, loss: float, effort: int) -> dict[int, float]:
        """Backfit and drop terms by turns. Returns the loss by number of terms."""
        terms, residuals = self.terms, self._residuals
        losses = {len(terms): self._backfit(loss, effort)}
        while len(terms) > nterms:
            weakest = self._least_important()
            residuals.rebuild([(term.coefficients, term.ridge.values) for term in terms])
            residuals.add(terms[weakest].coefficients, terms[weakest].ridge.values, +1.0)
            terms[weakest] = terms[-1]
            terms.pop()
            losses[len(terms)] = self._backfit(residuals.loss(), effort)
        return losses

    def finish(self, losses: dict[int, float]) -> Fit:
        """The model, with each ridge function as its points in order."""
        yb, ys = self._residuals.yb, self._residuals.ys
        del self._residuals  # the curves take its memory
        finished = []
        while self.terms:
            term = self.terms.pop(0)
            ridge = term.ridge
            points = self._search.sorter.sort(ridge.direction, ridge.values)
            curve = PointCurve(np.ldexp(points.v, -self._shift), points.y.copy())
            finished.append(Term(ridge.direction, term.coefficients, curve, ridge.edf))
        gofn = {size: losses[size] * self._n * (ys * ys) for size in sorted(losses)}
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
