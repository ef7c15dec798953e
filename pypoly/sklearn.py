"""scikit-learn estimators over `ppr` and `polypca`. They need the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    MultiOutputMixin,
    RegressorMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from pypoly._core.estimators import named
from pypoly._core.types import Floats
from pypoly.components.estimator import PolynomialPCA
from pypoly.pursuit.api import ppr

__all__ = ["PolynomialPCA", "ProjectionPursuitRegressor"]


class ProjectionPursuitRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Projection pursuit regression.

    Parameters
    ----------
    nterms : int, optional
        Terms in the model. By default the stagewise method takes 2, and the joint method chooses.
    max_terms, method, ww, optlevel, sm_method, bass, span, df, gcvpen, average, n_jobs
        As in `pypoly.ppr`.
    random_state : int, default 0
        The joint method's ``seed``. The stagewise method is not random.

    Attributes
    ----------
    results_ : PPRResults
        The whole fit, with its summary and plots.
    components_ : ndarray of shape (nterms, n_features)
        The directions.
    """

    def __init__(
        self,
        nterms: int | None = None,
        *,
        max_terms: int | None = None,
        method: str = "stagewise",
        ww: Any = None,
        optlevel: int = 2,
        sm_method: str = "supsmu",
        bass: float = 0,
        span: float = 0,
        df: float = 5,
        gcvpen: float = 1,
        average: int | None = None,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.nterms = nterms
        self.max_terms = max_terms
        self.method = method
        self.ww = ww
        self.optlevel = optlevel
        self.sm_method = sm_method
        self.bass = bass
        self.span = span
        self.df = df
        self.gcvpen = gcvpen
        self.average = average
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to rows `X` and one or several responses `y`."""
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=4)
        options = self.get_params()
        seed = options.pop("random_state")
        if self.method == "joint":
            options["seed"] = seed
        elif self.nterms is None:
            options["nterms"] = 1 if self.max_terms == 1 else 2
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.results_ = ppr(named(self, X), y, weights=weights, **options)
        self.components_ = np.asarray(self.results_.alpha).T
        self._response_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the responses of rows `X`."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.results_.predict(X).reshape(len(X), *self._response_shape)
