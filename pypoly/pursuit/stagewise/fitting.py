"""Friedman's SMART: add terms one by one, backfit, then drop the least important."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

import numpy as np

from pypoly._core.jit import entry
from pypoly._core.types import Floats
from pypoly.pursuit.projection import as_columns, project
from pypoly.pursuit.stagewise.curve import PointCurve
from pypoly.pursuit.stagewise.ridge import HUGE, NoTrend, Workspace, settled
from pypoly.pursuit.stagewise.sorting import last_in_order, rows_of
from pypoly.pursuit.stagewise.sweep import Drafts, sweep
from pypoly.pursuit.terms import Fit, Sample, Term
from pypoly.smoothers.base import Points, Smoother
from pypoly.smoothers.sums import total

Size = tuple[int, int]  # nterms and max_terms
_BLOCK = 1 << 14  # rows that are squared at a time, to save memory


def pursue(
    sample: Sample, smoother: Smoother, sizes: Sequence[Size], optlevel: int, trace: bool
) -> list[Fit]:
    """R's fit of each size. They share one forward pass, and one backward pass for each start."""
    starts = sorted({max_terms for _, max_terms in sizes})
    growing = _Pursuit(sample, smoother, starts[-1], trace)
    fits: dict[Size, Fit] = {}
    for max_terms in starts:
        growing.forward(max_terms, backfit=optlevel > 0)
        pursuit = growing.copy() if max_terms < starts[-1] else growing
        if optlevel > 0:
            pursuit.refit(optlevel)
        for nterms in sorted({n for n, most in sizes if most == max_terms}, reverse=True):
            pursuit.backward(nterms, optlevel)
            if len(fits) + 1 == len(set(sizes)):
                pursuit.release()
            fits[nterms, max_terms] = pursuit.model()
    return [fits[size] for size in sizes]


