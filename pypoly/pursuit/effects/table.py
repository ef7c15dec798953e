"""The table of variables: each one's importance, and a test that it has no effect."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pypoly._core.moments import some_rows
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats
from pypoly.pursuit.effects.errors import observed_by
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.joint.inference.regressors import Scaling
from pypoly.pursuit.joint.inference.significance import Verdict, variable_test
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.terms import Fit

_MOST_ROWS = 5000
_LEVELS = (np.arange(4) + 0.5) / 4  # the quantiles of a variable that it is averaged over


def importance(model: PPRModel, fit: Fit) -> pd.Series:
    """Each variable's share of the fit's variance, its interactions included; 0 with no terms."""
    names = list(model.data.design.sources)
    return pd.Series(_shares(model, [fit])[0], names, name="importance")


def anova(model: PPRModel, fit: Fit, refits: Sequence[Fit] = ()) -> pd.DataFrame:
    """The importance, with a joint fit's tests or with the 95% intervals that `refits` give."""
    table = importance(model, fit).to_frame()
    if refits:
        limits = np.quantile(_shares(model, refits), [0.025, 0.975], axis=0)
        table["importance_lower"], table["importance_upper"] = limits
    if isinstance(fit, JointFit):
        with one_blas_thread():
            observed, sources = observed_by(model, fit), model.data.design.sources
            verdicts = [variable_test(observed, np.sort(columns)) for columns in sources.values()]
        table[list(Verdict._fields)] = np.array(verdicts)
    return table


def _shares(model: PPRModel, fits: Sequence[Fit]) -> Floats:
    """Fits × variables: the variance of what is lost by averaging a fit over the variable."""
    sample, sources = model.sample, model.data.design.sources
    rows = some_rows(len(sample.x), _MOST_ROWS)
    x, w = np.asfortranarray(sample.x[rows]), sample.w[rows] / sample.w[rows].max()
    unit = Scaling.of(sample.y).spread if model.family.has_units else 1.0
    variances = np.zeros((len(fits), len(sources)))
    for columns, out in zip(map(list, sources.values()), variances.T, strict=True):
        own = x[:, columns]
        typical = _typical_rows(own, w)
        for k, fit in enumerate(fits):
            using = [m for m, term in enumerate(fit.terms) if term.direction[columns].any()]
            part = fit.only(using) if isinstance(fit, JointFit) else fit
            if not using:
                continue
            lost = part.predict(x)
            for values in typical:
                x[:, columns] = values
                lost -= part.predict(x) / len(typical)
            x[:, columns] = own
            lost = (lost - w @ lost / w.sum()) / unit
            out[k] = w @ lost**2 @ sample.ww
    totals = variances.sum(axis=1, keepdims=True)
    return variances / np.where(totals > 0, totals, 1.0)


def _typical_rows(own: Floats, w: Floats) -> Floats:
    """A variable's columns at a few of its quantiles."""
    order = np.lexsort(own.T[::-1])
    ranks = (np.cumsum(w[order]) - w[order] / 2) / w.sum()
    return np.column_stack([np.interp(_LEVELS, ranks, column) for column in own[order].T])
