"""The compiled pieces, against SciPy and against dense algebra."""

import numpy as np
import pytest
from scipy.interpolate import BSpline

from pypoly.pursuit.joint import ridges, starts
from pypoly.pursuit.joint.descent import descend
from pypoly.pursuit.joint.penalties import add_penalties
from pypoly.pursuit.joint.search import refine
from pypoly.pursuit.joint.splines import SplineCurve
from pypoly.pursuit.joint.state import Rows


@pytest.fixture
def curve():
    return SplineCurve(np.random.default_rng(0).normal(size=9), (-1.0, 2.0), (-3.0, 2.0))


def test_curve_is_scipys_spline_between_the_knots(curve):
    reference = BSpline(np.linspace(-2.5, 3.5, 13), curve.coefficients, 3)
    points = np.linspace(-1, 2, 50)
    np.testing.assert_allclose(curve(points), reference(points), atol=1e-13)
    np.testing.assert_allclose(curve.derivative(points), reference(points, 1), atol=1e-13)
    np.testing.assert_allclose(curve.basis(points) @ curve.coefficients, curve(points))


def test_curve_goes_straight_on_and_then_flat(curve):
    slope = curve.derivative(-1.0)
    assert curve(-3.4) == pytest.approx(curve(-1.0) - 2.4 * slope)
    assert curve(-1e300) == curve(-np.inf) == curve(-3.5)
    assert curve.derivative([-3.4, -3.6]) == pytest.approx([slope, 0.0])


def test_curve_keeps_shapes_and_missing_values(curve):
    assert curve(np.zeros((2, 3))).shape == (2, 3)
    assert np.ndim(curve(0.5)) == 0
    assert np.isnan([curve(np.nan), curve.derivative(np.nan)]).all()


@pytest.mark.parametrize(
    "fields", [(np.ones(3), (0.0, 1.0), (0.0, 1.0)), (np.ones(9), (1.0, 1.0), (0.0, 1.0))]
)
def test_impossible_curves_are_refused(fields):
    with pytest.raises(ValueError, match=r"coefficients|range"):
        SplineCurve(*fields)


def two_terms(responses):
    random = np.random.default_rng(1)
    z = random.normal(size=(300, 3))
    signal = np.column_stack([np.sin(z[:, 0] + z[:, 1]), z[:, 2] ** 2 / 2])
    y = signal @ random.uniform(0.5, 1, (2, responses)) + 0.2 * random.normal(size=(300, responses))
    rows = Rows.of(z, y, random.uniform(0.5, 2, 300), z.T @ z / 300, float(responses))
    first, second = starts.candidates(rows, random)[:2]
    return rows, first.join(second)


@pytest.mark.parametrize("responses", [1, 3])
def test_curves_solve_the_penalised_normal_equations(responses):
    rows, terms = two_terms(responses)
    residual = descend(rows, terms, 0, 0.0, False)[2]
    fit = ridges.as_fit(rows, terms)
    np.testing.assert_allclose(fit.predict(rows.z) + residual, rows.y + rows.level, atol=1e-12)
    ((_, block),) = ridges.features(fit, rows.z)
    pull = np.sum((block.T * rows.weight) @ residual * ridges.effects(fit), axis=1)
    penalty = np.zeros((len(pull), len(pull)))
    add_penalties(penalty, rows.correlation, terms)
    for place, term in zip(ridges.layout(fit)[0], fit.terms, strict=True):
        upper, coefficients = penalty[place, place], term.curve.coefficients
        tied = coefficients - coefficients[len(coefficients) // 2]
        np.testing.assert_allclose(pull[place], (upper + np.triu(upper, 1).T) @ tied, atol=1e-9)


def test_jacobian_matches_finite_differences():
    rows, terms = two_terms(1)
    terms = refine(rows, terms).terms
    fit = ridges.as_fit(rows, terms)
    ((_, block),) = ridges.features(fit, rows.z)
    jacobian = (block * ridges.effects(fit)[:, 0])[:, ridges.layout(fit)[1][1]]
    nudge = 1e-7 * np.array([1.0, -2.0, 0.5])
    before = fit.predict(rows.z)
    fit.terms[1].direction[:] += nudge
    np.testing.assert_allclose((fit.predict(rows.z) - before)[:, 0], jacobian @ nudge, atol=1e-11)


def test_steps_never_raise_the_penalised_sum_of_squares():
    rows, terms = two_terms(1)
    deviances = [descend(rows, terms, 1, 0.0, False)[0] for _ in range(12)]
    assert (np.diff(deviances) <= 1e-9).all()
    assert deviances[-1] < deviances[0] - 1
    np.testing.assert_allclose(np.diag(terms.direction @ rows.correlation @ terms.direction.T), 1)
