"""scikit-learn estimators over `ppr` and `polypca`. They need the ``sklearn`` extra."""

import contextlib
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pypoly._core import checks
from pypoly._core.estimators import dense, named, row_weights, seed_of
from pypoly._core.types import Floats
from pypoly.components.estimator import PolynomialPCA
from pypoly.errors import DataError, PypolyError
from pypoly.pursuit.api import ppr
from pypoly.pursuit.effects import importance
from pypoly.pursuit.joint.families import family_of
from pypoly.pursuit.methods import check_size
from pypoly.pursuit.options import Options

__all__ = ["PolynomialPCA", "ProjectionPursuitClassifier", "ProjectionPursuitRegressor"]


class _PursuitEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What the regressor and the classifier share."""

    na_action: str

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the importance, as in ``results_.anova()``."""
        check_is_fitted(self)
        return importance(self.results_.model, self.results_.fit).to_numpy()

    def transform(self, X: Any) -> Floats:
        """Return the projections of rows `X`, with a column for each term."""
        rows = self._new_rows(X)
        return self.results_.fit.projections(self.results_.model.rows(rows).x).T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.na_action == "keep"
        return tags

    def _validated(self, *data: Any, **rules: Any) -> Any:
        keeps = checks.choice("na_action", self.na_action, ("fail", "keep")) == "keep"
        finite = "allow-nan" if keeps else True
        return validate_data(self, *data, accept_sparse="csr", ensure_all_finite=finite, **rules)

    def _new_rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return dense(self._validated(X, reset=False))

    def _fit(self, X: Any, y: Any, sample_weight: Any, **settled: Any) -> Self:
        """Fit validated rows. A grid may hold arguments that only some of its settings use."""
        options = self.get_params() | settled
        del options["na_action"]
        options["seed"] = seed_of(options.pop("random_state"))
        # Ignoring a family would fit another model, and not merely the same one another way.
        family = {} if options["family"] in (None, "gaussian") else {"family": options["family"]}
        options = Options.used_among(options) | family
        n, p = X.shape
        check_size(options["method"], n, p, 1)  # before sparse rows are made dense
        weights = row_weights(sample_weight, n)
        self.results_ = ppr(named(self, X), y, weights=weights, na_action=self.na_action, **options)
        self.components_ = np.asarray(self.results_.alpha).T
        self._n_features_out = self.results_.nterms
        return self


class ProjectionPursuitRegressor(MultiOutputMixin, RegressorMixin, _PursuitEstimator):
    """Projection pursuit regression. It ignores an argument that the method does not use.

    Parameters
    ----------
    nterms : int, optional
        Terms in the model. By default the stagewise method takes 2, and the joint method chooses.
    method : {"stagewise", "joint"}, optional
        By default "stagewise", unless `family`, `average` or `na_action` needs "joint".
    max_terms, family, ww, optlevel, sm_method, bass, span, df, gcvpen, average, n_jobs
        As in `pypoly.ppr`.
    na_action : {"fail", "keep"}, default "fail"
        Whether `X` may hold NaN.
    random_state : int or RandomState, default 0
        The joint method's ``seed``. The stagewise method is not random.

    Attributes
    ----------
    results_ : PPRResults
        The whole fit, with its summary and plots.
    components_ : ndarray of shape (nterms, n_features)
        The directions. Under "keep", each feature with gaps adds a column that marks them.
    feature_importances_ : ndarray of shape (n_features,)
        Shares that sum to 1, or all 0 if there are no terms.
    """

    def __init__(
        self,
        nterms: int | None = None,
        *,
        max_terms: int | None = None,
        method: str | None = None,
        family: Any = None,
        ww: Any = None,
        optlevel: int = 2,
        sm_method: str = "supsmu",
        bass: float = 0,
        span: float = 0,
        df: float = 5,
        gcvpen: float = 1,
        average: int | None = None,
        na_action: str = "fail",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.nterms = nterms
        self.max_terms = max_terms
        self.method = method
        self.family = family
        self.ww = ww
        self.optlevel = optlevel
        self.sm_method = sm_method
        self.bass = bass
        self.span = span
        self.df = df
        self.gcvpen = gcvpen
        self.average = average
        self.na_action = na_action
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to rows `X` and one or several responses `y`."""
        several = get_tags(self).target_tags.multi_output
        X, y = self._validated(X, y, multi_output=several, y_numeric=True, ensure_min_samples=4)
        if self.family == "multinomial":
            raise checks.invalid(
                "family", "that of a number; classes need the classifier", self.family
            )
        needs_joint = self.family or self.average or self.na_action == "keep"
        method, nterms = self.method or ("joint" if needs_joint else "stagewise"), self.nterms
        if method != "joint" and nterms is None:
            nterms = 1 if self.max_terms == 1 else 2
        self._fit(X, dense(y).astype(float), sample_weight, method=method, nterms=nterms)
        self._response_shape = (self.results_.fit.yb.size,) * (y.ndim - 1)
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the mean responses of rows `X`."""
        X = self._new_rows(X)
        return self.results_.predict(X).reshape(len(X), *self._response_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with contextlib.suppress(PypolyError):  # only `fit` may complain of an argument
            family = family_of(self.family or "gaussian")
            tags.target_tags.positive_only = family.bounded
            tags.target_tags.multi_output = family.several
        return tags


class ProjectionPursuitClassifier(ClassifierMixin, _PursuitEstimator):
    """Projection pursuit for two or more classes, by the joint method.

    Parameters
    ----------
    nterms : int, optional
        Terms in the model; by default they are chosen.
    max_terms, average, n_jobs
        As in `pypoly.ppr`.
    na_action : {"fail", "keep"}, default "fail"
        Whether `X` may hold NaN.
    random_state : int or RandomState, default 0
        The ``seed`` of the search.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    results_, components_, feature_importances_
        As in `ProjectionPursuitRegressor`.
    """

    def __init__(
        self,
        nterms: int | None = None,
        *,
        max_terms: int | None = None,
        average: int | None = None,
        na_action: str = "fail",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.nterms = nterms
        self.max_terms = max_terms
        self.average = average
        self.na_action = na_action
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to rows `X` and their labels `y`."""
        X, y = self._validated(X, y, ensure_min_samples=4)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("y has only one class")
        labels = pd.Categorical.from_codes(codes, [str(label) for label in self.classes_])
        return self._fit(X, labels, sample_weight, method="joint", family=None)

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class; for more classes, centred log-probabilities."""
        X = self._new_rows(X)
        return self.results_.predict(X, type="link")

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class."""
        X = self._new_rows(X)
        shares = self.results_.predict(X)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
