"""Fitting terms one at a time to what the others leave, in compiled sweeps."""

from typing import NamedTuple

import numpy as np

from pypoly._core.jit import inplace_kernel, subkernel
from pypoly._core.types import Floats
from pypoly.pursuit.stagewise.ridge import (
    HUGE,
    Ridge,
    Smoothing,
    Target,
    Workspace,
    fit_ridge,
    restore_order,
    settled,
)
from pypoly.smoothers.base import Rows

_MOST_ROUNDS = 21  # of a term's coefficients, and of backfitting sweeps


class Drafts(NamedTuple):
    """Terms while they are being fitted, one in each row. The last row is for a refit on trial."""

    directions: Floats
    coefficients: Floats
    values: Floats
    known: Rows  # with no last row: to save memory, a rejected refit sorts again
    edf: Floats
    residuals: Floats  # responses × rows

    @classmethod
    def room_for(cls, terms: int, p: int, residuals: Floats) -> "Drafts":
        (q, n), rows = residuals.shape, terms + 1
        arrays = np.zeros((rows, p)), np.zeros((rows, q)), np.zeros((rows, n))
        return cls(*arrays, np.zeros((terms, n), np.uint32), np.zeros(rows), residuals)


@inplace_kernel
def sweep(
    work: Workspace,
    drafts: Drafts,
    first: int,
    stop: int,
    fresh: bool,
    effort: int,
    smoother: Smoothing,
    loss: float,
) -> float:
    """Refit a range of terms in turn, while R's running `loss` falls; once, if that is infinite.

    As in R, a refit is kept if it beats the loss at the sweep's start, and not the latest.
    """
    directions, coefficients, values, known, edf, residuals = drafts
    spare, w, ww = len(edf) - 1, work.w, work.ww
    trial = coefficients[spare]
    for _ in range(_MOST_ROUNDS):
        before = loss
        for m in range(first, stop):
            _add(residuals, coefficients[m], values[m], 1.0)
            _copy(drafts, m, spare)
            ridge, loss = Ridge(directions[spare], values[spare], known[m]), HUGE
            for rounds in range(_MOST_ROUNDS):  # the function and its coefficients, by turns
                target, previous = _target(residuals, ww, trial, work.combined), loss
                edf[m] = fit_ridge(work, target, ridge, fresh and not rounds, effort, smoother)
                loss = _regress(residuals, ridge.values, w, ww, work.total_weight, trial)
                if len(ww) == 1 or settled(previous, loss):
                    break
            if loss < before:
                _copy(drafts, spare, m)
            else:
                loss = before
                restore_order(work, directions[m], known[m])
            _add(residuals, coefficients[m], values[m], -1.0)
        if before == np.inf or settled(before, loss):
            break
    return loss


@subkernel
def _copy(drafts: Drafts, source: int, to: int) -> None:
    for array in (drafts.directions, drafts.coefficients, drafts.values):
        for i in range(array.shape[1]):
            array[to, i] = array[source, i]


@subkernel
def _target(rows: Floats, ww: Floats, coefficients: Floats, combined: Floats) -> Target:
    """The combination of responses that a term with these coefficients should fit."""
    if len(ww) == 1:
        return ww[0] * coefficients[0], rows[0]
    for k in range(len(ww)):
        weight = ww[k] * coefficients[k]
        for i in range(len(combined)):
            combined[i] = (combined[i] if k else 0.0) + weight * rows[k, i]
    return 1.0, combined


@subkernel
def _regress(
    rows: Floats, values: Floats, w: Floats, ww: Floats, total_weight: float, coefficients: Floats
) -> float:
    """Find the coefficients of a standardised ridge function. Returns the loss that they leave."""
    loss = 0.0
    for k in range(len(ww)):
        row, product, squares = rows[k], 0.0, 0.0
        for i in range(len(w)):
            product += w[i] * row[i] * values[i]
        coefficient = coefficients[k] = product / total_weight
        for i in range(len(w)):
            error = row[i] - coefficient * values[i]
            squares += w[i] * (error * error)
        loss += ww[k] * squares / total_weight
    return loss


@subkernel
def _add(rows: Floats, coefficients: Floats, values: Floats, sign: float) -> None:
    """Put a term back (+1) or take it out (-1)."""
    for k in range(len(coefficients)):
        weight = sign * coefficients[k]
        for i in range(len(values)):
            rows[k, i] += weight * values[i]