class _Pursuit:
    """The terms found so far, and the standardised residuals that they leave."""

    def __init__(self, sample: Sample, smoother: Smoother, most: int, trace: bool) -> None:
        self._columns, self._y = as_columns(sample.x), sample.y.T
        self._w, self._ww = as_columns(sample.w), sample.ww
        self._work = Workspace.of(self._columns, self._w, self._ww)
        smooth = smoother.bind(self._work.points)
        self._smooth = _traced(smooth, self._work.points) if trace else smooth
        self._gives_slopes, self._trace = smoother.gives_slopes, trace
        weight = self._work.total_weight
        self._yb = np.array([total(self._w * y) / weight for y in self._y])
        residuals = np.subtract(self._y, self._yb[:, None], order="C")
        squares = np.array([total(self._w * (row * row)) for row in residuals])
        self._ys = math.sqrt(total(self._ww * squares / weight))
        residuals *= 1 / self._ys
        self._drafts, self._size = Drafts.room_for(most, len(self._columns), residuals), 0
        self._losses: dict[int, float] = {}  # by number of terms
        self._swept = False  # whether the forward pass has backfitted since its last term
        self._entry: Callable[..., float] | None = None  # of `sweep`, whose types never change

    def copy(self) -> "_Pursuit":
        """A pursuit that goes its own way from here, in the same workspace."""
        twin = copy.copy(self)
        twin._drafts, twin._losses = copy.deepcopy(self._drafts), self._losses.copy()
        return twin

    def forward(self, max_terms: int, backfit: bool) -> None:
        """Add terms while they gain."""
        losses = self._losses
        while (size := self._size) < max_terms:
            if size > 1 and backfit and not self._swept:
                self._backfit(losses[size], effort=1)  # R does not keep the loss that this reaches
                self._swept = True
            if size > 1 and settled(losses[size - 1], losses[size]):
                break
            losses[size + 1], self._swept = self._add_term(), False

    def refit(self, effort: int) -> None:
        """End the forward pass by backfitting, and forget its losses."""
        self._losses = {self._size: self._backfit(self._losses[self._size], effort)}

    def backward(self, nterms: int, effort: int) -> None:
        """Drop the least important term and backfit, by turns."""
        while self._size > nterms:
            importance = (self._ww * np.abs(self._drafts.coefficients[: self._size])).T
            self._drop(last_in_order(-reduce(add, importance)))
            self._losses[self._size] = self._backfit(self._mean_square(), effort)

    def release(self) -> None:
        """Free the workspace, so that the model's curves can take its memory."""
        del self._work, self._smooth

    def model(self) -> Fit:
        """The terms so far, with each ridge function as its points in order."""
        drafts, n, terms = self._drafts, len(self._w), []
        for m in range(self._size):
            direction, projection, rows = (
                drafts.directions[m].copy(),
                np.empty(n),
                rows_of(drafts.known[m]),
            )
            project(self._columns, direction, projection)
            curve = PointCurve(projection.take(rows), drafts.values[m].take(rows))
            terms.append(Term(direction, drafts.coefficients[m].copy(), curve, drafts.edf.item(m)))
        gofn = {
            size: loss * n * (self._ys * self._ys) for size, loss in sorted(self._losses.items())
        }
        return Fit(tuple(terms), self._yb, self._ys, gofn)

    def _drop(self, term: int) -> None:
        """Take a term out, and rebuild the residuals free of accumulated rounding."""
        drafts, part = self._drafts, self._work.points.fit
        coefficients = drafts.coefficients[: self._size].T.tolist()
        for row, y, mean, betas in zip(
            drafts.residuals, self._y, self._yb, coefficients, strict=True
        ):
            row.fill(0.0)
            for beta, values in zip(betas, drafts.values, strict=False):
                row += np.multiply(beta, values, part)
            np.subtract(np.divide(np.subtract(y, mean, part), self._ys, part), row, row)
            row += np.multiply(betas[term], drafts.values[term], part)
        self._size -= 1
        for array in drafts[:-1]:
            array[term] = array[self._size]

    def _mean_square(self) -> float:
        """The residuals' loss, summed over the rows and, within each, the responses."""
        residuals, running = self._drafts.residuals.T, 0.0
        for start in range(0, len(residuals), _BLOCK):
            rows = slice(start, start + _BLOCK)
            squares = (self._w[rows, None] * self._ww * np.square(residuals[rows])).ravel()
            squares[0] += running
            running = total(squares)
        return running / self._work.total_weight

    def _add_term(self) -> float:
        new = self._size
        self._drafts.coefficients[new] = self._usable(self._first_coefficients())
        self._size += 1
        try:
            loss = self._sweep(new, True, 3, np.inf)
        except NoTrend:  # as in XOR. Irrational weights keep the cells of a grid apart.
            ranges = np.ptp(self._columns, axis=1)
            oblique = np.sqrt(np.arange(1.0, len(ranges) + 1)) / np.where(ranges, ranges, np.inf)
            self._drafts.directions[new] = oblique / oblique.max()
            loss = self._sweep(new, False, 3, np.inf)
        self._report("added a term", loss)
        return loss

    def _backfit(self, loss: float, effort: int) -> float:
        """Refit each term to what the others leave, in sweeps. Returns R's running loss."""
        loss = self._sweep(0, False, effort, loss)
        self._report("backfitted", loss)
        return loss

    def _sweep(self, first: int, fresh: bool, effort: int, loss: float) -> float:
        average = self._work.points.fit_mean
        smoother = id(self._smooth), id(average), self._gives_slopes
        arguments = self._work, self._drafts, first, self._size, fresh, effort, smoother, loss
        self._entry = self._entry or entry(sweep, *arguments)
        return self._entry(*arguments)

    def _first_coefficients(self) -> Floats:
        """Where a new term starts: on the responses that earlier terms have served least."""
        ww, q, terms = self._ww, len(self._ww), self._drafts.coefficients[: self._size]
        ramp = np.arange(1.0, q + 1)
        if q == 1 or not self._size:
            return ramp
        served = reduce(add, np.abs(terms))
        start = ww * (total(served.copy()) - served)
        for earlier in terms[1 - q :]:
            norm = math.sqrt(total(ww * (earlier * earlier)))
            if norm > 0:
                start = start - total(ww * start * earlier) / norm * earlier
        return start if np.abs(np.diff(start)).max() > 1 / HUGE else ramp

    def _usable(self, coefficients: Floats) -> Floats:
        """The start, unless it cancels the responses out; then the worst-fitted one alone."""
        ww, residuals = self._ww, self._drafts.residuals
        if len(ww) == 1 or reduce(add, map(np.multiply, ww * coefficients, residuals)).any():
            return coefficients
        return np.eye(len(ww))[(ww * np.abs(residuals).sum(axis=1)).argmax()]

    def _report(self, event: str, loss: float) -> None:
        if self._trace:
            gof = loss * len(self._w) * self._ys**2
            print(f"{event}: {self._size} in the model, goodness of fit {gof:.7g}")


def _traced(smooth: Callable[[], float], points: Points) -> Callable[[], float]:
    def smooth_and_print() -> float:
        edf = smooth()
        error = np.average((points.y - points.fit) ** 2, weights=points.w)
        print(f"  smooth: error {error:.7g}" + (f", edf {edf:.4g}" if edf else ""))
        return edf

    return smooth_and_print
