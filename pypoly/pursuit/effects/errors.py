"""Where the errors of effects come from: a joint fit's own theory, or refits to resampled rows."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from pypoly._core.moments import some_rows
from pypoly.pursuit.averages import Estimates, Setting, average, split_root
from pypoly.pursuit.effects.variables import Population, Variable, flexible_columns
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.joint.inference.debiasing import Debiaser
from pypoly.pursuit.joint.inference.observed import Observed
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.terms import Fit

_MOST_ROWS = 2000  # at which a refit is compared with the fit


class Estimator(Protocol):
    """Estimates the averages that describe some variables."""

    def __call__(
        self, variables: Sequence[Variable], averages: Iterable[Sequence[Setting]]
    ) -> Estimates: ...


def observed_by(model: PPRModel, fit: JointFit) -> Observed:
    """A fit beside the model's rows that carry weight."""
    flexible = flexible_columns(model.data.design)
    return Observed(fit, model.sample, model.cov_type, model.options.maxlags, flexible)


def estimator_of(model: PPRModel, fit: Fit, rows: Population, refits: Sequence[Fit]) -> Estimator:
    """The estimator for this kind of fit."""
    if isinstance(fit, JointFit):
        return _Debiased(model, fit, rows)
    return _Resampled(fit, rows, refits)


class _Debiased:
    """Corrects a joint fit within the forms that its formula allows."""

    def __init__(self, model: PPRModel, fit: JointFit, rows: Population) -> None:
        self.debiaser = Debiaser(observed_by(model, fit))
        self.flexible = rows.flexible
        self.shaped = {j for term in rows.design.fixed if term.shape for j in term.columns}

    def __call__(
        self, variables: Sequence[Variable], averages: Iterable[Sequence[Setting]]
    ) -> Estimates:
        columns = [[j for j in each.columns if j in self.flexible] for each in variables]
        estimates = self.debiaser.estimate([np.array(each) for each in columns if each], averages)
        if any(self.shaped.intersection(each) for each in columns):  # it would break the shape
            return estimates._replace(correction=np.zeros_like(estimates.fitted))
        return estimates


class _Resampled:
    """Takes the errors from the spread of the refits; with none, they are NaN."""

    def __init__(self, fit: Fit, rows: Population, refits: Sequence[Fit]) -> None:
        self.fit, self.w, self.refits = fit, rows.w, refits
        self.rows = some_rows(len(rows.w), _MOST_ROWS)

    def __call__(
        self, variables: Sequence[Variable], averages: Iterable[Sequence[Setting]]
    ) -> Estimates:
        fitted, draws, w = [], [], self.w[self.rows]
        for settings in averages:
            fitted.append(average(self.fit, settings, self.w))
            few = [each.take(self.rows) for each in settings]
            draws.append([average(refit, few, w) for refit in self.refits])
        df, values = len(self.refits) - 1, np.array(fitted)
        if not self.refits:
            unknown, (count, q) = np.full(values.shape, np.nan), values.shape
            return Estimates(values, 0 * values, unknown, unknown, np.ones((q, count, count)))
        roots = np.transpose(draws - np.mean(draws, axis=1, keepdims=True)) / np.sqrt(df)
        error, correlation = map(np.array, zip(*map(split_root, roots), strict=True))
        return Estimates(
            values, np.zeros_like(values), error.T, np.full(values.shape, df), correlation
        )
