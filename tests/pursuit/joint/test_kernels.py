"""The splines against SciPy, and the Jacobian and the families against finite differences."""

import numpy as np
import pytest
from scipy.interpolate import BSpline

from pypoly import ppr
from pypoly.pursuit.joint import splines
from pypoly.pursuit.joint.curve import SplineCurve
from pypoly.pursuit.joint.families import FAMILIES
from pypoly.pursuit.joint.families.links import LINKS

COEFFICIENTS = np.random.default_rng(0).normal(size=9)


def curve(breaks=(-1.0, 2.0), slope=0.0, tails=(0.0, 0.0)):
    return SplineCurve(COEFFICIENTS, np.array(breaks), slope, (-1.0, 2.0), (-1.5, 2.5), tails)


def test_curve_is_scipys_spline_between_even_knots():
    reference = BSpline(np.linspace(-2.5, 3.5, 13), COEFFICIENTS, 3)
    points = np.linspace(-1, 2, 50)
    np.testing.assert_allclose(curve()(points), reference(points), atol=1e-13)
    np.testing.assert_allclose(curve().derivative(points), reference(points, 1), atol=1e-13)


def test_curve_goes_straight_on_and_then_along_its_tails():
    flat, tailed = curve(), curve(tails=(2.0, -1.0))
    assert flat(-1.4) == pytest.approx(flat(-1.0) - 0.4 * flat.derivative(-1.0))
    assert flat(-1e300) == flat(-np.inf) == flat(-1.5)
    assert tailed([-3.5, 5.5]) == pytest.approx(flat([-1.5, 2.5]) + np.array([-4, -3]))


def test_a_stretched_axis_is_monotone_and_has_exact_slopes():
    breaks, points = np.array([-1.0, -0.999, -0.9, 1.9, 2.0]), np.linspace(-1.2, 2.2, 10_001)
    np.testing.assert_allclose(splines.place(breaks, breaks, 7)[0], np.arange(5), atol=1e-12)
    assert (np.diff(splines.place(points, breaks, 7)[0]) > 0).all()
    bent, points = curve(breaks, 0.3, (1.0, 2.0)), np.random.default_rng(1).uniform(-2, 3, 200)
    change = (bent(points + 1e-8) - bent(points - 1e-8)) / 2e-8
    np.testing.assert_allclose(bent.derivative(points), change, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("stretch", [3.0, -0.5])
def test_a_transformed_curve_is_the_same_function(stretch):
    bent, points = curve((-1.0, -0.5, 2.0), 0.3, (1.0, 2.0)), np.linspace(-4, 4, 81)
    moved = bent.transformed(10.0, stretch, 0.7, -2.0)
    np.testing.assert_allclose(moved(10 + stretch * points), (bent(points) - 0.7) / -2, atol=1e-12)


def test_curve_keeps_shapes_and_missing_values():
    assert curve()(np.zeros((2, 3))).shape == (2, 3)
    assert np.ndim(curve()(0.5)) == 0
    assert np.isnan([curve()(np.nan), curve().derivative(np.nan)]).all()


def test_an_impossible_curve_is_refused():
    with pytest.raises(ValueError, match="range"):
        curve((1.0, 1.0))


@pytest.mark.parametrize("responses", [1, 2])
def test_jacobian_matches_finite_differences(responses):
    random = np.random.default_rng(1)
    frame = dict(zip("abcd", random.normal(size=(4, 200)), strict=True))
    signal = np.sin(frame["a"] + frame["b"]) + frame["c"] ** 2 + frame["d"]
    frame["y"] = np.outer(signal, [1, -2][:responses]) + random.normal(size=(200, responses)) / 5
    fit = ppr("y ~ ridge(a, b) + s(c) + linear(d)", frame, method="joint").fit
    layout, z = fit.posterior.layout, random.normal(size=(4, 50))

    def link(theta):
        return layout.link(layout.features(z, theta), theta, layout.shares(theta))

    nudge = 1e-7 * random.normal(size=layout.size)
    expected = layout.features(z, layout.theta).T @ (nudge[:, None] * layout.shares(layout.theta))
    np.testing.assert_allclose(
        link(layout.theta + nudge) - link(layout.theta), expected, atol=1e-10
    )


@pytest.mark.parametrize("name", sorted(set(LINKS) - {"softmax"}))
def test_a_link_inverts_and_differentiates_its_mean(name):
    link, mu = LINKS[name], np.array([0.1, 0.4, 0.8])
    eta = link.link(mu)
    np.testing.assert_allclose(link.mean(eta), mu)
    change = (link.mean(eta + 1e-6) - link.mean(eta - 1e-6)) / 2e-6
    np.testing.assert_allclose(link.slope(eta), change, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_score_is_the_gradient_of_the_deviance(family):
    y = np.eye(3) if family.name == "multinomial" else np.array([[0.2], [0.5], [1.0]])
    eta, nudge = np.random.default_rng(2).normal(size=(2, *y.shape))
    up, down = (family.working(y, eta + step * nudge).deviance for step in (1e-6, -1e-6))
    along = np.sum(family.working(y, eta).score * nudge, axis=1)
    np.testing.assert_allclose((down - up) / 4e-6, along, rtol=1e-6)
