"""Predictions with their standard errors and intervals."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Bools, Floats
from pypoly.data import ModelData, NewRows, as_numbers
from pypoly.errors import FormulaError
from pypoly.pursuit.joint import JointFit
from pypoly.pursuit.joint.inference.prediction import intervals
from pypoly.pursuit.model import PPRModel

_BLOCK = 1 << 14
_STATISTICS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What ``get_prediction`` returns. Rows and responses are labelled as by ``predict``."""

    _model: PPRModel
    _fit: JointFit
    _rows: ModelData | NewRows
    _weights: Floats  # NaN where a column of weights has a gap
    _df: float
    _seen: Floats  # the `extent` of the fitted rows

    @property
    def predicted_mean(self) -> Any:
        """The predictions."""
        return self._model.by_response(self._usual[..., 0].copy(), self._rows)

    @property
    def se_mean(self) -> Any:
        """Their standard errors."""
        return self._model.by_response(self._usual[..., 1].copy(), self._rows)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the predictions and their intervals, on the response's scale.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the level.

        Returns
        -------
        DataFrame
            ``mean``, ``mean_se``, the confidence interval ``mean_ci_lower`` to ``mean_ci_upper``,
            and the prediction interval ``obs_ci_lower`` to ``obs_ci_upper``; for several responses,
            under each one's name. ``extrapolated`` is True where a predictor or a projection lies
            outside the training range: the intervals do not hold there.
        """
        table = self._table(checks.significance("alpha", alpha))
        frame = self._model.tabulate(table, _STATISTICS, self._rows)
        outside = np.asarray(self._rows.wrap(self._is_outside().astype(float))) == 1
        frame[("extrapolated", "") if table.shape[1] > 1 else "extrapolated"] = outside
        return frame

    def __repr__(self) -> str:
        return repr(self.summary_frame())

    @cached_property
    def _usual(self) -> Floats:
        return self._table(0.05)

    def _table(self, alpha: float) -> Floats:
        rows, unknown = self._rows, np.isnan(self._weights)
        weights = np.where(unknown, 1.0, self._weights)
        table = intervals(self._fit, rows.x, rows.offset, weights, self._df, alpha)
        table[unknown, :, -2:] = np.nan
        return table

    def _is_outside(self) -> Bools:
        low, high = self._seen
        parts = _coordinates(self._fit, self._rows.x)
        return np.concatenate([((part < low) | (part > high)).any(axis=1) for part in parts])


def extent(fit: JointFit, x: Floats) -> Floats:
    """The least and the greatest of each predictor and projection, as two rows."""
    ends = np.vstack([[part.min(axis=0), part.max(axis=0)] for part in _coordinates(fit, x)])
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def _coordinates(fit: JointFit, x: Floats) -> Iterator[Floats]:
    """The predictors beside the projections, in blocks of rows: an average has many terms."""
    for part in np.array_split(x, len(x) // _BLOCK + 1):
        yield np.hstack([part, fit.projections(part).T])


def row_weights(
    model: PPRModel,
    new: Any,
    rows: ModelData | NewRows,
    weights: Any,
    context: Mapping[str, Any] | None,
) -> Floats:
    """The weights of predicted rows: those given, or else the fit's column of weights, or 1."""
    design, n = model.data.design, len(rows.x)
    if weights is None and model.has_labels:  # the fit's weights were no numbers of trials
        return np.ones(n)
    if weights is None and new is None:
        return model.case_weights
    column = model.call.text.get("weights") if weights is None else weights
    if isinstance(column, str) and new is not None:
        try:
            values = design.column(new, column, context)
        except FormulaError:
            if weights is not None:
                raise
            return np.ones(n)  # the new rows do not have the fit's column
        known = values[~np.isnan(values)]
    else:
        values = np.ravel(as_numbers(1.0 if weights is None else weights, "weights", rows.index))
        known = values
    if len(values) not in (1, n) or not (np.isfinite(known) & (known >= 0)).all():
        raise checks.invalid("weights", f"one number or {n}, finite and not negative", column)
    return np.broadcast_to(values, n).copy()
