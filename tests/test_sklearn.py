import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pypoly import ppr
from pypoly.sklearn import ProjectionPursuitRegressor

ESTIMATORS = [
    ProjectionPursuitRegressor(),
    ProjectionPursuitRegressor(method="joint", max_terms=2),
]


def exceptions(estimator):
    reason = "weights are precisions, not counts: windows and knots count rows, whatever they weigh"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore::pypoly.PypolyWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_ppr(rock):
    x, y = rock[["area1", "peri1", "shape"]], np.log(rock["perm"])
    regressor = ProjectionPursuitRegressor(max_terms=5, bass=5).fit(x, y)
    fit = ppr(x, y, nterms=2, max_terms=5, bass=5)
    assert np.array_equal(regressor.predict(x), fit.fittedvalues)
    assert regressor.results_.alpha.equals(fit.alpha)


def test_a_grid_search_finds_the_number_of_terms(two_ridges):
    x, y, _ = two_ridges
    pipeline = make_pipeline(StandardScaler(), ProjectionPursuitRegressor(max_terms=3))
    search = GridSearchCV(pipeline, {"projectionpursuitregressor__nterms": [1, 2]}, cv=3).fit(x, y)
    assert search.best_params_ == {"projectionpursuitregressor__nterms": 2}
    assert search.best_score_ > 0.95
