"""Predictions with their standard errors and intervals."""

from collections.abc import Mapping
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

_STATISTICS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What ``get_prediction`` returns. Rows and responses are labelled as by ``predict``."""

    _model: PPRModel
    _fit: JointFit
    _rows: ModelData | NewRows
    _weights: Floats
    _df: float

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
        return intervals(self._fit, self._rows.x, self._rows.offset, self._weights, self._df, alpha)

    def _is_outside(self) -> Bools:
        """Rows with a predictor, or a projection, beyond the range of the fitted rows."""
        outside = np.zeros(len(self._rows.x), bool)
        pair = self._model.sample.x, self._rows.x
        for seen, asked in (pair, [self._fit.projections(x).T for x in pair]):
            outside |= ((asked < seen.min(axis=0)) | (asked > seen.max(axis=0))).any(axis=1)
        return outside


def row_weights(
    model: PPRModel,
    new: Any,
    rows: ModelData | NewRows,
    weights: Any,
    context: Mapping[str, Any] | None,
) -> Floats:
    """The weights of predicted rows: those given, or else the fit's column of weights, or 1."""
    design, n = model.data.design, len(rows.x)
    if isinstance(weights, str) and new is not None:
        weights = design.column(new, weights, context)
    elif weights is None and new is None:
        weights = model.case_weights
    elif weights is None and "weights" in model.call.text:
        try:
            weights = design.column(new, model.call.text["weights"], context)
        except FormulaError:  # the new rows do not have it
            weights = 1.0
    values = np.ravel(as_numbers(1.0 if weights is None else weights, "weights", rows.index))
    if len(values) not in (1, n) or not (np.isfinite(values) & (values >= 0)).all():
        raise checks.invalid("weights", f"one number or {n}, finite and not negative", weights)
    return np.broadcast_to(values, n).copy()
