import numpy as np
import pytest
from statsmodels.nonparametric.kernel_regression import KernelReg

from pypoly import ppr
from pypoly.smoothers.base import Points
from pypoly.smoothers.loclin import LocalLinear
from pypoly.smoothers.sums import spread

pytestmark = pytest.mark.filterwarnings("ignore:.*numpy.random.Generator:FutureWarning")


def smooth(v, y, w, span):
    points, smoother = Points.around(v, y, w), LocalLinear(span)
    edf = smoother.bind(points)()
    return points.fit, points.scratch[0, : len(v)], edf


def kernel_regression(v, y, span):
    return KernelReg(y, v, "c", "ll", bw=[span * spread(v)])


@pytest.fixture
def curve():
    random = np.random.default_rng(3)
    v = np.sort(random.uniform(-3, 3, 300).round(2))
    return v, np.sin(2 * v) + 0.3 * random.normal(size=300)


@pytest.mark.parametrize("span", [0.02, 0.1, 1.0])
def test_values_equal_statsmodels(curve, span):
    v, y = curve
    fit, _, _ = smooth(v, y, np.ones(300), span)
    np.testing.assert_allclose(fit, kernel_regression(v, y, span).fit(v)[0], atol=1e-10)


@pytest.mark.parametrize("span", [0.02, 0.1, 1.0])
def test_derivative_equals_finite_differences(curve, span):
    v, y = curve
    _, slopes, _ = smooth(v, y, np.ones(300), span)
    regression = kernel_regression(v, y, span)
    quotients = (regression.fit(v + 1e-5)[0] - regression.fit(v - 1e-5)[0]) / 2e-5
    np.testing.assert_allclose(slopes, quotients, atol=1e-6)


def test_weights_and_trace_equal_the_smoother_matrix(curve):
    v, y = curve
    w = np.random.default_rng(4).uniform(0.1, 5, 300)
    matrix = []
    for centre in v:
        design = np.column_stack([np.ones(300), v - centre])
        local = design.T * w * np.exp(-(((v - centre) / (0.1 * spread(v))) ** 2) / 2)
        matrix.append(np.linalg.solve(local @ design, local)[0])
    fit, _, edf = smooth(v, y, w, 0.1)
    np.testing.assert_allclose(fit, matrix @ y, atol=1e-10)
    assert edf == pytest.approx(np.trace(matrix))


def test_a_far_outlier_does_not_disturb_the_rest(curve):
    v, y = curve
    near = smooth(np.append(v, 1e2), np.append(y, 7.0), np.ones(301), 0.1)[0]
    far = smooth(np.append(v, 1e8), np.append(y, 7.0), np.ones(301), 0.1)[0]
    np.testing.assert_allclose(far, near, atol=1e-10)
    assert far[-1] == pytest.approx(7.0)


def test_the_chosen_bandwidth_follows_the_signal(curve):
    v, y = curve
    assert smooth(v, y - np.sin(2 * v), np.ones(300), 0)[2] < 5 < smooth(v, y, np.ones(300), 0)[2]


def test_ppr_finds_the_directions(two_ridges):
    x, y, directions = two_ridges
    fit = ppr(x, y, nterms=2, max_terms=3, optlevel=3, sm_method="loclin")
    assert np.abs(directions.T @ np.asarray(fit.alpha)).max(axis=1).min() > 0.995
    assert fit.rsquared > 0.98
